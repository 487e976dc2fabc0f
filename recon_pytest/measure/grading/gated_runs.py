"""Finds the runs that each gate judges, whether or not its lines were selected."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from ...core.errors import ReconError
from ..runs.run import runs_of
from ..runs.standing import standing_of
from ..sets import keygate
from ..sets.packet_set import PacketSet
from ..workspace import Workspace
from .gates import Gate
from .outcomes import Outcome
from .repeats import other_runs
from .rescoring import graded
from .scorecard import Scorecard
from .selection import Selection
from .trials import Trial


@dataclass(eq=False)
class Gated:
    """A trial, and the gates that judge it."""

    trial: Trial
    gates: list[Gate] = field(default_factory=list)

    def breaches(
        self, selection: Selection, grade: Callable[[Trial], list[Outcome]] = graded
    ) -> list[str]:
        """Empty if it meets every gate."""
        if self.trial.problem:
            return [self.trial.problem]
        try:
            keygate.require(self.trial.packets)
            card = Scorecard(self.trial, grade(self.trial))
        except ReconError as error:
            return [str(error)]
        return self.judge(card, selection.workspace) + self.of_repeats(selection, grade)

    def of_repeats(
        self, selection: Selection, grade: Callable[[Trial], list[Outcome]] = graded
    ) -> list[str]:
        """A whole repeat must meet every bar, and a part of one must not have lost any."""
        is_history = selection.runs and not selection.buying
        if is_history or any(gate.run for gate in self.gates):
            return []
        found = []
        for card in other_runs(self.trial, grade):
            is_whole = not card.partial and standing_of(card.trial).is_current
            if is_whole:
                breaches = self.judge(card, selection.workspace)
            else:
                breaches = [breach for gate in self.gates for breach in gate.lost(card)]
            found += [
                f"in {card.trial.label}, which has the same settings: {each}" for each in breaches
            ]
        return found

    def judge(self, card: Scorecard, workspace: Workspace) -> list[str]:
        """The breaches of a scorecard that is already graded."""
        try:
            found = [line for gate in self.gates for line in gate.verdict(card, workspace)]
        except ReconError as error:
            return [str(error)]
        return list(dict.fromkeys(found))


def _identity(trial: Trial) -> tuple[PacketSet, str]:
    return trial.packets, trial.run.id if trial.run else trial.label


def with_gates(
    selection: Selection, gates: Sequence[Gate], *, on_every_set: bool = False
) -> tuple[list[Trial], list[Gated]]:
    """The trials whose lines are graded, and those that gates judge.

    An arm's other runs are history once a gate judges it, and only `--run` grades them.
    """
    trials = selection.trials()
    if selection.runs or selection.buying or selection.inject:
        judged = (Gated(each, [gate for gate in gates if gate.is_about(each)]) for each in trials)
        return trials, [each for each in judged if each.gates]

    gated: dict[tuple[PacketSet, str], Gated] = {}
    for gate in gates:
        for trial in _judged_by(gate, selection, on_every_set):
            gated.setdefault(_identity(trial), Gated(trial)).gates.append(gate)
    for index, trial in enumerate(trials):
        if _identity(trial) in gated:
            gated[_identity(trial)].trial = trial
        elif selection.arms:  # the newest run is a small trial, and the gate's is a whole one
            judged_here = (
                each.trial for each in gated.values() if each.trial.packets is trial.packets
            )
            rivals = (rival for rival in judged_here if rival.label == trial.label)
            trials[index] = next(rivals, trial)
    current = [
        trial
        for trial in trials
        if _identity(trial) in gated or not any(gate.is_about(trial) for gate in gates)
    ]
    return current, list(gated.values())


def _judged_by(gate: Gate, selection: Selection, on_every_set: bool) -> list[Trial]:
    graded_names = sorted({packets.name for packets in selection.sets()})
    sets: dict[PacketSet, None] = {}
    for name in graded_names or [""]:
        sets |= dict.fromkeys(gate.sets(selection.workspace, name))
    is_plain = on_every_set and not selection.arms
    if is_plain and not sets:
        raise ReconError(f"the gate on {gate.arm or gate.run} has no set to judge: give it `set`")

    trials = []
    for packets in sets:
        if selection.kit not in (None, packets.kit.name):
            continue
        if packets.name not in graded_names and not is_plain:
            continue
        if gate.run:
            run = next(run for run in runs_of(packets) if run.id == gate.run)
            trials.append(replace(selection, models=(), options={}).of_run(packets, run))
        else:
            pinned = replace(selection, models=[gate.model]) if gate.model else selection
            trials += pinned.of_each_model(packets, str(gate.arm), whole=True)
    if selection.arms:
        return [trial for trial in trials if trial.arm.name in selection.arms]
    return trials
