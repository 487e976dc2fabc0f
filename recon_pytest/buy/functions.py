"""Runs a user's function on one packet, and turns what it gives into a reply."""

import asyncio
import os
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from inspect import isawaitable, iscoroutinefunction
from typing import Any, NamedTuple

from pydantic import BaseModel
from pydantic_core import to_json, to_jsonable_python

from ..core.arms.protocol import Answerer
from ..core.calls import FAILED_CALLS, NOT_BOUGHT, Reply, Usage, total
from ..core.kit import Kit
from ..core.layout.packets import own_copy
from ..core.packets import Packet
from .asking import Ask, UnusableReplyError
from .credentials import redacted
from .recording import NotAnsweredError, Recording, Shelf
from .threads import in_a_thread, result_of, shared_loop

LONGEST_ERROR = 500
_REPORTED = ("cost_usd", "model", "usage")
"""The fields of a reply that a function may report beside its answer."""
_SECRET = re.compile("KEY|TOKEN|SECRET|PASSWORD", re.I)


class Answer(NamedTuple):
    """The result of running a user's function on one packet."""

    reply: Reply
    """What the function gave, with what all its calls used and cost."""
    calls: list[Reply]
    other_cost: Decimal
    """What the function says that it spent, beyond the calls that were recorded."""


def answer(kit: Kit, arm: Answerer, packet: Packet, shelf: Shelf) -> Answer:
    """Runs the arm's function on a copy of the packet.

    If the function raises, or needs a call that is not bought, the reply says so.
    """
    copy = own_copy(kit, packet)
    recording = Recording(shelf, copy, is_sealed=arm.is_a_pipeline)
    reply = Reply(stop="complete", packet=packet.id)
    started = time.monotonic()
    try:
        _fill_reply(reply, _call(arm, copy, recording))
    except (NotAnsweredError, UnusableReplyError) as error:
        reply.stop = error.stop
        reply.error = _without_secrets(str(error))
    except (Exception, SystemExit) as error:  # it is the user's code, and may raise anything
        reply.stop = "call-failed"
        reply.error = _without_secrets(f"{type(error).__name__}: {error}")
    # A pipeline is run again on every replay, so its latency is that of its stored calls instead.
    if not arm.is_a_pipeline:
        reply.latency = round(time.monotonic() - started, 3)
    return _with_its_calls(reply, recording.calls, is_a_pipeline=arm.is_a_pipeline)


def _call(arm: Answerer, packet: Packet, recording: Recording) -> object:
    """Calls the arm's function inside the recording, and gives what it returns."""
    function = arm.function
    assert function
    ask = Ask(recording)

    async def ask_async(*arguments: Any, **keywords: Any) -> Any:
        return await asyncio.wrap_future(in_a_thread(lambda: ask(*arguments, **keywords)))

    arguments: dict[str, object] = {}
    if arm.takes_ask:
        arguments["ask"] = ask_async if iscoroutinefunction(function) else ask
    shared_loop()  # it is started here, so that its thread belongs to no recording
    with recording.running():
        returned = function(packet, **arguments)
        if isawaitable(returned):
            returned = result_of(returned)
        if isinstance(returned, Iterator):  # a generator makes its calls as it is read
            returned = list(returned)
        return returned


def _fill_reply(reply: Reply, returned: object) -> None:
    """Puts what a function returned into the reply: its answer, and any cost, model and usage."""
    if isinstance(returned, str):
        reply.text = returned
        return
    # An extracted object is stored whole. A field of it named `model` or `usage` is not a report.
    if isinstance(returned, BaseModel):
        reply.text = returned.model_dump_json(by_alias=False)
        return
    if not isinstance(returned, Iterable):
        raise TypeError(f"it gave {type(returned).__name__}, and not a list of answers")
    fields = dict(returned) if isinstance(returned, Mapping) else {"lines": list(returned)}
    # The cost comes first, since it was spent even if the answer is of no use.
    for name in _REPORTED:
        if name in fields:
            value = to_jsonable_python(fields.pop(name), fallback=_from_numpy)
            # This throwaway reply only checks and converts the one value.
            validated = Reply.model_validate({"stop": "complete", name: value})
            if (validated.cost_usd or 0) < 0:
                raise ValueError("its cost_usd is negative")
            setattr(reply, name, getattr(validated, name))
    reply.text = to_json(fields, fallback=_from_numpy).decode()


def _from_numpy(value: object) -> object:
    """Converts a NumPy number or array to Python's own, so that it can be stored as JSON."""
    if not hasattr(value, "tolist"):
        raise TypeError(f"it gave a {type(value).__name__}, which cannot be stored as JSON")
    return value.tolist()


def _without_secrets(text: str) -> str:
    """Shortens an error's text, and removes the value of every variable that looks secret.

    A user's function may use any API key that is in the environment.
    """
    secrets = [value for name, value in os.environ.items() if _SECRET.search(name)]
    return redacted(text, secrets)[:LONGEST_ERROR]


def _with_its_calls(reply: Reply, calls: list[Reply], is_a_pipeline: bool) -> Answer:
    """Adds the cost and usage of a function's recorded calls to its reply."""
    answered = [call for call in calls if call.stop not in (*FAILED_CALLS, NOT_BOUGHT)]
    # A function's reported cost includes its calls through an SDK, which must not count twice.
    reported_cost = reply.cost_usd or Decimal(0)
    sdk_calls = [call for call in answered if call.exchange]
    sdk_cost = sum(call.cost_usd or Decimal(0) for call in sdk_calls)
    other_cost = max(Decimal(0), reported_cost - sdk_cost)
    # A function that is no pipeline and made no recorded call keeps the cost that it reported.
    if answered or is_a_pipeline:
        cost = total([other_cost, *(call.cost_usd for call in answered)])
        if cost is not None:
            reply.cost_usd = Decimal(cost)
    if answered:
        reply.usage = Usage.sum(call.usage for call in answered)
    if is_a_pipeline:
        reply.latency = round(sum(call.latency or 0 for call in answered), 3)
    return Answer(reply, calls, other_cost)
