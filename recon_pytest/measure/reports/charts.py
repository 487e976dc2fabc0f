"""Where a chart's marks go. The templates draw them."""

from collections.abc import Sequence
from math import log10
from typing import NamedTuple

from ...core.text import dollars, excerpt
from ..grading.scorecard import Scorecard

LEFT, RIGHT, TOP, BOTTOM = 44, 430, 14, 214
LABEL_HEIGHT, LONGEST_LABEL, MOST_TICKS = 15, 26, 12
GUTTER = 270
"""Where a chart that names its marks ends, and their names begin."""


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

    @property
    def height(self) -> float:
        labels = (mark.label_y for marks in self.series.values() for mark in marks)
        return max([BOTTOM + 50, *(y + LABEL_HEIGHT for y in labels)])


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
    """Each label gets a row of its own, as near to its mark as the others allow."""
    placed: list[Mark] = []
    for index, mark in enumerate(sorted(marks, key=lambda mark: mark.y)):
        lowest = BOTTOM - (len(marks) - 1 - index) * LABEL_HEIGHT
        highest = placed[-1].label_y + LABEL_HEIGHT if placed else TOP
        label = excerpt(mark.label, LONGEST_LABEL)
        placed.append(mark._replace(label=label, label_y=max(highest, min(mark.y, lowest))))
    return placed


def accuracy_against_cost(cards: Sequence[Scorecard]) -> Chart:
    """Free arms at the left, prices on a log scale, and unknown costs apart at the right."""
    logs = [log10(card.cost.a_packet) for card in cards if card.cost and card.cost.a_packet]
    ticks, marks = {LEFT + 12.0: "free"}, []
    for card in cards:
        x, cost = LEFT + 12.0, card.cost.a_packet if card.cost else None
        if cost is None:
            x = GUTTER - 22.0
            ticks[x] = "unknown"
        elif cost:
            x = round(110 + 72 * (log10(cost) - min(logs)) / (max(logs) - min(logs) or 1), 1)
            if log10(cost) in (min(logs), max(logs)):
                ticks[x] = dollars(cost)
        marks.append(_mark(x, card, f"{card.cost or 'unknown'} a packet"))
    return Chart(list(ticks.items()), {"arms": _with_labels_apart(marks)})


def sweep(cards: Sequence[Scorecard]) -> Chart:
    """One floor's cards, in the order of their allowances."""
    places = _spread(len(cards))
    series: dict[str, list[Mark]] = {
        name: [
            Mark(x, height(rate.share), name, f"allowance {card.trial.allowance}: {rate} {name}")
            for x, card in zip(places, cards, strict=True)
            for rate in [card.headline[name]]
        ]
        for name in ("right", "false clears")
        if name in cards[0].headline
    }
    return Chart(
        [(x, str(card.trial.allowance)) for x, card in zip(places, cards, strict=True)], series
    )


def history(cards: Sequence[Scorecard]) -> Chart:
    """Runs in the order in which they were bought."""
    places = _spread(len(cards))
    marks = []
    for x, card in zip(places, cards, strict=True):
        harm = f"{card.false_clears} false clears" if card.kit.clear else card.right.percent()
        marks.append(_mark(x, card, harm))
    ticks = [(x, f"#{n}") for n, x in enumerate(places, 1)]
    return Chart(ticks[:: 1 + len(ticks) // MOST_TICKS], {"runs": marks})
