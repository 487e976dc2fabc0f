"""Reads the layouts and spellings that the kits' packets have in common, for their auditors."""

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from typing import NamedTuple

from recon_pytest.measure.audit.auditor import Note

_UNDER_TWENTY = (
    "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven",
    "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen",
)  # fmt: skip
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_VALUES = dict(zip(_UNDER_TWENTY, range(20), strict=True))
_VALUES.update(zip(_TENS, range(20, 100, 10), strict=True))
_WORD = rf"(?:{'|'.join(_VALUES)})\b"
# This matches a number in words.
_SPELLED = re.compile(
    rf"\b{_WORD}"  # "two", and then any number of these:
    rf"(?: hundred(?: and {_WORD})?"  # " hundred" or " hundred and six"
    rf"|(?: point |[ -]){_WORD})*",  # " point five", " five" or "-five"
    re.I,
)
# This matches an indented row. Its groups are the name, which ends at two spaces, and the value.
_FIELD = re.compile(r"  (\S+(?: \S+)*) *(.*)")
_UNDERLINE = "\n" + "-" * 64 + "\n"


class Block(NamedTuple):
    """A block is a heading that ends in an id, above indented ``name  value`` rows."""

    id: str
    fields: dict[str, str]
    text: str


def parts(pattern: str | re.Pattern[str], row: str) -> tuple[str, ...]:
    """Returns the pattern's groups. Raises ValueError unless it matches the whole row."""
    match = re.fullmatch(pattern, row)
    if not match:
        raise ValueError(f"unexpected text {row[:100]!r}")
    return match.groups()


def sections(text: str, headings: Sequence[str]) -> list[str]:
    """Returns the bodies under the underlined headings, which must be exactly these headings."""
    bodies = []
    last_lines = []
    for piece in text.split(_UNDERLINE):
        body, _, last_line = piece.rpartition("\n")
        bodies.append(body.strip("\n"))
        last_lines.append(last_line)
    # A heading is the last line before an underline, and its body is in the next piece.
    printed_headings = last_lines[:-1]
    if printed_headings != list(headings):
        raise ValueError(f"unexpected sections {printed_headings}")
    return bodies[1:]


def blocks(section: str) -> list[Block]:
    """Reads a section that holds blocks, with a blank line between them."""
    entries = []
    for text in section.split("\n\n"):
        heading, *rows = text.splitlines()
        fields = dict(_FIELD.findall(text, len(heading)))
        if len(fields) != len(rows):
            raise ValueError(f"a row under {heading!r} is malformed or repeated")
        entries.append(Block(heading.split()[-1], fields, text))
    ids = {block.id for block in entries}
    if len(ids) != len(entries):
        raise ValueError("two entries share an id")
    return entries


def on_file(section: str) -> dict[tuple[str, str], Block]:
    """Reads a section of records, and files each under its reference and its type."""
    records = blocks(section)
    filed = {}
    for record in records:
        filed[record.fields["Reference"], record.fields["Type"]] = record
    if len(filed) != len(records):
        raise ValueError("two records of one type share a reference")
    return filed


def tables(section: str) -> list[list[str]]:
    """Returns the rows of each table in a section.

    The section has a title, a table, a title, a table and so on, with blank lines between them.
    """
    rows_of_tables = []
    for table in section.split("\n\n")[1::2]:
        rows = map(str.strip, table.splitlines())
        rows_of_tables.append([row for row in rows if row != "(none)"])
    return rows_of_tables


def bullets(section: str) -> list[Note]:
    """Reads a section that has a note on each row, after a dash."""
    notes = []
    for row in map(str.strip, section.splitlines()):
        if row not in ("", "(none)"):
            (text,) = parts("- (.+)", row)
            notes.append(Note(text))
    return notes


def rewritten(text: str, value: str, blocks_by_field: Mapping[str, Block]) -> str:
    """Returns the text with ``value`` written into each of these fields, in that field's block."""
    for name, block in blocks_by_field.items():
        new_block = re.sub(rf"(\n  {name}  +).*", rf"\g<1>{value}", block.text)
        text = text.replace(block.text, new_block)
    return text


def mentioned(names: Iterable[str], note: str) -> list[str]:
    """Returns the names that the note has as whole words, in any letter case."""
    note = note.lower()
    present = []
    for name in names:
        lowered = name.lower()
        # The first test is quick, and spares compiling a pattern for nearly every name.
        if lowered in note and re.search(rf"\b{re.escape(lowered)}\b", note):
            present.append(name)
    return present


def in_digits(note: str) -> str:
    """Returns the note with "one hundred and six" as 106, and "two point zero five" as 2.05."""
    return _SPELLED.sub(_digits_of, note)


def _digits_of(spelled: re.Match[str]) -> str:
    whole, _, fraction = spelled[0].lower().partition(" point ")
    total = 0
    for word in re.split("[ -]", whole):
        if word == "hundred":
            total *= 100
        else:
            total += _VALUES.get(word, 0)  # The word "and" adds nothing.
    decimals = "".join(str(_VALUES.get(word, "")) for word in fraction.split())
    if decimals:
        return f"{total}.{decimals}"
    return str(total)


def states_day(note: str, iso_day: str) -> bool:
    """Whether the note gives this day, in any of the spellings that generated notes use."""
    day = date.fromisoformat(iso_day)
    spellings = [
        iso_day,
        f"{day.day} {day:%B %Y}",
        f"{day:%B} {day.day}, {day.year}",
        f"{day.day}-{day:%b-%y}",
    ]
    without_ordinals = re.sub(r"(?<=\d)(?:st|nd|rd|th) of", "", note)
    return bool(mentioned(spellings, without_ordinals))
