"""The two wire formats: what to send, and how to read what comes back."""

import json
import re
from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Protocol
from urllib.parse import urlsplit

from ..core.calls import Attachment, Request, Usage
from ..core.models import Json
from .settings import AZURE, Settings

STOPS = {
    "stop": "complete",
    "end_turn": "complete",
    "stop_sequence": "complete",
    "length": "truncated",
    "max_tokens": "truncated",
    "model_context_window_exceeded": "truncated",
    "content_filter": "refused",
    "refusal": "refused",
    "error": "error-after-200",
    "abort": "error-after-200",
    "aborted": "error-after-200",
    "repetition": "error-after-200",
    "insufficient_system_resource": "error-after-200",
    "schema_enforcement_failed": "error-after-200",
}
"""What each server's reason for stopping is called here."""

GEMINI = ("generativelanguage.googleapis.com", "aiplatform.googleapis.com")
_EXPLICIT = {"mode": "explicit"}
_NO_COMPRESSION = {"id": "context-compression", "enabled": False}


@dataclass
class Received:
    """A reply as it builds up, from a stream's events or from one whole body."""

    parts: list[str] = field(default_factory=list)
    raw_stop: str | None = None
    refused: bool = False
    model: str | None = None
    usage: Json = field(default_factory=dict)
    error: object = None

    @property
    def stop(self) -> str:
        if self.error:
            return "error-after-200"
        if self.refused:
            return "refused"
        if not self.raw_stop:
            return "no-finish"
        return STOPS.get(self.raw_stop, "unknown-stop")

    @property
    def text(self) -> str:
        # A character such as an emoji can arrive as the two halves of a surrogate pair, in separate
        # events. Encoding as UTF-16 and decoding again joins the halves into one character.
        return "".join(self.parts).encode("utf-16", "surrogatepass").decode("utf-16", "replace")

    @property
    def billed(self) -> Decimal | None:
        """What the server says that the call cost, if it says.

        A reseller such as OpenRouter can call a provider with the user's own API key ("byok").
        Then `cost` is only the reseller's fee, and the provider's charge is reported apart.
        """
        charges = [self.usage.get("cost")]
        if self.usage.get("is_byok"):
            charges.append((self.usage.get("cost_details") or {}).get("upstream_inference_cost"))
        if all(isinstance(charge, int | float) and charge >= 0 for charge in charges):
            return sum((Decimal(str(charge)) for charge in charges), Decimal(0))
        return None

    def note(self, message: Json) -> None:
        """Takes the model and the usage from a message. Later counts replace earlier ones."""
        self.model = message.get("model") or self.model
        for name, value in (message.get("usage") or {}).items():
            if isinstance(value, int | float | dict):
                self.usage[name] = value


def event_in(line: bytes | bytearray) -> Json | None:
    """Gives the event on one line of a stream, if it has one."""
    if not line.startswith(b"data:"):
        return None
    data = line.removeprefix(b"data:").strip()
    if not data or data == b"[DONE]":
        return None
    event: Json = json.loads(data)
    return event


class Provider(Protocol):
    """A wire format. `feed` adds one event of a stream, or one whole body, to `received`."""

    path: str
    streaming: Json
    """The fields that a request needs for its reply to be streamed."""

    def headers(self, settings: Settings, api_key: str) -> dict[str, str]: ...
    def body(self, settings: Settings, request: Request, ceiling: int) -> Json: ...
    def feed(self, event: Json, received: Received) -> None: ...
    def usage(self, reported: Json) -> Usage: ...


def _without_empty(**fields: object) -> Json:
    return {name: value for name, value in fields.items() if value not in (None, {})}


def _gpt_version(model: str) -> tuple[int, int]:
    """Gives (5, 6) for a name such as gpt-5.6-luna, and (0, 0) for a model that is no GPT."""
    version = re.match(r"(?:ft:)?gpt-(\d+)(?:\.(\d+))?", model)
    return (int(version[1]), int(version[2] or 0)) if version else (0, 0)


