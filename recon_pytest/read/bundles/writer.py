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
    """Yields each row of a packet with its table's name. Each line repeats the packet's details."""
    declared = kit.declared
    stated = packet.tabulated()
    details = {slot.heading: as_cell(stated.get(name)) for name, slot in declared.details.items()}
    for name, table in declared.tables.items():
        headings = {slot.name: slot.heading for slot in declared.columns(name)} | {NOTE: NOTE}
        table_name = table.form.name or name  # A kit may give the file another name than the field.
        for row in stated.get(name, ()):
            cells: Json = dict(details) if name == declared.lines else {}
            for field, heading in headings.items():
                if row.get(field) is not None:
                    cells[heading] = row[field]
            yield table_name, cells
    declares_notes = any(table.form.name == "notes" for table in declared.tables.values())
    if not declares_notes:
        for note in packet.notes:
            yield "notes", {NOTE: note.text}


def _tables(kit: Kit, packets: Iterable[Packet]) -> dict[str, list[Json]]:
    """Returns the rows of all the packets, by table."""
    key = tables_of(kit).key
    tables: defaultdict[str, list[Json]] = defaultdict(list)
    for packet in packets:
        for table, row in _rows(kit, packet):
            tables[table].append({key: packet.id, **row})
    return tables


def _filled_columns(rows: list[Json]) -> list[str]:
    columns = {}
    for row in rows:
        for column, cell in row.items():
            if cell != "":
                columns[column] = True
    return list(columns)


def written(kit: Kit, packets: Iterable[Packet]) -> dict[str, list[dict[str, str]]]:
    """Returns the packets' rows by table, with each cell as text."""
    tables: dict[str, list[dict[str, str]]] = {}
    for name, rows in _tables(kit, packets).items():
        columns = _filled_columns(rows)
        tables[name] = []
        for row in rows:
            tables[name].append({column: as_cell(row.get(column)) for column in columns})
    return tables


def write_bundle(kit: Kit, packets: Iterable[Packet], folder: Path) -> None:
    if folder.exists() and any(folder.iterdir()):
        raise ReconError(f"{folder} is not empty")
    packets = list(packets)
    texts = {}
    for name, rows in _tables(kit, packets).items():
        columns = _filled_columns(rows)
        lines = []
        for row in rows:
            lines.append([_cell(row.get(column)) for column in columns])
        texts[folder / f"{name}.csv"] = csv_text([columns, *lines])
    if settings := settings_for(kit, packets):
        texts[folder / SETTINGS_FILE] = settings
    files.write_all(texts)


def settings_for(kit: Kit, packets: Iterable[Packet]) -> str:
    """Return the text of a recon.toml that accepts every remark in the packets' rows.

    A name such as `DDT (sum)` raises no question in a packet's text, so the bundle must raise none.
    """
    tables = {table.name: table for table in tables_of(kit).tables}
    accepted = {}
    for table, rows in _tables(kit, packets).items():
        for column, slot in tables[table].slot_of.items():
            if slot.type is not str:
                continue
            for name in dict.fromkeys(as_cell(row.get(column)) for row in rows):
                if gist := remark_in(name, slot.column):
                    accepted[remark(column, name, gist).key] = IGNORE
    return tomlkit.dumps({"leftovers": accepted}) if accepted else ""


def _cell(value: object) -> object:
    """Turn a value into text, unless it is a Decimal: as text, `-1` is escaped like a formula."""
    return value if isinstance(value, Decimal) else as_cell(value)
