"""The pages that quote a price for asking the model, and that follow the calls."""

from collections import defaultdict
from typing import TYPE_CHECKING

from starlette.responses import Response

from ..core.answers import READ_NOTES
from ..core.arms.answering import open_reply
from ..core.calls import FAILED_CALLS
from ..core.errors import ReconError
from ..read.sources import Found
from ..review.stored_reviews import NO_ACTION, QueueRow
from .open_reviews import OpenReviews
from .pages import Query, redirect
from .queue import Queue

if TYPE_CHECKING:
    from .asking import Asking

MOST_AT_ONCE = 250
"""The most packets that one quote covers."""
_WHY_UNUSABLE = {
    "refused": "the model refused to answer",
    "truncated": "the model's answer was cut off",
}


class Progress:
    """Counts each packet that the model was asked about as answered, failed or waiting."""

    def __init__(self, queue: Queue) -> None:
        log = queue.stored.asked()
        self.total = len(log.requests)
        self.why_stopped = log.stopped
        self.answered = 0
        self.waiting = 0
        self.failures: defaultdict[str, list[str]] = defaultdict(list)
        """The packets that have no usable answer, by the cause."""
        self.can_retry = False
        for packet, request_hash in log.requests.items():
            about_the_packet = queue.replies.of(packet)
            replies = [reply for reply in about_the_packet if reply.request_hash == request_hash]
            paid_for = [reply for reply in replies if reply.stop not in FAILED_CALLS]
            if paid_for:
                self._count_reply(packet, open_reply(paid_for[-1]).failure)
                continue
            self.can_retry = True
            if packet in log.failed:
                self.failures[f"the call to the model failed ({log.failed[packet]})"].append(packet)
            else:
                self.waiting += 1
        self.failed = self.total - self.answered - self.waiting

    def _count_reply(self, packet: str, failure: str | None) -> None:
        if failure:
            cause = _WHY_UNUSABLE.get(failure, "the model's answer could not be understood")
            self.failures[cause].append(packet)
        else:
            self.answered += 1


def _could_use_a_model(row: QueueRow) -> bool:
    return bool(row.open_notes) or row.action in (READ_NOTES, NO_ACTION)


class AskPages:
    def __init__(self, reviews: OpenReviews) -> None:
        self.reviews = reviews

    @property
    def asking(self) -> "Asking":
        if not self.reviews.asking:
            raise ReconError("this board was not started with permission to ask a model")
        return self.reviews.asking

    def _to_ask_about(self, queue: Queue, query: Query) -> list[Found]:
        """Gives the packet that the query names, or else every packet that waits for a person.

        Packets that the model has already answered come last, so that a quote covers new ones.
        """
        if query["n"]:
            return [queue.source(query.number("n"))]
        has_an_answer = queue.replies.store.tried()
        rows = [row for row in queue.rows if _could_use_a_model(row)]
        rows.sort(key=lambda row: (has_an_answer.get(row.packet, False), row.number))
        return [queue.source(row.number) for row in rows]

    def quote(self, query: Query) -> Response:
        """Shows the price of asking the model. Only the form on this page can buy the calls."""
        asking = self.asking
        queue = self.reviews.queue(query)
        sources = self._to_ask_about(queue, query)
        return self.reviews.page(
            "ask",
            queue,
            asking=asking,
            quote=asking.quote(queue, sources[:MOST_AT_ONCE]),
            has_more=len(sources) > MOST_AT_ONCE,
            number=query["n"],
        )

    def ask(self, form: Query) -> Response:
        asking = self.asking
        queue = self.reviews.queue(form)
        sources = self._to_ask_about(queue, form)[:MOST_AT_ONCE]
        asking.start(queue, sources, set(form["quoted"].split()))
        return redirect("/review/progress", id=queue.stored.id, n=form["n"])

    def progress(self, query: Query) -> Response:
        queue = self.reviews.queue(query)
        # This is read first, so that a job which ends just now is not shown with stale counts.
        is_running = self.reviews.is_being_asked(queue.stored.id)
        return self.reviews.page(
            "progress",
            queue,
            asking=self.reviews.asking,
            is_running=is_running,
            progress=Progress(queue),
            number=query["n"],
        )

    def cancel(self, form: Query) -> Response:
        self.asking.cancel(form["id"])
        return redirect("/review/progress", id=form["id"], n=form["n"])
