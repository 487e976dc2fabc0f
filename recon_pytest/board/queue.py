"""A stored review, worked out as `recon review` would, and again whenever anything changes."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import TYPE_CHECKING

from ..core.answers import REFUSED, Review
from ..core.calls import digest
from ..core.errors import InputError
from ..core.text import excerpt
from ..measure.runs.replies import KeptReplies
from ..measure.workspace import Workspace
from ..read.sources import Finder, Found
from ..review.fingerprints import packet_key
from ..review.reports.causes import blockers, reason
from ..review.reviewer import Reviewed, Reviewer
from ..review.ruling_sheet import CONFIRM, DISMISS, LOOKED, Entry
from ..review.stored_reviews import QueueRow, StoredReview
from .pages import NotFoundError
from .stamps import Stamp, stamp

if TYPE_CHECKING:
    from ..read.pdfs.marking import MarkedPdf

MOST_TOGETHER = 200
LONGEST_REASON = 300
ALL_FILES = "these files"
TONES = ("bad", "warn", "good")


def tone_of(reviewed: Reviewed) -> str:
    kit = reviewed.source.kit
    action = reviewed.review.action
    if action == REFUSED or (kit and kit.actions and action == kit.actions.held):
        return "bad"
    return "good" if reviewed.review.cleared_by else "warn"


def row_of(number: int, reviewed: Reviewed) -> QueueRow:
    review = reviewed.review
    return QueueRow(
        number=number,
        packet=review.packet,
        action=review.action or "reviewed",
        tone=tone_of(reviewed),
        why=""
        if review.cleared_by
        else excerpt(reason(reviewed.source.kit, review), LONGEST_REASON),
        open_notes=[note.text for note in blockers(review) if not note.ruled_by],
        cleared_by=review.cleared_by,
        ruled_by=review.ruled_by,
        check=review.check,
    )


def worst_first(rows: Sequence[QueueRow]) -> list[QueueRow]:
    return sorted(rows, key=lambda row: TONES.index(row.tone))


def counts_of(rows: Sequence[QueueRow]) -> Counter[tuple[str, str]]:
    return Counter((row.action, row.tone) for row in rows)


def state_of(rows: Sequence[QueueRow]) -> str:
    """Stands for the decisions that a page showed, so that a person signs no others."""
    return digest(repr([(row.packet, row.action) for row in rows]))


def _is_about_one_packet(entry: Entry) -> bool:
    """Whether a new row of the sheet can change no packet but the one that it names."""
    return entry.choice in (DISMISS, CONFIRM, LOOKED) and not (entry.facts or entry.replaces)


class Queue:
    """A review that has not been signed."""

    def __init__(self, workspace: Workspace, stored: StoredReview) -> None:
        self.workspace = workspace
        self.stored = stored
        self.replies = KeptReplies(workspace.root, stored.replies)
        self.sources: list[Found] = []
        self.reviewer = Reviewer(workspace, replies=self.replies)
        self._inputs: object = None
        self._evidence: object = None
        self._decisions: Stamp = []
        self._sheet_rows: set[tuple[tuple[str, str], ...]] = set()
        self._rows: dict[int, QueueRow] = {}
        # These two only grow, and so may name a packet that no longer fits.
        self._numbers_by_id: defaultdict[str, set[int]] = defaultdict(set)
        self._numbers_by_note: defaultdict[str, set[int]] = defaultdict(set)

    @property
    def finder(self) -> Finder:
        kit = self.stored.about.kit
        how = 'under "Columns and files"'
        return Finder(self.workspace, self.workspace.kit(kit) if kit else None, None, how)

    def refreshed(self, workspace: Workspace, stored: StoredReview) -> "Queue":
        """Reads the files again if they have changed, and reviews again what a change touches."""
        self.workspace = workspace
        self.stored = stored
        inputs = (workspace, stored.about.kit, stamp(stored.files.rglob("*")))
        if inputs != self._inputs:
            self.sources = self.finder.find([stored.files])
            self._inputs = inputs
            self._rows.clear()

        reviewer = Reviewer(workspace, replies=self.replies)
        runs = stamp(workspace.root.glob("snapshots/runs/*/*/*/calls.jsonl"))
        evidence = (runs, self.replies.added, stamp(reviewer.desk.journals))
        if evidence != self._evidence:
            self._evidence = evidence
            self._rows.clear()

        decisions = stamp(reviewer.desk.sheets_for(None))
        if not self._rows or decisions != self._decisions:
            self._decisions = decisions
            self.reviewer = reviewer
            reviewer.desk.open(source.origin for source in self.sources)
            self._forget_the_ruled()
        return self

    def _forget_the_ruled(self) -> None:
        """Forgets the packets whose rulings have changed, or all of them if that is not plain."""
        try:
            entries = self.reviewer.desk.rulings().entries
            is_on_probation = bool(self.reviewer.desk.probation.models)
        except InputError:  # each packet is refused for it
            self._rows.clear()
            self._sheet_rows = {()}  # no row is empty, so the next sheet differs from this
            return
        sheet_rows = {tuple(entry.cells.items()): entry for entry in entries}
        added = [sheet_rows[row] for row in sheet_rows.keys() - self._sheet_rows]
        has_lost_rows = not self._sheet_rows <= sheet_rows.keys()
        self._sheet_rows = set(sheet_rows)
        is_plain = all(_is_about_one_packet(entry) and not entry.fault() for entry in added)
        if has_lost_rows or is_on_probation or not is_plain:
            self._rows.clear()
        for entry in added:
            for number in self._numbers_by_id[packet_key(entry.get("packet"))]:
                self._rows.pop(number, None)

    def source(self, number: int) -> Found:
        if not 0 < number <= len(self.sources):
            raise NotFoundError("that review has no such packet")
        return self.sources[number - 1]

    def pdf(self, name: str) -> "MarkedPdf":
        from ..read.pdfs.marking import MarkedPdf

        return MarkedPdf.named(name, self.sources[0].origin.contents)

    def reviewed(self, source: Found) -> Reviewed:
        """By the model if it has been asked about this packet, and otherwise by the free arm."""
        reviewed = self.reviewer.review(source, by_the_model_if_asked=True)
        if reviewed.inquiry:
            return reviewed
        return reviewed._replace(review=self._without_paths(reviewed.review))

    def without_paths(self, text: str) -> str:
        folder = str(self.stored.files)
        return text.replace(folder + os.sep, "").replace(folder, ALL_FILES)

    def _without_paths(self, review: Review) -> Review:
        changes = {
            "packet": ALL_FILES if review.packet == self.stored.files.name else review.packet,
            "refusal": self.without_paths(review.refusal or ""),
            "refusal_gist": self.without_paths(review.refusal_gist or ""),
        }
        return review.model_copy(update=changes)

    @property
    def rows(self) -> list[QueueRow]:
        """Holds and refusals first."""
        return worst_first([self.row(number) for number in range(1, len(self.sources) + 1)])

    def row(self, number: int) -> QueueRow:
        if number not in self._rows:
            row = self._rows[number] = row_of(number, self.reviewed(self.source(number)))
            self._numbers_by_id[packet_key(row.packet)].add(number)
            for text in row.open_notes:
                self._numbers_by_note[text].add(number)
        return self._rows[number]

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
        numbers = [n for n in self._numbers_by_id[packet_key(packet)] if n <= len(self.sources)]
        shown = [self.source(n) for n in sorted(numbers) if self.row(n).packet == packet]
        return shown or [source for source in self.sources if source.name == packet]
