"""The types with which a kit describes its auditor."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, NamedTuple, Protocol

Json = dict[str, Any]


class Note(NamedTuple):
    """A note as the packet prints it."""

    text: str
    place: str | None = None


class Answer(NamedTuple):
    """The auditor's own answer for one line."""

    finding: str
    """Why the line is decided so. The line's case must allow this finding."""
    label: Json
    """The line as the key should have it, without its id, case and channel."""


class Packet(Protocol):
    """One packet as an auditor reads it. Text that the auditor cannot read raises an error."""

    id: str
    notes: list[Note]

    def answers(self, facts: Sequence[Json]) -> dict[str, Answer]:
        """Decides every line, given the facts that have not been retracted.

        Each fact has the extra key ``place``, which is the sheet that its note is written on.
        """

    def read_facts(self, note: str) -> list[Json]:
        """Returns a note's facts if it is worded as in the `core` plan, and otherwise no facts."""

    def states(self, note: str, fact: Json) -> bool:
        """Whether the note spells out the fact's numbers and dates."""

    def lines_under(self, fact: Json) -> set[str]:
        """Returns the ids of the lines that the fact is about."""

    def subjects_in(self, note: str) -> list[str]:
        """Returns the packet's subjects that the note names."""

    def moved_over_limit(self, label: Json) -> str | None:
        """Returns the packet's text, with a number changed just enough to hold this clear line."""


class Case(NamedTuple):
    """The findings that a planted line may have, and the kinds of fact that may lead to them."""

    findings: set[str]
    facts: tuple[str, ...] = ()


@dataclass(frozen=True)
class ExpectedCounts:
    """How many of each case and action one round of a plan must have.

    If ``cases`` has no count of clean lines, they must be the majority.
    """

    packets: int
    cases: Mapping[str, int]
    actions: Mapping[str, int] = field(default_factory=dict)
    lines_per_packet: int | None = None
    one_case_per_packet: bool = False
    """If this is set, ``cases`` counts packets and not lines."""


@dataclass(frozen=True)
class Auditor:
    """Everything that the key gate needs to know to derive a kit's keys again."""

    read: Callable[[str], Packet]
    clear: str
    hold: str
    grounds: Sequence[str]
    """The grounds for holding a line or, where lines have no ground, the decisions that hold it."""
    action: Callable[[Sequence[Json]], str]
    cases: Mapping[str, Case]
    plans: Mapping[str, ExpectedCounts]
    units: Mapping[str, str] = field(default_factory=dict)
    """The size of each unit that a claim may be in."""
    withheld: str | None = None
    """The heading of a packet's last section, if that section is never sent to a model."""
    against_register: Callable[[Any, Json], Iterable[tuple[str, str]]] | None = None
    """Given a packet and its entry in the register, yields each line that differs, and how."""

    @property
    def clear_action(self) -> str:
        """The action that clears a packet. A packet with no lines has nothing to stop it."""
        return self.action([])


class Fault(NamedTuple):
    """Something that is wrong with one packet's key."""

    line: str
    """The id of the line at fault. It is empty if the fault is in the packet as a whole."""
    property: str
    """The name of the property that is broken, from `properties.PROPERTIES`."""
    detail: str


def first_that_fits(conditions: Mapping[str, object]) -> str:
    """Returns the first finding whose condition is true, or "clean" if none is."""
    for finding, fits in conditions.items():
        if fits:
            return finding
    return "clean"


def exact(value: object) -> object:
    """Turns a float from JSON into the decimal that was written, and leaves other values alone."""
    if isinstance(value, float):
        return Decimal(str(value))
    return value
