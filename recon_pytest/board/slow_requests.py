"""Answers each request about a large review quickly: with its result, or with its progress."""

import secrets
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from threading import Lock
from urllib.parse import urlencode

from starlette.responses import RedirectResponse, Response

from ..buy.threads import in_a_thread
from ..core.errors import ReconError
from .open_reviews import OpenReviews
from .pages import Query, redirect
from .queue import Inputs

LARGE_REVIEW = 250
"""A review of more packets can take long enough that a page says so, and does not hang."""
PATIENCE = 0.5
"""How many seconds a request waits for its result."""
MOST_UNCOLLECTED = 4
"""How many finished results are kept for browsers that may still come back for them."""

_HEADINGS = {
    "GET /review/download": "Making your download",
    "POST /review/sign": "Checking everything once more, and signing",
}


@dataclass
class _Job:
    """One request, which is being answered in a thread."""

    heading: str
    response: Future[Response] = field(init=False)
    inputs: Inputs | None = None
    """What the review rested on just before the work began."""
    is_repeated: bool = False
    """Whether an earlier result of the same request was dropped, since its inputs had changed."""
    is_announced: bool = False
    """Whether the browser has been told that its download is ready."""


class SlowRequests:
    """Lets a request go on in the background, while the browser reloads a page of progress.

    A result that had to wait is given only if nothing that it rests on has changed since.
    """

    def __init__(self, reviews: OpenReviews) -> None:
        self.reviews = reviews
        self._jobs: dict[object, _Job] = {}
        self._lock = Lock()

    def may_be_slow(self, review: str) -> bool:
        return self.reviews.size_of(review) > LARGE_REVIEW

    def page(self, route: str, query: Query, show: Callable[[], Response]) -> Response:
        """Gives the page that `show` makes, or a page of progress that reloads the same address."""
        deadline = time.monotonic() + PATIENCE
        review = query["id"]
        key = (route, query.person, *query.fields.multi_items())
        job = self._jobs.get(key)
        if job:
            if not _ends_by(deadline, job):
                return self._progress(query, job)
            if job.inputs == self._inputs_now(review):
                return self._collect(key, query, job)

        heading = _HEADINGS.get(route, "Bringing this page up to date")
        had_an_outdated_result = job is not None
        job = self._start(key, review, _Job(heading, is_repeated=had_an_outdated_result), show)
        if not _ends_by(deadline, job):
            return self._progress(query, job)
        if job.is_repeated:  # there was an earlier job, so the browser is on a page of progress
            return self._collect(key, query, job)
        self._forget(key)
        return job.response.result()

    def form(self, route: str, form: Query, handle: Callable[[], Response]) -> Response:
        """Gives the response that `handle` makes, or goes on to a page that waits for it."""
        deadline = time.monotonic() + PATIENCE
        key = secrets.token_hex(8)
        job = self._start(key, form["id"], _Job(_HEADINGS.get(route, "Saving")), handle)
        if not _ends_by(deadline, job):
            return redirect("/review/wait", id=form["id"], form=key)
        self._forget(key)
        return job.response.result()

    def wait_for_a_form(self, query: Query) -> Response:
        review = query["id"]
        job = self._jobs.get(query["form"])
        if not job:  # it was collected before, so the review's own page now shows what came of it
            return redirect("/review", id=review)
        if not _ends_by(time.monotonic() + PATIENCE, job):
            return self._progress(query, job)
        self._forget(query["form"])
        response = job.response.result()
        # A form that was saved leads to another address. One that was not shows its page again.
        if isinstance(response, RedirectResponse) or job.inputs == self._inputs_now(review):
            return response
        raise ReconError("that was not saved, and the review has changed since: read it again")

    def _start(self, key: object, review: str, job: _Job, work: Callable[[], Response]) -> _Job:
        def run() -> Response:
            job.inputs = self._inputs_now(review)
            return work()

        job.response = in_a_thread(run)
        with self._lock:
            finished = [name for name, other in self._jobs.items() if other.response.done()]
            for name in finished[:-MOST_UNCOLLECTED]:
                del self._jobs[name]
            self._jobs[key] = job
        return job

    def _forget(self, key: object) -> None:
        with self._lock:
            self._jobs.pop(key, None)

    def _inputs_now(self, review: str) -> Inputs:
        self.reviews.site.project.refresh()
        return Inputs.now(self.reviews.site.workspace, self.reviews.stored(review))

    def _collect(self, key: object, query: Query, job: _Job) -> Response:
        """Gives a finished job's response to a browser that has been on a page of progress."""
        if job.response.exception():  # it is raised below, and the next visit tries afresh
            self._forget(key)
        response = job.response.result()
        # A browser stays on its last page when a download starts, so that page must say so first.
        if "content-disposition" in response.headers and not job.is_announced:
            job.is_announced = True
            return self.reviews.site.page(
                "ready", 202, review=query["id"], again=_own_address(query)
            )
        self._forget(key)
        return response

    def _progress(self, query: Query, job: _Job) -> Response:
        queue = self.reviews.in_memory(query["id"])
        return self.reviews.site.page(
            "slow",
            202,
            again=_own_address(query),
            job=job,
            done=queue.packets_done if queue else None,
            total=len(queue.sources) if queue else 0,
            words=queue.words if queue else None,
        )


def _own_address(query: Query) -> str:
    """Gives the address with which a page reloads itself.

    It has no #fragment, since a browser would scroll to a fragment and would not reload.
    """
    return "?" + urlencode(query.fields.multi_items())


def _ends_by(deadline: float, job: _Job) -> bool:
    """Waits for a job until the deadline, and says whether the job has ended."""
    wait([job.response], max(0, deadline - time.monotonic()))
    return job.response.done()
