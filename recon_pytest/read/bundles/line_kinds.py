"""Tells a table's rows from the totals and the text that stand among them."""

import re
from collections.abc import Iterable

from ...core.values import squashed
from ..containers.sheets import Cell, joined, shown
from . import totals
from .blocks import LABELLED
from .rows import Segment
from .tables import NOTE, Tables

LONGEST_ID = 6
"""The most words in an id. A longer cell in the column of ids is a sentence."""


def _are_filled(row: list[Cell], positions: Iterable[int]) -> bool:
    return all(row[position] != "" for position in positions)


def _are_empty(row: list[Cell], positions: Iterable[int]) -> bool:
    return all(row[position] == "" for position in positions)


def _has_digits(cells: list[Cell]) -> bool:
    return bool(re.search(r"\d", joined(cells)))


class LineKinds:
    """Tells what kind each line under one header is. Its lists hold the positions of columns."""

    def __init__(self, segment: Segment, tables: Tables) -> None:
        header = segment.header
        table = segment.table
        self.segment = segment
        self._position_of = {
            column.name: n for n, column in header.columns.items() if not column.fixed
        }
        self.width = len(header.headings)
        self.key = self._position_of.get(tables.key)

        of_the_packet = []
        if not table.is_shared:
            of_the_packet.append(tables.key)
        if table is tables.main:
            of_the_packet += (slot.heading for slot in table.details)
        required = list(table.required)
        if joined_by := table.form.joined_by:
            of_the_packet.append(joined_by)
            if joined_by not in self._position_of:
                required.append(tables.key)

        self.required = self._positions(required)
        self.describing = self._positions(of_the_packet)
        """The columns that are about the whole packet, which a continuation row leaves blank."""
        needed = self._positions(name for name in of_the_packet if name in table.required)
        self.identifying = needed or self.describing
        """The columns that are all blank in a continuation row."""
        carried = table.having(lambda slot: slot.column.carried)
        self.carried = [*self.describing, *self._positions(carried)]
        """The columns whose blanks a continuation row fills from the row above."""
        self.content = [position for position in header.columns if position not in self.describing]
        """The columns that are about one row, and not the whole packet."""
        self.notes = [n for n, column in header.columns.items() if column.name == NOTE]

    def _positions(self, names: Iterable[str]) -> list[int]:
        return [self._position_of[name] for name in names if name in self._position_of]

    def _outside_notes(self, row: list[Cell]) -> list[Cell]:
        return ["" if position in self.notes else cell for position, cell in enumerate(row)]

    def continues(self, row: list[Cell]) -> bool:
        """Whether the line leaves its packet's cells blank, to mean "as above"."""
        return bool(self.identifying) and _are_empty(row, self.identifying)

    def has_only_notes(self, row: list[Cell]) -> bool:
        return _are_empty(self._outside_notes(row), self.content)

    def is_foreign_header(self, filled: list[Cell]) -> bool:
        """Whether the line heads a table that is none of the kit's."""
        knows = self.segment.header.vocabulary.knows
        headings = sum(isinstance(cell, str) and knows(cell) for cell in set(filled))
        return headings > 2 and not _has_digits(filled)

    def total_label(self, row: list[Cell]) -> Cell | None:
        """The cell that makes the line a total, if it is one."""
        of_the_row = (position for position in self.required if position not in self.describing)
        is_continued = _are_filled(row, of_the_row) and _are_empty(row, self.identifying)
        is_a_whole_row = is_continued or _are_filled(row, self.required)
        return totals.label_of(self._outside_notes(row), is_a_whole_row)

    def is_text(self, row: list[Cell], width: int, *, after_gap: bool) -> bool:
        """Whether a line is text, such as a footnote. `width` is its length before padding."""
        filled = [cell for cell in row if cell != ""]
        continues = self.continues(row)
        is_whole = _are_filled(row, self.required)
        if continues and self.segment.lines and not after_gap:
            return False
        if self._has_an_id(row):
            return False
        if self._is_one_text(filled, is_whole):
            # Alone in a column of notes, it is a note of the packet above.
            return not continues or _are_empty(row, self.notes)
        if self._is_labelled(filled[0], is_apart=after_gap and not is_whole):
            return True
        if self.key is not None and shown(row[self.key]).count(" ") >= LONGEST_ID:
            return True
        if is_whole or continues:
            return after_gap and len(filled) <= 2 and self._is_unlike_rows(row)
        if after_gap and self._starts_unlike_rows(row):
            return True  # as `Evaluator | A. Person` does
        # What is left lacks a needed cell. As a row, it will refuse its packet.
        if width < self.width or not squashed(shown(filled[0])):
            return True
        return _are_empty(row, self.content) and not self._names_its_packet(row)

    def _is_one_text(self, filled: list[Cell], is_whole: bool) -> bool:
        """Whether it has a single text, perhaps merged across, in a table that needs more."""
        is_a_short_row = is_whole and len(filled) <= 2 and len(self.required) <= 1
        return len(set(filled)) == 1 and not is_a_short_row

    def _is_labelled(self, first: Cell, *, is_apart: bool) -> bool:
        """Whether it starts as `Lot: L-2` or `Evaluator: A. Person` does."""
        labelled = LABELLED.fullmatch(shown(first))
        if not labelled:
            return False
        label, value = labelled.groups()
        return is_apart or not value or self.segment.header.vocabulary.knows(label)

    def _has_an_id(self, row: list[Cell]) -> bool:
        """Return whether a line's id differs from that of the row above only in its digits.

        Such a line is a row, however little else it holds.
        """
        is_merged = len(set(row) - {""}) < len(row) - row.count("")
        if self.key is None or not self.segment.lines or is_merged:
            return False
        _, above = self.segment.lines[-1]
        shape = re.sub(r"\d+", "0", shown(row[self.key]))
        return "0" in shape and shape == re.sub(r"\d+", "0", shown(above[self.key]))

    def _names_its_packet(self, row: list[Cell]) -> bool:
        """Whether it has an id, and every other needed detail, such as a crop and a date."""
        needed = (position for position in self.required if position in self.describing)
        return len(self.describing) > 1 and _are_filled(row, needed)

    def _starts_unlike_rows(self, row: list[Cell]) -> bool:
        """Whether its first cell has words alone, where that of the row above had a number."""
        if not self.segment.lines or row[0] == "":
            return False
        _, above = self.segment.lines[-1]
        return _has_digits(above[:1]) and not _has_digits(row[:1])

    def _is_unlike_rows(self, row: list[Cell]) -> bool:
        """Whether it has words alone, where the row above had numbers outside its notes."""
        if not self.segment.lines:
            return False
        _, above = self.segment.lines[-1]
        return not _has_digits(row) and _has_digits(self._outside_notes(above)[1:])
