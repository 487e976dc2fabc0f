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
"""The settings that do not make a gate on their own. A gate needs at least one of the others."""
_FIELD_THRESHOLDS = {"max_invented_values", "max_missed_values", "max_wrong_values", "min_right"}
"""The thresholds that a gate can apply to a single extracted field."""


class Gate(Model):
    """Thresholds that an arm or a run must meet. docs/ci.md explains each of them."""

    model_config = ConfigDict(extra="forbid", strict=True)

    arm: str | None = None
    run: str | None = None
    model: str | None = None
    kit: str | None = None
    set: str | None = None
    field: str | None = None
    """The one extracted field that `min_right` and the counts of values apply to."""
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
        """Refuse a gate that names nothing to judge, or that could never fail."""
        if not (self.arm or self.run):
            raise ValueError("a gate needs an arm or a run")
        if self.baseline and self.baseline in (self.arm, self.run):
            raise ValueError(f"{self.baseline} is never worse than itself: name an earlier run")
        thresholds = self.model_fields_set - _NOT_THRESHOLDS
        if not thresholds:
            names = [name for name in Gate.model_fields if name not in _NOT_THRESHOLDS]
            raise ValueError(f"a gate needs one of: {', '.join(names)}")
        if self.field and thresholds - _FIELD_THRESHOLDS:
            allowed = ", ".join(sorted(_FIELD_THRESHOLDS))
            raise ValueError(f"a gate with `field` takes only: {allowed}")
        return self

    def is_about(self, trial: Trial) -> bool:
        """Return whether this gate judges a trial. No gate judges a trial with a probe."""
        if trial.probe:
            return False
        model = trial.model
        run_id = None
        if trial.run:
            model = trial.run.manifest.model
            run_id = trial.run.id
        # A trial whose model is not known, such as a free arm's, matches a gate on any model.
        if self.model and model not in (None, self.model):
            return False
        # Whatever the gate leaves out matches every trial.
        return (
            self.kit in (None, trial.kit.name)
            and self.set in (None, trial.packets.name)
            and self.arm in (None, trial.arm.name)
            and self.run in (None, run_id)
        )

    def sets(self, workspace: Workspace, default: str | None = None) -> list[PacketSet]:
        """Return the sets that this gate applies to.

        If the gate names neither a set nor a run, it applies to the sets called `default`.
        """
        sets = []
        if self.run:
            for packets, run in workspace.runs(self.kit):
                if run.id == self.run and self.set in (None, packets.name):
                    sets.append(packets)
            return sets

        name = self.set or default
        for packets in workspace.sets(self.kit):
            if packets.name == name and self.arm in arms_of(packets.kit):
                sets.append(packets)
        return sets

    def breaches(self, card: Scorecard, workspace: Workspace) -> list[str]:
        """List each way in which a scorecard fails this gate, or nothing if the gate is met.

        After any breaches come lines that say what has changed since the baseline or the previous
        run.
        """
        trial = card.trial
        breaches = [*_flaws(card), *self._harms(card), *self.shortfalls(card), *self._work(card)]

        comparison = None
        if self.baseline:
            baseline = Selection(workspace).named(trial.packets, self.baseline)
            comparison = Comparison.since(baseline, card)
            if not comparison or len(comparison.base.conclusive) < len(card.conclusive):
                breaches.append(f"the baseline {self.baseline} does not answer all these packets")
            if comparison:
                breaches += comparison.regressions()
        if self.no_drift and trial.run:
            usage_drift = drift(trial.packets, trial.run)
            if usage_drift and usage_drift.broken:
                breaches += usage_drift.lines()

        if not breaches:
            return []
        if comparison:
            return breaches + comparison.describe_movement()
        return breaches + since_previous(card)

    @property
    def _value_limits(self) -> dict[str, int]:
        """The limits that this gate sets on the numbers of invented, missed and wrong values."""
        limits = {
            INVENTED: self.max_invented_values,
            MISSED: self.max_missed_values,
            WRONG: self.max_wrong_values,
        }
        return {result: limit for result, limit in limits.items() if limit is not None}

    @property
    def _unusable_allowed(self) -> float:
        """The share of packets that may have no usable reply."""
        if self.max_unusable is not None:
            return self.max_unusable
        # An unusable reply makes no false clear, so an arm that never answered would meet most
        # thresholds. No such reply is allowed, unless `min_right` already counts it as wrong.
        counts_them_as_wrong = self.min_right and not self.field
        if counts_them_as_wrong:
            return 1
        return 0

    def certain_breaches(self, card: Scorecard) -> Iterator[str]:
        """Yield each count that an unfinished run has already taken past its threshold.

        The run would fail this gate even if every remaining packet of the set were right.
        """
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
        for result, most in self._value_limits.items():
            limits.append((f"{result} values", card.values(result, self.field).hits, most))
        most_unusable = self._unusable_allowed * packets
        limits.append(("packets with no usable reply", card.unusable.hits, most_unusable))

        for name, count, limit in limits:
            # Rounding keeps a float's error from failing a count that is exactly at its limit.
            if limit is not None and count > round(limit, 6):
                yield f"{count} {name}"

    def _harms(self, card: Scorecard) -> Iterator[str]:
        """Yield each threshold of wrong clears and of misses that a scorecard does not meet."""
        yield from _harm_breaches(
            card,
            "false or unsupported clears",
            card.wrong_clears,
            max_count=self.max_false_clears,
            max_bound=self.false_clears_below,
        )
        yield from _harm_breaches(
            card, "misses", card.misses, max_count=self.max_misses, max_bound=self.misses_below
        )

    def shortfalls(self, card: Scorecard) -> Iterator[str]:
        """Yield each threshold of accuracy that a scorecard does not meet."""
        where = f" in {self.field}" if self.field else ""
        for result, most in self._value_limits.items():
            values = card.values(result, self.field)
            if not values.total:
                yield f"{result} values{where} are not measured, since none was extracted or due"
            if values.hits > most:
                count = counted(values.hits, f"{result} value")
                yield f"{count}{where}, above the limit of {most}"

        if self.min_right is None:
            return
        errors = card.values_not_right(self.field) if self.field else card.errors
        right = f"{errors.total - errors.hits} of {errors.total} right{where}"
        # Rounding keeps a float's error from failing a run that is exactly at the threshold.
        allowed = round(1 - self.min_right, 9)
        if errors.share is None:
            yield f"no value was extracted or due{where}"
        elif round(errors.share, 9) > allowed:
            yield f"{right}, below {self.min_right:.1%}"
        elif round(errors.worst_share, 9) > allowed:
            once = f"{1 - errors.worst_share:.1%} if copies of a document count once"
            yield f"{right}, but {once}, below {self.min_right:.1%}"

    def _work(self, card: Scorecard) -> Iterator[str]:
        """Yield each threshold of work for a person that a scorecard does not meet."""
        if self.max_referred is not None and card.referred.worst_share > self.max_referred:
            yield f"{card.referred} referred, above {self.max_referred:.1%}"
        allowed = self._unusable_allowed
        if card.unusable.worst_share > allowed:
            unusable = card.unusable.counting("packet")
            yield f"there is no usable reply for {unusable}; max_unusable is {allowed:g}"


