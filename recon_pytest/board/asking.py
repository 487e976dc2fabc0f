"""Asks the model in the background, and records how each call ended."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import partial
from threading import Event, Lock, Thread
from typing import NamedTuple

from ..buy import buyer
from ..buy.budget import Budget
from ..buy.plan import Order
from ..buy.prices import estimated_usage
from ..buy.receipts import price_of
from ..buy.settings import Settings
from ..core.calls import FAILED_CALLS, Reply, total
from ..core.errors import ReconError
from ..read.sources import Found
from ..review.orders import orders_for
from ..review.reviewer import Reviewer
from ..review.stored_reviews import AskedLog, StoredReview
from .queue import Queue


class Quote(NamedTuple):
    """What asking would send and cost. A cost is None if the model's price is not known."""

    orders: list[Order]
    plan: list[str]
    expected: Decimal | int | None
    worst: Decimal | int | None


@dataclass
class Job:
    """The calls that are being made for one review."""

    stored: StoredReview
    log: AskedLog
    waiting: list[list[Order]] = field(default_factory=list)
    """The orders that have not been started, with one list for each time that the person asked."""
    request_hashes: set[str] = field(default_factory=set)
    """Every request that the job has taken on, so that a second click buys nothing."""
    cancel: Event = field(default_factory=Event)
    is_running: bool = True


class Asking:
    """Runs one job at a time, with one budget for as long as the board runs."""

    def __init__(self, settings: Settings) -> None:
        buyer.check_ready(settings)
        self.budget = Budget(settings)
        self._job: Job | None = None
        self._lock = Lock()

    def quote(self, queue: Queue, sources: Sequence[Found]) -> Quote:
        settings = self.budget.settings
        reviewer = Reviewer(
            queue.workspace, replies=queue.replies, configure=settings.configuration
        )
        # The queue's desk has the rulings, and a note that has a ruling need not be asked about.
        reviewer.desk = queue.reviewer.desk
        orders, plan = orders_for(reviewer, sources, self.budget)
        price = price_of(settings)
        expected_costs = []
        worst_costs = []
        for order in orders:
            ceiling = settings.ceiling(order.question.arm)
            output_tokens = min(ceiling, order.question.arm.usual_reply)
            expected_costs.append(price.cost(estimated_usage(order.request, output_tokens)))
            worst_costs.append(price.worst(order.request, ceiling))
        return Quote(orders, plan, total(expected_costs), total(worst_costs))

    @property
    def money_left(self) -> Decimal | None:
        """The dollars left under the cap, or None if no price is known to count against it."""
        budget = self.budget
        costs_are_known = price_of(budget.settings).known or budget.spent > 0
        if not costs_are_known:
            return None
        return max(Decimal(0), budget.settings.max_usd - budget.spent - budget.reserved)

    def _running_job(self) -> Job | None:
        job = self._job
        return job if job and job.is_running else None

    def is_running(self, review: str) -> bool:
        job = self._running_job()
        return bool(job and job.stored.id == review)

    def cancel(self, review: str) -> None:
        if self._job and self.is_running(review):
            self._job.cancel.set()

    def start(self, queue: Queue, sources: Sequence[Found], quoted: set[str]) -> None:
        """Starts to buy those requests about `sources` whose hashes are in `quoted`.

        If a job is already running for this review, the requests join the end of that job.
        """
        orders = self.quote(queue, sources).orders
        with self._lock:
            running = self._running_job()
            if running and running.stored.id != queue.stored.id:
                raise ReconError("the model is being asked about another review: wait for that")
            job = running or Job(queue.stored, queue.stored.asked())
            wanted = quoted - job.request_hashes
            orders = [order for order in orders if order.request.hash in wanted]
            if not orders:
                return
            queue.replies.prepare()
            self._add_orders(job, orders)
            if not running:
                self._job = job
                Thread(target=self._run, args=(job,), daemon=True).start()

    def _add_orders(self, job: Job, orders: list[Order]) -> None:
        """Records the requests before any is sent, so that the counts outlast a restart."""
        job.log.stopped = None
        for order in orders:
            job.request_hashes.add(order.request.hash)
            job.log.requests[order.packet] = order.request.hash
            job.log.failed.pop(order.packet, None)
        job.stored.save_asked(job.log)
        watched = [replace(order, deliver=partial(self._deliver, job, order)) for order in orders]
        job.waiting.append(watched)

    def _deliver(self, job: Job, order: Order, reply: Reply) -> None:
        order.deliver(reply)
        if reply.stop in FAILED_CALLS:
            with self._lock:
                job.log.failed[order.packet] = reply.error or reply.stop
                job.stored.save_asked(job.log)

    def _run(self, job: Job) -> None:
        """Buys the job's waiting orders, until none is left or the buying stops early."""
        why_stopped = None
        while True:
            with self._lock:
                if why_stopped or not job.waiting:
                    try:
                        job.log.stopped = why_stopped
                        job.stored.save_asked(job.log)
                    finally:
                        job.is_running = False
                    return
                orders = job.waiting.pop(0)
            try:
                why_stopped = buyer.buy(orders, self.budget, None, job.cancel)
            except ReconError as error:
                why_stopped = str(error)
            except Exception as error:  # this thread has no caller, so the log records the error
                why_stopped = f"it failed ({error!r})"
