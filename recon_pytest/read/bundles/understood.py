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


def readings(contents: Contents) -> list[Segment]:
    """Every table that was found, and then the sheets that lack a column to be one."""
    main, headless = contents.tables.main, list(contents.headless)
    found = [*(segment.table for segment in contents.segments), *(table for _, table in headless)]
    if main not in found and (unread := contents.unread_sheets()):
        likeliest = max(
            unread,
            key=lambda sheet: (contents.best_header(sheet, main)[1].recognised, len(sheet.lines)),
        )
        headless.append((likeliest, main))
    return [*contents.segments, *(contents.segment_as_it_stands(*each) for each in headless)]


class Understood:
    def __init__(self, contents: Contents, table: Table) -> None:
        self.contents, self.table = contents, table
        self.segments = [each for each in readings(contents) if each.table is table]
        given = {column for segment in self.segments for column in segment.header.given}
        if any(any(segment.header.units.values()) for segment in self.segments):
            given.add(UNIT)
        self.columns = [
            column for column in table.columns if column in given and not column.endswith(PREFIX)
        ]
        self.doubts: dict[str, None] = {}

    def rows(self) -> Iterator[list[str]]:
        """Each ends in its source. What cannot be read is given as it is written, and doubted."""
        for segment in self.segments:
            for row in segment.rows():
                yield [*(self._cell(row, column) for column in self.columns), str(row)]

    def _unit(self, row: TableRow) -> str:
        of_headings = filter(None, map(row.unit, self.columns))
        return shown(row.cell(UNIT)) or next(of_headings, "") if UNIT in self.columns else ""

    def _cell(self, row: TableRow, column: str) -> str:
        slot, text = self.table.slot_of.get(column), " | ".join(dict.fromkeys(row.texts(column)))
        if column == UNIT:
            return self._unit(row)
        if slot and not (slot.many and slot in self.table.slots):
            text = shown(row.cell(column))
            try:
                value = row.stated(slot, row.cell(column))
            except InputError as error:
                self.doubts[str(error)] = None
            else:
                is_plain = isinstance(value, date | Decimal | int) or slot.choices
                text = as_cell(value) if is_plain and not slot.is_share else text
        unit = row.unit(column)
        return (
            f"{text} {unit}"
            if text[-1:].isdigit() and unit not in (None, self._unit(row))
            else text
        )

    def left_out(self) -> Iterator[str]:
        for segment in self.segments:
            sheet, header = segment.sheet, segment.header
            if header.lacking:
                yield f"{sheet.label} has no column for: {', '.join(header.lacking)}"
            for position in segment.unknown:
                if any(cells[position] != "" for _, cells in segment.lines):
                    yield f"{sheet.label}: the column {header.headings[position]!r} is not read"
            rows = (
                mark
                for number, _ in segment.lines
                for mark in [(number, m) for m in sheet.marks.get(number, ())]
            )
            yield from (
                f"{sheet.place(number)}: {mark.label} {mark.text}".strip() for number, mark in rows
            )
            for remark in chain(segment.remarks, *segment.row_remarks.values()):
                yield f"{remark.place}: {remark.label} {remark.text!r}"
            if segment not in self.contents.segments:
                in_it = ((n, mark) for n, marks in sheet.marks.items() for mark in marks)
                yield from (f"{sheet.place(n)}: {mark.label} {mark.text!r}" for n, mark in in_it)
            yield from (
                f"{sheet.place(number)} has more cells than the header"
                for number in sorted(segment.overlong)
            )
        read = {segment.sheet for segment in self.segments}
        strays = (
            part for each in self.contents.strays if each.sheet not in read for part in each.parts
        )
        for loose in (*self.contents.loose, *strays):
            if not self.contents.marks.of_text(loose):
                yield f"{loose.place}: {loose.label} is in no table: {excerpt(loose.text, 100)!r}"
        for document in self.contents.documents:
            yield f"{document.path.name}: `recon look` shows its pages, with these rows marked"
            for cause in document.unreadable.values():
                yield f"{document.path.name}: a row is left out: {cause}"
        yield from self.doubts
