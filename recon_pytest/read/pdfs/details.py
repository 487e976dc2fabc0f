"""Finds the labelled details on a page, such as `Batch #: 41`, and tells what each gives."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import zip_longest
from typing import NamedTuple

from ...core import values
from ..bundles.headers import Vocabulary
from ..containers.pdf_words import Word
from .lines import Line, Phrase

FARTHEST_VALUE = 14
"""How far to the right of its label a value may stand, in heights of the label."""
_LABELLED = re.compile(
    r"(?P<label>[^\W\d][^:#]{1,39}?)"  # 2 to 40 characters, of which the first is a letter
    r" ?(?:#? ?:|#)"  # `:`, `#` or `#:`
    r" ?#?(?P<value>.*)"
)
"""Matches a label that ends in `:` or `#`, and any value after it, as in `Batch #: 41`."""
_WORD_WITH_A_DIGIT = re.compile(r"\S*\d\S*")
_SHORT_TEXT_WITHOUT_DIGITS = re.compile(r"\D{2,40}")
_AMOUNT = re.compile(r"[\d.,]+ [a-z]+")
"""Matches a number and its unit, such as `17 kg`."""
_NUMBERED = re.compile(r"(?P<thing>.+) (?:no\.?|number|id|ref\.?|reference|code)", re.I)
"""Matches the label of a thing's number, such as `Lot no.` or `Sample ID`."""


class Detail(NamedTuple):
    """A label and its value, with the words of both on their page."""

    label: str
    value: str
    page: int
    words: Sequence[Word]


def labelled(page: int, lines: Sequence[Line]) -> Iterator[Detail]:
    """Yield each labelled detail in the lines of a page."""
    for line, below in zip_longest(lines, lines[1:]):
        phrases: list[Phrase] = []
        for phrase in line:
            phrases += _clauses(phrase)
        for phrase, following in zip_longest(phrases, phrases[1:]):
            detail = _detail_from(page, phrase, following, below or [])
            if detail:
                yield detail


def _detail_from(page: int, phrase: Phrase, following: Phrase | None, below: Line) -> Detail | None:
    """Read a phrase as a label. Its value follows it, stands to its right, or stands under it."""
    beside = None
    if following and _is_beside(phrase, following):
        beside = following

    match = _LABELLED.fullmatch(phrase.text.rstrip(";| "))
    if not match:
        if beside and _needs_no_colon(phrase.text, beside.text):
            return Detail(phrase.text, beside.text, page, [*phrase.words, *beside.words])
        return None
    if match["value"]:
        return Detail(match["label"], match["value"], page, phrase.words)
    if phrase.text.endswith(";"):  # Its clause has ended, so its value is empty.
        return None

    value = beside or _value_under(phrase, below)
    if not value:
        return None
    return Detail(match["label"], value.text, page, [*phrase.words, *value.words])


def _needs_no_colon(label: str, value: str) -> bool:
    """Return whether a text with no colon is a label, given the value that stands beside it.

    A text such as `Sample ID` is the label of a code, and any few words are the label of a date.
    """
    if _NUMBERED.fullmatch(label) and _WORD_WITH_A_DIGIT.fullmatch(value):
        return True
    if not _SHORT_TEXT_WITHOUT_DIGITS.fullmatch(label) or value.isdigit():
        return False
    try:
        values.likely_day(value)
    except ValueError:
        return False
    return True


def _clauses(phrase: Phrase) -> Iterator[Phrase]:
    """Split `Batch: 41; Size: 2 kg` at each semicolon or bar that another label follows."""
    start = 0
    for end, word in enumerate(phrase.words[:-1], 1):
        if word.text.endswith((";", "|")) and Phrase(phrase.words[end:]).is_labelled:
            yield Phrase(phrase.words[start:end])
            start = end
    if start == 0:
        yield phrase
    else:
        yield Phrase(phrase.words[start:])


def _is_beside(label: Phrase, value: Phrase) -> bool:
    return ":" not in value.text and value.left - label.right < FARTHEST_VALUE * label.height


def _value_under(label: Phrase, below: Line) -> Phrase | None:
    for value in below:
        is_near = value.middle - label.middle < 2 * label.height
        is_aligned = abs(value.left - label.left) < 2
        if is_near and is_aligned and ":" not in value.text:
            return value
    return None


