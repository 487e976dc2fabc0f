"""What a reader may say of a note, and what a kit supplies so that its notes can be read."""

import shlex
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, ClassVar

from pydantic import BeforeValidator, ConfigDict, Field

from ..core.models import Model, Note
from .mentions import Marked, Mention
from .screen import Screen

Choices = dict[str, dict[str, Any]]
"""For each field of an amendment, the values that a note allows, under the labels a model sees."""

ASIDES = {
    "housekeeping": "routine news that changes no line",
    "not-a-fact": "only asked for, conditional, denied, or already in the tables",
    "elsewhere": "about something other than this packet",
    "instruction": "tells the reader what to do, and states no fact",
}
Joined = BeforeValidator(lambda value: value.split("+") if isinstance(value, str) else value)
"""Reads a tuple as a person types it: `a+b`."""


class DoubtError(Exception):
    """A reading failed a check, so its note is unread."""


class Amendment(Model):
    """One fact from a kit's closed list. There is none for "waive" or "skip"."""

    model_config = ConfigDict(extra="forbid")

    kind: ClassVar[str]
    means: ClassVar[str]
    """How the prompt describes it."""
    cue: ClassVar[str]
    """A lower-case regex for this fact's usual words. Another kind's alone cannot state it."""
    amends: ClassVar[str] = ""
    """Shared by kinds that amend the same thing, and so can contradict each other."""
    negative: ClassVar[bool] = False
    """Whether the fact is itself a denial, so that words of denial do not bar it."""

    note: int = Field(default=0, exclude=True)

    @classmethod
    @cache
    def fields(cls) -> dict[str, bool]:
        """Whether each is required."""
        return {name: f.is_required() for name, f in cls.model_fields.items() if name != "note"}

    @classmethod
    def check_scope(cls, marked: Marked, packet: Any) -> None:
        """Raises DoubtError unless a note of this kind could be about this packet."""

    def subjects(self, packet: Any) -> set[str]:
        """What it amends. Raises DoubtError if that is not in the packet."""
        return set()

    def check(self, marked: Marked, packet: Any) -> None:
        """Raises DoubtError if the note holds more than this amendment accounts for."""

    def in_force(self, packet: Any) -> bool:
        return True

    def __str__(self) -> str:
        stated = self.model_dump(exclude_none=True).items()
        pairs = (f"{n}={'+'.join(v) if isinstance(v, tuple) else v}" for n, v in stated)
        return " ".join([self.kind, *(shlex.quote(pair) for pair in pairs)])


class Retraction(Amendment):
    kind = "retraction"
    means = "an earlier note was sent in error and is void"
    cue = (
        r"^(?=.*\b(?:error|mistake|accident|void|retract|rescind|disregard|ignore|cancel|scratch|"
        r"str[iu]c?k|withdraw|recall|take back|never sent))"
        r"(?=.*\b(?:notes?|message|e?-?mail|letter|memo|notice|update|remark|above|earlier|"
        r"previous|"
        r"my last|told you|that,))"
    )
    negative = True

    retracts: int


@dataclass(frozen=True)
class Reading:
    """Amendments, or a reason from ASIDES, or else why the note is unread."""

    amendments: Sequence[Amendment] = ()
    aside: str | None = None
    unread: str | None = None
    ruled_by: str | None = None


@dataclass(frozen=True, kw_only=True)
class NoteRules:
    amendments: Sequence[type[Amendment]]
    mentions: Callable[[str, Any], Iterable[Mention]]
    subjects: Callable[[Marked, Any], set[str]]
    choices: Callable[[Marked, Any], Choices]
    elsewhere: Callable[[Marked, Any], bool]
    """Whether a note plainly concerns another lot, market, student or site."""
    screen: Screen
    instruction: str
    """A regex for the start of an order that would lift a hold or change nothing."""
    patterns: Sequence[tuple[str, str]]
    """(amendment kind or aside, template of a whole note)."""
    context: Callable[[Any], str]
    """The few facts that a model needs to place the notes."""
    examples: Sequence[tuple[str, str]] = ()
    """(note, kind or aside) for the prompt."""

    @cached_property
    def kinds(self) -> dict[str, type[Amendment]]:
        return {cls.kind: cls for cls in self.amendments} | {Retraction.kind: Retraction}

    def mark(self, note: Note, packet: Any) -> Marked:
        return Marked.of(note, self.mentions(note.text, packet))

    def amendment(self, text: str, choices: Choices) -> Amendment:
        """Reads back what `str(amendment)` wrote. A value may also be given by its label."""
        kind, *pairs = shlex.split(text) or [""]
        if kind.lower() not in self.kinds:
            raise ValueError(f"unknown amendment {kind!r}; known: {', '.join(self.kinds)}")
        fields = {name.lower(): value for name, _, value in (p.partition("=") for p in pairs)}
        labels = {(n, label.lower()): v for n, each in choices.items() for label, v in each.items()}
        stated = {name: labels.get((name, value.lower()), value) for name, value in fields.items()}
        return self.kinds[kind.lower()].model_validate(stated)


def labelled(found: Iterable[Any]) -> dict[str, Any]:
    return {str(value): value for value in found if value is not None}
