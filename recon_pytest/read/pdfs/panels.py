"""Chooses which of a PDF's tables to read.

A panel is a group of a laboratory's tests, such as pesticides or metals. A certificate has a table
for each panel, and "our panel" is the one that the kit checks.
"""

import re
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from ..bundles.marks import Marks
from ..containers.pdf_words import Word
from .grids import Grid, GridRow
from .lines import Phrase, lines_of, phrases_in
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
_TWO_LETTERS = re.compile(r"[^\W\d_]{2}")


class Choice(NamedTuple):
    """The tables of a PDF that are to be read."""

    grids: list[Grid]
    untitled: list[Grid]
    """The chosen tables that are only a guess: no person or title says that they are our panel."""


class TitledTables:
    """The tables of a PDF, each with its title."""

    def __init__(self, tables: FoundTables) -> None:
        self.tables = tables
        self.finder = tables.finder
        self.vocabulary = tables.finder.vocabulary
        self.form = self.vocabulary.table.form
        # These are cached because each page of a long table asks about the pages before it.
        self.unit = cache(self._find_unit)
        self._is_ours = cache(self._find_if_ours)
        self._titles = cache(self._find_titles)
        self._above = cache(self._find_text_above)

    # Choosing

    def offered(self) -> list[Grid]:
        """Return the tables that a person may choose.

        A table is left out if its title or header names one of the kit's `other_panels`.
        """
        offered = []
        for grid in self.tables.grids:
            texts = [*(title.text for title in self._titles(grid)), *grid.header]
            if not any(map(self._names_another_panel, texts)):
                offered.append(grid)
        return offered

    def choose(self, marks: Marks) -> Choice:
        """Choose the tables that a person has picked, and any undecided ones that seem right."""
        picked = []
        undecided = []
        for grid in self.offered():
            mark = marks.of(self.key(grid))
            if mark == self.vocabulary.table.name:
                picked.append(grid)
            elif not mark:
                undecided.append(grid)
        ours = self._likeliest_of_ours(undecided)
        if picked:
            return Choice(_in_reading_order(picked + ours), untitled=[])
        if ours:
            is_doubtful = all(map(self._is_named_only_by_a_label, ours))
            untitled = ours if is_doubtful else []
            return Choice(_in_reading_order(ours), untitled)
        our_parts = self._our_rows_of(undecided)
        if our_parts:
            return Choice(_in_reading_order(our_parts), untitled=[])
        plausible = list(filter(self._is_plausible, undecided))
        return Choice(_in_reading_order(plausible), untitled=plausible)

    def _likeliest_of_ours(self, grids: list[Grid]) -> list[Grid]:
        """Return the tables named as our panel, without the unlikely ones if any others remain."""
        ours = list(filter(self._is_ours, grids))
        # An annex of limits, or a summary of the panels, names our panel but has no results.
        with_figures = list(filter(self._has_figures, ours))
        if with_figures:
            ours = with_figures
        # Sometimes only the line just above a table shows that it is for quality control.
        likeliest = [grid for grid in ours if not self._is_introduced_as_another(grid)]
        return likeliest or ours

    def _find_if_ours(self, grid: Grid) -> bool:
        """Return whether a title, the heading of the names or a subheading names our panel."""
        earlier = self.tables.continues.get(grid)
        if earlier and self._is_ours(earlier):
            return True
        texts = [*self._titles(grid), grid.headings[grid.name_position], *grid.subheadings]
        return any(self._names_our_panel(text.text) for text in texts)

    def _is_named_only_by_a_label(self, grid: Grid) -> bool:
        """Return whether our panel's name over a table is only in a label, with a value after it.

        Such a text may be no title at all, as `Pesticides: Not tested` is not.
        """
        titles = [title.text for title in self._titles(grid) if self._names_our_panel(title.text)]
        for title in titles:
            label, colon, _ = title.partition(": ")
            is_in_a_label = colon and self._names_our_panel(label)
            if not is_in_a_label:
                return False
        return bool(titles)

    def _has_figures(self, grid: Grid) -> bool:
        has_the_column = any(map(self.finder.gives_figures, grid.headings))
        is_one_line_of_words = len(grid.rows) == 1 and not grid.rows[0].has_a_figure
        return has_the_column and not is_one_line_of_words

    def _is_introduced_as_another(self, grid: Grid) -> bool:
        """Return whether the last phrase above a table starts with another panel's name."""
        above = self._above(grid)
        return bool(above) and self._names_another_panel(above[-1].words[0].text)

    def _our_rows_of(self, grids: list[Grid]) -> list[Grid]:
        """Return our part of each table that holds many panels, and names them in a column."""
        parts = []
        for grid in grids:
            rows = list(filter(self._is_our_row, grid.rows))
            if rows:
                parts.append(replace(grid, rows=rows))
        return parts

    def _is_our_row(self, row: GridRow) -> bool:
        """Return whether any cell of a row, apart from its first, names our panel."""
        return any(map(self._names_our_panel, row.texts()[1:]))

    def _is_plausible(self, grid: Grid) -> bool:
        """Return whether an untitled table has enough known headings or rows to be read."""
        return sum(map(self.vocabulary.knows, grid.header)) > 1 or len(grid.rows) > 2

    def _names_our_panel(self, text: str) -> bool:
        return bool(self.form.panel and re.search(self.form.panel, text, re.I))

    def _names_another_panel(self, text: str) -> bool:
        return bool(self.form.other_panels and re.search(self.form.other_panels, text, re.I))

    # Titles

    def key(self, grid: Grid) -> str:
        """Return a table's name in recon.toml, which also fits the same table in other PDFs."""
        # A word with a digit, such as a date or a batch, would differ in the next PDF.
        words = _WITH_A_DIGIT.sub("", self._best_title(grid)).split()
        header = " | ".join(grid.header)
        return " ".join([*words, f"({header})"])

    def _best_title(self, grid: Grid) -> str:
        """Return the title that best names a table, or "" if it has none.

        The best names our panel, and the next best is larger than the headings. Among equals, the
        title that is nearest to the table wins.
        """
        heading_height = grid.headings[0].height
        naming_our_panel = []
        larger = []
        plain = []
        for title in self._titles(grid):
            if self._names_our_panel(title.text):
                naming_our_panel.append(title)
            elif title.height > 1.05 * heading_height:
                larger.append(title)
            # The last line of a sentence, or a labelled detail, is a poor name.
            elif not (title.is_labelled or title.text[0].islower()):
                plain.append(title)
        titles = naming_our_panel or larger or plain

        lowest = max((title.middle for title in titles), default=0)
        nearest = [title for title in titles if lowest - title.middle < heading_height]
        if not nearest:
            return ""
        # What stands to its right, such as `PASS`, may differ on the next certificate.
        return min(nearest, key=lambda title: title.left).text

    def _find_titles(self, grid: Grid) -> list[Phrase]:
        """Return the phrases that may be a table's title.

        A grid that continues a table, from the page before or from its left, has that table's
        titles.
        """
        earlier = self.tables.continues.get(grid)
        if earlier:
            return self._titles(earlier)
        titles = _prominent(list(filter(_may_be_a_title, self._above(grid))))
        to_the_left = [other for other in self._level_with(grid) if other.left < grid.left]
        if not to_the_left:
            return titles

        neighbour = max(to_the_left, key=lambda other: other.left)
        if not _same_columns(neighbour, grid):
            return titles
        if _starts_a_panel(grid, titles, self._titles(neighbour)):
            return titles
        return self._titles(neighbour)

    def _on_the_page_of(self, grid: Grid) -> list[Grid]:
        return [other for other in self.tables.grids if other.page == grid.page]

    def _level_with(self, grid: Grid) -> list[Grid]:
        level = []
        for other in self._on_the_page_of(grid):
            if other is not grid and abs(other.top - grid.top) < SAME_LEVEL:
                level.append(other)
        return level

    def _find_text_above(self, grid: Grid) -> list[Phrase]:
        """Return the text between a table and the one above, without what is over a neighbour."""
        on_the_page = self._on_the_page_of(grid)
        end_of_table_above = 0.0
        neighbours = []
        for other in on_the_page:
            shares_width = other.span.overlaps(grid.span)
            shares_height = other.top < grid.bottom and grid.top < other.end
            if shares_width and other.bottom < grid.top:
                end_of_table_above = max(end_of_table_above, other.bottom)
            elif shares_height and not shares_width:
                neighbours.append(other)

        header_words = words_of_headers(on_the_page)
        words: list[Word] = []
        for phrase in phrases_in(self.tables.lines[grid.page]):
            is_between_tables = end_of_table_above < phrase.middle < grid.top
            if not is_between_tables or phrase.words[0] in header_words:
                continue
            is_over_a_neighbour = any(neighbour.covers(phrase) for neighbour in neighbours)
            if grid.covers(phrase) or not is_over_a_neighbour:
                words += phrase.words
        return phrases_in(lines_of(words)[-MOST_LINES_ABOVE:])

    # Units

    def _find_unit(self, grid: Grid) -> str | None:
        """Return the one unit that is named just over a table, if the table itself names none."""
        if UNIT not in self.vocabulary.table.columns:
            return None
        pattern = re.compile(rf"(?<![\w/])(?:{self.vocabulary.tables.unit})(?![\w/])", re.I)
        texts = list(grid.header)
        for row in grid.rows:
            texts += row.texts()
        if any(map(pattern.search, texts)):
            return None
        earlier = self.tables.continues.get(grid)
        if earlier:
            return self.unit(earlier)

        highest = grid.top - UNIT_WITHIN * grid.rows[0].height
        units: set[str] = set()
        for half in self._halves_of(grid):
            for phrase in self._above(half):
                if phrase.middle > highest:
                    units.update(pattern.findall(phrase.text))
        if len(units) != 1:
            return None
        return units.pop()

    def _halves_of(self, grid: Grid) -> list[Grid]:
        """Return a grid, and those beside it that are more of the same table."""
        halves = [grid]
        for other in self._level_with(grid):
            # The halves of one table share the very same list of titles.
            if _same_columns(other, grid) and self._titles(other) is self._titles(grid):
                halves.append(other)
        return halves


