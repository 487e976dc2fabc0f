"""Parametrises tests, checks their trials before any is graded, and tags their reports."""

import gc
import re
from collections.abc import Generator, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from ..core.errors import ReconError
from ..core.graders import Grader
from ..core.kit import Kit
from ..grading import keygate
from ..grading.gates import gates_of
from ..grading.selection import Selection
from ..grading.trials import Trial
from ..reports import scorecards
from ..store.sets import PacketSet
from ..store.workspace import Workspace
from .cases import Contender, Line, fail
from .labels import KeyProperty, SeededDefect
from .options import is_buying
from .summary import Summary

SESSION = pytest.StashKey["ReconSession"]()
_NOTHING = "recon-has-nothing-to-test"
Subject = Line | Contender | KeyProperty


def subject_of(item: pytest.Item) -> Subject | None:
    for value in getattr(getattr(item, "callspec", None), "params", {}).values():
        if isinstance(value, Subject):
            return value
    return None


def selected(items: list[pytest.Item]) -> dict[Trial, list[str]]:
    """The trials of these tests, each with the packets whose lines are among them."""
    found: dict[Trial, dict[str, None]] = {}
    for subject in map(subject_of, items):
        if isinstance(subject, Line):
            found.setdefault(subject.trial, {})[subject.packet_id] = None
        elif isinstance(subject, Contender):
            found.setdefault(subject.trial, {})
    return {trial: list(names) for trial, names in found.items()}


def _kit_of(item: pytest.Item) -> Kit:
    subject = subject_of(item)
    if not isinstance(subject, Line | Contender):
        fail("a grader fixture needs a test that also takes `line`")
    return subject.trial.kit


def _grader_fixtures(kits: list[Kit]) -> ModuleType:
    def fixture_for(name: str) -> object:
        def grader(request: pytest.FixtureRequest) -> Grader:
            """(answer, key's line, packet) -> True, False, or None if it does not apply."""
            return _kit_of(request.node).graders.get(name, lambda *_: None)

        return pytest.fixture(grader, name=f"grade_{name}")

    module = ModuleType("recon_pytest.grader_fixtures")
    vars(module).update(
        {f"grade_{name}": fixture_for(name) for kit in kits for name in kit.graders}
    )
    return module


