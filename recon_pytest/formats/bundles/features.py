"""What a workbook shows besides its values: merges, comments, strikes, formats and hidden rows."""

import io
import re
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from functools import cache
from html import unescape
from pathlib import Path
from typing import TypeVar
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from ...core.text import tidy
from .sheets import Cell, Mark, Sheet, Unclear, shown

T = TypeVar("T")
Sheets = Mapping[str, Sheet]
HIDDEN, STRUCK = Mark("hidden row"), Mark("struck-out row")
_NO_VALUE = "it is a formula with no stored value: open the workbook, and save it again"


def _get(sheet: Sheet, row: int, column: int) -> Cell:
    """Rows and columns count from 0 here."""
    cells = sheet.lines[row][1] if row < len(sheet.lines) else []
    return cells[column] if column < len(cells) else ""


def _put(sheet: Sheet, row: int, column: int, cell: Cell) -> None:
    sheet.lines += ((n + 1, []) for n in range(len(sheet.lines), row + 1))
    cells = sheet.lines[row][1]
    cells += [""] * (column + 1 - len(cells))
    cells[column] = cell


def _merge(sheet: Sheet, rows: range, columns: range) -> None:
    if len(rows) * len(columns) > 1 and (cell := _get(sheet, rows[0], columns[0])) != "":
        for row in rows:
            for column in columns:
                _put(sheet, row, column, cell)
                sheet.merged.add((row + 1, column))


def _mark(sheet: Sheet, row: int, mark: Mark) -> None:
    if mark not in sheet.marks[row + 1]:
        sheet.marks[row + 1].append(mark)


@cache
def _added_by(number_format: str) -> str:
    """A percent sign, unit or comparison that a format shows beside its number."""
    bare = re.sub(r"\[[^\]]*\]|[_*].|General|E[+-]", "", number_format.split(";")[0], flags=re.I)
    return "".join(re.findall(r"[%‰<>≤≥]|[^\W\d_]+(?:/[^\W\d_]+)?", bare.replace("\\", "")))


def _format(sheet: Sheet, row: int, column: int, number_format: str) -> None:
    value = _get(sheet, row, column)
    if isinstance(value, Decimal) and (added := _added_by(number_format)):
        text = f"{shown(value * 100)}%" if "%" in added else f"{shown(value)} {added}"
        cause = f"it shows {text}, and holds {shown(value)}: type it as text, with its unit"
        _put(sheet, row, column, Unclear(text, cause))


def _numbered(rows: Iterable[Iterable[T]]) -> Iterator[tuple[int, int, T]]:
    return ((r, c, cell) for r, cells in enumerate(rows) for c, cell in enumerate(cells))


def of_xlsx(path: Path, sheets: Sheets) -> None:
    import openpyxl
    from openpyxl.cell.rich_text import CellRichText, TextBlock

    blank_formulas = set()
    for page in openpyxl.load_workbook(path, rich_text=True, keep_links=False).worksheets:
        sheet = sheets[page.title]
        for row, column, cell in _numbered(page.iter_rows()):
            value = cell.value
            if cell.comment:
                _mark(sheet, row, Mark("comment", tidy(cell.comment.text), column))
            if cell.data_type == "f" and _get(sheet, row, column) == "":
                blank_formulas.add((page.title, row, column))
            if value is not None and cell.has_style:
                _format(sheet, row, column, cell.number_format)
            runs = value if isinstance(value, CellRichText) else []
            struck = any(isinstance(run, TextBlock) and run.font.strike for run in runs)
            if struck or (value is not None and cell.has_style and cell.font.strike):
                _mark(sheet, row, STRUCK)
        for number, dimension in page.row_dimensions.items():
            if dimension.hidden:
                _mark(sheet, number - 1, HIDDEN)
        for edge in (page.oddHeader, page.oddFooter, page.firstHeader, page.firstFooter):
            texts = (edge.left.text, edge.center.text, edge.right.text) if edge else ()
            sheet.printed += (tidy(re.sub(r"&[A-Z]", "", text)) for text in texts if text)
        for area in page.merged_cells.ranges:
            rows, columns = (
                range(area.min_row - 1, area.max_row),
                range(area.min_col - 1, area.max_col),
            )
            _merge(sheet, rows, columns)
    for title, row, column in blank_formulas - (_empty_texts(path) if blank_formulas else set()):
        _put(sheets[title], row, column, Unclear("a formula", _NO_VALUE))
    for text in _text_boxes(path):
        _mark(next(iter(sheets.values())), -1, Mark("text box", text))


def _empty_texts(path: Path) -> set[tuple[str, int, int]]:
    """The cells whose formula was worked out, and gave an empty text."""
    import openpyxl

    with path.open("rb") as file:
        return {
            (page.title, row, column)
            for page in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets
            for row, column, cell in _numbered(page.iter_rows(min_row=1, min_col=1))
            if cell.data_type in ("s", "str") and not str(cell.value or "").strip()
        }


