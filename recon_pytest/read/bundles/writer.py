"""Writes packets as a bundle of CSV files."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from decimal import Decimal
from pathlib import Path

import tomlkit

from ...core import files
from ...core.cells import as_cell
from ...core.errors import ReconError
from ...core.kit import Kit
from ...core.models import Json
from ...core.packets import Packet
from ...core.text import csv_text
from .headers import IGNORE
from .own_files import SETTINGS_FILE
from .remarks import remark, remark_in
from .tables import NOTE, tables_of


def _rows(kit: Kit, packet: Packet) -> Iterator[tuple[str, Json]]:
    declared, stated = kit.declared, packet.tabulated()
    details = {slot.heading: as_cell(stated.get(name)) for name, slot in declared.details.items()}
    for name, table in declared.tables.items():
        for row in stated.get(name, ()):
            cells = {slot.heading: row.get(slot.name) for slot in declared.columns(name)}
            cells[NOTE] = row.get(NOTE)
            cells = {column: cell for column, cell in cells.items() if cell is not None}
            yield table.form.name or name, (details if name == declared.lines else {}) | cells
    if all(table.form.name != "notes" for table in declared.tables.values()):
        yield from (("notes", {NOTE: note.text}) for note in packet.notes)


def _tables(kit: Kit, packets: Iterable[Packet]) -> Iterator[tuple[str, list[str], list[Json]]]:
    """Each table's name, the columns that it fills, and its rows."""
    key = tables_of(kit).key
    tables: defaultdict[str, list[Json]] = defaultdict(list)
    for packet in packets:
        for table, row in _rows(kit, packet):
            tables[table].append({key: packet.id, **row})
    for name, rows in tables.items():
        filled = dict.fromkeys(c for row in rows for c, cell in row.items() if cell != "")
        yield name, list(filled), rows


def written(kit: Kit, packets: Iterable[Packet]) -> dict[str, list[dict[str, str]]]:
    return {
        name: [{column: as_cell(row.get(column)) for column in filled} for row in rows]
        for name, filled, rows in _tables(kit, packets)
    }


def write_bundle(kit: Kit, packets: Iterable[Packet], folder: Path) -> None:
    if folder.exists() and any(folder.iterdir()):
        raise ReconError(f"{folder} is not empty")
    texts = {}
    packets = list(packets)
    for name, filled, rows in _tables(kit, packets):
        cells = ([_cell(row.get(column)) for column in filled] for row in rows)
        texts[folder / f"{name}.csv"] = csv_text([filled, *cells])
    if settings := settings_for(kit, packets):
        texts[folder / SETTINGS_FILE] = settings
    files.write_all(texts)


def settings_for(kit: Kit, packets: Iterable[Packet]) -> str:
    """A recon.toml that accepts the remarks in the packets' names, as their own text does."""
    tables = {table.name: table for table in tables_of(kit).tables}
    accepted = {}
    for table, _, rows in _tables(kit, packets):
        for column, slot in tables[table].slot_of.items():
            names = dict.fromkeys(as_cell(row.get(column)) for row in rows)
            for name in names if slot.type is str else ():
                if gist := remark_in(name, slot.column):
                    accepted[remark(column, name, gist).key] = IGNORE
    return tomlkit.dumps({"leftovers": accepted}) if accepted else ""


def _cell(value: object) -> object:
    return value if isinstance(value, Decimal) else as_cell(value)
