"""Tells a table's rows from the totals and the text that stand among them."""

import re
from collections.abc import Iterable

from ...core.values import squashed
from ..containers.sheets import Cell, joined, shown
from . import totals
from .blocks import LABELLED
from .rows import Segment
from .tables import NOTE, Tables

MOST_WORDS_IN_AN_ID = 6
"""The most words in an id. A longer cell in the column of ids is a sentence."""


def _are_filled(row: list[Cell], positions: Iterable[int]) -> bool:
    return all(row[position] != "" for position in positions)


def _are_empty(row: list[Cell], positions: Iterable[int]) -> bool:
    return all(row[position] == "" for position in positions)


def is_too_long_for_an_id(text: str) -> bool:
    word_count = text.count(" ") + 1
    return word_count > MOST_WORDS_IN_AN_ID


def _has_digits(cells: list[Cell]) -> bool:
    return bool(re.search(r"\d", joined(cells)))


class LineKinds:
    """Tells what kind each line under one header is. Its lists hold the positions of columns.

    A continuation row is a row that leaves its packet's id and details blank, to mean "as above".
    """

    def __init__(self, segment: Segment, tables: Tables) -> None:
        header = segment.header
        table = segment.table
        self.segment = segment
        self._position_of = {
            column.name: n for n, column in header.columns.items() if not column.fixed
        }
        self.width = len(header.headings)
        self.id_position = self._position_of.get(tables.key)

        packet_column_names = []
        if not table.is_shared:
            packet_column_names.append(tables.key)
        if table is tables.main:
            packet_column_names += (slot.heading for slot in table.details)
        required = list(table.required)
        # Some tables may name a place, such as an orchard's block, where others have an id.
        if joined_by := table.form.joined_by:
            packet_column_names.append(joined_by)
            if joined_by not in self._position_of:
                required.append(tables.key)

        self.required = self._positions(required)
        """The columns that a row must fill."""
        self.packet_columns = self._positions(packet_column_names)
        """The columns that are about the whole packet, such as its id and its crop."""
        needed = self._positions(name for name in packet_column_names if name in table.required)
        self.blank_if_continued = needed or self.packet_columns
        """The columns that must all be blank for a line to be a continuation row."""
        carried = table.having(lambda slot: slot.column.carried)
        self.carried = [*self.packet_columns, *self._positions(carried)]
        """The columns whose blanks a continuation row fills from the row above."""
        self.row_columns = [
            position for position in header.columns if position not in self.packet_columns
        ]
        """The columns that are about one row, and not the whole packet."""
        self.notes = [n for n, column in header.columns.items() if column.name == NOTE]

    def _positions(self, names: Iterable[str]) -> list[int]:
        return [self._position_of[name] for name in names if name in self._position_of]

    def _outside_notes(self, row: list[Cell]) -> list[Cell]:
        return ["" if position in self.notes else cell for position, cell in enumerate(row)]

    def continues(self, row: list[Cell]) -> bool:
        """Whether the line leaves its packet's cells blank, to mean "as above"."""
        return bool(self.blank_if_continued) and _are_empty(row, self.blank_if_continued)

    def has_only_notes(self, row: list[Cell]) -> bool:
        return _are_empty(self._outside_notes(row), self.row_columns)

    def is_foreign_header(self, filled: list[Cell]) -> bool:
        """Whether the line heads a table that is none of the kit's."""
        knows = self.segment.header.vocabulary.knows
        headings = sum(isinstance(cell, str) and knows(cell) for cell in set(filled))
        return headings > 2 and not _has_digits(filled)

    def total_label(self, row: list[Cell]) -> Cell | None:
        """Return the cell, such as `Subtotal`, that makes the line a total, or else None."""
        required_of_a_continuation = (n for n in self.required if n not in self.packet_columns)
        has_row_cells = _are_filled(row, required_of_a_continuation)
        is_a_whole_continuation = has_row_cells and _are_empty(row, self.blank_if_continued)
        is_a_whole_row = is_a_whole_continuation or _are_filled(row, self.required)
        return totals.label_of(self._outside_notes(row), is_a_whole_row)

    def is_text(self, row: list[Cell], width: int, *, after_gap: bool) -> bool:
        """Whether a line is text, such as a footnote, and not a row.

        `width` is the line's length before padding. `after_gap` says that a blank line has come
        since the last row.
        """
        filled = [cell for cell in row if cell != ""]
        continues = self.continues(row)
        has_required_cells = _are_filled(row, self.required)

        # A continuation right under a row, and a line with an id, are rows whatever else they hold.
        if continues and self.segment.lines and not after_gap:
            return False
        if self._has_an_id(row):
            return False

        if self._is_one_text(filled, has_required_cells):
            # A text that is alone in a column of notes is a row: a note of the packet above.
            return not continues or _are_empty(row, self.notes)
        if self._is_labelled(filled[0], is_apart=after_gap and not has_required_cells):
            return True
        # A sentence in the column of ids is no id.
        if self.id_position is not None and is_too_long_for_an_id(shown(row[self.id_position])):
            return True

        # A line that could be a row is text only if it stands apart, is short and has no number.
        if has_required_cells or continues:
            return after_gap and len(filled) <= 2 and self._lacks_the_numbers(row)

        # The line lacks a required cell. If it is taken for a row, it will refuse its packet.
        if after_gap and self._lacks_the_leading_number(row):
            return True  # as in `Evaluator | A. Person`
        # A line is text if it is shorter than the header, or starts with a bare sign such as `*`.
        if width < self.width or not squashed(shown(filled[0])):
            return True
        # A line with only some of a packet's details, and nothing of a row, is text too.
        return _are_empty(row, self.row_columns) and not self._names_its_packet(row)

    def _is_one_text(self, filled: list[Cell], has_required_cells: bool) -> bool:
        """Whether a line has a single text, perhaps merged across, although a row needs more."""
        is_a_short_row = has_required_cells and len(filled) <= 2 and len(self.required) <= 1
        return len(set(filled)) == 1 and not is_a_short_row

    def _is_labelled(self, first: Cell, *, is_apart: bool) -> bool:
        """Whether a line's first cell is a label, and not a row's cell with a colon in it.

        A label is a known heading, as in `Lot: L-2`, or has nothing after its colon. Any other
        label, as in `Evaluator: A. Person`, counts only if the line `is_apart` from the rows.
        """
        labelled = LABELLED.fullmatch(shown(first))
        if not labelled:
            return False
        label, value = labelled.groups()
        return is_apart or not value or self.segment.header.vocabulary.knows(label)

    def _has_an_id(self, row: list[Cell]) -> bool:
        """Return whether a line's id differs from that of the row above only in its digits."""
        # A text that is merged across the line is repeated in its cells, and is no id.
        repeats_a_cell = len(set(row) - {""}) < len(row) - row.count("")
        if self.id_position is None or not self.segment.lines or repeats_a_cell:
            return False
        _, above = self.segment.lines[-1]
        around_digits = re.split(r"\d+", shown(row[self.id_position]))
        has_digits = len(around_digits) > 1
        return has_digits and around_digits == re.split(r"\d+", shown(above[self.id_position]))

    def _names_its_packet(self, row: list[Cell]) -> bool:
        """Whether a line has an id and every required detail, in a table that has details."""
        needed = (position for position in self.required if position in self.packet_columns)
        return len(self.packet_columns) > 1 and _are_filled(row, needed)

    def _lacks_the_leading_number(self, row: list[Cell]) -> bool:
        """Whether a line's first cell has no digit, although that of the row above has one."""
        if not self.segment.lines or row[0] == "":
            return False
        _, above = self.segment.lines[-1]
        return _has_digits(above[:1]) and not _has_digits(row[:1])

    def _lacks_the_numbers(self, row: list[Cell]) -> bool:
        """Whether a line has no digit, although the row above has one in its values.

        The first cell and the notes of the row above are not counted as values.
        """
        if not self.segment.lines:
            return False
        _, above = self.segment.lines[-1]
        return not _has_digits(row) and _has_digits(self._outside_notes(above)[1:])
