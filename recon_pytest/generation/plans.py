"""Plans: how many lines of each case a set holds, and how they are dealt into packets."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any, NamedTuple

from ..core.errors import ReconError
from .wording import Wordings

HELD, INSUFFICIENT, CLEAR = range(3)


class Planted(NamedTuple):
    """A packet, and its key as taken from what was planted."""

    id: str
    text: str
    lines: list[dict[str, Any]]
    notes: list[dict[str, Any]]
    filing: Any = None
    """Its entry in the kit's register, if the kit has one."""


class Case(NamedTuple):
    build: Callable[[Any], object]
    severity: int
    lines: int = 1


@dataclass(frozen=True)
class Plan:
    packets: int
    hands: Callable[[Random], Sequence[Any]]
    """Deals one round: what to plant in each of `packets` packets."""
    wordings: Callable[[], Mapping[str, Sequence[str]]]
    decoys: Sequence[str] = ()


@dataclass(frozen=True)
class Generator:
    build: Callable[[Random, int, Any, Wordings], Planted]
    """(random source, packet number, hand, wordings)"""
    plans: Mapping[str, Plan] = field(default_factory=dict)

    def packets(self, plan_name: str, seed: int, count: int) -> Iterator[Planted]:
        """Whole rounds of the plan, and then as much of one as is needed."""
        plan, rng = self.plans[plan_name], Random(f"{plan_name}-{seed}")
        wordings = Wordings(plan.wordings(), plan.decoys, rng)
        for first in range(0, count, plan.packets):
            for offset, hand in enumerate(plan.hands(rng)[: count - first], 1):
                yield self.build(rng, first + offset, hand, wordings)


def deal(
    rng: Random,
    cases: Mapping[str, Case],
    counts: Mapping[str, int],
    sizes: Sequence[int],
    tiers: Sequence[int],
) -> list[list[Case]]:
    """Deals the counted cases and fills up with "clean".

    `tiers` gives how many packets have a worst line that is held, insufficient and clear.
    """
    worst = [severity for severity, packets in enumerate(tiers) for _ in range(packets)]
    hands: list[list[Case]] = [[] for _ in sizes]
    room = list(sizes)
    deck = [cases[name] for name, count in counts.items() for _ in range(count)]
    rng.shuffle(deck)
    for case in sorted(deck, key=lambda case: (case.severity, -case.lines)):
        fits = [
            n for n, tier in enumerate(worst) if tier <= case.severity and room[n] >= case.lines
        ]
        if not fits:
            raise ReconError("the plan cannot be placed: it has more cases than its packets hold")
        lacking = [n for n in fits if not hands[n] and worst[n] == case.severity != CLEAR]
        chosen = rng.choice(lacking or [n for n in fits for _ in range(room[n])])
        hands[chosen].append(case)
        room[chosen] -= case.lines
    if any(
        tier != CLEAR and not (hand and hand[0].severity == tier)
        for hand, tier in zip(hands, worst, strict=True)
    ):
        raise ReconError("the plan cannot be placed: it has too few cases for its actions")
    for hand, left in zip(hands, room, strict=True):
        hand += [cases["clean"]] * left
    rng.shuffle(hands)
    return hands


def field_sizes(rng: Random, packets: int) -> list[int]:
    sizes = [3, 20, *(round(rng.triangular(3, 20, 5)) for _ in range(packets - 2))]
    rng.shuffle(sizes)
    return sizes
