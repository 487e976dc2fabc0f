"""A PDF's pages: each word with its place, and all that a page holds besides its text."""

import ctypes
import io
import math
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from ...core.errors import InputError
from ...core.text import tidy
from .sheets import Mark, unread

MAX_PAGES = 200
MAX_CHARACTERS = 1_000_000
_LOCK = Lock()
"""PDFium is not safe in threads."""
_TEXT_ANNOTATIONS = (raw.FPDF_ANNOT_TEXT, raw.FPDF_ANNOT_FREETEXT)
_LOST = "\ufffd"
_LIGATURES = {"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl"}
WIDEST_GAP = 0.17
"""Between two letters of a word, as a share of their height."""
PICTURE_WIDTH = 1400
_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_SILENT_ANNOTATIONS = (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP, raw.FPDF_ANNOT_WIDGET)


class Word(NamedTuple):
    """Distances are in points, from the page's top left corner."""

    text: str
    left: float
    right: float
    top: float
    bottom: float
    is_upright: bool = True
    """False for a watermark, or any other text that is turned."""

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2


class Page(NamedTuple):
    number: int
    text: str
    words: list[Word]
    marks: list[Mark]


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    with _LOCK:
        try:
            with pdfium.PdfDocument(path) as document:
                if len(document) > MAX_PAGES:
                    raise InputError(f"the PDF has more than the limit of {MAX_PAGES} pages")
                yield document
        except pdfium.PdfiumError as error:
            is_locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
            cause = "encrypted: save it with no password" if is_locked else "damaged, or is no PDF"
            raise InputError(f"the PDF is {cause}") from None


def read_pages(path: Path) -> list[Page]:
    with opened(path) as document:
        pages = [_page(number, page) for number, page in enumerate(document, 1)]
        for each in map(document.get_attachment, range(document.count_attachments())):
            pages[0].marks.append(unread(f"attachment {each.get_name()}", bytes(each.get_data())))
        if document.get_formtype() in (raw.FORMTYPE_XFA_FULL, raw.FORMTYPE_XFA_FOREGROUND):
            pages[0].marks.append(unread("form", path.read_bytes()))
        return pages


def _page(number: int, page: Any) -> Page:
    layer = page.get_textpage()
    if layer.count_chars() > MAX_CHARACTERS:
        raise InputError(f"a page has more than the limit of {MAX_CHARACTERS:,} characters")
    text, marks = layer.get_text_range(), list(_annotations(page))
    pictures = page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])
    marks += (unread("picture", bytes(each.get_data(decode_simple=False))) for each in pictures)
    if not (text.strip() or marks) and raw.FPDFPage_CountObjects(page):
        marks.append(unread(f"drawn page {number}", bytes(page.render(scale=0.5).buffer)))
    return Page(number, text, list(_words(page, layer)), marks)


def _words(page: Any, layer: Any) -> Iterator[Word]:
    """A word ends at a space, or where the next character does not stand right after it."""
    handle, box, height = layer.raw, raw.FS_RECTF(), page.get_mediabox()[3]
    text, first = "", 0
    left = last = right = top = bottom = 0.0
    count, parts = layer.count_chars(), layer.get_text_range().split()
    # PDFium guesses at spaces and line ends, and so parts the letters of widely spaced text.
    is_spaced_out = 2 * sum(len(part) == 1 for part in parts) > len(parts) > 100
    for index in range(count + 1):
        letter = _letter(raw.FPDFText_GetUnicode(handle, index)) if index < count else " "
        is_space = letter.isspace()
        is_a_guess = is_space and (is_spaced_out or letter != " ") and index < count
        if is_a_guess and raw.FPDFText_IsGenerated(handle, index):
            continue
        if not is_space:
            raw.FPDFText_GetLooseCharBox(handle, index, box)
        size = top - bottom
        is_beside = (
            last - 1 <= box.left < right + size * WIDEST_GAP
            and bottom < box.top
            and box.bottom < top
        )
        if text and (is_space or not is_beside):
            angle = raw.FPDFText_GetCharAngle(handle, first)
            yield Word(
                _mended(text),
                left,
                right,
                height - top,
                height - bottom,
                abs(math.sin(angle / 2)) < 0.02,
            )
            text = ""
        if is_space:
            continue
        if not text:
            first, left, top, bottom = index, box.left, box.top, box.bottom
        elif letter.isdigit() and box.bottom > bottom + size / 5:
            letter = letter.translate(_RAISED)  # or a footnote would become a digit of a figure
        text, last, right = text + letter, box.left, box.right


@lru_cache(maxsize=4096)
def _letter(code: int) -> str:
    if code in (2, 0xFFFE):  # how PDFium gives a hyphen at the end of a line
        return "-"
    letter = chr(code) if code <= sys.maxunicode else _LOST
    return letter if letter.isprintable() or letter.isspace() else _LOST


def _mended(text: str) -> str:
    """A character that is lost among letters is a ligature: fl before a vowel, or else fi."""
    if _LOST in text:
        text = re.sub(f"{_LOST}(?=[aou])", "fl", text)
        text = re.sub(f"{_LOST}(?=[a-z])", "fi", text)
    return text if text.isascii() else "".join(_LIGATURES.get(each, each) for each in text)


def picture_of(path: Path, page: int, top: float, bottom: float) -> bytes:
    """A strip across a page, as a PNG."""
    with opened(path) as document:
        if not 0 < page <= len(document):
            raise InputError(f"the PDF has no page {page}")
        sheet = document[page - 1]
        width, height = sheet.get_size()
        bottom = min(bottom, height)
        crop = (0, height - bottom, 0, max(0, min(top, height - 1)))
        drawn = sheet.render(scale=PICTURE_WIDTH / max(width, bottom - top), crop=crop).to_pil()
        drawn.save(picture := io.BytesIO(), "PNG")
        return picture.getvalue()


def _entry(annotation: Any, key: bytes) -> str:
    size = raw.FPDFAnnot_GetStringValue(annotation, key, None, 0)
    buffer = ctypes.create_string_buffer(size)
    raw.FPDFAnnot_GetStringValue(
        annotation, key, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size
    )
    return tidy(buffer.raw[:-2].decode("utf-16-le", errors="replace"))


def _annotations(page: Any) -> Iterator[Mark]:
    """A form's fields are among them. A stamp or a stroke of a pen has no text to read."""
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        field = (
            raw.FPDFAnnot_GetLinkedAnnot(annotation, b"Parent")
            if kind == raw.FPDF_ANNOT_WIDGET
            else None
        )
        said = _entry(annotation, b"Contents")
        holder = field or annotation
        if (
            value := _entry(annotation, b"V") or _entry(holder, b"V") or _entry(annotation, b"AS")
        ) not in ("", "Off"):
            yield Mark("form field", f"{_entry(annotation, b'T') or _entry(holder, b'T')}: {value}")
        if said:
            yield Mark("comment", said)
        if kind not in _SILENT_ANNOTATIONS and not (said and kind in _TEXT_ANNOTATIONS):
            raw.FPDFAnnot_GetRect(annotation, box := raw.FS_RECTF())
            yield unread(
                "stamp or mark",
                bytes(box)
                + _entry(annotation, b"Name").encode()
                + _entry(annotation, b"M").encode(),
            )
        raw.FPDFPage_CloseAnnot(field)
        raw.FPDFPage_CloseAnnot(annotation)
