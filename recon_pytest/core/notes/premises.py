"""What a packet's decision rests on. It follows from the kit's declaration, and nothing else."""

from collections.abc import Collection
from functools import cache
from typing import NamedTuple

from ..cells import as_cell
from ..kit import Kit
from ..models import Json
from ..packets import Packet
from ..slots import Slot
from ..values import squashed

NOT_GIVEN = "not given"


class Premise(NamedTuple):
    table: str | None
    """None for a detail of the whole packet."""
    slot: Slot


def _own_tables(kit: Kit) -> list[str]:
    """A packet that its kit builds holds what the shared tables come to, and not their rows."""
    tables = kit.declared.tables.items()
    own = (name for name, table in tables if not (kit.build and table.shared) and table.form.listed)
    return [name for name in own if not kit.withholds(name)]


@cache
def premises_of(kit: Kit) -> dict[str, Premise]:
    """By name. Where an earlier premise has a column's name, it is `table.column`."""
    found = {slot.heading: Premise(None, slot) for slot in kit.declared.details.values()}
    for table in _own_tables(kit):
        for slot in (slot for slot in kit.declared.columns(table) if slot.column.premise):
            name = f"{table}.{slot.heading}" if slot.heading in found else slot.heading
            found[name] = Premise(table, slot)
    return {name: each for name, each in found.items() if not kit.withholds(each.slot.name)}


def premise_named(kit: Kit, name: str) -> tuple[str, Premise]:
    for known, premise in premises_of(kit).items():
        if squashed(name) in (squashed(known), squashed(f"{premise.table}.{premise.slot.heading}")):
            return known, premise
    raise ValueError(f"{name[:60]!r} is none of: {', '.join(premises_of(kit))}")


def shown(kit: Kit, packet: Packet) -> str:
    """Every premise with its value, for a reader of notes."""
    if not kit.declared.tables:
        return f"File {packet.id}, with the lines {', '.join(packet.line_ids())}."
    stated, premises = packet.tabulated(), premises_of(kit).values()
    details = {each.slot.heading: stated.get(each.slot.name) for each in premises if not each.table}
    listed = [f"{name} {as_cell(value) or NOT_GIVEN}" for name, value in details.items()]
    lines = [f"File {packet.id}. The decision rests on: {'; '.join(listed) or 'these tables'}."]
    for table in _own_tables(kit):
        slots = [each.slot for each in premises if each.table == table]
        lines += _table(table, slots, stated.get(table, []), details)
    return "\n".join(lines)


def _table(name: str, slots: list[Slot], rows: list[Json], details: Collection[str]) -> list[str]:
    """A column that is the same in every row is given once."""
    if not rows:
        return [f"{name} ({', '.join(slot.heading for slot in slots)}): {NOT_GIVEN}."]
    columns = {"line": [row["line"] for row in rows]} if "line" in rows[0] else {}
    alike, empty = [], []
    for slot in slots:
        cells = [as_cell(row.get(slot.name)).replace("|", "/") for row in rows]
        is_uniform = len(set(cells)) == 1
        if is_uniform and slot.heading in details:
            continue
        if not any(cells):
            empty.append(slot.heading)
        elif is_uniform and rows[1:]:
            alike.append(f"{slot.heading} {cells[0]}")
        else:
            columns[slot.heading] = cells
    remarks = {"in every row": alike, NOT_GIVEN: empty}
    said = "; ".join(f"{what}: {', '.join(each)}" for what, each in remarks.items() if each)
    title = f"{name} ({said}):" if said else f"{name}:"
    return [title, "|".join(columns), *map("|".join, zip(*columns.values(), strict=True))]
