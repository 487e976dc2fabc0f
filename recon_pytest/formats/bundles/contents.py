"""Opens a bundle's files, and finds which table, if any, each sheet holds."""

import re
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ...core.errors import InputError
from ...core.settings import BundleSettings
from ...core.values import squashed
from .. import files, letters
from .headers import IGNORE, UNDECIDED, Header, Vocabulary, matches, meaning_of
from .own_files import SETTINGS_FILE, users_files
from .rows import Segment
from .scanning import Loose, Scan, joined
from .sheets import MOST_TITLE_ROWS, Sheet, read_csv, shown
from .tables import NOTE, Table, Tables

CSV_SUFFIXES = (".csv", ".tsv")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
MAX_FILES = 2000


def holds_tables(path: Path) -> bool:
    return path.suffix.lower() in (*CSV_SUFFIXES, *WORKBOOK_SUFFIXES) and not path.is_dir()


def settings_file(path: Path, given: Path | None) -> Path:
    return given or (path if path.is_dir() else path.parent) / SETTINGS_FILE


def read_settings(tables: Tables, file: Path, *, required: bool = False) -> BundleSettings:
    with files.reading(file):
        text = files.read_typed(file, files.MAX_PACKET_BYTES) if required or file.exists() else ""
        return checked_settings(tables, text)


def checked_settings(tables: Tables, text: str) -> BundleSettings:
    """Raises ValueError for a name that the kit does not know, since it would do nothing."""
    settings = tables.settings.model_validate(tomllib.loads(text))
    by_name = {table.name: table for table in tables.tables}
    columns = [name for table in tables.tables for name in table.columns]
    _require("[columns] and [values]", [*settings.columns, *settings.values], columns)
    named = [*settings.tables, *settings.headings, *settings.constants]
    _require("[tables], [headings] and [constants]", named, by_name)
    _require("[leftovers]", settings.leftovers.values(), [UNDECIDED, IGNORE, NOTE, *by_name])
    for name, constants in settings.constants.items():
        _require(f"[constants.{name}]", constants, by_name[name].columns)
    for name, headings in settings.headings.items():
        for meaning in map(meaning_of, headings.values()):
            used = [meaning["column"], *(each for each in meaning if each != "column")]
            _require(f"[headings.{name}]", used, [UNDECIDED, IGNORE, *by_name[name].columns])
    return settings


def _require(where: str, used: Iterable[str], known: Iterable[str]) -> None:
    known = list(dict.fromkeys(known))
    for name in (name for name in used if name not in known):
        raise ValueError(f"{name!r} in {where} is none of: {', '.join(known)}")


@dataclass
class Stray:
    """A file or sheet that holds none of the kit's tables."""

    name: str
    text: str
    label: str = "file"
    readable: bool = True
    cells: set[str] = field(default_factory=set)
    sheet: Sheet | None = None


def strays_of(path: Path) -> Iterator[Stray]:
    """A file that is no table, with its text if it has any."""
    try:
        if path.is_dir():
            raise InputError("a folder in the bundle is not opened")
        letter = letters.read_letter(path)
    except InputError as error:
        yield Stray(path.name, f"({error.cause})", readable=False)
        return
    if letter.text.strip():
        yield Stray(path.name, " ".join(letter.text.split()))
    for part in letter.unread:
        yield Stray(path.name, f"({part} was not read)", readable=False)


