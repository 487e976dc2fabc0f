"""Finds the review that a request names, and keeps the last few in memory."""

from threading import Lock
from typing import TYPE_CHECKING

from starlette.responses import Response

from ..core.errors import ReconError
from ..core.words import Words
from ..review.reports.outlines import words_of
from ..review.stored_reviews import StoredReview, reviews_of
from .pages import NotFoundError, Query, Site
from .queue import Queue

if TYPE_CHECKING:
    from .asking import Asking

MOST_OPEN = 4
"""How many idle reviews stay in memory, besides the review that is in use."""


class OpenReviews:
    def __init__(self, site: Site, asking: "Asking | None") -> None:
        self.site = site
        self.asking = asking
        self._queues: dict[str, Queue] = {}
        self._lock = Lock()

    def all(self) -> list[StoredReview]:
        return reviews_of(self.site.workspace.root)

    def stored(self, name: str) -> StoredReview:
        for stored in self.all():
            if stored.id == name:
                return stored
        raise NotFoundError("there is no such review: was it deleted?")

    def queue(self, query: Query) -> Queue:
        """Gives the queue of the review that a request names. A signed review raises an error."""
        return self.queue_of(self.stored(query["id"]))

    def queue_of(self, stored: StoredReview) -> Queue:
        stored.require_open()
        workspace = self.site.workspace
        with self._lock:
            # A queue is taken out and put back, so the least recently used queue is first.
            queue = self._queues.pop(stored.id, None) or Queue(workspace, stored)
            idle = [name for name in self._queues if not self.is_being_asked(name)]
            for name in idle[:-MOST_OPEN]:
                del self._queues[name]
            self._queues[stored.id] = queue
        return queue.refreshed(workspace, stored)

    def in_memory(self, review: str) -> Queue | None:
        """Gives a review as it was last used, which may be out of date. Nothing is read again."""
        return self._queues.get(review)

    def size_of(self, review: str) -> int:
        """Says how many packets a review had when it was last read, or 0 if that is not known."""
        queue = self.in_memory(review)
        if queue and queue.sources:
            return len(queue.sources)
        return self.stored(review).about.total or 0

    def is_being_asked(self, review: str) -> bool:
        return bool(self.asking and self.asking.is_running(review))

    def require_idle(self, stored: StoredReview) -> None:
        if self.is_being_asked(stored.id):
            raise ReconError("the model is being asked about this review: wait, or cancel that")

    def delete(self, stored: StoredReview) -> None:
        self.require_idle(stored)
        with self._lock:
            self._queues.pop(stored.id, None)
        stored.delete()

    def words_of(self, stored: StoredReview) -> Words:
        """Gives a review's words without reading its files."""
        workspace = self.site.workspace
        name = stored.about.kit or stored.about.found_kit
        return words_of([workspace.kit(name)] if name and name in workspace.kit_names else [])

    def words_of_signed(self, stored: StoredReview) -> Words:
        """Gives a signed review's words, from the kits that its stored packets name."""
        if stored.about.found_kit:
            return self.words_of(stored)
        workspace = self.site.workspace
        names = stored.signed_kits().intersection(workspace.kit_names)
        return words_of([workspace.kit(name) for name in sorted(names)])

    def page(self, template: str, queue: Queue, status: int = 200, **context: object) -> Response:
        return self.site.page(
            template, status, queue=queue, stored=queue.stored, words=queue.words, **context
        )
