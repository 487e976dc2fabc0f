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
    number: int
    cells: dict[str, str]
    """What was read, by its heading, with the packet's id and any unit that stands apart."""
    printed: PrintedRow | None = None
    words: list[list[Word]] = []
    """The words of each cell that was read."""
    problem: str = ""
    """Why it cannot be read."""
    typed: TypedRow | None = None


class MarkedPdf:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.name = document.path.name
        self.page_numbers = [page.number for page in document.pages]

    @classmethod
    def named(cls, name: str, contents: Contents | None) -> "MarkedPdf":
        """Gives any PDF of a bundle, even one in which no table was found."""
        for document in contents.documents if contents else ():
            if document.path.name == name:
                return cls(document)
        for path in contents.files if contents else ():
            if contents and path.name == name and path.suffix.lower() == PDF:
                with files.reading(path):
                    pages = read_pages(path)
                return cls(Document(path, pages, contents.vocabularies[contents.tables.main], []))
        raise ReconError(f"there is no PDF {name} among these files")

    @cached_property
    def text(self) -> str:
        """The text of the leftover that a look at it settles."""
        return text_for(self.document)

    @property
    def unseen_parts(self) -> list[str]:
        """What the file holds that a picture of its pages may not show."""
        parts = []
        for page in self.document.pages:
            for mark in page.extras:
                said = "" if mark.is_unread else f": {mark.text}"
                parts.append(f"Page {page.number}, {mark.label}{said}")
        return parts

    @cached_property
    def rows(self) -> list[ShownRow]:
        """A row keeps its number when others are struck out. Typed rows are numbered last."""
        rows = list(self._printed_rows())
        for number, typed in enumerate(self.document.typed, self.document.row_count + 1):
            rows.append(ShownRow(number, typed.cells, typed=typed))
        return rows

    def _printed_rows(self) -> Iterator[ShownRow]:
        document = self.document
        segments = {segment.sheet: segment for segment in document.segments}
        lines = {}
        for segment in document.segments:
            lines.update({(segment.sheet, number): cells for number, cells in segment.lines})
        for place, printed in document.printed.items():
            problem = document.unreadable.get(place, "")
            if place not in lines and not problem:
                continue  # It was no row after all, but a total or a remark.
            segment = segments[place[0]]
            texts = [shown(cell) for cell in lines.get(place, printed.cells)]
            positions = sorted({*segment.header.columns, *segment.header.parts})
            cells = _id_and_unit(segment)
            for position in sorted(segment.header.columns):
                cells[segment.header.headings[position]] = texts[position]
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
        """Gives the headings for a row that was missed, with the id and unit of one like it."""
        vocabulary = self.document.vocabulary
        filled = [self.row(like)] if like else [row for row in self.rows if row.cells]
        if not filled:
            return dict.fromkeys([vocabulary.tables.key, *vocabulary.table.slot_of], "")
        blank = {}
        for heading, text in filled[0].cells.items():
            is_shared = vocabulary.column_for(heading) in (vocabulary.tables.key, UNIT)
            blank[heading] = text if is_shared else ""
        return blank

    def picture(self, page: int) -> bytes:
        highlights = []
        for row in self.rows:
            if row.printed and row.printed.page == page:
                for position, words in enumerate(filter(None, row.words)):
                    label = "" if position else str(row.number)
                    highlights.append(_around(words, label, is_unreadable=bool(row.problem)))
        for detail in self.document.used_labels:
            if detail.page == page:
                highlights.append(_around(list(detail.words)))
        return marked_page(self.document.path, page, highlights)


def _id_and_unit(segment: Segment) -> dict[str, str]:
    """Gives those of the two that a label gives to every row of a table."""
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
