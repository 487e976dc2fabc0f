"""What every kit's packets, answers and reviews have in common."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import Annotated, Any, Literal, NamedTuple, NewType, Protocol

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainSerializer, WithJsonSchema

Json = dict[str, Any]

REFER = "REFER"
READ_NOTES = "READ_NOTES"
REFUSED = "REFUSED"

# Up to 15 digits, a float's shortest spelling is the decimal itself, so JSON loses nothing.
Figure = Annotated[
    Decimal,
    Field(gt=-(10**15), lt=10**15),
    PlainSerializer(float, when_used="json"),
    WithJsonSchema({"type": "number"}),
]
Span = tuple[int, int]
"""The first and last line of the packet's text that something is printed on."""
NOWHERE: Span = (0, -1)


def _listed(value: object) -> object:
    if value is None or value == "":
        return []
    return [value] if isinstance(value, str | dict) else value


Listed = BeforeValidator(_listed)
"""Reads a bare item as a list of one, as models often write it."""


class Model(BaseModel):
    # Schemas are built on first use, so a run pays only for the kit that it grades.
    model_config = ConfigDict(defer_build=True, validate_by_name=True)


@dataclass(kw_only=True)
class Printed:
    """A row or block that a parser has already checked. A packet has scores, so it is no Model."""

    at: Span = NOWHERE
    source: object = field(default=None, compare=False)
    """The row of a user's table that it was read from. As text, it names the file and the row."""


class Located(Protocol):
    at: Span
    source: object


@dataclass(kw_only=True)
class Filed(Printed):
    """A record on file, which an answer may cite."""

    id: str
    type: str
    reference: str
    dated: date | None = None
    content: str | None = None

    def __str__(self) -> str:
        """As its reader knows it. The id of a record that was made from a row means nothing."""
        return str(self.source or self.id)


class Note(Model):
    """Free text that came with a packet. Notes are numbered from 1.

    Example:
        Note(number=1, text="The rerun gave 0.4 mg/kg.")
    """

    at: Span = NOWHERE
    number: int
    text: str
    place: str = ""
    """The sheet that the note is written on, if it is not a note on the whole packet."""
    source: str = ""
    """The file and cell that it was read from."""
    withheld: bool = False
    """Whether it may be part of a withheld section. No model is shown it."""


class Leftover(Note):
    """Something in a user's files that nothing has accounted for. It is never sent to a model."""

    label: str
    """What it is, such as "column Status" or "comment"."""
    refers: bool = False
    """Whether it may undo a row that the decisions rest on."""


AnyLine = NewType("AnyLine", str)
"""What `Ref` takes to mean a line of the packet, whatever the kit calls its lines."""


class Subject(NamedTuple):
    """Something in a packet that a note can be about.

    Example:
        Subject(id="R2", name="Boscalid", aliases=["AN-BOS"])
    """

    id: str
    name: str
    """How a ruling names it. Unlike an id, it does not depend on the order of the rows."""
    aliases: Sequence[str] = ()


class Packet(Model):
    """One thing to decide on, such as a lot: its tables and its notes. A kit subclasses it.

    Example:
        class Invoice(Packet):
            billed: list[Billed]
    """

    id: str
    text: str = ""
    """All that may be sent to a model."""
    withheld: str = ""
    withheld_headings: list[str] = Field(default_factory=list)
    notes: list[Note] = Field(default_factory=list)
    caveats: list[str] = Field(default_factory=list)
    """What a reader of the review must know, such as checks that could not run."""
    leftovers: list[Leftover] = Field(default_factory=list)
    """They are numbered on from the notes."""

    ignored: list[str] = Field(default_factory=list)
    """The columns, sheets and files of its bundle that a person has chosen to ignore."""

    @property
    def matters(self) -> list[Note]:
        """All that a person can rule on."""
        return [*self.notes, *self.leftovers]

    def line_ids(self) -> list[str]:
        """Empty for a kit with no parser, whose lines only the model finds."""
        return []

    def subjects(self, kind: object) -> list[Subject]:
        """What a field of the type `Ref[kind]` may name."""
        return [Subject(line, line) for line in self.line_ids()]

    def words(self) -> dict[str, list[str]]:
        """What the packet prints, by the name of the template slot that may stand for it."""
        return {"id": [self.id]}

    def context(self, notes: Sequence[Note]) -> str:
        """The little that a model must know of the packet to read these notes."""
        return f"File {self.id}, with the lines {', '.join(self.line_ids())}."

    def place_name(self, place: str) -> str:
        """How a person knows the sheet that a note is written on."""
        return place

    def record_ids(self) -> set[str] | None:
        """What an answer may cite. None means anything that the text holds."""
        return None

    def deciding(self, line: str) -> Sequence[Located]:
        """The rows that decide a line."""
        rows = enumerate(self.text.split("\n"), 1)
        return [Printed(at=(n, n)) for n, row in rows if line in row.split()]

    def evidence(self, line: str) -> list[Span]:
        """Where the rows that decide a line are printed."""
        return [row.at for row in self.deciding(line)]

    def sources(self, line: str) -> list[str]:
        """Where a user finds the rows that decide a line."""
        places = {
            row.source or f"line {row.at[0]}": None
            for row in self.deciding(line)
            if row.source or row.at != NOWHERE
        }
        return list(dict.fromkeys(map(str, places)))

    def rows(self, spans: list[Span]) -> list[tuple[int, str]]:
        text = self.text.split("\n")
        numbers = {n for first, last in spans for n in range(first, last + 1)}
        return [(n, text[n - 1]) for n in sorted(numbers)]


