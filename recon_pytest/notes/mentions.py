"""Finds the names, dates and figures that a note holds. Readers may use nothing else."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from ..core import values
from ..core.models import Note

MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|"
    r"(?:sept?|nov|dec)(?:ember)?|oct(?:ober)?)"
)
_DATE = re.compile(
    r"\b(?:\d{4}-\d\d-\d\d|\d{1,2}[/.-]\d{1,2}[/.-]\d{4}|\d{1,2}/\d{1,2}/\d\d"
    rf"|\d{{1,2}}(?:st|nd|rd|th)?[ -](?:of )?{MONTH}[ -]\d\d(?:\d\d)?"
    rf"|{MONTH} \d{{1,2}}(?:st|nd|rd|th)?,? \d{{4}})\b",
    re.I,
)
_DIGITS = re.compile(r"\d\d")  # every date has two, and looking for them first is quicker
SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
).split()
TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()
ORDINALS = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth "
    "fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
).split()
NUMBER_WORDS = {word: n for n, word in enumerate(SMALL)} | {
    word: 20 + 10 * n for n, word in enumerate(TENS)
}
_NUMBER_WORD = "|".join(sorted([*NUMBER_WORDS, "hundred"], key=len, reverse=True))
SPELLED = rf"(?:{_NUMBER_WORD})(?:(?:[ -]|(?<=hundred) and )(?:{_NUMBER_WORD})){{0,5}}\b"


class Mention(NamedTuple):
    start: int
    end: int
    kind: str
    value: Any


def spelled_number(words: str) -> int:
    total = 0
    for word in re.findall(r"[a-z]+", words.lower()):
        total = max(total, 1) * 100 if word == "hundred" else total + NUMBER_WORDS.get(word, 0)
    return total


def scan(
    text: str, pattern: re.Pattern[str], kind: str, read: Callable[[str], Any]
) -> Iterator[Mention]:
    """Matches of a pattern. One that cannot be read has the value None, and amends nothing."""
    for found in pattern.finditer(text):
        try:
            value = read(found[0])
        except ValueError:
            value = None
        yield Mention(found.start(), found.end(), kind, value)


def dates(text: str) -> Iterator[Mention]:
    return scan(text if _DIGITS.search(text) else "", _DATE, "date", values.day)


def _lowered(text: str) -> str:
    return text.replace("İ", "I").lower()  # the one letter whose lower case is longer


def names(text: str, kind: str, known: Mapping[str, Any]) -> Iterator[Mention]:
    """Whole-word occurrences of known names, in any letter case."""
    lowered = _lowered(text)
    for name, value in known.items():
        start = lowered.find(name := name.lower()) if name else -1
        while start >= 0:
            end = start + len(name)
            if not (lowered[start - 1 : start].isalnum() or lowered[end : end + 1].isalnum()):
                yield Mention(start, end, kind, value)
            start = lowered.find(name, end)


def lines(text: str, ids: list[str], noun: str) -> Iterator[Mention]:
    """Lines named by id or by position, as in "the third result"."""
    ordinals = ORDINALS if noun in text.lower() else ()
    by_position = {f"{nth} {noun}": line for nth, line in zip(ordinals, ids, strict=False)}
    return names(text, "line", {line: line for line in ids} | by_position)


@dataclass(frozen=True)
class Marked:
    """A note whose mentions are replaced by tags such as `<date#2>`, which index `mentions`."""

    note: Note
    text: str
    mentions: list[Mention]

    @classmethod
    def of(cls, note: Note, found: Iterable[Mention]) -> "Marked":
        source = note.text.replace("<", "‹").replace("’", "'")  # a note cannot forge a tag
        kept: list[Mention] = []
        parts, end = [], 0
        for mention in sorted(found, key=lambda m: (m.start, -m.end)):
            if mention.start >= end:
                parts += [source[end : mention.start], f"<{mention.kind}#{len(kept)}>"]
                kept.append(mention)
                end = mention.end
        return cls(note, "".join([*parts, source[end:]]), kept)

    def values(self, *kinds: str) -> list[Any]:
        return list({m.value: None for m in self.mentions if m.kind in kinds})

    @cached_property
    def lowered(self) -> str:
        """Searching this for a lower-case pattern is several times quicker than with re.I."""
        return _lowered(self.text)

    def says(self, pattern: str) -> bool:
        return re.search(pattern, self.lowered) is not None

    def after(self, cue: str, kind: str) -> list[Any]:
        """The values of one kind that directly follow a cue."""
        found = re.finditer(rf"(?:{cue}):? (?:the )?<{kind}#(\d+)>", self.text, re.I)
        return [self.mentions[int(tag[1])].value for tag in found]
