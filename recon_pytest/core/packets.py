"""A packet, and the tables and details that its class declares."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple, NewType, Protocol, Self, TypeVar, cast

from .calls import Attachment
from .cells import as_cell
from .declaration import Declaration, id_of, references
from .errors import ReconError
from .models import Json, Sourced, Span
from .note import Leftover, Note
from .rows import Printed, Row, source_of
from .slots import slots_of

T = TypeVar("T")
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


class BundleContext(Protocol):
    """What a kit's `build` may know of the bundle that a packet came in.

    Example:
        prices = bundle.once(by_item, tables.prices)
    """

    def has(self, table: str, column: str | None = None) -> bool:
        """Whether the bundle has the table, and in it the column."""

    def use(self, shared: Iterable[Row]) -> None:
        """Says that the packet rests on these shared rows, so that their notes are its own."""

    def ask(
        self,
        setting: Sequence[str],
        near: Sequence[str] = (),
        *,
        question: str = "",
        options: Mapping[str, str] | None = None,
    ) -> None:
        """Has `recon map` ask a person for a setting, which is given by its keys.

        `near` are likely answers. `options` are further answers, each with its explanation.
        """

    def once(self, make: Callable[..., T], *arguments: object) -> T:
        """Calls `make` once for all the packets that give it the very same arguments."""

    def texts(self, table: str, column: str, filled: str | None = None) -> set[str]:
        """All that a column holds, in any packet's rows, or in those where another is `filled`."""


class Packet(Sourced):
    """One thing to decide on, such as a lot. A kit's subclass adds its details and its tables.

    Example:
        class Invoice(Packet):
            supplier: str
            billed: list[Billed]
    """

    id: str
    text: str = ""
    """All that may be sent to a model. A packet from tables has none until it is needed."""
    withheld: str = ""
    is_text_of_a_pdf: bool = False
    """Whether it holds only a PDF's words, and nothing else that the pages show."""
    # These have no default_factory, whose signature `model_construct` would inspect each time.
    withheld_headings: list[str] = []
    notes: list[Note] = []
    caveats: list[str] = []
    """What a reader of the review must know, such as checks that could not run."""
    leftovers: list[Leftover] = []
    """They are numbered on from the notes."""
    ignored: list[str] = []
    """The columns, sheets and files of its bundle that a person has chosen to ignore."""

    @property
    def notes_and_leftovers(self) -> list[Note]:
        """All that a person can rule on."""
        return [*self.notes, *self.leftovers]

    def changed(self, **fields: object) -> Self:
        """A copy with other values, and with nothing that was worked out from the old ones."""
        own: Json = {name: getattr(self, name) for name in type(self).model_fields} | fields
        return cast(Self, self.model_construct(**own))

    # These follow from the declared tables. A packet that a kit builds gives its own.

    def line_ids(self) -> list[str]:
        """Empty for a kit with no parser, whose lines only the model finds."""
        lines = declaration_of(type(self)).lines
        return [id_of(row) for row in getattr(self, lines)] if lines else []

    def subjects(self, kind: object) -> list[Subject]:
        """What a field of the type `Ref[kind]` may name."""
        declared = declaration_of(type(self))
        if not declared.lines:
            return [Subject(line, line) for line in self.line_ids()]
        lines, subjects = getattr(self, declared.lines), []
        for row in getattr(self, declared.table_of(kind)):
            texts = [value for _, value in row if isinstance(value, str)]
            identity = (type(row), id_of(row))
            referring = [id_of(line) for line in lines if identity in references(line)]
            subjects.append(Subject(id_of(row), id_of(row), texts + referring))
        return subjects

    def deciding(self, line: str) -> Sequence[Row | Printed]:
        """The line, the rows that it refers to, and the rows that refer to any of those."""
        declared = declaration_of(type(self))
        if not declared.lines:
            rows = enumerate(self.text.split("\n"), 1)
            return [Printed(at=(n, n)) for n, row in rows if line in row.split()]
        (own,) = (row for row in getattr(self, declared.lines) if id_of(row) == line)
        wanted = {(type(own), line), *references(own)}
        others = (row for name in list(declared.tables)[1:] for row in getattr(self, name))
        return [
            own,
            *(row for row in others if wanted & {(type(row), id_of(row)), *references(row)}),
        ]

    def tabulated(self) -> Json:
        """Its details and its tables' rows, by their declared names. A line's row has `line`."""
        declared = declaration_of(type(self))
        details = {name: getattr(self, name) for name in declared.details}
        return details | {name: list(map(dict, getattr(self, name))) for name in declared.tables}

    def words(self) -> dict[str, list[str]]:
        """What the packet prints, by the name of the template slot that may stand for it."""
        details = declaration_of(type(self)).details
        return {name: [as_cell(getattr(self, name))] for name in ("id", *details)}

    # These are for a kit to override.

    def context(self, notes: Sequence[Note]) -> str:
        """What a reader of these notes must know besides the premises."""
        return ""

    def corrected(self, field: str, line: str | None, value: Any) -> Self | None:
        """A packet that was read from text, with a premise corrected, if that can be done."""
        return None

    def parts(self, bundle: BundleContext) -> Mapping[str, Json]:
        """If its details call for several reviews: the id of each, with the details that differ."""
        return {}

    @classmethod
    def whole_id(cls, part_id: str) -> str:
        """Undoes `parts`: gives the id that a part was made from, which is what a person holds."""
        return part_id

    def could_have(self, place: str) -> bool:
        """Whether a note that was written on this sheet could be about this packet."""
        return True

    def place_of(self, row: Row) -> str:
        """The sheet that a note in this row is written on, if the kit has sheets."""
        return ""

    def place_name(self, place: str) -> str:
        """How a person knows that sheet."""
        return place

    def record_ids(self) -> set[str] | None:
        """What an answer may cite. None means anything that the text holds."""
        return None

    def sources(self, line: str) -> list[str]:
        """Where a user finds the rows that decide a line."""
        distinct = dict.fromkeys(map(source_of, self.deciding(line)))
        return list(dict.fromkeys(filter(None, map(str, distinct))))


