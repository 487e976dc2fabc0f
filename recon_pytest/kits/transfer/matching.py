"""Chooses among ways to meet requirements, so that as many as possible are met."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple

from .models import Application, Equivalency


class Option(NamedTuple):
    """The courses of one equivalency, put towards one requirement."""

    requirement: str
    row: Equivalency
    lines: tuple[Application, ...]
    units: Decimal

    @property
    def is_sequence(self) -> bool:
        return len(self.row.courses) > 1

    def excludes(self, other: "Option") -> bool:
        """A course serves twice only in two different sequences, for two requirements."""
        ours, theirs = set(self.row.courses), set(other.row.courses)
        may_share = self.is_sequence and other.is_sequence and ours != theirs
        return bool(ours & theirs) and not (may_share and self.requirement != other.requirement)


def best(options: Sequence[Option], needed: Mapping[str, Decimal]) -> list[Option]:
    """Options whose units add up to `needed` for the most requirements, with none to spare."""
    options = sorted(options, key=lambda option: (option.requirement, option.row.id))
    uses = Counter(course for option in options for course in option.row.courses)
    contested = max(uses.values(), default=0) > 1
    by_requirement = defaultdict(list)
    for option in _solved(options, needed) if contested else options:
        by_requirement[option.requirement].append(option)
    chosen = []
    for requirement, parts in by_requirement.items():
        chosen += just_enough(sorted(parts, key=lambda part: -part.units), needed[requirement])
    return chosen


def just_enough(parts: Sequence[Option], needed: Decimal) -> list[Option]:
    """The first parts that reach the units, or none if all of them fall short."""
    total = Decimal(0)
    for count, part in enumerate(parts, 1):
        total += part.units
        if total >= needed:
            return list(parts[:count])
    return []


def _solved(options: Sequence[Option], needed: Mapping[str, Decimal]) -> list[Option]:
    """Solves it as an integer program."""
    import pulp

    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        problem = pulp.LpProblem("matching", pulp.LpMaximize)
        taken = [pulp.LpVariable(f"take{n:05}", cat="Binary") for n in range(len(options))]
        met = {
            name: pulp.LpVariable(f"meet{n:05}", cat="Binary")
            for n, name in enumerate(sorted(needed))
        }
        problem += pulp.lpSum(met.values())
        for name, variable in met.items():
            own = [n for n, option in enumerate(options) if option.requirement == name]
            goal = max(1, int(needed[name] * 1000))  # whole thousandths keep the sums exact
            worth = {
                n: min(goal, max(int(options[n].units * 1000), needed[name] <= 0)) for n in own
            }
            problem += pulp.lpSum(worth[n] * taken[n] for n in own) >= goal * variable
            fewest = -(-goal // max(1, *worth.values(), 1))
            problem += (
                pulp.lpSum(taken[n] for n in own) >= fewest * variable
            )  # it prunes the search
        for clique in _exclusive_sets(options):
            problem += pulp.lpSum(taken[n] for n in clique) <= 1
        problem.solve(pulp.PULP_CBC_CMD(msg=False))
    return [
        option
        for option, variable in zip(options, taken, strict=True)
        if round(variable.value() or 0)
    ]


def _exclusive_sets(options: Sequence[Option]) -> list[list[int]]:
    """Sets of options of which at most one can be taken. They say what `Option.excludes` says."""
    alone, sequences = defaultdict(list), defaultdict(list)
    for index, option in enumerate(options):
        for course in option.row.courses:
            if option.is_sequence:
                sequences[course, option.requirement].append(index)
                sequences[course, repr(sorted(option.row.courses))].append(index)
            else:
                alone[course].append(index)
    mixed = ([*alone.get(course, ()), *indexes] for (course, _), indexes in sequences.items())
    return [*alone.values(), *mixed]
