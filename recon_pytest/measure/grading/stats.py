"""Intervals and tests whose unit is the packet, since a packet's lines are not independent."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Mapping
from math import ceil, exp, floor, lgamma, log, log1p, sqrt
from typing import NamedTuple

from ...core.text import counted

Z_95 = 1.959964
ALPHA = 0.05
LARGEST_SET = 1_000_000
"""The search for the number of packets that a bound needs gives up at this many."""
LEAST_EVIDENCE = 150
"""No miss in this many packets bounds the miss rate below 2%, at 95% confidence."""


class Rate(NamedTuple):
    """A count of hits out of a total, with what is needed for its confidence interval.

    Copies of a document are counted in `hits` and `total`, but add no evidence.
    """

    hits: int
    total: int
    packets: float
    """The effective number of independent observations."""
    distinct_share: float | None = None
    """The value behind `share_once`, or None if the rate was not counted packet by packet.

    Of a document's copies, only the copy with the most hits is counted in this share.
    """

    @classmethod
    def of(
        cls, observations: Iterable[tuple[str, bool]], documents: Mapping[str, str] | None = None
    ) -> "Rate":
        """Count observations, each of which is a packet's name and whether it is a hit."""
        sizes: Counter[str] = Counter()
        hits: Counter[str] = Counter()
        for packet, is_hit in observations:
            sizes[packet] += 1
            hits[packet] += is_hit
        return cls.of_counts(hits, sizes, documents)

    @classmethod
    def of_counts(
        cls,
        hits: Mapping[str, int],
        sizes: Mapping[str, int],
        documents: Mapping[str, str] | None = None,
    ) -> "Rate":
        """Make a rate from the number of hits and of observations in each packet.

        `documents` gives a digest of each packet's content, if some packets may be copies.
        """
        total = sum(sizes.values())
        if not total:
            return cls(0, 0, 0)

        distinct_hits = hits
        distinct_sizes = sizes
        if documents:
            distinct_hits, distinct_sizes = _without_copies(hits, sizes, documents)
        distinct_total = sum(distinct_sizes.values())
        # This is Kish's effective size: a few large packets are less evidence than many small.
        sum_of_squares = sum(size * size for size in distinct_sizes.values())
        return cls(
            hits=sum(hits.values()),
            total=total,
            packets=distinct_total**2 / sum_of_squares,
            distinct_share=sum(distinct_hits.values()) / distinct_total,
        )

    @property
    def share(self) -> float | None:
        if not self.total:
            return None
        return self.hits / self.total

    @property
    def share_once(self) -> float:
        """The share with each document counted once, which copying documents cannot change."""
        if self.distinct_share is not None:
            return self.distinct_share
        return self.share or 0

    @property
    def worst_share(self) -> float:
        """The higher of the two shares, so that copies of easy documents cannot hide errors."""
        return max(self.share or 0, self.share_once)

    @property
    def interval(self) -> tuple[float, float] | None:
        """Wilson's 95% interval, as if all lines of a packet were right or wrong together."""
        if self.share is None:
            return None
        # Copies can make the two shares differ. The interval is made wide enough for both.
        ends = [*_wilson(self.share, self.packets), *_wilson(self.share_once, self.packets)]
        return min(ends), max(ends)

    @property
    def bound(self) -> float:
        """The true rate is below this, at 95% confidence. Gates, verdicts and qualifying use it."""
        return upper_bound(self.share_once, self.packets)

    def growth_for(self, bound: float) -> float | None:
        """Return the factor by which the set must grow for its bound to fall to `bound`.

        The share is assumed to stay the same. Return None if no size would be enough.
        """
        share = self.share_once
        if not self.total or share >= bound:
            return None

        def is_enough(packets: int) -> bool:
            return upper_bound(share, packets) <= bound

        sizes = range(1, LARGEST_SET)
        index = bisect_left(sizes, True, key=is_enough)
        if index == len(sizes):
            return None
        return sizes[index] / self.packets

    def __str__(self) -> str:
        if not self.total:
            return "not measured"
        return f"{self.hits} of {self.total}"

    def counting(self, noun: str) -> str:
        """Return the counts with their noun, such as "1 of 1 packet" or "1 of 9 packets"."""
        return f"{self.hits} of {counted(self.total, noun)}"

    def percent(self) -> str:
        """Return the share as a percentage, with its interval in brackets."""
        interval = self.interval
        if interval is None:
            return ""
        low, high = interval
        return f"{self.share:.1%} ({low * 100:.1f}–{high:.1%})"


