"""The rows of a user's table. Reading a cell gives errors that say where it is."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import date, timedelta
from decimal import Decimal
from typing import Any, TypeVar

from ...core import values
from ...core.errors import InputError, explain
from ...core.tables import BundleSettings
from ...core.values import squashed
from .headers import Fixed, Header
from .sheets import Cell, Sheet, SheetLine, Unclear, letters, shown

T = TypeVar("T")
_NOT_STATED = ("", "-", "n/a", "N/A")
_SERIAL = re.compile(r"[2-7]\d{4}(?:[.,]\d+)?")
_SERIALS_START = date(1899, 12, 30)


class Segment:
    """The lines under one header."""

    def __init__(self, sheet: Sheet, header: Header, number: int) -> None:
        self.sheet, self.header, self.number = sheet, header, number
        self.table, self.unknown = header.table, header.unknown
        self.settings: BundleSettings = header.vocabulary.settings
        self.lines: list[SheetLine] = []
        self.overlong: set[int] = set()
        """Lines of a CSV file that have more cells than the others."""
        self.remark_lines: set[int] = set()
        """Continuation lines that hold only a note or an unknown cell, and so no row of data."""
        self.remarks: list[tuple[str, str, str]] = []
        """(label, text, place) of leftovers that concern each of its rows."""
        self._proofs: dict[tuple[int | None, object], Counter[str]] = {}

    def rows(self) -> Iterator["TableRow"]:
        """A line of a wide table gives a row for each group of its cells that is filled."""
        layouts = [Layout(self, fixed) for fixed in self.header.combinations()]
        if len(layouts) == 1:
            yield from (TableRow(layouts[0], number, cells) for number, cells in self.lines)
            return
        for number, cells in self.lines:
            filled = [each for each in layouts if any(cells[n] != "" for n in each.own)]
            yield from (TableRow(layout, number, cells) for layout in filled or layouts[:1])

    def settled(
        self, position: int | None, prove: Callable[[str], str | None], setting: str | None
    ) -> str | None:
        """How a column writes dates or decimals: as its own cells prove, or else as it is set."""
        if (position, prove) not in self._proofs:
            cells = {line[position] for _, line in self.lines} if position is not None else set()
            proofs = (prove(cell) for cell in cells if isinstance(cell, str))
            self._proofs[position, prove] = Counter(filter(None, proofs))
        found = self._proofs[position, prove]
        # One cell against the setting is more likely a slip than a proof.
        return (
            next(iter(found)) if len(found) == 1 and (not setting or found.total() > 1) else setting
        )


class Layout:
    """Where each column of a row is found in its line."""

    def __init__(self, segment: Segment, fixed: Fixed) -> None:
        self.segment, header = segment, segment.header
        self.constants: Mapping[str, Cell] = {**header.constants, **dict(fixed)}
        self.own = [n for n, column in header.columns.items() if column.fixed == fixed]
        self.every: dict[str, list[int]] = {}
        for position, column in sorted(
            header.columns.items(), key=lambda pair: -len(pair[1].fixed)
        ):
            if column.fixed <= fixed:
                self.every.setdefault(column.name, []).append(position)
        self.positions = {name: positions[0] for name, positions in self.every.items()}
        self.units = {name: header.units[n] for name, n in self.positions.items()}
        self.given = {*self.positions, *self.constants}
        self.known: dict[object, dict[object, Any]] = {}
        self.readers: dict[str, Callable[[str], Decimal]] = {}


class TableRow:
    """One row of a user's table, whose cells are read by the kit's names for the columns.

    Example:
        Spray(analyte=row.read("analyte", str), applied=row.day("applied"), source=row)
    """

    __slots__ = ("cells", "layout", "number")

    def __init__(self, layout: Layout, number: int, cells: list[Cell]) -> None:
        self.layout, self.number, self.cells = layout, number, cells

    def __str__(self) -> str:
        return f"{self.layout.segment.sheet.label} row {self.number}"

    def __deepcopy__(self, memo: object) -> "TableRow":
        return self

    def error(self, column: str | None, cause: str) -> InputError:
        segment, where = self.layout.segment, f"row {self.number}"
        if (position := self.layout.positions.get(column or "")) is not None:
            heading = segment.header.headings[position]
            where += f", column {heading!r} (cell {letters(position)}{self.number})"
        elif column:
            where += f", {column}"
        return InputError(f"{where}: {cause}", self.number, segment.sheet.file)

    def has(self, column: str) -> bool:
        """Whether the table has the column at all."""
        return column in self.layout.given

    def has_any(self, *columns: str) -> bool:
        return not self.layout.given.isdisjoint(columns)

    def unit(self, column: str) -> str | None:
        """The unit that the column's heading, or a row of units, gives."""
        return self.layout.units.get(column)

    def cell(self, column: str) -> Cell:
        position = self.layout.positions.get(column)
        if position is None or (cell := self.cells[position]) == "":
            return self.layout.constants.get(column, "")
        return cell

    def text(self, column: str) -> str:
        """The cell as text, which is empty if the cell or the column is."""
        if column not in self.layout.given:
            return ""
        position = self.layout.positions.get(column)
        cell = "" if position is None else self.cells[position]
        if cell == "":
            cell = self.layout.constants.get(column, "")
        if isinstance(cell, str):
            return cell
        if isinstance(cell, Unclear):
            raise self.error(column, cell.cause)
        return shown(cell)

    def scope(self, column: str) -> str:
        """What a shared row applies to, which is empty if it applies to any."""
        text = self.text(column)
        return "" if text.lower() in ("any", "all", "*") else text

    def texts(self, column: str) -> list[str]:
        """The filled cells of a column that several headings are mapped to."""
        for position in self.layout.every.get(column, ()):
            if isinstance(cell := self.cells[position], Unclear):
                raise self.error(column, cell.cause)
        return self.shown_texts(column)

    def shown_texts(self, column: str) -> list[str]:
        """As `texts`, but an unclear cell gives what it shows, and refuses nothing."""
        cells = [self.cells[position] for position in self.layout.every.get(column, ())]
        return list(filter(None, map(shown, [*cells, self.layout.constants.get(column, "")])))

    def read(self, column: str, reader: Callable[[str], T]) -> T:
        """A cell that must not be empty. A ValueError from `reader` refuses the packet."""
        try:
            if not (text := self.text(column)):
                raise ValueError("it is empty")
            return reader(text)
        except values.AmbiguousError as error:
            cause = f"{error}. Settle it in recon.toml with {error.setting}"
            raise self.error(column, cause) from None
        except ValueError as error:
            raise self.error(column, explain(error)) from None

    def maybe(self, column: str, reader: Callable[[str], T]) -> T | None:
        if column not in self.layout.given or self.text(column) in _NOT_STATED:
            return None
        return self.read(column, reader)

    def once(self, read: Callable[["TableRow"], T], *columns: str) -> T:
        """Reads once for all rows that are alike in these columns. `read` may use no other."""
        known: dict[object, T] = self.layout.known.setdefault(read, {})
        positions = self.layout.positions
        cells = tuple([self.cells[positions[name]] for name in columns if name in positions])
        if cells not in known:
            known[cells] = read(self)
        return known[cells]

    def numbers(self, column: str) -> Callable[[str], Decimal]:
        """Gives a reader of figures as this column writes them."""
        segment, position = self.layout.segment, self.layout.positions.get(column)
        if position is not None and isinstance(self.cells[position], Decimal):
            return values.NUMBER_READERS["point"]
        if column not in self.layout.readers:
            mark = segment.settled(position, values.decimal_mark, segment.settings.decimal)
            # 1,000 among figures with decimal points is as likely a slip as a thousand.
            is_sure = mark == "comma" or segment.settings.decimal
            self.layout.readers[column] = values.NUMBER_READERS[mark if is_sure else None]
        return self.layout.readers[column]

    def figure(self, column: str) -> Decimal:
        return self.read(column, self.numbers(column))

    def share(self, column: str) -> Decimal | None:
        """33%, 33 and 0.33 are all the same share."""
        cell = self.cell(column)
        if isinstance(cell, Unclear) and cell.shown.endswith("%"):
            return values.share(cell.shown)
        return self.maybe(column, values.share)

    def day(self, column: str) -> date | None:
        return self.maybe(column, self.days(column)) if column in self.layout.given else None

    def days(self, column: str) -> Callable[[str], date]:
        """Gives a reader of dates as this column writes them."""

        def read(text: str) -> date:
            if _SERIAL.fullmatch(text):
                return _SERIALS_START + timedelta(int(text[:5]))
            segment, position = self.layout.segment, self.layout.positions.get(column)
            order = segment.settled(position, values.date_order, segment.settings.dates)
            return values.day(text, order)

        return read

    def choice(self, column: str, choices: Mapping[str, str], default: str | None = None) -> str:
        """`choices` gives each value with its other spellings, separated by commas."""

        def choose(text: str) -> str:
            for choice, others in choices.items():
                if squashed(text) in filter(None, map(squashed, [choice, *others.split(",")])):
                    return choice
            raise ValueError(f"{text!r} is not one of: {', '.join(choices)}")

        return default if default and not self.text(column) else self.read(column, choose)

    def flag(self, column: str) -> bool | None:
        return self.maybe(column, values.yes_or_no)


def one_value(
    rows: Sequence[TableRow], column: str, read: Callable[[TableRow], T | None]
) -> T | None:
    """What a packet's rows say in a column that describes the whole packet. They must agree.

    Example:
        commodity = one_value(rows["results"], "commodity", lambda row: row.text("commodity"))
    """
    found: T | None = None
    for row in rows:
        value = read(row)
        if found is None or found == "":
            found = value
        elif value not in (None, "", found) and str(value).lower() != str(found).lower():
            raise row.error(column, f"{value} differs from {found} in an earlier row of its packet")
    return found
