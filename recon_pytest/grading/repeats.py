"""What other runs with a trial's settings show. Buying again does not outweigh one that failed."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from ..core.calls import FAILED_CALLS
from ..store.runs import runs_of
from .outcomes import NEVER_ACCEPTED, Outcome
from .rescoring import graded
from .scorecard import Scorecard
from .trials import Trial, label_of


def other_runs(
    trial: Trial, grade: Callable[[Trial], list[Outcome]] = graded
) -> Iterator[Scorecard]:
    """Each on the packets that it answered and that are unchanged, however few those are."""
    own = trial.run
    for run in runs_of(trial.packets) if own else ():
        if own and run.id != own.id and not run.manifest.differences(own.manifest):
            again = replace(trial, run=run, label=label_of(run))
            outcomes = [o for o in grade(again) if o.status not in (*NEVER_ACCEPTED, *FAILED_CALLS)]
            if outcomes:
                yield Scorecard(again, outcomes)
