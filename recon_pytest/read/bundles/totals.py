"""Recognises rows of totals, and checks them against the rows above."""

import calendar
import re
from collections import defaultdict
from contextlib import suppress
from decimal import Decimal

from ...core import values
from ..containers.sheets import Cell, shown
from .rows import Segment

MOST_FAILURES = 20
"""Each failure walks the whole table, so after these no more totals are tried."""
TOTAL = re.compile(r"\b(?:sub-?)?totals?\b", re.I)
_PLAIN_WORDS = {
    *"total totals subtotal subtotals sub grand for of all wk".split(),
    *"day daily week weekly month monthly page site district".split(),
    *(name.lower() for name in (*calendar.month_name, *calendar.month_abbr)),
}


def _other_words(cell: Cell) -> set[str]:
    return set(re.findall(r"[^\W\d_]+", shown(cell).lower())) - _PLAIN_WORDS


def label_of(cells: list[Cell], is_whole: bool) -> Cell | None:
    """The cell that makes a row a total. In a whole row, "Total DDT" is only a name."""
    labels = (cell for cell in cells if isinstance(cell, str) and TOTAL.search(cell))
    return next((cell for cell in labels if not (is_whole and _other_words(cell))), None)


class Totals:
    def __init__(self, segment: Segment, key: int | None) -> None:
        self.segment, self.key = segment, key
        self._starts = {0}
        """The lines that follow an earlier total, where the rows of a subtotal may begin."""
        self._by_key: defaultdict[Cell, list[int]] = defaultdict(list)
        self._indexed = self._failures = 0

    def adds_up(self, cells: list[Cell], label: Cell) -> bool:
        """Whether the rows above account for every cell of this one."""
        lines, width = self.segment.lines, len(self.segment.header.headings)
        if any(cell != "" for cell in cells[width:]):
            return False
        figures, filters = {}, {}
        for position, cell in enumerate(cells[:width]):
            figure = None if position == self.key else self._figure(cell, position)
            if figure is not None:
                figures[position] = figure
            elif cell not in ("", "-", label):
                filters[position] = cell
        above = lines[-1][1] if lines else []
        names = (*self.segment.header.headings, *self.segment.table.aliases.values())
        known = {word for cell in (*above, *names) for word in _other_words(cell)}
        fits = self._failures < MOST_FAILURES
        fits = fits and _other_words(label) <= known and self._some_run_gives(figures, filters)
        self._failures += not fits
        self._starts.add(len(lines))
        return fits

    def _some_run_gives(self, figures: dict[int, Decimal], filters: dict[int, Cell]) -> bool:
        lines = self.segment.lines
        indexes: range | list[int] = range(len(lines))
        if self.key in filters and self.key is not None:
            for index in range(self._indexed, len(lines)):
                self._by_key[lines[index][1][self.key]].append(index)
            self._indexed, indexes = len(lines), self._by_key[filters[self.key]]
        sums, matched = dict.fromkeys(figures, Decimal(0)), False
        for index in reversed(indexes):
            cells = lines[index][1]
            if all(cells[position] == cell for position, cell in filters.items()):
                matched = True
                for position in sums:
                    sums[position] += self._figure(cells[position], position) or 0
            may_start = matched and (index in self._starts or index == indexes[0])
            if may_start and all(
                _rounds_to(sums[position], figures[position]) for position in sums
            ):
                return True
        return False

    def _figure(self, cell: Cell, position: int) -> Decimal | None:
        if not isinstance(cell, str):
            return cell if isinstance(cell, Decimal) else None
        mark = self.segment.settled(position, values.decimal_mark, self.segment.settings.decimal)
        with suppress(ValueError):
            return values.NUMBER_READERS[mark](cell)
        with suppress(ValueError):
            return Decimal(values.count(cell))
        return None


def _rounds_to(exact: Decimal, stated: Decimal) -> bool:
    return 2 * abs(exact - stated) <= Decimal(1).scaleb(min(0, int(stated.as_tuple().exponent)))
