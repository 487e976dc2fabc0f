"""What tokens cost. A price that is not known is None, and never 0."""

import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from functools import cached_property
from typing import TYPE_CHECKING

from ..core.calls import Attachment, Request, Usage

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation

MILLION = 1_000_000
CACHE_WRITE_PREMIUM = Decimal("1.25")
CHARS_PER_TOKEN = 3.5
BYTES_PER_CHARACTER = 3
"""The bytes that a worst case allows for each character in the text layer of a PDF."""
STEP = 64
"""A worst case's input tokens are rounded up to a multiple of this, so that fewer sizes have to be
looked up in the price list."""
USUAL_PAGE = 2_000
"""The tokens that a picture of a page usually takes."""
DEAREST_PAGE = 6_000
"""The most tokens that a picture of a page takes."""
DEAREST_TILED_PAGE = 50_000
"""The most tokens that a picture of a page takes on gpt-4o-mini, which bills it as eight tiles."""

REGIONAL_PREMIUM = Decimal("1.1")
_REGIONAL = re.compile(r"https://[a-z]{2}\.api\.openai\.com")
_ONLY_HOSTED = re.compile(r"gpt-(?!oss)|o\d|claude|gemini|grok|deepseek-(?!r1|v\d|coder)")
"""Matches models that nobody can run locally. A local server with one is a paid gateway."""


def estimated_usage(request: Request, output: int) -> Usage:
    """Counts tokens from the characters of all that is sent, the schema included."""
    schema = json.dumps(request.schema, separators=(",", ":")) if request.schema else ""
    characters = len(request.system + request.user + schema)
    pages = 0
    for attachment in request.attachments:
        characters += attachment.characters
        pages += attachment.pages
    return Usage(input=round(characters / CHARS_PER_TOKEN) + pages * USUAL_PAGE, output=output)


def _undated(model: str) -> str:
    """Gives a model's name without its date or version suffix, in a form for comparing."""
    return re.sub(r"-(?:latest|\d{8}|\d{4}-\d\d-\d\d|0)$", "", model.lower()).replace(".", "-")


@dataclass(frozen=True)
class Price:
    """One model's price: the user's `rate` if there is one, and otherwise the listed price."""

    model: str
    rate: Sequence[Decimal] | None = None
    """USD a million tokens: input, output and, if it differs, cached input."""
    url: str | None = None
    """The server, if it may have its own price list."""
    batch: bool = False
    is_local: bool = False
    """Whether the server is on this machine. It may still be a gateway to a paid model."""

    def _listed(self, usage: Usage) -> "PriceCalculation":
        """Looks the cost of this usage up in the price list of genai-prices."""
        from genai_prices import Usage as Tokens
        from genai_prices import calc_price

        tokens = Tokens(
            input_tokens=usage.input,
            output_tokens=usage.output,
            cache_read_tokens=usage.cached or 0,
            cache_write_tokens=usage.cache_written or 0,
        )
        url = self.url and _REGIONAL.sub("https://api.openai.com", self.url)
        return calc_price(tokens, self.model, provider_api_url=url)

    @cached_property
    def known(self) -> bool:
        if self.rate:
            return True
        if self.is_local and not _ONLY_HOSTED.match(self.model.lower()):
            return False
        try:
            listed = self._listed(Usage(input=1, output=1)).model
        except LookupError:
            return False
        # The list matches loosely: it would price "gpt-4o-anything" as gpt-4o. So the name must be
        # the listed one, or one of its exact aliases. `listed.match` is a tree of matching rules,
        # whose repr shows each exact alias as equals='NAME'.
        aliases = re.findall(r"equals='([^']+)'", repr(listed.match))
        return _undated(self.model) in map(_undated, (listed.id, *aliases))

    def cost(self, usage: Usage) -> Decimal | None:
        if not self.known or usage.input is None or usage.output is None:
            return None
        cached = usage.cached or 0
        written = usage.cache_written or 0
        if cached + written > usage.input:
            return None
        if self.rate:
            per_input, per_output = self.rate[:2]
            per_cached = self.rate[2] if len(self.rate) > 2 else per_input
            fresh = usage.input - cached - written
            input_cost = (fresh + written * CACHE_WRITE_PREMIUM) * per_input + cached * per_cached
            cost = (input_cost + usage.output * per_output) / MILLION
        else:
            cost = Decimal(self._listed(usage).total_price)
            if _REGIONAL.match(self.url or ""):
                cost *= REGIONAL_PREMIUM
        return cost / 2 if self.batch else cost

    def worst(self, request: Request, ceiling: int) -> Decimal | None:
        text_bytes = len(f"{request.system}{request.user}{request.schema}".encode())
        return self.worst_for(text_bytes, request.attachments, ceiling)

    def worst_for(
        self, text_bytes: int, attachments: Sequence[Attachment], ceiling: int
    ) -> Decimal | None:
        """Gives the most that a call can cost, from its bytes of text, its files and its ceiling.

        Each byte counts as a token, since no token is shorter. Each input token is priced as a
        cache write, since no input costs more.
        """
        page_tokens = DEAREST_TILED_PAGE if "gpt-4o-mini" in self.model.lower() else DEAREST_PAGE
        tokens = text_bytes
        for attachment in attachments:
            tokens += attachment.pages * page_tokens + attachment.characters * BYTES_PER_CHARACTER
        if not self.rate:
            tokens = math.ceil(tokens / STEP) * STEP
        return self._cost_of_tokens(tokens, ceiling, cache_written=tokens)

    def expected(self, request: Request, output: int) -> Decimal | None:
        """Estimates the cost of a request whose reply has `output` tokens."""
        tokens = estimated_usage(request, output).input or 0
        if not self.rate:
            tokens = round(tokens, -1)  # to the nearest ten, so that fewer sizes are looked up
        return self._cost_of_tokens(tokens, output, cache_written=0)

    def _cost_of_tokens(self, input: int, output: int, cache_written: int) -> Decimal | None:
        """Gives the cost of these tokens, and remembers it, since the price list is slow."""
        lookup = (input, output, cache_written, datetime.now(UTC).hour)  # some prices vary by hour
        if lookup not in self._costs:
            usage = Usage(input=input, output=output, cache_written=cache_written)
            self._costs[lookup] = self.cost(usage)
        return self._costs[lookup]

    @cached_property
    def _costs(self) -> dict[tuple[int, ...], Decimal | None]:
        return {}
