"""Builds each packet of a bundle when it is asked for.

`sorting` gives each row to a packet, `blanks` reads the rows that all packets share, `building`
makes a packet from rows, and `packet_texts` adds its notes and leftovers. This module runs those
steps in order, and adds the packet's caveats.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property, partial
from itertools import chain
from pathlib import Path

from ...core.errors import InputError
from ...core.kit import Kit
from ...core.layout.packets import MAX_LINES
from ...core.models import Json, with_source
from ...core.packets import Packet
from ..containers.sheets import shown
from ..pdfs.printed_ids import is_only_about, own_pages
from ..pdfs.unseen import PdfsByPacket
from .blanks import SharedRows
from .building import Builder, Edit, Request
from .contents import Contents
from .ids import Ids
from .marks import LooseText
from .packet_texts import PacketTexts
from .rows import Segment, TableRow, rows_to_search
from .sorting import ByTable, SortedRows

MAX_ROWS = 20_000
"""The most rows that one packet may have, in all its tables together."""


class Bundle:
    """The packets of a bundle. In its methods, `name` is a packet's id as the rows give it."""

    def __init__(self, kit: Kit, contents: Contents) -> None:
        contents.require_headers()
        self.contents = contents
        self.tables = contents.tables
        self.settings = contents.settings

        self._rows = SortedRows(contents)
        if self._rows.is_empty:
            raise InputError(self._why_it_is_empty(), None, contents.path)
        self.packets = self._rows.packets

        self._shared = SharedRows(self._rows, self.settings.blanks)
        self._builders = [
            Builder(kit, self.settings, shared, self._rows.every_row, self._rows.columns)
            for shared in self._shared.versions()
        ]
        """One builder or, if it is not known what blanks mean, one for each meaning."""
        self._require_usable()

        ids = Ids(self.packets)
        orphans = [*self._rows.orphans, *self._shared.nameless]
        self._texts = PacketTexts(kit, contents, self._rows, ids, orphans)
        self._pdfs = PdfsByPacket(contents.documents, self.tables.key, ids)

    @property
    def gap_warnings(self) -> list[LooseText]:
        """Each distinct warning that a table may lack rows."""
        return list(dict.fromkeys(gap.warning for gap in self._rows.gaps))

    @property
    def asked(self) -> Mapping[tuple[str, ...], Request]:
        """The settings that the kit has asked for so far, by their keys in recon.toml."""
        return self._builders[0].asked

    @cached_property
    def ignored(self) -> list[str]:
        """The columns, files, sheets and texts that recon.toml says to ignore."""
        columns = []
        for segment in self.contents.segments:
            header = segment.header
            for position in sorted(header.ignored):
                columns.append(f"column {header.headings[position]} of {segment.sheet.label}")
        ignored = [*columns, *self.contents.ignored, *self._texts.unplaced.ignored]
        return list(dict.fromkeys(ignored))

    # Refusing the whole bundle

    def _why_it_is_empty(self) -> str:
        main = self.tables.main
        has_a_pdf = any(file.suffix.lower() == ".pdf" for file in self.contents.files)
        if has_a_pdf:
            sought = main.form.panel_name or main.name
            return (
                f"no table of {sought} was found on its pages, so there is nothing to check. "
                "If they have one, type its rows in with `recon look`"
            )
        has_main = any(segment.table is main for segment in self.contents.segments)
        if not has_main and (hint := self._hint_about_unknown_sheets()):
            return f"no table of {main.name} was recognised{hint}"
        return f"it needs a table {main.name!r}, with at least one row"

    def _require_usable(self) -> None:
        """Build the first packet as a test, and raise any error that is about the whole bundle.

        An error that points into a file may come from this packet's own rows, so it waits until the
        packet is asked for. An error that points to no file is taken to be about the whole bundle.
        """
        if not self.packets:
            return
        name, rows = next(iter(self.packets.items()))
        try:
            self._check_size(rows)
            self._builders[0].build(name, rows, {})
        except InputError as error:
            if not error.file:
                cause = error.cause + self._hint_about_unknown_sheets()
                raise InputError(cause, error.line, self.contents.path) from None

    def _hint_about_unknown_sheets(self) -> str:
        """Return a sentence that names the unknown sheets, as one may hold a missing table."""
        sheets = self.contents.stray_sheets()
        labels = [sheet.label for sheet in sheets if not self.contents.mark_of(sheet)]
        if not labels:
            return ""
        return f". The headings of {', '.join(labels)} are not known"

    # Building one packet

    def parts(self, name: str) -> Mapping[str, Json]:
        """Return the parts that a packet is reviewed as: each part's id, with its own details.

        Most packets are a single part, whose id is `name`. A kit may split a packet, as when a
        lot for two markets needs one review for each market.
        """
        with suppress(InputError):  # The error is raised again when the packet is built.
            self._check_size(self.packets[name])
            parts = self._builders[0].parts(name, self.packets[name])
            if parts:
                return parts
        return {name: {}}

    def own_pdfs(self, name: str) -> list[Path]:
        """Return the PDFs whose rows are all about this one packet."""
        return [pdf.path for pdf in self._pdfs.documents(name) if is_only_about(pdf, name)]

    def packet(self, name: str, part_id: str, part: Json, edit: Edit | None = None) -> Packet:
        """Build one of the parts that `parts` gave. Raise InputError if the packet is refused."""
        try:
            return self._packet(name, part_id, part, edit)
        except InputError as error:
            # The real cause may be that the wrong table of a PDF was read.
            for document in self._pdfs.documents(name):
                if doubt := document.doubt_about_its_table:
                    error.cause = f"{error.cause.rstrip('.')}. {doubt}"
                    break
            raise

    def _packet(self, name: str, part_id: str, part: Json, edit: Edit | None) -> Packet:
        rows = self.packets[name]
        self._check_size(rows)
        own_rows = self._rows_to_search(chain(*rows.values(), self._rows.remark_rows.get(name, ())))
        packet, used_rows = self._build(name, part, edit)
        # This maps each caveat, as the packet's text has it, to a plainer wording for a person.
        plain_wordings = dict(self._assumptions(rows, self._builders[0].used_in_last_build))
        shared_rows = self._rows_to_search(used_rows)

        packet.id = part_id
        self._texts.add_to(packet, name, own_rows, shared_rows)
        packet.caveats = [*plain_wordings.keys(), *packet.caveats]
        packet.plain_caveats = plain_wordings
        packet.tracing_numbers = self._tracing_numbers(name)
        self._add_pdfs(name, packet)
        packet.ignored = self.ignored
        # A note may correct one of the packet's rows, and the packet is then built again. So the
        # packet must carry the function that builds it. `with_source` attaches that function to a
        # packet in the same way that it attaches a place in a file to a row.
        rebuild = partial(self.packet, name, part_id, part)
        return with_source(packet, rebuild)

    def _check_size(self, rows: ByTable) -> None:
        lines = rows.get(self.tables.main.name, [])
        if len(lines) > MAX_LINES:
            raise lines[MAX_LINES].error(None, f"its packet has more than {MAX_LINES:,} lines")
        if sum(map(len, rows.values())) > MAX_ROWS:
            longest = max(rows.values(), key=len)
            raise longest[-1].error(None, f"its packet has more than {MAX_ROWS:,} rows")

    def _rows_to_search(self, rows: Iterable[TableRow]) -> list[TableRow]:
        """Return the rows that may hold notes or leftovers. Refuse a row with too many cells."""
        rows = rows_to_search(rows)
        for row in rows:
            if row.number in row.layout.segment.overlong:
                cause = "it has more cells than the header: is a comma in it unquoted?"
                raise row.error(None, cause)
        return rows

    def _build(self, name: str, part: Json, edit: Edit | None) -> tuple[Packet, list[TableRow]]:
        """Build a packet from its rows, and return it with the shared rows that were used.

        If a blank in a shared table has two meanings, both must give the same packet.
        """
        rows = self.packets[name]
        builder, *other_builders = self._builders
        packet = builder.build(name, rows, part, edit)
        used_rows = list(builder.used_in_last_build)
        for other_builder in other_builders:
            try:
                is_the_same = other_builder.build(name, rows, part, edit) == packet
            except InputError:
                is_the_same = False
            used_rows += other_builder.used_in_last_build
            if not is_the_same:
                raise self._shared.refusal(used_rows)
        return packet, used_rows

    def _assumptions(
        self, rows: ByTable, shared_rows: Iterable[TableRow]
    ) -> Iterator[tuple[str, str]]:
        """Yield a caveat for each value that was assumed in a packet's own or shared rows.

        Each is worded twice: for the packet's text, which must not change, and for a person.
        """
        segments: dict[Segment, None] = {}
        if self._has_assumed_values:
            used_rows = chain(*rows.values(), shared_rows)
            segments = dict.fromkeys(row.layout.segment for row in used_rows)
        for segment in segments:
            header = segment.header
            for column, reason in header.assumed.items():
                value = shown(header.constants[column])
                opening = f"Assumed for {segment.sheet.label}:"
                for_the_packet = f"{opening} {column} is {value}, {reason}."
                plain_column = segment.table.short_name(column)
                plain_reason = reason if column in header.proposed else "as a person answered"
                for_a_person = f"{opening} {plain_column} is {value}, {plain_reason}."
                yield for_the_packet, for_a_person
        for setting in ("dates", "decimal", "blanks"):
            if value := getattr(self.settings, setting):
                opening = f"Assumed: {setting} = {value}"
                yield f"{opening}, as answered for every file.", f"{opening}, as a person answered."

    def _tracing_numbers(self, name: str) -> dict[str, str]:
        """Return the numbers besides its id that help to trace a packet, such as a sample's number.

        They come from the packet's lines, and from the labels of its own PDFs.
        """
        numbers: defaultdict[str, list[str]] = defaultdict(list)
        for column in self._tracing_columns:
            for row in self.packets[name].get(self.tables.main.name, ()):
                if text := shown(row.cell(column)):
                    numbers[column.capitalize()].append(text)
        for document in self._pdfs.documents(name):
            if is_only_about(document, name):
                for label, value in document.printed_ids:
                    numbers[label].append(value)
        return {heading: ", ".join(dict.fromkeys(texts)) for heading, texts in numbers.items()}

    @cached_property
    def _tracing_columns(self) -> list[str]:
        main = self.tables.main
        columns = main.having(lambda slot: slot.column.tracing)
        return [column for column in columns if self._builders[0].has(main.name, column)]

    @cached_property
    def _has_assumed_values(self) -> bool:
        return any(segment.header.assumed for segment in self.contents.segments)

    def _add_pdfs(self, name: str, packet: Packet) -> None:
        """Add the leftovers and caveats of a packet's PDFs, so that it waits for a look."""
        documents = self._pdfs.documents(name)
        if not documents:
            return
        next_number = len(packet.notes_and_leftovers) + 1
        packet.leftovers += self._pdfs.leftovers(name, next_number)
        by_file = {document.path.name: document for document in documents}
        for leftover in packet.leftovers:
            if leftover.needs_look:
                leftover.pages = own_pages(by_file[leftover.source], name)
        caveats: list[str] = []
        for document in documents:
            caveats += document.caveats
            packet.plain_caveats |= document.plain_caveats
        packet.caveats = [*packet.caveats, *caveats, *self.settings.notices]
