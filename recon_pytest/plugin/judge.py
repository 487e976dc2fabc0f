"""Records the calls of a grader that has a model as its judge, through `ask` or an SDK."""

from collections.abc import Generator
from contextlib import AbstractContextManager

import pytest

from ..buy.asking import Ask
from ..buy.ledger import Ledger
from ..buy.recording import NotAnsweredError, Recording, Shelf
from ..buy.store import Store
from ..core.packets import Packet
from ..measure.sets.packet_set import PacketSet
from .session import ReconSession, TrialCase, case_of, fail

JUDGE = pytest.StashKey["Judge"]()


class Judge:
    """Keeps the stored replies of the judges, for each set."""

    def __init__(self, recon: ReconSession) -> None:
        self._recon = recon
        self._shelves: dict[PacketSet | None, Shelf] = {}

    def shelf(self, packets: PacketSet | None) -> Shelf:
        """Gives the place where the judges' replies for a set are found and stored.

        They are kept with the set's runs, so that they are as private as the runs are.
        """
        if packets not in self._shelves:
            without_a_set = self._recon.workspace.root / "snapshots" / "_judges"
            folder = packets.judges_folder if packets else without_a_set
            selection = self._recon.selection
            # A judge's reply is replayed only if it was bought with the settings that the
            # environment and the options now give, such as the temperature.
            wanted = selection.environment() | selection.options
            # The `model` setting names the model under test. A judge names its own in each call.
            wanted.pop("model", None)
            self._shelves[packets] = Shelf(Store(folder), ledger=Ledger(folder), wanted=wanted)
        return self._shelves[packets]

    def recording(
        self, packets: PacketSet | None, packet: Packet | None, judged: str
    ) -> AbstractContextManager[None]:
        """Gives a context in which calls to models are replayed or bought as a judge's.

        `judged` names the trial or test that is graded. The context raises NotAnsweredError at its
        end if a call within it has no reply.
        """
        return Recording(self.shelf(packets), packet, judged=judged).running()


@pytest.fixture(scope="session")
def recon_ask() -> Ask:
    """Asks a model, for a grader. It buys only under --live, and is replayed from then on."""
    return Ask()


@pytest.fixture(scope="session")
def ask(recon_ask: Ask) -> Ask:
    """A short name for `recon_ask`."""
    return recon_ask


def calls_a_judge_itself(item: pytest.Item) -> bool:
    """Whether a test's own body may call a judge.

    It may if it takes `ask`, or if it takes both `line` and a `grade_NAME` fixture.
    """
    names = getattr(item, "fixturenames", ())
    if "recon_ask" in names:
        return True
    return "recon_line" in names and any(name.startswith("grade_") for name in names)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    """Records or replays the calls to models of a test whose own body may call a judge."""
    if not calls_a_judge_itself(item):
        return (yield)
    case = case_of(item, TrialCase)
    packets = case.trial.packets if case else None
    judged = case.trial.label if case else item.name
    try:
        packet = getattr(case, "packet", None)  # only the test of a line has one
        with item.config.stash[JUDGE].recording(packets, packet, judged):
            return (yield)
    except NotAnsweredError as error:
        cause = str(error)
    fail(cause)  # outside the handler, so that the failure does not show the error twice
