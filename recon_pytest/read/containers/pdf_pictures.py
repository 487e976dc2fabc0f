"""Draws a PDF's page, or a strip of it, as a PNG."""

import io
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image, ImageDraw, ImageFont

from ...core.errors import InputError
from .pdfs import opened

PICTURE_WIDTH = 1400
_TINT = (0, 110, 255, 50)
_WARNING_TINT = (255, 0, 0, 70)
_INK = (0, 70, 190, 255)


class Highlight(NamedTuple):
    """A box to mark on a page, in points from its top left corner."""

    left: float
    right: float
    top: float
    bottom: float
    label: str = ""
    """The text to write to the left of the box."""
    is_a_warning: bool = False


def strip_of(path: Path, number: int, top: float, bottom: float) -> bytes:
    """Draw the part of page `number` that lies between two heights, which are in points."""
    with opened(path) as document:
        page = _page_to_draw(document, number)
        width, height = page.get_size()
        top = max(0, min(top, height - 1))
        bottom = max(top + 1, min(bottom, height))
        scale = PICTURE_WIDTH / max(width, bottom - top)
        picture = page.render(scale=scale, crop=(0, height - bottom, 0, top)).to_pil()
        return _as_png(picture)


def marked_page(path: Path, number: int, highlights: Iterable[Highlight]) -> bytes:
    """Draw page `number` with a tinted box, and its label, over each highlight."""
    with opened(path) as document:
        page = _page_to_draw(document, number)
        width, height = page.get_size()
        scale = PICTURE_WIDTH / max(width, height / 4)  # A very long page is drawn narrower.
        picture = page.render(scale=scale).to_pil().convert("RGB")
    pen = ImageDraw.Draw(picture, "RGBA")
    font = ImageFont.load_default(11)
    distinct_boxes = dict.fromkeys(highlights)  # A box that was drawn twice would be darker.
    for box in distinct_boxes:
        edges = (box.left, box.right, box.top, box.bottom)
        left, right, top, bottom = (edge * scale for edge in edges)
        tint = _WARNING_TINT if box.is_a_warning else _TINT
        pen.rectangle((left - 2, top, max(left, right) + 2, bottom), fill=tint)
        pen.text((left - 4, (top + bottom) / 2), box.label, fill=_INK, font=font, anchor="rm")
    return _as_png(picture)


def _page_to_draw(document: Any, number: int) -> Any:
    if not 0 < number <= len(document):
        raise InputError(f"the PDF has no page {number}")
    # Filled form fields are drawn blank unless this is called before any page is loaded.
    document.init_forms()
    return document[number - 1]


def _as_png(picture: Image.Image) -> bytes:
    file = io.BytesIO()
    picture.save(file, "PNG", compress_level=3)
    return file.getvalue()
