"""Reads numbers and dates as people write them. A text with two meanings raises ValueError."""

import re
from collections.abc import Callable, Sequence
from datetime import date
from decimal import Decimal
from functools import lru_cache, partial
from string import ascii_letters
from typing import Literal, TypeVar

N = TypeVar("N", int, Decimal)
DecimalMark = Literal["point", "comma"]
DateOrder = Literal["day-first", "month-first", "year-first"]

_PLAIN = re.compile(
    r"\d{1,12}(?:\.\d{1,20})?(?:[eE]-\d{1,2})?"  # 12, 12.5 or 1.2e-05
    r"|\.\d{1,20}"  # .5
    r"|\d{1,3}(?:\.\d{1,20})?[eE]\+?0?\d",  # 1.2E+03
    re.ASCII,
)
"""A number with no thousands separators, and with a point as its decimal mark if it has one."""
# For each decimal mark, a number that has thousands separators, such as 1,250.5 or 1.250,5.
_GROUPED = {
    "point": re.compile(r"[1-9]\d{0,2}(?:[, ']\d{3})+(?:\.\d+)?"),
    "comma": re.compile(r"[1-9]\d{0,2}(?:[. ']\d{3})+(?:,\d+)?"),
}
_SEPARATORS = {"point": re.compile(r"[, ']"), "comma": re.compile(r"[. ']")}
"""For each decimal mark, the characters that may stand between thousands."""
_EITHER_MARK = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
"""A number such as 1,250, whose mark could be a decimal mark or a thousands separator."""
_DIGITS_AND_MARKS = re.compile(r"\d[\d.,]*\d")
_MINUS_SIGNS = ("-", "−")
_MAX_DATE_CHARS = 80
"""Only this much of a cell is read as a date, so that the patterns stay quick on a long text."""

# A date such as 03/04/2026 or 03.04.26, in which the order of the numbers is not yet known.
_NUMERIC_DATE = re.compile(
    r"(?P<first>\d{1,2}) ?(?P<gap>[-/. ]) ?(?P<second>\d{1,2}) ?(?P=gap) ?"
    r"(?P<third>\d{4}|\d{2})(?!\d)",
    re.A,
)
MONTHS = (
    "january february march april may june july august september october november december".split()
)
WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()
# A time after a date, such as "t14:30:00z" or " at 2:30 pm". The text is in lower case by then.
_TIME = re.compile(
    r"(?:t|,? |,? at )\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)? ?(?:[ap]m)? ?(?:z|utc|gmt|[+-]\d\d:?\d\d)?$"
)
# A word at the start or the end of a date, which may be a weekday.
_WEEKDAY = re.compile(r"^\(?([a-z]{3,9})\.?\)?,? | \(?([a-z]{3,9})\)?$")
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?"
_MONTH = r"(?P<month>[a-z]{3,9})"
_YEAR = r"'?(?P<year>\d{4}|\d\d)"
_GAP = r"(?: ?[-/.,] ?|\., | of | )"
# The ways to write a date whose order is not in doubt.
_SPELLINGS = [
    re.compile(pattern, re.A)
    for pattern in (
        r"(?P<year>\d{4}) ?([-/.]) ?(?P<month>\d{1,2}) ?\2 ?(?P<day>\d{1,2})\.?",  # 2026-09-12
        r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)",  # 20260912
        r"(?P<year>\d{4})年(?P<month>\d{1,2})月(?P<day>\d{1,2})日",
        rf"(?:the )?{_DAY}{_GAP}?{_MONTH}{_GAP}?{_YEAR}",  # the 12th of september 2026, 12sep26
        rf"{_MONTH}{_GAP}{_DAY}{_GAP}{_YEAR}",  # sept 12, 2026
        rf"(?P<year>\d{{4}}){_GAP}{_MONTH}{_GAP}{_DAY}",  # 2026-sep-12
    )
]


class AmbiguousError(ValueError):
    """A text that could mean two things, until a setting of recon.toml says which."""

    def __init__(self, cause: str, setting: str, choices: str) -> None:
        super().__init__(f"{cause}. Settle it with the setting {setting} = {choices}")
        self.doubt = cause
        self.setting = setting


def decimal_mark(text: str) -> DecimalMark | None:
    """Gives the decimal mark that a number's writer uses, or None if the number does not show."""
    match = _DIGITS_AND_MARKS.search(text)
    if not match or _EITHER_MARK.fullmatch(match[0]):
        return None
    digits = match[0]
    last_mark = "." if digits.rfind(".") > digits.rfind(",") else ","
    if digits.count(last_mark) != 1:
        return None  # there is no mark, or it is repeated and so separates thousands
    if last_mark == ".":
        return "point"
    return "comma"


