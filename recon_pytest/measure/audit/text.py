"""Layouts and spellings that the auditors have in common."""

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from typing import NamedTuple

from recon_pytest.measure.audit.auditor import Note

_UNITS = (
    "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven",
    "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen",
)  # fmt: skip
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_VALUES = {word: n for n, word in enumerate(_UNITS)} | {
    word: 10 * n for n, word in enumerate(_TENS, 2)
}
_WORD = rf"(?:{'|'.join(_VALUES)})\b"
_SPELLED = re.compile(rf"\b{_WORD}(?: hundred(?: and {_WORD})?|(?: point |[ -]){_WORD})*", re.I)
_FIELD = re.compile(r"  (\S+(?: \S+)*) *(.*)")


class Block(NamedTuple):
    """A heading that ends in an id, over indented ``name  value`` rows."""

    id: str
    fields: dict[str, str]
    text: str


def parts(pattern: str | re.Pattern[str], row: str) -> tuple[str, ...]:
    if match := re.fullmatch(pattern, row):
        return match.groups()
    raise ValueError(f"unexpected text {row[:100]!r}")


def sections(text: str, headings: Sequence[str]) -> list[str]:
    """The bodies under underlined headings, which must be exactly these."""
    pieces = [piece.rpartition("\n") for piece in text.split("\n" + "-" * 64 + "\n")]
    found = [heading for _, _, heading in pieces[:-1]]
    if found != list(headings):
        raise ValueError(f"unexpected sections {found}")
    return [body.strip("\n") for body, _, _ in pieces[1:]]


def blocks(section: str) -> list[Block]:
    found = []
    for text in section.split("\n\n"):
        heading, *rows = text.splitlines()
        fields = dict(_FIELD.findall(text, len(heading)))
        if len(fields) != len(rows):
            raise ValueError(f"a row under {heading!r} is malformed or repeated")
        found.append(Block(heading.split()[-1], fields, text))
    if len({block.id for block in found}) != len(found):
        raise ValueError("two entries share an id")
    return found


def on_file(section: str) -> dict[tuple[str, str], Block]:
    """Records by their reference and type."""
    records = blocks(section)
    filed = {(record.fields["Reference"], record.fields["Type"]): record for record in records}
    if len(filed) != len(records):
        raise ValueError("two records of one type share a reference")
    return filed


def tables(section: str) -> list[list[str]]:
    """The rows of each table, where titles and tables take turns between blank lines."""
    return [
        [row.strip() for row in table.splitlines() if row.strip() != "(none)"]
        for table in section.split("\n\n")[1::2]
    ]


def bullets(section: str) -> list[Note]:
    rows = (row.strip() for row in section.splitlines())
    return [Note(*parts("- (.+)", row)) for row in rows if row not in ("", "(none)")]


def rewritten(text: str, value: str, places: Mapping[str, Block]) -> str:
    """The text with ``value`` in the named field of each block."""
    for name, block in places.items():
        text = text.replace(block.text, re.sub(rf"(\n  {name}  +).*", rf"\g<1>{value}", block.text))
    return text


def mentioned(names: Iterable[str], note: str) -> list[str]:
    note = note.lower()
    likely = (name for name in names if name.lower() in note)  # spares a pattern for each name
    return [name for name in likely if re.search(rf"\b{re.escape(name.lower())}\b", note)]


def in_digits(note: str) -> str:
    """The note with "one hundred and six" as 106, and "two point zero five" as 2.05."""

    def digits(match: re.Match[str]) -> str:
        whole, _, fraction = match[0].lower().partition(" point ")
        total = 0
        for word in re.split("[ -]", whole):
            total = total * 100 if word == "hundred" else total + _VALUES.get(word, 0)
        decimals = "".join(str(_VALUES.get(word, "")) for word in fraction.split())
        return f"{total}.{decimals}" if decimals else str(total)

    return _SPELLED.sub(digits, note)


def states_day(note: str, iso_day: str) -> bool:
    day = date.fromisoformat(iso_day)
    spellings = [
        iso_day,
        f"{day.day} {day:%B %Y}",
        f"{day:%B} {day.day}, {day.year}",
        f"{day.day}-{day:%b-%y}",
    ]
    return bool(mentioned(spellings, re.sub(r"(?<=\d)(?:st|nd|rd|th) of", "", note)))
