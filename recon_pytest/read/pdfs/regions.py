"""Divides a page among its headers, so that no table reads the cells of its neighbour."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from .grids import Grid
from .headings import HeadingFinder
from .lines import Line, Phrase, Span, span_of, words_in

RIGHT_MARGIN = 2.5
"""How far a cell may reach past the last heading, in heights of a heading."""
LEFT_MARGIN = 10
"""How far a row's name may start before the first heading, in heights of a heading."""
UNHEADED_OFFSET = 6
"""How far before the first heading a column with no heading is put, in heights of a heading."""


@dataclass(eq=False)
class _Region:
    """The part of a page that lies under one header."""

    headings: list[Phrase]
    core: Span
    """The span of its known headings. Text outside it may be a cell of a neighbouring table."""
    top: float
    """Where the region starts, which is just under the middle of its lowest known heading."""
    end: float = math.inf
    """Where the next header under it starts."""

    def is_beside(self, other: "_Region") -> bool:
        share_heights = self.top < other.end and other.top < self.end
        return share_heights and not self.core.overlaps(other.core)


def grids_on(page: int, lines: Sequence[Line], finder: HeadingFinder) -> list[Grid]:
    """Return an empty grid for each header, from the top of the page."""
    regions = [_region(headings, finder) for headings in finder.headers(lines)]
    regions.sort(key=lambda region: region.top)
    for region in regions:
        for other in regions:
            is_lower = other.top > region.top + 2  # Headers within 2 points are on one line.
            if is_lower and other.core.overlaps(region.core):
                region.end = min(region.end, _top_of_header(other))
    for region in regions:
        _drop_foreign_headings(region, regions)
    return [_grid(page, region, regions, finder) for region in regions]


def _region(headings: list[Phrase], finder: HeadingFinder) -> _Region:
    known = [heading for heading in headings if finder.is_known(heading)]
    top = max(word.middle for word in words_in(known)) + 1
    return _Region(headings, span_of(known), top)


def _top_of_header(region: _Region) -> float:
    return min(heading.words[0].top for heading in region.headings if region.core.overlaps(heading))


def _drop_foreign_headings(region: _Region, regions: list[_Region]) -> None:
    """Take out of a header whatever stands in a neighbour's columns, and not in its own."""
    for neighbour in filter(region.is_beside, regions):
        starts_higher = neighbour.top < region.top - region.headings[0].height
        # A neighbour that starts higher has cells at this height, across all of its width.
        neighbour_span = span_of(neighbour.headings) if starts_higher else neighbour.core
        kept = []
        for heading in region.headings:
            if region.core.overlaps(heading) or not neighbour_span.overlaps(heading):
                kept.append(heading)
        region.headings = kept


def _grid(page: int, region: _Region, regions: list[_Region], finder: HeadingFinder) -> Grid:
    """Return an empty grid for a region, which reaches no further than its neighbours allow."""
    grid = _with_a_column_of_names(page, region, finder)
    height = region.headings[0].height
    span = grid.span
    grid.left = span.left - LEFT_MARGIN * height
    grid.right = span.right + RIGHT_MARGIN * height
    for neighbour in filter(region.is_beside, regions):
        neighbour_span = span_of(neighbour.headings)
        if neighbour.core.left < region.core.left:
            grid.left = max(grid.left, _border(neighbour_span.right, span.left, height))
        else:
            grid.right = min(grid.right, _border(span.right, neighbour_span.left, height))
    return grid


def _with_a_column_of_names(page: int, region: _Region, finder: HeadingFinder) -> Grid:
    """Return an empty grid that knows which column has the rows' names, such as the pesticides."""
    headings = region.headings
    for position, heading in enumerate(headings):
        if finder.names_rows(heading):
            return Grid(page, headings, position, region.top, region.end)

    # No heading says where the names are, so they are taken to be in the first column. A first
    # heading that is known or has a unit is not theirs, so a blank heading is put before it.
    first = headings[0]
    if finder.has_a_unit(first) or finder.is_known(first):
        headings = [_blank_heading_before(first), *headings]
    return Grid(page, headings, 0, region.top, region.end, supplied_heading=finder.name_column)


def _blank_heading_before(heading: Phrase) -> Phrase:
    word = heading.words[0]
    right = word.left - UNHEADED_OFFSET * word.height
    return Phrase([word._replace(text="", left=right - word.height, right=right)])


def _border(end_of_one: float, start_of_next: float, height: float) -> float:
    """Return where two tables that stand side by side are divided.

    It is nearer to the left one, since the right one's names may start far before its heading.
    """
    return min((end_of_one + start_of_next) / 2, end_of_one + 2 * height)
