"""Narrows the collected tests to those that a command is about."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import pytest

from ..core.kit import Kit
from ..measure.sets.samples import sample
from .cases import GateCase, LineCase
from .graders import PREFIX, grader_fixtures
from .labels import KeyProperty
from .laws import LawCase
from .session import ReconSession, case_of, parameters_of, selected

PROPERTIES = "cases/test_properties.py"


class Narrowing:
    def __init__(self, recon: ReconSession) -> None:
        self.recon, self.config = recon, recon.config

    @cached_property
    def _is_unasked(self) -> bool:
        """Whether the command leaves it to the plugin which kinds of test to run."""
        config = self.config
        names_paths = config.args_source == pytest.Config.ArgsSource.ARGS
        drawing = (config.getoption(f"--hypothesis-{name}", None) for name in ("seed", "profile"))
        return not (names_paths or config.option.markexpr or any(drawing))

    @cached_property
    def _is_about_arms(self) -> bool:
        selection = self.recon.selection
        return self._is_unasked and bool(selection.arms or selection.runs or selection.buying)

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        """Importing Hypothesis would take a tenth of the time of grading."""
        is_left_out = self._is_about_arms or self.config.option.markexpr == "lines"
        return (is_left_out and collection_path == self.recon.workspace.root / PROPERTIES) or None

    @pytest.hookimpl(trylast=True)  # after -k and -m
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        if self._is_unasked and any(
            isinstance(case_of(item), LineCase | GateCase) for item in items
        ):
            self._deselect(items, self._is_beside_the_point)
        if size := self.config.option.sample:
            self._sample(items, size)
        if self.config.option.show_fixtures_per_test:
            for item in items:
                self._show_graders(item)

    def _deselect(
        self, items: list[pytest.Item], is_left_out: Callable[[pytest.Item], bool]
    ) -> None:
        left = {item for item in items if is_left_out(item)}
        self.config.hook.pytest_deselected(items=[item for item in items if item in left])
        items[:] = [item for item in items if item not in left]

    def _is_beside_the_point(self, item: pytest.Item) -> bool:
        """The key gate runs before any line is graded, whether or not its own tests do."""
        case, workspace = case_of(item), self.recon.workspace
        if isinstance(case, KeyProperty):
            is_of_another_set = self.config.option.set not in (None, case.packets.name)
            return self._is_about_arms or is_of_another_set
        if isinstance(case, LawCase):
            return workspace.is_as_shipped(case.kit)
        kit = parameters_of(item).get("recon_generated_kit")
        is_shipped = isinstance(kit, Kit) and workspace.is_as_shipped(kit)
        return is_shipped and item.path == workspace.root / PROPERTIES

    def _sample(self, items: list[pytest.Item], size: int) -> None:
        chosen = {
            trial: set(names if trial.problem else sample(trial.packets, names, size))
            for trial, names in selected(items).items()
        }

        def is_left_out(item: pytest.Item) -> bool:
            case = case_of(item)
            return isinstance(case, LineCase) and case.packet_id not in chosen[case.trial]

        self._deselect(items, is_left_out)

    def _show_graders(self, item: pytest.Item) -> None:
        """They are looked up as a line is checked, which is too late for --fixtures-per-test."""
        case = case_of(item)
        if isinstance(case, LineCase) and isinstance(item, pytest.Function):
            found = grader_fixtures(item, case.trial.kit, self.recon.kits)
            listed = item._fixtureinfo.name2fixturedefs | {PREFIX + n: d for n, d in found.items()}
            item._fixtureinfo = replace(item._fixtureinfo, name2fixturedefs=listed)
