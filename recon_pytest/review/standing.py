"""Lists the decisions that a person may want to undo, and withdraws them.

These are holds, rulings that cover several packets, and rulings that match no note in the files.
"""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from ..core.errors import InputError, ReconError
from ..core.text import excerpt
from ..read.sources import Found
from .desk import Desk
from .fingerprints import identity
from .holds import HoldEvent, lift_row, named_holds
from .reviewer import Reviewer
from .ruling_sheet import DISMISS_ALWAYS, HOLD, Cells, Entry
from .rulings import Rulings


class Standing(NamedTuple):
    """A ruling, or a batch of rulings, that a person may want to undo."""

    name: str
    """The ruling's versioned id or the batch's name, by which `withdraw` finds it."""
    by: str
    date: str
    choice: str
    """What was ruled, such as `dismiss`."""
    packets: list[str]
    """The packets on which it was ruled."""
    note: str
    effect: str

    @property
    def summary(self) -> str:
        """Says in a few words who ruled what, and on which packet."""
        where = self.packets[0] if len(self.packets) == 1 else "several"
        return f"{self.by} {self.date}, {self.choice} on {where}"


def _of_entry(name: str, entry: Entry, packets: list[str], effect: str) -> Standing:
    by, date, note = entry.get("by"), entry.get("date"), entry.get("note")
    return Standing(name, by, date, entry.choice or "", packets, note, effect)


def _read_sheets(desk: Desk, sources: Sequence[Found]) -> list[Rulings]:
    """Gives the project's rulings and those beside these packets, and records any new holds."""
    origins = dict.fromkeys([None, *(source.origin for source in sources)])
    return list(dict.fromkeys(desk.rulings(origin) for origin in origins))


def standing_holds(desk: Desk, sources: Sequence[Found] = ()) -> list[HoldEvent]:
    """Gives every hold of the project, whichever review it was made in."""
    _read_sheets(desk, sources)  # a sheet may have holds that are not recorded yet
    return desk.holds.standing


def holds_named(desk: Desk, packet: str) -> list[HoldEvent]:
    """Gives the holds on a packet whose id a person has typed, and whose kit is not known."""
    kits = desk.workspace.kits()
    holds = []
    for hold in standing_holds(desk):
        if any(identity(kit, hold.packet) == identity(kit, packet) for kit in kits):
            holds.append(hold)
    return holds


def batches(desk: Desk) -> list[Standing]:
    """Gives the rulings and holds that were made together and still stand, newest first."""
    rulings = desk.rulings()
    members: defaultdict[str, list[Entry | HoldEvent]] = defaultdict(list)
    for entry in rulings.entries:
        if entry.get("batch") and entry.choice != HOLD and rulings.stands(entry):
            members[entry.get("batch")].append(entry)
    for hold in desk.holds.standing:
        if hold.batch:
            members[hold.batch].append(hold)
    return [_batch(name, rows) for name, rows in reversed(members.items())]


def _batch(name: str, rows: list[Entry | HoldEvent]) -> Standing:
    packets: dict[str, None] = {}
    for row in rows:
        packet = row.packet if isinstance(row, HoldEvent) else row.get("packet")
        packets[packet] = None
    effect = f"covers {len(packets)}: {', '.join(packets)}"
    first = rows[0]
    if isinstance(first, HoldEvent):
        return Standing(name, first.by, first.date, HOLD, list(packets), first.note, effect)
    return _of_entry(name, first, list(packets), effect)


def _uses(reviewer: Reviewer, sources: Sequence[Found]) -> tuple[set[str], dict[str, list[str]]]:
    """Gives the rulings on these packets' notes, and where each dismissal applies.

    Each ruling is given by its versioned id. The second value maps each `dismiss always` to the
    packets in which it sets a note aside.
    """
    used: set[str] = set()
    dismissed_in = defaultdict(list)
    for source in sources:
        with suppress(InputError):  # its review says why it is refused
            for on_note in reviewer.note_rulings(source, reviewer.inquiry(source)):
                used.update(entry.versioned_id for entry in on_note.entries)
                reading = on_note.reading()
                if reading and not reading.claims:
                    for entry in on_note.dismissed_always:
                        dismissed_in[entry.versioned_id].append(source.name)
    return used, dismissed_in


def standing_rulings(reviewer: Reviewer, sources: Sequence[Found]) -> list[Standing]:
    """Gives the standing dismissals, the batches, and the rulings that these packets do not use."""
    used, dismissed_in = _uses(reviewer, sources)
    entries = {}
    for log in _read_sheets(reviewer.desk, sources):
        for entry in log.entries:
            if entry.choice != HOLD and log.stands(entry):
                entries[entry.versioned_id] = entry
    dismissals = []
    unused = []
    for versioned_id, entry in entries.items():
        packet = entry.get("packet")
        if entry.choice == DISMISS_ALWAYS:
            packets = excerpt(", ".join(dismissed_in[versioned_id]), 500) or "none of these files"
            effect = f"dismisses it in {packets}"
            dismissals.append(_of_entry(versioned_id, entry, [packet], effect))
            continue
        matches_no_note = bool(sources) and versioned_id not in used
        is_in_a_batch = bool(entry.get("batch"))  # such a ruling is listed with its batch
        if matches_no_note and entry.is_signed and not is_in_a_batch:
            effect = f"is in force for {packet}, and matches no note in these files"
            unused.append(_of_entry(versioned_id, entry, [packet], effect))
    return [*dismissals, *batches(reviewer.desk), *unused]


def _is_batch_named(name: str, batch: str) -> bool:
    """Whether `name` names this batch. An empty `batch` means that the row is in none."""
    return bool(batch) and batch == name


def withdraw(desk: Desk, name: str, by: str, reason: str, sources: Sequence[Found] = ()) -> int:
    """Withdraws one ruling, or every ruling of a batch, and says how many. A hold is lifted."""
    name = name.strip().lower()
    if not by.strip():
        raise ReconError("give your name")
    rows: dict[str, Cells] = {}
    hold_names = {name}  # `name` may be a hold's own name, or the name of the row that made it
    for log in _read_sheets(desk, sources):
        hold_names.update(hold for hold, entry in named_holds(log) if name in entry.names)
        for entry in log.entries:
            is_meant = name in entry.names or _is_batch_named(name, entry.get("batch"))
            if is_meant and entry.choice != HOLD and log.stands(entry):
                rows[entry.versioned_id] = log.withdrawal(entry, by, reason)
    for hold in desk.holds.standing:
        if hold.hold in hold_names or _is_batch_named(name, hold.batch):
            rows[hold.hold] = lift_row(hold, by, reason)
    if not rows:
        raise ReconError(f"{desk.sheet} has no ruling {name} that stands, or it has changed since")
    desk.add(list(rows.values()))
    return len(rows)
