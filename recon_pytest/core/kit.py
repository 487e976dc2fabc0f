"""The kit interface. Only a name, a prompt, and what is to be answered are required."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from enum import IntEnum
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, Literal

from pydantic import BaseModel, create_model
from typing_extensions import TypeVar

from .amendments import REMARKS, AddedRow, Amendment, Correction
from .answers import READ_NOTES, REFER, Answer, Label
from .arm import Arm, Floor
from .declaration import Declaration
from .errors import ReconError
from .extraction import Extraction, FieldValue
from .graders import Grader, decision, equal, fields_of
from .models import Json
from .packets import BundleContext, Packet, declaration_of
from .slots import slots_of
from .values import squashed
from .words import Words

if TYPE_CHECKING:
    from ..measure.audit.auditor import Auditor
    from ..measure.generation.plans import Generator

P = TypeVar("P", bound=Packet, default=Any)
A = TypeVar("A", bound=Answer, default=Any)

_EXTRACTED: Any = FieldValue
"""The default of `Kit.answer`. It is typed as Any, so that it fits any kit's answer type."""

Rules = Callable[[P, Sequence[Amendment], Decimal | None], Sequence[A]]
"""Answers each line of a packet, given the amendments in force and the allowance, if any."""


class Severity(IntEnum):
    """How far a packet is from clearing, which its worst line decides."""

    CLEAR = 0
    UNSURE = 1
    HELD = 2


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
class Kit(Generic[P, A]):
    """One reconciliation job. docs/writing-a-kit.md describes each field.

    Example:
        Kit(name="invoice", packet=Invoice, answer=InvoiceLine, clear="PAY", prompt=RULES,
            rules=decide, amendments=[PriceAgreed])
    """

    name: str
    prompt: str
    answer: type[A] = _EXTRACTED
    """The pydantic model of one decided line. A kit that `extracts` leaves it out."""
    clear: str | None = None
    """The decision that does harm when it is wrong. A job that only classifies has none."""
    extracts: type[BaseModel] | None = None
    """The model to fill in from each packet. Each of its fields is a line."""
    tolerances: Mapping[str, Decimal | float | str] = field(default_factory=dict)
    """How far an extracted number may be from the key, by a path such as `items.price`."""
    about: str | None = None
    """A sentence that says what the job is, for the top of a scorecard."""
    words: Words = field(default_factory=Words)
    """What a reviewer calls this job's packets, lines and actions."""
    insufficient: str | None = None
    """The decision that means "cannot tell"."""
    neutral: Collection[str] = ()
    """The decisions that neither clear a line nor hold its packet."""
    withheld: Sequence[str] = ()
    """The fields, or the headings of a text packet, that are never sent to a model."""
    graders: Mapping[str, Grader[A, P]] = field(default_factory=dict)
    """The graders by name. Any other field must equal the key's, unless it is `ungraded`."""
    ungraded: Collection[str] = ()
    """Fields of the answer that need not equal the key's."""
    actions: Actions | None = None
    packet: type[Packet] | None = None
    """The class that declares a packet's details and tables."""
    build: Callable[[Any, BundleContext], P] | None = None
    """Turns an instance of `packet` into the object that the rules take, if the two differ."""
    checks: Sequence[str] = ()
    """For a kit with no parser: the lines that every packet has, whatever its text says."""
    title: str | None = None
    """The heading of a packet's text. For a kit with `packet`, the default is the kit's name."""
    parser: Callable[[str], P] | None = None
    """Reads a packet from text in the kit's own layout."""
    render: Callable[[P], str] | None = None
    """Writes a packet as text in the kit's own layout."""
    register: tuple[str, Callable[[str], Callable[[P], P]]] | None = None
    """A file of facts that is kept beside the packets, as its name and a function that reads it.

    The function takes the file's text. It returns a second function, which applies the facts to a
    packet.
    """

    floors: Mapping[str, Floor] = field(default_factory=dict)
    """The baseline arms, by name."""
    rules: Rules[P, A] | None = None
    amendments: Sequence[type[Amendment]] = ()
    templates: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The wordings of notes that code can read, by the kind of claim that they make."""
    recheck: Callable[[P, Sequence[A]], Sequence[A]] | None = None
    """Works out the decisions again from the numbers that a model gave."""
    summary: Callable[[Sequence[A]], Json] | None = None
    """Gives extra keys for a review's JSON."""
    lists: Callable[[P, Sequence[Amendment], Sequence[A]], dict[str, list[str]]] | None = None
    """Gives lists about the packet as a whole, which become `Review.lists`."""
    why_clear: Callable[[Sequence[A]], str | None] | None = None
    """A reason for the clearing action, where the usual one would mislead."""
    allowances: Sequence[str] = ()
    """The allowances that `recon sweep` tries."""
    advice: str | None = None
    """A sentence that is added to the caveats of each review."""
    probes: Sequence[Probe] = ()
    plant: Callable[[str, str, str], str] | None = None
    """Takes a packet's text, a probe's sentence and its place, and gives the planted text."""
    own_arms: Sequence[Arm] = ()
    # These two are loaded by a function, so that no arm ever imports what makes or checks a key.
    generator: "Callable[[], Generator] | None" = None
    auditor: "Callable[[], Auditor] | None" = None

    def __post_init__(self) -> None:
        if not self.words.job:
            job = self.name.replace("_", " ").replace("-", " ").capitalize()
            self._fill_in("words", replace(self.words, job=job))
        if self.extracts:
            self._take_fields_as_lines()
        else:
            self._grade_every_field()
        self._check_parts_fit()
        if self.packet:
            self._default_actions_and_title()

    def _fill_in(self, name: str, value: object) -> None:
        """Set a field while the kit is being made. A frozen dataclass forbids plain assignment."""
        object.__setattr__(self, name, value)

    def _check_parts_fit(self) -> None:
        if self.amendments and not self.rules:
            raise ReconError(f"the kit {self.name} has amendments, so it needs rules")
        if self.rules and not self.knows_its_lines:
            raise ReconError(f"the kit {self.name} has rules, so it needs `packet` or `parser`")
        if self.build and not (self.packet and self.parser and self.render):
            raise ReconError(
                f"the kit {self.name} has `build`, so it needs packet, parser and render"
            )

    def _default_actions_and_title(self) -> None:
        if not self.clear:
            raise ReconError(f"the kit {self.name} has `packet`, so it needs `clear`")
        if not self.actions:
            actions = Actions(held="HOLD", clear=self.clear, insufficient=self.insufficient)
            self._fill_in("actions", actions)
        if not self.title:
            self._fill_in("title", self.name.capitalize())

    def _take_fields_as_lines(self) -> None:
        extraction = self.extraction  # This raises if the model or a tolerance is wrong.
        assert extraction
        if self.answer is not FieldValue or self.clear or self.knows_its_lines:
            raise ReconError(
                f"the kit {self.name} extracts, so it takes no answer, clear, packet or parser"
            )
        self._fill_in("checks", extraction.fields)

    def _grade_every_field(self) -> None:
        """Add a grader of equality for each field of the answer that no grader covers."""
        if self.answer is FieldValue:
            raise ReconError(f"the kit {self.name} needs `answer` or `extracts`")
        if self.tolerances:
            raise ReconError(
                f"the kit {self.name} extracts nothing: for a tolerance, use graders.within"
            )
        graders = dict(self.graders or {"decision": decision})
        covered = {*graders, *self.ungraded}
        for grader in graders.values():
            covered.update(fields_of(grader))
        for name in self.stated_fields:
            if name not in covered:
                graders[name] = equal(name)
        self._fill_in("graders", graders)

    @cached_property
    def extraction(self) -> Extraction | None:
        if not self.extracts:
            return None
        try:
            return Extraction(self.extracts, self.tolerances)
        except ValueError as error:
            raise ReconError(f"the kit {self.name}: {error}") from None

    @property
    def decisions(self) -> tuple[str, ...]:
        """The decisions that an answer may give. There are none if it may give any text."""
        return slots_of(self.answer)["decision"].choices

    @cached_property
    def declared(self) -> Declaration:
        return declaration_of(self.packet or Packet)

    @property
    def knows_its_lines(self) -> bool:
        """Whether the kit can tell a packet's lines without asking a model."""
        return bool(self.parser or self.packet)

    @property
    def reads_notes(self) -> bool:
        """Whether a note can state a fact that the kit's rules then take into account."""
        return bool(self.rules and (self.amendments or self.packet))

    def withholds(self, name: str) -> bool:
        """Return whether a declared detail, table or column must never be sent to a model."""
        return squashed(name) in map(squashed, self.withheld)

    @cached_property
    def kinds(self) -> dict[str, type[Amendment]]:
        """Every kind of amendment that a note can claim, by its name."""
        # The kit's kinds are listed twice: first so that they lead the order, and last so that
        # they replace any shared kind of the same name.
        kinds: Sequence[type[Amendment]] = (
            *self.amendments,
            Correction,
            AddedRow,
            *REMARKS,
            *self.amendments,
        )
        return {kind.kind: kind for kind in kinds}

    @cached_property
    def label(self) -> type[Answer]:
        """The model of a line of the key: an answer, with the case that was planted in it."""
        return create_model(f"{self.answer.__name__}Label", __base__=(self.answer, Label))

    @property
    def stated_fields(self) -> list[str]:
        """The names of the fields that an answer has besides its id, decision and finding."""
        return [name for name in self.answer.model_fields if name not in Answer.model_fields]

    def holds(self, decision: str | None) -> bool:
        """Return whether a decision holds its packet."""
        return decision not in (self.clear, self.insufficient, REFER, None, *self.neutral)

    def severity(self, lines: Sequence[Answer]) -> Severity:
        """Return the severity of the worst of these lines."""
        decisions = {line.decision for line in lines}
        if any(map(self.holds, decisions)) or any(line.flagged for line in lines):
            return Severity.HELD
        if self.insufficient in decisions or REFER in decisions:
            return Severity.UNSURE
        return Severity.CLEAR

    def action(self, lines: Sequence[Answer], *, notes_to_read: bool = False) -> str | None:
        """Return what to do with a packet that has these lines, if the kit has actions."""
        if not self.actions:
            return None
        severity = self.severity(lines)
        if severity is Severity.HELD:
            return self.actions.held
        if notes_to_read:
            return READ_NOTES
        if severity is Severity.UNSURE:
            return self.actions.insufficient or self.actions.held
        return self.actions.clear
