"""Narrows the collected tests to those that a command is about."""

from dataclasses import replace

import pytest

from ..grading.samples import sample
from .cases import LineCase
from .graders import PREFIX, grader_fixtures
from .session import ReconSession, case_of, selected


class Narrowing:
    def __init__(self, recon: ReconSession) -> None:
        self.recon, self.config = recon, recon.config

    @pytest.hookimpl(trylast=True)  # after -k and -m
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        if size := self.config.option.sample:
            self._sample(items, size)
        if self.config.option.show_fixtures_per_test:
            for item in items:
                self._show_graders(item)

    def _sample(self, items: list[pytest.Item], size: int) -> None:
        chosen = {
            trial: set(names if trial.problem else sample(trial.packets, names, size))
            for trial, names in selected(items).items()
        }
        kept: list[pytest.Item] = []
        left: list[pytest.Item] = []
        for item in items:
            case = case_of(item)
            is_left = isinstance(case, LineCase) and case.packet_id not in chosen[case.trial]
            (left if is_left else kept).append(item)
        self.config.hook.pytest_deselected(items=left)
        items[:] = kept

    def _show_graders(self, item: pytest.Item) -> None:
        """They are looked up as a line is checked, which is too late for --fixtures-per-test."""
        case = case_of(item)
        if isinstance(case, LineCase) and isinstance(item, pytest.Function):
            found = grader_fixtures(item, case.trial.kit, self.recon.kits)
            listed = item._fixtureinfo.name2fixturedefs | {PREFIX + n: d for n, d in found.items()}
            item._fixtureinfo = replace(item._fixtureinfo, name2fixturedefs=listed)
