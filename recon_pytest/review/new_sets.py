"""Gathers a user's packets, and their key, to be written as a set."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ..core.amendments import Concern
from ..core.arms.registry import NOTE_PATTERNS
from ..core.errors import InputError, ReconError
from ..core.kit import Kit
from ..core.layout.packets import checked_text, stored_text
from ..core.notes.readings import Reading, Ruled
from ..core.packets import Packet
from ..measure.runs.run import runs_of
from ..measure.sets import key_sheets, keygate, packing
from ..measure.sets.datasets import Dataset, Fields
from ..measure.sets.packet_set import PacketSet
from ..measure.workspace import Workspace
from ..read.sources import Found
from .qualifying import Assessment
from .reviewer import Reviewer


@dataclass
class NewSet:
    """A set that has not been written yet."""

    kit: Kit
    packets: dict[str, Packet]
    texts: dict[str, str]
    key: str = ""
    registers: Collection[Path] = ()
    has_refusals: bool = False
    dataset_files: Sequence[Path] = ()

    def take_key(self, sheet: Path, signed_by: str | None) -> None:
        rows = key_sheets.key_rows(self.kit, sheet, self.packets, self.has_refusals, signed_by)
        self.key = "".join(rows)

    def write(self, target: PacketSet, *, track: bool) -> None:
        packing.set_tracking(target, track)
        with suppress(ReconError):
            _record_what_depends_on_old_packets(target)

        contents: dict[Path, str | bytes] = {}
        for name, packet in self.packets.items():
            contents |= packing.packet_files(target, packet, self.texts[name])
        packing.write_set(target, contents, self.key, self.registers)
        target.origins.record(self.dataset_files)


def _record_what_depends_on_old_packets(target: PacketSet) -> None:
    """Stores what can no longer be worked out once a set's packets have been replaced."""
    # These are the key gate's findings that the user has accepted. Accepting them again stores a
    # digest of each one's packet, so that an acceptance does not carry over to a different packet.
    accepted = keygate.settled(target)
    keygate.settle(target, accepted)
    for run in runs_of(target):
        Assessment(target, run)  # making an assessment stores the run's misses


def of_dataset(kit: Kit, path: Path, fields: Fields) -> NewSet:
    """Gathers a file of documents and labels."""
    dataset = Dataset(kit, path, fields)
    texts = {}
    has_several_documents = len(fields.documents) > 1
    for name, packet in dataset.packets.items():
        # Several documents are stored as a folder, which `PacketSet.text` gives as `packet.text`.
        texts[name] = packet.text if has_several_documents else stored_text(kit, packet)
    return NewSet(
        kit,
        dataset.packets,
        texts,
        key="".join(dataset.key_rows),
        dataset_files=dataset.files,
    )


def of_sources(
    workspace: Workspace,
    sources: Sequence[Found],
    refuse: Callable[[InputError], None],
    *,
    from_rulings: bool,
    rulings: Path | None,
) -> NewSet:
    """Gathers the packets of these sources, and calls `refuse` for each that cannot be read.

    With `from_rulings`, only packets that people have ruled on are taken, and the key is made
    from those rulings.
    """
    reviewer = Reviewer(workspace, rulings_file=rulings)
    packets = {}
    texts = {}
    kits = set()
    rows = []
    has_refusals = False
    for source in sources:
        try:
            packet = source.load()
            assert source.kit
            if packet.id in packets:
                raise InputError(f"packet {packet.id} comes twice", None, source.origin.path)
            text = checked_text(source.kit, packet)
            row = None
            if from_rulings and source.kit.reads_notes:
                row = _key_row_from_rulings(reviewer, source)
        except InputError as error:
            refuse(error)
            has_refusals = True
            continue
        if from_rulings and not row:
            continue  # people's rulings give no key for this packet
        packets[packet.id] = packet
        texts[packet.id] = text
        kits.add(source.kit)
        if row:
            rows.append(row)
    if from_rulings and not packets:
        raise ReconError("no packet has a ruling, and all its other notes accounted for")
    if not kits:
        raise ReconError("no packet could be read")
    if len(kits) > 1:
        raise ReconError("a set holds packets of one kit")
    kit = kits.pop()
    return NewSet(kit, packets, texts, "".join(rows), packing.registers(kit, sources), has_refusals)


def _key_row_from_rulings(reviewer: Reviewer, source: Found) -> str | None:
    """Gives a packet's row of a key, if a person has ruled on a note and no other note is open."""
    inquiry = replace(reviewer.inquiry(source), arm=NOTE_PATTERNS)
    packet = inquiry.packet.model_copy(update={"leftovers": []})
    readings = _readings_of_notes(inquiry.ruled, len(packet.notes))
    if not readings or inquiry.ruled.waiting:
        return None

    # A concern stops the packet, and the key's lines are what the rules give without it.
    is_concerned = False
    facts = {}
    signers = set()
    for number, reading in readings.items():
        claims = [claim for claim in reading.claims if not isinstance(claim, Concern)]
        if len(claims) < len(reading.claims):
            is_concerned = True
        facts[number] = replace(reading, claims=claims)
        if reading.signature:
            signers.add(reading.signature.by)

    review = replace(inquiry, packet=packet, ruled=Ruled(facts)).guarded()
    if any(note.status == "unread" for note in review.notes):
        return None
    if [line.id for line in review.lines] != packet.line_ids():  # a ruling added a row
        return None
    by = ", ".join(sorted(signers))
    labels = {line.id: key_sheets.SignedLine(line, by) for line in review.lines}
    return key_sheets.key_row(inquiry.kit, packet, labels, concerned=is_concerned)


def _readings_of_notes(ruled: Ruled, note_count: int) -> dict[int, Reading]:
    """Gives people's readings of the notes, and not of the leftovers. A hold is a concern."""
    readings = dict(ruled.readings)
    for number, hold in ruled.hold_by_note.items():
        readings[number] = Reading([Concern()], "person", signature=hold)
    # A packet's leftovers are numbered after its notes.
    return {number: reading for number, reading in readings.items() if number <= note_count}
