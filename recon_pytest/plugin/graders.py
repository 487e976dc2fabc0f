"""The graders that a test sees: its kit's own, and any `grade_NAME` fixture of the user's."""

import inspect
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from ..core.errors import ReconError
from ..core.graders import Grader
from ..core.kit import Kit
from ..core.models import Json
from ..measure.grading.outcomes import Outcome, grade
from ..measure.grading.rescoring import graded, remembered
from ..measure.grading.trials import Trial
from .judge import JUDGE

if TYPE_CHECKING:
    from .cases import LineCase

PREFIX = "grade_"
_LINE = ("line", "recon_line")
Definitions = Sequence["pytest.FixtureDef[Any]"]
"""Of one fixture, from the farthest to the one that overrides the rest."""


def _is_users(definition: "pytest.FixtureDef[Any]") -> bool:
    return not definition.func.__module__.startswith("recon_pytest.")


def grader_fixtures(item: pytest.Item, kit: Kit, others: Iterable[Kit]) -> dict[str, Definitions]:
    """A name that is only another kit's is left to that kit. Any other is a further grader."""
    manager = item.session._fixturemanager  # pytest has no public way to find a definition
    holders = [
        *item.config.pluginmanager.get_plugins(),
        *(getattr(item, each, None) for each in ("module", "cls")),
    ]
    named = sorted(
        name.removeprefix(PREFIX)
        for each in holders
        for name in dir(each)
        if name.startswith(PREFIX)
    )
    taken = {name for other in others for name in other.graders}
    found = {}
    for name in dict.fromkeys([*kit.graders, *(name for name in named if name not in taken)]):
        definitions = manager.getfixturedefs(PREFIX + name, item) or ()
        if name in kit.graders or any(map(_is_users, definitions)):
            found[name] = definitions
    return found


def refuse_stray_graders(names: Mapping[str, object]) -> None:
    """A `grade_NAME` that is no fixture, and that nothing uses, would check nothing."""
    for name, value in names.items():
        if name.startswith(PREFIX) and inspect.isfunction(value):
            source = Path(value.__code__.co_filename)
            is_its_own = str(source) == names.get("__file__")
            if is_its_own and source.read_text("utf-8").count(name) == 1:
                raise ReconError(f"{name} in {source.name} is never run: it needs @pytest.fixture")


class Overrides:
    """The user's grader fixtures in one module, for one kit, and what they have graded."""

    def __init__(self, item: pytest.Item, kit: Kit, others: Iterable[Kit]) -> None:
        fixtures = grader_fixtures(item, kit, others).items()
        self.fixtures = {name: each for name, each in fixtures if any(map(_is_users, each))}
        self.outcomes: dict[tuple[Trial, str, str], Outcome] = {}


class Graders(Mapping[str, Grader]):
    """Each answer is graded once, whichever tests then ask for its outcome."""

    def __init__(self, request: pytest.FixtureRequest, kit: Kit, overrides: Overrides) -> None:
        self._request, self._kit, self._overrides = request, kit, overrides

    def __getitem__(self, name: str) -> Grader:
        return self._resolved(None)[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._resolved(None))

    def __len__(self) -> int:
        return len(self._resolved(None))

    def _resolved(self, case: "LineCase | None") -> dict[str, Grader]:
        graders = dict(self._kit.graders)
        for name, definitions in self._overrides.fixtures.items():
            grader = self._value(name, definitions, case)
            if callable(grader):
                graders[name] = grader
            elif name in graders or grader is None or isinstance(grader, bool):
                raise ReconError(
                    f"the fixture {PREFIX}{name} must give a function of (answer, key, packet)"
                )
        return graders

    def _value(self, name: str, definitions: Definitions, case: "LineCase | None") -> Any:
        """A test of a whole run has no `line`, so an override that takes one is called for each."""
        if case and any(argument in _LINE for each in definitions for argument in each.argnames):
            return self._called(name, definitions, case)
        return self._request.getfixturevalue(PREFIX + name)

    def _called(self, name: str, definitions: Definitions, case: "LineCase") -> Any:
        *earlier, definition = definitions
        arguments: Json = {}
        for argument in definition.argnames:
            if argument in _LINE:
                arguments[argument] = case
            elif argument != PREFIX + name:
                arguments[argument] = self._request.getfixturevalue(argument)
            elif any(map(_is_users, earlier)):
                arguments[argument] = self._called(name, earlier, case)
            else:
                arguments[argument] = self._kit.graders[name]
        return definition.func(**arguments)

    def outcome(self, case: "LineCase", *, is_the_tests: bool = True) -> Outcome:
        trial, name, line = case.trial, case.packet_id, case.id
        if not self._overrides.fixtures:
            return remembered(trial).outcome(trial, name, line)
        known = self._overrides.outcomes
        if (trial, name, line) not in known:
            graders = self._resolved(None if is_the_tests else case)
            outcome = grade(trial, name, line, graders)
            self._request.config.stash[JUDGE].raise_if_unanswered()
            known[trial, name, line] = outcome
        return known[trial, name, line]

    def outcomes(self, trial: Trial) -> list[Outcome]:
        """Of all its lines."""
        from .cases import AcceptedMisses, LineCase

        if not self._overrides.fixtures:
            return graded(trial)
        misses, keys = AcceptedMisses(trial, False, False), trial.packets.keys
        cases = (
            LineCase(misses, name, line) for name in trial.scope() for line in keys[name].lines
        )
        return [self.outcome(case, is_the_tests=False) for case in cases]
