"""Checks a quoted figure or date against its note. No check here knows any language."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from decimal import Decimal
from functools import cache

from ..slots import Units

Span = tuple[int, int]

NUMBER = r"(?:[1-9]\d{0,2}(?: \d{3}(?!\d))+|\d+|(?<!\w)[.,]\d+)(?:[.,'’]\d+)*"
# Digits in an id (R2), or in a date, time or range (10-12), are no figure. x2 is "times 2".
_DIGITS = re.compile(rf"(?!\bx)[a-z]\d+|\d[\d.,]*(?:[-/:]\d(?:[.,]?\d)*)+|(?P<figure>{NUMBER})")
_AT_LEAST = re.compile(r"(?<![-=])[>≥] ?$")
_SOME_UNIT = re.compile(r" ?(?:[%‰]|[a-zμ]{1,3} ?/ ?\d{0,3} ?[a-z]{1,2}\b)")
_NUMERIC_DATE = re.compile(r"(\d{1,4})([-/.]) ?(\d{1,2})(?:\2 ?(\d{1,4}))?")
MOST_PLACES = 50


def folded(text: str) -> str:
    """Text without the differences that copying it may make."""
    plain = unicodedata.normalize("NFKC", text).casefold().replace("’", "'")
    return " ".join(plain.split())


def readings(digits: str) -> set[Decimal]:
    """What a number means with a decimal point, and with a decimal comma."""
    found = set()
    for mark, group in ((".", r"[, ']"), (",", r"[. ']")):
        whole, _, fraction = digits.partition(mark)
        if re.fullmatch(rf"\d*|[1-9]\d{{0,2}}(?:{group}\d{{3}})+", whole):
            with suppress(ArithmeticError):
                found.add(Decimal(f"0{re.sub(group, '', whole)}.{fraction}"))
    return found


@cache
def _scales(units: Units) -> dict[str, Decimal]:
    return {folded(name).replace(" ", ""): size for name, size in units.scales().items()}


@cache
def unit_pattern(units: Units) -> re.Pattern[str]:
    longest_first = sorted(_scales(units), key=len, reverse=True)
    spellings = (" ?".join(map(re.escape, name)) for name in longest_first)
    return re.compile(rf"(?<![a-zμ])(?:{'|'.join(spellings)})(?![a-z])")


def scale_of(unit: str, units: Units) -> Decimal:
    scale = _scales(units).get(folded(unit).replace(" ", ""))
    if scale is None:
        raise ValueError(f"{unit!r} is none of the units {', '.join(units.sizes)}")
    return scale


class NoteText:
    """A note that quotes are checked against. A check that fails raises ValueError."""

    def __init__(self, text: str) -> None:
        self.text = folded(text)

    def _places(self, quote: str) -> list[Span]:
        wanted = folded(quote)
        found = [match.span() for match in re.finditer(re.escape(wanted), self.text)]
        if not (re.search(r"\w", wanted) and found):
            raise ValueError(f"{quote[:60]!r} is not in the note")
        return found[:MOST_PLACES]

    def _touching(self, pattern: re.Pattern[str], place: Span) -> Iterator[re.Match[str]]:
        """Whole matches, so that quoting a part of a number gains nothing."""
        for match in pattern.finditer(self.text):
            if match.start() < place[1] and place[0] < match.end():
                yield match

    def figure(self, quote: str, value: Decimal, unit: str | None, units: Units | None) -> Decimal:
        """The figure, in the first of its units."""
        places = self._places(quote)
        if re.search(r"\d", folded(quote)):
            ends = [end for place in places for end in self._ends_of(value, place)]
            if not ends:
                raise ValueError(f"{value} is not a whole figure of {quote[:60]!r}")
        else:
            ends = self._ends_of_words(quote, places, units)
        if units is None:
            return value
        scale = scale_of(unit or next(iter(units.sizes)), units)
        if not any(self._may_be_in(scale, end, quote, units) for end in ends):
            raise ValueError(f"the note does not give {quote[:60]!r} in {unit or 'that unit'}")
        return value * scale

    def _ends_of(self, value: Decimal, place: Span) -> Iterator[int]:
        for digits in self._touching(_DIGITS, place):
            before = self.text[max(0, digits.start() - 3) : digits.start()]
            if digits["figure"] and value in readings(digits[0]) and not _AT_LEAST.search(before):
                yield digits.end()

    def _ends_of_words(self, quote: str, places: list[Span], units: Units | None) -> list[int]:
        """A figure in words is taken as read, but a unit by itself is no figure."""
        unit = unit_pattern(units).search(folded(quote)) if units else None
        if unit and not unit.start():
            raise ValueError(f"{quote[:60]!r} holds no figure")
        return [start + unit.start() if unit else end for start, end in places]

    def _may_be_in(self, scale: Decimal, end: int, quote: str, units: Units) -> bool:
        pattern = unit_pattern(units)
        beside = pattern.match(self.text, end) or pattern.match(self.text, end + 1)
        if beside:
            return scale_of(beside[0], units) == scale
        if _SOME_UNIT.match(self.text, end):
            return False
        written = pattern.findall(folded(quote))
        in_words = re.search(r"[^\W\d]", quote) and not written
        named = {scale_of(unit, units) for unit in written or pattern.findall(self.text)}
        return bool(in_words) or scale in (named or {Decimal(1)})

    def day(self, quote: str, value: date) -> list[date]:
        """Gives any other day that the same digits could mean."""
        for place in self._places(quote):
            days = self._days(place, value)
            if value in days:
                return sorted(days - {value})
        raise ValueError(f"{value} is not the date of {quote[:60]!r}")

    def _days(self, place: Span, claimed: date) -> set[date]:
        if numeric := next(self._touching(_NUMERIC_DATE, place), None):
            return _numeric_days(numeric[1], numeric[3], numeric[4] or str(claimed.year))
        # A month in words is taken as read, and its digits must bear the rest out.
        numbers = [int(digits[0][:9]) for digits in self._touching(re.compile(r"\d+"), place)]
        year = claimed.year if claimed.year in numbers else claimed.year % 100
        if year in numbers and numbers != [claimed.day]:
            numbers.remove(year)
        fits = sorted(numbers) in ([], [claimed.day], sorted([claimed.day, claimed.month]))
        return {claimed} if fits else set()

    def phrase(self, quote: str, value: str) -> None:
        """Words may be translated, but each number must be the same, as `'25` is in `2025`."""
        given = re.findall(r"\d+", value)
        for place in self._places(quote):
            written = [digits[0] for digits in self._touching(re.compile(r"\d+"), place)]
            if all(any(whole.endswith(part) for whole in given) for part in written):
                return
        raise ValueError(f"{value[:60]!r} is not what {quote[:60]!r} says")


def _numeric_days(first: str, middle: str, last: str) -> set[date]:
    orders = [(last, middle, first), (last, first, middle)]
    days = set()
    for year, month, day in [(first, middle, last)] if len(first) == 4 else orders:
        with suppress(ValueError):
            days.add(date(int(year) + 2000 * (len(year) == 2), int(month), int(day)))
    return days
