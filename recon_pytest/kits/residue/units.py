"""Concentrations as laboratories write them, converted to mg/kg."""

import re
from decimal import Decimal
from typing import Annotated

from pydantic import Field

from ...core import values
from ...core.slots import Units
from .models import Concentration

UNIT = r"mg ?/ ?kg|[µμu]g ?/ ?kg|ppm|ppb|(?:milli|micro)grams? per kilo(?:gram)?"
UNITS = Units(
    {"mg/kg": "1", "ppm": "1", "µg/kg": "0.001", "ppb": "0.001"},
    spellings={
        **dict.fromkeys(["µg/g", "ug/g", "mg kg-1", "mg per kg", "мг/кг"], "mg/kg"),
        **dict.fromkeys(["ug/kg", "mcg/kg", "ng/g", "µg kg-1", "µg per kg", "мкг/кг"], "µg/kg"),
    },
)
Amount = Annotated[Decimal, Field(ge=0), UNITS]
_WITH_UNIT = re.compile(rf"(.*?) ?({UNIT})", re.I)
_NOT_DETECTED = {"not detected", "none detected", "nd", "n.d.", "n.d", "n/d", "<lod", "< lod"}
_BELOW_LOQ = {"below loq", "<loq", "< loq", "trace"}


def scale(unit: str) -> Decimal:
    if not re.fullmatch(UNIT, unit, re.I):
        raise ValueError(f"unknown unit {unit!r}; known: mg/kg, ppm, µg/kg, ppb")
    return Decimal(1) if unit.lower().startswith(("mg", "ppm", "milli")) else Decimal("0.001")


def split_unit(text: str) -> tuple[str, str | None]:
    found = _WITH_UNIT.fullmatch(text)
    return (found[1], found[2]) if found else (text, None)


def amount(text: str) -> Decimal:
    """A figure with its unit."""
    if text.endswith(" mg/kg"):
        return values.number(text[:-6])
    figure, unit = split_unit(text)
    if unit is None:
        raise ValueError(f"{text!r} is not a figure with a unit such as mg/kg")
    return values.number(figure) * scale(unit)


def unquantified(text: str) -> Concentration | None:
    lowered = text.lower()
    if lowered in _NOT_DETECTED or lowered in _BELOW_LOQ:
        return Concentration(None, detected=lowered in _BELOW_LOQ)
    return None


def concentration(text: str) -> Concentration:
    return unquantified(text) or Concentration(amount(text))


def show(value: Decimal | Concentration | None) -> str:
    if isinstance(value, Concentration):
        if value.value is None:
            return "below LOQ" if value.detected else "not detected"
        value = value.value
    return "not stated" if value is None else f"{values.plain(value, 4)} mg/kg"
