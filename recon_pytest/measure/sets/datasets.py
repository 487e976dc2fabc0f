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

_A_PATH = re.compile(r"[^\n]{1,500}(?P<suffix>\.\w+)")
"""A text that may be a file's path: one short line that ends in a suffix such as `.pdf`."""
_DOCUMENT_SUFFIXES = (*letters.SUFFIXES, *files.ATTACHMENTS)


class Fields(NamedTuple):
    """What the file calls each part of a record."""

    id: str | None
    documents: Sequence[str]
    label: str


class Dataset:
    """The packets and key rows in one file. Making it raises InputError at the first bad record."""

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
        """Every file that the dataset was read from."""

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
        name = str(number)
        if fields.id:
            name = str(record.required(fields.id, "id")).strip()
        if name.casefold() in self._folded_ids:
            raise ValueError(f"its id {name} comes twice")
        self._folded_ids.add(name.casefold())

        documents = {field: self._document(name, field, record) for field in fields.documents}
        self._documents[name] = documents
        if len(documents) == 1:
            (self.packets[name],) = documents.values()
        else:
            self.packets[name] = joined(self._kit, name, documents)

        other_fields = list(fields.documents)
        if fields.id:
            other_fields.append(fields.id)
        label = stated_in(self._kit, record, fields.label, other_fields, ": name it with --label")
        row = {"format": files.FORMAT, "packet": name, "lines": self._lines(label)}
        self.key_rows.append(json.dumps(row, ensure_ascii=False) + "\n")

    def _document(self, name: str, field: str, record: Record) -> Packet:
        """Read a field that holds a document's text, or its path from the dataset's folder."""
        text = record.required(field, "document")
        if not isinstance(text, str):
            text = json.dumps(text, indent=1, ensure_ascii=False)

        as_a_path = _A_PATH.fullmatch(text.strip())
        if as_a_path and as_a_path["suffix"].lower() in _DOCUMENT_SUFFIXES:
            self._fields_with_paths.add(field)
            return self._document_in_file(name, self._path.parent / text.strip())

        if len(text.encode()) > files.MAX_PACKET_BYTES:
            limit = f"{files.MAX_PACKET_BYTES / 1e6:g} MB"
            raise ValueError(f"its document {field!r} is over the limit of {limit}")
        return parse(self._kit, text.replace("\r\n", "\n").replace("\r", "\n"), name)

    def _document_in_file(self, name: str, path: Path) -> Packet:
        if not path.is_file():
            raise ValueError(f"its document {path} is not there")
        if not path.stat().st_size:
            raise ValueError(f"its document {path} is empty")
        self.files.append(path)
        if is_attachment(path):
            return attached(self._kit, path, name)
        return load_file(self._kit, path).changed(id=name)

    def _refuse_a_stray_path(self, name: str, field: str, text: str) -> None:
        """Refuse a document whose text is only a path, to a kind of file that is not read.

        A model would be paid to read the name of the file, and might guess right.
        """
        text = text.strip()
        if not _A_PATH.fullmatch(text):
            return
        # Path.is_file would raise an error for a very long name.
        is_there = os.path.isfile(self._path.parent / text)  # noqa: PTH113
        # Where other records have paths in this field, a text with no space is taken for one too.
        is_among_paths = field in self._fields_with_paths and " " not in text
        if is_there or is_among_paths:
            raise InputError(f"record {name}: {text} is no text, PDF or image file that is there")

    def _lines(self, label: object) -> list[Json]:
        """Turn a record's label into the lines of its key."""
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
