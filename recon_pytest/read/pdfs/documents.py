"""Makes sheets of a PDF's tables, and remembers where on its pages each cell stands."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ...core.settings import TypedRow
from ...core.values import squashed
from ..bundles.headers import IGNORE, Vocabulary
from ..bundles.marks import Marks
from ..bundles.rows import Segment
from ..bundles.tables import NOTE
from ..containers.pdf_words import Word
from ..containers.pdfs import Page
from ..containers.sheets import Cell, Sheet
from .details import Detail, column_named_by, details_for, known_as, labelled
from .grids import Grid
from .headings import HeadingFinder
from .lines import lines_of, words_in
from .panels import UNIT, Choice, TitledTables
from .tables import FoundTables

_TWO_FIGURES = re.compile(r"([\d.,]+) ?/ ?([\d.,]+)")


class PrintedRow(NamedTuple):
    """A row as it stands on a page."""

    number: int
    """Its number among all the rows that were found in the PDF."""
    page: int
    text: str
    cells: list[str]
    words: list[list[Word]]
    """The words of each cell of its sheet."""


class OfferedTable(NamedTuple):
    """A table on a PDF's pages, which a person may choose to have read."""

    read_as: str
    """The name of the kit's table that it is now read as, or `ignore`."""
    grid: Grid


class _Column(NamedTuple):
    heading: str
    texts: list[str]
    words: list[list[Word]]


