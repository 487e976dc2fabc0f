"""Days, months and wide headings, as worksheets and point-of-sale exports write them."""

import calendar
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from itertools import product
from typing import Any

from recon_pytest import CellText, values

from .models import TOTAL

MEALS = {
    "breakfast": "breakfasts, bkfst",
    "lunch": "lunches",
    "snack": "snacks, afterschool snack, afterschool snacks, PM snack",
    "supper": "suppers, dinner",
}
KINDS = {"free": "F", "reduced": "reduced price, red, redc, R", "paid": "full price, P"}
CLOSED = (
    r"(?:no school|(?:school )?closed|(?:\w+ )?(?:holiday|break|vacation)|snow day|weekend"
    r"|no (?:meals|service)|in-?service(?: day)?|(?:teacher )?work ?day|pd day)\.?"
)
ENROLLMENT = "eligible, enrolled, enrolment, eligible students, approved students"


@dataclass(frozen=True)
class Day:
    """A day's cell, which may need its month to be understood."""

    text: str
    whole: date | None = None
    problem: Any = field(default=None, compare=False)
    """The ValueError that says why it is no whole date."""

    def within(self, month: str | None) -> date:
        """The month settles a day's number, or `9/1/2026`."""
        if self.whole:
            return self.whole
        year = (month or "")[:4]
        spellings = (
            f"{month}-{self.text:0>2}",
            self.text,
            f"{self.text}/{year}",
            f"{self.text}-{year}",
        )
        for spelling, order in product(spellings, ("day-first", "month-first")) if month else ():
            with suppress(ValueError):
                if f"{(day := values.day(spelling, order)):%Y-%m}" == month:
                    return day
        raise self.problem or ValueError(f"{self.text!r} is not a day")


def day(cell: CellText) -> Day:
    try:
        return Day(cell.text, cell.day(cell.text))
    except ValueError as error:
        return Day(cell.text, problem=error)


def month(cell: CellText) -> str:
    with suppress(ValueError):
        return values.month(cell.text)
    return f"{cell.day(cell.text):%Y-%m}"


def weekday(cell: CellText) -> int:
    text = cell.text.lower().rstrip(".")
    for number, name in enumerate(calendar.day_name):
        if len(text) > 1 and name.lower().startswith(text):
            return number
    raise ValueError(f"{cell.text!r} is not a day of the week")


def is_open(cell: CellText) -> bool:
    if re.fullmatch(
        r"(?:school|serving|instruction(?:al)?|regular|full|half) day|open", cell.text, re.I
    ):
        return True
    return not re.fullmatch(CLOSED, cell.text, re.I) and values.yes_or_no(cell.text)


def _take(words: list[str], choices: Mapping[str, str]) -> str | None:
    """Removes the words that spell one of the choices, and gives that choice."""
    for length in (2, 1):
        for start in range(len(words)):
            for choice, others in choices.items():
                if "".join(words[start : start + length]) in map(
                    values.squashed, [choice, *others.split(",")]
                ):
                    del words[start : start + length]
                    return choice
    return None


def wide_count(heading: str) -> dict[str, str] | None:
    """Reads "Lunch free", "Total breakfast", or a day."""
    if re.fullmatch(r"\d\d?|\d+[-/.]\w+(?:[-/.]\d+)?", heading):
        return {"column": "count", "date": heading}
    words = re.findall(r"[^\W_]+", heading.lower())
    meal, column = _take(words, MEALS), _take(words, KINDS | {TOTAL: "", "adult": "adults"})
    return (
        {"column": column, "meal": meal} if meal and column and words in ([], ["meals"]) else None
    )


def wide_claim(heading: str) -> dict[str, str] | None:
    """Reads "Lunch free", "Lunch days", "Total lunches" and "Free eligible"."""
    words = re.findall(r"[^\W_]+", heading.lower())
    fixed = {"meal": _take(words, MEALS), "category": _take(words, KINDS)}
    columns = {
        TOTAL: "total meals",
        "claimed": "meals, served",
        "days": "",
        "enrollment": ENROLLMENT,
    }
    column = _take(words, columns) or ("claimed" if fixed["category"] else None)
    named = {name: value for name, value in fixed.items() if value}
    return {"column": column, **named} if column and named and not words else None
