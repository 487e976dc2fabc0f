"""What a purchase must still buy, and what that would send and cost."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from ..core.arms.answering import Question
from ..core.arms.protocol import Answerer
from ..core.calls import FAILED_CALLS, Reply, Request, total
from ..core.kit import Kit
from ..core.text import counted, dollars
from .budget import Budget
from .ledger import Ledger
from .receipts import price_of
from .settings import Settings
from .store import Store


@dataclass(frozen=True)
class Order:
    """One packet that is to be answered, by a call or by a user's function."""

    question: Question
    request: Request
    settings: Settings
    deliver: Callable[[Reply], None]
    ledger: Ledger | None = None
    store: Store | None = None
    """Where a function's own calls are kept."""
    other_stores: Sequence[Store] = ()
    """Where a function's calls may have been bought before."""

    @property
    def packet(self) -> str:
        return self.question.packet.id

    @property
    def asks_a_model(self) -> bool:
        return self.question.arm.asks_a_model


class Plan:
    """The calls that one arm would make for some packets of one kit, for a review or a set."""

    def __init__(self, kit: Kit, arm: Answerer, settings: Settings, *, batch: bool = False) -> None:
        self.kit = kit
        self.arm = arm
        self.settings = settings
        self.batch = batch
        self.calls: list[tuple[Question, Request]] = []
        self.reused: list[Reply] = []

    def add(self, question: Question, bought: Iterable[Reply]) -> Reply | None:
        """Adds a question to the plan, as a reply to reuse or else as a call to make.

        Gives the reply from `bought` that is reused, if any. A question that needs no request adds
        nothing.
        """
        request = question.request()
        if not request:
            return None
        for reply in bought:
            if reply.stop not in FAILED_CALLS and question.is_answered_by(reply):
                self.reused.append(reply)
                return reply
        self.calls.append((question, request))
        return None

    def orders(
        self,
        deliver: Callable[[Reply], None],
        store: Store,
        other_stores: Sequence[Store] = (),
        ledger: Ledger | None = None,
    ) -> list[Order]:
        return [
            Order(question, request, self.settings, deliver, ledger, store, other_stores)
            for question, request in self.calls
        ]

    def describe(self, title: str) -> list[str]:
        """Describes the plan for the user, as rows of text."""
        if self.arm.asks_a_model:
            return self._model_lines(title)
        heading = f"{title}: {counted(len(self.calls), 'call')} to your function"
        if self.arm.version is not None:
            heading += f", version {self.arm.version}"
        if not self.calls:
            return [heading]
        lines = [
            heading,
            f"  it is given {self._what_is_sent()}",
            "  each call that it makes to a model is priced and capped, and none is bought twice",
            "  its cost is not known until it runs: --sample tries a few packets first",
        ]
        if self.arm.takes_ask:
            lines.append(f"  `ask` sends to {self._server()}")
        if not self.arm.is_a_pipeline:
            lines.append(
                "  --max-usd cannot hold for any other service that it pays, unless it reports "
                "cost_usd"
            )
        return lines

    def _model_lines(self, title: str) -> list[str]:
        ceiling = self.settings.ceiling(self.arm)
        calls = f"{counted(len(self.calls), 'call')} to {self.settings.model}"
        heading = f"{title}: {calls}, each reply capped at {ceiling:,} tokens"
        if not self.calls:
            return [heading]
        price = price_of(self.settings, batch=self.batch)
        requests = [request for _, request in self.calls]
        output = min(ceiling, self.arm.usual_reply)
        expected = total(price.expected(request, output) for request in requests)
        worst = total(price.worst(request, ceiling) for request in requests)
        destination = "the file holds" if self.batch else f"sent to {self._server()}:"
        basis = "at the batch price" if self.batch else "before retries"
        return [
            heading,
            f"  prompt: {_sizes(requests)}",
            f"  {destination} {self._what_is_sent()}",
            f"  expected cost {dollars(expected)}, for replies of {output:,} tokens and no "
            f"reasoning; worst case {dollars(worst)} {basis}",
        ]

    def _server(self) -> str:
        where = "stays on this machine" if self.settings.loopback else "leaves this machine"
        return f"{self.settings.host} ({where})"

    def _what_is_sent(self) -> str:
        if not self.kit.withheld:
            return self.arm.is_given
        packets_with: Counter[str] = Counter()
        for question, _ in self.calls:
            packets_with.update(question.packet.withheld_headings)
        all_packets = counted(len(self.calls), "packet")
        kept_back = [
            f"{name} (found in {packets_with[name]} of {all_packets})" for name in self.kit.withheld
        ]
        return f"{self.arm.is_given}, and never {' or '.join(kept_back)}"


def _sizes(requests: Sequence[Request]) -> str:
    """Describes the average size of the requests, in all and part by part."""
    sizes: Counter[str] = Counter()
    pages = 0
    for request in requests:
        pages += sum(file.pages for file in request.attachments)
        sizes["instructions"] += len(request.system)
        sizes["schema"] += len(json.dumps(request.schema, separators=(",", ":")))
        sizes.update({name: len(part) for name, part in request.parts.items()})
    parts = ", ".join(f"{name} {size // len(requests):,}" for name, size in sizes.items())
    attached = f", and {counted(pages, 'page')} of PDFs or images in all" if pages else ""
    return f"{sizes.total() // len(requests):,} characters on average ({parts}){attached}"


def caps(budget: Budget, plans: Sequence[Plan]) -> str:
    """Describes the caps that hold for these plans, in one sentence."""
    settings = budget.settings
    unpriced_plans = [
        plan for plan in plans if plan.arm.asks_a_model and not price_of(plan.settings).known
    ]
    limits = []
    if not unpriced_plans:
        limits.append(dollars(settings.max_usd))
    elif len(unpriced_plans) < len(plans):
        limits.append(f"{dollars(settings.max_usd)} where a price is known")
    if settings.max_calls is not None:
        limits.append(counted(settings.max_calls, "call"))
    if settings.max_daily_calls is not None:
        limits.append(f"{counted(settings.max_daily_calls, 'call')} a day")
    so_far = f"; {counted(budget.calls, 'call')} already made" if budget.calls else ""
    return f"Caps: {', '.join(limits) or 'none, as no price is known'}{so_far}."
