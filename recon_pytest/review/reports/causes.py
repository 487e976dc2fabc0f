"""Why a packet was stopped, in words that other packets with the same cause share."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from ...core.answers import REFER, Answer, NoteOutcome, Review
from ...core.kit import Kit, Severity
from ...core.text import excerpt, for_people
from ...core.words import Words, failure_in_words
from ...read.bundles.leftovers import PROPOSAL
from ...read.pdfs.unseen import UNREADABLE_ROW

RULED_ONLY = (
    "note",
    "earlier note",
    "comment",
    "mention",
    "hidden row",
    "struck-out row",
    "similar id",
    "row of no packet",
    UNREADABLE_ROW,
)
"""The labels of the notes and leftovers that need a ruling. `recon map` cannot settle these."""

MOST_LINES = 5
"""If many lines are held for the same cause, only this many are quoted."""

# Each step is a sentence, in which {path} stands for the file or folder that it is about.
TO_RULE = "To rule on the notes: recon notes {path}"
TO_MAP = "To say what the unknown columns, texts and files are: recon map {path}"
TO_LOOK = "To see the pages, with each row that was read marked: recon look {path}"
TO_LIFT = "To lift a hold: recon lift ID --by=NAME --reason=TEXT"
TO_CHECK = "To check what the model read: recon notes --arm=note-model {path}"
TO_CORRECT_OR_MAP = "Correct the file, or say how it is meant: recon map {path}"
TO_ASK_AGAIN = "To ask the model again: recon review --live {path}"
TO_MAP_WHAT_IS_MISSING = "To say what is missing, or what a name means: recon map {path}"
TO_CONFIRM = "To confirm the proposed answers after checking them: recon map {path} --by=NAME"

_QUOTE_OR_PADDED_AMOUNT = re.compile(r'"[^"]*"|(?P<amount>\b\d+\.\d{4})(?= [a-z]+/[a-z])')
"""Matches a quotation, or else the number in an amount such as `10.0000 mg/kg`."""

_CHECKS = {
    "on-probation": "Drawn for a check, since the model is not yet trusted here",
    "spot-check": "Drawn for a spot check",
    "deferred": "Waits for an earlier check",
}


class Cause(NamedTuple):
    """One reason why a packet does not clear."""

    title: str
    step: str = ""
    """What a person can do about it, if a command helps."""
    detail: str = ""
    """What is particular to one packet."""
    has_one_remedy: bool = False
    """Whether taking `step` once helps every packet with this cause, so few need be listed."""


def words_of(kit: Kit | None) -> Words:
    """Gives a kit's words, or general words for a file whose kit could not be told."""
    return kit.words if kit else Words()


def blockers(review: Review) -> list[NoteOutcome]:
    """Gives the leftovers and notes that wait for a person."""
    return [outcome for outcome in (*review.leftovers, *review.notes) if outcome.needs_ruling]


def words_for_lines(kit: Kit, review: Review) -> Words:
    """Gives the words in which to show the decisions on one packet's lines.

    If a person has held the packet and nothing is left to rule on, its referred lines no longer
    need a person. They are then shown as held with the packet.
    """
    if review.held_because and not blockers(review):
        return kit.words.once_held()
    return kit.words


def can_be_mapped(blocker: NoteOutcome) -> bool:
    return blocker.label not in RULED_ONLY and not blocker.needs_look


def step_for(blocker: NoteOutcome) -> str:
    if blocker.needs_look or blocker.label == UNREADABLE_ROW:
        return TO_LOOK
    if blocker.label == PROPOSAL:
        return TO_CONFIRM
    if can_be_mapped(blocker):
        return TO_MAP
    return TO_RULE


def causes(kit: Kit | None, review: Review, names: Mapping[str, str] | None = None) -> list[Cause]:
    """Gives every cause, with the one that decides the packet's action first.

    A line is called by its id, unless `names` gives a name for that id.
    """
    causes = []
    if review.refusal:
        title = f"Not checked: {review.refusal_gist}"
        causes.append(Cause(title, TO_CORRECT_OR_MAP, review.refusal, has_one_remedy=True))
    for why in review.held_because:
        causes.append(Cause("Held by a person", TO_LIFT, why))
    if review.failure:
        title = f"The model gave no usable reply: {failure_in_words(review.failure)}"
        causes.append(Cause(title, TO_ASK_AGAIN))
    if kit:
        for line in held_lines(kit, review):
            causes.append(Cause(why_held(kit, line), detail=_named_finding(line, names or {})))
    if review.check:
        notes = " ".join(_quoted(note) for note in blockers(review))
        causes.append(Cause(_CHECKS[review.check], TO_CHECK, notes))
    else:
        causes += [_of_blocker(blocker) for blocker in blockers(review)]
    if kit:
        for line in unsure_lines(kit, review):
            finding = unpadded(line.finding) if names else line.finding
            causes.append(Cause(finding, TO_MAP_WHAT_IS_MISSING))
    if review.action:  # without an action there is nothing to stop, and a doubt is only a caveat
        causes += [Cause(doubt) for doubt in review.doubts]
    return causes


