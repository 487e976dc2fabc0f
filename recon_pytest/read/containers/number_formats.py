"""Tells whether a cell's format shows the value that it stores."""

import operator
import re
from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from functools import cache

from ...core.text import tidy
from .sheets import Cell, Unclear, shown

_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)(-?[\d.]+)\]")
_TESTS = {
    "<": operator.lt,
    ">": operator.gt,
    "=": operator.eq,
    "<=": operator.le,
    ">=": operator.ge,
}
_DECORATION = re.compile(r'\[[^\]]*\]|[_*].|["\\$€£¥() ]')
_SYMBOL = re.compile(r"\[\$([^\]-]*)[^\]]*\]")
_CURRENCY = re.compile(r"[A-Z]{0,2}[^\w%‰<>]*|(?!PP)[A-Z]{3}|kr\.?|zł|Kč|Ft|lei")
_PLAIN = re.compile(r"-?(?:General|@|[#0?,]*[#0?](?:\.[#0?]*)?(?:E[+-]0+)?|\.[#0?]+)", re.I)
_SECTIONS = re.compile(r'(?:"[^"]*"|\\.|[^;])*')
BUILT_IN = {9: "0%", 10: "0.00%", 12: "# ?/?", 13: "# ??/??"}
"""The formats that a workbook need not list, and that change what a figure shows."""


@cache
def _sections(code: str) -> list[str]:
    sections, rest = [], f"{code};"
    while rest and (found := _SECTIONS.match(rest)):
        sections.append(found[0])
        rest = rest[found.end() + 1 :]
    return sections


@cache
def _bare(section: str) -> str:
    return _DECORATION.sub("", _SYMBOL.sub(_unless_money, section))


def _unless_money(symbol: re.Match[str]) -> str:
    """A format's place for a currency may hold a unit instead, as in `[$ppm]`."""
    return "" if _CURRENCY.fullmatch(symbol[1]) else symbol[1]


@cache
def is_faithful(code: str) -> bool:
    """Whether it leaves every value as it is, so that its cells need not be looked at."""
    is_padded = re.fullmatch("00+", code)
    return not is_padded and all(_PLAIN.fullmatch(_bare(section)) for section in _sections(code))


def _section_for(code: str, value: Decimal) -> str:
    sections = _sections(code)[:3]
    if not _CONDITION.search(code):
        place = 1 if value < 0 else 2 if value == 0 else 0
        return sections[place if place < len(sections) else 0]
    for section in sections:
        test = _CONDITION.search(section)
        if not test or _TESTS.get(test[1], operator.ne)(value, Decimal(test[2])):
            return section
    return "General"


def as_formatted(cell: Cell, code: str) -> Cell:
    """The cell, if a reader of the sheet sees its value. Rounding hides nothing that matters."""
    sections = _sections(code)
    if isinstance(cell, Decimal):
        if re.fullmatch("00+", code) and cell == int(cell) >= 0:
            return str(int(cell)).zfill(len(code))
        section = _bare(_section_for(code, cell))
        if _PLAIN.fullmatch(section) or (cell == 0 and section.rstrip("?") == "-"):
            return cell
    elif isinstance(cell, str) and cell:
        section = _bare(sections[-1]) if len(sections) > 3 or "@" in sections[-1] else "@"
        if section in ("@", "General"):
            return cell
    elif not isinstance(cell, date) or not re.search(r'"[^"]*[A-Za-z]{3}|^;', code):
        return cell
    else:
        section = _bare(code)
    return unlike_its_value(cell, section)


def unlike_its_value(cell: Cell, section: str) -> Unclear:
    added = re.sub(r"General|[#0?@]+(?:[.,][#0?]+)*", "", section, flags=re.I)
    is_percent = isinstance(cell, Decimal) and added == "%"
    text = (
        f"{shown(Decimal(shown(cell)) * 100)}%" if is_percent else f"{shown(cell)} {added}".strip()
    )
    cause = f"it holds {shown(cell)}, and its format ({section or 'hidden'}) shows something else"
    return Unclear(text, f"{cause}: type it as text, with its unit")


def with_scripts(cell: Cell, runs: Sequence[tuple[str, bool]]) -> Cell:
    """`runs` are its texts, each with whether it is raised or lowered, as a footnote's mark is."""
    moved = [text for text, is_moved in runs if is_moved]
    if not any(re.search(r"\d", text) for text in moved) and not re.search(r"\d", shown(cell)):
        return tidy("".join(f" ({text})" if is_moved else text for text, is_moved in runs))
    is_ordinal = set(moved) <= {"st", "nd", "rd", "th"}
    return cell if is_ordinal else tidy("".join("^" * is_moved + text for text, is_moved in runs))


NOT_CALCULATED = Unclear(
    "a formula", "it is a formula whose value is not stored: open the workbook, and save it again"
)
