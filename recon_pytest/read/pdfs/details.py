"""Finds the labelled details on a page, such as `Batch #: 41`, and tells what each gives."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from ...core import values
from ..bundles.headers import Vocabulary
from ..containers.pdf_words import Word
from .lines import Line, Phrase

FARTHEST_VALUE = 14
"""How far to the right of its label a value may stand, in heights of the label."""
_LABELLED = re.compile(r"(?P<label>[^\W\d][^:#]{1,39}?) ?(?:#? ?:|#) ?#?(?P<value>.*)")
_CODE = re.compile(r"\S*\d\S*")
_AMOUNT = re.compile(r"[\d.,]+ [a-z]+")
_NUMBERED = re.compile(r"(?P<thing>.+) (?:no\.?|number|id|ref\.?|reference|code)", re.I)


class Detail(NamedTuple):
    label: str
    value: str
    page: int
    words: Sequence[Word]


def labelled(page: int, lines: Sequence[Line]) -> Iterator[Detail]:
    """A value follows its label, stands to its right, or stands under it."""
    for number, line in enumerate(lines):
        phrases = [clause for phrase in line for clause in _clauses(phrase)]
        below = lines[number + 1] if number + 1 < len(lines) else []
        for position, phrase in enumerate(phrases):
            match = _LABELLED.fullmatch(phrase.text.rstrip(";| "))
            to_the_right = phrases[position + 1 :][:1]
            beside = [value for value in to_the_right if _is_beside(phrase, value)]
            if not match:
                # A label such as `Sample ID` needs no colon, if a code stands beside it.
                if beside and _NUMBERED.fullmatch(phrase.text) and _CODE.fullmatch(beside[0].text):
                    yield Detail(
                        phrase.text, beside[0].text, page, [*phrase.words, *beside[0].words]
                    )
                continue
            if match["value"]:
                yield Detail(match["label"], match["value"], page, phrase.words)
                continue
            under = [value for value in below if _is_under(phrase, value)]
            places = beside + under
            if places and not phrase.text.endswith(";"):
                value = places[0]
                yield Detail(match["label"], value.text, page, [*phrase.words, *value.words])


def _clauses(phrase: Phrase) -> Iterator[Phrase]:
    """Splits `Batch: 41; Size: 2 kg` at each semicolon or bar that another label follows."""
    start = 0
    for end, word in enumerate(phrase.words[:-1], 1):
        if word.text.endswith((";", "|")) and Phrase(phrase.words[end:]).is_labelled:
            yield Phrase(phrase.words[start:end])
            start = end
    yield Phrase(phrase.words[start:]) if start else phrase


def _is_beside(label: Phrase, value: Phrase) -> bool:
    return ":" not in value.text and value.left - label.right < FARTHEST_VALUE * label.height


def _is_under(label: Phrase, value: Phrase) -> bool:
    is_near = value.middle - label.middle < 2 * label.height
    return is_near and abs(value.left - label.left) < 2 and ":" not in value.text


def known_as(label: str, vocabulary: Vocabulary) -> str:
    """Gives the heading that a label stands for: `Lot` for `Lot reference`, or for `Lot/Batch`."""
    if vocabulary.knows(label):
        return label
    numbered = _NUMBERED.fullmatch(label)
    names = [name.strip() for name in (numbered["thing"] if numbered else label).split("/")]
    columns = set.intersection(*(set(vocabulary.usual(name)) for name in names))
    if numbered and columns != {vocabulary.tables.key}:
        return label  # A `Product code` is no product.
    return names[0] if columns else label


def details_for(
    page: int, top: float, labels: Sequence[Detail], vocabulary: Vocabulary
) -> list[Detail]:
    """Gives the best label for each detail of a table's packet.

    Of a label that the PDF repeats, it is the last one above the table, or else the first.
    """
    chosen: list[Detail] = []
    for column in (vocabulary.tables.key, *(slot.heading for slot in vocabulary.table.details)):
        candidates = _mapped_to(column, labels, vocabulary)
        if not candidates:
            # A product may be named for its batch, and then it gives no crop.
            taken = {detail.value for detail in chosen}
            usual = _usual_for(column, labels, vocabulary)
            candidates = [detail for detail in usual if detail.value not in taken]
        if not candidates:
            continue
        same = [detail for detail in candidates if detail.label == candidates[0].label]
        above = [detail for detail in same if (detail.page, detail.words[0].middle) < (page, top)]
        chosen.append(above[-1] if above else same[0])
    return chosen


def _mapped_to(column: str, labels: Sequence[Detail], vocabulary: Vocabulary) -> list[Detail]:
    mapped = []
    for detail in labels:
        meaning = vocabulary.mapped(detail.label)
        if meaning and meaning["column"] == column:
            mapped.append(detail)
    return mapped


def _usual_for(column: str, labels: Sequence[Detail], vocabulary: Vocabulary) -> list[Detail]:
    """The best come first. `Batch` can only mean one column, so it is better than `Sample ID`."""
    vagueness = {}
    for label in {detail.label for detail in labels}:
        columns = vocabulary.usual(known_as(label, vocabulary))
        if column in columns and not vocabulary.mapped(label):
            vagueness[label] = len(columns), not vocabulary.knows(label)
    usual = [detail for detail in labels if detail.label in vagueness]
    if column == vocabulary.tables.key:
        usual = _likely_ids(usual)
    return sorted(usual, key=lambda detail: vagueness[detail.label])


def _likely_ids(details: list[Detail]) -> list[Detail]:
    """`Batch: 17 kg` gives a size, and what follows `Sample ID #` may be the next heading."""
    details = [detail for detail in details if not _AMOUNT.fullmatch(detail.value)]
    with_a_digit = [detail for detail in details if re.search(r"\d", detail.value)]
    return with_a_digit or [detail for detail in details if detail.words[0].text.endswith(":")]


def earliest_date(labels: Sequence[Detail]) -> Detail | None:
    """Of all the dates on a certificate, the earliest is nearest to the day of sampling."""
    by_day = {}
    for label in labels:
        with suppress(ValueError):
            by_day[values.likely_day(label.value)] = label
    return by_day[min(by_day)] if by_day else None
