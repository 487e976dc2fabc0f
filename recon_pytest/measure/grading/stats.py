"""Intervals and tests whose unit is the packet, since a packet's lines are not independent."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Mapping
from fractions import Fraction
from math import ceil, exp, floor, lgamma, log, log1p, sqrt
from typing import NamedTuple

Z_95 = 1.959964
ALPHA = 0.05
MOST_PACKETS = 1_000_000
LEAST_EVIDENCE = 150
"""No miss in this many packets bounds the miss rate below 2%, at 95% confidence."""


class Rate(NamedTuple):
    """A count of lines, packets or values. Copies of a document count, but are no evidence."""

    hits: int
    total: int
    packets: float
    """The effective number of independent observations."""
    distinct_share: float | None = None
    """The share if each document counts once, by the copy that has the most hits."""

    @classmethod
    def of(
        cls, observations: Iterable[tuple[str, bool]], documents: Mapping[str, str] | None = None
    ) -> "Rate":
        """Takes (packet, whether it counts) pairs, and the content of each packet."""
        sizes: Counter[str] = Counter()
        hits: Counter[str] = Counter()
        for packet, hit in observations:
            sizes[packet] += 1
            hits[packet] += hit
        if not sizes:
            return cls(0, 0, 0)

        distinct: dict[str, tuple[int, int]] = {}
        for packet, size in sizes.items():
            document = documents[packet] if documents else packet
            distinct[document] = max((hits[packet], size), distinct.get(document, (0, 0)))
        distinct_hits = sum(count for count, _ in distinct.values())
        distinct_total = sum(size for _, size in distinct.values())
        effective = distinct_total**2 / sum(size**2 for _, size in distinct.values())
        return cls(hits.total(), sizes.total(), effective, distinct_hits / distinct_total)

    @property
    def share(self) -> float | None:
        return self.hits / self.total if self.total else None

    @property
    def share_once(self) -> float:
        """The share that copying documents cannot change."""
        return (self.share or 0) if self.distinct_share is None else self.distinct_share

    @property
    def worst_share(self) -> float:
        """For a count of errors: the share that copies of the easy documents cannot lower."""
        return max(self.share or 0, self.share_once)

    @property
    def interval(self) -> tuple[float, float] | None:
        """Wilson's 95% interval, as if all lines of a packet were right or wrong together."""
        if self.share is None:
            return None
        ends = [*_wilson(self.share, self.packets), *_wilson(self.share_once, self.packets)]
        return min(ends), max(ends)

    @property
    def bound(self) -> float:
        """The true rate is below this, at 95% confidence. Gates, verdicts and qualifying use it."""
        return upper_bound(self.share_once, self.packets)

    def growth_for(self, bound: float) -> float | None:
        """How many times as many packets bring it under a bound, at this share."""
        share = self.share_once
        if not self.total or share >= bound:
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


def _wilson(share: float, packets: float) -> tuple[float, float]:
    weight = Z_95**2 / packets
    centre = share + weight / 2
    spread = sqrt(share * (1 - share) * weight + weight**2 / 4)
    return max(0, (centre - spread) / (1 + weight)), min(1, (centre + spread) / (1 + weight))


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


class Gain(NamedTuple):
    """On how many documents one arm does better than another, and on how many worse."""

    better: int
    worse: int

    @classmethod
    def of(cls, base: Mapping[str, int], other: Mapping[str, int]) -> "Gain":
        """Takes what each arm got wrong in each document."""
        shared = base.keys() & other.keys()
        better = sum(other[document] < base[document] for document in shared)
        worse = sum(other[document] > base[document] for document in shared)
        return cls(better, worse)

    @property
    def p(self) -> float:
        return sign_test(self.better, self.worse)

    @property
    def is_shown(self) -> bool:
        """Whether the other arm is better by more than chance."""
        return self.better > self.worse and self.p < ALPHA
