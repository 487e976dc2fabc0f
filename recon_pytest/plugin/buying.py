"""Buys runs before any test is graded, and lets judges buy as they grade."""

from contextlib import ExitStack
from decimal import Decimal

import pytest

from ..buy.buyer import Buyer
from ..buy.ledger import Ledger
from ..buy.progress import progress_bar
from ..buy.settings import load_settings
from ..core.errors import ReconError
from ..core.text import counted, dollars, for_terminal
from ..measure.grading.trials import Trial
from ..measure.runs.early_stops import Thresholds
from ..measure.runs.purchase import Purchase
from ..measure.sets.packet_set import PacketSet
from .graders import users_graders
from .judge import JUDGE, calls_a_judge_itself
from .lines import selected_packets
from .options import IGNORED_WORKERS, PROJECTS_OWN_FLAGS, live_options, option
from .session import ReconSession, TrialCase, case_of

NOTHING_TO_BUY = (
    "--live has nothing to buy: select lines of a paid arm, such as --arm=model, and name a set of "
    "your own with --set"
)
EVERY_DECISION_RIGHT = Thresholds(gates=())


class Buying:
    """The hooks that are registered under --live or --plan."""

    def __init__(self, recon: ReconSession) -> None:
        self.recon = recon
        self.config = recon.config
        self._cleanups = ExitStack()
        """Holds the locks and connections that are released when the session finishes."""
        self._completed_purchase: Purchase | None = None
        """The purchase, once all its planned replies are bought. Judges then use its budget."""
        self._judges_ledgers: list[Ledger] = []
        self._calls_before_judging = 0
        self._spent_before_judging = Decimal(0)

    def _say(self, text: str) -> None:
        writer = self.config.get_terminal_writer()
        writer.line(for_terminal(text))
        writer.flush()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool | None:
        """Buys the runs, and then leaves the tests to pytest's own loop."""
        options = self.config.option
        only_lists_tests = options.collectonly or options.setupplan or options.setuponly
        collection_has_failed = session.testsfailed > 0
        if only_lists_tests or collection_has_failed:
            return None
        for flag in self.config.stash.get(PROJECTS_OWN_FLAGS, []):
            self._say(f"{flag} is your project's own option. This plugin's is --recon-{flag[2:]}.")
        if self.config.stash.get(IGNORED_WORKERS, False):
            self._say(
                "--live ignores -n: it buys in one process, with --concurrency calls in flight."
            )
        try:
            purchase = self._plan(session.items)
            if option(self.config, "plan"):
                return True  # pytest then runs no test
            why_it_stopped = self._buy(purchase)
        except ReconError as error:
            raise pytest.UsageError(for_terminal(str(error))) from None
        if why_it_stopped:
            # Grading would bury the cause under a failure for each line that was not bought.
            pytest.exit(for_terminal(why_it_stopped), returncode=pytest.ExitCode.INTERRUPTED)
        return None

    def _plan(self, items: list[pytest.Item]) -> Purchase:
        """Works out what the selected tests need, takes the locks, and prints the plan."""
        selected = selected_packets(items)
        # Only a `recorded` arm has replies to buy. The other arms are free.
        to_buy = {trial: selected[trial] for trial in selected if trial.arm.is_paid}
        judged_sets = _sets_that_may_be_judged(items)
        if not to_buy and not judged_sets:
            raise ReconError(NOTHING_TO_BUY)
        # A trial has no packets if the test of its whole run is selected, but none of its lines.
        if any(not packet_ids for packet_ids in to_buy.values()):
            raise ReconError(NOTHING_TO_BUY)
        self.recon.require_sound_keys(selected)
        if problems := [trial.problem for trial in selected if trial.problem]:
            raise ReconError("\n".join(problems))
        needs_model = any(trial.arm.asks_a_model and not trial.model for trial in to_buy)
        root = self.recon.workspace.root
        settings = load_settings(root, live_options(self.config), needs_model=needs_model)

        purchase = Purchase(to_buy, settings, option(self.config, "run"))
        self._cleanups.enter_context(purchase)
        for packets in judged_sets:
            self._let_judges_buy(packets, purchase)
        self._say("\n".join(["", *purchase.plan()]))
        if judged_sets:
            self._say("Any call that a grader makes as a judge is extra, under the same caps.")
        return purchase

    def _let_judges_buy(self, packets: PacketSet | None, purchase: Purchase) -> None:
        """Locks the store of a set's judges, and has them buy within the purchase's caps."""
        shelf = self.config.stash[JUDGE].shelf(packets)
        error_if_locked = "the judges' replies are being bought by another process"
        self._cleanups.enter_context(shelf.store.locked(error_if_locked))
        shelf.buyer = Buyer(purchase.budget)
        self._cleanups.callback(shelf.buyer.close)
        assert shelf.ledger
        # If an earlier command was cut short, what its judges spent counts against the caps.
        purchase.budget.resume(shelf.ledger)
        self._judges_ledgers.append(shelf.ledger)

    def _buy(self, purchase: Purchase) -> str | None:
        """Buys the planned replies. Gives the reason if it stopped early, and otherwise None."""
        has_calls = any(planned.plan.calls for planned in purchase.planned)
        trials = [planned.trial for planned in purchase.planned]
        with progress_bar(shown=has_calls) as progress:
            why_it_stopped = purchase.buy(progress, self._thresholds(trials))
        if why_it_stopped:
            return why_it_stopped
        self._completed_purchase = purchase
        # Under -x, a wrong answer in the very last reply stops the budget although nothing is left
        # to buy. Lift that stop, so that the judges can buy.
        purchase.budget.stopped = None
        self._calls_before_judging = purchase.budget.calls
        self._spent_before_judging = purchase.budget.spent
        return None

    def _thresholds(self, trials: list[Trial]) -> dict[Trial, Thresholds]:
        """Gives what each trial must meet for the buying to go on under -x.

        A trial with no gate must get every decision right, unless --snapshot-update is accepting
        its wrong answers.
        """
        if self.config.option.maxfail != 1:
            return {}
        thresholds = {}
        for trial in trials:
            if trial in self.recon.gated:
                thresholds[trial] = Thresholds(self.recon.gated[trial].gates)
            elif not self.recon.is_updating:
                thresholds[trial] = EVERY_DECISION_RIGHT
        return thresholds

    def pytest_sessionfinish(self, exitstatus: int) -> None:
        """Marks the purchase as finished unless it was cut short, and releases the locks."""
        with self._cleanups:
            purchase = self._completed_purchase
            was_interrupted = exitstatus == pytest.ExitCode.INTERRUPTED
            if not purchase or purchase.budget.stopped or was_interrupted:
                return
            purchase.finish()
            for ledger in self._judges_ledgers:
                ledger.finish()

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if not self._completed_purchase:
            return
        budget = self._completed_purchase.budget
        calls = budget.calls - self._calls_before_judging
        spent = budget.spent - self._spent_before_judging
        if calls:
            # A model with no known price adds nothing to `spent`, so zero is shown as unknown.
            cost = dollars(spent or None)
            terminalreporter.line(f"Judges made {counted(calls, 'call')}. Cost: {cost}.")
        if budget.stopped:
            terminalreporter.line(for_terminal(f"The judges stopped: {budget.stopped}."))


def _sets_that_may_be_judged(items: list[pytest.Item]) -> list[PacketSet | None]:
    """Gives the sets on which a selected test or a user's grader might call a judge.

    None in the list stands for a test that takes `ask` and has no set.
    """
    sets: list[PacketSet | None] = []
    for item in items:
        case = case_of(item, TrialCase)
        if calls_a_judge_itself(item) or (case and users_graders(item)):
            packets = case.trial.packets if case else None
            if packets not in sets:
                sets.append(packets)
    return sets
