"""Chooses among ways to meet requirements, so that as many as possible are met."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple

from .models import Application, Equivalency

MOST_UNITS = 1_000_000
MOST_CONFLICTS = 30_000
"""Bounds the search, after which the best choice so far is not proved the best."""
_SEARCH = [
    f"--solve-limit={MOST_CONFLICTS}",
    "--heuristic=Domain",
    "--restart-on-model",
    "--warn=none",
]

_PROGRAM = """
{ met(R) } :- needs(R, _).
{ take(O) } :- gives(O, R, _), met(R).
:- met(R), needs(R, Goal), #sum { Units, O : take(O), gives(O, R, Units) } < Goal.
covered(R, T) :- take(O), covers(O, R, T).
:- met(R), wants(R, T), not covered(R, T).
:- rival(Set, _), 2 { take(O) : rival(Set, O) }.
#maximize { 1, R : met(R) }.
#heuristic take(O) : suggested(O). [2, true]
#heuristic met(R) : suggested(O), gives(O, R, _). [2, true]
#show take/1.
"""


class Goal(NamedTuple):
    """What meets a requirement."""

    units: Decimal
    targets: frozenset[str] = frozenset()
    """Those that are all needed."""


class Option(NamedTuple):
    """The courses of one equivalency, put towards one requirement."""

    requirement: str
    row: Equivalency
    lines: tuple[Application, ...]
    units: Decimal
    counts_as: frozenset[str] = frozenset()
    """Receiving courses, each of which counts once towards a requirement."""

    @property
    def is_sequence(self) -> bool:
        return len(self.row.courses) > 1

    def excludes(self, other: "Option") -> bool:
        """A course serves twice only in two different sequences, for two requirements."""
        if self.requirement == other.requirement and self.counts_as & other.counts_as:
            return True
        ours, theirs = set(self.row.courses), set(other.row.courses)
        may_share = self.is_sequence and other.is_sequence and ours != theirs
        return bool(ours & theirs) and not (may_share and self.requirement != other.requirement)


def best(options: Sequence[Option], needed: Mapping[str, Goal]) -> tuple[list[Option], bool]:
    """Options that meet the most requirements, with none to spare, and whether that is proved."""
    options = sorted(options, key=lambda option: (option.requirement, option.row.id))
    is_contested = any(len(set(rivals)) > 1 for rivals in _exclusive_sets(options))
    taken, is_proved = _solved(options, needed) if is_contested else (options, True)
    by_requirement = defaultdict(list)
    for option in taken:
        by_requirement[option.requirement].append(option)
    chosen = []
    for requirement, parts in by_requirement.items():
        chosen += just_enough(sorted(parts, key=lambda part: -part.units), needed[requirement])
    return chosen, is_proved


def just_enough(parts: Sequence[Option], goal: Goal) -> list[Option]:
    """The first parts that reach the goal, or none if all of them fall short."""
    total, lacking = Decimal(0), set(goal.targets)
    for count, part in enumerate(parts, 1):
        total += part.units
        lacking.discard(part.row.target)
        if total >= goal.units and not lacking:
            return list(parts[:count])
    return []


def _one_course_each(options: Sequence[Option], needed: Mapping[str, Goal]) -> list[int]:
    """The best choice among courses that meet a requirement alone. The search starts from it."""
    by_requirement = defaultdict(list)
    for index, option in enumerate(options):
        if not option.is_sequence and just_enough([option], needed[option.requirement]):
            by_requirement[option.requirement].append(index)
    by_course: dict[str, int] = {}

    def place(requirement: str, tried: set[str]) -> bool:
        """Gives it a course, if need be by moving that course's requirement to another."""
        for index in by_requirement[requirement]:
            (course,) = options[index].row.courses
            if course not in tried:
                tried.add(course)
                if course not in by_course or place(options[by_course[course]].requirement, tried):
                    by_course[course] = index
                    return True
        return False

    for requirement in list(by_requirement):
        place(requirement, set())
    return list(by_course.values())


def _solved(options: Sequence[Option], needed: Mapping[str, Goal]) -> tuple[list[Option], bool]:
    """The solver's program holds only numbers, and so none of a user's text."""
    import clingo

    facts: list[str] = []
    for number, name in enumerate(sorted(needed)):
        units, targets = needed[name].units, sorted(needed[name].targets)
        facts += (f"wants({number}, {n})." for n in range(len(targets)))
        goal = max(1, int(units * 1000))  # whole thousandths keep the sums exact
        facts.append(f"needs({number}, {min(goal, MOST_UNITS)}).")
        for index, option in enumerate(options):
            if option.requirement == name:
                worth = int(option.units * 1000) if units > 0 else 1
                if option.row.target in targets:
                    facts.append(f"covers({index}, {number}, {targets.index(option.row.target)}).")
                facts.append(f"gives({index}, {number}, {min(worth, goal, MOST_UNITS)}).")
    for number, rivals in enumerate(_exclusive_sets(options)):
        facts += (f"rival({number}, {index})." for index in rivals)

    facts += (f"suggested({index})." for index in _one_course_each(options, needed))

    taken: list[int] = []

    def keep(model: clingo.Model) -> None:
        taken[:] = (symbol.arguments[0].number for symbol in model.symbols(shown=True))

    solver = clingo.Control(_SEARCH)
    solver.add("base", [], "\n".join([_PROGRAM, *facts]))
    solver.ground([("base", [])])
    is_exhausted = solver.solve(on_model=keep).exhausted
    chosen = [options[index] for index in sorted(taken)]
    meets_all = {each.requirement for each in chosen} == {each.requirement for each in options}
    return chosen, is_exhausted or meets_all


def _exclusive_sets(options: Sequence[Option]) -> list[list[int]]:
    """Sets of options of which at most one can be taken. They say what `Option.excludes` says."""
    alone, sequences, repeats = defaultdict(list), defaultdict(list), defaultdict(list)
    for index, option in enumerate(options):
        for target in option.counts_as:
            repeats[target, option.requirement].append(index)
        for course in option.row.courses:
            if option.is_sequence:
                sequences[course, option.requirement].append(index)
                sequences[course, repr(sorted(option.row.courses))].append(index)
            else:
                alone[course].append(index)
    mixed = ([*alone.get(course, ()), *indexes] for (course, _), indexes in sequences.items())
    return [*alone.values(), *mixed, *repeats.values()]
