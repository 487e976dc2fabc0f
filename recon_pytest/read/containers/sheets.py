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
from itertools import groupby, product
from pathlib import Path
from typing import NamedTuple

from ...core.errors import InputError
from ...core.values import plain

MAX_FILE_BYTES = 50_000_000
MAX_CELLS = 3_000_000
MOST_TITLE_ROWS = 50
WHOLE_SHEET = 0
"""The row number under which a sheet keeps the marks that belong to no one row."""
UNKNOWN_RANGE = ""
"""Stands for the range of cells that a colouring rule is for, when that range is not known."""
_HUES = "red orange yellow green green green blue blue blue purple purple pink".split()
"""The name of each twelfth of the colour wheel."""
_ROW_OF_A_REFERENCE = re.compile(r'(?<=[A-Z])\d+\b(?![("])')
"""Matches the row's number in `E2`, but not the digits in `LOG10(` or in the text `"B12"`."""
TOO_MANY_CELLS = f"it spans more than the limit of {MAX_CELLS:,} cells"


class Unclear(NamedTuple):
    """A cell that holds something, but that cannot be taken at its stored value."""

    shown: str
    cause: str


Cell = str | Decimal | date | Unclear
"""A workbook's numbers and dates keep their type, since nothing about them is ambiguous."""
SheetLine = tuple[int, list[Cell]]


def shown(cell: Cell) -> str:
    """Return a cell as text."""
    if isinstance(cell, Unclear):
        return cell.shown
    if isinstance(cell, Decimal):
        return plain(cell)
    return str(cell)


def letters(position: int) -> str:
    """Return a column's name in a spreadsheet, such as AB."""
    before, last = divmod(position, 26)
    letter = chr(ord("A") + last)
    if not before:
        return letter
    return letters(before - 1) + letter


class Mark(NamedTuple):
    """What a workbook says about a row besides its values."""

    label: str
    text: str = ""
    position: int | None = None
    is_unread: bool = False
    """Whether its text only names something that cannot be read, such as a picture."""


HIDDEN = Mark("hidden row")
STRUCK = Mark("struck-out row")


def unread(label: str, content: bytes) -> Mark:
    """Return a mark for something that cannot be read, such as a picture.

    The mark's text is a digest of the content, so one ruling covers every copy of that content.
    """
    return Mark(label, f"[{hashlib.sha256(content).hexdigest()[:16]}]", is_unread=True)


def colour_names(fill: str | None, text: str | None) -> list[str]:
    """Describe a cell's colours. A white fill and black text are no colour at all."""
    names = []
    if fill and fill.upper() not in ("FFFFFF", "TRANSPARENT"):
        names.append(f"filled {_colour_name(fill)}")
    if text and text != "000000":
        names.append(f"written in {_colour_name(text)}")
    return names


def colouring_rule(effects: Sequence[str], condition: str) -> str:
    """Describe a conditional format, as in `filled red (FF0000) if $E > $F`.

    Rows' numbers are left out, so that the rule reads the same wherever its range starts.
    """
    return f"{' and '.join(effects)} if {_ROW_OF_A_REFERENCE.sub('', condition)}"


def _colour_name(colour: str) -> str:
    """Name a colour's code, as in `red (FF0000)`. Any other text is returned as it is."""
    if not re.fullmatch(r"[0-9A-Fa-f]{6}", colour):
        return colour
    red, green, blue = bytes.fromhex(colour)
    hue, _, saturation = colorsys.rgb_to_hls(red / 255, green / 255, blue / 255)
    if saturation < 0.15:
        return f"grey ({colour.upper()})"
    nearest = round(hue * len(_HUES)) % len(_HUES)
    return f"{_HUES[nearest]} ({colour.upper()})"


def joined(cells: Sequence[Cell]) -> str:
    """Join a row's filled cells. A merged cell fills its whole range, but is given only once."""
    filled = [shown(cell) for cell in cells if cell != ""]
    return " | ".join(text for text, _ in groupby(filled))


