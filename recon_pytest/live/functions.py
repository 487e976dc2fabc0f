"""Calls a user's own arm, and turns what it gives into a reply that can be frozen."""

import asyncio
import os
import re
import time
from collections.abc import Awaitable, Callable, Iterable, Mapping
from concurrent.futures import Future
from functools import partial
from inspect import isawaitable
from threading import Thread

from pydantic_core import to_json, to_jsonable_python

from ..core.calls import Reply
from ..core.kit import Kit
from ..core.packets import Packet
from ..formats.packets import sendable

_REPORTED = ("cost_usd", "model", "usage")
_SECRET, SHORTEST_SECRET = re.compile("KEY|TOKEN|SECRET|PASSWORD", re.I), 8


def _plain(value: object) -> object:
    """As NumPy's numbers and arrays give themselves."""
    if not hasattr(value, "tolist"):
        raise TypeError(f"it gave a {type(value).__name__}, which cannot be stored as JSON")
    return value.tolist()


def _fill(reply: Reply, given: object) -> None:
    """The cost comes first, since it was spent even if the answer is of no use."""
    if isinstance(given, str):
        reply.text = given
        return
    if not isinstance(given, Iterable):
        raise TypeError(f"it gave {type(given).__name__}, and not a list of answers")
    stated = dict(given) if isinstance(given, Mapping) else {"lines": list(given)}
    for name in (name for name in _REPORTED if name in stated):
        value = to_jsonable_python(stated.pop(name), fallback=_plain)
        checked = Reply.model_validate({"stop": "complete", name: value})
        if (checked.cost_usd or 0) < 0:
            raise ValueError("its cost_usd is negative")
        setattr(reply, name, getattr(checked, name))
    reply.text = to_json(stated, fallback=_plain).decode()


def _in_a_thread(work: Callable[[], object]) -> "asyncio.Future[object]":
    """A daemon, so that a function which hangs cannot keep the process alive."""
    future: Future[object] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except BaseException as error:
                future.set_exception(error)

    Thread(target=run, daemon=True).start()
    return asyncio.wrap_future(future)


def without_secrets(text: str) -> str:
    """A user's function may use any key that is in the environment."""
    for name, value in os.environ.items():
        if _SECRET.search(name) and len(value) >= SHORTEST_SECRET:
            text = text.replace(value, "[redacted]")
    return text


async def call(
    function: Callable[[Packet], object],
    kit: Kit,
    packet: Packet,
    turns: asyncio.Semaphore,
    deadline: float,
) -> Reply:
    copy, reply = sendable(kit, packet).model_copy(deep=True), Reply(stop="complete")
    started = time.monotonic()
    try:
        async with turns:
            started = time.monotonic()
            given = await asyncio.wait_for(_in_a_thread(partial(function, copy)), deadline)
        if isawaitable(given):
            waiting: Awaitable[object] = given
            given = await asyncio.wait_for(waiting, deadline)
        _fill(reply, given)
    except Exception as error:  # the arm is the user's code, and may raise anything
        cause = str(error) or (f"no answer in {deadline:g} s" * isinstance(error, TimeoutError))
        reply.stop, reply.error = "call-failed", without_secrets(f"{type(error).__name__}: {cause}")
    reply.latency = round(time.monotonic() - started, 3)
    return reply
