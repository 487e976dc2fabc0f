"""Sorts a bundle's rows into packets, and builds each packet when it is asked for."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property, partial
from itertools import chain

from ...core.errors import InputError
from ...core.kit import Kit
from ...core.layout.document import MAX_NOTE_CHARS, MAX_NOTES
from ...core.layout.packets import MAX_LINES
from ...core.layout.withholding import mark_withheld
from ...core.models import Json, with_source
from ...core.note import Leftover, Note
from ...core.packets import Packet
from ...core.values import squashed
from ..containers.sheets import joined, shown
from ..pdfs.printed_ids import own_pages
from ..pdfs.unseen import Unseen
from . import leftovers
from .building import Builder, Edit, Request, unread
from .contents import Contents
from .ids import Ids, shape_of_id, spelled_out
from .marks import Loose
from .places import Places
from .rows import Segment, TableRow
from .tables import DETAILS, NOTE, Table

MAX_ROWS = 20_000
"""The most rows that one packet may have, in all its tables together."""
ByTable = dict[str, list[TableRow]]


class Bundle:
    """A bundle's rows, sorted by packet, with all that is in no packet's rows."""

    def __init__(self, kit: Kit, contents: Contents) -> None:
        contents.require_headers()
        self.kit = kit
        self.contents = contents
        self.tables = contents.tables
        self.settings = contents.settings
        self.packets: dict[str, ByTable] = {}
        self.gaps: dict[Loose, None] = {}
        """What one table lacks for the packets of another."""
        self._remarks: defaultdict[str, list[TableRow]] = defaultdict(list)
        """By packet, the lines that hold only a note or an unknown cell."""
        self._spellings: defaultdict[str, list[str]] = defaultdict(list)
        """The packets' ids, by their lower case."""
        self._shared: defaultdict[str, list[TableRow]] = defaultdict(list)
        self._every_row: defaultdict[str, list[TableRow]] = defaultdict(list)
        self._columns: defaultdict[str, set[str]] = defaultdict(set)
        self._doubtful: dict[tuple[object, int], tuple[TableRow, str, str]] = {}
        """The shared rows that have a blank under a filled cell, with that column and value."""

        orphans = self._sort_rows()
        if not self.packets and not self._every_row[self.tables.main.name]:
            raise InputError(self._why_it_is_empty(), None, contents.path)
        self.ids = Ids(self.packets)
        self.unplaced = leftovers.Unplaced(self.ids)
        self.unplaced.add_contents(contents)
        self.unseen = Unseen(contents.documents, self.tables.key, self.ids)
        for table in self.tables.tables:
            if table.form.joined_by:
                orphans = self._join(table, orphans)
        self._require_details()
        self._builders = self._make_builders(orphans)
        self._require_usable()
        for row in orphans:
            self._add_orphan(row)
        self.unplaced.close()

        # Most bundles have nothing but values in their rows, so no row need be searched for more.
        self._is_plain = all(segment.has_only_values for segment in contents.segments)
        self._mentions: dict[str, list[Leftover]] = {}
        if not self._is_plain:
            every_row = chain(*self._every_row.values())
            self._mentions = leftovers.mentions(every_row, self.ids, contents.marks)

    def _sort_rows(self) -> list[TableRow]:
        """Gives each row to its packet or to the shared tables. Returns the rows that are left."""
        key = self.tables.key
        main = self.tables.main
        orphans = []
        # The main table comes first, since it says which packets there are.
        for segment in sorted(
            self.contents.segments, key=lambda segment: segment.table is not main
        ):
            table = segment.table
            rows = list(segment.rows())
            self._columns[table.name] |= segment.header.given
            self._every_row[table.name] += rows
            if table.is_shared and key not in segment.header.given:
                self._shared[table.name] += rows
                continue
            for row in rows:
                name = shown(row.cell(key))
                if name not in self.packets:
                    name = self._packet_for(name, table)
                if name and row.number in segment.remark_lines:
                    self._remarks[name].append(row)
                elif name:
                    self.packets[name][table.name].append(row)
                elif table.is_shared and row.cell(key) == "":
                    self._shared[table.name].append(row)
                else:
                    orphans.append(row)
        return orphans

    def _packet_for(self, name: str, table: Table) -> str:
        """Finds or starts the packet for an id that is new. Returns "" if there can be none."""
        is_main = table is self.tables.main
        spellings = self._spellings[name.casefold()]
        if spellings and not is_main:  # Another table may write an id in another case.
            return spellings[0] if len(spellings) == 1 else ""
        if not (name and (is_main or table.form.opens_packets)):
            return ""
        self.packets[name] = defaultdict(list)
        spellings.append(name)
        return name

    def _join(self, table: Table, orphans: list[TableRow]) -> list[TableRow]:
        """Gives rows that name a block, say, to that block's packets. Returns the other orphans."""
        column = str(table.form.joined_by)
        by_place: defaultdict[str, list[TableRow]] = defaultdict(list)
        remaining = []
        for row in orphans:
            is_joined = row.layout.segment.table is table and row.cell(self.tables.key) == ""
            if is_joined and (place := shown(row.cell(column))):
                by_place[place].append(row)
            else:
                remaining.append(row)
        if not by_place:
            return remaining

        stated = {name: _texts(rows, column) for name, rows in self.packets.items()}
        places = Places(chain(*stated.values()), by_place)
        for name, texts in stated.items():
            table_rows = self.packets[name][table.name]
            for place in places.of(texts):
                table_rows += by_place[place]
            if not table_rows:
                self._add_gap(name, f"{table.name} has no row for its {column}", table)
        for place in places.unclear():
            text = f"{table.name} has a {column} that is written like no other: {place}"
            self._add_gap(None, text, table)
        return remaining

    def _add_gap(self, name: str | None, text: str, table: Table) -> None:
        sheet = self._every_row[table.name][0].layout.segment.sheet
        loose = Loose("gap", text, sheet.label)
        self.gaps[loose] = None
        self.unplaced.add(loose, [name] if name else (), self.contents.marks.of_text(loose))

    def _require_details(self) -> None:
        """Once there is a list of details, a packet that it lacks may be in it under another id."""
        details = self._every_row.get(DETAILS)
        if not details:
            return
        for name, rows in self.packets.items():
            if DETAILS not in rows:
                table = details[0].layout.segment.table
                self._add_gap(name, "it is not in the list of details", table)

    def _add_orphan(self, row: TableRow) -> None:
        """Makes a row of no packet a leftover, unless it is plainly for one that is not here."""
        name = shown(row.cell(self.tables.key))
        alike = self.ids.like(name) | self.ids.mentioned_in(name) if name else set()
        is_anothers = not alike and shape_of_id(name) in self.ids.shapes
        if is_anothers:
            alike = self._unlabelled_pdfs_printing(name)
            is_anothers = not alike
        if is_anothers and row.layout.segment.table.form.covers_others:
            return
        loose = Loose("row of no packet", joined(row.cells), str(row))
        self.unplaced.add(loose, alike, self.contents.marks.of_text(loose))

    def _unlabelled_pdfs_printing(self, name: str) -> set[str]:
        """Returns the packets that are named by their PDF's file, and whose pages print this id."""
        sought = f" {spelled_out(name)} "
        return {packet for packet, words in self._unlabelled.items() if sought in words}

    @cached_property
    def _unlabelled(self) -> dict[str, str]:
        """The words of each PDF whose file's name stands for its packet's id, by that id."""
        unlabelled = {}
        for document in self.contents.documents:
            name = document.path.stem.strip()
            if document.is_named_by_file and name in self.packets:
                unlabelled[name] = f" {spelled_out(document.text)} "
        return unlabelled

    def _make_builders(self, orphans: list[TableRow]) -> list[Builder]:
        """Makes a builder for each way in which a blank under a filled cell may be meant.

        In a shared table it may mean "any" or "as above". A shared row that is then about nothing
        is added to `orphans`.
        """
        blanks = self.settings.blanks
        as_any: ByTable = {}
        as_above: ByTable = {}
        for table in self.tables.tables:
            if not table.is_shared:
                continue
            as_any[table.name] = []
            as_above[table.name] = []
            for row, filled in self._with_blanks_filled(table):
                as_meant = filled if blanks == "above" else row
                if as_meant.cell(table.required[0]) == "":
                    orphans.append(row)
                else:
                    as_any[table.name].append(row)
                    as_above[table.name].append(filled)

        if blanks == "any" or not self._doubtful:
            readings = [as_any]
        elif blanks == "above":
            readings = [as_above]
        else:
            readings = [as_any, as_above]
        return [
            Builder(self.kit, self.settings, shared, self._every_row, self._columns)
            for shared in readings
        ]

    def _require_usable(self) -> None:
        """Tries the first packet. An error that names no file is about the bundle as a whole."""
        if not self.packets:
            return
        name, rows = next(iter(self.packets.items()))
        try:
            self._check_size(rows)
            self._builders[0].build(name, rows, {})
        except InputError as error:
            if not error.file:
                cause = error.cause + self._about_unknown_sheets()
                raise InputError(cause, error.line, self.contents.path) from None

    def _about_unknown_sheets(self) -> str:
        """A table that seems to be missing may be there, under headings of its own."""
        sheets = self.contents.stray_sheets()
        labels = [sheet.label for sheet in sheets if not self.contents.mark_of(sheet)]
        if not labels:
            return ""
        return f". The headings of {', '.join(labels)} are not known"

    def _with_blanks_filled(self, table: Table) -> Iterator[tuple[TableRow, TableRow]]:
        """Yields each shared row as it is written, and with its blanks taken from above."""
        columns = dict.fromkeys([table.required[0], *table.having(lambda slot: slot.column.scope)])
        last_filled: dict[tuple[object, str], TableRow] = {}
        for row in self._shared[table.name]:
            filled = row
            for column in columns:
                position = row.layout.positions.get(column)
                if position is None:
                    continue
                if row.cell(column) != "":
                    last_filled[row.layout, column] = row
                elif above := last_filled.get((row.layout, column)):
                    value = above.cells[position]
                    filled = TableRow(row.layout, row.number, list(filled.cells))
                    filled.cells[position] = value
                    self._doubtful[row.layout, row.number] = (row, column, shown(value))
            yield row, filled

    @property
    def asked(self) -> Mapping[tuple[str, ...], Request]:
        return self._builders[0].asked

    def parts(self, name: str) -> Mapping[str, Json]:
        """Returns the id of each review that these rows get, with the details that differ."""
        with suppress(InputError):  # it is raised again when the packet is built
            self._check_size(self.packets[name])
            return self._builders[0].parts(name, self.packets[name]) or {name: {}}
        return {name: {}}

    def _why_it_is_empty(self) -> str:
        main = self.tables.main
        if not any(file.suffix.lower() == ".pdf" for file in self.contents.files):
            cause = f"it needs a table {main.name!r}, with at least one row"
            return cause
        sought = main.form.panel_name or main.name
        return (
            f"no table of {sought} was found on its pages, so there is nothing to check. "
            "If they have one, type its rows in with `recon look`"
        )

    def packet(self, name: str, part_id: str, part: Json, edit: Edit | None = None) -> Packet:
        """Builds one packet. If that fails on what may be the wrong table, the error says so."""
        try:
            return self._packet(name, part_id, part, edit)
        except InputError as error:
            for document in self.unseen.documents(name):
                if doubt := document.doubt_about_its_table:
                    error.cause = f"{error.cause.rstrip('.')}. {doubt}"
                    break
            raise

    def _packet(self, name: str, part_id: str, part: Json, edit: Edit | None) -> Packet:
        rows = self.packets[name]
        self._check_size(rows)
        # These two are the rows that are searched for notes and leftovers.
        packet_rows: list[TableRow] = []
        shared_rows: list[TableRow] = []
        if not self._is_plain:
            packet_rows = [*chain(*rows.values()), *self._remarks.get(name, ())]
            _check_widths(packet_rows)
        builder, *others = self._builders
        packet = builder.build(name, rows, part, edit)
        for other in others:
            self._require_same(packet, partial(other.build, name, rows, part, edit))
        if not self._is_plain:
            shared_rows = self._used_rows()
            _check_widths(shared_rows)

        packet.id = part_id
        self._add_texts(name, packet, packet_rows, shared_rows)
        packet.caveats = [*self._assumed(rows, builder), *packet.caveats]
        self._add_pdfs(name, packet)
        packet.ignored = self.ignored
        return with_source(packet, partial(self.packet, name, part_id, part))

    def _used_rows(self) -> list[TableRow]:
        """Returns the shared rows that the last packet rests on, however its blanks are read."""
        rows: list[TableRow] = []
        for builder in self._builders:
            rows += builder.used
        return rows

    def _add_texts(
        self, name: str, packet: Packet, packet_rows: list[TableRow], shared_rows: list[TableRow]
    ) -> None:
        """Gives a packet its notes and its leftovers."""
        in_packet = self._in_rows(packet_rows)
        in_shared = [*self._in_rows(shared_rows), *self._remarks_on_its_names(self.packets[name])]
        noted = [loose for loose in (*in_packet, *in_shared) if self._is_a_note(loose)]
        packet.notes = self._notes(name, packet, [*packet_rows, *shared_rows], noted)
        mark_withheld(packet.notes, self.kit.withheld)

        left = self._as_leftovers(in_packet, refers=False)
        left += self._as_leftovers(in_shared, refers=True)
        left += self._similar_ids(name)
        left += self.unplaced.leftovers(name)
        left += self._mentions_elsewhere(name, packet.notes, left)
        packet.leftovers = leftovers.capped(left, len(packet.notes) + 1)

    def _add_pdfs(self, name: str, packet: Packet) -> None:
        """A packet that rests on a PDF waits for a look at its pages."""
        documents = self.unseen.documents(name)
        if not documents:
            return
        packet.leftovers += self.unseen.leftovers(name, len(packet.notes_and_leftovers) + 1)
        by_file = {document.path.name: document for document in documents}
        for leftover in packet.leftovers:
            if leftover.needs_look:
                leftover.pages = own_pages(by_file[leftover.source], name)
        caveats = [caveat for document in documents for caveat in document.caveats]
        packet.caveats = [*packet.caveats, *caveats, *self.settings.notices]

    def _in_rows(self, rows: list[TableRow]) -> list[Loose]:
        texts: list[Loose] = []
        for row in rows:
            texts += leftovers.in_row(row, self.contents.marks)
        return list(dict.fromkeys(texts))

    def _remarks_on_its_names(self, rows: ByTable) -> Iterator[Loose]:
        """A shared row for `Apples (revoked)` may be meant for a lot of plain `Apples`."""
        for column, remarks in self.contents.remarks.on_names.items():
            names = set(map(squashed, _texts(rows, column)))
            for name in sorted(names - {""}):
                yield from remarks.get(name, ())

    def _is_a_note(self, loose: Loose) -> bool:
        return bool(loose.gist) and self.contents.marks.of_text(loose) == NOTE

    def _assumed(self, rows: ByTable, builder: Builder) -> Iterator[str]:
        """Says which values the packet rests on, although its tables do not state them."""
        segments: dict[Segment, None] = {}
        if self._has_assumed:
            every_row = chain(*rows.values(), builder.used)
            segments = dict.fromkeys(row.layout.segment for row in every_row)
        for segment in segments:
            header = segment.header
            for column, origin in header.assumed.items():
                value = shown(header.constants[column])
                yield f"Assumed for {segment.sheet.label}: {column} is {value}, {origin}."
        for setting in ("dates", "decimal", "blanks"):
            if value := getattr(self.settings, setting):
                yield f"Assumed: {setting} = {value}, as answered for every file."

    @cached_property
    def _has_assumed(self) -> bool:
        return any(segment.header.assumed for segment in self.contents.segments)

    def _check_size(self, rows: ByTable) -> None:
        lines = rows.get(self.tables.main.name, [])
        if len(lines) > MAX_LINES:
            raise lines[MAX_LINES].error(None, f"its packet has more than {MAX_LINES:,} lines")
        if sum(map(len, rows.values())) > MAX_ROWS:
            longest = max(rows.values(), key=len)
            raise longest[-1].error(None, f"its packet has more than {MAX_ROWS:,} rows")

    def _require_same(self, packet: Packet, build_otherwise: Callable[[], Packet]) -> None:
        """Refuses a packet only if it matters to it what a blank means."""
        with suppress(InputError):
            if build_otherwise() == packet:
                return
        row, column, value = self._blank_to_blame()
        error = row.error(
            column,
            f'it is blank, which could mean {value!r}, as above, or "any". Fill it in, or settle '
            'it with the setting blanks = "above" or "any"',
        )
        error.setting = ("blanks",)
        error.doubt = f"{row} has no {column}, and a row above it has {value}"
        raise error

    def _blank_to_blame(self) -> tuple[TableRow, str, str]:
        """Prefers a blank in a row that the last packet rests on."""
        for row in self._used_rows():
            if blank := self._doubtful.get((row.layout, row.number)):
                return blank
        return next(iter(self._doubtful.values()))

    def _notes(
        self, name: str, packet: Packet, rows: list[TableRow], noted: list[Loose]
    ) -> list[Note]:
        """Gathers a packet's notes. A note that is repeated on every row counts once."""
        sources: dict[tuple[str, str], str] = {}  # by a note's place in the packet, and its text
        for row in rows:
            for text in row.texts(NOTE):
                sources.setdefault((self._place_of(row, packet), text), str(row))
        for loose in [*noted, *self.unplaced.notes(name)[: MAX_NOTES + 1]]:
            sources.setdefault(("", loose.text), loose.place)
        if len(sources) > MAX_NOTES:
            raise InputError(f"{name} has more than {MAX_NOTES} notes", None, self.contents.path)

        # A packet's text prints the notes place by place, and those with no place come last.
        in_order = sorted(sources, key=lambda note: (not note[0], note[0]))
        notes = []
        for number, (place, text) in enumerate(in_order, 1):
            source = sources[place, text]
            if len(text) > MAX_NOTE_CHARS:
                cause = f"a note is longer than {MAX_NOTE_CHARS:,} characters"
                raise InputError(cause, None, source)
            notes.append(Note(number=number, text=text, place=place, source=source))
        return notes

    def _place_of(self, row: TableRow, packet: Packet) -> str:
        table = row.layout.segment.table.declared_as
        if not table:
            return ""
        return packet.place_of(unread(self.kit.declared.row_type(table), row))

    def _as_leftovers(self, texts: list[Loose], *, refers: bool) -> list[Leftover]:
        others = [loose for loose in texts if not self._is_a_note(loose)]
        return [leftovers.leftover(loose, refers=refers) for loose in others]

    def _similar_ids(self, name: str) -> Iterator[Leftover]:
        twins = self.ids.like(name) | self.ids.within_others.get(name, set())
        for twin in sorted(twins - {name}):
            first_row = next(chain(*self.packets[twin].values()))
            text = f"{twin} may be the same packet as {name}"
            yield leftovers.leftover(Loose("similar id", text, str(first_row)))

    def _mentions_elsewhere(
        self, name: str, notes: list[Note], left: list[Leftover]
    ) -> list[Leftover]:
        """Returns the texts that name a packet, and that it does not have already."""
        if name not in self._mentions:
            return []
        known = {leftovers.shortened(note.text) for note in notes}
        known.update(leftover.text for leftover in left)
        return [mention for mention in self._mentions[name] if mention.text not in known]

    @cached_property
    def ignored(self) -> list[str]:
        """What recon.toml has taken out of account."""
        columns = []
        for segment in self.contents.segments:
            header = segment.header
            for position in sorted(header.ignored):
                columns.append(f"column {header.headings[position]} of {segment.sheet.label}")
        return list(dict.fromkeys([*columns, *self.contents.ignored, *self.unplaced.ignored]))


def _texts(rows: ByTable, column: str) -> set[str]:
    """Returns all that a packet's rows say in one column, in any of its tables."""
    return {shown(row.cell(column)) for row in chain(*rows.values())} - {""}


def _check_widths(rows: Iterable[TableRow]) -> None:
    for row in rows:
        if row.number in row.layout.segment.overlong:
            raise row.error(None, "it has more cells than the header: is a comma in it unquoted?")
