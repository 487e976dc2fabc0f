"""Academic terms. Calendars differ, so a term is known only to lie within a range of months."""

import re
from contextlib import suppress
from datetime import date
from typing import NamedTuple

_TERM = re.compile(
    r"(?P<season>wi(?:nter)?|sp(?:ring)?|su(?:mmer)?|au(?:tumn)?|fa(?:ll)?)"
    r"(?: term| semester| quarter)?(?: of)?"
    r"[ ,-]*(?:20|['’])?(?P<year>\d\d)",
    re.I,
)
_YEAR_FIRST = re.compile(r"(?P<year>\d{4})[ ,-]*(?P<season>[a-z]+)", re.I)
_MONTHS = {"winter": (1, 3), "spring": (1, 6), "summer": (5, 8), "autumn": (8, 12)}
"""The first and the last month in which each season may be taught."""
_SEASONS = {"wi": "winter", "sp": "spring", "su": "summer", "au": "autumn", "fa": "autumn"}


class Term(NamedTuple):
    """One season of one year. Terms sort in the order in which they are taught."""

    year: int
    months: tuple[int, int]
    season: str

    @classmethod
    def of(cls, text: str) -> "Term":
        """Reads a term such as `Fall 2025`, `FA25` or `2025 Fall`, or raises ValueError."""
        season_first = text
        if year_first := _YEAR_FIRST.fullmatch(text):
            season_first = f"{year_first['season']} {year_first['year']}"
        match = _TERM.fullmatch(season_first)
        if not match:
            raise ValueError(f"{text!r} is not a term such as 'Spring 2026'")
        season = _SEASONS[match["season"][:2].lower()]
        return cls(2000 + int(match["year"]), _MONTHS[season], season)

    @classmethod
    def on(cls, day: date) -> "Term":
        """Gives the term that a day most likely falls in."""
        if day.month < 6:
            season = "spring"
        elif day.month < 8:
            season = "summer"
        else:
            season = "autumn"
        return cls(day.year, _MONTHS[season], season)

    def __str__(self) -> str:
        return f"{self.season.title()} {self.year}"

    @property
    def first_month(self) -> int:
        return self.months[0]

    @property
    def last_month(self) -> int:
        return self.months[1]

    @property
    def first_day(self) -> date:
        return date(self.year, self.first_month, 1)

    def is_from(self, start: "Term | date") -> bool:
        """Whether the term is `start` or later.

        Raises ValueError if `start` is a day in the middle of the term, which leaves it unclear.
        """
        if isinstance(start, Term):
            return start <= self
        if start <= self.first_day:
            return True
        if (start.year, start.month) <= (self.year, self.last_month):
            raise ValueError(f"{start} falls within {self}")
        return False

    def is_until(self, end: "Term | date") -> bool:
        """Whether the term is `end` or earlier.

        Raises ValueError if `end` is a day in the middle of the term, which leaves it unclear.
        """
        if isinstance(end, Term):
            return self <= end
        if end < self.first_day:
            return False
        # A day in the last two months is taken as the day on which the term ended.
        start_of_last_two_months = date(self.year, self.last_month - 1, 1)
        if end < start_of_last_two_months:
            raise ValueError(f"{end} falls within {self}")
        return True


def term_or_day(text: str) -> Term | date:
    """Reads a term, or a day that is written as YYYY-MM-DD. Raises ValueError if it is neither."""
    with suppress(ValueError):
        return date.fromisoformat(text)
    return Term.of(text)
