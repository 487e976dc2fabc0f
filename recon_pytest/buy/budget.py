"""Caps that hold with calls in flight: each attempt's worst case is reserved before it is sent."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from threading import Condition

from filelock import FileLock
from platformdirs import user_state_path

from ..core.text import counted, dollars
from .ledger import Ledger
from .settings import Settings

Progress = Callable[[int, int, str], None]
"""Is told how many are done, out of how many, and what has been spent."""


class StopError(Exception):
    """No further call may be sent."""


class CapError(StopError):
    """The next call would pass a cap."""


@dataclass(eq=False)
class Reservation:
    worst: Decimal
    ledger: Ledger | None
    is_a_function: bool
    """Whether it is for a user's function, whose own calls each make a further reservation."""


def _count_today(cap: int) -> None:
    folder = user_state_path("recon-pytest", ensure_exists=True)
    tally = folder / f"calls-{date.today()}"
    with FileLock(folder / "lock"), tally.open("ab") as file:  # a byte a call
        if file.tell() >= cap:
            raise CapError(
                f"the daily cap of {counted(cap, 'call')} is reached (--max-daily-calls)"
            )
        file.write(b".")


class Budget:
    """One command's caps, which its threads share."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.calls = 0
        self.spent = Decimal(0)
        self.possible = Decimal(0)
        """The part of `spent` that is a worst case, for calls whose cost is not known."""
        self.reserved = Decimal(0)
        self.stopped: StopError | None = None
        self._dearest_call = Decimal(0)
        """It is reserved too, in case a worst case was not the worst."""
        self._dearest_function: Decimal | None = None
        self._open: set[Reservation] = set()
        self._in_flight = 0
        self._window = float(settings.concurrency)
        self._changed = Condition()

    def resume(self, ledger: Ledger) -> None:
        """Counts what an earlier command spent there, if it did not come to its end."""
        earlier = ledger.unfinished()
        self.calls += earlier.calls
        self.spent += earlier.usd
        self._dearest_call = max(self._dearest_call, earlier.dearest or Decimal(0))

    def stop(self, reason: StopError) -> None:
        """The first reason stands. Calls in flight are paid for, so they are left to finish."""
        with self._changed:
            self.stopped = self.stopped or reason
            self._changed.notify_all()

    def wait(self, seconds: float) -> None:
        """Sleeps before a retry, but no longer than until the buying stops."""
        with self._changed:
            self._changed.wait_for(lambda: self.stopped, seconds)

    def reserve(self, bound: Decimal, ledger: Ledger | None, advice: str = "") -> Reservation:
        """Waits until one call can be sent. Raises StopError if it never can."""
        with self._changed:
            while True:
                worst = max(bound, self._dearest_call)
                self._require_a_call()
                can_wait = self._in_flight > 0
                if self._has_room(worst, can_wait, advice) and self._in_flight < int(self._window):
                    break
                self._changed.wait()
            reservation = self._take(Reservation(worst, ledger, is_a_function=False), calls=1)
            self._in_flight += 1
            return reservation

    def reserve_function(self, ledger: Ledger | None, *, is_a_call: bool) -> Reservation:
        """Reserves the most that a function has said it cost. The first one runs alone."""
        with self._changed:
            while True:
                worst = self._dearest_function or Decimal(0)
                if is_a_call:
                    self._require_a_call()
                elif self.stopped:
                    raise self.stopped
                may_start = self._dearest_function is not None or not self._open
                if (not worst or self._has_room(worst, bool(self._open))) and may_start:
                    break
                self._changed.wait()
            return self._take(Reservation(worst, ledger, is_a_function=True), calls=int(is_a_call))

    def _require_a_call(self) -> None:
        if self.stopped:
            raise self.stopped
        most = self.settings.max_calls
        if most is not None and self.calls >= most:
            raise CapError(f"the cap of {counted(most, 'call')} is reached (--max-calls)")

    def _has_room(self, worst: Decimal, can_wait: bool, advice: str = "") -> bool:
        """Raises CapError if there is no room, and nothing under way could leave any."""
        if self.spent + self.reserved + worst <= self.settings.max_usd:
            return True
        if can_wait:
            return False
        raise CapError(
            f"{dollars(self.spent)} is spent and the next call could cost {dollars(worst)}, "
            f"which would pass the cap of {dollars(self.settings.max_usd)} (--max-usd){advice}"
        )

    def _take(self, reservation: Reservation, calls: int) -> Reservation:
        if calls and self.settings.max_daily_calls is not None:
            _count_today(self.settings.max_daily_calls)
        if reservation.ledger:
            reservation.ledger.add(calls, reservation.worst)
        self.calls += calls
        self.reserved += reservation.worst
        self._open.add(reservation)
        return reservation

    def settle(
        self, reservation: Reservation, cost: Decimal | None, throttled: bool = False
    ) -> None:
        """Puts the cost in the reservation's place. An unknown cost stands at its worst case."""
        with self._changed:
            if reservation not in self._open:
                return
            self._open.remove(reservation)
            self._changed.notify_all()
            self.reserved -= reservation.worst
            self.spent += reservation.worst if cost is None else cost
            if cost is None:
                self.possible += reservation.worst
            if reservation.is_a_function:
                self._dearest_function = max(
                    self._dearest_function or Decimal(0), cost or Decimal(0)
                )
            else:
                self._in_flight -= 1
                self._adjust_window(throttled)
                self._note_dearest(cost, reservation)
            if reservation.ledger and cost is not None:
                reservation.ledger.add(0, cost - reservation.worst)

    def _adjust_window(self, throttled: bool) -> None:
        """Halves the calls in flight on a rate limit, and wins them back one a round."""
        if throttled:
            self._window = max(1, self._window / 2)
        else:
            self._window = min(self.settings.concurrency, self._window + 1 / self._window)

    def _note_dearest(self, cost: Decimal | None, reservation: Reservation) -> None:
        if cost and cost > self._dearest_call:
            self._dearest_call = cost
            if reservation.ledger:
                reservation.ledger.add_dearest(cost)

    def abandon(self) -> None:
        """Stops waiting for the calls in flight, each of which then stands at its worst case."""
        with self._changed:
            for reservation in list(self._open):
                self.settle(reservation, None)
