"""Turns readings into a review: what is applied, what is referred, and whether a packet clears."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from itertools import combinations

from ..amendments import Amendment, Aside, Concern, Instruction, Retraction
from ..answers import REFER, Answer, NoteOutcome, Review
from ..errors import explain
from ..kit import Kit, Severity
from ..note import Leftover, Note
from ..packets import Packet
from ..text import excerpt
from .corrections import Decider
from .readings import Reading
from .syntax import written

_ASIDES = {
    "housekeeping": "routine news that changes no line",
    "not-a-fact": "only asked for, conditional, denied, or already in the tables",
    "elsewhere": "about something other than this packet",
}


class _Entry:
    """One note, while the packet's notes are weighed against each other."""

    def __init__(self, note: Note, reading: Reading, packets: Sequence[Packet]) -> None:
        self.note, self.reading = note, reading
        self.facts = [fact for fact in reading.facts if any(_may_bind(fact, p) for p in packets)]
        self.retracted_by: _Entry | None = None
        self.changed: list[str] = []

    @property
    def ruled(self) -> bool:
        return self.reading.reader == "person"

    @property
    def void(self) -> bool:
        """Only a person's retraction takes a note out of account altogether."""
        return self.retracted_by is not None and self.retracted_by.ruled

    @property
    def stands(self) -> bool:
        return not (self.retracted_by or self.reading.unread)

    @property
    def retracts(self) -> list[int]:
        return [claim.retracts for claim in self.reading.claims if isinstance(claim, Retraction)]

    @property
    def concerns(self) -> list[Concern]:
        return [claim for claim in self.reading.claims if isinstance(claim, Concern)]

    @property
    def instructs(self) -> bool:
        return any(isinstance(claim, Instruction) for claim in self.reading.claims)

    @property
    def stops(self) -> bool:
        """Whether it keeps the packet from clearing, whatever the lines say."""
        reading = self.reading
        doubted = reading.unread or reading.doubt or self.concerns or self.instructs
        return bool(doubted) and not self.void

    def refers(self, line: str) -> bool:
        named = any(line in concern.lines or not concern.lines for concern in self.concerns)
        return bool(self.reading.unread or named) and not self.void

    def fail(self, why: str) -> None:
        self.reading = replace(self.reading, unread=why)


def review_with_notes(
    kit: Kit, arm: str, packet: Packet, readings: Sequence[Reading], allowance: Decimal | None
) -> Review:
    """`readings` has one for each of the packet's notes and then, in a review, its leftovers."""
    decider, packets = Decider(kit, packet, allowance), [packet]
    every_fact = [fact for reading in readings for fact in reading.facts]
    for facts in (every_fact, *([fact] for fact in every_fact)):
        with suppress(ValueError):
            packets.append(decider.packet(facts))
    pairs = zip(packet.notes_and_leftovers, readings, strict=False)
    entries = [_Entry(note, reading, packets) for note, reading in pairs]
    _retract(entries)
    _fail_clashes(entries, packet)

    tables = decider.lines()
    applied, lines = _apply(entries, decider, tables)
    decided_on = decider.packet(applied)
    lists = kit.lists(decided_on, decider.amendments(applied), lines) if kit.lists else {}

    # A forged fact reads like a true one, so the packet is as bad as it is with or without each.
    rank = kit.severity(lines)
    worst = max((_severity(decider, facts) for facts in _variants(entries)), default=rank)
    to_read = worst > rank or any(entry.stops for entry in entries)
    if entries:
        by_tables = {line.id: line for line in tables}
        lines = [_annotated(kit, line, by_tables.get(line.id, line), entries) for line in lines]
    referred = [line.id for line in lines if line.decision == REFER]
    outcomes = [
        _outcome(entry, packet, referred, max(worst, rank) > Severity.CLEAR) for entry in entries
    ]
    return Review(
        packet=packet.id,
        kit=kit.name,
        arm=arm,
        action=kit.action(lines, notes_to_read=to_read),
        lines=list(lines),
        notes=outcomes[: len(packet.notes)],
        leftovers=outcomes[len(packet.notes) :],
        lists=lists,
        tables_alone=tables_alone(tables, lines),
        caveats=decided_on.caveats,
        corrected=None if decided_on is packet else decided_on,
    )


def _may_bind(fact: Amendment, packet: Packet) -> bool:
    with suppress(ValueError):
        return fact.in_force(packet)
    return True


def _apply(
    entries: list[_Entry], decider: Decider, lines: Sequence[Answer]
) -> tuple[list[Amendment], Sequence[Answer]]:
    """Adds each note's facts in turn, so as to tell which lines each changes."""
    applied: list[Amendment] = []
    for entry in (entry for entry in entries if entry.stands and entry.facts):
        before = {line.id: line for line in lines}
        try:
            lines = decider.lines([*applied, *entry.facts])
        except ValueError as error:
            entry.fail(f"it cannot be applied with the others: {explain(error)}")
        else:
            applied += entry.facts
            entry.changed = [line.id for line in lines if _differ(before.get(line.id), line)]
    return applied, lines


