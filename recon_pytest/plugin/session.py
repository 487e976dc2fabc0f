"""What the plugin's tests share in one pytest session: the project, its trials and its gates."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Literal, NoReturn, TypeVar

import pytest

from ..core.errors import ReconError
from ..core.kit import Kit
from ..core.text import for_terminal
from ..measure.conftests import turns_the_plugin_on
from ..measure.grading.gated_runs import Gated, with_gates
from ..measure.grading.gates import Gate, gates_of
from ..measure.grading.selection import Selection
from ..measure.grading.trials import Trial
from ..measure.sets import keygate
from ..measure.workspace import Workspace
from .options import is_about_the_plugin, option, selection_of

SESSION = pytest.StashKey["ReconSession"]()
NOTHING_TO_TEST_ID = "recon-has-nothing-to-test"
"""The id of a test that has no parameters to run with, such as a gate's test where no gate is set.

narrowing.py drops every such test.
"""
T = TypeVar("T")


@dataclass(eq=False, repr=False, slots=True)
class TrialCase:
    """The parameter of a test that grades an arm or a run."""

    recon: "ReconSession"
    trial: Trial

    def __repr__(self) -> str:
        return self.recon.name_of(self.trial)


def fail(message: str) -> NoReturn:
    __tracebackhide__ = True
    pytest.fail(for_terminal(message), pytrace=False)


def parametrize(
    metafunc: pytest.Metafunc,
    name: str,
    find_cases: Callable[[], Iterable[T]],
    *,
    id_of: Callable[[T], str] = repr,
    indirect: bool = False,
    scope: Literal["function", "module"] = "function",
) -> None:
    """Gives a test that takes the fixture `name` one parameter for each case."""
    if name not in metafunc.fixturenames:
        return
    try:
        cases = list(find_cases())
    except ReconError as error:
        raise pytest.Collector.CollectError(str(error)) from None
    if not cases:
        # pytest would report a test with no parameters as skipped, so mark it to be dropped.
        metafunc.parametrize(name, [None], ids=[NOTHING_TO_TEST_ID], indirect=indirect, scope=scope)
        return
    ids = [id_of(case) for case in cases]
    metafunc.parametrize(name, cases, ids=ids, indirect=indirect, scope=scope)


def parameters_of(item: pytest.Item) -> Mapping[str, object]:
    callspec = getattr(item, "callspec", None)
    return callspec.params if callspec else {}


def case_of(item: pytest.Item, kind: type[T]) -> T | None:
    """Gives the test's parameter of this kind, if it has one."""
    for value in parameters_of(item).values():
        if isinstance(value, kind):
            return value
    return None


def _open_workspace(config: pytest.Config) -> Workspace:
    """Opens the project in the folder of the conftest.py that turns the plugin on."""
    conftests = []
    for plugin in config.pluginmanager.get_plugins():
        if isinstance(plugin, ModuleType) and plugin.__name__.endswith("conftest"):
            conftests.append(vars(plugin))
    conftests.sort(key=lambda namespace: namespace["__file__"])
    for namespace in conftests:
        if turns_the_plugin_on(namespace):
            return Workspace(Path(namespace["__file__"]).parent, conftests)
    return Workspace(config.rootpath, conftests)


class ReconSession:
    """The plugin's state in one process, which hooks find at `config.stash[SESSION]`."""

    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.workspace = _open_workspace(config)
        self.is_updating = config.getoption("update_snapshots", default=False)
        """Whether --snapshot-update was given."""
        self.accepting: set[Trial] = set()
        """The trials whose wrong answers this command accepts: it has --snapshot-update, and their
        `test_accepted_misses` tests are selected."""
        self.graded_here: set[Trial] = set()
        """The trials of which this process has graded a line."""
        self.failed_to_start: set[Trial] = set()
        """The trials whose problem has already failed a test. Their other tests are skipped."""
        self.keys_are_sound = False
        """Whether the key gate has run, and has passed the key of every selected set."""

    @cached_property
    def selection(self) -> Selection:
        return selection_of(self.config, self.workspace)

    @cached_property
    def gates(self) -> list[Gate]:
        return gates_of(self.workspace)

    @cached_property
    def kits(self) -> list[Kit]:
        """The kits that have a set. No other is loaded."""
        return list(dict.fromkeys(packets.kit for packets in self.workspace.sets()))

    def check_options(self) -> None:
        """Raises for a name, in the options or in a gate, that the project does not know."""
        # Reading these two properties parses the options and the gates, which may raise.
        selection = self.selection
        _ = self.gates
        if is_about_the_plugin(self.config):
            selection.check()

    @cached_property
    def _trials_and_gated(self) -> tuple[list[Trial], list[Gated]]:
        # With --set, gates judge only that set. Without it, each gate judges its own sets.
        user_named_a_set = bool(self.selection.set)
        return with_gates(self.selection, self.gates, on_every_set=not user_named_a_set)

    @property
    def trials(self) -> list[Trial]:
        """The arms and runs whose lines are tests."""
        trials, _ = self._trials_and_gated
        return trials

    @cached_property
    def gated(self) -> dict[Trial, Gated]:
        """The arms and runs that gates judge. Some may be on sets that were not selected."""
        _, gated_runs = self._trials_and_gated
        return {gated.trial: gated for gated in gated_runs}

    @cached_property
    def _usual_set(self) -> str:
        return option(self.config, "set") or "core"

    def name_of(self, trial: Trial) -> str:
        """Names the trial in test ids. Its set is left out if it is the usual one."""
        if trial.packets.name == self._usual_set:
            return repr(trial)
        return f"{trial!r}-on-{trial.packets.name}"

    def require_sound_keys(self, trials: Collection[Trial]) -> None:
        """Raises unless the key of each trial's set passes its gate.

        The key gate is called here, and not left to its own tests, which -k can deselect.
        """
        for packets in dict.fromkeys(trial.packets for trial in trials):
            keygate.require(packets)
        self.keys_are_sound = True
