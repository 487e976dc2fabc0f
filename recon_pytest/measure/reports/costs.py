"""Runs and what they cost, in words."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import median

from ...buy.prices import Price
from ...core.calls import Usage, total
from ...core.text import columns, dollars
from ..runs.run import Run
from ..runs.spending import answered, cost_of

USUAL_MODELS = ("gpt-6-luna", "claude-haiku-5-5", "claude-sonnet-5-6", "deepseek-flash")


def listing(runs: Sequence[Run]) -> list[str]:
    rows = [
        (
            m.kit,
            m.set,
            run.id,
            m.arm + (f" +{m.inject}" if m.inject else ""),
            m.model + " (a MIX of models answered)" * (len(run.models()) > 1),
            m.created[:10],
            len(m.scope),
            run.state(),
        )
        for run in runs
        if (m := run.manifest)
    ]
    return columns([("kit", "set", "run", "arm", "model", "date", "packets", "state"), *rows])


def _count(tokens: int | None) -> str:
    return "unknown" if tokens is None else f"{tokens:,}"


def statement(run: Run, models: Sequence[str] | None, volume: int) -> Iterator[str]:
    manifest, replies = run.manifest, answered(run)
    yield (
        f"{manifest.kit}/{manifest.set} {run.id}: {manifest.arm} with {manifest.model}, "
        f"{run.state()}"
    )
    if not replies:
        return
    usage, cost = Usage.sum(reply.usage for reply in replies), cost_of(run)
    packets = len(manifest.scope) - len(run.unanswered())
    latencies = [reply.latency for reply in replies if reply.latency is not None]
    outputs = [reply.usage.output for reply in replies if reply.usage.output is not None]
    attempts, charged, _ = run.ledger.total()
    rows = {
        "from": run.provenance(),
        "replies": ", ".join(
            f"{n} {stop}" for stop, n in Counter(reply.stop for reply in run.replies()).items()
        ),
        "input tokens": f"{_count(usage.input)}, of which cached {_count(usage.cached)}",
        "output tokens": f"{_count(usage.output)}, of which reasoning {_count(usage.reasoning)}",
        "largest reply": (
            f"{_count(max(outputs, default=None))} tokens, against a ceiling of "
            f"{manifest.max_tokens:,}"
        ),
        "latency": f"median {median(latencies):.1f} s, longest {max(latencies):.1f} s"
        if latencies
        else "unknown",
        "cost": dollars(cost)
        + (f", {dollars(cost / packets)} a packet" if cost is not None else ""),
    }
    if attempts > len(replies):
        rows["attempts"] = (
            f"{attempts}, which cost at most {dollars(None if cost is None else charged)} in all"
        )
    yield from columns(list(rows.items()), "  ")
    # Long prompts have their own rates, so each reply is priced by itself.
    prices = {
        model: total(Price(model).cost(reply.usage) for reply in replies)
        for model in models or USUAL_MODELS
    }
    projected = [
        (model, dollars(c), dollars(c and c * volume / packets))
        for model, c in {**prices, manifest.model: cost}.items()
    ]
    yield "  Projections, not measurements: another model would use other tokens, and may reason."
    yield from columns([("model", "these tokens", f"{volume:,} packets"), *projected], "    ")
