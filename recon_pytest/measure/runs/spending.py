"""What a run used, and whether that has drifted from earlier runs."""

from collections.abc import Callable, Collection, Sequence
from decimal import Decimal
from functools import partial
from statistics import fmean
from typing import NamedTuple

from ...buy.prices import CHARS_PER_TOKEN, Price, estimated_usage
from ...core.arms.answering import Question
from ...core.calls import FAILED_CALLS, Reply, Request, Usage, total
from ...core.models import Json
from ...core.packets import attachments_of
from ...core.text import dollars
from ..grading.trials import Trial
from ..sets.packet_set import PacketSet
from .run import Run, runs_of

USUAL_MODEL = "claude-sonnet-5-6"
"""What an estimate is priced on, if the run's own model has no known price."""
LEAST_MARGIN, MARGIN_WITHOUT_REPEATS = 0.10, 0.25
MEASURES: dict[str, Callable[[Reply], float | Decimal | None]] = {
    "input tokens": lambda reply: reply.usage.input,
    "output tokens": lambda reply: reply.usage.output,
    "latency (s)": lambda reply: reply.latency,
    "cost (USD)": lambda reply: reply.cost_usd,
}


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


class Cost(NamedTuple):
    a_packet: Decimal
    estimated_on: str | None = None
    """The model that it is priced on, if no cost was reported."""

    def __str__(self) -> str:
        return f"about {dollars(self.a_packet)}" if self.estimated_on else dollars(self.a_packet)


def estimate(trial: Trial, replies: Sequence[Reply], model: str) -> Decimal | None:
    """What these replies would cost. Tokens that were not reported are counted from the text."""
    if not (trial.arm.asks_a_model or trial.arm.is_a_pipeline):
        return None
    usage = Usage.sum(reply.usage for reply in replies)
    if usage.input is None or usage.output is None:
        if not (trial.run and trial.arm.asks_a_model):
            return None
        usage = Usage.sum(map(partial(_counted, trial, _schema(trial, replies[0].packet)), replies))
    assert usage.input is not None
    assert usage.output is not None
    # Long prompts have rates of their own, so it is a call of the mean size that is priced.
    mean = Usage(input=usage.input // len(replies), output=usage.output // len(replies))
    cost = Price(model).cost(mean)
    return None if cost is None else cost * len(replies)


def _schema(trial: Trial, name: str) -> Json:
    packet = trial.packet(name)
    request = Question(trial.kit, trial.arm, packet, trial.allowance).request()
    return request.schema if request else {}


def _counted(trial: Trial, schema: Json, reply: Reply) -> Usage:
    assert trial.run
    path = trial.packets.paths[reply.packet]
    is_text = path.suffix.lower() == ".txt"
    attachments = () if is_text else attachments_of(trial.packet(reply.packet))
    request = Request(
        trial.run.manifest.prompt, {"": reply.prompt}, schema, attachments=attachments
    )
    return estimated_usage(request, round(len(reply.text) / CHARS_PER_TOKEN))
