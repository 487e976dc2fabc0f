"""A field's value as text in a cell, and back."""

from collections.abc import Callable, Mapping
from datetime import date
from decimal import Decimal

from . import values
from .columns import CellText
from .slots import Slot
from .values import squashed

NOT_STATED = ("", "-", "n/a", "N/A")
_ANY = ("any", "all", "*")


def read_cell(slot: Slot, cell: CellText) -> object:
    """Raises ValueError unless the whole text is a value of the field."""
    if slot.column.read:
        return slot.column.read(cell)
    if slot.choices:
        return choice(cell.text, dict.fromkeys(slot.choices, "") | dict(slot.column.spellings))
    if slot.column.scope and cell.text.lower() in _ANY:
        return ""
    is_signed = not any(getattr(bound, "ge", None) == 0 for bound in slot.info.metadata)
    readers: dict[object, Callable[[str], object]] = {
        Decimal: values.signed(cell.number) if is_signed else cell.number,
        int: values.signed(values.count) if is_signed else values.count,
        date: cell.day,
        bool: values.yes_or_no,
    }
    return values.share(cell.text) if slot.is_share else readers.get(slot.type, str)(cell.text)


def can_read(slot: Slot, text: str) -> bool:
    """Whether a text could be a value of the field, however its dates and decimals are meant."""

    def number(figure: str) -> Decimal:
        return values.number(figure, values.decimal_mark(figure) or "point")

    try:
        read_cell(slot, CellText(text, number, values.likely_day))
    except ValueError:
        return False
    return True


def choice(text: str, choices: Mapping[str, str]) -> str:
    """`choices` gives each value with its other spellings, separated by commas."""
    for value, others in choices.items():
        if squashed(text) in filter(None, map(squashed, [value, *others.split(",")])):
            return value
    raise ValueError(f"{text!r} is not one of: {', '.join(choices)}")


def as_cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return "; ".join(map(as_cell, value))
    if isinstance(value, Decimal):
        return values.plain(value)
    return "" if value is None else str(value)
