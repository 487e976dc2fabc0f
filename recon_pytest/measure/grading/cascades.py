"""Scores two stored runs as if one stood behind the other, with no call."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property

from ..runs.spending import Cost
from .outcomes import Outcome
from .scorecard import Scorecard


class Cascade(Scorecard):
    def __init__(
        self,
        label: str,
        first: Scorecard,
        second: Scorecard,
        outcomes: Sequence[Outcome],
        passed_on: Collection[str],
    ) -> None:
        """`passed_on` are the packets that the second is asked about."""
        super().__init__(replace(second.trial, label=label), outcomes)
        self.first = first
        self.second = second
        self.passed_on = passed_on

    @cached_property
    def cost(self) -> Cost | None:
        later = [reply for reply in self.second.replies if reply.packet in self.passed_on]
        first = self.first.cost
        second = self.second.cost_of(later, len(self.by_packet))
        if first is None or second is None:
            return None
        models = dict.fromkeys(filter(None, (first.estimated_on, second.estimated_on)))
        return Cost(first.a_packet + second.a_packet, " and ".join(models) or None)


def one_then_the_other(first: Scorecard, second: Scorecard) -> Cascade:
    """The second answers the packets that the first does not settle."""
    outcomes = []
    for earlier, later in zip(first.outcomes, second.outcomes, strict=True):
        outcomes.append(later if earlier.packet in first.unsettled else earlier)
    label = f"{first.trial.label} then {second.trial.label}"
    return Cascade(label, first, second, outcomes, first.unsettled)


def both_to_clear(first: Scorecard, second: Scorecard) -> Cascade:
    """The second checks whatever the first would clear."""
    kit = first.kit
    outcomes = []
    checked = set()
    for earlier, later in zip(first.outcomes, second.outcomes, strict=True):
        clears_its_line = (earlier.got and earlier.got == kit.clear) or earlier.status == "omitted"
        clears_its_packet = kit.actions and earlier.action == kit.actions.clear
        whole = later if clears_its_packet else earlier
        line = later if clears_its_line else earlier
        outcomes.append(line._replace(action=whole.action, notes_left=whole.notes_left))
        if clears_its_line or clears_its_packet:
            checked.add(earlier.packet)
    label = f"both {first.trial.label} and {second.trial.label}"
    return Cascade(label, first, second, outcomes, checked)
