"""Tells which of a PDF's tables are the one that is sought, as pesticides are among metals."""

import re
from dataclasses import replace
from functools import cache

from ..bundles.marks import Marks
from ..containers.pdf_words import Word
from .grids import Grid, GridRow
from .lines import Phrase, lines_of
from .tables import FoundTables, words_of_headers

UNIT = "unit"
LONGEST_TITLE = 8
"""The most words in a title."""
LONGEST_WORD = 30
"""The most characters in a word of a title. A longer one is a path or an address."""
MOST_LINES_ABOVE = 9
"""How many lines above its table a title may stand."""
UNIT_WITHIN = 7
"""How far above its table a unit may be named, in heights of a row."""
SAME_LEVEL = 20
"""The most points between the heights of two headers that stand side by side."""
_WITH_A_DIGIT = re.compile(r"\S*\d\S*")


class Panels:
    """The tables of a PDF, each with its title."""

    def __init__(self, found: FoundTables) -> None:
        self.found = found
        self.finder = found.finder
        self.vocabulary = found.finder.vocabulary
        self.form = self.vocabulary.table.form
        self.untitled: list[Grid] = []
        """The tables that were chosen only because no table has the title that is sought."""
        # A table that goes on over many pages asks each of these about the page before.
        self.unit = cache(self._find_unit)
        self._is_named = cache(self._find_if_named)
        self._titles = cache(self._find_titles)
        self._above = cache(self._find_text_above)

    # Choosing

    def offered(self) -> list[Grid]:
        """Gives the tables that a person may choose. Quality control is never among them."""
        offered = []
        for grid in self.found.grids:
            texts = [*(title.text for title in self._titles(grid)), *grid.header]
            if not any(map(self._names_another_panel, texts)):
                offered.append(grid)
        return offered

    def chosen(self, marks: Marks) -> list[Grid]:
        """Gives the tables that a person has chosen, and of the rest those that seem right."""
        picked = []
        undecided = []
        for grid in self.offered():
            mark = marks.of(self.key(grid))
            if mark == self.vocabulary.table.name:
                picked.append(grid)
            elif not mark:
                undecided.append(grid)
        likely = self._named(undecided)
        if not (picked or likely):
            likely = self._named_by_rows(undecided)
        if not (picked or likely):
            likely = list(filter(self._is_plausible, undecided))
            self.untitled = likely
        return sorted(picked + likely, key=_reading_order)

    def _named(self, grids: list[Grid]) -> list[Grid]:
        named = list(filter(self._is_named, grids))
        # An annex of limits, or a summary of the panels, has the name and no results.
        named = list(filter(self._has_figures, named)) or named
        # A table of quality control may be given away by its introduction alone.
        return [grid for grid in named if not self._is_introduced_as_another(grid)] or named

    def _find_if_named(self, grid: Grid) -> bool:
        """A table is named by its title, by the heading of its names, or by a subheading."""
        earlier = self.found.continues.get(grid)
        if earlier and self._is_named(earlier):
            return True
        texts = [*self._titles(grid), grid.headings[grid.names], *grid.subheadings]
        return any(self._names_our_panel(text.text) for text in texts)

    def _has_figures(self, grid: Grid) -> bool:
        has_the_column = any(map(self.finder.gives_figures, grid.headings))
        is_one_line_of_words = len(grid.rows) == 1 and not grid.rows[0].has_a_figure
        return has_the_column and not is_one_line_of_words

    def _is_introduced_as_another(self, grid: Grid) -> bool:
        """Tells whether the line just over it starts with another panel's name, such as `QC`."""
        above = self._above(grid)
        return bool(above) and self._names_another_panel(above[-1].words[0].text)

    def _named_by_rows(self, grids: list[Grid]) -> list[Grid]:
        """One long table may hold every panel, with a column that says which a row is of."""
        parts = [replace(grid, rows=list(filter(self._row_is_named, grid.rows))) for grid in grids]
        return [part for part in parts if part.rows]

    def _row_is_named(self, row: GridRow) -> bool:
        return any(map(self._names_our_panel, row.texts()[1:]))

    def _is_plausible(self, grid: Grid) -> bool:
        return sum(map(self.vocabulary.knows, grid.header)) > 1 or len(grid.rows) > 2

    def _names_our_panel(self, text: str) -> bool:
        return bool(self.form.panel and re.search(self.form.panel, text, re.I))

    def _names_another_panel(self, text: str) -> bool:
        return bool(self.form.other_panels and re.search(self.form.other_panels, text, re.I))

    # Titles

    def key(self, grid: Grid) -> str:
        """Gives the name that recon.toml has for it, and for its like on the next certificate."""
        size = grid.headings[0].height
        titles = self._titles(grid)
        naming = [title for title in titles if self._names_our_panel(title.text)]
        larger = [title for title in titles if title.height > 1.05 * size]
        # The last line of a sentence, or a labelled detail, is a poor name.
        plain = [title for title in titles if not (title.is_labelled or title.text[0].islower())]
        titles = naming or larger or plain
        lowest = max((title.middle for title in titles), default=0)
        # What stands to its right, such as `PASS`, may differ on the next certificate.
        level = [title for title in titles if lowest - title.middle < size]
        nearest = min(level, key=lambda title: title.left).text if level else ""
        words = _WITH_A_DIGIT.sub("", nearest).split()
        return " ".join([*words, f"({' | '.join(grid.header)})"])

    def _find_titles(self, grid: Grid) -> list[Phrase]:
        """Gives what may be its title. The second half of a table has that of the first."""
        earlier = self.found.continues.get(grid)
        if earlier:
            return self._titles(earlier)
        own = _prominent(list(filter(_may_be_a_title, self._above(grid))))
        to_the_left = [other for other in self._level_with(grid) if other.left < grid.left]
        if not to_the_left:
            return own
        neighbour = max(to_the_left, key=lambda other: other.left)
        is_its_like = _same_columns(neighbour, grid)
        if is_its_like and not _starts_a_panel(grid, own, self._titles(neighbour)):
            return self._titles(neighbour)
        return own

    def _on_the_page_of(self, grid: Grid) -> list[Grid]:
        return [other for other in self.found.grids if other.page == grid.page]

    def _level_with(self, grid: Grid) -> list[Grid]:
        others = [other for other in self._on_the_page_of(grid) if other is not grid]
        return [other for other in others if abs(other.top - grid.top) < SAME_LEVEL]

    def _find_text_above(self, grid: Grid) -> list[Phrase]:
        """Gives the text between it and the table above, without what is over a neighbour."""
        on_the_page = self._on_the_page_of(grid)
        start = 0.0
        neighbours = []
        for other in on_the_page:
            if other.span.overlaps(grid.span):
                if other.bottom < grid.top:
                    start = max(start, other.bottom)
            elif other.top < grid.bottom and grid.top < other.end:
                neighbours.append(other)
        header_words = words_of_headers(on_the_page)
        words: list[Word] = []
        for line in self.found.lines[grid.page]:
            for phrase in line:
                is_between = start < phrase.middle < grid.top
                is_anothers = not grid.holds(phrase) and any(n.holds(phrase) for n in neighbours)
                if is_between and not is_anothers and phrase.words[0] not in header_words:
                    words += phrase.words
        return [phrase for line in lines_of(words)[-MOST_LINES_ABOVE:] for phrase in line]

    # Units

    def _find_unit(self, grid: Grid) -> str | None:
        """Gives the one unit that is named just over a table, if the table itself names none."""
        if UNIT not in self.vocabulary.table.columns:
            return None
        units = re.compile(rf"(?<![\w/])(?:{self.vocabulary.tables.unit})(?![\w/])", re.I)
        own = [*grid.header, *(text for row in grid.rows for text in row.texts())]
        if any(map(units.search, own)):
            return None
        earlier = self.found.continues.get(grid)
        if earlier:
            return self.unit(earlier)
        halves = [other for other in self._level_with(grid) if _same_columns(other, grid)]
        halves = [other for other in halves if self._titles(other) is self._titles(grid)]
        highest = grid.top - UNIT_WITHIN * grid.rows[0].height
        named = set()
        for half in (grid, *halves):
            for phrase in self._above(half):
                if phrase.middle > highest:
                    named.update(units.findall(phrase.text))
        return named.pop() if len(named) == 1 else None


