"""Reads a file of documents and labels as the packets and the key of a set."""

import csv
import io
import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ..core.cells import choice
from ..core.errors import InputError, ReconError
from ..core.kit import Kit
from ..core.models import Json
from ..core.slots import slots_of
from ..formats import files

MAX_BYTES = 200_000_000


class Fields(NamedTuple):
    """What the file calls each part of a record."""

    id: str | None
    text: str
    label: str


def _records(path: Path) -> Iterator[object]:
    text, suffix = files.read_typed(path, MAX_BYTES), path.suffix.lower()
    if suffix == ".csv":
        csv.field_size_limit(files.MAX_PACKET_BYTES)
        yield from (row for row in csv.DictReader(io.StringIO(text)) if any(row.values()))
    elif suffix == ".json":
        yield from json.loads(text)
    else:
        yield from (json.loads(line) for line in text.split("\n") if line.strip())


def _field(record: object, name: str) -> object:
    if not isinstance(record, dict) or record.get(name) in (None, ""):
        has = ", ".join(map(str, record)) if isinstance(record, dict) else "no fields"
        raise ValueError(f"it has no {name!r} (it has {has})")
    return record[name]


def _lines(kit: Kit, label: object) -> list[Json]:
    """A label is one decision, or a decision for each of the kit's checks."""
    labels = label if isinstance(label, dict) else dict.fromkeys(kit.checks[:1], label)
    if labels.keys() != set(kit.checks):
        raise ValueError(f"its label must decide each of: {', '.join(kit.checks)}")
    decisions = dict.fromkeys(slots_of(kit.answer)["decision"].choices, "")
    return [{"id": name, "decision": choice(str(labels[name]), decisions)} for name in kit.checks]


def read_dataset(kit: Kit, path: Path, fields: Fields) -> tuple[dict[str, str], str]:
    """Each packet's text by its id, and the key."""
    if not kit.checks:
        raise ReconError(f"{kit.name} has no fixed checks, so it takes no file of documents")
    texts: dict[str, str] = {}
    rows = []
    with files.reading(path):
        for number, record in enumerate(_records(path), 1):
            try:
                name = str(_field(record, fields.id) if fields.id else number)
                if name in texts:
                    raise ValueError(f"its id {name} comes twice")
                texts[name] = str(_field(record, fields.text))
                lines = _lines(kit, _field(record, fields.label))
            except ValueError as error:
                raise InputError(f"record {number}: {error}") from None
            rows.append(json.dumps({"format": files.FORMAT, "packet": name, "lines": lines}) + "\n")
        if not texts:
            raise InputError("it has no records")
    return texts, "".join(rows)
