"""Turns what a server sent, live or in a batch file, into the reply that is stored."""

import json
import re
from decimal import Decimal
from functools import cache

from ..core.calls import Reply
from .prices import Price
from .providers import Provider, Received
from .settings import Settings

_WORD = re.compile(r"[^\W\d_]+|\d{1,3}")
"""Matches a run of letters, or up to three digits. Each takes about one token or more."""


def price_of(settings: Settings, *, batch: bool = False) -> Price:
    rate = settings.rates.get(settings.model) or settings.rate
    return _price(
        settings.model, tuple(rate) if rate else None, settings.url, settings.loopback, batch
    )


@cache  # looking a model up in the price list is slow
def _price(
    model: str, rate: tuple[Decimal, ...] | None, url: str, is_local: bool, batch: bool
) -> Price:
    if is_local:  # a server on this machine has no price list, so the model's name alone is used
        return Price(model, rate, batch=batch, is_local=True)
    return Price(model, rate, url=url, batch=batch)


def was_cut(prompt: str, tokens: int | None) -> bool:
    """Whether the server counted too few tokens to have read the whole prompt.

    No tokeniser uses much less than one token for each word, so a count under 80% of the words
    means that some were dropped.
    """
    return tokens is not None and 0 < tokens < 0.8 * len(_WORD.findall(prompt))


def error_text(error: object) -> str:
    message = error.get("message") if isinstance(error, dict) else error
    return message if isinstance(message, str) else json.dumps(error)


def reply_from(provider: Provider, received: Received, price: Price, whole_prompt: str) -> Reply:
    usage = provider.usage(received.usage)
    stop = received.stop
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
