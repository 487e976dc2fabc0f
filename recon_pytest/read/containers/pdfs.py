"""Opens a PDF, and gives each page's words and all that the page holds besides its text."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from ...core.errors import InputError
from ...core.files import PDFIUM
from ...core.text import tidy
from .pdf_words import Word, words_on
from .sheets import Mark, unread

MAX_PAGES = 200
MAX_CHARACTERS = 1_000_000
"""The most characters on one page."""
_TEXT_ANNOTATIONS = (raw.FPDF_ANNOT_TEXT, raw.FPDF_ANNOT_FREETEXT)
_NOT_STAMPS = (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP, raw.FPDF_ANNOT_WIDGET)
"""The kinds of annotation that are no stamp or drawing: links, pop-up windows and form fields."""
_XFA_FORMS = (raw.FORMTYPE_XFA_FULL, raw.FORMTYPE_XFA_FOREGROUND)


class Page(NamedTuple):
    number: int
    text: str
    words: list[Word]
    pictures: list[Mark]
    """The images and drawings, which have no text but which a picture of the page shows."""
    extras: list[Mark]
    """Comments, form fields, stamps and attachments, which a picture of the page may not show."""


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    """Open a PDF, and hold the lock that lets only one thread at a time use PDFium."""
    with PDFIUM:
        try:
            with pdfium.PdfDocument(path) as document:
                if len(document) > MAX_PAGES:
                    raise InputError(f"the PDF has more than the limit of {MAX_PAGES} pages")
                yield document
        except pdfium.PdfiumError as error:
            if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
                raise InputError("the PDF is encrypted: save it with no password") from None
            raise InputError("the PDF is damaged, or is no PDF") from None


def read_pages(path: Path) -> list[Page]:
    with opened(path) as document:
        pages = [_read_page(number, page) for number, page in enumerate(document, 1)]
        pages[0].extras.extend(_attachments(document))
        if document.get_formtype() in _XFA_FORMS:
            pages[0].extras.append(unread("form", path.read_bytes()))
        return pages


def _attachments(document: Any) -> Iterator[Mark]:
    for index in range(document.count_attachments()):
        attachment = document.get_attachment(index)
        try:
            content = bytes(attachment.get_data())
        except pdfium.PdfiumError:  # Reading an empty attachment raises.
            content = b""
        yield unread(f"attachment {attachment.get_name()}", content)


def _read_page(number: int, page: Any) -> Page:
    layer = page.get_textpage()
    if layer.count_chars() > MAX_CHARACTERS:
        raise InputError(f"a page has more than the limit of {MAX_CHARACTERS:,} characters")
    text = layer.get_text_range()
    extras = list(_annotations(page))
    pictures = []
    for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]):
        pictures.append(unread("picture", bytes(image.get_data(decode_simple=False))))
    has_content = bool(text.strip() or extras or pictures)
    # A page that has objects, but no text, annotation or image, holds only lines and shapes.
    if not has_content and raw.FPDFPage_CountObjects(page):
        pictures.append(unread(f"drawn page {number}", bytes(page.render(scale=0.5).buffer)))
    return Page(number, text, words_on(page, layer), pictures, extras)


def _annotations(page: Any) -> Iterator[Mark]:
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        yield from _marks_of(annotation)
        raw.FPDFPage_CloseAnnot(annotation)


def _marks_of(annotation: Any) -> Iterator[Mark]:
    """Yield an annotation's text, if it is a filled form field or has a comment.

    An annotation that is drawn, such as a stamp or a stroke of a pen, gives an unread mark.
    """
    kind = raw.FPDFAnnot_GetSubtype(annotation)
    if kind == raw.FPDF_ANNOT_WIDGET:
        # In a PDF, V is a field's value, AS is the state of a tick box, and T is a field's name.
        value = _field_entry(annotation, b"V") or _entry(annotation, b"AS")
        if value not in ("", "Off"):
            yield Mark("form field", f"{_field_entry(annotation, b'T')}: {value}")
    comment = _entry(annotation, b"Contents")
    if comment:
        yield Mark("comment", comment)
    is_only_text = comment and kind in _TEXT_ANNOTATIONS
    if kind not in _NOT_STAMPS and not is_only_text:
        box = raw.FS_RECTF()
        raw.FPDFAnnot_GetRect(annotation, box)
        name_and_date = _entry(annotation, b"Name") + _entry(annotation, b"M")
        yield unread("stamp or mark", bytes(box) + name_and_date.encode())


def _field_entry(widget: Any, key: bytes) -> str:
    """Return an entry of a form field, or else the same entry of the field's parent.

    A field that is shown in several places keeps its entries in the parent.
    """
    entry = _entry(widget, key)
    parent = raw.FPDFAnnot_GetLinkedAnnot(widget, b"Parent")
    if parent:
        entry = entry or _entry(parent, key)
        raw.FPDFPage_CloseAnnot(parent)
    return entry


def _entry(annotation: Any, key: bytes) -> str:
    size = raw.FPDFAnnot_GetStringValue(annotation, key, None, 0)
    buffer = ctypes.create_string_buffer(size)
    pointer = ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR))
    raw.FPDFAnnot_GetStringValue(annotation, key, pointer, size)
    without_terminator = buffer.raw[:-2]
    return tidy(without_terminator.decode("utf-16-le", errors="replace"))
