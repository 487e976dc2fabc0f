"""Serves the board on loopback, to this machine's own browser and to no other page."""

import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from threading import Lock
from typing import TYPE_CHECKING

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from ..core.errors import ReconError
from ..store.workspace import Workspace
from .views import Query, Views

if TYPE_CHECKING:
    from ..live.settings import Settings

MAX_UPLOAD_BYTES = 60_000_000
HEADERS = {
    "content-security-policy": (
        "default-src 'none'; style-src 'unsafe-inline'; img-src data:; form-action 'self'; "
        "frame-ancestors 'none'; base-uri 'none'"
    ),
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cache-control": "no-store",
}


async def _guard(request: Request, call_next: RequestResponseEndpoint) -> Response:
    """A foreign Host is DNS rebinding, and a foreign Origin is another site's form."""
    host, length = request.headers.get("host", ""), request.headers.get("content-length", "")
    own_host = host.rsplit(":", 1)[0] in ("127.0.0.1", "localhost")
    if not own_host or request.headers.get("origin", f"http://{host}") != f"http://{host}":
        return PlainTextResponse("The board answers only its own pages on this machine.", 403)
    if request.method == "POST" and not (length.isdecimal() and int(length) <= MAX_UPLOAD_BYTES):
        return PlainTextResponse(
            f"An upload must state its size, of at most {MAX_UPLOAD_BYTES / 1e6:g} MB.", 413
        )
    response = await call_next(request)
    response.headers.update(HEADERS)
    return response


async def _form(request: Request) -> Query:
    async with request.form() as form:
        uploads = (value for _, value in form.multi_items() if isinstance(value, UploadFile))
        files = [(upload.filename, await upload.read()) for upload in uploads if upload.filename]
        return {name: value for name, value in form.items() if isinstance(value, str)} | {
            "files": files
        }


def application(views: Views) -> Starlette:
    one_at_a_time = Lock()  # trials remember their last packet, and the budget is shared

    def endpoint(view: Callable[[Query], Response]) -> Callable[[Request], Awaitable[Response]]:
        def show(query: Query, failure: int) -> Response:
            with one_at_a_time:
                try:
                    return view(query)
                except ReconError as error:
                    return views.page("error", failure, message=str(error))

        async def respond(request: Request) -> Response:
            if request.method == "POST":
                return await run_in_threadpool(show, await _form(request), 400)
            return await run_in_threadpool(show, dict(request.query_params), 404)

        return respond

    pages = {
        "/": views.overview,
        "/scorecard": views.scorecard,
        "/lines": views.lines,
        "/packet": views.packet,
        "/review": views.review,
        "/ask": views.quote,
    }
    forms = {"/review": views.upload, "/ask": views.ask}
    routes = [Route(path, endpoint(view)) for path, view in pages.items()]
    routes += [Route(path, endpoint(view), methods=["POST"]) for path, view in forms.items()]
    return Starlette(routes=routes, middleware=[Middleware(BaseHTTPMiddleware, dispatch=_guard)])


def serve(
    workspace: Workspace, port: int, settings: "Settings | None", say: Callable[[str], None]
) -> None:
    config = uvicorn.Config(application(Views(workspace, settings)), log_level="warning")
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise ReconError(
            f"cannot listen on port {port} ({error.strerror}): choose another --port"
        ) from None
    say(f"The board is at http://127.0.0.1:{listener.getsockname()[1]}/ (Ctrl-C stops it)")
    with listener, suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
