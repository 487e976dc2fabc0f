"""Finds all the tables of a PDF that have a kit's columns, and follows each over its pages."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from ..containers.pdf_words import Word
from ..containers.pdfs import Page
from .grids import Grid
from .headings import HeadingFinder
from .lines import Line, Phrase, text_of
from .regions import grids_on


class FoundTables:
    """The grids of a PDF, and which of them continue another."""

    def __init__(
        self, pages: Sequence[Page], lines: dict[int, list[Line]], finder: HeadingFinder
    ) -> None:
        self.lines = lines
        self.finder = finder
        self.grids: list[Grid] = []
        self.continues: dict[Grid, Grid] = {}
        """Each grid that continues a table of the page before, with the grid that it continues."""
        self._pages_with: Counter[str] = Counter()
        for lines_of_page in lines.values():
            self._pages_with.update({_without_digits(line) for line in lines_of_page})
        for page in pages:
            self.grids += self._read(page)

    def _read(self, page: Page) -> list[Grid]:
        words = [word for word in page.words if word.is_upright]
        grids = []
        for grid in grids_on(page.number, self.lines[page.number], self.finder):
            grid.read(words)
            fewest_rows = 2 if grid.renamed else 1
            if len(grid.rows) >= fewest_rows:
                grids.append(grid)
        before = [grid for grid in self.grids if grid.page == page.number - 1]
        unfinished = [grid for grid in before if self._ends_its_page(grid)]
        for grid in grids:
            same = [earlier for earlier in unfinished if earlier.header == grid.header]
            if same and self._starts_its_page(grid, grids):
                self.continues[grid] = same[0]
        if any(grid in self.continues for grid in grids):
            return grids
        continued = []
        for earlier in unfinished:
            ends = [grid.headings[0].words[0].top for grid in grids if _share_width(grid, earlier)]
            end = min(ends, default=math.inf)
            grid = replace(earlier, page=page.number, top=0, end=end, rows=[], subheadings=[])
            grid.read(words, may_start_late=True)
            if not grid.rows or grid.rows[0].pattern != earlier.rows[-1].pattern:
                continue
            grid.top = grid.rows[0].middle - grid.rows[0].height
            grid.subheadings = [text for text in grid.subheadings if text.middle > grid.top]
            if self._starts_its_page(grid, grids):
                self.continues[grid] = earlier
                continued.append(grid)
        return continued + grids

    def _own_text(self, page: int) -> list[Phrase]:
        """Gives the text of a page, without the header and footer that other pages repeat."""
        lines = [line for line in self.lines[page] if self._pages_with[_without_digits(line)] < 2]
        return [phrase for line in lines for phrase in line]

    def _ends_its_page(self, grid: Grid) -> bool:
        end = grid.bottom + grid.rows[-1].height
        return not any(text.middle > end and grid.holds(text) for text in self._own_text(grid.page))

    def _starts_its_page(self, grid: Grid, on_its_page: Sequence[Grid]) -> bool:
        header_words = words_of_headers([grid, *on_its_page])
        above = [text for text in self._own_text(grid.page) if text.middle < grid.top]
        return all(text.words[0] in header_words for text in above)


def words_of_headers(grids: Sequence[Grid]) -> set[Word]:
    return {word for grid in grids for heading in grid.headings for word in heading.words}


def _share_width(one: Grid, other: Grid) -> bool:
    return one.span.overlaps(other.span)


def _without_digits(line: Line) -> str:
    return re.sub(r"\d+", "", text_of(line))
