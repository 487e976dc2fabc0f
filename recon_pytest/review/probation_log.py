"""Keeps probation.jsonl, the log of the packets that only a model's reading would clear.

Such a packet is called a case. The log says whether each case was drawn for a person to check, had
to wait or cleared unchecked, and whether the person then agreed with the model.
"""

import hmac
import secrets
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from filelock import BaseFileLock

from ..core.calls import digest
from ..core.kit import Kit
from ..core.packets import Packet
from ..measure.workspace import Workspace
from . import migrations
from .fingerprints import fingerprint, identity
from .holds import Holds
from .journal import Journal, lock_for, timestamp
from .probation import (
    DRAWN,
    Case,
    CaseState,
    Event,
    History,
    Probation,
    ReadNote,
    Result,
    SamplingPlan,
)
from .ruling_log import RulingLog
from .ruling_sheet import CONFIRM, DISMISSALS, RESTATE, SET_ASIDE, Entry

PROBATION_FILE = "probation.jsonl"
_ANSWERS = (CONFIRM, RESTATE, *DISMISSALS)


class _Outcome(NamedTuple):
    """What a person's check of a case showed."""

    result: Result
    by: str
    ruling: str | None = None
    """The name of the ruling or hold that showed a miss."""


def _agrees(ruling: Entry, note: ReadNote) -> bool:
    """Whether a person's ruling gives a note the very meaning that the model gave it."""
    return (ruling.facts or SET_ASIDE).casefold() == note.read_as.casefold()


def _id_of(case: Case, packet: Packet) -> str:
    readings = sorted((note.text, note.read_as) for note in case.notes)
    return digest(repr([case.model, fingerprint(packet), readings]))


def _has_new_notes(case: Case, history: History) -> bool:
    return any(note not in history.case.notes for note in case.notes)


