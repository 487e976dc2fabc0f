"""Puts planted facts into words, from a bank of templates."""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from importlib.resources import files
from itertools import cycle
from random import Random
from string import Formatter
from typing import Any

from .memos import Memo, Worded

SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen""".split()
TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()
ORDINALS = """first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth
    thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth""".split()
_MONTHS = (
    "January February March April May June July August September October November December".split()
)


def in_words(number: int) -> str:
    """Spells a whole number, as in "one hundred and twenty-six"."""
    if number < 20:
        return SMALL[number]
    if number < 100:
        tens, ones = divmod(number, 10)
        words = TENS[tens - 2]
        if ones:
            words += f"-{SMALL[ones]}"
        return words
    hundreds, rest = divmod(number, 100)
    words = f"{in_words(hundreds)} hundred"
    if rest:
        words += f" and {in_words(rest)}"
    return words


def date_spellings(day: date) -> dict[str, str]:
    month = _MONTHS[day.month - 1]
    suffixes = {1: "st", 2: "nd", 3: "rd", 21: "st", 22: "nd", 23: "rd", 31: "st"}
    suffix = suffixes.get(day.day, "th")
    return {
        "long": f"{day.day} {month} {day.year}",
        "us": f"{month} {day.day}, {day.year}",
        "short": f"{day.day}-{month[:3]}-{day.year % 100}",
        "ordinal": f"the {day.day}{suffix} of {month} {day.year}",
    }


class _Speller(Formatter):
    """Fills in `{slot:spelling}`. A value that is a dict lists its own spellings.

    The plain spelling is under the empty string. A spelling that is not listed names a method of
    `str`, such as `upper`, which is applied to the plain spelling.
    """

    def format_field(self, value: Any, format_spec: str) -> str:
        spellings: dict[str, str] = {"": str(value)}
        if isinstance(value, dict):
            spellings = value
        elif isinstance(value, date):
            spellings.update(date_spellings(value))
        elif isinstance(value, int):
            spellings["words"] = in_words(value)
        elif format_spec == "typo":
            return _with_a_typo(value)

        if spellings.get(format_spec):
            return spellings[format_spec]
        str_method = getattr(spellings[""], format_spec)
        return str(str_method())


def _with_a_typo(word: str) -> str:
    """Swaps the fourth and fifth letters."""
    return word[:3] + word[4] + word[3] + word[5:]


def line_slot(line: str, noun: str) -> dict[str, str]:
    """Returns the spellings of a line, such as "R2" and "the second result"."""
    position = int(line[1:])  # A line's id is one letter and its position.
    return {"": line, "described": f"the {ORDINALS[position - 1]} {noun}"}


class Wordings:
    """Hands out each kind's wordings in turn, so that a set uses them all."""

    def __init__(self, package: str, plan: str, decoys: Sequence[str], rng: Random) -> None:
        bank = files(package) / f"{plan}_notes.toml"
        self._templates: dict[str, list[str]] = tomllib.loads(bank.read_text(encoding="utf-8"))
        self._rng = rng
        self._turns: dict[tuple[str, ...], Iterator[str]] = {}
        self.decoys = cycle(decoys)
        """The kinds of decoy, which a generator takes in turn with `next`."""

    def has(self, kind: str) -> bool:
        return kind in self._templates

    def say(self, memo: Memo, slots: Mapping[str, object]) -> Worded:
        template = self._next_template(tuple(memo.wordings))
        text = _Speller().vformat(template, (), slots)
        return Worded(" ".join(text.split()))

    def _next_template(self, kinds: tuple[str, ...]) -> str:
        if kinds not in self._turns:
            templates: list[str] = []
            for kind in kinds:
                templates += self._templates.get(kind, [])
            self._turns[kinds] = cycle(self._rng.sample(templates, len(templates)))
        return next(self._turns[kinds])
