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
from .sheets import MAX_CELLS, MAX_FILE_BYTES, TOO_MANY_CELLS, Cell, Mark, Sheet, Unclear


def read_workbook(path: Path) -> list[Sheet]:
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
    if path.suffix.lower() == ".xls":  # the format itself has at most 256 columns
        from . import xls

        xls.account(path, sheets := _values(path))
        return sheets
    with zipfile.ZipFile(path) as file:
        archive = Archive(file)
        book = ods.Workbook(archive) if path.suffix.lower() == ".ods" else xlsx.Workbook(archive)
        if book.span() > MAX_CELLS:
            raise InputError(TOO_MANY_CELLS)
        book.account(sheets := _values(path))
        return sheets


def _values(path: Path) -> dict[str, Sheet]:
    convert = lru_cache(maxsize=None, typed=True)(_cell)
    book, sheets = CalamineWorkbook.from_path(path), {}
    for listed in book.sheets_metadata:
        sheet = sheets[listed.name] = Sheet(path, listed.name, [])
        if listed.typ == SheetTypeEnum.WorkSheet:
            rows = book.get_sheet_by_name(listed.name).to_python(
                skip_empty_area=False, preserve_errors=True
            )
            rows.reverse()  # each row is let go of as soon as it is converted
            sheet.lines = [(n, _cells(rows.pop(), convert)) for n in range(1, len(rows) + 1)]
        if listed.visible != SheetVisibleEnum.Visible and sheet.lines:
            sheet.mark(0, Mark("hidden sheet", listed.name))
    return sheets


def _cells(row: Sequence[object], convert: Callable[[object], Cell]) -> list[Cell]:
    try:
        return list(map(convert, row))
    except TypeError:  # an error value cannot be a cache's key
        return list(map(_cell, row))


def _cell(value: object) -> Cell:
    if isinstance(value, CellError):
        return Unclear(value.value, f"it holds the error {value.value}: mend it, or empty it")
    if isinstance(value, datetime):
        return value.date()
    if isinstance(value, int | float) and not isinstance(value, bool):
        return Decimal(f"{value:.15g}")  # the digits that a spreadsheet shows, without float noise
    return value if isinstance(value, date) else tidy(str(value))
