"""Asks the model in the background, so that no page waits for it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from threading import Event, Lock, Thread

from ..buy import buyer
from ..buy.budget import Budget
from ..buy.plan import Order
from ..buy.receipts import price_of
from ..buy.settings import Settings
from ..core.calls import FAILED_CALLS
from ..core.errors import ReconError
from ..core.text import counted, dollars
from ..read.sources import Found
from ..review.orders import orders_for
from ..review.reviewer import Reviewer
from .queue import Queue


@dataclass
class Job:
    review: str
    total: int
    calls_before: int
    done: int = 0
    calls: int | None = None
    """How many it sent, once it has ended."""
    stopped: str | None = None
    failed: dict[str, str] = field(default_factory=dict)
    """Each packet whose call failed, with the cause."""
    waiting: list[list[Order]] = field(default_factory=list)
    asked: set[str] = field(default_factory=set)
    cancel: Event = field(default_factory=Event)

    @property
    def running(self) -> bool:
        return self.calls is None


class Asking:
    """One job at a time, and one budget for as long as the board runs."""

    def __init__(self, settings: Settings) -> None:
        buyer.check_ready(settings)
        self.budget = Budget(settings)
        self.job: Job | None = None
        self._lock = Lock()

    def orders(self, queue: Queue, sources: Sequence[Found]) -> tuple[list[Order], list[str]]:
        configure = self.budget.settings.configuration
        reviewer = Reviewer(queue.workspace, replies=queue.replies, configure=configure)
        return orders_for(reviewer, sources, self.budget)

    def job_for(self, queue: Queue) -> Job | None:
        return self.job if self.job and self.job.review == queue.stored.id else None

    def start(self, queue: Queue, sources: Sequence[Found], quoted: set[str]) -> None:
        """Buys only the requests that were quoted. A second ask waits for the first."""
        orders = [each for each in self.orders(queue, sources)[0] if each.request.hash in quoted]
        with self._lock:
            job = self.job if self.job and self.job.running else None
            if job and not self.job_for(queue):
                raise ReconError(
                    "the model is being asked about another review: wait, or cancel that"
                )
            orders = [each for each in orders if not (job and each.request.hash in job.asked)]
            if not orders:
                return
            queue.replies.prepare()
            self.job = job or Job(queue.stored.id, 0, self.budget.calls)
            self.job.total += len(orders)
            self.job.asked.update(each.request.hash for each in orders)
            self.job.waiting.append(orders)
            if not job:
                Thread(target=self._run, args=(self.job, queue), daemon=True).start()

    def _run(self, job: Job, queue: Queue) -> None:
        while True:
            with self._lock:
                if job.stopped or not job.waiting:
                    job.calls = self.budget.calls - job.calls_before
                    return
                orders = job.waiting.pop(0)
            try:
                job.stopped = self._buy(job, orders)
            except Exception as error:  # a thread has no one else to tell
                job.stopped = (
                    str(error) if isinstance(error, ReconError) else f"it failed ({error!r})"
                )
            for name in (order.packet for order in orders):
                if (replies := queue.replies.of(name)) and replies[-1].stop in FAILED_CALLS:
                    job.failed[name] = replies[-1].error or replies[-1].stop

    def _buy(self, job: Job, orders: list[Order]) -> str | None:
        before = job.done

        def progress(done: int, total: int, spent: str) -> None:
            job.done = before + done

        return buyer.buy(orders, self.budget, progress, job.cancel)

    def spending(self) -> str:
        budget, settings = self.budget, self.budget.settings
        text = f"{counted(budget.calls, 'call')} sent since the board started"
        if settings.max_calls is not None:
            text += f", and {max(0, settings.max_calls - budget.calls)} left"
        if not (price_of(settings).known or budget.spent):
            return f"{text}. The price is not known."
        left = max(Decimal(0), settings.max_usd - budget.spent - budget.reserved)
        text += f". {dollars(budget.spent - budget.possible)} spent, and {dollars(left)} left."
        unknown = f" Calls that reported no cost may add up to {dollars(budget.possible)}."
        return text + unknown * bool(budget.possible)
