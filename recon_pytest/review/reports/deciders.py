"""Works out who or what a packet's action rests on: the rules, a model's reading, or people."""

from collections.abc import Sequence

from ...core.answers import READ_NOTES, Answer, NoteOutcome, Review
from ...core.kit import Kit, Severity
from ..guards import Inquiry
from ..reviewer import Reviewed
from ..stored_reviews import Decider
from .causes import blockers

_THE_RULES = Decider(kind="rules")
_A_MODEL = Decider(kind="model")


def decider_of(reviewed: Reviewed) -> Decider | None:
    """Gives what a packet's action rests on, or None if the packet is refused or still waits."""
    _, inquiry, review = reviewed
    if not inquiry:
        return None
    if inquiry.ruled.holds:
        return _people([hold.by for hold in inquiry.ruled.holds])
    if review.cleared_by:
        return _of_notes(
            [*review.notes, *review.leftovers], by_a_model=review.cleared_by == "model"
        )
    has_no_action_yet = review.action is None and blockers(review)
    if review.action == READ_NOTES or has_no_action_yet:
        return None
    return _of_lines(inquiry, review)


def _people(names: Sequence[str]) -> Decider:
    return Decider(kind="people", names=list(dict.fromkeys(names)))


def _of_notes(notes: Sequence[NoteOutcome], *, by_a_model: bool) -> Decider:
    """Gives what an action rests on, if it rests on these notes. A template counts as a rule."""
    if by_a_model:
        return _A_MODEL
    names = [note.ruled_by for note in notes if note.ruled_by]
    return _people(names) if names else _THE_RULES


def _of_lines(inquiry: Inquiry, review: Review) -> Decider:
    """Gives what the decisions on a packet's lines rest on, if no person has held the packet."""
    kit = inquiry.kit
    # A recorded arm is one whose replies are bought and stored. It counts as a model.
    model_decided_lines = inquiry.arm_decided_lines and inquiry.arm.is_paid
    applied = [note for note in (*review.notes, *review.leftovers) if note.status == "applied"]
    if not (model_decided_lines or applied):
        return _THE_RULES

    by_tables = kit.rules(inquiry.packet, [], inquiry.allowance) if kit.rules else []
    held = _held_ids(kit, review.lines)
    if held & _held_ids(kit, by_tables):  # the tables hold the packet with no help from a note
        return _THE_RULES
    if model_decided_lines:
        return _A_MODEL

    # A hold rests on its held lines. Any other action rests on every line that a note changed.
    deciding_lines = held or _changed_ids(by_tables, review.lines)
    deciding_notes = [note for note in applied if deciding_lines.intersection(note.lines)]
    read_by_a_model = any(note.read_by == "model" for note in deciding_notes)
    return _of_notes(deciding_notes, by_a_model=read_by_a_model)


def _held_ids(kit: Kit, lines: Sequence[Answer]) -> set[str]:
    return {line.id for line in lines if kit.severity([line]) == Severity.HELD}


def _changed_ids(by_tables: Sequence[Answer], lines: Sequence[Answer]) -> set[str]:
    """Gives the lines that the notes have added, or whose decision the notes have changed."""
    before = {line.id: line.decision for line in by_tables}
    return {line.id for line in lines if before.get(line.id) != line.decision}
