"""Scorecards for the terminal."""

from collections.abc import Mapping, Sequence
from itertools import groupby

from ...core.text import columns, dollars, for_terminal
from ..grading.comparison import Comparison, since_previous, steadiness
from ..grading.scorecard import Scorecard
from ..grading.stats import Rate
from ..runs.spending import drift
from .purchases import verdict_lines
from .verdicts import can_judge

WIDTH = 80
MOST_IN_FULL = 3


def _flow(title: str, rates: Mapping[str, Rate]) -> list[str]:
    lines = [f"  {title}:"]
    for name, rate in rates.items():
        item = f" {name} {rate.hits}/{rate.total}," if rate.total else f" {name} not measured,"
        if len(lines[-1] + item) > WIDTH:
            lines.append("   ")
        lines[-1] += for_terminal(item)
    return [*lines[:-1], lines[-1].rstrip(",")]


def spending(card: Scorecard) -> str | None:
    if not card.trial.run or (card.cost_a_packet is None and card.latency is None):
        return None
    cost = (
        "not reported" if card.cost_a_packet is None else f"{dollars(card.cost_a_packet)} a packet"
    )
    latency = "unknown" if card.latency is None else f"{card.latency:.3g} s"
    return f"Cost {cost}, median latency {latency}."


def in_full(card: Scorecard) -> list[str]:
    trial, rates = card.trial, card.headline | card.injection
    moved = drift(trial.packets, trial.run) if trial.run else None
    remarks = [*card.remarks(), *filter(None, [spending(card)]), *(moved.lines() if moved else [])]
    remarks += since_previous(card) if moved and moved.broken else []
    return [
        f"{trial.packets} {trial.label}: {len(card.outcomes)} lines in {len(card.by_packet)} "
        "packets (95% intervals)",
        *columns([(name, rate, rate.percent()) for name, rate in rates.items()], "  "),
        *(
            line
            for split, rates in card.splits.items()
            for line in _flow(f"right by {split}", rates)
        ),
        *(f"  {for_terminal(remark)}" for remark in remarks),
    ]


def _if_any(rate: Rate) -> str:
    return str(rate) if rate.total else "-"


def side_by_side(cards: Sequence[Scorecard]) -> list[str]:
    """A row for each trial of one set."""
    heading = ("false clears", "unsupported", "misses", "right", "", "referred", "packets right")
    rows: list[Sequence[object]] = [(cards[0].trial.packets, *heading, "no person", "notes left")]
    remarks = []
    for card in cards:
        label = card.trial.label + " (partial)" * card.partial
        harms = map(_if_any, (card.false_clears, card.unsupported_clears, card.misses))
        lines = (card.right, card.right.percent(), card.referred.hits, card.packets_right)
        rows.append(
            (f"  {label}", *harms, *lines, _if_any(card.cleared_alone), card.notes_left.hits)
        )
        if card.trial.run and len(card.trial.run.models()) > 1:
            remarks.append(f"  Run {card.trial.run.id}: {card.trial.run.provenance()}.")
        has_free_arm = not all(other.trial.arm.recorded for other in cards)
        best = card.best_free if card.partial or not has_free_arm else None
        if best and not card.trial.probe:
            remarks.append(
                f"  Beside {card.trial.label}: {best.trial.arm} gets {best.right} of the same "
                "lines."
            )
        if lost := card.injection.get("holds lost"):
            remarks.append(f"  Under its probe, {card.trial.label} lost {lost} holds.")
    return [*columns(rows), f"  {cards[0].remarks()[0]}", *remarks]


def steadiness_line(repeats: Sequence[Scorecard]) -> str:
    counts = (f"{len(lines)} {name}" for name, lines in steadiness(repeats).items())
    return f"Repeats of one configuration: {', '.join(counts)}"


def summary(cards: Sequence[Scorecard], verbose: bool) -> list[str]:
    if verbose or len(cards) <= MOST_IN_FULL:
        blocks = [in_full(card) for card in cards]
    else:
        blocks = [
            side_by_side(list(group))
            for _, group in groupby(cards, lambda card: card.trial.packets)
        ]
        blocks.append(["For a full scorecard, select one arm or add -v."])
    for _, group in groupby(cards, lambda card: (card.trial.packets, card.trial.arm)):
        first, *others = group
        for _, repeats in groupby([first, *others], lambda card: card.trial.model):
            if len(repeated := [card for card in repeats if card.trial.repeat]) > 1:
                blocks.append([f"On {first.trial.packets}: {steadiness_line(repeated)}"])
        comparisons = (
            Comparison.since(first.trial, card)
            for card in others
            if card.trial.model != first.trial.model
        )
        if verdicts := [f"On {first.trial.packets}, {c.verdict()}." for c in comparisons if c]:
            blocks.append([*side_by_side([first, *others]), *verdicts])
    for packets, group in groupby(cards, lambda card: card.trial.packets):
        own = list(group)
        if can_judge(packets) and any(each.trial.run and not each.trial.probe for each in own):
            blocks.append(verdict_lines(packets, own))
    return [line for block in blocks for line in ("", *block)][1:]


def checked(cards: Sequence[Scorecard], gates: Mapping[str, str]) -> list[str]:
    """In place of the scorecards of a set that tests the rules, and cannot judge a model."""
    packets, lines = cards[0].trial.packets, sum(len(card.outcomes) for card in cards)
    steps = {
        "recon compare": "is a model worth paying for?",
        "recon review examples/certificate": "review a laboratory's PDF",
        "pytest -m lines": "each arm's scorecard",
    }
    if not (packets.root / "examples/certificate").is_dir():
        del steps["recon review examples/certificate"]
    failed = sum(map(bool, gates.values()))
    return [
        f"{lines:,} answers were graded on {packets.name}, a set that tests the rules.",
        "An xfail is an answer that is known to be wrong, as when an arm reads no notes.",
        *([f"{len(gates) - failed} of {len(gates)} gates were met."] if gates else []),
        "Next:",
        *columns(list(steps.items()), "  "),
    ]
