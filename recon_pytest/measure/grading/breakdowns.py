"""Breaks accuracy down by class (precision and recall), or by extracted field."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from ...core.shapes import INVENTED, MISSED, RIGHT, WRONG
from .outcomes import Outcome


class ClassScore(NamedTuple):
    """The counts behind the precision and recall of one class, which is one decision.

    A line with no answer lowers the recall of its class, and no class's precision.
    """

    right: int
    """How many lines have this decision in both the answer and the key."""
    answered: int
    """How many lines have this decision in the answer."""
    in_key: int
    """How many lines have this decision in the key."""

    @property
    def precision(self) -> float | None:
        if not self.answered:
            return None
        return self.right / self.answered

    @property
    def recall(self) -> float | None:
        if not self.in_key:
            return None
        return self.right / self.in_key

    @property
    def f1(self) -> float:
        return 2 * self.right / (self.answered + self.in_key)


class Confusion(NamedTuple):
    """How many lines that have one decision in the key were answered with another."""

    key: str
    answer: str
    lines: int


class Classes:
    """How well each decision is told from the others."""

    def __init__(self, outcomes: Sequence[Outcome]) -> None:
        in_key = Counter(line.expected for line in outcomes)
        pairs: defaultdict[tuple[str, str], int] = defaultdict(int)
        for line in outcomes:
            if line.got is not None and line.status != "referred":
                pairs[line.expected, line.got] += 1

        answered: Counter[str] = Counter()
        self.confusions: list[Confusion] = []
        """The commonest confusions come first."""
        for (key, answer), lines in pairs.items():
            answered[answer] += lines
            if key != answer:
                self.confusions.append(Confusion(key, answer, lines))
        self.confusions.sort(key=lambda confusion: (-confusion.lines, confusion))

        self.scores: dict[str, ClassScore] = {}
        for name in sorted(in_key.keys() | answered.keys()):
            self.scores[name] = ClassScore(pairs[name, name], answered[name], in_key[name])

    @property
    def macro_f1(self) -> float:
        """The mean F1 of every class that is in the key or in an answer."""
        return fmean(score.f1 for score in self.scores.values())


class FieldScore(NamedTuple):
    """How many of a field's values had each result."""

    right: int
    wrong: int
    missed: int
    invented: int

    @property
    def share_right(self) -> float:
        return self.right / sum(self)


def field_scores(outcomes: Sequence[Outcome]) -> dict[str, FieldScore]:
    """Return the score of each path, such as `items.price`, in the order of the model's fields."""
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for outcome in outcomes:
        if outcome.values:
            for path, results in outcome.values.items():
                counts[path].update(results)
    if not counts:
        return {}

    fields = list(dict.fromkeys(outcome.line for outcome in outcomes))

    def position(path: str) -> int:
        field, _, _ = path.partition(".")
        return fields.index(field)

    scores = {}
    for path in sorted(counts, key=position):
        count = counts[path]
        scores[path] = FieldScore(count[RIGHT], count[WRONG], count[MISSED], count[INVENTED])
    return scores
