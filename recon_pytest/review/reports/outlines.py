"""A reviewed packet in its job's own words, as the board and the auditor's record show it."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from textwrap import shorten
from typing import NamedTuple

from ...core.answers import REFER, REFUSED, Answer
from ...core.cells import as_cell
from ...core.html import day
from ...core.kit import Kit, Severity
from ...core.models import Json
from ...core.notes import syntax
from ...core.packets import AnyLine, Packet
from ...core.text import counted, for_people
from ...core.words import Words
from ..reviewer import Reviewed
from ..stored_reviews import NO_ACTION, QueueRow
from .causes import blockers, reasons
from .causes import unpadded as unpadded
from .deciders import decider_of

LONGEST_REASON = 300
TONES = ("bad", "warn", "good")
PDF_PLACE = re.compile(
    r"(?P<file>.+\.pdf) page (?P<page>\d{1,3})(?: at (?P<top>\d{1,5}) pt)?", re.I
)
"""Matches a row's source in a PDF, such as "coa.pdf page 2" or "coa.pdf page 2 at 310 pt"."""
CHECKS = {
    "on-probation": "Check of a new model",
    "spot-check": "Spot check",
    "deferred": "Waits for an earlier check",
}
RULINGS = {
    "confirm": "The reading is right",
    "dismiss": "It changes nothing",
    "dismiss always": "These exact words never matter",
    "restate": "It corrects or adds to the data",
    "hold": "Held",
    "lift": "The hold was lifted",
    "withdraw": "An earlier decision was withdrawn",
    "looked": "Looked at the pages",
}
OWN_FILES = {
    "rulings.csv": "the program's log of what people decided",
    "recon.toml": "the saved answers about how to read the files",
}
"""What the program's own files hold, for an auditor who finds them among a record's files."""


class Tally(NamedTuple):
    """How many packets of a review have one action."""

    action: str
    tone: str
    count_of_packets: int


def words_of(kits: Sequence[Kit | None]) -> Words:
    """Gives the words of a review. One that mixes jobs has neutral nouns."""
    distinct = [kit for kit in dict.fromkeys(kits) if kit]
    if len(distinct) == 1:
        return distinct[0].words
    labels: dict[str, str] = {}
    for kit in distinct:
        labels.update(kit.words.labels)
    return Words(labels=labels)


def tone_of(reviewed: Reviewed) -> str:
    kit = reviewed.source.kit
    review = reviewed.review
    if review.cleared_by:
        return "good"
    is_held = kit and kit.actions and review.action == kit.actions.held
    return "bad" if is_held or review.action == REFUSED else "warn"


def why_of(reviewed: Reviewed) -> str:
    """Gives the reasons for a packet's action, each on a line of its own."""
    names = names_of_lines(reviewed.packet)
    sentences = reasons(reviewed.source.kit, reviewed.review, names)
    return "\n".join(" ".join(sentence.split()) for sentence in sentences)


def _first_reasons(why: str) -> str:
    """Keeps as many whole reasons as fit in a list of packets, and counts the rest."""
    if len(why) <= LONGEST_REASON:
        return why
    first, *others = why.splitlines()
    kept = [shorten(first, LONGEST_REASON, placeholder=" …")]
    while others and sum(map(len, kept)) + len(others[0]) <= LONGEST_REASON:
        kept.append(others.pop(0))
    if others:
        kept.append(f"And {counted(len(others), 'more reason')}.")
    return "\n".join(kept)


def row_of(number: int, reviewed: Reviewed) -> QueueRow:
    review = reviewed.review
    kit = reviewed.source.kit
    if not review.cleared_by:
        why = why_of(reviewed)
    elif kit and kit.why_clear:
        why = kit.why_clear(review.lines) or ""
    else:
        why = ""
    return QueueRow(
        number=number,
        packet=review.packet,
        action=review.action or NO_ACTION,
        tone=tone_of(reviewed),
        why=_first_reasons(why),
        open_notes=[note.text for note in blockers(review) if not note.ruled_by],
        cleared_by=review.cleared_by,
        ruled_by=review.ruled_by,
        decider=decider_of(reviewed),
        check=review.check,
        details=details_of(reviewed),
    )


def worst_first(rows: Sequence[QueueRow]) -> list[QueueRow]:
    return sorted(rows, key=lambda row: TONES.index(row.tone))


def tallies_of(rows: Sequence[QueueRow]) -> list[Tally]:
    counts = Counter((row.action, row.tone) for row in rows)
    return [Tally(action, tone, count) for (action, tone), count in counts.items()]


def decided_by(row: QueueRow) -> str:
    """Says who or what a packet's action rests on. It is empty while a person is needed."""
    if not row.decider:
        return ""
    if row.decider.kind == "people":
        return " and ".join(row.decider.names)
    return "A model, unchecked" if row.decider.kind == "model" else "The rules"


