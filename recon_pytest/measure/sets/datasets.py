"""Reads a file of documents and labels as the packets and the key of a set."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ...core import files
from ...core.errors import InputError, ReconError, explain
from ...core.kit import Kit
from ...core.layout.packets import parse
from ...core.models import Json
from ...core.packets import Packet
from ...core.values import heading_key
from ...read.attachments import attached, is_attachment
from ...read.containers import letters
from ...read.documents import joined
from ...read.sources import load_file
from .records import Record, by_check, decision_reader, read_records, stated_in

_A_PATH = re.compile(r"[^\n]{1,500}(\.\w+)")


class Fields(NamedTuple):
    """What the file calls each part of a record."""

    id: str | None
    documents: Sequence[str]
    label: str


class Dataset:
    """All of a file's records. Reading it raises InputError for the first that is bad."""

    def __init__(self, kit: Kit, path: Path, fields: Fields) -> None:
        _check_fields(kit, fields)
        self._kit = kit
        self._path = path
        self._fields = fields
        self._decision = decision_reader(kit)
        self._folded_ids: set[str] = set()
        self._fields_with_paths: set[str] = set()
        self._documents: dict[str, dict[str, Packet]] = {}

        self.packets: dict[str, Packet] = {}
        self.key_rows: list[str] = []
        self.files = [path]
        """All that it was read from."""

        with files.reading(path):
            records = read_records(path, [*fields.documents, fields.label])
            for number, record in enumerate(records, 1):
                try:
                    self._add(record, number)
                except ValueError as error:
                    raise InputError(f"record {number}: {explain(error)}") from None
            if not self.packets:
                raise InputError("it has no records")
            for name, documents in self._documents.items():
                for field, document in documents.items():
                    self._refuse_a_stray_path(name, field, document.text)

    def _add(self, record: Record, number: int) -> None:
        fields = self._fields
        name = str(record.required(fields.id, "id") if fields.id else number).strip()
        if name.casefold() in self._folded_ids:
            raise ValueError(f"its id {name} comes twice")
        self._folded_ids.add(name.casefold())

        documents = {field: self._document(name, field, record) for field in fields.documents}
        self._documents[name] = documents
        if len(documents) == 1:
            (self.packets[name],) = documents.values()
        else:
            self.packets[name] = joined(self._kit, name, documents)

        others = [*fields.documents, *filter(None, [fields.id])]
        lines = self._lines(stated_in(self._kit, record, fields.label, others))
        row = {"format": files.FORMAT, "packet": name, "lines": lines}
        self.key_rows.append(json.dumps(row, ensure_ascii=False) + "\n")

    def _document(self, name: str, field: str, record: Record) -> Packet:
        """A field holds a document's text, or the path of its file from the dataset's folder."""
        text = record.required(field, "document")
        if not isinstance(text, str):
            text = json.dumps(text, indent=1, ensure_ascii=False)
        named = _A_PATH.fullmatch(text.strip())
        if not (named and named[1].lower() in (*letters.SUFFIXES, *files.ATTACHMENTS)):
            if len(text.encode()) > files.MAX_PACKET_BYTES:
                limit = f"{files.MAX_PACKET_BYTES / 1e6:g} MB"
                raise ValueError(f"its document {field!r} is over the limit of {limit}")
            return parse(self._kit, text.replace("\r\n", "\n").replace("\r", "\n"), name)

        path = self._path.parent / named[0]
        if not path.is_file():
            raise ValueError(f"its document {path} is not there")
        if not path.stat().st_size:
            raise ValueError(f"its document {path} is empty")
        self.files.append(path)
        self._fields_with_paths.add(field)
        if is_attachment(path):
            return attached(self._kit, path, name)
        return load_file(self._kit, path).changed(id=name)

    def _refuse_a_stray_path(self, name: str, field: str, text: str) -> None:
        """A model would be paid to read the name of a file, and might guess right."""
        named = _A_PATH.fullmatch(text.strip())
        if not named:
            return
        is_there = os.path.isfile(self._path.parent / named[0])  # noqa: PTH113 (Path's raises on a long name)
        is_among_paths = field in self._fields_with_paths and " " not in named[0]
        if is_there or is_among_paths:
            cause = f"{named[0]} is no text, PDF or image file that is there"
            raise InputError(f"record {name}: {cause}")

    def _lines(self, label: object) -> list[Json]:
        kit = self._kit
        if kit.extraction:
            return kit.extraction.labels(label)
        labels = by_check(kit, label)
        unknown = labels.keys() - set(kit.checks)
        if unknown:
            checks = ", ".join(kit.checks)
            raise ValueError(f"{min(unknown)!r} would not be graded: the checks are {checks}")
        if labels.keys() != set(kit.checks):
            raise ValueError(f"its label must decide each of: {', '.join(kit.checks)}")
        return [{"id": check, "decision": self._decision(labels[check])} for check in kit.checks]


def _check_fields(kit: Kit, fields: Fields) -> None:
    if not kit.checks:
        raise ReconError(f"{kit.name} has no fixed checks, so it takes no file of documents")
    documents = list(map(heading_key, fields.documents))
    if heading_key(fields.label) in documents:
        raise ReconError("--text and --label name one field, which would send the model its key")
    if len(set(documents)) < len(documents):
        raise ReconError("--text names one field twice")
