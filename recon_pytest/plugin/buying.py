"""Buys runs for the selected packets, before any test is graded."""

from collections.abc import Iterable
from decimal import Decimal
from functools import partial

import pytest

from ..buy.budget import Budget
from ..buy.plan import Order
from ..buy.progress import progress_bar
from ..buy.settings import load_settings
from ..core.errors import ReconError
from ..core.text import counted, dollars, for_terminal
from ..measure.grading.trials import Trial
from ..measure.runs.early_stops import Bars
from ..measure.runs.purchase import Purchase
from .graders import users_graders
from .judge import JUDGE
from .lines import LineCase, selected_packets
from .options import IGNORED_WORKERS, TAKEN, live_options, option
from .session import ReconSession, case_of


class Buying:
    def __init__(self, recon: ReconSession) -> None:
        self.recon, self.config = recon, recon.config
        self._judging: tuple[Budget, int, Decimal] | None = None
        """The budget, with its calls and cost before any judge was asked."""

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._judging:
            budget, calls, spent = self._judging
            if budget.calls > calls:
                cost = dollars(budget.spent - spent or None)
                terminalreporter.line(
                    f"Judges made {counted(budget.calls - calls, 'call')}. Cost: {cost}."
                )

    def _say(self, text: str) -> None:
        self.config.get_terminal_writer().line(for_terminal(text))
        self.config.get_terminal_writer().flush()

    def _selected(self, session: pytest.Session) -> dict[Trial, list[str]]:
        wanted = {
            trial: names
            for trial, names in selected_packets(session.items).items()
            if trial.arm.recorded
        }
        if not all(wanted.values()) or not (wanted or self._has_graders(session)):
            raise ReconError(
                "--live has nothing to buy: select lines of a paid arm, such as --arm=model, "
                "and name a set of your own with --set"
            )
        return wanted

    def _has_graders(self, session: pytest.Session) -> bool:
        """Whether a test has a grader of the user's, or `ask`, and so may have a judge."""
        for item in session.items:
            if "recon_ask" in getattr(item, "fixturenames", ()):
                return True
            if case_of(item, LineCase) and users_graders(item):
                return True
        return False

    def _let_judges_buy(self, budget: Budget) -> None:
        from ..buy import buyer, pipelines

        def send(order: Order) -> str | None:
            try:
                buyer.check_ready(order.settings)
            except ReconError as error:
                return str(error)
            return budget.stopped or buyer.buy([order], budget)

        self._judging = budget, budget.calls, budget.spent
        self.config.stash[JUDGE].buy = partial(
            pipelines.bought, settings=budget.settings, send=send
        )

    def _bars(self, trials: Iterable[Trial]) -> dict[Trial, Bars]:
        """Under -x. Wrong lines that are being accepted are no failures."""
        bars = {}
        for trial in trials if self.config.option.maxfail == 1 else ():
            if trial in self.recon.gated:
                bars[trial] = Bars(self.recon.gated[trial].gates)
            elif not self.recon.is_updating:
                bars[trial] = Bars([])
        return bars

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool | None:
        only_lists = any(map(self.config.getoption, ("collectonly", "setupplan", "setuponly")))
        if only_lists or session.testsfailed:
            return None
        for flag in self.config.stash.get(TAKEN, []):
            self._say(f"{flag} is your project's own option. This plugin's is --recon-{flag[2:]}.")
        if self.config.stash.get(IGNORED_WORKERS, False):
            self._say(
                "--live ignores -n: it buys in one process, with --concurrency calls in flight."
            )
        try:
            wanted = self._selected(session)
            self.recon.require_sound(selected_packets(session.items))
            settings = load_settings(
                self.recon.workspace.root,
                live_options(self.config),
                needs_model=any(each.arm.asks_a_model and not each.model for each in wanted),
            )
            with Purchase(wanted, settings, option(self.config, "run")) as purchase:
                self._say("\n".join(["", *purchase.plan()]))
                if self._has_graders(session):
                    self._say(
                        "Any call that a grader makes as a judge is extra, under the same caps."
                    )
                if option(self.config, "plan"):
                    return True
                with progress_bar(
                    shown=any(each.plan.calls for each in purchase.planned)
                ) as progress:
                    stopped = purchase.buy(progress, self._bars(wanted))
                purchase.budget.stopped = None
                self._let_judges_buy(purchase.budget)
        except ReconError as error:
            raise pytest.UsageError(for_terminal(str(error))) from None
        if stopped:
            # Grading would bury the cause under a failure for each line that was not bought.
            pytest.exit(for_terminal(stopped), returncode=pytest.ExitCode.INTERRUPTED)
        return None