def _content(request: Request, block: Callable[[Attachment, str], Json]) -> str | list[Json]:
    """Gives the user's message: plain text or, if it has files, a list of blocks.

    `block` makes the provider's block for a file, from the file and its content in base64.
    """
    if not request.attachments:
        return request.user
    blocks: list[Json] = []
    for attachment in request.attachments:
        if attachment.name:
            blocks.append({"type": "text", "text": f"The document {attachment.name}:"})
        blocks.append(block(attachment, b64encode(attachment.content).decode()))
    return [*blocks, {"type": "text", "text": request.user}]


class OpenAI:
    path = "/chat/completions"
    streaming: Json = {"stream": True, "stream_options": {"include_usage": True}}

    def headers(self, settings: Settings, api_key: str) -> dict[str, str]:
        # Azure takes an API key in a header of its own, but a token from a command as a bearer.
        if settings.host.endswith(AZURE) and not settings.key_command:
            return {"api-key": api_key}
        return {"authorization": f"Bearer {api_key}"} if api_key else {}

    def body(self, settings: Settings, request: Request, ceiling: int) -> Json:
        system: str | list[Json] = request.system
        cache_options = None
        if settings.host.endswith("api.openai.com") and _gpt_version(settings.model) >= (5, 6):
            # By default these models cache the whole request. Each packet differs, so every call
            # would pay to write to the cache, and none would read from it. Cache only the system
            # prompt, which all the calls share.
            system = [{"type": "text", "text": system, "prompt_cache_breakpoint": _EXPLICIT}]
            cache_options = _EXPLICIT
        file_block = self._gemini_file_block if settings.host.endswith(GEMINI) else self._file_block
        body = _without_empty(
            model=settings.model,
            prompt_cache_options=cache_options,
            messages=[
                {"role": "system", "content": system},
                {"role": "user", "content": _content(request, file_block)},
            ],
            response_format=self._response_format(settings, request),
            temperature=settings.temperature,
            reasoning_effort=settings.effort,
        )
        # By default OpenRouter cuts out the middle of a long prompt, and may choose a provider that
        # ignores some of the parameters.
        if settings.host.endswith("openrouter.ai"):
            body |= {"provider": {"require_parameters": True}, "plugins": [_NO_COMPRESSION]}
        if settings.is_first_party:  # a project that has logging on would keep the packets
            body["store"] = False
        return body | settings.extra_body | {settings.ceiling_name: ceiling}

    def _response_format(self, settings: Settings, request: Request) -> Json | None:
        if not request.schema or settings.structure == "off":
            return None
        if settings.structure == "json":
            return {"type": "json_object"}
        schema = {"name": "reply", "strict": True, "schema": request.schema}
        return {"type": "json_schema", "json_schema": schema}

    def _gemini_file_block(self, attachment: Attachment, encoded: str) -> Json:
        """Gives a file's block for Gemini, which takes even a PDF only as an image's URL."""
        url = f"data:{attachment.media_type};base64,{encoded}"
        return {"type": "image_url", "image_url": {"url": url}}

    def _file_block(self, attachment: Attachment, encoded: str) -> Json:
        url = f"data:{attachment.media_type};base64,{encoded}"
        if attachment.is_pdf:
            # The file's real name is not sent, since it might give away the right answer.
            return {"type": "file", "file": {"filename": "packet.pdf", "file_data": url}}
        return {"type": "image_url", "image_url": {"url": url, "detail": "high"}}

    def feed(self, event: Json, received: Received) -> None:
        received.note(event)
        received.error = event.get("error") or received.error
        if not event.get("choices"):
            return
        choice = event["choices"][0]
        message = choice.get("delta") or choice.get("message") or {}
        content = message.get("content") or message.get("refusal") or ""
        if isinstance(content, str):
            received.parts.append(content)
        else:
            received.parts += [part.get("text", "") for part in content]
        received.refused |= bool(message.get("refusal"))
        received.raw_stop = choice.get("finish_reason") or received.raw_stop

    def usage(self, reported: Json) -> Usage:
        prompt = reported.get("prompt_tokens_details") or {}
        usage = Usage(
            input=reported.get("prompt_tokens"),
            output=reported.get("completion_tokens"),
            cached=prompt.get("cached_tokens", reported.get("prompt_cache_hit_tokens")),
            cache_written=prompt.get("cache_write_tokens"),
            reasoning=(reported.get("completion_tokens_details") or {}).get("reasoning_tokens"),
        )
        # Gemini and xAI bill thinking, but leave it out of `completion_tokens`. When there are more
        # thinking tokens than output tokens, the thinking was plainly left out, so it is added.
        thinking = usage.reasoning or 0
        if usage.output is not None and thinking > usage.output:
            usage.output += thinking
        # The total also reveals uncounted thinking: every token that is not input is output.
        if usage.input is not None and reported.get("total_tokens"):
            usage.output = max(usage.output or 0, int(reported["total_tokens"]) - usage.input)
        return usage


