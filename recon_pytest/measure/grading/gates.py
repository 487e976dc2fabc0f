"""The gates that pyproject.toml sets for an arm or a run. (The key's own gate is keygate.py.)"""

from collections.abc import Iterator
from math import ceil
from typing import Annotated, Self

from pydantic import ConfigDict, Field, NonNegativeInt, model_validator

from ...core.arms.registry import arms_of
from ...core.errors import ReconError, explain
from ...core.models import Model
from ...core.shapes import INVENTED, MISSED, WRONG
from ...core.text import counted
from ..runs.run import runs_of
from ..runs.spending import drift
from ..runs.standing import standing_of
from ..sets.packet_set import PacketSet
from ..workspace import Workspace
from .comparison import Comparison, since_previous
from .scorecard import Scorecard
from .selection import Selection
from .stats import Rate
from .trials import Trial

Share = Annotated[float, Field(ge=0, le=1)]
_NOT_THRESHOLDS = {"arm", "run", "model", "kit", "set", "field", "no_drift", "max_unusable"}
_OF_A_FIELD = {"max_invented_values", "max_missed_values", "max_wrong_values", "min_right"}


class Gate(Model):
    model_config = ConfigDict(extra="forbid", strict=True)

    arm: str | None = None
    run: str | None = None
    model: str | None = None
    kit: str | None = None
    set: str | None = None
    field: str | None = None
    """Narrows `min_right` and the counts of values to one extracted field."""
    max_false_clears: NonNegativeInt | None = None
    max_misses: NonNegativeInt | None = None
    false_clears_below: Share | None = None
    misses_below: Share | None = None
    max_referred: Share | None = None
    min_right: Share | None = None
    max_invented_values: NonNegativeInt | None = None
    max_missed_values: NonNegativeInt | None = None
    max_wrong_values: NonNegativeInt | None = None
    max_unusable: Share | None = None
    baseline: str | None = None
    no_drift: bool = False

    @model_validator(mode="after")
    def _can_fail(self) -> Self:
        if not (self.arm or self.run):
            raise ValueError("a gate needs an arm or a run")
        if self.baseline and self.baseline in (self.arm, self.run):
            raise ValueError(f"{self.baseline} is never worse than itself: name an earlier run")
        thresholds = self.model_fields_set - _NOT_THRESHOLDS
        if not thresholds:
            names = [name for name in Gate.model_fields if name not in _NOT_THRESHOLDS]
            raise ValueError(f"a gate needs one of: {', '.join(names)}")
        if self.field and thresholds - _OF_A_FIELD:
            raise ValueError(f"a gate with `field` takes only: {', '.join(sorted(_OF_A_FIELD))}")
        return self

    def is_about(self, trial: Trial) -> bool:
        model = trial.run.manifest.model if trial.run else trial.model
        if self.model and model not in (None, self.model):
            return False
        wanted = (self.kit, self.set, self.arm, self.run)
        actual = (trial.kit.name, trial.packets.name, trial.arm.name, trial.run and trial.run.id)
        return not trial.probe and all(w in (None, a) for w, a in zip(wanted, actual, strict=True))

    def sets(self, workspace: Workspace, default: str) -> list[PacketSet]:
        """Where it judges. A gate with no set judges its run's, or else the one that is graded."""
        if self.run:
            homes = (packets for packets, run in workspace.runs(self.kit) if run.id == self.run)
            return [packets for packets in homes if self.set in (None, packets.name)]
        named = (each for each in workspace.sets(self.kit) if each.name == (self.set or default))
        return [packets for packets in named if self.arm in arms_of(packets.kit)]

    def verdict(self, card: Scorecard, workspace: Workspace) -> list[str]:
        """Empty if the gate is met. Otherwise each breach, and then what else has moved."""
        trial = card.trial
        breaches = [*_flaws(card), *self._harms(card), *self.shortfalls(card), *self._work(card)]
        comparison = None
        if self.baseline:
            baseline = Selection(workspace).named(trial.packets, self.baseline)
            comparison = Comparison.since(baseline, card)
            if not comparison or len(comparison.base.asked) < len(card.asked):
                breaches.append(f"the baseline {self.baseline} does not answer all these packets")
            breaches += comparison.regressions() if comparison else []
        moved = drift(trial.packets, trial.run) if self.no_drift and trial.run else None
        if moved and moved.broken:
            breaches += moved.lines()
        if not breaches:
            return []
        return breaches + (comparison.movement() if comparison else since_previous(card))

    @property
    def _most_values(self) -> dict[str, int]:
        """The most extracted values that may have each result, where it sets that."""
        limits = {
            INVENTED: self.max_invented_values,
            MISSED: self.max_missed_values,
            WRONG: self.max_wrong_values,
        }
        return {result: most for result, most in limits.items() if most is not None}

    @property
    def _unusable_allowed(self) -> float:
        """A reply that says nothing makes no false clear, so some threshold must count it."""
        if self.max_unusable is not None:
            return self.max_unusable
        return 1 if self.min_right and not self.field else 0

    def lost(self, card: Scorecard) -> Iterator[str]:
        """The thresholds that a run, of which this is the start, can no longer meet."""
        lines = card.set_lines
        packets = len(card.trial.packets.keys)
        limits: list[tuple[str, int, float | None]] = [
            ("false or unsupported clears", card.wrong_clears.hits, self.max_false_clears),
            ("misses", card.misses.hits, self.max_misses),
        ]
        if self.max_referred is not None:
            limits.append(("lines referred", card.referred.hits, self.max_referred * lines))
        if self.min_right is not None and not self.field:
            wrong = len(card.outcomes) - card.right.hits
            limits.append(("lines not right", wrong, (1 - self.min_right) * lines))
        for result, limit in self._most_values.items():
            limits.append((f"{result} values", card.values(result, self.field).hits, limit))
        unusable = self._unusable_allowed * packets
        limits.append(("packets with no usable reply", card.unusable.hits, unusable))

        for name, count, most in limits:
            if most is not None and count > round(most, 6):
                yield f"{count} {name}"

    def _harms(self, card: Scorecard) -> Iterator[str]:
        clears = "false or unsupported clears"
        harms = [
            (clears, card.wrong_clears, self.max_false_clears, self.false_clears_below),
            ("misses", card.misses, self.max_misses, self.misses_below),
        ]
        for name, rate, most, bound in harms:
            if not (rate.total or card.partial) and (most, bound) != (None, None):
                yield f"{name} are not measured, since these packets give no chance of one"
            if most is not None and rate.hits > most:
                yield f"{rate.hits} {name}, where at most {most} may be"
            if bound is not None and rate.total and rate.bound > bound:
                yield _above_bound(name, rate, bound, len(set(card.documents.values())))

    def shortfalls(self, card: Scorecard) -> Iterator[str]:
        """The thresholds of accuracy that a scorecard does not meet."""
        where = f" in {self.field}" if self.field else ""
        for result, most in self._most_values.items():
            values = card.values(result, self.field)
            if not values.total:
                yield f"{result} values{where} are not measured, since none was extracted or due"
            if values.hits > most:
                yield f"{counted(values.hits, f'{result} value')}{where}, above the limit of {most}"

        if self.min_right is None:
            return
        errors = card.values_not_right(self.field) if self.field else card.errors
        right = f"{errors.total - errors.hits} of {errors.total} right{where}"
        allowed = round(1 - self.min_right, 9)
        if not errors.total:
            yield f"no value was extracted or due{where}"
        elif round(errors.share or 0, 9) > allowed:
            yield f"{right}, below {self.min_right:.1%}"
        elif round(errors.worst_share, 9) > allowed:
            once = f"{1 - errors.worst_share:.1%} if copies of a document count once"
            yield f"{right}, but {once}, below {self.min_right:.1%}"

    def _work(self, card: Scorecard) -> Iterator[str]:
        if self.max_referred is not None and card.referred.worst_share > self.max_referred:
            yield f"{card.referred} referred, above {self.max_referred:.1%}"
        allowed = self._unusable_allowed
        if card.unusable.worst_share > allowed:
            yield f"{card.unusable} packets have no usable reply; max_unusable is {allowed:g}"


