"""Finds the `grade_NAME` fixtures that a test can see, and turns kits' graders into fixtures."""

import inspect
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from ..core.answers import Answer
from ..core.graders import Grader
from ..core.kit import Kit
from ..core.packets import Packet
from ..measure.grading.outcomes import Outcome, grade
from ..measure.grading.rescoring import graded, remembered
from ..measure.grading.trials import Trial
from ..measure.sets.packet_set import PacketSet
from .judge import JUDGE
from .session import SESSION, fail

PREFIX = "grade_"
_KITS_FIXTURES = "recon_pytest.grader_fixtures"
_FIXTURE_TYPE = type(pytest.fixture(lambda: None))  # pytest does not export this class
# These three keys are for caches, which are kept in the stash of a test's module or class.
_GRADER_NAMES = pytest.StashKey[dict[PacketSet, list[str]]]()
_USERS_GRADERS = pytest.StashKey[set[str]]()
_OUTCOMES = pytest.StashKey[dict[tuple[Trial, str, str], Outcome]]()


class GraderFromKit:
    """The value of a `grade_NAME` fixture that the user has not replaced.

    Several kits may each have a grader called NAME. This calls the one from the kit being graded.
    """

    def __init__(self, name: str, kits: list[Kit]) -> None:
        # `kit.label` is the class of the lines in that kit's keys.
        self._by_class = {kit.label: kit.graders[name] for kit in kits if name in kit.graders}

    def __call__(self, answer: Answer, key: Answer, packet: Packet) -> bool | None:
        grader = self._by_class.get(type(key))
        return grader(answer, key, packet) if grader else None


def fixtures_for(kits: list[Kit]) -> ModuleType:
    """Makes a plugin that has the fixture `grade_NAME` for each of the kits' graders."""

    def fixture_for(name: str) -> object:
        @pytest.fixture(name=PREFIX + name, scope="session")
        def grader() -> Grader:
            """(answer, key's line, packet) -> True, False, or None if it does not apply."""
            return GraderFromKit(name, kits)

        return grader

    plugin = ModuleType(_KITS_FIXTURES)
    for kit in kits:
        for name in kit.graders:
            setattr(plugin, PREFIX + name, fixture_for(name))
    return plugin


def grader_names(item: pytest.Item, packets: PacketSet) -> list[str]:
    """Gives the names of the kit's own graders, and then those that the user has added."""
    assert item.parent
    cache = item.parent.stash.setdefault(_GRADER_NAMES, {})
    if packets not in cache:
        cache[packets] = [*packets.kit.graders, *_added_graders(item, packets)]
    return cache[packets]


def _added_graders(item: pytest.Item, packets: PacketSet) -> list[str]:
    """Gives the names of the user's graders that are new, and do not replace a kit's grader.

    `--set=core` runs the same tests on every kit that has a set named `core`, so they all see the
    same fixtures. A fixture that replaces a grader of `residue` is not meant as a new grader of
    `meal`. So the graders of all the kits that have a set of this name are left out.
    """
    kits_graders: set[str] = set()
    for other in item.config.stash[SESSION].workspace.sets():
        if other.name == packets.name:
            kits_graders.update(other.kit.graders)
    return sorted(users_graders(item) - kits_graders)


def users_graders(item: pytest.Item) -> set[str]:
    """Gives the NAME of each `grade_NAME` fixture of the user's that the test can see."""
    assert item.parent
    if _USERS_GRADERS not in item.parent.stash:
        item.parent.stash[_USERS_GRADERS] = _find_users_graders(item)
    return item.parent.stash[_USERS_GRADERS]


def _find_users_graders(item: pytest.Item) -> set[str]:
    names = set()
    for holder in _fixture_holders(item):
        for attribute, value in _members(holder).items():
            if type(value) is _FIXTURE_TYPE and value.name.startswith(PREFIX):
                _fail_if_it_takes_line(value.name, inspect.signature(value))
                names.add(value.name.removeprefix(PREFIX))
            elif attribute.startswith(PREFIX) and inspect.isfunction(value):
                _fail_if_unused(attribute, Path(value.__code__.co_filename), holder)
    return names


