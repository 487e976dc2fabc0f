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

NUMBER = (
    r"(?:[1-9]\d{0,2}(?: \d{3}(?!\d))+"  # digits in groups with spaces: 1 250
    r"|\d+"  # or plain digits
    r"|(?<!\w)[.,]\d+)"  # or a fraction with no 0 before it: .5
    r"(?:[.,'’]\d+)*"  # and then any further groups, or a fraction
)
"""A number in any style, such as 1 250, 1,250.5, 0,4 or .5."""
_DIGITS = re.compile(
    r"(?!\bx)[a-z]\d+"  # an id such as R2, but not x2, which means "times 2"
    r"|\d[\d.,]*(?:[-/:]\d(?:[.,]?\d)*)+"  # a date, a time or a range, such as 10-12
    rf"|(?P<figure>{NUMBER})"
)
"""Any run of digits. Only a number that stands alone is in the group `figure`."""
_AT_LEAST = re.compile(r"(?<![-=])[>≥] ?$")
"""A sign of "more than" before a number. An arrow such as -> is not one."""
_SOME_UNIT = re.compile(r" ?(?:[%‰]|[a-zμ]{1,3} ?/ ?\d{0,3} ?[a-z]{1,2}\b)")
"""Anything that looks like a unit of proportion, such as % or g/100 ml."""
_NUMERIC_DATE = re.compile(r"(\d{1,4})([-/.]) ?(\d{1,2})(?:\2 ?(\d{1,4}))?")
_INTEGER = re.compile(r"\d+")
MOST_PLACES = 50
"""The most occurrences of a quote in its note that are checked."""


def folded(text: str) -> str:
    """Removes the differences that copying text may make: case, spacing and kinds of character."""
    plain = unicodedata.normalize("NFKC", text).casefold().replace("’", "'")
    return " ".join(plain.split())


def possible_values(digits: str) -> set[Decimal]:
    """Returns what a number means with a decimal point, and what it means with a decimal comma."""
    values = set()
    for decimal_mark, separator in ((".", r"[, ']"), (",", r"[. ']")):
        whole, _, fraction = digits.partition(decimal_mark)
        in_groups_of_three = rf"[1-9]\d{{0,2}}(?:{separator}\d{{3}})+"
        is_well_grouped = re.fullmatch(rf"\d*|{in_groups_of_three}", whole)
        if is_well_grouped:
            whole = re.sub(separator, "", whole)
            with suppress(ArithmeticError):
                values.add(Decimal(f"0{whole}.{fraction}"))
    return values


@cache
def _scales(units: Units) -> dict[str, Decimal]:
    return {folded(name).replace(" ", ""): size for name, size in units.scales().items()}


@cache
def unit_pattern(units: Units) -> re.Pattern[str]:
    """Returns a pattern for any of the units in folded text, where spaces may fall anywhere."""
    spellings = []
    for name in sorted(_scales(units), key=len, reverse=True):
        spellings.append(" ?".join(map(re.escape, name)))
    return re.compile(rf"(?<![a-zμ])(?:{'|'.join(spellings)})(?![a-z])")


def scale_of(unit: str, units: Units) -> Decimal:
    """Returns the size of a unit, measured in the first of the units."""
    scale = _scales(units).get(folded(unit).replace(" ", ""))
    if scale is None:
        raise ValueError(f"{unit!r} is none of the units {', '.join(units.sizes)}")
    return scale


