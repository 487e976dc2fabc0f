"""Buys the calls that a pipeline or a judge makes through `ask`."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from functools import partial

from ..core.arms.asking import Ask, Call, NotAnsweredError
from ..core.arms.functions import fail, run_pipeline, with_its_calls
from ..core.arms.registry import MODEL
from ..core.calls import FAILED_CALLS, Reply
from ..core.layout.packets import own_copy
from .asks import Asks
from .budget import Budget, StopError
from .functions import in_a_thread
from .plan import Order
from .settings import Settings


def bought(
    call: Call, asks: Asks | None, settings: Settings, send: Callable[[Order], str | None]
) -> Reply:
    """The frozen reply, or else a new one. `send` gives the reason, if buying has stopped."""
    settings = settings.model_copy(update={"model": call.model, "rate": call.rate or settings.rate})
    configuration = settings.of_a_call(settings.ceiling(MODEL), call.request.system)
    if reply := asks and asks.find(call.key):
        return reply
    delivered: list[Reply] = []

    def deliver(reply: Reply) -> None:
        reply.configuration = configuration
        delivered.append(reply)
        if asks and reply.stop not in FAILED_CALLS:
            asks.save(call.key, reply)

    stopped = None
    if reply := asks and asks.reusable(call.key, configuration):
        deliver(reply)
    else:
        stopped = send(Order(call.request, settings, deliver))
    if not delivered or delivered[0].stop in FAILED_CALLS:
        cause = delivered[0].error or delivered[0].stop if delivered else stopped
        raise NotAnsweredError(f"the call to {call.model} failed: {cause}")
    return delivered[0]


async def call(
    order: Order, fill: Callable[[Order], Coroutine[None, None, None]], budget: Budget
) -> Reply:
    """The function runs in a thread, and its calls in this loop. Raises StopError."""
    question, loop, deadline = order.question, asyncio.get_running_loop(), order.settings.deadline
    assert question
    assert question.arm.function
    if budget.stopped:
        raise StopError(budget.stopped)

    def send(asked: Order) -> str | None:
        with suppress(CancelledError):
            asyncio.run_coroutine_threadsafe(
                fill(replace(asked, ledger=order.ledger)), loop
            ).result()
        return budget.stopped

    packet = own_copy(question.kit, question.packet)
    fetch = partial(bought, settings=order.settings, asks=order.asks, send=send)
    ask, reply = Ask(fetch, order.settings.model, packet), Reply(stop="complete")
    try:
        work = in_a_thread(partial(run_pipeline, question.arm.function, packet, ask))
        reply = await asyncio.wait_for(work, deadline)
    except NotAnsweredError as error:
        if budget.stopped:
            raise StopError(budget.stopped) from None
        fail(reply, error)
    except TimeoutError:
        fail(reply, TimeoutError(f"no answer in {deadline:g} s"))
    budget.charge(reply.cost_usd or Decimal(0), order.ledger)
    reply.packet, reply.request_hash = order.packet, order.request.hash
    return with_its_calls(reply, ask.replies)