@lru_cache(maxsize=4096)  # a large table has few distinct numbers
def number(text: str, mark: DecimalMark | None = None) -> Decimal:
    """Reads a number that is not negative. `mark` is the writer's decimal mark, if known."""
    if mark != "comma" and _PLAIN.fullmatch(text):
        return Decimal(text)
    if _EITHER_MARK.fullmatch(text):
        cause = f"{text!r} could hold a decimal mark or a thousands separator"
        if mark is None:
            raise AmbiguousError(cause, "decimal", '"comma" or "point"')
        # Refuse 1.250 even from a writer who uses commas, who may have typed a point this once.
        if mark == "comma" and "." in text:
            raise ValueError(cause)

    mark = decimal_mark(text) or mark or "point"
    digits = text
    if _GROUPED[mark].fullmatch(text):
        digits = _SEPARATORS[mark].sub("", text)
    digits = digits.replace(",", ".")
    if _PLAIN.fullmatch(digits):
        return Decimal(digits)
    if digits.startswith(_MINUS_SIGNS) and _PLAIN.fullmatch(digits[1:]):
        raise ValueError(f"{text!r} is below zero")
    raise ValueError(f"{text!r} is not a number")


NUMBER_READERS: dict[str | None, Callable[[str], Decimal]] = {
    None: number,
    "point": partial(number, mark="point"),
    "comma": partial(number, mark="comma"),
}
"""By a writer's decimal mark, the function that reads their numbers. None is an unknown mark."""


def signed(read: Callable[[str], N]) -> Callable[[str], N]:
    """Wraps a function that reads numbers, so that it also takes a minus sign."""

    def read_signed(text: str) -> N:
        if text.startswith(_MINUS_SIGNS):
            return -read(text[1:].strip())
        return read(text)

    return read_signed


def share(text: str) -> Decimal:
    """Reads a fraction or a percentage. A number above 1 is a percentage even without a `%`."""
    value = number(text.removesuffix("%").strip())
    if text.endswith("%") or value > 1:
        return value / 100
    return value


@lru_cache(maxsize=1024)
def count(text: str) -> int:
    """Reads a whole number. Three digits after a mark are thousands, as a count has no fraction."""
    # Read the usual case quickly. A very long number is left to `number`, which limits its length.
    if text.isascii() and text.isdigit() and len(text) < 10:
        return int(text)
    digits = text
    if _EITHER_MARK.fullmatch(text):
        digits = re.sub(r"[.,]", "", text)
    value = number(digits)
    # 12.000 could be twelve thousand, or twelve as a spreadsheet shows it to three places.
    if text.endswith(".000") or value != int(value):
        raise ValueError(f"{text!r} is not plainly a whole number")
    return int(value)


def yes_or_no(text: str) -> bool:
    """Reads yes or no in any of their usual spellings."""
    word = text.lower()
    if word in ("yes", "y", "true", "1"):
        return True
    if word in ("no", "n", "false", "0"):
        return False
    raise ValueError(f"{text!r} is neither yes nor no")


def date_order(text: str) -> DateOrder | None:
    """Gives the order of day and month that a date's writer uses, or None if it does not show."""
    without_weekday = text.lstrip(ascii_letters + ",. ")
    numeric = _NUMERIC_DATE.match(without_weekday)
    if not numeric:
        return None
    if int(numeric["first"]) > 12:
        return "day-first"
    if int(numeric["second"]) > 12:
        return "month-first"
    return None


def named_in(names: Sequence[str], word: str) -> int | None:
    """Gives the number, from 1, of the month or weekday that a word names or abbreviates."""
    if len(word) < 3:
        return None
    for position, name in enumerate(names, 1):
        if name.startswith(word):
            return position
    return None


@lru_cache(maxsize=1024)
def day(text: str, order: str | None = None) -> date:
    """Reads one whole date, which may have a weekday and a time beside it."""
    without_time = _TIME.sub("", text[:_MAX_DATE_CHARS].lower())
    bare_date, weekday = _split_off_weekday(without_time)
    year, month, day_of_month = _date_parts(bare_date, text, order)
    try:
        month_number = named_in(MONTHS, month) or int(month)
        parsed = date(_full_year(year), month_number, int(day_of_month))
    except ValueError:
        raise ValueError(f"{text!r} is not a date") from None
    if weekday is not None and weekday != parsed.isoweekday():
        raise ValueError(f"{text!r} is a {parsed:%A}")
    return parsed


