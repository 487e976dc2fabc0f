"""Gathers a user's packets, and their key, to be written as a set."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import InputError, ReconError
from ..core.kit import Kit
from ..core.layout.packets import checked_text, stored_text
from ..core.packets import Packet
from ..measure.runs.run import runs_of
from ..measure.sets import key_sheets, keygate, packing
from ..measure.sets.datasets import Dataset, Fields
from ..measure.sets.packet_set import PacketSet
from ..measure.workspace import Workspace
from ..read.sources import Found
from .labelling import key_row_from_rulings
from .qualifying import Assessment
from .reviewer import Reviewer


@dataclass
class NewSet:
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
        # What was settled or missed stays with the packets that are going.
        with suppress(ReconError):
            keygate.settle(target, keygate.settled(target))
            for run in runs_of(target):
                Assessment(target, run)

        contents: dict[Path, str | bytes] = {}
        for name, packet in self.packets.items():
            contents |= packing.packet_files(target, packet, self.texts[name])
        packing.write_set(target, contents, self.key, self.registers)
        target.origins.record(self.dataset_files)


def of_dataset(kit: Kit, path: Path, fields: Fields) -> NewSet:
    dataset = Dataset(kit, path, fields)
    texts = {}
    for name, packet in dataset.packets.items():
        texts[name] = packet.text if len(fields.documents) > 1 else stored_text(kit, packet)
    return NewSet(
        kit,
        dataset.packets,
        texts,
        key="".join(dataset.key_rows),
        dataset_files=dataset.files,
    )


def of_sources(
    workspace: Workspace,
    found: Sequence[Found],
    refuse: Callable[[InputError], None],
    *,
    from_rulings: bool,
    rulings: Path | None,
) -> NewSet:
    """With `from_rulings`, only the packets that people have ruled on, with that key."""
    reviewer = Reviewer(workspace, rulings_file=rulings)
    packets = {}
    texts = {}
    kits = set()
    rows = []
    has_refusals = False
    for source in found:
        try:
            packet = source.load()
            assert source.kit
            if packet.id in packets:
                raise InputError(f"packet {packet.id} comes twice", None, source.origin.path)
            text = checked_text(source.kit, packet)
            has_rulings = from_rulings and source.kit.reads_notes
            row = key_row_from_rulings(reviewer, source) if has_rulings else None
        except InputError as error:
            refuse(error)
            has_refusals = True
            continue
        if row or not from_rulings:
            packets[packet.id], texts[packet.id] = packet, text
            kits.add(source.kit)
            rows.append(row or "")
    if from_rulings and not packets:
        raise ReconError("no packet has a ruling, and all its other notes accounted for")
    if len(kits) != 1:
        raise ReconError("a set holds packets of one kit" if kits else "no packet could be read")
    kit = kits.pop()
    return NewSet(kit, packets, texts, "".join(rows), packing.registers(kit, found), has_refusals)
