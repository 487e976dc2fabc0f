"""A call that a user's SDK makes to a model: what identifies it, and what it could cost."""

import io
import json
import os
import re
from base64 import b64decode
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from types import ModuleType
from typing import Any, Self

from ..core import files
from ..core.calls import Attachment, Exchange, digest
from ..core.models import Json
from ..core.packets import Packet, attachments_of
from .credentials import redacted
from .store import Environment

LONGEST_REPLY = 128_000
"""In tokens. This is reserved for a call that sets no ceiling of its own."""
_PATHS = {
    "chat": re.compile(r".*/completions"),
    "responses": re.compile(r".*/responses"),
    "messages": re.compile(r".*/messages"),
    "embeddings": re.compile(r".*/embeddings"),
    "gemini": re.compile(r".*/models/(?P<model>[^/:]+):(?:streamG|g)enerateContent"),
}
_CEILINGS = ("max_completion_tokens", "max_tokens", "max_output_tokens")
_FILE = re.compile(r"(?:data:[\w/+.-]+;base64,)?([A-Za-z0-9+/_-]{200,}={0,2})")
"""Matches a file in a request: 200 or more characters of base64, perhaps as a data URL."""
_ADDRESS = re.compile(r"https?://[^/?#@]+[^?#@]*")
"""Matches a URL that has no user name, query or fragment, any of which could hold a secret."""


def api_of(path: str) -> str | None:
    for api, pattern in _PATHS.items():
        if pattern.fullmatch(path):
            return api
    return None