def _split_off_weekday(text: str) -> tuple[str, int | None]:
    """Gives a date's text without its weekday, and the number of that weekday if it has one."""
    word = _WEEKDAY.search(text)
    if not word:
        return text, None
    weekday = named_in(WEEKDAYS, word[1] or word[2])
    if weekday is None:
        return text, None
    return text.replace(word[0], "", 1), weekday


def _full_year(year: str) -> int:
    """Gives a year in full. Two digits mean a year from 1970 to 2069."""
    if len(year) == 4:
        return int(year)
    if int(year) < 70:
        return 2000 + int(year)
    return 1900 + int(year)


def _date_parts(bare_date: str, text: str, order: str | None) -> tuple[str, str, str]:
    """Splits a date into year, month and day. `text` is the whole cell, which errors quote."""
    numeric = _NUMERIC_DATE.fullmatch(bare_date.removesuffix("."))
    if numeric:
        return _numeric_date_parts(numeric, text, order)
    for spelling in _SPELLINGS:
        parts = spelling.fullmatch(bare_date)
        if parts:
            return parts["year"], parts["month"], parts["day"]
    raise ValueError(f"{text!r} is not one whole date")


def _numeric_date_parts(
    numeric: re.Match[str], text: str, order: str | None
) -> tuple[str, str, str]:
    """Puts the numbers of a date such as 03/04/26 in the order of year, month and day."""
    first, second, third = numeric.group("first", "second", "third")
    if order == "year-first":
        if len(third) == 2:
            return first, second, third
        order = None  # the year is plainly last, so the order says nothing of this date

    shown_order = date_order(numeric[0])
    if order and shown_order and order != shown_order:
        raise ValueError(f"{text!r} is {shown_order}, where dates are {order}")
    order = order or shown_order
    if not order and int(first) != int(second):  # 03/03/26 is the same day in either order
        cause = f"{text!r} could be day first or month first"
        raise AmbiguousError(cause, "dates", '"day-first" or "month-first"')
    if order == "day-first":
        return third, second, first
    return third, first, second


def year_first(text: str) -> date | None:
    """Reads a date such as 26-09-12 with its year first, or gives None if that is impossible."""
    numeric = _NUMERIC_DATE.match(text)
    if not numeric or len(numeric["first"]) != 2 or len(numeric["third"]) != 2:
        return None
    try:
        return day(text, "year-first")
    except ValueError:
        return None


def likely_day(text: str) -> date:
    """Reads a date, and guesses day first if it is ambiguous. No decision may rest on it."""
    return day(text, date_order(text) or "day-first")


def month(text: str) -> str:
    """Reads a month, and gives it as YYYY-MM. A whole date that is not ambiguous will also do."""
    # The year must start with 20, so that a spreadsheet's day number, such as 46266, is no month.
    if parts := re.fullmatch(r"(20\d\d)[-/. ]?(\d\d?)", text):  # 2026-09
        text = f"{parts[1]}-{int(parts[2]):02}-01"
    elif parts := re.fullmatch(r"(\d\d?)[-/. ](\d{4})", text):  # 9/2026
        text = f"{parts[2]}-{int(parts[1]):02}-01"
    elif parts := re.fullmatch(r"([^\W\d]+)[-.,' ]*(?:20)?(\d\d)", text):  # Sept 26
        text = f"1 {parts[1]} 20{parts[2]}"
    return f"{day(text):%Y-%m}"


def plain(value: Decimal, places: int = 0) -> str:
    """Writes a number with no exponent. It is padded to `places` decimals, and never rounded."""
    whole, _, fraction = f"{value:f}".partition(".")
    fraction = fraction.rstrip("0").ljust(places, "0")
    if not fraction:
        return whole
    return f"{whole}.{fraction}"


def squashed(name: object) -> str:
    """Gives a name without its case, spacing and punctuation, for comparing it with others."""
    return _squashed(str(name))


@lru_cache(maxsize=4096)
def _squashed(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).casefold()


@lru_cache(maxsize=4096)
def heading_key(heading: str) -> str:
    """Gives a heading without its case and punctuation, but keeps signs that carry meaning."""
    return re.sub(r"[^\w%‰±<>≤≥=+$€£×]+|_", "", heading).casefold()
