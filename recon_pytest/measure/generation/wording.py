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
    if number >= 100:
        rest = f" and {in_words(number % 100)}" if number % 100 else ""
        return f"{in_words(number // 100)} hundred{rest}"
    if number >= 20:
        return TENS[number // 10 - 2] + (f"-{SMALL[number % 10]}" if number % 10 else "")
    return SMALL[number]


def date_spellings(day: date) -> dict[str, str]:
    month = _MONTHS[day.month - 1]
    suffix = "th" if 10 < day.day < 14 else {1: "st", 2: "nd", 3: "rd"}.get(day.day % 10, "th")
    return {
        "long": f"{day.day} {month} {day.year}",
        "us": f"{month} {day.day}, {day.year}",
        "short": f"{day.day}-{month[:3]}-{day.year % 100}",
        "ordinal": f"the {day.day}{suffix} of {month} {day.year}",
    }


class _Speller(Formatter):
    """Fills `{slot:spelling}`. A dict value lists its own spellings."""

    def format_field(self, value: Any, format_spec: str) -> str:
        spellings: dict[str, str] = {"": str(value)}
        if isinstance(value, dict):
            spellings = value
        elif isinstance(value, date):
            spellings |= date_spellings(value)
        elif isinstance(value, int):
            spellings["words"] = in_words(value)
        elif format_spec == "typo":
            return str(value[:3] + value[4] + value[3] + value[5:])
        return spellings.get(format_spec) or str(getattr(spellings[""], format_spec)())


def line_slot(line: str, noun: str) -> dict[str, str]:
    return {"": line, "described": f"the {ORDINALS[int(line[1:]) - 1]} {noun}"}


class Wordings:
    """Hands out each kind's wordings in turn, so that a set uses them all."""

    def __init__(self, package: str, plan: str, decoys: Sequence[str], rng: Random) -> None:
        bank = files(package) / f"{plan}_notes.toml"
        self._templates: dict[str, list[str]] = tomllib.loads(bank.read_text(encoding="utf-8"))
        self._rng = rng
        self._turns: dict[tuple[str, ...], Iterator[str]] = {}
        self.decoys = cycle(decoys)

    def has(self, kind: str) -> bool:
        return kind in self._templates

    def say(self, memo: Memo, slots: Mapping[str, object]) -> Worded:
        kinds = tuple(memo.wordings)
        if kinds not in self._turns:
            choices = [template for kind in kinds for template in self._templates.get(kind, ())]
            self._turns[kinds] = cycle(self._rng.sample(choices, len(choices)))
        text = _Speller().vformat(next(self._turns[kinds]), (), slots)
        return Worded(" ".join(text.split()))
