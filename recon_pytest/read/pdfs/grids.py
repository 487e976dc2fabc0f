"""Reads the rows under a header. What fits no column is left unmarked, for a person to see."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import median

from ..containers.pdf_words import Word
from .lines import Line, Phrase, Span, lines_of, span_of

LONGEST_GAP = 4.5
"""The gap between rows, in heights of a line, beyond which a row must match the one above."""
FIRST_GAP = 6
"""The longest gap between a header and its first row, in heights of a line."""
_SIGNS = ("<", ">", "≤", "≥", "<=", ">=", "-")
_TOTALS = re.compile(r"\btotals\b", re.I)


@dataclass
class GridRow:
    cells: list[list[Phrase]]
    """The lines of text in each cell."""
    middle: float
    height: float

    def texts(self) -> list[str]:
        return [_unwrapped(cell) for cell in self.cells]

    def phrases(self) -> list[Phrase]:
        return [phrase for cell in self.cells for phrase in cell]

    @property
    def has_a_figure(self) -> bool:
        return any(phrase.is_a_figure for phrase in self.phrases())

    @property
    def pattern(self) -> list[bool]:
        """Which of its cells are filled."""
        return [bool(cell) for cell in self.cells]

    def lines_up_with(self, other: "GridRow") -> bool:
        """Tells whether the same cells are filled, and each stands under the other's."""
        if self.pattern != other.pattern:
            return False
        pairs = zip(self.cells, other.cells, strict=True)
        return all(ours[0].overlaps(theirs[0]) for ours, theirs in pairs if ours)


def _unwrapped(cell: Sequence[Phrase]) -> str:
    text = ""
    for line in sorted(cell, key=lambda line: line.middle):
        if text.endswith("-"):
            text = text.removesuffix("-") + line.text
        else:
            text = f"{text} {line.text}".strip()
    return text


