"""Where to buy and within what caps: options, then the environment, then .env."""

import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from difflib import get_close_matches
from functools import cache
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

from dotenv import dotenv_values
from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    field_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from ..core.arms.protocol import Answerer
from ..core.calls import Configuration, digest
from ..core.errors import ReconError, explain
from ..core.kit import Kit
from ..core.models import Json

DEFAULT_URLS = {"openai": "https://api.openai.com/v1", "anthropic": "https://api.anthropic.com"}
AZURE = (".azure.com", ".azure.us", ".azure.cn")
# The fields of a request that RECON_EXTRA_BODY may not set.
_OWN_FIELDS = {
    "model",
    "messages",
    "system",
    "n",
    "best_of",
    "stream",
    "stream_options",
    "max_tokens",
    "max_completion_tokens",
}
_RECORDED = ("provider", "model", "max_tokens", "temperature", "effort", "structured")
"""The settings that a run records, and that a replay can therefore ask for."""

Dollars = Annotated[Decimal, Field(ge=0)]
Prices = Annotated[list[Dollars], Field(min_length=2, max_length=3)]
Rate = Annotated[
    Prices | None,
    NoDecode,
    BeforeValidator(lambda text: text and text.split(",")),
]
"""A model's prices, which are typed as IN,OUT or IN,OUT,CACHED. `NoDecode` keeps pydantic from
reading that text as JSON."""


@cache  # every call asks for it several times
def _host_of(url: str) -> str:
    return urlsplit(url).hostname or ""


@cache
def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="RECON_", env_ignore_empty=True, extra="ignore", str_strip_whitespace=True
    )

    provider: Annotated[Literal["openai", "anthropic"], BeforeValidator(str.lower)] = "openai"
    base_url: str = Field(default="", repr=False)
    model: str = ""
    api_key: SecretStr = SecretStr("")
    key_command: str = Field(default="", repr=False)
    headers: dict[str, SecretStr] = Field(default_factory=dict)
    extra_body: Json = Field(default_factory=dict, repr=False)
    token_field: str | None = None
    stream: bool | None = None
    max_tokens: PositiveInt | None = None
    temperature: float | None = None
    effort: str | None = None
    structured: Literal["schema", "json", "off"] | None = None
    rate: Rate = None
    """The price of `model`, and of no other."""
    rates: dict[str, Prices] = Field(default_factory=dict)
    deadline: PositiveFloat = 600
    concurrency: int = Field(default=4, ge=1, le=1024)
    max_usd: Dollars = Decimal(10)
    max_calls: NonNegativeInt | None = None
    max_daily_calls: NonNegativeInt | None = None

    @field_validator("base_url")
    @classmethod
    def _is_http(cls, url: str) -> str:
        parts = urlsplit(url)
        # Reading `port` also raises ValueError for a port that is no number or is out of range.
        is_http = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        if url and not is_http:
            raise ValueError("it must be an http:// or https:// address")
        if parts.username:
            raise ValueError("put the key in RECON_API_KEY, not in the address")
        return url

    @field_validator("api_key")
    @classmethod
    def _fits_a_header(cls, key: SecretStr) -> SecretStr:
        text = key.get_secret_value().strip()
        if not (text.isascii() and text.isprintable()):
            raise ValueError("it holds characters that no key has")
        return SecretStr(text)

    @field_validator("headers")
    @classmethod
    def _fit_headers(cls, headers: dict[str, SecretStr]) -> dict[str, SecretStr]:
        if not all(re.fullmatch(r"[\w-]+", name, re.A) for name in headers):
            raise ValueError("a header's name must be letters, digits and '-'")
        return {name.lower(): cls._fits_a_header(value) for name, value in headers.items()}

    @field_validator("extra_body")
    @classmethod
    def _keeps_the_caps(cls, body: Json) -> Json:
        if taken := body.keys() & _OWN_FIELDS:
            raise ValueError(f"{min(taken)} cannot be set here, since a run or a cap rests on it")
        return body

    @property
    def url(self) -> str:
        return self.base_url or DEFAULT_URLS[self.provider]

    @property
    def server(self) -> str:
        """The address without its query, which may hold a secret."""
        return urlsplit(self.url)._replace(query="", fragment="").geturl().rstrip("/")

    @property
    def host(self) -> str:
        return _host_of(self.url)

    @property
    def loopback(self) -> bool:
        return _is_loopback(self.host)

    @property
    def structure(self) -> str:
        """How JSON is asked for. DeepSeek takes no schema."""
        if self.structured:
            return self.structured
        return "json" if self.host.endswith("deepseek.com") else "schema"

    @property
    def streams(self) -> bool:
        """Whether replies are streamed. By default they are, except from Groq.

        Groq does not stream structured output.
        """
        if self.stream is None:
            return not self.host.endswith("groq.com")
        return self.stream

    @property
    def is_first_party(self) -> bool:
        """Whether the server is OpenAI's own, or Azure's."""
        return self.host.endswith(("api.openai.com", *AZURE))

    @property
    def ceiling_name(self) -> str:
        """The name of the request's field that limits a reply's tokens.

        OpenAI's newer models reject `max_tokens`, and Ollama silently ignores
        `max_completion_tokens`.
        """
        usual = "max_completion_tokens" if self.is_first_party else "max_tokens"
        return self.token_field or usual

    def ceiling(self, arm: Answerer) -> int:
        """Gives the most tokens that a reply of this arm may have."""
        return self.max_tokens or arm.longest_reply

    def for_model(self, model: str, rate: Sequence[Decimal] | None = None) -> "Settings":
        """Gives the settings for a call that names its own model."""
        if model == self.model:
            rate = rate or self.rate
        return self.model_copy(update={"model": model, "rate": rate})

    def configuration(self, kit: Kit, arm: Answerer, allowance: Decimal | None) -> Configuration:
        """Gives what a run that is bought with these settings records."""
        if arm.version is not None:
            of_answers = Configuration.of_answers(arm.name, "a function", arm.version, allowance)
            return of_answers.model_copy(update={"code": arm.code})
        if arm.is_a_pipeline and not arm.takes_ask:  # its SDK has settings of its own
            return Configuration.of_answers(arm.name, "a pipeline", None, allowance)
        prompt = arm.instructions(kit, allowance)
        configuration = self.configuration_of_call(self.ceiling(arm), prompt)
        return configuration.model_copy(update={"arm": arm.name, "allowance": allowance})

    def configuration_of_call(self, ceiling: int, prompt: str) -> Configuration:
        """Gives the configuration that is recorded for one call with these settings."""
        extras = json.dumps([sorted(self.headers), self.extra_body], sort_keys=True)
        return Configuration(
            arm="ask",
            origin=f"live from {self.host}",
            provider=self.provider,
            server=self.server,
            model=self.model,
            max_tokens=ceiling,
            temperature=self.temperature,
            effort=self.effort,
            structured=self.structure,
            extras=digest(extras) if self.headers or self.extra_body else None,
            prompt=prompt,
        )


