"""Works out where a chart's marks go, in SVG coordinates. The templates draw them."""

from collections.abc import Sequence
from math import log10
from typing import NamedTuple

from ...core.text import excerpt
from ..grading.scorecard import Scorecard
from .measures import price

LEFT = 44
RIGHT = 430
TOP = 14
BOTTOM = 214
GUTTER = 270
"""The x at which the plot of accuracy against cost ends, and the labels of its marks begin."""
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
    """The text that appears when the pointer is over the mark."""
    label_y: float = 0
    hollow: bool = False
    """Whether it is drawn as an outline, since it covers only part of the set."""
    is_harmful: bool = False


class Chart(NamedTuple):
    ticks: list[tuple[float, str]]
    """The x and the caption of each tick on the horizontal axis."""
    series: dict[str, list[Mark]]

    @property
    def height(self) -> float:
        lowest = BOTTOM + 50.0
        for marks in self.series.values():
            for mark in marks:
                lowest = max(lowest, mark.label_y + LABEL_HEIGHT)
        return lowest


def height(share: float | None) -> float:
    """Gives the y of a share, from BOTTOM for 0 to TOP for 1."""
    return round(BOTTOM - (share or 0) * (BOTTOM - TOP), 1)


def _spread(count: int) -> list[float]:
    """Gives the x of each of `count` evenly spaced marks."""
    first = LEFT + 20
    last = RIGHT - 20
    if count == 1:
        return [(first + last) / 2]
    return [round(first + (last - first) * index / (count - 1), 1) for index in range(count)]


def _with_labels_apart(marks: list[Mark]) -> list[Mark]:
    """Gives the marks with a row for each label, as near to its mark as the other labels allow."""
    placed: list[Mark] = []
    for index, mark in enumerate(sorted(marks, key=lambda mark: mark.y)):
        # y grows downwards. A label must leave room for those below, and clear the one above.
        largest_y = BOTTOM - (len(marks) - 1 - index) * LABEL_HEIGHT
        smallest_y = placed[-1].label_y + LABEL_HEIGHT if placed else TOP
        label = excerpt(mark.label, LONGEST_LABEL)
        label_y = max(smallest_y, min(mark.y, largest_y))
        placed.append(mark._replace(label=label, label_y=label_y))
    return placed


def accuracy_against_cost(cards: Sequence[Scorecard]) -> Chart:
    """Puts free arms at the left, prices on a log scale, and unknown costs apart at the right."""
    log_prices = [log10(card.cost.a_packet) for card in cards if card.cost and card.cost.a_packet]
    ticks = {FREE_X: "free"}
    marks = []
    for card in cards:
        if card.cost is None:
            x = UNKNOWN_X
            ticks[x] = "unknown"
        elif card.cost.a_packet:
            span = (max(log_prices) - min(log_prices)) or 1  # All prices may be equal.
            share = (log10(card.cost.a_packet) - min(log_prices)) / span
            x = round(CHEAPEST_X + (DEAREST_X - CHEAPEST_X) * share, 1)
            if share in (0, 1):  # Only the cheapest and the dearest get a tick.
                ticks[x] = price(card.cost._replace(estimated_on=None))  # with no "about"
        else:
            x = FREE_X
        name = card.trial.label
        title = f"{name}: {card.right} right, {price(card.cost)} for 1,000 packets"
        is_harmful = bool(card.harmful or card.misses.hits)
        y = height(card.right.share)
        marks.append(Mark(x, y, name, title, hollow=card.partial, is_harmful=is_harmful))
    return Chart(list(ticks.items()), {"arms": _with_labels_apart(marks)})


def has_prices(cards: Sequence[Scorecard]) -> bool:
    """Whether any card has a price. Without one, a chart of cost would show nothing."""
    return any(card.cost and card.cost.a_packet for card in cards)


def is_flat(cards: Sequence[Scorecard]) -> bool:
    """Whether a sweep's chart would show the same counts at every allowance."""
    counts = {(card.right.hits, card.false_clears.hits) for card in cards}
    return len(counts) == 1


def sweep(cards: Sequence[Scorecard]) -> Chart:
    """Charts one free arm's accuracy and false clears. `cards` are in the order of allowance."""
    ticks = []
    series: dict[str, list[Mark]] = {"right": [], "false clears": []}
    for x, card in zip(_spread(len(cards)), cards, strict=True):
        ticks.append((x, str(card.trial.allowance)))
        for name, rate in (("right", card.right), ("false clears", card.false_clears)):
            title = f"allowance {card.trial.allowance}: {rate} {name}"
            series[name].append(Mark(x, height(rate.share), name, title))
    return Chart(ticks, series)
