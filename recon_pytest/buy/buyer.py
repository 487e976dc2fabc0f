"""Sends orders concurrently, with bounded retries, and delivers each reply as it arrives."""

import asyncio
from collections.abc import Callable, Coroutine, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from itertools import count
from threading import Event

import stamina

from ..core.calls import FAILED_CALLS
from ..core.errors import ReconError
from ..core.text import dollars
from . import functions, pipelines
from .budget import Budget, Progress, StopError, record
from .client import Client
from .plan import Order
from .receipts import price_of
from .rejections import Attempt
from .settings import Settings

ATTEMPTS = 4
THROTTLED_ATTEMPTS = 6
"""With waits of 2, 4, 8, 16 and 32 s, these outlast a limit that is set by the minute."""
MOST_REJECTED = 3
CANCELLED = "it was cancelled"


class _RetryError(Exception):
    def __init__(self, wait: float | None) -> None:
        self.wait = wait


def _backoff(error: BaseException) -> bool | float:
    return isinstance(error, _RetryError) and (error.wait or True)


class _Buyer:
    def __init__(self, budget: Budget, advance: Callable[[Order], None]) -> None:
        """`advance` is told of each order that is filled, and may raise StopError."""
        self.budget, self.advance, settings = budget, advance, budget.settings
        self.client = Client(settings)
        # A user's function need not be safe in threads, unless they ask for several at once.
        threads = settings.concurrency if "concurrency" in settings.model_fields_set else 1
        self.turns = asyncio.Semaphore(threads)
        self.idle: set[asyncio.Task[None]] = set()
        self.rejected: dict[str, int | None] = {}
        """By model, the calls that were rejected outright. None once any call has got through."""

    async def run(self, orders: Sequence[Order], cancel: Event) -> None:
        queue = iter(orders)
        async with self.client.http, asyncio.TaskGroup() as group:
            for _ in range(min(self.budget.settings.concurrency, len(orders))):
                self.idle.add(group.create_task(self._work(queue)))
            working = set(self.idle)
            while working and not cancel.is_set():
                _, working = await asyncio.wait(working, timeout=0.1)
            for task in working:
                self.budget.stopped = CANCELLED
                task.cancel()

    def _stop(self, reason: str) -> None:
        """Calls in flight are paid for, so only workers that are waiting are cancelled."""
        self.budget.stopped = self.budget.stopped or reason
        for task in self.idle - {asyncio.current_task()}:
            task.cancel()

    async def _work(self, queue: Iterator[Order]) -> None:
        try:
            for order in queue:
                await (self._run_pipeline if order.arm.is_a_pipeline else self._fill)(order)
                self.advance(order)
        except StopError as stop:
            self._stop(str(stop))
        except OSError as error:
            self._stop(f"a write failed: {error}")

    async def _run_pipeline(self, order: Order) -> None:
        """Only its calls are reserved for. A reservation of its own would keep them waiting."""
        task = asyncio.current_task()
        assert task
        self.idle.remove(task)
        reply = await pipelines.call(order, self._ask, self.budget)
        self.idle.add(task)
        reply.error = reply.error and self.client.credentials.redact(reply.error)[:500]
        order.deliver(reply)

    async def _ask(self, order: Order) -> None:
        task = asyncio.current_task()
        assert task
        self.idle.add(task)
        try:
            check_ready(order.settings)
            await self._fill(order)
        except (StopError, ReconError) as stop:
            self._stop(str(stop))
        except OSError as error:
            self._stop(f"a write failed: {error}")
        finally:
            self.idle.discard(task)

    async def _fill(self, order: Order) -> None:
        retries = stamina.retry_context(
            _backoff,
            attempts=THROTTLED_ATTEMPTS,
            timeout=None,
            wait_initial=0.5,
            wait_max=8,
            wait_jitter=0.25,
        )
        errors: list[str] = []
        async for retry in retries:
            with retry:
                attempt = await self._send(order, errors)
                errors.append(attempt.reply.error or attempt.reply.stop)
                self._raise_to_retry(attempt, retry.num)
        error = attempt.reply.error
        if attempt.fatal or attempt.unreachable:
            raise StopError(f"{attempt.fatal} ({error})" if attempt.fatal else error)
        if attempt.reply.stop in FAILED_CALLS:
            order.deliver(attempt.reply)
        if attempt.status == 429:
            raise StopError(f"the server's rate limit did not lift ({error})")
        self._count_rejection(order.settings.model, attempt)

    def _raise_to_retry(self, attempt: Attempt, number: int) -> None:
        if self.budget.stopped:
            return
        if attempt.status == 401 and number == 1 and self.client.credentials.expire():
            raise _RetryError(None)
        most = THROTTLED_ATTEMPTS if attempt.throttled else ATTEMPTS
        if attempt.retry and not attempt.fatal and number < most:
            unhinted = attempt.throttled and attempt.wait is None
            raise _RetryError(2.0**number if unhinted else attempt.wait)

    def _count_rejection(self, model: str, attempt: Attempt) -> None:
        """A bad key or setting can earn a 400, as a packet that is too long does."""
        earlier = self.rejected.get(model, 0)
        if attempt.reply.stop not in FAILED_CALLS:
            self.rejected[model] = None
        elif earlier is not None and attempt.status and not attempt.retry:
            self.rejected[model] = earlier + 1
            if earlier + 1 >= MOST_REJECTED:
                raise StopError(f"the server rejects every request ({attempt.reply.error})")

    async def _send(self, order: Order, earlier: list[str]) -> Attempt:
        question, ceiling = order.question, order.settings.ceiling(order.arm)
        function = order.arm.function
        key, bound = "", None
        if not function:
            key = await self.client.credentials.key()
            price = self.client.price(order.settings)
            bound = price.worst(order.request, ceiling) or Decimal(0)
        worst = await self.budget.reserve(bound, order.ledger)
        task = asyncio.current_task()
        assert task
        self.idle.remove(task)
        try:
            if function and question:
                deadline = order.settings.deadline
                reply = await functions.call(
                    function, question.kit, question.packet, self.turns, deadline
                )
                reply.error = reply.error and self.client.credentials.redact(reply.error)[:500]
                attempt = Attempt(reply)
            else:
                attempt = await self.client.attempt(order.settings, order.request, ceiling, key)
        except asyncio.CancelledError:
            self.budget.settle(worst, None, throttled=False)
            raise
        self.idle.add(task)
        reply = attempt.reply
        reply.packet, reply.request_hash = order.packet, order.request.hash
        reply.prompt, reply.notes = order.request.user, order.request.notes
        reply.retries = list(earlier)
        correction = self.budget.settle(worst, reply.cost_usd, attempt.throttled)
        if reply.stop not in FAILED_CALLS:
            order.deliver(reply)  # before anything else can go wrong
        record(order.ledger, 0, correction)
        return attempt


