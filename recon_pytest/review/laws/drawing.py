"""Small bundles, drawn from a kit's declared tables or cut from its sets."""

from collections.abc import Sequence
from datetime import date
from decimal import Decimal

from hypothesis import strategies as st

from ...core.kit import Kit
from ...core.packets import Packet
from ...core.slots import Slot
from ...read.bundles.tables import Table, tables_of
from ...read.bundles.writer import written

PACKET = "P-1"
MOST_ROWS = 2
Rows = list[dict[str, str]]
Tables = dict[str, Rows]
"""By the name of its file."""
_BY_TYPE: dict[object, Sequence[str]] = {
    date: ("2026-09-14", "2026-09-10", "2026-09-18"),
    Decimal: ("3", "1", "7.5"),
    int: ("3", "7", "0"),
    bool: ("yes", "no"),
    str: ("Amber", "Basil"),
}


def cells_for(slot: Slot) -> Sequence[str]:
    """Few, so that the rows of one table often match those of another."""
    if slot.column.examples or slot.column.read:
        return slot.column.examples
    return slot.choices or (("50%", "100%") if slot.is_share else _BY_TYPE.get(slot.type, ()))


@st.composite
def _cells(draw: st.DrawFn, slots: Sequence[Slot], table: Table, count: int) -> Rows:
    """A value is more often a column's first, which makes a packet that is near to clearing."""
    rows: Rows = [{} for _ in range(count)]
    for slot in (slot for slot in slots if cells_for(slot)):
        cells = cells_for(slot)
        is_needed = slot.heading in table.required or slot.column.examples
        if is_needed or draw(st.integers(0, 5)) == 5:
            usual = st.sampled_from([*[cells[0]] * 3, *cells])
            for index, row in enumerate(rows):
                row[slot.heading] = cells[index % len(cells)] if slot.is_key else draw(usual)
    return rows


@st.composite
def _declared(draw: st.DrawFn, kit: Kit) -> Tables:
    tables, drawn = tables_of(kit), {}
    for table in (table for table in tables.tables if table.declared_as):
        is_main = table is tables.main
        is_usual = is_main or kit.declared.tables[table.declared_as].required
        if is_usual or any(slot.column.examples for slot in table.slots):
            details = draw(_cells(table.details, table, 1))[0] if is_main else {}
            about = details if table.is_shared else {tables.key: PACKET, **details}
            rows = draw(_cells(table.slots, table, draw(st.integers(1, MOST_ROWS))))
            distinct = {repr(row): row | about for row in rows}
            drawn[table.name] = list(distinct.values())
    return drawn


def bundles(kit: Kit, packets: Sequence[Packet]) -> st.SearchStrategy[Tables]:
    cut = st.sampled_from(packets).map(lambda packet: written(kit, [packet])) if packets else None
    return _declared(kit) if cut is None else _declared(kit) | cut