def _text_boxes(path: Path) -> Iterator[str]:
    with zipfile.ZipFile(path) as book:
        for name in (name for name in book.namelist() if re.match(r"xl/drawings/[^/]+\.xml", name)):
            if parts := re.findall(r"<a:t>([^<]*)", book.read(name).decode(errors="replace")):
                yield tidy(unescape(" ".join(parts)))


def of_xls(path: Path, sheets: Sheets) -> None:
    import xlrd

    book = xlrd.open_workbook(str(path), formatting_info=True, logfile=io.StringIO())
    for page in book.sheets():
        sheet = sheets[page.name]
        for row in range(page.nrows):
            for column in (n for n in range(page.row_len(row)) if _get(sheet, row, n) != ""):
                style = book.xf_list[page.cell_xf_index(row, column)]
                _format(sheet, row, column, book.format_map[style.format_key].format_str)
                runs = page.rich_text_runlist_map.get((row, column), ())
                fonts = [style.font_index, *(font for _, font in runs)]
                if any(book.font_list[font].struck_out for font in fonts):
                    _mark(sheet, row, STRUCK)
        for (row, column), note in page.cell_note_map.items():
            _mark(sheet, row, Mark("comment", tidy(note.text), column))
        for row in (row for row, info in page.rowinfo_map.items() if info.hidden):
            _mark(sheet, row, HIDDEN)
        for top, bottom, left, right in page.merged_cells:
            _merge(sheet, range(top, bottom), range(left, right))


def _attribute(element: Element, name: str, default: str = "") -> str:
    """By its name alone, whatever its namespace."""
    return next((v for key, v in element.items() if key.endswith(f"}}{name}")), default)


def _ods_cells(table: Element) -> Iterator[tuple[int, int, Element, Element]]:
    """(row, column, the row's element, the cell's) for the last repeat of each filled cell."""
    row = 0
    for line in table.iterfind(".//{*}table-row"):
        row += int(_attribute(line, "number-rows-repeated", "1"))
        column = 0
        for cell in line:
            column += int(_attribute(cell, "number-columns-repeated", "1"))
            if len(cell) or _attribute(cell, "value-type") or _attribute(cell, "formula"):
                yield row - 1, column - 1, line, cell


def _ods_tables(book: zipfile.ZipFile) -> tuple[Element, list[Element]]:
    content = ElementTree.fromstring(book.read("content.xml"))
    return content, content.findall(".//{*}spreadsheet/{*}table")


def ods_size(book: zipfile.ZipFile) -> int:
    size = 0
    for table in _ods_tables(book)[1]:
        height = width = 0
        for row, column, _, cell in _ods_cells(table):
            height = max(height, row + int(_attribute(cell, "number-rows-spanned", "1")))
            width = max(width, column + int(_attribute(cell, "number-columns-spanned", "1")))
        size += height * width
    return size


def of_ods(path: Path, sheets: Sheets) -> None:
    with zipfile.ZipFile(path) as book:
        content, tables = _ods_tables(book)
        named = ElementTree.fromstring(book.read("styles.xml"))
    struck = {
        _attribute(style, "name")
        for root in (content, named)
        for style in root.iterfind(".//{*}style")
        if any(_attribute(part, "text-line-through-style", "none") != "none" for part in style)
    }
    for table in tables:
        sheet = sheets[_attribute(table, "name")]
        for row, column, line, cell in _ods_cells(table):
            if _attribute(line, "visibility", "visible") != "visible":
                _mark(sheet, row, HIDDEN)
            if any(_attribute(part, "style-name") in struck for part in cell.iter()):
                _mark(sheet, row, STRUCK)
            _ods_cell(sheet, row, column, cell)
        for frame in table.findall("{*}shapes"):
            if text := tidy(" ".join(frame.itertext())):
                _mark(sheet, -1, Mark("text box", text))


def _ods_cell(sheet: Sheet, row: int, column: int, cell: Element) -> None:
    """The format stores the text that each cell shows, which tells of a unit or an error."""
    text = tidy(" ".join("".join(part.itertext()) for part in cell.findall("{*}p")))
    value, is_formula = _get(sheet, row, column), bool(_attribute(cell, "formula"))
    for note in (part for part in cell if not part.tag.endswith("}p")):
        if said := tidy(" ".join("".join(p.itertext()) for p in note.iterfind(".//{*}p"))):
            _mark(sheet, row, Mark("comment", said, column))
    if is_formula and text.startswith(("#", "Err:")):
        _put(sheet, row, column, Unclear(text, f"it holds the error {text}: mend it, or empty it"))
    elif is_formula and cell.find("{*}p") is None and value == "":
        _put(sheet, row, column, Unclear("a formula", _NO_VALUE))
    elif isinstance(value, str):  # its reader runs a comment and the cell's text together
        _put(sheet, row, column, text or (value if not len(cell) else ""))
    else:
        _format(sheet, row, column, "%" if _attribute(cell, "value-type") == "percentage" else text)
    rows = range(row, row + int(_attribute(cell, "number-rows-spanned", "1")))
    _merge(
        sheet, rows, range(column, column + int(_attribute(cell, "number-columns-spanned", "1")))
    )
