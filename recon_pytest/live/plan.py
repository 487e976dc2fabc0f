"""What a purchase would send and cost, shown before anything is spent."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from ..core.arm import Arm, Method
from ..core.calls import Request, Usage
from ..core.kit import Kit
from ..core.models import Packet
from ..core.text import counted
from ..grading.spending import dollars, total
from .budget import Budget
from .prices import Price
from .receipts import price_of
from .settings import Settings

CHARS_PER_TOKEN = 3.5


def estimate(
    price: Price, ceiling: int, arm: Arm, requests: Sequence[Request]
) -> tuple[Decimal | int | None, Decimal | int | None]:
    """The expected cost, before reasoning or caching, and the worst case of one attempt each."""
    reply_tokens = min(ceiling, 150 if arm.applies_notes else 900)
    expected = (
        Usage(input=round(len(r.system + r.user) / CHARS_PER_TOKEN), output=reply_tokens)
        for r in requests
    )
    return total(map(price.cost, expected)), total(
        price.worst(request, ceiling) for request in requests
    )


def what_is_sent(kit: Kit, arm: Arm, packets: Sequence[Packet]) -> str:
    sent = {
        Method.NOTE_MODEL: "each packet's notes, with the names and figures that place them",
        Method.BLIND_MODEL: "each whole packet but its notes",
    }.get(arm.method, "each whole packet")
    found = Counter(heading for packet in packets for heading in packet.withheld_headings)
    kept = (f"{name} (found in {found[name]} of {len(packets)} packets)" for name in kit.withheld)
    return sent + (f", and never {' or '.join(kept)}" if kit.withheld else "")


@dataclass(frozen=True)
class Plan:
    """The calls that one arm would make for some packets of one kit."""

    kit: Kit
    arm: Arm
    packets: Sequence[Packet]
    requests: Sequence[Request]
    settings: Settings
    batch: bool = False

    def lines(self, title: str) -> list[str]:
        calls, settings = counted(len(self.requests), "call"), self.settings
        sent = what_is_sent(self.kit, self.arm, self.packets)
        if not self.arm.asks_a_model:
            head = f"{title}: {calls} to your function, version {self.arm.version}"
            return [head, f"  it is given {sent}"] if self.requests else [head]
        ceiling = settings.ceiling(self.arm)
        head = f"{title}: {calls} to {settings.model}, each reply capped at {ceiling:,} tokens"
        if not self.requests:
            return [head]
        where = "stays on this machine" if settings.loopback else "leaves this machine"
        destination = "the file holds" if self.batch else f"sent to {settings.host} ({where}):"
        price = price_of(settings, batch=self.batch)
        expected, worst = estimate(price, ceiling, self.arm, self.requests)
        return [
            head,
            f"  prompt: {self._sizes()}",
            f"  {destination} {sent}",
            f"  expected cost {dollars(expected)} before any reasoning, worst case "
            f"{dollars(worst)} {'at the batch price' if self.batch else 'before retries'}",
        ]

    def _sizes(self) -> str:
        sizes: Counter[str] = Counter()
        for request in self.requests:
            sizes["instructions"] += len(request.system)
            sizes.update({name: len(part) for name, part in request.parts.items()})
        count = len(self.requests)
        parts = ", ".join(f"{name} {size // count:,}" for name, size in sizes.items())
        return f"{sizes.total() // count:,} characters on average ({parts})"


def caps(budget: Budget, plans: Sequence[Plan]) -> str:
    settings = budget.settings
    priced = [not plan.arm.asks_a_model or price_of(plan.settings).known for plan in plans]
    dollar_cap = dollars(settings.max_usd) + ("" if all(priced) else " where a price is known")
    limits = {
        dollar_cap: any(priced),
        f"{settings.max_calls} calls": settings.max_calls is not None,
        f"{settings.max_daily_calls} calls a day": settings.max_daily_calls is not None,
    }
    so_far = f"; {budget.calls} calls already count against them" if budget.calls else ""
    held = ", ".join(cap for cap, holds in limits.items() if holds)
    return f"Caps: {held or 'none, as no price is known'}{so_far}."
