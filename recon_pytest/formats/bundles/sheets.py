"""A CSV file, or one sheet of a workbook, as numbered rows of cells."""

import csv
import io
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from functools import cache, cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ...core.errors import InputError
from ...core.text import tidy
from ...core.values import plain
from .. import files

MAX_FILE_BYTES = 50_000_000
MAX_CELLS = 3_000_000
SEPARATORS = ",;\t|"
MOST_TITLE_ROWS = 50


class Unclear(NamedTuple):
    """A cell that holds something, but that cannot be taken at its stored value."""

    shown: str
    cause: str


Cell = str | Decimal | date | Unclear
"""A workbook's numbers and dates keep their type, since nothing about them is ambiguous."""
SheetLine = tuple[int, list[Cell]]


def shown(cell: Cell) -> str:
    if isinstance(cell, Unclear):
        return cell.shown
    return plain(cell) if isinstance(cell, Decimal) else str(cell)


def letters(position: int) -> str:
    """A column's name in a spreadsheet."""
    before, last = divmod(position, 26)
    return (letters(before - 1) if before else "") + chr(ord("A") + last)


class Mark(NamedTuple):
    """What a workbook says about a row besides its values."""

    label: str
    text: str = ""
    position: int | None = None


@dataclass(eq=False)
class Sheet:
    path: Path
    name: str
    """Empty for a CSV file."""
    lines: list[SheetLine]
    marks: defaultdict[int, list[Mark]] = field(default_factory=lambda: defaultdict(list))
    """By row. Those of row 0 are about the whole sheet."""
    merged: set[tuple[int, int]] = field(default_factory=set)
    """(row, position) of each cell that is merged with others."""
    printed: list[str] = field(default_factory=list)
    """The header and footer of its printed page."""
    cut_short: bool = False
    """Whether the file ends with no line end."""

    @cached_property
    def label(self) -> str:
        return f"{self.path.name}[{self.name}]" if self.name else self.path.name

    @property
    def file(self) -> str:
        return f"{self.path}[{self.name}]" if self.name else str(self.path)

    def place(self, row: int, position: int | None = None) -> str:
        if position is None:
            return f"{self.label} row {row}" if row else self.label
        return f"{self.label} cell {letters(position)}{row}"


def _lines(text: str, separator: str) -> Iterator[SheetLine]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, strict=True, skipinitialspace=True)
    tidied: Callable[[str], Cell] = cache(tidy)  # equal cells then share one string
    first = 1
    try:
        for cells in reader:
            yield first, list(map(tidied, cells))
            first = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"a quote is unbalanced, or a cell is too long ({error})", first) from None


def read_csv(path: Path, is_heading: Callable[[str], bool]) -> Sheet:
    """Takes the separator that finds the most headings, or else the most even columns."""
    text = files.read_typed(path, MAX_FILE_BYTES)

    def fit(separator: str) -> tuple[int, int]:
        headings, widths = 0, Counter[int]()
        with suppress(InputError):
            for _, cells in islice(_lines(text[:200_000], separator), MOST_TITLE_ROWS):
                known = sum(is_heading(str(cell)) for cell in cells)
                headings = max(headings, known if cells[1:] else 0)
                widths[len(cells)] += 1
        return headings, max(((width - 1) * n for width, n in widths.items()), default=0)

    separator = max(SEPARATORS, key=fit)
    with files.reading(path):
        if text.count(separator) + text.count("\n") > MAX_CELLS:
            raise InputError(f"it has more than the limit of {MAX_CELLS:,} cells")
        return Sheet(path, "", list(_lines(text, separator)), cut_short=not text.endswith("\n"))
