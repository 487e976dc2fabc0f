"""Chooses among ways to meet requirements, so that as many as possible are met."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple

from .models import Application, Equivalency

MOST_THOUSANDTHS = 1_000_000
"""Keeps the solver's sums of units within its 32-bit integers."""
MOST_CONFLICTS = 30_000
"""Ends a long search. The best choice so far is then used, but is not proved to be the best."""
_SEARCH = [
    f"--solve-limit={MOST_CONFLICTS}",
    "--heuristic=Domain",
    "--restart-on-model",
    "--warn=none",
]

# An answer set program for clingo, in which R is a requirement, O an option and T a target. A line
# that starts with `%` is a comment, and a line that starts with `:-` forbids what follows.
_PROGRAM = """
% Choose which requirements to meet, and which of their options to take.
{ met(R) } :- needs(R, _).
{ take(O) } :- gives(O, R, _), met(R).
% The options of a requirement that is met must give enough units, and cover all its targets.
:- met(R), needs(R, Goal), #sum { Units, O : take(O), gives(O, R, Units) } < Goal.
covered(R, T) :- take(O), covers(O, R, T).
:- met(R), wants(R, T), not covered(R, T).
% At most one option is taken from each set of rivals.
:- rival(Set, _), 2 { take(O) : rival(Set, O) }.
% Meet as many requirements as possible, and try the suggested options first.
#maximize { 1, R : met(R) }.
#heuristic take(O) : suggested(O). [2, true]
#heuristic met(R) : suggested(O), gives(O, R, _). [2, true]
#show take/1.
"""


class Goal(NamedTuple):
    """What courses must add up to in order to meet a requirement."""

    units: Decimal
    targets: frozenset[str] = frozenset()
    """The receiving courses that are all needed, if the requirement names several together."""


class Option(NamedTuple):
    """The courses of one equivalency, put towards one requirement."""

    requirement: str
    equivalency: Equivalency
    lines: tuple[Application, ...]
    units: Decimal
    counts_as: frozenset[str] = frozenset()
    """The receiving courses that it stands for. Each counts only once towards a requirement."""

    @property
    def courses(self) -> tuple[str, ...]:
        return self.equivalency.courses

    @property
    def is_sequence(self) -> bool:
        return self.equivalency.is_sequence

    def excludes(self, other: "Option") -> bool:
        """Whether the two options cannot both be accepted."""
        is_same_requirement = self.requirement == other.requirement
        if is_same_requirement and self.counts_as & other.counts_as:
            return True
        our_courses = set(self.courses)
        their_courses = set(other.courses)
        if our_courses.isdisjoint(their_courses):
            return False
        # A course may serve twice only in two different sequences, for two requirements.
        are_two_sequences = self.is_sequence and other.is_sequence and our_courses != their_courses
        return is_same_requirement or not are_two_sequences


class Matching(NamedTuple):
    options: list[Option]
    is_proved: bool
    """Whether it is certain that no other choice meets more requirements."""


def best(options: Sequence[Option], goals: Mapping[str, Goal]) -> Matching:
    """Chooses options that meet the most requirements, with no option to spare."""
    options = sorted(options, key=lambda option: (option.requirement, option.equivalency.id))
    rival_sets = _rival_sets(options)
    some_options_compete = any(len(set(rivals)) > 1 for rivals in rival_sets)
    if some_options_compete:
        matching = _solve(options, goals, rival_sets)
    else:
        matching = Matching(options, is_proved=True)

    by_requirement = defaultdict(list)
    for option in matching.options:
        by_requirement[option.requirement].append(option)
    chosen = []
    for requirement, parts in by_requirement.items():
        parts.sort(key=lambda part: part.units, reverse=True)
        chosen += just_enough(parts, goals[requirement])
    return Matching(chosen, matching.is_proved)


def just_enough(parts: Sequence[Option], goal: Goal) -> list[Option]:
    """Gives the first parts that reach the goal, or no parts if all of them fall short."""
    units = Decimal(0)
    missing_targets = set(goal.targets)
    for count, part in enumerate(parts, 1):
        units += part.units
        missing_targets.discard(part.equivalency.target)
        if units >= goal.units and not missing_targets:
            return list(parts[:count])
    return []