def _in_reading_order(grids: list[Grid]) -> list[Grid]:
    return sorted(grids, key=lambda grid: (grid.page, grid.top // SAME_LEVEL, grid.left))


def _same_columns(one: Grid, other: Grid) -> bool:
    return "".join(one.header).replace(" ", "") == "".join(other.header).replace(" ", "")


def _may_be_a_title(phrase: Phrase) -> bool:
    words = [word.text for word in phrase.words if _TWO_LETTERS.search(word.text)]
    return 0 < len(words) <= LONGEST_TITLE and max(map(len, words)) <= LONGEST_WORD


def _prominent(titles: list[Phrase]) -> list[Phrase]:
    """Return the titles that have no larger one between them and their table."""
    prominent = []
    for title in titles:
        lower = [other for other in titles if other.middle > title.middle + title.height]
        if all(other.height <= title.height * 1.05 for other in lower):
            prominent.append(title)
    return prominent


def _starts_a_panel(grid: Grid, titles: list[Phrase], neighbour_titles: list[Phrase]) -> bool:
    """Return whether a grid has a title of its own, and so does not continue the grid on its left.

    Such a title stands over the grid's first column, level with the neighbour's title and as large.
    """
    if not neighbour_titles:
        return False
    # The neighbour's titles may include the heading of the whole page. So the title to compare
    # with is the largest of those that stand near the lowest one.
    lowest = max(title.middle for title in neighbour_titles)
    near = [title for title in neighbour_titles if lowest - title.middle < 4 * title.height]
    neighbour_title = max(near, key=lambda title: (round(title.height), title.middle))
    for title in titles:
        is_over_names = title.left < grid.headings[1].left and not title.is_labelled
        is_level = abs(title.middle - neighbour_title.middle) < neighbour_title.height
        is_as_large = title.height > neighbour_title.height * 0.95
        if is_over_names and is_level and is_as_large:
            return True
    return False
