"""Gathers the notes and leftovers of each packet in a bundle."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain

from ...core.errors import InputError
from ...core.kit import Kit
from ...core.layout.document import MAX_NOTE_CHARS, MAX_NOTES
from ...core.layout.withholding import mark_withheld
from ...core.note import Leftover, Note
from ...core.packets import Packet
from ...core.values import squashed
from ..containers.sheets import joined, shown
from . import leftovers
from .building import lazy_row
from .contents import Contents
from .ids import Ids, shape_of_id, spelled_out
from .marks import LooseText
from .rows import TableRow, rows_to_search
from .sorting import SortedRows, texts_in
from .tables import NOTE

_NO_PLACE = ""
"""The place of a note that belongs in no particular section of its packet."""


class PacketTexts:
    """All that a bundle says besides the values in its rows, and which packets each text is for."""

    def __init__(
        self, kit: Kit, contents: Contents, rows: SortedRows, ids: Ids, orphans: Iterable[TableRow]
    ) -> None:
        """`orphans` are the rows from which no packet is built."""
        self.kit = kit
        self.contents = contents
        self.marks = contents.marks
        self.rows = rows
        self.ids = ids

        self.unplaced = leftovers.Unplaced(ids)
        self.unplaced.add_contents(contents)
        for gap in rows.gaps:
            self.unplaced.add(gap.warning, gap.packets, self.marks.of_text(gap.warning))
        for row in orphans:
            self._add_orphan(row)
        self.unplaced.finish_adding()

        every_row = chain(*rows.every_row.values())
        self._mentions = leftovers.mentions(rows_to_search(every_row), ids, self.marks)
        """By a packet's id, the texts in any row that name that id."""

    # Rows that belong to no packet

    def _add_orphan(self, row: TableRow) -> None:
        """Make a leftover of a row that belongs to no packet.

        The leftover goes to the packets that the row's id may mean, or else to every packet. But
        a table such as a spray diary may rightly have rows for packets that are not in the
        bundle, and those rows are dropped.
        """
        name = shown(row.cell(self.contents.tables.key))
        has_the_shape_of_an_id = shape_of_id(name) in self.ids.shapes
        may_mean: set[str] = set()
        if name:
            may_mean = self.ids.like(name) | self.ids.mentioned_in(name)
        if has_the_shape_of_an_id and not may_mean:
            may_mean = self._packets_whose_pdf_prints(name)

        is_for_an_absent_packet = has_the_shape_of_an_id and not may_mean
        if is_for_an_absent_packet and row.layout.segment.table.form.covers_others:
            return
        loose = LooseText("row of no packet", joined(row.cells), str(row))
        self.unplaced.add(loose, may_mean, self.marks.of_text(loose))

    def _packets_whose_pdf_prints(self, name: str) -> set[str]:
        """Return the packets that this id may mean, because their PDFs print it.

        Only a PDF with no labelled id counts, since its packet was given the file's name instead.
        """
        sought = f" {spelled_out(name)} "
        return {packet for packet, words in self._unlabelled_pdfs.items() if sought in words}

    @cached_property
    def _unlabelled_pdfs(self) -> dict[str, str]:
        """The words of each PDF in which no label gives its packet's id, by its stand-in id."""
        words_by_id: dict[str, str] = {}
        for document in self.contents.documents:
            name = document.stand_in_id
            if name and name in self.rows.packets:
                words = spelled_out(" ".join([*document.former_ids, document.text]))
                # A person may have given one id to several PDFs.
                words_by_id[name] = f"{words_by_id.get(name, '')} {words} "
        return words_by_id

    # One packet

    def add_to(
        self, packet: Packet, name: str, own_rows: list[TableRow], shared_rows: list[TableRow]
    ) -> None:
        """Give a packet its notes and its leftovers.

        `name` is the id in the packet's rows. `own_rows` and `shared_rows` are the rows to search.
        """
        own_texts = self._texts_in(own_rows)
        shared_texts = [*self._texts_in(shared_rows), *self._remarks_on_names_of(name)]
        marked_as_notes = list(filter(self._is_marked_as_a_note, [*own_texts, *shared_texts]))
        packet.notes = self._notes(name, packet, [*own_rows, *shared_rows], marked_as_notes)
        mark_withheld(packet.notes, self.kit.withheld)

        gathered = self._as_leftovers(own_texts, may_undo_a_row=False)
        gathered += self._as_leftovers(shared_texts, may_undo_a_row=True)
        gathered += self._similar_ids(name)
        gathered += self.unplaced.leftovers(name)
        gathered += self._mentions_elsewhere(name, packet.notes, gathered)
        packet.leftovers = leftovers.capped(gathered, first_number=len(packet.notes) + 1)

    def _texts_in(self, rows: list[TableRow]) -> list[LooseText]:
        """Return each distinct text that these rows have besides their values and notes."""
        texts: list[LooseText] = []
        for row in rows:
            texts += leftovers.in_row(row, self.marks)
        return list(dict.fromkeys(texts))

    def _remarks_on_names_of(self, packet_id: str) -> Iterator[LooseText]:
        """Yield the remarks that shared tables attach to any name in a packet's rows.

        For example, a limit for `Apples (revoked)` may be meant for a lot of plain `Apples`.
        """
        rows = self.rows.packets[packet_id]
        for column, remarks in self.contents.remarks.on_names.items():
            names = set(map(squashed, texts_in(rows, column)))
            for name in sorted(names - {""}):
                yield from remarks.get(name, ())

    def _is_marked_as_a_note(self, loose: LooseText) -> bool:
        """Return whether recon.toml says that a remark, or an unknown column's cell, is a note."""
        return loose.is_a_remark_or_cell and self.marks.of_text(loose) == NOTE

    def _notes(
        self, name: str, packet: Packet, rows: list[TableRow], marked_as_notes: list[LooseText]
    ) -> list[Note]:
        """Return a packet's notes. A note that is repeated on every row counts once."""
        # The key is a note's place in the packet and its text. The value is where it was read.
        sources: dict[tuple[str, str], str] = {}
        for row in rows:
            for text in row.texts(NOTE):
                sources.setdefault((self._place_of(row, packet), text), str(row))
        # One more than the limit is enough to tell that there are too many.
        outside_rows = self.unplaced.notes(name)[: MAX_NOTES + 1]
        for loose in [*marked_as_notes, *outside_rows]:
            sources.setdefault((_NO_PLACE, loose.text), loose.place)
        if len(sources) > MAX_NOTES:
            raise InputError(f"{name} has more than {MAX_NOTES} notes", None, self.contents.path)

        notes = []
        for number, (place, text) in enumerate(sorted(sources, key=_printed_order), 1):
            source = sources[place, text]
            if len(text) > MAX_NOTE_CHARS:
                cause = f"a note is longer than {MAX_NOTE_CHARS:,} characters"
                raise InputError(cause, None, source)
            notes.append(Note(number=number, text=text, place=place, source=source))
        return notes

    def _place_of(self, row: TableRow, packet: Packet) -> str:
        """Ask a packet in which of its sections a note in this row belongs. It may have none."""
        table = row.layout.segment.table.declared_as
        if not table:
            return _NO_PLACE
        row_type = self.kit.declared.row_type(table)
        return packet.place_of(lazy_row(row_type, row))

    def _as_leftovers(self, texts: list[LooseText], *, may_undo_a_row: bool) -> list[Leftover]:
        """Make a leftover of each text that is not a note."""
        others = [loose for loose in texts if not self._is_marked_as_a_note(loose)]
        return [leftovers.leftover(loose, may_undo_a_row=may_undo_a_row) for loose in others]

    def _similar_ids(self, name: str) -> Iterator[Leftover]:
        """Yield a leftover for each other packet whose id may be this id, written another way."""
        for other in sorted(self.ids.similar.get(name, ())):
            first_row = next(chain(*self.rows.packets[other].values()))
            text = f"{other} may be the same packet as {name}"
            yield leftovers.leftover(LooseText("similar id", text, str(first_row)))

    def _mentions_elsewhere(
        self, name: str, notes: list[Note], gathered: list[Leftover]
    ) -> list[Leftover]:
        """Return the texts that name a packet, except those among its notes and leftovers."""
        if name not in self._mentions:
            return []
        known = {leftovers.shortened(note.text) for note in notes}
        known.update(leftover.text for leftover in gathered)
        return [mention for mention in self._mentions[name] if mention.text not in known]


def _printed_order(place_and_text: tuple[str, str]) -> tuple[bool, str]:
    """Order notes as a packet's text prints them: by place, and those with no place last."""
    place, _ = place_and_text
    return place == _NO_PLACE, place
