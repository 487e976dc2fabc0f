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
TITLE = "title"
NAME = "name"
OUTDATED_TITLE = "title of another period"


class Loose(NamedTuple):
    """Text that is in no row of a table, or that a row has besides its values."""

    label: str
    text: str
    place: str
    is_unread: bool = False
    """Whether it is, or is part of, something that cannot be read. It may concern any packet."""
    is_column: bool = False
    """Whether it is a cell of a column that is not known."""
    column: str = ""
    """The column whose cell it is, if it is a remark or the cell of an unknown column."""
    gist: str = ""
    """The part of the text that an answer is remembered by, such as a name's remark."""
    line: str = ""
    """The whole line of a title, since a CSV file may have split the title at its commas."""

    @property
    def is_a_title(self) -> bool:
        return self.label in (TITLE, NAME)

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
        return f"{self.label}: {text}" if self.is_a_title or self.gist else text


def shape_of(sheet: Sheet) -> str:
    """Return a key for a sheet that stays the same while only its dates and its rows change.

    The key digests the headings, and every text that is outside the rows.
    """
    texts = []
    has_headings = False
    for _, cells in sheet.lines:
        filled = len(set(cells) - {""})
        if not has_headings or filled < 2:
            texts.append(undated(joined(cells)))
            has_headings = has_headings or filled > 2
    for marks in sheet.marks.values():
        texts += (mark.text for mark in marks)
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
        self._undated: dict[str, str] = {}
        self._by_words: dict[str, str] = {}
        for key, answer in self._answers.items():
            # An answer such as `from='Fall 2025'` is true of that one title only.
            if not (final_digest(key) or re.search(r"\d", answer)):
                self._undated[undated(key)] = key
                self._by_words[wording(key)] = key
        self._undated.pop("", None)
        self._by_words.pop("", None)
        self._keys: dict[tuple[str, str, str], str | None] = {}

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

    def key_of_text(self, loose: Loose) -> str | None:
        if not self._answers:
            return None
        identity = loose.label, loose.text, loose.gist or loose.line
        if identity not in self._keys:
            self._keys[identity] = self.exact_key(loose) or self._alike_key(loose)
        return self._keys[identity]

    def exact_key(self, loose: Loose) -> str | None:
        if loose.gist:
            return self.key_for(loose.key)
        return self.key_for(loose.key, loose.text, f"[{digest(loose.text)}]")

    def _alike_key(self, loose: Loose) -> str | None:
        """Return the key of an answer about nearly the same text, if there is one.

        A title, a name or a cell may differ in any of its digits. Other text may differ only in
        dates.
        """
        if loose.label == OUTDATED_TITLE:
            return None
        if loose.gist:
            return self._by_words.get(wording(loose.key)) if loose.column else None
        if loose.is_a_title:
            spellings = [loose.key, loose.text]
            if loose.line:
                spellings += loose.line, f"{loose.label}: {loose.line}"
            keys = (self._by_words.get(wording(spelling)) for spelling in spellings)
            return next(filter(None, keys), None)
        return self._undated.get(undated(loose.text))

    def of_text(self, loose: Loose) -> str | None:
        return self._answers.get(self.key_of_text(loose) or "")
