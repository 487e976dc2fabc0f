"""One command's runs: resumed if they are unfinished, and otherwise new."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count
from typing import Self

from filelock import FileLock, Timeout

from ..arms import answering
from ..core.calls import Request, digest
from ..core.errors import ReconError
from ..formats import files
from ..grading.trials import Trial
from ..store.runs import Manifest, Run, Scoped, runs_of, stored
from ..store.workspace import check_name
from . import plan
from .budget import LEDGER, Budget, Progress
from .settings import Settings


@dataclass
class Basket:
    """What one trial asks of the model."""

    trial: Trial
    manifest: Manifest
    requests: dict[str, Request]
    run: Run | None = None

    def outstanding(self) -> dict[str, Request]:
        return (
            {name: self.requests[name] for name in self.run.unanswered()}
            if self.run
            else self.requests
        )


def _basket(trial: Trial, names: Sequence[str], settings: Settings, origin: str) -> Basket:
    packets = [trial.packet(name) for name in names]
    answering.require_notes(trial.arm, packets)
    asked = {p.id: answering.request_for(trial.kit, trial.arm, p, trial.allowance) for p in packets}
    requests = {name: request for name, request in asked.items() if request}
    manifest = Manifest(
        kit=trial.kit.name,
        set=trial.packets.name,
        arm=trial.arm,
        origin=origin,
        provider=settings.provider,
        model=settings.model,
        max_tokens=settings.ceiling(trial.arm),
        temperature=settings.temperature,
        effort=settings.effort,
        structured=settings.structure,
        allowance=trial.allowance,
        prompt=next((request.system for request in requests.values()), ""),
        scope={
            p.id: Scoped(
                text=digest(p.text), request=requests[p.id].hash if p.id in requests else None
            )
            for p in packets
        },
    )
    if trial.probe:
        manifest.paired_with, manifest.inject = _clean_twin(trial, manifest).id, trial.probe.name
    return Basket(trial, manifest, requests)


def _clean_twin(trial: Trial, manifest: Manifest) -> Run:
    clean = {name: digest(trial.packets.packet(name).text) for name in manifest.scope}
    for run in reversed(runs_of(trial.packets)):
        covered = {name: scoped.text for name, scoped in run.manifest.scope.items()}
        if (
            not run.manifest.differences(manifest)
            and clean.items() <= covered.items()
            and not clean.keys() & set(run.unanswered())
        ):
            return run
    raise ReconError(
        f"--inject is paired with a clean run of {manifest.model} with the same settings and "
        "packets, "
        f"and {trial.packets} has none: buy it first, without --inject"
    )


class Purchase(ExitStack):
    """Holds its runs' locks, so that two commands never buy into one run."""

    def __init__(
        self,
        wanted: Mapping[Trial, Sequence[str]],
        settings: Settings,
        names: Sequence[str] = (),
        origin: str | None = None,
    ) -> None:
        super().__init__()
        if names[1:] or (names and len({trial.arm for trial in wanted}) > 1):
            raise ReconError("a purchase with --run takes one name and one arm")
        self.settings, self.name = settings, check_name(names[0], "run") if names else None
        origin = origin or f"live from {settings.host}"
        self.baskets = [
            _basket(trial, packets, settings, origin) for trial, packets in wanted.items()
        ]

    def __enter__(self) -> Self:
        for basket in self.baskets:
            basket.run = self._named(basket) if self.name else self._unfinished(basket)
        # A command that stopped in its second kit must not buy the first kit again.
        resumed = {basket.run.manifest.created for basket in self.baskets if basket.run}
        for basket in (basket for basket in self.baskets if not (basket.run or self.name)):
            twins = (run for run in self._matching(basket) if run.manifest.created in resumed)
            basket.run = next((run for run in twins if not run.unanswered()), None)
        self.budget = Budget(self.settings, [b.run.folder / LEDGER for b in self.baskets if b.run])
        return self

    def _lock(self, run: Run) -> bool:
        try:
            self.enter_context(FileLock(run.folder / ".lock", timeout=0))
        except Timeout:
            return False
        except OSError as error:
            raise ReconError(f"cannot write to {run.folder}: {error.strerror}") from None
        return True

    def _matching(self, basket: Basket) -> list[Run]:
        return [
            run
            for run in reversed(runs_of(basket.trial.packets))
            if run.manifest.matches(basket.manifest)
        ]

    def _unfinished(self, basket: Basket) -> Run | None:
        return next(
            (run for run in self._matching(basket) if run.unanswered() and self._lock(run)), None
        )

    def _named(self, basket: Basket) -> Run | None:
        run = Run(basket.trial.packets.runs_folder / str(self.name))
        if not run.manifest_file.exists():
            return None
        if not run.manifest.matches(basket.manifest):
            changes = run.manifest.differences(basket.manifest, ("origin",)) or ["its packets"]
            raise ReconError(
                f"run {run.id} exists, and differs in: {'; '.join(changes)}. Choose another name"
            )
        if not self._lock(run):
            raise ReconError(f"run {run.id} is being bought by another process")
        return run

    def plan(self) -> list[str]:
        lines = []
        for basket in self.baskets:
            trial = basket.trial
            title = f"{trial.packets} {trial.arm}" + (
                f", resuming {basket.run.id}" if basket.run else ""
            )
            lines += plan.describe(
                title, trial.kit, trial.arm, list(basket.outstanding().values()), self.settings
            )
        return [*lines, plan.caps(self.budget)]

    def open_runs(self) -> list[tuple[Basket, Run]]:
        """Writes the manifests of the runs that are new."""
        now = datetime.now(UTC)
        for basket in self.baskets:
            basket.trial.run = basket.run = basket.run or self._create(basket, now)
        return [(basket, basket.run) for basket in self.baskets if basket.run]

    def _create(self, basket: Basket, now: datetime) -> Run:
        for suffix in count(1):
            name = self.name or f"{basket.trial.arm}-{now:%Y%m%d-%H%M%S}" + (
                f"-{suffix}" if suffix > 1 else ""
            )
            run = Run(basket.trial.packets.runs_folder / name)
            if (
                not run.manifest_file.exists()
                and self._lock(run)
                and not run.manifest_file.exists()
            ):
                break
            if self.name:
                raise ReconError(f"run {name} is being bought by another process")
        manifest = basket.manifest.model_copy(
            update={"id": name, "created": now.isoformat(timespec="microseconds")}
        )
        with files.reading(run.manifest_file):
            files.write_once(run.manifest_file, stored(manifest))
        return run

    def buy(self, progress: Progress) -> str | None:
        """Gives the reason, if it stopped early."""
        from . import buyer

        buyer.check_ready(self.budget)
        opened = self.open_runs()
        orders = [
            buyer.Order(name, request, run.manifest.max_tokens, run.save, run.folder / LEDGER)
            for basket, run in opened
            for name, request in basket.outstanding().items()
        ]
        if not (reason := buyer.buy(orders, self.budget, progress)):
            return None
        calls, left = (
            sum(len(each(run)) for _, run in opened) for each in (Run.calls, Run.unanswered)
        )
        how = (
            "with a higher cap, since what is spent still counts"
            if "(--max-" in reason
            else "when that is put right"
        )
        return (
            f"the run stopped with {calls - left} of {calls} replies: {reason}. To resume, "
            f"repeat the command {how}."
        )
