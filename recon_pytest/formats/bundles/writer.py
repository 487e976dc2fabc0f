"""Writes packets as a bundle of CSV files."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from ...core.errors import ReconError
from ...core.models import Packet
from ...core.tables import Tables
from ...core.text import csv_text
from .. import files


def write_bundle(spec: Tables, packets: Iterable[Packet], folder: Path) -> None:
    if folder.exists() and any(folder.iterdir()):
        raise ReconError(f"{folder} is not empty")
    assert spec.rows_of
    tables: defaultdict[str, list[dict[str, object]]] = defaultdict(list)
    for packet in packets:
        for table, row in spec.rows_of(packet):
            tables[table].append({spec.key: packet.id, **row})
    for name, rows in tables.items():
        columns = list(dict.fromkeys(column for row in rows for column in row))
        files.write_text(
            folder / f"{name}.csv",
            csv_text([columns, *([row.get(c) for c in columns] for row in rows)]),
        )
