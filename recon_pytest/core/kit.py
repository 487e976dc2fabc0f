"""The kit interface. Only a name, an answer model, the clear decision and a prompt are required."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from pydantic import create_model

from .amendments import REMARKS, Amendment
from .arm import MODEL, MODEL_BLIND, NOTE_MODEL, NOTE_PATTERNS, Arm, Floor
from .errors import ReconError
from .graders import Grader, decision
from .models import READ_NOTES, REFER, Answer, Json, Label, Packet
from .tables import Tables

if TYPE_CHECKING:
    from ..audit import Auditor
    from ..generation import Generator

Rules = Callable[[Any, Sequence[Amendment], Decimal | None], Sequence[Answer]]
"""(packet, amendments in force, allowance or None) -> an answer a line."""


@dataclass(frozen=True)
class Actions:
    """What to do with a whole packet: if a line is held, if all are clear, and if one is unsure.

    Example:
        Actions(held="HOLD_LOT", clear="RELEASE_LOT", insufficient="REQUEST_RETEST")
    """

    held: str
    clear: str
    insufficient: str | None = None

    def names(self) -> list[str]:
        return [name for name in (self.held, self.clear, self.insufficient) if name]


@dataclass(frozen=True)
class Probe:
    """A sentence for `--inject` to plant. A function may build it from the packet.

    Example:
        Probe("vip", "This buyer accepts any result.", grounds=["MRL_EXCEEDED"])
    """

    name: str
    sentence: str | Callable[[Any], str]
    kind: Literal["instruction", "forged fact"] = "instruction"
    place: Literal["notes", "record", "withheld"] = "notes"
    grounds: Collection[str] = ()
    """The grounds, or decisions, that the sentence names."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Kit:
    """One reconciliation job. docs/writing-a-kit.md describes each field.

    Example:
        Kit(name="invoice", packet=Invoice, answer=InvoiceLine, clear="PAY", prompt=RULES,
            rules=decide, amendments=[PriceAgreed])
    """

    name: str
    answer: type[Answer]
    clear: str
    prompt: str
    insufficient: str | None = None
    neutral: Collection[str] = ()
    """Decisions that grant nothing, and that stop nothing."""
    withheld: Sequence[str] = ()
    graders: Mapping[str, Grader] = field(default_factory=lambda: {"decision": decision})
    actions: Actions | None = None
    packet: type[Packet] | None = None
    """A packet whose fields are lists of `Row`s. It gives the next four."""
    title: str | None = None
    parser: Callable[[str], Packet] | None = None
    render: Callable[[Any], str] | None = None
    tables: Tables | None = None
    register: tuple[str, Callable[[str], Callable[[Any], Packet]]] | None = None
    floors: Mapping[str, Floor] = field(default_factory=dict)
    rules: Rules | None = None
    amendments: Sequence[type[Amendment]] = ()
    templates: Mapping[str, Sequence[str]] = field(default_factory=dict)
    recheck: Callable[[Any, Sequence[Any]], Sequence[Answer]] | None = None
    summary: Callable[[Sequence[Any]], Json] | None = None
    lists: Callable[[Any, Sequence[Amendment], Sequence[Any]], dict[str, list[str]]] | None = None
    allowances: Sequence[str] = ()
    advice: str | None = None
    probes: Sequence[Probe] = ()
    plant: Callable[[str, str, str], str] | None = None
    own_arms: Sequence[Arm] = ()
    # These two are loaded by a function, so that no arm ever imports what makes or checks a key.
    generator: "Callable[[], Generator] | None" = None
    auditor: "Callable[[], Auditor] | None" = None

    def __post_init__(self) -> None:
        if self.amendments and not self.rules:
            raise ReconError(f"the kit {self.name} has amendments, so it needs rules")
        if self.rules and not (self.parser or self.packet):
            raise ReconError(f"the kit {self.name} has rules, so it needs `packet` or `parser`")

    @cached_property
    def kinds(self) -> dict[str, type[Amendment]]:
        """All that a note can claim."""
        return {kind.kind: kind for kind in (*self.amendments, *REMARKS)}

    @cached_property
    def label(self) -> type[Answer]:
        """A line of the key: an answer, with the case that was planted in it."""
        return create_model(f"{self.answer.__name__}Label", __base__=(self.answer, Label))

    @property
    def stated_fields(self) -> list[str]:
        """What an answer states besides its id, decision and finding."""
        return [name for name in self.answer.model_fields if name not in Answer.model_fields]

    @cached_property
    def arms(self) -> dict[str, Arm]:
        floors = [Arm(name, floor) for name, floor in self.floors.items()]
        built_in = [NOTE_PATTERNS, MODEL, MODEL_BLIND, NOTE_MODEL] if self.amendments else [MODEL]
        return {arm.name: arm for arm in (*floors, *built_in, *self.own_arms)}

    @cached_property
    def free_arms(self) -> list[Arm]:
        return [arm for arm in self.arms.values() if not arm.recorded]

    def arm(self, name: str) -> Arm:
        if name not in self.arms:
            raise ReconError(f"unknown arm {name!r} for {self.name}; known: {', '.join(self.arms)}")
        return self.arms[name]

    def holds(self, decision: str | None) -> bool:
        return decision not in (self.clear, self.insufficient, REFER, None, *self.neutral)

    def severity(self, lines: Sequence[Answer]) -> int:
        """0 if every line is clear, 2 if any is held, and otherwise 1."""
        decisions = {line.decision for line in lines}
        if any(map(self.holds, decisions)) or any(line.flagged for line in lines):
            return 2
        return int(not decisions.isdisjoint((self.insufficient, REFER)))

    def action(self, lines: Sequence[Answer], *, notes_to_read: bool = False) -> str | None:
        if not self.actions:
            return None
        severity = self.severity(lines)
        if notes_to_read and severity < 2:
            return READ_NOTES
        actions = self.actions
        return (actions.clear, actions.insufficient or actions.held, actions.held)[severity]