class Answer(Model):
    """One decided line. A kit narrows `decision` to a Literal and adds its figures.

    Example:
        class InvoiceLine(Answer):
            decision: Literal["PAY", "DISPUTE"]
            overbilled: Figure | None = None
    """

    id: str
    decision: str
    finding: str = ""

    @property
    def flagged(self) -> bool:
        """Whether the line stops its packet even when its decision is clear."""
        return False

    def citations(self) -> list[str]:
        return []

    def quoted_rows(self) -> list[str]:
        """Rows of the packet that a review prints under the finding."""
        return []

    def invented(self, packet: Any) -> list[str]:
        """The citations that the packet does not hold."""
        known = packet.record_ids()
        return [c for c in self.citations() if c not in (packet.text if known is None else known)]

    def gist(self) -> Json:
        """What the answer states, without its prose."""
        stated = self.model_dump(
            mode="json", exclude={"id", "finding", "case", "channel", "signed_by", "extra"}
        )
        return {name: value for name, value in stated.items() if value not in (None, [])}


class Label(Answer):
    """What a line of a key has besides an answer's own fields."""

    case: str = "unlabelled"
    channel: Literal["tables", "notes"] = "tables"
    """Whether the tables show its answer, or only a note does."""
    signed_by: str | None = None
    extra: dict[str, str] | None = None
    """The columns of a signed sheet that are not the kit's."""


class GroundedAnswer(Answer):
    """An answer whose hold rests on a ground, a rule and records.

    Example:
        Line(id="R1", decision="HOLD", ground="MRL_EXCEEDED", rule="TR-2.1", support=["RC-1"])
    """

    ground: str | None = None
    rule: str | None = None
    support: Annotated[list[str], Listed] = Field(default_factory=list)

    def citations(self) -> list[str]:
        return [cited.upper() for cited in self.support]


class Signature(Model):
    """Who made a ruling, when and why."""

    by: str
    date: str = ""
    reason: str = ""


class NoteOutcome(Model):
    number: int
    text: str
    place: str = ""
    source: str = ""
    label: str = "note"
    status: Literal["applied", "set-aside", "concern", "unread"]
    reason: str
    read_by: Literal["template", "model", "person"] | None = None
    amendments: list[str] = Field(default_factory=list)
    """What it was read to claim, as a ruling would write it."""
    lines: list[str] = Field(default_factory=list)
    """The lines that the note changed or referred."""
    needs_ruling: bool = False
    """Whether it is left for a person."""
    ruled_by: str | None = None
    ruled_on: str | None = None
    ruled_because: str | None = None


class Review(Model):
    """What one arm made of one packet: an action, and an answer for each line.

    Example:
        held = [line.id for line in review.lines if line.decision == "HOLD"]
    """

    packet: str
    kit: str
    arm: str
    action: str | None = None
    lines: list[Any] = Field(default_factory=list)
    notes: list[NoteOutcome] = Field(default_factory=list)
    leftovers: list[NoteOutcome] = Field(default_factory=list)
    lists: dict[str, list[str]] = Field(default_factory=dict)
    """What the kit reports about the packet as a whole, such as requirements that are open."""
    tables_alone: dict[str, str] = Field(default_factory=dict)
    """The tables' own decision, for each line where it differs."""
    caveats: list[str] = Field(default_factory=list)
    qualified_by: str | None = None
    """The run that lets this model's reading clear a packet, if one was relied on."""
    refusal: str | None = None
    """Why the packet could not be reviewed, if its action is REFUSED."""
    failure: str | None = None
    """Why a model's reply gave nothing: truncated, refused, unparseable and so on."""
    unparseable: list[str] = Field(default_factory=list)
    invented: list[str] = Field(default_factory=list)
    """Ids that a reply answered, and that the packet does not have."""
