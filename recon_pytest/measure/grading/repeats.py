"""What other runs with a trial's settings show. Buying again does not outweigh one that failed."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from ...core.calls import FAILED_CALLS
from ..runs.run import Run, runs_of
from .outcomes import NEVER_ACCEPTED, Outcome
from .rescoring import graded
from .scorecard import Scorecard
from .trials import Trial, label_of


def other_runs(
    trial: Trial, grade: Callable[[Trial], list[Outcome]] = graded
) -> Iterator[Scorecard]:
    """Each on the packets that it answered and that are unchanged, however few those are."""
    own = trial.run
    if not own:
        return
    for run in runs_of(trial.packets):
        if run.id != own.id and _is_a_repeat(run, own):
            again = replace(trial, run=run, label=label_of(run))
            outcomes = [o for o in grade(again) if o.status not in (*NEVER_ACCEPTED, *FAILED_CALLS)]
            if outcomes:
                yield Scorecard(again, outcomes)


def _is_a_repeat(run: Run, own: Run) -> bool:
    """Another ceiling is no other setting, unless a reply met it."""
    ceiling = {"max_tokens": run.manifest.max_tokens}
    if not run.is_like(own.manifest.model_copy(update=ceiling)):
        return False
    is_same = run.manifest.max_tokens == own.manifest.max_tokens
    return is_same or all(reply.stop != "truncated" for reply in run.replies())
