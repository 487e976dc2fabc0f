"""Turns the arms, runs and sets that a user names into trials."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import product

from ...core.arms.note_model import LabelReader, NoteModel
from ...core.arms.registry import arms_of, free_arms
from ...core.arms.whole_packet import FunctionArm, WholePacket
from ...core.errors import ReconError
from ...core.kit import Kit, Probe
from ...core.models import Json
from ...core.values import number
from .. import shipped
from ..runs.run import Run, runs_of
from ..sets.packet_set import PacketSet
from ..workspace import Workspace
from .trials import Trial, label_of


def allowance_of(text: str) -> Decimal:
    return number(text, "point")


@dataclass(frozen=True)
class Selection:
    workspace: Workspace
    set: str | None = "core"
    """None stands for the sets that the project grades when none is named."""
    arms: Sequence[str] = ()
    runs: Sequence[str] = ()
    inject: str | None = None
    allowance: Decimal | None = None
    buying: bool = False
    kit: str | None = None
    models: Sequence[str] = ()
    options: Json = field(default_factory=dict)
    """The other settings that the command gave. A run that is replayed must have them."""
    repeats: int = 1
    environment: Callable[[], Json] = dict
    """Gives the settings in the environment, which bind only the choice of an arm's run."""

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
        """Gives the project's own sets, and the `core` of each shipped kit that it asks for."""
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
        sets = with_the_arm or sets
        sets = [packets for packets in sets if packets.name == "core"] or sets
        names = sorted({packets.name for packets in sets})
        if self.buying and len(names) > 1:
            raise ReconError(f"name the set to buy on with --set; known: {', '.join(names)}")
        return sets

    def check(self) -> None:
        """Raises for a name that no kit knows."""
        sets = self.sets()
        kits = [packets.kit for packets in sets]
        _require("arm", self.arms, [arm for kit in kits for arm in arms_of(kit)])
        if self.inject:
            _require(
                "probe", [self.inject], [p for kit in kits for p in self.workspace.probes(kit)]
            )
        if self.runs and not self.buying:
            here = [run.id for packets in sets for run in runs_of(packets)]
            for name in self.runs:
                if name not in here and (home := self.workspace.home_of(name)):
                    raise ReconError(f"run {name} is on {home}: add --set={home.name}")
            _require("run", self.runs, here)

    def trials(self) -> list[Trial]:
        self.check()
        trials = [trial for packets in self.sets() for trial in self._trials_on(packets)]
        if (self.models or self.options) and not any(trial.arm.recorded for trial in trials):
            given = {**self.options, "model": " or ".join(self.models)}
            listed = ", ".join(f"{name} {value}" for name, value in given.items() if value != "")
            raise ReconError(f"no run that is selected was bought with {listed}")
        return trials

    def _unlike(self, run: Run) -> list[str]:
        model = run.manifest.model
        named = {"model": self.models[0]} if self.models and model not in self.models else {}
        return run.manifest.unlike(self.options | named)

    def _trials_on(self, packets: PacketSet) -> Iterator[Trial]:
        kit = packets.kit
        if self.inject and self.inject not in self.workspace.probes(kit):
            return
        if self.buying:
            arms, runs = self.arms or ["model"], []
        elif self.arms or self.runs:
            runs = [run for run in runs_of(packets) if run.id in self.runs] if self.runs else []
            recorded = [name for name, arm in arms_of(kit).items() if arm.recorded]
            # With --run, a paid --arm only says which arm that run is of.
            arms = [arm for arm in self.arms if not (self.runs and arm in recorded)]
        else:
            arms = [arm.name for arm in free_arms(kit)]
            bought = (run for run in runs_of(packets) if not run.is_empty())
            runs = [run for run in bought if self.inject in (None, run.manifest.inject)]
            runs = [run for run in runs if not self._unlike(run)]
            runs, edited = _todays(packets, runs)
            arms += edited
        for arm in (arm for arm in dict.fromkeys(arms) if arm in arms_of(kit)):
            yield from self.of_each_model(packets, arm)
        yield from (self.of_run(packets, run) for run in runs)

    def of_each_model(self, packets: PacketSet, arm: str, *, whole: bool = False) -> list[Trial]:
        """`whole` puts a run that covers the set before a newer one that does not."""
        models: list[str | None] = [*dict.fromkeys(self.models)]
        answerer = arms_of(packets.kit)[arm]
        if not (models and (answerer.asks_a_model or answerer.is_a_pipeline)):
            models = [None]
        probe, trials = self._probe(packets.kit, self.inject), []
        repeats = range(1, self.repeats + 1) if self.repeats > 1 and answerer.recorded else [0]
        for model, repeat in product(models, repeats):
            label = f"{arm}@{model}" if models[1:] else arm
            trial = Trial(
                packets,
                answerer,
                f"{label}+{repeat}" if repeat else label,
                None,
                probe,
                self.allowance,
            )
            trial.model, trial.repeat = model, repeat
            if trial.arm.recorded and not self.buying:
                try:
                    wanted = self.environment() | self.options | ({"model": model} if model else {})
                    trial.take_todays_run(wanted, prefer_whole=whole)
                except ReconError as error:
                    trial.problem = str(error)
            trials.append(trial)
        return trials

    def of_run(self, packets: PacketSet, run: Run) -> Trial:
        manifest = run.manifest
        label = label_of(run)
        version = manifest.version or ""  # a function's run, or an import, outlives its arm
        allowance = manifest.allowance if self.allowance is None else self.allowance
        arm = arms_of(packets.kit).get(manifest.arm) or FunctionArm(manifest.arm, version=version)
        if manifest.format == 1 and isinstance(arm, NoteModel):
            arm = LabelReader(arm.name)
        trial = Trial(
            packets, arm, label, run, self._probe(packets.kit, manifest.inject), allowance
        )
        if arm.is_a_pipeline and not any(trial.edits_since(run)):
            trial.reruns = not any(_supersedes(each, run) for each in runs_of(packets))
        if manifest.inject and not trial.probe:
            trial.problem = (
                f"run {run.id} used the probe {manifest.inject!r}, which is no longer defined"
            )
        elif self.inject not in (None, manifest.inject):
            trial.problem = f"run {run.id} was not bought with --inject={self.inject}"
        elif unlike := self._unlike(run):
            trial.problem = f"run {run.id} was bought with other settings: {'; '.join(unlike)}"
        elif manifest.arm not in arms_of(packets.kit) and not version:
            trial.problem = f"run {run.id} is of {manifest.arm}, which {packets.kit.name} lacks"
        return trial

    def named(self, packets: PacketSet, name: str) -> Trial:
        """An arm or a run."""
        runs = {run.id: run for run in runs_of(packets)}
        if name not in runs and (home := self.workspace.home_of(name, packets.kit.name)):
            raise ReconError(
                f"run {name} is on {home.name}, whose packets and key differ from {packets.name}'s"
            )
        _require("arm or run", [name], [*arms_of(packets.kit), *runs])
        trial = (
            self.of_each_model(packets, name)[0]
            if name in arms_of(packets.kit)
            else self.of_run(packets, runs[name])
        )
        if trial.problem:
            raise ReconError(trial.problem)
        return trial

    def _probe(self, kit: Kit, name: str | None) -> Probe | None:
        return self.workspace.probes(kit).get(name) if name else None