class Contents:
    """All that a folder, a workbook or a lone CSV file holds."""

    def __init__(self, tables: Tables, path: Path, settings: BundleSettings) -> None:
        self.tables, self.path, self.settings = tables, path, settings
        self.vocabularies = {table: Vocabulary(tables, table, settings) for table in tables.tables}
        self.segments: list[Segment] = []
        self.titles: list[Loose] = []
        self.loose: list[Loose] = []
        self.strays: list[Stray] = []
        self.headless: list[tuple[Sheet, Table]] = []
        """Sheets that are named as a table, and lack its header."""
        self.ignored: list[str] = []
        self.files = self._files()
        if len(self.files) > MAX_FILES:
            raise InputError(f"it holds more than the limit of {MAX_FILES:,} files", None, path)
        sheets = [sheet for file in self.files for sheet in self._open(file)]
        named = {sheet: self._named(sheet) for sheet in sheets}
        for sheet in sorted(sheets, key=lambda sheet: named[sheet] is None):
            self._scan(sheet, named[sheet], is_alone=len(sheets) == 1)
        self._release_likeliest_main(sheets)
        self._remark_on_names()

    def _files(self) -> list[Path]:
        if self.path.is_dir():
            return users_files(self.path)
        # The folder of a lone file may hold anything, so only the other tables' names count.
        others = self.tables.tables[1:]
        beside = (file for file in users_files(self.path.parent) if file.name != self.path.name)
        return [self.path, *(file for file in beside if self.table_named(file.stem) in others)]

    def mark_of(self, *names: str) -> str | None:
        """What recon.toml says that a file, a sheet or a loose text is."""
        for pattern, mark in self.settings.leftovers.items():
            if mark != UNDECIDED and any(matches(pattern, name) for name in names):
                return mark
        return None

    def _is_ignored(self, label: str, *names: str) -> bool:
        mark = self.mark_of(label, *names)
        is_table = any(self.table_named(name, exactly=True) for name in names)
        patterns = (each for each in self.settings.ignore if "*" not in each or not is_table)
        listed = any(matches(pattern, name) for pattern in patterns for name in (label, *names))
        if ignored := mark == IGNORE or (listed and not mark and not is_table):
            self.ignored.append(label)
        return ignored

    def _open(self, file: Path) -> list[Sheet]:
        if file != self.path and self._is_ignored(file.name, file.stem):
            return []
        if not holds_tables(file):
            self.strays += strays_of(file)
            return []
        try:
            sheets = self._sheets(file)
        except InputError as error:
            if file == self.path or self.table_named(file.stem, exactly=True):
                raise
            self.strays.append(Stray(file.name, f"({error.cause})", readable=False))
            return []
        filled = (s for s in sheets if s.marks or any(joined(cells) for _, cells in s.lines))
        return [s for s in filled if not (s.name and self._is_ignored(s.label, s.name))]

    def _sheets(self, file: Path) -> list[Sheet]:
        if file.suffix.lower() in CSV_SUFFIXES:
            known = self.vocabularies.values()
            return [read_csv(file, lambda cell: any(each.knows(cell) for each in known))]
        from .workbooks import read_workbook

        return read_workbook(file)

    def table_named(self, name: str, *, exactly: bool = False) -> Table | None:
        """The table that a file or sheet is named for. `results 2` is named for `results`."""
        for table in self.tables.tables:
            own = self.settings.tables.get(table.name, ())
            stems = (re.sub(r"\.(?:csv|tsv|xls[xm]?|ods)$", "", each, flags=re.I) for each in own)
            if any(matches(stem, name) for stem in stems):
                return table
        words = (
            [squashed(name)] if exactly else [squashed(name), *re.findall(r"[a-z]+", name.lower())]
        )
        for word in words:
            for table in self.tables.tables:
                if word in (squashed(table.name), squashed(table.name).removesuffix("s")):
                    return table
        return None

    def _named(self, sheet: Sheet, *, exactly: bool = False) -> Table | None:
        marked = self.mark_of(sheet.label, sheet.name or sheet.path.name, sheet.path.name)
        by_mark = next((table for table in self.tables.tables if table.name == marked), None)
        by_sheet = self.table_named(sheet.name, exactly=exactly) if sheet.name else None
        is_csv = not (exactly and sheet.name)
        return (
            by_mark
            or by_sheet
            or (self.table_named(sheet.path.stem, exactly=exactly) if is_csv else None)
        )

    def _candidates(self, named: Table | None) -> list[Vocabulary]:
        """Headings alone tell a table only if they are many, or if the bundle still needs it."""
        present = {segment.table for segment in self.segments}
        telling = [
            table
            for table in self.tables.tables
            if table is self.tables.main
            or len(table.required) + bool(table.form.needs_one_of) > 3
            or (self.tables.is_shared(table) and table not in present)
        ]
        return [
            self.vocabularies[table] for table in dict.fromkeys(filter(None, [named, *telling]))
        ]

    def _scan(self, sheet: Sheet, named: Table | None, *, is_alone: bool) -> None:
        exact = self._named(sheet, exactly=True)
        is_note = self.mark_of(sheet.label, sheet.name or sheet.path.name) == NOTE
        scan = Scan(sheet, self.tables, [] if is_note else self._candidates(named))
        if exact and scan.segments and all(each.table is not exact for each in scan.segments):
            scan.segments = []
        if not scan.segments:
            if exact or (is_alone and not is_note):
                self.headless.append((sheet, exact or self.tables.main))
            else:
                self.strays.append(_stray_sheet(sheet))
            return
        self.segments += scan.segments
        self.titles += scan.titles
        self.titles += (Loose("title", text, f"{sheet.label} page") for text in sheet.printed)
        self.loose += scan.loose
        if not exact:
            self.titles.append(Loose("name", sheet.name or sheet.path.stem, sheet.label))
        rows = {number for segment in scan.segments for number, _ in segment.lines}
        for number in sorted(sheet.marks.keys() - rows):
            for mark in (mark for mark in sheet.marks[number] if mark.text):
                self.loose.append(Loose(mark.label, mark.text, sheet.place(number, mark.position)))

    def _release_likeliest_main(self, sheets: list[Sheet]) -> None:
        """Results whose column of ids is unknown would otherwise pass for a table of limits."""
        main = self.tables.main
        found = [*(each.table for each in self.segments), *(table for _, table in self.headless)]
        unnamed = [sheet for sheet in sheets if not self._named(sheet, exactly=True)]
        if main in found or not unnamed:
            return
        likeliest = max(unnamed, key=lambda sheet: self.best_header(sheet, main)[1].recognised)
        if any(segment.sheet is likeliest for segment in self.segments):
            self.segments = [each for each in self.segments if each.sheet is not likeliest]
            self.strays.append(_stray_sheet(likeliest))

    def _remark_on_names(self) -> None:
        """Of several shared sheets, "US limits" may not apply to every packet."""
        for table in filter(self.tables.is_shared, self.tables.tables):
            segments = [segment for segment in self.segments if segment.table is table]
            for segment in segments if len({each.sheet for each in segments}) > 1 else ():
                sheet = segment.sheet
                plain = re.sub(r"\d+", "", sheet.name or sheet.path.stem)
                if not (self._named(sheet, exactly=True) or self.table_named(plain, exactly=True)):
                    text = f"{sheet.label} is one of several tables of {table.name}"
                    segment.remarks.append(("sheet", text, sheet.label))

    def best_header(self, sheet: Sheet, table: Table) -> tuple[int, Header]:
        """The line that comes nearest to being the table's header."""
        vocabulary = self.vocabularies[table]
        lines = sheet.lines[:MOST_TITLE_ROWS] or [(1, [])]
        headers = ((number, Header(vocabulary, cells, {})) for number, cells in lines)
        filled = {number: len(set(cells) - {""}) for number, cells in lines}
        return max(headers, key=lambda pair: (pair[1].recognised, filled[pair[0]], -pair[0]))

    def fit(self) -> tuple[bool, int]:
        """Whether the main table was found, and how many of its headings are known."""
        main = self.tables.main
        if found := [each.header.recognised for each in self.segments if each.table is main]:
            return True, max(found)
        nearest = (self.best_header(sheet, main)[1].recognised for sheet in self.unread_sheets())
        return False, max(nearest, default=0)

    def unread_sheets(self) -> list[Sheet]:
        return [*(sheet for sheet, _ in self.headless), *(s.sheet for s in self.strays if s.sheet)]

    def require_headers(self) -> None:
        for sheet, table in self.headless:
            lacking = ", ".join(
                map(repr, self.best_header(sheet, table)[1].lacking or table.required)
            )
            cause = f"no header row has {lacking}: map your headings with `recon map`"
            raise InputError(cause, None, sheet.file)


def _stray_sheet(sheet: Sheet) -> Stray:
    rows = [joined(cells) for _, cells in sheet.lines]
    rows += (mark.text for marks in sheet.marks.values() for mark in marks)
    cells = {shown(cell) for _, line in sheet.lines for cell in line}
    text = " / ".join(filter(None, rows))
    return Stray(sheet.label, text, "sheet" if sheet.name else "file", cells=cells, sheet=sheet)
