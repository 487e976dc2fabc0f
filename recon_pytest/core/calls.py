"""One call to a model: the request, and the reply as it is stored."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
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
    """The length of a PDF's text layer, which is billed besides a picture of each page."""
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
    """What a model is asked. The fixed prompt comes first, so that a provider can cache it."""

    system: str
    parts: dict[str, str]
    schema: Json
    notes: tuple[int, ...] | None = None
    """The numbers of the packet's notes that are asked about. None if the whole packet is."""
    attachments: tuple[Attachment, ...] = ()

    @property
    def user(self) -> str:
        return "\n\n".join(self.parts.values())

    @cached_property
    def hash(self) -> str:
        attached = [hashlib.sha256(file.content).hexdigest() for file in self.attachments]
        return digest(json.dumps([self.system, self.user, self.schema, *attached]))


def object_schema(properties: Json) -> Json:
    """Return the JSON Schema of an object that has all of these properties and no others."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def lowered(mapping: Json) -> Json:
    """Return the mapping with its keys stripped and in lower case."""
    return {key.strip().lower(): value for key, value in mapping.items()}


class Usage(Model):
    """The tokens that a call used. A count is None if the provider did not report it.

    `input` includes the cached tokens, and `output` includes the reasoning.
    """

    input: int | None = None
    output: int | None = None
    cached: int | None = None
    cache_written: int | None = None
    reasoning: int | None = None

    @classmethod
    def sum(cls, usages: Iterable["Usage"]) -> "Usage":
        usages = list(usages)
        totals = {}
        for name in cls.model_fields:
            totals[name] = total(getattr(usage, name) for usage in usages)
        return cls(**totals)


NO_PROVIDER = "none"
"""The `provider` of a function's answers or of imported answers, which have no model settings."""


class Configuration(Model):
    """All that decides what a recorded arm answers, apart from the packets."""

    arm: str
    origin: str
    provider: str
    server: str | None = None
    """The server's address, if the run was bought live. Format 1 has only a host, in `origin`."""
    model: str
    max_tokens: int
    temperature: float | None = None
    effort: str | None = None
    structured: str = "schema"
    extras: str | None = None
    """A digest of any extra headers and body fields, which may hold secrets."""
    version: str | None = None
    """The version of a user's function whose answers are stored."""
    code: str | None = None
    """A digest of that function's source and of its arm's `depends`, if the arm has any."""
    allowance: Decimal | None = None
    inject: str | None = None
    prompt: str

    @classmethod
    def of_answers(
        cls, arm: str, origin: str, version: str | None, allowance: Decimal | None = None
    ) -> "Configuration":
        """Return the configuration of a function or an import, which has no prompt or model.

        `model` must be filled, so it gets the arm's name and version or, with no version, `origin`.
        """
        return Configuration(
            arm=arm,
            origin=origin,
            provider=NO_PROVIDER,
            model=origin if version is None else f"{arm} version {version}",
            max_tokens=0,
            version=version,
            allowance=allowance,
            prompt="",
        )

    def differences(self, other: "Configuration") -> list[str]:
        """Describe each change from this configuration to the other."""
        # These two are digests, whose values would tell a reader nothing.
        skipped = ["prompt", "code"]
        # An older run has no `server`, and can be compared only by its `origin`.
        if self.server and other.server:
            skipped.append("origin")
        else:
            skipped.append("server")

        changes = []
        for name in Configuration.model_fields:
            before = getattr(self, name)
            after = getattr(other, name)
            if name not in skipped and before != after:
                label = name.replace("max_tokens", "ceiling")
                values = ["not set" if value is None else str(value) for value in (before, after)]
                changes.append(f"{label}: {' -> '.join(values)}")
        if self.code != other.code:
            changes.append("its code or its `depends` changed")
        if self.prompt != other.prompt:
            changes.append("prompt: its text differs")
        return changes

    def unmet_settings(self, wanted: Json) -> list[str]:
        """Describe each setting in `wanted` that differs from this configuration's."""
        if self.provider == NO_PROVIDER:
            return []
        changes = []
        for name, value in wanted.items():
            actual = getattr(self, name)
            if actual != value:
                changes.append(f"{name}: {actual} -> {value}")
        return changes


FAILED_CALLS = ("call-failed", "timed-out", "error-after-200", "no-finish")
"""The values of `Reply.stop` for a call that failed, and so is bought again.

A model's reply that is kept has one of: complete, truncated, refused, prompt-cut and unknown-stop.
"""

NOT_BOUGHT = "not-bought"
"""The `stop` of a call that is needed, and that no run has bought."""
NOT_RECORDABLE = "not-recordable"
"""The `stop` of a pipeline that reached the network in a way that cannot be replayed."""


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
    """The model that answered, as the server named it."""
    stop: str
    """How the call ended, in this package's words: see FAILED_CALLS."""
    raw_stop: str | None = None
    """The server's own reason for stopping."""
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
    """The numbers of the packet's notes that were asked about, as in `Request.notes`."""
    configuration: Configuration | None = None
    """What it was bought with. For a run's answers, the manifest says that."""
    exchange: Exchange | None = None
    """What was sent and received, if the call was made through an SDK."""


N = TypeVar("N", int, Decimal)


def total(numbers: Iterable[N | None]) -> N | int | None:
    """Add numbers up. The total is unknown if any number is, since unreported never means 0."""
    known = []
    for number in numbers:
        if number is None:
            return None
        known.append(number)
    return sum(known)
