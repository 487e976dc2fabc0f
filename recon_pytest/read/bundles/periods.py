"""Tells when a shared table's title, such as `Limits 2019`, may not fit the packets' dates."""

import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from functools import cached_property

from .rows import Segment
from .tables import Table
from .wording import DATE

_YEARS = re.compile(r"(?<!\d)(20\d\d)(?:[-–/](?:20)?(\d\d))?(?!\d)")
"""Matches `2018`, `2018-19` or `2018/2019`. It captures `2018`, and `19` if there is an end."""
_SEASON = re.compile(r"\b(?:fall|autumn|spring|summer|winter)\b")


def _years(title: str) -> set[int]:
    """Returns the years that a title names, of which `2018-19` has two.

    A whole date does not count, since it says only when the table was made.
    """
    years = set()
    for year, end in _YEARS.findall(DATE.sub(" ", title)):
        years.add(int(year))
        if end and 2000 + int(end) == int(year) + 1:
            years.add(int(year) + 1)
    return years


def _period(title: str) -> frozenset[object]:
    return frozenset([*_years(title), *_SEASON.findall(title.lower())])


class Periods:
    """Compares the periods in the titles of a bundle's tables with the dates of its packets."""

    def __init__(self, segments: Sequence[Segment]) -> None:
        self.segments = segments

    def is_in_doubt(self, table: Table, title: str) -> bool:
        """Whether a title may be for another time than some packet's."""
        if not (table.is_shared and _period(title)):
            return False
        if table in self._split_by_period:
            return True
        title_years = _years(title)
        if not (title_years and self._years_of_packets):
            return False
        is_past = max(title_years) < max(self._years_of_packets)
        # A single later year may say only when the table was made. A span says when it holds.
        is_to_come = len(title_years) > 1 and min(title_years) > min(self._years_of_packets)
        return is_past or is_to_come

    @cached_property
    def _years_of_packets(self) -> set[int]:
        texts: set[str] = set()
        for segment in self.segments:
            if segment.table.is_shared:
                continue
            for column, slot in segment.table.slot_of.items():
                if slot.type is date or slot.column.dated:
                    texts |= segment.values(column)
        return set(map(int, re.findall(r"\b20\d\d\b", " ".join(texts))))

    @cached_property
    def _split_by_period(self) -> set[Table]:
        """The tables that appear under titles of several periods, such as 2025 and 2026."""
        by_table = defaultdict(set)
        for segment in self.segments:
            period: frozenset[object] = frozenset()
            for title in segment.titles:
                period |= _period(title.text)
            if period:
                by_table[segment.table].add(period)
        return {table for table, periods in by_table.items() if len(periods) > 1}
