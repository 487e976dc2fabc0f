"""Tells whether a cell's format shows the value that the cell stores.

A format's code has up to four sections, parted by semicolons. They are for positive numbers,
negative numbers, zero and text, unless they start with conditions such as `[<0.01]`.
"""

import operator
import re
from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from functools import cache
from typing import NamedTuple

from ...core.text import tidy
from .sheets import Cell, Unclear, shown

_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)(-?[\d.]+)\]")
_COLOUR = re.compile(r"\[(?:blue|cyan|green|magenta|red|white|yellow|color ?\d+)\]", re.I)
_TESTS = {
    "<": operator.lt,
    ">": operator.gt,
    "=": operator.eq,
    "<=": operator.le,
    ">=": operator.ge,
    "<>": operator.ne,
}
_DECORATION = re.compile(r'\[[^\]]*\]|[_*].|["\\$€£¥() ]')
"""Matches a colour or condition in brackets, padding, quotes, and signs such as `$`."""
_SYMBOL = re.compile(r"\[\$([^\]-]*)[^\]]*\]")
"""Matches a symbol and its locale, such as `[$€-407]`. The group is the symbol that is shown."""
_CURRENCY = re.compile(
    r"""
    [A-Z]{0,2}[^\w%‰<>]*         # a sign, such as € or US$
    | (?!PP)[A-Z]{3}             # a code such as EUR, but not the units PPM and PPB
    | kr\.? | zł | Kč | Ft | lei
    """,
    re.VERBOSE,
)
_PLAIN = re.compile(
    r"""
    -?(?:
        General | @
        | [#0?,]*[#0?] (?:\.[#0?]*)? (?:E[+-]0+)?  # digits, then any decimals and exponent
        | \.[#0?]+                                 # decimals alone
    )
    """,
    re.I | re.VERBOSE,
)
"""Matches a section that shows only the value, such as `#,##0.00` or `0.0E+00`."""
_ZERO_PADDED = re.compile("00+")
_WORDS_OR_HIDDEN = re.compile(r'"[^"]*[A-Za-z]{3}|^;')
"""Matches a format that adds a quoted word, or whose first section is empty and shows nothing."""
_DIGIT_PLACES = re.compile(r"General|[#0?@]+(?:[.,][#0?]+)*", re.I)
"""Matches the part of a section that stands for the value, such as the `0.00` of `0.00ppm`."""
_ORDINAL_ENDINGS = {"st", "nd", "rd", "th"}
_SECTION = re.compile(r'(?:"[^"]*"|\\.|[^;])*')
"""Matches a format's code up to the first semicolon that is neither quoted nor escaped."""
BUILT_IN = {9: "0%", 10: "0.00%", 12: "# ?/?", 13: "# ??/??"}
"""The built-in formats for percentages and fractions, which a workbook names by number alone."""


class Run(NamedTuple):
    """A piece of a cell's text that is all in one font."""

    text: str
    is_script: bool
    """Whether it is a superscript or a subscript."""


@cache
def _sections(code: str) -> list[str]:
    """Split a format's code at each semicolon that is neither quoted nor escaped."""
    sections = []
    rest = f"{code};"
    while rest:
        section = _SECTION.match(rest)
        assert section, "the pattern also matches an empty text"
        sections.append(section[0])
        rest = rest[section.end() + 1 :]
    return sections


@cache
def _bare(section: str) -> str:
    """Return a section without its colours, padding, brackets and currency signs."""
    without_currency = _SYMBOL.sub(_unless_money, section)
    return _DECORATION.sub("", without_currency)


def _unless_money(symbol: re.Match[str]) -> str:
    """Return "" for a currency's symbol, and keep any other, such as the unit in `[$ppm]`."""
    if _CURRENCY.fullmatch(symbol[1]):
        return ""
    return symbol[1]


@cache
def is_faithful(code: str) -> bool:
    """Return whether a format leaves every value as it is, so its cells need no closer look."""
    if _ZERO_PADDED.fullmatch(code):
        return False
    return all(_PLAIN.fullmatch(_bare(section)) for section in _sections(code))


