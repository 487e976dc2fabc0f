"""Parametrises tests, checks their trials before any is graded, and tags their reports."""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from types import ModuleType

import pytest

from ..core.errors import ReconError
from ..core.kit import Kit
from ..measure.grading.gated_runs import Gated, with_gates
from ..measure.grading.gates import Gate, gates_of
from ..measure.grading.rescoring import remembered
from ..measure.grading.scorecard import Scorecard
from ..measure.grading.trials import Trial
from ..measure.sets import keygate
from ..measure.sets.packet_set import PacketSet
from ..measure.workspace import PLUGIN, Workspace
from .cases import BEING_ACCEPTED, AcceptedMisses, GateCase, LineCase, fail
from .graders import Graders, Overrides, refuse_stray_graders
from .judge import JUDGE, Judge
from .labels import KeyProperty, SeededDefect
from .laws import LawCase, law_cases
from .options import is_buying, selection_of
from .seeds import SEED
from .summary import Summary

SESSION = pytest.StashKey["ReconSession"]()
_NOTHING = "recon-has-nothing-to-test"

Parameter = LawCase | LineCase | AcceptedMisses | GateCase | KeyProperty


def parameters_of(item: pytest.Item) -> Mapping[str, object]:
    callspec = getattr(item, "callspec", None)
    return callspec.params if callspec else {}


def case_of(item: pytest.Item) -> Parameter | None:
    for value in parameters_of(item).values():
        if isinstance(value, Parameter):
            return value
    return None


def selected(items: list[pytest.Item]) -> dict[Trial, list[str]]:
    """The trials of these tests, each with the packets whose lines are among them."""
    found: dict[Trial, dict[str, None]] = {}
    for case in map(case_of, items):
        if isinstance(case, LineCase):
            found.setdefault(case.trial, {})[case.packet_id] = None
        elif isinstance(case, AcceptedMisses):
            found.setdefault(case.trial, {})
    return {trial: list(names) for trial, names in found.items()}


def kit_of(item: pytest.Item) -> Kit:
    case = case_of(item)
    if case is None or isinstance(case, KeyProperty | LawCase):
        fail("a grader fixture needs a test that also takes `line`")
    return case.trial.kit


def _workspace(config: pytest.Config) -> Workspace:
    """The project is the folder of the conftest.py that turns the plugin on."""
    modules = (each for each in config.pluginmanager.get_plugins() if isinstance(each, ModuleType))
    conftests = [module for module in modules if module.__name__.endswith("conftest")]
    conftests.sort(key=lambda module: str(module.__file__))
    for module in conftests:
        refuse_stray_graders(vars(module))
    homes = (
        Path(str(module.__file__)).parent
        for module in conftests
        if PLUGIN in getattr(module, "pytest_plugins", ())
    )
    return Workspace(next(homes, config.rootpath), map(vars, conftests))


