"""Reads all that an .ods workbook holds besides its values."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import product
from typing import NamedTuple
from xml.etree.ElementTree import Element

from ...core import values
from ...core.text import tidy
from . import number_formats as formats
from .archives import Archive, attribute, tag
from .sheets import HIDDEN, STRUCK, Cell, Mark, Sheet, Unclear, colour_names, shown, unread

_STRUCTURE = re.compile(
    r"^(?:mimetype|meta\.xml|settings\.xml|manifest\.rdf|meta-inf/|thumbnails/|configurations2/)"
)
_FIELDS = ("sheet-name", "page-number", "page-count", "date", "time", "title", "file-name")
"""The elements that a program fills in when it prints, and that nobody wrote."""
_SPACES = ("s", "tab", "line-break", "p")
"""The elements that stand for white space, or that start with it."""


class _Run(NamedTuple):
    """A piece of text, with the names of its styles from the outermost inwards."""

    text: str
    styles: tuple[str, ...]


class _RepeatedCell(NamedTuple):
    """A filled cell, with the rows and the positions over which it is repeated."""

    cell: Element
    rows: range
    positions: range
    is_hidden: bool


class Workbook:
    """The content and the styles of an .ods file."""

    def __init__(self, archive: Archive) -> None:
        self.archive = archive
        self.content = archive.tree("content.xml")
        self.named_styles = archive.tree("styles.xml")
        self.tables = self.content.findall(".//{*}spreadsheet/{*}table")

        # A style's parent is a named style, so those come first.
        styles = self.named_styles.findall(".//{*}style") + self.content.findall(".//{*}style")
        self._struck_styles = _styles_that_set(styles, "text-line-through-style", unless="none")
        self._script_styles = _styles_that_set(styles, "text-position", unless="0%")
        self._colours = _colours_by_style(styles)

    def span(self) -> int:
        """Return how many cells the sheets cover, with the empty ones among them."""
        size = 0
        for table in self.tables:
            height = 0
            width = 0
            for repeated in _filled_cells(table):
                height = max(height, repeated.rows[-1] + _count(repeated.cell, "rows-spanned"))
                width = max(
                    width, repeated.positions[-1] + _count(repeated.cell, "columns-spanned")
                )
            size += height * width
        return size

    def account(self, sheets: Mapping[str, Sheet]) -> None:
        """Add to each sheet what the workbook says about it besides its values."""
        for table in self.tables:
            self._read_table(sheets[attribute(table, "name")], table)

        # What belongs to the whole workbook goes on its first sheet.
        first = next(iter(sheets.values()))
        first.printed += self._headers_and_footers()
        for message in self.content.iterfind(".//{*}help-message"):
            _read_shape(first, message)
        for mark in self.archive.others(_STRUCTURE):
            first.mark(0, mark)

    def _headers_and_footers(self) -> Iterator[str]:
        for part in self.named_styles.iterfind(".//{*}master-page/*"):
            if attribute(part, "display") == "false":
                continue
            for paragraph in part.iterfind(".//{*}p"):
                text = _text([paragraph])
                if text:
                    yield text

    def _read_table(self, sheet: Sheet, table: Element) -> None:
        for repeated in _filled_cells(table):
            for row, position in product(repeated.rows, repeated.positions):
                if repeated.is_hidden:
                    sheet.mark(row, HIDDEN)
                self._read_cell(sheet, row, position, repeated.cell)

        # A cell with no style of its own has its column's or its row's.
        for line in table.findall(".//{*}table-column") + table.findall(".//{*}table-row"):
            if attribute(line, "default-cell-style-name") in self._struck_styles:
                sheet.mark(0, Mark("rule", "a whole column or row is struck out"))
                break
        for shape in table.iterfind("{*}shapes/*"):
            _read_shape(sheet, shape)

    def _read_cell(self, sheet: Sheet, row: int, position: int, cell: Element) -> None:
        for part in cell:
            if tag(part) == "annotation":
                comment = _text(part.iterfind(".//{*}p"))
                if comment:
                    sheet.mark(row, Mark("comment", comment, position))
            elif tag(part) != "p":
                _read_shape(sheet, part)

        runs = _runs_of_cell(cell)
        for run in runs:
            for style in run.styles:
                if style in self._struck_styles:
                    sheet.mark(row, STRUCK)
                for colour in self._colours.get(style, ()):
                    sheet.colours[row].add((position, colour))

        value = _value(sheet.get(row, position), cell)
        sheet.put(row, position, self._with_scripts(value, runs))
        rows = range(row, row + _count(cell, "rows-spanned"))
        positions = range(position, position + _count(cell, "columns-spanned"))
        sheet.merge(rows, positions)

    def _with_scripts(self, value: Cell, runs: Iterable[_Run]) -> Cell:
        """Return a cell's value with any superscript or subscript in its text set apart."""
        scripts = []
        for run in runs:
            # The first style is the whole cell's, which sets no part of the text apart.
            inner_styles = run.styles[1:]
            scripts.append((run.text, not self._script_styles.isdisjoint(inner_styles)))
        if any(is_script for _, is_script in scripts):
            return formats.with_scripts(value, scripts)
        return value


