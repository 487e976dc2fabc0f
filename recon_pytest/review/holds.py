"""A person's holds. Each belongs to a packet's id, and ends only when a named person lifts it.

Holds and lifts are rows of a sheet, which is how people share them. But a row can be deleted,
edited or left behind in another folder. So each is copied into the project's own journal the
first time that it is seen, and only the journal says what is held.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import Literal

from ..core.answers import Signature
from ..core.calls import digest
from ..core.errors import ReconError
from ..core.kit import Kit
from ..core.packets import Packet
from ..measure.runs.replies import PRIVATE_FOLDER, private_folder
from ..read.pdfs.printed_ids import prints
from ..read.sources import Found
from .file_names import FileNames, contents_of
from .fingerprints import identity, packet_key
from .journal import Journal, lock_for
from .migrations import is_fingerprint_of
from .ruling_log import RulingLog
from .ruling_sheet import EVERY_PACKET, HOLD, LIFT, Cells, Entry, as_cell


def holds_file(root: Path) -> Path:
    return root / PRIVATE_FOLDER / "holds.jsonl"


class HoldEvent(Signature):
    """A person held a packet, or lifted that hold."""

    format: Literal[1] = 1
    event: Literal["held", "lifted"]
    hold: str
    """The hold's name, from `named_holds`. A lift has the name of the hold that it ends."""
    packet: str
    note: str = ""
    """The note that led to the hold, if one did."""
    fingerprint: str = ""
    batch: str = ""
    content: str = ""
    """The digests of the files that had been reviewed under the packet's id when it was held.

    They are separated by spaces. They let the hold find a file that has since been renamed.
    """

    @property
    def hold_name(self) -> str:
        """The hold's name, which the journal stores as `hold`."""
        return self.hold

    @classmethod
    def of(cls, entry: Entry, event: Literal["held", "lifted"], hold: str) -> "HoldEvent":
        return cls(
            event=event,
            hold=hold,
            packet=entry.get("packet"),
            note=entry.get("note"),
            fingerprint=entry.rows_fingerprint,
            batch=entry.get("batch"),
            content=entry.get("content"),
            by=entry.get("by") or f"Row {entry.number} of {entry.path.name}",
            date=entry.get("date"),
            reason=entry.get("reason"),
        )


def named_holds(log: RulingLog) -> Iterator[tuple[str, Entry]]:
    """Gives each row that holds a packet, with a name that is the same in any copy of the sheet."""
    repeats: Counter[tuple[Path, str]] = Counter()
    for entry in log.entries:
        names_a_packet = entry.get("packet") not in ("", EVERY_PACKET)
        if entry.choice != HOLD or entry.is_only_offered or not names_a_packet:
            continue
        # A row that is copied for another packet, or typed a second time, is another hold. So the
        # name depends on the packet, and on how many such rows the sheet has had so far.
        row_and_packet = f"{entry.versioned_id} {packet_key(entry.get('packet'))}"
        repeats[entry.path, row_and_packet] += 1
        occurrence = repeats[entry.path, row_and_packet]
        yield "h" + digest(f"{row_and_packet} {occurrence}")[:10], entry


