"""Reads all that an .ods workbook holds besides its values."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from decimal import Decimal
from itertools import product
from typing import NamedTuple
from xml.etree.ElementTree import Element

from ...core import values
from ...core.text import tidy
from . import number_formats as formats
from .archives import Archive, attribute, tag
from .ods_styles import Styles
from .sheets import (
    HIDDEN,
    STRUCK,
    UNKNOWN_RANGE,
    WHOLE_SHEET,
    Cell,
    Mark,
    Sheet,
    Unclear,
    colouring_rule,
    shown,
    unread,
)

_STRUCTURE = re.compile(
    r"^(?:mimetype|meta\.xml|settings\.xml|manifest\.rdf|meta-inf/|thumbnails/|configurations2/)"
)
"""The parts of the archive that hold nothing for a person to read."""
MOST_COLUMNS = 16_384
_GRADED = {"color-scale": "a colour scale", "data-bar": "bars", "icon-set": "icons"}
"""The kinds of conditional format that have no style, since they grade every cell."""
_FIELDS = ("sheet-name", "page-number", "page-count", "date", "time", "title", "file-name")
"""The elements that a program fills in when it prints, and that nobody wrote."""
_SPACES = ("s", "tab", "line-break", "p")
"""The elements that stand for white space, or that start with it."""


class _StyledText(NamedTuple):
    """A piece of text, with the names of its styles from the outermost inwards."""

    text: str
    styles: tuple[str, ...]


class _RepeatedCell(NamedTuple):
    """A filled cell, with the rows and the positions over which it is repeated."""

    cell: Element
    rows: range
    positions: range
    is_hidden: bool
    row_style: str
    """The style of each cell of its row that has none of its own."""


class Workbook:
    """The content and the styles of an .ods file."""

    def __init__(self, archive: Archive) -> None:
        self.archive = archive
        self.content = archive.tree("content.xml")
        self.named_styles = archive.tree("styles.xml")
        self.tables = self.content.findall(".//{*}spreadsheet/{*}table")
        self._styles = Styles([self.named_styles, self.content])

    def cells_spanned(self) -> int:
        """Return how many cells the sheets cover, with the empty ones among them."""
        size = 0
        for table in self.tables:
            height = 0
            width = 0
            for repeated in _filled_cells(table):
                # A merged cell reaches beyond the row and the position at which it stands.
                bottom = repeated.rows[-1] + _count(repeated.cell, "rows-spanned")
                right = repeated.positions[-1] + _count(repeated.cell, "columns-spanned")
                height = max(height, bottom)
                width = max(width, right)
            size += height * width
        return size

    def annotate(self, sheets: Mapping[str, Sheet]) -> None:
        """Add to each sheet what the workbook says about it besides its values."""
        for table in self.tables:
            self._read_table(sheets[attribute(table, "name")], table)

        # What belongs to the whole workbook goes on its first sheet.
        first = next(iter(sheets.values()))
        first.printed += self._headers_and_footers()
        for message in self.content.iterfind(".//{*}help-message"):
            _read_shape(first, message)
        for mark in self.archive.unread_parts(_STRUCTURE):
            first.mark(WHOLE_SHEET, mark)

    def _headers_and_footers(self) -> Iterator[str]:
        for part in self.named_styles.iterfind(".//{*}master-page/*"):
            if attribute(part, "display") == "false":
                continue
            for paragraph in part.iterfind(".//{*}p"):
                text = _text([paragraph])
                if text:
                    yield text

    def _read_table(self, sheet: Sheet, table: Element) -> None:
        column_styles = dict(enumerate(_column_styles(table)))
        used_styles: dict[str, None] = {}  # The keys are a set that keeps its order.
        for repeated in _filled_cells(table):
            # A cell with no style of its own has its row's or its column's.
            own_style = attribute(repeated.cell, "style-name") or repeated.row_style
            for row, position in product(repeated.rows, repeated.positions):
                if repeated.is_hidden:
                    sheet.mark(row, HIDDEN)
                style = own_style or column_styles.get(position, "")
                used_styles[style] = None
                self._read_cell(sheet, row, position, repeated.cell, style)

        self._read_colouring_rules(sheet, table, used_styles)
        for shape in table.iterfind("{*}shapes/*"):
            _read_shape(sheet, shape)

    def _read_colouring_rules(self, sheet: Sheet, table: Element, styles: Iterable[str]) -> None:
        """Read a sheet's conditional formats. `styles` are those of its filled cells."""
        # LibreOffice lists the rules with the sheet, and repeats only the simpler ones in the
        # cells' styles. Other programs have them in the styles alone.
        listed = table.findall("{*}conditional-formats/{*}conditional-format")
        for rules in listed:
            for rule in rules:
                if description := self._described(rule):
                    cells = attribute(rules, "target-range-address")
                    sheet.colouring_rules.setdefault(description, cells)
        for style in styles:
            descriptions = self._styles.rules_of_number_format(style)
            if not listed:
                descriptions += self._styles.rules_of(style)
            for description in descriptions:
                sheet.colouring_rules.setdefault(description, UNKNOWN_RANGE)

    def _described(self, rule: Element) -> str | None:
        """Describe a rule that is listed with a sheet, or return None if it marks no cell."""
        if tag(rule) in _GRADED:
            return f"graded with {_GRADED[tag(rule)]}"
        style = attribute(rule, "apply-style-name") or attribute(rule, "style")
        condition = attribute(rule, "value") or attribute(rule, "date")
        effects = self._styles.effects(style)
        return colouring_rule(effects, condition) if effects else None

    def _read_cell(
        self, sheet: Sheet, row: int, position: int, cell: Element, cell_style: str
    ) -> None:
        _read_comments_and_shapes(sheet, row, position, cell)

        runs = _runs_of_cell(cell, cell_style)
        for run in runs:
            for style in run.styles:
                if style in self._styles.struck:
                    sheet.mark(row, STRUCK)
                for colour in self._styles.colours.get(style, ()):
                    sheet.colours[row].add((position, colour))

        value = _value(sheet.get(row, position), cell)
        sheet.put(row, position, self._with_scripts(value, runs))
        rows = range(row, row + _count(cell, "rows-spanned"))
        positions = range(position, position + _count(cell, "columns-spanned"))
        sheet.merge(rows, positions)

    def _with_scripts(self, value: Cell, runs: Iterable[_StyledText]) -> Cell:
        """Return a cell's value with any superscript or subscript in its text set apart."""
        pieces = []
        for run in runs:
            # The first style is the whole cell's, which sets no part of the text apart.
            inner_styles = run.styles[1:]
            is_script = bool(self._styles.scripts.intersection(inner_styles))
            pieces.append(formats.Run(run.text, is_script))
        if any(piece.is_script for piece in pieces):
            return formats.with_scripts(value, pieces)
        return value