def details_of(reviewed: Reviewed) -> dict[str, str]:
    """Gives the details that the packet states, such as its crop, market and dates."""
    kit = reviewed.source.kit
    packet = reviewed.packet
    if not (kit and packet and kit.declared.details):
        return {}
    stated = packet.tabulated()
    details = {}
    for name, slot in kit.declared.details.items():
        value = stated.get(name)
        if not value:
            continue
        # A kit with a `build` function may have settings among its details, such as a conversion
        # factor. Those do not tell one packet from another, so only texts and dates are shown.
        if kit.build and not isinstance(value, str | date):
            continue
        heading = slot.name.replace("_", " ").capitalize()
        details[heading] = day(value) if isinstance(value, date) else as_cell(value)
    for heading, numbers in packet.tracing_numbers.items():
        if numbers != packet.id:
            details.setdefault(heading, numbers)
    return details


def names_of_lines(packet: Packet | None) -> dict[str, str]:
    """Gives what a person calls each line, such as "Boscalid" for R2."""
    return {line.id: line.name for line in packet.subjects(AnyLine)} if packet else {}


def needs_line_ids(packet: Json, names: Mapping[str, str]) -> bool:
    """Says whether to show ids such as R2, which a note may use, and which tell namesakes apart."""
    has_namesakes = len(set(names.values())) < len(names)
    return has_namesakes or bool(packet["notes"])


def words_for_lines(packet: Json, words: Words) -> Words:
    """Gives the words in which to show the lines of a packet's review, which is given as JSON.

    If a person has held the packet and nothing is left to rule on, its referred lines are shown as
    held with the packet.
    """
    is_waiting = any(note["needs_ruling"] for note in packet["notes"] + packet["leftovers"])
    if packet.get("held_because") and not is_waiting:
        return words.once_held()
    return words


def tone_of_line(kit: Kit | None, line: Json) -> str:
    """Gives the tone in which to show a line that is given as JSON. A referred line is plain."""
    decision = line["decision"]
    if not (kit and kit.clear) or decision == REFER or decision in kit.neutral:
        return "plain"
    if kit.holds(decision):
        return "bad"
    return "good" if decision == kit.clear else "warn"


def lines_that_stop(reviewed: Reviewed) -> list[str]:
    """Gives the ids of the lines behind the action, with the worst first."""
    kit = reviewed.source.kit
    if not (kit and kit.clear):
        return []
    severities = {line.id: kit.severity([line]) for line in reviewed.review.lines}
    stopping = []
    for line in reviewed.review.lines:
        if severities[line.id] > Severity.CLEAR and line.decision != REFER:
            stopping.append(line.id)
    return sorted(stopping, key=severities.__getitem__, reverse=True)


def lines_with_ids(packet: Json, ids: Sequence[str]) -> list[Json]:
    """Gives these lines of a packet's review, which is given as JSON, in the order of `ids`."""
    by_id = {line["id"]: line for line in packet["lines"]}
    return [by_id[line_id] for line_id in ids]


def quoted_rows(answers: Sequence[Answer], ids: Sequence[str]) -> dict[str, Sequence[str]]:
    """Gives the rows to quote under each of the lines that have these ids."""
    return {answer.id: answer.quoted_rows() for answer in answers if answer.id in ids}


def stopping_and_other_lines(kit: Kit | None, packet: Json) -> tuple[list[Json], list[Json]]:
    """Splits the lines of a stored review into those that stop the packet, and the rest."""
    stopping = []
    others = []
    for line in packet["lines"]:
        if tone_of_line(kit, line) in ("bad", "warn"):
            stopping.append(line)
        else:
            others.append(line)
    return stopping, others


def heading_of(note: Json) -> str:
    """Names a note, or something else in the files that a person must account for."""
    if note.get("needs_look"):
        return f"The pages of {note['source']}"
    if note["label"] == "note":
        return f"Note {note['number']}"
    return f"Also in the files: {note.get('caption') or note['label']}"


def text_of(note: Json) -> str:
    return "" if note.get("needs_look") else for_people(note["text"]).strip()


def facts_in_words(written: str, kits: Iterable[Kit | None]) -> str:
    """Turns facts that are in the syntax of a ruling sheet into sentences."""
    kinds = {}
    for kit in kits:
        if kit:
            kinds.update(kit.kinds)
    try:
        return " ".join(syntax.in_words(written, kinds))
    except ValueError:  # a ruling that was mistyped, and then replaced, is shown as it was typed
        return written


def signature_of(signed: str) -> tuple[str, str]:
    """Gives the person and the day of a review's stored signature."""
    person, _, when = signed.rpartition(" on ")
    return person, day(when)