class Holds:
    """Every hold that a project has ever seen, and which of them have been lifted."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self.journal = Journal(holds_file(root), HoldEvent)
        self.file_names = FileNames(root)
        self._read()

    def _read(self) -> None:
        self.made: dict[str, HoldEvent] = {}
        """Every hold, lifted or not, by its name. An event has that name in its `hold` field."""
        self.lifts: dict[str, HoldEvent] = {}
        """Every lift, by the name of the hold that it ends."""
        self._by_identity: dict[Kit | None, defaultdict[str, list[HoldEvent]]] = {}
        for event in self.journal.read():
            if event.event == "held":
                self.made.setdefault(event.hold_name, event)
            else:
                self.lifts.setdefault(event.hold_name, event)
        self.standing = [hold for name, hold in self.made.items() if name not in self.lifts]
        self._by_note: defaultdict[str, list[HoldEvent]] = defaultdict(list)
        """The standing holds that have a fingerprint, by the text of their note.

        A spreadsheet may rewrite the packet's id in a hold's row, as when it takes 1-2 for a date.
        Such a hold can still be matched to its packet by the note and the fingerprint.
        """
        for hold in self.standing:
            if hold.fingerprint:
                self._by_note[hold.note].append(hold)

    def take_in(self, log: RulingLog) -> None:
        """Records the holds and lifts in these sheets that the project has not seen before."""
        events = []
        for name, entry in named_holds(log):
            if name not in self.made and log.stands(entry):
                events.append(HoldEvent.of(entry, "held", name))
        for entry in log.entries:
            if entry.choice == LIFT and not entry.fault():
                for name in sorted(entry.replaces - self.lifts.keys()):
                    events.append(HoldEvent.of(entry, "lifted", name))
        if events:
            private_folder(self._root)
            with lock_for(self.journal.path):
                self.journal.append(events)
                self._read()

    def ever_on(self, kit: Kit | None, name: str) -> list[HoldEvent]:
        """Gives every hold on this packet, including those that were lifted."""
        if not self.made:
            return []
        if kit not in self._by_identity:
            self._by_identity[kit] = defaultdict(list)
            for hold in self.made.values():
                self._by_identity[kit][identity(kit, hold.packet)].append(hold)
        return self._by_identity[kit].get(identity(kit, name), [])

    def with_content(self, row: Cells) -> Cells:
        """Adds the digests of a held packet's files to its row, so that colleagues get them."""
        if row.get("ruling") != HOLD:
            return row
        digests = self.file_names.contents_under_id(row["packet"])
        return row | {"content": " ".join(sorted(digests))}

    def on_its_files(self, source: Found) -> list[HoldEvent]:
        """Gives the holds on any id under which a packet's own files have been reviewed.

        `file_names` knows the ids that were used in this checkout. A hold that a colleague made
        elsewhere is matched by the digests in its `content`.
        """
        if not self.made:
            return []
        holds = []
        for content in contents_of(source):
            for name in sorted(self.file_names.ids_of(content)):
                holds += self.ever_on(source.kit, name)
            holds += [hold for hold in self.standing if content in hold.content]
        return holds

    def lifted_from(self, source: Found, packet_id: str) -> list[tuple[HoldEvent, HoldEvent]]:
        """Gives each lifted hold on this packet or on its files, with its lift."""
        holds = [*self.ever_on(source.kit, packet_id), *self.on_its_files(source)]
        by_name = {hold.hold_name: hold for hold in holds if hold.hold_name in self.lifts}
        return [(hold, self.lifts[hold.hold_name]) for hold in by_name.values()]

    def on(self, source: Found, packet: Packet | None = None) -> list[HoldEvent]:
        """Gives the holds that stand on a packet. `packet` is None if it was refused."""
        kit = source.kit
        holds = [*self.ever_on(kit, source.name), *self.on_its_files(source)]
        if kit and packet and self.standing:  # a packet that was read can match in three more ways
            holds += self.ever_on(kit, packet.id)  # a text packet's file may have another name
            holds += [hold for hold in self.standing if pdf_with_held_id(hold, kit, packet)]
            for note in packet.notes_and_leftovers:
                # A spreadsheet may have rewritten the id in a hold's row, as when it takes 1-2 for
                # a date. So a hold also matches a packet that has the same note and the same rows.
                for hold in self._by_note.get(as_cell(note.text), ()):
                    if hold not in holds and is_fingerprint_of(hold.fingerprint, kit, packet):
                        holds.append(hold)
        by_name = {hold.hold_name: hold for hold in holds}  # a hold may match in several ways
        return [hold for name, hold in by_name.items() if name not in self.lifts]


def pdf_with_held_id(hold: HoldEvent, kit: Kit, packet: Packet) -> str | None:
    """Names a PDF of this packet that prints the held id, if the packet goes by another id."""
    for leftover in packet.leftovers:
        if not leftover.pages:
            continue
        held_id = identity(kit, hold.packet)
        if held_id != identity(kit, packet.id) and prints(leftover, held_id):
            return leftover.source
    return None


def _signed(by: str, reason: str) -> Cells:
    if not (by.strip() and reason.strip()):
        raise ReconError("give your name and a reason")
    return {"by": by, "reason": reason, "date": str(date.today())}


def hold_row(packet: str, by: str, reason: str, note: str = "") -> Cells:
    if packet.strip() in ("", EVERY_PACKET):
        raise ReconError("give the id of what is to be held")
    return {"packet": packet, "note": note, "ruling": HOLD} | _signed(by, reason)


def lift_row(hold: HoldEvent, by: str, reason: str) -> Cells:
    return {"packet": hold.packet, "ruling": LIFT, "replaces": hold.hold} | _signed(by, reason)
