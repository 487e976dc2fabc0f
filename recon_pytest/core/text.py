"""Keeps users' text as text, wherever it is written."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Sequence
from decimal import Decimal

from .values import plain

_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_FORMULA = re.compile(r"'*\s*[=+\-@]|'*[\t\r]")

RECOMMENDATION = "A review is a recommendation for a qualified person, who decides."


def for_terminal(text: str) -> str:
    """Shows escape codes rather than letting the terminal obey them."""
    return _CONTROL.sub(lambda found: " " if found[0] == "\t" else ascii(found[0])[1:-1], text)


def for_markdown(text: str) -> str:
    return re.sub(
        r"[\\`*_\[\]<>|&~@#$!]|(?<=\w)(?=://)|(?<=www)(?=\.)",
        lambda m: "\\" + m[0],
        " ".join(for_terminal(text).split()),
    )


def for_spreadsheet(cell: object) -> object:
    """Text that a spreadsheet would run gets a leading apostrophe. Numbers stay numbers."""
    if isinstance(cell, Decimal):
        return plain(cell)
    if not isinstance(cell, str):
        return cell
    return f"'{for_terminal(cell)}" if _FORMULA.match(cell) else for_terminal(cell)


def tidy(cell: str) -> str:
    """A cell's text with plain spacing, and without the apostrophe of `for_spreadsheet`."""
    if cell[:1] == "'" and _FORMULA.match(cell):
        cell = cell[1:]
    if not cell.isascii():  # a footnote's mark must not become a digit of its figure
        cell = unicodedata.normalize("NFKC", re.sub(r"(?<=\d)(?=[¹²³⁰⁴-⁹¼-¾⅐-⅞])", "^", cell))
    return " ".join(cell.split())


def csv_text(rows: Iterable[Iterable[object]], separator: str = ",") -> str:
    out = io.StringIO()
    csv.writer(out, delimiter=separator, lineterminator="\n").writerows(
        map(for_spreadsheet, row) for row in rows
    )
    return out.getvalue()


def excerpt(text: str, most: int = 200) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def columns(rows: Sequence[Sequence[object]], indent: str = "") -> list[str]:
    """Left-aligned columns."""
    cells = [[for_terminal(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [(indent + "  ".join(map(str.ljust, row, widths))).rstrip() for row in cells]


def dollars(amount: Decimal | float | None) -> str:
    if amount is None:
        return "unknown"
    return (
        f"${amount:,.2f}"
        if amount >= 1 or not amount
        else f"${amount:.{4 if amount >= 0.001 else 6}f}"
    )
