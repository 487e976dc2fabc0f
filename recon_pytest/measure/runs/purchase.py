"""Buys one command's runs.

A new run reuses the replies of earlier runs. A repeat, or a run that --run names, buys its own.
"""

import re
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from ...buy.budget import Budget, CapError, Progress
from ...buy.plan import Order, caps
from ...buy.settings import Settings
from ...buy.store import locked
from ...core import files
from ...core.calls import digest
from ...core.errors import ReconError
from ..grading.trials import Trial
from ..workspace import check_name
from . import project_files
from .early_stops import Thresholds, Watch
from .planning import PlannedRun
from .run import FUNCTION_ORIGIN, MANIFEST_FORMAT, Run, open_run


class Purchase(ExitStack):
    """The buying that one command does, used as a context manager.

    It holds locks until it is closed, so that two commands never buy the same thing.
    """

    def __init__(
        self,
        wanted: Mapping[Trial, Sequence[str]],
        settings: Settings,
        run_names: Sequence[str] = (),
        batch_origin: str | None = None,
    ) -> None:
        """Plans to buy the `wanted` packets of each trial.

        `run_names` are the values of --run. `batch_origin` is given if the requests go into a batch
        file, and is recorded as the place that the replies came from.
        """
        super().__init__()
        arms = {trial.arm.name for trial in wanted}
        if len(run_names) > 1 or (run_names and len(arms) > 1):
            raise ReconError("a purchase with --run takes one name and one arm")
        self.settings = settings
        self.name = check_name(run_names[0], "run") if run_names else None
        self.planned = [
            PlannedRun(trial, packet_ids, settings, batch_origin)
            for trial, packet_ids in wanted.items()
        ]
        self.budget = Budget(settings)

    def __enter__(self) -> Self:
        # `__exit__` is not called if `__enter__` raises, so the locks are released here.
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            for planned in self.planned:
                self._find_run(planned)
            on_failure.pop_all()
        for planned in self.planned:
            if planned.run:
                self.budget.resume(planned.run.ledger)
        return self

    def _name_of(self, planned: PlannedRun) -> str:
        """Gives the name from --run, followed by the model or the repeat if there are several."""
        assert self.name
        name = self.name
        if len({other.settings.model for other in self.planned}) > 1:
            name += "-" + re.sub(r"[^A-Za-z0-9.-]+", "-", planned.settings.model)
        if planned.trial.repeat:
            name += f"-{planned.trial.repeat}"
        return name

    def _find_run(self, planned: PlannedRun) -> None:
        """Finds the run to resume, if there is one, plans what to buy, and takes the locks."""
        folder = planned.trial.packets.runs_folder
        # A trial that is not repeated has the number 0, and repeats are numbered from 1.
        is_first = planned.trial.repeat in (0, 1)
        if self.name:
            planned.run = _named_run(planned, folder / self._name_of(planned))
        else:
            # This lock stops another process from starting a run with the same settings. All the
            # repeats share those settings, so the first repeat takes the lock for them all.
            if is_first:
                settings_digest = digest(planned.configuration.model_dump_json())
                self._lock(folder / f".{settings_digest}.lock", f"this run of {planned.trial.arm}")
            planned.run = planned.nearest_run()
        # A repeat or a named run is a separate sample of the model, so it buys its own replies.
        planned.make_plan(reusing=is_first and not self.name)
        if planned.run and planned.plan.calls:
            # This second lock stops another process from adding to the run that is being resumed.
            self._lock(planned.run.folder / ".lock", f"run {planned.run.id}")

    def _lock(self, path: Path, what: str) -> None:
        self.enter_context(locked(path, f"{what} is being bought by another process"))

    def plan(self) -> list[str]:
        lines = []
        for planned in self.planned:
            lines += planned.describe()
        return [*lines, caps(self.budget, [planned.plan for planned in self.planned])]

    def open_runs(self) -> list[tuple[PlannedRun, Run]]:
        """Creates each new run, adds any further packets to the others, and gives them all."""
        now = datetime.now(UTC)
        opened = []
        for planned in self.planned:
            if planned.run:
                _grow(planned.run, planned)
            else:
                planned.run = self._create(planned, now)
            planned.trial.run = planned.run
            opened.append((planned, planned.run))
        return opened

    def _create(self, planned: PlannedRun, now: datetime) -> Run:
        trial = planned.trial
        root = trial.packets.root
        project_files.check_patterns(root, trial.arm.depends)
        name = self._name_of(planned) if self.name else _unused_name(trial, now)
        run = Run(trial.packets.runs_folder / name)
        self._lock(run.folder / ".lock", f"run {name}")
        if run.manifest_file.exists():
            raise ReconError(f"another process has just made run {name}: repeat the command")
        with files.reading(run.manifest_file):
            if planned.configuration.origin == FUNCTION_ORIGIN:
                # A function's stored answers go stale when the project's files change, so the
                # run records what those files are now.
                project_files.record_digests(root, trial.arm.depends, run.files_record)
            run.write_manifest(planned.manifest(name, now.isoformat(timespec="microseconds")))
            if planned.plan.reused:
                run.save(*planned.plan.reused)
        return open_run(run.folder)

    def buy(
        self, progress: Progress, thresholds: Mapping[Trial, Thresholds] | None = None
    ) -> str | None:
        """Buys the missing replies. If it stops early, it returns why, and how to resume.

        Buying stops as soon as a trial can no longer meet its `thresholds`.
        """
        from ...buy import buyer

        for planned in self.planned:
            if planned.plan.calls and planned.trial.arm.asks_a_model:
                buyer.check_ready(planned.settings)
        thresholds = thresholds or {}
        orders = []
        watches = {}
        for planned, run in self.open_runs():
            orders += planned.orders(run)
            watches[run.store] = Watch(planned.trial, thresholds.get(planned.trial))

        def watch(order: Order) -> str | None:
            assert order.store
            return watches[order.store].reason_to_stop(order.packet)

        reason = buyer.buy(orders, self.budget, progress, watch=watch) if orders else None
        for planned in self.planned:
            planned.trial.replay_what_was_bought()
            if planned.run and planned.plan.calls and planned.run.files_record.exists():
                root = planned.trial.packets.root
                project_files.record_files_the_function_wrote(root, planned.run.files_record)
        if reason and self._lacking():
            return self._how_to_resume(reason)
        return None

    def _lacking(self) -> int:
        """Counts the wanted packets that still have no reply, in all the runs."""
        return sum(len(planned.lacking(planned.run)) for planned in self.planned if planned.run)

    def _how_to_resume(self, reason: str) -> str:
        calls = 0
        for planned in self.planned:
            calls += sum(packet.needs_a_call for packet in planned.scope.values())
        how = "when that is put right"
        if isinstance(self.budget.stopped, CapError):
            how = "with a higher cap, since what is spent still counts"
        return (
            f"the run stopped with {calls - self._lacking()} of {calls} replies: {reason}. To "
            f"resume, repeat the command {how}."
        )

    def finish(self) -> None:
        """Marks each run's ledger as finished, unless some reply is still missing.

        What was spent before that mark does not count against the caps of a later purchase.
        """
        if not self._lacking():
            for planned in self.planned:
                if planned.run:
                    planned.run.ledger.finish()


