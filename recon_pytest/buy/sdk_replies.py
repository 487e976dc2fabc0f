"""Reads the response to an SDK's call: its text, its tool calls, and what it used."""

import json
from collections.abc import Iterator
from contextlib import suppress

from ..core.calls import Reply, Usage
from ..core.models import Json
from .prices import Price
from .providers import PROVIDERS, Received, event_in
from .receipts import error_text


def events_in(response: str) -> Iterator[Json]:
    """Gives the events of a stream, or else the whole body as one."""
    if response.lstrip().startswith(("{", "[")):
        body = json.loads(response)
        if isinstance(body, list):
            yield from body
        else:
            yield body
        return
    for line in response.encode().split(b"\n"):
        with suppress(ValueError):  # a stream that was cut ends in half an event
            if event := event_in(line):
                yield event


def reply_to(api: str, response: str, price: Price) -> Reply:
    """Makes the reply to store from a response. An unfinished response is a failed call."""
    received = Received()
    try:
        usage = _READERS[api](events_in(response), received)
    except (ValueError, TypeError, AttributeError):
        return Reply(stop="call-failed", error="the response is not in its API's format")
    if received.error:
        return Reply(stop="error-after-200", error=error_text(received.error))
    if not received.raw_stop:
        return Reply(stop="no-finish", error="the response has no finish reason")
    # An unknown reason for stopping, such as a tool call, counts as complete. The pipeline decides
    # what it means.
    stop = "complete" if received.stop == "unknown-stop" else received.stop
    cost = price.cost(usage) if received.billed is None else received.billed
    return Reply(
        model=received.model,
        stop=stop,
        raw_stop=received.raw_stop,
        usage=usage,
        cost_usd=cost,
        text=received.text,
    )


def _read_chat(events: Iterator[Json], received: Received) -> Usage:
    for event in events:
        PROVIDERS["openai"].feed(event, received)
    return PROVIDERS["openai"].usage(received.usage)


def _read_messages(events: Iterator[Json], received: Received) -> Usage:
    for event in events:
        PROVIDERS["anthropic"].feed(event, received)
    return PROVIDERS["anthropic"].usage(received.usage)


def _read_embeddings(events: Iterator[Json], received: Received) -> Usage:
    for event in events:
        received.note(event)
        received.error = event.get("error")
        received.raw_stop = "stop" if event.get("data") else None
    return Usage(input=received.usage.get("prompt_tokens"), output=0)


def _read_responses(events: Iterator[Json], received: Received) -> Usage:
    for event in events:
        response = event.get("response") or event
        received.error = received.error or response.get("error")
        if event.get("type") == "error":
            received.error = event
        if response.get("status") in ("completed", "incomplete") and "output" in response:
            received.note(response)
            received.raw_stop = response["status"]
            for item in response["output"]:
                received.parts += [part.get("text", "") for part in item.get("content") or ()]
    reported = received.usage
    return Usage(
        input=reported.get("input_tokens"),
        output=reported.get("output_tokens"),
        cached=(reported.get("input_tokens_details") or {}).get("cached_tokens"),
        cache_written=(reported.get("input_tokens_details") or {}).get("cache_write_tokens"),
        reasoning=(reported.get("output_tokens_details") or {}).get("reasoning_tokens"),
    )


def _read_gemini(events: Iterator[Json], received: Received) -> Usage:
    reported: Json = {}
    for event in events:
        reported |= event.get("usageMetadata") or {}
        received.model = event.get("modelVersion") or received.model
        received.error = event.get("error") or received.error
        blocked = (event.get("promptFeedback") or {}).get("blockReason")
        received.raw_stop = blocked or received.raw_stop
        if candidates := event.get("candidates"):
            candidate = candidates[0]
            received.raw_stop = candidate.get("finishReason") or received.raw_stop
            for part in (candidate.get("content") or {}).get("parts") or ():
                received.parts.append(part.get("text", ""))
    if "promptTokenCount" not in reported:
        return Usage()
    thoughts = reported.get("thoughtsTokenCount")
    return Usage(
        input=reported["promptTokenCount"],
        output=reported.get("candidatesTokenCount", 0) + (thoughts or 0),
        cached=reported.get("cachedContentTokenCount"),
        reasoning=thoughts,
    )


_READERS = {
    "chat": _read_chat,
    "messages": _read_messages,
    "embeddings": _read_embeddings,
    "responses": _read_responses,
    "gemini": _read_gemini,
}
