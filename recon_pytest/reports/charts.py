"""Where a chart's marks go. The templates draw them."""

from collections.abc import Sequence
from math import log10
from typing import NamedTuple

from ..grading.scorecard import Scorecard
from ..grading.spending import cost_of, dollars

LEFT, RIGHT, TOP, BOTTOM = 44, 430, 14, 214
LABEL_HEIGHT = 14


class Mark(NamedTuple):
    x: float
    y: float
    label: str
    title: str
    label_y: float = 0
    hollow: bool = False


class Chart(NamedTuple):
    ticks: list[tuple[float, str]]
    series: dict[str, list[Mark]]


def height(share: float | None) -> float:
    return round(BOTTOM - (share or 0) * (BOTTOM - TOP), 1)


def _spread(count: int, first: float = LEFT + 20, last: float = RIGHT - 20) -> list[float]:
    return [
        round(first + (last - first) * (n / (count - 1) if count > 1 else 0.5), 1)
        for n in range(count)
    ]


def _mark(x: float, card: Scorecard, detail: str) -> Mark:
    title = f"{card.trial.label}: {card.right} right, {detail}"
    return Mark(x, height(card.right.share), card.trial.label, title, hollow=card.partial)


def _with_labels_apart(marks: list[Mark]) -> list[Mark]:
    placed: list[Mark] = []
    for mark in sorted(marks, key=lambda mark: mark.y):
        above = [other.label_y for other in placed if abs(other.x - mark.x) < 170]
        placed.append(mark._replace(label_y=max([mark.y, *(y + LABEL_HEIGHT for y in above)])))
    return placed


def accuracy_against_cost(cards: Sequence[Scorecard]) -> Chart:
    """Free arms at the left, prices on a log scale, and unknown costs apart at the right."""
    costs = [c and c / len(card.by_packet) for card in cards for c in [cost_of(card.trial.run)]]
    logs = [log10(cost) for cost in costs if cost]
    ticks, marks = {LEFT + 20.0: "free"}, []
    for card, cost in zip(cards, costs, strict=True):
        x = LEFT + 20.0
        if cost is None:
            ticks[x := RIGHT - 24.0] = "unknown"
        elif cost:
            x = round(170 + 150 * (log10(cost) - min(logs)) / (max(logs) - min(logs) or 1), 1)
            if log10(cost) in (min(logs), max(logs)):
                ticks[x] = dollars(cost)
        marks.append(_mark(x, card, f"{dollars(cost)} a packet"))
    return Chart(list(ticks.items()), {"arms": _with_labels_apart(marks)})


def sweep(cards: Sequence[Scorecard]) -> Chart:
    """One floor's cards, in the order of their allowances."""
    places = _spread(len(cards))
    series = {
        name: [
            Mark(x, height(rate.share), name, f"allowance {card.trial.allowance}: {rate} {name}")
            for x, card in zip(places, cards, strict=True)
            for rate in [card.headline[name]]
        ]
        for name in ("right", "false clears")
    }
    return Chart(
        [(x, str(card.trial.allowance)) for x, card in zip(places, cards, strict=True)], series
    )


def history(cards: Sequence[Scorecard]) -> Chart:
    """Runs in the order in which they were bought."""
    places = _spread(len(cards))
    marks = [
        _mark(x, card, f"{card.false_clears} false clears")
        for x, card in zip(places, cards, strict=True)
    ]
    return Chart([(x, f"#{n}") for n, x in enumerate(places, 1)], {"runs": marks})