class ReconSession:
    def __init__(self, config: pytest.Config) -> None:
        self.config, option = config, config.option
        is_worker = hasattr(config, "workerinput")
        self.workspace = _workspace(config)
        graders = self.workspace.overridden_graders
        self.summary = None if is_worker else Summary(config, self._graded, self._breaches, graders)
        self.selection = selection_of(config, self.workspace)
        self.gates = gates_of(self.workspace)
        if option.arm or option.run or option.inject or option.set:
            self.selection.check()
        self._checked = False
        self._graded_here: set[Trial] = set()
        self._overrides: dict[tuple[object, Kit], Overrides] = {}
        config.stash[JUDGE] = Judge(self.workspace.root)

    def plugins(self) -> Iterator[object]:
        from .narrowing import Narrowing

        yield self
        yield Narrowing(self)
        if self.summary:
            yield self.summary
        if is_buying(self.config):
            from .buying import Buying

            yield Buying(self)

    @cached_property
    def _trials(self) -> tuple[list[Trial], list[Gated]]:
        return with_gates(self.selection, self.gates, on_every_set=not self.config.option.set)

    def gates_of(self, trial: Trial) -> list[Gate]:
        return [gate for each in self._trials[1] if each.trial is trial for gate in each.gates]

    def _graded(self) -> list[Trial]:
        return self._trials[0]

    def _breaches(self, card: Scorecard) -> list[str]:
        gated = (each for each in self._trials[1] if each.trial is card.trial)
        return [
            line
            for each in gated
            for line in (*each.judge(card, self.workspace), *each.of_repeats(self.selection))
        ]

    @cached_property
    def _misses(self) -> list[AcceptedMisses]:
        trials, gated = self._trials
        updating = self.config.getoption("update_snapshots", default=False)
        judged = [each.trial for each in gated]
        return [AcceptedMisses(trial, updating, trial in judged) for trial in trials]

    def _lines(self) -> Iterator[LineCase]:
        for misses in self._misses:
            try:
                keys, scope = misses.trial.packets.keys, misses.trial.scope()
            except ReconError:
                keys, scope = {}, []
            yield from (LineCase(misses, name, line) for name in scope for line in keys[name].lines)
            if not scope:
                misses.trial.problem = f"{misses} has no lines to grade"
                yield LineCase(misses, "no", "lines")

    def _keyed_sets(self) -> Iterator[PacketSet]:
        """Every set but those that were packed for review only."""
        for packets in self.workspace.sets():
            keyed = packets.key_file.exists() or packets.recipe_file.exists()
            if keyed or packets.name == self.selection.set:
                yield packets

    def _key_properties(self) -> Iterator[KeyProperty]:
        self.selection.sets()  # a gate that checks nothing must not pass
        for packets in self._keyed_sets():
            yield from (KeyProperty(packets, name) for name in keygate.properties(packets))

    def _seeded_defects(self) -> Iterator[SeededDefect]:
        from ..measure.audit.defects import DEFECTS

        for packets in self._keyed_sets():
            if keygate.is_audited(packets) and packets.name == "core":
                yield from (SeededDefect(packets, name) for name in DEFECTS)

    def _generated_kits(self) -> list[Kit]:
        return [kit for kit in self.workspace.kits() if kit.generator and kit.auditor]

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        sources: dict[str, Callable[[], Iterable[Parameter | Kit]]] = {
            "recon_line": self._lines,
            "recon_ungated": lambda: (each for each in self._misses if not each.is_gated),
            "recon_gated": lambda: (GateCase(each, self.selection) for each in self._trials[1]),
            "recon_key_property": self._key_properties,
            "recon_seeded_defect": self._seeded_defects,
            "recon_generated_kit": self._generated_kits,
            "recon_law": lambda: law_cases(self.workspace, bool(self.config.getoption(SEED, None))),
        }
        for name in (name for name in sources if name in metafunc.fixturenames):
            try:
                cases: list[Parameter | Kit | None] = list(sources[name]())
            except ReconError as error:
                raise pytest.Collector.CollectError(str(error)) from None
            ids = [case.name if isinstance(case, Kit) else repr(case) for case in cases]
            metafunc.parametrize(
                name,
                cases or [None],
                ids=ids or [_NOTHING],
                indirect=name == "recon_line",
                scope="module" if name == "recon_generated_kit" else "function",
            )

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        """A test with nothing to apply to, such as a gate where none is set, is not a skip."""
        items[:] = [item for item in items if _NOTHING not in item.name]

    def require_sound(self, items: list[pytest.Item]) -> None:
        """The key gate is called here, and not left to its tests, which -k can deselect."""
        trials = selected(items)
        for packets in dict.fromkeys(trial.packets for trial in trials):
            keygate.require(packets)
        if problems := [trial.problem for trial in trials if trial.problem]:
            raise ReconError("\n".join(problems))
        for case in map(case_of, items):
            if isinstance(case, AcceptedMisses):
                case.is_selected = True
        self._checked = True

    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        case = case_of(item)
        trial = case.trial if isinstance(case, LineCase | AcceptedMisses | GateCase) else None
        self.config.stash[JUDGE].packets = trial.packets if trial else None
        if self._checked or not isinstance(case, LineCase | AcceptedMisses):
            return
        try:
            return self.require_sound(item.session.items)
        except ReconError as error:
            cause = str(error)
        finally:
            if not self._checked:  # a gate that crashed has not passed either
                item.session.shouldfail = "nothing was graded"
        fail(cause)

    def overrides(self, item: pytest.Item) -> Overrides:
        place = (item.parent, kit_of(item))
        if place not in self._overrides:
            self._overrides[place] = Overrides(item, place[1], self.kits)
        return self._overrides[place]

    def graders(self, request: pytest.FixtureRequest) -> Graders:
        return Graders(request, kit_of(request.node), self.overrides(request.node))

    @cached_property
    def kits(self) -> list[Kit]:
        """Those that have the set which is graded."""
        return [packets.kit for packets in self.selection.sets()]

    def pytest_sessionfinish(self) -> None:
        for trial in self._graded_here:
            remembered(trial).save()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        case = case_of(item) if call.when == "call" else None
        # Attributes of a report cross from an xdist worker, and stay out of JUnit files.
        if isinstance(case, LineCase) and case.outcome:
            is_new = case.excuse == BEING_ACCEPTED
            vars(report)["recon_line"] = repr(case.trial), tuple(case.outcome), is_new
            self._graded_here.add(case.trial)
            case.forget()
        elif isinstance(case, GateCase):
            vars(report)["recon_gate"] = repr(case), report.longreprtext if report.failed else ""
        elif isinstance(case, KeyProperty) and case.tally:
            vars(report)["recon_key"] = tuple(case.tally)
        return report
