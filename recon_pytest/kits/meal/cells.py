"""Reads days, months and wide headings, as worksheets and point-of-sale exports write them."""

import calendar
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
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
_OPEN = r"(?:school|serving|instruction(?:al)?|regular|full|half) day|open"

# The columns that a wide heading may name, each with its other spellings.
_COUNT_COLUMNS = KINDS | {TOTAL: "", "adult": "adults"}
_CLAIM_COLUMNS = {
    TOTAL: "total meals",
    "claimed": "meals, served",
    "days": "",
    "enrollment": ENROLLMENT,
}


@dataclass(frozen=True)
class Day:
    """A day's cell, which may need its month to be understood."""

    text: str
    whole: date | None = None
    problem: Any = field(default=None, compare=False)
    """The ValueError that says why the text is not a whole date."""

    def within(self, month: str | None) -> date:
        """Gives the date. The month, as YYYY-MM, completes `14` or `9/14`, and settles `9/1/26`."""
        if self.whole:
            return self.whole
        if month:
            day = _day_in_month(self.text, month)
            if day:
                return day
        raise self.problem or ValueError(f"{self.text!r} is not a day")


def _day_in_month(text: str, month: str) -> date | None:
    """Gives the first reading of a partial or ambiguous date that falls in the month."""
    year = month[:4]
    completions = (f"{month}-{text:0>2}", text, f"{text}/{year}", f"{text}-{year}")
    for completion in completions:
        for order in ("day-first", "month-first"):
            try:
                day = values.day(completion, order)
            except ValueError:
                continue
            if f"{day:%Y-%m}" == month:
                return day
    return None


def day(cell: CellText) -> Day:
    """Reads a day. One that is not a whole date is kept, since its row may give the month."""
    try:
        return Day(cell.text, cell.day(cell.text))
    except ValueError as error:
        return Day(cell.text, problem=error)


def month(cell: CellText) -> str:
    """Reads a month, or the month of a whole date, and gives it as YYYY-MM."""
    with suppress(ValueError):
        return values.month(cell.text)
    return f"{cell.day(cell.text):%Y-%m}"


def weekday(cell: CellText) -> int:
    """Reads a day of the week from its first two or more letters. Monday is 0."""
    text = cell.text.lower().rstrip(".")
    for number, name in enumerate(calendar.day_name):
        if len(text) > 1 and name.lower().startswith(text):
            return number
    raise ValueError(f"{cell.text!r} is not a day of the week")


def is_open(cell: CellText) -> bool:
    """Reads whether a calendar's day is a serving day."""
    if re.fullmatch(_OPEN, cell.text, re.I):
        return True
    if re.fullmatch(CLOSED, cell.text, re.I):
        return False
    return values.yes_or_no(cell.text)


def wide_count(heading: str) -> dict[str, str] | None:
    """Reads a heading over daily counts, such as "Lunch free", "Total breakfast" or a day."""
    if re.fullmatch(r"\d\d?|\d+[-/.]\w+(?:[-/.]\d+)?", heading):
        return {"column": "count", "date": heading}
    words = _words(heading)
    meal = _pop_choice(words, MEALS)
    column = _pop_choice(words, _COUNT_COLUMNS)
    has_other_words = words not in ([], ["meals"])
    if not meal or not column or has_other_words:
        return None
    return {"column": column, "meal": meal}


def wide_claim(heading: str) -> dict[str, str] | None:
    """Reads a heading over a claim, such as "Lunch free", "Lunch days" or "Free eligible"."""
    words = _words(heading)
    meal = _pop_choice(words, MEALS)
    category = _pop_choice(words, KINDS)
    column = _pop_choice(words, _CLAIM_COLUMNS)
    if category and not column:
        column = "claimed"
    if words or not column or not (meal or category):
        return None

    meaning = {"column": column}
    if meal:
        meaning["meal"] = meal
    if category:
        meaning["category"] = category
    return meaning


def _words(heading: str) -> list[str]:
    return re.findall(r"[^\W_]+", heading.lower())


def _pop_choice(words: list[str], choices: Mapping[str, str]) -> str | None:
    """Removes the one or two words that spell one of the choices, and gives that choice."""
    # Two words are tried first, so that "reduced price" leaves no "price" behind.
    for length in (2, 1):
        for start in range(len(words)):
            phrase = "".join(words[start : start + length])
            for choice, other_spellings in choices.items():
                spellings = [choice, *other_spellings.split(",")]
                if phrase in map(values.squashed, spellings):
                    del words[start : start + length]
                    return choice
    return None
