"""Sorts the fields of a packet's class into details, tables and settings."""

from collections.abc import Sequence
from typing import cast

from .rows import Row
from .settings import BundleSettings
from .slots import Slot, slots_of


def _holds(slot: Slot, base: type) -> bool:
    """Whether a field's values are instances of `base`."""
    return isinstance(slot.type, type) and issubclass(slot.type, base)


class Declaration:
    """What a packet's class declares. A detail is a field that is neither a table nor settings."""

    def __init__(self, id: Slot, slots: Sequence[Slot]) -> None:
        self.id = id
        self.tables: dict[str, Slot] = {}
        self.details: dict[str, Slot] = {}
        self.settings: Slot | None = None
        for slot in slots:
            if _holds(slot, Row):
                self.tables[slot.name] = slot
            elif self.settings is None and _holds(slot, BundleSettings):
                self.settings = slot
            else:
                self.details[slot.name] = slot
        self.lines = next(iter(self.tables), "")
        """The name of the first table, whose rows are the lines to decide."""

    def row_type(self, table: str) -> type[Row]:
        """Gives the class of a table's rows."""
        return cast(type[Row], self.tables[table].type)

    def columns(self, table: str) -> list[Slot]:
        """Gives a table's columns, in the order in which they are declared."""
        row_type = self.row_type(table)
        slots = slots_of(row_type)
        return [slots[name] for name in row_type.model_fields]

    def table_of(self, row_type: object) -> str:
        """Names the table whose rows are of this class, or else the table of lines."""
        for name, slot in self.tables.items():
            if slot.type is row_type:
                return name
        return self.lines


def key_field(row_type: type[Row]) -> str | None:
    """Names the field that identifies rows of this class, if there is one."""
    for slot in slots_of(row_type).values():
        if slot.is_key:
            return slot.name
    return None


def id_of(row: Row) -> str:
    """Gives a row's key as text, which is empty if its table has no key."""
    key = key_field(type(row))
    if key is None:
        return ""
    return str(getattr(row, key))


def references(row: Row) -> list[tuple[object, str]]:
    """Gives the class and the key of each row that this row refers to."""
    referred: list[tuple[object, str]] = []
    for slot in slots_of(type(row)).values():
        if not slot.refers_to:
            continue
        key = getattr(row, slot.name)
        if key:
            referred.append((slot.refers_to, key))
    return referred