@dataclass(eq=False)
class Document:
    """A PDF, with the rows of one of a kit's tables that were read from it or typed in for it."""

    path: Path
    pages: Sequence[Page]
    vocabulary: Vocabulary
    """The headings of the table that it holds."""
    details: list[Detail]
    """Every labelled detail on its pages, such as `Batch #: 41`."""
    sheets: list[Sheet] = field(default_factory=list)
    segments: list[Segment] = field(default_factory=list)
    """The rows of its sheets, once their columns are known."""
    offered_tables: dict[str, OfferedTable] = field(default_factory=dict)
    """Each table on its pages, by its name in recon.toml."""
    printed: dict[tuple[Sheet, int], PrintedRow] = field(default_factory=dict)
    """The rows that were read from its pages, by their sheets and their numbers there."""
    unreadable: dict[tuple[Sheet, int], str] = field(default_factory=dict)
    """Maps the sheet and number of each unreadable row to the reason why it cannot be read."""
    row_count: int = 0
    """How many rows were found, including those that a person has struck out."""
    used_details: list[Detail] = field(default_factory=list)
    """The details that were read into its sheets."""
    stand_in_id: str | None = None
    """Its packet's id if no known label gives one: a name that a person gave, or the file's."""
    names_in_untitled_tables: list[str] = field(default_factory=list)
    """The names, such as `Lead`, in the rows of tables that were read without a fitting title.

    A person can tell from these names whether the right table was read.
    """

    @property
    def table_name(self) -> str:
        """The name of the kit's table that the PDF contains."""
        return self.vocabulary.table.name

    @property
    def text(self) -> str:
        return " ".join(page.text for page in self.pages)

    @cached_property
    def content_digest(self) -> str:
        return hashlib.sha256(self.path.read_bytes()).hexdigest()[:16]

    @cached_property
    def keys_of_given_id(self) -> tuple[str, str, str]:
        """The nested TOML keys under which recon.toml has the id given to this PDF's packet."""
        return "one_file", self._file_identity, self._id_column

    @cached_property
    def _file_identity(self) -> str:
        """The name and digest by which recon.toml knows this file, in the form used for sheets."""
        whole_file = Sheet(self.path, "", [])
        return whole_file.identity

    @property
    def _id_column(self) -> str:
        """The name of the kit's column of packets' ids, such as `lot`."""
        return self.vocabulary.tables.key

    @property
    def given_id(self) -> str:
        """The id that a person has given to this PDF's packet. It is empty if nobody has."""
        one_file = self.vocabulary.settings.one_file
        if not one_file:
            return ""
        given_values = one_file.get(self._file_identity, {})
        return given_values.get(self._id_column, "").strip()

    @property
    def former_ids(self) -> list[str]:
        """The earlier values of `stand_in_id`: the file's name, and any ids that people gave.

        Rows and notes may still refer to the packet by one of these ids.
        """
        if not self.stand_in_id:
            return []
        ids = [self.path.stem.strip()]
        for entry in self.vocabulary.settings.answered:
            if entry.answer and tuple(entry.keys) == self.keys_of_given_id:
                ids.append(entry.answer.strip())
        return [name for name in ids if name != self.stand_in_id]

    @cached_property
    def printed_ids(self) -> list[tuple[str, str]]:
        """Each label that may give an id, such as `Lab Sample ID`, with the number after it."""
        id_column = {self.vocabulary.tables.key}
        ids = []
        for detail in self.details:
            has_a_digit = any(character.isdigit() for character in detail.value)
            if has_a_digit and column_named_by(detail.label, id_column, self.vocabulary):
                ids.append((detail.label, detail.value))
        return list(dict.fromkeys(ids))

    @cached_property
    def typed(self) -> list[TypedRow]:
        """The rows that people typed in or struck out for this PDF, even under an earlier name."""
        rows = []
        for key, typed_rows in self.vocabulary.settings.typed.items():
            if key.endswith(f"[{self.content_digest}]"):
                rows += typed_rows
        return rows

    @property
    def doubt_about_its_table(self) -> str | None:
        """A warning that the wrong table may have been read, or None if there is no such doubt.

        For example, a certificate may have a table of metals, and none of pesticides. The doubt
        ends once a person has confirmed that some name in the table's rows is a pesticide.
        """
        sought = self.vocabulary.table.form.panel_name  # such as "pesticides"
        if not (sought and self.names_in_untitled_tables):
            return None
        confirmed_names = set(map(squashed, self.vocabulary.settings.tested_for.values()))
        if not confirmed_names.isdisjoint(map(squashed, self.names_in_untitled_tables)):
            return None
        return (
            f"No table in {self.path.name} is titled as {sought}, so a table with another "
            f"title, or none, was read. Check that {sought} were tested for."
        )

    @cached_property
    def caveats(self) -> list[str]:
        name = self.path.name
        caveats = []
        if self._has_invisible_rows():
            caveats.append(
                f"{name} was read from invisible text, such as the recognised text of a scan. "
                "Its numbers may differ from the picture, so compare each of them."
            )
        caveats += self.plain_caveats.keys()  # The keys are the wordings for the packet's text.
        for row in self.typed:
            caveats.append(f"In {name}, {row.by} {row.change} on {row.on}.")
        return caveats

    @property
    def plain_caveats(self) -> dict[str, str]:
        """Maps a caveat, as the packet's text has it, to a plainer wording for a person."""
        if not self.stand_in_id or self.given_id:
            return {}
        name = self.path.name
        key = self.vocabulary.tables.key
        in_the_packet = f"No label in {name} gives its {key}, so the file's name stands for it."
        plain = f"The {key} is named after its file, as no label in {name} is known to give its id."
        return {in_the_packet: plain}

    def _has_invisible_rows(self) -> bool:
        for row in self.printed.values():
            for words in row.words:
                if not all(word.is_visible for word in words):
                    return True
        return False

    def add_tables(self, tables: TitledTables, choice: Choice) -> None:
        """Record every table that a person could choose, and make a sheet of each chosen one."""
        for grid in choice.untitled:
            names = (row.texts()[grid.name_position] for row in grid.rows)
            self.names_in_untitled_tables += filter(None, names)
        for grid in tables.offered():
            # A chosen grid may be a copy with only some of the rows. A copy shares its original's
            # list of headings, so `is` tells that both are the same table.
            is_read = any(other.headings is grid.headings for other in choice.grids)
            read_as = self.table_name if is_read else IGNORE
            self.offered_tables.setdefault(tables.key(grid), OfferedTable(read_as, grid))
        struck_out = [row.replaces for row in self.typed]
        for grid in choice.grids:
            self._add_sheet(grid, tables.unit(grid), struck_out)

    def cells_of(self, row: TypedRow) -> dict[str, str]:
        """Return a typed row's cells. The row stays with its packet if that is given a new id."""
        key = self.vocabulary.tables.key
        if not (self.stand_in_id and row.cells):
            return row.cells
        if key not in row.cells:  # It was saved with no id, so that it follows the file.
            return {key: self.stand_in_id} | row.cells
        if row.cells[key] in self.former_ids:
            return row.cells | {key: self.stand_in_id}
        return row.cells

    def add_typed_rows(self) -> None:
        """Make a sheet of each row that was typed in, since each has headings of its own."""
        for row in self.typed:
            if row.cells:
                cells = self.cells_of(row)
                headings: list[Cell] = list(cells.keys())
                values: list[Cell] = list(cells.values())
                lines = [(1, headings), (2, values)]
                sheet = Sheet(self.path, "", lines, table_name=self.table_name)
                sheet.places = dict.fromkeys((1, 2), f"as typed in by {row.by}")
                sheet.is_typed = True
                self.sheets.append(sheet)

    def _add_sheet(self, grid: Grid, unit: str | None, struck_out: list[str]) -> None:
        """Make a sheet that has a line for each detail, then the header, and then the rows.

        `struck_out` has the texts of the rows to leave out. Each text is removed from that list
        when it is used, so that striking out a row does not also strike out an identical row.
        """
        sheet = Sheet(self.path, "", [], table_name=self.table_name)
        columns = _columns(grid, self.vocabulary)
        headings = [column.heading for column in columns]
        self._add_details(sheet, grid, headings)
        if unit:
            _add_line(sheet, [f"{UNIT}:", unit], grid.page, grid.top)
        _add_line(sheet, headings, grid.page, grid.top)
        for index, row in enumerate(grid.rows):
            text = " | ".join(filter(None, row.texts()))
            self.row_count += 1
            if text in struck_out:
                struck_out.remove(text)
                continue
            cells = [column.texts[index] for column in columns]
            words = [column.words[index] for column in columns]
            number = _add_line(sheet, cells, grid.page, row.middle)
            self.printed[sheet, number] = PrintedRow(self.row_count, grid.page, text, cells, words)
        self.sheets.append(sheet)

    def _add_details(self, sheet: Sheet, grid: Grid, headings: Sequence[str]) -> None:
        """Add a line for each of a grid's details, and one that stands in for a missing id."""
        labels = []
        for detail in details_for(grid.page, grid.top, self.details, self.vocabulary):
            label = known_as(detail.label, self.vocabulary)
            labels.append(label)
            _add_line(sheet, [f"{label}:", detail.value], detail.page, detail.words[0].middle)
            self.used_details.append(detail)
        if self._lacks_an_id([*headings, *labels]):
            self.stand_in_id = self.given_id or self.path.stem.strip()
            id_label = self.vocabulary.tables.key
            _add_line(sheet, [f"{id_label}:", self.stand_in_id], grid.page, grid.top)

    def _lacks_an_id(self, names: Sequence[str]) -> bool:
        """Return whether the table needs an id that no heading, label or setting gives."""
        key = self.vocabulary.tables.key
        constants = self.vocabulary.settings.constants.get(self.table_name, {})
        if key not in self.vocabulary.table.required or key in constants:
            return False
        return all(key not in self._columns_for(name) for name in names)

    def _columns_for(self, name: str) -> list[str]:
        """Return the kit's columns that a heading or a label could mean."""
        meaning = self.vocabulary.mapped(name)
        if meaning:
            return [meaning["column"]]
        return self.vocabulary.usual(name)


