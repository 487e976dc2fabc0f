"""The gates that pyproject.toml sets for an arm or a run. (The key's own gate is keygate.py.)"""

from collections.abc import Iterator
from typing import Annotated, Self

from pydantic import ConfigDict, Field, NonNegativeInt, model_validator

from ..core.errors import ReconError, explain
from ..core.models import Model
from ..store.runs import runs_of
from ..store.workspace import Workspace
from .outcomes import NEVER_ACCEPTED
from .scorecard import Scorecard
from .spending import drift
from .trials import Trial

Share = Annotated[float, Field(ge=0, le=1)]


class Gate(Model):
    model_config = ConfigDict(extra="forbid")

    arm: str | None = None
    run: str | None = None
    kit: str | None = None
    set: str | None = None
    max_false_clears: NonNegativeInt | None = None
    max_referred: Share | None = None
    min_right: Share | None = None
    no_drift: bool = False

    @model_validator(mode="after")
    def _can_fail(self) -> Self:
        if not (self.arm or self.run):
            raise ValueError("a gate needs an arm or a run")
        if (self.max_false_clears, self.max_referred, self.min_right) == (None, None, None):
            raise ValueError("a gate needs max_false_clears, max_referred or min_right")
        return self

    def covers(self, trial: Trial) -> bool:
        wanted = (self.kit, self.set, self.arm, self.run)
        actual = (trial.kit.name, trial.packets.name, trial.arm.name, trial.run and trial.run.id)
        return not trial.probe and all(w in (None, a) for w, a in zip(wanted, actual, strict=True))

    def breaches(self, card: Scorecard) -> Iterator[str]:
        graded = sum(outcome.status not in NEVER_ACCEPTED for outcome in card.outcomes)
        if graded < card.set_lines:
            yield f"the run is partial: it answers {graded} of the set's {card.set_lines} lines"
        if self.max_false_clears is not None and card.harmful > self.max_false_clears:
            yield (
                f"{card.harmful} false or unsupported clears, where at most "
                f"{self.max_false_clears} may be"
            )
        if self.max_referred is not None and (card.referred.share or 0) > self.max_referred:
            yield f"{card.referred} referred, above {self.max_referred:.1%}"
        if self.min_right is not None and (card.right.share or 0) < self.min_right:
            yield f"{card.right} right, below {self.min_right:.1%}"
        moved = (
            drift(card.trial.packets, card.trial.run) if self.no_drift and card.trial.run else None
        )
        if moved and any(band.drifted for band in moved.bands):
            yield "\n".join(moved.lines())


def gates_of(workspace: Workspace) -> list[Gate]:
    """A gate that names nothing known is an error, since it could never fail."""
    try:
        if unknown := workspace.config.keys() - {"gates"}:
            raise ValueError(f"unknown key {min(unknown)!r}")
        gates = [Gate.model_validate(gate) for gate in workspace.config.get("gates", [])]
        for gate in gates:
            kits = workspace.kits(gate.kit)
            sets = [
                workspace.set(k, n)
                for k in kits
                for n in workspace.set_names(k.name)
                if gate.set in (None, n)
            ]
            if gate.arm and not any(gate.arm in kit.arms for kit in kits):
                raise ValueError(f"unknown arm {gate.arm!r}")
            if gate.run and not any(
                run.id == gate.run for packets in sets for run in runs_of(packets)
            ):
                raise ValueError(f"unknown run {gate.run!r}")
            if gate.set and not sets and gate.set not in ("core", "field", "inbox"):
                raise ValueError(f"unknown set {gate.set!r}")
    except ValueError as error:
        raise ReconError(f"[tool.recon] in pyproject.toml: {explain(error)}") from None
    return gates
