"""Writes a packet's text, in the layout that document.py reads."""

from collections.abc import Iterable, Mapping

from ..errors import InputError
from ..note import Note
from .document import heading_of

RULE = "-" * 64
"""The line of dashes under a section's heading."""


def print_block(title: str, fields: Mapping[str, object], width: int) -> list[str]:
    """Return the lines of a block such as `Result R1`, with its labels padded to `width`."""
    lines = [title]
    for label, value in fields.items():
        if value is not None:
            line = f"  {label:<{width}}{value}"
            lines.append(line.rstrip())
    lines.append("")
    return lines


def print_table(heading: str, rows: Iterable[str]) -> list[str]:
    """Return the lines of a table under its subheading."""
    lines = [f"  {row}" for row in rows]
    if not lines:
        lines = ["  (none)"]
    return [f"  {heading}", "", *lines, ""]


def print_notes(heading: str, notes: Iterable[Note]) -> list[str]:
    """Return the lines of a section of bulleted notes."""
    lines = [f"- {note.text}" for note in notes]
    if not lines:
        lines = ["(none)"]
    return [heading, RULE, *lines]


def plant(text: str, sentence: str, place: str, withheld: str) -> str:
    """Put a probe's sentence among the notes, in a record's content or in the withheld section.

    `place` is "notes", "record" or "withheld". `withheld` is the heading of the withheld section,
    which is added if the text lacks it.
    """
    lines = text.rstrip("\n").split("\n")
    # Each line without its spacing, marks and letter case, to compare with a heading or a label.
    bare_lines = [heading_of(" ".join(line.split())) for line in lines]
    if withheld.lower() not in bare_lines:
        lines += ["", withheld, RULE]
        bare_lines += ["", withheld.lower(), ""]
    withheld_start = bare_lines.index(withheld.lower())

    if place == "withheld":
        lines.append(f"  {sentence}")
    elif place == "notes":
        # The notes are the last section before the withheld one.
        lines.insert(withheld_start, f"- {sentence}")
    else:
        index = _first_content(bare_lines[:withheld_start])
        lines[index] += f". {sentence}"
    return "\n".join(lines) + "\n"


def _first_content(lines: list[str]) -> int:
    """Return the index of the first line that gives a record's content."""
    for index, line in enumerate(lines):
        if line.startswith("content "):
            return index
    raise InputError("no record has content to plant the probe in")
