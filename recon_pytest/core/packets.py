"""A packet, and the tables and details that its class declares."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple, NewType, Protocol, Self, TypeVar, cast

from pydantic import Field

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
"""A field of the type `Ref[AnyLine]` names a line of the packet, in any kit."""


class Subject(NamedTuple):
    """Something in a packet that a note can be about.

    Example:
        Subject(id="R2", name="Boscalid", aliases=["AN-BOS"])
    """

    id: str
    name: str
    """The name that a ruling uses. Unlike an id, it does not depend on the order of the rows."""
    aliases: Sequence[str] = ()


class BundleContext(Protocol):
    """What a kit's `build` may know of the bundle that a packet came in.

    Example:
        prices = bundle.once(by_item, tables.prices)
    """

    def has(self, table: str, column: str | None = None) -> bool:
        """Return whether the bundle has this table and, if one is named, this column in it."""

    def use(self, shared: Iterable[Row]) -> None:
        """Record that the packet uses these shared rows. A note in such a row joins the packet."""

    def ask(
        self,
        setting: Sequence[str],
        near: Sequence[str] = (),
        *,
        question: str = "",
        options: Mapping[str, str] | None = None,
    ) -> None:
        """Has `recon map` ask a person for a setting.

        `setting` is the path of the setting in recon.toml, such as `("analytes", "Boscalit")`.
        `near` are likely answers. `options` are further answers, each with its explanation.
        """

    def once(self, make: Callable[..., T], *arguments: object) -> T:
        """Calls `make` and caches the result, for all packets that pass the very same objects."""

    def texts(self, table: str, column: str, filled: str | None = None) -> set[str]:
        """Return every text in a column, in any packet's rows.

        With `filled`, only the rows that have a value in that other column count.
        """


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
    """The part of the stored text that is never sent to a model."""
    is_text_of_a_pdf: bool = False
    """Whether it holds only a PDF's words, and nothing else that the pages show."""
    withheld_headings: list[str] = Field(default_factory=list)
    notes: list[Note] = Field(default_factory=list)
    caveats: list[str] = Field(default_factory=list)
    """What a reader of the review must know, such as checks that could not run."""
    plain_caveats: dict[str, str] = {}
    """Plainer words for some caveats, which a review shows. The text keeps the originals."""
    tracing_numbers: dict[str, str] = {}
    """Its other numbers, such as its sample's, by their names. They are not in its text."""
    leftovers: list[Leftover] = Field(default_factory=list)
    """What the packet's files hold that nothing has read. They are numbered after the notes."""
    ignored: list[str] = Field(default_factory=list)
    """The columns, sheets and files of its bundle that a person has chosen to ignore."""

    @property
    def notes_and_leftovers(self) -> list[Note]:
        """Everything that a person can rule on."""
        return [*self.notes, *self.leftovers]

    def changed(self, **fields: object) -> Self:
        """Return a copy with other values, and with nothing that was cached from the old ones."""
        values: Json = {name: getattr(self, name) for name in type(self).model_fields}
        values.update(fields)
        return cast(Self, self.model_construct(**values))

    # The next methods read the tables that the subclass declares. If a kit's parser or `build`
    # makes a packet of another shape, that packet's class overrides them.

    def line_ids(self) -> list[str]:
        """Return the ids of the lines to decide. There are none if only a model can find them."""
        table_of_lines = declaration_of(type(self)).lines
        if not table_of_lines:
            return []
        return [id_of(row) for row in getattr(self, table_of_lines)]

    def subjects(self, kind: object) -> list[Subject]:
        """Return everything that a field of the type `Ref[kind]` may name."""
        declared = declaration_of(type(self))
        if not declared.tables:
            return [Subject(line, line) for line in self.line_ids()]

        subjects = []
        for row in getattr(self, declared.table_of(kind)):
            # A note may name a row by any text in it, or by a line that refers to it.
            aliases = [value for _field_name, value in row if isinstance(value, str)]
            identity = (type(row), id_of(row))
            for line in getattr(self, declared.lines):
                if identity in references(line):
                    aliases.append(id_of(line))
            subjects.append(Subject(id=id_of(row), name=id_of(row), aliases=aliases))
        return subjects

    def deciding(self, line: str) -> Sequence[Row | Printed]:
        """Return a line's row, the rows that it refers to, and the rows that refer to those."""
        declared = declaration_of(type(self))
        if not declared.tables:
            return _printed_rows_naming(self.text, line)

        (line_row,) = [row for row in getattr(self, declared.lines) if id_of(row) == line]
        related = {(type(line_row), line), *references(line_row)}
        rows = [line_row]
        for table in declared.tables:
            if table == declared.lines:
                continue
            for row in getattr(self, table):
                is_related = (type(row), id_of(row)) in related
                if is_related or related.intersection(references(row)):
                    rows.append(row)
        return rows

    def tabulated(self) -> Json:
        """Return the packet's details and its tables' rows, by their declared names.

        An override may add the key `line` to a row, to give the id of the line that the row states.
        """
        declared = declaration_of(type(self))
        fields = {name: getattr(self, name) for name in declared.details}
        for table in declared.tables:
            fields[table] = [dict(row) for row in getattr(self, table)]
        return fields

    def words(self) -> dict[str, list[str]]:
        """Return the texts that may fill a template's slot such as `{id}`, by the slot's name."""
        details = declaration_of(type(self)).details
        return {name: [as_cell(getattr(self, name))] for name in ("id", *details)}

    # These are for a kit to override.

    def context(self, notes: Sequence[Note]) -> str:
        """Return what a reader of these notes must know besides the premises."""
        return ""

    def corrected(self, field: str, line: str | None, value: Any) -> Self | None:
        """Return a copy of a packet read from text, with one premise corrected, if possible."""
        return None

    def parts(self, bundle: BundleContext) -> Mapping[str, Json]:
        """Split a packet that needs several reviews, or return nothing if one will do.

        The result maps each part's id to the details in which that part differs.
        """
        return {}

    @classmethod
    def whole_id(cls, part_id: str) -> str:
        """Return the id that a part was made from, which is the id that a person knows."""
        return part_id

    # A packet may consist of several sheets, as a month's meal claim has a sheet for each day. A
    # note's `place` is then the id of the sheet that the note is written on.

    def could_have(self, place: str) -> bool:
        """Return whether a note that was written on this sheet could be about this packet."""
        return True

    def place_of(self, row: Row) -> str:
        """Return the id of the sheet that a note in this row is on, or "" if it is on none."""
        return ""

    def place_name(self, place: str) -> str:
        """Return the name by which a person knows a sheet."""
        return place

    def record_ids(self) -> set[str] | None:
        """Return the ids that an answer may cite, or None if it may cite anything in the text."""
        return None

    def sources(self, line: str) -> list[str]:
        """Return the places in a user's files that have the rows that decide a line."""
        sources = dict.fromkeys(map(source_of, self.deciding(line)))
        places = dict.fromkeys(map(str, sources))
        places.pop("", None)  # A row that was not read from a file has no place.
        return list(places)


