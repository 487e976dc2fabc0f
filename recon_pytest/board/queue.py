"""A stored review, worked out as `recon review` would, and again whenever anything changes."""

import os
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

from ..core.answers import REFUSED
from ..core.calls import digest
from ..core.kit import Kit
from ..core.words import Words
from ..measure.runs.replies import KeptReplies
from ..measure.workspace import Workspace
from ..read.sources import Finder, Found
from ..review.basis import Basis, BasisFinder, LookupKeys
from ..review.desk import Desk
from ..review.fingerprints import identity
from ..review.reports.outlines import row_of, words_of, worst_first
from ..review.reviewer import Reviewed, Reviewer
from ..review.stored_reviews import QueueRow, StoredReview
from .file_survey import FileSurvey
from .pages import NotFoundError
from .watching import Stamp, stamp

if TYPE_CHECKING:
    from ..read.pdfs.marking import MarkedPdf

MOST_TOGETHER = 200
"""The most other packets that a form offers to decide together with its own packet."""
SECONDS_BETWEEN_RESTS = 0.01
SECONDS_OF_REST = 0.0005
ALL_FILES = "Your files"
"""What a page calls the folder of uploaded files."""
UNKNOWN_JOB = "the board cannot tell which job these files are for"


def finder_for(workspace: Workspace, kit: str | None) -> Finder:
    return Finder(workspace, workspace.kit(kit) if kit else None, no_kit=UNKNOWN_JOB)


def state_of(rows: Sequence[QueueRow]) -> str:
    """Gives a digest of the packets and actions that a page shows.

    It tells whether they have changed between the showing of the page and a person's signing.
    """
    return digest(repr([(row.packet, row.action) for row in rows]))


def desk_of(workspace: Workspace, stored: StoredReview) -> Desk:
    """Gives the project's desk. A sample has its own, so that trying it changes nothing real."""
    return Desk(workspace, apart_in=stored.folder if stored.about.is_a_sample else None)


class Inputs(NamedTuple):
    """Everything that a review's results rest on. Equal Inputs give equal results."""

    of_packets: object
    """The workspace, the chosen kit, the stamp of the uploaded files, and the day."""
    of_decisions: Stamp
    """The rulings, the holds, the probation log and the model's replies."""
    signed: str | None

    @classmethod
    def now(cls, workspace: Workspace, stored: StoredReview) -> "Inputs":
        desk = desk_of(workspace, stored)
        of_the_model = [stored.asked_file, *stored.replies.glob("*")]
        return cls(
            of_packets=(workspace, stored.about.kit, stamp(stored.files.rglob("*")), date.today()),
            of_decisions=stamp([*desk.sheets_for(None), *desk.journals, *of_the_model]),
            signed=stored.about.signed,
        )


class _KeptRow(NamedTuple):
    """A packet's row, with what it was worked out from."""

    row: QueueRow
    keys: LookupKeys
    """The details of the packet by which its rulings, holds and replies are looked up."""
    basis: Basis | None
    """The rulings, holds and replies that there were when the row was made, if that is known."""


