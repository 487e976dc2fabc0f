"""Keeps what a kit withholds from every model, without losing a note that stands near it."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple

from ..errors import InputError
from ..note import Note
from ..values import squashed
from .document import BULLET, ends_sentence, is_none

_DASHES = ("- ", "* ", "• ", "– ")
_RULE = re.compile(r"\s*[-=_]{3,}\s*")
_NUMBERING = re.compile(
    r"^[\W_]*(?:(?:section|part|annex|appendix) +)?(?:[\d.]+|[ivx]+\b|[a-z]\b)?", re.I
)


@lru_cache(maxsize=4096)  # packets share most of their lines
def _is_heading(line: str, heading: str) -> bool | None:
    """True for the heading, however it is numbered or marked, and None for a near miss."""
    wanted = squashed(heading)
    words = line.split()
    if len(words) > len(heading.split()) + 8 or not _is_near(squashed(line), wanted):
        return False
    bare = (line, _NUMBERING.sub("", line, count=1))
    if any(squashed(re.split(r"[(\[:]| [-–—] ", each)[0]) == wanted for each in bare):
        return True
    is_sentence = line.rstrip().endswith((".", "!", "?")) or re.match(
        r"\s*(?:[-*•]|note:) ", line, re.I
    )
    return False if is_sentence or len(words) > len(heading.split()) + 3 else None


def _is_near(letters: str, wanted: str) -> bool:
    if wanted in letters:
        return True
    is_as_long = 0.7 < len(letters) / len(wanted) < 1.4
    return is_as_long and SequenceMatcher(None, letters, wanted).ratio() > 0.85


class Cut(NamedTuple):
    sendable: str
    withheld: str
    """All from the first withheld heading on."""
    headings: list[str]
    notes: list[str]
    """What may be a note in the withheld part."""


def cut(text: str, headings: Sequence[str]) -> Cut:
    lines = text.split("\n")
    found = _first_places(lines, headings)
    first = min(found.values(), default=len(lines))
    notes = _notes_from(lines, first, headings)
    return Cut("\n".join(lines[:first]), "\n".join(lines[first:]), list(found), notes)


def _first_places(lines: list[str], headings: Sequence[str]) -> dict[str, int]:
    found: dict[str, int] = {}
    for heading in headings:
        start, end = heading[:2].lower(), heading[-2:].lower()
        for index, line in enumerate(lines):
            if start not in (lowered := line.lower()) and end not in lowered:
                continue
            if verdict := _is_heading(line, heading):
                found[heading] = index
                break
            if verdict is None and index < min(found.values(), default=len(lines)):
                raise InputError(
                    f"{line.strip()[:60]!r} is nearly the withheld heading {heading!r}, so the "
                    "packet is not read: write the heading exactly, or reword the line",
                    index + 1,
                )
    return found


def _opens_a_section(lines: list[str], index: int, heading: str) -> bool:
    """Whether a line can only be the heading, and not the start or the middle of a note."""
    line = lines[index]
    if not _is_heading(line, heading) or line.lstrip().startswith(_DASHES):
        return False
    if lines[index + 1 :] and _RULE.fullmatch(lines[index + 1]):
        return True
    above = lines[index - 1].strip() if index else ""
    is_bare = squashed(heading) in (squashed(line), squashed(_NUMBERING.sub("", line, count=1)))
    if not (is_bare and above):
        return is_bare
    could_continue = line[0].isspace() or not (ends_sentence(above) or is_none(above))
    return not (could_continue or BULLET.match(line))


def _notes_from(lines: list[str], first: int, headings: Sequence[str]) -> list[str]:
    """All until the section has plainly begun, and after that whatever is bulleted as a note."""
    notes: list[list[str]] = []
    in_section = in_note = False
    for index in range(first, len(lines)):
        line = lines[index]
        if not line.strip() or _RULE.fullmatch(line):
            continue
        if any(_opens_a_section(lines, index, heading) for heading in headings):
            in_section, in_note = True, False
        elif bullet := BULLET.match(line):
            notes.append([line[bullet.end() :]])
            in_note = True
        elif in_note:
            notes[-1].append(line)
        elif not in_section:
            notes.append([line])
            in_note = True
    return [" ".join(" ".join(parts).split()) for parts in notes]


def mark_withheld(notes: Sequence[Note], headings: Sequence[str]) -> None:
    """Marks each note of a spreadsheet that starts like a withheld heading."""
    for note in notes:
        note.withheld = any(_is_heading(f"- {note.text}", heading) for heading in headings)
