"""Plans: how many lines of each case a set holds, and how they are dealt into packets."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any, Generic, NamedTuple, TypeVar

from ...core.errors import ReconError
from .memos import Writer

Hand = TypeVar("Hand")
W = TypeVar("W", bound=Writer)

DEFAULT_SEED = 2026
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
class Plan(Generic[Hand, W]):
    packets: int
    hands: Callable[[Random], Sequence[Hand]]
    """Deals one round: what to plant in each of `packets` packets."""
    build: Callable[[Random, int, Hand, W], Planted]
    """(random source, packet number, hand, writer)"""
    writer: Callable[[Random], W]
    only_seed: int | None = None
    """Set if the notes were written once, for the packets of this seed."""


@dataclass(frozen=True)
class Generator:
    plans: Mapping[str, Plan[Any, Any]]

    def packets(self, plan_name: str, seed: int, count: int) -> Iterator[Planted]:
        """Whole rounds of the plan, and then as much of one as is needed."""
        plan = self.plans[plan_name]
        if plan.only_seed is not None and (seed != plan.only_seed or count > plan.packets):
            raise ReconError(
                f"each note of {plan_name} was written for its own packet, so the plan has only "
                f"seed {plan.only_seed} and at most {plan.packets} packets"
            )
        rng = Random(f"{plan_name}-{seed}")
        writer = plan.writer(rng)
        for first in range(0, count, plan.packets):
            for offset, hand in enumerate(plan.hands(rng)[: count - first], 1):
                yield plan.build(rng, first + offset, hand, writer)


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
