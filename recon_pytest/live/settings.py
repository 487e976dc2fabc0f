"""Where to buy and within what caps: options, then the environment, then .env."""

from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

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

from ..arms.answering import fixed_prompt
from ..core.arm import Arm
from ..core.errors import ReconError, explain
from ..core.kit import Kit
from ..core.models import Json
from ..store.runs import Configuration

DEFAULT_URLS = {"openai": "https://api.openai.com/v1", "anthropic": "https://api.anthropic.com"}
Dollars = Annotated[Decimal, Field(ge=0)]
Rate = Annotated[
    Annotated[list[Dollars], Field(min_length=2, max_length=3)] | None,
    NoDecode,
    BeforeValidator(lambda text: text and text.split(",")),
]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="RECON_", env_ignore_empty=True, extra="ignore", str_strip_whitespace=True
    )

    provider: Annotated[Literal["openai", "anthropic"], BeforeValidator(str.lower)] = "openai"
    base_url: str = Field(default="", repr=False)
    model: str = ""
    api_key: SecretStr = SecretStr("")
    max_tokens: PositiveInt | None = None
    temperature: float | None = None
    effort: str | None = None
    structured: Literal["schema", "json", "off"] | None = None
    rate: Rate = None
    deadline: PositiveFloat = 600
    concurrency: int = Field(default=4, ge=1, le=1024)
    max_usd: Dollars = Decimal(10)
    max_calls: NonNegativeInt | None = None
    max_daily_calls: NonNegativeInt | None = None

    @field_validator("base_url")
    @classmethod
    def _is_http(cls, url: str) -> str:
        parts = urlsplit(url)
        if url and not (parts.scheme in ("http", "https") and parts.hostname and parts.port != 0):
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

    @property
    def url(self) -> str:
        return self.base_url or DEFAULT_URLS[self.provider]

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    @property
    def loopback(self) -> bool:
        with suppress(ValueError):
            return ip_address(self.host).is_loopback
        return self.host == "localhost"

    @property
    def structure(self) -> str:
        return self.structured or ("json" if self.host.endswith("deepseek.com") else "schema")

    def ceiling(self, arm: Arm) -> int:
        return self.max_tokens or (4_000 if arm.applies_notes else 16_000)

    def configuration(self, kit: Kit, arm: Arm, allowance: Decimal | None) -> Configuration:
        """What a run that is bought with these settings records."""
        return Configuration(
            arm=arm.name,
            origin=f"live from {self.host}",
            provider=self.provider,
            server=urlsplit(self.url)._replace(query="", fragment="").geturl().rstrip("/"),
            model=self.model,
            max_tokens=self.ceiling(arm),
            temperature=self.temperature,
            effort=self.effort,
            structured=self.structure,
            allowance=allowance,
            prompt=fixed_prompt(kit, arm, allowance),
        )

    def redact(self, text: str, shortest: int = 1) -> str:
        """Servers echo keys, above all in their errors."""
        key = self.api_key.get_secret_value()
        return text.replace(key, "[redacted]") if len(key) >= shortest else text


def load_settings(
    root: Path, options: Mapping[str, object], *, needs_model: bool = True
) -> Settings:
    given: Json = {name: value for name, value in options.items() if value is not None}
    try:
        settings = Settings(_env_file=root / ".env", _env_file_encoding="utf-8-sig", **given)
    except ValueError as error:
        problem = f"bad setting: {explain(error)}"
    else:
        if settings.model or not needs_model:
            return settings
        problem = "no model is set: use --model, or RECON_MODEL in the environment or .env"
    raise ReconError(problem)  # outside the handler, so that no traceback holds the key
