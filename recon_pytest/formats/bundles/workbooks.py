"""Opens .xlsx, .xlsm, .xls and .ods workbooks, within stated limits."""

import re
import warnings
import zipfile
from collections.abc import Sequence
from datetime import date, datetime
from decimal import Decimal
from functools import cache
from pathlib import Path

from python_calamine import CalamineSheet, CalamineWorkbook, CellError, SheetVisibleEnum

from ...core.errors import InputError
from ...core.text import tidy
from .. import files
from . import features
from .sheets import MAX_CELLS, MAX_FILE_BYTES, Cell, Mark, Sheet, Unclear

MAX_UNZIPPED_BYTES = 200_000_000
_FEATURES = {".xls": features.of_xls, ".ods": features.of_ods}


def read_workbook(path: Path) -> list[Sheet]:
    with files.reading(path), warnings.catch_warnings(action="ignore"):
        try:
            _check_size(path)
            book = CalamineWorkbook.from_path(path)
            sheets = {name: _sheet(path, book.get_sheet_by_name(name)) for name in book.sheet_names}
            _FEATURES.get(path.suffix.lower(), features.of_xlsx)(path, sheets)
        except (InputError, OSError):
            raise
        except Exception as error:  # four libraries read here, and each has errors of its own
            raise InputError(f"it is not a readable {path.suffix} workbook ({error})") from None
    for listed in book.sheets_metadata:
        if listed.visible != SheetVisibleEnum.Visible:
            sheets[listed.name].marks[0].append(Mark("hidden sheet", listed.name))
    return list(sheets.values())


def _sheet(path: Path, sheet: CalamineSheet) -> Sheet:
    convert = cache(_cell)
    values: Sequence[Sequence[object]] = sheet.to_python(
        skip_empty_area=False, preserve_errors=True
    )
    lines = [
        (n, [_cell(v) if isinstance(v, CellError | bool) else convert(v) for v in row])
        for n, row in enumerate(values, 1)
    ]
    return Sheet(path, sheet.name, lines)


def _cell(value: object) -> Cell:
    if isinstance(value, CellError):
        return Unclear(value.value, f"it holds the error {value.value}: mend it, or empty it")
    if isinstance(value, datetime):
        return value.date()
    if isinstance(value, int | float) and not isinstance(value, bool):
        return Decimal(f"{value:.15g}")  # the digits that a spreadsheet shows, without float noise
    return value if isinstance(value, date) else tidy(str(value))


def _check_size(path: Path) -> None:
    """One far-off cell makes a small file into a huge grid, so sheets are measured first."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"it is larger than the limit of {MAX_FILE_BYTES / 1e6:g} MB")
    if path.suffix.lower() == ".xls":  # the format itself has at most 256 columns
        return
    with zipfile.ZipFile(path) as book:
        if sum(part.file_size for part in book.infolist()) > MAX_UNZIPPED_BYTES:
            raise InputError(f"it unzips to more than the limit of {MAX_UNZIPPED_BYTES / 1e6:g} MB")
        if path.suffix.lower() == ".ods":
            cells = features.ods_size(book)
        else:
            cells = sum(_span(book.read(name)) for name in book.namelist() if "worksheets/" in name)
    if cells > MAX_CELLS:
        raise InputError(f"its sheets span more than the limit of {MAX_CELLS:,} cells")


def _span(xml: bytes) -> int:
    width = height = 0
    places = rb"""(?:\br=["']|mergeCell ref=["']\w+:)([A-Za-z]{1,3})(\d{1,9})"""
    for found in re.finditer(places, xml):
        column = sum((letter % 32) * 26**n for n, letter in enumerate(found[1][::-1]))
        width, height = max(width, column), max(height, int(found[2]))
    return width * height
