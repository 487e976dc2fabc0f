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
"""The rows of each table, by the name of its file."""
_BY_TYPE: dict[object, Sequence[str]] = {
    date: ("2026-09-14", "2026-09-10", "2026-09-18"),
    Decimal: ("3", "1", "7.5"),
    int: ("3", "7", "0"),
    bool: ("yes", "no"),
    str: ("Amber", "Basil"),
}


def cells_for(slot: Slot) -> Sequence[str]:
    """Returns the cells to draw from. They are few, so that rows of two tables often match."""
    if slot.column.examples:
        return slot.column.examples
    if slot.column.read:  # The kit reads this column itself, so its type suggests no valid cell.
        return ()
    if slot.choices:
        return slot.choices
    if slot.is_share:
        return ("50%", "100%")
    return _BY_TYPE.get(slot.type, ())


@st.composite
def _rows(draw: st.DrawFn, slots: Sequence[Slot], table: Table, count: int) -> Rows:
    rows: Rows = [{} for _ in range(count)]
    for slot in slots:
        cells = cells_for(slot)
        if not cells:
            continue
        is_needed = slot.heading in table.required or slot.column.examples
        if not is_needed:
            throw_of_a_die = draw(st.integers(0, 5))
            if throw_of_a_die < 5:  # An optional column is included only one time in six.
                continue
        # A column's first cell is drawn most often, which makes a packet that is near to clearing.
        first = cells[0]
        weighted = st.sampled_from([first, first, first, *cells])
        for index, row in enumerate(rows):
            if slot.is_key:
                row[slot.heading] = cells[index % len(cells)]
            else:
                row[slot.heading] = draw(weighted)
    return rows


@st.composite
def _declared(draw: st.DrawFn, kit: Kit) -> Tables:
    """Draws one packet, with each table that is needed or that the kit gives examples for."""
    tables = tables_of(kit)
    drawn = {}
    for table in tables.tables:
        if not table.declared_as:  # It is a built-in table, such as the table of notes.
            continue
        is_main = table is tables.main
        is_needed = is_main or kit.declared.tables[table.declared_as].required
        if not (is_needed or any(slot.column.examples for slot in table.slots)):
            continue
        in_every_row = {} if table.is_shared else {tables.key: PACKET}
        if is_main:
            (details,) = draw(_rows(table.details, table, 1))
            in_every_row |= details
        count = draw(st.integers(1, MOST_ROWS))
        distinct = {repr(row): row for row in draw(_rows(table.slots, table, count))}
        drawn[table.name] = [row | in_every_row for row in distinct.values()]
    return drawn


def bundles(kit: Kit, packets: Sequence[Packet]) -> st.SearchStrategy[Tables]:
    """Draws a bundle from the kit's declaration, or writes one of these packets as a bundle."""
    if not packets:
        return _declared(kit)
    return _declared(kit) | st.sampled_from(packets).map(lambda packet: written(kit, [packet]))
