"""Fills orders in several threads, within the caps, and delivers each reply as it arrives."""

import random
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import wait
from contextlib import contextmanager, nullcontext
from decimal import Decimal
from functools import cached_property
from inspect import iscoroutinefunction
from threading import Event, Lock
from typing import Any

from ..core.arms.registry import MODEL as MODEL_ARM
from ..core.calls import FAILED_CALLS, NOT_RECORDABLE, Configuration, Reply, Request
from ..core.errors import ReconError
from ..core.text import dollars
from . import functions, interception
from .asking import Call
from .budget import Budget, Progress, StopError
from .client import LONGEST_ERROR, Client
from .credentials import redacted
from .ledger import Ledger
from .plan import Order
from .receipts import price_of
from .recording import Recording, Shelf
from .rejections import FILE_ADVICE, Attempt, rejected
from .sdk_calls import LONGEST_REPLY, SdkCall
from .sdk_replies import reply_to
from .settings import Settings
from .store import Store
from .threads import in_a_thread

ATTEMPTS = 4
FIRST_WAIT = 0.5
"""The seconds before the first retry of a failed call. Each later wait is twice as long."""
THROTTLED_ATTEMPTS = 6
"""With waits of 2, 4, 8, 16 and 32 s, these outlast a limit that is set by the minute."""
MOST_REJECTED = 3
"""The buying stops after this many rejections, if no call to that model has got through."""
CANCELLED = "it was cancelled"
NO_CEILING = (
    f". The call sets no limit on its reply, so {LONGEST_REPLY:,} tokens are reserved for it: set "
    "one there, or give --max-tokens"
)
Deliver = Callable[[Reply], None]


