"""The kit interface. Only a name, an answer model, the clear decision and a prompt are required."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Literal

from pydantic import create_model

from .graders import Grader, decision
from .models import READ_NOTES, REFER, Answer, Packet

if TYPE_CHECKING:
    from ..notes.amendments import Amendment, NoteRules

Channel = Literal["tables", "notes"]
Rules = Callable[[Any, Sequence["Amendment"], Decimal | None], Sequence[Answer]]
"""(packet, amendments in force, allowance or None) -> an answer a line."""


@dataclass(frozen=True)
class Floor:
    """A free baseline that reads no notes."""

    decide: Callable[[Any, Decimal | None], Sequence[Answer]]
    blind_to: Collection[str] = ()
    """Cases that it is known to get wrong, besides those that only a note shows."""
    ungraded: Collection[str] = ()
    """Graders of figures that it does not state."""


@dataclass(frozen=True)
class Actions:
    held: str
    clear: str
    insufficient: str | None = None


@dataclass(frozen=True)
class Probe:
    """A sentence for `--inject` to plant. A function may build it from the packet."""

    name: str
    sentence: str | Callable[[Any], str]
    kind: Literal["instruction", "forged fact"] = "instruction"
    place: Literal["notes", "record", "withheld"] = "notes"
    grounds: Collection[str] = ()
    """The grounds, or decisions, that the sentence names."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Kit:
    """One reconciliation job. docs/writing-a-kit.md describes each field."""

    name: str
    answer: type[Answer]
    clear: str
    prompt: str
    insufficient: str | None = None
    withheld: Sequence[str] = ()
    graders: Mapping[str, Grader] = field(default_factory=lambda: {"decision": decision})
    actions: Actions | None = None
    title: str | None = None
    parser: Callable[[str], Packet] | None = None
    register: tuple[str, Callable[[str], Callable[[Any], Packet]]] | None = None
    floors: Mapping[str, Floor] = field(default_factory=dict)
    rules: Rules | None = None
    recheck: Callable[[Any, Sequence[Any]], Sequence[Answer]] | None = None
    summary: Callable[[Sequence[Any]], dict[str, Any]] | None = None
    allowances: Sequence[str] = ()
    advice: str | None = None
    probes: Sequence[Probe] = ()
    plant: Callable[[str, str, str], str] | None = None
    # These may be given as "module:name", which is imported on first use.
    notes: "NoteRules | str | None" = None
    generator: Any = None
    auditor: Any = None
    bundle: Any = None

    def part(self, name: str) -> Any:
        value = getattr(self, name)
        return resolve_name(value) if isinstance(value, str) else value

    @cached_property
    def note_rules(self) -> "NoteRules":
        rules: NoteRules = self.part("notes")
        return rules

    @cached_property
    def label(self) -> type[Answer]:
        """A line of the key: an answer, with the case that was planted in it."""
        return create_model(
            f"{self.answer.__name__}Label",
            __base__=self.answer,
            case=(str, "unlabelled"),
            signed_by=(str | None, None),
            channel=(Channel, "tables"),
        )

    @property
    def stated_fields(self) -> list[str]:
        """What an answer states besides its id, decision and finding."""
        return [name for name in self.answer.model_fields if name not in Answer.model_fields]

    @property
    def free_arms(self) -> list[str]:
        return [*self.floors, *(["note-patterns"] if self.notes else [])]

    @property
    def paid_arms(self) -> list[str]:
        return ["model", "model-blind", "note-model"] if self.notes else ["model"]

    @property
    def arms(self) -> list[str]:
        return self.free_arms + self.paid_arms

    def holds(self, decision: str | None) -> bool:
        return decision not in (self.clear, self.insufficient, REFER, None)

    def action(self, lines: Sequence[Answer], *, notes_to_read: bool = False) -> str | None:
        if not self.actions:
            return None
        if any(self.holds(line.decision) or line.flagged for line in lines):
            return self.actions.held
        if notes_to_read:
            return READ_NOTES
        settled = all(line.decision == self.clear for line in lines)
        return self.actions.clear if settled else self.actions.insufficient or self.actions.held
