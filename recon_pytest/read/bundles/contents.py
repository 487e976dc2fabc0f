"""Opens a bundle's files, and finds which table, if any, each sheet holds."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property
from itertools import chain, product
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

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
from .marks import NAME, TEXT, TITLE, LooseText, Marks, kind_of, shape_of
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
_HEADINGS_TO_RESEMBLE = 3
"""How many of a table's headings an unknown sheet must have to resemble that table."""
_TABLE_SUFFIX = re.compile(r"\.(?:csv|tsv|xls[xm]?|ods)$", re.I)
_BETWEEN_WORDS = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])")
"""The place between two words of a name such as `LabResults`."""


class Fit(NamedTuple):
    """How well a kit's tables fit some files. Fits compare as tuples, and the best is greatest."""

    has_packets: bool
    known_headings: int


def holds_tables(path: Path) -> bool:
    return path.suffix.lower() in (*CSV_SUFFIXES, *WORKBOOK_SUFFIXES, PDF) and not path.is_dir()


def _read_pages(file: Path) -> "list[Page]":
    from ..containers.pdfs import read_pages

    with files.reading(file):
        if file.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"the PDF is larger than the limit of {MAX_FILE_BYTES / 1e6:g} MB")
        return read_pages(file)


class FileOpener:
    """Opens each file once, however many kits are tried on it."""

    def __init__(self, vocabularies: Sequence[Vocabulary]) -> None:
        self.vocabularies = vocabularies
        """The headings of each kit that will be tried, which tell a CSV file's separator."""
        self.pages = cache(_read_pages)
        """A cached function that returns the pages of a PDF."""
        self._opened: dict[Path, list[Sheet] | InputError] = {}

    def sheets(self, file: Path) -> list[Sheet]:
        if file not in self._opened:
            try:
                self._opened[file] = self._open(file)
            except InputError as error:
                self._opened[file] = error
        opened = self._opened[file]
        if isinstance(opened, InputError):
            raise opened
        return opened

    def _open(self, file: Path) -> list[Sheet]:
        if file.suffix.lower() in CSV_SUFFIXES:
            return [read_csv(file, self._is_a_heading)]
        from ..containers.workbooks import read_workbook

        return read_workbook(file)

    def _is_a_heading(self, text: str) -> bool:
        return any(vocabulary.knows(text) for vocabulary in self.vocabularies)


