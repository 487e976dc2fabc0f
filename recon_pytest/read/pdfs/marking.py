"""A PDF as a person is shown it: its rows, numbered, and its pages with those rows marked."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from ...core import files
from ...core.errors import ReconError
from ...core.settings import TypedRow
from ..bundles.contents import PDF, Contents
from ..bundles.rows import Segment
from ..containers.pdf_pictures import Highlight, marked_page
from ..containers.pdf_words import Word
from ..containers.pdfs import read_pages
from ..containers.sheets import shown
from .documents import Document, PrintedRow
from .panels import UNIT
from .unseen import text_for


class ShownRow(NamedTuple):
    """A row that was read from a PDF, or typed in for it, as a person is shown it."""

    number: int
    cells: dict[str, str]
    """The text of each cell by its heading, with any id or unit that a label gives the row."""
    printed: PrintedRow | None = None
    words: list[list[Word]] = []
    """The words of each cell that was read."""
    problem: str = ""
    """Why it cannot be read."""
    typed: TypedRow | None = None


class MarkedPdf:
    """A PDF for a person to check against the rows that were read from it."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.name = document.path.name
        self.page_numbers = [page.number for page in document.pages]

    @classmethod
    def named(cls, name: str, contents: Contents | None) -> "MarkedPdf":
        """Return any PDF of a bundle by its name, even one in which no table was found."""
        document = None
        if contents:
            document = _document_named(name, contents)
        if not document:
            raise ReconError(f"there is no PDF {name} among these files")
        return cls(document)

    @cached_property
    def text(self) -> str:
        """The text of the leftover that stands for this PDF until a person has looked at it."""
        return text_for(self.document)

    @property
    def unseen_parts(self) -> list[str]:
        """What the file holds that a picture of its pages may not show."""
        parts = []
        for page in self.document.pages:
            for mark in page.extras:
                part = f"Page {page.number}, {mark.label}"
                if not mark.is_unread:
                    part += f": {mark.text}"
                parts.append(part)
        return parts

    @cached_property
    def rows(self) -> list[ShownRow]:
        """Every row, with the typed ones last. A row keeps its number if others are struck out."""
        rows = list(self._printed_rows())
        for number, typed in enumerate(self.document.typed, self.document.row_count + 1):
            rows.append(ShownRow(number, self.document.cells_of(typed), typed=typed))
        return rows

    def _printed_rows(self) -> Iterator[ShownRow]:
        document = self.document
        segments = {segment.sheet: segment for segment in document.segments}
        lines = {}
        for segment in document.segments:
            for number, line in segment.lines:
                lines[segment.sheet, number] = line

        for place, printed in document.printed.items():
            problem = document.unreadable.get(place, "")
            if place not in lines and not problem:
                continue  # It was no row after all, but a total or a remark.
            sheet, _ = place
            header = segments[sheet].header
            # An unreadable row is not among `lines`, so it is shown as it was printed.
            values = lines.get(place, printed.cells)
            cells = _id_and_unit(segments[sheet])
            for position in sorted(header.columns):
                cells[header.headings[position]] = shown(values[position])
            # A value may be split over several columns, and `parts` has the later ones.
            positions = sorted({*header.columns, *header.parts})
            words = [printed.words[position] for position in positions]
            yield ShownRow(printed.number, cells, printed, words, problem)

    @property
    def unreadable_rows(self) -> list[ShownRow]:
        return [row for row in self.rows if row.problem]

    def row(self, number: int) -> ShownRow:
        for row in self.rows:
            if row.number == number:
                return row
        raise ReconError(f"{self.name} has no row {number}")

    def blank_row(self, like: int | None = None) -> dict[str, str]:
        """Return empty cells, by heading, for a row that a person is about to type in.

        The id and the unit are copied from the row numbered `like`, or else from the first row.
        """
        vocabulary = self.document.vocabulary
        if like:
            example: ShownRow | None = self.row(like)
        else:
            example = next((row for row in self.rows if row.cells), None)
        if example is None:
            return dict.fromkeys([vocabulary.tables.key, *vocabulary.table.slot_of], "")
        blank = {}
        for heading, text in example.cells.items():
            is_shared = vocabulary.column_for(heading) in (vocabulary.tables.key, UNIT)
            blank[heading] = text if is_shared else ""
        return blank

    def picture(self, page: int) -> bytes:
        """Draw a page, with a mark around each cell and each detail that was read from it."""
        highlights = []
        for row in self.rows:
            if not row.printed or row.printed.page != page:
                continue
            label = str(row.number)
            for words in row.words:
                if words:
                    highlights.append(_around(words, label, is_unreadable=bool(row.problem)))
                    label = ""  # Only a row's first cell shows its number.
        for detail in self.document.used_details:
            if detail.page == page:
                highlights.append(_around(list(detail.words)))
        return marked_page(self.document.path, page, highlights)


def _document_named(name: str, contents: Contents) -> Document | None:
    for document in contents.documents:
        if document.path.name == name:
            return document
    for path in contents.files:
        if path.name == name and path.suffix.lower() == PDF:
            with files.reading(path):
                pages = read_pages(path)
            return Document(path, pages, contents.vocabularies[contents.tables.main], details=[])
    return None


def _id_and_unit(segment: Segment) -> dict[str, str]:
    """Return the packet's id and the unit, where a label gives them to all of a table's rows."""
    header = segment.header
    in_columns = {column.name for column in header.columns.values()}
    cells = {}
    for column in (header.vocabulary.tables.key, UNIT):
        if column in header.constants and column not in in_columns:
            cells[column] = shown(header.constants[column])
    return cells


def _around(words: list[Word], label: str = "", *, is_unreadable: bool = False) -> Highlight:
    return Highlight(
        left=min(word.left for word in words),
        right=max(word.right for word in words),
        top=min(word.top for word in words),
        bottom=max(word.bottom for word in words),
        label=label,
        is_a_warning=is_unreadable,
    )
