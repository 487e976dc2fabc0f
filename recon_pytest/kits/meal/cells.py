"""Reads days, months and wide headings, as worksheets and point-of-sale exports write them.

A wide heading holds a value as well as a column's name. "Lunch free" stands over cells of the
column `free`, and also says that their meal is lunch.
"""

import calendar
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from recon_pytest import CellText, values

from .models import TOTAL

# These map each meal service, and each category, to its other spellings, separated by commas.
MEALS = {
    "breakfast": "breakfasts, bkfst",
    "lunch": "lunches",
    "snack": "snacks, afterschool snack, afterschool snacks, PM snack",
    "supper": "suppers, dinner",
}
CATEGORIES = {"free": "F", "reduced": "reduced price, red, redc, R", "paid": "full price, P"}

ENROLLMENT = "eligible, enrolled, enrolment, eligible students, approved students"
"""Other headings of the column `enrollment`."""
CLOSED = (
    r"(?:no school|(?:school )?closed|(?:\w+ )?(?:holiday|break|vacation)|snow day|weekend"
    r"|no (?:meals|service)|in-?service(?: day)?|(?:teacher )?work ?day|pd day)\.?"
)
"""Matches a cell that says that no meals were served, such as "Snow day" or "Spring break"."""
_OPEN = r"(?:school|serving|instruction(?:al)?|regular|full|half) day|open"
_DAY_HEADING = r"\d\d?|\d+[-/.]\w+(?:[-/.]\d+)?"
"""Matches a heading that is a day, such as `14`, `9/14` or `14-Sep-26`."""

# The columns that a wide heading may name, each with its other spellings.
_COUNT_COLUMNS = CATEGORIES | {TOTAL: "", "adult": "adults"}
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
        """Gives the date, with the help of the month (YYYY-MM) that the day should fall in.

        The month completes `14` or `9/14`, and shows whether `9/1/26` is in September or January.
        """
        if self.whole:
            return self.whole
        if month:
            day = _day_in_month(self.text, month)
            if day:
                return day
        if self.problem:
            raise self.problem
        raise ValueError(f"{self.text!r} is not a day")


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
    """Reads a day. Text that is not a whole date is kept, since its row may give the month."""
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
    """Reads a heading over daily counts, such as "Lunch free", "Total breakfast" or a day.

    For "Lunch free", the result is `{"column": "free", "meal": "lunch"}`. It is None if the heading
    is not a wide heading.
    """
    if re.fullmatch(_DAY_HEADING, heading):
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
    category = _pop_choice(words, CATEGORIES)
    column = _pop_choice(words, _CLAIM_COLUMNS)
    if category and not column:
        column = "claimed"
    has_other_words = bool(words)
    holds_a_value = bool(meal or category)
    if has_other_words or not holds_a_value or not column:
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
