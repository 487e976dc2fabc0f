"""Runs work aside, in daemon threads, so that work which hangs cannot keep the process alive."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from functools import cache
from threading import Thread
from typing import TypeVar

T = TypeVar("T")


def in_a_thread(work: Callable[[], T]) -> Future[T]:
    future: Future[T] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except BaseException as error:
                future.set_exception(error)

    Thread(target=run, daemon=True).start()
    return future


@cache
def shared_loop() -> asyncio.AbstractEventLoop:
    """Gives the event loop in which all users' async functions run.

    There is only one, since an async client or lock works only in the loop that first used it.
    """
    loop = asyncio.new_event_loop()
    Thread(target=loop.run_forever, daemon=True).start()
    return loop


def result_of(awaitable: Awaitable[T]) -> T:
    """Awaits a value in the shared loop, with the caller's context variables."""

    async def wait() -> T:
        return await awaitable

    return asyncio.run_coroutine_threadsafe(wait(), shared_loop()).result()
