"""A CSV file, or one sheet of a workbook, as numbered rows of cells. Rows count from 1."""

import colorsys
import hashlib
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from decimal import Decimal
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import NamedTuple

from ...core.errors import InputError
from ...core.values import plain

MAX_FILE_BYTES = 50_000_000
MAX_CELLS = 3_000_000
MOST_TITLE_ROWS = 50
_HUES = "red orange yellow green green green blue blue blue purple purple pink".split()
TOO_MANY_CELLS = f"it spans more than the limit of {MAX_CELLS:,} cells"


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
    is_unread: bool = False
    """Whether its text only names something that cannot be read, such as a picture."""


HIDDEN, STRUCK = Mark("hidden row"), Mark("struck-out row")


def unread(label: str, content: bytes) -> Mark:
    """What cannot be read is known by its digest, so that a person settles it once."""
    return Mark(label, f"[{hashlib.sha256(content).hexdigest()[:16]}]", is_unread=True)


def colour_names(fill: str | None, text: str | None) -> list[str]:
    """Describes a cell's colours. A white fill and black text are no colour at all."""
    names = []
    if fill and fill.upper() not in ("FFFFFF", "TRANSPARENT"):
        names.append(f"filled {_colour_name(fill)}")
    if text and text != "000000":
        names.append(f"written in {_colour_name(text)}")
    return names


def _colour_name(colour: str) -> str:
    """Puts a word before a code such as FF0000. A theme's colour has no code."""
    if not re.fullmatch(r"[0-9A-Fa-f]{6}", colour):
        return colour
    hue, _, saturation = colorsys.rgb_to_hls(*(part / 255 for part in bytes.fromhex(colour)))
    word = "grey" if saturation < 0.15 else _HUES[round(hue * len(_HUES)) % len(_HUES)]
    return f"{word} ({colour.upper()})"


def joined(cells: Sequence[Cell]) -> str:
    """A merged cell fills its whole range, and is given once."""
    filled = [shown(cell) for cell in cells if cell != ""]
    return " | ".join(text for n, text in enumerate(filled) if not n or text != filled[n - 1])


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
    colours: defaultdict[int, set[tuple[int, str]]] = field(
        default_factory=lambda: defaultdict(set)
    )
    """By row, the position of each cell that has a coloured fill or text, with that colour."""
    printed: list[str] = field(default_factory=list)
    """The header and footer of its printed page."""
    cut_short: bool = False
    """Whether the file ends with no line end."""
    holds: str = ""
    """The table that it was cut out as, if it comes from a PDF."""
    places: dict[int, str] = field(default_factory=dict)
    """For a PDF, the page and the height at which each row stands."""
    is_typed: bool = False
    """Whether it is a row that a person typed in for a PDF."""
    spared: set[str] = field(default_factory=set)
    """For a PDF, the details that it may lack, because no decision depends on them."""

    @cached_property
    def label(self) -> str:
        return f"{self.path.name}[{self.name}]" if self.name else self.path.name

    @cached_property
    def identity(self) -> str:
        """Names this very sheet, so that an answer about it covers no other, and no later one."""
        content = hashlib.sha256(self.label.encode() + self.path.read_bytes())
        return f"{self.label} [{content.hexdigest()[:16]}]"

    @property
    def file(self) -> str:
        return f"{self.path}[{self.name}]" if self.name else str(self.path)

    def place(self, row: int, position: int | None = None) -> str:
        if row in self.places:
            return f"{self.label} {self.places[row]}"
        if position is None:
            return f"{self.label} row {row}" if row else self.label
        return f"{self.label} cell {letters(position)}{row}"

    def get(self, row: int, position: int) -> Cell:
        cells = self.lines[row - 1][1] if row <= len(self.lines) else []
        return cells[position] if position < len(cells) else ""

    def put(self, row: int, position: int, cell: Cell) -> None:
        self.lines += ((n + 1, []) for n in range(len(self.lines), row))
        cells = self.lines[row - 1][1]
        cells += [""] * (position + 1 - len(cells))
        cells[position] = cell

    def merge(self, rows: range, positions: range) -> None:
        if len(rows) * len(positions) > MAX_CELLS:
            raise InputError(TOO_MANY_CELLS)
        if len(rows) * len(positions) > 1 and (cell := self.get(rows[0], positions[0])) != "":
            for row, position in product(rows, positions):
                self.put(row, position, cell)
                self.merged.add((row, position))

    def mark(self, row: int, mark: Mark) -> None:
        if mark not in self.marks[row][-50:]:
            self.marks[row].append(mark)

    def start(self) -> "Sheet":
        """A copy of its first lines, which are enough to tell its kit."""
        lines = [(number, list(cells)) for number, cells in self.lines[: 2 * MOST_TITLE_ROWS]]
        return replace(self, lines=lines, cut_short=False)
