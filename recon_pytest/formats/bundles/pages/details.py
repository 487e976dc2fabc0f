"""Labelled details on a page, such as `Batch #: 41`."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from ....core import values
from ...containers.pdfs import Word
from ..headers import Vocabulary
from .lines import Line, Phrase

_LABELLED = re.compile(r"([^\W\d][^:#]{1,39}?) ?(?:#? ?:|#) ?(.*)")
FARTHEST_VALUE = 14
"""From its label, in heights of a line."""


class Detail(NamedTuple):
    label: str
    value: str
    page: int
    words: Sequence[Word]


def labelled(page: int, lines: Sequence[Line]) -> Iterator[Detail]:
    for line, below in zip(lines, [*lines[1:], []], strict=False):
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
            elif under := next((each for each in below if _is_under(phrase, each)), None):
                yield Detail(found[1], under.text, page, [*phrase.words, *under.words])


def _is_under(label: Phrase, value: Phrase) -> bool:
    is_near = value.middle - label.middle < 2 * label.height
    return is_near and abs(value.left - label.left) < 2 and ":" not in value.text


def usual_for(label: str, vocabulary: Vocabulary) -> list[str]:
    """`Batch/Lot` names one thing in two ways."""
    first, *others = map(vocabulary.usual, label.split("/"))
    return vocabulary.usual(label) or [each for each in first if all(each in o for o in others)]


def details_for(
    page: int, top: float, labels: Sequence[Detail], vocabulary: Vocabulary
) -> list[Detail]:
    """For each column, the best label, at its last place above the table or else its first."""
    table = vocabulary.table
    chosen: list[Detail] = []
    for column in (vocabulary.tables.key, *(slot.heading for slot in table.details)):
        mapped = [e for e in labels if (vocabulary.mapped(e.label) or {}).get("column") == column]
        usual = [
            e
            for e in labels
            if not vocabulary.mapped(e.label) and column in usual_for(e.label, vocabulary)
        ]
        # A label that can only mean this column, as `Batch` can, is better than `Sample ID`.
        usual.sort(key=lambda each: len(usual_for(each.label, vocabulary)))
        if column == vocabulary.tables.key:
            usual = [each for each in usual if re.search(r"\d", each.value)] or usual
        else:  # a product may be named for its batch
            usual = [each for each in usual if all(each.value != c.value for c in chosen)]
        if candidates := mapped or usual:
            same = [each for each in candidates if each.label == candidates[0].label]
            above = [each for each in same if (each.page, each.words[0].middle) < (page, top)]
            chosen.append(above[-1] if above else same[0])
    return chosen


def earliest_date(labels: Sequence[Detail]) -> Detail | None:
    """Of all that a laboratory dates, it comes nearest to the day that the sample was taken."""
    dated = {}
    for label in labels:
        with suppress(ValueError):
            dated[values.day(label.value, values.date_order(label.value) or "day-first")] = label
    return dated[min(dated)] if dated else None
