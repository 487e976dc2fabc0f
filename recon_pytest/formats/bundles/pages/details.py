"""Labelled details on a page, such as `Batch #: 41`."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...containers.pdfs import Word
from ..headers import Vocabulary
from .lines import Line

_LABELLED = re.compile(r"([^\W\d][^:#]{1,39}?) ?(?:#? ?:|#) ?(.*)")
FARTHEST_VALUE = 14
"""From its label, in heights of a line."""


class Detail(NamedTuple):
    label: str
    value: str
    page: int
    words: Sequence[Word]


def labelled(page: int, lines: Sequence[Line]) -> Iterator[Detail]:
    for line in lines:
        for phrase, beside in zip(line, [*line[1:], None], strict=True):
            if not (found := _LABELLED.fullmatch(phrase.text)):
                continue
            if found[2]:
                yield Detail(found[1], found[2], page, phrase.words)
            elif (
                beside
                and ":" not in beside.text
                and beside.left - phrase.right < FARTHEST_VALUE * phrase.height
            ):
                yield Detail(found[1], beside.text, page, [*phrase.words, *beside.words])


def details_for(
    page: int, top: float, labels: Sequence[Detail], vocabulary: Vocabulary
) -> list[Detail]:
    """For each column, the best label, at its last place above the table or else its first."""
    table, chosen = vocabulary.table, []
    for column in (vocabulary.tables.key, *(slot.heading for slot in table.details)):
        mapped = [e for e in labels if (vocabulary.mapped(e.label) or {}).get("column") == column]
        usual = [
            e
            for e in labels
            if not vocabulary.mapped(e.label) and column in vocabulary.usual(e.label)
        ]
        # A label that can only mean this column, as `Batch` can, is better than `Sample ID`.
        usual.sort(key=lambda each: len(vocabulary.usual(each.label)))
        if column == vocabulary.tables.key:
            usual = [each for each in usual if re.search(r"\d", each.value)] or usual
        if candidates := mapped or usual:
            same = [each for each in candidates if each.label == candidates[0].label]
            above = [each for each in same if (each.page, each.words[0].middle) < (page, top)]
            chosen.append(above[-1] if above else same[0])
    return chosen
