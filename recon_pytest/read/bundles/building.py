"""Makes a packet from a bundle's rows, by its kit's declaration."""

import operator
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeVar, cast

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
from ...core.slots import Slot
from ..containers.sheets import shown
from .rows import TableRow
from .tables import Table, tables_of

T = TypeVar("T")
ByTable = Mapping[str, Sequence[TableRow]]
Edit = Callable[[Json, BundleContext], None]
"""Changes a packet's declared fields before it is built."""
_LISTS_OF_EVERY_PACKET = [
    name for name, info in Packet.model_fields.items() if info.default_factory is list
]


@dataclass
class Request:
    """A question that a kit wants `recon map` to ask, because recon.toml lacks a setting."""

    question: str
    options: dict[str, str]
    """Each answer, with its explanation."""
    packets: set[str] = field(default_factory=set)
    """The ids of the packets for which the kit asked the question."""


class _Call(NamedTuple):
    """The arguments and the result of one call of a function."""

    arguments: tuple[object, ...]
    result: Any


def typed_row(kind: type[Row], row: TableRow) -> Row:
    """Reads every cell of a row into its declared type. Raises InputError for a bad cell."""
    fields = {}
    for slot, position, values_by_cell in row.layout.given_fields(kind):
        if slot.many:  # It is read from several cells.
            fields[slot.name] = row.value(slot)
            continue
        # A field with no position is the same in every row, so its value is cached under "".
        cell = "" if position is None else row.cells[position]
        if cell not in values_by_cell:  # Each distinct cell of a column is parsed only once.
            values_by_cell[cell] = row.value(slot)
        fields[slot.name] = values_by_cell[cell]
    try:
        return with_source(kind.model_validate(fields), row)
    except ValidationError as error:
        raise row.error(None, explain(error)) from None


def lazy_row(kind: type[Row], row: TableRow) -> Row:
    """Return a row of a kit's type whose cells are read only when a field is first asked for."""
    return with_source(kind.__new__(kind), row)


def detail(slot: Slot, rows: Iterable[TableRow]) -> object:
    """Returns what a packet's rows say of the whole packet, or None if they say nothing.

    The rows must agree, unless the detail may have many values.
    """
    column = slot.heading
    distinct_cells = {}
    for row in rows:
        if column in row.layout.given:
            distinct_cells[row.layout, row.cell(column)] = row

    values: list[object] = []
    spellings = set()
    for (_, cell), row in distinct_cells.items():
        value = row.stated(slot, cell)
        if value is None:
            continue
        spelling = as_cell(value).lower()
        if spelling in spellings:
            continue
        if values and not slot.many:
            cause = f"{as_cell(value)} differs from {as_cell(values[0])}"
            raise row.error(column, f"{cause} in an earlier row of its packet")
        spellings.add(spelling)
        values.append(value)
    if not values:
        return None
    return values if slot.many else values[0]


