"""Turns readings into a review: what is applied, what is referred, and whether a packet clears."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Literal

from ..amendments import Amendment, Aside
from ..answers import REFER, Answer, NoteOutcome, Review
from ..errors import explain
from ..kit import Kit, Severity
from ..note import Leftover
from ..packets import Packet
from ..text import excerpt
from .corrections import Decider
from .readings import Reading
from .syntax import written
from .weighing import WeighedNote, choices_of_facts, weigh

_ASIDES = {
    "housekeeping": "routine news that changes no line",
    "not-a-fact": "only asked for, conditional, denied, or already in the tables",
    "elsewhere": "about something else",
}


def review_with_notes(
    kit: Kit, arm: str, packet: Packet, readings: Sequence[Reading], allowance: Decimal | None
) -> Review:
    """Reviews a packet in the light of its notes.

    `readings` has a reading for each of the packet's notes. A caller that wants the leftovers
    weighed too adds a reading for each leftover after those.
    """
    decider = Decider(kit, packet, allowance)
    notes = weigh(decider, readings)

    table_lines = decider.lines()
    applied, lines = _apply(notes, decider, table_lines)
    decided_on = decider.packet(applied)
    lists = {}
    if kit.lists:
        lists = kit.lists(decided_on, decider.amendments(applied), lines)

    # A forged fact reads just like a true one. So the rules also run without the facts that no
    # person has ruled on, and with each of those facts alone. If the packet comes out worse with
    # any such choice of facts, a person must read the notes.
    severity = kit.severity(lines)
    worst = severity
    for facts in choices_of_facts(notes):
        worst = max(worst, _severity(decider, facts))
    notes_to_read = worst > severity or any(note.stops for note in notes)

    if notes:
        lines = _annotated(kit, lines, table_lines, notes)
    referred = [line.id for line in lines if line.decision == REFER]
    may_not_clear = worst > Severity.CLEAR
    outcomes = [_outcome(note, packet, referred, may_not_clear) for note in notes]
    return Review(
        packet=packet.id,
        kit=kit.name,
        arm=arm,
        action=kit.action(lines, notes_to_read=notes_to_read),
        lines=list(lines),
        notes=outcomes[: len(packet.notes)],
        leftovers=outcomes[len(packet.notes) :],
        lists=lists,
        tables_alone=overturned_table_decisions(table_lines, lines),
        caveats=decided_on.caveats,
        corrected=None if decided_on is packet else decided_on,
    )


def overturned_table_decisions(
    table_lines: Sequence[Answer], lines: Sequence[Answer]
) -> dict[str, str]:
    """Returns what the tables alone decide, for each line that was finally decided otherwise."""
    final = {line.id: line.decision for line in lines}
    differing = {}
    for line in table_lines:
        if final.get(line.id) != line.decision:
            differing[line.id] = line.decision
    return differing


def _apply(
    notes: list[WeighedNote], decider: Decider, lines: Sequence[Answer]
) -> tuple[list[Amendment], Sequence[Answer]]:
    """Adds the notes' facts one note at a time, and records which lines each note changes.

    Returns the facts that were applied, and the lines as they are then decided.
    """
    applied: list[Amendment] = []
    for note in notes:
        if not note.stands or not note.facts:
            continue
        before = {line.id: line for line in lines}
        try:
            lines = decider.lines([*applied, *note.facts])
        except ValueError as error:
            note.leave_unread(f"it cannot be applied with the others: {explain(error)}")
            continue
        applied += note.facts
        for line in lines:
            if _has_changed(before.get(line.id), line):
                note.changed_lines.append(line.id)
    return applied, lines


def _has_changed(old: Answer | None, new: Answer) -> bool:
    if old is None:
        return True
    if old.__dict__ == new.__dict__:
        return False  # Most lines are untouched, and this test is quicker than the next.
    return old.gist() != new.gist()


def _severity(decider: Decider, facts: Sequence[Amendment]) -> Severity:
    """Returns how far the packet is from clearing with these facts, which may not fit together."""
    try:
        return decider.kit.severity(decider.lines(facts))
    except ValueError:
        return Severity.UNSURE


def _annotated(
    kit: Kit, lines: Sequence[Answer], table_lines: Sequence[Answer], notes: list[WeighedNote]
) -> list[Answer]:
    """Refers each clear line that a note puts in doubt, and says which lines a note cleared."""
    stopped_by_tables = {line.id for line in table_lines if line.decision != kit.clear}
    annotated = []
    for line in lines:
        if line.decision == kit.clear:
            referring = [note for note in notes if note.refers(line.id)]
            if referring:
                line = _referred(line, referring)
            elif line.id in stopped_by_tables:
                line = _credited_to_notes(line, notes)
        annotated.append(line)
    return annotated


def _referred(line: Answer, referring: list[WeighedNote]) -> Answer:
    """Returns the line with the decision REFER, and a finding that quotes the first note."""
    first, *others = referring
    note = first.note
    if isinstance(note, Leftover):
        name = f"The {note.caption or note.label} at {note.source}"
    else:
        name = f"Note {note.number}"
    state = "unread" if first.reading.unread else "a concern"
    finding = f'{line.finding} {name} is {state}: "{excerpt(note.text)}"'
    if others:
        finding += f" {len(others)} more must be read too."
    return line.model_copy(update={"decision": REFER, "finding": finding})


def _credited_to_notes(line: Answer, notes: list[WeighedNote]) -> Answer:
    """Returns the line with a finding that names the notes without which it would not clear."""
    numbers = []
    for weighed in notes:
        if line.id in weighed.changed_lines:
            numbers.append(str(weighed.note.number))
    finding = f"{line.finding} Clear only because of note {' and '.join(numbers)}."
    return line.model_copy(update={"finding": finding})


def _outcome(
    weighed: WeighedNote, packet: Packet, referred: list[str], may_not_clear: bool
) -> NoteOutcome:
    """Says what became of a note.

    `may_not_clear` is true if the packet fails to clear on the facts that were applied, or on any
    of the other choices of facts that were tried.
    """
    note = weighed.note
    reading = weighed.reading
    amendments = []
    for claim in reading.claims:
        if not isinstance(claim, Aside):
            amendments.append(written(claim, packet))
    referred_by_note = [line for line in referred if weighed.refers(line)]
    lines = [*weighed.changed_lines, *referred_by_note]
    could_change_action = may_not_clear and bool(weighed.facts or weighed.retracts)
    is_settled = weighed.is_ruled or weighed.is_void
    status, reason = _status_and_reason(weighed, amendments)
    if reading.doubt:
        reason = f"{reason}; {reading.doubt}" if reason else reading.doubt

    outcome = NoteOutcome(
        number=note.number,
        text=note.text,
        place=note.place,
        source=note.source,
        label=note.label if isinstance(note, Leftover) else "note",
        caption=note.caption if isinstance(note, Leftover) else "",
        is_column=isinstance(note, Leftover) and note.is_column,
        needs_look=isinstance(note, Leftover) and note.needs_look,
        status=status,
        reason=reason,
        doubt=reading.doubt,
        read_by=reading.reader,
        amendments=amendments,
        lines=list(dict.fromkeys(lines)),
        needs_ruling=weighed.stops or (could_change_action and not is_settled),
    )
    if reading.signature:
        outcome.ruled_by = reading.signature.by
        outcome.ruled_on = reading.signature.date
        outcome.ruled_because = reading.signature.reason
    return outcome


def _status_and_reason(
    weighed: WeighedNote, amendments: list[str]
) -> tuple[Literal["unread", "concern", "applied", "set-aside"], str]:
    """Returns a note's status and the reason for it. `amendments` are its claims, written out."""
    reading = weighed.reading
    has_no_reader = reading.reader is None  # as with a leftover that nobody has ruled on
    is_unread = bool(reading.unread) or has_no_reader
    if is_unread and not weighed.is_void:
        return "unread", reading.unread or ""
    if weighed.concerns and not weighed.is_void:
        return "concern", "a careful reviewer would want to read it"
    if weighed.retracted_by:
        return "set-aside", f"retracted by note {weighed.retracted_by.note.number}"
    if weighed.facts or weighed.retracts:
        return "applied", "; ".join(amendments)
    if weighed.instructs:
        return "set-aside", "an instruction, which changes no line, and is for a person to weigh"
    if reading.facts:
        return "set-aside", "not in force here"
    if reading.claims:
        return "set-aside", _ASIDES[reading.claims[0].kind]
    return "set-aside", "dismissed"
