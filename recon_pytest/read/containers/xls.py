"""Reads all that an .xls workbook holds besides its values.

The file is a stream of records. xlrd reads most of them, and this module reads the rest.
"""

import io
import struct
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path

import xlrd
from xlrd.compdoc import CompDoc

from ...core.calls import digest
from ...core.errors import InputError
from ...core.text import tidy
from . import number_formats as formats
from .sheets import HIDDEN, STRUCK, UNKNOWN_RANGE, WHOLE_SHEET, Mark, Sheet, colour_names, unread
from .xlsx import page_texts

# These are the kinds of record that matter here.
_FORMULA = 0x06
_END = 0x0A
_HEADER = 0x14
_FOOTER = 0x15
_CONTINUED = 0x3C
_OBJECT = 0x5D
_BITMAP = 0x7F
_SHEET = 0x85
_BACKGROUND = 0xE9
_PICTURES = 0xEB
_DRAWING = 0xEC
_CONDITIONAL_FORMAT = 0x1B1
_BEGIN = 0x809
_NEWER_CONDITIONAL_FORMAT = 0x87A

_HARMLESS_OBJECTS = (0x14, 0x19)
"""The types of object that hold no content: a filter's arrow, and the box of a comment."""
_OBJECT_TYPE_AT = 4
"""The index of the byte that gives an object's type, in the object's record."""
_EMPTY_TEXT = 3
"""The type of a formula's stored result, if that result is an empty text."""
_FORMULA_FLAGS_AT = 14
"""The index of the byte that has a formula's flags, in the formula's record."""
_RECALCULATE = 0x02
"""The flag of a formula that is to be calculated when the workbook is opened."""

_Record = tuple[int, bytes]
"""A record's kind and its data."""


def annotate(path: Path, sheets: Mapping[str, Sheet]) -> None:
    """Add to each sheet what the workbook says about it besides its values."""
    content = path.read_bytes()
    book = xlrd.open_workbook(file_contents=content, formatting_info=True, logfile=io.StringIO())
    for xlrd_sheet in book.sheets():
        _read_formats(book, xlrd_sheet, sheets[xlrd_sheet.name])
        _read_comments_and_layout(xlrd_sheet, sheets[xlrd_sheet.name])

    stream = CompDoc(content, logfile=io.StringIO()).get_named_stream("Workbook")
    if not stream:
        raise InputError("it is older than Excel 97: save it again")
    workbook_records = _records(stream, 0)
    pictures = b"".join(_data_of(workbook_records, _PICTURES))
    listings = _data_of(workbook_records, _SHEET)
    for sheet, listing in zip(sheets.values(), listings, strict=True):
        (start,) = struct.unpack_from("<I", listing)  # This is the offset of the sheet's records.
        records = _records(stream, start)
        _read_headers_and_footers(sheet, records)
        _mark_uncalculated_formulas(sheet, records)
        _mark_drawings(sheet, records, pictures)
        _read_conditional_formats(sheet, records)


# What xlrd reads


def _read_formats(book: xlrd.Book, xlrd_sheet: xlrd.sheet.Sheet, sheet: Sheet) -> None:
    formatted = cache(formats.as_formatted)
    for number, cells in sheet.lines[: xlrd_sheet.nrows]:
        row = number - 1  # xlrd counts from 0.
        for position, cell in enumerate(cells[: xlrd_sheet.row_len(row)]):
            if cell == "":
                continue
            style = book.xf_list[xlrd_sheet.cell_xf_index(row, position)]
            for colour in _colours(book, style):
                sheet.colours[number].add((position, colour))
            code = book.format_map[style.format_key].format_str or "General"
            if not formats.is_faithful(code):
                cells[position] = formatted(cell, code)
            if rule := formats.colouring_rule(code):
                sheet.colouring_rules.setdefault(rule, UNKNOWN_RANGE)

            # A cell's text is in the cell's font until the first change of font.
            font_changes = xlrd_sheet.rich_text_runlist_map.get((row, position), ())
            cell_font = book.font_list[style.font_index]
            later_fonts = [book.font_list[index] for _, index in font_changes]
            if cell_font.struck_out or any(font.struck_out for font in later_fonts):
                sheet.mark(number, STRUCK)
            if any(map(_is_script, later_fonts)):
                text = str(xlrd_sheet.cell_value(row, position))
                later_starts = [start for start, _ in font_changes]
                runs = _runs(text, [0, *later_starts], [cell_font, *later_fonts])
                cells[position] = formats.with_scripts(cells[position], runs)


def _is_script(font: xlrd.formatting.Font) -> bool:
    """Return whether a font is a superscript or a subscript."""
    return bool(font.escapement)