def _read(root: Path, options: Mapping[str, object]) -> Settings:
    given: Json = {name: value for name, value in options.items() if value is not None}
    try:
        return Settings(_env_file=root / ".env", _env_file_encoding="utf-8-sig", **given)
    except ValueError as error:
        problem = f"bad setting: {explain(error)}"
    raise ReconError(problem)  # outside the handler, so that no traceback holds the API key


def _require_known(names: Iterable[str], prefix: str = "") -> None:
    """Raises for a name that has the prefix and is no setting.

    A cap whose name is mistyped would otherwise stay at its default. Environment variables have a
    prefix, and options have none.
    """
    known = [prefix + name for name in Settings.model_fields]
    for name in names:
        if name.lower().startswith(prefix) and name.lower() not in known:
            nearest = get_close_matches(name.lower(), known, n=1, cutoff=0)[0]
            meant = nearest.upper() if prefix else nearest  # a variable is written in capitals
            raise ReconError(f"{name} is no setting: did you mean {meant}?")


def load_settings(
    root: Path, options: Mapping[str, object], *, needs_model: bool = True
) -> Settings:
    settings = _read(root, options)
    _require_known(options)
    _require_known([*os.environ, *dotenv_values(root / ".env", encoding="utf-8-sig")], "recon_")
    if needs_model and not settings.model:
        raise ReconError("no model is set: use --model, or RECON_MODEL in the environment or .env")
    return settings


def replay_settings_in_environment(root: Path) -> Json:
    """Gives the settings in the environment and .env that help to choose a run to replay.

    The server's address is left out, since it differs from one machine to the next.
    """
    settings = _read(root, {})
    names = [name for name in _RECORDED if name in settings.model_fields_set]
    return {name: getattr(settings, name) for name in names}


def replay_settings_in_options(root: Path, options: Mapping[str, object]) -> Json:
    """Gives the settings in the options that a run must have been bought with, to be replayed."""
    settings = _read(root, options)
    wanted = {name: getattr(settings, name) for name in _RECORDED if options.get(name)}
    if options.get("base_url"):
        wanted["server"] = settings.server
    return wanted
