"""Labelled details on a page, such as `Batch #: 41`."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from ...core import values
from ..bundles.headers import Vocabulary
from ..containers.pdfs import Word
from .lines import Line, Phrase

_LABELLED = re.compile(r"([^\W\d][^:#]{1,39}?) ?(?:#? ?:|#) ?(.*)")
_NUMBERED = re.compile(r"(.+) (no\.?|number|id|ref\.?|reference|code)", re.I)
_SERIAL = re.compile(r"[\w/-]*\d{3}[\w/-]*")
FARTHEST_VALUE = 14
"""From its label, in heights of a line."""


class Detail(NamedTuple):
    label: str
    value: str
    page: int
    words: Sequence[Word]

    @property
    def is_serial(self) -> bool:
        """As in `Report no: TA-88101`. A `code` may stand for a finding, so it is none."""
        numbered = _NUMBERED.fullmatch(self.label)
        has_word = numbered is not None and numbered[2].lower() != "code"
        has_sign = any("#" in word.text for word in self.words)
        return (has_word or has_sign) and bool(_SERIAL.fullmatch(self.value))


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


def known_as(label: str, vocabulary: Vocabulary) -> str:
    """`Lot reference` is the lot, and `Batch/Lot` names one thing in two ways."""
    if vocabulary.knows(label):
        return label
    numbered = _NUMBERED.fullmatch(label)
    first, *others = map(str.strip, (numbered[1] if numbered else label).split("/"))
    shared = set(vocabulary.usual(first)).intersection(*map(vocabulary.usual, others))
    is_known = shared == {vocabulary.tables.key} if numbered else bool(shared)
    return first if is_known else label


def usual_for(label: str, vocabulary: Vocabulary) -> list[str]:
    return vocabulary.usual(known_as(label, vocabulary))


def _vagueness(label: str, vocabulary: Vocabulary) -> tuple[int, bool]:
    """A label that can only mean one column, as `Batch` can, is better than `Sample ID`."""
    return len(usual_for(label, vocabulary)), not vocabulary.knows(label)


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
        usual.sort(key=lambda each: _vagueness(each.label, vocabulary))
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
            dated[values.likely_day(label.value)] = label
    return dated[min(dated)] if dated else None
