"""Tells, as replies arrive, when the rest of a run is not worth buying."""

from collections.abc import Sequence
from typing import NamedTuple

from ...core.calls import FAILED_CALLS
from ..grading.gates import Gate
from ..grading.outcomes import Outcome, grade
from ..grading.scorecard import Scorecard
from ..grading.trials import Trial

MOST_UNUSABLE = 5


class Bars(NamedTuple):
    """What a run must meet, under `-x`. With no gate, that is every decision."""

    gates: Sequence[Gate]


class Watch:
    def __init__(self, trial: Trial, bars: Bars | None) -> None:
        self.trial, self.bars = trial, bars
        self._unusable: int | None = 0
        """How many replies have come, for as long as none could be used."""
        self._outcomes: list[Outcome] = []

    def reason_to_stop(self, name: str) -> str | None:
        trial = self.trial
        if (
            self._unusable is not None
            and (reply := trial.reply(name))
            and reply.stop not in FAILED_CALLS
        ):
            failure = trial.answer(name)[1].failure
            self._unusable = self._unusable + 1 if failure else None
            if self._unusable == MOST_UNUSABLE:
                advice = ": raise --max-tokens" if failure == "truncated" else ""
                last = f"the last is {failure}{advice}"
                return f"the first {MOST_UNUSABLE} replies could not be used ({last})"
        return self._lost(name, self.bars.gates) if self.bars else None

    def _lost(self, name: str, gates: Sequence[Gate]) -> str | None:
        """Only decisions are graded here, since no grader can make a wrong one right."""
        trial = self.trial
        outcomes = [grade(trial, name, line, {}) for line in trial.packets.keys[name].lines]
        self._outcomes += outcomes
        wrong = [each for each in outcomes if not each.right]
        if not wrong:
            return None
        if not gates:
            return f"{wrong[0].name} is {wrong[0].harm or wrong[0].status}, and -x stops at that"
        card = Scorecard(trial, self._outcomes)
        lost = next((breach for gate in gates for breach in gate.lost(card)), None)
        return lost and f"its gate is lost, and -x stops at that ({lost})"
