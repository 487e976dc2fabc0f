"""The rows of a user's table. Reading a cell gives errors that say where it is."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import date, timedelta
from decimal import Decimal
from functools import cache, cached_property, partial
from typing import NamedTuple, TypeVar

from ...core import values
from ...core.cells import ANY, NOT_STATED, read_cell
from ...core.columns import CellText
from ...core.errors import InputError
from ...core.rows import Row, Source
from ...core.settings import BundleSettings
from ...core.slots import Slot, slots_of
from ..containers.sheets import Cell, Sheet, SheetLine, Unclear, letters, shown
from .headers import Fixed, Header
from .marks import LooseText
from .tables import NOTE

T = TypeVar("T")
_SERIAL = re.compile(r"[2-7]\d{4}(?:[.,]\d+)?")
"""A date as Excel stores it: a number of days."""
_SERIALS_START = date(1899, 12, 30)
_NEAR_FUTURE = timedelta(days=60)
"""How far after today a date may be, and still be a likely way to read an ambiguous cell."""


class Segment:
    """The lines under one header."""

    def __init__(self, sheet: Sheet, header: Header, number: int) -> None:
        self.sheet = sheet
        self.header = header
        self.number = number
        """The line of its header."""
        self.table = header.table
        self.unknown = header.unknown
        """The positions of the columns that are not understood, whose cells become leftovers."""
        if sheet.is_from_a_pdf and not header.lacking:
            self.unknown = []  # A person who looks at the PDF's pages sees its other columns.
        self.settings: BundleSettings = header.vocabulary.settings
        self.lines: list[SheetLine] = []
        self.overlong: set[int] = set()
        """Lines of a CSV file that have more cells than the others."""
        self.remark_lines: set[int] = set()
        """Continuation lines that hold only a note or an unknown cell, and so no row of data."""
        self.remarks: list[LooseText] = []
        """The leftovers that concern each of its rows."""
        self.row_remarks: defaultdict[int, list[LooseText]] = defaultdict(list)
        """The remarks that no one has accepted, by the number of their line."""
        self.titles: list[LooseText] = []
        """The texts above it, on its printed page, and in the names of its file and sheet."""
        self.given_by_titles: dict[str, tuple[LooseText, set[str]]] = {}
        """By column, the title that was applied to that column, and the values that it names."""
        self._proofs: dict[tuple[int | None, object], Counter[str]] = {}
        """For `way_of_writing`, how many cells of a column prove each way of writing."""

    @cached_property
    def lines_to_search(self) -> set[int]:
        """The numbers of the lines that may hold a note or a leftover, besides their values.

        Ask for this only after the whole bundle has been read, since reading adds remarks.
        """
        columns = self.header.columns
        note_positions = [position for position in columns if columns[position].name == NOTE]
        has_a_note_in_a_heading = any(NOTE in dict(column.fixed) for column in columns.values())
        if self.remarks or has_a_note_in_a_heading or NOTE in self.header.constants:
            return {number for number, _ in self.lines}
        numbers = {*self.row_remarks, *self.sheet.marks, *self.overlong}
        for position in (*note_positions, *self.unknown):
            numbers.update(number for number, cells in self.lines if cells[position] != "")
        return numbers

    def rows(self) -> Iterator["TableRow"]:
        """Yields a row for each line or, in a wide table, for each filled group of its cells."""
        layouts = [Layout(self, fixed) for fixed in self.header.combinations()]
        if len(layouts) == 1:
            for number, cells in self.lines:
                yield TableRow(layouts[0], number, cells)
            return
        for number, cells in self.lines:
            filled = [layout for layout in layouts if layout.is_filled(cells)]
            for layout in filled or layouts[:1]:  # A line with no value must not be lost.
                yield TableRow(layout, number, cells)

    def values(self, column: str) -> set[str]:
        """Returns all that a column holds, as it is written."""
        cells = {self.header.constants.get(column, "")}
        for position, assigned in self.header.columns.items():
            cells.add(dict(assigned.fixed).get(column, ""))
            if assigned.name == column:
                cells |= self._cells_at(position)
        return set(map(shown, cells)) - {""}

    def has_blanks(self, column: str) -> bool:
        """Return whether some row has no value for a column, which may be absent altogether."""
        for fixed in self.header.combinations():
            layout = Layout(self, fixed)
            if layout.constants.get(column, "") != "":
                continue
            position = layout.positions.get(column)
            if position is None or "" in self._cells_at(position):
                return True
        return False

    def _cells_at(self, position: int) -> set[Cell]:
        return {cells[position] for _, cells in self.lines}

    def unconfirmed(self) -> list[str]:
        """Return the columns in which some row takes a value that no one has confirmed."""
        proposed = sorted(self.header.proposed.intersection(self.header.constants))
        return [column for column in proposed if not self._states_in_every_row(column)]

    def _states_in_every_row(self, column: str) -> bool:
        if column in self.table.having(lambda slot: slot.many):
            return False  # a constant is added to the values that such a column has
        for row in self.rows():
            position = row.layout.positions.get(column)
            if position is None or row.cells[position] == "":
                return False
        return True

    def way_of_writing(
        self, position: int | None, prove: Callable[[str], str | None], setting: str | None
    ) -> str | None:
        """Return how a column writes dates or decimals: as its cells prove, or else as `setting`.

        `prove` returns the only way in which a cell can be read, or None. For example, `25/03/2026`
        proves that the day comes first.
        """
        if position is None:
            return setting
        if (position, prove) not in self._proofs:
            texts = [cell for cell in self._cells_at(position) if isinstance(cell, str)]
            self._proofs[position, prove] = Counter(filter(None, map(prove, texts)))
        proofs = self._proofs[position, prove]
        if len(proofs) != 1:  # The cells prove nothing, or they contradict one another.
            return setting
        if setting and proofs.total() == 1:  # One cell against the setting is more likely a slip.
            return setting
        return next(iter(proofs))


class GivenField(NamedTuple):
    """A field of a kit's row that a table gives."""

    slot: Slot
    position: int | None
    """Where its cell is in a line. This is None if every row has the same value, from no cell."""
    values_by_cell: dict[Cell, object]
    """The field's value for each cell that has been read, including an empty cell."""


