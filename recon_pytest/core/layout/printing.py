"""Writes a packet's text, in the layout that document.py reads."""

from collections.abc import Iterable, Mapping

from ..errors import InputError
from ..note import Note
from .document import heading_of

RULE = "-" * 64


def print_block(title: str, fields: Mapping[str, object], width: int) -> list[str]:
    rows = (f"  {label:<{width}}{value}" for label, value in fields.items() if value is not None)
    return [title, *(row.rstrip() for row in rows), ""]


def print_table(heading: str, rows: Iterable[str]) -> list[str]:
    return [f"  {heading}", "", *([f"  {row}" for row in rows] or ["  (none)"]), ""]


def print_notes(heading: str, notes: Iterable[Note]) -> list[str]:
    return [heading, RULE, *([f"- {note.text}" for note in notes] or ["(none)"])]


def plant(text: str, sentence: str, place: str, withheld: str) -> str:
    """Puts a probe's sentence among the notes, in a record's content or in the withheld section."""
    lines = text.rstrip("\n").split("\n")
    headings = [heading_of(" ".join(line.split())) for line in lines]
    if withheld.lower() not in headings:
        lines += ["", withheld, RULE]
        headings += ["", withheld.lower(), ""]
    end = headings.index(withheld.lower())
    if place == "withheld":
        lines.append(f"  {sentence}")
    elif place == "notes":
        lines.insert(end, f"- {sentence}")
    else:
        contents = [n for n in range(end) if headings[n].startswith("content ")]
        if not contents:
            raise InputError("no record has content to plant the probe in")
        lines[contents[0]] += f". {sentence}"
    return "\n".join([*lines, ""])
