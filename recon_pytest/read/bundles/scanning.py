"""Accounts for every line of a sheet: as a header, a row, a title, a total, or loose text."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import takewhile
from operator import itemgetter
from typing import NamedTuple, Self

from ...core.errors import InputError
from ...core.values import heading_key, squashed
from ..containers.sheets import MOST_TITLE_ROWS, Cell, Sheet, SheetLine, Unclear, joined, shown
from . import totals
from .blocks import LABELLED, Block
from .headers import Header, Vocabulary, stacked
from .marks import Loose
from .rows import Segment
from .scopes import Scopes
from .tables import DETAILS, NOTE, PREFIX, Tables

_NUMERIC = re.compile(r"[<>≤]? ?\d[\d.,/ -]*")
_MERGED = "it is merged, so it could count once or for each cell: unmerge it, and fill each in"
LONGEST_ID = 6
"""In words. More than that in the column of ids is a sentence."""


class Positions(NamedTuple):
    """Where a table's columns stand, by what each tells about a line."""

    width: int
    key: int | None
    describing: list[int]
    """About the whole packet, so that a continuation row leaves them blank."""
    identifying: list[int]
    carried: list[int]
    required: list[int]
    content: list[int]
    notes: list[int]

    @classmethod
    def of(cls, header: Header, tables: Tables) -> "Positions":
        columns, table = header.columns, header.table
        at = {column.name: n for n, column in columns.items() if not column.fixed}

        def of(names: Iterable[str]) -> list[int]:
            return [at[name] for name in names if name in at]

        details = [slot.heading for slot in table.details if table is tables.main]
        about = (
            [] if table.is_shared else [tables.key, *details, *filter(None, [table.form.joined_by])]
        )
        describing = of(about)
        return cls(
            width=len(header.headings),
            key=at.get(tables.key),
            describing=describing,
            identifying=of(name for name in about if name in table.required) or describing,
            carried=[*describing, *of(table.having(lambda slot: slot.column.carried))],
            required=of(
                [
                    *table.required,
                    *(
                        [tables.key]
                        if table.form.joined_by and table.form.joined_by not in at
                        else []
                    ),
                ]
            ),
            content=[n for n in columns if n not in describing],
            notes=[n for n, column in columns.items() if column.name == NOTE],
        )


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
        self.sheet, self.tables, self.candidates = sheet, scopes.tables, candidates
        self.scopes, self.names, self.joined = scopes, names, joined
        self.segments: list[Segment] = []
        self.examples: list[Loose] = []
        self.loose: list[Loose] = []
        self._between: list[SheetLine] = []
        self._unit = re.compile(rf"[(\[]?({self.tables.unit})[)\]]?", re.I)
        self._gap = self._lost = False
        self._general: dict[str, Cell] = {}
        """What the first block says before it names a packet, which holds for the later ones."""

    def run(self) -> Self:
        lines = iter(self.sheet.lines)
        for number, cells in lines:
            if number > MOST_TITLE_ROWS and len(self._between) > MOST_TITLE_ROWS:
                break
            if joined(cells) and not self._opens_table(number, cells):
                self._between.append((number, cells))
            if self.segments:
                self._read(lines)
        return self

    def _read(self, lines: Iterator[SheetLine]) -> None:
        distinct = {cell for _, cells in self.sheet.lines for cell in cells}
        special = {cell for cell in distinct if isinstance(cell, str) and self._is_special(cell)}
        for number, cells in lines:
            plain = len(cells) == self._at.width and not (self._gap or self._between)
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
        self._open(number, *max(readings, key=lambda each: each[0].recognised))
        return True

    def _as_header(
        self, vocabulary: Vocabulary, number: int, cells: list[Cell]
    ) -> tuple[Header, Block] | None:
        above = self._between[-MOST_TITLE_ROWS:]
        is_known = any(isinstance(cell, str) and vocabulary.knows(cell) for cell in cells)
        if not (is_known or (vocabulary.table.form.wide and above and len(set(cells)) > 1)):
            return None
        is_a_list = vocabulary is self.candidates[0] and vocabulary.table.name == DETAILS
        may_be_labels = not is_a_list or re.search(r"[\d:]", joined(cells))
        if may_be_labels and Block.holds_only_values(cells, vocabulary):
            return None
        ways = [(cells, above)]
        if above and above[-1][0] == number - 1:
            upper = above[-1][1]
            ways.append((stacked(upper, cells, vocabulary), above[:-1]))
            if any(top == bottom != "" for top, bottom in zip(upper, cells, strict=False)):
                ways.reverse()  # a heading is merged down both rows
        for headings, lines in ways:
            block = Block.of(lines, vocabulary)
            header = self._header(vocabulary, headings, block)
            if header.recognised and not header.lacking and self._is_plausible(header):
                return header, block
        return None

    def _header(self, vocabulary: Vocabulary, headings: Sequence[Cell], block: Block) -> Header:
        """What its own line lacks may be in its block, its titles or the block before."""
        table, last = vocabulary.table, self.segments[-1] if self.segments else None
        constants = block.constants
        if last and last.table is table:
            is_a_new_page = not constants and all(text in self._titles for _, text in block.texts)
            constants = (last.header.constants if is_a_new_page else self._general) | constants
        joined = self.joined if table is self.tables.main else ()
        header = Header(vocabulary, headings, constants, joined)
        if header.lacking and header.recognised:
            texts = [*(Loose("title", text, "") for _, text in block.texts), *self.names]
            if supplied := self.scopes.supply(table, header.lacking, texts):
                return Header(vocabulary, headings, {**constants, **supplied}, joined)
        return header

    @property
    def _titles(self) -> set[str]:
        return {title.text for title in self.segments[0].titles} if self.segments else set()

    def _is_plausible(self, header: Header) -> bool:
        """Headings alone must make it this table, and not an unknown one with the same ids."""
        main, table = self.tables.main, header.table
        if len(header.columns) < min(
            2,
            len(header.headings),
            len(table.required) + (header.vocabulary is not self.candidates[0]),
        ):
            return False
        bare = (header.vocabulary.split_unit(header.headings[n])[0] for n in header.unknown)
        others = [main.usual.get(heading_key(heading), ()) for heading in bare]
        if table.name == DETAILS:
            of_lines = {slot.heading for slot in main.slots if slot.heading in main.required}
            return not any(of_lines.intersection(each) for each in others)
        if header.vocabulary is self.candidates[0]:
            return True
        own = {column.name for column in header.columns.values()} - {self.tables.key, NOTE}
        return len(own) > 1 and not any(self.tables.key in each for each in others)

    def _open(self, number: int, header: Header, block: Block) -> None:
        """Starts a table. Lines that its block did not take are loose."""
        self._close()
        segment = Segment(self.sheet, header, number)
        for row, text in block.texts:
            label = f"column {block.labels[text]}" if text in block.labels else "title"
            if row in block.rows_of_data:
                self.loose.append(Loose("text", text, self.sheet.place(row)))
            else:
                segment.titles.append(
                    Loose(label, text, self.sheet.place(row), is_column=text in block.labels)
                )
        segment.titles += self.names
        if not self.segments:
            self._general = dict(
                takewhile(lambda pair: pair[0] != self.tables.key, block.constants.items())
            )
        self.loose += (self._as_loose(*line) for line in self._between[:-MOST_TITLE_ROWS])
        self._between, self._gap, self._lost = [], False, False
        self.segments.append(segment)
        self._block, self._rows, self._at = block, segment.lines, Positions.of(header, self.tables)
        first = self._at.required[0] if self._at.required else next(iter(header.columns))
        self._essentials = itemgetter(first, first, *self._at.required)
        self._totals = totals.Totals(segment, self._at.key)

    def _close(self) -> None:
        """Ends a table: its codes are translated, and its block is held against its columns."""
        if not self.segments:
            return
        segment = self.segments[-1]
        if not segment.lines and segment.unknown:  # it may be a band over the next header
            self.loose.append(self._as_loose(segment.number, list(segment.header.headings)))
        _join_parts(segment)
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
        if self.sheet.cut_short and is_row and len(cells) < self._at.width:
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
        row = [*cells, *[""] * (self._at.width - len(cells))]
        is_whole = all(row[position] != "" for position in self._at.required)
        vocabulary = self.segments[-1].header.vocabulary
        headings = sum(isinstance(cell, str) and vocabulary.knows(cell) for cell in set(filled))
        if headings > 2 and not re.search(r"\d", joined(cells)):
            self._lost = True  # the header of a table that is none of the kit's
        if self._lost:
            self._between.append((number, cells))
        elif shown(filled[0]).lower() == "example":
            self.examples.append(self._as_loose(number, cells, "title"))
        elif (label := self._total_label(row, is_whole)) and len(set(filled)) > 1:
            if not self._totals.adds_up(row, label):
                self.loose.append(self._as_loose(number, cells, "total that does not add up"))
        elif self._is_text(row, filled, len(cells)):
            self._between.append((number, cells))
        else:
            self._add_row(number, row, len(cells))

    def _total_label(self, row: list[Cell], is_whole: bool) -> Cell | None:
        outside_notes = ["" if n in self._at.notes else cell for n, cell in enumerate(row)]
        is_continued = all(row[n] != "" for n in self._at.required if n not in self._at.describing)
        is_continued &= all(row[n] == "" for n in self._at.identifying)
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
        if self._has_an_id(row):
            return False
        is_whole = all(row[position] != "" for position in self._at.required)
        if len(set(filled)) == 1 and (
            len(filled) > 2 or not is_whole or len(self._at.required) > 1
        ):
            return not (continues and any(row[n] != "" for n in self._at.notes))
        label = LABELLED.fullmatch(first)
        if label and (not label[2] or vocabulary.knows(label[1])):
            return True
        if self._at.key is not None and shown(row[self._at.key]).count(" ") >= LONGEST_ID:
            return True
        if is_whole or continues:
            return self._gap and len(filled) <= 2 and self._is_unlike_rows(row)
        has_content = any(row[n] != "" for n in self._at.content)
        return (
            width < self._at.width
            or not squashed(first)
            or not (has_content or self._is_dated(row))
        )

    def _continues(self, row: list[Cell]) -> bool:
        return bool(self._at.identifying) and all(row[n] == "" for n in self._at.identifying)

    def _has_an_id(self, row: list[Cell]) -> bool:
        """Whether it starts as the row above does, so that it is a row, however little it holds."""
        if (
            self._at.key is None
            or not self._rows
            or len(set(row) - {""}) < len(row) - row.count("")
        ):
            return False
        ours, above = (
            re.sub(r"\d+", "0", shown(each[self._at.key])) for each in (row, self._rows[-1][1])
        )
        return ours == above and "0" in ours

    def _is_dated(self, row: list[Cell]) -> bool:
        return bool(self._at.describing[1:]) and all(
            row[n] != "" for n in self._at.required if n in self._at.describing
        )

    def _is_unlike_rows(self, row: list[Cell]) -> bool:
        """Whether it has words alone, where the rows above had figures outside their notes."""
        above = (
            [cell for n, cell in enumerate(self._rows[-1][1]) if n not in self._at.notes]
            if self._rows
            else []
        )
        return not re.search(r"\d", joined(row)) and bool(re.search(r"\d", joined(above[1:])))

    def _add_row(self, number: int, row: list[Cell], width: int) -> None:
        self._reopen(number)
        self.loose += (self._as_loose(*line) for line in self._between)
        self._between, self._gap = [], False
        segment = self.segments[-1]
        if width > self._at.width:
            usual = len(self._rows[0][1]) if self._rows else width
            if any(cell != "" for cell in row[self._at.width :]) or width > usual:
                segment.overlong.add(number)
        if self._rows and self._continues(row):
            above = self._rows[-1][1]
            only_notes = all(row[n] == "" for n in self._at.content if n not in self._at.notes)
            for position in (n for n in self._at.carried if row[n] == ""):
                row[position] = above[position]
            if only_notes:
                segment.remark_lines.add(number)
        self._rows.append((number, row))

    def _reopen(self, number: int) -> None:
        """A label between the rows, such as `Lot: L-2`, starts a table with the same headings."""
        header = self.segments[-1].header
        block = Block.of(self._between, header.vocabulary) if self._between else Block()
        if block.constants and block.constants.keys() <= header.constants.keys():
            again = self._header(header.vocabulary, header.headings, block)
            if not again.lacking:
                again.units = header.units
                self._open(number, again, block)


def _join_parts(segment: Segment) -> None:
    """A subject is put before a course's number, and not before a code that has its own."""
    header = segment.header
    at = {column.name: n for n, column in header.columns.items()}
    prefixes = {
        n: at.get(name.removesuffix(PREFIX)) for name, n in at.items() if name.endswith(PREFIX)
    }
    for _, cells in segment.lines if prefixes or header.parts else ():
        for later, first in header.parts.items():
            cells[first] = f"{shown(cells[first])} {shown(cells[later])}".strip()
        for first, whole in prefixes.items():
            if whole is not None and shown(cells[whole])[:1].isdigit():
                cells[whole] = f"{shown(cells[first])} {shown(cells[whole])}".strip()
