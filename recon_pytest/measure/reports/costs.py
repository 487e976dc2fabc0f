"""Runs and what they cost, in words."""

from collections import Counter
from collections.abc import Sequence
from statistics import median

from ...buy.prices import Price
from ...core.calls import Reply, Usage, total
from ...core.text import columns, dollars
from ..runs.run import Run
from ..runs.spending import answered, cost_of

USUAL_MODELS = ("gpt-6-luna", "claude-haiku-5-5", "claude-sonnet-5-6", "deepseek-flash")


def listing(runs: Sequence[Run]) -> list[str]:
    """Gives a table with a row for each run."""
    rows: list[Sequence[object]] = [
        ("kit", "set", "run", "arm", "model", "date", "packets", "state")
    ]
    for run in runs:
        manifest = run.manifest
        arm = manifest.arm
        if manifest.inject:
            arm += f" +{manifest.inject}"
        model = manifest.model
        if len(run.models()) > 1:
            model += " (a MIX of models answered)"
        day = manifest.created[:10]
        packets = len(manifest.scope)
        rows.append((manifest.kit, manifest.set, run.id, arm, model, day, packets, run.state()))
    return columns(rows)


def statement(run: Run, models: Sequence[str] | None, volume: int) -> list[str]:
    """Says what a run used and cost, and what `volume` packets would cost on these models."""
    manifest = run.manifest
    name = f"{manifest.kit}/{manifest.set} {run.id}"
    lines = [f"{name}: {manifest.arm} with {manifest.model}, {run.state()}"]
    replies = answered(run)
    if replies:
        lines += columns(_measurements(run, replies), "  ")
        lines += _projections(run, replies, models or USUAL_MODELS, volume)
    return lines


def _tokens(tokens: int | None) -> str:
    return "unknown" if tokens is None else f"{tokens:,}"


def _packets_answered(run: Run) -> int:
    return len(run.manifest.scope) - len(run.unanswered())


def _latency(replies: Sequence[Reply]) -> str:
    seconds = [reply.latency for reply in replies if reply.latency is not None]
    if not seconds:
        return "unknown"
    return f"median {median(seconds):.1f} s, longest {max(seconds):.1f} s"


def _measurements(run: Run, replies: Sequence[Reply]) -> list[tuple[str, str]]:
    usage = Usage.sum(reply.usage for reply in replies)
    stops = Counter(reply.stop for reply in run.replies())
    outputs = [reply.usage.output for reply in replies if reply.usage.output is not None]
    largest = _tokens(max(outputs, default=None))
    cost = cost_of(run)
    spent = dollars(cost)
    if cost is not None:
        spent += f", {dollars(cost / _packets_answered(run))} a packet"
    rows = [
        ("from", run.provenance()),
        ("replies", ", ".join(f"{count} {stop}" for stop, count in stops.items())),
        ("input tokens", f"{_tokens(usage.input)}, of which cached {_tokens(usage.cached)}"),
        (
            "output tokens",
            f"{_tokens(usage.output)}, of which reasoning {_tokens(usage.reasoning)}",
        ),
        ("largest reply", f"{largest} tokens, against a ceiling of {run.manifest.max_tokens:,}"),
        ("latency", _latency(replies)),
        ("cost", spent),
    ]
    # The ledger also counts attempts that gave no reply, each at the most that it can have cost.
    attempts, charged, _ = run.ledger.total()
    if attempts > len(replies):
        at_most = dollars(None if cost is None else charged)
        rows.append(("attempts", f"{attempts}, which cost at most {at_most} in all"))
    return rows


def _projections(
    run: Run, replies: Sequence[Reply], models: Sequence[str], volume: int
) -> list[str]:
    costs = {}
    for model in models:
        price = Price(model)
        # Long prompts have their own rates, so each reply is priced by itself.
        costs[model] = total(price.cost(reply.usage) for reply in replies)
    costs[run.manifest.model] = cost_of(run)

    packets = _packets_answered(run)
    rows = [("model", "these tokens", "1 packet" if volume == 1 else f"{volume:,} packets")]
    for model, cost in costs.items():
        at_volume = cost * volume / packets if cost else cost
        rows.append((model, dollars(cost), dollars(at_volume)))
    return [
        "  Projections, not measurements: another model would use other tokens, and may reason.",
        *columns(rows, "    "),
    ]
