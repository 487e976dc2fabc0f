"""Opens a bundle, and sorts its rows into packets."""

import tomllib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from ...core.errors import InputError
from ...core.models import Note
from ...core.text import squashed
from .. import files
from . import grids, unread
from .tables import BundleSettings, Row, Table, TableSpec

SETTINGS_FILE = "recon.toml"
TABLE_SUFFIXES = (".csv", ".tsv")
WORKBOOK_SUFFIXES = (".xlsx", ".xls", ".ods")
Rows = Mapping[str, list[Row]]
"""One packet's rows, by table."""


@dataclass(frozen=True)
class BundleSpec:
    """What a kit supplies so that its packets can come as tables."""

    key: str
    """The column that names a row's packet. Where it is optional, a row without it serves all."""
    tables: Sequence[TableSpec]
    """The first lists the packets."""
    settings: type[BundleSettings]
    builder: Callable[["Bundle"], Callable[[str, Rows], str]]
    """Gives a function from a packet's id and rows to its text."""
    rows_of: Callable[[Any], Iterable[tuple[str, dict[str, object]]]]
    """A packet as (table, row) pairs."""


def is_bundle(path: Path) -> bool:
    if path.is_dir():
        return bool(_table_files(path))
    return path.suffix.lower() in (*TABLE_SUFFIXES, ".xlsx")


def _visible(folder: Path) -> list[Path]:
    return [path for path in sorted(folder.iterdir()) if not path.name.startswith((".", "~"))]


def _table_files(folder: Path) -> dict[str, Path]:
    return {path.name: path for path in _visible(folder) if path.suffix.lower() in TABLE_SUFFIXES}


def _settings(spec: BundleSpec, path: Path, given: Path | None) -> BundleSettings:
    file = given or (path if path.is_dir() else path.parent) / SETTINGS_FILE
    with files.reading(file):
        text = files.read_text(file) if given or file.exists() else ""
        settings = spec.settings.model_validate(tomllib.loads(text))
        known = {name for table in spec.tables for name in (*table.required, *table.optional)}
        if unknown := settings.columns.keys() - known:
            raise ValueError(
                f"[columns] has {min(unknown)!r} on the left, where one of these belongs: "
                f"{', '.join(sorted(known))}"
            )
        return settings


