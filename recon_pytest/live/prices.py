"""What tokens cost. A price that is not known is None, and never 0."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ..core.calls import Request, Usage

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation

MILLION = 1_000_000
CACHE_WRITE_PREMIUM = Decimal("1.25")


def _undated(model: str) -> str:
    return re.sub(r"-(?:latest|\d{8}|\d{4}-\d\d-\d\d|0)$", "", model.lower()).replace(".", "-")


@dataclass(frozen=True)
class Price:
    model: str
    rate: Sequence[Decimal] | None = None
    """USD a million tokens: input, output and, if it differs, cached input."""
    url: str | None = None
    """The server, if it may have its own price list."""
    batch: bool = False

    def _listed(self, usage: Usage) -> "PriceCalculation":
        from genai_prices import Usage as Tokens
        from genai_prices import calc_price

        tokens = Tokens(
            input_tokens=usage.input,
            output_tokens=usage.output,
            cache_read_tokens=usage.cached or 0,
            cache_write_tokens=usage.cache_written or 0,
        )
        context: Any = {"processing": "batch"} if self.batch else None
        return calc_price(tokens, self.model, provider_api_url=self.url, price_context=context)

    @cached_property
    def known(self) -> bool:
        if self.rate:
            return True
        try:
            listed = self._listed(Usage(input=1, output=1)).model
        except LookupError:
            return False
        # The list matches loosely, and would price a made-up suffix as the model before it.
        aliases = re.findall(r"equals='([^']+)'", repr(listed.match))
        return _undated(self.model) in map(_undated, (listed.id, *aliases))

    def cost(self, usage: Usage) -> Decimal | None:
        if not self.known or usage.input is None or usage.output is None:
            return None
        cached, written = usage.cached or 0, usage.cache_written or 0
        if cached + written > usage.input:
            return None
        if not self.rate:
            return Decimal(self._listed(usage).total_price)
        per_input, per_output, per_cached = [*self.rate, self.rate[0]][:3]
        fresh = usage.input - cached - written + written * CACHE_WRITE_PREMIUM
        cost = (fresh * per_input + cached * per_cached + usage.output * per_output) / MILLION
        return cost / 2 if self.batch else cost

    def worst(self, request: Request, ceiling: int) -> Decimal | None:
        """No token is shorter than a byte, and no input costs more than a cache write."""
        most = len(f"{request.system}{request.user}{request.schema}".encode())
        return self.cost(Usage(input=most, cache_written=most, output=ceiling))
