"""Looks up the marks in recon.toml.

A mark is a person's answer about a file, a sheet or a loose text, such as `ignore` or `note`.
"""

import re
from typing import NamedTuple

from ...core.calls import digest
from ...core.settings import BundleSettings
from ...core.text import excerpt, final_digest
from ..containers.sheets import MOST_TITLE_ROWS, Cell, Sheet, joined
from .headers import matches
from .wording import bare, undated, wording

LONGEST_KEY = 120
LONGEST_TITLE_KEY = 300
# These are labels of loose texts.
TEXT = "text"
TITLE = "title"
NAME = "name"
OUTDATED_TITLE = "title of another period"


class LooseText(NamedTuple):
    """Text that is in no row of a table, or that a row has besides its values."""

    label: str
    text: str
    place: str
    is_unread: bool = False
    """Whether the text only stands for something that cannot be read, such as a picture."""
    is_column: bool = False
    """Whether it is a cell of a column that is not known."""
    column: str = ""
    """The column whose cell it is, if it is a remark or the cell of an unknown column."""
    gist: str = ""
    """For a remark or the cell of an unknown column, the words that a person is asked about.

    The gist of `Apples (revoked)` is `(revoked)`, so one answer covers `Pears (revoked)` too.
    """
    line: str = ""
    """The whole line of a title, since a CSV file may have split the title at its commas."""
    caption: str = ""
    """Plainer words to show in place of a label that has a column's code in it."""

    @property
    def is_a_title(self) -> bool:
        return self.label in (TITLE, NAME)

    @property
    def is_a_remark_or_cell(self) -> bool:
        """Whether this is a remark on a row, or the cell of an unknown column."""
        return bool(self.gist)

    @property
    def key(self) -> str:
        """The key under which recon.toml holds an answer about this text."""
        is_only_a_digest = self.text == f"[{final_digest(self.text)}]"
        if is_only_a_digest:
            return f"{self.label} {self.text}"
        text = self.gist or self.text
        longest = LONGEST_TITLE_KEY if self.is_a_title else LONGEST_KEY
        if len(text) > longest or "*" in text:  # a star in a key is a wildcard
            text = f"{excerpt(text, 60)} [{digest(text)}]"
        # The label keeps an answer about a name from being taken for one about the whole file.
        return f"{self.label}: {text}" if self.is_a_title or self.is_a_remark_or_cell else text


def shape_of(sheet: Sheet) -> str:
    """Return a key for a sheet that stays the same while only its dates and its rows change.

    The key digests the headings, and every text that is outside the rows.
    """
    texts = []
    is_below_the_header = False
    for _, cells in sheet.lines:
        filled = len(set(cells) - {""})
        is_a_row = is_below_the_header and filled >= 2
        if not is_a_row:
            texts.append(undated(joined(cells)))
        if filled >= 3:  # The first line with so many cells is taken for the header.
            is_below_the_header = True
    for annotations in sheet.marks.values():  # These are comments, pictures and the like.
        texts += (annotation.text for annotation in annotations)
    texts += map(undated, sheet.printed)
    return f"{sheet.name or sheet.path.name} [{digest(' '.join(filter(None, texts)))}]"


def kind_of(sheet: Sheet) -> str:
    """Return a key for a sheet that depends only on the words of its name and its headings.

    Next week's copy of the same table has the same key.
    """
    name = sheet.name or sheet.path.name
    lines = [cells for _, cells in sheet.lines[:MOST_TITLE_ROWS]]
    headings = max(lines, key=_cells_in_words, default=[])
    words = wording(sheet.name or sheet.path.stem), wording(joined(headings))
    return f"{name} [{digest(repr(words))}]"


def _cells_in_words(cells: list[Cell]) -> int:
    return sum(isinstance(cell, str) and cell[:1].isalpha() for cell in set(cells))


class Marks:
    """Finds the answers under [leftovers] in recon.toml.

    A key that ends in a digest matches by that alone, whatever the file is now called.
    """

    def __init__(self, settings: BundleSettings) -> None:
        self._answers = settings.leftovers
        self._wildcards = [key for key in self._answers if "*" in key and not final_digest(key)]
        self._exact = {self._spelling(key): key for key in self._answers}
        # These two let an answer cover a text that differs from its key only in dates, or digits.
        self._keys_by_undated_text: dict[str, str] = {}
        self._keys_by_wording: dict[str, str] = {}
        for key, answer in self._answers.items():
            # An answer such as `from='Fall 2025'` is true of that one title only.
            if not (final_digest(key) or re.search(r"\d", answer)):
                self._keys_by_undated_text[undated(key)] = key
                self._keys_by_wording[wording(key)] = key
        self._keys_by_undated_text.pop("", None)
        self._keys_by_wording.pop("", None)
        self._keys_looked_up: dict[tuple[str, str, str], str | None] = {}

    @staticmethod
    def _spelling(name: str) -> str:
        return final_digest(name) or bare(name) or name

    def key_for(self, *names: str) -> str | None:
        """The key of the first of these names that has an answer."""
        if not self._answers:
            return None
        for name in names:
            if key := self._exact.get(self._spelling(name)):
                return key
            for pattern in self._wildcards:
                if matches(pattern, name):
                    return pattern
        return None

    def of(self, *names: str) -> str | None:
        """Return the answer for the first of these names that has one."""
        return self._answers.get(self.key_for(*names) or "")

    def key_of_text(self, loose: LooseText) -> str | None:
        """Return the key of the answer about this text, or about nearly the same text."""
        if not self._answers:
            return None
        identity = loose.label, loose.text, loose.gist or loose.line
        if identity not in self._keys_looked_up:
            self._keys_looked_up[identity] = self.exact_key(loose) or self._alike_key(loose)
        return self._keys_looked_up[identity]

    def exact_key(self, loose: LooseText) -> str | None:
        """Return the key of an answer about this very text, with the same dates and digits."""
        if loose.is_a_remark_or_cell:
            return self.key_for(loose.key)
        return self.key_for(loose.key, loose.text, f"[{digest(loose.text)}]")

    def _alike_key(self, loose: LooseText) -> str | None:
        """Return the key of an answer about nearly the same text, if there is one.

        A title, a name or a cell may differ in any of its digits. Other text may differ only in
        dates.
        """
        if loose.label == OUTDATED_TITLE:
            return None
        if loose.is_a_remark_or_cell:
            if not loose.column:  # A remark that is no cell's text, as a colour is, must be exact.
                return None
            return self._keys_by_wording.get(wording(loose.key))
        if loose.is_a_title:
            spellings = [loose.key, loose.text]
            if loose.line:
                spellings += loose.line, f"{loose.label}: {loose.line}"
            keys = (self._keys_by_wording.get(wording(spelling)) for spelling in spellings)
            return next(filter(None, keys), None)
        return self._keys_by_undated_text.get(undated(loose.text))

    def of_text(self, loose: LooseText) -> str | None:
        """Return the answer about a text, such as `ignore`, or None if there is no answer."""
        return self._answers.get(self.key_of_text(loose) or "")
