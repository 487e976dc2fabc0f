"""The `ask` fixture, with which a grader has a model as its judge."""

from collections.abc import Callable
from pathlib import Path

import pytest

from ..buy.asks import Asks
from ..core.arms.asking import Ask, Call
from ..core.calls import Reply
from ..measure.sets.packet_set import PacketSet
from .session import TrialCase, case_of

JUDGE = pytest.StashKey["Judge"]()
FOLDER = "_judges"
"""No run can have this name."""


class Judge:
    def __init__(self, root: Path) -> None:
        self._root = root
        self.packets: PacketSet | None = None
        """The set of the test that is running."""
        self.buy: Callable[[Call, Asks], Reply] | None = None
        """Set only under --live."""
        self.ask = Ask(self._fetch)

    def _fetch(self, call: Call) -> Reply:
        """Its replies are kept with the set's runs, and so are as private as those are."""
        home = self.packets.runs_folder if self.packets else self._root / "snapshots"
        asks = Asks(home / FOLDER)
        return self.buy(call, asks) if self.buy else asks.frozen(call)

    def raise_if_unanswered(self) -> None:
        error, self.ask.unanswered = self.ask.unanswered, None
        self.ask.replies.clear()
        if error:
            raise error


@pytest.fixture(scope="session")
def recon_ask(pytestconfig: pytest.Config) -> Ask:
    """Asks a model, for a grader. It buys only under --live, and is replayed from then on."""
    return pytestconfig.stash[JUDGE].ask


@pytest.fixture(scope="session")
def ask(recon_ask: Ask) -> Ask:
    """A short name for `recon_ask`."""
    return recon_ask


def pytest_runtest_setup(item: pytest.Item) -> None:
    case = case_of(item, TrialCase)
    item.config.stash[JUDGE].packets = case.trial.packets if case else None
