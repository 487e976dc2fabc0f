"""Sorts a bundle's rows into packets, and builds each packet when it is asked for."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property, partial
from itertools import chain, islice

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
from ..pdfs.unseen import Unseen
from . import leftovers
from .building import Builder, Edit, Request, unread
from .contents import Contents
from .ids import Ids, shape_of_id
from .marks import Loose
from .places import Places
from .rows import TableRow
from .tables import DETAILS, NOTE, Table

MAX_ROWS = 20_000
"""In all the tables of one packet."""
ByTable = dict[str, list[TableRow]]


class Bundle:
    def __init__(self, kit: Kit, contents: Contents) -> None:
        contents.require_headers()
        self.kit = kit
        self.contents, self.tables, self.settings = contents, contents.tables, contents.settings
        self.packets: dict[str, ByTable] = {}
        self._remarks: defaultdict[str, list[TableRow]] = defaultdict(list)
        """By packet, the lines that hold only a note or an unknown cell."""
        self._shared: defaultdict[str, list[TableRow]] = defaultdict(list)
        self._every_row: defaultdict[str, list[TableRow]] = defaultdict(list)
        self._columns: defaultdict[str, set[str]] = defaultdict(set)
        self.gaps: dict[Loose, None] = {}
        """What one table lacks for the packets of another."""
        orphans = self._sort_rows()
        if not self.packets and not self._every_row[self.tables.main.name]:
            raise InputError(self._why_it_is_empty(), None, contents.path)
        self.ids = Ids(self.packets)
        self.unplaced = leftovers.Unplaced(self.ids)
        self.unplaced.add_contents(contents)
        self.unseen = Unseen(contents.documents, self.tables.key, self.ids)
        for table in (table for table in self.tables.tables if table.form.joined_by):
            orphans = self._join(table, orphans)
        self._require_details()
        self._doubtful: dict[tuple[object, int], tuple[TableRow, str, str]] = {}
        """The shared rows that have a blank under a filled cell, with that column and value."""
        self._builders = list(self._read_blanks(orphans))
        self._require_usable()
        for row in orphans:
            self._add_orphan(row)
        self.unplaced.close()
        self._is_plain = not any(
            segment.unknown
            or segment.remarks
            or segment.row_remarks
            or segment.overlong
            or segment.sheet.marks
            or NOTE in segment.header.given
            for segment in contents.segments
        )
        every_row = () if self._is_plain else chain.from_iterable(self._every_row.values())
        self._mentions = leftovers.mentions(every_row, self.ids, contents.marks)

    def _sort_rows(self) -> list[TableRow]:
        """Gives the rows that belong to no packet."""
        key, main, orphans = self.tables.key, self.tables.main, []
        spellings: defaultdict[str, list[str]] = defaultdict(list)
        for segment in sorted(self.contents.segments, key=lambda each: each.table is not main):
            table, rows = segment.table, list(segment.rows())
            self._columns[table.name] |= segment.header.given
            self._every_row[table.name] += rows
            if table.is_shared and key not in segment.header.given:
                self._shared[table.name] += rows
                continue
            for row in rows:
                name = shown(row.cell(key))
                if name not in self.packets and table is not main:
                    (name, *others) = spellings.get(name.casefold()) or [name]
                    name = "" if others else name
                if (
                    name
                    and name not in self.packets
                    and (table is main or table.form.opens_packets)
                ):
                    self.packets[name] = defaultdict(list)
                    spellings[name.casefold()].append(name)
                if row.number in segment.remark_lines and name in self.packets:
                    self._remarks[name].append(row)
                elif name in self.packets:
                    self.packets[name][table.name].append(row)
                elif table.is_shared and row.cell(key) == "":
                    self._shared[table.name].append(row)
                else:
                    orphans.append(row)
        return orphans

    def _join(self, table: Table, orphans: list[TableRow]) -> list[TableRow]:
        """Gives rows that have a block, say, to the packets of that block. The rest are orphans."""
        column = str(table.form.joined_by)
        by_value: defaultdict[str, list[TableRow]] = defaultdict(list)
        rest: list[TableRow] = []
        for row in orphans:
            is_joined = row.layout.segment.table is table and row.cell(self.tables.key) == ""
            value = shown(row.cell(column)) if is_joined else ""
            (by_value[value] if value else rest).append(row)
        stated: dict[str, set[str]] = {}
        for name, own in self.packets.items() if by_value else ():
            stated[name] = {shown(row.cell(column)) for rows in own.values() for row in rows} - {""}
        places = Places(set().union(*stated.values()), by_value)
        for name, texts in stated.items():
            own, joined_rows = (
                self.packets[name],
                [r for v in places.of(texts) for r in by_value[v]],
            )
            if not (joined_rows or own[table.name]):
                self._add_gap(name, f"{table.name} has no row for its {column}", table)
            own[table.name] += joined_rows
        for value in places.unclear():
            self._add_gap(
                None, f"{table.name} has a {column} that is written like no other: {value}", table
            )
        return rest

    def _add_gap(self, name: str | None, text: str, table: Table) -> None:
        sheet = self._every_row[table.name][0].layout.segment.sheet
        loose = Loose("gap", text, sheet.label)
        self.gaps[loose] = None
        self.unplaced.add(loose, [name] if name else (), self.contents.marks.of_text(loose))

    def _require_details(self) -> None:
        """Once there is a list of details, a packet that it lacks may be in it under another id."""
        rows = self._every_row.get(DETAILS)
        for name in (name for name, own in self.packets.items() if rows and DETAILS not in own):
            assert rows
            self._add_gap(name, "it is not in the list of details", rows[0].layout.segment.table)

    def _add_orphan(self, row: TableRow) -> None:
        name, text = shown(row.cell(self.tables.key)), joined(row.cells)
        alike = self.ids.like(name) | self.ids.mentioned_in(name) if name else set()
        is_anothers = not alike and shape_of_id(name) in self.ids.shapes
        if is_anothers and row.layout.segment.table.form.covers_others:
            return
        loose = Loose("row of no packet", text, str(row))
        self.unplaced.add(loose, alike, self.contents.marks.of_text(loose))

    def _read_blanks(self, orphans: list[TableRow]) -> Iterator[Builder]:
        """A builder for each way to read a blank under a filled cell: "any", and "as above"."""
        as_any: ByTable = {}
        as_above: ByTable = {}
        for table in (table for table in self.tables.tables if table.is_shared):
            pairs = list(self._both_ways(table))
            subject = table.required[0]
            chosen = 1 if self.settings.blanks == "above" else 0
            orphans += (pair[0] for pair in pairs if pair[chosen].cell(subject) == "")
            pairs = [pair for pair in pairs if pair[chosen].cell(subject) != ""]
            as_any[table.name] = [pair[0] for pair in pairs]
            as_above[table.name] = [pair[1] for pair in pairs]
        readings = {"any": [as_any], "above": [as_above], None: [as_any, as_above]}
        for rows in readings[self.settings.blanks] if self._doubtful else [as_any]:
            builder = Builder(self.kit, self.settings, rows, self._every_row)
            builder.columns = self._columns
            yield builder

    def _require_usable(self) -> None:
        """An error that names no file is about the bundle as a whole, and is given once."""
        for name, own in islice(self.packets.items(), 1):
            try:
                self._check_size(own)
                self._builders[0].build(name, own, {})
            except InputError as error:
                if not error.file:
                    raise error.within(self.contents.path) from None

    def _both_ways(self, table: Table) -> Iterator[tuple[TableRow, TableRow]]:
        above: dict[tuple[object, str], TableRow] = {}
        columns = dict.fromkeys([table.required[0], *table.having(lambda slot: slot.column.scope)])
        for row in self._shared[table.name]:
            filled = row
            for column in columns:
                position, place = row.layout.positions.get(column), (row.layout, column)
                if position is not None and row.cell(column) != "":
                    above[place] = row
                elif position is not None and place in above:
                    filled = TableRow(row.layout, row.number, list(filled.cells))
                    filled.cells[position] = value = above[place].cells[position]
                    self._doubtful[row.layout, row.number] = row, column, shown(value)
            yield row, filled

    @property
    def asked(self) -> Mapping[tuple[str, ...], Request]:
        return self._builders[0].asked

    def parts(self, name: str) -> Mapping[str, Json]:
        """The id of each review that these rows get, with the details that are its own."""
        with suppress(InputError):  # it is raised again when the packet is built
            self._check_size(self.packets[name])
            return self._builders[0].parts(name, self.packets[name]) or {name: {}}
        return {name: {}}

    def _why_it_is_empty(self) -> str:
        main = self.tables.main
        if not any(file.suffix.lower() == ".pdf" for file in self.contents.files):
            cause = f"it needs a table {main.name!r}, with at least one row"
            return f"{cause}: `recon map` shows what it holds"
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
        own = self.packets[name]
        self._check_size(own)
        all_own = [] if self._is_plain else [*chain(*own.values()), *self._remarks.get(name, ())]
        _check_widths(all_own)
        builder, *others = self._builders
        packet = builder.build(name, own, part, edit)
        for other in others:
            self._require_same(packet, partial(other.build, name, own, part, edit))
        used = [] if self._is_plain else [row for each in self._builders for row in each.used]
        _check_widths(used)
        in_own = self._in_rows(all_own)
        in_shared = [*self._in_rows(used), *self._remarks_on_its_names(own)]
        noted = [loose for loose in (*in_own, *in_shared) if self._is_a_note(loose)]
        packet.id = part_id
        packet.notes = self._notes(name, packet, [*all_own, *used], noted)
        mark_withheld(packet.notes, self.kit.withheld)
        found = [*self._leftovers(name, in_own, in_shared), *self.unplaced.leftovers(name)]
        found += self._mentions_elsewhere(name, packet.notes, found)
        packet.leftovers = leftovers.capped(found, len(packet.notes) + 1) if found else []
        packet.caveats = [*self._assumed(own, builder), *packet.caveats]
        self._add_pdfs(name, packet)
        packet.ignored = self.ignored
        return with_source(packet, partial(self.packet, name, part_id, part))

    def _add_pdfs(self, name: str, packet: Packet) -> None:
        """A packet that rests on a PDF waits for a look at its pages."""
        documents = self.unseen.documents(name)
        if not documents:
            return
        packet.leftovers += self.unseen.leftovers(name, len(packet.notes_and_leftovers) + 1)
        caveats = [caveat for document in documents for caveat in document.caveats]
        packet.caveats = [*packet.caveats, *caveats, *self.settings.notices]

    def _in_rows(self, rows: list[TableRow]) -> list[Loose]:
        marks = self.contents.marks
        return list(dict.fromkeys(loose for row in rows for loose in leftovers.in_row(row, marks)))

    def _remarks_on_its_names(self, own: ByTable) -> Iterator[Loose]:
        """A shared row for `Apples (revoked)` may be meant for a lot of plain `Apples`."""
        for column, remarks in self.contents.remarks.on_names.items():
            names = {squashed(shown(row.cell(column))) for row in chain(*own.values())}
            for name in sorted(names - {""}):
                yield from remarks.get(name, ())

    def _is_a_note(self, loose: Loose) -> bool:
        return bool(loose.gist) and self.contents.marks.of_text(loose) == NOTE

    def _assumed(self, own: ByTable, builder: Builder) -> Iterator[str]:
        """Says which values the packet rests on, although its tables do not state them."""
        rows = chain(*own.values(), builder.used) if self._has_assumed else ()
        for segment in dict.fromkeys(row.layout.segment for row in rows):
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

    def _check_size(self, own: ByTable) -> None:
        main = own.get(self.tables.main.name, [])
        if len(main) > MAX_LINES:
            raise main[MAX_LINES].error(None, f"its packet has more than {MAX_LINES:,} lines")
        if sum(map(len, own.values())) > MAX_ROWS:
            raise max(own.values(), key=len)[-1].error(
                None, f"its packet has more than {MAX_ROWS:,} rows"
            )

    def _require_same(self, packet: Packet, build_otherwise: Callable[[], Packet]) -> None:
        """Refuses a packet only if it matters to it what a blank means."""
        with suppress(InputError):
            if build_otherwise() == packet:
                return
        places = ((row.layout, row.number) for each in self._builders for row in each.used)
        doubtful = (self._doubtful[place] for place in places if place in self._doubtful)
        row, column, value = next(doubtful, None) or next(iter(self._doubtful.values()))
        error = row.error(
            column,
            f'it is blank, which could mean {value!r}, as above, or "any". Fill it in, or settle '
            'it in recon.toml with blanks = "above" or "any"',
        )
        error.setting = ("blanks",)
        error.doubt = f"{row} has no {column}, and a row above it has {value}"
        raise error

    def _notes(
        self, name: str, packet: Packet, rows: list[TableRow], noted: list[Loose]
    ) -> list[Note]:
        """One that is repeated on every row counts once."""
        found: dict[tuple[str, str], str] = {}
        for row in rows:
            for text in row.texts(NOTE):
                table = row.layout.segment.table.declared_as
                place = table and packet.place_of(unread(self.kit.declared.row_type(table), row))
                found.setdefault((place, text), str(row))
        for loose in [*noted, *self.unplaced.notes(name)[: MAX_NOTES + 1]]:
            found.setdefault(("", loose.text), loose.place)
        if len(found) > MAX_NOTES:
            raise InputError(f"{name} has more than {MAX_NOTES} notes", None, self.contents.path)
        notes: list[Note] = []
        for place, text in sorted(found, key=lambda note: (not note[0], note[0])):  # as printed
            if len(text) > MAX_NOTE_CHARS:
                cause = f"a note is longer than {MAX_NOTE_CHARS:,} characters"
                raise InputError(cause, None, found[place, text])
            notes.append(
                Note(number=len(notes) + 1, text=text, place=place, source=found[place, text])
            )
        return notes

    def _leftovers(self, name: str, own: list[Loose], shared: list[Loose]) -> Iterator[Leftover]:
        for texts, refers in ((own, False), (shared, True)):
            for loose in texts:
                if not self._is_a_note(loose):
                    yield leftovers.leftover(loose, refers=refers)
        twins = self.ids.like(name) | self.ids.within_others.get(name, set())
        for twin in sorted(twins - {name}):
            first_row = next(chain(*self.packets[twin].values()))
            text = f"{twin} may be the same packet as {name}"
            yield leftovers.leftover(Loose("similar id", text, str(first_row)))

    def _mentions_elsewhere(
        self, name: str, notes: list[Note], found: list[Leftover]
    ) -> list[Leftover]:
        """The texts that name a packet, and that it does not have already."""
        own = {leftovers.shortened(note.text) for note in notes} | {each.text for each in found}
        return [each for each in self._mentions.get(name, ()) if each.text not in own]

    @cached_property
    def ignored(self) -> list[str]:
        """What recon.toml has taken out of account."""
        columns = (
            f"column {segment.header.headings[position]} of {segment.sheet.label}"
            for segment in self.contents.segments
            for position in sorted(segment.header.ignored)
        )
        return list(dict.fromkeys([*columns, *self.contents.ignored, *self.unplaced.ignored]))


def _check_widths(rows: Iterable[TableRow]) -> None:
    for row in rows:
        if row.number in row.layout.segment.overlong:
            raise row.error(None, "it has more cells than the header: is a comma in it unquoted?")