class ProbationLog:
    """The events of every model. The file lies beside the rulings, and is shared as they are."""

    def __init__(self, workspace: Workspace, path: Path) -> None:
        self._workspace = workspace
        self.journal = Journal(path, Event)
        self._read()

    @cached_property
    def plan(self) -> SamplingPlan:
        return SamplingPlan.of(self._workspace)

    @cached_property
    def _lock(self) -> BaseFileLock:
        return lock_for(self.journal.path)

    def _kit(self, case: Case) -> Kit | None:
        if case.kit not in self._workspace.kit_names:
            return None
        return self._workspace.kit(case.kit)

    def _read(self) -> None:
        self.models: dict[str, Probation] = {}
        self._histories: dict[str, History] = {}
        self._by_identity: defaultdict[tuple[str, str], list[History]] = defaultdict(list)
        self._secret: str | None = None
        self._latest = ""
        # A merge of two copies of the file may have put its lines out of order.
        for event in sorted(self.journal.read(), key=lambda event: event.time):
            self._apply(event)

    def _apply(self, event: Event) -> None:
        self._latest = event.time
        self._secret = self._secret or event.secret
        known = self._histories.get(event.id)
        case = known.case if known else event.case
        if not case:
            return
        probation = self.of_model(case.model)
        probation.apply(event)
        if not known:
            history = probation.histories[event.id]
            self._histories[event.id] = history
            self._by_identity[case.kit, identity(self._kit(case), case.packet)].append(history)

    def of_model(self, tag: str) -> Probation:
        if tag not in self.models:
            self.models[tag] = Probation(self.plan)
        return self.models[tag]

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """Keeps other writers out, and first takes in what they have written."""
        with self._lock:
            if self.journal.has_changed:
                self._read()
            yield

    def _record(self, **fields: object) -> None:
        # Another machine's clock may be ahead, and an event must not sort before its causes.
        event = Event.model_validate({"time": max(timestamp(), self._latest), **fields})
        self._append([event])
        self._apply(event)

    def _append(self, events: list[Event]) -> None:
        if not self.journal.path.exists():
            migrations.keep_out_of_git(self.journal.path)
        self.journal.append(events)

    def histories_of(self, kit: Kit, packet: str) -> list[History]:
        """Gives the cases of this packet, under any model and any of its markets, oldest first."""
        if not self._histories:
            return []
        return self._by_identity.get((kit.name, identity(kit, packet)), [])

    def states_by_identity(self) -> dict[tuple[str, str], list[CaseState]]:
        """Gives a copy of each case's state, by its kit's name and its packet's identity."""
        return {key: self._states(histories) for key, histories in self._by_identity.items()}

    def states_of(self, kit: Kit, packet: str) -> list[CaseState]:
        return self._states(self.histories_of(kit, packet))

    def _states(self, histories: list[History]) -> list[CaseState]:
        return [self.models[history.case.model].state_of(history) for history in histories]

    def drawn_notes(self, kit: Kit, packet: str) -> list[ReadNote]:
        """Gives the notes of this packet that only a person can now settle."""
        notes = []
        for history in self.histories_of(kit, packet):
            if history.step in DRAWN:
                notes += history.case.notes
        return notes

    # Packets

    def sample(self, kit: Kit, packet: Packet, case: Case, *, was_drawn: bool) -> History:
        """Decides whether a case is checked, waits or clears, and records that.

        `was_drawn` says that one of its notes is already drawn for a check. That happens, for
        example, when the same lot was reviewed for another market.
        """
        with self._writing():
            case_id = _id_of(case, packet)
            for earlier in self.histories_of(kit, packet.id):
                if earlier.is_open and earlier.case.model == case.model:
                    case_id = earlier.id  # its check now covers any note that has been added
            is_picked = self._is_picked(packet) or was_drawn
            step = self.of_model(case.model).next_step(case_id, is_picked=is_picked)
            history = self._histories.get(case_id)
            if not history or history.step != step or _has_new_notes(case, history):
                self._record(event=step, id=case_id, case=case)
            return self._histories[case_id]

    def _is_picked(self, packet: Packet) -> bool:
        """Whether the packet is picked for a spot check.

        The choice looks random, but follows from the log's secret, so every copy of the log agrees.
        """
        if not self._secret:
            secret = migrations.secret_of_draws(self._workspace.root) or secrets.token_hex(16)
            self._record(event="started", secret=secret)
        assert self._secret
        name = repr([packet.id, *sorted(note.text for note in packet.notes)])
        number = hmac.digest(self._secret.encode(), name.encode(), "sha256")
        # The first four bytes are spread evenly over 0 to 2**32.
        return int.from_bytes(number[:4]) < self.plan.share * 2**32

    def add_blind(self, kit: Kit, packet: Packet, case: Case, result: Result, by: str) -> None:
        """Records a model's blind reading of a packet that people had already ruled on."""
        texts = {note.text for note in case.notes}
        with self._writing():
            for history in self.histories_of(kit, packet.id):
                has_every_note = texts <= {note.text for note in history.case.notes}
                if has_every_note and history.case.model == case.model:
                    return  # this model's reading of these notes is in the log already
            case_id = _id_of(case, packet)
            self._record(event="on-probation", id=case_id, case=case)
            self._record(event=result, id=case_id, by=by)

    # People's answers

    def take_in(self, log: RulingLog, holds: Holds) -> None:
        """Records the agreements and misses that these rulings and holds show."""
        old_format_events = migrations.probation_events(log.rows)
        if not (old_format_events or self._histories):
            return
        with self._writing():
            to_import = [event for event in old_format_events if event.id not in self._histories]
            if to_import:
                self._append(to_import)
                self._read()
            self._record_outcomes(log, holds)

    def _record_outcomes(self, log: RulingLog, holds: Holds) -> None:
        counted: set[tuple[str, str]] = set()
        for tag, probation in self.models.items():
            counted.update((tag, miss.ruling) for miss in probation.misses)
        outcomes = {}
        # A ruling counts as one miss at most. The newest cases are looked at first, so that the
        # miss goes to a packet's latest case. The events are then recorded oldest first.
        for history in reversed(self._histories.values()):
            if history.result != "missed":
                outcomes[history.id] = self._new_outcome(history, log, holds, counted)
        for case_id, outcome in reversed(outcomes.items()):
            if outcome:
                self._record(id=case_id, event=outcome.result, by=outcome.by, ruling=outcome.ruling)

    def _new_outcome(
        self, history: History, log: RulingLog, holds: Holds, counted: set[tuple[str, str]]
    ) -> _Outcome | None:
        """Gives the miss or the agreement that must now be recorded for a case, if there is one.

        A new hold, or a ruling that differs from the model's reading, is a miss. `counted` has the
        model and the name of each hold or ruling that is already a miss, and this adds to it.
        """
        case = history.case
        kit = self._kit(case)
        objections = {hold.hold: hold.by for hold in holds.ever_on(kit, case.packet)}
        answered_by = []  # who made the standing ruling, for each note that has one
        for note in case.notes:
            rulings = answers_on(note, log.of_identity(kit, case.packet), log)
            rulings = [ruling for ruling in rulings if ruling.versioned_id not in case.earlier]
            for ruling in rulings:
                if not _agrees(ruling, note):  # it is a miss even if it was later replaced
                    objections[ruling.versioned_id] = ruling.get("by")
            standing = [ruling for ruling in rulings if log.stands(ruling)]
            if standing:
                answered_by.append(standing[-1].get("by"))
        objections = {name: by for name, by in objections.items() if name not in case.earlier}
        for name, by in objections.items():
            if (case.model, name) not in counted:
                counted.add((case.model, name))
                return _Outcome("missed", by, name)
        if objections:  # each was already counted as a miss, but still rules out an agreement
            return None
        if history.result:  # the case's result is in the log already
            return None
        is_every_note_answered = len(answered_by) == len(case.notes)
        if answered_by and is_every_note_answered:
            return _Outcome("agreed", answered_by[-1])
        return None


def answers_on(note: ReadNote, rows: Sequence[Entry], log: RulingLog) -> list[Entry]:
    """Gives the signed rulings on a note, from its packet's rows and the standing dismissals."""
    in_rows = [entry for entry in rows if entry.get("note") == note.text]
    rulings = dict.fromkeys([*in_rows, *log.dismissals_of(note.text)])
    return [entry for entry in rulings if entry.is_signed and entry.choice in _ANSWERS]
