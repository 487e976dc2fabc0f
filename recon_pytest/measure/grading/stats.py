"""Intervals and tests whose unit is the packet, since a packet's lines are not independent."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from fractions import Fraction
from math import ceil, exp, floor, lgamma, log, log1p, sqrt
from typing import NamedTuple

Z_95, ALPHA = 1.959964, 0.05
MOST_PACKETS = 1_000_000
LEAST_EVIDENCE = 150
"""No miss in this many packets bounds the miss rate below 2%, at 95% confidence."""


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

    @property
    def bound(self) -> float:
        """The true rate is below this, at 95% confidence. Gates, verdicts and qualifying use it."""
        return upper_bound(self.share or 0, self.packets)

    def growth_for(self, bound: float) -> float | None:
        """How many times as many packets bring it under a bound, at this share."""
        share = self.share
        if share is None or share >= bound:
            return None
        sizes = range(1, MOST_PACKETS)
        fewest = bisect_left(sizes, True, key=lambda size: upper_bound(share, size) <= bound)
        return sizes[fewest] / self.packets if fewest < len(sizes) else None

    def __str__(self) -> str:
        return f"{self.hits} of {self.total}" if self.total else "not measured"

    def percent(self) -> str:
        if (interval := self.interval) is None:
            return ""
        return f"{self.share:.1%} ({interval[0] * 100:.1f}–{interval[1]:.1%})"


def upper_bound(share: float, packets: float) -> float:
    """Clopper and Pearson's exact one-sided bound. Part of a packet is rounded to the safe side."""
    n = floor(round(packets, 6))
    hits = ceil(round(share * n, 6))

    def chance_of_so_few(rate: float) -> float:
        counts = range(max(0, hits - 10 * ceil(sqrt(hits))), hits + 1)  # the rest add nothing
        return sum(
            exp(
                lgamma(n + 1)
                - lgamma(k + 1)
                - lgamma(n - k + 1)
                + k * log(rate)
                + (n - k) * log1p(-rate)
            )
            for k in counts
        )

    low, high = share, 1.0
    while hits < n and high - low > 1e-7:
        middle = (low + high) / 2
        low, high = (middle, high) if chance_of_so_few(middle) > ALPHA else (low, middle)
    return high


def sign_test(better: int, worse: int) -> float:
    """The exact two-sided p for packets that got better against packets that got worse."""
    n, ways, tail = better + worse, 1, 0
    for k in range(min(better, worse) + 1):
        tail += ways
        ways = ways * (n - k) // (k + 1)
    return min(1.0, float(Fraction(2 * tail, 2**n)))
