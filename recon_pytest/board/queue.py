"""A stored review, worked out as `recon review` would, and again whenever anything changes."""

import os
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import TYPE_CHECKING

from ..core.answers import REFUSED
from ..core.calls import digest
from ..core.errors import InputError
from ..core.kit import Kit
from ..core.words import Words
from ..measure.runs.replies import KeptReplies
from ..measure.workspace import Workspace
from ..read.sources import Finder, Found
from ..review.fingerprints import identity
from ..review.holds import HoldEvent
from ..review.reports.outlines import row_of, words_of, worst_first
from ..review.reviewer import Reviewed, Reviewer
from ..review.ruling_sheet import CONFIRM, DISMISS, HOLD, LIFT, LOOKED, RESTATE, Entry
from ..review.stored_reviews import QueueRow, StoredReview
from .pages import NotFoundError
from .reading import Reading
from .watching import Stamp, stamp

if TYPE_CHECKING:
    from ..read.pdfs.marking import MarkedPdf

MOST_TOGETHER = 200
ALL_FILES = "Your files"
UNKNOWN_JOB = "the board cannot tell which job these files are for"


def finder_for(workspace: Workspace, kit: str | None) -> Finder:
    return Finder(workspace, workspace.kit(kit) if kit else None, no_kit=UNKNOWN_JOB)


def state_of(rows: Sequence[QueueRow]) -> str:
    """Gives a digest of the decisions that a page shows, so that a person signs no others."""
    return digest(repr([(row.packet, row.action) for row in rows]))


def _is_about_one_packet(entry: Entry) -> bool:
    """Whether a new row of the sheet can change no packet but the one that it names."""
    if entry.fault():
        return False
    if entry.choice in (HOLD, LIFT):
        return True
    return entry.choice in (DISMISS, CONFIRM, RESTATE, LOOKED) and not entry.replaces


