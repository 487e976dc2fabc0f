"""Numbers and dates as people write them. What could mean two things raises ValueError."""

import re
from collections.abc import Callable
from datetime import date, datetime
from decimal import Decimal
from functools import lru_cache, partial
from typing import Literal, TypeVar

N = TypeVar("N", int, Decimal)
DecimalMark = Literal["point", "comma"]
DateOrder = Literal["day-first", "month-first"]

_DIGITS = r"\d{1,12}(?:\.\d{1,20})?(?:[eE]-\d{1,2})?|\.\d{1,20}"
_PLAIN = re.compile(rf"{_DIGITS}|\d{{1,3}}(?:\.\d{{1,20}})?[eE]\+?0?\d", re.ASCII)
_GROUPED = {
    "point": re.compile(r"[1-9]\d{0,2}(?:[, ']\d{3})+(?:\.\d+)?"),
    "comma": re.compile(r"[1-9]\d{0,2}(?:[. ']\d{3})+(?:,\d+)?"),
}
_EITHER_MARK = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_NUMERIC_DATE = re.compile(r"(\d{1,2})[-/. ](\d{1,2})[-/. ](?:\d{4}|\d{2})(?!\d)")


def _ambiguous(cause: str, setting: str) -> ValueError:
    return ValueError(f"{cause}. Settle it in recon.toml with {setting}")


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
        raise ValueError(cause) if mark else _ambiguous(cause, 'decimal = "comma" or "point"')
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
    found = _NUMERIC_DATE.match(text)
    if found and int(found[1]) > 12:
        return "day-first"
    return "month-first" if found and int(found[2]) > 12 else None


@lru_cache(maxsize=1024)
def day(text: str, order: str | None = None) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        return _spelled_day(text, order)


def _spelled_day(text: str, order: str | None) -> date:
    from dateutil.parser import parse

    numeric = _NUMERIC_DATE.match(text)
    proved = date_order(text)
    if numeric and not (order or proved) and int(numeric[1]) != int(numeric[2]):
        raise _ambiguous(
            f"{text!r} could be day first or month first", 'dates = "day-first" or "month-first"'
        )
    if order and proved and order != proved:
        raise ValueError(f"{text!r} is {proved}, where dates are {order}")
    day_first = bool(numeric) and (order or proved) == "day-first"
    try:
        # dateutil fills missing parts from its default: two defaults show whether any were missing.
        first, second = (
            parse(text[:60], dayfirst=day_first, ignoretz=True, default=default).date()
            for default in (datetime(2001, 1, 1), datetime(2002, 3, 3))
        )
    except (ValueError, OverflowError):
        raise ValueError(f"{text!r} is not a date") from None
    if first != second:
        raise ValueError(f"{text!r} is not a whole date")
    return first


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
