"""Opens a bundle's files, and finds which table, if any, each sheet holds."""

import re
from collections.abc import Callable
from functools import cache, cached_property
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Self

from ...core import files
from ...core.cells import as_cell
from ...core.errors import InputError
from ...core.settings import BundleSettings
from ...core.values import squashed
from ..containers.csv_files import read_csv
from ..containers.sheets import MAX_FILE_BYTES, MOST_TITLE_ROWS, Cell, Sheet, joined
from ..pdfs.segments import scan_document, spared_details
from .blocks import Block
from .headers import IGNORE, Header, Vocabulary, matches
from .marks import NAME, TITLE, Loose, Marks, kind_of, shape_of
from .own_files import users_files
from .pages import missing_pages
from .remarks import Remarks
from .rows import Segment
from .scanning import Scan, lines_below
from .scopes import Scopes, known_values, scopes_of
from .strays import Stray, stray_file, stray_sheet, unopened
from .tables import DETAILS, NOTE, Table, Tables

if TYPE_CHECKING:
    from ..containers.pdfs import Page
    from ..pdfs.documents import Document

CSV_SUFFIXES = (".csv", ".tsv")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
PDF = ".pdf"
MAX_FILES = 2000


def holds_tables(path: Path) -> bool:
    return path.suffix.lower() in (*CSV_SUFFIXES, *WORKBOOK_SUFFIXES, PDF) and not path.is_dir()


def _read_pages(file: Path) -> "list[Page]":
    from ..containers.pdfs import read_pages

    with files.reading(file):
        if file.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"the PDF is larger than the limit of {MAX_FILE_BYTES / 1e6:g} MB")
        return read_pages(file)


class Shelf:
    """Opens each file once, however many kits are tried on it."""

    def __init__(self) -> None:
        self._opened: dict[Path, list[Sheet] | InputError] = {}
        self.pages = cache(_read_pages)
        self.vocabularies: list[Vocabulary] = []
        """Of every kit that may be meant. Their headings tell a CSV file's separator."""

    def sheets(self, file: Path) -> list[Sheet]:
        if file not in self._opened:
            try:
                self._opened[file] = self._open(file)
            except InputError as error:
                self._opened[file] = error
        if isinstance(opened := self._opened[file], InputError):
            raise opened
        return opened

    def _open(self, file: Path) -> list[Sheet]:
        if file.suffix.lower() in CSV_SUFFIXES:
            return [
                read_csv(file, lambda cell: any(each.knows(cell) for each in self.vocabularies))
            ]
        from ..containers.workbooks import read_workbook

        return read_workbook(file)


