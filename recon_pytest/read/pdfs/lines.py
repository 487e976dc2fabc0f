"""A page's words, gathered into phrases and lines."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from ..containers.pdfs import Word

WIDEST_SPACE = 0.6
"""As a share of a word's height."""
_FIGURE = re.compile(r"[<>≤]? ?\d[\d.,/ -]*%?(?: \S{1,6})?|< ?\w+")


@dataclass(eq=False)
class Phrase:
    """Words with only a space between them."""

    words: Sequence[Word]

    def __post_init__(self) -> None:
        self.left = min(word.left for word in self.words)
        self.right = max(word.right for word in self.words)
        self.middle, self.height = self.words[0].middle, self.words[0].height

    @cached_property
    def text(self) -> str:
        return " ".join(word.text for word in self.words)

    @property
    def is_a_figure(self) -> bool:
        return bool(_FIGURE.fullmatch(self.text))

    @property
    def is_labelled(self) -> bool:
        return any(word.text.endswith(":") for word in self.words)

    def overlaps(self, other: "Phrase | Word") -> bool:
        return self.left < other.right and other.left < self.right


Line = list[Phrase]


def lines_of(words: Iterable[Word]) -> list[Line]:
    """From the top of the page, and each from its left."""
    rows: list[list[Word]] = []
    for word in sorted(words, key=lambda word: word.middle):
        first = rows[-1][0] if rows else None
        if first and word.middle - first.middle < min(word.height, first.height) * 0.35:
            rows[-1].append(word)
        else:
            rows.append([word])
    return [list(_phrases(sorted(row, key=lambda word: word.left))) for row in rows]


def _phrases(words: list[Word]) -> Iterator[Phrase]:
    start = 0
    for index in range(1, len(words)):
        before, word = words[index - 1], words[index]
        gap, height = word.left - before.right, min(word.height, before.height)
        if not -height < gap < height * WIDEST_SPACE:
            yield Phrase(words[start:index])
            start = index
    yield Phrase(words[start:])


def text_of(line: Line) -> str:
    return " | ".join(phrase.text for phrase in line)
