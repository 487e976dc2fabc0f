"""A stored call as a person reads it: who said what, and what it cost."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from ..core.calls import Reply
from ..core.models import Json
from ..core.text import dollars
from .sdk_replies import events_in

# The names that the various APIs give to a request's system prompt, and to its messages.
_INSTRUCTIONS = ("system", "instructions", "systemInstruction")
_MESSAGES = ("messages", "input", "contents", "prompt")
_TOOL_CALLS = ("tool_use", "function_call")
"""The values of `type` for a block that calls a tool."""


class Turn(NamedTuple):
    speaker: str
    text: str


class ShownCall(NamedTuple):
    heading: str
    turns: list[Turn]


def shown(reply: Reply, caller: str, system_prompt: str = "") -> ShownCall:
    """Turns a stored reply into a heading and the turns of its conversation.

    `system_prompt` is the run's, and is shown if the reply does not hold its own.
    """
    details = [f"{caller}: {reply.model}" if reply.model else caller, reply.stop]
    if reply.usage.input is not None and reply.usage.output is not None:
        details.append(f"{reply.usage.input:,} tokens in and {reply.usage.output:,} out")
    if reply.cost_usd is not None:
        details.append(dollars(reply.cost_usd))
    if reply.latency is not None:
        details.append(f"{reply.latency:g} s")

    if reply.exchange:
        turns = list(_turns_sent(reply.exchange.request))
    else:
        system = reply.configuration.prompt if reply.configuration else system_prompt
        turns = [Turn("system", system), Turn("user", reply.prompt)]
    turns += [Turn("failed attempt", error) for error in reply.retries]
    turns.append(Turn("reply", reply.text))
    if reply.exchange:
        turns += [Turn("tool call", call) for call in _tool_calls(reply.exchange.response)]
    turns.append(Turn("error", reply.error or ""))
    return ShownCall(", ".join(details), [turn for turn in turns if turn.text])


def _turns_sent(request: Json) -> Iterator[Turn]:
    for name in _INSTRUCTIONS:
        yield Turn("system", _text_of(request.get(name)))
    if request.get("tools"):
        yield Turn("tools", _text_of(request["tools"]))
    for name in _MESSAGES:
        messages = request.get(name) or []
        if not isinstance(messages, list):
            messages = [messages]
        for message in messages:
            speaker = "user"
            if isinstance(message, dict):
                speaker = message.get("role") or message.get("type") or speaker
            yield Turn(speaker, _text_of(message))


def _text_of(content: Any) -> str:
    """Gives a message's words. A part that has none, such as a tool's call, is shown as JSON."""
    if content is None or isinstance(content, str):
        return content or ""
    if isinstance(content, list):
        texts = [_text_of(part) for part in content]
        return "\n".join(text for text in texts if text)
    if isinstance(content, dict):
        parts = [content.get(name) for name in ("text", "content", "parts", "tool_calls")]
        if any(parts):
            return _text_of(parts)
    return json.dumps(content, ensure_ascii=False)


def _tool_calls(response: str) -> list[str]:
    """Gives each tool's name with its arguments, which a stream sends in pieces."""
    calls: dict[object, str] = {}
    with suppress(ValueError):  # a response that is not JSON has none
        for event in events_in(response):
            for index, piece in _pieces_of_tool_calls(event):
                calls[index] = calls.get(index, "") + piece
    return list(calls.values())


def _pieces_of_tool_calls(event: Json) -> Iterator[tuple[object, str]]:
    """Gives each piece of a tool call in an event, as the call's index and the piece's text."""
    # OpenAI's chat format.
    for choice in event.get("choices") or ():
        message = choice.get("delta") or choice.get("message") or {}
        for position, call in enumerate(message.get("tool_calls") or ()):
            yield call.get("index", position), _name_and_arguments(call.get("function") or {})

    # Whole calls, in Anthropic's format, the Responses API's or Gemini's.
    blocks = [*(event.get("content") or ()), *(event.get("output") or ())]
    if event.get("type") == "response.completed":
        blocks = event["response"].get("output") or []
    for candidate in event.get("candidates") or ():
        blocks += (candidate.get("content") or {}).get("parts") or ()
    for position, block in enumerate(blocks):
        if block.get("type") in _TOOL_CALLS or "functionCall" in block:
            yield position, _name_and_arguments(block.get("functionCall") or block)

    # Anthropic's stream.
    if (event.get("content_block") or {}).get("type") in _TOOL_CALLS:
        yield event.get("index"), _name_and_arguments(event["content_block"])
    delta = event.get("delta")
    if isinstance(delta, dict) and "partial_json" in delta:
        yield event.get("index"), delta["partial_json"]


def _name_and_arguments(call: Json) -> str:
    """Gives a tool's name and its arguments as text. A piece of a stream may lack either."""
    name = f"{call['name']} " if call.get("name") else ""
    arguments = call.get("arguments") or call.get("input") or call.get("args") or ""
    return name + (arguments if isinstance(arguments, str) else json.dumps(arguments))
