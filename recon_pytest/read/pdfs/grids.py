"""Reads the rows under a header on a PDF's page.

Text that fits no column is not read, and so is not highlighted when a person looks at the page.
"""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from statistics import median

from ..containers.pdf_words import Word
from .lines import Line, Phrase, Span, lines_of, phrases_in, span_of

LONGEST_GAP = 4.5
"""The longest gap between rows, in heights of a line, that does not interrupt a table."""
FIRST_GAP = 6
"""The longest gap between a header and its first row, in heights of a line."""
ROW_LEVEL_WITHIN = 0.3
"""How far from a row's middle a line may be and still be level with it, in heights of the row."""
HALF_LINE_WITHIN = 0.9
"""How far from a row's middle a line of a wrapped name may be, in heights of the row.

A name that wraps onto two lines may be centred on its row, with one line above and one below.
"""
NEXT_LINE_WITHIN = 1.4
"""How far below a row's middle the next line of text may be, in heights of the row."""
_SIGNS = ("<", ">", "≤", "≥", "<=", ">=", "-")
_TOTALS = re.compile(r"\btotals\b", re.I)


@dataclass
class GridRow:
    """One row of a grid, with its vertical position (`middle`) and its text's size (`height`)."""

    cells: list[list[Phrase]]
    """The lines of text in each cell."""
    middle: float
    height: float

    def texts(self) -> list[str]:
        return [_unwrapped(cell) for cell in self.cells]

    def phrases(self) -> list[Phrase]:
        return phrases_in(self.cells)

    @property
    def has_a_figure(self) -> bool:
        return any(phrase.is_a_figure for phrase in self.phrases())

    @property
    def filled_cells(self) -> list[bool]:
        """Which of its cells are filled."""
        return [bool(cell) for cell in self.cells]

    def lines_up_with(self, other: "GridRow") -> bool:
        """Return whether the same cells are filled, and each stands under the other row's."""
        if self.filled_cells != other.filled_cells:
            return False
        for cell, other_cell in zip(self.cells, other.cells, strict=True):
            if cell and not cell[0].overlaps(other_cell[0]):
                return False
        return True