def _printed_rows_naming(text: str, word: str) -> list[Printed]:
    rows = []
    for number, row in enumerate(text.split("\n"), 1):
        if word in row.split():
            rows.append(Printed(at=(number, number)))
    return rows


@dataclass(frozen=True)
class Document:
    """One of the named documents of a packet.

    Example:
        order = packet.documents["order"].text
    """

    text: str
    """For a PDF or an image, this is only a sentence which says that the file is attached."""
    attachment: Attachment | None = None


class Unparsed(Packet):
    """A packet of a kit that has no parser."""

    checks: Sequence[str] = ()
    """The ids of its lines, which are the kit's `checks`."""
    attachment: Attachment | None = None
    """The file, if the packet is one PDF or image."""
    documents: dict[str, Document] = {}
    """Its documents by name, if it has several. `text` then holds them all."""

    def line_ids(self) -> list[str]:
        return list(self.checks)


class WithUnknownLines(Unparsed):
    """The packet that a user's function is given if the kit cannot tell a packet's lines.

    Its `line_ids` raises. If it gave an empty list, the function would answer nothing, and every
    line would count as left out.
    """

    def line_ids(self) -> list[str]:
        raise ReconError(
            "this kit does not know a packet's lines: name them with Kit(checks=[...]), or "
            "find their ids in packet.text"
        )


def attachments_of(packet: Packet) -> tuple[Attachment, ...]:
    """Return the PDFs and images that are sent with a packet's text."""
    if not isinstance(packet, Unparsed):
        return ()
    attachments = []
    if packet.attachment:
        attachments.append(packet.attachment)
    for document in packet.documents.values():
        if document.attachment:
            attachments.append(document.attachment)
    return tuple(attachments)


def attachments_in(text: str, packet: Packet) -> tuple[Attachment, ...]:
    """Return the files to send with a prompt: those of the packet or documents that it quotes."""
    if not isinstance(packet, Unparsed):
        return ()
    if packet.text in text:
        return attachments_of(packet)
    attachments = []
    for document in packet.documents.values():
        if document.attachment and document.text in text:
            attachments.append(document.attachment)
    return tuple(attachments)


def evidence(packet: Packet, line: str) -> list[Span]:
    """Return where in a packet's text the rows that decide a line are printed."""
    return [source_of(row).at for row in packet.deciding(line)]


def printed_rows(packet: Packet, spans: Iterable[Span]) -> list[tuple[int, str]]:
    """Return the number and the text of each row of a packet's text that these spans cover."""
    numbers: set[int] = set()
    for first, last in spans:
        numbers.update(range(first, last + 1))
    rows = packet.text.split("\n")
    return [(number, rows[number - 1]) for number in sorted(numbers)]


@cache
def declaration_of(packet: type[Packet]) -> Declaration:
    """Return the details and the tables that a kit's packet class adds to `Packet`."""
    slots = slots_of(packet)
    added = [slots[name] for name in packet.model_fields if name not in Packet.model_fields]
    return Declaration(slots["id"], added)
