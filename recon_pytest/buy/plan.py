"""What a purchase must still buy, and what that would send and cost."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..core.arms.answering import Question
from ..core.arms.protocol import Answerer
from ..core.arms.registry import MODEL
from ..core.calls import FAILED_CALLS, Reply, Request, total
from ..core.kit import Kit
from ..core.text import counted, dollars
from .asks import Asks
from .budget import Budget
from .prices import estimated_usage
from .receipts import price_of
from .settings import Settings


@dataclass(frozen=True)
class Order:
    request: Request
    settings: Settings
    deliver: Callable[[Reply], None]
    question: Question | None = None
    """None for a call of `ask`."""
    ledger: Path | None = None
    asks: Asks | None = None
    """Where a pipeline's own calls are kept."""

    @property
    def packet(self) -> str:
        return self.question.packet.id if self.question else ""

    @property
    def arm(self) -> Answerer:
        return self.question.arm if self.question else MODEL


class Plan:
    """The calls that one arm would make for some packets of one kit, for a review or a set."""

    def __init__(self, kit: Kit, arm: Answerer, settings: Settings, *, batch: bool = False) -> None:
        self.kit, self.arm, self.settings, self.batch = kit, arm, settings, batch
        self.calls: list[tuple[Question, Request]] = []
        self.reused: list[Reply] = []

    def add(self, question: Question, bought: Iterable[Reply]) -> Reply | None:
        """Plans a call, unless one of these replies will do. Gives that reply."""
        if not (request := question.request()):
            return None
        usable = (reply for reply in bought if reply.stop not in FAILED_CALLS)
        if reply := next(filter(question.is_answered_by, usable), None):
            self.reused.append(reply)
        else:
            self.calls.append((question, request))
        return reply

    def orders(
        self, deliver: Callable[[Reply], None], ledger: Path | None = None, asks: Asks | None = None
    ) -> list[Order]:
        return [
            Order(request, self.settings, deliver, question, ledger, asks)
            for question, request in self.calls
        ]

    def lines(self, title: str) -> list[str]:
        calls, settings = counted(len(self.calls), "call"), self.settings
        if not self.arm.asks_a_model:
            head = f"{title}: {calls} to your function, version {self.arm.version}"
            lines = [head, f"  it is given {self._sent()}"]
            if self.arm.is_a_pipeline:
                lines.append(
                    f"  what it asks is sent to {self._server()}, unless that is already bought"
                )
            return lines if self.calls else [head]
        ceiling = settings.ceiling(self.arm)
        head = f"{title}: {calls} to {settings.model}, each reply capped at {ceiling:,} tokens"
        if not self.calls:
            return [head]
        destination = "the file holds" if self.batch else f"sent to {self._server()}:"
        price, requests = price_of(settings, batch=self.batch), [each for _, each in self.calls]
        output = min(ceiling, self.arm.usual_reply)
        expected = total(price.cost(estimated_usage(request, output)) for request in requests)
        worst = total(price.worst(request, ceiling) for request in requests)
        return [
            head,
            f"  prompt: {_sizes(requests)}",
            f"  {destination} {self._sent()}",
            f"  expected cost {dollars(expected)} before any reasoning, worst case "
            f"{dollars(worst)} {'at the batch price' if self.batch else 'before retries'}",
        ]

    def _server(self) -> str:
        where = "stays on this machine" if self.settings.loopback else "leaves this machine"
        return f"{self.settings.host} ({where})"

    def _sent(self) -> str:
        withheld, count = self.kit.withheld, len(self.calls)
        found = Counter(name for each, _ in self.calls for name in each.packet.withheld_headings)
        kept = (f"{name} (found in {found[name]} of {count} packets)" for name in withheld)
        return self.arm.is_given + (f", and never {' or '.join(kept)}" if withheld else "")


def _sizes(requests: Sequence[Request]) -> str:
    sizes: Counter[str] = Counter()
    for request in requests:
        sizes["instructions"] += len(request.system)
        sizes["schema"] += len(json.dumps(request.schema, separators=(",", ":")))
        sizes.update({name: len(part) for name, part in request.parts.items()})
    parts = ", ".join(f"{name} {size // len(requests):,}" for name, size in sizes.items())
    pages = sum(file.pages for request in requests for file in request.attachments)
    attached = f", and {counted(pages, 'page')} of PDFs or images in all" if pages else ""
    return f"{sizes.total() // len(requests):,} characters on average ({parts}){attached}"


def caps(budget: Budget, plans: Sequence[Plan]) -> str:
    settings = budget.settings
    priced = [not plan.arm.asks_a_model or price_of(plan.settings).known for plan in plans] or [
        True
    ]
    dollar_cap = dollars(settings.max_usd) + ("" if all(priced) else " where a price is known")
    limits = {
        dollar_cap: any(priced),
        f"{settings.max_calls} calls": settings.max_calls is not None,
        f"{settings.max_daily_calls} calls a day": settings.max_daily_calls is not None,
    }
    so_far = f"; {budget.calls} calls already count against them" if budget.calls else ""
    held = ", ".join(cap for cap, holds in limits.items() if holds)
    return f"Caps: {held or 'none, as no price is known'}{so_far}."