def _rival_sets(options: Sequence[Option]) -> list[list[int]]:
    """Restates `Option.excludes` as sets of options' indexes, of which only one can be taken."""
    single_uses = defaultdict(list)
    sequence_uses: defaultdict[tuple[str, object], list[int]] = defaultdict(list)
    repeated_targets = defaultdict(list)
    for index, option in enumerate(options):
        for target in sorted(option.counts_as):  # so that a tie falls the same way each time
            repeated_targets[target, option.requirement].append(index)
        for course in option.courses:
            if option.is_sequence:
                # Two sequences with a course in common are rivals if they are for the same
                # requirement, or if they are the same sequence. So each is filed under two keys.
                sequence = tuple(sorted(option.courses))
                sequence_uses[course, option.requirement].append(index)
                sequence_uses[course, sequence].append(index)
            else:
                single_uses[course].append(index)

    rival_sets = list(single_uses.values())
    for (course, _), indexes in sequence_uses.items():
        rival_sets.append(single_uses.get(course, []) + indexes)
    rival_sets += repeated_targets.values()
    return rival_sets


def _solve(
    options: Sequence[Option], goals: Mapping[str, Goal], rival_sets: list[list[int]]
) -> Matching:
    """Runs the solver. Its facts hold only numbers, so that none of a user's text reaches it."""
    import clingo

    facts: list[str] = []
    for number, requirement in enumerate(sorted(goals)):
        facts += _requirement_facts(number, requirement, goals[requirement], options)
    for number, rivals in enumerate(rival_sets):
        for index in rivals:
            facts.append(f"rival({number}, {index}).")
    for index in _first_guess(options, goals):
        facts.append(f"suggested({index}).")

    taken: list[int] = []

    def keep_latest(model: clingo.Model) -> None:
        """Keeps only the latest solution, since each is better than the solution before it."""
        taken.clear()
        for symbol in model.symbols(shown=True):
            taken.append(symbol.arguments[0].number)

    solver = clingo.Control(_SEARCH)
    solver.add("base", [], "\n".join([_PROGRAM, *facts]))
    solver.ground([("base", [])])
    result = solver.solve(on_model=keep_latest)

    chosen = [options[index] for index in sorted(taken)]
    met = {option.requirement for option in chosen}
    within_reach = {option.requirement for option in options}
    is_proved = result.exhausted or met == within_reach
    return Matching(chosen, is_proved)


def _requirement_facts(
    number: int, requirement: str, goal: Goal, options: Sequence[Option]
) -> list[str]:
    """States what a requirement needs and what each of its options gives, in `_PROGRAM`'s terms."""
    targets = sorted(goal.targets)
    facts = [f"wants({number}, {position})." for position in range(len(targets))]
    # A requirement of no units still needs one course, so it needs 1 and each option gives 1.
    needed = max(1, _thousandths(goal.units))
    facts.append(f"needs({number}, {needed}).")
    for index, option in enumerate(options):
        if option.requirement != requirement:
            continue
        target = option.equivalency.target
        if target in targets:
            facts.append(f"covers({index}, {number}, {targets.index(target)}).")
        given = 1
        if goal.units > 0:
            given = min(_thousandths(option.units), needed)
        facts.append(f"gives({index}, {number}, {given}).")
    return facts


def _thousandths(units: Decimal) -> int:
    """Gives units as a whole number, since the solver can add nothing else."""
    return min(int(units * 1000), MOST_THOUSANDTHS)


def _first_guess(options: Sequence[Option], goals: Mapping[str, Goal]) -> list[int]:
    """Gives the indexes of the best choice among courses that meet a requirement alone.

    This is bipartite matching by augmenting paths. The solver starts from its result.
    """
    candidates = defaultdict(list)
    for index, option in enumerate(options):
        if not option.is_sequence and just_enough([option], goals[option.requirement]):
            candidates[option.requirement].append(index)
    chosen_by_course: dict[str, int] = {}

    def place(requirement: str, tried: set[str]) -> bool:
        """Finds a course for a requirement, and says whether it succeeded.

        It may take a course from another requirement, if that one can be given a different course.
        """
        for index in candidates[requirement]:
            (course,) = options[index].courses
            if course in tried:
                continue
            tried.add(course)
            rival_index = chosen_by_course.get(course)
            if rival_index is None or place(options[rival_index].requirement, tried):
                chosen_by_course[course] = index
                return True
        return False

    for requirement in list(candidates):
        place(requirement, set())
    return list(chosen_by_course.values())
