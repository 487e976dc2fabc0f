"""Sends orders concurrently, with bounded retries, and delivers each reply as it arrives."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import count
from pathlib import Path

import stamina

from ..core.arm import Arm
from ..core.calls import Reply, Request
from ..core.errors import ReconError
from ..core.models import Packet
from ..grading.spending import dollars
from ..store.runs import FAILED_CALLS
from .budget import Budget, Progress, StopError, record
from .client import Attempt, Client
from .receipts import price_of
from .settings import Settings

ATTEMPTS = 4


@dataclass(frozen=True)
class Order:
    packet: Packet
    arm: Arm
    request: Request
    settings: Settings
    deliver: Callable[[Reply], None]
    ledger: Path | None = None

    @property
    def ceiling(self) -> int:
        return self.settings.ceiling(self.arm)


class _RetryError(Exception):
    def __init__(self, wait: float | None) -> None:
        self.wait = wait


def _backoff(error: BaseException) -> bool | float:
    return isinstance(error, _RetryError) and (error.wait or True)


class _Buyer:
    def __init__(self, budget: Budget, advance: Callable[[], None]) -> None:
        self.budget, self.advance = budget, advance
        self.client = Client(budget.settings)
        self.idle: set[asyncio.Task[None]] = set()

    async def run(self, orders: Sequence[Order]) -> None:
        queue = iter(orders)
        async with self.client.http, asyncio.TaskGroup() as group:
            for _ in range(min(self.budget.settings.concurrency, len(orders))):
                self.idle.add(group.create_task(self._work(queue)))

    def _stop(self, reason: str) -> None:
        """Calls in flight are paid for, so only workers that are waiting are cancelled."""
        self.budget.stopped = self.budget.stopped or reason
        for task in self.idle - {asyncio.current_task()}:
            task.cancel()

    async def _work(self, queue: Iterator[Order]) -> None:
        try:
            for order in queue:
                await self._fill(order)
                self.advance()
        except StopError as stop:
            self._stop(str(stop))
        except OSError as error:
            self._stop(f"a write failed: {error}")

    async def _fill(self, order: Order) -> None:
        retries = stamina.retry_context(
            _backoff,
            attempts=ATTEMPTS,
            timeout=None,
            wait_initial=0.5,
            wait_max=8,
            wait_jitter=0.25,
        )
        async for retry in retries:
            with retry:
                attempt = await self._send(order)
                if (
                    attempt.retry
                    and not (attempt.fatal or self.budget.stopped)
                    and retry.num < ATTEMPTS
                ):
                    raise _RetryError(attempt.wait)
        if attempt.fatal or attempt.unreachable:
            raise StopError(
                f"{attempt.fatal} ({attempt.reply.error})" if attempt.fatal else attempt.reply.error
            )
        if attempt.reply.stop in FAILED_CALLS:
            order.deliver(attempt.reply)

    async def _send(self, order: Order) -> Attempt:
        worst = self.client.price.worst(order.request, order.ceiling) or Decimal(0)
        await self.budget.reserve(worst, order.ledger)
        task = asyncio.current_task()
        assert task
        self.idle.remove(task)
        attempt = await self.client.attempt(order.request, order.ceiling)
        self.idle.add(task)
        reply = attempt.reply
        reply.packet, reply.request_hash, reply.prompt = (
            order.packet.id,
            order.request.hash,
            order.request.user,
        )
        correction = self.budget.settle(worst, reply.cost_usd, attempt.throttled)
        if reply.stop not in FAILED_CALLS:
            order.deliver(reply)  # before anything else can go wrong
        record(order.ledger, 0, correction)
        return attempt


def check_ready(budget: Budget) -> None:
    settings = budget.settings
    if not (settings.loopback or price_of(settings).known or settings.max_calls is not None):
        raise ReconError(
            f"no price is known for {settings.model}, so --max-usd cannot hold: give "
            "--rate=IN,OUT or --max-calls"
        )
    if not (settings.base_url or settings.api_key.get_secret_value()):
        raise ReconError(
            f"{settings.host} needs a key: set RECON_API_KEY in the environment or .env"
        )


def buy(orders: Sequence[Order], budget: Budget, progress: Progress | None = None) -> str | None:
    """Fills the orders. Gives the reason, if it stopped early."""
    check_ready(budget)
    stamina.instrumentation.set_on_retry_hooks([])  # its log lines would break into a progress bar
    priced = price_of(budget.settings).known
    filled = count()

    def advance() -> None:
        spent = budget.spent if priced or budget.spent else None
        if progress:
            progress(next(filled), len(orders), f"spent {dollars(spent)}")

    advance()
    try:
        asyncio.run(_Buyer(budget, advance).run(orders))
    except KeyboardInterrupt:  # its traceback would pass through frames that hold the key
        return "it was interrupted"
    return budget.stopped