def _add_line(sheet: Sheet, cells: Sequence[Cell], page: int, middle: float) -> int:
    """Add a line to a sheet, record its page and height, and return the line's number."""
    number = len(sheet.lines) + 1
    sheet.lines.append((number, list(cells)))
    sheet.places[number] = f"page {page} at {middle:.0f} pt"
    return number


def _columns(grid: Grid, vocabulary: Vocabulary) -> list[_Column]:
    columns = []
    rows = [row.texts() for row in grid.rows]
    for position, heading in enumerate(grid.header):
        # A note may reach a model, so a PDF's column is a note only if a person has mapped it.
        if NOTE in vocabulary.usual(heading) and not vocabulary.mapped(heading):
            continue
        texts = [row[position] for row in rows]
        words = [words_in(row.cells[position]) for row in grid.rows]
        columns += _halves(_Column(heading, texts, words), vocabulary)
    return columns


def _halves(column: _Column, vocabulary: Vocabulary) -> list[_Column]:
    """Split a column such as `LOD/LOQ`, over cells such as `0.02/0.06`, into two columns."""
    without_unit, unit = vocabulary.split_unit(column.heading)
    names = [name.strip() for name in without_unit.split("/")]
    if len(names) != 2 or not any(map(_TWO_FIGURES.fullmatch, column.texts)):
        return [column]
    if unit:
        names = [f"{name} ({unit})" for name in names]

    first = _Column(names[0], [], column.words)
    second = _Column(names[1], [], column.words)
    for text in column.texts:
        pair = _TWO_FIGURES.fullmatch(text)
        if pair:
            first.texts.append(pair[1])
            second.texts.append(pair[2])
        else:
            first.texts.append(text)
            second.texts.append(text)
    return [first, second]


def read_document(
    path: Path, pages: Sequence[Page], vocabularies: Sequence[Vocabulary], marks: Marks
) -> Document:
    """Read a PDF as the first of these tables whose header is on its pages.

    If there is no such table, the document has only the rows that people have typed in, if any.
    """
    lines = {}
    details: list[Detail] = []
    for page in pages:
        lines[page.number] = lines_of(word for word in page.words if word.is_upright)
        details += labelled(page.number, lines[page.number])
    document = Document(path, pages, vocabularies[0], details)
    for vocabulary in vocabularies:
        tables = TitledTables(FoundTables(pages, lines, HeadingFinder(vocabulary)))
        choice = tables.choose(marks)
        if choice.grids:
            document = Document(path, pages, vocabulary, details)
            document.add_tables(tables, choice)
            break
    document.add_typed_rows()
    return document
