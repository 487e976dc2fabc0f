"""Narrows the collected tests to those that a command is about."""

from collections.abc import Callable, Generator
from functools import cached_property
from pathlib import Path

import pytest

from ..core.kit import Kit
from ..measure.sets.samples import sample
from .keys import KeyProperty
from .laws import LawCase
from .lines import LineCase, selected_packets
from .options import is_about_arms, is_about_the_plugin, option
from .session import NOTHING_TO_TEST_ID, ReconSession, TrialCase, case_of, parameters_of

PROPERTY_TESTS = "cases/test_properties.py"


def is_the_plugins(item: pytest.Item) -> bool:
    """Whether a test uses a fixture of this plugin.

    Every such fixture has a name that starts with `recon_`, or depends on such a fixture.
    """
    return any(name.startswith("recon_") for name in getattr(item, "fixturenames", ()))


class Narrowing:
    """The hooks that leave tests out, both during collection and after it."""

    def __init__(self, recon: ReconSession) -> None:
        self.recon = recon
        self.config = recon.config

    @cached_property
    def _plugin_chooses_tests(self) -> bool:
        """Whether the command leaves it to the plugin which kinds of test to run."""
        config = self.config
        names_paths = config.args_source == pytest.Config.ArgsSource.ARGS
        names_a_seed = config.getoption("--hypothesis-seed", None)
        names_a_profile = config.getoption("--hypothesis-profile", None)
        return not (names_paths or config.option.markexpr or names_a_seed or names_a_profile)

    @cached_property
    def _packet_folders(self) -> set[Path]:
        return {self.recon.workspace.root / "corpora" / kit.name for kit in self.recon.kits}

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        """Skips the folders of packets, and the property tests if this command needs none."""
        if collection_path in self._packet_folders:
            return True
        if collection_path != self.recon.workspace.root / PROPERTY_TESTS:
            return None
        # The property tests import Hypothesis, which would take a tenth of the time of grading.
        if self.config.option.markexpr == "lines":
            return True
        if self._plugin_chooses_tests and is_about_arms(self.config):
            return True
        return None

    @pytest.hookimpl(wrapper=True)
    def pytest_collection_modifyitems(
        self, items: list[pytest.Item]
    ) -> Generator[None, None, None]:
        # A test that has no case is dropped, so that it is not reported as skipped.
        items[:] = [item for item in items if NOTHING_TO_TEST_ID not in item.name]
        yield  # pytest applies -k and -m here
        if is_about_the_plugin(self.config):
            self._deselect(items, lambda item: not is_the_plugins(item))
        if self._plugin_chooses_tests and any(case_of(item, TrialCase) for item in items):
            self._deselect(items, self._is_needless_when_grading)
        if size := option(self.config, "sample"):
            self._sample(items, size)

    def _deselect(
        self, items: list[pytest.Item], is_left_out: Callable[[pytest.Item], bool]
    ) -> None:
        kept: list[pytest.Item] = []
        left_out: list[pytest.Item] = []
        for item in items:
            if is_left_out(item):
                left_out.append(item)
            else:
                kept.append(item)
        self.config.hook.pytest_deselected(items=left_out)
        items[:] = kept

    def _is_needless_when_grading(self, item: pytest.Item) -> bool:
        """Whether a command that grades arms can leave this test out.

        It can leave out the tests of a key that it is not about, and the laws and properties of a
        shipped kit that the project has not changed.
        """
        workspace = self.recon.workspace
        if key_property := case_of(item, KeyProperty):
            # The key gate runs before any line is graded, whether or not its own tests do.
            named_set = self.recon.selection.set
            is_of_another_set = named_set is not None and named_set != key_property.packets.name
            return is_about_arms(self.config) or is_of_another_set
        if law := case_of(item, LawCase):
            return workspace.is_as_shipped(law.kit)
        kit = parameters_of(item).get("recon_generated_kit")
        if isinstance(kit, Kit) and item.path == workspace.root / PROPERTY_TESTS:
            return workspace.is_as_shipped(kit)
        return False

    def _sample(self, items: list[pytest.Item], size: int) -> None:
        """Deselects the lines of all but a sample of each trial's packets."""
        chosen = {}
        for trial, packet_ids in selected_packets(items).items():
            if not trial.problem:
                packet_ids = sample(trial.packets, packet_ids, size)
            chosen[trial] = set(packet_ids)

        def is_left_out(item: pytest.Item) -> bool:
            case = case_of(item, LineCase)
            return case is not None and case.packet_id not in chosen[case.trial]

        self._deselect(items, is_left_out)
