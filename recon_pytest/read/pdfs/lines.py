"""Gathers a page's words into phrases and lines."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from ..containers.pdf_words import Word

WIDEST_SPACE = 0.6
"""The widest space within a phrase, as a share of its height."""
WIDEST_RECOGNISED_SPACE = 1.0
"""The widest space in the recognised text of a scan, whose words are placed less exactly."""
LEVEL_WITHIN = 0.35
"""How far apart the middles of two words on one line may be, as a share of their height."""
_FIGURE = re.compile(r"[<>≤]? ?\d[\d.,/ -]*%?(?: \S{1,6})?|< ?\w+")
"""Matches a number with any sign and short unit, as in `<0.01 ppm`, or a text such as `< LOQ`."""


class Span(NamedTuple):
    """A stretch across a page."""

    left: float
    right: float

    def overlaps(self, other: "Span | Phrase") -> bool:
        return self.left < other.right and other.left < self.right


class Phrase:
    """Words with no more than a space between them."""

    def __init__(self, words: Sequence[Word]) -> None:
        self.words = words
        self.left = min(word.left for word in words)
        self.right = max(word.right for word in words)
        self.middle = words[0].middle
        self.height = words[0].height

    @cached_property
    def text(self) -> str:
        return " ".join(word.text for word in self.words)

    @property
    def is_a_figure(self) -> bool:
        return bool(_FIGURE.fullmatch(self.text))

    @property
    def is_labelled(self) -> bool:
        """Whether it has a label, as `Method: LC-MS` does."""
        return any(word.text.endswith(":") for word in self.words)

    def overlaps(self, other: "Phrase | Word") -> bool:
        return self.left < other.right and other.left < self.right

    def joined_to(self, later: "Phrase") -> "Phrase":
        return Phrase([*self.words, *later.words])


Line = list[Phrase]


def span_of(phrases: Sequence[Phrase]) -> Span:
    left = min(phrase.left for phrase in phrases)
    right = max(phrase.right for phrase in phrases)
    return Span(left, right)


def phrases_in(lines: Iterable[Iterable[Phrase]]) -> list[Phrase]:
    return list(chain.from_iterable(lines))


def words_in(phrases: Iterable[Phrase]) -> list[Word]:
    words: list[Word] = []
    for phrase in phrases:
        words += phrase.words
    return words


def lines_of(words: Iterable[Word]) -> list[Line]:
    """Return the lines from the top of the page, with the phrases of each from its left."""
    levels: list[list[Word]] = []
    for word in sorted(words, key=lambda word: word.middle):
        if levels and _are_level(levels[-1][0], word):
            levels[-1].append(word)
        else:
            levels.append([word])
    return [_phrases(level) for level in levels]


def _are_level(upper: Word, lower: Word) -> bool:
    return lower.middle - upper.middle < min(upper.height, lower.height) * LEVEL_WITHIN


def _phrases(level: list[Word]) -> Line:
    groups: list[list[Word]] = []
    for word in sorted(level, key=lambda word: word.left):
        if groups and _are_a_space_apart(groups[-1][-1], word):
            groups[-1].append(word)
        else:
            groups.append([word])
    return [Phrase(group) for group in groups]


def _are_a_space_apart(before: Word, after: Word) -> bool:
    height = min(before.height, after.height)
    widest = WIDEST_SPACE if before.is_visible else WIDEST_RECOGNISED_SPACE
    gap = after.left - before.right  # It is negative if the words overlap, which they may a little.
    return -height < gap < height * widest


def text_of(line: Line) -> str:
    return " | ".join(phrase.text for phrase in line)
