"""A person's rulings on notes, which are the way out of READ_NOTES."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from functools import cached_property

from ..core.amendments import Amendment, Retraction
from ..core.answers import NoteOutcome, Signature
from ..core.errors import explain
from ..core.kit import Kit
from ..core.note import Leftover, Note
from ..core.notes import syntax
from ..core.notes.readings import Reading
from ..core.packets import AnyLine, Packet
from ..core.text import tidy
from ..core.values import squashed
from ..read.pdfs.printed_ids import prints
from .fingerprints import digest_of_earlier_notes, fingerprint, identity, packet_key
from .migrations import is_fingerprint_of, names_a_column
from .ruling_log import ONLY_HERE, RulingLog
from .ruling_sheet import (
    CONFIRM,
    DISMISS,
    DISMISS_ALWAYS,
    DISMISSALS,
    HOLD,
    LOOKED,
    RESTATE,
    SET_ASIDE,
    Cells,
    Entry,
    as_cell,
)


class EarlierNote(Leftover):
    """A note that has gone from the packet's files, and that still concerns the packet."""

    label: str = "earlier note"
    source: str = "an earlier export"


def place_of(note: Note) -> str:
    """Gives a note's `place` in the sheet of rulings.

    A leftover is placed by its label and not by its cell, which changes when rows are sorted.
    """
    if isinstance(note, Leftover) and not isinstance(note, EarlierNote):
        return tidy(note.label)
    return note.place


def key_of(note: Note) -> tuple[str, str]:
    return place_of(note).casefold(), as_cell(note.text)


def _key_of_row(entry: Entry) -> tuple[str, str]:
    return entry.get("place").casefold(), entry.get("note")


def with_earlier_notes(packet: Packet, notes: Sequence[tuple[str, str]]) -> Packet:
    """Gives the packet with any of these notes that it has lost put back, as leftovers.

    Each note is given as a place and a text. A note is not put back if its place cannot belong to
    this packet, such as a sheet from another month's meal claim.
    """
    if not notes:
        return packet
    present = {key_of(note) for note in packet.notes_and_leftovers}
    leftovers = list(packet.leftovers)
    for place, text in notes:
        key = place.casefold(), text
        if key not in present and packet.could_have(place):
            present.add(key)
            number = len(packet.notes) + len(leftovers) + 1
            leftovers.append(EarlierNote(number=number, text=text, place=place))
    if len(leftovers) == len(packet.leftovers):
        return packet
    return packet.model_copy(update={"leftovers": leftovers})


def read_as_of(outcome: NoteOutcome) -> str:
    """Gives the reading that `confirm` would accept, or nothing if the note was not read."""
    if outcome.read_by is None or outcome.held:
        return ""
    return "; ".join(outcome.amendments) or SET_ASIDE


class Rulings(RulingLog):
    """The rows of one or more sheets, found by the packet and the note that they are about."""

    def of_packet(self, kit: Kit, packet: Packet) -> list[Entry]:
        """Gives the rows about this packet, and the rows with facts about the same identity.

        For example, the packet `L-1 to EU` gets a fact that was stated about `L-1 to US`.
        """
        if not self.entries:
            return []
        entries = list(self.by_packet.get(packet_key(packet.id), []))
        if packet.notes_and_leftovers:  # a spreadsheet may have rewritten its id
            entries += self.by_fingerprint.get(fingerprint(packet), [])
        # A fact is true of the lot, whichever of its markets it was stated under.
        of_this_packet = dict.fromkeys(entries)
        elsewhere = []
        for entry in self.of_identity(kit, packet.id):
            if entry.facts and entry not in of_this_packet:
                elsewhere.append(entry)
        return [*elsewhere, *of_this_packet]

    def stated_notes(self, kit: Kit, packet: Packet) -> list[tuple[str, str]]:
        """Gives the place and text of each note in which a person has found a fact."""
        notes = []
        for entry in self.of_identity(kit, packet.id):
            if entry.facts and entry.is_signed and self.stands_in(packet.id, entry):
                notes.append((entry.get("place"), entry.get("note")))
        for leftover in packet.leftovers:
            if leftover.pages and leftover.pages.is_id_assumed:
                notes += self._stated_notes_of_printed_ids(leftover, kit)
        return notes

    def _stated_notes_of_printed_ids(self, pages: Leftover, kit: Kit) -> list[tuple[str, str]]:
        """Gives the notes in which a person has found a fact about any id that a PDF prints.

        This is for a PDF in which no label gives the packet's id, so any printed id may be its own.
        """
        notes = []
        for entry in self.entries:
            name = entry.get("packet")
            is_a_fact = entry.facts and entry.is_signed and self.stands_in(name, entry)
            if is_a_fact and prints(pages, identity(kit, name)):
                notes.append((entry.get("place"), entry.get("note")))
        return notes

    def on_notes(self, kit: Kit, packet: Packet) -> list["NoteRulings"]:
        """Gives the rulings on each of the packet's notes and leftovers."""
        by_note = defaultdict(list)
        for entry in self.of_packet(kit, packet):
            if entry.choice != HOLD:  # a hold is about the packet, whichever note led to it
                by_note[_key_of_row(entry)].append(entry)
        on_notes = []
        for note in packet.notes_and_leftovers:
            needs_look = isinstance(note, Leftover) and note.needs_look
            kind = LookRulings if needs_look else NoteRulings
            on_notes.append(kind(kit, packet, note, by_note.get(key_of(note), []), self))
        return on_notes


