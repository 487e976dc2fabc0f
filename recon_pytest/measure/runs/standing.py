"""Says whether a run is current, whether it is whole, and which other runs repeat it."""

from collections.abc import Iterator
from difflib import unified_diff
from itertools import islice
from typing import NamedTuple

from ...core.arms.answering import Question
from ...core.calls import FAILED_CALLS, digest
from ..grading.trials import Trial
from .run import Run, runs_of

MOST_CHANGES = 12


class Standing(NamedTuple):
    """Whether a trial's answers are current, and whether they cover the whole set."""

    changes: list[str]
    """How the arm or the packets differ from what was asked."""
    left_out: int
    """How many of the set's packets the run was never meant to answer, as in a sample."""
    unanswered: int
    """How many of the run's own packets lack a reply, since a call failed or was never made."""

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
    """Works out a trial's standing. A free arm has no run, and is always current and whole."""
    scope = trial.scope()
    left_out = len(trial.packets.keys) - len(scope)
    if trial.reruns_pipeline:
        # Today's code is run again on the stored calls, so the answers cannot be stale.
        replies = map(trial.reply, scope)
        unanswered = sum(reply is None or reply.stop in FAILED_CALLS for reply in replies)
        return Standing([], left_out, unanswered)
    if not trial.run:
        return Standing([], 0, 0)
    if trial.cache.changes is None:
        trial.cache.changes = changes_since(trial, trial.run)
    return Standing(trial.cache.changes, left_out, len(trial.run.unanswered()))


def changes_since(trial: Trial, run: Run) -> list[str]:
    """Says how today's arm and packets differ from what gave the run's answers."""
    if changes := edits_since(trial, run):
        return changes[:MOST_CHANGES]
    # Comparing every request is slow, so a memo keeps the result for later commands.
    memo = trial.memo("changes", run)
    changes = memo.read()
    if changes is None:
        changes = list(islice(_asked_otherwise(trial, run), MOST_CHANGES))
        memo.write(changes)
    return changes


def edits_since(trial: Trial, run: Run) -> list[str]:
    """Says how a user's function may differ from the one that gave the run's answers."""
    arm = trial.arm
    if arm.is_a_pipeline:
        # This is reached when a pipeline's stored answers are graded without running its code
        # again. A pipeline has no version to show that it is unchanged, so they count as stale.
        return ["these are the answers that the pipeline gave then, and it may have been edited"]
    edits = []
    if run.manifest.version != arm.version:
        edits.append(f"version: {run.manifest.version} -> {arm.version}")
    if run.manifest.code != arm.code:
        edits.append("its code or its `depends` changed")
    return edits + run.changed_files()


def _asked_otherwise(trial: Trial, run: Run) -> Iterator[str]:
    """Yields each way in which today's packets and requests differ from the run's."""
    for name, asked in run.manifest.scope.items():
        if name not in trial.packets.paths:
            yield f"packet {name} is gone"
            continue
        packet = trial.packet(name)
        request = Question(trial.kit, trial.arm, packet, trial.allowance).request()
        if request and request.system != run.manifest.prompt:
            yield "the prompt changed:"
            yield from prompt_changes(run.manifest.prompt, request.system)
            return
        request_hash = request.hash if request else None
        if digest(packet.text) != asked.text:
            yield f"packet {name} changed"
        elif request_hash != asked.request:
            yield f"the prompt or schema for {name} changed"


def prompt_changes(before: str, after: str) -> Iterator[str]:
    """Yields the lines that were removed from a prompt or added to it."""
    # The first two lines of a diff are its header.
    _, _, *lines = unified_diff(before.split("\n"), after.split("\n"), n=0)
    for line in lines:
        if line.startswith(("+", "-")):
            yield f"  {line[:160]}"


def repeats_of(trial: Trial) -> Iterator[Run]:
    """Gives the set's other runs that were bought with the settings of the trial's run."""
    if not trial.run:
        return
    for run in runs_of(trial.packets):
        if run.id == trial.run.id or not _has_same_settings(run, trial.run):
            continue
        if trial.arm.is_a_pipeline and not _is_a_separate_sample(run, trial):
            continue  # The run has no reply of its own to any call that today's code makes.
        yield run


def _is_a_separate_sample(run: Run, trial: Trial) -> bool:
    """Whether `run` is a separate sample of the model from the one that `trial` grades.

    It is separate if it has a different reply to at least one call that the trial's pipeline makes.
    Runs may share replies, so a reply is known by its call's key and by the run that bought it.
    """
    replies_used = trial.calls_used() if trial.reruns_pipeline else set()
    call_keys = {key for key, _ in replies_used}
    for key in call_keys:
        for reply in run.store.calls(key):
            bought_by = reply.reused_from or run.id
            if (key, bought_by) not in replies_used:
                return True
    return False


def _has_same_settings(run: Run, original: Run) -> bool:
    """Whether two runs have the same settings, apart from a `max_tokens` that had no effect."""
    # `max_tokens` is made equal for this comparison, and is looked at separately below.
    settings = original.manifest.model_copy(update={"max_tokens": run.manifest.max_tokens})
    if not run.is_like(settings):
        return False
    if run.manifest.max_tokens == original.manifest.max_tokens:
        return True
    # A different `max_tokens` matters only if it cut a reply short.
    return all(reply.stop != "truncated" for reply in run.replies())


def share_replies(one: Run, other: Run) -> bool:
    """Whether two runs hold a reply that was bought only once, so that they are no true repeats."""
    return not _purchases(one).isdisjoint(_purchases(other))


def _purchases(run: Run) -> set[tuple[str, str]]:
    """Identifies each reply by its call's key or its packet, and by the run that bought it."""
    purchases = set()
    for packet in run.manifest.scope:
        # A pipeline's run stores each call that was made about the packet. Any other run has only
        # attempts at the packet, of which the last counts.
        replies = run.store.calls_about(packet)
        if not replies and (last_attempt := run.reply(packet)):
            replies = [last_attempt]
        for reply in replies:
            purchases.add((reply.key or packet, reply.reused_from or run.id))
    return purchases
