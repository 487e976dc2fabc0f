"""Finds the runs that each gate judges, including runs whose line tests were not selected."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from ...core.calls import FAILED_CALLS
from ...core.errors import ReconError
from ...core.text import counted
from ..runs.run import runs_of
from ..runs.standing import repeats_of, standing_of
from ..sets import keygate
from ..sets.packet_set import PacketSet
from ..workspace import Workspace
from .gates import Gate
from .outcomes import INCONCLUSIVE_STATUSES, Outcome
from .rescoring import graded
from .scorecard import Scorecard
from .selection import Selection
from .trials import Trial, label_of

Grade = Callable[[Trial], list[Outcome]]
_UNANSWERED = (*INCONCLUSIVE_STATUSES, *FAILED_CALLS)


@dataclass(eq=False)
class Gated:
    """A trial, and the gates that judge it."""

    trial: Trial
    gates: list[Gate] = field(default_factory=list)

    def breaches(self, selection: Selection, grade: Grade = graded) -> list[str]:
        """Lists each breach by the trial or its repeats. The list is empty if all gates are met."""
        if self.trial.problem:
            return [self.trial.problem]
        try:
            keygate.require(self.trial.packets)
            card = Scorecard(self.trial, grade(self.trial))
        except ReconError as error:
            return [str(error)]
        return self.judge(card, selection.workspace) + self.of_repeats(selection, grade)

    def of_repeats(self, selection: Selection, grade: Grade = graded) -> list[str]:
        """Gives the breaches of other runs with the same settings.

        These count so that nobody can pass a gate by buying runs until one is lucky. A repeat that
        is complete and current must meet every threshold. A partial or stale repeat fails only on a
        threshold that it could no longer meet.
        """
        command_names_a_run = selection.runs and not selection.buying
        gate_names_a_run = any(gate.run for gate in self.gates)
        if command_names_a_run or gate_names_a_run:
            return []  # The user has asked about that run alone.
        messages = []
        for card in _repeats(self.trial, grade):
            breaches = []
            if not card.partial and standing_of(card.trial).is_current:
                breaches = self.judge(card, selection.workspace)
            else:
                for gate in self.gates:
                    breaches += gate.certain_breaches(card)
            for breach in breaches:
                messages.append(f"in {card.trial.label}, which has the same settings: {breach}")
        return messages

    def judge(self, card: Scorecard, workspace: Workspace) -> list[str]:
        """Gives the breaches of a scorecard that is already graded."""
        breaches = []
        try:
            for gate in self.gates:
                breaches += gate.breaches(card, workspace)
        except ReconError as error:
            return [str(error)]
        if not any(gate.min_right for gate in self.gates):
            breaches += _uncounted_failures(card)
        return list(dict.fromkeys(breaches))


def _uncounted_failures(card: Scorecard) -> Iterator[str]:
    """Yields a breach for each of the user's own graders that failed a line.

    The test of a wrong line xfails when a gate judges its run. Of the thresholds, only `min_right`
    counts these failures, so without it they would go unnoticed.
    """
    failures: Counter[str] = Counter()
    for outcome in card.outcomes:
        if not outcome.xfail:
            failures.update(name for name in outcome.failed_graders if name not in card.kit.graders)
    for name, count in failures.items():
        yield f"grade_{name} failed on {counted(count, 'line')}; set min_right to allow some"


def _repeats(trial: Trial, grade: Grade) -> Iterator[Scorecard]:
    """Scores each repeat on the packets that it answered and that are unchanged."""
    for run in repeats_of(trial):
        repeat = replace(trial, run=run, label=label_of(run), borrows=False)
        outcomes = [outcome for outcome in grade(repeat) if outcome.status not in _UNANSWERED]
        if outcomes:
            yield Scorecard(repeat, outcomes)


def _identity(trial: Trial) -> tuple[PacketSet, str]:
    """Gives a value that is equal for two trials of one run, however each was selected."""
    name = trial.run.id if trial.run else f"{trial.label} on {trial.model}"
    return trial.packets, name


def with_gates(
    selection: Selection, gates: Sequence[Gate], *, on_every_set: bool = False
) -> tuple[list[Trial], list[Gated]]:
    """Gives the trials whose lines are graded, and the trials that gates judge.

    With `on_every_set`, and if no arm is named, gates also judge sets that are not selected.
    """
    trials = selection.trials()
    if selection.runs or selection.buying or selection.inject:
        # Such a command is about particular trials, so the gates look for no others.
        return trials, _with_their_gates(trials, gates)

    gated: dict[tuple[PacketSet, str], Gated] = {}
    for gate in gates:
        for trial in _judged_by(gate, selection, on_every_set):
            gated.setdefault(_identity(trial), Gated(trial)).gates.append(gate)

    graded_trials = []
    for trial in trials:
        if _identity(trial) in gated:
            gated[_identity(trial)].trial = trial
            graded_trials.append(trial)
        elif selection.arms and (replacement := _gated_instead(trial, gated.values())):
            graded_trials.append(replacement)
        elif not _is_left_out(trial, gates, selection):
            graded_trials.append(trial)
    return graded_trials, list(gated.values())


def _is_left_out(trial: Trial, gates: Sequence[Gate], selection: Selection) -> bool:
    """Whether a trial that no gate judges goes ungraded, because its arm has a gate.

    Once a gate judges an arm, that arm's other runs are graded only if the command names them or
    their model. So a model that was tried and dropped does not fail every later `pytest`.
    """
    if not selection.models:
        # A gate with its model taken out is about the arm's runs on every model.
        gates = [gate.model_copy(update={"model": None}) for gate in gates]
    return any(gate.is_about(trial) for gate in gates)


def _with_their_gates(trials: Sequence[Trial], gates: Sequence[Gate]) -> list[Gated]:
    """Pairs each trial with the gates that judge it, and leaves out a trial that has none."""
    gated = []
    for trial in trials:
        its_gates = [gate for gate in gates if gate.is_about(trial)]
        if its_gates:
            gated.append(Gated(trial, its_gates))
    return gated


def _gated_instead(trial: Trial, gated: Iterable[Gated]) -> Trial | None:
    """Gives the gated trial of the same arm and set, to be graded in place of this trial.

    The two can differ: an arm's newest run may be a sample, while a gate prefers a whole run.
    """
    for judged in gated:
        if trial.model not in (None, judged.trial.model):
            continue  # The command names another model than the gate does.
        if judged.trial.packets is trial.packets and judged.trial.label == trial.label:
            return judged.trial
    return None


def _judged_by(gate: Gate, selection: Selection, on_every_set: bool) -> list[Trial]:
    """Gives the trials that one gate judges under this selection."""
    graded_names = sorted({packets.name for packets in selection.sets()})
    if gate.set or gate.run:
        sets = gate.sets(selection.workspace)
    else:
        sets = []
        for name in graded_names:
            sets += gate.sets(selection.workspace, default=name)
    judges_every_set = on_every_set and not selection.arms
    if judges_every_set and not sets:
        raise ReconError(
            f"the gate on {gate.arm or gate.run} has no set to judge. Name one with `set`, or make "
            "one with `recon pack`, whose --track lets git carry it to other checkouts"
        )

    trials = []
    for packets in sets:
        if selection.kit not in (None, packets.kit.name):
            continue
        if packets.name not in graded_names and not judges_every_set:
            continue
        if gate.run:
            run = next(run for run in runs_of(packets) if run.id == gate.run)
            # The gate's run is judged even if the command asks for other models or settings.
            any_settings = replace(selection, models=(), options={})
            trials.append(any_settings.of_run(packets, run))
        else:
            for_the_gate = replace(selection, models=[gate.model]) if gate.model else selection
            trials += for_the_gate.of_each_model(packets, str(gate.arm), prefers_whole=True)
    if selection.arms:
        return [trial for trial in trials if trial.arm.name in selection.arms]
    return trials
