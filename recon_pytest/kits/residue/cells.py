"""Results and limits as they are written in a table's cells."""

import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

from recon_pytest import CellText

from . import units
from .models import Concentration

# A measurement's uncertainty, as in `0.3 ± 0.1` or `0.3 (+/- 50%)`.
_UNCERTAINTY = re.compile(r" ?\(?(?:±|\+/?-) ?[\d.,]+ ?%?\)?")
# Words and then an LOQ in brackets, as in `ND (LOQ 0.01)`. The groups are the words and the LOQ.
_WITH_LOQ = re.compile(r"(.+?) ?\((?:(?:LOQ|LOD|RL|LOR) ?[=:]? ?|[<≤] ?)?([^()]+)\)", re.I)
_PENDING = re.compile(
    r"(?:result )?(?:pending|awaited|awaiting results?|in progress|to follow)", re.I
)
_ANY_DETECTION = re.compile(r"(?:≥|>=?|<) ?LOD|any (?:amt|amount)", re.I)
"""A limit which says that the least that can be detected is too much."""
_BARE_NUMBER = re.compile(r"[\d.,]+")
BELOW = ("<=", "<", "≤")
ABOVE = (">=", ">", "≥")
LimitKind = Literal["banned", "none", "figure", "exempt", "empty"]
"""What a limit's cell can say, from the strictest to the loosest."""
_LIMIT_WORDS: dict[str, LimitKind] = {
    **dict.fromkeys(("not approved", "prohibited", "banned"), "banned"),
    **dict.fromkeys(("no mrl required", "exempt"), "exempt"),
    **dict.fromkeys(("no mrl", "none"), "none"),
}


@dataclass(frozen=True)
class Quantity:
    figure: Decimal
    unit: str | None
    """The unit that is written in the same cell, if there is one."""


@dataclass(frozen=True)
class Finding:
    """A result's cell, taken apart."""

    words: Concentration | None = None
    """What words such as `ND` or `trace` mean, if the cell has them in place of a number."""
    sign: str = ""
    quantity: Quantity | None = None
    is_trace: bool = False
    """Whether the laboratory says that it saw the analyte, although it gives no figure."""
    is_pending: bool = False


@dataclass(frozen=True)
class LimitCell:
    kind: LimitKind = "empty"
    quantity: Quantity | None = None
    is_starred: bool = False


def _quantity(cell: CellText, text: str) -> Quantity:
    figure, unit = units.split_unit(text.strip())
    return Quantity(cell.number(figure.strip()), unit)


def finding(cell: CellText) -> Finding:
    """Reads a result such as `0.3`, `<0.01 ppm`, `ND (LOQ 0.01)` or `pending`."""
    text = cell.text
    if _BARE_NUMBER.fullmatch(text):  # Most results are, and they need none of the tests below.
        return Finding(quantity=Quantity(cell.number(text), None))
    if _PENDING.fullmatch(text):
        return Finding(units.NOT_LISTED, is_pending=True)
    is_trace = "trace" in text.lower()
    if words := units.unquantified(text):
        return Finding(words, is_trace=is_trace)
    bracketed = _WITH_LOQ.fullmatch(text)
    if bracketed and (words := units.unquantified(bracketed[1])):
        return Finding(words, "<", _quantity(cell, bracketed[2]), is_trace)
    text = _UNCERTAINTY.sub("", text)  # The measured value is judged, with no margin for error.
    for sign in (*BELOW, *ABOVE):
        if text.startswith(sign):
            return Finding(sign=sign, quantity=_quantity(cell, text.removeprefix(sign)))
    return Finding(quantity=_quantity(cell, text))


def qualifier(cell: CellText) -> Finding:
    if words := units.unquantified(cell.text):
        return Finding(words, is_trace="trace" in cell.text.lower())
    if cell.text not in ("=", *BELOW, *ABOVE):
        example = f'"{cell.text}" = "ND"'
        step = f"say which in the settings, as in {example} under [values.qualifier]"
        raise ValueError(f"{cell.text!r} is not =, <, >, ND or <LOQ: {step}")
    return Finding(sign=cell.text.removeprefix("="))


def loq(cell: CellText) -> Quantity:
    return _quantity(cell, cell.text.lstrip("<≤ "))


def limit(cell: CellText) -> LimitCell:
    if kind := _LIMIT_WORDS.get(cell.text.lower()):
        return LimitCell(kind)
    if _ANY_DETECTION.fullmatch(cell.text):
        return LimitCell("banned")
    return LimitCell("figure", _quantity(cell, cell.text.replace("*", "")), "*" in cell.text)


def citation(cell: CellText) -> str:
    pattern = r"(?:[A-Z][\w.]{0,12} |\([A-Z]{2,3}\) |§ ?){0,5}\d[\d/.A-Z-]*(?: CFR [\d.]+)?"
    if not re.fullmatch(pattern, cell.text):
        cause = "is no citation of a regulation: say what the column holds"
        raise ValueError(f"{cell.text!r} {cause}")
    return cell.text
