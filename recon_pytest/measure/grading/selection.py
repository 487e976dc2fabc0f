"""Turns the arms, runs and sets that a user names into trials."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import product

from ...core.arms.protocol import Answerer
from ...core.arms.registry import arms_of, free_arms
from ...core.arms.whole_packet import FunctionArm, WholePacket
from ...core.errors import ReconError
from ...core.kit import Kit, Probe
from ...core.models import Json
from ...core.values import number
from .. import shipped
from ..memos import remembered_pass
from ..runs import migrations
from ..runs.run import Run, runs_of
from ..runs.standing import changes_since, edits_since
from ..sets.packet_set import PacketSet
from ..workspace import Workspace
from .trials import Trial, label_of


def allowance_of(text: str) -> Decimal:
    return number(text, mark="point")


@dataclass(frozen=True)
class Selection:
    """The sets, arms, runs and settings that one command asks for."""

    workspace: Workspace
    set: str | None = "core"
    """None stands for the sets that the project grades when none is named."""
    arms: Sequence[str] = ()
    runs: Sequence[str] = ()
    inject: str | None = None
    """The name of the probe to plant in each packet."""
    allowance: Decimal | None = None
    buying: bool = False
    kit: str | None = None
    models: Sequence[str] = ()
    options: Json = field(default_factory=dict)
    """The other settings that the command gave. A run that is replayed must have them."""
    repeats: int = 1
    environment: Callable[[], Json] = dict
    """Gives the settings in the environment.

    They help to choose the run of an arm. Unlike `options`, they never rule out a run that is
    named.
    """

    def sets(self) -> list[PacketSet]:
        every_set = self.workspace.sets(self.kit)
        if self.set is None:
            return self._default_sets(every_set)
        if named := [packets for packets in every_set if packets.name == self.set]:
            return named
        known = ", ".join(sorted({packets.name for packets in every_set}))
        advice = f"known: {known}" if known else "`recon pack` or `recon generate` makes one"
        if self.set in shipped.SETS:
            advice += f". {shipped.HOW_TO_ASK}"
        raise ReconError(f"there is no set {self.set!r} under {self.workspace.root}; {advice}")

    def _default_sets(self, every_set: list[PacketSet]) -> list[PacketSet]:
        """Gives the project's own sets, and the `core` of each kit listed under `shipped`."""
        sets = []
        for packets in every_set:
            if packets.is_shipped:
                is_asked_for = packets.kit.name in self.workspace.kits_asked_for
                if is_asked_for and packets.name == "core":
                    sets.append(packets)
            elif packets.key_file.exists() or packets.recipe_file.exists():
                sets.append(packets)
        if not (self.arms or self.runs or self.inject or self.buying):
            return sets

        # A command about one arm or run is about one set, which is `core` if there is one.
        if not sets:
            raise ReconError(f"{self.workspace.root} has no set with a key: `recon pack` makes one")
        with_the_arm = [packets for packets in sets if arms_of(packets.kit).keys() & self.arms]
        if with_the_arm:
            sets = with_the_arm
        core_sets = [packets for packets in sets if packets.name == "core"]
        if core_sets:
            sets = core_sets
        names = sorted({packets.name for packets in sets})
        if self.buying and len(names) > 1:
            raise ReconError(f"name the set to buy on with --set; known: {', '.join(names)}")
        return sets

    def check(self) -> None:
        """Raises ReconError if a set, arm, probe or run that was named is unknown."""
        sets = self.sets()
        arms: list[str] = []
        for packets in sets:
            arms += arms_of(packets.kit)
        _require("arm", self.arms, arms)
        if self.inject:
            probes: list[str] = []
            for packets in sets:
                probes += self.workspace.probes(packets.kit)
            _require("probe", [self.inject], probes)
        if self.runs and not self.buying:
            self._check_runs(sets)

    def _check_runs(self, sets: list[PacketSet]) -> None:
        known: list[str] = []
        for packets in sets:
            known += sorted(packets.run_folders())
        for name in self.runs:
            if name not in known and (its_set := self.workspace.set_with_run(name)):
                raise ReconError(f"run {name} is on {its_set}: add --set={its_set.name}")
        _require("run", self.runs, known)

    def trials(self) -> list[Trial]:
        self.check()
        trials = []
        for packets in self.sets():
            trials += self._trials_on(packets)
        has_settings = self.models or self.options
        if has_settings and not any(trial.arm.is_paid for trial in trials):
            settings = [f"{name} {value}" for name, value in self.options.items()]
            if self.models:
                settings.append(f"model {' or '.join(self.models)}")
            raise ReconError(f"no run that is selected was bought with {', '.join(settings)}")
        return trials

    def _unlike(self, run: Run) -> list[str]:
        """Gives each setting in the options that the run was not bought with."""
        wanted = dict(self.options)
        if self.models and run.manifest.model not in self.models:
            # The run has none of the models, so any of them serves to describe the difference.
            wanted["model"] = self.models[0]
        return run.manifest.unmet_settings(wanted)

    def _trials_on(self, packets: PacketSet) -> list[Trial]:
        kit = packets.kit
        if self.inject and self.inject not in self.workspace.probes(kit):
            return []
        if self.buying:
            arms = list(self.arms or ["model"])
            runs = []
        elif self.runs:
            # With --run, a paid --arm only says which arm that run is of.
            paid = [arm.name for arm in arms_of(kit).values() if arm.is_paid]
            arms = [name for name in self.arms if name not in paid]
            runs = [run for run in runs_of(packets) if run.id in self.runs]
        elif self.arms:
            arms = list(self.arms)
            runs = []
        else:
            arms, runs = self._default_arms_and_runs(packets)

        trials = []
        for name in dict.fromkeys(arms):
            if name in arms_of(kit):
                trials += self.of_each_model(packets, name)
        # If the command names a pipeline's run, that run may not borrow calls from other runs.
        names_its_runs = bool(self.runs)
        for run in runs:
            trials.append(self.of_run(packets, run, borrows=not names_its_runs))
        return trials

    def _default_arms_and_runs(self, packets: PacketSet) -> tuple[list[str], list[Run]]:
        """Gives the arms and the runs that are graded when a command names none.

        Runs of an earlier form of the user's prompt or function are left out, since they say
        nothing about today's. If an arm has only such runs, the arm itself is selected, so that its
        tests say what has changed.
        """
        arms = [arm.name for arm in free_arms(packets.kit)]
        runs = []
        for run in runs_of(packets):
            has_the_probe = self.inject in (None, run.manifest.inject)
            if has_the_probe and not run.is_empty() and not self._unlike(run):
                runs.append(run)
        for arm in arms_of(packets.kit).values():
            of_the_arm = [run for run in runs if run.manifest.arm == arm.name]
            outdated = [run for run in of_the_arm if _is_outdated(packets, arm, run)]
            runs = [run for run in runs if run not in outdated]
            has_a_current_run = len(outdated) < len(of_the_arm)
            if has_a_current_run:
                continue
            # A pipeline that makes no calls can be graded although it has never had a run.
            may_need_no_run = arm.is_a_pipeline and not packets.is_shipped
            if outdated or may_need_no_run:
                arms.append(arm.name)
        return arms, runs

    def of_each_model(
        self, packets: PacketSet, name: str, *, prefers_whole: bool = False
    ) -> list[Trial]:
        """Gives a trial of the named arm for each model and each repeat that was asked for.

        With `prefers_whole`, a run that covers the whole set is chosen before a newer sample.
        """
        arm = arms_of(packets.kit)[name]
        models: list[str | None] = [None]  # By default there is one trial, which names no model.
        if self.models and (arm.asks_a_model or arm.takes_ask):
            models = [*dict.fromkeys(self.models)]
        repeats: Sequence[int] = [0]  # A trial that is not repeated has the number 0.
        if self.repeats > 1 and arm.is_paid:
            repeats = range(1, self.repeats + 1)
        probe = self._probe(packets.kit, self.inject)

        trials = []
        for model, repeat in product(models, repeats):
            label = f"{name}@{model}" if len(models) > 1 else name
            if repeat:
                label += f"+{repeat}"
            trial = Trial(
                packets, arm, label, None, probe, self.allowance, model=model, repeat=repeat
            )
            if arm.is_paid and not self.buying:
                try:
                    self._take_todays_run(trial, prefers_whole)
                except ReconError as error:
                    trial.problem = str(error)
            trials.append(trial)
        return trials

    def _take_todays_run(self, trial: Trial, prefers_whole: bool) -> None:
        """Sets `trial.run` to the arm's newest run that has today's settings and is not stale.

        Raises ReconError, which says what has changed, if there is no such run.
        """
        packets = trial.packets
        wanted = self.environment() | self.options
        if trial.model:
            wanted["model"] = trial.model
        candidates = self._runs_of_the_arm(trial, prefers_whole)
        fitting = [run for run in candidates if not run.manifest.unmet_settings(wanted)]

        has_only_other_settings = candidates and not fitting
        if trial.arm.is_a_pipeline and not has_only_other_settings:
            # A pipeline is never stale, since today's code is run again on the stored calls. If it
            # makes no calls, it does not even need a run.
            trial.run = fitting[0] if fitting else None
            trial.reruns_pipeline = True
            trial.borrows = True
            return
        if not candidates:
            raise ReconError(f"{packets} has no run of {trial.arm}. Buy one with --live.")

        # `changes_since` is slow, and uses its cache only for a set whose key is known to pass the
        # key gate. So look up whether an earlier command saw this key pass.
        if packets.is_cachable and not packets.passed_fingerprint:
            packets.passed_fingerprint = remembered_pass(packets)
        for run in fitting:
            if not changes_since(trial, run):
                trial.run = run
                return
        raise _no_run_matches(trial, candidates, wanted)

    def _runs_of_the_arm(self, trial: Trial, prefers_whole: bool) -> list[Run]:
        """Gives the runs that could answer for a trial's arm, newest first.

        With `prefers_whole`, the runs that cover the whole set come before the others.
        """
        runs = []
        for run in reversed(runs_of(trial.packets)):
            is_of_the_arm = (run.manifest.arm, run.manifest.inject) == (trial.arm.name, self.inject)
            if is_of_the_arm and not run.is_empty():
                runs.append(run)
        if prefers_whole:
            runs.sort(key=lambda run: run.covers(trial.packets), reverse=True)
        return runs

    def of_run(self, packets: PacketSet, run: Run, *, borrows: bool = False) -> Trial:
        """Gives the trial of a stored run. If the run cannot be graded, `problem` says why."""
        manifest = run.manifest
        kit = packets.kit
        # The arm may be unknown, if the run was imported or its function has been removed. Such
        # stored answers can still be graded.
        arm = arms_of(kit).get(manifest.arm) or FunctionArm(manifest.arm, version=manifest.version)
        arm = migrations.arm_for(arm, manifest.format)
        allowance = manifest.allowance if self.allowance is None else self.allowance
        trial = Trial(
            packets, arm, label_of(run), run, self._probe(kit, manifest.inject), allowance
        )
        trial.reruns_pipeline = arm.is_a_pipeline and not _is_outdated(packets, arm, run)
        trial.borrows = borrows

        if manifest.inject and not trial.probe:
            probe = manifest.inject
            trial.problem = f"run {run.id} used the probe {probe!r}, which is no longer defined"
        elif self.inject not in (None, manifest.inject):
            trial.problem = f"run {run.id} was not bought with --inject={self.inject}"
        elif unlike := self._unlike(run):
            trial.problem = f"run {run.id} was bought with other settings: {'; '.join(unlike)}"
        elif manifest.prompt and manifest.arm not in arms_of(kit):
            # A run with a prompt holds a model's replies, which only its own arm can interpret.
            trial.problem = f"run {run.id} is of {manifest.arm}, which {kit.name} lacks"
        return trial

    def named(self, packets: PacketSet, name: str) -> Trial:
        """Gives the trial of the arm or run that has this name, for use in a comparison."""
        runs = {run.id: run for run in runs_of(packets)}
        # Reports show some runs as "arm:run", so that name is taken too.
        run_id = name.partition(":")[2]
        if run_id in runs and name == label_of(runs[run_id]):
            name = run_id
        if name not in runs and (home := self.workspace.set_with_run(name, packets.kit.name)):
            raise ReconError(
                f"run {name} is on {home.name}, whose packets and key differ from {packets.name}'s"
            )
        _require("arm or run", [name], [*arms_of(packets.kit), *runs])
        if name in arms_of(packets.kit):
            trial = self.of_each_model(packets, name)[0]
        else:
            trial = self.of_run(packets, runs[name])
            # A pipeline's run is graded on the answers that it gave when it was bought. If today's
            # code answered for a baseline too, no edit would ever show as a change.
            trial.reruns_pipeline = False
        if trial.problem:
            raise ReconError(trial.problem)
        return trial

    def _probe(self, kit: Kit, name: str | None) -> Probe | None:
        return self.workspace.probes(kit).get(name) if name else None


