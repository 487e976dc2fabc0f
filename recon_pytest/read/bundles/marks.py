"""What recon.toml says that a file, a sheet or a loose text is."""

import re
from typing import NamedTuple

from ...core.calls import digest
from ...core.settings import BundleSettings
from ...core.text import excerpt
from ..containers.sheets import Sheet, joined
from .headers import matches
from .titles import bare, undated

_DIGEST = re.compile(r"\[([0-9a-f]{16})\]$")
LONGEST_KEY = 120


class Loose(NamedTuple):
    """Text that is in no row of a table."""

    label: str
    text: str
    place: str
    is_unread: bool = False
    """Whether it is, or is part of, something that cannot be read. It may concern any packet."""
    is_column: bool = False
    """Whether it is a cell of a column that is not known."""

    @property
    def key(self) -> str:
        """How recon.toml names it."""
        if _DIGEST.fullmatch(self.text):
            return f"{self.label} {self.text}"
        is_short = len(self.text) <= LONGEST_KEY and "*" not in self.text
        # Its label keeps a choice about a name from being taken for one about the whole file.
        label = f"{self.label}: " if self.label in ("name", "title") else ""
        return label + (
            self.text if is_short else f"{excerpt(self.text, 60)} [{digest(self.text)}]"
        )


def shape_of(sheet: Sheet) -> str:
    """Names a kind of sheet: by its headings if it is a table, and by all its other text."""
    said, has_headings = [], False
    for _, cells in sheet.lines:
        if not has_headings or len(set(cells) - {""}) < 2:
            said.append(undated(joined(cells)))
            has_headings = has_headings or len(set(cells) - {""}) > 2
    said += (mark.text for marks in sheet.marks.values() for mark in marks)
    said += map(undated, sheet.printed)
    return f"{sheet.name or sheet.path.name} [{digest(' '.join(filter(None, said)))}]"


class Marks:
    """A key that ends in a digest matches by that alone, whatever the file is now called."""

    def __init__(self, settings: BundleSettings) -> None:
        self._marks = settings.leftovers
        self._wildcards = [pattern for pattern in self._marks if "*" in pattern]
        self._exact = {self._spelling(pattern): pattern for pattern in self._marks}
        self._undated = {undated(pattern): pattern for pattern in self._marks if undated(pattern)}

    @staticmethod
    def _spelling(name: str) -> str:
        found = _DIGEST.search(name)
        return found[1] if found else bare(name) or name

    def key_for(self, *names: str) -> str | None:
        for name in names if self._marks else ():
            wild = (pattern for pattern in self._wildcards if matches(pattern, name))
            if key := self._exact.get(self._spelling(name)) or next(wild, None):
                return key
        return None

    def of(self, *names: str) -> str | None:
        return self._marks.get(self.key_for(*names) or "")

    def key_of_text(self, loose: Loose) -> str | None:
        """A text that differs only in its date is the same."""
        found = self.key_for(loose.key, loose.text)
        alike = (
            self._undated.get(undated(each)) for each in (loose.key, loose.text) if self._marks
        )
        return found or next(filter(None, alike), None)

    def of_text(self, loose: Loose) -> str | None:
        return self._marks.get(self.key_of_text(loose) or "")
