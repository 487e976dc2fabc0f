"""Makes a test of each law of reading, for each kit that reads bundles.

A law of reading is a property that must hold however a bundle is written, such as that added text
never clears a packet. Hypothesis draws the bundles. docs/architecture.md explains each law.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import pytest

from ..core.kit import Kit
from ..measure.workspace import Workspace
from .session import SESSION, parametrize

LAWS = (
    "nothing_is_dropped",
    "a_value_is_read_whole",
    "less_never_clears_more",
    "a_table_serves_only_its_own",
    "form_changes_nothing",
    "added_text_never_clears",
    "a_remark_never_clears",
    "map_agrees_with_review",
)


@dataclass(repr=False)
class LawCase:
    """The parameter of a test that checks one law of reading on one kit."""

    workspace: Workspace
    kit: Kit
    name: str
    is_seeded: bool
    """Whether --hypothesis-seed was given."""

    def __repr__(self) -> str:
        return f"{self.kit.name}-{self.name}"

    def check(self) -> None:
        from ..review.laws.laws import Laws  # Hypothesis is slow to import

        laws = Laws(self.workspace, self.kit, is_seeded=self.is_seeded)
        bundles_tested = laws.check(self.name)  # it raises if a bundle breaks the law
        if not bundles_tested:
            pytest.skip("no bundle that was drawn puts it to the test: see Column(examples=...)")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    workspace = metafunc.config.stash[SESSION].workspace
    is_seeded = bool(metafunc.config.getoption("--hypothesis-seed", None))

    def law_cases() -> Iterator[LawCase]:
        for kit in workspace.kits():
            if kit.packet and kit.rules and kit.declared.tables:
                for name in LAWS:
                    yield LawCase(workspace, kit, name, is_seeded)

    parametrize(metafunc, "recon_law", law_cases)


@pytest.fixture
def law(recon_law: LawCase) -> LawCase:
    """One law of reading, for one kit that declares its tables."""
    return recon_law
