"""A stored review, worked out as `recon review` would, and again whenever anything changes."""

import os
from collections import Counter
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from ..arms.registry import default_arm
from ..core.answers import REFUSED, Review
from ..core.kit import Severity
from ..core.text import excerpt
from ..reports.causes import blockers
from ..reviewing.reviewer import Reviewed, Reviewer
from ..store.replies import KeptReplies
from ..store.reviews import StoredReview
from ..store.sources import Finder, Found
from ..store.workspace import Workspace
from .pages import NotFoundError
from .stamps import Stamp, stamp

ALL_FILES = "these files"
TONES = ("bad", "warn", "good")


class Entry(NamedTuple):
    """One row of the queue."""

    number: int
    packet: str
    action: str
    tone: str
    why: str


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
    reasons = [review.refusal, *held, *(f'"{each.text}"' for each in blockers(review)), *unsure]
    return excerpt(next(filter(None, reasons), ""))


class Queue:
    def __init__(self, workspace: Workspace, stored: StoredReview) -> None:
        self.workspace, self.stored = workspace, stored
        self.replies = KeptReplies(workspace.root, stored.replies)
        self._files: Stamp = []
        self._others: object = None

    @property
    def finder(self) -> Finder:
        kit = self.stored.about.kit
        how = 'under "Columns and files"'
        return Finder(self.workspace, self.workspace.kit(kit) if kit else None, None, how)

    def refreshed(self, workspace: Workspace) -> "Queue":
        """Reads the files again if they have changed, and the rulings if anything has."""
        if workspace is not self.workspace:
            self.workspace, self._files = workspace, []
        files = stamp([*self.stored.files.rglob("*"), self.stored.about_file])
        if files != self._files:
            self.sources: list[Found] = self.finder.find([self.stored.files])
        reviewer = Reviewer(self.workspace, replies=self.replies)
        runs = self.workspace.root.glob("snapshots/runs/*/*/*/replies")
        others = stamp([reviewer.sheet, *runs]), self.replies.added
        if (files, others) != (self._files, self._others):
            self._files, self._others, self.reviewer = files, others, reviewer
            vars(self).pop("entries", None)
        return self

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

    @cached_property
    def entries(self) -> list[Entry]:
        """Holds and refusals first."""
        entries = []
        for number, reviewed in enumerate(map(self.reviewed, self.sources), 1):
            name, action = reviewed.review.packet, reviewed.review.action or "reviewed"
            entries.append(Entry(number, name, action, tone_of(reviewed), _why(reviewed)))
        return sorted(entries, key=lambda entry: TONES.index(entry.tone))

    @property
    def counts(self) -> Counter[tuple[str, str]]:
        return Counter((entry.action, entry.tone) for entry in self.entries)