def known_as(label: str, vocabulary: Vocabulary) -> str:
    """Return the heading that a label stands for: `Lot` for `Lot reference` or `Lot/Batch`."""
    if vocabulary.knows(label):
        return label
    numbered = _NUMBERED.fullmatch(label)
    thing = numbered["thing"] if numbered else label
    names = [name.strip() for name in thing.split("/")]

    # Each of the names must be able to mean the same column.
    columns = set(vocabulary.usual(names[0]))
    for name in names[1:]:
        columns.intersection_update(vocabulary.usual(name))
    if not columns:
        return label
    if numbered and columns != {vocabulary.tables.key}:
        return label  # A `Product code` is no product.
    return names[0]


def column_named_by(label: str, columns: set[str], vocabulary: Vocabulary) -> str | None:
    """Return the one of these columns that a label's last words name, if any.

    The last words say what a label is: `Source batch ID` may be the lot, and `Batch size` is not.
    """
    words = label.split()
    matches: set[str] = set()
    for start in range(len(words)):
        last_words = " ".join(words[start:])
        matches.update(columns.intersection(vocabulary.usual(last_words)))
    return min(matches, default=None)


def details_for(
    page: int, top: float, details: Sequence[Detail], vocabulary: Vocabulary
) -> list[Detail]:
    """Choose the details that give the id, crop and so on for the table at this page and height."""
    columns = [vocabulary.tables.key]
    columns += [slot.heading for slot in vocabulary.table.details]
    chosen: list[Detail] = []
    for column in columns:
        candidates = _mapped_to(column, details, vocabulary)
        if not candidates:
            # A value serves one column only. `Product: B-41` is no crop if B-41 is the lot's id.
            taken = {detail.value for detail in chosen}
            usual = _usual_for(column, details, vocabulary)
            candidates = [detail for detail in usual if detail.value not in taken]
        if candidates:
            chosen.append(_nearest_repeat(candidates, page, top))
    return chosen


def _nearest_repeat(candidates: Sequence[Detail], page: int, top: float) -> Detail:
    """Return the detail for a table, among those that have the first candidate's label.

    That is the last such detail above the table or, if none is above it, the first candidate.
    """
    nearest = candidates[0]
    for detail in candidates:
        is_above = (detail.page, detail.words[0].middle) < (page, top)
        if is_above and detail.label == nearest.label:
            nearest = detail
    return nearest


def _mapped_to(column: str, details: Sequence[Detail], vocabulary: Vocabulary) -> list[Detail]:
    """Return the details whose labels a person has mapped to this column."""
    mapped = []
    for detail in details:
        meaning = vocabulary.mapped(detail.label)
        if meaning and meaning["column"] == column:
            mapped.append(detail)
    return mapped


def _usual_for(column: str, details: Sequence[Detail], vocabulary: Vocabulary) -> list[Detail]:
    """Return the details whose labels usually mean this column, with the best first."""
    vagueness = {}
    for label in {detail.label for detail in details}:
        columns = vocabulary.usual(known_as(label, vocabulary))
        if column in columns and not vocabulary.mapped(label):
            # `Batch` can only mean one column, so it is better than `Sample ID`. In a tie, a label
            # that is known as it stands is better than a label that had to be shortened.
            was_shortened = not vocabulary.knows(label)
            vagueness[label] = (len(columns), was_shortened)

    usual = [detail for detail in details if detail.label in vagueness]
    if column == vocabulary.tables.key:
        usual = _likely_ids(usual)
    return sorted(usual, key=lambda detail: vagueness[detail.label])


def _likely_ids(details: list[Detail]) -> list[Detail]:
    """Keep the details whose values could be a packet's id.

    Values with a digit are preferred. Any other value must follow a colon, since the words after
    a label such as `Sample ID #` may be only the next heading.
    """
    with_a_digit = []
    after_a_colon = []
    for detail in details:
        if _AMOUNT.fullmatch(detail.value):  # `Batch: 17 kg` gives a size.
            continue
        if re.search(r"\d", detail.value):
            with_a_digit.append(detail)
        elif detail.words[0].text.endswith(":"):
            after_a_colon.append(detail)
    return with_a_digit or after_a_colon


def earliest_date(details: Sequence[Detail]) -> Detail | None:
    """Return the detail with the earliest date. On a certificate, it is nearest the sampling."""
    by_day = {}
    for detail in details:
        with suppress(ValueError):
            by_day[values.likely_day(detail.value)] = detail
    if not by_day:
        return None
    return by_day[min(by_day)]
