"""What a purchase would send and cost, shown before anything is spent."""

from collections import Counter
from collections.abc import Sequence
from decimal import Decimal

from ..core.arm import Arm, Method
from ..core.calls import Request, Usage
from ..core.kit import Kit
from ..core.text import counted
from ..grading.spending import dollars, total
from .budget import Budget
from .receipts import price_of
from .settings import Settings

CHARS_PER_TOKEN = 3.5


def estimate(
    settings: Settings, arm: Arm, requests: Sequence[Request]
) -> tuple[Decimal | int | None, Decimal | int | None]:
    """The expected cost, before reasoning or caching, and the worst case of one attempt each."""
    price, ceiling = price_of(settings), settings.ceiling(arm)
    reply_tokens = min(ceiling, 150 if arm.applies_notes else 900)
    expected = (
        Usage(input=round(len(r.system + r.user) / CHARS_PER_TOKEN), output=reply_tokens)
        for r in requests
    )
    return total(map(price.cost, expected)), total(
        price.worst(request, ceiling) for request in requests
    )


def what_is_sent(kit: Kit, arm: Arm) -> str:
    sent = {
        Method.NOTE_MODEL: "each packet's notes, with the names and figures that place them",
        Method.BLIND_MODEL: "each whole packet but its notes",
    }.get(arm.method, "each whole packet")
    kept = f", and never {' or '.join(kit.withheld)}" if kit.withheld else ""
    return sent + kept


def describe(
    title: str, kit: Kit, arm: Arm, requests: Sequence[Request], settings: Settings
) -> list[str]:
    lines = [
        f"{title}: {counted(len(requests), 'call')} to {settings.model}, "
        f"each reply capped at {settings.ceiling(arm):,} tokens"
    ]
    if requests:
        sizes: Counter[str] = Counter()
        for request in requests:
            sizes.update(
                {
                    "instructions": len(request.system),
                    **{n: len(part) for n, part in request.parts.items()},
                }
            )
        parts = ", ".join(f"{name} {size // len(requests):,}" for name, size in sizes.items())
        where = "stays on this machine" if settings.loopback else "leaves this machine"
        expected, worst = estimate(settings, arm, requests)
        lines += [
            f"  prompt: {sizes.total() // len(requests):,} characters on average ({parts})",
            f"  sent to {settings.host} ({where}): {what_is_sent(kit, arm)}",
            f"  expected cost {dollars(expected)} before any reasoning, worst case "
            f"{dollars(worst)} before retries",
        ]
    return lines


def caps(budget: Budget) -> str:
    settings = budget.settings
    limits = {
        f"{dollars(settings.max_usd)}": price_of(settings).known,
        f"{settings.max_calls} calls": settings.max_calls is not None,
        f"{settings.max_daily_calls} calls a day": settings.max_daily_calls is not None,
    }
    so_far = f"; {budget.calls} calls already count against them" if budget.calls else ""
    held = ", ".join(cap for cap, holds in limits.items() if holds)
    return f"Caps: {held or 'none, as no price is known'}{so_far}."
