"""Where a chart's marks go. The templates draw them."""

from collections.abc import Sequence
from math import log10
from typing import NamedTuple

from ...core.text import excerpt
from ..grading.scorecard import Scorecard
from .measures import name_of, price

LEFT = 44
RIGHT = 430
TOP = 14
BOTTOM = 214
GUTTER = 270
"""Where a chart that names its marks ends, and their names begin."""
LABEL_HEIGHT = 15
LONGEST_LABEL = 24
FREE_X = LEFT + 12.0
CHEAPEST_X = 105.0
DEAREST_X = 190.0
UNKNOWN_X = GUTTER - 18.0


class Mark(NamedTuple):
    x: float
    y: float
    label: str
    title: str
    label_y: float = 0
    hollow: bool = False
    is_harmful: bool = False


class Chart(NamedTuple):
    ticks: list[tuple[float, str]]
    series: dict[str, list[Mark]]

    @property
    def height(self) -> float:
        lowest = BOTTOM + 50.0
        for marks in self.series.values():
            for mark in marks:
                lowest = max(lowest, mark.label_y + LABEL_HEIGHT)
        return lowest


def height(share: float | None) -> float:
    return round(BOTTOM - (share or 0) * (BOTTOM - TOP), 1)


def _spread(count: int) -> list[float]:
    first = LEFT + 20
    last = RIGHT - 20
    if count == 1:
        return [(first + last) / 2]
    return [round(first + (last - first) * index / (count - 1), 1) for index in range(count)]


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
    """Puts free arms at the left, prices on a log scale, and unknown costs apart at the right."""
    logs = [log10(card.cost.a_packet) for card in cards if card.cost and card.cost.a_packet]
    ticks = {FREE_X: "free"}
    marks = []
    for card in cards:
        if card.cost is None:
            x = UNKNOWN_X
            ticks[x] = "unknown"
        elif card.cost.a_packet:
            share = (log10(card.cost.a_packet) - min(logs)) / (max(logs) - min(logs) or 1)
            x = round(CHEAPEST_X + (DEAREST_X - CHEAPEST_X) * share, 1)
            if share in (0, 1):
                ticks[x] = price(card.cost._replace(estimated_on=None))
        else:
            x = FREE_X
        name = name_of(card)
        title = f"{name}: {card.right} right, {price(card.cost)} for 1,000 packets"
        is_harmful = bool(card.harmful or card.misses.hits)
        marks.append(Mark(x, height(card.right.share), name, title, 0, card.partial, is_harmful))
    return Chart(list(ticks.items()), {"arms": _with_labels_apart(marks)})


def sweep(cards: Sequence[Scorecard]) -> Chart:
    """Takes one free arm's cards, in the order of their allowances."""
    ticks = []
    series: dict[str, list[Mark]] = {"right": [], "false clears": []}
    for x, card in zip(_spread(len(cards)), cards, strict=True):
        ticks.append((x, str(card.trial.allowance)))
        for name, rate in (("right", card.right), ("false clears", card.false_clears)):
            title = f"allowance {card.trial.allowance}: {rate} {name}"
            series[name].append(Mark(x, height(rate.share), name, title))
    return Chart(ticks, series)