class Anthropic:
    path = "/v1/messages"
    streaming: Json = {"stream": True}

    def headers(self, settings: Settings, api_key: str) -> dict[str, str]:
        # The current version of the API rejects any temperature, so use the older one to send it.
        version = "2026-10-21" if settings.temperature is None else "2023-06-01"
        auth = (
            {"authorization": f"Bearer {api_key}"}
            if settings.key_command
            else {"x-api-key": api_key}
        )
        return auth | {"anthropic-version": version}

    def body(self, settings: Settings, request: Request, ceiling: int) -> Json:
        schema = None
        if request.schema and settings.structure == "schema":
            schema = {"type": "json_schema", "schema": request.schema}
        body = _without_empty(
            model=settings.model,
            max_tokens=ceiling,
            system=[
                {"type": "text", "text": request.system, "cache_control": {"type": "ephemeral"}}
            ],
            messages=[{"role": "user", "content": _content(request, self._file_block)}],
            output_config=_without_empty(format=schema, effort=settings.effort),
            temperature=settings.temperature,
        )
        return body | settings.extra_body

    def _file_block(self, attachment: Attachment, encoded: str) -> Json:
        source = {"type": "base64", "media_type": attachment.media_type, "data": encoded}
        return {"type": "document" if attachment.is_pdf else "image", "source": source}

    def feed(self, event: Json, received: Received) -> None:
        message = event.get("message") or event
        delta = event.get("delta") or {}
        received.note(message)
        received.error = event.get("error") or received.error
        # Text comes in the blocks of a whole message or, in a stream, in a new block or a delta.
        whole_blocks = message.get("content") or ()
        new_block = event.get("content_block") or {}
        for block in (*whole_blocks, new_block, delta):
            if block.get("type") in ("text", "text_delta"):
                received.parts.append(block.get("text") or "")
        stop_reason = delta.get("stop_reason") or message.get("stop_reason")
        received.raw_stop = stop_reason or received.raw_stop

    def usage(self, reported: Json) -> Usage:
        """Adds up the input tokens, since `input_tokens` here leaves out those of the cache."""
        fresh = reported.get("input_tokens")
        read = reported.get("cache_read_input_tokens")
        written = reported.get("cache_creation_input_tokens")
        return Usage(
            input=None if fresh is None else fresh + (read or 0) + (written or 0),
            output=reported.get("output_tokens"),
            cached=read,
            cache_written=written,
            reasoning=(reported.get("output_tokens_details") or {}).get("thinking_tokens"),
        )


PROVIDERS: dict[str, Provider] = {"openai": OpenAI(), "anthropic": Anthropic()}


def endpoint(settings: Settings) -> str:
    """Gives the URL to post to. The base URL may lack /v1, or may be the whole endpoint."""
    parts = urlsplit(settings.url)
    path = PROVIDERS[settings.provider].path
    base = parts.path.rstrip("/").removesuffix(path)
    # Anthropic's path has /v1 in it already. OpenAI's gets it if the base URL has no path at all.
    if path.startswith("/v1"):
        base = base.removesuffix("/v1")
    elif not base:
        base = "/v1"
    if settings.host.endswith(AZURE) and base in ("/v1", "/openai"):
        base = "/openai/v1"
    return parts._replace(path=base + path).geturl()