NOT_MEASURED = Rate(hits=0, total=0, packets=0)


def _without_copies(
    hits: Mapping[str, int], sizes: Mapping[str, int], documents: Mapping[str, str]
) -> tuple[dict[str, int], dict[str, int]]:
    """Return the hits and the size of each document, from its copy that has the most hits."""
    document_hits: dict[str, int] = {}
    document_sizes: dict[str, int] = {}
    for packet, size in sizes.items():
        document = documents[packet]
        count = hits.get(packet, 0)
        is_first = document not in document_sizes
        if is_first or (count, size) > (document_hits[document], document_sizes[document]):
            document_hits[document] = count
            document_sizes[document] = size
    return document_hits, document_sizes


def _wilson(share: float, packets: float) -> tuple[float, float]:
    weight = Z_95**2 / packets
    centre = share + weight / 2
    spread = sqrt(share * (1 - share) * weight + weight**2 / 4)
    low = (centre - spread) / (1 + weight)
    high = (centre + spread) / (1 + weight)
    return max(0, low), min(1, high)


def upper_bound(share: float, packets: float) -> float:
    """Return Clopper and Pearson's exact one-sided bound on a rate.

    A fraction of a packet is rounded to the safe side.
    """
    trials = floor(round(packets, 6))
    hits = ceil(round(share * trials, 6))
    if hits >= trials:
        return 1.0

    # Counts that are over ten standard deviations below `hits` add nothing to the sum.
    lowest = max(0, hits - 10 * ceil(sqrt(hits)))
    log_ways = {}
    for count in range(lowest, hits + 1):
        log_ways[count] = lgamma(trials + 1) - lgamma(count + 1) - lgamma(trials - count + 1)

    def chance_of_so_few(rate: float) -> float:
        log_hit = log(rate)
        log_no_hit = log1p(-rate)
        chances = []
        for count, ways in log_ways.items():
            chances.append(exp(ways + count * log_hit + (trials - count) * log_no_hit))
        return sum(chances)

    # Bisect for the rate at which so few hits become unlikely.
    low = share
    high = 1.0
    while high - low > 1e-7:
        middle = (low + high) / 2
        if chance_of_so_few(middle) > ALPHA:
            low = middle
        else:
            high = middle
    return high


def sign_test(better: int, worse: int) -> float:
    """Return the exact two-sided p for packets that got better against those that got worse."""
    changed = better + worse
    tail = 0
    ways = 1  # of choosing `count` of the changed packets
    for count in range(min(better, worse) + 1):
        tail += ways
        ways = ways * (changed - count) // (count + 1)
    all_ways = 1 << changed  # This is 2 to the power of `changed`.
    return min(1.0, 2 * tail / all_ways)


class Gain(NamedTuple):
    """On how many documents one arm does better than another, and on how many worse."""

    better: int
    worse: int

    @classmethod
    def of(cls, base: Mapping[str, int], other: Mapping[str, int]) -> "Gain":
        """Compare two arms, given how much each got wrong in each document."""
        better = 0
        worse = 0
        for document in base.keys() & other.keys():
            if other[document] < base[document]:
                better += 1
            elif other[document] > base[document]:
                worse += 1
        return cls(better, worse)

    @property
    def p(self) -> float:
        return sign_test(self.better, self.worse)

    @property
    def is_significant(self) -> bool:
        """Whether the other arm is better by more than chance."""
        return self.better > self.worse and self.p < ALPHA
