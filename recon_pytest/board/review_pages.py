"""The pages about a whole review: its queue, its signature and its downloads."""

from collections import Counter
from collections.abc import Sequence

from starlette.responses import Response

from ..core.answers import REFUSED
from ..core.errors import ReconError
from ..read.bundles.own_files import SETTINGS_FILE
from ..review.reports.outlines import tallies_of
from ..review.stored_reviews import QueueRow
from . import downloads
from .open_reviews import OpenReviews
from .packet_pages import batch_of
from .pages import NotFoundError, Paged, Query, redirect_keeping_name
from .queue import Queue, state_of

PACKETS_A_PAGE = 50
MOST_LISTED = 20
MOST_TRIES_TO_SIGN = 3


class Summary:
    """The counts that say how far a review has come."""

    def __init__(self, rows: Sequence[QueueRow]) -> None:
        self.total = len(rows)
        self.tallies = tallies_of(rows)
        self.waiting = sum(1 for row in rows if row.open_notes)
        self.waiting_but_stopped = sum(1 for row in rows if row.open_notes and row.tone == "bad")
        """How many of the waiting packets are held or refused already."""
        self.checks = sum(1 for row in rows if row.check and row.check != "deferred")
        """How many packets have been drawn for a person to check the model's reading."""
        self.refused = sum(1 for row in rows if row.action == REFUSED)
        self.cleared_by = Counter(row.cleared_by for row in rows if row.cleared_by)


def _matching(rows: Sequence[QueueRow], query: Query) -> Sequence[QueueRow]:
    action = query["action"]
    wanted = query["find"].casefold()
    if action:
        rows = [row for row in rows if row.action == action]
    if wanted:
        rows = [row for row in rows if wanted in row.packet.casefold()]
    if query["only"] == "checks":
        rows = [row for row in rows if row.check]
    if query["only"] == "model":
        rows = [row for row in rows if row.cleared_by == "model"]
    return rows


class ReviewPages:
    def __init__(self, reviews: OpenReviews) -> None:
        self.reviews = reviews

    def queue(self, query: Query) -> Response:
        stored = self.reviews.stored(query["id"])
        if stored.about.signed:
            queue = None
            rows = stored.signed_rows()
        else:
            queue = self.reviews.queue_of(stored)
            rows = queue.rows
            _store_size_and_kit(queue, rows)
        return self.reviews.site.page(
            "queue",
            stored=stored,
            queue=queue,
            words=queue.words if queue else self.reviews.words_of_signed(stored),
            summary=Summary(rows),
            paged=Paged(_matching(rows, query), query, PACKETS_A_PAGE),
            is_being_asked=self.reviews.is_being_asked(stored.id),
            batch=batch_of(queue, query) if queue else None,
            form=query,
        )

    def before_signing(self, query: Query, error: str | None = None) -> Response:
        queue = self.reviews.queue(query)
        rows = queue.rows
        return self.reviews.page(
            "sign",
            queue,
            400 if error else 200,
            summary=Summary(rows),
            stopped=[row for row in rows if row.tone != "good"],
            most_listed=MOST_LISTED,
            state=state_of(rows),
            form=query,
            error=error,
        )

    def sign(self, form: Query) -> Response:
        try:
            if not form["by"]:
                raise ReconError("give your name")
            self._sign(form)
        except ReconError as error:
            return self.before_signing(form, str(error))
        return redirect_keeping_name(form, "/review")

    def _sign(self, form: Query) -> None:
        """Stores the review, if no file that it rests on changed while its documents were made."""
        queue = self.reviews.queue(form)
        self.reviews.require_idle(queue.stored)
        for _ in range(MOST_TRIES_TO_SIGN):
            before = queue.inputs
            signing = downloads.to_be_signed(queue, form["by"], form["shown"])
            self.reviews.site.project.refresh()
            queue = self.reviews.queue(form)
            if queue.inputs == before:
                _store_size_and_kit(queue, signing.rows)
                queue.stored.sign(signing.signed, signing.rows, signing.documents)
                return
        raise ReconError("the files kept changing while the review was being signed: sign it again")

    def download(self, query: Query) -> Response:
        stored = self.reviews.stored(query["id"])
        format = query["format"]
        if format not in downloads.DOWNLOADS:
            raise NotFoundError("there is no such download")
        name, media_type = downloads.DOWNLOADS[format]
        if name == SETTINGS_FILE:
            content = (stored.files / name).read_bytes()
        elif stored.about.signed:
            content = (stored.signed_folder / name).read_bytes()
        else:
            queue = self.reviews.queue_of(stored)
            content = downloads.Documents(queue, [format]).text(format).encode()
        disposition = f'attachment; filename="{downloads.file_name(stored, name)}"'
        return Response(
            content, headers={"content-disposition": disposition}, media_type=media_type
        )


def _store_size_and_kit(queue: Queue, rows: Sequence[QueueRow]) -> None:
    """Stores a review's size and kit, so that the list of reviews need not read its files."""
    kits = [kit.name for kit in queue.kits if kit]
    total = 0 if queue.is_unread else len(rows)
    queue.stored.change(total=total, found_kit=kits[0] if len(kits) == 1 else None)