def _no_run_matches(trial: Trial, runs: Sequence[Run], wanted: Json) -> ReconError:
    """Gives the error that says what has changed since the run that is nearest to `wanted`."""
    nearest = min(runs, key=lambda run: len(run.manifest.unmet_settings(wanted)))
    changes = nearest.manifest.unmet_settings(wanted)
    if not trial.arm.is_a_pipeline:
        changes += changes_since(trial, nearest)
    lines = [
        f"{trial.packets} has no run of {trial.arm} that matches today's. Since run {nearest.id}:",
        *changes,
        f"Replay it as history with --run={nearest.id}. Buy one with --live.",
    ]
    return ReconError("\n".join(lines))


def _is_outdated(packets: PacketSet, arm: Answerer, run: Run) -> bool:
    """Whether the run is of an earlier form of a prompt or a function that is the user's own."""
    if arm.is_a_pipeline:
        # A pipeline has no version, so a run that has one was made before the arm was a pipeline.
        predates_the_pipeline = run.manifest.version is not None
        return predates_the_pipeline or any(_replaces(later, run) for later in runs_of(packets))
    if arm.function:
        return bool(edits_since(Trial(packets, arm, arm.name), run))
    is_the_users_prompt = arm.prompt or not packets.has_shipped_kit
    if isinstance(arm, WholePacket) and is_the_users_prompt:
        return run.manifest.prompt != arm.instructions(packets.kit, run.manifest.allowance)
    return False


def _replaces(later: Run, run: Run) -> bool:
    """Whether `later` is a newer run of the same arm, model and probe that covers `run`."""
    old = run.manifest
    new = later.manifest
    is_alike = (old.arm, old.model, old.inject) == (new.arm, new.model, new.inject)
    has_its_packets = new.is_of_the_whole_set or new.scope.keys() >= old.scope.keys()
    return is_alike and has_its_packets and new.created > old.created and not later.is_empty()


def _require(what: str, names: Sequence[str], known: Sequence[str]) -> None:
    for name in names:
        if name not in known:
            raise ReconError(
                f"unknown {what} {name!r}; known: {', '.join(dict.fromkeys(known)) or 'none'}"
            )
