"""Scores two stored runs as if the second arm had taken over some packets from the first."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cached_property

from ..runs.spending import Cost
from .outcomes import Outcome
from .scorecard import Scorecard


class Cascade(Scorecard):
    """The scorecard of two arms, of which the second sees only what the first passes on."""

    def __init__(
        self,
        label: str,
        first: Scorecard,
        second: Scorecard,
        outcomes: Sequence[Outcome],
        passed_on: Collection[str],
    ) -> None:
        """Take the combined `outcomes`, and the packets that are `passed_on` to the second arm."""
        super().__init__(replace(second.trial, label=label), outcomes)
        self.first = first
        self.second = second
        self.passed_on = passed_on

    @cached_property
    def cost(self) -> Cost | None:
        """The first arm's whole cost, and the second's for the packets that were passed on."""
        asked_again = [name for name in self.second.charges if name in self.passed_on]
        first = self.first.cost
        second = self.second.cost_of(asked_again, len(self.by_packet))
        if first is None or second is None:
            return None
        return Cost(first.a_packet + second.a_packet, priced_on([first, second]))


def priced_on(costs: Iterable[Cost | None]) -> str | None:
    """Name the models at whose prices any of these costs are estimated."""
    models = []
    for cost in costs:
        if cost and cost.estimated_on and cost.estimated_on not in models:
            models.append(cost.estimated_on)
    return " and ".join(models) or None


def one_then_the_other(first: Scorecard, second: Scorecard) -> Cascade:
    """Score a cascade in which the second arm answers what the first would leave to a person."""
    outcomes = []
    for earlier, later in zip(first.outcomes, second.outcomes, strict=True):
        if earlier.packet in first.unsettled:
            outcomes.append(later)
        else:
            outcomes.append(earlier)
    label = f"{first.trial.label} then {second.trial.label}"
    return Cascade(label, first, second, outcomes, first.unsettled)


def both_to_clear(first: Scorecard, second: Scorecard) -> Cascade:
    """Score a cascade in which the second arm checks whatever the first would clear."""
    kit = first.kit
    outcomes = []
    passed_on = set()
    for earlier, later in zip(first.outcomes, second.outcomes, strict=True):
        outcome = earlier
        # Nothing stops a line that is left out, so that is as good as clearing it.
        clears_its_line = (earlier.got and earlier.got == kit.clear) or earlier.status == "omitted"
        if clears_its_line:
            # The second arm decides this line. The packet's action is still the first arm's.
            outcome = later._replace(action=earlier.action, notes_left=earlier.notes_left)
            passed_on.add(earlier.packet)
        clears_its_packet = kit.actions and earlier.action == kit.actions.clear
        if clears_its_packet:
            # The second arm decides the packet's action.
            outcome = outcome._replace(action=later.action, notes_left=later.notes_left)
            passed_on.add(earlier.packet)
        outcomes.append(outcome)
    label = f"both {first.trial.label} and {second.trial.label}"
    return Cascade(label, first, second, outcomes, passed_on)
