"""Makes a packet from a bundle's rows, by its kit's declaration."""

import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import chain
from typing import Any, TypeVar, cast

from pydantic import ValidationError

from ...core.cells import as_cell
from ...core.declaration import id_of, references
from ...core.errors import explain
from ...core.kit import Kit
from ...core.layout.declared import assembled
from ...core.models import Json, with_source
from ...core.packets import BundleContext, Packet
from ...core.rows import Row, Source, source_of
from ...core.settings import BundleSettings
from ...core.slots import Slot, slots_of
from ..containers.sheets import Cell, shown
from .rows import Layout, TableRow
from .tables import Table, tables_of

T = TypeVar("T")
ByTable = Mapping[str, Sequence[TableRow]]
Edit = Callable[[Json, BundleContext], None]
"""Changes a packet's declared fields before it is built."""


@dataclass
class Request:
    """A kit's request for a setting."""

    question: str
    options: dict[str, str]
    """Each answer, with its explanation."""
    packets: set[str] = field(default_factory=set)
    """The packets that wait for the answer."""


def typed(kind: type[Row], row: TableRow) -> Row:
    fields, cells = {}, row.cells
    for slot, position, known in _given(kind, row.layout):
        # A large table has few distinct cells, so most have been read before.
        value = None if position is None else known.get(cells[position])
        fields[slot.name] = row.value(slot) if value is None else value
    try:
        return with_source(kind.model_validate(fields), row)
    except ValidationError as error:
        raise row.error(None, explain(error)) from None


@lru_cache(maxsize=256)
def _given(kind: type[Row], layout: Layout) -> list[tuple[Slot, int | None, dict[Cell, object]]]:
    """Each field that the table gives, with its one position and the values that it has had."""
    slots = (slot for slot in slots_of(kind).values() if slot.heading in layout.given)
    return [
        (slot, None if slot.many else layout.positions.get(slot.heading), layout.known[slot])
        for slot in slots
    ]


def unread(kind: type[Row], row: TableRow) -> Row:
    """A row whose cells are read only when they are asked for."""
    return with_source(kind.__new__(kind), row)


def detail(slot: Slot, rows: Iterable[TableRow]) -> object:
    """What a packet's rows say of the whole packet. They must agree, unless it may have many."""
    filled = (row for row in rows if slot.heading in row.layout.given)
    distinct = {(row.layout, row.cell(slot.heading)): row for row in filled}
    found: dict[str, object] = {}
    for (_, cell), row in distinct.items():
        if (value := row.stated(slot, cell)) is not None:
            if len(distinct) == 1:
                return [value] if slot.many else value
            first = next(iter(found.values()), value)
            found.setdefault(as_cell(value).lower(), value)
            if len(found) > 1 and not slot.many:
                cause = f"{as_cell(value)} differs from {as_cell(first)}"
                raise row.error(slot.heading, f"{cause} in an earlier row of its packet")
    return (list(found.values()) or None) if slot.many else next(iter(found.values()), None)


