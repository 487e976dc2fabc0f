"""Makes sheets of a PDF's tables, and keeps all that it says besides."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ...containers.pdfs import Page, Word
from ...containers.sheets import Cell, Mark, Sheet
from ..headers import Vocabulary
from .details import Detail, details_for, labelled
from .grids import Grid, GridRow, bounded
from .headings import Headings
from .lines import Line, Phrase, lines_of, text_of

LONGEST_PANEL_NAME, MOST_LINES_ABOVE = 8, 9
SAME_LEVEL = 20
"""In points, between the headers of tables that stand side by side."""
_TWO_FIGURES = re.compile(r"([\d.,]+) ?/ ?([\d.,]+)")


@dataclass
class Document:
    path: Path
    sheets: list[Sheet] = field(default_factory=list)
    rest: list[tuple[int, str]] = field(default_factory=list)
    """Each line that is in no table, with its page."""
    labels: list[Detail] = field(default_factory=list)


def place_on(page: int, middle: float) -> str:
    return f"page {page} at {middle:.0f} pt"


class _Reading:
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
        grids = [grid for grid in grids if grid.rows]
        for grid in (grid for grid in grids if not self._above(grid, grids)):
            same = (each for each in open_ended if _texts(each) == _texts(grid))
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

    def _grid(self, page: Page, header: list[Phrase]) -> Grid:
        names = next(n for n, each in enumerate(header) if self.headings.names_rows(each))
        return Grid(
            page.number, header, names, max(w.middle for each in header for w in each.words) + 1
        )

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

    def _panel(self, grid: Grid) -> list[str]:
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
        if (
            neighbour
            and _texts(neighbour) == _texts(grid)
            and not _starts_a_panel(grid, own, names)
        ):
            return self._panel(neighbour)
        return [each.text for each in own]

    def _is_its_name(self, text: str) -> bool:
        return bool(self.form.panel and re.search(self.form.panel, text, re.I))

    def _is_another(self, grid: Grid) -> bool:
        said = " | ".join([*self._panel(grid), *_texts(grid)])
        return bool(self.form.other_panels and re.search(self.form.other_panels, said, re.I))

    def chosen(self) -> list[Grid]:
        """The tables that are named as the one that is sought, or all if none is."""
        grids = [grid for grid in self.grids if not self._is_another(grid)]
        named = [grid for grid in grids if any(map(self._is_its_name, self._panel(grid)))]
        if named:
            return named
        by_rows = [
            replace(grid, rows=list(filter(self._names_its_panel, grid.rows))) for grid in grids
        ]
        return [grid for grid in by_rows if grid.rows] or list(filter(self._is_known, grids))

    def _names_its_panel(self, row: GridRow) -> bool:
        return any(map(self._is_its_name, row.texts()[1:]))

    def _is_known(self, grid: Grid) -> bool:
        return sum(map(self.vocabulary.knows, _texts(grid))) > 1 or len(grid.rows) > 2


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
    starts = (each for each in own if each.left < grid.headings[1].left and not each.is_labelled)
    theirs = _prominent([each for each in every if each.left < grid.left and not each.is_labelled])
    return any(
        abs(start.middle - other.middle) < other.height and start.height > other.height * 0.95
        for start in starts
        for other in theirs
    )


def _texts(grid: Grid) -> list[str]:
    return [heading.text for heading in grid.headings]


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


def _split(table: list[list[str]], vocabulary: Vocabulary) -> list[list[str]]:
    """`LOD/LOQ`, over cells such as `0.02/0.06`, is two columns."""
    columns = []
    for heading, *cells in zip(*table, strict=True):
        bare, unit = vocabulary.split_unit(heading)
        names, pairs = bare.split("/"), list(map(_TWO_FIGURES.fullmatch, cells))
        if len(names) == 2 and any(pairs):
            for n, name in enumerate(names, 1):
                halves = (
                    pair[n] if pair else cell for pair, cell in zip(pairs, cells, strict=True)
                )
                columns.append([f"{name.strip()} ({unit})" if unit else name.strip(), *halves])
        else:
            columns.append([heading, *cells])
    return [list(row) for row in zip(*columns, strict=True)]


def _sheet(path: Path, grid: Grid, details: Sequence[Detail], vocabulary: Vocabulary) -> Sheet:
    table = _split([_texts(grid), *(row.texts() for row in grid.rows)], vocabulary)
    rows: list[list[Cell]] = [[f"{each.label}:", each.value] for each in details]
    rows += (list(row) for row in table)
    places = [place_on(each.page, each.words[0].middle) for each in details]
    places += (place_on(grid.page, y) for y in (grid.top, *(row.middle for row in grid.rows)))
    sheet = Sheet(path, "", list(enumerate(rows, 1)), holds=vocabulary.table.name)
    sheet.places = dict(enumerate(places, 1))
    for number, misfit in enumerate(grid.misfits, len(rows) + 1):
        sheet.places[number] = place_on(grid.page, misfit.middle)
        sheet.mark(number, Mark("text in a table", misfit.text))
    return sheet


def read_document(
    path: Path, pages: Sequence[Page], vocabularies: Sequence[Vocabulary]
) -> Document:
    """It holds the first of the tables whose header it has."""
    document = Document(path)
    lines = {page.number: lines_of(w for w in page.words if w.is_upright) for page in pages}
    document.labels = [each for number, own in lines.items() for each in labelled(number, own)]
    used: dict[int, set[Word]] = {page.number: set() for page in pages}
    for vocabulary in vocabularies:
        for grid in _Reading(pages, lines, vocabulary).chosen():
            details = details_for(grid.page, grid.top, document.labels, vocabulary)
            document.sheets.append(_sheet(path, grid, details, vocabulary))
            used[grid.page].update(grid.words)
            said = {(each.label, each.value) for each in details}
            for each in (each for each in document.labels if (each.label, each.value) in said):
                used[each.page].update(each.words)
        if document.sheets:
            break
    document.rest = [each for page in pages for each in _rest(page, used[page.number])]
    for mark in (mark for page in pages if document.sheets for mark in page.marks):
        document.sheets[0].mark(0, mark)
    return document


def _rest(page: Page, used: set[Word]) -> Iterator[tuple[int, str]]:
    left = [word for word in page.words if word not in used]
    yield from ((page.number, text_of(line)) for line in lines_of(w for w in left if w.is_upright))
    if turned := [word.text for word in left if not word.is_upright]:
        yield page.number, " ".join(turned)