def _unwrapped(cell: Sequence[Phrase]) -> str:
    """Join the lines of a cell, and mend a word that was broken at a hyphen."""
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
    name_position: int
    """The position of the column that says what each row is."""
    top: float
    end: float
    """Where the next header under it starts."""
    supplied_heading: str | None = None
    """The kit's heading for the column of names, if the page gives it no known heading."""
    left: float = 0
    right: float = math.inf
    rows: list[GridRow] = field(default_factory=list)
    subheadings: list[Phrase] = field(default_factory=list)
    """The text among its rows that belongs to none of them."""

    @property
    def header(self) -> list[str]:
        texts = [heading.text for heading in self.headings]
        if self.supplied_heading:
            texts[self.name_position] = self.supplied_heading
        return texts

    @property
    def span(self) -> Span:
        return span_of(self.headings)

    @property
    def bottom(self) -> float:
        return self.rows[-1].middle + self.rows[-1].height / 2

    def covers(self, text: Phrase | Word) -> bool:
        """Return whether a text starts within this grid's share of the page's width."""
        return self.left <= text.left < self.right

    def read(self, words: Sequence[Word], *, may_start_late: bool = False) -> None:
        """Fill in the grid's rows from the words of its page.

        The first row must stand close under the header. With `may_start_late`, which is for a page
        that does not repeat the header, the first row may stand anywhere.
        """
        inside = [word for word in words if self.top < word.middle < self.end and self.covers(word)]
        others: list[Phrase] = []
        is_interrupted = False
        for line in lines_of(inside):
            if self.rows:
                is_interrupted = is_interrupted or self._interrupts(line)
            elif _gap_above(line, self.top) > FIRST_GAP and not may_start_late:
                break

            row = self._as_row(line)
            if row and (not is_interrupted or self._resumes(row)):
                self.rows.append(row)
                is_interrupted = False
            else:
                others += line
        self._finish(others)

    def _interrupts(self, line: Line) -> bool:
        """Return whether a line is far below the last row, or is a line of labelled details."""
        if _gap_above(line, self.rows[-1].middle) > LONGEST_GAP:
            return True
        labels = sum(phrase.is_labelled for phrase in line)
        return labels > 1

    def _resumes(self, row: GridRow) -> bool:
        """Return whether a row after an interruption is so like the last that the table goes on."""
        return row.has_a_figure and row.lines_up_with(self.rows[-1])

    def _finish(self, others: list[Phrase]) -> None:
        """Add wrapped lines to the rows' names, and drop each row that has no name or is a total.

        `others` are the phrases that were not read as rows.
        """
        if not self.rows:
            return
        self._clear_the_margin()
        for phrase in others:
            row = self._row_continued_by(phrase)
            if row:
                row.cells[self.name_position].append(phrase)
            elif self.top < phrase.middle < self.bottom:
                self.subheadings.append(phrase)
        self.rows = list(filter(self._is_an_item, self.rows))

    def _is_an_item(self, row: GridRow) -> bool:
        name = row.cells[self.name_position]
        return bool(name) and not _TOTALS.search(_unwrapped(name))

    def _clear_the_margin(self) -> None:
        """Take out any mark that stands to the left of where the other names start."""
        names = [
            row.cells[self.name_position] for row in self.rows if row.cells[self.name_position]
        ]
        if not names:
            return
        usual_start = median(name[0].left for name in names)
        start = min(usual_start, self.headings[self.name_position].left)
        for name in names:
            if name[0].right < start:
                name.clear()

    def _row_continued_by(self, phrase: Phrase) -> GridRow | None:
        """Return the nearest row, if a phrase is part of a name too long for that row's line."""
        columns_spanned = set(self._split_by_column(phrase))
        if columns_spanned != {self.name_position}:
            return None
        row = min(self.rows, key=lambda row: abs(row.middle - phrase.middle))
        name = row.cells[self.name_position]
        lines_below = (phrase.middle - row.middle) / row.height

        # A name of two lines may be centred on its row, so that neither line is level with the row.
        tolerance = ROW_LEVEL_WITHIN * row.height
        has_a_level_line = any(abs(line.middle - row.middle) < tolerance for line in name)
        is_half_a_line_away = ROW_LEVEL_WITHIN < abs(lines_below) < HALF_LINE_WITHIN
        if is_half_a_line_away and not has_a_level_line:
            return row

        is_on_the_next_line = ROW_LEVEL_WITHIN < lines_below < NEXT_LINE_WITHIN
        is_bracketed = phrase.text.startswith("(") and phrase.text.endswith(")")
        if is_on_the_next_line and (is_bracketed or _is_unfinished(name)):
            return row
        return None

    # One line

    def _as_row(self, line: Line) -> GridRow | None:
        """Read a line as a row, or return None if it does not look like one."""
        cells = []
        values = []
        for column, parts in enumerate(self._by_column(line)):
            cell = self._cell(column, parts)
            cells.append(cell)
            if column != self.name_position:
                values += cell
        row = GridRow(cells, line[0].middle, line[0].height)

        value_columns = len(cells) - 1
        if len(values) < value_columns / 2:
            return None
        # Labelled details and the page's footer may fall under the headings too.
        if any(phrase.is_labelled for phrase in row.phrases()):
            return None
        # Text of another size is a title or small print.
        if self.rows and not 0.8 < row.height / self.rows[0].height < 1.25:
            return None
        # A row has a number, or a short value such as `ND`.
        if not any(value.is_a_figure or len(value.text) < 8 for value in values):
            return None
        return row

    def _by_column(self, line: Line) -> list[list[Phrase]]:
        """Share out the text of a line among the columns, and leave out any prose."""
        columns: list[list[Phrase]] = [[] for _ in self.headings]
        for phrase in line:
            parts = self._split_by_column(phrase)
            if not _is_prose(phrase, parts.values()):
                for column, part in parts.items():
                    columns[column].append(part)

        # A text that stands between two headings has been given to the nearer heading. So a column
        # may now have both its own text, directly under its heading, and an earlier text that ends
        # before its heading begins. The earlier text belongs to the previous column.
        for column, heading in enumerate(self.headings):
            texts = columns[column]
            while len(texts) > 1 and _belongs_further_left(texts, heading):
                early = texts.pop(0)
                if column > 0:
                    columns[column - 1].append(early)
        return columns

    def _cell(self, column: int, parts: list[Phrase]) -> list[Phrase]:
        """Join the parts of a cell. A word that stands apart, such as `Pass`, is left out."""
        if not parts:
            return []
        cell = parts[0]
        for part in parts[1:]:
            has_a_digit = bool(re.search(r"\d", part.text))
            if column == self.name_position:
                # A name may end in a number that is printed apart from it, as in `MATH   101`.
                is_a_lone_number = len(part.words) == 1 and has_a_digit
                name_has_a_number = bool(re.search(r"\d", cell.text))
                belongs = is_a_lone_number and not name_has_a_number
            else:
                is_near = part.left - cell.right < part.height
                belongs = has_a_digit or is_near or cell.text in _SIGNS
            if belongs:
                cell = cell.joined_to(part)
        return [cell]

    def _split_by_column(self, phrase: Phrase) -> dict[int, Phrase]:
        """Return the parts of a phrase by their columns. It may run under several headings."""
        under = [column for column, heading in enumerate(self.headings) if heading.overlaps(phrase)]
        if not under:
            return {self._nearest_column(phrase): phrase}
        if len(under) == 1:
            return {under[0]: phrase}

        words_by_column: dict[int, list[Word]] = {}
        column = under[0]
        for word in phrase.words:
            widths = {other: _overlap(self.headings[other], word) for other in under}
            widest = max(under, key=widths.__getitem__)
            # A word that is under no heading stays with the word before it.
            if widths[widest] > 0:
                column = widest
            words_by_column.setdefault(column, []).append(word)
        return {column: Phrase(words) for column, words in words_by_column.items()}

    def _nearest_column(self, phrase: Phrase) -> int:
        overlaps = [_overlap(heading, phrase) for heading in self.headings]
        return overlaps.index(max(overlaps))