class Queue:
    """A review that has not been signed. Call `refreshed` before each use."""

    def __init__(self, workspace: Workspace, stored: StoredReview) -> None:
        self.workspace = workspace
        self.stored = stored
        self.replies = KeptReplies(workspace.root, stored.replies)
        self.sources: list[Found] = []
        self.kits: list[Kit | None] = []
        self.inputs: Inputs | None = None
        self.packets_done: int | None = None
        """How far a pass through all the packets has come, or None if none is under way."""
        self._file_survey: FileSurvey | None = None
        self._kept: dict[int, _KeptRow] = {}
        self._current: set[int] = set()
        """The numbers of the kept rows that are known to be right for `self.inputs`."""
        # Nothing is removed from these two indexes, so an entry may be out of date.
        self._numbers_by_id: defaultdict[str, set[int]] = defaultdict(set)
        self._numbers_by_note: defaultdict[str, set[int]] = defaultdict(set)

    @property
    def finder(self) -> Finder:
        return finder_for(self.workspace, self.stored.about.kit)

    @property
    def file_survey(self) -> FileSurvey:
        if not self._file_survey:
            self._file_survey = FileSurvey(self.finder, self.stored.files)
        return self._file_survey

    @property
    def words(self) -> Words:
        if self.has_a_job and not any(self.kits):
            return words_of([self.file_survey.kit])
        return words_of(self.kits)

    @property
    def has_a_job(self) -> bool:
        """Whether any of the files could be matched to a kit.

        Files that lack a column give no packets yet, and so add nothing to `kits`. But only a kit
        can ask how files are to be read, so an open question also shows that a kit was matched.
        """
        if any(self.kits):
            return True
        open_questions = self.file_survey.round.open
        return bool(open_questions)

    def refreshed(self, workspace: Workspace, stored: StoredReview) -> "Queue":
        """Reads again whatever has changed. No packet is reviewed until its row is wanted."""
        self.workspace = workspace
        self.stored = stored
        # The stamps are taken first, so a change that is made during the reading is not missed.
        inputs = Inputs.now(workspace, stored)
        earlier = self.inputs
        if inputs == earlier:
            return self
        self.inputs = None  # if anything below fails, the next call starts from nothing
        if not earlier or inputs.of_packets != earlier.of_packets:
            self.sources = self.finder.find([stored.files])
            self.kits = list(dict.fromkeys(source.kit for source in self.sources))
            self.reviewer = Reviewer(workspace, replies=self.replies)
            self._file_survey = None
            self._kept.clear()

        origins = dict.fromkeys(source.origin for source in self.sources)
        self.reviewer.desk = desk_of(workspace, stored)
        self.reviewer.desk.open(origins)
        self._basis_finder = BasisFinder(self.reviewer.desk, self.replies, origins)
        self._current.clear()
        self.inputs = inputs
        return self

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
        return worst_first([self.row(number) for number in self._every_number()])

    def reviewed_afresh(self) -> Iterator[Reviewed]:
        """Reviews every packet, in the order of the files, and uses no row that was kept."""
        for number in self._every_number():
            yield self.reviewed(self.source(number))

    def _every_number(self) -> Iterator[int]:
        """Gives each packet's number, and counts them in `packets_done` for a page of progress."""
        last_rest = time.monotonic()
        try:
            for number in range(1, len(self.sources) + 1):
                self.packets_done = number - 1
                yield number
                # Resting releases the GIL. Otherwise the thread that serves the page of progress
                # can have to wait for a whole second.
                if time.monotonic() - last_rest > SECONDS_BETWEEN_RESTS:
                    time.sleep(SECONDS_OF_REST)
                    last_rest = time.monotonic()
        finally:
            self.packets_done = None

    def row(self, number: int) -> QueueRow:
        """Gives a packet's row. It is reviewed again only if something it rests on changed."""
        if number not in self._current:
            kept = self._kept.get(number)
            if not kept or not self._basis_finder.is_unchanged(kept.keys, kept.basis):
                self._review_and_keep(number)
            self._current.add(number)
        return self._kept[number].row

    def _review_and_keep(self, number: int) -> None:
        source = self.source(number)
        reviewed = self.reviewed(source)
        row = row_of(number, reviewed)
        keys = self._basis_finder.lookup_keys(reviewed)
        # The basis is every ruling, hold, check and reply that the review could have looked up.
        basis = self._basis_finder.basis_after_review(keys)
        self._kept[number] = _KeptRow(row, keys, basis)
        for name in {row.packet, source.name}:
            self._numbers_by_id[identity(source.kit, name)].add(number)
        for text in row.open_notes:
            self._numbers_by_note[text].add(number)

    @property
    def needs_mapping(self) -> bool:
        """Whether a person must first say how the uploaded files are to be read."""
        if not self.has_a_job or self.file_survey.round.open:
            return True
        return self.is_unread

    @property
    def is_unread(self) -> bool:
        """Whether nothing could be checked. The queue then has one row, which says why."""
        return len(self.sources) == 1 and self.row(1).action == REFUSED

    def following(self, number: int, action: str) -> int | None:
        """Gives the number of the next packet that needs a ruling, or None if no packet does.

        The search wraps round from the last packet to the first. If `action` is not empty, only
        packets with that action count.
        """
        last = len(self.sources)
        first_deferred = None
        for candidate in chain(range(number + 1, last + 1), range(1, min(number, last) + 1)):
            row = self.row(candidate)
            is_filtered_out = action and row.action != action
            if is_filtered_out or not row.open_notes:
                continue
            waits_for_an_earlier_check = row.check == "deferred"
            if not waits_for_an_earlier_check:
                return candidate
            # The model's reading would clear this packet once a person has checked an earlier one.
            # So it may need no ruling at all, and is offered last.
            first_deferred = first_deferred or candidate
        return first_deferred

    def sharing(self, text: str, number: int) -> list[QueueRow]:
        """Gives the other packets that wait on this note. Only rows already made are searched."""
        others = sorted(self._numbers_by_note[text] - {number})[:MOST_TOGETHER]
        rows = [self.row(other) for other in others if other <= len(self.sources)]
        return [row for row in rows if text in row.open_notes]

    def sources_of(self, packet: str) -> list[Found]:
        """Gives the packets that have this id, whether or not the queue has shown them."""
        numbers = self.numbers_of(packet)
        shown = [self.source(number) for number in numbers if self.row(number).packet == packet]
        return shown or [source for source in self.sources if source.name == packet]

    def sources_with_rulings(self) -> list[Found]:
        """Gives the packets that any ruling may bear on.

        The first packet is always among them, so that the caller can find the review's files.
        """
        numbers = {row.number for row in self.rows if row.ruled_by}
        for entry in self.reviewer.desk.rulings(self.sources[0].origin).entries:
            numbers.update(self.numbers_of(entry.get("packet")))
        return [self.source(number) for number in sorted(numbers | {1})]
