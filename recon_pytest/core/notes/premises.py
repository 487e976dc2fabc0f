"""Finds a kit's premises, which are the details and columns that its decisions rest on."""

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
    """The table that has the column, or None for a detail of the whole packet."""
    slot: Slot


def _tables_with_premises(kit: Kit) -> list[str]:
    names = []
    for name, table in kit.declared.tables.items():
        # A packet that a kit's `build` makes keeps only what was looked up in a shared table, so
        # it has no rows of that table to show or correct.
        if kit.build and table.shared:
            continue
        is_short_enough_to_show = table.form.listed
        if is_short_enough_to_show and not kit.withholds(name):
            names.append(name)
    return names


@cache
def premises_of(kit: Kit) -> dict[str, Premise]:
    """Returns the kit's premises by name.

    A column is named `table.column` if an earlier premise already has its plain name.
    """
    premises = {}
    for slot in kit.declared.details.values():
        premises[slot.heading] = Premise(None, slot)
    for table in _tables_with_premises(kit):
        for slot in kit.declared.columns(table):
            if not slot.column.premise:
                continue
            name = slot.heading
            if name in premises:
                name = f"{table}.{name}"
            premises[name] = Premise(table, slot)

    for name, premise in list(premises.items()):
        if kit.withholds(premise.slot.name):
            del premises[name]
    return premises


def premise_named(kit: Kit, name: str) -> tuple[str, Premise]:
    """Finds a premise however its name is spelt, and returns it with its proper name."""
    wanted = squashed(name)
    for proper_name, premise in premises_of(kit).items():
        full_name = f"{premise.table}.{premise.slot.heading}"
        if wanted in (squashed(proper_name), squashed(full_name)):
            return proper_name, premise
    raise ValueError(f"{name[:60]!r} is none of: {', '.join(premises_of(kit))}")


def listing(kit: Kit, packet: Packet) -> str:
    """Lists every premise with its value, for the model that reads the notes."""
    if not kit.declared.tables:  # A kit that only parses text declares no premises.
        return f"File {packet.id}, with the lines {', '.join(packet.line_ids())}."
    stated = packet.tabulated()
    premises = premises_of(kit).values()

    details_by_heading = {}
    for premise in premises:
        if not premise.table:
            heading = premise.slot.heading
            value = as_cell(stated.get(premise.slot.name)) or NOT_GIVEN
            details_by_heading[heading] = f"{heading} {value}"
    rests_on = "; ".join(details_by_heading.values()) or "these tables"

    lines = [f"File {packet.id}. The decision rests on: {rests_on}."]
    for table in _tables_with_premises(kit):
        slots = [premise.slot for premise in premises if premise.table == table]
        lines += _table(table, slots, stated.get(table, []), details_by_heading.keys())
    return "\n".join(lines)


def _table(
    name: str, slots: list[Slot], rows: list[Json], detail_headings: Collection[str]
) -> list[str]:
    """Lays out a table. A column that is the same in every row is given once, in the title."""
    if not rows:
        headings = ", ".join(slot.heading for slot in slots)
        return [f"{name} ({headings}): {NOT_GIVEN}."]

    columns = {}
    if "line" in rows[0]:
        columns["line"] = [row["line"] for row in rows]
    uniform = []
    empty = []
    for slot in slots:
        cells = [as_cell(row.get(slot.name)).replace("|", "/") for row in rows]
        is_uniform = len(set(cells)) == 1
        if is_uniform and slot.heading in detail_headings:
            continue  # It has been shown as a detail of the packet.
        if not any(cells):
            empty.append(slot.heading)
        elif is_uniform and len(rows) > 1:
            uniform.append(f"{slot.heading} {cells[0]}")
        else:
            columns[slot.heading] = cells

    lines = [_title(name, uniform, empty), "|".join(columns)]
    for row_cells in zip(*columns.values(), strict=True):
        lines.append("|".join(row_cells))
    return lines


def _title(table: str, uniform: list[str], empty: list[str]) -> str:
    remarks = []
    if uniform:
        remarks.append(f"in every row: {', '.join(uniform)}")
    if empty:
        remarks.append(f"{NOT_GIVEN}: {', '.join(empty)}")
    if not remarks:
        return f"{table}:"
    return f"{table} ({'; '.join(remarks)}):"
