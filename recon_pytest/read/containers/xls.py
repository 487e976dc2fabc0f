"""All that an .xls workbook holds besides its values."""

import io
import struct
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import pairwise
from pathlib import Path

import xlrd
from xlrd.compdoc import CompDoc

from ...core.errors import InputError
from ...core.text import tidy
from . import number_formats as formats
from .sheets import HIDDEN, STRUCK, Mark, Sheet, colour_names, unread
from .xlsx import page_texts

_FORMULA, _END, _HEADER, _FOOTER, _OBJECT, _BITMAP = 0x06, 0x0A, 0x14, 0x15, 0x5D, 0x7F
_BACKGROUND, _PICTURES, _DRAWING, _CONTINUED, _SHEET, _BEGIN = 0xE9, 0xEB, 0xEC, 0x3C, 0x85, 0x809
_HARMLESS_OBJECTS = (0x14, 0x19)
"""A filter's arrow, and the box of a comment."""
_RECALCULATE = 0x02


def _records(stream: bytes, start: int = 0) -> Iterator[tuple[int, bytes]]:
    """Up to the end of the sheet, or other part, that begins there."""
    depth = 0
    while start + 4 <= len(stream):
        kind, size = struct.unpack_from("<HH", stream, start)
        yield kind, stream[start + 4 : (start := start + 4 + size)]
        depth += (kind == _BEGIN) - (kind == _END)
        if not depth:
            return


def _string(record: bytes) -> str:
    return record[3:].decode("utf-16-le" if record[2] & 1 else "latin-1", errors="replace")


def account(path: Path, sheets: Mapping[str, Sheet]) -> None:
    content = path.read_bytes()
    book = xlrd.open_workbook(file_contents=content, formatting_info=True, logfile=io.StringIO())
    for page in book.sheets():
        _cells(book, page, sheets[page.name])
    stream = CompDoc(content, logfile=io.StringIO()).get_named_stream("Workbook")
    if not stream:
        raise InputError("it is older than Excel 97: save it again")
    shared = list(_records(stream))
    pictures = b"".join(record for kind, record in shared if kind == _PICTURES)
    starts = (struct.unpack_from("<I", record)[0] for kind, record in shared if kind == _SHEET)
    for sheet, start in zip(sheets.values(), starts, strict=True):
        _other_records(sheet, list(_records(stream, start)), pictures)


def _colours(book: xlrd.Book, style: xlrd.formatting.XF) -> list[str]:
    def code(index: int) -> str | None:
        rgb = book.colour_map.get(index)
        return bytes(rgb).hex() if rgb else None

    background = style.background
    assert background, "the workbook was opened with its formats"
    fill = code(background.pattern_colour_index) if background.fill_pattern else None
    return colour_names(fill, code(book.font_list[style.font_index].colour_index))


def _cells(book: xlrd.Book, page: xlrd.sheet.Sheet, sheet: Sheet) -> None:
    formatted = cache(formats.as_formatted)
    for number, cells in sheet.lines[: page.nrows]:
        for position in (
            n for n, cell in enumerate(cells[: page.row_len(number - 1)]) if cell != ""
        ):
            style = book.xf_list[page.cell_xf_index(number - 1, position)]
            code = book.format_map[style.format_key].format_str or "General"
            runs = page.rich_text_runlist_map.get((number - 1, position), ())
            fonts = [book.font_list[n] for n in (style.font_index, *(font for _, font in runs))]
            if any(font.struck_out for font in fonts):
                sheet.mark(number, STRUCK)
            for colour in _colours(book, style):
                sheet.colours[number].add((position, colour))
            if not formats.is_faithful(code):
                cells[position] = formatted(cells[position], code)
            if any(font.escapement for font in fonts[1:]):
                text, cuts = (
                    page.cell_value(number - 1, position),
                    [0, *(at for at, _ in runs), None],
                )
                parts = (str(text)[first:last] for first, last in pairwise(cuts))
                moved = [(part, bool(f.escapement)) for part, f in zip(parts, fonts, strict=True)]
                cells[position] = formats.with_scripts(cells[position], moved)
    for (row, position), note in page.cell_note_map.items():
        sheet.mark(row + 1, Mark("comment", tidy(note.text), position))
    for row in (row for row, info in page.rowinfo_map.items() if info.hidden):
        sheet.mark(row + 1, HIDDEN)
    for top, bottom, left, right in page.merged_cells:
        sheet.merge(range(top + 1, bottom + 1), range(left, right))


def _stores_nothing(formula: bytes) -> bool:
    return formula[6] == 3 and formula[12:14] == b"\xff\xff"


def _other_records(sheet: Sheet, records: list[tuple[int, bytes]], pictures: bytes) -> None:
    drawn = b"".join(
        each for kind, each in records if kind in (_DRAWING, _CONTINUED, _BITMAP, _BACKGROUND)
    )
    # A program that cannot calculate stores an empty text as the value of every formula.
    formulas = [record for kind, record in records if kind == _FORMULA]
    is_calculated = not all(map(_stores_nothing, formulas))
    for kind, record in records:
        if kind in (_HEADER, _FOOTER) and len(record) > 3:
            sheet.printed += page_texts(_string(record))
        elif kind == _FORMULA and _stores_nothing(record):
            if record[14] & _RECALCULATE or not is_calculated:
                row, position = struct.unpack_from("<HH", record)
                sheet.put(row + 1, position, formats.NOT_CALCULATED)
        elif kind in (_BITMAP, _BACKGROUND) or (
            kind == _OBJECT and record[4] not in _HARMLESS_OBJECTS
        ):
            sheet.mark(0, unread("picture or text box", pictures + drawn))
