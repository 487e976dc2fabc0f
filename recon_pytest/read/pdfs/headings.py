"""Finds the rows of headings on a page. The places of the headings give those of the columns."""

import re
from collections.abc import Sequence

from ..bundles.headers import Vocabulary
from ..containers.pdf_words import Word
from .lines import Line, Phrase, phrases_in, span_of, words_in

LONGEST_HEADING = 5
"""The most words in a heading."""
USUAL_SPACE = 0.33
"""The width of an ordinary space, as a share of the text's height."""
SAME_LINE = 0.9
"""How far above or below a heading its neighbours may stand, in heights of that heading."""
NEXT_LINE = 1.9
"""How far above or below a heading its second line, or its unit, may stand."""
_OTHER_UNITS = r"%|[mµμunk]?g/\w{1,7}"
"""Matches units that a kit may not list, such as `%` or `µg/g`."""
_RUN_TOGETHER = re.compile(r"(?:[A-Z][a-z]+|[A-Z]{3}){2,4}")
"""Matches two to four words with no spaces between them, such as `LimitLOQStatus`."""


class HeadingFinder:
    """Finds the headers of one of a kit's tables.

    A header is found from its anchor, which is the heading of a column that the table must have.
    """

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        table = vocabulary.table
        required = [slot.heading for slot in table.slots if slot.heading in table.required]
        self.name_column = required[0]
        self._figure_columns = required[1:]
        # A unit that the kit does not know must stay in its heading, so that it is refused later.
        units = f"{vocabulary.tables.unit}|{_OTHER_UNITS}"
        self._unit = re.compile(rf"[(\[]?(?:{units})[)\]]?", re.I)

    def names_rows(self, heading: Phrase) -> bool:
        """Return whether a heading, such as `Analyte`, is over the names of the rows."""
        return self._column_of(heading) == self.name_column

    def gives_figures(self, heading: Phrase) -> bool:
        """Return whether a heading, such as `Result`, is over a required column besides names."""
        return self._column_of(heading) in self._figure_columns

    def _column_of(self, heading: Phrase) -> str | None:
        if len(heading.words) > LONGEST_HEADING or ":" in heading.text:
            return None
        return self.vocabulary.column_for(heading.text)

    def is_known(self, heading: Phrase) -> bool:
        return self.vocabulary.knows(heading.text)

    def has_a_unit(self, heading: Phrase) -> bool:
        _, unit = self.vocabulary.split_unit(heading.text)
        return unit is not None

    def headers(self, lines: Sequence[Line]) -> list[list[Phrase]]:
        """Return the headings of each table on a page, from the left."""
        phrases: list[Phrase] = []
        for phrase in phrases_in(lines):
            phrases += self._parts(phrase)

        headers = []
        taken: set[Word] = set()
        # A heading such as `Analyte` is a surer sign of a header than `Result`, so it goes first.
        for is_anchor in (self.names_rows, self.gives_figures):
            for anchor in filter(is_anchor, phrases):
                if anchor.words[0] in taken:
                    continue
                free = [phrase for phrase in phrases if phrase.words[0] not in taken]
                for headings in self._side_by_side(self._headings_beside(anchor, free)):
                    if any(map(is_anchor, headings)) and self._is_a_header(headings):
                        headers.append(headings)
                        taken.update(words_in(headings))
        return headers

    def _is_a_header(self, headings: list[Phrase]) -> bool:
        if len(headings) < 2:
            return False
        if any(map(self.names_rows, headings)) or any(map(self.has_a_unit, headings)):
            return True
        return sum(map(self.is_known, headings)) > 1

    # Headings that stand as close together as the words of a phrase do

    def _parts(self, phrase: Phrase) -> list[Phrase]:
        """Split a phrase that is several headings. Any other phrase is returned whole."""
        words: list[Word] = []
        for word in phrase.words:
            words += self._unglued(word)
        may_be_several = 1 < len(words) <= 2 * LONGEST_HEADING and not self.is_known(phrase)
        if not may_be_several:
            return [phrase]
        for cut in range(1, len(words)):
            before = Phrase(words[:cut])
            after = Phrase(words[cut:])
            if self._are_apart(before, after):
                return [*self._parts(before), *self._parts(after)]

        # With no gap to go by, a split is believed only if it gives mostly known headings.
        parts = self._split_at_known_headings(words)
        # A part with a slash may be two headings in one, such as `LOD/LOQ`, so it is not counted.
        unknown = [part for part in parts if not (self.is_known(part) or "/" in part.text)]
        has_a_bare_unit = any(self._unit.fullmatch(part.text) for part in parts)
        is_over_a_third_unknown = 3 * len(unknown) > len(parts)
        if has_a_bare_unit or is_over_a_third_unknown:
            return [phrase]
        return parts

    def _unglued(self, word: Word) -> list[Word]:
        """Split headings that touch, as in `LimitMassStatus`, if the first two are known."""
        if not _RUN_TOGETHER.fullmatch(word.text) or self.vocabulary.knows(word.text):
            return [word]
        texts = re.findall(r"[A-Z][a-z]+|[A-Z]{3}", word.text)
        if not all(map(self.vocabulary.knows, texts[:2])):
            return [word]
        letter_width = (word.right - word.left) / len(word.text)
        parts = []
        left = word.left
        for text in texts:
            right = left + letter_width * len(text)
            parts.append(word._replace(text=text, left=left + 1, right=right - 1))
            left = right
        return parts

    def _are_apart(self, before: Phrase, after: Phrase) -> bool:
        """Return whether one heading ends, and another starts, between two halves of a phrase."""
        # Two units side by side, as in `(ppm) (ppm)` or `ppm ppm`, are of two columns.
        if before.text.endswith(")") and after.text.startswith("("):
            return True
        is_a_unit_next = self._unit.fullmatch(after.words[0].text)
        if is_a_unit_next:
            follows_a_bare_unit = bool(self._unit.fullmatch(before.text))
            is_bracketed = after.text.startswith("(")
            return follows_a_bare_unit and not is_bracketed

        # A heading ends with its unit, as in `Result (ppm) Status`.
        ends_in_a_unit = len(before.words) > 1 and self._unit.fullmatch(before.words[-1].text)
        if ends_in_a_unit and after.text[0].isupper():
            return True

        is_wide = after.left - before.right > USUAL_SPACE * before.height
        return is_wide and (self.is_known(before) or self.is_known(after))

    def _split_at_known_headings(self, words: Sequence[Word]) -> list[Phrase]:
        """Split words into parts, each the longest known heading there or else a single word."""
        parts = []
        while words:
            length = min(len(words), 3)
            while length > 1 and not self.is_known(Phrase(words[:length])):
                length -= 1
            parts.append(Phrase(words[:length]))
            words = words[length:]
        return parts

    # The headings that belong with an anchor

    def _headings_beside(self, anchor: Phrase, phrases: Sequence[Phrase]) -> list[Phrase]:
        """Return the headings that are level with an anchor, each with all its lines."""
        level = []
        above_or_below = []
        for phrase in phrases:
            distance = abs(phrase.middle - anchor.middle) / anchor.height
            if distance <= SAME_LINE:
                level.append(phrase)
            elif distance <= NEXT_LINE:
                above_or_below.append(phrase)

        headings: list[Phrase] = []
        for phrase in sorted(_run_of_headings(anchor, level), key=lambda phrase: phrase.middle):
            _stack(headings, phrase)
        if not headings:
            return []
        self._add_other_lines(headings, anchor, above_or_below)
        return sorted(headings, key=lambda heading: heading.left)

    def _add_other_lines(
        self, headings: list[Phrase], anchor: Phrase, nearby: Sequence[Phrase]
    ) -> None:
        """Add the phrases just above or below a header that are headings, or lines of them."""
        span = span_of(headings)
        figures = [phrase for phrase in nearby if phrase.is_a_figure and span.overlaps(phrase)]
        for phrase in nearby:
            if self._is_in_a_row(phrase, figures):
                continue
            overlapped = [heading for heading in headings if heading.overlaps(phrase)]
            if not overlapped:
                is_above = phrase.middle < anchor.middle
                is_within_the_header = anchor.left < phrase.left < span.right
                if is_above and is_within_the_header and self.is_known(phrase):
                    headings.append(phrase)
            elif len(overlapped) == 1 and self._continues(overlapped[0], phrase):
                _stack(headings, phrase)

    def _is_in_a_row(self, phrase: Phrase, figures: list[Phrase]) -> bool:
        """Return whether a phrase is level with a nearby number, and so is a cell."""
        for figure in figures:
            is_level = abs(figure.middle - phrase.middle) < 0.3 * phrase.height
            is_near = abs(figure.left - phrase.left) < 12 * phrase.height
            if is_level and is_near:
                return True
        return False

    def _continues(self, heading: Phrase, other: Phrase) -> bool:
        """Return whether a phrase over or under a heading is its other line, or its unit."""
        if other.middle < heading.middle:
            return self.is_known(other.joined_to(heading))
        if self._unit.fullmatch(other.text):
            return True
        return other.text[0].isalpha() and self.is_known(heading.joined_to(other))

    def _side_by_side(self, headings: list[Phrase]) -> list[list[Phrase]]:
        """Split a line of headings into the headers of tables that stand side by side.

        A new table starts where the first heading, or a heading of names, comes again.
        """
        headers: list[list[Phrase]] = [[]]
        for heading in headings:
            earlier = headers[-1]
            if len(earlier) > 1:
                repeats_first = heading.text == earlier[0].text
                repeats_names = self.names_rows(heading) and any(map(self.names_rows, earlier[:-1]))
                if repeats_first or repeats_names:
                    headers.append([])
            headers[-1].append(heading)
        return headers


def _run_of_headings(anchor: Phrase, level: list[Phrase]) -> list[Phrase]:
    """Return the phrases around an anchor, as far as the first number or prose on each side."""
    run: list[Phrase] = []
    for phrase in sorted(level, key=lambda phrase: phrase.left):
        is_prose = len(phrase.words) > LONGEST_HEADING or phrase.is_labelled
        if not (is_prose or phrase.is_a_figure):
            run.append(phrase)
        elif phrase.left > anchor.left:  # This is the end of the anchor's run.
            break
        else:  # The anchor is still to come, so the phrases so far are not of its run.
            run = []
    return run


def _stack(headings: list[Phrase], phrase: Phrase) -> None:
    """Add a phrase to the heading that it stands over or under, or else as a new heading."""
    for position, heading in enumerate(headings):
        if heading.overlaps(phrase):
            upper, lower = sorted([heading, phrase], key=lambda line: line.middle)
            headings[position] = upper.joined_to(lower)
            return
    headings.append(phrase)