def _flaws(card: Scorecard) -> Iterator[str]:
    """Yield whatever keeps a run from being evidence at all."""
    if card.partial:
        answered = len(card.conclusive)
        yield f"the run is partial: it answers {answered} of the set's {card.set_lines} lines"
    run = card.trial.run
    if not run:
        return

    standing = standing_of(card.trial)
    if standing.unanswered and run.unanswered():
        yield f"run {run.id} is {run.state()}. --live tries those packets again"
    elif standing.unanswered:
        # A pipeline's run may be complete, and yet lack a call that today's code makes.
        yield f"run {run.id} is without a reply for {counted(standing.unanswered, 'packet')}"
    if not standing.is_current:
        yield "\n".join([f"run {run.id} is stale:", *standing.changes])


def _harm_breaches(
    card: Scorecard, name: str, rate: Rate, *, max_count: int | None, max_bound: float | None
) -> Iterator[str]:
    """Yield the ways in which the rate of one harm breaks the thresholds that are set for it."""
    if max_count is None and max_bound is None:
        return
    if not rate.total:
        # A partial run already fails for being partial, and its other packets might measure this.
        if not card.partial:
            yield f"{name} are not measured, since these packets give no chance of one"
        return
    if max_count is not None and rate.hits > max_count:
        yield f"{rate.hits} {name}, where at most {max_count} may be"
    if max_bound is not None and rate.bound > max_bound:
        documents = len(set(card.documents.values()))
        yield _above_bound(name, rate, max_bound, documents)


def _above_bound(name: str, rate: Rate, max_bound: float, documents: int) -> str:
    """Say that a rate's bound is too high, and how many more packets would bring it down."""
    breach = f"{rate} {name}, so the true rate may be {rate.bound:.1%}, above {max_bound:.1%}."
    growth = rate.growth_for(max_bound)
    if growth is None:
        return f"{breach} At this rate, no number of labelled packets would meet that bound."
    more = ceil(documents * growth) - documents
    packets = "packet" if more == 1 else "packets"
    return f"{breach} At this rate, that bound needs {more:,} more labelled {packets} like these."


def gates_of(workspace: Workspace) -> list[Gate]:
    """Read the project's gates.

    A gate that names an unknown arm, run or set is refused, since it could never fail.
    """
    try:
        unknown = workspace.config.keys() - {"gates", "kits", "probation", "shipped"}
        if unknown:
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
    extraction = None
    if gate.kit:
        extraction = workspace.kit(gate.kit).extraction
    if not extraction:
        raise ValueError("a gate with `field` needs `kit` to name a kit that extracts")
    extraction.shape_at(gate.field)  # This raises ValueError for an unknown field.


def _check_names(gate: Gate, workspace: Workspace) -> None:
    if gate.arm and not any(gate.arm in arms_of(kit) for kit in workspace.kits(gate.kit)):
        where = f" for {gate.kit}" if gate.kit else ""
        raise ValueError(f"unknown arm {gate.arm!r}{where}. To gate imported answers, give `run`")
    if gate.run and not gate.sets(workspace):
        raise ValueError(f"unknown run {gate.run!r}")
    if gate.set and not gate.sets(workspace):
        raise ValueError(f"unknown set {gate.set!r}")
    if gate.run and gate.arm:
        for packets in gate.sets(workspace):
            arms = {run.id: run.manifest.arm for run in runs_of(packets)}
            if arms.get(gate.run) != gate.arm:
                raise ValueError(f"run {gate.run} is not of {gate.arm}")