def _todays(packets: PacketSet, runs: Sequence[Run]) -> tuple[list[Run], list[str]]:
    """The runs to grade, and the user's own arms that differ from all of theirs.

    A run of an earlier prompt or function is history, and can neither fail nor vouch for today's.
    """
    history, edited = [], []
    for arm in arms_of(packets.kit).values():
        has_own_prompt = isinstance(arm, WholePacket) and (
            arm.prompt or not packets.has_shipped_kit
        )
        own = [
            run for run in runs if (arm.function or has_own_prompt) and run.manifest.arm == arm.name
        ]
        old = [run for run in own if _is_history(Trial(packets, arm, arm.name), run, own)]
        history += old
        if own and old == own:
            edited.append(arm.name)
    return [run for run in runs if run not in history], edited


def _is_history(trial: Trial, run: Run, others: Sequence[Run]) -> bool:
    prompt = trial.arm.instructions(trial.kit, run.manifest.allowance)
    if run.manifest.prompt != prompt or any(trial.edits_since(run)):
        return True
    later = (each for each in others if trial.arm.is_a_pipeline and _supersedes(each, run))
    codes = {each.manifest.code for each in later if not any(trial.edits_since(each))}
    return bool(codes - {run.manifest.code})


def _supersedes(later: Run, run: Run) -> bool:
    """Once a pipeline is bought again, its earlier run shows what its earlier logic answered."""
    ours, theirs = run.manifest, later.manifest
    is_alike = (ours.arm, ours.model, ours.inject) == (theirs.arm, theirs.model, theirs.inject)
    return is_alike and theirs.created > ours.created


def _require(what: str, names: Sequence[str], known: Sequence[str]) -> None:
    for name in names:
        if name not in known:
            raise ReconError(
                f"unknown {what} {name!r}; known: {', '.join(dict.fromkeys(known)) or 'none'}"
            )
