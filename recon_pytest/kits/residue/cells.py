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
# What may stand before the number of an LOQ: a label such as `LOQ =`, or a `<`.
_LOQ_LABEL = r"(?:LOQ|LOD|RL|LOR) ?[=:]? ?|[<≤] ?"
# Words and then an LOQ in brackets, as in `ND (LOQ 0.01)`.
_WITH_LOQ = re.compile(rf"(?P<words>.+?) ?\((?:{_LOQ_LABEL})?(?P<loq>[^()]+)\)", re.I)
_PENDING = re.compile(
    r"(?:result )?(?:pending|awaited|awaiting results?|in progress|to follow)", re.I
)
_ANY_DETECTION = re.compile(r"(?:≥|>=?|<) ?LOD|any (?:amt|amount)", re.I)
"""A limit such as `≥ LOD` or `any amount`, which means that any detection fails."""
_CITATION = re.compile(
    r"(?:[A-Z][\w.]{0,12} |\([A-Z]{2,3}\) |§ ?){0,5}"  # leading words, such as `Reg. (EU) `
    r"\d[\d/.A-Z-]*"  # a number, such as `2021/590`
    r"(?: CFR [\d.]+)?"  # the end of a US citation, as in `40 CFR 180.589`
)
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
    if _BARE_NUMBER.fullmatch(text):  # This is the usual case, so it is tried first.
        return Finding(quantity=Quantity(cell.number(text), None))
    if _PENDING.fullmatch(text):
        return Finding(units.NOT_LISTED, is_pending=True)
    is_trace = "trace" in text.lower()
    if words := units.unquantified(text):
        return Finding(words, is_trace=is_trace)
    bracketed = _WITH_LOQ.fullmatch(text)
    if bracketed and (words := units.unquantified(bracketed["words"])):
        return Finding(words, "<", _quantity(cell, bracketed["loq"]), is_trace)
    text = _UNCERTAINTY.sub("", text)  # The measured value is judged, with no margin for error.
    for sign in (*BELOW, *ABOVE):
        if text.startswith(sign):
            return Finding(sign=sign, quantity=_quantity(cell, text.removeprefix(sign)))
    return Finding(quantity=_quantity(cell, text))


def qualifier(cell: CellText) -> Finding:
    """Reads a cell that qualifies the result beside it, such as `ND` or `<`. `=` adds nothing."""
    if words := units.unquantified(cell.text):
        return Finding(words, is_trace="trace" in cell.text.lower())
    if cell.text not in ("=", *BELOW, *ABOVE):
        example = f'"{cell.text}" = "ND"'
        step = f"say which in the settings, as in {example} under [values.qualifier]"
        raise ValueError(f"{cell.text!r} is not =, <, >, ND or <LOQ: {step}")
    return Finding(sign=cell.text.removeprefix("="))


def loq(cell: CellText) -> Quantity:
    """Reads a limit of quantitation or of detection, such as `0.01` or `<0.01 ppm`."""
    return _quantity(cell, cell.text.lstrip("<≤ "))


def limit(cell: CellText) -> LimitCell:
    """Reads a limit such as `2`, `0.01*`, `5 ppm`, `exempt` or `not approved`."""
    if kind := _LIMIT_WORDS.get(cell.text.lower()):
        return LimitCell(kind)
    if _ANY_DETECTION.fullmatch(cell.text):
        return LimitCell("banned")
    quantity = _quantity(cell, cell.text.replace("*", ""))
    return LimitCell("figure", quantity, is_starred="*" in cell.text)


def citation(cell: CellText) -> str:
    """Returns a cell that cites a regulation. Any other text raises ValueError."""
    if not _CITATION.fullmatch(cell.text):
        cause = "is no citation of a regulation: say what the column holds"
        raise ValueError(f"{cell.text!r} {cause}")
    return cell.text
