"""Tells whether a packet must be reviewed again, after people or a model have added something.

A packet's basis is every ruling, hold, check and reply that its review could look up. While the
packet's files and its basis stay the same, so does its review. A basis may have more in it than
the review uses, which only costs time. Whatever a review looks up must be in it.
"""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from ..core.errors import InputError
from ..core.kit import Kit
from ..measure.runs.replies import KeptReplies
from ..read.sources import Found, Origin
from .desk import Desk
from .fingerprints import fingerprint, identity, packet_key
from .probation import CaseState
from .reviewer import Reviewed
from .ruling_sheet import Entry, as_cell
from .rulings import Rulings

Basis = tuple[object, ...]
"""A value that is only ever compared with an earlier basis of the same packet."""


class LookupKeys(NamedTuple):
    """The few details of a packet that are needed to look up its basis without loading it."""

    kit: Kit | None
    origin: Origin
    name: str
    """The name that it was found under. For a text packet, that may differ from its id."""
    id: str
    identity: str
    fingerprint: str | None = None
    """This is None if the packet has no note that a ruling could be about."""
    notes: tuple[str, ...] = ()
    has_a_pdf: bool = False
    has_own_files: bool = False


class BasisFinder:
    """Gives each packet's basis, as things stood when this object was made."""

    def __init__(self, desk: Desk, replies: KeptReplies, origins: Iterable[Origin]) -> None:
        self._is_readable = False
        """Whether every sheet and journal could be read. If not, no packet's basis is known."""
        with suppress(InputError):  # the packets' own reviews say what cannot be read
            self._sheets = {origin: _Sheets(desk.rulings(origin)) for origin in origins}
            self._replies = replies.versions()
            # Reviewing a packet can add to the probation log, so its state is copied now.
            self._probation = desk.probation
            self._case_states = desk.probation.states_by_identity()
            self._holds = desk.holds
            self._standing_holds = tuple(desk.holds.standing)
            # A hold that has a fingerprint also reaches a packet whose id has been rewritten.
            self._holds_by_note = defaultdict(list)
            for hold in self._standing_holds:
                if hold.fingerprint:
                    self._holds_by_note[hold.note].append(hold)
            self._is_readable = True

    def lookup_keys(self, reviewed: Reviewed) -> LookupKeys:
        source = reviewed.source
        kit = source.kit
        try:
            packet = reviewed.inquiry.packet if reviewed.inquiry else source.load()
        except InputError:
            return LookupKeys(
                kit,
                source.origin,
                source.name,
                id=source.name,  # a packet that cannot be read has no other id
                identity=identity(kit, source.name),
                has_own_files=bool(source.own_files),
            )
        notes = tuple(as_cell(note.text) for note in packet.notes_and_leftovers)
        # A fingerprint is slow to work out, so it is left out where nothing can look it up.
        may_have_notes = bool(notes) or self._may_recall_a_note(source, packet.id)
        return LookupKeys(
            kit,
            source.origin,
            source.name,
            packet.id,
            identity(kit, packet.id),
            fingerprint(packet) if may_have_notes else None,
            notes,
            has_a_pdf=any(leftover.pages for leftover in packet.leftovers),
            has_own_files=bool(source.own_files),
        )

    def _may_recall_a_note(self, source: Found, packet: str) -> bool:
        """Whether the packet may be reviewed with a note that its files no longer have.

        A review puts such a note back if a ruling on the packet found a fact in the note.
        """
        if not self._is_readable:
            return True
        return bool(self._sheets[source.origin].rulings.of_identity(source.kit, packet))

    def _cases_of(self, keys: LookupKeys) -> list[CaseState]:
        """Gives what the probation log said about the packet when this object was made."""
        if not keys.kit:
            return []
        return self._case_states.get((keys.kit.name, keys.identity), [])

    def is_unchanged(self, keys: LookupKeys, earlier: Basis | None) -> bool:
        return self._is_readable and earlier == self._basis_of(keys)

    def basis_after_review(self, keys: LookupKeys) -> Basis | None:
        """Gives the basis of a review that has just been made, or None if it is not known.

        The basis is not known if the review itself changed the packet's state in the probation log,
        for example by drawing the packet for a check.
        """
        if not self._is_readable:
            return None
        kit = keys.kit
        if kit and self._probation.states_of(kit, keys.id) != self._cases_of(keys):
            return None
        return self._basis_of(keys)

    def _basis_of(self, keys: LookupKeys) -> Basis:
        sheets = self._sheets[keys.origin]
        entries = sheets.about(keys)
        cases = self._cases_of(keys)
        holds = []
        for name in dict.fromkeys([keys.name, keys.id]):
            holds += self._holds.ever_on(keys.kit, name)

        # A review may include a note that was ruled on or checked, even if the files have lost it.
        notes = [*keys.notes, *(entry.get("note") for entry in entries)]
        for case in cases:
            notes += case.notes
        for note in dict.fromkeys(notes):
            entries += sheets.rulings.dismissals_of(note)
            holds += self._holds_by_note.get(note, ())

        # A PDF may print any held id, and a file may have had any held id before it was renamed.
        may_have_other_ids = keys.has_a_pdf or keys.has_own_files
        return (
            sheets.faults,
            tuple(sheets.state(entry, keys.id) for entry in entries),
            tuple((hold, hold.hold in self._holds.lifts) for hold in holds),
            self._standing_holds if may_have_other_ids else (),
            tuple(cases),
            self._replies.get(keys.id),
        )


class _Sheets:
    """The sheets of rulings that apply to one origin."""

    def __init__(self, rulings: Rulings) -> None:
        self.rulings = rulings
        self.faults = tuple(map(str, rulings.faults.values()))
        self._facts = [entry for entry in rulings.entries if entry.facts]

    def about(self, keys: LookupKeys) -> list[Entry]:
        """Gives the rows that may be about this packet, apart from dismissals in every packet."""
        entries = list(self.rulings.of_identity(keys.kit, keys.id))
        entries += self.rulings.by_packet.get(packet_key(keys.id), ())
        if keys.fingerprint:
            entries += self.rulings.by_fingerprint.get(keys.fingerprint, ())
        if keys.has_a_pdf:  # a PDF may print the id of any packet that has a fact
            entries += self._facts
        return list(dict.fromkeys(entries))

    def state(self, entry: Entry, packet: str) -> tuple[object, ...]:
        """Gives what a row says, and whether its ruling stands.

        A ruling can be replaced in one packet alone. So this tells separately whether it stands in
        general, in the packet that the row names, and in `packet`.
        """
        rulings = self.rulings
        return (
            entry.path,
            entry.number,
            entry.cells,
            rulings.stands(entry),
            rulings.stands_in(entry.get("packet"), entry),
            rulings.stands_in(packet, entry),
        )