@dataclass(eq=False)
class Grid:
    """A table, or the part of one that stands under one header on one page."""

    page: int
    headings: list[Phrase]
    names: int
    """The position of the column that says what each row is."""
    top: float
    end: float
    """Where the next header under it starts."""
    renamed: str | None = None
    """The kit's heading for the names, if they were told by their place and not by a heading."""
    left: float = 0
    right: float = math.inf
    rows: list[GridRow] = field(default_factory=list)
    subheadings: list[Phrase] = field(default_factory=list)
    """The text among its rows that belongs to none of them."""

    @property
    def header(self) -> list[str]:
        texts = [heading.text for heading in self.headings]
        if self.renamed:
            texts[self.names] = self.renamed
        return texts

    @property
    def span(self) -> Span:
        return span_of(self.headings)

    @property
    def bottom(self) -> float:
        return self.rows[-1].middle + self.rows[-1].height / 2

    def holds(self, text: Phrase | Word) -> bool:
        """Tells whether a text starts within its share of the page's width."""
        return self.left <= text.left < self.right

    def read(self, words: Sequence[Word], *, may_start_late: bool = False) -> None:
        """Fills in the rows. Those of a page with no header may start anywhere on it."""
        inside = [word for word in words if self.top < word.middle < self.end and self.holds(word)]
        others: list[Phrase] = []
        is_interrupted = False
        for line in lines_of(inside):
            gap = (line[0].middle - self._last_middle()) / line[0].height
            if not self.rows and gap > FIRST_GAP and not may_start_late:
                break
            has_labels = sum(phrase.is_labelled for phrase in line) > 1
            if self.rows and (gap > LONGEST_GAP or has_labels):
                is_interrupted = True
            row = self._as_row(line)
            if row and (not is_interrupted or self._resumes(row)):
                self.rows.append(row)
                is_interrupted = False
            else:
                others += line
        self._finish(others)

    def _last_middle(self) -> float:
        return self.rows[-1].middle if self.rows else self.top

    def _resumes(self, row: GridRow) -> bool:
        """After a gap, only a row just like the one before shows that the table goes on."""
        return row.has_a_figure and row.lines_up_with(self.rows[-1])

    def _finish(self, others: list[Phrase]) -> None:
        """Gives the rows the rest of their names, and drops those that have none or are totals."""
        if not self.rows:
            return
        self._clear_the_margin()
        for phrase in others:
            if not self._wrap(phrase) and self.top < phrase.middle < self.bottom:
                self.subheadings.append(phrase)
        named = [row for row in self.rows if row.cells[self.names]]
        self.rows = [row for row in named if not _TOTALS.search(row.texts()[self.names])]

    def _clear_the_margin(self) -> None:
        """A mark to the left of where every other name starts is no name."""
        names = [row.cells[self.names] for row in self.rows if row.cells[self.names]]
        if not names:
            return
        start = min(median(name[0].left for name in names), self.headings[self.names].left)
        for name in names:
            if name[0].right < start:
                name.clear()

    def _wrap(self, phrase: Phrase) -> bool:
        """Adds a phrase to the nearest row's name, if that name was too long for one line."""
        if [column for column, _ in self._split(phrase)] != [self.names]:
            return False
        row = min(self.rows, key=lambda row: abs(row.middle - phrase.middle))
        name = row.cells[self.names]
        below = (phrase.middle - row.middle) / row.height
        is_level = any(abs(line.middle - row.middle) < 0.3 * row.height for line in name)
        is_centred_on_row = 0.3 < abs(below) < 0.9 and not is_level
        so_far = max(name, key=lambda line: line.middle).text if name else ""
        is_unfinished = so_far.endswith(("-", ",")) or so_far.count("(") > so_far.count(")")
        is_bracketed = phrase.text.startswith("(") and phrase.text.endswith(")")
        if is_centred_on_row or (0.3 < below < 1.4 and (is_unfinished or is_bracketed)):
            name.append(phrase)
            return True
        return False

    # One line

    def _as_row(self, line: Line) -> GridRow | None:
        cells = [self._cell(column, parts) for column, parts in enumerate(self._by_column(line))]
        row = GridRow(cells, line[0].middle, line[0].height)
        values = [cell[0] for column, cell in enumerate(cells) if cell and column != self.names]
        if 2 * len(values) < len(cells) - 1:
            return None
        # Labelled details and the page's footer may fall under the headings too.
        if any(phrase.is_labelled for phrase in row.phrases()):
            return None
        if self.rows and not 0.8 < row.height / self.rows[0].height < 1.25:
            return None
        if not any(value.is_a_figure or len(value.text) < 8 for value in values):
            return None
        return row

    def _by_column(self, line: Line) -> list[list[Phrase]]:
        columns: list[list[Phrase]] = [[] for _ in self.headings]
        for phrase in line:
            parts = self._split(phrase)
            if _is_prose(phrase, [part for _, part in parts]):
                continue
            for column, part in parts:
                columns[column].append(part)
        for column, heading in enumerate(self.headings):
            texts = columns[column]
            while len(texts) > 1 and _belongs_further_left(texts, heading):
                early = texts.pop(0)
                if column:
                    columns[column - 1].append(early)
        return columns

    def _cell(self, column: int, parts: list[Phrase]) -> list[Phrase]:
        """Joins the parts of a cell. A word that stands apart, such as `Pass`, is left out."""
        if not parts:
            return []
        cell = parts[0]
        for part in parts[1:]:
            has_a_digit = bool(re.search(r"\d", part.text))
            if column == self.names:
                # A course's number may stand apart from its subject.
                belongs = len(part.words) == 1 and has_a_digit and not re.search(r"\d", cell.text)
            else:
                is_near = part.left - cell.right < part.height
                belongs = has_a_digit or is_near or cell.text in _SIGNS
            if belongs:
                cell = cell.joined_to(part)
        return [cell]

    def _split(self, phrase: Phrase) -> list[tuple[int, Phrase]]:
        """Gives each part of a phrase with its column. It may run under several headings."""
        under = [column for column, heading in enumerate(self.headings) if heading.overlaps(phrase)]
        if len(under) < 2:
            return [(under[0] if under else self._nearest_column(phrase), phrase)]
        words: dict[int, list[Word]] = {}
        column = under[0]
        for word in phrase.words:
            # A word that is under no heading stays with the word before it.
            widths = {other: _overlap(self.headings[other], word) for other in under}
            if max(widths.values()) > 0:
                column = max(widths, key=widths.__getitem__)
            words.setdefault(column, []).append(word)
        return [(column, Phrase(own)) for column, own in words.items()]

    def _nearest_column(self, phrase: Phrase) -> int:
        overlaps = [_overlap(heading, phrase) for heading in self.headings]
        return overlaps.index(max(overlaps))


def _is_prose(phrase: Phrase, parts: list[Phrase]) -> bool:
    """A sentence runs under several headings, as the cells of a crowded row may too."""
    if len(parts) == 1:
        return False
    has_a_figure = any(part.is_a_figure for part in parts)
    most_words_a_cell = 2 if has_a_figure else 1
    return len(phrase.words) > most_words_a_cell * len(parts)


def _belongs_further_left(texts: list[Phrase], heading: Phrase) -> bool:
    """What stands before the text under a heading is no part of that cell, unless it is a sign."""
    is_before = texts[0].right <= heading.left and heading.overlaps(texts[-1])
    return is_before and texts[0].text not in _SIGNS


def _overlap(heading: Phrase, text: Phrase | Word) -> float:
    """Gives the width that they share. If they share none, it is minus the gap between them."""
    return min(heading.right, text.right) - max(heading.left, text.left)