# Cells


def _count(element: Element, what: str) -> int:
    """Return how many rows or columns an element spans, or is repeated over."""
    return int(attribute(element, f"number-{what}", "1"))


def _filled_cells(table: Element) -> Iterator[_RepeatedCell]:
    """Yield each filled cell of a table. The format stores a run of equal cells only once."""
    next_row = 1
    for line in table.iterfind(".//{*}table-row"):
        rows = range(next_row, next_row + _count(line, "rows-repeated"))
        next_row = rows.stop
        is_hidden = attribute(line, "visibility", "visible") != "visible"
        row_style = attribute(line, "default-cell-style-name")
        next_position = 0
        for cell in line:
            positions = range(next_position, next_position + _count(cell, "columns-repeated"))
            next_position = positions.stop
            has_children = len(cell) > 0
            if has_children or attribute(cell, "value-type") or attribute(cell, "formula"):
                yield _RepeatedCell(cell, rows, positions, is_hidden, row_style)


def _column_styles(table: Element) -> list[str]:
    """Return, by a column's position, the style of its cells that have none of their own."""
    styles: list[str] = []
    for column in table.iterfind(".//{*}table-column"):
        repeats = min(_count(column, "columns-repeated"), MOST_COLUMNS - len(styles))
        styles += [attribute(column, "default-cell-style-name")] * repeats
    return styles


def _value(stored: Cell, cell: Element) -> Cell:
    """Check a cell's stored value against the text that it shows, which the format keeps too."""
    paragraphs = cell.findall("{*}p")
    text = _text(paragraphs)
    if attribute(cell, "formula"):
        if text.startswith(("#", "Err:")):
            return Unclear(text, f"it holds the error {text}: mend it, or empty it")
        if not paragraphs:
            return formats.NOT_CALCULATED

    if isinstance(stored, str):
        # The stored value has any comment run into it, so the cell's own paragraphs are better.
        has_children = len(cell) > 0
        return text if has_children else stored
    if not isinstance(stored, Decimal):
        return stored
    if attribute(cell, "value-type") == "percentage":
        return formats.unclear_by_format(stored, "0%")
    if paragraphs and not _shows(text, stored):
        return Unclear(
            text or shown(stored),
            f"it shows {text!r}, and holds {shown(stored)}: type it as text, with its unit",
        )
    return stored


def _shows(text: str, value: Decimal) -> bool:
    """Return whether a text shows a number, however it is rounded, grouped or priced."""
    digits = text.strip("$€£¥()-− ")
    if not digits:  # A dash may stand for zero.
        return value == 0 and bool(text)
    for decimal_mark in ("point", "comma"):
        with suppress(ValueError):
            number = values.NUMBER_READERS[decimal_mark](digits)
            last_place = Decimal(1).scaleb(int(number.as_tuple().exponent))
            # Rounding moves a number by at most half of the last decimal place that is shown.
            if 2 * abs(number - abs(value)) <= last_place:
                return True
    return False


def _read_comments_and_shapes(sheet: Sheet, row: int, position: int, cell: Element) -> None:
    for part in cell:
        if tag(part) == "annotation":
            comment = _text(part.iterfind(".//{*}p"))
            if comment:
                sheet.mark(row, Mark("comment", comment, position))
        elif tag(part) != "p":
            _read_shape(sheet, part)


def _read_shape(sheet: Sheet, shape: Element) -> None:
    text = _text(shape.iterfind(".//{*}p"))
    if text:
        sheet.mark(WHOLE_SHEET, Mark("text box", text))
    for embedded in shape.iterfind(".//{*}binary-data"):
        sheet.mark(WHOLE_SHEET, unread("picture", (embedded.text or "").encode()))


# Text


def _runs(element: Element, outer_styles: tuple[str, ...] = ()) -> Iterator[_StyledText]:
    """Yield each piece of text in an element."""
    styles = (*outer_styles, attribute(element, "style-name"))
    if tag(element) in _SPACES:
        yield _StyledText(" ", styles)
    if element.text:
        yield _StyledText(element.text, styles)
    for child in element:
        if tag(child) not in _FIELDS:
            yield from _runs(child, styles)
        if child.tail:
            yield _StyledText(child.tail, styles)


def _runs_of_cell(cell: Element, cell_style: str) -> list[_StyledText]:
    runs: list[_StyledText] = []
    for paragraph in cell.iterfind("{*}p"):
        runs += _runs(paragraph, (cell_style,))
    return runs


def _text(elements: Iterable[Element]) -> str:
    texts = []
    for element in elements:
        texts += [run.text for run in _runs(element)]
    return tidy("".join(texts))
