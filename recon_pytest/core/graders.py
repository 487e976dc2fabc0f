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


def decision(got: Answer, key: Answer, packet: Packet) -> bool:
    return got.decision == key.decision


def ground(got: GroundedAnswer, key: GroundedAnswer, packet: Packet) -> bool | None:
    return got.ground == key.ground if key.ground else None


def rule(got: GroundedAnswer, key: GroundedAnswer, packet: Packet) -> bool | None:
    return (got.rule or "").upper() == key.rule if key.ground and key.rule else None


def records(got: GroundedAnswer, key: GroundedAnswer, packet: Packet) -> bool | None:
    """A hold cites every record that it needs. More are allowed, if they exist."""
    return set(key.support) <= set(got.citations()) if key.ground and key.support else None


def nothing_invented(got: GroundedAnswer, key: GroundedAnswer, packet: Packet) -> bool | None:
    return not got.invented(packet) if key.ground else None


def insufficient_named(insufficient: str) -> Grader:
    def grade(got: Answer, key: Answer, packet: Packet) -> bool | None:
        if key.decision != insufficient:
            return None
        return got.decision == insufficient and bool(got.finding.strip())

    return grade


def within(figure: str, tolerance: str) -> Grader:
    """Grades one figure of the answer, wherever the key states it."""
    allowed = Decimal(tolerance)

    def grade(got: Answer, key: Answer, packet: Packet) -> bool | None:
        stated, expected = getattr(got, figure), getattr(key, figure)
        if expected is None:
            return None
        return stated is not None and bool(abs(stated - expected) <= allowed)

    return grade


def for_grounds(insufficient: str) -> dict[str, Grader]:
    """The graders of a kit whose answers are `GroundedAnswer`s."""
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

    def grade(got: Answer, key: Answer, packet: Packet) -> bool | None:
        expected = getattr(key, field)
        is_stated = field in key.model_fields_set and expected is not None
        return bool(getattr(got, field) == expected) if is_stated else None

    return grade