class Buyer:
    """Sends calls for one command. Its methods raise StopError once no more may be sent."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.settings = budget.settings
        self.has_ended = False
        """Whether `close` was called. Threads that were abandoned then may still be running."""
        self._lock = Lock()
        self._one_at_a_time = Lock()
        self._rejections: Counter[str] = Counter()
        """By model, how many calls were rejected outright."""
        self._models_that_answered: set[str] = set()
        self._priced_by_rate: str | None = None
        """The model that --rate is taken to price, if the settings name no model."""

    @cached_property
    def _client(self) -> Client:
        return Client(self.settings)

    def stop(self, reason: str) -> None:
        self.budget.stop(StopError(reason))

    def close(self) -> None:
        self.has_ended = True
        self.budget.abandon()
        # The client is a cached property, and needs closing only if it was ever made.
        if "_client" in vars(self):
            self._client.http.close()

    @contextmanager
    def stopping(self) -> Iterator[None]:
        """Catches an error that every further call would meet, and stops all the buying."""
        try:
            yield
        except StopError as stop:
            # An abandoned thread must not stop the budget, which a later purchase may be using.
            if not self.has_ended:
                self.budget.stop(stop)
        except ReconError as error:
            self.stop(str(error))
        except OSError as error:
            self.stop(f"a write failed: {error}")

    @contextmanager
    def halting_if_buying_stops(self, recording: Recording) -> Iterator[None]:
        """Acts as `stopping` does, and after such an error also halts the user's function."""
        with self.stopping():
            yield
            return
        # This is reached only if `stopping` has caught an error.
        raise recording.halt(str(self.budget.stopped))

    def fill(self, order: Order) -> None:
        """Gets the reply for one order, from a model or a user's function, and delivers it."""
        if order.question.arm.function:
            self._run_function(order)
            return

        def deliver(reply: Reply) -> None:
            reply.packet = order.packet
            order.deliver(reply)

        ceiling = order.settings.ceiling(order.question.arm)
        self._send(order.settings, order.request, ceiling, order.ledger, deliver)

    def _run_function(self, order: Order) -> None:
        question = order.question
        arm = question.arm
        # A plain function need not be safe in threads, unless the user asks for several at once.
        is_thread_safe = arm.takes_ask or iscoroutinefunction(arm.function)
        has_set_concurrency = "concurrency" in self.settings.model_fields_set
        store = order.store or Store(None)
        shelf = Shelf(
            store, order.other_stores, buyer=self, ledger=order.ledger, model=order.settings.model
        )
        deadline = order.settings.deadline

        may_overlap = is_thread_safe or has_set_concurrency
        with nullcontext() if may_overlap else self._one_at_a_time:
            reservation = self.budget.reserve_function(
                order.ledger, is_a_call=not arm.is_a_pipeline
            )
            work = in_a_thread(lambda: functions.answer(question.kit, arm, question.packet, shelf))
            try:
                answer = work.result(deadline)
                reply = answer.reply
                # The function's recorded calls have each been counted in the budget already.
                cost = answer.other_cost
            except TimeoutError:
                error = f"TimeoutError: no answer in {deadline:g} s"
                reply = Reply(stop="call-failed", packet=order.packet, error=error)
                cost = Decimal(0)
            # A function that failed may have spent as much as any other, and not said so.
            is_cost_unknown = reply.stop in FAILED_CALLS and not cost
            self.budget.settle(reservation, None if is_cost_unknown else cost)
        # Once the buying has stopped, a failure may be only a result of that, so it is not stored.
        if self.budget.stopped and reply.stop in (*FAILED_CALLS, NOT_RECORDABLE):
            raise self.budget.stopped
        reply.request_hash = order.request.hash
        order.deliver(reply)

    def configuration_of(self, call: Call) -> Configuration:
        """Gives the settings that are recorded with a call of `ask`.

        Such a call has the same limit on its reply's tokens as a call of the built-in arm `model`.
        """
        settings = self.settings.for_model(call.model)
        return settings.configuration_of_call(settings.ceiling(MODEL_ARM), call.request.system)

    def _settings_for(self, model: str, rate: Sequence[Decimal] | None, url: str) -> Settings:
        """Gives the settings for a call that names its own model, with that model's price."""
        settings = self.settings.for_model(model, rate).model_copy(update={"base_url": url})
        # --rate is the price of --model. Given alone, it is the price of the first model that is
        # called and that has no known price.
        rate_has_no_model = self.settings.rate and not self.settings.model
        if rate_has_no_model and not price_of(settings).known:
            with self._lock:
                self._priced_by_rate = self._priced_by_rate or model
            if model == self._priced_by_rate:
                settings.rate = self.settings.rate
        check_price(settings)
        return settings

    def ask(self, call: Call, ledger: Ledger | None, keep: Deliver) -> Reply:
        """Buys a call of `ask`."""
        settings = self._settings_for(call.model, call.rate, self.settings.base_url)
        check_api_key(settings)

        def deliver(reply: Reply) -> None:
            reply.configuration = self.configuration_of(call)
            keep(reply)

        return self._send(settings, call.request, settings.ceiling(MODEL_ARM), ledger, deliver)

    def _send(
        self,
        settings: Settings,
        request: Request,
        ceiling: int,
        ledger: Ledger | None,
        deliver: Deliver,
    ) -> Reply:
        """Makes one call, with its retries."""
        with self._lock:
            client = self._client
        worst = price_of(settings).worst(request, ceiling) or Decimal(0)
        advice = f". That allows for a reply of {ceiling:,} tokens, which --max-tokens can lower"
        earlier_errors: list[str] = []
        while True:
            api_key = client.credentials.api_key()
            reservation = self.budget.reserve(worst, ledger, advice)
            attempt = client.attempt(settings, request, ceiling, api_key)
            reply = attempt.reply
            reply.request_hash = request.hash
            reply.prompt = request.user
            reply.notes = request.notes
            reply.retries = list(earlier_errors)
            try:
                if reply.stop not in FAILED_CALLS:
                    # The reply is paid for, so it is stored before anything else can go wrong.
                    deliver(reply)
            finally:
                self.budget.settle(reservation, reply.cost_usd, attempt.throttled)
            if self.has_ended and reply.stop in FAILED_CALLS:
                # `close` cut the connection under this call. That is no failure of the model, so
                # nothing is stored, and the packet is still to be asked about.
                raise StopError(CANCELLED)
            earlier_errors.append(reply.error or reply.stop)
            seconds = self._wait_before_retry(attempt, len(earlier_errors))
            if seconds is None:
                break
            self.budget.wait(seconds)

        # A server that does not take a kind of file rejects it with one of these statuses.
        if attempt.status in (400, 415, 422):
            media_types = {file.media_type for file in request.attachments}
            for media_type in sorted(media_types & FILE_ADVICE.keys()):
                reply.error = f"{FILE_ADVICE[media_type]}. {reply.error}"
        if attempt.fatal:
            raise StopError(f"{attempt.fatal} ({reply.error})")
        if attempt.unreachable:
            raise StopError(reply.error)
        if reply.stop in FAILED_CALLS:
            deliver(reply)
        if attempt.status == 429:
            raise StopError(f"the server's rate limit did not lift ({reply.error})")
        self._count_rejection(settings.model, attempt)
        return reply

    def _wait_before_retry(self, attempt: Attempt, number: int) -> float | None:
        """Gives the seconds to wait after attempt `number`, or None if there is to be no retry."""
        if self.budget.stopped or self.has_ended:
            return None
        # A token from RECON_KEY_COMMAND may have expired, so a fresh one gets one try.
        if attempt.status == 401 and number == 1 and self.settings.key_command:
            self._client.credentials.expire()
            return 0
        most = THROTTLED_ATTEMPTS if attempt.throttled else ATTEMPTS
        if not attempt.retry or attempt.fatal or number >= most:
            return None
        server_names_a_wait = attempt.wait is not None
        if attempt.throttled and not server_names_a_wait:
            return 2.0**number
        if attempt.wait:
            return attempt.wait
        # This short wait is the usual one. It also applies if the server asks for a wait of 0.
        jitter = random.uniform(0, FIRST_WAIT / 2)
        return FIRST_WAIT * 2.0 ** (number - 1) + jitter

    def _count_rejection(self, model: str, attempt: Attempt) -> None:
        """Counts a rejected call, and raises StopError if the server seems to reject them all.

        One rejection proves little: a bad API key or setting can get a 400, but so can a single
        packet that is too long.
        """
        with self._lock:
            if attempt.reply.stop not in FAILED_CALLS:
                self._models_that_answered.add(model)
                return
            is_rejected_outright = attempt.status is not None and not attempt.retry
            if is_rejected_outright and model not in self._models_that_answered:
                self._rejections[model] += 1
                if self._rejections[model] >= MOST_REJECTED:
                    raise StopError(f"the server rejects every request ({attempt.reply.error})")

    def pass_on(
        self, call: SdkCall, send: interception.Send, ledger: Ledger | None, keep: Deliver
    ) -> Any:
        """Sends an SDK's call once. Gives its response, or the error that came in its place."""
        settings = self._settings_for(call.model, None, call.server)
        ceiling = call.ceiling()
        added_ceiling = None
        advice = ""
        if ceiling is None and settings.max_tokens:
            # The call sets no limit on its reply, so --max-tokens is added to the request.
            added_ceiling = settings.max_tokens
            ceiling = added_ceiling
        elif ceiling is None:
            ceiling = LONGEST_REPLY
            advice = NO_CEILING
        output_tokens = ceiling * call.replies_asked_for()
        text_bytes, attachments = call.text_bytes_and_attachments()
        worst = price_of(settings).worst_for(text_bytes, attachments, output_tokens) or Decimal(0)
        request = call.to_send(added_ceiling, settings.ceiling_name)

        reservation = self.budget.reserve(worst, ledger, advice)
        started = time.monotonic()
        response: Any
        try:
            response = send(request)
        except BaseException as error:
            response = error
        attempt = _attempt_of(call, response, settings)
        reply = attempt.reply
        reply.latency = round(time.monotonic() - started, 3)
        try:
            keep(reply)
        finally:
            self.budget.settle(reservation, reply.cost_usd, attempt.throttled)

        if attempt.fatal:
            raise StopError(f"{call.server} will take no call to {call.model} ({reply.error})")
        self._count_rejection(call.model, attempt)
        if reply.exchange and reply.stop not in FAILED_CALLS:
            # The SDK gets the stored text, so that it sees now just what a replay will give it.
            return call.response(reply.exchange.response)
        return response