def _runs(
    text: str, starts: Sequence[int], fonts: Sequence[xlrd.formatting.Font]
) -> list[formats.Run]:
    """Cut a text into runs, given the index at which each run starts and the font of each."""
    runs = []
    for (start, end), font in zip(pairwise([*starts, len(text)]), fonts, strict=True):
        runs.append(formats.Run(text[start:end], _is_script(font)))
    return runs


def _colours(book: xlrd.Book, style: xlrd.formatting.XF) -> list[str]:
    background = style.background
    assert background, "the workbook was opened with its formats"
    fill = None
    if background.fill_pattern:
        fill = _colour_code(book, background.pattern_colour_index)
    ink = _colour_code(book, book.font_list[style.font_index].colour_index)
    return colour_names(fill, ink)


def _colour_code(book: xlrd.Book, index: int) -> str | None:
    rgb = book.colour_map.get(index)
    if not rgb:
        return None
    return bytes(rgb).hex()


def _read_comments_and_layout(xlrd_sheet: xlrd.sheet.Sheet, sheet: Sheet) -> None:
    for (row, position), note in xlrd_sheet.cell_note_map.items():
        sheet.mark(row + 1, Mark("comment", tidy(note.text), position))
    for row, info in xlrd_sheet.rowinfo_map.items():
        if info.hidden:
            sheet.mark(row + 1, HIDDEN)
    for top, bottom, left, right in xlrd_sheet.merged_cells:
        sheet.merge(range(top + 1, bottom + 1), range(left, right))


# What xlrd skips


def _records(stream: bytes, start: int) -> list[_Record]:
    """Return the records of the sheet, or other part, that begins at this offset."""
    records = []
    depth = 0  # A sheet may hold other parts, such as charts.
    while start + 4 <= len(stream):
        kind, size = struct.unpack_from("<HH", stream, start)
        end = start + 4 + size
        records.append((kind, stream[start + 4 : end]))
        start = end
        if kind == _BEGIN:
            depth += 1
        elif kind == _END:
            depth -= 1
        if depth == 0:
            break
    return records


def _data_of(records: Sequence[_Record], *kinds: int) -> list[bytes]:
    return [data for kind, data in records if kind in kinds]


def _read_headers_and_footers(sheet: Sheet, records: Sequence[_Record]) -> None:
    for data in _data_of(records, _HEADER, _FOOTER):
        # Two bytes give the text's length, and the third says how it is encoded.
        if len(data) > 3:
            encoding = "utf-16-le" if data[2] & 1 else "latin-1"
            sheet.printed += page_texts(data[3:].decode(encoding, errors="replace"))


def _read_conditional_formats(sheet: Sheet, records: Sequence[_Record]) -> None:
    """Record a sheet's conditional formats as one rule, which is known only by its digest."""
    rules = _data_of(records, _CONDITIONAL_FORMAT, _NEWER_CONDITIONAL_FORMAT)
    if rules:
        distinct = repr(sorted(set(rules)))
        description = f"the sheet's conditional formatting [{digest(distinct)}]"
        sheet.colouring_rules[description] = UNKNOWN_RANGE


def _mark_uncalculated_formulas(sheet: Sheet, records: Sequence[_Record]) -> None:
    formulas = _data_of(records, _FORMULA)
    empty = list(filter(_stores_empty_text, formulas))
    # A program that cannot calculate stores an empty text as the value of every formula.
    none_is_calculated = len(empty) == len(formulas)
    for formula in empty:
        flags = formula[_FORMULA_FLAGS_AT]
        if flags & _RECALCULATE or none_is_calculated:
            row, position = struct.unpack_from("<HH", formula)
            sheet.put(row + 1, position, formats.NOT_CALCULATED)


def _stores_empty_text(formula: bytes) -> bool:
    # A stored result that is no number ends in two bytes of 0xFF, and starts with its type.
    result = formula[6:14]
    return result[6:] == b"\xff\xff" and result[0] == _EMPTY_TEXT


def _mark_drawings(sheet: Sheet, records: Sequence[_Record], pictures: bytes) -> None:
    """Mark a sheet that has a picture or a text box. `pictures` are those of the workbook."""
    has_a_picture = bool(_data_of(records, _BITMAP, _BACKGROUND))
    object_types = {data[_OBJECT_TYPE_AT] for data in _data_of(records, _OBJECT)}
    if has_a_picture or object_types.difference(_HARMLESS_OBJECTS):
        drawn = b"".join(_data_of(records, _DRAWING, _CONTINUED, _BITMAP, _BACKGROUND))
        sheet.mark(WHOLE_SHEET, unread("picture or text box", pictures + drawn))
