"""A person's rulings on notes, which are the way out of READ_NOTES."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from functools import cached_property
from pathlib import Path

from ..core.amendments import Amendment, Retraction
from ..core.answers import NoteOutcome, Signature
from ..core.errors import InputError, explain
from ..core.kit import Kit
from ..core.notes import Leftover, Note
from ..core.packets import AnyLine, Packet
from ..core.text import for_terminal, tidy
from ..core.values import squashed
from ..notes import syntax
from ..notes.readings import Reading, Ruled
from .fingerprints import earlier_notes, fingerprint, matches
from .ruling_sheet import Entry, RulingSheet

FILE = "rulings.csv"
SET_ASIDE = "set aside"
EVERY_PACKET = "*"
CONFIRM, DISMISS, RESTATE, DISMISS_ALWAYS = "confirm", "dismiss", "restate", "dismiss always"
CHOICES = (CONFIRM, DISMISS, RESTATE, DISMISS_ALWAYS)
Cells = dict[str, str]
Change = tuple[Entry | None, Cells]
"""New cells for a row, or for a new row if there is none."""


def default_file(root: Path) -> Path:
    """The one in the current folder if there is one, and otherwise the project's."""
    return Path(FILE) if Path(FILE).exists() or root == Path.cwd() else root / FILE


def _text_key(text: str) -> str:
    return tidy(for_terminal(text))


def _place(note: Note) -> str:
    """Unlike a leftover's cell, its label stays the same when a sheet is sorted."""
    return tidy(note.label) if isinstance(note, Leftover) else note.place


def _kind_of_place(place: str) -> str:
    """A standing dismissal covers any sheet, but "No" under one heading is not "No" under all."""
    return place.casefold() if place.lower().startswith("column ") else ""


def _choice(entry: Entry) -> str:
    for choice in CHOICES:
        if squashed(choice) == squashed(entry.get("ruling")):
            standing = entry.get("packet") == EVERY_PACKET
            if standing and not choice.startswith(DISMISS):
                raise entry.error("ruling", "only a dismissal can stand for every packet")
            return DISMISS_ALWAYS if standing else choice
    raise entry.error("ruling", f"{entry.get('ruling')!r} is not one of: {', '.join(CHOICES)}")


def _signed(entry: Entry) -> str:
    return " ".join(filter(None, (entry.get("by"), entry.get("date"))))


class Rulings:
    """The rows of one or more sheets, found by the note that they are about."""

    def __init__(self, sheets: Sequence[RulingSheet]) -> None:
        self.by_note: defaultdict[tuple[str, str, str], list[Entry]] = defaultdict(list)
        self.standing: dict[tuple[str, str], Entry] = {}
        for entry in (entry for sheet in sheets for entry in sheet.entries()):
            text, ruling = entry.get("note"), squashed(entry.get("ruling"))
            self.by_note[
                entry.get("packet").casefold(), entry.get("place").casefold(), text
            ].append(entry)
            for_all = entry.get("packet") == EVERY_PACKET or ruling == squashed(DISMISS_ALWAYS)
            if for_all and ruling:
                self.standing[_kind_of_place(entry.get("place")), text] = entry

    def on_note(self, kit: Kit, packet: Packet, note: Note) -> "NoteRulings":
        text = _text_key(note.text)
        entries = self.by_note.get((packet.id.casefold(), _place(note).casefold(), text), [])
        standing = self.standing.get((_kind_of_place(_place(note)), text))
        return NoteRulings(kit, packet, note, entries, standing)

    def on(self, kit: Kit, packet: Packet) -> Ruled:
        readings, waiting = {}, {}
        for note in packet.notes_and_leftovers if self.by_note else ():
            on_file = self.on_note(kit, packet, note)
            if reading := on_file.reading():
                readings[note.number] = reading
            elif why := on_file.waiting():
                waiting[note.number] = why
        return Ruled(readings, waiting)


