"""Serves the board on loopback, to this machine's own browser and to no other page."""

import socket
from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from threading import Lock
from typing import TYPE_CHECKING
from urllib.parse import unquote

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import ImmutableMultiDict, UploadFile
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from ..core.errors import ReconError
from ..measure.workspace import Workspace
from ..read.bundles.contents import MAX_FILES
from .look_pages import LookPages
from .mapping_pages import MappingPages
from .pages import NotFoundError, Query, Site, render
from .project import Project
from .result_pages import ResultPages
from .review_pages import PERSON, ReviewPages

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
View = Callable[[Query], Response]


def _bare_error(message: str, status: int) -> Response:
    """It names nothing in the project, so it is safe to show to anyone."""
    return HTMLResponse(render("error", message=message, back=None), status, HEADERS)


async def _guard(request: Request, call_next: RequestResponseEndpoint) -> Response:
    """A foreign Host is DNS rebinding, and a foreign Origin is another site's form."""
    host, length = request.headers.get("host", ""), request.headers.get("content-length", "")
    own_host = host.rsplit(":", 1)[0] in ("127.0.0.1", "localhost")
    if not own_host or request.headers.get("origin", f"http://{host}") != f"http://{host}":
        return _bare_error("The board answers only its own pages on this machine.", 403)
    if request.method == "POST" and not (length.isdecimal() and int(length) <= MAX_UPLOAD_BYTES):
        return _bare_error(f"An upload may be at most {MAX_UPLOAD_BYTES / 1e6:g} MB.", 413)
    response = await call_next(request)
    response.headers.update(HEADERS)
    return response


async def _query(request: Request) -> Query:
    person = unquote(request.cookies.get(PERSON, ""))
    if request.method != "POST":
        return Query(request.query_params, person=person)
    async with request.form(max_files=MAX_UPLOADS, max_fields=MAX_UPLOADS) as form:
        items = form.multi_items()
        uploads = (value for _, value in items if isinstance(value, UploadFile))
        files = [(upload.filename, await upload.read()) for upload in uploads if upload.filename]
        texts = [(name, value) for name, value in items if isinstance(value, str)]
        return Query(ImmutableMultiDict(texts), files, person)


class Turns:
    """A review's pages share what is worked out about it, and all forms write one sheet."""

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


def _endpoint(site: Site, view: View, turns: Turns) -> Callable[[Request], Awaitable[Response]]:
    def show(query: Query, path: str, method: str) -> Response:
        back = query["id"] if path.startswith("/review/") else None
        with turns.taken(
            query["id"] if path.startswith("/review") else None, writes=method == "POST"
        ):
            try:
                site.project.workspace()
            except ReconError as error:
                return _bare_error(str(error), 400)
            try:
                return view(query)
            except NotFoundError as error:
                return site.page("error", 404, message=str(error), back=None)
            except (ReconError, OSError) as error:
                return site.page("error", 400, message=str(error), back=back)

    async def respond(request: Request) -> Response:
        return await run_in_threadpool(
            show, await _query(request), request.url.path, request.method
        )

    return respond


def _on_http_error(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    return _bare_error(error.detail, error.status_code)


def _on_crash(request: Request, error: Exception) -> Response:
    return _bare_error("Something went wrong. The board's terminal has the details.", 500)


def application(workspace: Workspace, settings: "Settings | None") -> Starlette:
    site, asking = Site(Project(workspace), live=bool(settings)), None
    if settings:
        from .asking import Asking

        asking = Asking(settings)
    results, reviews = ResultPages(site), ReviewPages(site, asking)
    mapping = MappingPages(reviews)
    looks = LookPages(reviews)
    of_results: dict[str, View] = {
        "GET /": results.overview,
        "GET /scorecard": results.scorecard,
        "GET /stress": results.stress,
        "GET /lines": results.lines,
        "GET /compare": results.compare,
        "GET /packet": results.packet,
        "GET /packet/place": results.place,
    }
    of_reviews: dict[str, View] = {
        "GET /review": reviews.review,
        "POST /review": reviews.upload,
        "POST /review/copy": reviews.copy_packet,
        "POST /review/delete": reviews.delete,
        "GET /review/download": reviews.download,
        "GET /review/packet": reviews.packet,
        "GET /review/place": reviews.place,
        "GET /review/next": reviews.following,
        "POST /review/rule": reviews.rule,
        "POST /review/look": looks.record,
        "GET /review/pdf": looks.rows,
        "POST /review/pdf": looks.save_row,
        "GET /review/pdf/page": looks.picture,
        "POST /review/lift": reviews.lift,
        "POST /review/sign": reviews.sign,
        "GET /review/standing": reviews.standing,
        "POST /review/withdraw": reviews.withdraw,
        "GET /review/ask": reviews.quote,
        "POST /review/ask": reviews.ask,
        "GET /review/progress": reviews.progress,
        "POST /review/cancel": reviews.cancel,
        "GET /review/map": mapping.show,
        "POST /review/map": mapping.save,
        "POST /review/kit": mapping.choose_kit,
        "POST /review/settings": mapping.save_text,
    }
    routes, turns = [], Turns()
    for route, view in (of_results | of_reviews).items():
        method, path = route.split()
        routes.append(Route(path, _endpoint(site, view, turns), methods=[method]))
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
