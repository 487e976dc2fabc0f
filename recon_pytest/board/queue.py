"""A stored review, worked out as `recon review` would, and again whenever anything changes."""

import json
import os
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from ..core import files
from ..core.answers import REFUSED, Review
from ..core.arms.registry import default_arm
from ..core.calls import digest
from ..core.errors import InputError
from ..core.kit import Severity
from ..core.text import excerpt
from ..measure.runs.replies import KeptReplies
from ..measure.workspace import Workspace
from ..read.sources import Finder, Found
from ..review.reports.causes import blockers
from ..review.reviewer import Reviewed, Reviewer
from ..review.ruling_log import is_for_all, packet_key
from ..review.rulings import FILE
from ..review.stored_reviews import StoredReview
from .pages import NotFoundError
from .stamps import Stamp, stamp

QUEUE = "queue.json"
MOST_TOGETHER = 200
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
    ranked = [(kit.severity([line]), line.finding) for line in review.lines] if kit else []
    held = [finding for severity, finding in ranked if severity == Severity.HELD]
    unsure = [finding for severity, finding in ranked if severity == Severity.UNSURE]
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
        self._numbers: defaultdict[str, set[int]] = defaultdict(set)
        self._with_note: defaultdict[str, set[int]] = defaultdict(set)
        """These two only grow, and so may name a packet that no longer fits."""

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
        reviewer = Reviewer(workspace, replies=self.replies)
        if about.signed:  # a sheet that was dropped with the files is still read beside it
            reviewer.sheet = stored.frozen / FILE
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
        for number in (number for name in ruled for number in self._numbers[name]):
            self._known.pop(number, None)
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
        every = map(self.entry, range(1, len(self.sources) + 1))
        return sorted(every, key=lambda each: TONES.index(each.tone))

    def entry(self, number: int) -> Entry:
        if number not in self._known:
            entry = self._known[number] = self._entry(number)
            self._numbers[packet_key(entry.packet)].add(number)
            for text in entry.open_notes:
                self._with_note[text].add(number)
        return self._known[number]

    def following(self, number: int, action: str) -> int | None:
        """The next packet that needs a ruling, going round from the last to the first."""
        order = chain(
            range(number + 1, len(self.sources) + 1), range(1, min(number, len(self.sources)) + 1)
        )
        waiting = (each for each in map(self.entry, order) if each.open_notes)
        return next((each.number for each in waiting if action in ("", each.action)), None)

    def _entry(self, number: int) -> Entry:
        reviewed = self.reviewed(self.source(number))
        review = reviewed.review
        waiting = tuple(each.text for each in blockers(review) if not each.ruled_by)
        action, tone = review.action or "reviewed", tone_of(reviewed)
        return Entry(number, review.packet, action, tone, _why(reviewed), waiting)

    def sharing(self, text: str, number: int) -> list[Entry]:
        """The other packets that wait on the same note, of those that the queue has shown."""
        numbers = sorted(
            each for each in self._with_note[text] - {number} if each <= len(self.sources)
        )
        return [
            each for each in map(self.entry, numbers[:MOST_TOGETHER]) if text in each.open_notes
        ]

    @property
    def state(self) -> str:
        return digest(repr([(entry.packet, entry.action) for entry in self.entries]))

    @property
    def counts(self) -> Counter[tuple[str, str]]:
        return Counter((entry.action, entry.tone) for entry in self.entries)
