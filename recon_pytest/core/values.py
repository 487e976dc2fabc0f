"""Numbers and dates as people write them. What could mean two things raises ValueError."""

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

_DIGITS = r"\d{1,12}(?:\.\d{1,20})?(?:[eE]-\d{1,2})?|\.\d{1,20}"
_PLAIN = re.compile(rf"{_DIGITS}|\d{{1,3}}(?:\.\d{{1,20}})?[eE]\+?0?\d", re.ASCII)
_GROUPED = {
    "point": re.compile(r"[1-9]\d{0,2}(?:[, ']\d{3})+(?:\.\d+)?"),
    "comma": re.compile(r"[1-9]\d{0,2}(?:[. ']\d{3})+(?:,\d+)?"),
}
_EITHER_MARK = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_NUMERIC_DATE = re.compile(r"(\d{1,2}) ?([-/. ]) ?(\d{1,2}) ?\2 ?(\d{4}|\d{2})(?!\d)", re.A)
MONTHS = (
    "january february march april may june july august september october november december".split()
)
WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()
_TIME = re.compile(
    r"(?:t|,? |,? at )\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)? ?(?:[ap]m)? ?(?:z|utc|gmt|[+-]\d\d:?\d\d)?$"
)
_WEEKDAY = re.compile(r"^\(?([a-z]{3,9})\.?\)?,? | \(?([a-z]{3,9})\)?$")
_DAY, _MONTH, _YEAR = (
    r"(?P<day>\d{1,2})(?:st|nd|rd|th)?",
    r"(?P<month>[a-z]{3,9})",
    r"'?(?P<year>\d{4}|\d\d)",
)
_GAP = r"(?: ?[-/.,] ?|\., | of | )"
_SPELLINGS = [
    re.compile(pattern, re.A)
    for pattern in (
        r"(?P<year>\d{4}) ?([-/.]) ?(?P<month>\d{1,2}) ?\2 ?(?P<day>\d{1,2})\.?",
        r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)",
        r"(?P<year>\d{4})年(?P<month>\d{1,2})月(?P<day>\d{1,2})日",
        rf"(?:the )?{_DAY}{_GAP}?{_MONTH}{_GAP}?{_YEAR}",
        rf"{_MONTH}{_GAP}{_DAY}{_GAP}{_YEAR}",
        rf"(?P<year>\d{{4}}){_GAP}{_MONTH}{_GAP}{_DAY}",
    )
]


class AmbiguousError(ValueError):
    """A text that could mean two things, until a setting of recon.toml says which."""

    def __init__(self, cause: str, setting: str, choices: str) -> None:
        super().__init__(f"{cause}. Settle it in recon.toml with {setting} = {choices}")
        self.doubt = cause
        self.setting = setting


def decimal_mark(text: str) -> DecimalMark | None:
    """The mark that a figure proves its writer uses, if it proves one."""
    found = re.search(r"\d[\d.,]*\d", text)
    if not found or _EITHER_MARK.fullmatch(found[0]):
        return None
    marks = re.findall(r"[.,]", found[0])
    if not marks or marks.count(marks[-1]) > 1:
        return None
    return "point" if marks[-1] == "." else "comma"


@lru_cache(maxsize=4096)  # a large table has few distinct figures
def number(text: str, mark: DecimalMark | None = None) -> Decimal:
    """A figure that is not negative."""
    if mark != "comma" and _PLAIN.fullmatch(text):
        return Decimal(text)
    if _EITHER_MARK.fullmatch(text) and (mark is None or (mark == "comma" and "." in text)):
        cause = f"{text!r} could hold a decimal mark or a thousands separator"
        if mark:
            raise ValueError(cause)
        raise AmbiguousError(cause, "decimal", '"comma" or "point"')
    mark = decimal_mark(text) or mark or "point"
    bare = re.sub(r"[, ']" if mark == "point" else r"[. ']", "", text)
    plain = (bare if _GROUPED[mark].fullmatch(text) else text).replace(",", ".")
    if not _PLAIN.fullmatch(plain):
        is_negative = plain.startswith(("-", "−")) and _PLAIN.fullmatch(plain[1:])
        raise ValueError(f"{text!r} is {'below zero' if is_negative else 'not a number'}")
    return Decimal(plain)


NUMBER_READERS: dict[str | None, Callable[[str], Decimal]] = {
    None: number,
    "point": partial(number, mark="point"),
    "comma": partial(number, mark="comma"),
}


def signed(read: Callable[[str], N]) -> Callable[[str], N]:
    """Lets a reader of figures take a minus sign."""
    return lambda text: -read(text[1:].strip()) if text[0] in "-−" else read(text)


def share(text: str) -> Decimal:
    """A fraction or a percentage. With no sign, a figure above 1 is a percentage."""
    figure = number(text.removesuffix("%").strip())
    return figure / 100 if text.endswith("%") or figure > 1 else figure


