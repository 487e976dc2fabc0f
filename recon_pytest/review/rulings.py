"""A person's rulings on notes, which are the way out of READ_NOTES."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import date
from functools import cached_property
from pathlib import Path

from ..core.amendments import Amendment, Concern, Retraction
from ..core.answers import NoteOutcome, Signature
from ..core.errors import InputError, explain
from ..core.kit import Kit
from ..core.note import Leftover, Note
from ..core.notes import syntax
from ..core.notes.readings import Reading, Ruled
from ..core.packets import AnyLine, Packet
from ..core.text import for_terminal, tidy
from ..core.values import squashed
from .fingerprints import earlier_notes, fingerprint, matches
from .ruling_log import (
    CONFIRM,
    DISMISS,
    DISMISS_ALWAYS,
    HOLD,
    RESTATE,
    RulingLog,
    choice_of,
    is_a,
    packet_key,
    signed,
)
from .ruling_sheet import Entry, RulingSheet

FILE = "rulings.csv"
SET_ASIDE = "set aside"
DISMISSALS = (DISMISS, DISMISS_ALWAYS)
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


class Rulings(RulingLog):
    """The rows of one or more sheets, found by the note that they are about."""

    def of_packet(self, packet: Packet) -> list[Entry]:
        """By its rows too, in case a spreadsheet has rewritten its id."""
        named = self.by_packet.get(packet_key(packet.id), [])
        has_notes = self.entries and packet.notes_and_leftovers
        bound = self.by_fingerprint.get(fingerprint(packet), []) if has_notes else []
        return [*named, *(each for each in bound if each not in named)]

    def on_notes(self, kit: Kit, packet: Packet) -> list["NoteRulings"]:
        by_note = defaultdict(list)
        for entry in self.of_packet(packet):
            by_note[entry.get("place").casefold(), entry.get("note")].append(entry)
        found = []
        for note in packet.notes_and_leftovers:
            place, text = _place(note), _text_key(note.text)
            entries = by_note.get((place.casefold(), text), [])
            found.append(NoteRulings(kit, packet, note, entries, self))
        return found

    def on(self, kit: Kit, packet: Packet) -> Ruled:
        if not self.entries:
            return Ruled()
        readings, waiting, on_notes = {}, {}, self.on_notes(kit, packet)
        for on_file in on_notes:
            if reading := on_file.reading():
                readings[on_file.note.number] = reading
            elif why := on_file.waiting():
                waiting[on_file.note.number] = why
        matched = [entry for on_file in on_notes for entry in on_file.entries]
        holds = (e for e in self.of_packet(packet) if is_a(HOLD, e) and self.stands(e))
        return Ruled(readings, waiting, [_outlives(e) for e in holds if e not in matched])


def _outlives(hold: Entry) -> str:
    return (
        f'{signed(hold)} held it over a note that it no longer has, "{hold.get("note")}". That '
        f"stands until it is withdrawn: `recon withdraw {hold.mark} --by=NAME`."
    )


class NoteRulings:
    """The rows that are about one note of one packet."""

    def __init__(
        self, kit: Kit, packet: Packet, note: Note, entries: list[Entry], log: RulingLog
    ) -> None:
        self.kit, self.packet, self.note, self.entries = kit, packet, note, entries
        self.for_all = log.for_all(_place(note), _text_key(note.text))
        self.ruled = [entry for entry in entries if log.stands(entry)]
        """Those that no other has replaced."""
        self.checks = ""
        """The model whose reading a ruling on it puts to the test, if any."""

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

    def _rivals(self) -> list[Entry]:
        """Rulings that do not count, and that would stop what those that count let through."""
        answers = [self._answer(each) for each in self.counting]
        return [
            entry
            for entry in self.ruled
            if entry.get("by") and entry not in self.counting and self._answer(entry) not in answers
            if not (entry.get("fingerprint") and choice_of(entry).startswith(DISMISS))
        ]

    def reading(self) -> Reading | None:
        if not self.counting:
            overruled = any(not choice_of(entry).startswith(DISMISS) for entry in self.ruled)
            return self._reading(self.for_all[-1]) if self.for_all and not overruled else None
        readings = list(map(self._reading, self.counting))
        last = readings[-1]
        agree = all((each.claims, each.holds) == (last.claims, last.holds) for each in readings)
        return last if agree and (last.holds or not self._rivals()) else None

    def waiting(self) -> str | None:
        """Why a ruling that is on file does not count."""
        if self.counting:
            return f"its rulings disagree, so rule on it again: {self.signatures}"
        if self._is_contested:
            return f"its rulings have lapsed and disagree, so rule on it again: {self.signatures}"
        if not (last := self.unconfirmed):
            return None
        who = signed(last) if last.get("by") else last.get("was")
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
        column = "read_as" if choice_of(entry) == CONFIRM else "amendment"
        return " ".join(filter(None, (choice_of(entry), entry.get(column))))

    def _reading(self, entry: Entry) -> Reading:
        if not entry.get("by"):
            raise entry.error("by", "it is empty")
        signature = Signature(
            by=entry.get("by"), date=entry.get("date"), reason=entry.get("reason")
        )
        return Reading(self.claims(entry), "person", signature=signature, holds=is_a(HOLD, entry))

    def claims(self, entry: Entry) -> list[Amendment]:
        choice = choice_of(entry)
        column = "read_as" if choice == CONFIRM else "amendment"
        if choice in (HOLD, *DISMISSALS) and entry.get("amendment"):
            what = "a hold" if choice == HOLD else "a dismissal"
            cause = f"{what} applies no amendment: empty it, or make the ruling restate"
            raise entry.error("amendment", cause)
        if choice == CONFIRM and entry.get("amendment") not in ("", entry.get("read_as")):
            cause = "confirm applies only read_as: empty it, or make the ruling restate"
            raise entry.error("amendment", cause)
        if choice == HOLD:
            return [Concern()]
        if choice.startswith(DISMISS) or (choice == CONFIRM and entry.get(column) == SET_ASIDE):
            return []
        if choice == CONFIRM and not entry.get(column):
            cause = "the note was not read, so there is nothing to confirm: restate or dismiss it"
            raise entry.error("ruling", cause)
        pairs = (pair.partition("=") for pair in entry.get("lines").split("; "))
        names = {squashed(line): name for line, _, name in pairs if name}
        is_guarded = choice == RESTATE and not entry.get("override")
        note = self.note if is_guarded else self.unguarded
        try:
            claims = syntax.parse(entry.get(column), self.kit, self.packet, note, names)
            for claim in claims:
                syntax.require_named(claim, self.packet, note)
            return claims
        except ValueError as error:
            raise entry.error(column, explain(error)) from None

    @property
    def unguarded(self) -> Note:
        """The note with no text, so that no figure or subject is taken for a slip."""
        return self.note.model_copy(update={"text": ""})

    @property
    def _is_contested(self) -> bool:
        answers = {
            self._answer(entry).removesuffix(" always") for entry in self.ruled if entry.get("by")
        }
        return len(answers) > 1

    @property
    def seen(self) -> str:
        """What a ruling that is made now replaces."""
        own = (entry for entry in self.ruled if entry.get("by"))
        return " ".join(dict.fromkeys(entry.mark for entry in (*own, *self.for_all)))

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
            "checks": self.checks,
        }

    def offer(self, outcome: NoteOutcome) -> Change | None:
        """The row to add for a note that needs a person, or the open row to bring up to date."""
        read_as = read_as_of(outcome)
        unsigned = [each for each in self.entries if self._is_current(each) and not each.get("by")]
        up_to_date = [
            each for each in unsigned if each.get("replaces") == self.seen or not each.get("id")
        ]
        if outcome.ruled_by:
            return None
        if not up_to_date:
            return None, self.blank_row() | {"read_as": read_as} | self._old_answer()
        is_blank = not (up_to_date[-1].get("ruling") or up_to_date[-1].get("read_as"))
        return (
            (up_to_date[-1], {"read_as": read_as, "checks": self.checks})
            if read_as and is_blank
            else None
        )

    def _old_answer(self) -> Cells:
        """It is filled in only if there is one, and it still fits."""
        if not self.ruled:
            return {}
        old = self.ruled[-1]
        cells = {"was": self.signatures or old.get("was") or "unsigned", "replaces": self.seen}
        if self._is_contested or self.counting:
            return cells
        try:
            claims = self.claims(old)
        except InputError:
            return cells
        amendment = "; ".join(syntax.written(claim, self.packet) for claim in claims)
        answer = {"ruling": RESTATE if claims else DISMISS, "amendment": amendment}
        if is_a(HOLD, old):
            answer = {"ruling": HOLD, "amendment": ""}
        return cells | answer | {"reason": old.get("reason"), "override": old.get("override")}

    def confirmation(self, by: str, reason: str) -> Change | None:
        """How to sign the ruling that waits, if there is one and it still fits the packet."""
        old, cells = self.unconfirmed, self._old_answer()
        if not (old and "ruling" in cells):
            return None
        signature = {"by": by, "reason": reason or cells["reason"]}
        offered = old if self._is_current(old) else None
        return offered, self.blank_row() | cells | signature

    def ruling(self, choice: str, amendment: str, signature: Signature, seen: str = "") -> Cells:
        """A new row. `seen` has the marks of the rulings that it knowingly replaces."""
        cells = self.blank_row() | {"ruling": choice, "by": signature.by, "replaces": seen}
        cells |= {"read_as" if choice == CONFIRM else "amendment": amendment}
        return cells | {"reason": signature.reason}

    @property
    def signatures(self) -> str:
        """Every ruling that stands, with who made it."""
        own = (entry for entry in self.ruled if entry.get("by"))
        return "; ".join(dict.fromkeys(f"{signed(each)} ({self._answer(each)})" for each in own))


def read_as_of(outcome: NoteOutcome) -> str:
    """What `confirm` would accept."""
    if outcome.read_by is None:
        return ""
    return "; ".join(outcome.amendments) or SET_ASIDE


def save(path: Path, changes: Sequence[Change]) -> None:
    """Adds or changes rows. A row that has moved since it was read is added afresh."""
    with RulingSheet.editing(path) as sheet:
        unchanged = {entry.number: entry.cells for entry in sheet.entries()}
        offered = {_subject(each.get) for each in sheet.entries() if not each.get("by")}
        for entry, cells in changes:
            if entry and entry.path == path and unchanged.get(entry.number) == entry.cells:
                sheet.change(entry.number, cells)
            elif "note" in cells and (cells.get("by") or _subject(cells.get) not in offered):
                sheet.add(cells)


def _subject(cell: Callable[[str], str | None]) -> tuple[str, ...]:
    columns = ("place", "note", "fingerprint", "replaces")
    return tuple(_text_key(cell(column) or "") for column in columns)