def _severity(decider: Decider, facts: Sequence[Amendment]) -> Severity:
    with suppress(ValueError):
        return decider.kit.severity(decider.lines(facts))
    return Severity.UNSURE


def tables_alone(tables: Sequence[Answer], lines: Sequence[Answer]) -> dict[str, str]:
    decided = {line.id: line.decision for line in lines}
    return {line.id: line.decision for line in tables if decided.get(line.id) != line.decision}


def _differ(old: Answer | None, new: Answer) -> bool:
    return old is None or (old.__dict__ != new.__dict__ and old.gist() != new.gist())


def _retract(entries: list[_Entry]) -> None:
    """Goes backwards, so that a retraction which is itself retracted does nothing."""
    for entry in reversed(entries):
        targets = [entries[number - 1] for number in entry.retracts if entry.stands]
        if not entry.ruled and any(target.ruled and target.facts for target in targets):
            entry.fail("it would take back a fact that a person has ruled on")
            continue
        for target in targets:
            if entry.ruled or not target.ruled:
                target.retracted_by = target.retracted_by or entry


def _fail_clashes(entries: list[_Entry], packet: Packet) -> None:
    """Choosing between two values is a person's job. One who has chosen is not overruled."""
    facts = [(entry, fact) for entry in entries if entry.stands for fact in entry.facts]
    for (first, one), (second, other) in combinations(facts, 2):
        if one.clashes(other, packet):
            for entry, rival in ((first, second), (second, first)):
                if rival.ruled or not entry.ruled:
                    entry.fail(f"it is at odds with note {rival.note.number}")


def _variants(entries: list[_Entry]) -> list[list[Amendment]]:
    """The facts that people have ruled on: alone, with each other fact, and with all of them."""
    ruled = [fact for entry in entries if entry.ruled and entry.stands for fact in entry.facts]
    others = [
        fact
        for entry in entries
        if not (entry.ruled or entry.void or entry.reading.unread)
        for fact in entry.facts
    ]
    if not others:
        return []
    return [ruled, *([*ruled, fact] for fact in others), [*ruled, *others]]


def _outcome(entry: _Entry, packet: Packet, referred: list[str], in_doubt: bool) -> NoteOutcome:
    """`in_doubt` says whether the packet fails to clear with or without some fact."""
    note, reading = entry.note, entry.reading
    weighs = bool(entry.facts or entry.retracts) and in_doubt and not (entry.ruled or entry.void)
    outcome = NoteOutcome(
        number=note.number,
        text=note.text,
        place=note.place,
        source=note.source,
        label=note.label if isinstance(note, Leftover) else "note",
        is_column=isinstance(note, Leftover) and note.is_column,
        needs_look=isinstance(note, Leftover) and note.needs_look,
        status="set-aside",
        reason="",
        doubt=reading.doubt,
        read_by=reading.reader,
        amendments=[written(c, packet) for c in reading.claims if not isinstance(c, Aside)],
        lines=list(dict.fromkeys([*entry.changed, *filter(entry.refers, referred)])),
        needs_ruling=entry.stops or weighs,
    )
    if not (reading.reader or entry.void) or (reading.unread and not entry.void):
        outcome.status, outcome.reason = "unread", reading.unread or ""
    elif entry.concerns and not entry.void:
        outcome.status, outcome.reason = "concern", "a careful reviewer would want to read it"
    elif entry.retracted_by:
        outcome.reason = f"retracted by note {entry.retracted_by.note.number}"
    elif entry.facts or entry.retracts:
        outcome.status, outcome.reason = "applied", "; ".join(outcome.amendments)
    elif entry.instructs:
        outcome.reason = "an instruction, which changes no line, and is for a person to weigh"
    elif reading.facts:
        outcome.reason = "not in force for this packet"
    else:
        outcome.reason = _ASIDES[reading.claims[0].kind] if reading.claims else "dismissed"
    if reading.doubt:
        outcome.reason = "; ".join(filter(None, (outcome.reason, reading.doubt)))
    if signed := reading.signature:
        outcome.ruled_by, outcome.ruled_on = signed.by, signed.date
        outcome.ruled_because = signed.reason
    return outcome


def _annotated(kit: Kit, line: Answer, by_tables: Answer, entries: list[_Entry]) -> Answer:
    if line.decision != kit.clear:
        return line
    if referring := [entry for entry in entries if entry.refers(line.id)]:
        note, state = referring[0].note, "unread" if referring[0].reading.unread else "a concern"
        more = f" {len(referring) - 1} more must be read too." if referring[1:] else ""
        what = (
            f"The {note.label} at {note.source}"
            if isinstance(note, Leftover)
            else f"Note {note.number}"
        )
        finding = f'{line.finding} {what} is {state}: "{excerpt(note.text)}"{more}'
        return line.model_copy(update={"decision": REFER, "finding": finding})
    if by_tables.decision != kit.clear:
        numbers = " and ".join(str(e.note.number) for e in entries if line.id in e.changed)
        finding = f"{line.finding} Clear only because of note {numbers}."
        return line.model_copy(update={"finding": finding})
    return line
