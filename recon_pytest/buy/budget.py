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
"""A callback that takes how many orders are done, how many there are, and a text of the cost."""


class StopError(Exception):
    """No further call may be sent."""


class CapError(StopError):
    """The next call would pass a cap."""


@dataclass(eq=False)
class Reservation:
    """Money that is set aside for a call or a function until its real cost is known."""

    worst: Decimal
    """The dollars that are set aside, which are the most that the work should cost."""
    ledger: Ledger | None
    is_a_function: bool
    """Whether it is for a user's function, whose own calls each make a further reservation."""


def _count_today(cap: int) -> None:
    """Counts one call against the daily cap of all projects, or raises CapError."""
    folder = user_state_path("recon-pytest", ensure_exists=True)
    tally = folder / f"calls-{date.today()}"
    with FileLock(folder / "lock"), tally.open("ab") as file:  # each call adds one byte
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
        """The dollars spent so far. A call whose cost is not known counts as its worst case."""
        self.unreported = Decimal(0)
        """The part of `spent` that is such a worst case. The board's pages show it apart."""
        self.reserved = Decimal(0)
        self.stopped: StopError | None = None
        self._dearest_call = Decimal(0)
        """The highest cost of a call so far. No call reserves less, since a server may bill more
        than the worst case that was worked out."""
        self._dearest_function: Decimal | None = None
        """The most that a user's function has reported spending. None until one has ended."""
        self._unsettled: set[Reservation] = set()
        self._in_flight = 0
        self._window = float(settings.concurrency)
        """How many calls may be in flight now. It shrinks when the server limits the rate."""
        self._changed = Condition()

    def resume(self, ledger: Ledger) -> None:
        """Adds what an unfinished earlier purchase spent, so that the caps cover both."""
        earlier = ledger.unfinished()
        self.calls += earlier.calls
        self.spent += earlier.usd
        self._dearest_call = max(self._dearest_call, earlier.dearest or Decimal(0))

    def stop(self, reason: StopError) -> None:
        """Stops all further calls. If the buying has stopped already, the first reason is kept.

        Calls in flight are paid for, so they are left to finish.
        """
        with self._changed:
            self.stopped = self.stopped or reason
            self._changed.notify_all()

    def wait(self, seconds: float) -> None:
        """Sleeps before a retry, but no longer than until the buying stops."""
        with self._changed:
            self._changed.wait_for(lambda: self.stopped, seconds)

    def reserve(self, worst_case: Decimal, ledger: Ledger | None, advice: str = "") -> Reservation:
        """Waits until one call can be sent, and sets its worst case aside.

        Raises StopError if the call can never be sent. `advice` ends the message about the cap on
        dollars.
        """
        with self._changed:
            while True:
                worst = max(worst_case, self._dearest_call)
                self._check_a_call_is_allowed()
                can_wait = self._in_flight > 0
                if self._has_room(worst, can_wait, advice) and self._in_flight < int(self._window):
                    break
                self._changed.wait()
            reservation = self._take(Reservation(worst, ledger, is_a_function=False), calls=1)
            self._in_flight += 1
            return reservation

    def reserve_function(self, ledger: Ledger | None, *, is_a_call: bool) -> Reservation:
        """Waits until a user's function can start, and sets aside the most that one has cost.

        The first function runs alone, since no cost is known yet. With `is_a_call`, the function
        itself counts against the caps on calls.
        """
        with self._changed:
            while True:
                worst = self._dearest_function or Decimal(0)
                if is_a_call:
                    self._check_a_call_is_allowed()
                elif self.stopped:
                    raise self.stopped
                is_cost_known = self._dearest_function is not None
                is_alone = not self._unsettled
                # If there is nothing to set aside, the cap on dollars does not stop the function.
                is_affordable = worst == 0 or self._has_room(worst, can_wait=not is_alone)
                if is_affordable and (is_cost_known or is_alone):
                    break
                self._changed.wait()
            reservation = Reservation(worst, ledger, is_a_function=True)
            return self._take(reservation, calls=1 if is_a_call else 0)

    def _check_a_call_is_allowed(self) -> None:
        if self.stopped:
            raise self.stopped
        most = self.settings.max_calls
        if most is not None and self.calls >= most:
            raise CapError(f"the cap of {counted(most, 'call')} is reached (--max-calls)")

    def _has_room(self, worst: Decimal, can_wait: bool, advice: str = "") -> bool:
        """Whether `worst` more dollars fit under the cap now.

        `can_wait` says that work under way may yet free some room. Without it, a lack of room
        raises CapError.
        """
        if self.spent + self.reserved + worst <= self.settings.max_usd:
            return True
        if can_wait:
            return False
        raise CapError(
            f"{dollars(self.spent)} is spent and the next call could cost {dollars(worst)}, "
            f"which would pass the cap of {dollars(self.settings.max_usd)} (--max-usd){advice}"
        )

    def _take(self, reservation: Reservation, calls: int) -> Reservation:
        """Counts a reservation and its calls against the caps, and records them in the ledger."""
        if calls and self.settings.max_daily_calls is not None:
            _count_today(self.settings.max_daily_calls)
        if reservation.ledger:
            reservation.ledger.add(calls, reservation.worst)
        self.calls += calls
        self.reserved += reservation.worst
        self._unsettled.add(reservation)
        return reservation

    def settle(
        self, reservation: Reservation, cost: Decimal | None, throttled: bool = False
    ) -> None:
        """Replaces a reservation with the real cost or, if that is None, with its worst case."""
        with self._changed:
            if reservation not in self._unsettled:
                return
            self._unsettled.remove(reservation)
            self._changed.notify_all()
            self.reserved -= reservation.worst
            self.spent += reservation.worst if cost is None else cost
            if cost is None:
                self.unreported += reservation.worst
            if reservation.is_a_function:
                self._dearest_function = max(
                    self._dearest_function or Decimal(0), cost or Decimal(0)
                )
            else:
                self._in_flight -= 1
                self._adjust_window(throttled)
                self._note_dearest(cost, reservation)
            # The ledger already has the worst case, so it gets the difference from the real cost.
            if reservation.ledger and cost is not None:
                reservation.ledger.add(calls=0, usd=cost - reservation.worst)

    def _adjust_window(self, throttled: bool) -> None:
        """Halves the number of calls that may be in flight on a rate limit, or else raises it.

        It rises slowly: a window of N calls grows by one after about N calls that are not limited.
        """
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
        """Stops waiting for the calls in flight, and counts each as costing its worst case."""
        with self._changed:
            for reservation in list(self._unsettled):
                self.settle(reservation, None)
