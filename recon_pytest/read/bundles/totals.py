"""Recognises rows of totals, and checks them against the rows above."""

import calendar
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal

from ...core import values
from ..containers.sheets import Cell, shown
from .rows import Segment

MOST_FAILURES = 20
"""After this many wrong totals, the rest count as wrong too, since checking them is slow."""
TOTAL = re.compile(r"\b(?:sub-?)?totals?\b", re.I)
_WORDS_OF_TOTALS = {
    *"total totals subtotal subtotals sub grand for of all wk".split(),
    *"day daily week weekly month monthly page site district".split(),
    *(name.lower() for name in (*calendar.month_name, *calendar.month_abbr)),
}


def _other_words(cell: Cell) -> set[str]:
    """Return a cell's words, except for those that are usual in the label of a total."""
    return set(re.findall(r"[^\W\d_]+", shown(cell).lower())) - _WORDS_OF_TOTALS


def label_of(cells: list[Cell], is_whole: bool) -> Cell | None:
    """Return the cell that makes a row a total, or None if the row is no total.

    `is_whole` says that the row has every required cell. In such a row, a cell with other words,
    such as `Total DDT`, is only a name.
    """
    for cell in cells:
        if isinstance(cell, str) and TOTAL.search(cell):
            is_only_a_name = is_whole and _other_words(cell)
            if not is_only_a_name:
                return cell
    return None


class Totals:
    """Checks the totals of one table, while its lines are read."""

    def __init__(self, segment: Segment, id_position: int | None) -> None:
        """`id_position` is the position of the packets' ids, if the table has them."""
        self.segment = segment
        self.id_position = id_position
        self._starts = {0}
        """The lines that follow an earlier total, where the rows of a subtotal may begin."""
        self._lines_by_id: defaultdict[Cell, list[int]] = defaultdict(list)
        self._indexed = 0
        """How many lines `_lines_by_id` covers."""
        self._failures = 0

    def adds_up(self, cells: list[Cell], label: Cell) -> bool:
        """Whether the rows above account for every cell of this total."""
        width = len(self.segment.header.headings)
        if any(cell != "" for cell in cells[width:]):
            return False
        numbers = {}
        filters = {}  # A subtotal for one meal, say, is of the rows that have that meal.
        for position, cell in enumerate(cells[:width]):
            number = None if position == self.id_position else self._number(cell, position)
            if number is not None:
                numbers[position] = number
            elif cell not in ("", "-", label):
                filters[position] = cell
        is_right = (
            self._failures < MOST_FAILURES
            and self._says_nothing_new(label)
            and self._last_rows_add_up(numbers, filters)
        )
        if not is_right:
            self._failures += 1
        self._starts.add(len(self.segment.lines))
        return is_right

    def _says_nothing_new(self, label: Cell) -> bool:
        """Whether a total's label has only words of the row above, or of the table's headings."""
        segment = self.segment
        cells: list[Cell] = [*segment.header.headings, *segment.table.aliases.values()]
        if segment.lines:
            _, above = segment.lines[-1]
            cells += above
        known = set()
        for cell in cells:
            known |= _other_words(cell)
        return _other_words(label) <= known

    def _last_rows_add_up(self, numbers: dict[int, Decimal], filters: dict[int, Cell]) -> bool:
        """Return whether the last rows add up to a total's numbers, which are given by position.

        Only rows that have the cells in `filters` count. The sum may start at the first row, or
        just after any earlier total.
        """
        indexes = self._lines_to_add(filters)
        sums = dict.fromkeys(numbers, Decimal(0))
        has_rows = False
        for index in reversed(indexes):
            _, cells = self.segment.lines[index]
            if all(cells[position] == cell for position, cell in filters.items()):
                has_rows = True
                for position in sums:
                    sums[position] += self._number(cells[position], position) or 0
            may_start = has_rows and (index in self._starts or index == indexes[0])
            if may_start and all(map(_rounds_to, sums.values(), numbers.values())):
                return True
        return False

    def _lines_to_add(self, filters: dict[int, Cell]) -> Sequence[int]:
        """Return the indexes of the lines that a total may cover: one packet's, or else all."""
        lines = self.segment.lines
        if self.id_position is None or self.id_position not in filters:
            return range(len(lines))
        for index in range(self._indexed, len(lines)):
            _, cells = lines[index]
            self._lines_by_id[cells[self.id_position]].append(index)
        self._indexed = len(lines)
        return self._lines_by_id[filters[self.id_position]]

    def _number(self, cell: Cell, position: int) -> Decimal | None:
        if not isinstance(cell, str):
            return cell if isinstance(cell, Decimal) else None
        mark = self.segment.way_of_writing(
            position, values.decimal_mark, self.segment.settings.decimal
        )
        with suppress(ValueError):
            return values.NUMBER_READERS[mark](cell)
        with suppress(ValueError):
            return Decimal(values.count(cell))
        return None


def _rounds_to(exact: Decimal, stated: Decimal) -> bool:
    """Whether a sum is the stated total, to as many decimals as that is written with."""
    exponent = min(0, int(stated.as_tuple().exponent))
    last_place = Decimal(1).scaleb(exponent)
    return 2 * abs(exact - stated) <= last_place
