"""Accounts for every line of a sheet: as a header, a row, a title, a total, or loose text."""

import re
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import chain
from operator import itemgetter
from typing import NamedTuple, Self

from ...core.errors import InputError
from ...core.values import heading_key, squashed
from ..containers.sheets import MOST_TITLE_ROWS, Cell, Sheet, SheetLine, joined, shown
from . import totals
from .blocks import Block
from .finishing import finish
from .headers import Header, Vocabulary, stacked
from .line_kinds import LineKinds, is_too_long_for_an_id
from .marks import TEXT, TITLE, LooseText
from .rows import Segment
from .scopes import Scopes
from .tables import DETAILS, NOTE

_NUMERIC = re.compile(r"[<>≤]? ?\d[\d.,/ -]*")
"""Matches a cell that is a number or a date, such as `<0.01` or `3/4/2026`."""
_LETTER = re.compile(r"[^\W\d_]")
SAMPLE_LINES = 30
"""How many lines under a header show what its columns hold."""


class _HeaderMatch(NamedTuple):
    """A line that was read as a header, with the titles and labelled values above it."""

    header: Header
    block: Block


class Scan:
    """Reads one sheet from top to bottom, and finds its tables.

    The rows under each header become one of `segments`. Text above a header becomes that table's
    titles, or its labelled values, such as `Lot: L-1`. Text that belongs to no table goes into
    `loose`.
    """

    # These describe the table that is being read. `_open` sets them at each header.
    _block: Block
    """The titles and labelled values above the table's header."""
    _rows: list[SheetLine]
    """The table's rows so far. This is the same list as its segment's `lines`."""
    _kinds: LineKinds
    """Tells the table's rows from its other lines."""
    _required_cells: Callable[[list[Cell]], tuple[Cell, ...]]
    """Picks out the cells of a line that a row must fill."""
    _totals: totals.Totals

    def __init__(
        self,
        sheet: Sheet,
        candidates: Sequence[Vocabulary],
        scopes: Scopes,
        names: Sequence[LooseText] = (),
        given_elsewhere: Collection[str] = (),
    ) -> None:
        """Prepare to scan a sheet.

        `candidates` are the tables that the sheet may hold, the likeliest first. `names` are the
        names of the sheet and of its file, which are read as titles. `given_elsewhere` are the
        columns that the main table may lack, because other tables give their values.
        """
        self.sheet = sheet
        self.tables = scopes.tables
        self.candidates = candidates
        self.scopes = scopes
        self.names = names
        self.given_elsewhere = given_elsewhere
        self.segments: list[Segment] = []
        self.examples: list[LooseText] = []
        """The rows that start with the word `Example`, as a blank form's sample row does."""
        self.loose_texts: list[LooseText] = []
        self._pending: list[SheetLine] = []
        """The lines since the last row. They may yet prove to be the next table's titles."""
        self._after_gap = False
        """Whether a blank line has come since the last row."""
        self._in_unknown_table = False
        """Whether the scan is in a table that is none of the kit's. A blank line ends it."""
        self._sheet_wide_values: dict[str, Cell] = {}
        """The values, by column, that also apply to the later tables on this sheet.

        If `Market: EU` stands above `Lot: L-1`, the market also applies to the table of lot L-2.
        """
        self._unit = re.compile(rf"[(\[]?({self.tables.unit})[)\]]?", re.I)

    def run(self) -> Self:
        """Look for the first header, and then read the rest of the sheet."""
        lines = iter(self.sheet.lines)
        for number, cells in lines:
            has_too_many_titles = len(self._pending) > MOST_TITLE_ROWS
            if has_too_many_titles:
                break  # So much text has come with no header that the sheet holds no table.
            if joined(cells) and not self._open_if_header(number, cells):
                self._pending.append((number, cells))
            if self.segments:
                self._read_rows(lines)  # This takes all the remaining lines.
                break
        return self

    def _read_rows(self, lines: Iterator[SheetLine]) -> None:
        """Read all the lines after the first header.

        Nearly every line of a large table is a plain row, so a quick test spares those the slow
        `_classify`.
        """
        distinct = set(chain.from_iterable(cells for _, cells in self.sheet.lines))
        texts = (cell for cell in distinct if isinstance(cell, str))
        suspect_cells = set(filter(self._may_mark_a_non_row, texts))
        for number, cells in lines:
            follows_a_row = not (self._after_gap or self._pending)
            is_plain_row = (
                follows_a_row
                and len(cells) == self._kinds.width
                and suspect_cells.isdisjoint(cells)
                and "" not in self._required_cells(cells)
            )
            if is_plain_row:
                self._rows.append((number, cells))
            else:
                self._classify(number, cells)
        self._close()
        self._make_pending_loose()
        self._require_whole_end()

    def _may_mark_a_non_row(self, cell: str) -> bool:
        """Whether a cell could be part of a sentence, a label, an example, a total or a header."""
        if not _LETTER.search(cell):
            return False
        if is_too_long_for_an_id(cell) or ":" in cell:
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

    def _open_if_header(self, number: int, cells: list[Cell]) -> bool:
        """Start a table if the line is a header, and return whether it is."""
        has_numbers = any(not isinstance(cell, str) or _NUMERIC.fullmatch(cell) for cell in cells)
        # Once a table has started, a line with a number in it is never taken for a header.
        if has_numbers and self.segments:
            return False
        matches = []
        for vocabulary in self.candidates:
            if match := self._as_header(vocabulary, number, cells):
                matches.append(match)
        if not matches:
            return False
        # The header with the most recognised headings wins, and the likelier table wins a tie.
        header, block = max(matches, key=lambda match: match.header.recognised)
        self._open(number, header, block)
        return True

    def _as_header(
        self, vocabulary: Vocabulary, number: int, cells: list[Cell]
    ) -> _HeaderMatch | None:
        """Read a line as one table's header, or return None if the line cannot be that header.

        The line is tried alone, and as the lower half of a header of two lines.
        """
        if not self._may_be_header(vocabulary, cells):
            return None
        above = self._pending[-MOST_TITLE_ROWS:]
        # Each layout is a pair: the headings, and the lines that are left above them as titles.
        layouts = [(cells, above)]
        if above:
            upper_number, upper_cells = above[-1]
            if upper_number == number - 1:
                two_line_layout = (stacked(upper_cells, cells, vocabulary), above[:-1])
                if _has_a_cell_merged_down(upper_cells, cells):
                    layouts.insert(0, two_line_layout)
                else:
                    layouts.append(two_line_layout)
        for headings, title_lines in layouts:
            block = Block.of(title_lines, vocabulary)
            header = self._header(vocabulary, headings, block, number)
            if header.recognised and not header.lacking and self._is_plausible(header):
                return _HeaderMatch(header, block)
        return None

    def _may_be_header(self, vocabulary: Vocabulary, cells: list[Cell]) -> bool:
        """Rule out, cheaply, most of the lines that cannot be this table's header."""
        has_a_heading = any(isinstance(cell, str) and vocabulary.knows(cell) for cell in cells)
        # A wide table has headings such as `Lunch free`. If they are split over two lines, this
        # lower line may have no known heading by itself.
        may_be_wide = vocabulary.table.form.wide and self._pending and len(set(cells)) > 1
        if not (has_a_heading or may_be_wide):
            return False
        # A line such as `Lot | Grower` could be two headings, or the label `Lot` with the value
        # `Grower`. If the sheet is most likely the table of details, which describes whole packets,
        # the line is taken for headings unless it has a digit or a colon.
        expects_details = vocabulary is self.candidates[0] and vocabulary.table.name == DETAILS
        if expects_details and not re.search(r"[\d:]", joined(cells)):
            return True
        # In every other case, a line that can be read as labels with their values is no header.
        is_labels_with_values = Block.holds_only_values(cells, vocabulary)
        return not is_labels_with_values

    def _header(
        self, vocabulary: Vocabulary, headings: Sequence[Cell], block: Block, number: int
    ) -> Header:
        """Make a header of these headings.

        A column that the headings lack may get its value from a label or title above them, from the
        name of the file or sheet, or from an earlier table on the sheet.
        """
        table = vocabulary.table
        constants = self._carried_over(vocabulary, block) | block.constants
        may_be_absent = self.given_elsewhere if table is self.tables.main else ()
        below = lines_below(self.sheet, number)
        header = Header(vocabulary, headings, constants, may_be_absent, self.sheet, below)
        # Titles can help only a header that lacks a column, and that has a known heading.
        if not header.lacking or not header.recognised:
            return header
        texts = [LooseText(TITLE, text, "") for _, text in block.texts]
        if supplied := self.scopes.supply(table, header.lacking, [*texts, *self.names]):
            header = Header(
                vocabulary, headings, constants | supplied, may_be_absent, self.sheet, below
            )
            header.assumed |= dict.fromkeys(supplied, "from a title or name")
        return header

    def _carried_over(self, vocabulary: Vocabulary, block: Block) -> dict[str, Cell]:
        """Return the labelled values that a table takes from the earlier tables of its sheet.

        A header that has nothing new above it only starts a new page, and keeps all the values of
        the table before. Otherwise only the sheet-wide values are kept.
        """
        if not self.segments or self.segments[-1].table is not vocabulary.table:
            return {}
        titles = {title.text for title in self.segments[0].titles}
        is_a_new_page = not block.constants and all(text in titles for _, text in block.texts)
        if is_a_new_page:
            return self.segments[-1].header.constants
        return self._sheet_wide_values

    def _is_plausible(self, header: Header) -> bool:
        """Return whether a header has enough of its table's headings to be believed.

        An unknown table may have the same column of ids, so that column alone proves little.
        """
        main = self.tables.main
        table = header.table
        is_likeliest = header.vocabulary is self.candidates[0]

        headings_needed = len(table.required)
        if not is_likeliest:
            headings_needed += 1  # A less likely table needs more evidence.
        # Two known headings are unlikely to be chance, so no table needs more than two.
        headings_needed = min(headings_needed, 2)
        headings_needed = min(headings_needed, len(header.headings))
        if len(header.columns) < headings_needed:
            return False

        # Headings that this table does not know, but the main table does, suggest that the
        # header is really the main table's.
        main_columns_seen: set[str] = set()
        for position in header.unknown:
            heading, _ = header.vocabulary.split_unit(header.headings[position])
            main_columns_seen.update(main.usual.get(heading_key(heading), ()))
        if table.name == DETAILS:
            # The main table may require columns about the whole packet, such as its id, and columns
            # about one line, such as `analyte`. A table of details has none of the second sort.
            line_columns = {slot.heading for slot in main.slots}
            required_line_columns = line_columns.intersection(main.required)
            return required_line_columns.isdisjoint(main_columns_seen)
        if is_likeliest:
            return True

        # Any table may have ids and notes, so a less likely table needs two other columns. It is
        # also ruled out if it has a column of packets' ids that only the main table knows.
        known_columns = {column.name for column in header.columns.values()}
        distinctive_columns = known_columns - {self.tables.key, NOTE}
        return len(distinctive_columns) > 1 and self.tables.key not in main_columns_seen

    def _open(self, number: int, header: Header, block: Block) -> None:
        """End the current table, and start a new one with this header and the block above it."""
        self._close()
        segment = Segment(self.sheet, header, number)
        for row, text in block.texts:
            place = self.sheet.place(row)
            if row in block.rows_of_data:
                self.loose_texts.append(LooseText(TEXT, text, place))
            else:
                segment.titles.append(block.as_title(row, text, place))
        segment.titles += self.names
        if self.segments and self.segments[-1].table is not header.table:
            self._sheet_wide_values = {}
        self._sheet_wide_values |= _values_before(self.tables.key, block)
        # The last pending lines are accounted for, since the block and the header were made from
        # them. Any earlier lines are too far above the header to be its titles.
        del self._pending[-MOST_TITLE_ROWS:]
        self._make_pending_loose()
        self._after_gap = False
        self._in_unknown_table = False
        self.segments.append(segment)
        self._block = block
        self._rows = segment.lines
        self._kinds = LineKinds(segment, self.tables)
        # If the table requires no column, a plain row must at least fill the first known column.
        self._required_cells = _getter_of_cells(self._kinds.required or list(header.columns)[:1])
        self._totals = totals.Totals(segment, self._kinds.id_position)

    def _close(self) -> None:
        """Finish the table that is being read, if there is one."""
        if not self.segments:
            return
        segment = self.segments[-1]
        # A header with no rows may really be a line of text, so its unknown words must be seen.
        if not segment.lines and segment.unknown:
            self.loose_texts.append(self._as_loose(segment.number, list(segment.header.headings)))
        finish(segment, self._block)

    # Other lines

    def _as_loose(self, number: int, cells: list[Cell], label: str = TEXT) -> LooseText:
        return LooseText(label, joined(cells), self.sheet.place(number))

    def _make_pending_loose(self) -> None:
        """Make loose text of the lines since the last row, which proved to be no table's titles."""
        for number, cells in self._pending:
            self.loose_texts.append(self._as_loose(number, cells))
        self._pending = []

    def _classify(self, number: int, cells: list[Cell]) -> None:
        """Take a line as a gap, units, a header, an example, a total, text or a row."""
        filled = [cell for cell in cells if cell != ""]
        if not filled:
            self._after_gap = True
            self._in_unknown_table = False
            return
        if not self._rows and self._take_if_units(cells):
            return
        if self._open_if_header(number, cells):
            return
        padding = [""] * (self._kinds.width - len(cells))
        row = [*cells, *padding]
        has_several_texts = len(set(filled)) > 1  # A lone `Total`, with no number, is only text.
        if self._kinds.is_foreign_header(filled):
            self._in_unknown_table = True
        if self._in_unknown_table:
            self._pending.append((number, cells))
        elif shown(filled[0]).lower() == "example":
            self.examples.append(self._as_loose(number, cells, TITLE))
        elif has_several_texts and (label := self._kinds.total_label(row)):
            if not self._totals.adds_up(row, label):
                self.loose_texts.append(self._as_loose(number, cells, "total that does not add up"))
        elif self._kinds.is_text(row, len(cells), after_gap=self._after_gap):
            self._pending.append((number, cells))
        else:
            self._add_row(number, row, len(cells))

    def _take_if_units(self, cells: list[Cell]) -> bool:
        """If the line holds only units, give them to the header. Return whether it did."""
        header = self.segments[-1].header
        texts = {}
        for position, cell in enumerate(cells):
            is_merged_down = position < len(header.headings) and cell == header.headings[position]
            if cell != "" and not is_merged_down:
                texts[position] = shown(cell)
        if len(texts) > 1 and squashed(texts.get(0)) in ("unit", "units"):
            del texts[0]  # This cell only labels the line.
        units = {}
        for position, text in texts.items():
            match = self._unit.fullmatch(text)
            if not match:
                return False
            unit = match[1]
            unit_in_heading = header.units.get(position)
            if unit_in_heading is not None and unit_in_heading != unit:
                return False
            units[position] = unit
        header.units.update(units)
        return bool(units)

    def _add_row(self, number: int, row: list[Cell], width: int) -> None:
        """Add a row to the table. `width` is the number of its cells before it was padded."""
        self._reopen_if_relabelled(number)
        self._make_pending_loose()
        self._after_gap = False
        segment = self.segments[-1]
        kinds = self._kinds
        if width > kinds.width:
            # The row has more cells than the header, perhaps because a comma was not quoted. That
            # is harmless if it only ends in empty cells, as the table's first row does.
            has_text_past_header = bool(joined(row[kinds.width :]))
            first_row_width = len(self._rows[0][1]) if self._rows else width
            is_wider_than_first_row = width > first_row_width
            if has_text_past_header or is_wider_than_first_row:
                segment.overlong.add(number)
        # A row that continues the row above takes from it the cells that were not repeated.
        if self._rows and kinds.continues(row):
            if kinds.has_only_notes(row):
                segment.remark_lines.add(number)
            _, above = self._rows[-1]
            for position in kinds.carried:
                if row[position] == "":
                    row[position] = above[position]
        self._rows.append((number, row))

    def _reopen_if_relabelled(self, number: int) -> None:
        """Start a table with the same headings, if a label such as `Lot: L-2` came between rows."""
        if not self._pending:
            return
        header = self.segments[-1].header
        block = Block.of(self._pending, header.vocabulary)
        has_only_earlier_labels = block.constants.keys() <= header.constants.keys()
        if block.constants and has_only_earlier_labels:
            # The new table has no header line, and line `number` is its first row. A header looks
            # at the lines below it, so it is given the line above that row.
            line_above = number - 1
            new_header = self._header(header.vocabulary, header.headings, block, line_above)
            if not new_header.lacking:
                new_header.units = header.units
                self._open(number, new_header, block)


def _getter_of_cells(positions: Sequence[int]) -> Callable[[list[Cell]], tuple[Cell, ...]]:
    """Return a fast function that gives a tuple of a line's cells at these positions."""
    if len(positions) == 1:
        return lambda cells: (cells[positions[0]],)  # `itemgetter` would give a bare cell.
    return itemgetter(*positions)


def _values_before(id_column: str, block: Block) -> dict[str, Cell]:
    """Return the labelled values that a block gives before it gives a packet's id."""
    values = {}
    for column, value in block.constants.items():
        if column == id_column:
            break
        values[column] = value
    return values


def _has_a_cell_merged_down(upper: list[Cell], lower: list[Cell]) -> bool:
    """Whether two lines have the same text in one column, as they do where a cell spans both."""
    return any(top != "" and top == bottom for top, bottom in zip(upper, lower, strict=False))


def lines_below(sheet: Sheet, number: int) -> list[SheetLine]:
    """Return a sample of the lines that follow the line with this number."""
    start = bisect_right(sheet.lines, number, key=itemgetter(0))
    return sheet.lines[start : start + SAMPLE_LINES]
