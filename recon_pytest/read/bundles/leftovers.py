"""Makes leftovers of loose texts, and tells which packets each text could concern."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from ...core.calls import digest
from ...core.note import Leftover
from ...core.settings import BundleSettings
from ...core.text import excerpt, without_digest
from ..containers.sheets import joined, shown
from ..questions.signatures import stated, unconfirmed
from .contents import Contents
from .headers import IGNORE
from .ids import Ids
from .marks import LooseText, Marks, kind_of
from .own_files import SETTINGS_FILE
from .rows import Segment, TableRow
from .strays import Stray
from .tables import NOTE

PROPOSAL = "proposed answer"
MOST_SHOWN = 100
"""The most leftovers that a packet lists one by one."""
LONGEST_TEXT = 2000
_EVERY_PACKET = None
"""Stands in place of a packet's id, for a text that concerns them all."""


def shortened(text: str) -> str:
    """Cut a long text short, and end it in its digest so that any change undoes a ruling."""
    return f"{excerpt(text, LONGEST_TEXT)} [{digest(text)}]" if len(text) > LONGEST_TEXT else text


def leftover(loose: LooseText, *, may_undo_a_row: bool = False) -> Leftover:
    """Make an unnumbered leftover of a text.

    `may_undo_a_row` is for a text that may cancel a row on which decisions rest, as a comment on
    a limit may.
    """
    text = shortened(loose.text)
    return Leftover(
        number=0,
        label=loose.label,
        caption=loose.caption,
        text=text,
        source=loose.place,
        refers=may_undo_a_row,
        is_column=loose.is_column,
    )


def unknown_cell(heading: str, text: str, place: str = "") -> LooseText:
    # A blank heading has been replaced by a name such as `column G`, whose word is not repeated.
    label = f"column {heading.removeprefix('column ')}"
    return LooseText(label, text, place, is_column=True, column=heading, gist=text)


def unconfirmed_value(segment: Segment, column: str) -> LooseText:
    """Describe a value that recon.toml proposes for a column, and that no one has confirmed.

    The text ends in the file's digest, so that a ruling on it covers no later file.
    """
    value = shown(segment.header.constants[column])
    text = f"{value}, which nobody has confirmed for {segment.sheet.identity}"
    caption = f"assumed value ({segment.table.about(column)})"
    return LooseText(f"assumed value of {column}", text, segment.sheet.label, caption=caption)


def unconfirmed_proposals(settings: BundleSettings) -> Iterator[LooseText]:
    """Describe each answer that `recon map` proposed, and that no person has confirmed.

    A proposal can hide a warning. If the heading `Preliminary result` is read as the result without
    a person's check, nobody learns that the results are preliminary.
    """
    proposed = unconfirmed(settings)
    for keys, answer in stated(settings):
        if keys in proposed:
            yield LooseText(
                PROPOSAL, f"{without_digest(keys[-1])} is read as {answer}", SETTINGS_FILE
            )


def in_row(row: TableRow, marks: Marks) -> Iterator[LooseText]:
    """Yield what a row has besides its values and notes, unless a person has accepted it."""
    segment = row.layout.segment
    sheet = segment.sheet
    for position in segment.unknown:
        if text := shown(row.cells[position]):
            place = sheet.place(row.number, position)
            loose = unknown_cell(segment.header.headings[position], text, place)
            if marks.of_text(loose) != IGNORE:
                yield loose
    for mark in sheet.marks.get(row.number, ()):
        text = mark.text or joined(row.cells)
        yield LooseText(mark.label, text, sheet.place(row.number, mark.position))
    yield from segment.remarks
    yield from segment.row_remarks.get(row.number, ())


def capped(leftovers: Iterable[Leftover], first_number: int) -> list[Leftover]:
    """Number the leftovers, and drop repeats. If there are very many, one stands for the rest.

    Among repeats, a leftover that refers the packet's lines to a person is the one that is kept.
    """
    distinct: dict[tuple[str, str], Leftover] = {}
    for left in leftovers:
        key = (left.label, left.text)
        if key not in distinct or (left.refers and not distinct[key].refers):
            distinct[key] = left
    kept = list(distinct.values())
    if len(kept) > MOST_SHOWN:
        kept[MOST_SHOWN:] = [_standing_for(kept[MOST_SHOWN:])]
    numbered = enumerate(kept, first_number)
    return [left.model_copy(update={"number": number}) for number, left in numbered]


