"""Calls a user's own arm, and turns what it gives into a reply that can be frozen."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable, Mapping
from concurrent.futures import Executor
from inspect import isawaitable

from pydantic_core import to_json

from ..core.calls import Reply
from ..core.kit import Kit
from ..core.packets import Packet
from ..formats.packets import sendable

_REPORTED = ("cost_usd", "model", "usage")


def _reply(given: object) -> Reply:
    if isinstance(given, str):
        return Reply(stop="complete", text=given)
    if not isinstance(given, Iterable):
        raise TypeError(f"it gave {type(given).__name__}, and not a list of answers")
    stated = dict(given) if isinstance(given, Mapping) else {"lines": list(given)}
    reported = {name: stated.pop(name) for name in _REPORTED if name in stated}
    reply = Reply(stop="complete", text=to_json(stated).decode(), **reported)
    if (reply.cost_usd or 0) < 0:
        raise ValueError("its cost_usd is negative")
    return reply


async def call(
    function: Callable[[Packet], object], kit: Kit, packet: Packet, pool: Executor, deadline: float
) -> Reply:
    def begin() -> tuple[float, object]:
        return time.monotonic(), function(copy)

    copy, started = sendable(kit, packet).model_copy(deep=True), time.monotonic()
    try:
        started, given = await asyncio.get_running_loop().run_in_executor(pool, begin)
        if isawaitable(given):
            waiting: Awaitable[object] = given
            given = await asyncio.wait_for(waiting, deadline)
        reply = _reply(given)
    except Exception as error:  # the arm is the user's code, and may raise anything
        reply = Reply(stop="call-failed", error=f"{type(error).__name__}: {error}"[:500])
    reply.latency = round(time.monotonic() - started, 3)
    return reply
