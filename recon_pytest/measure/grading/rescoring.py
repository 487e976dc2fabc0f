"""Grades trials with their kit's own graders, and remembers the outcomes between commands."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

from .outcomes import Outcome, grade
from .trials import Trial


class Remembered:
    """One trial's outcomes, by packet and line."""

    def __init__(self, trial: Trial) -> None:
        self._memo, self._is_saved = trial.memo("outcomes", trial.run), True
        outcomes = map(Outcome._make, self._memo.read() or ())
        self._outcomes = {(each.packet, each.line): each for each in outcomes}

    def outcome(self, trial: Trial, name: str, line: str) -> Outcome:
        if not (found := self._outcomes.get((name, line))):
            found = self._outcomes[name, line] = grade(trial, name, line, trial.kit.graders)
            self._is_saved = False
        return found

    def save(self) -> None:
        if not self._is_saved:
            self._memo.write(list(self._outcomes.values()))
            self._is_saved = True


_OF_TRIALS: WeakKeyDictionary[Trial, Remembered] = WeakKeyDictionary()


def remembered(trial: Trial) -> Remembered:
    if trial not in _OF_TRIALS:
        _OF_TRIALS[trial] = Remembered(trial)
    return _OF_TRIALS[trial]


def grade_all(trials: Sequence[Trial], names: Sequence[str]) -> list[list[Outcome]]:
    """The outcomes of each trial of one set. Going packet by packet parses each only once."""
    sheets = [(trial, remembered(trial), list[Outcome]()) for trial in trials]
    for name in names:
        for trial, known, found in sheets:
            found += (known.outcome(trial, name, line) for line in trial.packets.keys[name].lines)
    for _, known, _ in sheets:
        known.save()
    return [found for _, _, found in sheets]


def graded(trial: Trial) -> list[Outcome]:
    return grade_all([trial], trial.scope())[0]
