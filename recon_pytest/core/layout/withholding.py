"""Keeps what a kit withholds from every model, without losing a note that stands near it."""

import re
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from ..errors import InputError
from ..note import Note
from ..values import squashed
from .document import BULLET, ends_sentence, is_none

_UNNUMBERED_BULLETS = ("- ", "* ", "• ", "– ")
"""A line that starts with such a bullet is a note. A line with a number may be a heading."""
_UNDERLINE = re.compile(r"\s*[-=_]{3,}\s*")
_NUMBERING = re.compile(
    r"^[\W_]*"  # marks, such as "## "
    r"(?:(?:section|part|annex|appendix) +)?"
    r"(?:[\d.]+|[ivx]+\b|[a-z]\b)?",  # "4.2", "IV" or "B"
    re.I,
)
"""What may stand before the words of a heading, such as "## Annex B"."""
_AFTER_THE_TITLE = re.compile(r"[(\[:]| [-–—] ")
"""What may start an addition to a heading, as in "Title (internal)" or "Title: see below"."""
_START_OF_A_NOTE = re.compile(r"\s*(?:[-*•]|note:) ", re.I)
_SIMILAR = 0.85
"""Two texts whose similarity is above this ratio may be misspellings of each other."""
_MAX_EXTRA_WORDS = 8
"""A line that has more words than this, besides those of a heading, is prose."""
_MAX_EXTRA_WORDS_IF_MISSPELT = 3
"""The same limit for a line that only resembles the heading."""


class _Likeness(Enum):
    """How much a line is like a withheld heading."""

    SAME = auto()
    NEAR = auto()
    DIFFERENT = auto()


@lru_cache(maxsize=4096)  # Packets share most of their lines.
def _likeness(line: str, heading: str) -> _Likeness:
    """Compare a line with a heading, however the line is numbered or marked."""
    wanted = squashed(heading)
    extra_words = len(line.split()) - len(heading.split())
    if extra_words > _MAX_EXTRA_WORDS or not _resembles(squashed(line), wanted):
        return _Likeness.DIFFERENT

    for spelling in (line, _without_numbering(line)):
        title = _AFTER_THE_TITLE.split(spelling)[0]
        if squashed(title) == wanted:
            return _Likeness.SAME

    # A sentence or a longer line may just mention the heading's words, and is not a misspelling.
    is_sentence = line.rstrip().endswith((".", "!", "?")) or _START_OF_A_NOTE.match(line)
    if is_sentence or extra_words > _MAX_EXTRA_WORDS_IF_MISSPELT:
        return _Likeness.DIFFERENT
    return _Likeness.NEAR


def _without_numbering(line: str) -> str:
    return _NUMBERING.sub("", line, count=1)


def _resembles(letters: str, wanted: str) -> bool:
    """Return whether a line's letters contain a heading's letters, or misspell them."""
    if wanted in letters:
        return True
    has_a_similar_length = 0.7 < len(letters) / len(wanted) < 1.4
    if not has_a_similar_length:
        return False

    # SequenceMatcher is slow. It can match no more letters than the two texts share, and
    # counting those rules out nearly every line.
    shared = 0
    for letter, count in _letter_counts(wanted).items():
        shared += min(count, letters.count(letter))
    highest_possible_ratio = 2 * shared / (len(letters) + len(wanted))
    if highest_possible_ratio <= _SIMILAR:
        return False
    return SequenceMatcher(None, letters, wanted).ratio() > _SIMILAR


@lru_cache(maxsize=64)
def _letter_counts(heading: str) -> Counter[str]:
    return Counter(heading)


class Cut(NamedTuple):
    """A packet's text, divided into what a model may be sent and what is withheld."""

    sendable: str
    withheld: str
    """The first withheld heading, and everything after it."""
    headings: list[str]
    """The withheld headings that the text has."""
    notes: list[str]
    """The passages of the withheld part that may be notes."""


def cut(text: str, headings: Sequence[str]) -> Cut:
    """Divide a packet's text at the first of the withheld headings."""
    if not headings:
        return Cut(sendable=text, withheld="", headings=[], notes=[])
    lines = text.split("\n")
    positions = _find_headings(lines, headings)
    first = min(positions.values(), default=len(lines))
    return Cut(
        sendable="\n".join(lines[:first]),
        withheld="\n".join(lines[first:]),
        headings=list(positions),
        notes=_withheld_notes(lines, first, headings),
    )


def _find_headings(lines: list[str], headings: Sequence[str]) -> dict[str, int]:
    """Return the index of the first line that has each heading.

    A misspelt heading in the sendable part is refused, since its section would be sent.
    """
    positions: dict[str, int] = {}
    for heading in headings:
        start = heading[:2].lower()
        end = heading[-2:].lower()
        first_withheld_index = min(positions.values(), default=len(lines))
        for index, line in enumerate(lines):
            # For speed, skip a line with neither the heading's first two letters nor its last two.
            lowered = line.lower()
            if start not in lowered and end not in lowered:
                continue
            likeness = _likeness(line, heading)
            if likeness is _Likeness.SAME:
                positions[heading] = index
                break
            if likeness is _Likeness.NEAR and index < first_withheld_index:
                raise InputError(
                    f"{line.strip()[:60]!r} is nearly the withheld heading {heading!r}, so the "
                    "packet is not read: write the heading exactly, or reword the line",
                    index + 1,
                )
    return positions


def _opens_a_section(lines: list[str], index: int, heading: str) -> bool:
    """Return whether a line can only be the heading, and not the start or middle of a note."""
    line = lines[index]
    if _likeness(line, heading) is not _Likeness.SAME:
        return False
    if line.lstrip().startswith(_UNNUMBERED_BULLETS):
        return False

    is_underlined = index + 1 < len(lines) and _UNDERLINE.fullmatch(lines[index + 1])
    if is_underlined:
        return True
    has_no_other_words = squashed(heading) in (squashed(line), squashed(_without_numbering(line)))
    if not has_no_other_words:
        return False
    if index == 0 or not lines[index - 1].strip():
        return True

    # Directly under other text, the words may be a wrapped line or a numbered note.
    above = lines[index - 1].strip()
    above_is_finished = ends_sentence(above) or is_none(above)
    looks_like_part_of_a_note = line[0].isspace() or BULLET.match(line)
    return above_is_finished and not looks_like_part_of_a_note


def _withheld_notes(lines: list[str], first: int, headings: Sequence[str]) -> list[str]:
    """Collect the passages that may be notes, from the line at index `first` onwards.

    Until a withheld section has plainly begun, all text counts. After that, only bullets do.
    """
    notes: list[list[str]] = []
    in_section = False
    in_note = False
    for index in range(first, len(lines)):
        line = lines[index]
        if not line.strip() or _UNDERLINE.fullmatch(line):
            continue
        if any(_opens_a_section(lines, index, heading) for heading in headings):
            in_section = True
            in_note = False
        elif bullet := BULLET.match(line):
            notes.append([line[bullet.end() :]])
            in_note = True
        elif in_note:
            notes[-1].append(line)
        elif not in_section:
            notes.append([line])
            in_note = True

    texts = []
    for parts in notes:
        words = " ".join(parts).split()
        texts.append(" ".join(words))
    return texts


def mark_withheld(notes: Sequence[Note], headings: Sequence[str]) -> None:
    """Mark each note of a spreadsheet that starts like a withheld heading."""
    for note in notes:
        line = f"- {note.text}"  # This is how the note would stand in the packet's text.
        note.withheld = any(_likeness(line, heading) is _Likeness.SAME for heading in headings)