class Bundle:
    def __init__(self, spec: BundleSpec, path: Path, settings_file: Path | None = None) -> None:
        self.spec, self.path, self.settings = spec, path, _settings(spec, path, settings_file)
        self.tables: dict[str, Table] = {}
        self.caveats: list[str] = []
        self._skipped: dict[str, set[str] | None] = {}
        """Unread tables and files, with the packets that each may bear on. None is any."""
        self._open()
        self._skipped |= dict.fromkeys(file.name for file in self._strays())
        main = self.tables.get(spec.tables[0].name)
        if not (main and main.rows):
            raise InputError(
                f"it needs a table {spec.tables[0].name!r}, with at least one row", None, path
            )
        self.packets: dict[str, tuple[str, defaultdict[str, list[Row]]]] = {}
        self.shared: defaultdict[str, list[Row]] = defaultdict(list)
        for table in sorted(self.tables.values(), key=lambda table: table is not main):
            self._sort(table, lists_packets=table is main)
            if columns := table.unread_columns():
                self.caveats.append(
                    f"Columns of {table.spec.name} that were not read: {', '.join(columns)}."
                )
        self._build = spec.builder(self)

    def _open(self) -> None:
        path, main = self.path, self.spec.tables[0]
        if path.suffix.lower() == ".xlsx" and not path.is_dir():
            sheets = {name: rows for name, rows in grids.workbook(path).items() if rows}
            for name, rows in sheets.items():
                if spec := main if len(sheets) == 1 else self._spec_for(name, name):
                    table = Table(spec, self.settings, f"{path}[{name}]")
                    self.tables[spec.name] = table.fill(rows)
                else:
                    self._skip(name, unread.mentioned_in(c for _, row in rows for c in row))
            return
        if path.is_dir():
            found = _table_files(path)
        else:  # a lone file is the main table, and the tables that support it may lie beside it
            self.tables[main.name] = Table.of_csv(main, self.settings, path)
            found = {
                n: f
                for n, f in _table_files(path.parent).items()
                if self._named(f.stem) not in (None, main)
            }
        for name, file in found.items():
            if spec := self._spec_for(file.stem, name):
                self.tables[spec.name] = Table.of_csv(spec, self.settings, file)
            else:
                self._skip(name, unread.mentioned_in_file(file))

    def _skip(self, name: str, mentioned: set[str] | None) -> None:
        self.caveats.append(f"{name} is not a table of this kit, and was not read.")
        self._skipped[name] = None if unread.name_may_matter(name) else mentioned

    def _strays(self) -> Iterator[Path]:
        """Files such as notes.txt, that were not opened but may have been meant as tables."""
        lacking = tuple(n for n, spec in self._names().items() if spec.name not in self.tables)
        if not self.path.is_dir():  # its folder may hold anything, so the name must be plain
            beside = (file for file in _visible(self.path.parent) if file.name != self.path.name)
            yield from (file for file in beside if squashed(file.stem).startswith(lacking))
            return
        for file in _visible(self.path):
            spec, suffix = self._named(file.stem), file.suffix.lower()
            exported = spec and spec.name in self.tables and suffix in WORKBOOK_SUFFIXES
            if not (exported or suffix in TABLE_SUFFIXES) and (
                any(name in squashed(file.stem) for name in lacking)
                or unread.name_may_matter(file.stem)
            ):
                yield file

    def _names(self) -> dict[str, TableSpec]:
        names = {squashed(spec.name): spec for spec in self.spec.tables}
        names |= {name.removesuffix("s"): spec for name, spec in names.items()}
        own = self.settings.tables
        return names | {
            squashed(Path(own[s.name]).stem): s for s in self.spec.tables if s.name in own
        }

    def _named(self, name: str) -> TableSpec | None:
        return self._names().get(squashed(name))

    def _spec_for(self, name: str, shown: str) -> TableSpec | None:
        """A table that looks like a known one is refused, since skipping it could lose a hold."""
        spec, names = self._named(name), self._names()
        if spec and spec.name not in self.tables:
            return spec
        alike = [known for known in names if known in squashed(name)] or get_close_matches(
            squashed(name), names, cutoff=0.8
        )
        if alike:
            cause = f"{shown!r} looks like the table {names[alike[0]].name!r}"
            raise InputError(
                f"{cause}: keep one, and name it so or map it under [tables] in recon.toml",
                None,
                self.path,
            )
        return None

    def _sort(self, table: Table, lists_packets: bool) -> None:
        key = self.spec.key
        for row in table.rows:
            name = row.text(key)
            if not name and key not in table.spec.required:
                row.read(table.spec.required[0], str)  # with no subject, it could be any packet's
                self.shared[table.spec.name].append(row)
                continue
            if name and lists_packets:
                self.packets.setdefault(name.casefold(), (name, defaultdict(list)))
            if name.casefold() not in self.packets:
                cause = f"{name!r} is not in {self.spec.tables[0].name}" if name else "it is empty"
                raise row.error(key, f"{cause}, so the row belongs to no packet")
            self.packets[name.casefold()][1][table.spec.name].append(row)

    def names(self) -> Iterator[str]:
        return (name for name, _ in self.packets.values())

    def text(self, name: str) -> str:
        rows = self.packets[name.casefold()][1]
        for row in (row for table in rows.values() for row in table):
            row.check_width()
        return self._build(name, rows)

    def doubtful(self, name: str) -> list[str]:
        """The unread columns, tables and files that may bear on this packet."""
        own = (row for rows in self.packets[name.casefold()][1].values() for row in rows)
        found = {heading for row in own for heading in row.table.doubtful_in(row)}
        found.update(*(self.tables[t].doubtful_columns for t, rows in self.shared.items() if rows))
        found.update(n for n, ids in self._skipped.items() if ids is None or name.casefold() in ids)
        return sorted(each for each in found if not self.settings.ignores(each))

    def require(self, *names: str) -> None:
        for name in names:
            if name not in self.tables:
                raise InputError(f"it needs a table {name!r}", None, self.path)


def notes_in(rows: Rows) -> list[Note]:
    """From the `note` column of any table. One that is repeated on every row counts once."""
    texts = dict.fromkeys(row.text("note") for table in list(rows.values()) for row in table)
    return [Note(number=n, text=text) for n, text in enumerate(filter(None, texts), 1)]


def notes_table(key: str, *optional: str) -> TableSpec:
    return TableSpec("notes", (key, "note"), optional, {"notes": "note", "text": "note"})
