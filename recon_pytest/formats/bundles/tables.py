"""Finds a table's header among title rows, and reads its cells with errors that locate them."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ConfigDict, Field

from ...core import values
from ...core.errors import InputError, explain
from ...core.models import Model
from ...core.text import squashed
from .. import files
from . import grids, unread
from .grids import Cell

T = TypeVar("T")
MOST_TITLE_ROWS = 50
_TOTAL = re.compile(
    r"(?:grand |sub-? ?|monthly )?totals?(?: ?[:(].*| (?:for|rows|count|\d).*)?", re.I
)
_NOT_STATED = ("", "-", "n/a", "N/A")


class BundleSettings(Model):
    """recon.toml. A kit adds its own fields."""

    model_config = ConfigDict(extra="forbid")

    dates: values.DateOrder | None = None
    decimal: values.DecimalMark | None = None
    tables: dict[str, str] = Field(default_factory=dict)
    """The kit's name for a table -> the user's."""
    ignore: list[str] = Field(default_factory=list)
    """Columns, tables and files that bear on no decision, whatever they look like."""
    columns: dict[str, str] = Field(default_factory=dict)
    """The kit's name for a column -> the user's."""

    def ignores(self, name: str) -> bool:
        return squashed(name) in map(squashed, self.ignore)


@dataclass(frozen=True)
class TableSpec:
    name: str
    required: Sequence[str]
    optional: Sequence[str] = ()
    aliases: Mapping[str, str] = field(default_factory=dict)
    """Another usual heading -> column."""
    unit: str | None = None
    """A regex for a unit that a heading may end with, in brackets."""


class Table:
    def __init__(
        self, spec: TableSpec, settings: BundleSettings, file: object, separator: str = ","
    ) -> None:
        self.spec, self.settings, self.file, self.separator = spec, settings, file, separator
        self.header: list[Cell] = []
        self.columns: dict[str, int] = {}
        self.units: dict[str, str] = {}
        self.rows: list[Row] = []
        self.usual_width = 0
        self._settled: dict[tuple[str, object], Any] = {}

    @classmethod
    def of_csv(cls, spec: TableSpec, settings: BundleSettings, path: Path) -> "Table":
        text = files.read_text(path, grids.MAX_FILE_BYTES)

        def columns_found(separator: str) -> int:
            most = 0
            with suppress(InputError):
                for _, cells in islice(grids.csv_grid(text[:200_000], separator), MOST_TITLE_ROWS):
                    most = max(most, len(table._known(cells)))
            return most

        table = cls(spec, settings, path)
        table.separator = max(grids.SEPARATORS, key=columns_found)
        with files.reading(path):
            table.fill(grids.csv_grid(text, table.separator))
            if (
                table.rows
                and not text.endswith("\n")
                and len(table.rows[-1].cells) < len(table.header)
            ):
                raise InputError(
                    "the last row is short: is the file cut off?", table.rows[-1].number
                )
        return table

    def _known(self, cells: Sequence[Cell]) -> list[tuple[str, int, str | None]]:
        """(column, position, unit) for each heading that is known."""
        spec, own = self.spec, self.settings.columns
        names = (*spec.required, *spec.optional)
        headings = [squashed(cell) for cell in cells]
        mapped = {
            squashed(own[name]): name
            for name in names
            if name in own and squashed(own[name]) in headings
        }
        usual = {
            squashed(alias): name
            for alias, name in (*spec.aliases.items(), *zip(names, names, strict=True))
        }
        known = {
            heading: name for heading, name in usual.items() if name not in mapped.values()
        } | mapped
        found = []
        for position, cell in enumerate(cells):
            bracketed = spec.unit and re.fullmatch(
                rf"(.*?)[ _(\[]+({spec.unit})[)\]]?", str(cell)[:200], re.I
            )
            if name := known.get(headings[position]) or (
                bracketed and known.get(squashed(bracketed[1]))
            ):
                found.append((name, position, bracketed[2] if bracketed else None))
        return found

    def _find_header(self, grid: Iterator[tuple[int, list[Cell]]]) -> None:
        lacking: Sequence[str] = self.spec.required
        for number, cells in islice(grid, MOST_TITLE_ROWS):
            known = self._known(cells)
            self.columns = {name: position for name, position, _ in known}
            lacking = min(
                lacking, [name for name in self.spec.required if name not in self.columns], key=len
            )
            if not lacking:
                for name, position, _ in known:
                    if self.columns[name] != position:
                        raise InputError(
                            f"two columns could be {name!r}: choose one under [columns] in "
                            "recon.toml",
                            number,
                        )
                self.header, self.units = cells, {name: unit for name, _, unit in known if unit}
                return
        raise InputError(
            f"no header row has {', '.join(map(repr, lacking))}: rename a column, or map it "
            "under [columns] in recon.toml"
        )

    def fill(self, grid: Iterable[tuple[int, list[Cell]]]) -> "Table":
        with files.reading(self.file):
            self._find_header(grid := iter(grid))
            rows = (Row(self, number, cells) for number, cells in grid if cells != self.header)
            self.rows = [row for row in rows if not row.is_padding()]
        self.usual_width = max(len(self.header), min((len(r.cells) for r in self.rows), default=0))
        return self

    def _unread(self) -> dict[int, str]:
        read = self.columns.values()
        return {n: str(cell) for n, cell in enumerate(self.header) if n not in read}

    def unread_columns(self) -> list[str]:
        return list(filter(None, self._unread().values()))

    @cached_property
    def _unheeded(self) -> dict[int, str]:
        """Columns that are neither read nor ignored."""
        return {n: name for n, name in self._unread().items() if not self.settings.ignores(name)}

    @cached_property
    def doubtful_columns(self) -> list[str]:
        """Unread columns that look like remarks, or like a known column that the table lacks."""
        lacking = [name for name in self.spec.optional if name not in self.columns]
        return [name for name in self._unheeded.values() if unread.is_named_for(name, lacking)]

    def doubtful_in(self, row: "Row") -> Iterator[str]:
        """The unread columns in which this row has something that may matter."""
        for position, heading in self._unheeded.items():
            cell = str(row.cells[position]) if position < len(row.cells) else ""
            if cell and (heading in self.doubtful_columns or unread.cell_may_matter(heading, cell)):
                yield heading or f"column {position + 1}"

    def settled(self, column: str, prove: Callable[[str], T | None], setting: T | None) -> T | None:
        """How a column writes dates or decimals: as its own cells prove, or else as it is set."""
        if (column, prove) not in self._settled:
            cells = {cell for row in self.rows if isinstance(cell := row.cell(column), str)}
            proofs = Counter(proof for cell in cells if (proof := prove(cell)))
            # One cell against the setting is more likely a slip than a proof.
            agreed = len(proofs) == 1 and (not setting or proofs.total() > 1)
            self._settled[column, prove] = next(iter(proofs)) if agreed else setting
        return self._settled[column, prove]  # type: ignore[no-any-return]


class Row:
    __slots__ = ("cells", "number", "table")

    def __init__(self, table: Table, number: int, cells: list[Cell]) -> None:
        self.table, self.number, self.cells = table, number, cells

    def is_padding(self) -> bool:
        """An empty row, or a row of totals or examples."""
        first = next((str(cell) for cell in self.cells if cell != ""), None)
        if first is None or first.lower() == "example":
            return True
        required = self.table.spec.required
        labelled = _TOTAL.fullmatch(first) or _TOTAL.fullmatch(self.text(required[0]))
        return bool(labelled) and any(self.cell(name) == "" for name in required)

    def check_width(self) -> None:
        if len(self.cells) > self.table.usual_width or any(
            cell != "" for cell in self.cells[len(self.table.header) :]
        ):
            raise self.error(None, "it has more cells than the header: is a comma in it unquoted?")

    def error(self, column: str | None, cause: str) -> InputError:
        heading = (
            self.table.header[self.table.columns[column]]
            if column in self.table.columns and column
            else column
        )
        where = f"row {self.number}" + (f", column {str(heading)!r}" if column else "")
        return InputError(f"{where}: {cause}", self.number, self.table.file)

    def cell(self, column: str) -> Cell:
        position = self.table.columns.get(column, len(self.cells))
        return self.cells[position] if position < len(self.cells) else ""

    def text(self, column: str) -> str:
        cell = self.cell(column)
        return values.plain(cell) if isinstance(cell, Decimal) else str(cell)

    def read(self, column: str, reader: Callable[[str], T]) -> T:
        """A cell that must not be empty."""
        try:
            if not (text := self.text(column)):
                raise ValueError("it is empty")
            return reader(text)
        except values.AmbiguousError as error:
            raise self.error(
                column, f"{error}. Settle it in recon.toml with {error.setting}"
            ) from None
        except ValueError as error:
            raise self.error(column, explain(error)) from None

    def maybe(self, column: str, reader: Callable[[str], T]) -> T | None:
        return self.read(column, reader) if self.cell(column) not in _NOT_STATED else None

    def numbers(self, column: str) -> Callable[[str], Decimal]:
        """Reads a figure as this column writes them."""
        if isinstance(self.cell(column), Decimal):
            return lambda text: values.number(text, "point")
        mark = self.table.settled(column, values.decimal_mark, self.table.settings.decimal)
        # 1,000 among figures with decimal points is as likely a slip as a thousand.
        return lambda text: values.number(
            text, mark if mark == "comma" or self.table.settings.decimal else None
        )

    def number_in(self, column: str) -> Decimal:
        return self.read(column, self.numbers(column))

    def day(self, column: str) -> date | None:
        if self.cell(column) in _NOT_STATED:
            return None
        order = self.table.settled(column, values.date_order, self.table.settings.dates)
        return self.read(column, lambda text: values.day(text, order))

    def choice(self, column: str, *choices: str, default: str | None = None) -> str:
        def choose(text: str) -> str:
            chosen = [
                c for c in choices if squashed(text) in (squashed(c), squashed(c) + "division")
            ]
            if not chosen:
                raise ValueError(f"{text!r} is not one of: {', '.join(choices)}")
            return chosen[0]

        return default if default and self.cell(column) == "" else self.read(column, choose)

    def flag(self, column: str) -> bool | None:
        return self.maybe(column, values.yes_or_no)


def one_value(rows: Sequence[Row], column: str, read: Callable[[Row], T | None]) -> T | None:
    """What a packet's rows say in a column that describes the whole packet. They must agree."""
    found = None
    for row in rows:
        if (value := read(row)) and found and str(value).lower() != str(found).lower():
            raise row.error(column, f"{value} differs from {found} in an earlier row of its packet")
        found = found or value
    return found