class Layout:
    """Where each column of a row is found in its line."""

    def __init__(self, segment: Segment, fixed: Fixed) -> None:
        """In a wide table, `fixed` has the values that this row takes from its headings."""
        header = segment.header
        self.segment = segment
        self.constants: Mapping[str, Cell] = {**header.constants, **dict(fixed)}
        self.all_positions: dict[str, list[int]] = {}
        """Every position of each column. A heading that fixes more values comes first."""
        self._own_positions = []
        """The positions of the cells that only this row reads, and no other row of its line."""
        columns = sorted(header.columns.items(), key=lambda pair: -len(pair[1].fixed))
        for position, column in columns:
            # The row for free lunches reads `Lunch free`, and also `Lunch days` and `School`.
            serves_this_row = column.fixed <= fixed
            if serves_this_row:
                self.all_positions.setdefault(column.name, []).append(position)
            if column.fixed == fixed:
                self._own_positions.append(position)
        self.positions = {name: positions[0] for name, positions in self.all_positions.items()}
        self.units = {name: header.units[position] for name, position in self.positions.items()}
        self.given = {*self.positions, *self.constants}
        self.parsed_cells: defaultdict[Slot, dict[Cell, object]] = defaultdict(dict)
        """The cache of `TableRow.stated`. Even a large table has few distinct cells."""
        self.number_readers: dict[str, Callable[[str], Decimal]] = {}
        """The cache of `TableRow.numbers`, by column."""
        self.given_fields = cache(self._given_fields)

    def _given_fields(self, kind: type[Row]) -> list[GivenField]:
        fields = []
        for slot in slots_of(kind).values():
            if slot.heading in self.given:
                fields.append(GivenField(slot, self.positions.get(slot.heading), {}))
        return fields

    def is_filled(self, cells: list[Cell]) -> bool:
        """Whether a line of a wide table has anything in the cells that only this row reads."""
        return any(cells[position] != "" for position in self._own_positions)


