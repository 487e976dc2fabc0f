"""Reads a JSONL, JSON or CSV file of records, and the labels or answers in them, as given."""

import json
from collections.abc import Callable, Iterator, Sequence
from itertools import islice, zip_longest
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
        """Return what the record calls a field, or None if it has no such field."""
        if name in self.fields:
            return name
        wanted = heading_key(name)
        for field in self.fields:
            if heading_key(field) == wanted:
                return field
        return None

    def get(self, name: str) -> object:
        spelling = self.spelling(name)
        if spelling is None:
            return None
        return self.fields[spelling]

    def required(self, name: str, what: str) -> object:
        """Return a field's value, or raise ValueError. `what` says what the field is for."""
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
    """Yield a file's records. A CSV file's header is its first row with one of `headings`."""
    suffix = path.suffix.lower()
    if suffix in (".csv", ".tsv"):
        yield from _rows(path, headings)
        return
    text = files.read_any_encoding(path, MAX_BYTES)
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
    for _, header in islice(rows, MOST_TITLE_ROWS):  # Any rows above the header are titles.
        if any(map(is_heading, header)):
            break
    else:
        raise InputError(f"no header row has {' or '.join(map(repr, headings))}")

    header = [heading.strip() for heading in header]
    names = [heading for heading in header if heading]
    if len(set(names)) < len(names):
        raise InputError(f"two columns are called {max(names, key=names.count)!r}")

    for number, cells in rows:
        beyond_the_header = cells[len(header) :]
        if any(beyond_the_header):
            raise InputError("it has more cells than the header", number)
        is_blank = not any(map(str.strip, cells))
        if is_blank:
            continue
        fields = dict(zip_longest(header, cells[: len(header)], fillvalue=""))
        fields.pop("", None)  # A column with no heading is no field.
        yield Record(fields, is_of_cells=True)


def _from_json(cell: object) -> object:
    """Decode a cell that holds an object or a list as JSON. Any other text stays as it is."""
    if isinstance(cell, str) and cell.lstrip().startswith(("{", "[")):
        try:
            return json.loads(cell)
        except ValueError:
            return cell
    return cell


def stated_in(
    kit: Kit, record: Record, field: str, other_fields: Sequence[str], advice: str = ""
) -> object:
    """Return a record's label or answer, which is in `field`, or else in a field for each line.

    `other_fields`, such as the record's id, are never taken for lines. If the record states
    nothing, this raises ValueError, whose message ends with `advice`.
    """
    if record.spelling(field) is not None:
        has_several_lines = kit.extracts or len(kit.checks) > 1
        if has_several_lines:
            return _from_json(record.get(field))
        return record.get(field)

    rest = record.without(other_fields)
    lines = [line for line in kit.checks if rest.spelling(line)]
    if not lines:
        present = ", ".join(record.fields) or "no fields"
        raise ValueError(f"it has no {field!r} (it has {present}){advice}")

    stated = {}
    for line in lines:
        stated[line] = rest.get(line)
        if rest.is_of_cells:
            stated[line] = _cell(kit, line, stated[line])
    # Unknown fields are passed on, so that a misspelt line is refused and not ignored.
    return stated | rest.without(kit.checks).fields


def _cell(kit: Kit, line: str, cell: object) -> object:
    """Return the value that a CSV cell states for a line."""
    if cell == "":
        return None
    if kit.extraction and not kit.extraction.shape_at(line).is_one_value:
        return _from_json(cell)
    return cell


def decision_reader(kit: Kit) -> Callable[[object], str]:
    """Return a function that finds a label's decision, and raises ValueError if there is none."""
    by_spelling: dict[str, list[str]] = {}
    for decision in kit.decisions:
        by_spelling.setdefault(squashed(decision), []).append(decision)

    def read(label: object) -> str:
        text = str(label).strip()
        if label is None or not text:
            raise ValueError("its label is empty")
        if text in kit.decisions or not kit.decisions:
            return text
        # A label with letters may differ from its decision in letter case or punctuation. A number
        # must match exactly, since ignoring punctuation would take -1 for 1.
        alike = []
        if any(map(str.isalpha, text)):
            alike = by_spelling.get(squashed(tidy(text)), [])
        if len(alike) != 1:
            listed = excerpt(", ".join(kit.decisions), 300)
            raise ValueError(f"{excerpt(text, 60)!r} is not one of: {listed}")
        return alike[0]

    return read


def by_check(kit: Kit, stated: object) -> Json:
    """Return a label or an answer by check. A bare decision is about the kit's first check."""
    if isinstance(stated, dict):
        return stated
    return {kit.checks[0]: stated}
