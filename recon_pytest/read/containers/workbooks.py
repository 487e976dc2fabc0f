"""Opens .xlsx, .xlsm, .xls and .ods workbooks: the values in one pass, and then all the rest."""

import warnings
import zipfile
from collections.abc import Callable, Sequence
from datetime import date, datetime
from decimal import Decimal
from functools import lru_cache
from pathlib import Path

from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from ...core import files
from ...core.errors import InputError
from ...core.text import tidy
from . import ods, xlsx
from .archives import Archive
from .sheets import (
    MAX_CELLS,
    MAX_FILE_BYTES,
    TOO_MANY_CELLS,
    WHOLE_SHEET,
    Cell,
    Mark,
    Sheet,
    SheetLine,
    Unclear,
)


def read_workbook(path: Path) -> list[Sheet]:
    """Read every sheet of a workbook, with its comments, formats and whatever else it holds."""
    with files.reading(path), warnings.catch_warnings(action="ignore"):
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"it is larger than the limit of {MAX_FILE_BYTES / 1e6:g} MB")
        try:
            return list(_read(path).values())
        except (InputError, OSError):
            raise
        except Exception as error:  # three libraries read here, and each has errors of its own
            raise InputError(f"it is damaged, or no {path.suffix} workbook ({error})") from None


def _read(path: Path) -> dict[str, Sheet]:
    suffix = path.suffix.lower()
    if suffix == ".xls":
        from . import xls

        # This format has at most 256 columns, so its size need not be measured first.
        sheets = _values(path)
        xls.annotate(path, sheets)
        return sheets

    with zipfile.ZipFile(path) as file:
        archive = Archive(file)
        book = ods.Workbook(archive) if suffix == ".ods" else xlsx.Workbook(archive)
        if book.cells_spanned() > MAX_CELLS:
            raise InputError(TOO_MANY_CELLS)
        sheets = _values(path)
        book.annotate(sheets)
        return sheets


def _values(path: Path) -> dict[str, Sheet]:
    """Read the stored values of each sheet, by the sheet's name."""
    convert = lru_cache(maxsize=None, typed=True)(_cell)  # Equal cells then share one object.
    book = CalamineWorkbook.from_path(path)
    sheets = {}
    for listed in book.sheets_metadata:
        sheet = Sheet(path, listed.name, [])
        if listed.typ == SheetTypeEnum.WorkSheet:
            sheet.lines = _lines(book, listed.name, convert)
        if listed.visible != SheetVisibleEnum.Visible and sheet.lines:
            sheet.mark(WHOLE_SHEET, Mark("hidden sheet", listed.name))
        sheets[listed.name] = sheet
    return sheets


def _lines(book: CalamineWorkbook, name: str, convert: Callable[[object], Cell]) -> list[SheetLine]:
    rows = book.get_sheet_by_name(name).to_python(skip_empty_area=False, preserve_errors=True)
    # Each row is let go of as soon as it is converted, so the sheet is never held twice.
    rows.reverse()
    lines: list[SheetLine] = []
    while rows:
        lines.append((len(lines) + 1, _cells(rows.pop(), convert)))
    return lines


def _cells(row: Sequence[object], convert: Callable[[object], Cell]) -> list[Cell]:
    try:
        return list(map(convert, row))
    except TypeError:  # An error value cannot be a cache's key.
        return list(map(_cell, row))


def _cell(value: object) -> Cell:
    if isinstance(value, CellError):
        return Unclear(value.value, f"it holds the error {value.value}: mend it, or empty it")
    if isinstance(value, datetime):
        return value.date()
    if isinstance(value, date):
        return value
    if isinstance(value, int | float) and not isinstance(value, bool):
        # A spreadsheet shows 15 digits, which leaves out a float's noise.
        return Decimal(f"{value:.15g}")
    return tidy(str(value))