class TableRow(Source):
    """One row of a user's table, whose cells are read by the kit's names for the columns."""

    __slots__ = ("cells", "layout", "number")

    def __init__(self, layout: Layout, number: int, cells: list[Cell]) -> None:
        self.layout = layout
        self.number = number
        self.cells = cells

    def __str__(self) -> str:
        return self.layout.segment.sheet.place(self.number)

    def error(self, column: str | None, cause: str) -> InputError:
        """Return an error that points to this row's cell in a column, or else to the whole row."""
        segment = self.layout.segment
        file = segment.sheet.file
        if on_a_page := segment.sheet.places.get(self.number):
            return InputError(f"{on_a_page}, {column or 'the row'}: {cause}", None, file)
        is_column_absent = column in segment.table.columns and not self.has(column)
        if is_column_absent and segment.unknown:
            headings = [repr(segment.header.headings[position]) for position in segment.unknown]
            cause += f". A column that is not yet understood may give it: {', '.join(headings)}"
        where = f"row {self.number}"
        without_the_row = f"{column or 'a row'}: {cause}"
        position = self.layout.positions.get(column or "")
        if position is not None:
            heading = segment.header.headings[position]
            without_the_row = f"column {heading!r}: {cause}"
            where += f", column {heading!r} (cell {letters(position)}{self.number})"
        elif column:
            where += f", {column}"
        return InputError(f"{where}: {cause}", self.number, file, without_the_row)

    @property
    def is_in_a_pdf(self) -> bool:
        return self.layout.segment.sheet.is_from_a_pdf

    def has(self, column: str) -> bool:
        return column in self.layout.given

    def heading(self, column: str) -> str:
        position = self.layout.positions.get(column)
        return column if position is None else self.layout.segment.header.headings[position]

    def unit(self, column: str) -> str | None:
        return self.layout.units.get(column)

    def cell(self, column: str) -> Cell:
        position = self.layout.positions.get(column)
        if position is None or (cell := self.cells[position]) == "":
            return self.layout.constants.get(column, "")
        return cell

    def text(self, column: str) -> str:
        """The cell as text, which is empty if the cell or the column is."""
        cell = self.cell(column)
        if isinstance(cell, Unclear):
            raise self.error(column, cell.cause)
        return shown(cell)

    def value(self, slot: Slot) -> object:
        """Read a declared field. A field with many values takes them from several columns."""
        if slot.many:
            stated = [self.stated(slot, cell) for cell in self._all_cells(slot.heading)]
            if items := [item for item in stated if item is not None]:
                return items
        else:
            value = self.stated(slot, self.cell(slot.heading))
            if value is not None:
                return value
        if slot.required:
            raise self.error(slot.heading, "it is empty")
        return slot.empty()

    def stated(self, slot: Slot, cell: Cell) -> object:
        """What one cell says for a field, or None if it is empty."""
        parsed = self.layout.parsed_cells[slot]
        if cell not in parsed:
            parsed[cell] = self._parsed(slot, cell)
        return parsed[cell]

    def _parsed(self, slot: Slot, cell: Cell) -> object:
        column = slot.heading
        text = shown(cell)
        if isinstance(cell, Unclear):
            is_a_percentage = slot.is_share and text.endswith("%")
            if not is_a_percentage:
                raise self.error(column, cell.cause)
        if _means_empty(slot, text):
            return None
        is_a_shared_scope = slot.column.scope and self.layout.segment.table.is_shared
        if is_a_shared_scope and not values.squashed(text) and text not in ANY:
            cause = f'{text!r} could mean "any", "none" or "as above": write a name in its place'
            raise self.error(column, cause)
        try:
            value = read_cell(slot, CellText(text, self.numbers(column), self.days(column)))
        except ValueError as error:
            refusal = self.refusal(column, error)
            takes_codes = slot.choices or slot.type is bool or slot.column.spellings
            if takes_codes:  # A person can say what this code stands for.
                refusal.setting = ("values", column, text)
            raise refusal from None
        # Shared tables are exempt, since a limit may rightly start years from now.
        if isinstance(value, date) and not self.layout.segment.table.is_shared:
            latest = date.today() + timedelta(slot.column.days_ahead)
            if value > latest:
                raise self.error(column, f"{value} is far in the future: is its year mistyped?")
        return value

    def _all_cells(self, column: str) -> list[Cell]:
        cells = [self.cells[position] for position in self.layout.all_positions.get(column, ())]
        return [*cells, self.layout.constants.get(column, "")]

    def texts(self, column: str) -> list[str]:
        """What is shown in a column that several headings are mapped to."""
        return list(filter(None, map(shown, self._all_cells(column))))

    def read(self, column: str, reader: Callable[[str], T]) -> T:
        """Read a cell with `reader`. An empty cell, or a ValueError, refuses the packet."""
        with self.blaming(column):
            if not (text := self.text(column)):
                raise ValueError("it is empty")
            return reader(text)

    def maybe(self, column: str, reader: Callable[[str], T]) -> T | None:
        """Read a cell with `reader`, or return None if the cell states nothing."""
        if column not in self.layout.given or self.text(column) in NOT_STATED:
            return None
        return self.read(column, reader)

    def numbers(self, column: str) -> Callable[[str], Decimal]:
        """Returns a reader of numbers as this column writes them."""
        segment = self.layout.segment
        position = self.layout.positions.get(column)
        if position is not None and isinstance(self.cells[position], Decimal):
            # A workbook stored this cell as a number, and `shown` writes those with a point.
            return values.NUMBER_READERS["point"]
        if column not in self.layout.number_readers:
            setting = segment.settings.decimal
            mark = segment.way_of_writing(position, values.decimal_mark, setting)
            if mark == "point" and not setting:
                mark = None  # 1,000 among numbers with points is as likely a slip as a thousand.
            self.layout.number_readers[column] = values.NUMBER_READERS[mark]
        return self.layout.number_readers[column]

    def days(self, column: str) -> Callable[[str], date]:
        """Returns a reader of dates as this column writes them."""
        return partial(self._day, column)

    def _day(self, column: str, text: str) -> date:
        if _SERIAL.fullmatch(text):
            return _SERIALS_START + timedelta(int(text[:5]))
        segment = self.layout.segment
        setting = segment.settings.dates
        if setting == "year-first":
            return values.day(text, setting)
        position = self.layout.positions.get(column)
        day = values.day(text, segment.way_of_writing(position, values.date_order, setting))
        if not setting:
            _require_year_last(text, day)
        return day


def rows_to_search(rows: Iterable[TableRow]) -> list[TableRow]:
    """Return the rows that may hold a note or a leftover. Most rows hold only values."""
    return [row for row in rows if row.number in row.layout.segment.lines_to_search]


def _means_empty(slot: Slot, text: str) -> bool:
    if not text:
        return True
    # In a scope, an empty cell means "any". A dash may not mean that, so it is not taken as empty.
    if text in NOT_STATED and not (slot.required or slot.column.scope):
        return True
    return bool(slot.column.void and re.fullmatch(slot.column.void, text, re.I))


def _require_year_last(text: str, day: date) -> None:
    """Raise AmbiguousError if a text that was read as an old date could be a recent one.

    For example, `26-09-12` reads as a day in 2012, but with its year first it is a day in 2026.
    """
    other = values.year_first(text)
    if not other:
        return
    is_over_a_year_later = other > day + timedelta(366)
    if is_over_a_year_later and other <= date.today() + _NEAR_FUTURE:
        choices = '"day-first", "month-first" or "year-first"'
        raise values.AmbiguousError(f"{text!r} could be {day} or {other}", "dates", choices)
