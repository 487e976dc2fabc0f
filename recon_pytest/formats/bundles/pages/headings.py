"""Finds the headers on a page. Their own words say where the columns are."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain

from ..headers import Vocabulary
from .lines import Line, Phrase

LONGEST_HEADING = 5
"""In words."""
SAME_LINE, NEXT_LINE = 0.9, 1.9
"""How far from a header's first word its others may stand, in heights of that word."""


class Headings:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary, table = vocabulary, vocabulary.table
        self.own = [slot.heading for slot in table.slots if slot.heading in table.required]
        self._unit = re.compile(rf"[(\[]?(?:{vocabulary.tables.unit}|%)[)\]]?", re.I)

    def headers(self, lines: Sequence[Line]) -> Iterator[list[Phrase]]:
        """Each is a table's headings, from the left. Tables may stand side by side."""
        taken: set[object] = set()
        for index, line in enumerate(lines):
            for anchor in chain.from_iterable(map(self._parts, line)):
                if anchor.words[0] in taken or not self.names_rows(anchor):
                    continue
                headings = self._around(anchor, lines[max(0, index - 4) : index + 5])
                for header in self._side_by_side(headings):
                    if len(header) > 1 and any(map(self.names_rows, header)):
                        taken.update(word for heading in header for word in heading.words)
                        yield header

    def names_rows(self, heading: Phrase) -> bool:
        """Whether it is that of the table's first column, as `Analyte` is."""
        is_short = len(heading.words) <= LONGEST_HEADING and ":" not in heading.text
        return is_short and self.vocabulary.column_for(heading.text) == self.own[0]

    def _parts(self, phrase: Phrase) -> list[Phrase]:
        """Headings may stand as close together as words do."""
        words, knows = phrase.words, self.vocabulary.knows
        if not 1 < len(words) <= LONGEST_HEADING or knows(phrase.text):
            return [phrase]
        known = [knows(word.text) or "/" in word.text for word in words]
        is_several = all(known) and not any(self._unit.fullmatch(word.text) for word in words)
        return [Phrase([word]) for word in words] if is_several else [phrase]

    def _around(self, anchor: Phrase, lines: Sequence[Line]) -> list[Phrase]:
        near = [part for line in lines for phrase in line for part in self._parts(phrase)]
        away = {each: (each.middle - anchor.middle) / anchor.height for each in near}
        level = [each for each in near if abs(away[each]) <= SAME_LINE]
        headings: list[Phrase] = []
        for phrase in sorted(_run_with(anchor, level), key=away.__getitem__):
            _stack(headings, phrase)
        for phrase in (each for each in near if SAME_LINE < abs(away[each]) <= NEXT_LINE):
            if over := [each for each in headings if each.overlaps(phrase)]:
                parts = sorted([over[0], phrase], key=lambda each: each.middle)
                is_in_a_row = any(
                    e.is_a_figure
                    and abs(away[e] - away[phrase]) < 0.3
                    and e.left > anchor.left
                    and e.right < max(h.right for h in headings)
                    for e in near
                )
                is_its_unit = (
                    self._unit.fullmatch(phrase.text) and away[phrase] > 0 and not is_in_a_row
                )
                if not over[1:] and (is_its_unit or self._makes_one(*parts)):
                    _stack(headings, phrase)
        return sorted(headings, key=lambda each: each.left)

    def _makes_one(self, upper: Phrase, lower: Phrase) -> bool:
        return self.vocabulary.knows(f"{upper.text} {lower.text}") and lower.text[0].isalpha()

    def _side_by_side(self, headings: list[Phrase]) -> Iterator[list[Phrase]]:
        start = 0
        for index, heading in enumerate(headings):
            first = headings[start]
            is_again = heading.text == first.text or all(map(self.names_rows, (heading, first)))
            if index > start and is_again:
                yield headings[start:index]
                start = index
        yield headings[start:]


def _run_with(anchor: Phrase, level: list[Phrase]) -> list[Phrase]:
    """A header has no figures and no prose, so these end it."""
    run: list[Phrase] = []
    for phrase in sorted(level, key=lambda each: each.left):
        is_heading = len(phrase.words) <= LONGEST_HEADING and not phrase.is_labelled
        if is_heading and not phrase.is_a_figure:
            run.append(phrase)
        elif phrase.left > anchor.left:
            break
        else:
            run = []
    return run


def _stack(headings: list[Phrase], phrase: Phrase) -> None:
    for index, heading in enumerate(headings):
        if heading.overlaps(phrase):
            upper, lower = sorted([heading, phrase], key=lambda each: each.middle)
            headings[index] = Phrase([*upper.words, *lower.words])
            return
    headings.append(phrase)
