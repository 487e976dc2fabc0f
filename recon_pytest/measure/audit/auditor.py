"""What a kit hands to the gate."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

Json = dict[str, Any]


class Note(NamedTuple):
    text: str
    place: str | None = None


class Answer(NamedTuple):
    finding: str
    """Why the line is decided so. Finer than the label, so that it can be held against a case."""
    label: Json
    """The line as the key should have it, without its id, case and channel."""


class Packet(Protocol):
    """One packet as an auditor reads it. Whatever it cannot read, it raises on."""

    id: str
    notes: list[Note]

    def answers(self, facts: Sequence[Json]) -> dict[str, Answer]:
        """Decide every line. Each fact has its note's ``place``, and none has been retracted."""

    def read_facts(self, note: str) -> list[Json]:
        """The facts of a note in one of the core wordings. Any other note has none."""

    def states(self, note: str, fact: Json) -> bool:
        """Whether the note spells out the fact's figures and dates."""

    def lines_under(self, fact: Json) -> set[str]:
        """The lines that the fact is about."""

    def subjects_in(self, note: str) -> list[str]:
        """The packet's subjects that the note names."""

    def moved_over_limit(self, label: Json) -> str | None:
        """The packet's text, with a figure of this clear line moved just far enough to hold it."""


class Case(NamedTuple):
    """What a planted line must come to, and the kinds of fact that may bring it there."""

    findings: set[str]
    facts: tuple[str, ...] = ()


@dataclass(frozen=True)
class Plan:
    """One round of a set. Clean lines that it does not count must be the majority."""

    packets: int
    cases: Mapping[str, int]
    actions: Mapping[str, int] = field(default_factory=dict)
    lines_per_packet: int | None = None
    one_case_per_packet: bool = False
    """If so, ``cases`` counts packets, not lines."""


@dataclass(frozen=True)
class Auditor:
    read: Callable[[str], Packet]
    clear: str
    hold: str
    grounds: Sequence[str]
    """Where lines have no ground, the decisions that stand in for one."""
    action: Callable[[Sequence[Json]], str]
    cases: Mapping[str, Case]
    plans: Mapping[str, Plan]
    units: Mapping[str, str] = field(default_factory=dict)
    """The size of each unit that a claim may be in."""
    withheld: str | None = None
    """The heading of the last section, which never leaves the machine."""
    against_register: Callable[[Any, Json], Iterable[tuple[str, str]]] | None = None
    """Given a packet and its entry in the register, each line that differs, and how."""


def first_that_fits(rules: Mapping[str, object]) -> str:
    return next((finding for finding, fits in rules.items() if fits), "clean")
