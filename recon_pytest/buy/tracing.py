"""Makes an OpenTelemetry span for each call, if tracing is set up. No prompt or reply is in it."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..core.calls import FAILED_CALLS, Reply
from .settings import Settings

Attributes = dict[str, str | int | float | list[str] | None]


@contextmanager
def span(settings: Settings, ceiling: int) -> Iterator[Callable[[Reply], None]]:
    """Opens the span of one call, and gives a function that adds the reply's details to it."""
    # A program that has set tracing up has imported this module already.
    if "opentelemetry.trace" not in sys.modules:
        yield lambda reply: None
        return
    from opentelemetry import trace

    def add(attributes: Attributes) -> None:
        for name, value in attributes.items():
            if value is not None:
                current.set_attribute(name, value)

    def finish(reply: Reply) -> None:
        add(_of_reply(reply))
        # The error's message is left out, since it may quote the packet.
        if reply.stop in FAILED_CALLS:
            add({"error.type": reply.stop})
            current.set_status(trace.StatusCode.ERROR)

    with trace.get_tracer("recon_pytest").start_as_current_span(
        f"chat {settings.model}",
        kind=trace.SpanKind.CLIENT,
        record_exception=False,
        set_status_on_exception=False,
    ) as current:
        add(_of_request(settings, ceiling))
        yield finish


def _of_request(settings: Settings, ceiling: int) -> Attributes:
    return {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": settings.provider,
        "gen_ai.request.model": settings.model,
        "gen_ai.request.max_tokens": ceiling,
        "gen_ai.request.temperature": settings.temperature,
        "server.address": settings.host,
    }


def _of_reply(reply: Reply) -> Attributes:
    return {
        "gen_ai.response.model": reply.model,
        "gen_ai.response.finish_reasons": [reply.raw_stop] if reply.raw_stop else None,
        "gen_ai.usage.input_tokens": reply.usage.input,
        "gen_ai.usage.output_tokens": reply.usage.output,
        "gen_ai.usage.cache_read.input_tokens": reply.usage.cached,
        "gen_ai.usage.reasoning.output_tokens": reply.usage.reasoning,
    }
