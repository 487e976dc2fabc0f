"""Gathers the characters of a PDF's page into words, each with its place as the page is shown."""

import math
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import pypdfium2.raw as raw

WIDEST_GAP = 0.17
"""The widest gap between two letters of a word, as a share of their height."""
_LOST = "\ufffd"
"""Stands for a character for which the PDF gives no printable letter."""
_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl"})
_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


class Word(NamedTuple):
    """A word on a page. Distances are in points, from the top left corner of what is shown."""

    text: str
    left: float
    right: float
    top: float
    bottom: float
    is_upright: bool = True
    """It is false for a watermark, or any other text that is turned."""
    is_visible: bool = True
    """It is false for text that is not drawn, such as the recognised text of a scan."""

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2


class _View:
    """A page as a viewer shows it, which is cropped and may be turned."""

    def __init__(self, page: Any) -> None:
        # Unlike get_mediabox, get_bbox inherits from the page tree and honours the crop box.
        self._left, self._bottom, self._right, self._top = page.get_bbox()
        self._rotation = page.get_rotation()
        self._width, self._height = page.get_size()

    def edges(self, box: Any) -> tuple[float, float, float, float]:
        """Convert a box in the PDF's coordinates to its left, right, top and bottom as shown."""
        if self._rotation == 0:
            across = box.left - self._left, box.right - self._left
            down = self._top - box.top, self._top - box.bottom
        elif self._rotation == 90:
            across = box.bottom - self._bottom, box.top - self._bottom
            down = box.left - self._left, box.right - self._left
        elif self._rotation == 180:
            across = self._right - box.right, self._right - box.left
            down = box.bottom - self._bottom, box.top - self._bottom
        else:
            across = self._top - box.top, self._top - box.bottom
            down = self._right - box.right, self._right - box.left
        return (*across, *down)

    def is_upright(self, angle: float) -> bool:
        """Return whether text at this angle, in radians, is within about 2° of upright as shown."""
        as_shown = angle + math.radians(self._rotation)
        # The sine of half an angle is near 0 only when the angle is near a whole number of turns.
        return abs(math.sin(as_shown / 2)) < 0.02

    def shows(self, word: Word) -> bool:
        is_within_width = word.right > 0 and word.left < self._width
        return is_within_width and 0 < word.middle < self._height and word.height > 0


@dataclass(slots=True)
class _Run:
    """The letters of a word so far."""

    start: int
    """The index of its first character."""
    text: str
    left: float
    right: float
    top: float
    bottom: float
    last_left: float
    """The left edge of its last character."""

    def is_followed_by(self, left: float, top: float, bottom: float) -> bool:
        """Return whether a character with these edges is the next letter of this word."""
        reach = self.right + (self.bottom - self.top) * WIDEST_GAP
        comes_next = self.last_left - 1 <= left < reach
        is_on_the_same_line = top < self.bottom and self.top < bottom
        return comes_next and is_on_the_same_line


def words_on(page: Any, layer: Any) -> list[Word]:
    """Return the words of a page's text layer, without those that its edges cut off."""
    view = _View(page)
    words = []
    for run in _runs(layer, view):
        drawn_by = raw.FPDFText_GetTextObject(layer.raw, run.start)
        mode = raw.FPDFTextObj_GetTextRenderMode(drawn_by)
        word = Word(
            _mended(run.text),
            run.left,
            run.right,
            run.top,
            run.bottom,
            is_upright=view.is_upright(raw.FPDFText_GetCharAngle(layer.raw, run.start)),
            is_visible=mode != raw.FPDF_TEXTRENDERMODE_INVISIBLE,
        )
        if view.shows(word):
            words.append(word)
    return words


def _runs(layer: Any, view: _View) -> Iterator[_Run]:
    """Yield the letters of each word on a page.

    A word ends at a space, or where the next character does not stand right after the last.
    """
    handle = layer.raw
    box = raw.FS_RECTF()
    is_spaced_out = _is_spaced_out(layer.get_text_range())
    run = None
    for index in range(layer.count_chars()):
        letter = _letter(raw.FPDFText_GetUnicode(handle, index))
        if letter.isspace():
            # PDFium adds white space that the PDF does not have. Its line ends can fall inside a
            # word, and so can its spaces on a page whose letters are widely spaced.
            may_be_inside_a_word = is_spaced_out or letter != " "
            is_spurious = may_be_inside_a_word and raw.FPDFText_IsGenerated(handle, index)
            if run and not is_spurious:
                yield run
                run = None
            continue
        raw.FPDFText_GetLooseCharBox(handle, index, box)
        left, right, top, bottom = view.edges(box)
        if run and run.is_followed_by(left, top, bottom):
            # A raised digit stays raised, so that a footnote's mark does not join a number.
            is_raised = bottom < run.bottom - (run.bottom - run.top) / 5
            if letter.isdigit() and is_raised:
                letter = letter.translate(_RAISED)
            run.text += letter
            run.last_left = left
            run.right = right
            continue
        if run:
            yield run
        run = _Run(index, letter, left, right, top, bottom, last_left=left)
    if run:
        yield run


def _is_spaced_out(text: str) -> bool:
    """Return whether most of what PDFium takes for words are single letters."""
    parts = text.split()
    single_letters = sum(len(part) == 1 for part in parts)
    return len(parts) > 100 and 2 * single_letters > len(parts)


@lru_cache(maxsize=4096)
def _letter(code: int) -> str:
    if code in (2, 0xFFFE):  # This is how PDFium gives a hyphen at the end of a line.
        return "-"
    if code > sys.maxunicode:
        return _LOST
    letter = chr(code)
    return letter if letter.isprintable() or letter.isspace() else _LOST


def _mended(text: str) -> str:
    """Spell out the ligatures in a word.

    A lost character before a letter is taken for a ligature: `fl` before a, o or u, and else `fi`.
    """
    if _LOST in text:
        text = re.sub(f"{_LOST}(?=[aou])", "fl", text)
        text = re.sub(f"{_LOST}(?=[a-z])", "fi", text)
    return text.translate(_LIGATURES)
