"""What a PDF says besides its tables, less the lines that a person has accepted."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING

from ...core.layout.document import MAX_NOTE_CHARS
from .contents import Contents
from .marks import Loose

if TYPE_CHECKING:
    from ..pdfs.documents import Document


_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_CHANGING = re.compile(
    rf"\b(?:\d{{4}}-\d\d-\d\d|\d\d?/\d\d?/(?:20)?\d\d|\d\d?[.-]\d\d?[.-]20\d\d"
    rf"|\d\d?[ -]{_MONTH}[ -](?:20)?\d\d|{_MONTH}\.? \d\d?,? 20\d\d)"
    r"(?:,? \d\d?:\d\d(?::\d\d)?(?: ?[ap]m)?)?\b|\bpage \d+(?: of \d+)?\b",
    re.I,
)
"""Whole dates and page numbers. Every other character counts, as the point in 1.5 does."""


def packets_of(contents: Contents, document: "Document") -> set[str]:
    own = (each for each in contents.segments if each.sheet.path == document.path)
    return set().union(*(segment.values(contents.tables.key) for segment in own))


def new_lines(contents: Contents, document: "Document") -> dict[str, tuple[int, str]]:
    """Each with its page, under its wording: what it says apart from dates, ids and serials."""
    accepted = set(contents.settings.boilerplate)
    serials = {label.value for label in document.labels if label.is_serial}
    ids = (name for name in packets_of(contents, document) | serials if len(name) > 3)
    names = sorted(ids, key=lambda name: (-len(name), name))
    found: dict[str, tuple[int, str]] = {}
    for page, text in document.rest:
        wording = text
        for name in names:
            wording = wording.replace(name, "…")
        if (wording := " ".join(_CHANGING.sub("…", wording).split())) not in accepted:
            found.setdefault(wording, (page, text))
    return found


def notes_of(contents: Contents, document: "Document") -> Iterator[Loose]:
    for page, lines in groupby(new_lines(contents, document).values(), lambda line: line[0]):
        text = " / ".join(text for _, text in lines)
        for start in range(0, len(text), MAX_NOTE_CHARS):
            part = text[start : start + MAX_NOTE_CHARS]
            yield Loose("text", part, f"{document.path.name} page {page}")