class Contents:
    """All that a folder, a workbook or a lone CSV file holds."""

    def __init__(self, tables: Tables, path: Path, settings: BundleSettings) -> None:
        self.tables, self.path, self.settings = tables, path, settings
        self.vocabularies = {table: Vocabulary(tables, table, settings) for table in tables.tables}
        self.marks = Marks(settings)
        self.files: list[Path] = []
        self.segments: list[Segment] = []
        self.titles: list[Loose] = []
        """Texts that are shown to say nothing, or that have been read."""
        self.loose: list[Loose] = []
        self.strays: list[Stray] = []
        self.documents: list[Document] = []
        """The PDFs that hold a table."""
        self.headless: list[tuple[Sheet, Table]] = []
        """Sheets that are named as a table, and lack its header."""
        self.ignored: list[str] = []
        self._names_of_tables: set[Loose] = set()
        """The names of files and sheets that recon.toml gives to a table."""

    def again(self, settings: BundleSettings) -> "Contents":
        """The same files, read with other settings."""
        return Contents(self.tables, self.path, settings).read(self._shelf)

    def read(self, shelf: Shelf, *, only_starts: bool = False) -> Self:
        self._shelf = shelf
        self.files = self._files()
        if len(self.files) > MAX_FILES:
            raise InputError(
                f"it holds more than the limit of {MAX_FILES:,} files", None, self.path
            )
        sheets = [sheet for file in self.files for sheet in self._open(file, shelf)]
        sheets = [sheet.start() for sheet in sheets] if only_starts else sheets
        sheets.sort(key=lambda sheet: self._named(sheet) is None)
        scopes = self._scopes()
        waiting = [sheet for sheet in sheets if not self._scan(sheet, scopes)]
        # What the others hold may explain these: a sheet's name, or a column that it lacks.
        scopes = self._scopes() if waiting else scopes
        for sheet in (sheet for sheet in waiting if not self._scan(sheet, scopes)):
            table = self._named(sheet, exactly=True)
            is_alone = len(sheets) == 1 and not self.documents
            if table or (is_alone and self.mark_of(sheet) != NOTE):
                self.headless.append((sheet, table or self.tables.main))
            else:
                self.strays.append(stray_sheet(sheet))
        self._scan_pdfs(scopes)
        self._release_likeliest_main(sheets)
        self._settle_titles()
        self.remarks = Remarks(self.tables, [] if only_starts else self.segments, self.marks)
        return self

    def _files(self) -> list[Path]:
        if self.path.is_dir():
            return users_files(self.path)
        # The folder of a lone file may hold anything, so only the other tables' names count.
        others = self.tables.tables[1:]
        beside = (file for file in users_files(self.path.parent) if file.name != self.path.name)
        return [self.path, *(file for file in beside if self.table_named(file.stem) in others)]

    def key_of(self, sheet: Sheet) -> str | None:
        """The key under which recon.toml says what a sheet is, if it says so."""
        if not self.settings.leftovers:
            return None
        names = sheet.label, sheet.name or sheet.path.name, sheet.path.name
        return self.marks.key_for(*self._digests(sheet), *names)

    def mark_of(self, sheet: Sheet) -> str | None:
        return self.settings.leftovers.get(self.key_of(sheet) or "")

    @cached_property
    def _digests(self) -> Callable[[Sheet], tuple[str, str]]:
        return cache(lambda sheet: (shape_of(sheet), kind_of(sheet)))

    def _is_ignored(self, mark: str | None, label: str, name: str) -> bool:
        is_table = self.table_named(name, exactly=True)
        patterns = self.settings.ignore if name else ()
        listed = any(matches(each, text) for each in patterns for text in (label, name))
        if ignored := mark == IGNORE or (listed and not mark and not is_table):
            self.ignored.append(label)
        return ignored

    def _open(self, file: Path, shelf: Shelf) -> list[Sheet]:
        if file != self.path and self._is_ignored(
            self.marks.of(file.name, file.stem), file.name, file.stem
        ):
            return []
        if not holds_tables(file):
            self.strays.append(stray_file(file))
            return []
        try:
            if file.suffix.lower() == PDF:
                self._open_pdf(file, shelf)
                return []
            sheets = shelf.sheets(file)
        except InputError as error:
            if file == self.path or self.table_named(file.stem, exactly=True):
                raise
            self.strays.append(unopened(file, error))
            return []
        filled = (
            s for s in sheets if s.marks or s.printed or any(joined(cells) for _, cells in s.lines)
        )
        return [s for s in filled if not self._is_ignored(self.mark_of(s), s.label, s.name)]

    def _open_pdf(self, file: Path, shelf: Shelf) -> None:
        """One that holds none of the tables is a letter."""
        from ..pdfs.documents import read_document

        pages, named = shelf.pages(file), self.table_named(file.stem)
        opening = (table for table in self.tables.tables if table.form.opens_packets)
        sought = [
            self.vocabularies[t] for t in (named, self.tables.main, *opening) if t and t.slots
        ]
        is_a_letter = self.marks.of(file.name, file.stem) == NOTE
        document = read_document(file, pages, list(dict.fromkeys(sought)), self.marks)
        if document.sheets and not is_a_letter:
            self.documents.append(document)
        else:
            self.strays.append(stray_file(file))

    def table_named(self, name: str, *, exactly: bool = False) -> Table | None:
        """The table that a file or sheet is named for. `results 2` is named for `results`."""
        for table in self.tables.tables:
            own = self.settings.tables.get(table.name, ())
            stems = (re.sub(r"\.(?:csv|tsv|xls[xm]?|ods)$", "", each, flags=re.I) for each in own)
            if any(matches(stem, name) for stem in stems):
                return table
        whole = squashed(name)
        if exactly:
            own_names = (
                t
                for t in self.tables.tables
                if whole.removesuffix("s") == squashed(t.name).removesuffix("s")
            )
            return next(own_names, None)
        words = [whole, *re.findall(r"[a-z]+", name.lower())]
        return next(
            (table for table in self.tables.tables for word in words if word in table.names), None
        )

    def _marked(self, sheet: Sheet) -> Table | None:
        mark = sheet.holds or self.mark_of(sheet)
        return next((table for table in self.tables.tables if table.name == mark), None)

    def _named(self, sheet: Sheet, *, exactly: bool = False) -> Table | None:
        names = [sheet.name] if sheet.name and exactly else [sheet.name, sheet.path.stem]
        named = (self.table_named(name, exactly=exactly) for name in names if name)
        return self._marked(sheet) or next(filter(None, named), None)

    def _candidates(self, sheet: Sheet) -> list[Vocabulary]:
        """Headings alone tell a table only if they are many, or if it has no ids to mistake."""
        if self.mark_of(sheet) == NOTE:
            return []
        telling = [
            table
            for table in self.tables.tables
            if table is self.tables.main
            or table.is_shared
            or table.name == DETAILS
            or len(table.required) + bool(table.form.needs_one_of) > 2
        ]
        tables = [self._named(sheet), *(() if self._marked(sheet) else telling)]
        return [self.vocabularies[table] for table in dict.fromkeys(tables) if table]

    def _scopes(self) -> Scopes:
        own = [segment for segment in self.segments if not segment.table.is_shared]
        stated = {}
        for column in scopes_of(self.tables):
            given = {as_cell(getattr(self.settings, column, ""))}.union(
                *(s.values(column) for s in own)
            )
            stated[column] = given - {""}
        known = known_values(self.tables, self.segments, self.settings)
        filled = {name: each for name, each in stated.items() if each}
        return Scopes(self.tables, self.marks, known, filled, self.segments)

    def _names(self, sheet: Sheet) -> list[Loose]:
        """The names of a sheet and its file, and the texts of its printed page."""
        tables = {table.name for table in self.tables.tables}
        listed = [name for names in self.settings.tables.values() for name in names]
        listed += (name for name, mark in self.settings.leftovers.items() if mark in tables)
        names = []
        for name, place in {sheet.path.stem: sheet.path.name, sheet.name: sheet.label}.items():
            if not name:
                continue
            spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", name)
            names.append(Loose(NAME, spaced, place))
            spellings = name, place, sheet.label
            if any(matches(pattern, text) for pattern in listed for text in spellings):
                self._names_of_tables.add(names[-1])
        return [*names, *(Loose(TITLE, text, f"{sheet.label} page") for text in sheet.printed)]

    def _joined_in(self) -> set[str]:
        """The details that tables other than the main one give."""
        joined_in = set()
        for segment in self.segments:
            if segment.table is not self.tables.main:
                details = {slot.heading for slot in segment.table.details}
                joined_in |= details & segment.header.given
        return joined_in

    def _scan_pdfs(self, scopes: Scopes) -> None:
        """They come last, since the other tables tell which details a PDF must give."""
        main = self.tables.main
        others_first = sorted(self.documents, key=lambda pdf: pdf.holds == main.name)
        for holds_main, documents in groupby(others_first, lambda pdf: pdf.holds == main.name):
            spared = spared_details(main, self.segments) if holds_main else set()
            joined_in = self._joined_in()
            for document in documents:
                for sheet in scan_document(document, scopes, joined_in, spared):
                    self.headless.append((sheet, document.vocabulary.table))
                self.segments += document.segments

    def _scan(self, sheet: Sheet, scopes: Scopes) -> bool:
        """Whether the sheet holds a table."""
        joined_in = self._joined_in()
        scan = Scan(sheet, self._candidates(sheet), scopes, self._names(sheet), joined_in).run()
        exact = self._named(sheet, exactly=True)
        if not any(exact in (None, segment.table) for segment in scan.segments):
            return False
        self.segments += scan.segments
        self.titles += scan.examples
        self.loose += scan.loose
        rows = (
            {number for segment in scan.segments for number, _ in segment.lines}
            if sheet.marks
            else set()
        )
        lines = dict(sheet.lines) if sheet.marks else {}
        for number in sorted(sheet.marks.keys() - rows):
            for mark in sheet.marks[number]:
                if text := mark.text or joined(lines.get(number, ())):
                    self.loose.append(
                        Loose(mark.label, text, sheet.place(number, mark.position), mark.is_unread)
                    )
        return True

    def _release_likeliest_main(self, sheets: list[Sheet]) -> None:
        """Results whose column of ids is unknown would otherwise pass for a table of limits."""
        main = self.tables.main
        found = [*(each.table for each in self.segments), *(table for _, table in self.headless)]
        unnamed = [sheet for sheet in sheets if not self._named(sheet, exactly=True)]
        if main in found or not unnamed or self._opens_packets(unnamed):
            return
        likeliest = max(unnamed, key=lambda sheet: self.best_header(sheet, main)[1].recognised)
        if any(segment.sheet is likeliest for segment in self.segments):
            self.segments = [each for each in self.segments if each.sheet is not likeliest]
            self.strays.append(stray_sheet(likeliest))

    def _opens_packets(self, sheets: list[Sheet]) -> bool:
        """Whether each is a table that makes packets by itself, as daily counts do."""
        opening = {each.sheet for each in self.segments if each.table.form.opens_packets}
        return opening.issuperset(sheets)

    def _settle_titles(self) -> None:
        """Reads each table's titles. What is not accounted for is loose."""
        self.scopes = self._scopes()
        unsettled: dict[Loose, None] = {}
        for loose in self.loose:
            if self._is_harmless(loose):
                self.titles.append(loose._replace(label=TITLE))
            else:
                unsettled[loose] = None
        for segment in self.segments:
            for loose in self.scopes.settle(segment):
                # A table's own name says no more, unless it may say whom the table serves.
                if loose not in self._names_of_tables or self.scopes.is_unscoped(segment):
                    unsettled[loose] = None
        above = dict.fromkeys(title for segment in self.segments for title in segment.titles)
        self.titles += (title for title in above if title not in unsettled)
        sheets = [segment.sheet for segment in self.segments]
        self.loose = [*unsettled, *missing_pages([*above, *self.loose], sheets)]

    def _is_harmless(self, loose: Loose) -> bool:
        """Text under a table is harmless if it is a title that names and gives nothing."""
        if loose.label != "text" or " " not in loose.text:
            return False
        title = self.scopes.title(loose)
        return bool(title and not (title.named or title.units or title.has_span))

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
        if found := [
            each.header.recognised
            for each in self.segments
            if each.table is main or each.table.form.opens_packets
        ]:
            return True, max(found)
        nearest = (self.best_header(sheet, main)[1].recognised for sheet in self.unread_sheets())
        return False, max(nearest, default=0)

    def unread_sheets(self) -> list[Sheet]:
        return [*(sheet for sheet, _ in self.headless), *(s.sheet for s in self.strays if s.sheet)]

    def segment_as_it_stands(self, sheet: Sheet, table: Table) -> Segment:
        number, bare = self.best_header(sheet, table)
        block = Block.of([line for line in sheet.lines if line[0] < number], bare.vocabulary)
        given = {*sheet.spared, *(self._joined_in() if table is self.tables.main else ())}
        below = lines_below(sheet, number)
        header = Header(bare.vocabulary, bare.headings, block.constants, given, sheet, below)
        segment = Segment(sheet, header, number)
        padding: list[Cell] = [""] * len(bare.headings)
        for row, cells in sheet.lines:
            is_a_footnote = len(padding) > 2 and len(set(cells) - {""}) == 1
            if row > number and joined(cells) and (sheet.holds or not is_a_footnote):
                segment.lines.append((row, cells + padding[len(cells) :]))
        for row, text in block.texts:
            segment.titles.append(block.as_title(row, text, sheet.place(row)))
        segment.titles += self._names(sheet)
        return segment

    def _nearly_opening(self) -> list[tuple[Sheet, Table]]:
        """Sheets that look like daily counts, say, in a bundle that would otherwise have none."""
        if any(segment.table.form.opens_packets for segment in self.segments):
            return []
        unknown = [stray.sheet for stray in self.strays if stray.sheet]
        return [
            (sheet, table)
            for table in self.tables.tables
            for sheet in unknown
            if table.form.opens_packets
            and not self.mark_of(sheet)
            and self.best_header(sheet, table)[1].recognised > 2
        ]

    def require_headers(self) -> None:
        if all(segment.table is not self.tables.main for segment in self.segments):
            for stray in self.strays:
                if stray.error and holds_tables(Path(stray.name)):
                    raise stray.error
        for sheet, table in [*self.headless, *self._nearly_opening()]:
            lacking = ", ".join(
                map(repr, self.segment_as_it_stands(sheet, table).header.lacking or table.required)
            )
            where = "no heading or label gives" if sheet.holds else "no header row has"
            cause = f"{where} {lacking}: map your headings with `recon map`"
            raise InputError(cause, None, sheet.file)
