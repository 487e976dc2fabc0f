"""Buys runs for the selected packets, before any test is graded."""

import pytest

from ..core.errors import ReconError
from ..core.text import for_terminal
from ..grading.trials import Trial
from ..live.purchase import Purchase
from ..live.settings import load_settings
from ..reports.progress import progress_bar
from .options import IGNORED_WORKERS, live_options
from .session import ReconSession, selected


class Buying:
    def __init__(self, recon: ReconSession) -> None:
        self.recon, self.config = recon, recon.config

    def _say(self, text: str) -> None:
        self.config.get_terminal_writer().line(for_terminal(text))
        self.config.get_terminal_writer().flush()

    def _selected(self, session: pytest.Session) -> dict[Trial, list[str]]:
        wanted = {
            trial: names for trial, names in selected(session.items).items() if trial.arm.recorded
        }
        if not wanted or not all(wanted.values()):
            raise ReconError(
                "--live has nothing to buy: select lines of a paid arm, such as --arm=model, "
                "and name a set of your own with --set"
            )
        return wanted

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool | None:
        option = self.config.option
        if option.collectonly or option.setupplan or option.setuponly or session.testsfailed:
            return None
        if self.config.stash.get(IGNORED_WORKERS, False):
            self._say(
                "--live ignores -n: it buys in one process, with --concurrency calls in flight."
            )
        try:
            wanted = self._selected(session)
            self.recon.require_sound(session.items)
            settings = load_settings(
                self.recon.workspace.root,
                live_options(self.config),
                needs_model=any(each.arm.asks_a_model and not each.model for each in wanted),
            )
            with Purchase(wanted, settings, option.run) as purchase:
                self._say("\n".join(["", *purchase.plan()]))
                if option.plan:
                    return True
                with progress_bar() as progress:
                    stopped = purchase.buy(progress)
        except ReconError as error:
            raise pytest.UsageError(for_terminal(str(error))) from None
        if stopped:
            # Grading would bury the cause under a failure for each line that was not bought.
            pytest.exit(for_terminal(stopped), returncode=pytest.ExitCode.INTERRUPTED)
        return None