class Builder:
    """Builds the packets of one bundle, and is their `BundleContext`."""

    def __init__(
        self,
        kit: Kit,
        settings: BundleSettings,
        shared: ByTable,
        every_row: ByTable,
        columns: Mapping[str, set[str]],
    ) -> None:
        """`shared` has the rows that serve every packet. `columns` are those of each table."""
        self.kit = kit
        self.settings = settings
        self.asked: dict[tuple[str, ...], Request] = {}
        """Each setting that the kit has asked for, by its keys."""
        self.used_in_last_build: dict[TableRow, None] = {}
        """The shared rows from which the latest packet was built. Each `build` starts it afresh."""
        self._every_row = every_row
        self._columns = columns
        self._tables = [table for table in tables_of(kit).tables if table.declared_as]
        self._shared: dict[str, list[Row]] = {}
        for table in self._tables:
            if table.name in shared:
                kind = self._row_type(table)
                self._shared[table.declared_as] = [
                    lazy_row(kind, row) for row in shared[table.name]
                ]
        self._last_calls: dict[object, _Call] = {}
        """The last call of each function that was given to `once`."""
        self._building = ""
        """The id of the packet that is being built."""
        self._outlines: dict[str, Json] = {}
        """The results of `_outline` that `parts` has got, by packet, for `build` to use again."""
        self._checked: set[Source] = set()
        """The shared rows whose cells have all been read without an error."""

    def _row_type(self, table: Table) -> type[Row]:
        return self.kit.declared.row_type(table.declared_as)

    # Kits call the next five methods. `BundleContext` describes them.

    def has(self, table: str, column: str | None = None) -> bool:
        return table in self._columns and (column is None or column in self._columns[table])

    def use(self, shared: Iterable[Row]) -> None:
        for row in shared:
            source = source_of(row)
            if not isinstance(source, TableRow):
                continue
            self.used_in_last_build[source] = None
            if source not in self._checked:
                typed_row(type(row), source)  # A bad cell refuses the packets that use its row.
                self._checked.add(source)

    def once(self, make: Callable[..., T], *arguments: object) -> T:
        if make in self._last_calls:
            last_arguments, last_result = self._last_calls[make]
            if all(map(operator.is_, last_arguments, arguments)):
                return cast(T, last_result)
        result = make(*arguments)
        self._last_calls[make] = _Call(arguments, result)
        return result

    def texts(self, table: str, column: str, filled: str | None = None) -> set[str]:
        rows = self._every_row.get(table, ())
        must_be_filled = filled or column
        return {shown(row.cell(column)) for row in rows if row.cell(must_be_filled) != ""}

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
            likely_answers = dict.fromkeys(near, "")  # These come with no explanation.
            self.asked[keys] = Request(question, likely_answers | dict(options or {}))
        self.asked[keys].packets.add(self._building)

    # Building

    @cached_property
    def _tables_giving(self) -> dict[Slot, list[str]]:
        """For each detail, the tables of this bundle that give it."""
        giving: dict[Slot, list[str]] = {}
        for slot in self.kit.declared.details.values():
            giving[slot] = []
            for table in tables_of(self.kit).tables:
                if slot in table.details and self.has(table.name, slot.heading):
                    giving[slot].append(table.name)
        return giving

    def _outline(self, name: str, rows: ByTable) -> Json:
        """Returns all of a packet's fields, except for the tables of its own rows."""
        fields: Json = {"id": name, **self._shared}
        for slot, tables in self._tables_giving.items():
            giving: list[TableRow] = []
            for table in tables:
                giving += rows.get(table, ())
            value = detail(slot, giving) if giving else None
            if value is None:
                value = self._absent_detail(slot, rows)
            fields[slot.name] = value
        if settings_slot := self.kit.declared.settings:
            fields[settings_slot.name] = self.settings
        return fields

    def _absent_detail(self, slot: Slot, rows: ByTable) -> object:
        """Return an empty value for a detail that no row gives. Raise InputError if it is needed.

        A required detail may be absent only from a PDF, and only if no decision depends on it.
        """
        if not slot.required:
            return slot.empty()
        main_table = self._tables[0]
        first_line = rows.get(main_table.name, ())[0]
        may_be_absent = slot.heading in first_line.layout.segment.sheet.spared
        if not may_be_absent:
            raise first_line.error(slot.heading, "it is empty")
        return [] if slot.many else ""

    def parts(self, name: str, rows: ByTable) -> Mapping[str, Json]:
        """Ask the kit whether to split a packet, as a lot for two markets is split.

        Return each part's own details by the part's id, or no parts if the packet stays whole.
        """
        assert self.kit.packet
        never_splits = self.kit.packet.parts is Packet.parts
        if never_splits:
            return {}
        outline = self._outline(name, rows)
        self._outlines[name] = outline
        return self._as_declared(outline).parts(self)

    def build(self, name: str, rows: ByTable, part: Json, edit: Edit | None = None) -> Packet:
        """Make a packet of its rows. `part` has the details that `parts` gave it.

        A kit may have a `build` function of its own, which is given every shared row and picks from
        them. For a kit with no such function, only the shared rows that the packet needs are added.
        """
        kit = self.kit
        assert kit.packet
        self.used_in_last_build = {}
        self._building = name
        outline = self._outlines.pop(name, None) or self._outline(name, rows)
        fields = outline | part
        for table in self._tables:
            table_rows = fields.get(table.declared_as, []) if kit.build else []
            if packet_rows := rows.get(table.name):
                kind = self._row_type(table)
                # Only a packet with rows of its own gets a new list. The other packets keep the
                # very same list of shared rows, which `once` recognises by its identity.
                table_rows = table_rows + [typed_row(kind, row) for row in packet_rows]
            fields[table.declared_as] = table_rows
        if not kit.build:
            self._add_needed(fields)
        if edit:
            edit(fields, self)
        if not kit.build:
            return assembled(kit, fields)
        packet: Packet = kit.build(self._as_declared(fields), self)
        return packet

    def _as_declared(self, fields: Json) -> Packet:
        """Put fields in the kit's declared class, without validating their values again."""
        assert self.kit.packet
        # `model_construct` is slow to make a default, as it inspects the factory's signature.
        empty_lists: Json = {name: [] for name in _LISTS_OF_EVERY_PACKET}
        return self.kit.packet.model_construct(**(empty_lists | fields))

    def _add_needed(self, fields: Json) -> None:
        """Add the shared rows that the packet's own rows refer to.

        If no field can refer to a shared table's rows, all the rows of that table are added.
        """
        declared = self.kit.declared
        referable: set[object] = set()
        keys_by_type = defaultdict(set)
        for table in declared.tables:
            referable.update(slot.refers_to for slot in declared.columns(table))
            for row in fields[table]:
                for target, key in references(row):
                    keys_by_type[target].add(key.casefold())
        for table, shared in self._shared.items():
            kind = declared.row_type(table)
            needed = shared
            if kind in referable:
                needed = []
                for key in sorted(keys_by_type[kind]):
                    needed += self._by_key[table].get(key, ())
            self.use(needed)
            fields[table] += [typed_row(kind, cast(TableRow, source_of(row))) for row in needed]

    @cached_property
    def _by_key(self) -> dict[str, dict[str, list[Row]]]:
        """For each shared table, its rows by their ids."""
        by_key: dict[str, dict[str, list[Row]]] = {}
        for table, rows in self._shared.items():
            by_key[table] = {}
            for row in rows:
                by_key[table].setdefault(id_of(row).casefold(), []).append(row)
        return by_key
