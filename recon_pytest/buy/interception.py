"""Puts a listener between a pipeline or a judge and the network, for as long as it runs.

Every model SDK sends through httpx or httpx2, so their transports are wrapped. A context variable
says whose call it is. Once no listener is left, everything is put back as it was.
"""

import socket
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, partial, wraps
from importlib import import_module
from threading import Lock, Thread
from types import ModuleType
from typing import Any, Literal, Protocol

from .sdk_calls import SdkCall

Send = Callable[[Any], Any]
"""Really sends a request, and gives its response."""


class Listener(Protocol):
    """Answers the calls to models that some code makes. `Recording` is the only kind."""

    def respond(self, call: SdkCall, send: Send) -> Any: ...
    async def respond_async(self, call: SdkCall, send: Callable[[Any], Awaitable[Any]]) -> Any: ...
    def check_connection(self, host: object) -> None:
        """Raises if a connection that is no call to a model is not allowed."""

    def halt_unattributed(self) -> BaseException:
        """Gives the error to raise for a call that could belong to any of several listeners."""


_UNRECORDED: Literal["unrecorded"] = "unrecorded"
_OWNER: ContextVar[Listener | Literal["unrecorded"] | None] = ContextVar("owner", default=None)
"""The listener whose code is running, or "unrecorded" while a call is really being sent."""
_listeners: list[Listener] = []
_originals: list[tuple[object, str, Any]] = []
"""What was wrapped: each class or module, the attribute's name, and its original value."""
_lock = Lock()


def current() -> Listener | None:
    """Gives the listener whose code is running, if it is still listening."""
    owner = _OWNER.get()
    if owner == _UNRECORDED or owner not in _listeners:
        return None
    return owner


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    with _lock:
        if not _listeners:
            _wrap_everything()
        _listeners.append(listener)
    token = _OWNER.set(listener)
    try:
        yield
    finally:
        _OWNER.reset(token)
        with _lock:
            _listeners.remove(listener)
            if not _listeners:
                _unwrap_everything()


@contextmanager
def unrecorded() -> Iterator[None]:
    """Lets a call that is being bought go out as it is."""
    token = _OWNER.set(_UNRECORDED)
    try:
        yield
    finally:
        _OWNER.reset(token)


def _listener_for(request: Any, library: ModuleType) -> tuple[Listener, SdkCall] | None:
    """Gives the listener that must answer a request, and the call that the request makes.

    Gives None for a request that is to be sent as it is.
    """
    if _OWNER.get() == _UNRECORDED:
        return None
    listener = current()
    call = SdkCall.of(request, library)
    if call is None:
        if listener:
            listener.check_connection(request.url.host)
        return None
    if listener:
        return listener, call
    # A thread that started before the listener did has no owner, but its call must still be
    # recorded. That is possible only if there is just one listener that it could belong to.
    running = list(_listeners)
    if not running:
        return None
    if len(running) > 1:
        # Every listener is halted, although only one error can be raised in this thread.
        halts = [listener.halt_unattributed() for listener in running]
        raise halts[0]
    return running[0], call


def _wrap_transport(library: ModuleType, really_send: Any) -> Any:
    def handle_request(transport: object, request: Any) -> Any:
        send = partial(really_send, transport)
        if intercepted := _listener_for(request, library):
            listener, call = intercepted
            return listener.respond(call, send)
        return send(request)

    return handle_request


def _wrap_async_transport(library: ModuleType, really_send: Any) -> Any:
    async def handle_async_request(transport: object, request: Any) -> Any:
        send = partial(really_send, transport)
        if intercepted := _listener_for(request, library):
            listener, call = intercepted
            return await listener.respond_async(call, send)
        return await send(request)

    return handle_async_request


def _wrap_connect(really_connect: Any) -> Any:
    def connect(connection: socket.socket, address: Any) -> Any:
        listener = current()
        if listener and connection.family in (socket.AF_INET, socket.AF_INET6):
            listener.check_connection(address[0])
        return really_connect(connection, address)

    return connect


def _wrap_getaddrinfo(really_look_up: Any) -> Any:
    def getaddrinfo(host: object, *arguments: Any, **keywords: Any) -> Any:
        if listener := current():
            listener.check_connection(host)
        return really_look_up(host, *arguments, **keywords)

    return getaddrinfo


def _with_current_owner(function: Any) -> Any:
    """Wraps a function so that it runs with the current owner, in whichever thread.

    A thread does not inherit the context variables of the code that gave it its work.
    """
    owner = _OWNER.get()

    @wraps(function)
    def run(*arguments: Any, **keywords: Any) -> Any:
        token = _OWNER.set(owner)
        try:
            return function(*arguments, **keywords)
        finally:
            _OWNER.reset(token)

    return run


def _wrap_submit(really_submit: Any) -> Any:
    def submit(pool: object, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
        work = _with_current_owner(function)
        # Submitting may start a thread, which outlives this task and so must not get its owner.
        token = _OWNER.set(None)
        try:
            return really_submit(pool, work, *arguments, **keywords)
        finally:
            _OWNER.reset(token)

    return submit


def _wrap_start(really_start: Any) -> Any:
    def start(thread: Any) -> None:
        if current():
            thread.run = _with_current_owner(thread.run)
        really_start(thread)

    return start


@cache
def _wrappers() -> list[tuple[object, str, Callable[[Any], Any]]]:
    """Lists what to wrap: a class or module, its attribute, and the maker of the wrapper."""
    wrappers: list[tuple[object, str, Callable[[Any], Any]]] = [
        (socket.socket, "connect", _wrap_connect),
        (socket.socket, "connect_ex", _wrap_connect),
        (socket, "getaddrinfo", _wrap_getaddrinfo),
        (ThreadPoolExecutor, "submit", _wrap_submit),
        (Thread, "start", _wrap_start),
    ]
    for library in map(import_module, ("httpx", "httpx2")):
        wrappers.append(
            (library.HTTPTransport, "handle_request", partial(_wrap_transport, library))
        )
        wrap_async = partial(_wrap_async_transport, library)
        wrappers.append((library.AsyncHTTPTransport, "handle_async_request", wrap_async))
    return wrappers


def _wrap_everything() -> None:
    for target, name, wrap in _wrappers():
        original = getattr(target, name)
        _originals.append((target, name, original))
        setattr(target, name, wrap(original))


def _unwrap_everything() -> None:
    while _originals:
        target, name, original = _originals.pop()
        setattr(target, name, original)
