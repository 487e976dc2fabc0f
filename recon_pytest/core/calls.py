"""One call to a model: the request, and the reply as it is stored."""

import hashlib
import json
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

from pydantic import Field

from .models import Json, Model


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Request:
    """The fixed part comes first, so that a provider can cache it."""

    system: str
    parts: dict[str, str]
    schema: Json

    @property
    def user(self) -> str:
        return "\n\n".join(self.parts.values())

    @property
    def hash(self) -> str:
        return digest(json.dumps([self.system, self.user, self.schema]))


def object_schema(properties: Json) -> Json:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def lowered(mapping: Json) -> Json:
    return {key.strip().lower(): value for key, value in mapping.items()}


class Usage(Model):
    """Tokens. `input` includes the cached ones and `output` the reasoning. None is unreported."""

    input: int | None = None
    output: int | None = None
    cached: int | None = None
    cache_written: int | None = None
    reasoning: int | None = None


class Reply(Model):
    format: Literal[1] = 1
    packet: str = ""
    request_hash: str = ""
    model: str | None = None
    """As the server named it."""
    stop: str
    raw_stop: str | None = None
    error: str | None = None
    usage: Usage = Field(default_factory=Usage)
    latency: float | None = None
    cost_usd: Decimal | None = None
    text: str = ""
    retries: list[str] = Field(default_factory=list)
    """What went wrong in each attempt of this call before the last."""
    reused_from: str | None = None
    """The earlier run that bought it, if this run had the same request."""
    prompt: str = ""
    """What was sent after the manifest's fixed prompt."""
