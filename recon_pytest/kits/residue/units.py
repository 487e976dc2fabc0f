"""Concentrations as laboratories write them, converted to mg/kg."""

import re
from decimal import Decimal
from functools import lru_cache
from typing import Annotated

from pydantic import Field

from recon_pytest import Units, values

from .models import Concentration

UNIT = (
    r"mg ?/ ?kg|[µμu]g ?/ ?kg|[µμu]g ?/ ?g|ng ?/ ?g|ppm|ppb|(?:milli|micro)grams? per kilo(?:gram)?"
)
UNITS = Units(
    {"mg/kg": "1", "ppm": "1", "µg/kg": "0.001", "ppb": "0.001"},
    spellings={
        **dict.fromkeys(["µg/g", "ug/g", "mg kg-1", "mg per kg", "мг/кг"], "mg/kg"),
        **dict.fromkeys(["ug/kg", "mcg/kg", "ng/g", "µg kg-1", "µg per kg", "мкг/кг"], "µg/kg"),
    },
)
Amount = Annotated[Decimal, Field(ge=0), UNITS]
_WITH_UNIT = re.compile(rf"(.*?) ?({UNIT})", re.I)
NOT_DETECTED = Concentration(None, detected=False)
BELOW_LOQ = Concentration(None)
NOT_LISTED = Concentration(None, detected=False, reported=False)
# The words that laboratories write for `NOT_DETECTED`, and then those for `BELOW_LOQ`.
_ABSENT = "not detected, none detected, not found, nd, nn, nicht nachweisbar, bdl, <lod, <dl, <mdl"
_TRACES = "below loq, blq, bql, trace, <loq, <lq, <rl, <lor, <bg"

# These two patterns match text that `_compact` has removed the spaces from, such as "no pesticide
# residues were found" and "less than the reporting limit".
_NOTHING_FOUND = re.compile(
    r"no(?:ne|t|thing)?(?:pesticides?|residues?)*(?:were)?(?:detected|found)"
)
_BELOW_REPORTING = re.compile(
    r"(?:below|lessthan|<)(?:the)?(?:reporting(?:limit|level)|limitof(?:quanti\w+|reporting)|loq|rl)"
)


def _compact(text: str) -> str:
    """Lowers a text's case, and drops its spaces, points and inner slashes: `N/D.` gives `nd`."""
    return re.sub(r"[\s.]|(?<=\w)/(?=\w)", "", text.lower())


_UNQUANTIFIED = {
    **dict.fromkeys(map(_compact, _ABSENT.split(",")), NOT_DETECTED),
    **dict.fromkeys(map(_compact, _TRACES.split(",")), BELOW_LOQ),
}


@lru_cache(maxsize=64)
def scale(unit: str) -> Decimal:
    """Returns how many mg/kg one of this unit is."""
    if not re.fullmatch(UNIT, unit, re.I):
        raise ValueError(f"unknown unit {unit!r}; known: mg/kg, ppm, µg/kg, ppb")
    # mg/kg, ppm and µg/g are the same. Every other known unit is a thousandth of them.
    is_ppm = re.match(r"mg|ppm|milli|[µμu]g ?/ ?g", unit, re.I)
    return Decimal(1) if is_ppm else Decimal("0.001")


def split_unit(text: str) -> tuple[str, str | None]:
    """Parts a text into what comes before its unit, and the unit if it ends in one."""
    match = _WITH_UNIT.fullmatch(text)
    if not match:
        return text, None
    return match[1], match[2]


def amount(text: str) -> Decimal:
    """Reads a number with its unit, and returns it in mg/kg."""
    if text.endswith(" mg/kg"):
        return values.number(text.removesuffix(" mg/kg"))
    figure, unit = split_unit(text)
    if unit is None:
        raise ValueError(f"{text!r} is not a figure with a unit such as mg/kg")
    return values.number(figure) * scale(unit)


def unquantified(text: str) -> Concentration | None:
    """Reads words that stand in place of a number, such as `ND`. Other text gives None."""
    words = _compact(text)
    if _NOTHING_FOUND.fullmatch(words):
        return NOT_DETECTED
    if _BELOW_REPORTING.fullmatch(words):
        return BELOW_LOQ
    return _UNQUANTIFIED.get(words)


def concentration(text: str) -> Concentration:
    """Reads a concentration as a packet's text prints it."""
    if text.lower() == str(NOT_LISTED):
        return NOT_LISTED
    if text.lower().startswith("above "):
        return Concentration(amount(text[len("above ") :]), exceeded=True)
    return unquantified(text) or Concentration(amount(text))


@lru_cache(maxsize=16_384)
def show(amount: Decimal | Concentration | None) -> str:
    """Writes an amount as a packet's text and a finding print it."""
    if amount is None:
        return "not stated"
    if not isinstance(amount, Concentration):
        return f"{values.plain(amount, 4)} mg/kg"
    if amount.value is None:
        return str(amount)
    number = f"{values.plain(amount.value, 4)} mg/kg"
    return f"above {number}" if amount.exceeded else number