class NoteRulings:
    """The rows that are about one note of one packet."""

    def __init__(
        self, kit: Kit, packet: Packet, note: Note, entries: list[Entry], standing: Entry | None
    ) -> None:
        self.kit, self.packet, self.note = kit, packet, note
        self.entries, self.standing = entries, standing
        self.ruled = [entry for entry in entries if entry.get("ruling")]

    @cached_property
    def fingerprint(self) -> str:
        return f"{fingerprint(self.packet)}-{earlier_notes(self.packet, self.note)}"

    def _is_current(self, entry: Entry) -> bool:
        """Whether the row was written for the packet as it is now."""
        stored, _, earlier = entry.get("fingerprint").lower().partition("-")
        said = (entry.get("read_as") + entry.get("amendment")).lower()
        if Retraction.kind in said and earlier != earlier_notes(self.packet, self.note):
            return False
        return matches(stored, self.kit, self.packet)

    @cached_property
    def counting(self) -> list[Entry]:
        """The rulings that count. A row that is offered again counts once it is signed again."""
        return [
            entry
            for entry in self.ruled
            if self._is_current(entry) and (entry.get("by") or not entry.get("was"))
        ]

    def _unanswered(self) -> list[Entry]:
        """Rulings with no fingerprint that differ from those that count, and that none replaces."""
        return [
            entry
            for entry in self.ruled
            if entry.get("by") and not entry.get("fingerprint")
            if not any(_signed(entry) in each.get("was") for each in self.counting)
            if self._answer(entry) not in map(self._answer, self.counting)
        ]

    def reading(self) -> Reading | None:
        if not self.counting:
            overruled = any(not _choice(entry).startswith(DISMISS) for entry in self.ruled)
            return self._reading(self.standing) if self.standing and not overruled else None
        if self._unanswered():
            return None
        *earlier, last = self.counting
        reading = self._reading(last)
        replaces = earlier and _signed(earlier[-1]) in last.get("was")
        if replaces or all(self._reading(each).claims == reading.claims for each in earlier):
            return reading
        return None

    def waiting(self) -> str | None:
        """Why a ruling that is on file does not count."""
        if self.counting:
            rivals = [*self._unanswered(), *self.counting]
            rulings = (f"{_signed(each)} ({self._answer(each)})" for each in rivals)
            return f"its rulings disagree, so keep one: {' and '.join(rulings)}"
        if not (last := self.unconfirmed):
            return None
        who = _signed(last) if last.get("by") else last.get("was")
        why = "was made before the packet changed"
        if not any(entry.get("fingerprint") for entry in self.ruled if entry.get("by")):
            why = "is not bound to the packet's rows"
        return (
            f"the ruling of {who} ({self._answer(last)}) {why}, and counts once it is confirmed "
            "with `recon confirm`"
        )

    @property
    def unconfirmed(self) -> Entry | None:
        """The latest ruling, if it waits for a person to confirm it."""
        return self.ruled[-1] if self.ruled and not self.counting else None

    def _answer(self, entry: Entry) -> str:
        column = "read_as" if _choice(entry) == CONFIRM else "amendment"
        return " ".join(filter(None, (_choice(entry), entry.get(column))))

    def _reading(self, entry: Entry) -> Reading:
        if not entry.get("by"):
            raise entry.error("by", "it is empty")
        signature = Signature(
            by=entry.get("by"), date=entry.get("date"), reason=entry.get("reason")
        )
        return Reading(self.claims(entry), "person", signature=signature)

    def claims(self, entry: Entry) -> list[Amendment]:
        choice = _choice(entry)
        column = "read_as" if choice == CONFIRM else "amendment"
        if choice.startswith(DISMISS) and entry.get("amendment"):
            cause = "a dismissal applies no amendment: empty it, or make the ruling restate"
            raise entry.error("amendment", cause)
        if choice == CONFIRM and entry.get("amendment") not in ("", entry.get("read_as")):
            cause = "confirm applies only read_as: empty it, or make the ruling restate"
            raise entry.error("amendment", cause)
        if choice.startswith(DISMISS) or (choice == CONFIRM and entry.get(column) == SET_ASIDE):
            return []
        if choice == CONFIRM and not entry.get(column):
            cause = "the note was not read, so there is nothing to confirm: restate or dismiss it"
            raise entry.error("ruling", cause)
        pairs = (pair.partition("=") for pair in entry.get("lines").split("; "))
        names = {squashed(line): name for line, _, name in pairs if name}
        try:
            claims = syntax.parse(entry.get(column), self.kit, self.packet, self.note, names)
            for claim in claims if choice == RESTATE else ():
                syntax.require_named(claim, self.packet, self.note)
            return claims
        except ValueError as error:
            raise entry.error(column, explain(error)) from None

    def blank_row(self) -> Cells:
        """What binds a row to this note, and to the packet as it is now."""
        lines = (line for line in self.packet.subjects(AnyLine) if line.id != line.name)
        return {
            "packet": self.packet.id,
            "place": _place(self.note),
            "note": self.note.text,
            "date": str(date.today()),
            "lines": "; ".join(f"{line.id}={line.name.replace(';', ' ')}" for line in lines),
            "fingerprint": self.fingerprint,
        }

    def offer(self, outcome: NoteOutcome) -> Change | None:
        """The row to add for a note that needs a person, or the open row to bring up to date."""
        read_as = read_as_of(outcome)
        current = [entry for entry in self.entries if self._is_current(entry)]
        if not current:
            return None, self.blank_row() | {"read_as": read_as} | self._old_answer()
        is_blank = not (current[-1].get("ruling") or current[-1].get("read_as"))
        return (current[-1], {"read_as": read_as}) if read_as and is_blank else None

    def _old_answer(self) -> Cells:
        if not (old := self.unconfirmed):
            return {}
        cells = {"was": _signed(old) if old.get("by") else old.get("was") or "unsigned"}
        try:
            claims = self.claims(old)
        except InputError:  # it no longer fits, so it is only shown
            return {"was": f"{cells['was']}: {self._answer(old)}"}
        amendment = "; ".join(syntax.written(claim, self.packet) for claim in claims)
        answer = {"ruling": RESTATE if claims else DISMISS, "amendment": amendment}
        return cells | answer | {"reason": old.get("reason")}

    def confirmation(self, by: str, reason: str) -> Change | None:
        """How to sign the ruling that waits, if there is one and it still fits the packet."""
        old, cells = self.unconfirmed, self._old_answer()
        if not (old and "ruling" in cells):
            return None
        signed = {"by": by, "reason": reason or cells["reason"]}
        offered = old if self._is_current(old) else None
        return offered, self.blank_row() | cells | signed

    def ruling(self, choice: str, amendment: str, signature: Signature, seen: str = "") -> Cells:
        """A new row. `seen` has the signatures of the rulings that it knowingly replaces."""
        cells = self.blank_row() | {"ruling": choice, "by": signature.by, "was": seen}
        cells |= {"read_as" if choice == CONFIRM else "amendment": amendment}
        return cells | {"reason": signature.reason}

    @property
    def signatures(self) -> str:
        """Of every ruling that is on file."""
        return "; ".join(dict.fromkeys(_signed(entry) for entry in self.ruled if entry.get("by")))


def read_as_of(outcome: NoteOutcome) -> str:
    """What `confirm` would accept."""
    if outcome.read_by is None:
        return ""
    return "; ".join(outcome.amendments) or SET_ASIDE


def save(path: Path, changes: Sequence[Change]) -> None:
    """Adds or changes rows. A row that has moved since it was read is added afresh."""
    with RulingSheet.editing(path) as sheet:
        unchanged = {entry.number: entry.cells for entry in sheet.entries()}
        for entry, cells in changes:
            if entry and entry.path == path and unchanged.get(entry.number) == entry.cells:
                sheet.change(entry.number, cells)
            elif "note" in cells:
                sheet.add(cells)
