"""Intervals and tests whose unit is the packet, since a packet's lines are not independent."""

from collections import Counter
from collections.abc import Iterable
from fractions import Fraction
from math import sqrt
from typing import NamedTuple

Z_95 = 1.959964


class Rate(NamedTuple):
    hits: int
    total: int
    packets: float
    """The effective number of independent observations."""

    @classmethod
    def of(cls, observations: Iterable[tuple[str, bool]]) -> "Rate":
        """From (packet, whether it counts) pairs."""
        sizes: Counter[str] = Counter()
        hits = 0
        for packet, hit in observations:
            sizes[packet] += 1
            hits += hit
        total = sizes.total()
        return cls(hits, total, total**2 / sum(n * n for n in sizes.values()) if total else 0)

    @property
    def share(self) -> float | None:
        return self.hits / self.total if self.total else None

    @property
    def interval(self) -> tuple[float, float] | None:
        """Wilson's 95% interval, as if all lines of a packet were right or wrong together."""
        if (p := self.share) is None:
            return None
        n, z2 = self.packets, Z_95**2
        centre, spread = p + z2 / (2 * n), Z_95 * sqrt(p * (1 - p) / n + z2 / (4 * n * n))
        return max(0, (centre - spread) / (1 + z2 / n)), min(1, (centre + spread) / (1 + z2 / n))

    def growth_for(self, bound: float) -> float | None:
        """How many times as many packets bring the interval under a bound, at this share."""
        share = self.share
        if share is None or share >= bound:
            return None
        needed = Z_95**2 * bound * (1 - bound) / (bound - share) ** 2
        return needed / self.packets

    def __str__(self) -> str:
        return f"{self.hits} of {self.total}" if self.total else "not measured"

    def percent(self) -> str:
        if (interval := self.interval) is None:
            return ""
        return f"{self.share:.1%} ({interval[0] * 100:.1f}–{interval[1]:.1%})"


def sign_test(better: int, worse: int) -> float:
    """The exact two-sided p for packets that got better against packets that got worse."""
    n, ways, tail = better + worse, 1, 0
    for k in range(min(better, worse) + 1):
        tail += ways
        ways = ways * (n - k) // (k + 1)
    return min(1.0, float(Fraction(2 * tail, 2**n)))