def _named_finding(line: Answer, names: Mapping[str, str]) -> str:
    if line.id not in names:
        return f"{line.id} {line.finding}"
    opening = f"{names[line.id]}: "
    return opening + unpadded(line.finding).removeprefix(opening)


def unpadded(finding: str) -> str:
    """Drops the zeros that pad an amount as a packet prints it. A quotation is left as it is."""

    def without_zeros(match: re.Match[str]) -> str:
        return match["amount"].rstrip("0").rstrip(".") if match["amount"] else match[0]

    return _QUOTE_OR_PADDED_AMOUNT.sub(without_zeros, finding)


def _quoted(note: NoteOutcome) -> str:
    return f'"{excerpt(for_people(note.text))}"'


def _of_blocker(blocker: NoteOutcome) -> Cause:
    if blocker.needs_look:
        return Cause("Nobody has looked at the pages", TO_LOOK, blocker.source)
    if blocker.is_column:
        title = f"The {blocker.label} is not understood"
        return Cause(title, TO_MAP, _quoted(blocker), has_one_remedy=True)
    title = f"The {blocker.caption or blocker.label} {_quoted(blocker)} needs a person"
    detail = blocker.reason if blocker.ruling_waits else ""
    is_a_leftover = blocker.label != "note"
    return Cause(title, step_for(blocker), detail, has_one_remedy=is_a_leftover)


def held_lines(kit: Kit, review: Review) -> list[Answer]:
    """Gives the lines that stop a packet. In a job with nothing to clear, no line does."""
    if not (kit.clear or kit.actions):
        return []
    return [line for line in review.lines if kit.severity([line]) == Severity.HELD]


def unsure_lines(kit: Kit, review: Review) -> list[Answer]:
    """Gives the lines on which the files hold too little evidence."""
    if kit.insufficient in (None, REFER):  # the kit has no decision of its own for such lines
        return []
    # A flagged line stops its packet whatever its decision, so it is among `held_lines` instead.
    return [line for line in review.lines if line.decision == kit.insufficient and not line.flagged]


def why_held(kit: Kit, line: Answer) -> str:
    """Names in a few words what is wrong with a line, such as "Over the limit"."""
    if ground := getattr(line, "ground", None):
        return kit.words.label(ground)
    if line.decision == kit.clear:  # the line stops its packet only because it is flagged
        return "Other findings"
    return kit.words.label(line.decision)


def why_not_stopped(kit: Kit | None, review: Review) -> str:
    """Gives the reason for the action of a packet that has no cause to be stopped."""
    if review.action and not review.cleared_by:
        return f"What {review.arm} answered is not enough to clear it."
    if kit and kit.why_clear and (why := kit.why_clear(review.lines)):
        return why
    return f"No {words_of(kit).line} stops it, and nothing is left to read."


def reasons(kit: Kit | None, review: Review, names: Mapping[str, str] | None = None) -> list[str]:
    """Says why the packet has its action, cause by cause, as every report and page does.

    Every cause is told, since code cannot know which of two unread texts is the warning.
    """
    distinct = list(dict.fromkeys(causes(kit, review, names)))
    if not distinct:
        return [why_not_stopped(kit, review)]
    by_title: dict[str, list[Cause]] = {}
    for cause in distinct:
        by_title.setdefault(cause.title, []).append(cause)
    return [for_people(_told_together(alike)) for alike in by_title.values()]


def _with_full_stop(text: str) -> str:
    if text.rstrip('"').endswith((".", "?", "!")):
        return text
    return f"{text}."


def _told_together(alike: list[Cause]) -> str:
    """Gives a title once, with the details of every cause that has it."""
    first = alike[0]
    if first.step == TO_CORRECT_OR_MAP:  # a refusal's detail repeats its title
        return _with_full_stop(first.detail)
    details = [cause.detail for cause in alike if cause.detail]
    if first.step == TO_LIFT:  # each detail already says who held the packet
        return " ".join(map(_with_full_stop, details))
    # Of the causes that have details, only a held line has no step. The title says what is wrong
    # with such lines, so it is enough to quote a few of them.
    is_about_held_lines = not first.step
    if is_about_held_lines and len(details) > MOST_LINES:
        details[MOST_LINES:] = [f"And {len(details) - MOST_LINES} more"]
    if not details:
        return _with_full_stop(first.title)
    return f"{first.title}: {' '.join(map(_with_full_stop, details))}"
