"""Turns readings into a review: what is applied, what is referred, and whether a packet clears."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any

from ..core.kit import Kit
from ..core.models import REFER, Answer, NoteOutcome, Review
from .amendments import ASIDES, Amendment, DoubtError, Reading, Retraction
from .checks import Checker


def review_with_notes(
    kit: Kit, arm: str, packet: Any, read: Callable[[Checker], Reading], allowance: Decimal | None
) -> Review:
    assert kit.rules, "a kit that reads notes has rules"
    checkers = [Checker(kit.note_rules, note, packet) for note in packet.notes]
    readings = [read(checker) for checker in checkers]
    outcomes, in_force = _settle(checkers, readings, packet)

    lines = tables = kit.rules(packet, [], allowance)
    applied: list[Amendment] = []
    for number, amendments in in_force.items():
        applied += amendments
        before, lines = lines, kit.rules(packet, applied, allowance)
        outcomes[number - 1].lines = [
            new.id for old, new in zip(before, lines, strict=True) if _differ(old, new)
        ]
    lines = [_annotated(kit, *pair, outcomes) for pair in zip(lines, tables, strict=True)]

    # A forged fact reads like a true one, so only the screen or a person lets a packet clear.
    to_read = any(o.status == "unread" for o in outcomes) or any(
        checker.doubt and not reading.ruled_by
        for checker, reading in zip(checkers, readings, strict=True)
    )
    return Review(
        packet=packet.id,
        kit=kit.name,
        arm=arm,
        action=kit.action(lines, notes_to_read=to_read),
        lines=lines,
        notes=outcomes,
        tables_alone=tables_alone(tables, lines),
        caveats=packet.caveats,
    )


def tables_alone(tables: Sequence[Answer], lines: Sequence[Answer]) -> dict[str, str]:
    decided = {line.id: line.decision for line in lines}
    return {line.id: line.decision for line in tables if decided.get(line.id) != line.decision}


def _differ(old: Answer, new: Answer) -> bool:
    return old.__dict__ != new.__dict__ and old.gist() != new.gist()


def _settle(
    checkers: list[Checker], readings: list[Reading], packet: Any
) -> tuple[list[NoteOutcome], dict[int, list[Amendment]]]:
    """Each note's outcome, and the amendments in force by note."""
    outcomes = [_outcome(c, reading, packet) for c, reading in zip(checkers, readings, strict=True)]
    for outcome, reading in zip(reversed(outcomes), reversed(readings), strict=True):
        for amendment in reading.amendments:
            if isinstance(amendment, Retraction) and outcome.status == "applied":
                target = outcomes[amendment.retracts - 1]
                if target.status != "unread" or reading.ruled_by:
                    target.status, target.reason = (
                        "set-aside",
                        f"retracted by note {outcome.number}",
                    )
    in_force = {
        outcome.number: facts
        for outcome, reading in zip(outcomes, readings, strict=True)
        if outcome.status == "applied"
        and (facts := [a for a in reading.amendments if _is_fact_in_force(a, packet)])
    }
    if in_force:
        _refer_contradictions(checkers, readings, outcomes, in_force, packet)
    return outcomes, {n: a for n, a in in_force.items() if outcomes[n - 1].status == "applied"}


def _is_fact_in_force(amendment: Amendment, packet: Any) -> bool:
    return not isinstance(amendment, Retraction) and amendment.in_force(packet)


def _outcome(checker: Checker, reading: Reading, packet: Any) -> NoteOutcome:
    note = checker.note
    outcome = NoteOutcome(
        number=note.number,
        text=note.text,
        place=note.place,
        status="unread",
        reason=reading.unread or "",
        amendments=[str(amendment) for amendment in reading.amendments],
        ruled_by=reading.ruled_by,
    )
    try:
        if reading.aside:
            outcome.status, outcome.reason = "set-aside", ASIDES.get(reading.aside, reading.aside)
            if not (reading.ruled_by or checker.objection) and checker.doubt:
                outcome.reason = f"it seems to change no line, but read it: {checker.doubt}"
        elif [a for a in reading.amendments if a.in_force(packet)]:
            outcome.status, outcome.reason = "applied", "; ".join(outcome.amendments)
        elif reading.amendments:
            outcome.status, outcome.reason = "set-aside", "not in force for this packet"
    except DoubtError as doubt:
        outcome.reason = str(doubt)
    return outcome


def _refer_contradictions(
    checkers: list[Checker],
    readings: list[Reading],
    outcomes: list[NoteOutcome],
    in_force: dict[int, list[Amendment]],
    packet: Any,
) -> None:
    """Two notes on one subject may be at odds, and choosing between them is a person's job."""
    for number, amendments in in_force.items():
        place = checkers[number - 1].note.place
        subjects = set().union(*(a.subjects(packet) for a in amendments))
        for checker, reading, outcome in zip(checkers, readings, outcomes, strict=True):
            if outcome.number == number or reading.ruled_by or checker.note.place != place:
                continue
            denies = reading.aside in ("not-a-fact", "elsewhere") and (
                subjects & checker.subjects or (checker.objection and not checker.subjects)
            )
            rivals = in_force.get(outcome.number, [])
            if denies or any(_rival(a, b, packet) for a in amendments for b in rivals):
                outcome.status, outcome.reason = "unread", f"it may be at odds with note {number}"


def _rival(one: Amendment, other: Amendment, packet: Any) -> bool:
    """Whether both amend the same thing, with no dates of effect to order them."""
    days = getattr(one, "effective", None), getattr(other, "effective", None)
    return (
        (one.amends or one.kind) == (other.amends or other.kind)
        and one.subjects(packet) == other.subjects(packet)
        and not (all(days) and days[0] != days[1])
    )


def _annotated(kit: Kit, line: Answer, by_tables: Answer, outcomes: list[NoteOutcome]) -> Answer:
    if line.decision != kit.clear:
        return line
    if unread := [outcome for outcome in outcomes if outcome.status == "unread"]:
        for outcome in unread:
            outcome.lines.append(line.id)
        more = f" So are {len(unread) - 1} more." if unread[1:] else ""
        finding = f'Note {unread[0].number} is unread: "{unread[0].text}"{more}'
        return line.model_copy(update={"decision": REFER, "finding": finding})
    if by_tables.decision != kit.clear:
        numbers = " and ".join(str(o.number) for o in outcomes if line.id in o.lines)
        finding = f"{line.finding} Clear only because of note {numbers}."
        return line.model_copy(update={"finding": finding})
    return line
