"""One call to a model: the request, and the reply as it is stored."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Literal, TypeVar

from pydantic import Field

from .models import Json, Model


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Attachment:
    """A PDF or an image."""

    media_type: str
    content: bytes = field(repr=False)
    pages: int = 1
    characters: int = 0
    """Of a PDF's text layer, which is billed besides a picture of each page."""
    name: str = ""
    """Which document it is, in a packet that has several."""

    @property
    def is_pdf(self) -> bool:
        return self.media_type == "application/pdf"

    @property
    def suffix(self) -> str:
        return f".{self.media_type.partition('/')[2]}"


@dataclass(frozen=True)
class Request:
    """The fixed part comes first, so that a provider can cache it."""

    system: str
    parts: dict[str, str]
    schema: Json
    notes: tuple[int, ...] | None = None
    """The numbers of the notes that it shows, if it shows them one by one."""
    attachments: tuple[Attachment, ...] = ()

    @property
    def user(self) -> str:
        return "\n\n".join(self.parts.values())

    @property
    def hash(self) -> str:
        attached = [hashlib.sha256(file.content).hexdigest() for file in self.attachments]
        return digest(json.dumps([self.system, self.user, self.schema, *attached]))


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

    @classmethod
    def sum(cls, usages: Iterable["Usage"]) -> "Usage":
        parts = list(usages)
        return cls(
            **{name: total(getattr(each, name) for each in parts) for name in cls.model_fields}
        )


class Configuration(Model):
    """All that decides what a recorded arm answers, apart from the packets."""

    arm: str
    origin: str
    provider: str
    server: str | None = None
    """Its address, if the run was bought live. Format 1 names only the host, in `origin`."""
    model: str
    max_tokens: int
    temperature: float | None = None
    effort: str | None = None
    structured: str = "schema"
    extras: str | None = None
    """A digest of any extra headers and body fields, which may hold secrets."""
    version: str | None = None
    """Of a user's function whose answers are stored."""
    code: str | None = None
    """For such a function with `depends`: a digest of those patterns and of its source."""
    allowance: Decimal | None = None
    inject: str | None = None
    prompt: str

    @classmethod
    def of_answers(
        cls, arm: str, origin: str, version: str | None, allowance: Decimal | None = None
    ) -> "Configuration":
        """Of a function or an import, which has no prompt and no model of ours."""
        return Configuration(
            arm=arm,
            origin=origin,
            provider="none",
            model=origin if version is None else f"{arm} version {version}",
            max_tokens=0,
            version=version,
            allowance=allowance,
            prompt="",
        )

    def differences(self, other: "Configuration") -> list[str]:
        """What changed from this configuration to the other."""
        skipped = ["prompt", "code", "origin" if self.server and other.server else "server"]
        changes = []
        for name in Configuration.model_fields:
            ours, theirs = getattr(self, name), getattr(other, name)
            if name not in skipped and ours != theirs:
                changes.append(f"{name.replace('max_tokens', 'ceiling')}: {ours} -> {theirs}")
        if self.code != other.code:
            changes.append("its code or its `depends` changed")
        if self.prompt != other.prompt:
            changes.append("prompt")
        return changes

    def unlike(self, wanted: Json) -> list[str]:
        """The settings in `wanted` that it was not bought with. A function has none."""
        return [
            f"{name}: {getattr(self, name)} -> {value}"
            for name, value in wanted.items()
            if getattr(self, name) != value and self.provider != "none"
        ]


FAILED_CALLS = ("call-failed", "timed-out", "error-after-200", "no-finish")
"""Stops that are bought again. The others are: complete, truncated, refused, prompt-cut and
unknown-stop.
"""

NOT_BOUGHT = "not-bought"
NOT_RECORDABLE = "not-recordable"
"""A pipeline reached the network in a way that cannot be frozen."""


class Exchange(Model):
    """The bodies of an HTTP call. No header is kept, and nor is the address's query."""

    server: str
    path: str
    request: Json
    """Each file in it is replaced by its digest."""
    response: str = ""


class Reply(Model):
    """One row of a store: a packet's answer, or one call that a pipeline or a judge made."""

    format: Literal[2] = 2
    packet: str = ""
    key: str | None = None
    """What a pipeline's or a judge's call is found by. A packet's answer has none."""
    judged: str | None = None
    """For a judge's call: the arm or run whose answer it judged."""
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
    """What was sent after the configuration's fixed prompt."""
    notes: tuple[int, ...] | None = None
    """The notes that its request showed, if it showed them one by one."""
    configuration: Configuration | None = None
    """What it was bought with. For a run's answers, the manifest says that."""
    exchange: Exchange | None = None
    """What was sent and received, if the call was made through an SDK."""


N = TypeVar("N", int, Decimal)


def total(figures: Iterable[N | None]) -> N | int | None:
    """Unknown if any part is: an unreported figure is never 0."""
    known = list(figures)
    return None if None in known else sum(figure for figure in known if figure is not None)