class NoteText:
    """A note that quotes are checked against. A check that fails raises ValueError."""

    def __init__(self, text: str) -> None:
        self.text = folded(text)

    def _places(self, quote: str) -> list[Span]:
        """Returns the span of each occurrence of the quote. Raises ValueError if there is none."""
        wanted = folded(quote)
        places = [match.span() for match in re.finditer(re.escape(wanted), self.text)]
        is_only_punctuation = not re.search(r"\w", wanted)
        if is_only_punctuation or not places:
            raise ValueError(f"{quote[:60]!r} is not in the note")
        return places[:MOST_PLACES]

    def _touching(self, pattern: re.Pattern[str], place: Span) -> Iterator[re.Match[str]]:
        """Yields each whole match that overlaps a place.

        So a quote of "5" from "0.5" is checked as 0.5.
        """
        start, end = place
        for match in pattern.finditer(self.text):
            if match.start() < end and start < match.end():
                yield match

    def _integers_at(self, place: Span) -> list[str]:
        return [match[0] for match in self._touching(_INTEGER, place)]

    def figure(self, quote: str, value: Decimal, unit: str | None, units: Units | None) -> Decimal:
        """Checks that the quote gives this value in this unit, and converts to the first unit."""
        # Find where the number ends in the note, since its unit would come next.
        if re.search(r"\d", folded(quote)):
            ends = self._ends_of_digits(quote, value)
        else:
            ends = self._ends_of_words(quote, units)
        if units is None:
            return value
        first_unit = next(iter(units.sizes))
        scale = scale_of(unit or first_unit, units)
        for end in ends:
            if self._may_have_scale(scale, end, quote, units):
                return value * scale
        raise ValueError(f"the note does not give {quote[:60]!r} in {unit or 'that unit'}")

    def _ends_of_digits(self, quote: str, value: Decimal) -> list[int]:
        """Returns the offset just after each quoted number that has this value."""
        ends = []
        for place in self._places(quote):
            for digits in self._touching(_DIGITS, place):
                if not digits["figure"] or value not in possible_values(digits[0]):
                    continue
                # "> 5" is only a lower bound, so it does not give the value 5.
                before = self.text[max(0, digits.start() - 3) : digits.start()]
                if not _AT_LEAST.search(before):
                    ends.append(digits.end())
        if not ends:
            raise ValueError(f"{value} is not a whole figure of {quote[:60]!r}")
        return ends

    def _ends_of_words(self, quote: str, units: Units | None) -> list[int]:
        """Returns the offset just after each occurrence of a number that is quoted in words.

        Code cannot check words, so the reader is trusted on their value. If the quote includes a
        unit, the number is taken to end where the unit starts.
        """
        places = self._places(quote)
        unit = None
        if units:
            unit = unit_pattern(units).search(folded(quote))
        if not unit:
            return [end for _, end in places]
        if unit.start() == 0:
            raise ValueError(f"{quote[:60]!r} holds no figure")
        return [start + unit.start() for start, _ in places]

    def _may_have_scale(self, scale: Decimal, end: int, quote: str, units: Units) -> bool:
        """Whether the number that ends at `end` may be in a unit of this size."""
        pattern = unit_pattern(units)
        beside = pattern.match(self.text, end) or pattern.match(self.text, end + 1)
        if beside:
            return scale_of(beside[0], units) == scale
        if _SOME_UNIT.match(self.text, end):
            return False  # The number has a unit that the kit does not know.

        # No unit follows the number, so go by the units in the quote, or else in the whole note.
        units_in_quote = pattern.findall(folded(quote))
        has_letters = re.search(r"[^\W\d]", quote)
        if has_letters and not units_in_quote:
            return True  # The unit may be spelt out in words, which code cannot check.
        nearest_units = units_in_quote or pattern.findall(self.text)
        scales = {scale_of(unit, units) for unit in nearest_units}
        if not scales:
            return scale == 1  # A note that names no unit means the first.
        return scale in scales

    def check_day(self, quote: str, value: date) -> list[date]:
        """Checks that the quote gives this day, and returns any other day that it could mean."""
        for place in self._places(quote):
            days = self._days(place, value)
            if value in days:
                return sorted(days - {value})
        raise ValueError(f"{value} is not the date of {quote[:60]!r}")

    def _days(self, place: Span, claimed: date) -> set[date]:
        """Returns the days that the text at this place could mean, given the claimed day."""
        numeric = next(self._touching(_NUMERIC_DATE, place), None)
        if numeric:
            first, _, middle, last = numeric.groups()
            return _numeric_days(first, middle, last or str(claimed.year))

        # Code cannot check a month in words, so only the digits beside it are checked. A long run
        # of digits is cut short, since `int` refuses a very long one.
        numbers = [int(digits[:9]) for digits in self._integers_at(place)]
        besides_year = sorted(_without_the_year(numbers, claimed))
        is_in_words = not besides_year
        gives_the_day = besides_year == [claimed.day]
        gives_day_and_month = besides_year == sorted([claimed.day, claimed.month])
        if is_in_words or gives_the_day or gives_day_and_month:
            return {claimed}
        return set()

    def phrase(self, quote: str, value: str) -> None:
        """Checks that each number in the quote is in the value too. `'25` fits `2025`.

        The words are not checked, since the reader may have translated them.
        """
        claimed_numbers = _INTEGER.findall(value)
        for place in self._places(quote):
            written = self._integers_at(place)
            if all(_is_among(digits, claimed_numbers) for digits in written):
                return
        raise ValueError(f"{value[:60]!r} is not what {quote[:60]!r} says")


def _without_the_year(numbers: list[int], claimed: date) -> list[int]:
    """Returns the numbers of a date without the claimed year, which may have two digits."""
    if numbers == [claimed.day]:
        return numbers  # The 26 of "26 March" is the day, even in 2026.
    remaining = list(numbers)
    short_year = claimed.year % 100
    if claimed.year in remaining:
        remaining.remove(claimed.year)
    elif short_year in remaining:
        remaining.remove(short_year)
    return remaining


def _is_among(digits: str, numbers: list[str]) -> bool:
    """Whether the digits are one of the numbers, if leading zeros are ignored."""
    spellings = {digits.lstrip("0")}
    if len(digits) == 2:
        spellings.add(f"20{digits}")  # a short year
    return any(number.lstrip("0") in spellings for number in numbers)


def _numeric_days(first: str, middle: str, last: str) -> set[date]:
    """Returns every day that three numbers could mean."""
    if len(first) == 4:
        orders = [(first, middle, last)]
    else:
        orders = [(last, middle, first), (last, first, middle)]
    days = set()
    for year, month, day in orders:
        if len(year) == 2:
            year = f"20{year}"
        with suppress(ValueError):
            days.add(date(int(year), int(month), int(day)))
    return days
