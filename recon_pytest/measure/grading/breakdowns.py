"""The measures of a job of classes, and of a job of extraction."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from ...core.shapes import INVENTED, MISSED, RIGHT, WRONG
from .outcomes import Outcome


class ClassScore(NamedTuple):
    """A line with no answer lowers the recall of its class, and no class's precision."""

    right: int
    answered: int
    in_key: int

    @property
    def precision(self) -> float | None:
        return self.right / self.answered if self.answered else None

    @property
    def recall(self) -> float | None:
        return self.right / self.in_key if self.in_key else None

    @property
    def f1(self) -> float:
        return 2 * self.right / (self.answered + self.in_key)


class Confusion(NamedTuple):
    key: str
    answer: str
    lines: int


class Classes:
    """How well each decision is told from the others."""

    def __init__(self, outcomes: Sequence[Outcome]) -> None:
        pairs = Counter(
            (line.expected, line.got)
            for line in outcomes
            if line.got is not None and line.status != "referred"
        )
        in_key = Counter(line.expected for line in outcomes)
        answered: Counter[str] = Counter()
        for (_, answer), lines in pairs.items():
            answered[answer] += lines

        self.scores = {
            name: ClassScore(pairs[name, name], answered[name], in_key[name])
            for name in sorted(in_key.keys() | answered.keys())
        }
        confusions = [Confusion(*pair, n) for pair, n in pairs.items() if pair[0] != pair[1]]
        self.confusions = sorted(confusions, key=lambda confusion: (-confusion.lines, confusion))
        """The commonest come first."""

    @property
    def macro_f1(self) -> float:
        """The mean over every class that is in the key or in an answer."""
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
    """By path, such as `items.price`, with the fields in their model's order."""
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for outcome in outcomes:
        for path, results in (outcome.values or {}).items():
            counts[path].update(results)

    lines = list(dict.fromkeys(outcome.line for outcome in outcomes))
    paths = sorted(counts, key=lambda path: lines.index(path.partition(".")[0]))
    return {
        path: FieldScore(*(counts[path][result] for result in (RIGHT, WRONG, MISSED, INVENTED)))
        for path in paths
    }
