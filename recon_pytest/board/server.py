"""Serves the board on loopback, to this machine's own browser and to no other page."""

import socket
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from threading import Lock
from typing import TYPE_CHECKING
from urllib.parse import unquote

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import ImmutableMultiDict
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from ..core.errors import ReconError
from ..measure.workspace import Workspace
from ..read.bundles.contents import MAX_FILES
from .ask_pages import AskPages
from .home_page import HomePage
from .look_pages import LookPages
from .mapping_pages import MappingPages
from .measurements import CurrentMeasurements
from .open_reviews import OpenReviews
from .packet_pages import PacketPages
from .pages import PERSON_COOKIE, NotFoundError, Query, Site, StillWorkingError, render
from .project import Project
from .result_pages import ResultPages
from .review_pages import ReviewPages
from .slow_requests import SlowRequests
from .upload_pages import UploadPages

if TYPE_CHECKING:
    from ..buy.settings import Settings

MAX_UPLOAD_BYTES = 60_000_000
MAX_UPLOADS = 5 * MAX_FILES
HEADERS = {
    "content-security-policy": (
        "default-src 'none'; style-src 'unsafe-inline'; img-src 'self' data:; "
        "form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    ),
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cache-control": "no-store",
}
ANSWERED_DIRECTLY = {"GET /review/place", "GET /review/pdf/page", "GET /review/progress"}
"""The routes that are never replaced by a page of progress, however long they take.

Two give pictures, and the third is itself the page of progress for a model's calls.
"""
_FOREIGN = (
    "The board answers only its own pages on this machine. Open the address that the board "
    "printed when it started."
)
_TOO_LARGE = (
    f"An upload may be at most {MAX_UPLOAD_BYTES / 1e6:g} MB, so none of these files was kept. "
    "Go back, and choose fewer or smaller files."
)
View = Callable[[Query], Response]


def _error_page(message: str, status: int, review: str | None = None) -> Response:
    """Gives a page with only the message on it, so that it is safe to show to anyone."""
    return HTMLResponse(render("error", message=message, back=review), status, HEADERS)


async def _guard(request: Request, call_next: RequestResponseEndpoint) -> Response:
    """Refuses foreign requests and oversized uploads, and adds the security headers.

    A foreign Host is DNS rebinding, and a foreign Origin is another site's form.
    """
    host = request.headers.get("host", "")
    length = request.headers.get("content-length", "")
    is_own_host = host.rsplit(":", 1)[0] in ("127.0.0.1", "localhost")
    own_origin = f"http://{host}"
    is_own_origin = request.headers.get("origin", own_origin) == own_origin
    if not (is_own_host and is_own_origin):
        return _error_page(_FOREIGN, 403)
    is_within_the_limit = length.isdecimal() and int(length) <= MAX_UPLOAD_BYTES
    if request.method == "POST" and not is_within_the_limit:
        return _error_page(_TOO_LARGE, 413)
    response = await call_next(request)
    response.headers.update(HEADERS)
    return response


async def _query(request: Request) -> Query:
    person = unquote(request.cookies.get(PERSON_COOKIE, ""))
    if request.method != "POST":
        return Query(request.query_params, person=person)
    async with request.form(max_files=MAX_UPLOADS, max_fields=MAX_UPLOADS) as form:
        texts = []
        files = []
        for name, value in form.multi_items():
            if isinstance(value, str):
                texts.append((name, value))
            elif value.filename:
                files.append((value.filename, await value.read()))
        return Query(ImmutableMultiDict(texts), files, person)


class Turns:
    """Lets one request at a time use a review, and one form at a time write.

    The pages of a review share one Queue, and the forms of all reviews write one ruling sheet.
    """

    def __init__(self) -> None:
        self._reviews: dict[str, Lock] = {}
        self._writing = Lock()

    @contextmanager
    def taken(self, review: str | None, *, writes: bool) -> Iterator[None]:
        with ExitStack() as held:
            if review:
                held.enter_context(self._reviews.setdefault(review, Lock()))
            if writes:
                held.enter_context(self._writing)
            yield


def _in_turn(site: Site, turns: Turns, route: str, view: View) -> View:
    """Makes a view wait for its turn, and then see the project as it is on disk."""

    def show(query: Query) -> Response:
        with turns.taken(_review_id(route, query), writes=route.startswith("POST")):
            site.project.refresh()
            return view(query)

    return show


def _without_hanging(slow: SlowRequests, route: str, view: View) -> View:
    """Makes a view give a page of progress, if it is slow to answer about a large review."""

    def show(query: Query) -> Response:
        review = _review_id(route, query)
        if not review or route in ANSWERED_DIRECTLY or not slow.may_be_slow(review):
            return view(query)
        if route.startswith("POST"):
            return slow.form(route, query, partial(view, query))
        return slow.page(route, query, partial(view, query))

    return show


def _review_id(route: str, query: Query) -> str | None:
    """Gives the id of the review that a request is about, if it is about one."""
    _, path = route.split()
    return query["id"] if path.startswith("/review") else None


def _route(site: Site, route: str, view: View) -> Route:
    """Serves a view at a route such as "GET /review", and turns its errors into pages."""

    def show(query: Query) -> Response:
        try:
            return view(query)
        except StillWorkingError as work:
            return site.page("working", 202, message=str(work))
        except NotFoundError as error:
            return _error_page(str(error), 404)
        except (ReconError, OSError) as error:
            return _error_page(str(error), 400, _review_id(route, query))

    async def respond(request: Request) -> Response:
        return await run_in_threadpool(show, await _query(request))

    method, path = route.split()
    return Route(path, respond, methods=[method])


def _on_http_error(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    if error.status_code in (404, 405):  # 405 is a form's address, opened as if it were a page
        return _error_page("There is no page at this address.", error.status_code)
    return _error_page(error.detail, error.status_code)


def _on_crash(request: Request, error: Exception) -> Response:
    return _error_page("Something went wrong. The board's terminal has the details.", 500)


def _views(site: Site, reviews: OpenReviews) -> dict[str, View]:
    measurements = CurrentMeasurements(site)
    uploads = UploadPages(reviews)
    mapping = MappingPages(reviews)
    review_pages = ReviewPages(reviews)
    packets = PacketPages(reviews)
    looks = LookPages(reviews)
    asks = AskPages(reviews)
    results = ResultPages(measurements)

    def review(query: Query) -> Response:
        return review_pages.queue(query) if query["id"] else uploads.start(query)

    return {
        "GET /": HomePage(reviews, measurements).show,
        # Reviewing documents
        "GET /review": review,
        "POST /review": uploads.upload,
        "GET /review/first": uploads.first_step,
        "GET /review/files": uploads.files,
        "POST /review/files": uploads.change_files,
        "POST /review/copy": uploads.copy_packet,
        "POST /review/delete": uploads.delete,
        "GET /review/map": mapping.show,
        "POST /review/map": mapping.save,
        "POST /review/kit": mapping.choose_kit,
        "POST /review/settings": mapping.save_text,
        "GET /review/packet": packets.packet,
        "GET /review/place": packets.place,
        "GET /review/next": packets.following,
        "POST /review/rule": packets.rule,
        "POST /review/lift": packets.lift,
        "GET /review/standing": packets.standing,
        "POST /review/withdraw": packets.withdraw,
        "POST /review/look": looks.record,
        "GET /review/pdf": looks.rows,
        "POST /review/pdf": looks.save_row,
        "GET /review/pdf/page": looks.picture,
        "GET /review/ask": asks.quote,
        "POST /review/ask": asks.ask,
        "GET /review/progress": asks.progress,
        "POST /review/cancel": asks.cancel,
        "GET /review/sign": review_pages.before_signing,
        "POST /review/sign": review_pages.sign,
        "GET /review/download": review_pages.download,
        # Choosing a model
        "GET /overview": results.overview,
        "GET /scorecard": results.scorecard,
        "GET /compare": results.compare,
        "GET /lines": results.lines,
        "GET /stress": results.stress,
        "GET /packet": results.packet,
        "GET /packet/place": results.place,
    }


def application(workspace: Workspace, settings: "Settings | None") -> Starlette:
    """Builds the board's web application. It may ask a model only if `settings` is given."""
    asking = None
    if settings:
        from .asking import Asking

        asking = Asking(settings)
    site = Site(Project(workspace), live=bool(settings))
    turns = Turns()
    reviews = OpenReviews(site, asking)
    slow = SlowRequests(reviews)
    # This page must not wait for the review's lock, which the form that it waits for holds.
    routes = [_route(site, "GET /review/wait", slow.wait_for_a_form)]
    for route, view in _views(site, reviews).items():
        in_turn = _in_turn(site, turns, route, view)
        routes.append(_route(site, route, _without_hanging(slow, route, in_turn)))
    return Starlette(
        routes=routes,
        middleware=[Middleware(BaseHTTPMiddleware, dispatch=_guard)],
        exception_handlers={HTTPException: _on_http_error, Exception: _on_crash},
    )


def serve(
    workspace: Workspace, port: int, settings: "Settings | None", say: Callable[[str], None]
) -> None:
    app = application(workspace, settings)
    config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=2)
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise ReconError(
            f"cannot listen on port {port} ({error.strerror}): choose another --port"
        ) from None
    say(f"The board is at http://127.0.0.1:{listener.getsockname()[1]}/ (Ctrl-C stops it)")
    with listener, suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
