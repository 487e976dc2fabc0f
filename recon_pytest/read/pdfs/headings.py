"""Finds the headers on a page. Their own words say where the columns are."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from ..bundles.headers import Vocabulary
from ..containers.pdfs import Word
from .lines import Line, Phrase

LONGEST_HEADING = 5
"""In words."""
USUAL_SPACE = 0.33
SAME_LINE, NEXT_LINE = 0.9, 1.9
"""How far from a header's first word its others may stand, in heights of that word."""


UNHEADED = 6
"""How far to the left of the first heading a column with none is looked for, in its heights."""


class Header(NamedTuple):
    headings: list[Phrase]
    """From the left."""
    names: int
    """The position of the column that says what each row is."""
    renamed: str | None = None
    """The kit's heading for that column, if it was told by its place and not by its heading."""


class Headings:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary, table = vocabulary, vocabulary.table
        self.own = [slot.heading for slot in table.slots if slot.heading in table.required]
        self._of_figures = table.having(lambda slot: slot.type is not str)
        self._unit = re.compile(rf"[(\[]?(?:{vocabulary.tables.unit}|%)[)\]]?", re.I)

    def headers(self, lines: Sequence[Line]) -> Iterator[Header]:
        """Tables may stand side by side."""
        taken: set[Word] = set()
        for is_anchor in (self.names_rows, self.gives_figures):
            for index, line in enumerate(lines):
                for anchor in chain.from_iterable(map(self._parts, line)):
                    if anchor.words[0] in taken or not is_anchor(anchor):
                        continue
                    headings = self._around(anchor, lines[max(0, index - 4) : index + 5])
                    for each in self._side_by_side(
                        [h for h in headings if h.words[0] not in taken]
                    ):
                        if header := self._header(each, is_anchor):
                            taken.update(word for heading in each for word in heading.words)
                            yield header

    def _header(self, headings: list[Phrase], is_anchor: Callable[[Phrase], bool]) -> Header | None:
        """If no heading is known for the rows' names, they are in the first column."""
        if len(headings) < 2 or not any(map(is_anchor, headings)):
            return None
        if named := [n for n, each in enumerate(headings) if self.names_rows(each)]:
            return Header(headings, named[0])
        known = [each for each in headings if self.vocabulary.knows(each.text)]
        has_unit = [bool(self.vocabulary.split_unit(each.text)[1]) for each in headings]
        if len(known) < 2 and not any(has_unit):
            return None
        first = headings[0].words[0]
        if not (has_unit[0] or self.vocabulary.column_for(headings[0].text) in self._of_figures):
            return Header(headings, 0, self.own[0])
        right = first.left - UNHEADED * first.height
        blank = Phrase([first._replace(text="", left=right - first.height, right=right)])
        return Header([blank, *headings], 0, self.own[0])

    def gives_figures(self, heading: Phrase) -> bool:
        """Whether it is that of another column that the table must have, as `Result` is."""
        is_short = len(heading.words) <= LONGEST_HEADING and ":" not in heading.text
        return is_short and self.vocabulary.column_for(heading.text) in self.own[1:]

    def names_rows(self, heading: Phrase) -> bool:
        """Whether it is that of the table's first column, as `Analyte` is."""
        is_short = len(heading.words) <= LONGEST_HEADING and ":" not in heading.text
        return is_short and self.vocabulary.column_for(heading.text) == self.own[0]

    def _parts(self, phrase: Phrase) -> list[Phrase]:
        """Headings may stand as close together as words do."""
        words, knows = list(phrase.words), self.vocabulary.knows
        if not 1 < len(words) <= 2 * LONGEST_HEADING or knows(phrase.text):
            return [phrase]
        for end in range(1, len(words)):
            if self._are_apart(Phrase(words[:end]), Phrase(words[end:])):
                return [*self._parts(Phrase(words[:end])), *self._parts(Phrase(words[end:]))]
        parts: list[Phrase] = []
        while words:
            starts = (Phrase(words[:end]) for end in range(min(len(words), 3), 0, -1))
            part = next((each for each in starts if knows(each.text)), Phrase(words[:1]))
            parts.append(part)
            del words[: len(part.words)]
        unknown = [part for part in parts if not (knows(part.text) or "/" in part.text)]
        has_a_unit = any(self._unit.fullmatch(part.text) for part in parts)
        return [phrase] if has_a_unit or 3 * len(unknown) > len(parts) else parts

    def _are_apart(self, before: Phrase, after: Phrase) -> bool:
        """A unit ends a heading, and so does more than a space beside one that is known."""
        if before.text.endswith(")") and after.text.startswith("("):
            return True
        if self._unit.fullmatch(after.words[0].text):
            return False
        ends_in_a_unit = before.words[1:] and self._unit.fullmatch(before.words[-1].text)
        is_wide = after.left - before.right > USUAL_SPACE * before.height
        is_known = any(self.vocabulary.knows(each.text) for each in (before, after))
        return bool(ends_in_a_unit and after.text[0].isupper()) or (is_wide and is_known)

    def _around(self, anchor: Phrase, lines: Sequence[Line]) -> list[Phrase]:
        near = [part for line in lines for phrase in line for part in self._parts(phrase)]
        away = {each: (each.middle - anchor.middle) / anchor.height for each in near}
        level = [each for each in near if abs(away[each]) <= SAME_LINE]
        level = [each for each in level if each.left >= anchor.left or not _repeats(each, near)]
        headings: list[Phrase] = []
        for phrase in sorted(_run_with(anchor, level), key=away.__getitem__):
            _stack(headings, phrase)
        end = max((heading.right for heading in headings), default=0)
        figures = [
            away[each] for each in near if each.is_a_figure and anchor.left < each.left < end
        ]
        for phrase in (each for each in near if SAME_LINE < abs(away[each]) <= NEXT_LINE):
            over = [each for each in headings if each.overlaps(phrase)]
            is_in_a_row = any(abs(each - away[phrase]) < 0.3 for each in figures)
            is_within = anchor.left < phrase.left < end and away[phrase] < 0
            is_its_own = is_within and not over and self.vocabulary.knows(phrase.text)
            is_a_part = len(over) == 1 and self._makes_one(over[0], phrase)
            if (is_its_own or is_a_part) and not is_in_a_row:
                _stack(headings, phrase)
        return sorted(headings, key=lambda each: each.left)

    def _makes_one(self, heading: Phrase, other: Phrase) -> bool:
        if other.middle < heading.middle:
            return self.vocabulary.knows(f"{other.text} {heading.text}")
        is_known = self.vocabulary.knows(f"{heading.text} {other.text}") and other.text[0].isalpha()
        return is_known or bool(self._unit.fullmatch(other.text))

    def _side_by_side(self, headings: list[Phrase]) -> Iterator[list[Phrase]]:
        start = 0
        for index, heading in enumerate(headings):
            first = headings[start]
            is_again = heading.text == first.text or all(map(self.names_rows, (heading, first)))
            if index > start + 1 and is_again:
                yield headings[start:index]
                start = index
        yield headings[start:]


def _repeats(phrase: Phrase, near: list[Phrase]) -> bool:
    """As a cell of a neighbouring table does, and a heading does not."""
    same = (each for each in near if each.text == phrase.text and each.overlaps(phrase))
    return any(0 < abs(each.middle - phrase.middle) < 3 * phrase.height for each in same)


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
