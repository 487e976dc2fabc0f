"""Reads the blanks in shared tables, where a blank under a filled cell has two meanings.

In a table of limits, a blank crop under `Pears` may mean "any crop" or "as above". Unless
recon.toml says which, each packet is built both ways, and is refused if the two differ.
"""

from collections.abc import Iterable
from typing import NamedTuple

from ...core.errors import InputError
from ..containers.sheets import shown
from .rows import Layout, TableRow
from .sorting import ByTable, SortedRows
from .tables import Table


class _Blank(NamedTuple):
    """A blank cell that has a filled cell somewhere above it."""

    row: TableRow
    column: str
    value_above: str


class SharedRows:
    """A bundle's shared rows, read in each way that their blanks may be meant."""

    def __init__(self, rows: SortedRows, setting: str | None) -> None:
        """`setting` is what recon.toml says that a blank means: "any", "above" or None."""
        self.nameless: list[TableRow] = []
        """The rows that cannot be used because their table's first required column is blank.

        An example is a limit that names no pesticide.
        """
        self._setting = setting
        self._as_any: ByTable = {}
        self._as_above: ByTable = {}
        self._blanks: dict[tuple[Layout, int], _Blank] = {}
        """The last blank cell in each row that has blanks, by the row's layout and number."""
        for table in rows.tables.tables:
            if table.is_shared:
                self._add_table(table, rows.shared[table.name])

    def versions(self) -> list[ByTable]:
        """Return one version of the shared rows for each meaning that their blanks may have."""
        if self._setting == "any" or not self._blanks:
            return [self._as_any]
        if self._setting == "above":
            return [self._as_above]
        return [self._as_any, self._as_above]

    def _add_table(self, table: Table, rows: list[TableRow]) -> None:
        name_column = table.required[0]
        scope_columns = table.having(lambda slot: slot.column.scope)
        filled_rows = self._filled_from_above(rows, [name_column, *scope_columns])

        self._as_any[table.name] = []
        self._as_above[table.name] = []
        for row, filled in zip(rows, filled_rows, strict=True):
            as_meant = filled if self._setting == "above" else row
            if as_meant.cell(name_column) == "":
                self.nameless.append(row)
            else:
                self._as_any[table.name].append(row)
                self._as_above[table.name].append(filled)

    def _filled_from_above(self, rows: list[TableRow], columns: list[str]) -> list[TableRow]:
        """Return the rows with the blanks in these columns filled in, and record each blank."""
        columns = list(dict.fromkeys(columns))
        last_with_a_value: dict[tuple[Layout, str], TableRow] = {}
        filled_rows = []
        for row in rows:
            filled = row
            for column in columns:
                position = row.layout.positions.get(column)
                if position is None:
                    continue
                if row.cell(column) != "":
                    last_with_a_value[row.layout, column] = row
                elif above := last_with_a_value.get((row.layout, column)):
                    value = above.cells[position]
                    filled = TableRow(row.layout, row.number, list(filled.cells))
                    filled.cells[position] = value
                    self._blanks[row.layout, row.number] = _Blank(row, column, shown(value))
            filled_rows.append(filled)
        return filled_rows

    def refusal(self, used_rows: Iterable[TableRow]) -> InputError:
        """Return the error for a packet that depends on what a blank means.

        `used_rows` are the shared rows from which that packet was built.
        """
        row, column, value = self._blank_to_name(used_rows)
        error = row.error(
            column,
            f'it is blank, which could mean {value!r}, as above, or "any". Fill it in, or settle '
            'it with the setting blanks = "above" or "any"',
        )
        error.setting = ("blanks",)
        error.doubt = f"{row} has no {column}, and a row above it has {value}"
        return error

    def _blank_to_name(self, used_rows: Iterable[TableRow]) -> _Blank:
        """Return the first blank in these rows or, if they have none, the first in any row."""
        for row in used_rows:
            if blank := self._blanks.get((row.layout, row.number)):
                return blank
        return next(iter(self._blanks.values()))
