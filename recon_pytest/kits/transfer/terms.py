"""Academic terms. Calendars differ, so a term is known only to lie within a range of months."""

import re
from contextlib import suppress
from datetime import date
from typing import NamedTuple

_TERM = re.compile(
    r"(wi(?:nter)?|sp(?:ring)?|su(?:mmer)?|au(?:tumn)?|fa(?:ll)?)"
    r"(?: term| semester| quarter)?(?: of)?"
    r"[ ,-]*(?:20|['’])?(\d\d)",
    re.I,
)
_YEAR_FIRST = re.compile(r"(\d{4})[ ,-]*([a-z]+)", re.I)
_MONTHS = {"winter": (1, 3), "spring": (1, 6), "summer": (5, 8), "autumn": (8, 12)}
_SEASONS = {name[:2]: name for name in _MONTHS} | {"fa": "autumn"}


class Term(NamedTuple):
    """Terms sort in the order in which they are taught."""

    year: int
    months: tuple[int, int]
    season: str

    @classmethod
    def of(cls, text: str) -> "Term":
        swapped = _YEAR_FIRST.fullmatch(text)
        found = _TERM.fullmatch(f"{swapped[2]} {swapped[1]}" if swapped else text)
        if not found:
            raise ValueError(f"{text!r} is not a term such as 'Spring 2026'")
        season = _SEASONS[found[1][:2].lower()]
        return cls(2000 + int(found[2]), _MONTHS[season], season)

    @classmethod
    def on(cls, day: date) -> "Term":
        season = "spring" if day.month < 6 else "summer" if day.month < 8 else "autumn"
        return cls(day.year, _MONTHS[season], season)

    def __str__(self) -> str:
        return f"{self.season.title()} {self.year}"

    def is_from(self, start: "Term | date") -> bool:
        """Whether it is `start` or later. A day within the term does not settle that."""
        if isinstance(start, Term):
            return start <= self
        opens = date(self.year, self.months[0], 1)
        if opens < start and (start.year, start.month) <= (self.year, self.months[1]):
            raise ValueError(f"{start} falls within {self}")
        return start <= opens

    def is_until(self, end: "Term | date") -> bool:
        """Whether it is `end` or earlier."""
        if isinstance(end, Term):
            return self <= end
        if date(self.year, self.months[0], 1) <= end < date(self.year, self.months[1] - 1, 1):
            raise ValueError(f"{end} falls within {self}")
        return date(self.year, self.months[0], 1) <= end


def term_or_day(text: str) -> Term | date:
    with suppress(ValueError):
        return date.fromisoformat(text)
    return Term.of(text)
