"""Accounts for every line of a sheet: as a header, a row, a title, a total, or loose text."""

import re
from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence
from itertools import takewhile
from operator import itemgetter
from typing import Self

from ...core.errors import InputError
from ...core.values import heading_key, squashed
from ..containers.sheets import MOST_TITLE_ROWS, Cell, Sheet, SheetLine, joined, shown
from . import totals
from .blocks import Block
from .finishing import finish
from .headers import Header, Vocabulary, stacked
from .line_kinds import LONGEST_ID, LineKinds
from .marks import TITLE, Loose
from .rows import Segment
from .scopes import Scopes
from .tables import DETAILS, NOTE

_NUMERIC = re.compile(r"[<>≤]? ?\d[\d.,/ -]*")
SAMPLE_LINES = 30
"""How many lines under a header show what its columns hold."""


class Scan:
    """Reads one sheet. `candidates` are the tables that it may hold, the likeliest first."""

    def __init__(
        self,
        sheet: Sheet,
        candidates: Sequence[Vocabulary],
        scopes: Scopes,
        names: Sequence[Loose] = (),
        joined: Collection[str] = (),
    ) -> None:
        """`names` are the sheet's and the file's. `joined` are details that other tables give."""
        self.sheet = sheet
        self.tables = scopes.tables
        self.candidates = candidates
        self.scopes = scopes
        self.names = names
        self.joined = joined
        self.segments: list[Segment] = []
        self.examples: list[Loose] = []
        """The rows that start with the word `Example`, as a blank form's sample row does."""
        self.loose: list[Loose] = []
        self._between: list[SheetLine] = []
        """The lines since the last row. They may yet prove to be the next table's titles."""
        self._after_gap = False
        self._in_foreign_table = False
        self._general: dict[str, Cell] = {}
        """The labelled values that come before the first packet's id. Later tables share them."""
        self._unit = re.compile(rf"[(\[]?({self.tables.unit})[)\]]?", re.I)

    def run(self) -> Self:
        lines = iter(self.sheet.lines)
        for number, cells in lines:
            if number > MOST_TITLE_ROWS and len(self._between) > MOST_TITLE_ROWS:
                break
            if joined(cells) and not self._opens_table(number, cells):
                self._between.append((number, cells))
            if self.segments:
                self._read_rows(lines)
        return self

    def _read_rows(self, lines: Iterator[SheetLine]) -> None:
        """Read all the lines after the first header.

        Nearly every line of a large table is a plain row, so a quick test spares those the slow
        `_sort`.
        """
        distinct = {cell for _, cells in self.sheet.lines for cell in cells}
        special = {cell for cell in distinct if isinstance(cell, str) and self._is_special(cell)}
        for number, cells in lines:
            follows_a_row = not (self._after_gap or self._between)
            is_plain = follows_a_row and len(cells) == self._kinds.width
            if is_plain and special.isdisjoint(cells) and "" not in self._essentials(cells):
                self._rows.append((number, cells))
            else:
                self._sort(number, cells)
        self._close()
        self._give_up_between()
        self._require_whole_end()

    def _is_special(self, cell: str) -> bool:
        """Whether a line with this cell may be anything but a row."""
        if not re.search(r"[^\W\d_]", cell):
            return False
        if cell.count(" ") >= LONGEST_ID or ":" in cell:
            return True
        if cell.lower() == "example" or totals.TOTAL.search(cell):
            return True
        return any(vocabulary.knows(cell) for vocabulary in self.candidates)

    def _require_whole_end(self) -> None:
        """Raise InputError if the file seems to be cut off in the middle of its last row."""
        number, cells = self.sheet.lines[-1]
        is_row = self._rows and self._rows[-1][0] == number
        if self.sheet.cut_short and is_row and len(cells) < self._kinds.width:
            raise InputError("the last row is short: is the file cut off?", number, self.sheet.file)

    # Headers

    def _opens_table(self, number: int, cells: list[Cell]) -> bool:
        has_numbers = any(not isinstance(cell, str) or _NUMERIC.fullmatch(cell) for cell in cells)
        if has_numbers and self.segments:
            return False
        readings = []
        for vocabulary in self.candidates:
            if reading := self._as_header(vocabulary, number, cells):
                readings.append(reading)
        if not readings:
            return False
        header, block = max(readings, key=lambda reading: reading[0].recognised)
        self._open(number, header, block)
        return True

    def _as_header(
        self, vocabulary: Vocabulary, number: int, cells: list[Cell]
    ) -> tuple[Header, Block] | None:
        """Read a line as one table's header, or return None if the line cannot be that header.

        The line is tried alone, and joined to the line just above it.
        """
        if not self._may_be_header(vocabulary, cells):
            return None
        above = self._between[-MOST_TITLE_ROWS:]
        ways = [(cells, above)]
        if above and above[-1][0] == number - 1:
            upper = above[-1][1]
            ways.append((stacked(upper, cells, vocabulary), above[:-1]))
            if any(top == bottom != "" for top, bottom in zip(upper, cells, strict=False)):
                ways.reverse()  # A heading is merged down both rows, so the pair is tried first.
        for headings, lines in ways:
            block = Block.of(lines, vocabulary)
            header = self._header(vocabulary, headings, block, number)
            if header.recognised and not header.lacking and self._is_plausible(header):
                return header, block
        return None

    def _may_be_header(self, vocabulary: Vocabulary, cells: list[Cell]) -> bool:
        has_a_heading = any(isinstance(cell, str) and vocabulary.knows(cell) for cell in cells)
        may_be_wide = vocabulary.table.form.wide and self._between and len(set(cells)) > 1
        if not (has_a_heading or may_be_wide):
            return False
        # In a sheet that is named as a list of details, `Lot | Grower` is no label and value.
        is_a_list = vocabulary is self.candidates[0] and vocabulary.table.name == DETAILS
        if is_a_list and not re.search(r"[\d:]", joined(cells)):
            return True
        return not Block.holds_only_values(cells, vocabulary)

    def _header(
        self, vocabulary: Vocabulary, headings: Sequence[Cell], block: Block, number: int
    ) -> Header:
        """Make a header of these headings.

        A column that the headings lack may get its value from a label or title above them, from the
        name of the file or sheet, or from an earlier table on the sheet.
        """
        table = vocabulary.table
        constants = self._carried_over(vocabulary, block) | block.constants
        joined = self.joined if table is self.tables.main else ()
        below = lines_below(self.sheet, number)
        header = Header(vocabulary, headings, constants, joined, self.sheet, below)
        if not (header.lacking and header.recognised):
            return header
        texts = [Loose(TITLE, text, "") for _, text in block.texts]
        if supplied := self.scopes.supply(table, header.lacking, [*texts, *self.names]):
            header = Header(vocabulary, headings, constants | supplied, joined, self.sheet, below)
            header.assumed |= dict.fromkeys(supplied, "from a title or name")
        return header

    def _carried_over(self, vocabulary: Vocabulary, block: Block) -> dict[str, Cell]:
        """The values that a table takes from the earlier tables of its sheet."""
        if not self.segments or self.segments[-1].table is not vocabulary.table:
            return {}
        titles = {title.text for title in self.segments[0].titles}
        is_a_new_page = not block.constants and all(text in titles for _, text in block.texts)
        return self.segments[-1].header.constants if is_a_new_page else self._general

    def _is_plausible(self, header: Header) -> bool:
        """Return whether a header has enough of its table's headings to be believed.

        An unknown table may have the same column of ids, so that column alone proves little.
        """
        main = self.tables.main
        table = header.table
        is_likeliest = header.vocabulary is self.candidates[0]
        needed = len(table.required) if is_likeliest else len(table.required) + 1
        if len(header.columns) < min(2, len(header.headings), needed):
            return False
        of_main: set[str] = set()
        for position in header.unknown:
            heading, _ = header.vocabulary.split_unit(header.headings[position])
            of_main.update(main.usual.get(heading_key(heading), ()))
        if table.name == DETAILS:
            # With a column such as `analyte`, it is the main table, and not a list of details.
            of_lines = {slot.heading for slot in main.slots if slot.heading in main.required}
            return of_lines.isdisjoint(of_main)
        if is_likeliest:
            return True
        telling = {column.name for column in header.columns.values()} - {self.tables.key, NOTE}
        return len(telling) > 1 and self.tables.key not in of_main

    def _open(self, number: int, header: Header, block: Block) -> None:
        """Starts a table. Lines that its block did not take are loose."""
        self._close()
        segment = Segment(self.sheet, header, number)
        for row, text in block.texts:
            place = self.sheet.place(row)
            if row in block.rows_of_data:
                self.loose.append(Loose("text", text, place))
            else:
                segment.titles.append(block.as_title(row, text, place))
        segment.titles += self.names
        if not self.segments:
            labelled = block.constants.items()
            self._general = dict(takewhile(lambda pair: pair[0] != self.tables.key, labelled))
        del self._between[-MOST_TITLE_ROWS:]
        self._give_up_between()
        self._after_gap = self._in_foreign_table = False
        self.segments.append(segment)
        self._block = block
        self._rows = segment.lines
        self._kinds = LineKinds(segment, self.tables)
        first = self._kinds.required[0] if self._kinds.required else next(iter(header.columns))
        # This gets a line's required cells. `first` is given twice because, with only one
        # position, an itemgetter would return a cell instead of a tuple.
        self._essentials = itemgetter(first, first, *self._kinds.required)
        self._totals = totals.Totals(segment, self._kinds.key)

    def _close(self) -> None:
        if not self.segments:
            return
        segment = self.segments[-1]
        # A header with no rows may really be a line of text, so its unknown words must be seen.
        if not segment.lines and segment.unknown:
            self.loose.append(self._as_loose(segment.number, list(segment.header.headings)))
        finish(segment, self._block)

    # Other lines

    def _as_loose(self, number: int, cells: list[Cell], label: str = "text") -> Loose:
        return Loose(label, joined(cells), self.sheet.place(number))

    def _give_up_between(self) -> None:
        """Make loose text of the lines since the last row, which proved to be no table's titles."""
        for number, cells in self._between:
            self.loose.append(self._as_loose(number, cells))
        self._between = []

    def _sort(self, number: int, cells: list[Cell]) -> None:
        """Take a line as a gap, units, a header, an example, a total, text or a row."""
        filled = [cell for cell in cells if cell != ""]
        if not filled:
            self._after_gap = True
            self._in_foreign_table = False
            return
        if not self._rows and self._takes_units(cells):
            return
        if self._opens_table(number, cells):
            return
        row = [*cells, *[""] * (self._kinds.width - len(cells))]
        if self._kinds.is_foreign_header(filled):
            self._in_foreign_table = True
        if self._in_foreign_table:
            self._between.append((number, cells))
        elif shown(filled[0]).lower() == "example":
            self.examples.append(self._as_loose(number, cells, TITLE))
        elif len(set(filled)) > 1 and (label := self._kinds.total_label(row)):
            if not self._totals.adds_up(row, label):
                self.loose.append(self._as_loose(number, cells, "total that does not add up"))
        elif self._kinds.is_text(row, len(cells), after_gap=self._after_gap):
            self._between.append((number, cells))
        else:
            self._add_row(number, row, len(cells))

    def _takes_units(self, cells: list[Cell]) -> bool:
        """Whether the line is a row of units. If so, it gives them to the header."""
        header = self.segments[-1].header
        texts = {}
        for position, cell in enumerate(cells):
            is_merged_down = position < len(header.headings) and cell == header.headings[position]
            if cell != "" and not is_merged_down:
                texts[position] = shown(cell)
        if len(texts) > 1 and squashed(texts.get(0)) in ("unit", "units"):
            del texts[0]
        units = {}
        for position, text in texts.items():
            unit = self._unit.fullmatch(text)
            if not unit or header.units.get(position) not in (None, unit[1]):
                return False
            units[position] = unit[1]
        header.units.update(units)
        return bool(units)

    def _add_row(self, number: int, row: list[Cell], width: int) -> None:
        self._reopen(number)
        self._give_up_between()
        self._after_gap = False
        segment = self.segments[-1]
        kinds = self._kinds
        if width > kinds.width:
            usual_width = len(self._rows[0][1]) if self._rows else width
            if joined(row[kinds.width :]) or width > usual_width:
                segment.overlong.add(number)
        if self._rows and kinds.continues(row):
            if kinds.has_only_notes(row):
                segment.remark_lines.add(number)
            _, above = self._rows[-1]
            for position in kinds.carried:
                if row[position] == "":
                    row[position] = above[position]
        self._rows.append((number, row))

    def _reopen(self, number: int) -> None:
        """Start a table with the same headings, if a label such as `Lot: L-2` came between rows."""
        if not self._between:
            return
        header = self.segments[-1].header
        block = Block.of(self._between, header.vocabulary)
        if block.constants and block.constants.keys() <= header.constants.keys():
            again = self._header(header.vocabulary, header.headings, block, number - 1)
            if not again.lacking:
                again.units = header.units
                self._open(number, again, block)


def lines_below(sheet: Sheet, number: int) -> list[SheetLine]:
    start = bisect_right(sheet.lines, number, key=itemgetter(0))
    return sheet.lines[start : start + SAMPLE_LINES]
