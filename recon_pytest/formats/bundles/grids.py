"""Opens CSV files and workbooks as numbered rows of cells, within stated limits."""

import csv
import io
import re
import zipfile
from collections.abc import Iterator
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

from ...core.errors import InputError
from ...core.text import tidy
from .. import files

Cell = str | Decimal | date
"""A workbook's numbers and dates keep their type, since nothing about them is ambiguous."""
Grid = Iterator[tuple[int, list[Cell]]]

MAX_FILE_BYTES = 50_000_000
MAX_UNZIPPED_BYTES = 200_000_000
MAX_CELLS = 10_000_000
SEPARATORS = ",;\t|"


def csv_grid(text: str, separator: str) -> Grid:
    reader = csv.reader(io.StringIO(text), delimiter=separator, strict=True, skipinitialspace=True)
    first = 1
    try:
        for cells in reader:
            yield first, [tidy(cell) for cell in cells]
            first = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"a quote is unbalanced, or a cell is too long ({error})", first) from None


def _cell(value: object) -> Cell:
    if isinstance(value, datetime):
        return value.date()
    if isinstance(value, int | float) and not isinstance(value, bool):
        return Decimal(f"{value:.15g}")  # the digits that a spreadsheet shows, without float noise
    return value if isinstance(value, date) else tidy(str(value))


def _check_size(path: Path) -> None:
    """One far-off cell makes a small file into a huge grid, so sheets are measured first."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"it is larger than the limit of {MAX_FILE_BYTES / 1e6:g} MB")
    with zipfile.ZipFile(path) as book:
        if sum(part.file_size for part in book.infolist()) > MAX_UNZIPPED_BYTES:
            raise InputError(f"it unzips to more than the limit of {MAX_UNZIPPED_BYTES / 1e6:g} MB")
        cells = 0
        for name in (name for name in book.namelist() if "worksheets/" in name):
            width = height = 0
            for found in re.finditer(rb"""\br=["']([A-Za-z]{1,3})(\d{1,9})""", book.read(name)):
                column = sum((letter % 32) * 26**n for n, letter in enumerate(found[1][::-1]))
                width, height = max(width, column), max(height, int(found[2]))
            if (cells := cells + width * height) > MAX_CELLS:
                raise InputError(f"its sheets span more than the limit of {MAX_CELLS:,} cells")


def workbook(path: Path) -> dict[str, list[tuple[int, list[Cell]]]]:
    from python_calamine import CalamineError, CalamineWorkbook

    with files.reading(path):
        try:
            _check_size(path)
            book = CalamineWorkbook.from_path(path)
            sheets = {
                name: book.get_sheet_by_name(name).to_python(skip_empty_area=False)
                for name in book.sheet_names
            }
        except (zipfile.BadZipFile, CalamineError) as error:
            raise InputError(f"it is not a readable .xlsx workbook ({error})") from None
    return {
        name: [(n, [_cell(value) for value in row]) for n, row in enumerate(rows, 1)]
        for name, rows in sheets.items()
    }