class Contents:
    """All that a folder, a workbook or a lone CSV file holds."""

    def __init__(self, tables: Tables, path: Path, settings: BundleSettings) -> None:
        self.tables = tables
        self.path = path
        self.settings = settings
        self.vocabularies = {table: Vocabulary(tables, table, settings) for table in tables.tables}
        self.marks = Marks(settings)
        self.files: list[Path] = []
        self.segments: list[Segment] = []
        self.titles: list[LooseText] = []
        """The titles that need no answer, because they were understood or say nothing."""
        self.loose_texts: list[LooseText] = []
        """The texts on the tables' sheets that were not understood."""
        self.strays: list[Stray] = []
        self.documents: list[Document] = []
        """The PDFs that hold a table."""
        self.headless: list[tuple[Sheet, Table]] = []
        """Sheets that are named as a table, and lack its header."""
        self.ignored: list[str] = []
        self._names_of_tables: set[LooseText] = set()
        """The names of files and sheets that recon.toml gives to a table."""

    def again(self, settings: BundleSettings) -> "Contents":
        """Read the same files again, with other settings."""
        return Contents(self.tables, self.path, settings).read(self._opener)

    def read(self, opener: FileOpener, *, only_starts: bool = False) -> Self:
        """Read every file, and find the tables.

        With `only_starts`, only the first lines of each sheet are read, which is enough for `fit`.
        """
        self._opener = opener
        self.files = self._files()
        if len(self.files) > MAX_FILES:
            cause = f"it holds more than the limit of {MAX_FILES:,} files"
            raise InputError(cause, None, self.path)
        sheets = []
        for file in self.files:
            sheets += self._open(file, opener)
        if only_starts:
            sheets = [sheet.shortened() for sheet in sheets]
        # The sheets that are named for a table come first.
        sheets.sort(key=lambda sheet: self._table_by_name(sheet) is None)

        scopes = self._scopes()
        tableless = self._scan_all(sheets, scopes)
        if tableless:
            # What the other sheets hold may explain a sheet's name, or a column that it lacks.
            scopes = self._scopes()
            for sheet in self._scan_all(tableless, scopes):
                self._set_aside(sheet, is_alone=len(sheets) == 1 and not self.documents)
        self._scan_pdfs(scopes)
        self._set_aside_likeliest_main(sheets)
        self._apply_titles()
        self.remarks = Remarks(self.tables, [] if only_starts else self.segments, self.marks)
        return self

    def _scan_all(self, sheets: list[Sheet], scopes: Scopes) -> list[Sheet]:
        """Scans each sheet, and returns those in which no table was found."""
        tableless = []
        for sheet in sheets:
            if not self._scan(sheet, scopes):
                tableless.append(sheet)
        return tableless

    def _set_aside(self, sheet: Sheet, *, is_alone: bool) -> None:
        """Record a sheet in which no table was found, as headless or as a stray.

        It is headless if it must hold a table, because of its name or because it is the only sheet.
        """
        if table := self._table_by_name(sheet, exactly=True):
            self.headless.append((sheet, table))
        elif is_alone and self.mark_of(sheet) != NOTE:
            self.headless.append((sheet, self.tables.main))
        else:
            self.strays.append(stray_sheet(sheet))

    def _files(self) -> list[Path]:
        if self.path.is_dir():
            return [*users_files(self.path), *self._empty_tables(self.path)]
        # The folder around a single file may hold anything, so another file is taken from it only
        # if that file is named for one of the kit's other tables.
        chosen = [self.path]
        for file in users_files(self.path.parent):
            table = self.table_named(file.stem)
            if file.name != self.path.name and table and table is not self.tables.main:
                chosen.append(file)
        return [*chosen, *self._empty_tables(self.path.parent)]

    def _empty_tables(self, folder: Path) -> Iterator[Path]:
        """Yield each empty CSV file that is named for a table, as a failed export may leave it.

        A file that is named for the main table or the details is left out. It may be the output of
        this very command, which a shell creates empty for `> results.csv`.
        """
        for file in sorted(folder.iterdir()):
            if file.suffix.lower() in CSV_SUFFIXES and file.is_file() and not file.stat().st_size:
                table = self.table_named(file.stem)
                if table and table.name not in (self.tables.main.name, DETAILS):
                    yield file

    def key_of(self, sheet: Sheet) -> str | None:
        """The key under which recon.toml says what a sheet is, if it says so."""
        if not self.settings.leftovers:
            return None
        file_name = sheet.path.name
        names_from_most_specific = [sheet.label, sheet.name or file_name, file_name]
        return self.marks.key_for(*self._digest_keys(sheet), *names_from_most_specific)

    def mark_of(self, sheet: Sheet) -> str | None:
        """Return what recon.toml says that a sheet is: a table's name, `note` or `ignore`."""
        return self.settings.leftovers.get(self.key_of(sheet) or "")

    @cached_property
    def _digest_keys(self) -> Callable[[Sheet], tuple[str, str]]:
        """A cached function that gives the keys by which recon.toml may know a sheet's content."""
        return cache(lambda sheet: (shape_of(sheet), kind_of(sheet)))

    def _is_ignored(self, mark: str | None, label: str, name: str) -> bool:
        """Whether recon.toml says to ignore a file or a sheet, by its mark or by a pattern.

        `name` is a file's stem or a sheet's name. The one sheet of a CSV file has no name, and only
        its file is matched against the patterns.
        """
        if mark:
            return mark == IGNORE
        # A pattern never hides a file or a sheet that has the very name of a table.
        if not name or self.table_named(name, exactly=True):
            return False
        return _any_matches(self.settings.ignore, label, name)

    def _open(self, file: Path, opener: FileOpener) -> list[Sheet]:
        """Return a file's sheets. A PDF goes to the documents, and any other file is a stray."""
        is_the_path_given = file == self.path
        if not is_the_path_given:
            mark = self.marks.of(file.name, file.stem)
            if self._is_ignored(mark, file.name, file.stem):
                self.ignored.append(file.name)
                return []
            if file.is_file() and not file.stat().st_size:
                self.strays.append(unopened(file, InputError("it is empty")))
                return []
        if not holds_tables(file):
            self.strays.append(stray_file(file))
            return []
        try:
            if file.suffix.lower() == PDF:
                self._open_pdf(file, opener)
                return []
            sheets = opener.sheets(file)
        except InputError as error:
            if is_the_path_given or self.table_named(file.stem, exactly=True):
                raise
            self.strays.append(unopened(file, error))
            return []
        return self._sheets_to_scan(sheets)

    def _sheets_to_scan(self, sheets: list[Sheet]) -> list[Sheet]:
        """Return the sheets that are neither blank nor ignored, and record the ignored ones."""
        kept = []
        for sheet in sheets:
            if _is_blank(sheet):
                continue
            if self._is_ignored(self.mark_of(sheet), sheet.label, sheet.name):
                self.ignored.append(sheet.label)
            else:
                kept.append(sheet)
        return kept

    def _open_pdf(self, file: Path, opener: FileOpener) -> None:
        """Reads a PDF's table. A PDF that holds none of the tables is a letter, and so a stray."""
        from ..pdfs.documents import read_document

        document = read_document(file, opener.pages(file), self._pdf_candidates(file), self.marks)
        is_a_letter = self.marks.of(file.name, file.stem) == NOTE
        if document.sheets and not is_a_letter:
            self.documents.append(document)
        else:
            self.strays.append(stray_file(file))

    def _pdf_candidates(self, file: Path) -> list[Vocabulary]:
        """Return the tables to look for in a PDF, the likeliest first."""
        tables = [self.tables.main]
        tables += [table for table in self.tables.tables if table.form.opens_packets]
        if named := self.table_named(file.stem):
            tables.insert(0, named)
        # A table with no slots has no rows of data. It holds only notes, or only details.
        return [self.vocabularies[table] for table in dict.fromkeys(tables) if table.slots]

    def table_named(self, name: str, *, exactly: bool = False) -> Table | None:
        """Finds the table that a file or sheet is named for. `results 2` is named for `results`."""
        for table in self.tables.tables:
            for pattern in self.settings.tables.get(table.name, ()):
                if matches(_TABLE_SUFFIX.sub("", pattern), name):
                    return table
        whole = squashed(name)
        words = {whole, *re.findall(r"[a-z]+", name.lower())}
        for table in self.tables.tables:
            if exactly:
                is_named = whole.removesuffix("s") == squashed(table.name).removesuffix("s")
            else:
                is_named = not words.isdisjoint(table.names)
            if is_named:
                return table
        return None

    def _table_by_mark(self, sheet: Sheet) -> Table | None:
        """Returns the table that a person, or the reader of PDFs, has said that the sheet holds."""
        mark = sheet.table_name if sheet.is_from_a_pdf else self.mark_of(sheet)
        for table in self.tables.tables:
            if table.name == mark:
                return table
        return None

    def _table_by_name(self, sheet: Sheet, *, exactly: bool = False) -> Table | None:
        """Returns the table that a sheet is marked as, or that it or its file is named for."""
        if table := self._table_by_mark(sheet):
            return table
        if sheet.name:
            if table := self.table_named(sheet.name, exactly=exactly):
                return table
            # A workbook's name is only a hint, since one called `limits` may have other sheets too.
            if exactly:
                return None
        return self.table_named(sheet.path.stem, exactly=exactly)

    def _candidates(self, sheet: Sheet) -> list[Vocabulary]:
        """Returns the tables that a sheet may hold, the likeliest first."""
        if self.mark_of(sheet) == NOTE:
            return []
        if marked := self._table_by_mark(sheet):
            return [self.vocabularies[marked]]
        named = self._table_by_name(sheet)
        tables = [named] if named else []
        for table in self.tables.tables:
            if table is not named and self._is_told_by_headings(table):
                tables.append(table)
        return [self.vocabularies[table] for table in tables]

    def _is_told_by_headings(self, table: Table) -> bool:
        """Return whether a sheet may be taken for this table although it is not named for it.

        The main table, the shared tables and the details may. Any other table must need at least
        three columns, since many sheets have an id and one more column by chance.
        """
        if table is self.tables.main or table.is_shared or table.name == DETAILS:
            return True
        needed = len(table.required)
        if table.form.needs_one_of:
            needed += 1
        return needed > 2

    def _scopes(self) -> Scopes:
        """Return a reader of titles that knows the values in the tables that were read so far."""
        of_packets = {}
        for column in scopes_of(self.tables):
            values = {as_cell(getattr(self.settings, column, ""))}
            for segment in self.segments:
                if not segment.table.is_shared:
                    values |= segment.values(column)
            values.discard("")
            if values:
                of_packets[column] = values
        known = known_values(self.tables, self.segments, self.settings)
        return Scopes(self.tables, self.marks, known, of_packets, self.segments)

    def _collect_names(self, sheet: Sheet) -> list[LooseText]:
        """Return the names of a sheet and its file, and the texts of its printed page.

        Each name that recon.toml gives to a table is also recorded in `_names_of_tables`.
        """
        places = {sheet.path.stem: sheet.path.name, sheet.name: sheet.label}
        names = []
        for name, place in places.items():
            if not name:
                continue
            loose = LooseText(NAME, _BETWEEN_WORDS.sub(" ", name), place)
            names.append(loose)
            if _any_matches(self._patterns_of_tables, name, place, sheet.label):
                self._names_of_tables.add(loose)
        for text in sheet.printed:
            names.append(LooseText(TITLE, text, f"{sheet.label} page"))
        return names

    @cached_property
    def _patterns_of_tables(self) -> list[str]:
        """Every name of a file or sheet that recon.toml gives to a table."""
        table_names = {table.name for table in self.tables.tables}
        patterns = list(chain(*self.settings.tables.values()))
        for name, mark in self.settings.leftovers.items():
            if mark in table_names:
                patterns.append(name)
        return patterns

    def _details_given_elsewhere(self) -> set[str]:
        """Return the details that the main table need not have, because other tables give them."""
        given = set()
        for segment in self.segments:
            if segment.table is not self.tables.main:
                details = {slot.heading for slot in segment.table.details}
                given |= details & segment.header.given
        return given

    def _scan_pdfs(self, scopes: Scopes) -> None:
        """Find the columns of each PDF's sheets.

        PDFs are scanned last, since the other tables tell which details a PDF must give.
        """
        main = self.tables.main
        of_other_tables = [pdf for pdf in self.documents if pdf.table_name != main.name]
        self._scan_documents(of_other_tables, scopes, unneeded_details=set())
        of_main_table = [pdf for pdf in self.documents if pdf.table_name == main.name]
        unneeded_details = spared_details(main, self.segments)
        self._scan_documents(of_main_table, scopes, unneeded_details)

    def _scan_documents(
        self, documents: "list[Document]", scopes: Scopes, unneeded_details: set[str]
    ) -> None:
        given_elsewhere = self._details_given_elsewhere()
        for document in documents:
            incomplete_sheets = scan_document(document, scopes, given_elsewhere, unneeded_details)
            for sheet in incomplete_sheets:
                self.headless.append((sheet, document.vocabulary.table))
            self.segments += document.segments

    def _scan(self, sheet: Sheet, scopes: Scopes) -> bool:
        """Record the tables that a sheet holds, and return whether any were recorded.

        A sheet that has the very name of a table must hold that table, or nothing is recorded.
        """
        given_elsewhere = self._details_given_elsewhere()
        names = self._collect_names(sheet)
        scan = Scan(sheet, self._candidates(sheet), scopes, names, given_elsewhere)
        scan.run()
        tables = {segment.table for segment in scan.segments}
        if not tables:
            return False
        expected = self._table_by_name(sheet, exactly=True)
        if expected and expected not in tables:
            return False
        self.segments += scan.segments
        self.titles += scan.examples
        self.loose_texts += scan.loose_texts
        self.loose_texts += _annotations_outside_rows(sheet, scan.segments)
        return True

    @property
    def tables_found(self) -> set[Table]:
        """The tables that some sheet holds, or is named as."""
        tables = {segment.table for segment in self.segments}
        tables.update(table for _, table in self.headless)
        return tables

    def _set_aside_likeliest_main(self, sheets: list[Sheet]) -> None:
        """If no sheet is the main table, make a stray of the sheet that is most like that table.

        Otherwise, results whose column of ids is unknown could be read as a table of limits.
        """
        main = self.tables.main
        unnamed = [sheet for sheet in sheets if not self._table_by_name(sheet, exactly=True)]
        if main in self.tables_found or not unnamed or self._opens_packets(unnamed):
            return
        likeliest = max(unnamed, key=lambda sheet: self.known_headings(sheet, main))
        was_read_as_another_table = any(segment.sheet is likeliest for segment in self.segments)
        if was_read_as_another_table:
            self.segments = [segment for segment in self.segments if segment.sheet is not likeliest]
            self.strays.append(stray_sheet(likeliest))

    def _opens_packets(self, sheets: list[Sheet]) -> bool:
        """Whether every sheet holds a table that makes packets by itself, as daily counts do."""
        opening = {segment.sheet for segment in self.segments if segment.table.form.opens_packets}
        return opening.issuperset(sheets)

    def _apply_titles(self) -> None:
        """Apply what each table's titles say, and keep as loose texts those not understood."""
        self.scopes = self._scopes()
        unsettled: dict[LooseText, None] = {}
        for loose in self.loose_texts:
            if self._is_harmless(loose):
                self.titles.append(loose._replace(label=TITLE))
            else:
                unsettled[loose] = None
        last_segments: dict[tuple[Sheet, Table], Segment] = {}
        for segment in self.segments:
            loose_titles = self.scopes.settle(segment)
            if above := last_segments.get((segment.sheet, segment.table)):
                loose_titles += self.scopes.carry_down(above, segment)
            last_segments[segment.sheet, segment.table] = segment
            for loose in loose_titles:
                # A name that recon.toml gives to a table needs no question, unless the name may
                # be all that says which packets the table serves.
                if loose not in self._names_of_tables or self.scopes.is_unscoped(segment):
                    unsettled[loose] = None
        table_titles: dict[LooseText, None] = {}
        for segment in self.segments:
            table_titles |= dict.fromkeys(segment.titles)
        self.titles += (title for title in table_titles if title not in unsettled)
        sheets = [segment.sheet for segment in self.segments]
        page_warnings = missing_pages([*table_titles, *self.loose_texts], sheets)
        self.loose_texts = [*unsettled, *page_warnings]

    def _is_harmless(self, loose: LooseText) -> bool:
        """Return whether a text outside a table reads as a title with no value, unit or period."""
        is_a_plain_line = loose.label == TEXT  # It is not a comment or a wrong total, say.
        has_several_words = " " in loose.text
        if not (is_a_plain_line and has_several_words):
            return False
        title = self.scopes.title(loose)
        if title is None:
            return False
        return not (title.named or title.units or title.has_span)

    def best_header(self, sheet: Sheet, table: Table) -> tuple[int, Header]:
        """Return the number of the line that is most like the table's header, and that header.

        The line with the most known headings wins. In a tie, the most filled cells win.
        """
        if not sheet.lines:
            return 1, Header(self.vocabularies[table], [], {})
        headers = {}
        ranks = {}
        for number, cells in sheet.lines[:MOST_TITLE_ROWS]:
            headers[number] = Header(self.vocabularies[table], cells, {})
            filled = len(set(cells) - {""})
            ranks[number] = (headers[number].recognised, filled)
        best = max(ranks, key=lambda number: ranks[number])
        return best, headers[best]

    def known_headings(self, sheet: Sheet, table: Table) -> int:
        """Counts the table's headings in the line that has most of them."""
        _, header = self.best_header(sheet, table)
        return header.recognised

    def fit(self) -> Fit:
        """Says how well the kit's tables fit the files."""
        main = self.tables.main
        counts = []
        for segment in self.segments:
            if segment.table is main or segment.table.form.opens_packets:
                counts.append(segment.header.recognised)
        if counts:
            return Fit(has_packets=True, known_headings=max(counts))
        counts = [self.known_headings(sheet, main) for sheet in self.unread_sheets()]
        return Fit(has_packets=False, known_headings=max(counts, default=0))

    def unread_sheets(self) -> list[Sheet]:
        return [sheet for sheet, _ in self.headless] + self.stray_sheets()

    def stray_sheets(self) -> list[Sheet]:
        return [stray.sheet for stray in self.strays if stray.sheet]

    def damaged_tables(self) -> list[InputError]:
        """Returns the error of each spreadsheet or PDF that could not be opened."""
        errors = []
        for stray in self.strays:
            if stray.error and holds_tables(Path(stray.name)):
                errors.append(stray.error)
        return errors

    def segment_as_it_stands(self, sheet: Sheet, table: Table) -> Segment:
        """Reads a sheet as a table although it lacks columns, so that a person can be asked."""
        number, best = self.best_header(sheet, table)
        vocabulary = best.vocabulary
        above = [(row, cells) for row, cells in sheet.lines if row < number]
        block = Block.of(above, vocabulary)
        may_be_absent = set(sheet.spared)
        if table is self.tables.main:
            may_be_absent |= self._details_given_elsewhere()
        below = lines_below(sheet, number)
        header = Header(vocabulary, best.headings, block.constants, may_be_absent, sheet, below)
        segment = Segment(sheet, header, number)

        width = len(header.headings)
        padding: list[Cell] = [""] * width
        # A line with a single text may be a row if the table is narrow, or if it is a PDF's.
        may_have_footnotes = width > 2 and not sheet.is_from_a_pdf
        for row, cells in sheet.lines:
            is_a_footnote = may_have_footnotes and len(set(cells) - {""}) == 1
            if row > number and joined(cells) and not is_a_footnote:
                segment.lines.append((row, cells + padding[len(cells) :]))
        for row, text in block.texts:
            segment.titles.append(block.as_title(row, text, sheet.place(row)))
        segment.titles += self._collect_names(sheet)
        return segment

    def _nearly_opening(self) -> list[tuple[Sheet, Table]]:
        """Return each unknown sheet that resembles a table that opens packets, with that table.

        An example is a sheet of daily counts with one unknown heading. Nothing is returned if the
        bundle already has a table that opens packets.
        """
        if any(segment.table.form.opens_packets for segment in self.segments):
            return []
        nearly = []
        for table in self.tables.tables:
            if not table.form.opens_packets:
                continue
            for sheet in self.stray_sheets():
                if self.mark_of(sheet):  # A person has said what the sheet is.
                    continue
                if self.known_headings(sheet, table) >= _HEADINGS_TO_RESEMBLE:
                    nearly.append((sheet, table))
        return nearly

    def require_headers(self) -> None:
        """Raises InputError if a table that the packets need could not be read."""
        has_main = any(segment.table is self.tables.main for segment in self.segments)
        damaged = self.damaged_tables()
        if damaged and not has_main:
            raise damaged[0]
        headless = [*self.headless, *self._nearly_opening()]
        if not headless:
            return
        sheet, table = headless[0]
        lacking = self.segment_as_it_stands(sheet, table).header.lacking or table.required
        where = "no heading or label gives" if sheet.is_from_a_pdf else "no header row has"
        names = []
        for column in lacking:
            is_the_id = column == self.tables.key and table.key_about
            names.append(table.key_about if is_the_id else repr(column))
        cause = f"{where} {', '.join(names)}: say what your headings mean"
        raise InputError(cause, None, sheet.file)


def _is_blank(sheet: Sheet) -> bool:
    has_annotations = bool(sheet.marks)  # These are comments, pictures and the like.
    if has_annotations or sheet.printed:
        return False
    return not any(joined(cells) for _, cells in sheet.lines)


def _any_matches(patterns: Iterable[str], *names: str) -> bool:
    return any(matches(pattern, name) for pattern, name in product(patterns, names))


def _annotations_outside_rows(sheet: Sheet, segments: list[Segment]) -> Iterator[LooseText]:
    """Yields the comments, pictures and the like that are on no row of a table."""
    if not sheet.marks:
        return
    rows: set[int] = set()
    for segment in segments:
        rows.update(number for number, _ in segment.lines)
    lines = dict(sheet.lines)
    for number in sorted(sheet.marks.keys() - rows):
        for annotation in sheet.marks[number]:
            # An annotation with no text, such as that of a hidden row, quotes its line.
            if text := annotation.text or joined(lines.get(number, ())):
                place = sheet.place(number, annotation.position)
                yield LooseText(annotation.label, text, place, annotation.is_unread)
