"""The record of what was spent in a folder, which the caps count when a purchase is resumed."""

import re
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

LEDGER = "attempts.jsonl"
_FINISHED = '{"finished": true}'
# Rows are found by a pattern and not line by line, since a killed process can leave half a row, to
# which the next row is then joined.
_SPENDING = re.compile(r'\{"calls": ?(\d+), ?"usd": ?"(-?[\d.]+)"\}')
_DEAREST = re.compile(r'\{"dearest": "([\d.]+)"\}')


class Spent(NamedTuple):
    calls: int
    usd: Decimal
    """A call whose cost was never learnt counts as its worst case."""
    dearest: Decimal | None
    """The highest cost of a single call, if any is recorded."""


class Ledger:
    """A file with a row for each amount that was spent, and for the end of each purchase."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / LEDGER

    def _text(self) -> str:
        return self.path.read_text(encoding="utf-8") if self.path.exists() else ""

    def total(self) -> Spent:
        return _spent(self._text())

    def unfinished(self) -> Spent:
        """Gives what was spent since the last purchase here came to its end."""
        _, _, rows_since_finish = self._text().rpartition(_FINISHED)
        return _spent(rows_since_finish)

    def add(self, calls: int, usd: Decimal) -> None:
        """Records calls and dollars. `usd` is negative if a call cost less than was reserved."""
        if calls or usd:
            self._write(f'{{"calls": {calls}, "usd": "{usd:f}"}}')

    def add_dearest(self, usd: Decimal) -> None:
        self._write(f'{{"dearest": "{usd:f}"}}')

    def finish(self) -> None:
        """Marks the purchase as ended, so that the next one starts with its whole caps."""
        spent = self.unfinished()
        if spent.calls or spent.usd:
            self._write(_FINISHED)

    def _write(self, row: str) -> None:
        with self.path.open("ab", buffering=0) as file:
            file.write(f"{row}\n".encode())


def _spent(text: str) -> Spent:
    calls = 0
    usd = Decimal(0)
    for row_calls, row_usd in _SPENDING.findall(text):
        calls += int(row_calls)
        usd += Decimal(row_usd)
    dearest = max(map(Decimal, _DEAREST.findall(text)), default=None)
    return Spent(calls, usd, dearest)
