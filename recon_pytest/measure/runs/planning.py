"""What one trial must still buy, and which run will hold the replies."""

from collections.abc import Sequence
from dataclasses import replace

from ...buy.plan import Order, Plan
from ...buy.settings import Settings
from ...core.arms.answering import Question
from ...core.calls import FAILED_CALLS, digest
from ...core.errors import ReconError
from ...core.text import counted
from ..grading.trials import Trial
from .replies import Stock
from .run import Asked, Manifest, Run, runs_of
from .standing import share_replies


class PlannedRun:
    """The plan for buying one trial: what to ask, and the run to resume, if there is one."""

    def __init__(
        self, trial: Trial, packet_ids: Sequence[str], settings: Settings, batch_origin: str | None
    ) -> None:
        """Plans to ask about these packets, live or, if there is a `batch_origin`, in a batch file.

        A batch's run records `batch_origin` as the place that its replies came from.
        """
        self.trial = trial
        self.settings = settings.model_copy(update={"model": trial.model or settings.model})
        self.run: Run | None = None
        self.plan = Plan(trial.kit, trial.arm, self.settings, batch=batch_origin is not None)
        self._stock: Stock | None = None

        packets = [trial.packet(packet_id) for packet_id in packet_ids]
        trial.arm.refuse_if_pointless(packets)
        self.questions = [
            Question(trial.kit, trial.arm, packet, trial.allowance) for packet in packets
        ]
        self.configuration = self.settings.configuration(trial.kit, trial.arm, trial.allowance)
        if batch_origin:
            self.configuration.origin = batch_origin
            # A batch's replies come back in a file, so their server is not known.
            self.configuration.server = None
        self.scope = {question.packet.id: _asked(question) for question in self.questions}
        self.paired_with = None
        if trial.probe:
            self.paired_with = self._run_without_the_probe().id
            self.configuration.inject = trial.probe.name

    def manifest(self, run_id: str, created: str) -> Manifest:
        return Manifest(
            **dict(self.configuration),
            id=run_id,
            created=created,
            kit=self.trial.kit.name,
            set=self.trial.packets.name,
            paired_with=self.paired_with,
            is_of_the_whole_set=self.scope.keys() >= self.trial.packets.keys.keys(),
            scope=self.scope,
        )

    def _alike(self) -> list[Run]:
        """Gives the runs with the same configuration, newest first."""
        runs = reversed(runs_of(self.trial.packets))
        return [run for run in runs if run.is_like(self.configuration)]

    def _run_without_the_probe(self) -> Run:
        """Gives a run with the same settings that has answered these packets with no probe."""
        packets = self.trial.packets
        digests = {name: digest(packets.packet(name).text) for name in self.scope}
        for run in self._alike():
            digests_asked = {name: asked.text for name, asked in run.manifest.scope.items()}
            has_the_packets = digests.items() <= digests_asked.items()
            if has_the_packets and digests.keys().isdisjoint(run.unanswered()):
                return run
        raise ReconError(
            f"--inject is paired with a clean run of {self.configuration.model} with the same "
            f"settings and packets, and {packets} has none: buy it first, without --inject"
        )

    def can_go_on_in(self, run: Run) -> bool:
        """Whether this purchase can add to the run. It cannot if what the run asked has changed."""
        if run.manifest.paired_with != self.paired_with or self._gone(run):
            return False
        for name, asked in self.scope.items():
            asked_before = run.manifest.scope.get(name)
            if asked_before and asked_before != asked:
                return False
        if self.trial.arm.is_a_pipeline:
            return self._answers_as_it_did(run)
        return True

    def _answers_as_it_did(self, run: Run) -> bool:
        """Whether today's pipeline gives the answers that are stored in the run.

        Stored answers are never replaced, so an edit that changes one needs a new run.
        """
        today = replace(self.trial, run=run, reruns_pipeline=True, borrows=False)
        for name in self.scope:
            then = run.reply(name)
            if then and then.stop not in FAILED_CALLS:
                now = today.reply(name)
                if not now or (now.stop, now.text) != (then.stop, then.text):
                    return False
        return True

    def _gone(self, run: Run) -> list[str]:
        """Gives the run's packets that the set no longer has."""
        return [name for name in run.manifest.scope if name not in self.trial.packets.paths]

    def nearest_run(self) -> Run | None:
        """Gives the existing run to resume, or None if a new run is needed.

        A run can be resumed if it has the same configuration, and all the wanted packets unchanged.
        Of those runs, the run that lacks the fewest replies is chosen. Repeat number N instead gets
        the Nth oldest, not counting any run that shares replies with an older choice.
        """
        runs = [run for run in self._alike() if run.manifest.scope.keys() >= self.scope.keys()]
        if self.trial.arm.is_a_pipeline and not self.trial.repeat:
            # A pipeline is replayed on its newest run, so an older run is not worth resuming.
            runs = runs[:1]
        runs = [run for run in runs if self.can_go_on_in(run)]
        if not self.trial.repeat:
            return min(runs, key=lambda run: len(self.lacking(run)), default=None)
        bought_apart: list[Run] = []
        for run in reversed(runs):
            if not any(share_replies(run, other) for other in bought_apart):
                bought_apart.append(run)
        if len(bought_apart) < self.trial.repeat:
            return None
        return bought_apart[self.trial.repeat - 1]

    def lacking(self, run: Run) -> set[str]:
        """Gives the wanted packets that the run has not answered."""
        return self.scope.keys() - run.answered()

    def make_plan(self, *, reusing: bool) -> None:
        """Adds each packet that still needs an answer to the plan.

        With `reusing`, a new run takes any matching reply that the project has bought before. A run
        that is being resumed does not.
        """
        trial = self.trial
        if reusing:
            self._stock = Stock(trial.packets.root, trial.kit.name, self.configuration)
        wanted = self.lacking(self.run) if self.run else self.scope.keys()
        # A pipeline's answers are never reused, since its code is run again. Only its calls are.
        reuses_answers = not self.run and not trial.arm.is_a_pipeline
        stock = self._stock if reuses_answers else None
        for question in self.questions:
            name = question.packet.id
            if name in wanted:
                bought_before = stock.of(name) if stock else ()
                self.plan.add(question, bought_before)

    def orders(self, run: Run) -> list[Order]:
        other_stores = self._stock.stores_of_calls() if self._stock else []
        return self.plan.orders(run.save, run.store, other_stores, run.ledger)

    def describe(self) -> list[str]:
        title = f"{self.trial.packets} {self.trial.arm}"
        if self.run and self.plan.calls:
            title += f", resuming {self.run.id}"
        elif self.run:
            title += f", already answered by {self.run.id}"
        lines = self.plan.describe(title)
        if reused := self.plan.reused:
            sources = ", ".join(sorted({str(reply.reused_from) for reply in reused}))
            lines.append(f"  {counted(len(reused), 'packet')} reuse the replies of {sources}")
        if alike := self._alike():
            newest = alike[0]
            if gone := self._gone(newest):
                lines.append(f"  {newest.id} keeps replies whose packet is gone: {', '.join(gone)}")
        if self.run and not self.plan.calls:
            lines.append("  to buy a repeat, give it a new name with --run")
        return lines


def _asked(question: Question) -> Asked:
    request = question.request()
    return Asked(text=digest(question.packet.text), request=request.hash if request else None)
