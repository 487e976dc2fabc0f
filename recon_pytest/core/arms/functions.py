"""Turns what a user's function gives into a reply that can be frozen."""

import asyncio
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from inspect import iscoroutinefunction, signature
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_json, to_jsonable_python

from ..calls import Reply, Usage, total
from ..packets import Packet
from .asking import Ask, UnusableReplyError

_REPORTED = ("cost_usd", "model", "usage")


_SECRET, SHORTEST_SECRET = re.compile("KEY|TOKEN|SECRET|PASSWORD", re.I), 8


def _plain(value: object) -> object:
    """As NumPy's numbers and arrays give themselves."""
    if not hasattr(value, "tolist"):
        raise TypeError(f"it gave a {type(value).__name__}, which cannot be stored as JSON")
    return value.tolist()


def fill(reply: Reply, given: object) -> None:
    """The cost comes first, since it was spent even if the answer is of no use."""
    if isinstance(given, str):
        reply.text = given
        return
    if isinstance(given, BaseModel):  # what was extracted, whose fields may have any names
        reply.text = given.model_dump_json(by_alias=False)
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


def _without_secrets(text: str) -> str:
    """A user's function may use any key that is in the environment."""
    for name, value in os.environ.items():
        if _SECRET.search(name) and len(value) >= SHORTEST_SECRET:
            text = text.replace(value, "[redacted]")
    return text


def fail(reply: Reply, error: BaseException) -> None:
    reply.stop = error.stop if isinstance(error, UnusableReplyError) else "call-failed"
    reply.error = _without_secrets(f"{type(error).__name__}: {error}")


def takes_ask(function: Callable[..., object]) -> bool:
    with suppress(ValueError):  # a built-in has no signature
        return "ask" in signature(function).parameters
    return False


def run_pipeline(function: Callable[..., Any], packet: Packet, ask: Ask) -> Reply:
    """Its cost is only what the function itself reports. Raises NotAnsweredError."""
    reply = Reply(stop="complete")

    async def awaited(*arguments: Any, **named: Any) -> Any:
        return await asyncio.to_thread(ask, *arguments, **named)

    try:
        if iscoroutinefunction(function):
            fill(reply, asyncio.run(function(packet, ask=awaited)))
        else:
            fill(reply, function(packet, ask=ask))
    except Exception as error:  # it is the user's code, and may raise anything
        fail(reply, error)
    if ask.unanswered:
        raise ask.unanswered
    return reply


def with_its_calls(reply: Reply, calls: Sequence[Reply]) -> Reply:
    """A pipeline's reply, with what its calls used and cost."""
    cost = total([reply.cost_usd or Decimal(0), *(each.cost_usd for each in calls)])
    latency = sum(each.latency or 0 for each in calls)
    used = {"usage": Usage.sum(each.usage for each in calls), "latency": round(latency, 3)}
    return reply.model_copy(update={"cost_usd": cost, **used})
