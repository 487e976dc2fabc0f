"""rulings.csv as a file. People edit it in a spreadsheet, so whatever they add is kept."""

import csv
import io
import re
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ..core import files
from ..core.calls import digest
from ..core.errors import InputError
from ..core.text import for_spreadsheet, for_terminal, tidy
from ..core.values import squashed
from ..read.containers.csv_files import open_csv
from ..read.containers.sheets import MOST_TITLE_ROWS
from ..read.pdfs.unseen import PAGES
from .journal import lock_for, timestamp

FILE = "rulings.csv"
COLUMNS = (
    "packet",
    "place",  # the note's sheet, or the kind of leftover
    "note",
    "read_as",  # what a template or a model read in the note
    "ruling",
    "amendment",  # the facts that a person found in the note
    "by",
    "date",
    "reason",
    "was",  # the rulings that this row replaces, in words
    "lines",  # what each line's id stood for when the row was written
    "fingerprint",  # digests of the packet's rows and earlier notes at that time
    "id",
    "time",
    "replaces",  # the ids or versioned ids of the rulings that this row replaces
    "override",  # why a fact that looks like a typing mistake is right
    "batch",  # a name that is shared by rows which were made together
    "content",  # in a hold's row, the digests of the files that had the held id
)
_REQUIRED = {"packet", "note", "ruling", "by"}
MAX_BYTES = 200_000_000

CONFIRM = "confirm"
DISMISS = "dismiss"
DISMISS_ALWAYS = "dismiss always"
RESTATE = "restate"
HOLD = "hold"
LOOKED = "looked"
LIFT = "lift"
WITHDRAW = "withdraw"
CHOICES = (CONFIRM, DISMISS, RESTATE, HOLD, DISMISS_ALWAYS)
"""What a person may choose for a note."""
DISMISSALS = (DISMISS, DISMISS_ALWAYS)
_RULINGS = {squashed(ruling): ruling for ruling in (*CHOICES, LOOKED, LIFT, WITHDRAW)}

EVERY_PACKET = "*"
SET_ASIDE = "set aside"
"""What `read_as` holds when a note was read to claim nothing."""

Cells = dict[str, str]


def as_cell(text: str) -> str:
    """Gives a text as it reads after it has been written to the sheet."""
    return tidy(for_terminal(text))


@dataclass(frozen=True, eq=False)
class Entry:
    """One row of a sheet."""

    path: Path
    number: int
    cells: Mapping[str, str]

    def get(self, column: str) -> str:
        return self.cells.get(squashed(column), "")

    @cached_property
    def choice(self) -> str | None:
        """The row's ruling, or None if that cell is empty or holds an unknown word."""
        choice = _RULINGS.get(squashed(self.get("ruling")))
        if choice == DISMISS and self.get("packet") == EVERY_PACKET:
            return DISMISS_ALWAYS
        return choice

    @property
    def is_signed(self) -> bool:
        return bool(self.get("ruling") and self.get("by"))

    @property
    def is_only_offered(self) -> bool:
        """Whether `recon notes` added the row to replace an earlier ruling, and it is unsigned."""
        return bool(self.get("was")) and not self.get("by")

    @property
    def signature(self) -> str:
        """Who made the ruling, and on which day."""
        return f"{self.get('by')} {self.get('date')}".strip()

    @property
    def facts(self) -> str:
        """The amendments that the ruling applies, as they were written."""
        if self.choice == RESTATE:
            return self.get("amendment")
        if self.choice == CONFIRM and self.get("read_as") != SET_ASIDE:
            return self.get("read_as")
        return ""

    @cached_property
    def versioned_id(self) -> str:
        """The row's id, joined to a digest of its ruling and amendment.

        Another row replaces this one by naming this value. It changes if the ruling is edited, so
        a person only ever replaces the answer that they saw.
        """
        columns = ["ruling", "amendment"]
        row_id = self.get("id").lower()
        if not row_id:  # the row was typed by hand, so an id is made up from its cells
            columns += ["by", "reason"]
            row_id = "x" + digest(self.get("fingerprint") + self.get("note"))[:8]
        answer = digest(repr([self.get(column).casefold() for column in columns]))
        return f"{row_id}-{answer[:6]}"

    @property
    def names(self) -> set[str]:
        """The names by which another row may replace this one."""
        return {self.versioned_id, self.get("id").lower()} - {""}

    @property
    def replaces(self) -> set[str]:
        return set(re.findall(r"[\w-]+", self.get("replaces").lower()))

    @property
    def rows_fingerprint(self) -> str:
        """The part of the fingerprint that stands for the packet's rows."""
        return self.get("fingerprint").lower().partition("-")[0]

    @property
    def notes_fingerprint(self) -> str:
        """The part of the fingerprint that stands for the notes before this row's note."""
        return self.get("fingerprint").lower().partition("-")[2]

    def error(self, column: str, cause: str) -> InputError:
        return InputError(f"row {self.number}, column {column!r}: {cause}", self.number, self.path)

    def fault(self) -> InputError | None:
        """Says why the row cannot be used, if that can be told without reading its packet."""
        if not self.get("ruling"):
            return self._fault_of_an_open_row()
        if not self.choice:
            return self.error(
                "ruling", f"{self.get('ruling')!r} is not one of: {', '.join(CHOICES)}"
            )
        if self.choice == LOOKED and self.get("place").lower() != PAGES:
            return self.error("ruling", "only the pages of a PDF are looked at, with `recon look`")
        if self.choice == WITHDRAW:
            return None
        if self.choice == LIFT:
            for column in ("replaces", "by", "reason"):
                if not self.get(column):
                    return self.error(column, "it is empty: delete the row, and use `recon lift`")
            return None
        if self.choice != DISMISS_ALWAYS:
            if self.get("packet") == EVERY_PACKET:
                return self.error("ruling", "only a dismissal can stand for every packet")
            if not self.get("packet"):
                return self.error("packet", "it is empty")
        if self.choice != HOLD and not self.get("note"):
            return self.error("note", "it is empty, and only a hold needs no note")
        return None

    def _fault_of_an_open_row(self) -> InputError | None:
        """Says what is wrong with a row that has no ruling. Most such rows only wait for one."""
        was_typed_by_hand = not self.get("id")
        for column in ("place", "read_as"):
            if was_typed_by_hand and squashed(self.get(column)) in _RULINGS:
                return self.error(column, "it holds a ruling: move that to the column 'ruling'")
        if self.get("packet") and not self.get("note"):
            return self.error("ruling", "it is empty: fill it in, or delete the row")
        return None


