"""rulings.csv as a file. People edit it in a spreadsheet, so whatever they add is kept."""

import csv
import io
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock
from platformdirs import user_state_path

from ..core import files
from ..core.calls import digest
from ..core.errors import InputError
from ..core.text import for_spreadsheet, tidy
from ..core.values import squashed

COLUMNS = (
    *("packet", "place", "note", "read_as", "ruling", "amendment", "by", "date", "reason"),
    *("was", "lines", "fingerprint", "id", "time", "replaces", "override", "checks"),
)
_REQUIRED = {"packet", "note", "ruling", "by"}
MAX_BYTES = 200_000_000


class Entry(NamedTuple):
    """One row of a sheet."""

    path: Path
    number: int
    cells: Mapping[str, str]

    def get(self, column: str) -> str:
        return self.cells.get(squashed(column), "")

    @property
    def mark(self) -> str:
        """Names it as it now reads, so that whoever replaces it must have seen this answer."""
        columns = ("ruling", "amendment", *(() if self.get("id") else ("by", "reason")))
        answer = digest(repr([self.get(column).casefold() for column in columns]))
        subject = "x" + digest(self.get("fingerprint") + self.get("note"))[:8]
        return f"{self.get('id').lower() or subject}-{answer[:6]}"

    @property
    def names(self) -> set[str]:
        """By which another row may replace it. A person who types its id has it before them."""
        return {self.mark, self.get("id").lower()} - {""}

    def error(self, column: str, cause: str) -> InputError:
        return InputError(f"row {self.number}, column {column!r}: {cause}", self.number, self.path)


class RulingSheet:
    def __init__(self, path: Path) -> None:
        self.path, self._separator, self._header = path, ",", 0
        self._rows: list[list[str]] = [list(COLUMNS)]
        if path.exists() and (text := files.read_typed(path, MAX_BYTES)).strip():
            self._read(text)

    def _read(self, text: str) -> None:
        for separator in ",;\t|":
            reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
            try:
                rows = list(reader)
            except csv.Error:
                continue
            for index, row in enumerate(rows[:50]):
                if set(map(squashed, row)) >= _REQUIRED:
                    self._rows, self._separator, self._header = rows, separator, index
                    return
        raise InputError(f"no header row has {', '.join(sorted(_REQUIRED))}", None, self.path)

    @classmethod
    @contextmanager
    def editing(cls, path: Path) -> Iterator["RulingSheet"]:
        """Reads, changes and saves under a lock, so that two writers lose nothing."""
        locks = user_state_path("recon-pytest", ensure_exists=True)
        with FileLock(locks / f"{digest(str(path.resolve()))}.lock"):
            sheet = cls(path)
            before = repr(sheet._rows)
            yield sheet
            if repr(sheet._rows) != before or not path.exists():
                out = io.StringIO()
                csv.writer(out, delimiter=sheet._separator, lineterminator="\n").writerows(
                    sheet._rows
                )
                files.write_text(path, "\ufeff" + out.getvalue())  # the mark is for Excel

    def entries(self) -> Iterator[Entry]:
        header = [squashed(cell) for cell in self._rows[self._header]]
        for number, row in enumerate(self._rows[self._header + 1 :], self._header + 2):
            entry = Entry(self.path, number, dict(zip(header, map(tidy, row), strict=False)))
            if any(cell.strip() for cell in row[len(header) :]):
                cause = f"row {number} has more cells than the header: is a comma in it unquoted?"
                raise InputError(cause, number, self.path)
            if entry.get("note"):
                yield entry

    def add(self, cells: Mapping[str, str]) -> None:
        """Its id and time each have a letter, so that a spreadsheet leaves them alone."""
        stamp = {"id": f"r{secrets.token_hex(5)}", "time": f"{datetime.now(UTC):%Y%m%dT%H%M%S%fZ}"}
        self._rows.append([])
        self.change(len(self._rows), {**cells, **stamp})

    def change(self, number: int, cells: Mapping[str, str]) -> None:
        header, row = self._rows[self._header], self._rows[number - 1]
        header += [name for name in COLUMNS if squashed(name) not in map(squashed, header)]
        row += [""] * (len(header) - len(row))
        for column, text in cells.items():
            row[list(map(squashed, header)).index(squashed(column))] = str(for_spreadsheet(text))
