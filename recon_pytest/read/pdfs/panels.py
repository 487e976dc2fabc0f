"""Finds a PDF's tables, follows each over its pages, and tells which are the one that is sought."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from ..bundles.headers import Vocabulary
from ..bundles.marks import Marks
from ..containers.pdfs import Page
from .grids import Grid, GridRow, bounded
from .headings import Header, Headings
from .lines import Line, Phrase, text_of

LONGEST_PANEL_NAME, MOST_LINES_ABOVE = 8, 9


UNIT, LINES_OVER = "unit", 7
_FIGURES = re.compile(r"\S*\d\S*")
SAME_LEVEL = 20
"""In points, between the headers of tables that stand side by side."""


class Panels:
    """A PDF, searched for one of a kit's tables."""

    def __init__(
        self, pages: Sequence[Page], lines: dict[int, list[Line]], vocabulary: Vocabulary
    ) -> None:
        self.pages, self.lines, self.vocabulary = pages, lines, vocabulary
        self.headings, self.form = Headings(vocabulary), vocabulary.table.form
        every = (text for own in lines.values() for text in set(map(_shape, own)))
        self._repeats = Counter(every)
        self.goes_on: dict[Grid, Grid] = {}
        """Each table that continues another, with that one."""
        self.grids: list[Grid] = []
        for page in pages:
            self.grids += self._on(page)

    def _on(self, page: Page) -> list[Grid]:
        words = [word for word in page.words if word.is_upright]
        grids = bounded(
            [self._grid(page, each) for each in self.headings.headers(self.lines[page.number])]
        )
        open_ended = [
            each for each in self.grids if each.page == page.number - 1 and self._is_last(each)
        ]
        for grid in grids:
            grid.read(words, _end_of(grid, grids))
        grids = [grid for grid in grids if len(grid.rows) >= (2 if grid.renamed else 1)]
        for grid in (grid for grid in grids if not self._above(grid, grids)):
            same = (each for each in open_ended if each.header == grid.header)
            if earlier := next(same, None):
                self.goes_on[grid] = earlier
        unheaded = [each for each in open_ended if not any(g in self.goes_on for g in grids)]
        for earlier in unheaded:
            grid = replace(earlier, page=page.number, top=0, rows=[], misfits=[])
            grid.read(words, _end_of(grid, grids), may_start_late=True)
            if grid.rows and _pattern(grid.rows[0]) == _pattern(earlier.rows[-1]):
                grid.top = grid.rows[0].middle - grid.rows[0].height
                if not self._above(grid, []):
                    self.goes_on[grid] = earlier
                    grids.insert(0, grid)
        return grids

    def _grid(self, page: Page, header: Header) -> Grid:
        top = max(word.middle for each in header.headings for word in each.words) + 1
        return Grid(page.number, header.headings, header.names, top, header.renamed)

    def _own_lines(self, page: int) -> list[Line]:
        """Without what every page repeats."""
        return [line for line in self.lines[page] if self._repeats[_shape(line)] < 2]

    def _is_last(self, grid: Grid) -> bool:
        below = (
            line
            for line in self._own_lines(grid.page)
            if line[0].middle > grid.bottom + grid.rows[-1].height
        )
        return not any(grid.left <= each.left < grid.right for line in below for each in line)

    def _above(self, grid: Grid, others: Sequence[Grid], *, repeated: bool = False) -> list[Phrase]:
        """The text between it and the table above."""
        higher = (each for each in others if each.page == grid.page and each.bottom < grid.top)
        start = max((each.bottom for each in higher if _share_a_strip(each, grid)), default=0)
        header = {
            word for each in (grid, *others) for heading in each.headings for word in heading.words
        }
        lines = self.lines[grid.page] if repeated else self._own_lines(grid.page)
        between = [line for line in lines if start < line[0].middle < grid.top]
        return [
            each
            for line in between[-MOST_LINES_ABOVE:]
            for each in line
            if each.words[0] not in header
        ]

    def _panel(self, grid: Grid) -> list[Phrase]:
        """What may be its name. Of tables side by side, the second may have none of its own."""
        if grid in self.goes_on:
            return self._panel(self.goes_on[grid])
        above = self._above(grid, self.grids, repeated=True)
        names = [each for each in above if len(each.words) <= LONGEST_PANEL_NAME]
        level = [
            g for g in self.grids if g.page == grid.page and abs(g.top - grid.top) < SAME_LEVEL
        ]
        own = _prominent(
            [each for each in names if grid.left <= each.left < grid.right or not level[1:]]
        )
        to_its_left = (each for each in level if each.left < grid.left)
        neighbour = max(to_its_left, key=lambda each: each.left, default=None)
        if neighbour and neighbour.header == grid.header and not _starts_a_panel(grid, own, names):
            return self._panel(neighbour)
        return own

    def _is_its_name(self, text: str) -> bool:
        return bool(self.form.panel and re.search(self.form.panel, text, re.I))

    def _is_another(self, grid: Grid) -> bool:
        said = " | ".join([*(each.text for each in self._panel(grid)), *grid.header])
        return bool(self.form.other_panels and re.search(self.form.other_panels, said, re.I))

    def key(self, grid: Grid) -> str:
        """How recon.toml names it, and the like table of the laboratory's next certificate."""
        over, size = self._panel(grid), grid.headings[0].height
        titles = [each for each in over if each.height > 1.05 * size] or over
        nearest = max((each.middle for each in titles), default=0)
        title = " ".join(each.text for each in titles if nearest - each.middle < size)
        wording = " ".join(_FIGURES.sub("", title).split())
        return f"{wording} ({' | '.join(grid.header)})".strip()

    def unit(self, grid: Grid) -> str | None:
        """The one unit that the lines just over it name, if the table itself names none."""
        vocabulary = self.vocabulary
        units = re.compile(rf"(?<![\w/])(?:{vocabulary.tables.unit})(?![\w/])", re.I)
        own = [*grid.header, *(text for row in grid.rows for text in row.texts())]
        if UNIT not in vocabulary.table.columns or any(map(units.search, own)):
            return None
        if grid in self.goes_on:
            return self.unit(self.goes_on[grid])
        reach = LINES_OVER * grid.rows[0].height
        over = (
            line for line in self.lines[grid.page] if grid.top - reach < line[0].middle < grid.top
        )
        named = {unit for line in over for unit in units.findall(text_of(line))}
        return named.pop() if len(named) == 1 else None

    def offered(self) -> list[Grid]:
        """Quality control is never taken for results, whatever a person chooses."""
        return [grid for grid in self.grids if not self._is_another(grid)]

    def chosen(self, marks: Marks) -> list[Grid]:
        """Those that a person has chosen, and of the others those that seem to be the table."""
        said = {grid: marks.of(self.key(grid)) for grid in self.offered()}
        picked = [grid for grid, mark in said.items() if mark == self.vocabulary.table.name]
        likely = self._likely([grid for grid, mark in said.items() if not mark], bool(picked))
        return sorted(
            [*picked, *likely], key=lambda grid: (grid.page, grid.top // SAME_LEVEL, grid.left)
        )

    def _likely(self, grids: list[Grid], only_if_named: bool) -> list[Grid]:
        """The tables that are named as the one that is sought, or all if none is."""
        named = [grid for grid in grids if self._is_named(grid)]
        if named or only_if_named:  # an annex of limits has the name, and no results
            return [grid for grid in named if self._has_figures(grid)] or named
        by_rows = [
            replace(grid, rows=list(filter(self._names_its_panel, grid.rows))) for grid in grids
        ]
        return [grid for grid in by_rows if grid.rows] or list(filter(self._is_known, grids))

    def _is_named(self, grid: Grid) -> bool:
        """By a title, by the heading over its rows' names, or by a subheading among its rows."""
        if grid in self.goes_on and self._is_named(self.goes_on[grid]):
            return True
        names = [*self._panel(grid), grid.headings[grid.names], *grid.misfits]
        return any(self._is_its_name(each.text) for each in names)

    def _has_figures(self, grid: Grid) -> bool:
        columns = (self.headings.gives_figures(each) for each in grid.headings)
        return any(columns)

    def _names_its_panel(self, row: GridRow) -> bool:
        return any(map(self._is_its_name, row.texts()[1:]))

    def _is_known(self, grid: Grid) -> bool:
        return sum(map(self.vocabulary.knows, grid.header)) > 1 or len(grid.rows) > 2


def _shape(line: Line) -> str:
    return re.sub(r"\d+", "", text_of(line))


def _prominent(phrases: list[Phrase]) -> list[Phrase]:
    """Those with no larger one between them and their table."""
    return [
        each
        for each in phrases
        if not any(
            o.middle > each.middle + each.height and o.height > each.height * 1.05 for o in phrases
        )
    ]


def _starts_a_panel(grid: Grid, own: list[Phrase], every: list[Phrase]) -> bool:
    """Whether it has a name over its first column, level with and as large as its neighbour's."""
    nearest = max(every, key=lambda each: each.middle, default=None)
    if nearest and not any(abs(each.middle - nearest.middle) < 2 * each.height for each in own):
        return False
    starts = (each for each in own if each.left < grid.headings[1].left and not each.is_labelled)
    theirs = _prominent([each for each in every if each.left < grid.left and not each.is_labelled])
    return any(
        abs(start.middle - other.middle) < other.height and start.height > other.height * 0.95
        for start in starts
        for other in theirs
    )


def _pattern(row: GridRow) -> list[bool]:
    return list(map(bool, row.cells))


def _share_a_strip(one: Grid, other: Grid) -> bool:
    return (
        one.headings[0].left < other.headings[-1].right
        and other.headings[0].left < one.headings[-1].right
    )


def _end_of(grid: Grid, grids: Sequence[Grid]) -> float:
    lower = (each for each in grids if each.top > grid.top + 2 and _share_a_strip(each, grid))
    return min((min(h.words[0].top for h in each.headings) for each in lower), default=math.inf)
