"""Says whether a run is current, whether it is whole, and which other runs repeat it."""

from collections.abc import Iterator
from typing import NamedTuple

from ..grading.trials import Trial
from .run import Run, runs_of


class Standing(NamedTuple):
    """How far a trial's answers speak for today's arm on today's set."""

    changes: list[str]
    """How the arm or the packets differ from what was asked."""
    left_out: int
    """How many of the set's packets it was never meant to answer, as in a sample."""
    unanswered: int
    """How many of its own packets lack a reply, since a call failed or was never made."""

    @property
    def is_current(self) -> bool:
        return not self.changes

    @property
    def is_whole(self) -> bool:
        return not (self.left_out or self.unanswered)

    def flaws(self) -> list[str]:
        """Gives each reason why the trial is no evidence about the whole set."""
        flaws = []
        if self.left_out:
            flaws.append(f"it is partial: it leaves out {self.left_out} of the set's packets")
        if self.unanswered:
            flaws.append(f"it is unfinished: {self.unanswered} of its packets have no reply")
        if self.changes:
            flaws.append("\n".join(["it is stale:", *self.changes]))
        return flaws


def standing_of(trial: Trial) -> Standing:
    """A free arm has no run, and so is always current and whole."""
    if not trial.run:
        return Standing([], 0, 0)
    left_out = len(trial.packets.keys) - len(trial.scope())
    return Standing(list(trial.changes_since(trial.run)), left_out, len(trial.run.unanswered()))


def repeats_of(trial: Trial) -> Iterator[Run]:
    """Gives the set's other runs that were bought with the settings of the trial's run."""
    if not trial.run:
        return
    for run in runs_of(trial.packets):
        if run.id != trial.run.id and _has_same_settings(run, trial.run):
            yield run


def _has_same_settings(run: Run, ours: Run) -> bool:
    ceiling = run.manifest.max_tokens
    if not run.is_like(ours.manifest.model_copy(update={"max_tokens": ceiling})):
        return False
    if ceiling == ours.manifest.max_tokens:
        return True
    # Another ceiling is no other setting, unless a reply met it.
    return all(reply.stop != "truncated" for reply in run.replies())


def share_replies(one: Run, other: Run) -> bool:
    """A reply that one run took from the other was bought once, and so shows no repeat."""
    return not _purchases(one).isdisjoint(_purchases(other))


def _purchases(run: Run) -> set[tuple[str, str]]:
    return {(reply.packet, reply.reused_from or run.id) for reply in run.replies()}
