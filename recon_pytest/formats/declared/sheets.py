"""The spreadsheet reader of a declared packet."""

from collections.abc import Iterator, Mapping
from datetime import date
from decimal import Decimal
from functools import partial

from pydantic import ValidationError

from ...core import values
from ...core.errors import explain
from ...core.models import Packet
from ...core.rows import Row
from ...core.slots import Slot, slots_of
from ...core.tables import NOTE, Table
from ..bundles.building import Builder, PacketRows
from ..bundles.rows import TableRow, one_value
from .packet import READERS, Declared, as_cell, linked, references


def _value(row: TableRow, slot: Slot) -> object:
    readers = {**READERS, Decimal: values.signed(row.numbers(slot.name)), date: row.days(slot.name)}
    if slot.choices and row.text(slot.name):
        return row.choice(slot.name, dict.fromkeys(slot.choices, ""))
    return (row.read if slot.required else row.maybe)(slot.name, readers.get(slot.type, str))


def _row(kind: type[Row], row: TableRow) -> Row:
    stated = {name: _value(row, slot) for name, slot in slots_of(kind).items()}
    try:
        return kind.model_validate(
            {n: v for n, v in stated.items() if v is not None} | {"source": row}
        )
    except ValidationError as error:
        raise row.error(None, explain(error)) from None


def builder_for(kind: type[Declared]) -> type[Builder]:
    declaration = kind.declaration

    class DeclaredBuilder(Builder):
        def build(self, rows: PacketRows) -> Packet:
            fields: dict[str, object] = {
                name: one_value(rows[declaration.lines], name, partial(_detail, slot))
                for name, slot in declaration.details.items()
            }
            tables = {
                n: [_row(row, each) for each in rows[n]] for n, row in declaration.tables.items()
            }
            named = {
                (s.refers_to, v.casefold())
                for t in tables.values()
                for r in t
                for s, v in references(r)
            }
            for name in declaration.shared:
                shared = self._needed(name, named)
                rows.use(shared)
                tables[name] += (_row(declaration.tables[name], each) for each in shared)
            stated = {name: value for name, value in fields.items() if value is not None}
            try:
                return linked(kind.model_validate({"id": rows.id, **stated, **tables}))
            except ValidationError as error:
                raise rows[declaration.lines][0].error(None, explain(error)) from None

        def _needed(self, table: str, named: set[tuple[object, str]]) -> list[TableRow]:
            """The shared rows that the packet refers to, or all of them if no field could."""
            row = declaration.tables[table]
            slots = (
                slot for each in declaration.tables.values() for slot in slots_of(each).values()
            )
            if all(slot.refers_to is not row for slot in slots):
                return self.shared[table]
            index = self.shared.by(table, declaration.key_of(row) or "")
            names = sorted(name for target, name in named if target is row)
            return [each for name in names for each in index.get(name, ())]

    return DeclaredBuilder


def _detail(slot: Slot, row: TableRow) -> object:
    return _value(row, slot) if row.text(slot.name) else None


def table_for(name: str, kind: type[Declared], key: str) -> Table:
    declaration, row = kind.declaration, kind.declaration.tables[name]
    details = declaration.details if name == declaration.lines else {}
    slots = {**details, **slots_of(row)}
    required = [column for column, slot in slots.items() if slot.required]
    optional = [column for column, slot in slots.items() if not slot.required]
    (optional if name in declaration.shared else required).insert(0, key)
    aliases = {column: field.alias for column, field in row.model_fields.items() if field.alias}
    return Table(
        name, required, optional, aliases=aliases | {key: "packet"}, describing=list(details)
    )


def rows_of(packet: Declared) -> Iterator[tuple[str, Mapping[str, object]]]:
    declaration = packet.declaration
    details = {name: as_cell(getattr(packet, name)) for name in declaration.details}
    for name in declaration.tables:
        for row in getattr(packet, name):
            yield name, (details if name == declaration.lines else {}) | row.model_dump()
    yield from (("notes", {NOTE: note.text}) for note in packet.notes)