def _covers(dismissal: Entry, note: Note) -> bool:
    """Whether a `dismiss always` of a note's text applies where this note is written.

    It applies anywhere, except that a column must be the very same: "No" under one heading is not
    the same as "No" under another.
    """
    place, _ = key_of(note)
    dismissed_at, _ = _key_of_row(dismissal)
    if place == dismissed_at:
        return True
    return not (names_a_column(place) or names_a_column(dismissed_at))


def _answer(entry: Entry) -> str:
    """Gives a ruling in words, such as "restate reanalysis result=Captan value=4"."""
    column = "read_as" if entry.choice == CONFIRM else "amendment"
    return f"{entry.choice} {entry.get(column)}".strip()


class NoteRulings:
    """The rows that are about one note of one packet.

    A ruling stands until another replaces it. A standing ruling counts, and so decides what the
    note means, only while the packet's rows are the same as when the ruling was made.
    """

    def __init__(
        self, kit: Kit, packet: Packet, note: Note, entries: list[Entry], log: RulingLog
    ) -> None:
        self.kit = kit
        self.packet = packet
        self.note = note
        self.entries = entries
        self.standing = [entry for entry in entries if log.stands_in(packet.id, entry)]
        """The rulings that no other has replaced."""
        self.signed = [entry for entry in self.standing if entry.get("by")]
        self.dismissed_always: list[Entry] = []
        """The dismissals of this text in every packet."""
        for entry in log.dismissals_of(as_cell(note.text)):
            if _covers(entry, note) and log.stands_in(packet.id, entry):
                self.dismissed_always.append(entry)

    @cached_property
    def fingerprint(self) -> str:
        """The `fingerprint` cell of a new row: it stands for the rows and the earlier notes."""
        return f"{self.rows_fingerprint}-{digest_of_earlier_notes(self.packet, self.note)}"

    @cached_property
    def rows_fingerprint(self) -> str:
        return fingerprint(self.packet)

    def is_current(self, entry: Entry) -> bool:
        """Whether the row was written for the packet as it is now."""
        stated = (entry.get("read_as") + entry.get("amendment")).lower()
        if Retraction.kind in stated:  # it names a note by number, so the earlier notes must match
            notes_now = digest_of_earlier_notes(self.packet, self.note)
            if entry.notes_fingerprint != notes_now:
                return False
        return is_fingerprint_of(entry.rows_fingerprint, self.kit, self.packet)

    @cached_property
    def counting(self) -> list[Entry]:
        """The standing rulings that were made for the packet as it is now."""
        counting = []
        for entry in self.standing:
            if self.is_current(entry) and not entry.is_only_offered:
                counting.append(entry)
        return counting

    def _has_a_rival(self) -> bool:
        """Whether a signed ruling that does not count disagrees with those that do."""
        answers = {entry.facts or _answer(entry) for entry in self.counting}
        for entry in self.signed:
            if (entry.facts or _answer(entry)) in answers:
                continue
            # A dismissal that has lapsed, because the packet's rows changed, is no rival.
            is_a_lapsed_dismissal = entry.get("fingerprint") and entry.choice in DISMISSALS
            if not is_a_lapsed_dismissal:
                return True
        return False

    def reading(self) -> Reading | None:
        """Gives what people have ruled that the note means, if they agree."""
        if not self.counting:
            # Even a lapsed ruling overrules a `dismiss always`, unless it too is a dismissal.
            is_overruled = any(entry.choice not in DISMISSALS for entry in self.standing)
            if self.dismissed_always and not is_overruled:
                return self._reading(self.dismissed_always[-1])
            return None
        readings = [self._reading(entry) for entry in self.counting]
        latest = readings[-1]
        if any(reading.claims != latest.claims for reading in readings) or self._has_a_rival():
            return None
        return latest

    def why_it_waits(self) -> str | None:
        """Says why a ruling that is on file does not count."""
        if self.counting:
            return f"its rulings disagree, so rule on it again: {self.signatures}"
        if self.is_contested:
            return f"its rulings have lapsed and disagree, so rule on it again: {self.signatures}"
        latest = self.unconfirmed
        if not latest:
            return None
        # In a row that is only offered, `was` says who made the ruling that the row repeats.
        who = latest.signature if latest.get("by") else latest.get("was")
        why = "is not bound to any rows"
        if any(entry.get("fingerprint") for entry in self.signed):
            why = "was made before its files changed"
        return f"the ruling of {who} ({_answer(latest)}) {why}, and counts once it is confirmed"

    @property
    def unconfirmed(self) -> Entry | None:
        """The latest ruling, if it waits for a person to confirm it."""
        if self.standing and not self.counting:
            return self.standing[-1]
        return None

    @property
    def is_contested(self) -> bool:
        """Whether the signed rulings that stand give different answers."""
        answers = {DISMISS if row.choice in DISMISSALS else _answer(row) for row in self.signed}
        return len(answers) > 1

    @property
    def signatures(self) -> str:
        """Every ruling that stands, with who made it."""
        described = [f"{entry.signature} ({_answer(entry)})" for entry in self.signed]
        return "; ".join(dict.fromkeys(described))

    def _reading(self, entry: Entry) -> Reading:
        if not entry.get("by"):
            raise entry.error("by", "it is empty")
        signature = Signature(
            by=entry.get("by"), date=entry.get("date"), reason=entry.get("reason")
        )
        return Reading(self.claims(entry), "person", signature=signature)

    def claims(self, entry: Entry) -> list[Amendment]:
        """Gives the amendments that a ruling applies, or raises an error that names its cell."""
        if fault := entry.fault():
            raise fault
        amendment = entry.get("amendment")
        if entry.choice in DISMISSALS:
            if amendment:
                cause = "a dismissal applies no amendment: empty it, or make the ruling restate"
                raise entry.error("amendment", cause)
            return []
        if entry.choice == RESTATE:
            # A fact is checked against the note's text, to catch typing mistakes. A person turns
            # that check off by saying in `override` why the fact is right as typed.
            note = self.note_without_text if entry.get("override") else self.note
            return self._parsed(entry, "amendment", note)
        if amendment not in ("", entry.get("read_as")):
            cause = "confirm applies only read_as: empty it, or make the ruling restate"
            raise entry.error("amendment", cause)
        if not entry.get("read_as"):
            cause = "the note was not read, so there is nothing to confirm: restate or dismiss it"
            raise entry.error("ruling", cause)
        return self._parsed(entry, "read_as", self.note_without_text) if entry.facts else []

    def _parsed(self, entry: Entry, column: str, note: Note) -> list[Amendment]:
        # `lines` says what each id, such as R1, stood for when the row was written.
        names = {}
        for pair in entry.get("lines").split("; "):
            line, _, name = pair.partition("=")
            if name:
                names[squashed(line)] = name
        try:
            claims = syntax.parse(entry.get(column), self.kit, self.packet, note, names)
            for claim in claims:
                syntax.require_named(claim, self.packet, note)
        except ValueError as error:
            raise entry.error(column, explain(error)) from None
        return claims

    @property
    def note_without_text(self) -> Note:
        """The note to parse a fact with when the fact must not be checked against its text."""
        return self.note.model_copy(update={"text": ""})

    @property
    def seen(self) -> str:
        """The names of the signed rulings that stand, which a person who rules now has seen.

        This is the text for a new ruling's `replaces` cell. A ruling that also covers other packets
        gets the prefix `ONLY_HERE`, so that it is replaced in this packet alone.
        """
        names = []
        for entry in (*self.signed, *self.dismissed_always):
            is_own = packet_key(entry.get("packet")) == packet_key(self.packet.id)
            if is_own and entry.choice != DISMISS_ALWAYS:
                names.append(entry.versioned_id)
            else:
                names.append(ONLY_HERE + entry.versioned_id)
        return " ".join(dict.fromkeys(names))

    def blank_row(self) -> Cells:
        """Gives the cells that bind a row to this note, and to the packet as it is now."""
        lines = [line for line in self.packet.subjects(AnyLine) if line.id != line.name]
        return {
            "packet": self.packet.id,
            "place": place_of(self.note),
            "note": self.note.text,
            "date": str(date.today()),
            "lines": "; ".join(f"{line.id}={line.name.replace(';', ' ')}" for line in lines),
            "fingerprint": self.fingerprint,
        }

    def ruling(self, choice: str, amendment: str, signature: Signature, seen: str = "") -> Cells:
        """Gives a new row. `seen` names the rulings that its author saw, and so replaces."""
        cells = self.blank_row()
        cells.update(ruling=choice, by=signature.by, reason=signature.reason, replaces=seen)
        cells["read_as" if choice == CONFIRM else "amendment"] = amendment
        return cells


class LookRulings(NoteRulings):
    """The rows about a PDF's pages. Only a look counts, and no dismissal does.

    The "note" here is a leftover whose text changes whenever the PDF does. A look is matched by
    that text and needs no fingerprint, so it still counts after the packet's other files change.
    """

    @property
    def has_been_looked_at(self) -> bool:
        return bool(self.counting)

    @cached_property
    def counting(self) -> list[Entry]:
        return [entry for entry in self.signed if entry.choice == LOOKED]

    def reading(self) -> Reading | None:
        return self._reading(self.counting[-1]) if self.counting else None

    def claims(self, entry: Entry) -> list[Amendment]:
        return []

    def why_it_waits(self) -> str | None:
        if self.signed or self.dismissed_always:
            return "it was ruled on as a note, but only a look settles a PDF's pages"
        return None

    @property
    def unconfirmed(self) -> Entry | None:
        return None
