"""A stored review, worked out as `recon review` would, and again whenever anything changes."""

import json
import os
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from ..arms.registry import default_arm
from ..core.answers import REFUSED, Review
from ..core.calls import digest
from ..core.errors import InputError
from ..core.kit import Severity
from ..core.text import excerpt
from ..formats import files
from ..reports.causes import blockers
from ..reviewing.reviewer import Reviewed, Reviewer
from ..reviewing.ruling_log import is_for_all, packet_key
from ..reviewing.rulings import FILE
from ..store.replies import KeptReplies
from ..store.reviews import StoredReview
from ..store.sources import Finder, Found
from ..store.workspace import Workspace
from .pages import NotFoundError
from .stamps import Stamp, stamp

QUEUE = "queue.json"
ALL_FILES = "these files"
TONES = ("bad", "warn", "good")


class Entry(NamedTuple):
    """One row of the queue."""

    number: int
    packet: str
    action: str
    tone: str
    why: str
    open_notes: tuple[str, ...] = ()
    """Those that wait for a ruling."""


def tone_of(reviewed: Reviewed) -> str:
    kit, action = reviewed.source.kit, reviewed.review.action
    if action == REFUSED or (kit and kit.actions and action == kit.actions.held):
        return "bad"
    return "good" if kit and kit.actions and action == kit.actions.clear else "warn"


def _why(reviewed: Reviewed) -> str:
    review, kit = reviewed.review, reviewed.source.kit
    lines = sorted(review.lines, key=lambda line: -kit.severity([line]) if kit else 0)
    held = [line.finding for line in lines if kit and kit.severity([line]) == Severity.HELD]
    unsure = [line.finding for line in lines if kit and kit.severity([line]) == Severity.UNSURE]
    reasons = [
        review.refusal,
        *review.held_because,
        *held,
        *(f'"{each.text}"' for each in blockers(review)),
        *unsure,
    ]
    return excerpt(next(filter(None, reasons), ""))


class Queue:
    def __init__(self, workspace: Workspace, stored: StoredReview) -> None:
        self.workspace, self.stored = workspace, stored
        self.replies = KeptReplies(workspace.root, stored.replies)
        self._files: Stamp = []
        self._kit: str | None = None
        self._others: object = None
        self._rulings: Stamp = []
        self._rows: set[tuple[tuple[str, str], ...]] = set()
        self._known: dict[int, Entry] = {}

    @property
    def finder(self) -> Finder:
        kit = self.stored.about.kit
        how = 'under "Columns and files"'
        return Finder(self.workspace, self.workspace.kit(kit) if kit else None, None, how)

    def refreshed(self, workspace: Workspace, stored: StoredReview) -> "Queue":
        """Reads the files again if they have changed, and reviews again what a change touches."""
        if workspace is not self.workspace:
            self.workspace, self._files = workspace, []
        self.stored, about = stored, stored.about
        inputs = stamp(stored.files.rglob("*"))
        if (inputs, about.kit) != (self._files, self._kit):
            self.sources: list[Found] = self.finder.find([stored.files])
            self._known.clear()
        frozen = stored.frozen / FILE if about.signed else None
        reviewer = Reviewer(workspace, rulings_file=frozen, replies=self.replies)
        runs = workspace.root.glob("snapshots/runs/*/*/*/replies")
        others, rulings = (stamp(runs), self.replies.added, about.signed), stamp([reviewer.sheet])
        if others != self._others:
            self._known.clear()
        if not self._known or rulings != self._rulings:
            self.reviewer = reviewer
            self._forget_the_ruled()
        self._files, self._kit, self._others, self._rulings = inputs, about.kit, others, rulings
        return self

    def _forget_the_ruled(self) -> None:
        try:
            entries = self.reviewer.project_rulings().entries
        except InputError:  # each packet is refused for it
            entries = []
            self._known.clear()
        rows = {tuple(entry.cells.items()): entry for entry in entries}
        changed = [rows[row] for row in rows.keys() - self._rows]
        reaches_others = (is_for_all(e) or e.get("replaces") or e.get("checks") for e in changed)
        if self._rows - rows.keys() or any(reaches_others):
            self._known.clear()
        ruled = {packet_key(entry.get("packet")) for entry in changed}
        self._known = {n: e for n, e in self._known.items() if packet_key(e.packet) not in ruled}
        self._rows = set(rows)

    def source(self, number: int) -> Found:
        if not 0 < number <= len(self.sources):
            raise NotFoundError("that review has no such packet")
        return self.sources[number - 1]

    def reviewed(self, source: Found) -> Reviewed:
        """By the model if it has been asked about this packet, and otherwise by the free arm."""
        reviewed = self.reviewer.review(source)
        if inquiry := reviewed.inquiry:
            asked = self.reviewer.with_reply(
                replace(inquiry, arm=default_arm(inquiry.kit, live=True))
            )
            return Reviewed(source, asked, asked.guarded()) if asked else reviewed
        return reviewed._replace(review=self._without_paths(reviewed.review))

    def without_paths(self, text: str) -> str:
        folder = str(self.stored.files)
        return text.replace(folder + os.sep, "").replace(folder, ALL_FILES)

    def _without_paths(self, review: Review) -> Review:
        name = ALL_FILES if review.packet == self.stored.files.name else review.packet
        refusal = self.without_paths(review.refusal or "")
        return review.model_copy(update={"packet": name, "refusal": refusal})

    @property
    def entries(self) -> list[Entry]:
        """Holds and refusals first."""
        if self.stored.about.signed:
            return [Entry(*row) for row in json.loads(files.read_text(self.stored.frozen / QUEUE))]
        for number in range(1, len(self.sources) + 1):
            if number not in self._known:
                self._known[number] = self._entry(number)
        return sorted(self._known.values(), key=lambda each: (TONES.index(each.tone), each.number))

    def _entry(self, number: int) -> Entry:
        reviewed = self.reviewed(self.source(number))
        review = reviewed.review
        waiting = tuple(each.text for each in blockers(review) if not each.ruled_by)
        action, tone = review.action or "reviewed", tone_of(reviewed)
        return Entry(number, review.packet, action, tone, _why(reviewed), waiting)

    def sharing(self, text: str, number: int) -> list[Entry]:
        """The other packets that wait on the same note."""
        return [each for each in self.entries if text in each.open_notes and each.number != number]

    @property
    def state(self) -> str:
        return digest(repr([(entry.packet, entry.action) for entry in self.entries]))

    @property
    def counts(self) -> Counter[tuple[str, str]]:
        return Counter((entry.action, entry.tone) for entry in self.entries)
