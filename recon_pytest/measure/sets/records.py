"""Reads a JSONL, JSON or CSV file of records, and the labels or answers in them, as given."""

import json
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from ...core import files
from ...core.errors import InputError
from ...core.kit import Kit
from ...core.models import Json
from ...core.text import excerpt, tidy
from ...core.values import heading_key, squashed
from ...read.containers.csv_files import open_csv

MAX_BYTES = 200_000_000
MOST_TITLE_ROWS = 20


class Record:
    """One row or object. A field is found by its name in any letter case and spacing."""

    def __init__(self, fields: object, is_of_cells: bool = False) -> None:
        self.fields: Json = dict(fields) if isinstance(fields, dict) else {}
        self.is_of_cells = is_of_cells
        """Whether it is a row of a CSV file, in which every value is a text."""

    def spelling(self, name: str) -> str | None:
        """What the record calls this field, if it has it."""
        if name in self.fields:
            return name
        alike = (field for field in self.fields if heading_key(field) == heading_key(name))
        return next(alike, None)

    def get(self, name: str) -> object:
        spelling = self.spelling(name)
        return None if spelling is None else self.fields[spelling]

    def required(self, name: str, what: str) -> object:
        if self.spelling(name) is None:
            raise ValueError(f"it has no {name!r} (it has {', '.join(self.fields) or 'no fields'})")
        value = self.get(name)
        if value is None or not str(value).strip():
            raise ValueError(f"its {what} {name!r} is empty")
        return value

    def without(self, names: Sequence[str]) -> "Record":
        taken = set(map(self.spelling, names))
        others = {name: value for name, value in self.fields.items() if name not in taken}
        return Record(others, self.is_of_cells)


def read_records(path: Path, headings: Sequence[str]) -> Iterator[Record]:
    """A CSV file's header is its first row that has one of `headings`."""
    suffix = path.suffix.lower()
    if suffix in (".csv", ".tsv"):
        yield from _rows(path, headings)
        return
    text = files.read_typed(path, MAX_BYTES)
    if suffix == ".json":
        records = json.loads(text)
        if not isinstance(records, list):
            raise InputError("it must be a list of records")
        yield from map(Record, records)
        return
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            with files.reading(path, number):
                record = Record(json.loads(line))
            yield record


def _rows(path: Path, headings: Sequence[str]) -> Iterator[Record]:
    wanted = set(map(heading_key, headings))

    def is_heading(cell: str) -> bool:
        return heading_key(cell) in wanted

    rows = open_csv(path, is_heading, MAX_BYTES).rows()
    for _, header in islice(rows, MOST_TITLE_ROWS):
        if any(map(is_heading, header)):
            break
    else:
        raise InputError(f"no header row has {' or '.join(map(repr, headings))}")

    header = [heading.strip() for heading in header]
    named = list(filter(None, header))
    if len(set(named)) < len(named):
        raise InputError(f"two columns are called {max(named, key=named.count)!r}")
    for number, cells in rows:
        if any(cells[len(header) :]):
            raise InputError("it has more cells than the header", number)
        if any(map(str.strip, cells)):
            cells += [""] * (len(header) - len(cells))
            fields = {name: cell for name, cell in zip(header, cells, strict=False) if name}
            yield Record(fields, is_of_cells=True)


def _from_json(cell: object) -> object:
    """A cell may hold an object or a list as JSON. Any other text stays as it is."""
    if isinstance(cell, str) and cell.lstrip().startswith(("{", "[")):
        try:
            return json.loads(cell)
        except ValueError:
            return cell
    return cell


def stated_in(kit: Kit, record: Record, field: str, others: Sequence[str]) -> object:
    """A record's label or answer. With no such `field`, each line may have a field of its own.

    `others` are the record's fields that mean something else.
    """
    if record.spelling(field) is not None:
        stated = record.get(field)
        has_several_lines = kit.extracts or len(kit.checks) > 1
        return _from_json(stated) if has_several_lines else stated

    rest = record.without(others)
    if not any(map(rest.spelling, kit.checks)):
        return record.required(field, field)
    by_line = {}
    for line in kit.checks:
        if rest.spelling(line) is not None:
            by_line[line] = _cell(kit, line, rest.get(line)) if rest.is_of_cells else rest.get(line)
    return by_line | rest.without(kit.checks).fields


def _cell(kit: Kit, line: str, cell: object) -> object:
    if cell == "":
        return None
    if kit.extraction and not kit.extraction.shape_at(line).is_one_value:
        return _from_json(cell)
    return cell


def decision_reader(kit: Kit) -> Callable[[object], str]:
    """Gives a function that finds a label's decision, and raises ValueError if there is none."""
    by_spelling: dict[str, list[str]] = {}
    for decision in kit.decisions:
        by_spelling.setdefault(squashed(decision), []).append(decision)

    def read(label: object) -> str:
        text = "" if label is None else str(label).strip()
        if not text:
            raise ValueError("its label is empty")
        if text in kit.decisions or not kit.decisions:
            return text
        # A sign is part of a number, so -1 is no spelling of 1.
        is_a_number = not any(map(str.isalpha, text))
        alike = [] if is_a_number else by_spelling.get(squashed(tidy(text)), [])
        if len(alike) != 1:
            listed = excerpt(", ".join(kit.decisions), 300)
            raise ValueError(f"{excerpt(text, 60)!r} is not one of: {listed}")
        return alike[0]

    return read


def by_check(kit: Kit, stated: object) -> Json:
    """A label or an answer is one decision, or an object that has one for each check."""
    return stated if isinstance(stated, dict) else {kit.checks[0]: stated}