class ReconSession:
    def __init__(self, config: pytest.Config) -> None:
        self.config, option = config, config.option
        conftests = [
            p
            for p in config.pluginmanager.get_plugins()
            if isinstance(p, ModuleType) and p.__name__.endswith("conftest")
        ]
        home = next(
            (c for c in conftests if "recon_pytest.plugin" in getattr(c, "pytest_plugins", ())),
            None,
        )
        root = Path(str(home.__file__)).parent if home else config.rootpath
        self.workspace = Workspace(
            root, map(vars, sorted(conftests, key=lambda c: str(c.__file__)))
        )
        self.selection = Selection(
            self.workspace,
            option.set,
            option.arm,
            option.run,
            option.inject,
            option.allowance,
            is_buying(config),
        )
        self.gates = gates_of(self.workspace)
        for path in option.scorecard:
            scorecards.check_path(path)
        if option.arm or option.run or option.inject or option.set != "core":
            self.selection.check()
        self._checked = False
        self._defaults: dict[tuple[object, Kit], Mapping[str, Grader]] = {}

    def plugins(self) -> Iterator[object]:
        yield self
        yield _grader_fixtures(self.workspace.kits())
        if not hasattr(self.config, "workerinput"):
            yield Summary(self.config, lambda: [contender.trial for contender in self.contenders])
        if is_buying(self.config):
            from .buying import Buying

            yield Buying(self)

    @cached_property
    def contenders(self) -> list[Contender]:
        updating = self.config.getoption("update_snapshots", default=False)
        return [Contender(trial, self.gates, updating) for trial in self.selection.trials()]

    def _lines(self) -> Iterator[Line]:
        for contender in self.contenders:
            try:
                keys, scope = contender.trial.packets.keys, contender.trial.scope()
            except ReconError:
                keys, scope = {}, []
            yield from (Line(contender, name, line) for name in scope for line in keys[name].lines)
            if not scope:
                contender.trial.problem = f"{contender} has no lines to grade"
                yield Line(contender, "no", "lines")

    def _keyed_sets(self) -> Iterator[PacketSet]:
        """Every set but those that were packed for review only."""
        for packets in self.workspace.sets():
            keyed = packets.key_file.exists() or packets.recipe_file.exists()
            if keyed or packets.name == self.selection.set:
                yield packets

    def _key_properties(self) -> Iterator[KeyProperty]:
        self.selection.sets()  # a gate that checks nothing must not pass
        return (
            KeyProperty(packets, name)
            for packets in self._keyed_sets()
            for name in keygate.properties(packets)
        )

    def _seeded_defects(self) -> Iterator[SeededDefect]:
        from ..audit.defects import DEFECTS

        sets = (
            packets
            for packets in self._keyed_sets()
            if keygate.is_audited(packets) and packets.name == "core"
        )
        return (SeededDefect(packets, name) for packets in sets for name in DEFECTS)

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        sources: dict[str, Any] = {
            "line": self._lines,
            "ungated": lambda: (c for c in self.contenders if not c.gates),
            "gated": lambda: (c for c in self.contenders if c.gates),
            "key_property": self._key_properties,
            "seeded_defect": self._seeded_defects,
        }
        own = {
            name
            for mark in metafunc.definition.iter_markers("parametrize")
            for name in re.findall(r"\w+", str(mark.args[:1]))
        }
        try:
            for name in sorted(sources.keys() & set(metafunc.fixturenames) - own):
                values = list(sources[name]())
                ids = [repr(value) for value in values] or [_NOTHING]
                metafunc.parametrize(name, values or [None], ids=ids, indirect=name == "line")
            if "generated_kit" in metafunc.fixturenames:
                kits = [kit for kit in self.workspace.kits() if kit.generator and kit.auditor]
                metafunc.parametrize("generated_kit", kits, ids=[kit.name for kit in kits])
        except ReconError as error:
            raise pytest.Collector.CollectError(str(error)) from None

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        """A test with nothing to apply to, such as a gate where none is set, is not a skip."""
        items[:] = [item for item in items if not item.name.endswith(f"[{_NOTHING}]")]

    @pytest.hookimpl(wrapper=True)
    def pytest_collection(self) -> Generator[None, object, object]:
        """The items and keys outlive every test, so the garbage collector need not visit them."""
        collecting = gc.isenabled()
        gc.disable()
        try:
            return (yield)
        finally:
            gc.freeze()
            if collecting:
                gc.enable()

    def require_sound(self, items: list[pytest.Item]) -> None:
        """The key gate is called here, and not left to its tests, which -k can deselect."""
        trials = selected(items)
        for packets in dict.fromkeys(trial.packets for trial in trials):
            keygate.require(packets)
        if problems := [trial.problem for trial in trials if trial.problem]:
            raise ReconError("\n".join(problems))
        for trial, names in trials.items():
            trial.expect(names)
        for subject in map(subject_of, items):
            if isinstance(subject, Contender):
                subject.stores_misses = True
        self._checked = True

    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        if self._checked or not isinstance(subject_of(item), Line | Contender):
            return
        try:
            return self.require_sound(item.session.items)
        except ReconError as error:
            cause = str(error)
        finally:
            if not self._checked:  # a gate that crashed has not passed either
                item.session.shouldfail = "nothing was graded"
        fail(cause)

    def graders(self, request: pytest.FixtureRequest) -> Mapping[str, Grader]:
        """Looking fixtures up for every line is slow, so it is skipped where none is overridden."""
        kit = _kit_of(request.node)
        if not (found := self._defaults.get((request.node.parent, kit))):
            found = {name: request.getfixturevalue(f"grade_{name}") for name in kit.graders}
            if found == kit.graders:
                self._defaults[request.node.parent, kit] = found
        return found

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        subject = subject_of(item) if call.when == "call" else None
        # Attributes of a report cross from an xdist worker, and stay out of JUnit files.
        if isinstance(subject, Line) and subject.outcome:
            vars(report)["recon_line"] = (
                repr(subject.contender),
                tuple(subject.outcome),
                subject.newly_accepted,
            )
            if subject.xfail and report.passed:
                report.outcome, report.wasxfail = "skipped", subject.xfail
            subject.forget()
        elif isinstance(subject, KeyProperty) and subject.tally:
            vars(report)["recon_key"] = tuple(subject.tally)
        return report