@cache
def colouring_rule(code: str) -> str | None:
    """Describe a format that colours its numbers, as `[Red][>2]0.0;0.0` does, or return None.

    Red for negative numbers alone is only a way of writing the minus sign.
    """
    sections = _sections(code)
    if not _CONDITION.search(code):
        sections = sections[:1] + sections[2:]  # The second section is for negative numbers.
    if any(map(_COLOUR.search, sections)):
        return f"coloured by the number format {code}"
    return None


def _section_for(code: str, value: Decimal) -> str:
    """Return the section of a format that shows this number."""
    sections = _sections(code)[:3]
    if _CONDITION.search(code):
        return _first_that_applies(sections, value)
    if value < 0 and len(sections) > 1:
        return sections[1]
    if value == 0 and len(sections) > 2:
        return sections[2]
    return sections[0]


def _first_that_applies(sections: Sequence[str], value: Decimal) -> str:
    for section in sections:
        condition = _CONDITION.search(section)
        if not condition:
            return section
        sign, limit = condition.groups()
        if _TESTS[sign](value, Decimal(limit)):
            return section
    return "General"


def as_formatted(cell: Cell, code: str) -> Cell:
    """Return the cell if its format shows its value, and an unclear cell if it does not."""
    if isinstance(cell, Decimal):
        return _formatted_number(cell, code)
    if isinstance(cell, str) and cell:
        return _formatted_text(cell, code)
    if isinstance(cell, date) and _WORDS_OR_HIDDEN.search(code):
        return unclear_by_format(cell, _bare(code))
    return cell


def _formatted_number(number: Decimal, code: str) -> Cell:
    # A format such as 0000 makes an id of a whole number, and the zeros are part of that id.
    if _ZERO_PADDED.fullmatch(code) and number >= 0 and number == int(number):
        return str(int(number)).zfill(len(code))

    section = _bare(_section_for(code, number))
    if _PLAIN.fullmatch(section):  # Rounding hides nothing that matters.
        return number
    is_zero_as_a_dash = number == 0 and section.rstrip("?") == "-"
    if is_zero_as_a_dash:
        return number
    return unclear_by_format(number, section)


def _formatted_text(text: str, code: str) -> Cell:
    sections = _sections(code)
    has_a_text_section = len(sections) > 3 or "@" in sections[-1]
    if not has_a_text_section:
        return text
    section = _bare(sections[-1])
    if section in ("@", "General"):
        return text
    return unclear_by_format(text, section)


def unclear_by_format(cell: Cell, section: str) -> Unclear:
    """Return an unclear cell that says that a format shows something other than the value.

    For example, the section `0.00ppm` adds a unit that the cell does not store.
    """
    value = shown(cell)
    added_text = _DIGIT_PLACES.sub("", section)
    if isinstance(cell, Decimal) and added_text == "%":
        text = f"{shown(Decimal(value) * 100)}%"
    else:
        text = f"{value} {added_text}".strip()
    cause = f"it holds {value}, and its format ({section or 'hidden'}) shows something else"
    return Unclear(text, f"{cause}: type it as text, with its unit")


def with_scripts(cell: Cell, runs: Sequence[Run]) -> Cell:
    """Return a cell's text with its superscripts and subscripts set apart, so `10³` is not 103."""
    scripts = [run.text for run in runs if run.is_script]
    has_a_digit = any(re.search(r"\d", text) for text in (shown(cell), *scripts))
    is_an_ordinal = has_a_digit and _ORDINAL_ENDINGS.issuperset(scripts)
    if is_an_ordinal:  # `1st` means the same whether or not its ending is raised.
        return cell

    parts = []
    for text, is_script in runs:
        if not is_script:
            parts.append(text)
        elif has_a_digit:  # It may be a power, so the cell must not read as a plain number.
            parts.append(f"^{text}")
        else:  # It is a footnote's mark.
            parts.append(f" ({text})")
    return tidy("".join(parts))


NOT_CALCULATED = Unclear(
    "a formula", "it is a formula whose value is not stored: open the workbook, and save it again"
)