class Queue:
    """A review that has not been signed."""

    def __init__(self, workspace: Workspace, stored: StoredReview) -> None:
        self.workspace = workspace
        self.stored = stored
        self.replies = KeptReplies(workspace.root, stored.replies)
        self.reviewer = Reviewer(workspace, replies=self.replies)
        self.sources: list[Found] = []
        self.kits: list[Kit | None] = []
        self._reading: Reading | None = None
        self._rows: dict[int, QueueRow] = {}
        # What the rows were worked out from.
        self._inputs: object = None
        self._model_stamp: object = None
        self._rulings_stamp: Stamp = {}
        self._sheet_rows: set[tuple[tuple[str, str], ...]] = set()
        self._holds: dict[str, HoldEvent] = {}
        # Nothing is removed from these two indexes, so an entry may be out of date.
        self._numbers_by_id: defaultdict[str, set[int]] = defaultdict(set)
        self._numbers_by_note: defaultdict[str, set[int]] = defaultdict(set)

    @property
    def finder(self) -> Finder:
        return finder_for(self.workspace, self.stored.about.kit)

    @property
    def reading(self) -> Reading:
        if not self._reading:
            self._reading = Reading(self.finder, self.stored.files)
        return self._reading

    @property
    def words(self) -> Words:
        return words_of(self.kits)

    @property
    def has_a_job(self) -> bool:
        """Whether any of the files could be matched to a kit."""
        return any(self.kits)

    def refreshed(self, workspace: Workspace, stored: StoredReview) -> "Queue":
        """Reads the files again if they have changed, and reviews again what a change touches."""
        self.workspace = workspace
        self.stored = stored
        inputs = (workspace, stored.about.kit, stamp(stored.files.rglob("*")))
        if inputs != self._inputs:
            self.sources = self.finder.find([stored.files])
            self.kits = list(dict.fromkeys(source.kit for source in self.sources))
            self._inputs = inputs
            self._reading = None
            self._rows.clear()

        reviewer = Reviewer(workspace, replies=self.replies)
        holds_file, probation_file = reviewer.desk.journals
        # A stamp changes when its files do, and so shows when the cached rows are out of date.
        model_stamp = (self.replies.added, stamp([*stored.replies.glob("*"), probation_file]))
        if model_stamp != self._model_stamp:
            self._model_stamp = model_stamp
            self._rows.clear()

        rulings_stamp = stamp([*reviewer.desk.sheets_for(None), holds_file])
        if not self._rows or rulings_stamp != self._rulings_stamp:
            self._rulings_stamp = rulings_stamp
            self.reviewer = reviewer
            reviewer.desk.open(source.origin for source in self.sources)
            self._forget_the_ruled()
        return self

    def _forget_the_ruled(self) -> None:
        """Forgets the packets whose rulings or holds changed, or all if any may be affected."""
        desk = self.reviewer.desk
        try:
            entries = desk.rulings().entries
            holds = {hold.hold: hold for hold in desk.holds.standing}
            is_on_probation = bool(desk.probation.models)
        except InputError:  # every packet will be refused with this error
            self._rows.clear()
            # No real row is empty. So once the sheet can be read, it will seem to have lost this
            # row, and the refusals that were cached meanwhile will all be forgotten.
            self._sheet_rows = {()}
            return
        sheet_rows = {tuple(entry.cells.items()): entry for entry in entries}
        added = [sheet_rows[row] for row in sheet_rows.keys() - self._sheet_rows]
        has_lost_rows = not self._sheet_rows <= sheet_rows.keys()
        all_holds = holds | self._holds
        changed_holds = [all_holds[name] for name in holds.keys() ^ self._holds.keys()]
        self._sheet_rows = set(sheet_rows)
        self._holds = holds

        # A hold that has a fingerprint also reaches a packet whose id has been rewritten.
        may_reach_others = any(hold.fingerprint for hold in changed_holds)
        each_row_is_local = all(map(_is_about_one_packet, added))
        if has_lost_rows or is_on_probation or may_reach_others or not each_row_is_local:
            self._rows.clear()
            return
        names = [entry.get("packet") for entry in added] + [hold.packet for hold in changed_holds]
        for name in names:
            for number in self.numbers_of(name):
                self._rows.pop(number, None)

    def numbers_of(self, packet: str) -> list[int]:
        """Gives the numbers in the queue of the packets that have been shown under this id.

        One id can have several packets, as when a lot is reviewed once for each of its markets.
        """
        numbers: set[int] = set()
        for kit in self.kits:
            numbers |= self._numbers_by_id[identity(kit, packet)]
        return sorted(number for number in numbers if number <= len(self.sources))

    def source(self, number: int) -> Found:
        if not 0 < number <= len(self.sources):
            raise NotFoundError(f"that review has no such {self.words.packet}")
        return self.sources[number - 1]

    def pdf(self, name: str) -> "MarkedPdf":
        from ..read.pdfs.marking import MarkedPdf

        return MarkedPdf.named(name, self.sources[0].origin.contents)

    def reviewed(self, source: Found) -> Reviewed:
        """Reviews a packet with the model if it has been asked, and otherwise with the free arm."""
        reviewed = self.reviewer.review(source, by_the_model_if_asked=True)
        was_refused = reviewed.inquiry is None
        if not was_refused:
            return reviewed
        review = reviewed.review
        if review.packet == self.stored.files.name:
            review.packet = ALL_FILES
        review.refusal = self.without_paths(review.refusal or "")
        review.refusal_gist = self.without_paths(review.refusal_gist or "")
        return reviewed

    def without_paths(self, text: str) -> str:
        """Removes the board's storage folder from a message, since people know files by name."""
        folder = str(self.stored.files)
        return text.replace(folder + os.sep, "").replace(folder, ALL_FILES)

    @property
    def rows(self) -> list[QueueRow]:
        """Every packet, with holds and refusals first."""
        return worst_first([self.row(number) for number in range(1, len(self.sources) + 1)])

    def row(self, number: int) -> QueueRow:
        if number not in self._rows:
            source = self.source(number)
            row = row_of(number, self.reviewed(source))
            self._rows[number] = row
            for name in {row.packet, source.name}:
                self._numbers_by_id[identity(source.kit, name)].add(number)
            for text in row.open_notes:
                self._numbers_by_note[text].add(number)
        return self._rows[number]

    @property
    def needs_a_reading(self) -> bool:
        """Whether a person must first say how the uploaded files are to be read.

        Here and in `self.reading`, a reading is of files and their columns, and not of a note.
        """
        if not self.has_a_job or self.reading.round.open:
            return True
        return len(self.sources) == 1 and self.row(1).action == REFUSED

    def following(self, number: int, action: str) -> int | None:
        """Gives the next packet that needs a ruling, going round from the last to the first."""
        last = len(self.sources)
        deferred = None
        for candidate in chain(range(number + 1, last + 1), range(1, min(number, last) + 1)):
            row = self.row(candidate)
            if not row.open_notes or action not in ("", row.action):
                continue
            if row.check != "deferred":
                return candidate
            deferred = deferred or candidate  # it may clear by itself, so it comes last
        return deferred

    def sharing(self, text: str, number: int) -> list[QueueRow]:
        """Gives the other packets that wait on the same note, of those that the queue has shown."""
        others = sorted(self._numbers_by_note[text] - {number})[:MOST_TOGETHER]
        rows = [self.row(other) for other in others if other <= len(self.sources)]
        return [row for row in rows if text in row.open_notes]

    def sources_of(self, packet: str) -> list[Found]:
        """Gives the packets that have this id, whether or not the queue has shown them."""
        numbers = self.numbers_of(packet)
        shown = [self.source(number) for number in numbers if self.row(number).packet == packet]
        return shown or [source for source in self.sources if source.name == packet]

    def sources_with_rulings(self) -> list[Found]:
        """Gives the packets that any ruling may bear on, and at least one packet."""
        numbers = {row.number for row in self.rows if row.ruled_by}
        for entry in self.reviewer.desk.rulings(self.sources[0].origin).entries:
            numbers.update(self.numbers_of(entry.get("packet")))
        return [self.source(number) for number in sorted(numbers | {1})]
