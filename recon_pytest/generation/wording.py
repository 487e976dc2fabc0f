"""Puts planted facts into words, and keeps the record of them that goes into the key."""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from importlib.resources import files
from itertools import cycle
from random import Random
from string import Formatter
from typing import Any

from ..core.models import Note
from ..core.values import plain
from ..notes.mentions import ORDINALS, SMALL, TENS

_MONTHS = (
    "January February March April May June July August September October November December".split()
)


def bank(package: str, name: str) -> dict[str, list[str]]:
    return tomllib.loads((files(package) / f"{name}_notes.toml").read_text(encoding="utf-8"))


def in_words(number: int) -> str:
    if number >= 100:
        rest = f" and {in_words(number % 100)}" if number % 100 else ""
        return f"{in_words(number // 100)} hundred{rest}"
    if number >= 20:
        return TENS[number // 10 - 2] + (f"-{SMALL[number % 10]}" if number % 10 else "")
    return SMALL[number]


def _date_spellings(day: date) -> dict[str, str]:
    month = _MONTHS[day.month - 1]
    suffix = "th" if 10 < day.day < 14 else {1: "st", 2: "nd", 3: "rd"}.get(day.day % 10, "th")
    return {
        "long": f"{day.day} {month} {day.year}",
        "us": f"{month} {day.day}, {day.year}",
        "short": f"{day.day}-{month[:3]}-{day.year % 100}",
        "ordinal": f"the {day.day}{suffix} of {month} {day.year}",
    }


def _concentration_spellings(value: Decimal) -> dict[str, str]:
    whole, _, fraction = plain(value).partition(".")
    digits = "".join(f" {SMALL[int(digit)]}" for digit in fraction)
    return {
        "": f"{plain(value, 4)} mg/kg",
        "short": f"{plain(value)} mg/kg",
        "ppm": f"{plain(value)} ppm",
        "ug": f"{plain(value * 1000)} µg/kg",
        "ppb": f"{plain(value * 1000)} ppb",
        "bare": plain(value),
        "words": f"{in_words(int(whole))}{' point' * bool(digits)}{digits} milligrams per kilogram",
    }


class _Speller(Formatter):
    """Fills `{slot:spelling}`. A dict value lists its own spellings."""

    def format_field(self, value: Any, format_spec: str) -> str:
        spellings: dict[str, str] = {"": str(value)}
        if isinstance(value, dict):
            spellings = value
        elif isinstance(value, date):
            spellings |= _date_spellings(value)
        elif isinstance(value, Decimal):
            spellings = _concentration_spellings(value)
        elif isinstance(value, int):
            spellings["words"] = in_words(value)
        elif format_spec == "typo":
            return str(value[:3] + value[4] + value[3] + value[5:])
        return spellings.get(format_spec) or str(getattr(spellings[""], format_spec)())


def line_slot(line: str, noun: str) -> dict[str, str]:
    return {"": line, "described": f"the {ORDINALS[int(line[1:]) - 1]} {noun}"}


class Wordings:
    """Hands out each kind's wordings in turn, so that a set uses them all."""

    def __init__(
        self, templates: Mapping[str, Sequence[str]], decoys: Sequence[str], rng: Random
    ) -> None:
        self._templates, self._rng = templates, rng
        self._turns: dict[tuple[str, ...], Iterator[str]] = {}
        self.decoys = cycle(decoys)

    def has(self, kind: str) -> bool:
        return kind in self._templates

    def say(self, kinds: Sequence[str], slots: Mapping[str, Any]) -> str:
        if (key := tuple(kinds)) not in self._turns:
            choices = [template for kind in kinds for template in self._templates.get(kind, ())]
            self._turns[key] = cycle(self._rng.sample(choices, len(choices)))
        return " ".join(_Speller().vformat(next(self._turns[key]), (), slots).split())


@dataclass(eq=False)
class Memo:
    """A note before it is worded. Its line's id is not known until the lines are shuffled."""

    role: str
    """fact, decoy, retraction, instruction or housekeeping"""
    wordings: Sequence[str]
    slots: dict[str, Any] = field(default_factory=dict)
    fact: dict[str, Any] | None = None
    lines: Sequence[Any] = ()
    place: str = ""
    retracts: "Memo | None" = None

    def retraction(self) -> "Memo":
        return Memo("retraction", ["retraction"], lines=self.lines, place=self.place, retracts=self)


def shuffled(rng: Random, memos: Sequence[Memo]) -> list[Memo]:
    """Any order in which a retraction follows the note that it retracts."""
    order = [memo for memo in memos if not memo.retracts]
    rng.shuffle(order)
    for memo in (memo for memo in memos if memo.retracts):
        assert memo.retracts
        order.insert(rng.randint(order.index(memo.retracts) + 1, len(order)), memo)
    return order


def write(
    memos: list[Memo], wordings: Wordings, slots_of: Any
) -> tuple[list[Note], list[dict[str, Any]]]:
    """The notes as printed, and as the key records them. `slots_of` gives a memo's usual slots."""
    notes, keyed = [], []
    for number, memo in enumerate(memos, 1):
        text = wordings.say(memo.wordings, slots_of(memo) | memo.slots)
        fact = (
            {"kind": "retraction", "retracts": memos.index(memo.retracts) + 1}
            if memo.retracts
            else memo.fact
        )
        notes.append(Note(number=number, text=text, place=memo.place))
        keyed.append(
            {
                "text": text,
                "role": memo.role,
                "lines": [getattr(line, "id", line) for line in memo.lines],
                "facts": [{k: getattr(v, "id", v) for k, v in fact.items()}] if fact else [],
                **({"place": memo.place} if memo.place else {}),
            }
        )
    return notes, keyed
