"""The details and tables that a packet's class declares."""

from collections.abc import Sequence
from typing import cast

from .rows import Row
from .settings import BundleSettings
from .slots import Slot, slots_of


def _is_of(slot: Slot, base: type) -> bool:
    return isinstance(slot.type, type) and issubclass(slot.type, base)


class Declaration:
    def __init__(self, id: Slot, slots: Sequence[Slot]) -> None:
        self.id = id
        self.tables = {slot.name: slot for slot in slots if _is_of(slot, Row)}
        self.settings = next((slot for slot in slots if _is_of(slot, BundleSettings)), None)
        others = (slot for slot in slots if slot is not self.settings)
        self.details = {slot.name: slot for slot in others if slot.name not in self.tables}
        self.lines = next(iter(self.tables), "")
        """The table whose rows are the lines to decide."""

    def row_type(self, table: str) -> type[Row]:
        return cast(type[Row], self.tables[table].type)

    def columns(self, table: str) -> list[Slot]:
        """In the order in which they are declared."""
        row = self.row_type(table)
        return [slots_of(row)[name] for name in row.model_fields]

    def table_of(self, row: object) -> str:
        return next((name for name, slot in self.tables.items() if slot.type is row), self.lines)


def key_field(row: type[Row]) -> str | None:
    return next((slot.name for slot in slots_of(row).values() if slot.is_key), None)


def id_of(row: Row) -> str:
    key = key_field(type(row))
    return str(getattr(row, key)) if key else ""


def references(row: Row) -> list[tuple[object, str]]:
    """The class and the key of each row that this one refers to."""
    slots = (slot for slot in slots_of(type(row)).values() if slot.refers_to)
    return [(slot.refers_to, key) for slot in slots if (key := getattr(row, slot.name))]
