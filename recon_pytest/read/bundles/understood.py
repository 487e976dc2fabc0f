"""A table as it was understood, in its kit's own columns."""

from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from itertools import chain

from ...core.cells import as_cell
from ...core.errors import InputError
from ...core.text import excerpt
from ..containers.sheets import shown
from .contents import Contents
from .rows import Segment, TableRow
from .tables import PREFIX, Table

UNIT = "unit"


def all_segments(contents: Contents) -> list[Segment]:
    """Return every table that was found, and then the incomplete tables.

    An incomplete table is a sheet that should hold a table, but that lacks a required column.
    """
    main = contents.tables.main
    headless = list(contents.headless)
    unread = contents.unread_sheets()
    if unread and main not in contents.tables_found:
        likeliest = max(
            unread, key=lambda sheet: (contents.known_headings(sheet, main), len(sheet.lines))
        )
        headless.append((likeliest, main))
    unfinished = [contents.segment_as_it_stands(sheet, table) for sheet, table in headless]
    return [*contents.segments, *unfinished]


class Understood:
    """All the rows of one table, from every sheet that holds it."""

    def __init__(self, contents: Contents, table: Table) -> None:
        self.contents = contents
        self.table = table
        self.segments = [segment for segment in all_segments(contents) if segment.table is table]
        given = set()
        for segment in self.segments:
            given |= segment.header.given
            if any(segment.header.units.values()):
                given.add(UNIT)
        self.columns = [
            column for column in table.columns if column in given and not column.endswith(PREFIX)
        ]
        self.doubts: dict[str, None] = {}
        """The error of each cell that `rows` could not read."""

    def rows(self) -> Iterator[list[str]]:
        """Yields each row's cells, and then its source. A bad cell is given as it is written."""
        for segment in self.segments:
            for row in segment.rows():
                cells = [self._cell(row, column) for column in self.columns]
                yield [*cells, str(row)]

    def _unit(self, row: TableRow) -> str:
        """Returns the row's own unit, or else the first that a heading gives."""
        if UNIT not in self.columns:
            return ""
        of_headings = filter(None, map(row.unit, self.columns))
        return shown(row.cell(UNIT)) or next(of_headings, "")

    def _cell(self, row: TableRow, column: str) -> str:
        if column == UNIT:
            return self._unit(row)
        text = self._text(row, column)
        unit = row.unit(column)
        has_another_unit = unit is not None and unit != self._unit(row)
        if has_another_unit and text[-1:].isdigit():
            return f"{text} {unit}"
        return text

    def _text(self, row: TableRow, column: str) -> str:
        """Writes a date, a number or a choice in its standard form, and all else as it stands."""
        slot = self.table.slot_of.get(column)
        # The notes have no slot. They, and a row's field with many values, may span several cells.
        if slot is None or (slot.many and slot in self.table.slots):
            return " | ".join(dict.fromkeys(row.texts(column)))
        cell = row.cell(column)
        try:
            value = row.stated(slot, cell)
        except InputError as error:
            self.doubts[str(error)] = None
            return shown(cell)
        has_a_standard_form = isinstance(value, date | Decimal | int) or slot.choices
        return as_cell(value) if has_a_standard_form and not slot.is_share else shown(cell)

    def left_out(self) -> Iterator[str]:
        """Says what the files hold that `rows` does not show."""
        for segment in self.segments:
            yield from self._left_out_of(segment)
        read = {segment.sheet for segment in self.segments}
        texts = list(self.contents.loose_texts)
        for stray in self.contents.strays:
            if stray.sheet not in read:
                texts += stray.parts
        for loose in texts:
            if not self.contents.marks.of_text(loose):
                yield f"{loose.place}: {loose.label} is in no table: {excerpt(loose.text, 100)!r}"
        for document in self.contents.documents:
            yield f"{document.path.name}: `recon look` shows its pages, with these rows marked"
            for cause in document.unreadable.values():
                yield f"{document.path.name}: a row is left out: {cause}"
        yield from self.doubts

    def _left_out_of(self, segment: Segment) -> Iterator[str]:
        sheet = segment.sheet
        header = segment.header
        if header.lacking:
            yield f"{sheet.label} has no column for: {', '.join(header.lacking)}"
        for position in segment.unknown:
            if any(cells[position] != "" for _, cells in segment.lines):
                yield f"{sheet.label}: the column {header.headings[position]!r} is not read"
        for number, _ in segment.lines:
            for mark in sheet.marks.get(number, ()):
                yield f"{sheet.place(number)}: {mark.label} {mark.text}".strip()
        for remark in chain(segment.remarks, *segment.row_remarks.values()):
            yield f"{remark.place}: {remark.label} {remark.text!r}"
        # A sheet that lacks a column was never scanned, so no loose text has its marks.
        if segment not in self.contents.segments:
            for number, marks in sheet.marks.items():
                for mark in marks:
                    yield f"{sheet.place(number)}: {mark.label} {mark.text!r}"
        for number in sorted(segment.overlong):
            yield f"{sheet.place(number)} has more cells than the header"
