"""Caps that hold with calls in flight: each attempt's worst case is reserved before it is sent."""

import asyncio
import json
import re
from collections.abc import Callable, Iterable
from datetime import date
from decimal import Decimal
from pathlib import Path

from filelock import FileLock
from platformdirs import user_state_path

from ..core.text import dollars
from .settings import Settings

LEDGER = "attempts.jsonl"
_ROW = re.compile(r'\{"calls": ?(\d+), ?"usd": ?"(-?[\d.]+)"\}')
Progress = Callable[[int, int, str], None]
"""Is told how many are done, out of how many, and what has been spent."""


class StopError(Exception):
    """No further call may be sent."""


def read_ledger(path: Path) -> tuple[int, Decimal]:
    """Calls sent, and USD spent. A call that never settled stands at its worst case."""
    # Rows are found by their shape, since one that a crash cut short runs into the next.
    rows = _ROW.findall(path.read_text(encoding="utf-8")) if path.exists() else []
    return sum(int(calls) for calls, _ in rows), sum((Decimal(usd) for _, usd in rows), Decimal(0))


def record(ledger: Path | None, calls: int, usd: Decimal) -> None:
    if ledger and (calls or usd):
        with ledger.open("a", encoding="utf-8", newline="\n") as file:
            file.write(json.dumps({"calls": calls, "usd": f"{usd:f}"}) + "\n")


def _count_today(cap: int) -> None:
    folder = user_state_path("recon-pytest", ensure_exists=True)
    tally = folder / f"calls-{date.today()}"
    with FileLock(folder / "lock"), tally.open("ab") as file:  # a byte a call
        if file.tell() >= cap:
            raise StopError(f"the daily cap of {cap} calls is reached (--max-daily-calls)")
        file.write(b".")


class Budget:
    def __init__(self, settings: Settings, ledgers: Iterable[Path] = ()) -> None:
        self.settings = settings
        earlier = [read_ledger(ledger) for ledger in ledgers]
        self.calls = sum(calls for calls, _ in earlier)
        self.spent = sum((spent for _, spent in earlier), Decimal(0))
        self.possible = Decimal(0)
        """The part of `spent` that is a worst case, for calls whose cost is not known."""
        self.reserved, self.in_flight = Decimal(0), 0
        self.dearest: Decimal | None = None
        """The most that one call has cost. It is reserved too, in case a worst case was not."""
        self.window = float(settings.concurrency)
        self.stopped: str | None = None
        self._changed = asyncio.Event()

    def _must_wait(self, worst: Decimal, *, is_bounded: bool) -> bool:
        over = self.spent + self.reserved + worst > self.settings.max_usd
        if self.stopped:
            raise StopError(self.stopped)
        if self.settings.max_calls is not None and self.calls >= self.settings.max_calls:
            raise StopError(f"the cap of {self.settings.max_calls} calls is reached (--max-calls)")
        if over and not self.in_flight:
            raise StopError(
                f"{dollars(self.spent)} is spent and the next call could cost {dollars(worst)}, "
                f"which would pass the cap of {dollars(self.settings.max_usd)} (--max-usd)"
            )
        window = int(self.window) if is_bounded or self.dearest is not None else 1
        return over or self.in_flight >= window

    async def reserve(self, bound: Decimal | None, ledger: Path | None) -> Decimal:
        """Gives what it reserved. A call with no `bound` goes alone until one's cost is known."""
        while True:
            worst = max(bound or Decimal(0), self.dearest or Decimal(0))
            if not self._must_wait(worst, is_bounded=bound is not None):
                break
            self._changed.clear()
            await self._changed.wait()
        if self.settings.max_daily_calls is not None:
            _count_today(self.settings.max_daily_calls)
        record(ledger, 1, worst)
        self.calls += 1
        self.in_flight += 1
        self.reserved += worst
        return worst

    def begin(self) -> None:
        """Starts a purchase in a new event loop. All that was spent still counts."""
        self.stopped, self._changed = None, asyncio.Event()

    def charge(self, cost: Decimal, ledger: Path | None) -> None:
        """What a pipeline says that it spent besides its calls."""
        self.spent += cost
        record(ledger, 0, cost)
        if cost and self.spent >= self.settings.max_usd:
            self.stopped = (
                self.stopped or f"{dollars(self.spent)} is spent, which meets the cap (--max-usd)"
            )

    def settle(self, worst: Decimal, cost: Decimal | None, throttled: bool) -> Decimal:
        """Gives what the ledger must be corrected by. An unknown cost stands at its worst case."""
        self.dearest = max(self.dearest or Decimal(0), cost or Decimal(0))
        self.possible += worst if cost is None else 0
        cost = worst if cost is None else cost
        self.in_flight -= 1
        self.reserved -= worst
        self.spent += cost
        # Halve the calls in flight on a rate limit, and win them back one a round.
        self.window = (
            max(1, self.window / 2)
            if throttled
            else min(self.settings.concurrency, self.window + 1 / self.window)
        )
        self._changed.set()
        return cost - worst