def _flaws(card: Scorecard) -> Iterator[str]:
    """What keeps a run from being evidence at all."""
    run = card.trial.run
    standing = standing_of(card.trial)
    if card.partial:
        answered = len(card.asked)
        yield f"the run is partial: it answers {answered} of the set's {card.set_lines} lines"
    if run and standing.unanswered:
        # A pipeline's run may be complete, and yet lack a call that today's code makes.
        lacking = f"without a reply for {counted(standing.unanswered, 'packet')}"
        yield f"run {run.id} is {run.state() if run.unanswered() else lacking}"
    if run and not standing.is_current:
        yield "\n".join([f"run {run.id} is stale:", *standing.changes[:12]])


def _above_bound(name: str, rate: Rate, bound: float, packets: int) -> str:
    found = f"{rate} {name}, so the true rate may be {rate.bound:.1%}, above {bound:.1%}."
    growth = rate.growth_for(bound)
    if growth is None:
        return f"{found} At this rate, no number of labelled packets would meet that bound."
    more = ceil(packets * growth) - packets
    return f"{found} At this rate, that bound needs {more:,} more labelled packets like these."


def gates_of(workspace: Workspace) -> list[Gate]:
    """A gate that names nothing known is an error, since it could never fail."""
    try:
        if unknown := workspace.config.keys() - {"gates", "kits", "probation", "shipped"}:
            raise ValueError(f"unknown key {min(unknown)!r}")
        gates = [Gate.model_validate(gate) for gate in workspace.config.get("gates", [])]
        for gate in gates:
            _check_names(gate, workspace)
            _check_field(gate, workspace)
    except ValueError as error:
        raise ReconError(f"[tool.recon] in pyproject.toml: {explain(error)}") from None
    return gates


def _check_field(gate: Gate, workspace: Workspace) -> None:
    if not gate.field:
        return
    extraction = workspace.kit(gate.kit).extraction if gate.kit else None
    if not extraction:
        raise ValueError("a gate with `field` needs `kit` to name a kit that extracts")
    extraction.shape_at(gate.field)


def _check_names(gate: Gate, workspace: Workspace) -> None:
    if gate.arm and not any(gate.arm in arms_of(kit) for kit in workspace.kits(gate.kit)):
        where = f" for {gate.kit}" if gate.kit else ""
        raise ValueError(f"unknown arm {gate.arm!r}{where}")
    if gate.run and not gate.sets(workspace, ""):
        raise ValueError(f"unknown run {gate.run!r}")
    if gate.set and not gate.sets(workspace, gate.set):
        raise ValueError(f"unknown set {gate.set!r}")
    for packets in gate.sets(workspace, "") if gate.run and gate.arm else ():
        if (gate.run, gate.arm) not in [(run.id, run.manifest.arm) for run in runs_of(packets)]:
            raise ValueError(f"run {gate.run} is not of {gate.arm}")
