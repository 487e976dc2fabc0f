"""Turns what a server sent, live or in a batch file, into the reply that is stored."""

import json
import re
from typing import Any

from ..core.calls import Reply
from .prices import Price
from .providers import Provider, Received
from .settings import Settings

_WORD = re.compile(r"[^\W\d_]+|\d{1,3}")


def price_of(settings: Settings, *, batch: bool = False) -> Price:
    return Price(settings.model, settings.rate, None if settings.loopback else settings.url, batch)


def was_cut(prompt: str, tokens: int | None) -> bool:
    """Whether the server counted too few tokens to have read the whole prompt.

    No tokeniser spends less than about a token a word. A server that trims a prompt to its context
    reports a power of two, or a few tokens less.
    """
    if not tokens:
        return False
    at_context_size = tokens > 2000 and (1 << (tokens - 1).bit_length()) - tokens <= 1
    return tokens < 0.8 * len(_WORD.findall(prompt)) or (
        at_context_size and tokens < len(prompt) / 3
    )


def error_text(error: Any) -> str:
    message = error.get("message") if isinstance(error, dict) else None
    return (
        message
        if isinstance(message, str)
        else error
        if isinstance(error, str)
        else json.dumps(error)
    )


def reply_from(provider: Provider, received: Received, price: Price, whole_prompt: str) -> Reply:
    usage, stop = provider.usage(received.usage), received.stop
    if stop in ("complete", "truncated") and was_cut(whole_prompt, usage.input):
        stop = "prompt-cut"
    return Reply(
        model=received.model,
        stop=stop,
        raw_stop=received.raw_stop,
        error=error_text(received.error) if received.error else None,
        usage=usage,
        cost_usd=price.cost(usage) if received.billed is None else received.billed,
        text=received.text,
    )
