"""Tells, as replies arrive, when the rest of a run is not worth buying."""

from collections.abc import Sequence
from typing import NamedTuple

from ...core.calls import FAILED_CALLS
from ..grading.gates import Gate
from ..grading.outcomes import Outcome, grade
from ..grading.scorecard import Scorecard
from ..grading.trials import Trial

MOST_UNUSABLE = 5
"""Buying stops once this many replies have come, if none of them is usable."""


class Thresholds(NamedTuple):
    """What a run must meet for its buying to go on under pytest's `-x`."""

    gates: Sequence[Gate]
    """The gates that judge the run. If there are none, every decision must be right."""


class Watch:
    """Follows one trial's replies as they arrive, and says when to stop buying.

    If `thresholds` is None, wrong answers never stop the buying. Only unusable replies do.
    """

    def __init__(self, trial: Trial, thresholds: Thresholds | None) -> None:
        self.trial = trial
        self.thresholds = thresholds
        self._has_a_usable_reply = False
        self._unusable = 0
        self._outcomes: list[Outcome] = []

    def reason_to_stop(self, packet_id: str) -> str | None:
        """Takes in the reply that has just come for a packet, and says why to stop, if at all."""
        if reason := self._nothing_is_usable(packet_id):
            return reason
        if self.thresholds:
            return self._threshold_lost(packet_id, self.thresholds.gates)
        return None

    def _nothing_is_usable(self, packet_id: str) -> str | None:
        if self._has_a_usable_reply:
            return None
        reply = self.trial.reply(packet_id)
        if not reply or reply.stop in FAILED_CALLS:
            return None
        _, review = self.trial.answer(packet_id)
        if not review.failure:
            self._has_a_usable_reply = True
            return None
        self._unusable += 1
        if self._unusable != MOST_UNUSABLE:  # The reason is given once, when the limit is reached.
            return None
        last = f"the last is {review.failure}"
        if review.failure == "truncated":
            last += ": raise --max-tokens"
        return f"the first {MOST_UNUSABLE} replies could not be used ({last})"

    def _threshold_lost(self, packet_id: str, gates: Sequence[Gate]) -> str | None:
        """Grades one more packet, and says which threshold the run can no longer meet, if any.

        No graders are run, since a grader can fail a right decision but never pass a wrong one.
        """
        line_ids = self.trial.packets.keys[packet_id].lines
        outcomes = [grade(self.trial, packet_id, line_id, {}) for line_id in line_ids]
        self._outcomes += outcomes
        wrong_lines = [outcome for outcome in outcomes if not outcome.right]
        if not wrong_lines:
            return None
        if not gates:
            first = wrong_lines[0]
            return f"{first.name} is {first.harm or first.status}, and -x stops at that"
        card = Scorecard(self.trial, self._outcomes)
        for gate in gates:
            if breach := next(gate.certain_breaches(card), None):
                return f"its gate is lost, and -x stops at that ({breach})"
        return None
