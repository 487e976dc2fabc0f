"""Reads the rows under a header. What fits no column is kept apart, and never passed over."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from statistics import median

from ..containers.pdfs import Word
from .lines import Line, Phrase, lines_of

LONGEST_GAP, FIRST_GAP = 4.5, 6
"""Between two rows, and before the first, in heights of a line."""
MARGIN = 2.5
"""How far a cell may reach past the outer headings, in the same."""


@dataclass
class GridRow:
    cells: list[list[Phrase]]
    """Each is the lines of one cell."""
    middle: float
    height: float

    @property
    def words(self) -> list[Word]:
        return [word for cell in self.cells for phrase in cell for word in phrase.words]

    def texts(self) -> list[str]:
        return [_unwrapped(sorted(cell, key=lambda each: each.middle)) for cell in self.cells]


def _unwrapped(lines: Sequence[Phrase]) -> str:
    text = ""
    for line in lines:
        text = text[:-1] + line.text if text.endswith("-") else f"{text} {line.text}".strip()
    return text


@dataclass(eq=False)
class Grid:
    page: int
    headings: list[Phrase]
    names: int
    """The position of the column that says what each row is."""
    top: float
    renamed: str | None = None
    left: float = 0
    right: float = math.inf
    rows: list[GridRow] = field(default_factory=list)
    misfits: list[Phrase] = field(default_factory=list)

    @property
    def words(self) -> Iterator[Word]:
        yield from (word for phrase in (*self.headings, *self.misfits) for word in phrase.words)
        yield from (word for row in self.rows for word in row.words)

    @property
    def header(self) -> list[str]:
        texts = [heading.text for heading in self.headings]
        texts[self.names] = self.renamed or texts[self.names]
        return texts

    @property
    def bottom(self) -> float:
        return self.rows[-1].middle + self.rows[-1].height / 2

    def read(self, words: Sequence[Word], end: float, *, may_start_late: bool = False) -> None:
        inside = (
            w for w in words if self.top < w.middle < end and self.left <= w.left < self.right
        )
        last, apart = self.top, []
        for line in lines_of(inside):
            height, row = line[0].height, self._row(line)
            gap = (line[0].middle - last) / height
            if gap > (LONGEST_GAP if self.rows else math.inf if may_start_late else FIRST_GAP):
                break
            if self.rows and sum(each.is_labelled for each in line) > 1:
                break
            if row and self._is_like_the_others(row):
                self.rows.append(row)
                last = row.middle
                used = set(row.words)
                apart += [each for each in line if not used.issuperset(each.words)]
            else:
                apart += line
        apart += self._out_of_the_margin()
        apart = [each for each in apart if not self._wraps(each)]
        apart += (each for row in self.rows if not row.cells[self.names] for each in _all(row))
        self.rows = [row for row in self.rows if row.cells[self.names]]
        if self.rows:
            start = self.rows[0].middle if may_start_late else self.top
            self.misfits = [each for each in apart if start <= each.middle <= self.bottom]

    def _out_of_the_margin(self) -> Iterator[Phrase]:
        """A mark to the left of where every other name starts is no name."""
        names = [row.cells[self.names] for row in self.rows if row.cells[self.names]]
        start = median(name[0].left for name in names) if names else 0
        for name in names:
            if name[0].right < min(start, self.headings[self.names].left):
                yield name.pop()

    def _placed(self, phrase: Phrase) -> Iterator[tuple[int, Phrase]]:
        """A word that is under no heading stays with the word before it."""
        under = [n for n, heading in enumerate(self.headings) if heading.overlaps(phrase)]
        if len(under) < 2:
            yield (under[0] if under else self._nearest(phrase)), phrase
            return
        columns = [under[0]]
        for word in phrase.words:
            own = (n for n in under if self.headings[n].overlaps(word))
            columns.append(next(own, columns[-1]))
        for column, pairs in groupby(zip(columns[1:], phrase.words, strict=True), lambda p: p[0]):
            yield column, Phrase([word for _, word in pairs])

    def _nearest(self, phrase: Phrase) -> int:
        gaps = [max(each.left - phrase.right, phrase.left - each.right) for each in self.headings]
        return gaps.index(min(gaps))

    def _row(self, line: Line) -> GridRow | None:
        cells: list[list[Phrase]] = [[] for _ in self.headings]
        for phrase in line:
            parts = list(self._placed(phrase))
            if len(parts) > 1 and not any(part.is_a_figure for _, part in parts):
                continue  # prose
            for column, part in parts:
                heading = self.headings[column]
                if not cells[column]:
                    cells[column].append(part)
                elif heading.overlaps(part) and not heading.overlaps(cells[column][0]):
                    cells[column][0] = part  # what stood before it was in the margin
                elif column != self.names and part.left - cells[column][0].right < part.height:
                    cells[column][0] = Phrase([*cells[column][0].words, *part.words])
        others = [cell for n, cell in enumerate(cells) if n != self.names]
        is_a_row = 2 * sum(map(bool, others)) >= len(others)
        return GridRow(cells, line[0].middle, line[0].height) if is_a_row else None

    def _is_like_the_others(self, row: GridRow) -> bool:
        """Labelled details and a page's footer may fall under the headings too."""
        cells = [cell[0] for cell in row.cells if cell]
        if any(cell.is_labelled for cell in cells):
            return False
        values = [cell[0] for n, cell in enumerate(row.cells) if cell and n != self.names]
        is_same_size = not self.rows or 0.8 < row.height / self.rows[0].height < 1.25
        return is_same_size and any(each.is_a_figure or len(each.text) < 8 for each in values)

    def _wraps(self, phrase: Phrase) -> bool:
        """Gives a row the rest of its name, if the name must have been too long for one line."""
        if not self.rows or [column for column, _ in self._placed(phrase)] != [self.names]:
            return False
        row = min(self.rows, key=lambda each: abs(each.middle - phrase.middle))
        name, away = row.cells[self.names], (phrase.middle - row.middle) / row.height
        is_level = any(abs(each.middle - row.middle) < 0.3 * row.height for each in name)
        is_centred = 0.3 < abs(away) < 0.9 and not is_level
        upper = max(name, key=lambda each: each.middle).text if name else ""
        is_unfinished = upper.endswith(("-", ",")) or upper.count("(") > upper.count(")")
        is_bracketed = phrase.text.startswith("(") and phrase.text.endswith(")")
        if wraps := is_centred or (0.3 < away < 1.4 and (is_unfinished or is_bracketed)):
            name.append(phrase)
        return wraps


def _all(row: GridRow) -> list[Phrase]:
    return [phrase for cell in row.cells for phrase in cell]


def bounded(grids: list[Grid]) -> list[Grid]:
    """Each reaches a little past its headings, or to where its neighbour starts."""
    for grid in grids:
        first, last = grid.headings[0], grid.headings[-1]
        reach = first.height * MARGIN
        beside = [each for each in grids if abs(each.top - grid.top) < reach and each is not grid]
        before = [each.headings[-1].right for each in beside if each.headings[0].left < first.left]
        after = [each.headings[0] for each in beside if each.headings[0].left > first.left]
        grid.left = max((_between(edge, first) for edge in before), default=first.left - 4 * reach)
        grid.right = min((_between(last.right, each) for each in after), default=last.right + reach)
    return grids


def _between(edge: float, heading: Phrase) -> float:
    return min((edge + heading.left) / 2, edge + 2 * heading.height)
