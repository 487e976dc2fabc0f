"""Grades trials with their kit's own graders, and remembers the outcomes between commands."""

from collections.abc import Sequence

from .outcomes import Outcome, grade
from .trials import Trial


class Remembered:
    """One trial's outcomes, by packet and line."""

    def __init__(self, trial: Trial) -> None:
        self._memo = trial.memo("outcomes", trial.run)
        self._is_saved = True
        self._outcomes: dict[tuple[str, str], Outcome] = {}
        for fields in self._memo.read() or ():
            outcome = Outcome(*fields)
            self._outcomes[outcome.packet, outcome.line] = outcome

    def outcome(self, trial: Trial, packet_id: str, line_id: str) -> Outcome:
        place = (packet_id, line_id)
        if place not in self._outcomes:
            self._outcomes[place] = grade(trial, packet_id, line_id, trial.kit.graders)
            self._is_saved = False
        return self._outcomes[place]

    def save(self) -> None:
        if not self._is_saved:
            self._memo.write(list(self._outcomes.values()))
            self._is_saved = True


def remembered(trial: Trial) -> Remembered:
    """Gives the trial's outcomes so far. The first call loads any that an earlier command saved."""
    if trial.cache.outcomes is None:
        trial.cache.outcomes = Remembered(trial)
    return trial.cache.outcomes


def grade_all(trials: Sequence[Trial], packet_ids: Sequence[str]) -> list[list[Outcome]]:
    """Gives the outcomes of each of one set's trials.

    All trials are graded on one packet before the next, so that each packet is parsed once.
    """
    outcomes: list[list[Outcome]] = [[] for _ in trials]
    for packet_id in packet_ids:
        for trial, of_the_trial in zip(trials, outcomes, strict=True):
            for line_id in trial.packets.keys[packet_id].lines:
                of_the_trial.append(remembered(trial).outcome(trial, packet_id, line_id))
    for trial in trials:
        remembered(trial).save()
    return outcomes


def graded(trial: Trial) -> list[Outcome]:
    """Gives the outcome of every line that the trial is graded on."""
    return grade_all([trial], trial.scope())[0]