def _named_run(planned: PlannedRun, folder: Path) -> Run | None:
    """Gives the run in this folder, if there is one. Raises if the plan cannot resume it."""
    if not Run(folder).manifest_file.exists():
        return None
    run = open_run(folder)
    changes = [*run.manifest.differences(planned.configuration), *run.changed_files()]
    if changes or not planned.can_go_on_in(run):
        what = "its packets or its answers" if planned.trial.arm.is_a_pipeline else "its packets"
        raise ReconError(
            f"run {run.id} exists, and differs in: {'; '.join(changes) or what}. "
            "Choose another name"
        )
    return run


def _grow(run: Run, planned: PlannedRun) -> None:
    """Adds the planned packets to the manifest of a run that was bought for fewer."""
    scope = run.manifest.scope | planned.scope
    if len(scope) > len(run.manifest.scope):
        packet_ids_in_set = set(planned.trial.packets.keys)
        is_whole = packet_ids_in_set.issubset(scope)
        grown = {"format": MANIFEST_FORMAT, "scope": scope, "is_of_the_whole_set": is_whole}
        run.write_manifest(run.manifest.model_copy(update=grown))


def _unused_name(trial: Trial, now: datetime) -> str:
    """Names a new run after its arm and the time, and adds a number if that name is taken."""
    stem = f"{trial.arm}-{now:%Y%m%d-%H%M%S}"
    name = stem
    number = 1
    while (trial.packets.runs_folder / name).exists():
        number += 1
        name = f"{stem}-{number}"
    return name