@lru_cache(maxsize=1024)
def count(text: str) -> int:
    """A whole number. Three digits after a mark are thousands, since a count has no fraction."""
    if text.isascii() and text.isdigit() and len(text) < 10:
        return int(text)
    value = number(re.sub(r"[.,]", "", text) if _EITHER_MARK.fullmatch(text) else text)
    if text.endswith(".000") or value != int(value):
        raise ValueError(f"{text!r} is not plainly a whole number")
    return int(value)


def yes_or_no(text: str) -> bool:
    if text.lower() not in ("yes", "y", "true", "1", "no", "n", "false", "0"):
        raise ValueError(f"{text!r} is neither yes nor no")
    return text[0] in "yYtT1"


def date_order(text: str) -> DateOrder | None:
    """The order that a date proves its writer uses, if it proves one."""
    found = _NUMERIC_DATE.match(text.lstrip(ascii_letters + ",. "))
    if found and int(found[1]) > 12:
        return "day-first"
    return "month-first" if found and int(found[3]) > 12 else None


def named_in(names: Sequence[str], word: str) -> int | None:
    """The place, from 1, of a month or weekday that is written in full or cut short."""
    fits = (n for n, name in enumerate(names, 1) if len(word) > 2 and name.startswith(word))
    return next(fits, None)


@lru_cache(maxsize=1024)
def day(text: str, order: str | None = None) -> date:
    """One whole date, with at most a weekday and a time beside it."""
    rest, weekday = _TIME.sub("", text[:80].lower()), None
    if (word := _WEEKDAY.search(rest)) and (weekday := named_in(WEEKDAYS, word[1] or word[2])):
        rest = rest.replace(word[0], "", 1)
    year, month, number = _date_parts(rest, text, order)
    in_full = int(year) + (0 if len(year) == 4 else 2000 if int(year) < 70 else 1900)
    try:
        found = date(in_full, named_in(MONTHS, month) or int(month), int(number))
    except ValueError:
        raise ValueError(f"{text!r} is not a date") from None
    if weekday not in (None, found.isoweekday()):
        raise ValueError(f"{text!r} is a {found:%A}")
    return found


def year_first(text: str) -> date | None:
    """The day that a text such as 26-09-12 is if its year comes first, or else None."""
    numeric = _NUMERIC_DATE.match(text)
    if not numeric or len(numeric[1]) != 2 or len(numeric[4]) != 2:
        return None
    try:
        return day(text, "year-first")
    except ValueError:
        return None


def likely_day(text: str) -> date:
    """Takes an ambiguous date day first, so it may test or propose, and must not decide."""
    return day(text, date_order(text) or "day-first")


def _date_parts(rest: str, text: str, order: str | None) -> tuple[str, str, str]:
    if numeric := _NUMERIC_DATE.fullmatch(rest.removesuffix(".")):
        first, _, second, year = numeric.groups()
        if order == "year-first" and len(year) == 2:
            return first, second, year
        if order == "year-first":
            order = None
        proved = date_order(rest)
        if not (order or proved) and int(first) != int(second):
            cause = f"{text!r} could be day first or month first"
            raise AmbiguousError(cause, "dates", '"day-first" or "month-first"')
        if order and proved and order != proved:
            raise ValueError(f"{text!r} is {proved}, where dates are {order}")
        return (year, second, first) if (order or proved) == "day-first" else (year, first, second)
    for spelling in _SPELLINGS:
        if found := spelling.fullmatch(rest):
            return found["year"], found["month"], found["day"]
    raise ValueError(f"{text!r} is not one whole date")


def month(text: str) -> str:
    """A month as YYYY-MM. A whole date gives its month, if its order is plain."""
    if found := re.fullmatch(r"(\d{4})[-/. ]?(\d\d?)|(\d\d?)[-/. ](\d{4})", text):
        text = f"{found[1] or found[4]}-{int(found[2] or found[3]):02}-01"
    elif found := re.fullmatch(r"([^\W\d]+)[-.,' ]*(?:20)?(\d\d)", text):
        text = f"1 {found[1]} 20{found[2]}"
    return f"{day(text):%Y-%m}"


def plain(value: Decimal, places: int = 0) -> str:
    """A figure with no exponent, padded to `places` and never rounded."""
    whole, _, fraction = f"{value:f}".partition(".")
    fraction = fraction.rstrip("0").ljust(places, "0")
    return f"{whole}.{fraction}" if fraction else whole


def squashed(name: object) -> str:
    """A name without its case, spacing and punctuation."""
    return _squashed(str(name))


@lru_cache(maxsize=4096)
def _squashed(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).casefold()


@lru_cache(maxsize=4096)
def heading_key(heading: str) -> str:
    """A heading without its case and punctuation. A sign that changes its meaning stays."""
    return re.sub(r"[^\w%‰±<>≤≥=+$€£×]+|_", "", heading).casefold()