@dataclass(frozen=True)
class Document:
    """One of the named documents of a packet.

    Example:
        order = packet.documents["order"].text
    """

    text: str
    """For a PDF or an image, this only stands for the file."""
    attachment: Attachment | None = None


class Unparsed(Packet):
    """A packet of a kit that has no parser."""

    checks: Sequence[str] = ()
    attachment: Attachment | None = None
    """The file, if the packet is one PDF or image."""
    documents: dict[str, Document] = {}
    """Its documents by name, if it has several. `text` then holds them all."""

    def line_ids(self) -> list[str]:
        return list(self.checks)


class WithUnknownLines(Unparsed):
    """What a user's function is given if only the text, and not the kit, says what the lines are.

    An empty list of ids would have it answer nothing, and every line would count as left out.
    """

    def line_ids(self) -> list[str]:
        raise ReconError(
            "this kit does not know a packet's lines: name them with Kit(checks=[...]), or "
            "find their ids in packet.text"
        )


def attachments_of(packet: Packet) -> tuple[Attachment, ...]:
    """The PDFs and images that are sent with a packet's text."""
    if not isinstance(packet, Unparsed):
        return ()
    attachments = [document.attachment for document in packet.documents.values()]
    return tuple(filter(None, [packet.attachment, *attachments]))


def attachments_in(text: str, packet: Packet) -> tuple[Attachment, ...]:
    """The files that a prompt stands for, since it quotes the packet or one of its documents."""
    if packet.text in text or not isinstance(packet, Unparsed):
        return attachments_of(packet)
    quoted = [document for document in packet.documents.values() if document.text in text]
    return tuple(document.attachment for document in quoted if document.attachment)


def evidence(packet: Packet, line: str) -> list[Span]:
    """Where the rows that decide a line are printed."""
    return [source_of(row).at for row in packet.deciding(line)]


def printed_rows(packet: Packet, spans: Iterable[Span]) -> list[tuple[int, str]]:
    text = packet.text.split("\n")
    numbers = {n for first, last in spans for n in range(first, last + 1)}
    return [(n, text[n - 1]) for n in sorted(numbers)]


@cache
def declaration_of(packet: type[Packet]) -> Declaration:
    own = {name: slots_of(packet)[name] for name in packet.model_fields}
    inherited = Packet.model_fields.keys()
    return Declaration(own["id"], [slot for name, slot in own.items() if name not in inherited])
