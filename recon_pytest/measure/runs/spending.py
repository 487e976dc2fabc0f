"""What a run used, and whether that has drifted from earlier runs."""

from collections.abc import Callable, Collection, Sequence
from decimal import Decimal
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
LEAST_MARGIN = 0.10
"""How far a measure may move beyond the range of earlier repeats, as a share of their mean.

The margin is the width of that range instead, if that is larger.
"""
MARGIN_WITHOUT_REPEATS = 0.25
"""How far a measure may move, as a share, if there is only one earlier run to compare with."""
MEASURES: dict[str, Callable[[Reply], float | Decimal | None]] = {
    "input tokens": lambda reply: reply.usage.input,
    "output tokens": lambda reply: reply.usage.output,
    "latency (s)": lambda reply: reply.latency,
    "cost (USD)": lambda reply: reply.cost_usd,
}


def answered(run: Run, packets: Collection[str] | None = None) -> list[Reply]:
    """Gives the run's replies, without the calls that failed."""
    replies = [reply for reply in run.replies() if reply.stop not in FAILED_CALLS]
    if packets is None:
        return replies
    return [reply for reply in replies if reply.packet in packets]


def cost_of(run: Run | None, packets: Collection[str] | None = None) -> Decimal | None:
    """Gives what a run's replies cost, or None if that is unknown. With no run, the cost is 0."""
    if not run:
        return Decimal(0)
    cost = total(reply.cost_usd for reply in answered(run, packets))
    return None if cost is None else Decimal(cost)


class Band(NamedTuple):
    """A run's mean for one measure, and the range in which earlier runs say that it should lie."""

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
    """How a run's tokens, latency and cost compare with those of the `baseline` runs."""

    baseline: list[Run]
    """The arm's previous run and the repeats of that run, oldest first."""
    changes: list[str]
    """How the run's settings differ from the previous run's."""
    bands: list[Band]

    @property
    def previous_run(self) -> Run:
        return self.baseline[-1]

    def lines(self) -> list[str]:
        source = "its repeats"
        if len(self.baseline) == 1:
            source = f"±{MARGIN_WITHOUT_REPEATS:.0%}, for lack of repeats"
        changed = "; ".join(self.changes) or "nothing"
        heading = f"Drift from {self.previous_run.id} (bands from {source}; changed: {changed}):"
        return [heading, *(f"  {band}" for band in self.bands)]

    @property
    def broken(self) -> bool:
        return any(band.drifted for band in self.bands)


def drift(packets: PacketSet, run: Run) -> Drift | None:
    """Compares a run with the arm's previous run and its repeats, on their shared packets."""
    earlier = [other for other in runs_of(packets) if _is_an_earlier_run(other, run)]
    if not earlier:
        return None
    packets_answered = {reply.packet for reply in answered(run)}
    overlapping = [other for other in earlier if answered(other, packets_answered)]
    if not overlapping:
        return None

    previous = overlapping[-1]
    shared = {reply.packet for reply in answered(previous, packets_answered)}
    repeats = []
    for other in overlapping:
        has_same_settings = not other.manifest.differences(previous.manifest)
        if has_same_settings and len(answered(other, shared)) == len(shared):
            repeats.append(other)

    replies_now = answered(run, shared)
    replies_before = [answered(repeat, shared) for repeat in repeats]
    bands = []
    for measure in MEASURES:
        if band := _band(measure, replies_now, replies_before):
            bands.append(band)
    if not bands:
        return None
    return Drift(repeats, previous.manifest.differences(run.manifest), bands)


def _is_an_earlier_run(other: Run, run: Run) -> bool:
    """Whether `other` has the same arm and probe as `run`, and was made before it."""
    has_same_arm = other.manifest.arm == run.manifest.arm
    has_same_probe = other.manifest.inject == run.manifest.inject
    is_older = (other.manifest.created, other.id) < (run.manifest.created, run.id)
    return has_same_arm and has_same_probe and is_older


def _band(measure: str, now: list[Reply], before: list[list[Reply]]) -> Band | None:
    """Works out one measure's band, or gives None if any reply has not reported the measure.

    `before` has the replies of each earlier run.
    """
    means = []
    for replies in (now, *before):
        values = [MEASURES[measure](reply) for reply in replies]
        if None in values:
            return None
        means.append(fmean(float(value or 0) for value in values))
    mean_now, *means_before = means
    share_of_the_mean = LEAST_MARGIN if len(before) > 1 else MARGIN_WITHOUT_REPEATS
    range_before = max(means_before) - min(means_before)
    margin = max(range_before, share_of_the_mean * fmean(means_before))
    low = max(0, min(means_before) - margin)
    return Band(measure, mean_now, low, max(means_before) + margin)


class Cost(NamedTuple):
    """The mean cost of one packet, in dollars."""

    a_packet: Decimal
    estimated_on: str | None = None
    """The model whose price the cost is estimated at, if no cost was reported."""

    def __str__(self) -> str:
        return f"about {dollars(self.a_packet)}" if self.estimated_on else dollars(self.a_packet)


def estimate(trial: Trial, replies: Sequence[Reply], model: str) -> Decimal | None:
    """Prices the replies on a model. Tokens that were not reported are counted from the text."""
    if not (trial.arm.asks_a_model or trial.arm.is_a_pipeline):
        return None
    usage = Usage.sum(reply.usage for reply in replies)
    if usage.input is None or usage.output is None:
        if not (trial.run and trial.arm.asks_a_model):
            return None
        schema = _schema(trial, replies[0].packet)
        usage = Usage.sum(_usage_from_text(trial, schema, reply) for reply in replies)
    assert usage.input is not None
    assert usage.output is not None
    # Long prompts cost more for each token, so the sum of all calls cannot be priced as one call. A
    # call of the mean size is priced, and then multiplied.
    mean = Usage(input=usage.input // len(replies), output=usage.output // len(replies))
    cost = Price(model).cost(mean)
    return None if cost is None else cost * len(replies)


def _schema(trial: Trial, name: str) -> Json:
    packet = trial.packet(name)
    request = Question(trial.kit, trial.arm, packet, trial.allowance).request()
    return request.schema if request else {}


def _usage_from_text(trial: Trial, schema: Json, reply: Reply) -> Usage:
    """Estimates a call's tokens from its prompt and its reply."""
    assert trial.run
    path = trial.packets.paths[reply.packet]
    # A text file has no attachments, so time is saved by not parsing it.
    is_text = path.suffix.lower() == ".txt"
    attachments = () if is_text else attachments_of(trial.packet(reply.packet))
    request = Request(
        system=trial.run.manifest.prompt,
        parts={"packet": reply.prompt},
        schema=schema,
        attachments=attachments,
    )
    return estimated_usage(request, round(len(reply.text) / CHARS_PER_TOKEN))
