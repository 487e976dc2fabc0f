"""Graders that kits share. Each is a pure function of (answer, key's line, packet).

True agrees with the key, False does not, and None means that the grader does not apply.
"""

from collections.abc import Callable
from decimal import Decimal
from typing import Any

from typing_extensions import TypeVar

from .answers import Answer, GroundedAnswer
from .packets import Packet

A = TypeVar("A", bound=Answer, default=Any)
P = TypeVar("P", bound=Packet, default=Any)
Grader = Callable[[A, A, P], bool | None]
G = TypeVar("G", bound=Callable[..., bool | None])


def _grades(*fields: str) -> Callable[[G], G]:
    """Records which fields of an answer a grader checks."""

    def record(grader: G) -> G:
        vars(grader)["graded_fields"] = fields
        return grader

    return record


def fields_of(grader: Grader) -> tuple[str, ...]:
    """Gives the fields that a grader of this module checks.

    The result is empty for a user's own grader, which is taken to check the field of its own name.
    """
    return getattr(grader, "graded_fields", ())


def _says_there_is_none(key: Answer, field: str) -> bool:
    """Whether a None in this field of the key means that the answer must have no value either.

    It means so if the key gives the field as null, and does not just leave the field out. But in a
    line that a person signed in a spreadsheet, an empty cell only means "not stated".
    """
    is_signed = bool(getattr(key, "signed_by", None))
    return field in key.model_fields_set and not is_signed


def decision(got: Answer, key: Answer, packet: Packet) -> bool:
    return got.decision == key.decision


@_grades("ground")
def ground(got: GroundedAnswer, key: GroundedAnswer, packet: Packet) -> bool | None:
    if not key.ground:
        return None
    return got.ground == key.ground


@_grades("rule")
def rule(got: GroundedAnswer, key: GroundedAnswer, packet: Packet) -> bool | None:
    if not (key.ground and key.rule):
        return None
    return (got.rule or "").upper() == key.rule


@_grades("support")
def records(got: GroundedAnswer, key: GroundedAnswer, packet: Packet) -> bool | None:
    """Passes a hold that cites every record that the key cites. It may cite more."""
    if not (key.ground and key.support):
        return None
    return set(key.support) <= set(got.citations())


def nothing_invented(got: GroundedAnswer, key: GroundedAnswer, packet: Packet) -> bool | None:
    """Passes a hold that cites no record that the packet lacks."""
    if not key.ground:
        return None
    return not got.invented(packet)


def insufficient_named(insufficient: str) -> Grader:
    """Makes a grader for the lines where the key finds too little evidence.

    The answer must have the same decision, and a finding that is not empty.
    """

    def grade(got: Answer, key: Answer, packet: Packet) -> bool | None:
        if key.decision != insufficient:
            return None
        return got.decision == insufficient and bool(got.finding.strip())

    return grade


def within(figure: str, tolerance: str) -> Grader:
    """Grades one figure of the answer, wherever the key states it."""
    allowed = Decimal(tolerance)

    @_grades(figure)
    def grade(got: Answer, key: Answer, packet: Packet) -> bool | None:
        stated = getattr(got, figure)
        expected = getattr(key, figure)
        if expected is None:
            if _says_there_is_none(key, figure):
                return stated is None
            return None
        if stated is None:
            return False
        difference = Decimal(str(stated)) - Decimal(str(expected))
        return abs(difference) <= allowed

    return grade


def for_grounds(insufficient: str) -> dict[str, Grader]:
    """Gives the graders of a kit whose answers are `GroundedAnswer`s."""
    return {
        "decision": decision,
        "ground": ground,
        "rule": rule,
        "records": records,
        "nothing_invented": nothing_invented,
        "insufficient_named": insufficient_named(insufficient),
    }


def equal(field: str) -> Grader:
    """Grades one field of the answer, wherever the key states it."""

    @_grades(field)
    def grade(got: Answer, key: Answer, packet: Packet) -> bool | None:
        if field not in key.model_fields_set:
            return None
        expected = getattr(key, field)
        if expected is None and not _says_there_is_none(key, field):
            return None
        return bool(getattr(got, field) == expected)

    return grade
