"""A plan says how many of each case a set holds, and deals them into packets like cards.

The cases that one packet is dealt are its hand. One deal of the whole plan is a round.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any, Generic, NamedTuple, TypeVar

from ...core.errors import ReconError
from .memos import Writer

Hand = TypeVar("Hand")
W = TypeVar("W", bound=Writer)

DEFAULT_SEED = 2026

# The severities of a case, which say how its lines are decided. A lower number is worse.
HELD = 0
INSUFFICIENT = 1
CLEAR = 2


class Planted(NamedTuple):
    """A generated packet, with a key that is taken from what was planted in it."""

    id: str
    text: str
    lines: list[dict[str, Any]]
    notes: list[dict[str, Any]]
    filing: Any = None
    """The facts about the packet that go into the kit's register, if the kit has one.

    A register is a file that is kept beside the packets, such as the meal kit's list of sites.
    """


class Case(NamedTuple):
    """A function that plants a case in a draft packet, with the severity and count of its lines."""

    build: Callable[[Any], object]
    severity: int
    lines: int = 1

    def is_worse_than(self, severity: int) -> bool:
        return self.severity < severity  # HELD is the lowest number, and CLEAR the highest.


@dataclass(frozen=True)
class Plan(Generic[Hand, W]):
    """How to deal, build and word the packets of one kind of set."""

    packets: int
    """How many packets a round has."""
    hands: Callable[[Random], Sequence[Hand]]
    """Deals one round, which has a hand for each packet."""
    build: Callable[[Random, int, Hand, W], Planted]
    """Builds a packet from the random source, the packet's number, its hand and the writer."""
    writer: Callable[[Random], W]
    only_seed: int | None = None
    """This is set if the notes were written once, for the packets of this seed."""


@dataclass(frozen=True)
class Generator:
    """A kit's plans, by name."""

    plans: Mapping[str, Plan[Any, Any]]

    def packets(self, plan_name: str, seed: int, count: int) -> Iterator[Planted]:
        """Builds whole rounds of the plan, and then as much of a round as `count` needs."""
        plan = self.plans[plan_name]
        if plan.only_seed is not None and (seed != plan.only_seed or count > plan.packets):
            raise ReconError(
                f"each note of {plan_name} was written for its own packet, so the plan has only "
                f"seed {plan.only_seed} and at most {plan.packets} packets"
            )
        rng = Random(f"{plan_name}-{seed}")
        writer = plan.writer(rng)
        for already_built in range(0, count, plan.packets):
            hands = plan.hands(rng)[: count - already_built]
            for number, hand in enumerate(hands, already_built + 1):
                yield plan.build(rng, number, hand, writer)


@dataclass(eq=False)
class _Seat:
    """One packet during a deal."""

    severity: int
    """The severity that the packet's worst line must have."""
    room: int
    """How many of the packet's lines have not been dealt yet."""
    hand: list[Case] = field(default_factory=list)
    """The cases that it has been dealt. The worst case comes first."""

    def can_take(self, case: Case) -> bool:
        return case.lines <= self.room and not case.is_worse_than(self.severity)

    def lacks_its_worst_case(self) -> bool:
        """Whether the packet has no case yet of the severity that its worst line must have."""
        if self.severity == CLEAR:
            return False
        return not self.hand or self.hand[0].severity != self.severity


def deal(
    rng: Random,
    cases: Mapping[str, Case],
    counts: Mapping[str, int],
    sizes: Sequence[int],
    tiers: tuple[int, int, int],
) -> list[list[Case]]:
    """Deals the counted cases into packets of these sizes, and fills the rest with "clean".

    `tiers` has three counts: the packets whose worst line is held, those whose worst line is
    insufficient, and those that are clear.
    """
    held, insufficient, clear = tiers
    severities = [HELD] * held + [INSUFFICIENT] * insufficient + [CLEAR] * clear
    seats = [_Seat(severity, size) for severity, size in zip(severities, sizes, strict=True)]

    deck = []
    for name, count in counts.items():
        deck += [cases[name]] * count
    rng.shuffle(deck)
    # The worst and widest cases fit the fewest packets, so they are dealt first.
    deck.sort(key=lambda case: (case.severity, -case.lines))
    for case in deck:
        seat = _choose_seat(rng, seats, case)
        seat.hand.append(case)
        seat.room -= case.lines
    # A packet's action follows from its worst line. So a packet that was dealt no case of its
    # severity would not have the action that `tiers` planned for it.
    if any(seat.lacks_its_worst_case() for seat in seats):
        raise ReconError("the plan cannot be placed: it has too few cases for its actions")

    hands = [seat.hand + [cases["clean"]] * seat.room for seat in seats]
    rng.shuffle(hands)
    return hands


def _choose_seat(rng: Random, seats: list[_Seat], case: Case) -> _Seat:
    open_seats = [seat for seat in seats if seat.can_take(case)]
    if not open_seats:
        raise ReconError("the plan cannot be placed: it has more cases than its packets hold")
    if case.severity != CLEAR:
        # A packet that needs a case of this severity comes first.
        waiting = [seat for seat in open_seats if seat.severity == case.severity and not seat.hand]
        if waiting:
            return rng.choice(waiting)
    # Otherwise every free line has the same chance.
    free_lines = []
    for seat in open_seats:
        free_lines += [seat] * seat.room
    return rng.choice(free_lines)


def field_sizes(rng: Random, packets: int) -> list[int]:
    """Draws the number of lines in each packet of the `field` plan.

    Most packets are small. The least size, 3, and the greatest, 20, both occur.
    """
    sizes = [3, 20]
    for _ in range(packets - 2):
        sizes.append(round(rng.triangular(3, 20, 5)))
    rng.shuffle(sizes)
    return sizes