def _standing_for(others: list[Leftover]) -> Leftover:
    """Return one leftover that stands for all of these."""
    texts = [left.text for left in others]
    loose = LooseText("others", f"{len(others)} more [{digest(repr(texts))}]", others[0].source)
    return leftover(loose, may_undo_a_row=any(left.refers for left in others))


class Unplaced:
    """The texts that are in no packet's rows.

    Each text concerns the packets that it names or, if it names none, every packet.
    """

    def __init__(self, ids: Ids) -> None:
        self.ids = ids
        self.ignored: list[str] = []
        self._leftovers: defaultdict[str | None, list[Leftover]] = defaultdict(list)
        self._notes: defaultdict[str | None, list[LooseText]] = defaultdict(list)

    def add(self, loose: LooseText, packet_ids: Iterable[str], mark: str | None = None) -> None:
        """Add a text for these packets or, if there are none, for every packet.

        `mark` is what recon.toml says that the text is, such as a note.
        """
        if mark == IGNORE:
            self.ignored.append(f"{excerpt(loose.key)} ({loose.place})")
            return
        names: list[str | None] = list(packet_ids)
        if loose.is_unread or not names:  # What cannot be read may name any packet.
            names = [_EVERY_PACKET]
        left = leftover(loose)
        for name in names:
            if mark == NOTE and not loose.is_unread:
                self._notes[name].append(loose)
            else:
                self._leftovers[name].append(left)

    def add_stray(self, stray: Stray, marks: Marks) -> None:
        names = [stray.key, stray.name]
        if stray.sheet:
            names += [kind_of(stray.sheet), stray.sheet.name]
        mark_of_whole = marks.of(*names)
        if mark_of_whole == IGNORE:
            self.ignored.append(stray.name)
            return
        cells: set[str] = set()
        if stray.sheet:
            for _, line in stray.sheet.lines:
                cells.update(map(shown, line))
        ids_in_cells = cells.intersection(self.ids.names)
        for part in stray.parts:
            packet_ids = self.ids.named_in(f"{stray.name} {part.text}") | ids_in_cells
            # A part that cannot be read, such as a picture, needs an answer of its own.
            mark = marks.of_text(part) if part.is_unread else mark_of_whole
            self.add(part, packet_ids, mark)

    def add_contents(self, contents: Contents) -> None:
        for stray in contents.strays:
            self.add_stray(stray, contents.marks)
        for loose in contents.loose_texts:
            # A title or a label may apply to its whole table, whichever ids it holds.
            concerns_every_packet = loose.is_a_title or loose.is_column
            packet_ids = () if concerns_every_packet else self.ids.named_in(loose.text)
            self.add(loose, packet_ids, contents.marks.of_text(loose))
        for segment in contents.segments:
            for column in segment.unconfirmed():
                self.add(unconfirmed_value(segment, column), packet_ids=())
        for loose in unconfirmed_proposals(contents.settings):
            self.add(loose, packet_ids=())

    def finish_adding(self, *, with_notes: bool = True) -> None:
        """Finish adding texts, and cap the leftovers so that no packet has to go through too many.

        Pass `with_notes=False` if the packets can take no more notes. Each note then becomes a
        leftover.
        """
        if not with_notes:
            for name, notes in self._notes.items():
                self._leftovers[name] += map(leftover, notes)
        for name, leftovers in self._leftovers.items():
            # The leftovers are numbered again when they are given to a packet.
            self._leftovers[name] = capped(leftovers, first_number=0)

    def leftovers(self, name: str) -> list[Leftover]:
        return [*self._leftovers.get(name, ()), *self._leftovers.get(_EVERY_PACKET, ())]

    def notes(self, name: str) -> list[LooseText]:
        return [*self._notes.get(name, ()), *self._notes.get(_EVERY_PACKET, ())]


def mentions(rows: Iterable[TableRow], ids: Ids, marks: Marks) -> dict[str, list[Leftover]]:
    """Return, by a packet's id, the notes and loose cells of any row that name that id."""
    places: dict[str, str] = {}
    for row in rows:
        for note in row.texts(NOTE):
            places.setdefault(note, str(row))
        for loose in in_row(row, marks):
            places.setdefault(loose.text, loose.place)
    by_packet = defaultdict(list)
    for text, place in places.items():
        if names := ids.mentioned_in(text):
            mention = leftover(LooseText("mention", text, place))
            for name in names:
                by_packet[name].append(mention)
    return by_packet