class Builder:
    """Builds the packets of one bundle, and is their `BundleContext`."""

    def __init__(
        self, kit: Kit, settings: BundleSettings, shared: ByTable, every_row: ByTable
    ) -> None:
        self.kit, self.settings, self._every_row = kit, settings, every_row
        self._tables = [table for table in tables_of(kit).tables if table.declared_as]
        self._shared = {
            table.declared_as: [unread(self._row_type(table), row) for row in shared[table.name]]
            for table in self._tables
            if table.name in shared
        }
        self._made: dict[object, tuple[tuple[object, ...], Any]] = {}
        self._building = ""
        self._outlines: dict[str, Json] = {}
        """Of the packets whose parts are known, until they are built."""
        self.asked: dict[tuple[str, ...], Request] = {}
        """Each setting that the kit has asked for, by its keys."""
        self._checked: set[Source] = set()
        self.columns: Mapping[str, set[str]] = {}
        self.used: dict[TableRow, None] = {}
        """The shared rows that the last packet rests on."""

    def _row_type(self, table: Table) -> type[Row]:
        return self.kit.declared.row_type(table.declared_as)

    def has(self, table: str, column: str | None = None) -> bool:
        return table in self.columns and (column is None or column in self.columns[table])

    def use(self, shared: Iterable[Row]) -> None:
        for row in shared:
            if isinstance(source := source_of(row), TableRow):
                self.used[source] = None
                if source not in self._checked:
                    typed(type(row), source)
                    self._checked.add(source)

    def once(self, make: Callable[..., T], *arguments: object) -> T:
        last = self._made.get(make)
        if not (last and all(map(operator.is_, last[0], arguments))):
            last = self._made[make] = arguments, make(*arguments)
        return cast(T, last[1])

    def texts(self, table: str, column: str, filled: str | None = None) -> set[str]:
        rows = self._every_row.get(table, ())
        return {shown(row.cell(column)) for row in rows if row.cell(filled or column) != ""}

    def ask(
        self,
        setting: Sequence[str],
        near: Sequence[str] = (),
        *,
        question: str = "",
        options: Mapping[str, str] | None = None,
    ) -> None:
        keys = tuple(setting)
        if keys not in self.asked:
            self.asked[keys] = Request(question, dict.fromkeys(near, "") | dict(options or {}))
        self.asked[keys].packets.add(self._building)

    @cached_property
    def _giving(self) -> dict[Slot, list[str]]:
        """For each detail, the tables of this bundle that give it."""
        return {
            slot: [
                table.name
                for table in tables_of(self.kit).tables
                if slot in table.details and self.has(table.name, slot.heading)
            ]
            for slot in self.kit.declared.details.values()
        }

    def _outline(self, name: str, own: ByTable) -> Json:
        """A packet's fields, but for its own rows."""
        declared, lines = self.kit.declared, own.get(self._tables[0].name, ())
        fields: Json = {"id": name, **self._shared}
        for slot, giving in self._giving.items():
            value = (
                detail(slot, chain(*(own.get(table, ()) for table in giving))) if giving else None
            )
            if value is None and slot.required:
                if slot.heading not in lines[0].layout.segment.sheet.spared:
                    raise lines[0].error(slot.heading, "it is empty")
                value = [] if slot.many else ""
            fields[slot.name] = slot.empty() if value is None else value
        return fields | ({declared.settings.name: self.settings} if declared.settings else {})

    def parts(self, name: str, own: ByTable) -> Mapping[str, Json]:
        assert self.kit.packet
        if self.kit.packet.parts is Packet.parts:
            return {}
        outline = self._outlines[name] = self._outline(name, own)
        return self.kit.packet.model_construct(**outline).parts(self)

    def build(self, name: str, own: ByTable, part: Json, edit: Edit | None = None) -> Packet:
        kit, self.used, self._building = self.kit, {}, name
        assert kit.packet
        fields = (self._outlines.pop(name, None) or self._outline(name, own)) | part
        for table in self._tables:
            rows = [typed(self._row_type(table), row) for row in own.get(table.name, ())]
            shared = fields.get(table.declared_as, []) if kit.build else []
            fields[table.declared_as] = shared + rows if rows else shared
        if not kit.build:
            self._add_needed(fields)
        if edit:
            edit(fields, self)
        if not kit.build:
            return assembled(kit, fields)
        packet: Packet = kit.build(kit.packet.model_construct(**fields), self)
        return packet

    def _add_needed(self, fields: Json) -> None:
        """The shared rows that the packet refers to, or all of a table if no field could."""
        declared = self.kit.declared
        named = {
            each for name in declared.tables for row in fields[name] for each in references(row)
        }
        targets = {slot.refers_to for name in declared.tables for slot in declared.columns(name)}
        for name, rows in self._shared.items():
            kind = declared.row_type(name)
            if kind in targets:
                keys = sorted({key.casefold() for target, key in named if target is kind})
                rows = [row for key in keys for row in self._by_key[name].get(key, ())]
            self.use(rows)
            fields[name] += (typed(kind, cast(TableRow, source_of(row))) for row in rows)

    @cached_property
    def _by_key(self) -> dict[str, dict[str, list[Row]]]:
        found: dict[str, dict[str, list[Row]]] = {name: {} for name in self._shared}
        for name, rows in self._shared.items():
            for row in rows:
                found[name].setdefault(id_of(row).casefold(), []).append(row)
        return found
