"""A shared table whose title names a period serves that period, and no other."""

import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from functools import cached_property

from .rows import Segment
from .tables import Table
from .wording import DATE

_YEARS = re.compile(r"(?<!\d)(20\d\d)(?:[-–/](?:20)?(\d\d))?(?!\d)")
_SEASON = re.compile(r"\b(?:fall|autumn|spring|summer|winter)\b")


def _years(title: str) -> set[int]:
    """`2018-19` has two. A whole date has none, since it says only when the table was made."""
    found = set()
    for year, end in _YEARS.findall(DATE.sub(" ", title)):
        found.add(int(year))
        if end and 2000 + int(end) == int(year) + 1:
            found.add(int(year) + 1)
    return found


def _period(title: str) -> frozenset[object]:
    return frozenset([*_years(title), *_SEASON.findall(title.lower())])


class Periods:
    def __init__(self, segments: Sequence[Segment]) -> None:
        self.segments = segments

    def is_in_doubt(self, table: Table, title: str) -> bool:
        """Whether a title may be for another time than some packet's."""
        if not (table.is_shared and _period(title)):
            return False
        named, own = _years(title), self._of_packets
        is_past = bool(named and own) and max(named) < max(own)
        is_to_come = len(named) > 1 and bool(own) and min(named) > min(own)
        return is_past or is_to_come or table in self._kept_by_period

    @cached_property
    def _of_packets(self) -> set[int]:
        texts: set[str] = set()
        for segment in (each for each in self.segments if not each.table.is_shared):
            for column, slot in segment.table.slot_of.items():
                if (slot.type is date or slot.column.dated) and column in segment.header.given:
                    texts |= segment.values(column)
        return set(map(int, re.findall(r"\b20\d\d\b", " ".join(texts))))

    @cached_property
    def _kept_by_period(self) -> set[Table]:
        """Those whose parts are titled for different periods."""
        periods = defaultdict(set)
        for segment in self.segments:
            if own := frozenset().union(*(_period(title.text) for title in segment.titles)):
                periods[segment.table].add(own)
        return {table for table, found in periods.items() if len(found) > 1}