def _attempt_of(call: SdkCall, response: Any, settings: Settings) -> Attempt:
    """Makes the attempt that records an SDK's call, with its secrets removed.

    `response` is the HTTP response, or the exception that was raised in place of one.
    """
    exchange = call.exchange()
    if isinstance(response, BaseException):
        reply = Reply(stop="call-failed", error=f"{type(response).__name__}: {response}")
        if isinstance(response, call.library.ConnectError | call.library.ConnectTimeout):
            reply.cost_usd = Decimal(0)
        attempt = Attempt(reply)
    else:
        text = redacted(response.content.decode(errors="replace"), call.secrets)
        if response.is_success:
            exchange.response = text
            attempt = Attempt(reply_to(call.api, text, price_of(settings)))
        else:
            attempt = rejected(response.status_code, response.headers, text)
            attempt.reply.stop = "call-failed"  # an error is never replayed as an answer
    reply = attempt.reply
    if reply.error:
        reply.error = redacted(reply.error, call.secrets)[:LONGEST_ERROR]
    reply.model = reply.model or call.model
    reply.exchange = exchange
    return attempt


def check_price(settings: Settings) -> None:
    """Raises if the model has no known price, and the buying would then not be capped as asked.

    A model with no price needs --max-calls or a server on this machine, and cannot be held to a
    --max-usd that the user set.
    """
    if price_of(settings).known:
        return
    cause = f"no price is known for {settings.model}, so --max-usd cannot hold"
    rates_advice = f"For several models, set RECON_RATES='{{\"{settings.model}\": [IN, OUT]}}'"
    if "max_usd" in settings.model_fields_set:
        raise ReconError(
            f"{cause}: give --rate=IN,OUT, which is 0,0 for a free model. {rates_advice}"
        )
    if settings.max_calls is None and not settings.loopback:
        raise ReconError(f"{cause}: give --rate=IN,OUT or --max-calls. {rates_advice}")


