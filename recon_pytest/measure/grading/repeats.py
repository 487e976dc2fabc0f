"""What other runs with a trial's settings show. Buying again does not outweigh one that failed."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from ...core.calls import FAILED_CALLS
from ..runs.standing import repeats_of
from .outcomes import NEVER_ACCEPTED, Outcome
from .rescoring import graded
from .scorecard import Scorecard
from .trials import Trial, label_of

_UNANSWERED = (*NEVER_ACCEPTED, *FAILED_CALLS)


def other_runs(
    trial: Trial, grade: Callable[[Trial], list[Outcome]] = graded
) -> Iterator[Scorecard]:
    """Each on the packets that it answered and that are unchanged, however few those are."""
    for run in repeats_of(trial):
        repeat = replace(trial, run=run, label=label_of(run), borrows=False)
        outcomes = [outcome for outcome in grade(repeat) if outcome.status not in _UNANSWERED]
        if outcomes:
            yield Scorecard(repeat, outcomes)