class Change(NamedTuple):
    """Cells to write in a row of the sheet."""

    entry: Entry | None
    """The row to change. It is None for a new row."""
    cells: Cells

    @classmethod
    def new_row(cls, cells: Cells) -> "Change":
        return cls(None, cells)


class RulingSheet:
    """One sheet's rows, with the header and separator that it was saved with."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._separator = ","
        self._header_index = 0
        self._rows: list[list[str]] = [list(COLUMNS)]
        if path.exists():
            self._read()

    def _read(self) -> None:
        file = open_csv(self.path, lambda cell: squashed(cell) in _REQUIRED, MAX_BYTES)
        if not file.text.strip():
            return
        with files.reading(self.path):
            self._rows = [cells for _, cells in file.rows()]
        self._separator = file.separator
        for index, row in enumerate(self._rows[:MOST_TITLE_ROWS]):
            if set(map(squashed, row)) >= _REQUIRED:
                self._header_index = index
                return
        raise InputError(f"no header row has {', '.join(sorted(_REQUIRED))}", None, self.path)

    @classmethod
    @contextmanager
    def editing(cls, path: Path) -> Iterator["RulingSheet"]:
        """Reads, changes and saves under a lock, so that two writers lose nothing."""
        with lock_for(path):
            sheet = cls(path)
            before = sheet._text()
            yield sheet
            after = sheet._text()
            if after != before or not path.exists():
                files.write_text(path, after)

    def _text(self) -> str:
        out = io.StringIO()
        out.write("\ufeff")  # without this mark, Excel does not take the file for UTF-8
        csv.writer(out, delimiter=self._separator, lineterminator="\n").writerows(self._rows)
        return out.getvalue()

    def entries(self) -> list[Entry]:
        """Gives every row under the header that says anything."""
        header = [squashed(cell) for cell in self._rows[self._header_index]]
        entries = []
        first = self._header_index + 1
        for number, row in enumerate(self._rows[first:], first + 1):  # rows are numbered from 1
            if any(cell.strip() for cell in row[len(header) :]):
                cause = f"row {number} has more cells than the header: is a comma in it unquoted?"
                raise InputError(cause, number, self.path)
            cells = dict(zip(header, map(tidy, row), strict=False))
            # A row with text only under `packet` is a heading that someone put between rows.
            if any(text for column, text in cells.items() if column != "packet"):
                entries.append(Entry(self.path, number, cells))
        return entries

    def add(self, cells: Mapping[str, str]) -> None:
        # The id starts with a letter, so that a spreadsheet does not take it for a number.
        stamp = {"id": f"r{secrets.token_hex(5)}", "time": timestamp()}
        self._rows.append([])
        self.change(len(self._rows), {**cells, **stamp})

    def change(self, number: int, cells: Mapping[str, str]) -> None:
        header = self._rows[self._header_index]
        present = set(map(squashed, header))
        header += [name for name in COLUMNS if squashed(name) not in present]
        columns = [squashed(name) for name in header]
        row = self._rows[number - 1]
        row += [""] * (len(header) - len(row))
        for column, text in cells.items():
            row[columns.index(squashed(column))] = str(for_spreadsheet(text))


def _subject(cells: Mapping[str, str]) -> tuple[str, ...]:
    """Gives the cells that are equal in two unsigned rows which ask the same question."""
    columns = ("place", "note", "fingerprint", "replaces")
    return tuple(as_cell(cells.get(column, "")) for column in columns)


def save(path: Path, changes: Sequence[Change]) -> None:
    """Adds or changes rows. A row that has moved since it was read is added afresh."""
    with RulingSheet.editing(path) as sheet:
        entries = sheet.entries()
        cells_now = {entry.number: entry.cells for entry in entries}
        offered = {_subject(entry.cells) for entry in entries if not entry.get("by")}
        for entry, cells in changes:
            if entry and entry.path == path and cells_now.get(entry.number) == entry.cells:
                sheet.change(entry.number, cells)
                continue
            # Without a packet, the cells only update an existing row, and are no row of their own.
            is_a_whole_row = "packet" in cells
            is_signed = bool(cells.get("by"))
            if is_a_whole_row and (is_signed or _subject(cells) not in offered):
                sheet.add(cells)


def add_rows(path: Path, rows: Sequence[Cells]) -> str:
    """Adds signed rows. Several rows share the name of a batch, which is returned."""
    batch = f"b{secrets.token_hex(5)}" if len(rows) > 1 else ""
    save(path, [Change.new_row(row | {"batch": batch}) for row in rows])
    return batch