def _gap_above(line: Line, middle_above: float) -> float:
    """Return how far a line is below a position on its page, in heights of that line."""
    return (line[0].middle - middle_above) / line[0].height


def _is_unfinished(name: Sequence[Phrase]) -> bool:
    """Return whether the last line of a name shows that more is to come."""
    if not name:
        return False
    text = max(name, key=lambda line: line.middle).text
    return text.endswith(("-", ",")) or text.count("(") > text.count(")")


def _is_prose(phrase: Phrase, parts: Collection[Phrase]) -> bool:
    """Return whether a phrase under several headings is a sentence, and not a crowded row."""
    if len(parts) == 1:
        return False
    has_a_figure = any(part.is_a_figure for part in parts)
    most_words_a_cell = 2 if has_a_figure else 1
    return len(phrase.words) > most_words_a_cell * len(parts)


def _belongs_further_left(texts: list[Phrase], heading: Phrase) -> bool:
    """Return whether the first of a column's texts belongs to the column on its left."""
    is_before = texts[0].right <= heading.left and heading.overlaps(texts[-1])
    # A sign may stand well to the left of its number.
    return is_before and texts[0].text not in _SIGNS


def _overlap(heading: Phrase, text: Phrase | Word) -> float:
    """Return the width that two texts share, or else the gap between them as a negative."""
    return min(heading.right, text.right) - max(heading.left, text.left)
