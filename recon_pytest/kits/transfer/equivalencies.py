"""The table of equivalencies, by course. An entry may go on over several rows."""

import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise

from recon_pytest import source_of

from . import cells
from .tables import EquivalencyRow

_GOES_ON = re.compile(r"(?:and|or|&|\+) ", re.I)
_IS_UNFINISHED = re.compile(r" (?:and|or|&|\+)$", re.I)


@dataclass
class Entry:
    rows: list[EquivalencyRow]

    @property
    def first(self) -> EquivalencyRow:
        return self.rows[0]

    @property
    def written(self) -> str:
        """Its courses, as one cell would give them."""
        text = self.first.course
        for row in self.rows[1:]:
            text += f" {row.course}" if _joins(text, row.course) else f"; {row.course}"
        return text

    def doubt(self) -> str | None:
        """Why it cannot be applied as it stands."""
        texts = [self.written, *self.first.target, *self.first.and_course, *self.first.or_course]
        if mark := cells.mark_in(" ".join(texts)):
            return f"its equivalency is marked {mark}, which is a condition"
        if not self.first.target or _GOES_ON.match(self.written):
            return "its equivalency has no target, or is the end of another"
        for above, row in pairwise(self.rows):
            if not _joins(above.course, row.course):
                return f"{source_of(row)} has no target, so it may go with the row above"
            if row.target not in ([], self.first.target):
                return f"{source_of(row)} goes on from the row above, with another target"
        return None

    def sending_courses(self) -> list[list[str]]:
        """Its alternatives, over all the columns that are mapped to them."""
        row = self.first
        with source_of(row).blaming("course"):
            also = list(map(cells.one_code, row.and_course))
            others = [option for text in row.or_course for option in cells.alternatives(text)]
            return [*([*option, *also] for option in cells.alternatives(self.written)), *others]

    def targets(self) -> list[str]:
        with source_of(self.first).blaming("target"):
            options = (option for text in self.first.target for option in cells.alternatives(text))
            return [target for option in options for target in option]


def _joins(above: str, below: str) -> bool:
    return bool(_IS_UNFINISHED.search(above) or _GOES_ON.match(below))


def _continues(above: EquivalencyRow, row: EquivalencyRow) -> bool:
    is_same_college = row.institution in ("", above.institution)
    return is_same_college and (_joins(above.course, row.course) or not row.target)


def by_course(rows: list[EquivalencyRow]) -> dict[str, list[Entry]]:
    entries: list[Entry] = []
    for row in rows:
        if entries and _continues(entries[-1].rows[-1], row):
            entries[-1].rows.append(row)
        else:
            entries.append(Entry([row]))
    found = defaultdict(list)
    for entry in entries:
        text = ";".join([entry.written, *entry.first.and_course, *entry.first.or_course])
        for course in cells.courses_named(text):
            found[course].append(entry)
    return found
