"""All that an .ods workbook holds besides its values."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from decimal import Decimal
from itertools import product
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


def _runs(element: Element, styles: tuple[str, ...] = ()) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each piece of text with its styles. Spaces, tabs and line ends are elements here."""
    styles = (*styles, attribute(element, "style-name"))
    yield " " if tag(element) in ("s", "tab", "line-break", "p") else "", styles
    yield element.text or "", styles
    for child in element:
        if tag(child) not in _FIELDS:
            yield from _runs(child, styles)
        yield child.tail or "", styles


def _text(elements: Iterable[Element]) -> str:
    return tidy("".join(text for element in elements for text, _ in _runs(element)))


def _cells(table: Element) -> Iterator[tuple[range, range, Element, Element]]:
    """(rows, positions, the row's element, the cell's) for each filled cell and its repeats."""
    row = 1
    for line in table.iterfind(".//{*}table-row"):
        rows = range(row, row := row + int(attribute(line, "number-rows-repeated", "1")))
        start = 0
        for cell in line:
            positions = range(
                start, start := start + int(attribute(cell, "number-columns-repeated", "1"))
            )
            if len(cell) or attribute(cell, "value-type") or attribute(cell, "formula"):
                yield rows, positions, line, cell


def _shows(text: str, value: Decimal) -> bool:
    """Whether a figure's text is its value, however it is rounded, grouped or priced."""
    digits = text.strip("$€£¥()-− ")
    if not digits:
        return value == 0 and bool(text)
    for mark in ("point", "comma"):
        with suppress(ValueError):
            read = values.NUMBER_READERS[mark](digits)
            if 2 * abs(read - abs(value)) <= Decimal(1).scaleb(int(read.as_tuple().exponent)):
                return True
    return False


class Workbook:
    def __init__(self, archive: Archive) -> None:
        self.archive = archive
        self.content, self.named_styles = archive.tree("content.xml"), archive.tree("styles.xml")
        self.tables = self.content.findall(".//{*}spreadsheet/{*}table")

    def span(self) -> int:
        size = 0
        for table in self.tables:
            height = width = 0
            for rows, positions, _, cell in _cells(table):
                height = max(height, rows[-1] + int(attribute(cell, "number-rows-spanned", "1")))
                width = max(
                    width, positions[-1] + int(attribute(cell, "number-columns-spanned", "1"))
                )
            size += height * width
        return size

    def _styles_with(self, name: str, *harmless: str) -> set[str]:
        styles = [
            each
            for root in (self.content, self.named_styles)
            for each in root.iterfind(".//{*}style")
        ]
        found = {
            attribute(each, "name")
            for each in styles
            for part in each
            if attribute(part, name).partition(" ")[0] not in ("", *harmless)
        }
        return found | {
            attribute(s, "name") for s in styles if attribute(s, "parent-style-name") in found
        }

    def _colours_by_style(self) -> dict[str, list[str]]:
        colours: dict[str, list[str]] = {}
        for root in (self.named_styles, self.content):
            for style in root.iterfind(".//{*}style"):
                fill = "".join(attribute(part, "background-color") for part in style)
                ink = "".join(attribute(part, "color") for part in style)
                inherited = colours.get(attribute(style, "parent-style-name"), [])
                own = colour_names(fill.lstrip("#"), ink.lstrip("#"))
                colours[attribute(style, "name")] = own or inherited
        return colours

    def account(self, sheets: Mapping[str, Sheet]) -> None:
        self._struck = self._styles_with("text-line-through-style", "none")
        self._colours = self._colours_by_style()
        self._moved = self._styles_with("text-position", "0%")
        for table in self.tables:
            sheet = sheets[attribute(table, "name")]
            for rows, positions, line, cell in _cells(table):
                for row, position in product(rows, positions):
                    if attribute(line, "visibility", "visible") != "visible":
                        sheet.mark(row, HIDDEN)
                    self._cell(sheet, row, position, cell)
            self._columns(sheet, table)
            for shape in table.iterfind("{*}shapes/*"):
                self._shape(sheet, shape)
        first = next(iter(sheets.values()))
        pages = self.named_styles.iterfind(".//{*}master-page/*")
        shown_parts = (each for each in pages if attribute(each, "display") != "false")
        first.printed += filter(
            None, (_text([p]) for each in shown_parts for p in each.iterfind(".//{*}p"))
        )
        for message in self.content.iterfind(".//{*}help-message"):
            self._shape(first, message)
        for mark in self.archive.others(_STRUCTURE):
            first.mark(0, mark)

    def _columns(self, sheet: Sheet, table: Element) -> None:
        """A cell with no style of its own has its column's."""
        styled = (*table.iterfind(".//{*}table-column"), *table.iterfind(".//{*}table-row"))
        if any(attribute(each, "default-cell-style-name") in self._struck for each in styled):
            sheet.mark(0, Mark("rule", "a whole column or row is struck out"))

    def _shape(self, sheet: Sheet, shape: Element) -> None:
        if text := _text(shape.iterfind(".//{*}p")):
            sheet.mark(0, Mark("text box", text))
        for embedded in shape.iterfind(".//{*}binary-data"):
            sheet.mark(0, unread("picture", (embedded.text or "").encode()))

    def _cell(self, sheet: Sheet, row: int, position: int, cell: Element) -> None:
        """The format stores the text that each cell shows, which tells of a unit or an error."""
        for part in (part for part in cell if tag(part) != "p"):
            if tag(part) != "annotation":
                self._shape(sheet, part)
            elif said := _text(part.iterfind(".//{*}p")):
                sheet.mark(row, Mark("comment", said, position))
        own = (attribute(cell, "style-name"),)
        runs = [run for part in cell.iterfind("{*}p") for run in _runs(part, own) if run[0]]
        if any(self._struck.intersection(styles) for _, styles in runs):
            sheet.mark(row, STRUCK)
        for style in {style for _, styles in runs for style in styles}:
            for colour in self._colours.get(style, ()):
                sheet.colours[row].add((position, colour))
        value = self._value(sheet.get(row, position), cell)
        moved = [(text, bool(self._moved.intersection(styles[1:]))) for text, styles in runs]
        sheet.put(
            row, position, formats.with_scripts(value, moved) if any(m for _, m in moved) else value
        )
        height, width = (
            int(attribute(cell, f"number-{n}-spanned", "1")) for n in ("rows", "columns")
        )
        sheet.merge(range(row, row + height), range(position, position + width))

    def _value(self, stored: Cell, cell: Element) -> Cell:
        paragraphs, is_formula = cell.findall("{*}p"), bool(attribute(cell, "formula"))
        text = _text(paragraphs)
        if is_formula and text.startswith(("#", "Err:")):
            return Unclear(text, f"it holds the error {text}: mend it, or empty it")
        if is_formula and not paragraphs:
            return formats.NOT_CALCULATED
        if isinstance(stored, str):  # its reader runs a comment and the cell's text together
            return text or (stored if not len(cell) else "")
        if isinstance(stored, Decimal) and attribute(cell, "value-type") == "percentage":
            return formats.unlike_its_value(stored, "0%")
        if isinstance(stored, Decimal) and paragraphs and not _shows(text, stored):
            return Unclear(
                text or shown(stored),
                f"it shows {text!r}, and holds {shown(stored)}: type it as text, with its unit",
            )
        return stored
