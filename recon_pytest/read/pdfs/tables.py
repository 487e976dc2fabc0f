"""Finds all the tables of a PDF that have a kit's columns, and follows each over its pages."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..containers.pdf_words import Word
from ..containers.pdfs import Page
from .grids import Grid
from .headings import HeadingFinder
from .lines import Line, Phrase, text_of, words_in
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
        self._page_count_by_line: Counter[str] = Counter()
        """How many pages have each line of text. Digits are left out, since pages' numbers vary."""
        for lines_of_page in lines.values():
            self._page_count_by_line.update({_without_digits(line) for line in lines_of_page})
        for page in pages:
            self.grids += self._read(page)

    def _read(self, page: Page) -> list[Grid]:
        """Return a page's grids, and record which continue a table of the page before."""
        words = [word for word in page.words if word.is_upright]
        headed = self._under_headers(page.number, words)
        unfinished = []
        for grid in self.grids:
            if grid.page == page.number - 1 and self._ends_its_page(grid):
                unfinished.append(grid)

        # A table may go on under a repeat of its header.
        for grid in headed:
            alike = [earlier for earlier in unfinished if earlier.header == grid.header]
            if alike and self._starts_its_page(grid, headed):
                self.continues[grid] = alike[0]
        if any(grid in self.continues for grid in headed):
            return headed

        # Otherwise it may go on with no header at all.
        unheaded = []
        for earlier in unfinished:
            rest = _rest_of(earlier, words, headed)
            if rest and self._starts_its_page(rest, headed):
                self.continues[rest] = earlier
                unheaded.append(rest)
        return unheaded + headed

    def _under_headers(self, page: int, words: Sequence[Word]) -> list[Grid]:
        grids = []
        for grid in grids_on(page, self.lines[page], self.finder):
            grid.read(words)
            # If no heading says which column has the names, one row is too little evidence.
            fewest_rows = 2 if grid.supplied_heading else 1
            if len(grid.rows) >= fewest_rows:
                grids.append(grid)
        return grids

    def _body_text(self, page: int) -> Iterator[Phrase]:
        """Yield the text of a page, without the header and footer that other pages repeat."""
        for line in self.lines[page]:
            if self._page_count_by_line[_without_digits(line)] < 2:
                yield from line

    def _ends_its_page(self, grid: Grid) -> bool:
        """Return whether nothing stands under a grid but the page's footer."""
        end = grid.bottom + grid.rows[-1].height
        return not any(
            text.middle > end and grid.covers(text) for text in self._body_text(grid.page)
        )

    def _starts_its_page(self, grid: Grid, on_its_page: Sequence[Grid]) -> bool:
        """Return whether nothing stands above a grid but the page's header and tables' headers."""
        header_words = words_of_headers([grid, *on_its_page])
        for text in self._body_text(grid.page):
            if text.middle < grid.top and text.words[0] not in header_words:
                return False
        return True


def _rest_of(earlier: Grid, words: Sequence[Word], headed: Sequence[Grid]) -> Grid | None:
    """Read the next page's words with an earlier grid's columns, if they are rows like its own.

    `headed` are that page's grids that have headers. The rows end where the first of them starts.
    """
    end = math.inf
    for grid in headed:
        if grid.span.overlaps(earlier.span):
            end = min(end, grid.headings[0].words[0].top)
    rest = replace(earlier, page=earlier.page + 1, top=0, end=end, rows=[], subheadings=[])
    rest.read(words, may_start_late=True)
    if not rest.rows or rest.rows[0].filled_cells != earlier.rows[-1].filled_cells:
        return None

    rest.top = rest.rows[0].middle - rest.rows[0].height
    rest.subheadings = [text for text in rest.subheadings if text.middle > rest.top]
    return rest


def words_of_headers(grids: Sequence[Grid]) -> set[Word]:
    words: set[Word] = set()
    for grid in grids:
        words.update(words_in(grid.headings))
    return words


def _without_digits(line: Line) -> str:
    return re.sub(r"\d+", "", text_of(line))
