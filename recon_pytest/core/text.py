"""Keeps users' text as text, wherever it is written."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Sequence
from decimal import Decimal

from .values import plain

_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
"""Control characters other than a line end, and the marks that change text's direction."""
_FORMULA = re.compile(
    r"'*\s*[=+\-@]"  # a sign that starts a formula
    r"|'*[\t\r]"  # or a tab or a carriage return
)
"""The start of a cell that a spreadsheet would run, even after apostrophes."""
_MARKDOWN = re.compile(
    r"[\\`*_\[\]<>|&~@#$!]"  # a special character
    r"|(?<=\w)(?=://)"  # the place after "https" in a link
    r"|(?<=www)(?=\.)"  # the place after "www"
)
"""What needs a backslash before it, so that Markdown makes no markup and no automatic link."""
_BEFORE_A_FOOTNOTE = re.compile(r"(?<=\d)(?=[¹²³⁰⁴-⁹¼-¾⅐-⅞])")
"""The place between a digit and a raised digit or a fraction, as in 12¹ or 3½."""
_DIGEST = re.compile(r" ?\[([0-9a-f]{16})\]")
_FINAL_DIGEST = re.compile(_DIGEST.pattern + "$")
_HEIGHT_ON_A_PAGE = re.compile(r"(\bpage \d+) at \d+ pt\b")

RECOMMENDATION = "A review is a recommendation for a qualified person, who decides."


def for_terminal(text: str) -> str:
    """Shows escape codes rather than letting the terminal obey them."""
    return _CONTROL.sub(_spelled_out, text)


def _spelled_out(control: re.Match[str]) -> str:
    character = control[0]
    if character == "\t":
        return " "
    return ascii(character).strip("'")


def for_people(text: str) -> str:
    """Removes the two marks that a text carries only for the program's sake.

    One is a digest in brackets, which ties a ruling to a file's content. The other is a position
    such as "at 120 pt", which lets the board show a row of a PDF's page.
    """
    text = _DIGEST.sub("", text)
    return _HEIGHT_ON_A_PAGE.sub(r"\1", text)


def without_digest(text: str) -> str:
    """Removes only a digest that ends a text, and leaves the rest as it was written."""
    return _FINAL_DIGEST.sub("", text)


def final_digest(text: str) -> str | None:
    """Gives the digest that ends a text, without its brackets, or None if no digest ends it."""
    ending = _FINAL_DIGEST.search(text)
    return ending[1] if ending else None


def for_markdown(text: str) -> str:
    """Puts a text on one line, and escapes whatever Markdown would take for markup or a link."""
    one_line = " ".join(for_terminal(text).split())
    return _MARKDOWN.sub(r"\\\g<0>", one_line)


def for_spreadsheet(cell: object) -> object:
    """Puts an apostrophe before text that a spreadsheet would run. Numbers stay numbers."""
    if isinstance(cell, Decimal):
        return plain(cell)
    if not isinstance(cell, str):
        return cell
    if _FORMULA.match(cell):
        return "'" + for_terminal(cell)
    return for_terminal(cell)


def tidy(cell: str) -> str:
    """Gives a cell's text with plain spacing, and without the apostrophe of `for_spreadsheet`."""
    if cell[:1] == "'" and _FORMULA.match(cell):
        cell = cell[1:]
    if not cell.isascii():
        # A footnote's mark must not become a digit of the number before it.
        cell = _BEFORE_A_FOOTNOTE.sub("^", cell)
        cell = unicodedata.normalize("NFKC", cell)
    return " ".join(cell.split())


def csv_text(rows: Iterable[Iterable[object]], separator: str = ",") -> str:
    """Writes rows as CSV that is safe to open in a spreadsheet."""
    out = io.StringIO()
    writer = csv.writer(out, delimiter=separator, lineterminator="\n")
    for row in rows:
        writer.writerow(map(for_spreadsheet, row))
    return out.getvalue()


def excerpt(text: str, most: int = 200) -> str:
    """Cuts a text that has more than `most` characters, and marks the cut."""
    if len(text) <= most:
        return text
    return text[: most - 1] + "…"


def counted(number: int, noun: str) -> str:
    """Gives a number with its noun, such as "1 line" or "2 lines"."""
    if number == 1:
        return f"1 {noun}"
    return f"{number} {noun}s"


def columns(rows: Sequence[Sequence[object]], indent: str = "") -> list[str]:
    """Lays rows out in left-aligned columns, and gives a line for each row."""
    table = []
    for row in rows:
        table.append([for_terminal(str(cell)) for cell in row])
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = []
    for cells in table:
        line = indent + "  ".join(map(str.ljust, cells, widths))
        lines.append(line.rstrip())
    return lines


def dollars(amount: Decimal | float | None) -> str:
    """Writes an amount of money, with more decimal places the smaller it is."""
    if amount is None:
        return "unknown"
    if amount >= 1 or amount == 0:
        return f"${amount:,.2f}"
    if amount >= 0.001:
        return f"${amount:.4f}"
    return f"${amount:.6f}"
