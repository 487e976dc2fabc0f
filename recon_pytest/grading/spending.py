"""What a run used, and whether that has drifted from earlier runs."""

from collections.abc import Callable, Collection, Iterable
from decimal import Decimal
from statistics import fmean
from typing import NamedTuple, TypeVar

from ..core.calls import FAILED_CALLS, Reply, Usage
from ..store.runs import Run, runs_of
from ..store.sets import PacketSet

N = TypeVar("N", int, Decimal)
LEAST_MARGIN, MARGIN_WITHOUT_REPEATS = 0.10, 0.25
MEASURES: dict[str, Callable[[Reply], float | Decimal | None]] = {
    "input tokens": lambda reply: reply.usage.input,
    "output tokens": lambda reply: reply.usage.output,
    "latency (s)": lambda reply: reply.latency,
    "cost (USD)": lambda reply: reply.cost_usd,
}


def total(figures: Iterable[N | None]) -> N | int | None:
    """Unknown if any part is: an unreported figure is never 0."""
    known = list(figures)
    return None if None in known else sum(figure for figure in known if figure is not None)


def dollars(amount: Decimal | float | None) -> str:
    if amount is None:
        return "unknown"
    return (
        f"${amount:,.2f}"
        if amount >= 1 or not amount
        else f"${amount:.{4 if amount >= 0.001 else 6}f}"
    )


def answered(run: Run, packets: Collection[str] | None = None) -> list[Reply]:
    return [
        r
        for r in run.replies()
        if r.stop not in FAILED_CALLS and (packets is None or r.packet in packets)
    ]


def cost_of(run: Run | None, packets: Collection[str] | None = None) -> Decimal | None:
    """Free arms have no run, and cost nothing."""
    cost = total(reply.cost_usd for reply in answered(run, packets)) if run else 0
    return None if cost is None else Decimal(cost)


def usage_of(replies: list[Reply]) -> Usage:
    return Usage(
        **{name: total(getattr(r.usage, name) for r in replies) for name in Usage.model_fields}
    )


class Band(NamedTuple):
    measure: str
    value: float
    low: float
    high: float

    @property
    def drifted(self) -> bool:
        return not self.low <= self.value <= self.high

    def __str__(self) -> str:
        where = "OUTSIDE" if self.drifted else "within"
        return f"{self.measure} {self.value:.4g} a call, {where} {self.low:.4g}–{self.high:.4g}"


class Drift(NamedTuple):
    baseline: list[Run]
    changes: list[str]
    bands: list[Band]

    def lines(self) -> list[str]:
        source = (
            "its repeats"
            if self.baseline[1:]
            else f"±{MARGIN_WITHOUT_REPEATS:.0%}, for lack of repeats"
        )
        changed = "; ".join(self.changes) or "nothing"
        return [
            f"Drift from {self.baseline[-1].id} (bands from {source}; changed: {changed}):",
            *(f"  {b}" for b in self.bands),
        ]

    @property
    def broken(self) -> bool:
        return any(band.drifted for band in self.bands)


def drift(packets: PacketSet, run: Run) -> Drift | None:
    """Against the arm's previous run and that run's repeats, on the packets that they share."""
    ours = {reply.packet: reply for reply in answered(run)}
    earlier = [
        other
        for other in runs_of(packets)
        if (other.manifest.created, other.id) < (run.manifest.created, run.id)
        and (other.manifest.arm, other.manifest.inject) == (run.manifest.arm, run.manifest.inject)
        and answered(other, ours)
    ]
    if not earlier:
        return None
    shared = {reply.packet for reply in answered(earlier[-1], ours)}
    repeats = [
        other
        for other in earlier
        if not other.manifest.differences(earlier[-1].manifest)
        and len(answered(other, shared)) == len(shared)
    ]
    replies = [answered(each, shared) for each in (run, *repeats)]
    bands = []
    for measure, read in MEASURES.items():
        figures = [[read(reply) for reply in each] for each in replies]
        if not any(None in each for each in figures):
            value, *means = (fmean(float(figure or 0) for figure in each) for each in figures)
            least = LEAST_MARGIN if repeats[1:] else MARGIN_WITHOUT_REPEATS
            margin = max(max(means) - min(means), least * fmean(means))
            bands.append(Band(measure, value, max(0, min(means) - margin), max(means) + margin))
    changes = earlier[-1].manifest.differences(run.manifest)
    return Drift(repeats, changes, bands) if bands else None
