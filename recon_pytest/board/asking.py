"""Asks the model in the background, so that no page waits for it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from threading import Event, Thread

from ..core.errors import ReconError
from ..core.text import counted
from ..grading.spending import dollars
from ..live import buyer
from ..live.budget import Budget
from ..live.plan import Order
from ..live.receipts import price_of
from ..live.reviews import orders_for
from ..live.settings import Settings
from ..reviewing.reviewer import Reviewer
from ..store.sources import Found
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

    def orders(self, queue: Queue, sources: Sequence[Found]) -> tuple[list[Order], list[str]]:
        configure = self.budget.settings.configuration
        reviewer = Reviewer(queue.workspace, replies=queue.replies, configure=configure)
        return orders_for(reviewer, sources, self.budget)

    def job_for(self, queue: Queue) -> Job | None:
        return self.job if self.job and self.job.review == queue.stored.id else None

    def start(self, queue: Queue, sources: Sequence[Found]) -> None:
        """A second click finds the job running, or its replies kept, and so sends nothing."""
        if self.job and self.job.running:
            if self.job_for(queue):
                return
            raise ReconError("the model is being asked about another review: wait, or cancel that")
        if orders := self.orders(queue, sources)[0]:
            queue.replies.prepare()
            self.job = Job(queue.stored.id, len(orders), self.budget.calls)
            Thread(target=self._run, args=(self.job, orders), daemon=True).start()

    def _run(self, job: Job, orders: list[Order]) -> None:
        def progress(done: int, total: int, spent: str) -> None:
            job.done = done

        job.stopped = "it failed, and the board's terminal says why"
        try:
            job.stopped = buyer.buy(orders, self.budget, progress, job.cancel)
        except ReconError as error:
            job.stopped = str(error)
        finally:
            job.calls = self.budget.calls - job.calls_before

    def spending(self) -> str:
        budget, settings = self.budget, self.budget.settings
        text = f"{counted(budget.calls, 'call')} sent since the board started"
        if settings.max_calls is not None:
            text += f", and {max(0, settings.max_calls - budget.calls)} left"
        if not (price_of(settings).known or budget.spent):
            return f"{text}. The price is not known."
        left = max(Decimal(0), settings.max_usd - budget.spent - budget.reserved)
        return f"{text}. {dollars(budget.spent)} spent, and {dollars(left)} left."