@dataclass(eq=False)
class Sheet:
    """The rows of a CSV file, a workbook's sheet or a PDF's table, and what is said of them."""

    path: Path
    name: str
    """The sheet's name in its workbook. It is empty for a CSV file."""
    lines: list[SheetLine]
    marks: defaultdict[int, list[Mark]] = field(default_factory=lambda: defaultdict(list))
    """The marks of each row. Those that belong to no one row are under `WHOLE_SHEET`."""
    merged: set[tuple[int, int]] = field(default_factory=set)
    """The row and the position of each cell that is merged with others."""
    colours: defaultdict[int, set[tuple[int, str]]] = field(
        default_factory=lambda: defaultdict(set)
    )
    """By row, the position of each cell that has a coloured fill or text, with that colour."""
    colouring_rules: dict[str, str] = field(default_factory=dict)
    """The range of cells that each colouring rule is for, by the rule's description.

    Such a rule colours cells by their values. A workbook does not store which cells it now colours.
    """
    printed: list[str] = field(default_factory=list)
    """The texts of its printed header and footer. A first sheet also has the file's description."""
    cut_short: bool = False
    """Whether a CSV file has no final line end, and so may have been cut off."""
    table_name: str = ""
    """For a PDF, the name of the kit's table that this sheet contains. Otherwise it is empty."""
    places: dict[int, str] = field(default_factory=dict)
    """For a PDF, the page and the height at which each row stands."""
    is_typed: bool = False
    """Whether it is a row that a person typed in for a PDF."""
    spared: set[str] = field(default_factory=set)
    """For a PDF, the headings of the details that it may lack, since no decision needs them."""

    @property
    def is_from_a_pdf(self) -> bool:
        return bool(self.table_name)

    @cached_property
    def label(self) -> str:
        """The file's name with any sheet's name, as in `lots.xlsx[March]`."""
        return f"{self.path.name}[{self.name}]" if self.name else self.path.name

    @cached_property
    def identity(self) -> str:
        """The sheet's label and its file's digest, so that an answer covers only this content."""
        content = hashlib.sha256(self.label.encode() + self.path.read_bytes())
        return f"{self.label} [{content.hexdigest()[:16]}]"

    @property
    def file(self) -> str:
        """The same as `label`, but with the file's whole path."""
        return f"{self.path}[{self.name}]" if self.name else str(self.path)

    def place(self, row: int, position: int | None = None) -> str:
        """Say where a user finds a row or a cell."""
        if row in self.places:
            return f"{self.label} {self.places[row]}"
        if position is not None:
            return f"{self.label} cell {letters(position)}{row}"
        if row != WHOLE_SHEET:
            return f"{self.label} row {row}"
        return self.label

    def get(self, row: int, position: int) -> Cell:
        """Return a cell. Every cell beyond the sheet's edges is empty."""
        if row > len(self.lines):
            return ""
        _, cells = self.lines[row - 1]
        if position >= len(cells):
            return ""
        return cells[position]

    def put(self, row: int, position: int, cell: Cell) -> None:
        """Set a cell, and grow the sheet if the cell is beyond its edges."""
        while len(self.lines) < row:
            self.lines.append((len(self.lines) + 1, []))
        _, cells = self.lines[row - 1]
        while len(cells) <= position:
            cells.append("")
        cells[position] = cell

    def merge(self, rows: range, positions: range) -> None:
        """Fill a merged range with the value of its first cell."""
        size = len(rows) * len(positions)
        if size > MAX_CELLS:
            raise InputError(TOO_MANY_CELLS)
        if size <= 1:
            return
        cell = self.get(rows[0], positions[0])
        if cell == "":
            return
        for row, position in product(rows, positions):
            self.put(row, position, cell)
            self.merged.add((row, position))

    def mark(self, row: int, mark: Mark) -> None:
        """Add a mark to a row, unless the row has just been given the same mark."""
        # Looking through all of a row's marks would be too slow for a row that has thousands.
        recent = self.marks[row][-50:]
        if mark not in recent:
            self.marks[row].append(mark)

    def shortened(self) -> "Sheet":
        """Return a copy that has only the first lines, which show which kit the sheet is for."""
        first_lines = self.lines[: 2 * MOST_TITLE_ROWS]  # Any titles, the header and some rows.
        lines = [(number, list(cells)) for number, cells in first_lines]
        return replace(self, lines=lines, cut_short=False)