def check_api_key(settings: Settings) -> None:
    """Raises if the provider's default server is to be called with no API key."""
    has_api_key = settings.api_key.get_secret_value() or settings.key_command
    if not settings.base_url and not has_api_key:
        raise ReconError(
            f"{settings.host} needs a key: set RECON_API_KEY in the environment or .env"
        )


def check_ready(settings: Settings) -> None:
    check_price(settings)
    check_api_key(settings)


def buy(
    orders: Sequence[Order],
    budget: Budget,
    progress: Progress | None = None,
    cancel: Event | None = None,
    watch: Callable[[Order], str | None] | None = None,
) -> str | None:
    """Fills the orders. Gives the reason if the buying stopped early, and otherwise None.

    `watch` is called after each order, and stops the buying by returning a reason.
    """
    models = {order.settings.model: order.settings for order in orders if order.asks_a_model}
    for settings in models.values():
        check_ready(settings)
    is_priced = any(price_of(settings).known for settings in models.values())
    # An earlier purchase may have stopped this budget. Its stop is lifted, but its spending counts.
    budget.stopped = None
    buyer = Buyer(budget)
    waiting = iter(orders)
    counting = Lock()
    filled = 0

    def report() -> None:
        if progress:
            # If no price is known, spending of zero is shown as unknown.
            spent = budget.spent if is_priced or budget.spent else None
            progress(filled, len(orders), f"spent {dollars(spent)}")

    def work() -> None:
        nonlocal filled
        with buyer.stopping():
            for order in waiting:
                buyer.fill(order)
                if buyer.has_ended:
                    return
                with counting:
                    filled += 1
                    if watch and (reason := watch(order)):
                        raise StopError(reason)

    report()
    workers = [in_a_thread(work) for _ in range(min(budget.settings.concurrency, len(orders)))]
    try:
        while wait(workers, timeout=0.1).not_done:
            report()
            if cancel and cancel.is_set():
                buyer.stop(CANCELLED)
                break
    except KeyboardInterrupt:  # not raised again, since a traceback could show the API key
        buyer.stop("it was interrupted")
    finally:
        buyer.close()
    report()
    for worker in workers:
        if worker.done():
            worker.result()  # raises any unexpected error of that thread
    return str(budget.stopped) if budget.stopped else None
