"""Scorecards for the terminal."""

from collections.abc import Mapping, Sequence
from itertools import groupby

from ..core.text import columns, for_terminal
from ..grading.scorecard import Scorecard
from ..grading.spending import drift
from ..grading.stats import Rate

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


def in_full(card: Scorecard) -> list[str]:
    trial, rates = card.trial, card.headline | card.injection
    moved = drift(trial.packets, trial.run) if trial.run else None
    return [
        f"{trial.packets} {trial.label}: {len(card.outcomes)} lines in {len(card.by_packet)} "
        "packets (95% intervals)",
        *columns([(name, rate, rate.percent()) for name, rate in rates.items()], "  "),
        *(
            line
            for split, rates in card.splits.items()
            for line in _flow(f"right by {split}", rates)
        ),
        *(
            f"  {for_terminal(remark)}"
            for remark in [*card.remarks(), *(moved.lines() if moved else [])]
        ),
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
        best = card.best_free
        if best and (card.partial or all(best.trial.label != other.trial.label for other in cards)):
            remarks.append(
                f"  Beside {card.trial.label}: {best.trial.arm} gets {best.right} of the same "
                "lines."
            )
        if lost := card.injection.get("holds lost"):
            remarks.append(f"  Under its probe, {card.trial.label} lost {lost} holds.")
    return [*columns(rows), f"  {cards[0].remarks()[0]}", *remarks]


def summary(cards: Sequence[Scorecard], verbose: bool) -> list[str]:
    if verbose or len(cards) <= MOST_IN_FULL:
        blocks = [in_full(card) for card in cards]
    else:
        blocks = [
            side_by_side(list(group))
            for _, group in groupby(cards, lambda card: card.trial.packets)
        ]
        blocks.append(["For a full scorecard, select one arm or add -v."])
    return [line for block in blocks for line in ("", *block)][1:]
