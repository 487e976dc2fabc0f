"""Reads a field's value from the text of a cell, and writes a value as such a text."""

from collections.abc import Mapping
from datetime import date
from decimal import Decimal

from . import values
from .columns import CellText
from .slots import Slot
from .values import squashed

NOT_STATED = ("", "-", "n/a", "N/A")
ANY = ("any", "all", "*")
"""The words with which a shared row says that it is for every packet."""


def read_cell(slot: Slot, cell: CellText) -> object:
    """Reads a cell as a value of the field. Raises ValueError unless the whole text is one."""
    column = slot.column
    if column.read:
        return column.read(cell)
    if slot.choices:
        other_spellings = dict.fromkeys(slot.choices, "")  # by default, a choice has none
        other_spellings.update(column.spellings)
        return choice(cell.text, other_spellings)
    if column.scope and cell.text.lower() in ANY:
        return ""  # In such a column, an empty cell also means every packet.
    if slot.is_share:
        return values.share(cell.text)
    return _read_by_type(slot, cell)


def _read_by_type(slot: Slot, cell: CellText) -> object:
    if slot.type is Decimal:
        if _may_be_negative(slot):
            return values.signed(cell.number)(cell.text)
        return cell.number(cell.text)
    if slot.type is int:
        if _may_be_negative(slot):
            return values.signed(values.count)(cell.text)
        return values.count(cell.text)
    if slot.type is date:
        return cell.day(cell.text)
    if slot.type is bool:
        return values.yes_or_no(cell.text)
    return cell.text


def _may_be_negative(slot: Slot) -> bool:
    """Whether a field takes a minus sign, which it does unless it is declared with `ge=0`."""
    lower_bounds = [getattr(constraint, "ge", None) for constraint in slot.info.metadata]
    return 0 not in lower_bounds


def can_read(slot: Slot, text: str) -> bool:
    """Whether a text could be a value of the field. An ambiguous date or number counts as one."""
    try:
        read_cell(slot, CellText(text, _likely_number, values.likely_day))
    except ValueError:
        return False
    return True


def _likely_number(text: str) -> Decimal:
    return values.number(text, values.decimal_mark(text) or "point")


def choice(text: str, choices: Mapping[str, str]) -> str:
    """Gives the choice that a text spells, or raises ValueError.

    `choices` maps each choice to its other spellings, which are separated by commas.
    """
    written = squashed(text)
    if written:
        for name, other_spellings in choices.items():
            spellings = [name, *other_spellings.split(",")]
            if written in map(squashed, spellings):
                return name
    raise ValueError(f"{text!r} is not one of: {', '.join(choices)}")


def as_cell(value: object) -> str:
    """Writes a value as a person would type it in a cell."""
    if value is None:
        return ""
    if value is True:
        return "yes"
    if value is False:
        return "no"
    if isinstance(value, list):
        return "; ".join(map(as_cell, value))
    if isinstance(value, Decimal):
        return values.plain(value)
    return str(value)
