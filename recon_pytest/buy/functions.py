"""Calls a user's own function, within a deadline."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from functools import partial
from inspect import isawaitable
from threading import Thread
from typing import TypeVar

from ..core.arms.functions import fail, fill
from ..core.calls import Reply
from ..core.kit import Kit
from ..core.layout.packets import own_copy
from ..core.packets import Packet

T = TypeVar("T")


def in_a_thread(work: Callable[[], T]) -> "asyncio.Future[T]":
    """A daemon, so that a function which hangs cannot keep the process alive."""
    future: Future[T] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except BaseException as error:
                future.set_exception(error)

    Thread(target=run, daemon=True).start()
    return asyncio.wrap_future(future)


async def call(
    function: Callable[[Packet], object],
    kit: Kit,
    packet: Packet,
    turns: asyncio.Semaphore,
    deadline: float,
) -> Reply:
    copy, reply = own_copy(kit, packet), Reply(stop="complete")
    started = time.monotonic()
    try:
        async with turns:
            started = time.monotonic()
            given = await asyncio.wait_for(in_a_thread(partial(function, copy)), deadline)
        if isawaitable(given):
            waiting: Awaitable[object] = given
            given = await asyncio.wait_for(waiting, deadline)
        fill(reply, given)
    except Exception as error:  # the arm is the user's code, and may raise anything
        is_late = isinstance(error, TimeoutError) and not str(error)
        fail(reply, TimeoutError(f"no answer in {deadline:g} s") if is_late else error)
    reply.latency = round(time.monotonic() - started, 3)
    return reply