def _reading_order(grid: Grid) -> tuple[int, float, float]:
    return grid.page, grid.top // SAME_LEVEL, grid.left


def _same_columns(one: Grid, other: Grid) -> bool:
    return "".join(one.header).replace(" ", "") == "".join(other.header).replace(" ", "")


def _may_be_a_title(phrase: Phrase) -> bool:
    words = [word.text for word in phrase.words if re.search(r"[^\W\d_]{2}", word.text)]
    return 0 < len(words) <= LONGEST_TITLE and max(map(len, words)) <= LONGEST_WORD


def _prominent(titles: list[Phrase]) -> list[Phrase]:
    """Gives the titles that have no larger one between them and their table."""
    prominent = []
    for title in titles:
        lower = [other for other in titles if other.middle > title.middle + title.height]
        if all(other.height <= title.height * 1.05 for other in lower):
            prominent.append(title)
    return prominent


def _starts_a_panel(grid: Grid, own: list[Phrase], theirs: list[Phrase]) -> bool:
    """Tells whether it has a title over its names, level with and as large as its neighbour's."""
    if not theirs:
        return False
    # The page's own heading may be among them, so the largest and lowest is the panel's.
    lowest = max(title.middle for title in theirs)
    near = [title for title in theirs if lowest - title.middle < 4 * title.height]
    their_title = max(near, key=lambda title: (round(title.height), title.middle))
    for title in own:
        is_over_names = title.left < grid.headings[1].left and not title.is_labelled
        is_level = abs(title.middle - their_title.middle) < their_title.height
        if is_over_names and is_level and title.height > their_title.height * 0.95:
            return True
    return False