def check_ready(settings: Settings) -> None:
    """Raises unless the model can be called, and every cap that was asked for can hold."""
    if not price_of(settings).known:
        unpriced = f"no price is known for {settings.model}, so --max-usd cannot hold"
        if "max_usd" in settings.model_fields_set:
            raise ReconError(f"{unpriced}: give --rate=IN,OUT, which is 0,0 for a free model")
        if not (settings.loopback or settings.max_calls is not None):
            raise ReconError(f"{unpriced}: give --rate=IN,OUT or --max-calls")
    if not (settings.base_url or settings.api_key.get_secret_value() or settings.key_command):
        raise ReconError(
            f"{settings.host} needs a key: set RECON_API_KEY in the environment or .env"
        )


def _run(work: Coroutine[None, None, None]) -> None:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:  # as in a notebook, whose own loop cannot be entered
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(asyncio.run, work).result()
    return asyncio.run(work)


def buy(
    orders: Sequence[Order],
    budget: Budget,
    progress: Progress | None = None,
    cancel: Event | None = None,
    watch: Callable[[Order], str | None] | None = None,
) -> str | None:
    """Fills the orders. Gives the reason, if it stopped early, as `watch` may make it."""
    models = {order.settings.model: order.settings for order in orders if order.arm.asks_a_model}
    for settings in models.values():
        check_ready(settings)
    stamina.instrumentation.set_on_retry_hooks([])  # its log lines would break into a progress bar
    priced = any(price_of(settings).known for settings in models.values())
    filled = count()

    def advance(order: Order | None = None) -> None:
        spent = budget.spent if priced or budget.spent else None
        if progress:
            progress(next(filled), len(orders), f"spent {dollars(spent)}")
        if reason := order and watch and watch(order):
            raise StopError(reason)

    advance()
    budget.begin()
    buyer = _Buyer(budget, advance)
    try:
        _run(buyer.run(orders, cancel or Event()))
    except KeyboardInterrupt:  # its traceback would pass through frames that hold the key
        return "it was interrupted"
    return budget.stopped