# Styles


def _styles_that_set(styles: Sequence[Element], setting: str, *, unless: str) -> set[str]:
    """Return the names of the styles that turn a setting on, and the names of their children.

    `unless` is the value that means that the setting is off.
    """
    names = set()
    for style in styles:
        for properties in style:
            value, _, _ = attribute(properties, setting).partition(" ")
            if value and value != unless:
                names.add(attribute(style, "name"))

    children = set()
    for style in styles:
        if attribute(style, "parent-style-name") in names:
            children.add(attribute(style, "name"))
    return names | children


def _colours_by_style(styles: Sequence[Element]) -> dict[str, list[str]]:
    """Describe the colours of each style. A style that has none inherits its parent's."""
    by_style: dict[str, list[str]] = {}
    for style in styles:
        fill = ""
        ink = ""
        for properties in style:
            fill += attribute(properties, "background-color")
            ink += attribute(properties, "color")
        colours = colour_names(fill.lstrip("#"), ink.lstrip("#"))
        if not colours:
            colours = by_style.get(attribute(style, "parent-style-name"), [])
        by_style[attribute(style, "name")] = colours
    return by_style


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
        next_position = 0
        for cell in line:
            positions = range(next_position, next_position + _count(cell, "columns-repeated"))
            next_position = positions.stop
            if len(cell) or attribute(cell, "value-type") or attribute(cell, "formula"):
                yield _RepeatedCell(cell, rows, positions, is_hidden)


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
        return formats.unlike_its_value(stored, "0%")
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


def _read_shape(sheet: Sheet, shape: Element) -> None:
    text = _text(shape.iterfind(".//{*}p"))
    if text:
        sheet.mark(0, Mark("text box", text))
    for embedded in shape.iterfind(".//{*}binary-data"):
        sheet.mark(0, unread("picture", (embedded.text or "").encode()))


# Text


def _runs(element: Element, outer_styles: tuple[str, ...] = ()) -> Iterator[_Run]:
    """Yield each piece of text in an element."""
    styles = (*outer_styles, attribute(element, "style-name"))
    if tag(element) in _SPACES:
        yield _Run(" ", styles)
    if element.text:
        yield _Run(element.text, styles)
    for child in element:
        if tag(child) not in _FIELDS:
            yield from _runs(child, styles)
        if child.tail:
            yield _Run(child.tail, styles)


def _runs_of_cell(cell: Element) -> list[_Run]:
    cell_style = attribute(cell, "style-name")
    runs: list[_Run] = []
    for paragraph in cell.iterfind("{*}p"):
        runs += _runs(paragraph, (cell_style,))
    return runs


def _text(elements: Iterable[Element]) -> str:
    texts = []
    for element in elements:
        texts += [run.text for run in _runs(element)]
    return tidy("".join(texts))