@dataclass
class SdkCall:
    """An HTTP request to a model that was intercepted on its way out of an SDK."""

    request: Any
    library: ModuleType
    """httpx or httpx2, whichever the SDK uses."""
    api: str
    """Which API it calls, such as "chat" or "messages": a key of `_PATHS`."""
    model: str
    body: Json

    @classmethod
    def of(cls, request: Any, library: ModuleType) -> Self | None:
        """Reads the call that a request makes. Gives None unless it is to a model's API."""
        api = api_of(request.url.path)
        if not (api and request.method == "POST"):
            return None
        try:
            body = json.loads(request.content)
        except (ValueError, library.RequestNotRead):
            return None
        if not isinstance(body, dict):
            return None
        in_the_path = _PATHS["gemini"].fullmatch(request.url.path)
        model = in_the_path["model"] if in_the_path else body.get("model")
        return cls(request, library, api, model, body) if isinstance(model, str) else None

    @property
    def server(self) -> str:
        return f"{self.request.url.scheme}://{self.request.url.netloc.decode()}"

    @property
    def identity(self) -> str:
        """A digest of the path and the body. The server is left out, as it varies by machine."""
        return digest(self.request.url.path + json.dumps(self.body))

    @cached_property
    def secrets(self) -> set[str]:
        """The API keys and tokens in the request's query and headers."""
        secrets = set(self.request.url.params.get_list("key"))
        for name, value in self.request.headers.items():
            if re.search("auth|key|token", name):
                secrets.add(value.rpartition(" ")[2])  # without a prefix such as "Bearer"
        return secrets - {""}

    @cached_property
    def addresses_in_environment(self) -> Environment:
        """The variables that could have given the SDK this server."""
        address = f"{self.server}{self.request.url.path}/"
        variables: Environment = {}
        for name, value in os.environ.items():
            if _ADDRESS.fullmatch(value) and address.startswith(value.rstrip("/") + "/"):
                variables[name] = value
        return variables

    def environment(self) -> Environment:
        """Gives what a replay must set if it is missing, for the SDK to make this call again."""
        variables = dict(self.addresses_in_environment)
        for name, value in os.environ.items():
            if value in self.secrets:
                variables[name] = None  # an API key's value is never stored
        return variables

    @cached_property
    def _body_and_files(self) -> tuple[Json, list[str]]:
        """The body with a digest in place of each file, and those files in base64."""
        encoded_files = []

        def without_files(value: Any) -> Any:
            if isinstance(value, dict):
                return {name: without_files(inner) for name, inner in value.items()}
            if isinstance(value, list):
                return [without_files(inner) for inner in value]
            if not isinstance(value, str):
                return value
            if file := _FILE.fullmatch(value):
                encoded_files.append(file[1])
                return f"[encoded data {digest(value)}]"
            return redacted(value, self.secrets)

        return without_files(self.body), encoded_files

    def lacks_the_files_of(self, packet: Packet) -> bool:
        """Whether the call sends the placeholder text of a PDF or an image, and no file."""
        if not attachments_of(packet):
            return False
        _, encoded_files = self._body_and_files
        if encoded_files:
            return False
        as_written = json.dumps(packet.text)[1:-1]  # escaped as in JSON, without the quotes
        return as_written in json.dumps(self.body)

    def exchange(self) -> Exchange:
        path = redacted(self.request.url.path, self.secrets)
        body, _ = self._body_and_files
        return Exchange(server=self.server, path=path, request=body)

    def text_bytes_and_attachments(self) -> tuple[int, list[Attachment]]:
        """Gives the size of the call's text in bytes, and the PDFs and images that it sends."""
        body, encoded_files = self._body_and_files
        size = len(json.dumps(body, ensure_ascii=False).encode())
        attachments = []
        for encoded in encoded_files:
            if attachment := _attachment(encoded):
                attachments.append(attachment)
            else:
                size += len(encoded)
        return size, attachments

    def ceiling(self) -> int | None:
        """Gives the most tokens that the call allows in a reply, if it sets a limit."""
        if self.api == "embeddings":  # an embedding has no output tokens to pay for
            return 0
        gemini = self.body.get("generationConfig") or {}
        for tokens in (*map(self.body.get, _CEILINGS), gemini.get("maxOutputTokens")):
            if isinstance(tokens, int):
                return tokens
        return None

    def replies_asked_for(self) -> int:
        gemini = self.body.get("generationConfig") or {}
        return int(self.body.get("n") or gemini.get("candidateCount") or 1)

    @property
    def lacks_usage(self) -> bool:
        """Whether this is a streamed chat that does not ask for its counts of tokens."""
        asks = (self.body.get("stream_options") or {}).get("include_usage")
        return self.api == "chat" and bool(self.body.get("stream")) and not asks

    def to_send(self, ceiling: int | None, chat_ceiling_name: str) -> Any:
        """Gives the request to send, changed where the caps need it.

        A stream is made to report its usage, and `ceiling`, if given, limits the reply.
        """
        body = dict(self.body)
        if self.lacks_usage:
            body["stream_options"] = {**(body.get("stream_options") or {}), "include_usage": True}
        if ceiling and self.api == "gemini":
            config = body.get("generationConfig") or {}
            body["generationConfig"] = {**config, "maxOutputTokens": ceiling}
        elif ceiling:
            body["max_output_tokens" if self.api == "responses" else chat_ceiling_name] = ceiling
        if body == self.body:
            return self.request
        headers = self.request.headers.copy()
        headers.pop("content-length", None)
        return self.library.Request(
            "POST", self.request.url, headers=headers, json=body, extensions=self.request.extensions
        )

    def response(self, text: str) -> Any:
        """Makes the response that the SDK is given, both when it buys and when it replays."""
        is_a_stream = not text.lstrip().startswith(("{", "["))
        content = text.encode()
        if is_a_stream and self.lacks_usage:
            # `to_send` asked for the usage and the SDK did not, so take that event out again.
            events = re.split(rb"(?<=\n\n)|(?<=\r\n\r\n)", content)  # after each blank line
            content = b"".join(event for event in events if not _is_only_usage(event))
        headers = {"content-type": "text/event-stream" if is_a_stream else "application/json"}
        return self.library.Response(200, headers=headers, stream=self.library.ByteStream(content))


def _is_only_usage(event: bytes) -> bool:
    """Whether a stream's event holds only usage.

    Code that did not ask for such an event would fail on its empty `choices`.
    """
    with suppress(ValueError, AttributeError):
        fields = json.loads(event.partition(b"data:")[2])
        return bool(fields.get("usage")) and not fields.get("choices")
    return False


def _attachment(encoded: str) -> Attachment | None:
    """Decodes a PDF or an image from base64. Gives None for any other data."""
    import pypdfium2
    from PIL import Image

    with suppress(ValueError, OSError, pypdfium2.PdfiumError):
        # This takes URL-safe base64 too, and base64 whose padding is missing.
        content = b64decode(encoded.replace("-", "+").replace("_", "/") + "==")
        if not content.startswith(b"%PDF"):
            Image.open(io.BytesIO(content))
            return Attachment("image", content)
        with files.PDFIUM, pypdfium2.PdfDocument(content) as pdf:
            characters = sum(page.get_textpage().count_chars() for page in pdf)
            return Attachment("application/pdf", content, len(pdf), characters)
    return None
