"""Reads rulings as a log, from which nothing is ever deleted.

A ruling stands until a signed row names it in the `replaces` column. The name is the ruling's id,
or its versioned id, which is that id followed by a hyphen and a digest of what was ruled.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from ..core.errors import InputError
from ..core.kit import Kit
from . import migrations
from .fingerprints import identity, packet_key
from .ruling_sheet import (
    DISMISS_ALWAYS,
    EVERY_PACKET,
    HOLD,
    LIFT,
    RESTATE,
    WITHDRAW,
    Cells,
    Entry,
    RulingSheet,
)

ONLY_HERE = "here-"
"""A prefix for a name in `replaces`. The named ruling is then replaced in this packet alone."""


def _id_in(name: str) -> str:
    """Gives the row's id from a name, which is either that id or a versioned id."""
    row_id, _, _ = name.partition("-")
    return row_id


class RulingLog:
    """The rows of one or more sheets, and which of their rulings still stand."""

    def __init__(self, sheets: Sequence[RulingSheet]) -> None:
        self.rows: list[Entry] = []
        """Every row, including those that only `migrations` understands."""
        for sheet in sheets:
            self.rows += sheet.entries()
        self.entries = [entry for entry in self.rows if migrations.is_a_ruling(entry)]
        self.by_packet: defaultdict[str, list[Entry]] = defaultdict(list)
        self.by_fingerprint: defaultdict[str, list[Entry]] = defaultdict(list)
        self._by_identity: dict[Kit | None, defaultdict[str, list[Entry]]] = {}
        self._replaced = migrations.marks_replaced_by_signature(self.entries)
        self._replaced_here: set[tuple[str, str]] = set()
        for entry in self.entries:
            self.by_packet[packet_key(entry.get("packet"))].append(entry)
            self.by_fingerprint[entry.rows_fingerprint].append(entry)
            if entry.is_signed:
                self._record_what_it_replaces(entry)
        self._ids_replaced = {_id_in(name) for name in self._replaced}
        self._dismissed_always: defaultdict[str, list[Entry]] = defaultdict(list)
        for entry in self.entries:
            if entry.choice == DISMISS_ALWAYS and self.stands(entry):
                self._dismissed_always[entry.get("note")].append(entry)

    def _record_what_it_replaces(self, entry: Entry) -> None:
        for name in entry.replaces - entry.names:  # a row cannot replace itself
            if name.startswith(ONLY_HERE):
                packet = packet_key(entry.get("packet"))
                self._replaced_here.add((packet, name.removeprefix(ONLY_HERE)))
            else:
                self._replaced.add(name)

    def stands(self, entry: Entry) -> bool:
        """Whether the row has a ruling that no other row has replaced."""
        if not entry.get("ruling") or entry.choice in (WITHDRAW, LIFT):
            return False
        if not self._replaced.isdisjoint(entry.names):
            return False
        # If the row's id was replaced but its versioned id was not, the row has been edited
        # since. The edit counts as a new ruling only if it could stop a packet.
        if entry.get("id").lower() in self._ids_replaced:
            return entry.choice in (HOLD, RESTATE)
        return True

    def stands_in(self, packet: str, entry: Entry) -> bool:
        is_replaced_here = (packet_key(packet), entry.versioned_id) in self._replaced_here
        return self.stands(entry) and not is_replaced_here

    def of_identity(self, kit: Kit | None, name: str) -> list[Entry]:
        """Gives the rows about any id that has the same identity as `name`.

        For example, a lot that is reviewed for two markets has two ids, but one identity.
        """
        if not self.entries:
            return []
        if kit not in self._by_identity:
            self._by_identity[kit] = defaultdict(list)
            for entry in self.entries:
                self._by_identity[kit][identity(kit, entry.get("packet"))].append(entry)
        return self._by_identity[kit].get(identity(kit, name), [])

    def dismissals_of(self, text: str) -> list[Entry]:
        """Gives the standing dismissals of this exact text."""
        return self._dismissed_always.get(text, [])

    @cached_property
    def faults(self) -> dict[Entry, InputError]:
        """The rows that cannot be used, unless they have been replaced."""
        faults = {}
        for entry in self.entries:
            fault = entry.fault()
            if fault and self._replaced.isdisjoint(entry.names):
                faults[entry] = fault
        return faults

    def require_usable(self, kit: Kit, name: str) -> None:
        """Raises the fault of any row that is about this packet, or that could be."""
        for entry, fault in self.faults.items():
            about = entry.get("packet")
            if about in ("", EVERY_PACKET) or identity(kit, about) == identity(kit, name):
                raise fault

    def withdrawal(self, entry: Entry, by: str, reason: str) -> Cells:
        """Gives the row that withdraws a ruling.

        Withdrawing a `dismiss always` also withdraws every other one that has the same text.
        """
        withdrawn = [entry]
        if entry.choice == DISMISS_ALWAYS:
            withdrawn += self.dismissals_of(entry.get("note"))
        versioned_ids = " ".join(dict.fromkeys(row.versioned_id for row in withdrawn))
        about = {column: entry.get(column) for column in ("packet", "place", "note")}
        return about | {"ruling": WITHDRAW, "by": by, "reason": reason, "replaces": versioned_ids}
