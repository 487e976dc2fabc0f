"""One command's runs. Only what no earlier run with the same settings has answered is bought."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from ...buy.asks import Asks
from ...buy.budget import LEDGER, Budget, Progress
from ...buy.plan import Order, Plan, caps
from ...buy.settings import Settings
from ...core import files
from ...core.arms.answering import Question
from ...core.calls import FAILED_CALLS, Configuration, digest
from ...core.errors import ReconError
from ...core.files import stored
from ...core.text import counted
from ..grading.trials import Trial
from ..workspace import check_name
from .early_stops import Bars, Watch
from .replies import Stock
from .run import Asked, Manifest, Run, runs_of
from .standing import share_replies
from .used_files import UsedFiles


class PlannedRun:
    """What one trial asks, and the run that will hold the replies."""

    def __init__(
        self, trial: Trial, names: Sequence[str], settings: Settings, origin: str | None
    ) -> None:
        settings = settings.model_copy(update={"model": trial.model or settings.model})
        self.trial, self.settings = trial, settings
        self.run: Run | None = None
        self.is_reusing = True
        self.plan = Plan(trial.kit, trial.arm, settings, batch=origin is not None)
        packets = list(map(trial.packet, names))
        trial.arm.require_use(packets)
        self.questions = [Question(trial.kit, trial.arm, p, trial.allowance) for p in packets]
        scope = {}
        for question in self.questions:
            packet, request = question.packet, question.request()
            scope[packet.id] = Asked(text=digest(packet.text), request=request and request.hash)
        configuration = settings.configuration(trial.kit, trial.arm, trial.allowance)
        if origin:
            configuration.origin, configuration.server = origin, None
        self.manifest = Manifest(
            **dict(configuration), kit=trial.kit.name, set=trial.packets.name, scope=scope
        )
        if trial.probe:
            self.manifest.paired_with = self._clean_twin().id
            self.manifest.inject = trial.probe.name

    def alike(self) -> list[Run]:
        """Runs with the same configuration, newest first."""
        runs = reversed(runs_of(self.trial.packets))
        return [run for run in runs if run.is_like(self.manifest)]

    def _clean_twin(self) -> Run:
        packets = self.trial.packets
        clean = {name: digest(packets.packet(name).text) for name in self.manifest.scope}
        for run in self.alike():
            covered = {name: scoped.text for name, scoped in run.manifest.scope.items()}
            if clean.items() <= covered.items() and clean.keys().isdisjoint(run.unanswered()):
                return run
        raise ReconError(
            f"--inject is paired with a clean run of {self.manifest.model} with the same settings "
            f"and packets, and {packets} has none: buy it first, without --inject"
        )

    def fits(self, run: Run) -> bool:
        """Whether the run asks all that is wanted, and nothing that has since changed or gone."""
        theirs, ours = run.manifest, self.manifest
        covers = all(theirs.scope.get(name) == scoped for name, scoped in ours.scope.items())
        is_whole = covers and theirs.paired_with == ours.paired_with and not self.gone(run)
        return is_whole and (not self.trial.arm.is_a_pipeline or self._answers_as_it_did(run))

    def _answers_as_it_did(self, run: Run) -> bool:
        """A pipeline may rest on a file that its digest cannot see."""
        for packet in (each.packet for each in self.questions):
            then = run.reply(packet.id)
            if then and then.stop not in FAILED_CALLS:
                now = self.trial.replayed(run, packet)
                if not now or (now.stop, now.text) != (then.stop, then.text):
                    return False
        return True

    def gone(self, run: Run) -> list[str]:
        return [name for name in run.manifest.scope if name not in self.trial.packets.paths]

    def nearest_run(self) -> Run | None:
        """The earlier run that can be taken as it is, and that lacks least."""
        runs = list(filter(self.fits, self.alike()))
        if not self.trial.repeat:
            return min(runs, key=lambda run: len(self.lacking(run)), default=None)
        apart: list[Run] = []
        for run in reversed(runs):
            if not any(share_replies(run, other) for other in apart):
                apart.append(run)
        return next(iter(apart[self.trial.repeat - 1 :]), None)

    def lacking(self, run: Run) -> set[str]:
        return self.manifest.scope.keys() & run.unanswered()

    def make_plan(self, *, reusing: bool) -> None:
        """A run that exists is only finished. A new one takes any reply that was bought before."""
        self.is_reusing = reusing
        reusing = (
            reusing and not self.trial.arm.is_a_pipeline
        )  # it runs again, and reuses its calls
        wanted = self.lacking(self.run) if self.run else self.manifest.scope.keys()
        fields = {name: getattr(self.manifest, name) for name in Configuration.model_fields}
        stock = Stock(self.trial.packets.root, self.trial.kit.name, Configuration(**fields))
        for question in (each for each in self.questions if each.packet.id in wanted):
            self.plan.add(
                question, stock.of(question.packet.id) if reusing and not self.run else ()
            )

    def orders(self, run: Run) -> list[Order]:
        others = run.folder.parent.parent.glob("*/*/asks") if self.is_reusing else ()
        return self.plan.orders(
            run.save, run.folder / LEDGER, Asks(run.asks_folder, sorted(others))
        )

    def describe(self) -> list[str]:
        trial, requests, reused = self.trial, self.plan.calls, self.plan.reused
        title = f"{trial.packets} {trial.arm}"
        if self.run:
            title += f", {'resuming' if requests else 'already answered by'} {self.run.id}"
        lines = self.plan.lines(title)
        if reused:
            sources = ", ".join(sorted({str(reply.reused_from) for reply in reused}))
            lines.append(f"  {counted(len(reused), 'packet')} reuse the replies of {sources}")
        for run in self.alike()[:1]:
            if gone := self.gone(run):
                lines.append(f"  {run.id} keeps replies whose packet is gone: {', '.join(gone)}")
        if self.run and not requests:
            lines.append("  to buy a repeat, give it a new name with --run")
        return lines


class Purchase(ExitStack):
    """Holds its locks until it is closed, so that two commands never buy the same thing."""

    def __init__(
        self,
        wanted: Mapping[Trial, Sequence[str]],
        settings: Settings,
        names: Sequence[str] = (),
        origin: str | None = None,
    ) -> None:
        super().__init__()
        if names[1:] or (names and len({trial.arm.name for trial in wanted}) > 1):
            raise ReconError("a purchase with --run takes one name and one arm")
        self.settings, self.name = settings, check_name(names[0], "run") if names else None
        self.planned = [PlannedRun(trial, each, settings, origin) for trial, each in wanted.items()]

    def __enter__(self) -> Self:
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            for planned in self.planned:
                self._find_run(planned)
            on_failure.pop_all()
        # What a stopped command spent still counts, on its finished runs too.
        found = [(each, each.run) for each in self.planned if each.run]
        resumed = {run.manifest.created for each, run in found if each.plan.calls}
        ledgers = [run.folder / LEDGER for _, run in found if run.manifest.created in resumed]
        self.budget = Budget(self.settings, ledgers)
        return self

    def _name_of(self, planned: PlannedRun) -> str:
        """The name that was asked for. With several models or repeats, each adds its own."""
        name = self.name or ""
        if name and len({each.settings.model for each in self.planned}) > 1:
            name += f"-{re.sub(r'[^A-Za-z0-9.-]+', '-', planned.settings.model)}"
        return f"{name}-{planned.trial.repeat}" if name and planned.trial.repeat else name

    def _find_run(self, planned: PlannedRun) -> None:
        folder = planned.trial.packets.runs_folder
        if self.name:
            planned.run = self._named(planned, Run(folder / self._name_of(planned)))
        else:
            configuration = planned.manifest.model_dump_json(exclude={"scope"})
            if planned.trial.repeat < 2:  # the first holds it for all
                self._lock(
                    folder / f".{digest(configuration)}.lock", f"this run of {planned.trial.arm}"
                )
            planned.run = planned.nearest_run()
        planned.make_plan(reusing=not self.name and planned.trial.repeat < 2)
        if planned.run and planned.plan.calls:
            self._lock(planned.run.folder / ".lock", f"run {planned.run.id}")

    def _lock(self, path: Path, what: str) -> None:
        try:
            self.enter_context(FileLock(path, timeout=0))
        except Timeout:
            raise ReconError(f"{what} is being bought by another process") from None
        except OSError as error:
            raise ReconError(f"cannot write to {path.parent}: {error.strerror}") from None

    def _named(self, planned: PlannedRun, run: Run) -> Run | None:
        if not run.manifest_file.exists():
            return None
        changes = [*run.manifest.differences(planned.manifest), *run.origins.changed()]
        if changes or not planned.fits(run):
            raise ReconError(
                f"run {run.id} exists, and differs in: {'; '.join(changes) or 'its packets'}. "
                "Choose another name"
            )
        return run

    def plan(self) -> list[str]:
        return [
            *(line for each in self.planned for line in each.describe()),
            caps(self.budget, [each.plan for each in self.planned]),
        ]

    def open_runs(self) -> list[tuple[PlannedRun, Run]]:
        """Writes the manifests of the runs that are new."""
        now = datetime.now(UTC)
        for planned in self.planned:
            planned.trial.run = planned.run = planned.run or self._create(planned, now)
        return [(planned, planned.run) for planned in self.planned if planned.run]

    def _create(self, planned: PlannedRun, now: datetime) -> Run:
        folder = planned.trial.packets.runs_folder
        stem = f"{planned.trial.arm}-{now:%Y%m%d-%H%M%S}"
        names = (f"{stem}-{n}" if n > 1 else stem for n in count(1))
        run = Run(
            folder / (self._name_of(planned) or next(n for n in names if not (folder / n).exists()))
        )
        self._lock(run.folder / ".lock", f"run {run.id}")
        created = now.isoformat(timespec="microseconds")
        manifest = planned.manifest.model_copy(update={"id": run.id, "created": created})
        with files.reading(run.manifest_file):
            files.write_once(run.manifest_file, stored(manifest))
            for reply in planned.plan.reused:
                run.save(reply)
        return run

    @contextmanager
    def _noting_files(self, opened: Sequence[tuple[PlannedRun, Run]]) -> Iterator[None]:
        """A pipeline needs none of this, since it runs again on every replay."""
        arms = ((planned, planned.trial.arm, run) for planned, run in opened)
        of_functions = [
            (each, run) for each, arm, run in arms if arm.function and not arm.is_a_pipeline
        ]
        if not of_functions:
            yield
            return
        with UsedFiles(of_functions[0][0].trial.packets.root) as used:
            try:
                yield
            finally:
                for planned, run in of_functions:
                    reused = (path for each in planned.alike() for path in each.origins.paths())
                    run.origins.add(
                        [
                            *reused,
                            *(used.paths(planned.trial.arm.function) if planned.plan.calls else ()),
                        ]
                    )

    def buy(self, progress: Progress, bars: Mapping[Trial, Bars] | None = None) -> str | None:
        """Gives the reason, if it stopped early. It stops once a trial is past its `bars`."""
        from ...buy import buyer

        for planned in self.planned:
            if planned.plan.calls and planned.trial.arm.asks_a_model:
                buyer.check_ready(planned.settings)
        opened = self.open_runs()
        orders, watches = [], {}
        for planned, run in opened:
            orders += planned.orders(run)
            watches[run.folder / LEDGER] = Watch(planned.trial, (bars or {}).get(planned.trial))

        def watch(order: Order) -> str | None:
            assert order.ledger
            return watches[order.ledger].reason_to_stop(order.packet)

        with self._noting_files(opened):
            reason = buyer.buy(orders, self.budget, progress, watch=watch) if orders else None
        left = sum(len(planned.lacking(run)) for planned, run in opened)
        if not (reason and left):
            return None
        calls = sum(
            bool(asked.request) for each in self.planned for asked in each.manifest.scope.values()
        )
        how = "when that is put right"
        if "(--max-" in reason:
            how = "with a higher cap, since what is spent still counts"
        return (
            f"the run stopped with {calls - left} of {calls} replies: {reason}. To resume, "
            f"repeat the command {how}."
        )