def _members(holder: object) -> dict[str, Any]:
    """Gives the attributes of a module, class or instance, without running any property."""
    its_class = holder if isinstance(holder, type) else type(holder)
    members: dict[str, Any] = {}
    for base in reversed(its_class.__mro__):
        members.update(vars(base))
    members.update(getattr(holder, "__dict__", {}))
    return members


def _fixture_holders(item: pytest.Item) -> Iterator[object]:
    """Gives each plugin, module and class whose fixtures the test can see, except the kits'."""
    for plugin in item.config.pluginmanager.get_plugins():
        if not isinstance(plugin, ModuleType):
            yield plugin
        elif plugin.__name__.endswith("conftest"):
            # A conftest.py's fixtures reach only the tests in its own folder and below.
            if item.path.is_relative_to(Path(str(plugin.__file__)).parent):
                yield plugin
        elif plugin.__name__ != _KITS_FIXTURES:
            yield plugin
    for node in item.listchain():
        if isinstance(node, pytest.Module | pytest.Class):
            yield node.obj


def _fail_if_it_takes_line(name: str, signature: inspect.Signature) -> None:
    if {"line", "recon_line"} & signature.parameters.keys():
        fail(
            f"the fixture {name} takes `line`, which a test of a whole run does not have. Remove "
            "it, and use the answer, key and packet that the grader is given: `line.id` is `key.id`"
        )


def _fail_if_unused(name: str, source: Path, holder: object) -> None:
    """Fails for a plain function `grade_NAME` whose name occurs only once in its file.

    Such a function is no fixture and is never called, so it would silently check nothing.
    """
    is_defined_here = str(source) == getattr(holder, "__file__", None)
    if is_defined_here and source.read_text("utf-8").count(name) == 1:
        fail(f"{name} in {source.name} is never run: it needs @pytest.fixture")


def _looks_like_a_grade(value: object) -> bool:
    """Whether a fixture gave what a grader returns, and not the grader itself."""
    return value is None or isinstance(value, bool)


class Graders(dict[str, Grader]):
    """A test's graders, by name. Each answer is graded once, whichever tests then ask for it."""

    def __init__(self, item: pytest.Item, kit: Kit, fixtures: Mapping[str, object]) -> None:
        self._item = item
        for name, value in fixtures.items():
            if isinstance(value, GraderFromKit) and name in kit.graders:
                # Store the kit's own function instead of its wrapper. If the user has added or
                # replaced no grader, this dict then equals `kit.graders`, which `outcome` tests.
                self[name] = kit.graders[name]
            elif callable(value):
                self[name] = value
            elif name in kit.graders or _looks_like_a_grade(value):
                fail(f"the fixture {PREFIX}{name} must give a function of (answer, key, packet)")
            # Any other value is ignored: a fixture such as `grade_level` may be plain test data.

    def outcome(self, trial: Trial, packet_id: str, line_id: str) -> Outcome:
        """Grades one line, unless its outcome is cached."""
        # The outcomes of a kit's own graders are remembered from one command to the next.
        if self == trial.kit.graders:
            return remembered(trial).outcome(trial, packet_id, line_id)
        # The tests of one module or class see the same fixtures, and so share their outcomes.
        assert self._item.parent
        cache = self._item.parent.stash.setdefault(_OUTCOMES, {})
        line = (trial, packet_id, line_id)
        if line not in cache:
            # The packet is answered before the judge's recording starts. Otherwise the calls that a
            # pipeline makes to answer it would be recorded as the judge's.
            packet, _ = trial.answer(packet_id)
            with self._item.config.stash[JUDGE].recording(trial.packets, packet, trial.label):
                outcome = grade(trial, packet_id, line_id, self)
            cache[line] = outcome
        return cache[line]


def outcomes_of(trial: Trial, graders: Mapping[str, Grader]) -> list[Outcome]:
    """Grades every line of a trial. A test may pass graders of its own, as a plain mapping."""
    if graders == trial.kit.graders:
        return graded(trial)
    outcomes = []
    for packet_id in trial.scope():
        for line_id in trial.packets.keys[packet_id].lines:
            if isinstance(graders, Graders):
                outcomes.append(graders.outcome(trial, packet_id, line_id))
            else:
                outcomes.append(grade(trial, packet_id, line_id, graders))
    return outcomes
