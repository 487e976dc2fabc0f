"""Reads a file of documents and labels as the packets and the key of a set."""

import csv
import io
import json
import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ...core import files
from ...core.cells import choice
from ...core.errors import InputError, ReconError
from ...core.kit import Kit
from ...core.layout.packets import parse
from ...core.models import Json
from ...core.packets import Packet
from ...core.slots import slots_of
from ...core.text import tidy
from ...core.values import heading_key
from ...read.attachments import attached, is_attachment
from ...read.containers import letters
from ...read.sources import load_file

MAX_BYTES, MOST_TITLE_ROWS = 200_000_000, 20
_A_PATH = re.compile(r"[^\n]{1,500}(\.\w+)")


class Fields(NamedTuple):
    """What the file calls each part of a record."""

    id: str | None
    text: str
    label: str


class Dataset(NamedTuple):
    packets: dict[str, Packet]
    key: str
    files: list[Path]
    """All that it was read from."""


def _records(path: Path, label: str) -> Iterator[object]:
    text, suffix = files.read_typed(path, MAX_BYTES), path.suffix.lower()
    if suffix == ".csv":
        csv.field_size_limit(files.MAX_PACKET_BYTES)
        yield from _csv_records(text, label)
    elif suffix == ".json":
        yield from json.loads(text)
    else:
        for number, line in enumerate(text.split("\n"), 1):
            with files.reading(path, number):
                record = json.loads(line.strip() or "null")
            if record is not None:
                yield record


def _csv_records(text: str, label: str) -> Iterator[Json]:
    """Its header is the first row that names the labels, with whichever separator gives that."""
    for separator in ",;\t|":
        rows = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        starts = islice(rows, MOST_TITLE_ROWS)
        header = next((row for row in starts if heading_key(label) in map(heading_key, row)), None)
        if header:
            break
    else:
        raise InputError(f"no header row has {label!r}")
    for row in (row for row in rows if any(map(str.strip, row))):
        if any(row[len(header) :]):
            raise InputError("it has more cells than the header", rows.line_num)
        yield dict(zip(header, row, strict=False))


def _field(record: object, name: str) -> object:
    fields = record if isinstance(record, dict) else {}
    alike = (value for key, value in fields.items() if heading_key(key) == heading_key(name))
    value = fields.get(name, next(alike, None))
    if value is None or not str(value).strip():
        raise ValueError(f"it has no {name!r} (it has {', '.join(fields) or 'no fields'})")
    return value


def _document(kit: Kit, name: str, stated: object, read: list[Path]) -> Packet:
    """Its text, or the path of a file from the dataset's folder, which is added to `read`."""
    text = stated if isinstance(stated, str) else json.dumps(stated, indent=1, ensure_ascii=False)
    named = _A_PATH.fullmatch(text.strip())
    if not (named and named[1].lower() in (*letters.SUFFIXES, *files.ATTACHMENTS)):
        if len(text.encode()) > files.MAX_PACKET_BYTES:
            raise ValueError(f"its text is over the limit of {files.MAX_PACKET_BYTES / 1e6:g} MB")
        return parse(kit, text.replace("\r\n", "\n"), name)
    read.append(path := read[0].parent / named[0])
    if not path.is_file():
        raise ValueError(f"its document {path} is not there")
    packet = attached(kit, path, name) if is_attachment(path) else load_file(kit, path)
    return packet.changed(id=name)


def _refuse_a_stray_path(name: str, text: str, read: list[Path]) -> None:
    """A model would be paid to read the name of a file, and might guess right."""
    named = _A_PATH.fullmatch(text.strip())
    if not named:
        return
    is_there = os.path.isfile(read[0].parent / named[0])  # noqa: PTH113 (Path's raises on a long name)
    is_among_paths = len(read) > 1 and " " not in named[0]
    if is_there or is_among_paths:
        raise InputError(f"record {name}: {named[0]} is no text, PDF or image file that is there")


def _lines(kit: Kit, label: object) -> list[Json]:
    """A label is one decision, or a decision for each of the kit's checks."""
    labels = label if isinstance(label, dict) else dict.fromkeys(kit.checks[:1], label)
    if labels.keys() != set(kit.checks):
        raise ValueError(f"its label must decide each of: {', '.join(kit.checks)}")
    decisions = dict.fromkeys(slots_of(kit.answer)["decision"].choices, "")
    return [
        {"id": name, "decision": choice(tidy(str(labels[name])), decisions)} for name in kit.checks
    ]


def read_dataset(kit: Kit, path: Path, fields: Fields) -> Dataset:
    if not kit.checks:
        raise ReconError(f"{kit.name} has no fixed checks, so it takes no file of documents")
    if heading_key(fields.text) == heading_key(fields.label):
        raise ReconError("--text and --label name one field, which would send the model its key")
    packets: dict[str, Packet] = {}
    names, rows, read = set(), [], [path]
    with files.reading(path):
        for number, record in enumerate(_records(path, fields.label), 1):
            try:
                name = str(_field(record, fields.id) if fields.id else number).strip()
                if name.casefold() in names:
                    raise ValueError(f"its id {name} comes twice")
                packets[name] = _document(kit, name, _field(record, fields.text), read)
                lines = _lines(kit, _field(record, fields.label))
            except ValueError as error:
                raise InputError(f"record {number}: {error}") from None
            names.add(name.casefold())
            rows.append(json.dumps({"format": files.FORMAT, "packet": name, "lines": lines}) + "\n")
        if not packets:
            raise InputError("it has no records")
        for name, packet in packets.items():
            _refuse_a_stray_path(name, packet.text, read)
    return Dataset(packets, "".join(rows), read)
