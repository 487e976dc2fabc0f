"""Accounts for every line of a sheet: as a header, a row, a title, a total, or loose text."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from operator import itemgetter
from typing import NamedTuple

from ...core.errors import InputError
from ...core.values import squashed
from . import totals
from .headers import IGNORE, Header, Vocabulary, stacked
from .rows import Segment
from .sheets import MOST_TITLE_ROWS, Cell, Sheet, SheetLine, Unclear, shown
from .tables import NOTE, Tables

_LABELLED = re.compile(r"([^:\d][^:]{0,39}): ?(.*)")
_NUMERIC = re.compile(r"[<>≤]? ?\d[\d.,/ -]*")
_FRACTION = re.compile(r"[<>≤]? ?\d{1,3}[.,]\d+")
_FIGURE = re.compile(rf"\d{{1,3}}|{_FRACTION.pattern}")
_MERGED = "it is merged, so it could count once or for each cell: unmerge it, and fill each in"
LONGEST_ID = 6
"""In words. More than that in the column of ids is a sentence."""


class Loose(NamedTuple):
    """Text that is in no row of a table."""

    label: str
    text: str
    place: str


def joined(cells: Sequence[Cell]) -> str:
    """A merged cell fills its whole range, and is given once."""
    filled = [shown(cell) for cell in cells if cell != ""]
    return " | ".join(text for n, text in enumerate(filled) if not n or text != filled[n - 1])


def _is_data(cells: Sequence[Cell], vocabulary: Vocabulary) -> bool:
    """Whether a line above a header has a figure that no label explains, as a stray row does."""
    filled = [shown(cell) for cell in dict.fromkeys(cells) if cell != ""]
    figure = _FIGURE if len(filled) > 2 else _FRACTION  # "Page | 2" is only a title
    return any(
        figure.fullmatch(text) and not (before.endswith(":") or vocabulary.knows(before))
        for before, text in pairwise(filled)
    )


class Block:
    """The lines above a header. `Lot: L-1` gives a column, and the rest is a title."""

    def __init__(self, lines: Sequence[SheetLine], vocabulary: Vocabulary) -> None:
        self.constants: dict[str, Cell] = {}
        self.unknown: list[tuple[int, str, str]] = []
        self.texts: list[tuple[int, str]] = []
        self.rows_of_data = {number for number, cells in lines if _is_data(cells, vocabulary)}
        labelled = []
        for number, cells in lines:
            for label, value in self._pairs(
                list(dict.fromkeys(c for c in cells if c != "")), vocabulary
            ):
                column = vocabulary.column_for(label) if label else None
                if column == IGNORE or (label and not column and vocabulary.ignores(label)):
                    continue
                if column and self.constants.setdefault(column, value) == value:
                    continue
                if label:
                    labelled.append((number, label, shown(value)))
                else:
                    self.texts.append((number, shown(value)))
        if self.constants:
            self.unknown = labelled
        else:
            self.texts += [(number, f"{label}: {value}") for number, label, value in labelled]

    @classmethod
    def holds_only_values(cls, cells: list[Cell], vocabulary: Vocabulary) -> bool:
        """Whether a line is labels with their values, as `Lot | L-1 | Crop | Pears` is."""
        pairs = cls._pairs([cell for cell in cells if cell != ""], vocabulary)
        return all(label and not vocabulary.knows(shown(value)) for label, value in pairs)

    @staticmethod
    def _pairs(cells: list[Cell], vocabulary: Vocabulary) -> Iterator[tuple[str, Cell]]:
        """Each value with its label, or with none."""
        while cells:
            cell = cells.pop(0)
            found = _LABELLED.fullmatch(cell) if isinstance(cell, str) else None
            if found and found[2]:
                yield found[1], found[2]
            elif cells and (found or (isinstance(cell, str) and vocabulary.knows(cell))):
                yield shown(cell).rstrip(": "), cells.pop(0)
            else:
                yield "", cell


class Scan:
    """Reads one sheet. `candidates` are the tables that it may hold, the likeliest first."""

    def __init__(self, sheet: Sheet, tables: Tables, candidates: Sequence[Vocabulary]) -> None:
        self.sheet, self.tables, self.candidates = sheet, tables, candidates
        self.segments: list[Segment] = []
        self.titles: list[Loose] = []
        self.loose: list[Loose] = []
        self._between: list[SheetLine] = []
        self._unit = re.compile(rf"[(\[]?({tables.unit})[)\]]?", re.I)
        self._gap = self._lost = False
        lines = iter(sheet.lines)
        for number, cells in lines:
            if number > MOST_TITLE_ROWS and len(self._between) > MOST_TITLE_ROWS:
                return
            if joined(cells) and not self._opens_table(number, cells):
                self._between.append((number, cells))
            if self.segments:
                break
        if self.segments:
            self._read(lines)

    def _read(self, lines: Iterator[SheetLine]) -> None:
        distinct = {cell for _, cells in self.sheet.lines for cell in cells}
        special = {cell for cell in distinct if isinstance(cell, str) and self._is_special(cell)}
        for number, cells in lines:
            plain = len(cells) == self._width and not (self._gap or self._between)
            if plain and special.isdisjoint(cells) and "" not in self._essentials(cells):
                self._rows.append((number, cells))
            else:
                self._sort(number, cells)
        self._close()
        self._check_end()

    def _is_special(self, cell: str) -> bool:
        """Whether a line with this cell may be anything but a row."""
        if not re.search(r"[^\W\d_]", cell):
            return False
        is_long = cell.count(" ") >= LONGEST_ID or ":" in cell
        is_heading = any(each.knows(cell) for each in self.candidates)
        return is_long or is_heading or cell.lower() == "example" or bool(totals.TOTAL.search(cell))

    # Headers

    def _opens_table(self, number: int, cells: list[Cell]) -> bool:
        if any(not isinstance(c, str) or _NUMERIC.fullmatch(c) for c in cells) and self.segments:
            return False
        readings = [each for v in self.candidates if (each := self._as_header(v, number, cells))]
        if not readings:
            return False
        header, block = max(readings, key=lambda each: each[0].recognised)
        self._close()
        segment = Segment(self.sheet, header, number)
        place = self.sheet.place
        segment.remarks = [(f"column {label}", text, place(n)) for n, label, text in block.unknown]
        titles = {title.text for title in self.titles}
        for row, text in block.texts:
            if not (self.segments or row in block.rows_of_data):
                self.titles.append(Loose("title", text, place(row)))
            elif text not in titles:
                self.loose.append(Loose("text", text, place(row)))
        self._open(segment, block)
        return True

    def _as_header(
        self, vocabulary: Vocabulary, number: int, cells: list[Cell]
    ) -> tuple[Header, Block] | None:
        above = self._between[-MOST_TITLE_ROWS:]
        is_known = any(isinstance(cell, str) and vocabulary.knows(cell) for cell in cells)
        if not (is_known or (vocabulary.table.form.wide and above)):
            return None
        if Block.holds_only_values(cells, vocabulary):
            return None
        ways = [(cells, above)]
        if above and above[-1][0] == number - 1:
            upper = above[-1][1]
            ways.append((stacked(upper, cells, vocabulary), above[:-1]))
            if any(top == bottom != "" for top, bottom in zip(upper, cells, strict=False)):
                ways.reverse()  # a heading is merged down both rows
        for headings, lines in ways:
            block = Block(lines, vocabulary)
            last = self.segments[-1] if self.segments else None
            carried = last.header.constants if last and last.table is vocabulary.table else {}
            header = Header(vocabulary, headings, block.constants or carried)
            is_whole = header.recognised and not header.lacking
            if is_whole and self._is_plausible(header):
                return header, block
        return None

    def _is_plausible(self, header: Header) -> bool:
        """A table with a column of ids is no shared table, whatever else it has."""
        key, main = self.tables.key, self.tables.main
        ids = (h for n, h in enumerate(header.headings) if n in header.unknown)
        names_packets = any(key in main.usual.get(squashed(heading), ()) for heading in ids)
        has_columns = len(header.columns) > 1 or len(header.headings) == 1
        return has_columns and (header.vocabulary is self.candidates[0] or not names_packets)

    def _open(self, segment: Segment, block: Block) -> None:
        """Starts a table. Lines that its block did not take are loose."""
        self.loose += (self._as_loose(*line) for line in self._between[:-MOST_TITLE_ROWS])
        self._between, self._gap, self._lost = [], False, False
        self.segments.append(segment)
        self._block, self._rows = block, segment.lines
        columns, table = segment.header.columns, segment.table
        at = {column.name: n for n, column in columns.items() if not column.fixed}
        self._width, self._key = len(segment.header.headings), at.get(self.tables.key)
        describing = (
            [self.tables.key, *table.describing] if not self.tables.is_shared(table) else []
        )
        self._describing = [at[name] for name in describing if name in at]
        self._identifying = [
            at[name] for name in describing if name in at and name in table.required
        ] or self._describing
        carried = table.having(lambda slot: slot.column.carried)
        self._carried = [*self._describing, *(at[name] for name in carried if name in at)]
        self._required = [at[name] for name in table.required if name in at]
        self._content = [n for n in columns if n not in self._describing]
        self._notes = [n for n, column in columns.items() if column.name == NOTE]
        first = self._required[0] if self._required else next(iter(columns))
        self._essentials = itemgetter(first, first, *self._required)
        self._totals = totals.Totals(segment, self._key)

    def _close(self) -> None:
        """Ends a table: its codes are translated, and its block is held against its columns."""
        if not self.segments:
            return
        segment = self.segments[-1]
        unmergeable = segment.table.having(lambda slot: slot.column.summed)
        for position, column in segment.header.columns.items():
            if codes := segment.settings.values.get(column.name):
                meanings = {code.casefold(): meaning for code, meaning in codes.items()}
                for _, cells in segment.lines:
                    cells[position] = meanings.get(
                        shown(cells[position]).casefold(), cells[position]
                    )
            if column.name in unmergeable and self.sheet.merged:
                for number, cells in segment.lines:
                    if (number, position) in self.sheet.merged:
                        cells[position] = Unclear(shown(cells[position]), _MERGED)
            stated = shown(self._block.constants.get(column.name, ""))
            own = (squashed(shown(cells[position])) for _, cells in segment.lines)
            if stated and column.name != NOTE and any(c not in ("", squashed(stated)) for c in own):
                where = self.sheet.place(segment.number)
                segment.remarks.append(("text above", f"{column.name}: {stated}", where))

    def _check_end(self) -> None:
        self.loose += (self._as_loose(*line) for line in self._between)
        number, cells = self.sheet.lines[-1]
        is_row = self._rows and self._rows[-1][0] == number
        if self.sheet.cut_short and is_row and len(cells) < self._width:
            raise InputError("the last row is short: is the file cut off?", number, self.sheet.file)

    # Other lines

    def _as_loose(self, number: int, cells: list[Cell], label: str = "text") -> Loose:
        return Loose(label, joined(cells), self.sheet.place(number))

    def _sort(self, number: int, cells: list[Cell]) -> None:
        filled = [cell for cell in cells if cell != ""]
        if not filled:
            self._gap, self._lost = True, False
            return
        if (not self._rows and self._takes_units(cells)) or self._opens_table(number, cells):
            return
        row = [*cells, *[""] * (self._width - len(cells))]
        is_whole = all(row[position] != "" for position in self._required)
        vocabulary = self.segments[-1].header.vocabulary
        headings = sum(isinstance(cell, str) and vocabulary.knows(cell) for cell in set(filled))
        if headings > 2 and not re.search(r"\d", joined(cells)):
            self._lost = True  # the header of a table that is none of the kit's
        if self._lost:
            self._between.append((number, cells))
        elif shown(filled[0]).lower() == "example":
            self.titles.append(self._as_loose(number, cells, "title"))
        elif (label := self._total_label(row, is_whole)) and len(set(filled)) > 1:
            if not self._totals.adds_up(row, label):
                self.loose.append(self._as_loose(number, cells, "total that does not add up"))
        elif self._is_text(row, filled, len(cells)):
            self._between.append((number, cells))
        else:
            self._add_row(number, row, len(cells))

    def _total_label(self, row: list[Cell], is_whole: bool) -> Cell | None:
        outside_notes = ["" if n in self._notes else cell for n, cell in enumerate(row)]
        is_continued = all(row[n] != "" for n in self._required if n not in self._describing)
        is_continued &= all(row[n] == "" for n in self._identifying)
        return totals.label_of(outside_notes, is_whole or is_continued)

    def _takes_units(self, cells: list[Cell]) -> bool:
        header = self.segments[-1].header
        merged_down = dict(enumerate(header.headings))
        own = {n: shown(c) for n, c in enumerate(cells) if c not in ("", merged_down.get(n))}
        found = {n: self._unit.fullmatch(text) for n, text in own.items()}
        if len(found) > 1 and squashed(own.get(0)) in ("unit", "units"):
            del found[0]
        units = {position: unit[1] for position, unit in found.items() if unit}
        if (
            not units
            or len(units) < len(found)
            or any(header.units.get(n) not in (None, u) for n, u in units.items())
        ):
            return False
        header.units.update(units)
        return True

    def _is_text(self, row: list[Cell], filled: list[Cell], width: int) -> bool:
        first, vocabulary = shown(filled[0]), self.segments[-1].header.vocabulary
        continues = self._continues(row)
        if continues and self._rows and not self._gap:
            return False
        is_whole = all(row[position] != "" for position in self._required)
        if len(set(filled)) == 1 and (len(filled) > 2 or not is_whole or len(self._required) > 1):
            return not (continues and any(row[n] != "" for n in self._notes))
        label = _LABELLED.fullmatch(first)
        if label and (not label[2] or vocabulary.knows(label[1])):
            return True
        if self._key is not None and shown(row[self._key]).count(" ") >= LONGEST_ID:
            return True
        if is_whole or continues:
            return self._gap and len(filled) <= 2 and self._is_unlike_rows(row)
        has_content = any(row[n] != "" for n in self._content)
        return (
            width < self._width or not squashed(first) or not (has_content or self._is_dated(row))
        )

    def _continues(self, row: list[Cell]) -> bool:
        return bool(self._identifying) and all(row[n] == "" for n in self._identifying)

    def _is_dated(self, row: list[Cell]) -> bool:
        return bool(self._describing[1:]) and all(
            row[n] != "" for n in self._required if n in self._describing
        )

    def _is_unlike_rows(self, row: list[Cell]) -> bool:
        """Whether it has words alone, where the rows above had figures outside their notes."""
        above = (
            [cell for n, cell in enumerate(self._rows[-1][1]) if n not in self._notes]
            if self._rows
            else []
        )
        return not re.search(r"\d", joined(row)) and bool(re.search(r"\d", joined(above[1:])))

    def _add_row(self, number: int, row: list[Cell], width: int) -> None:
        self.loose += (self._as_loose(*line) for line in self._between)
        self._between, self._gap = [], False
        segment = self.segments[-1]
        if width > self._width:
            usual = len(self._rows[0][1]) if self._rows else width
            if any(cell != "" for cell in row[self._width :]) or width > usual:
                segment.overlong.add(number)
        if self._rows and self._continues(row):
            above = self._rows[-1][1]
            only_notes = all(row[n] == "" for n in self._content if n not in self._notes)
            for position in (n for n in self._carried if row[n] == ""):
                row[position] = above[position]
            if only_notes:
                segment.remark_lines.add(number)
        self._rows.append((number, row))
