"""The laws of reading, as test cases."""

from dataclasses import dataclass

import pytest

from ..core.kit import Kit
from ..measure.workspace import Workspace

LAWS = (
    "nothing_is_dropped",
    "a_value_is_read_whole",
    "less_never_clears_more",
    "a_table_serves_only_its_own",
    "form_changes_nothing",
    "added_text_never_clears",
)


@dataclass(repr=False)
class LawCase:
    workspace: Workspace
    kit: Kit
    name: str
    is_seeded: bool

    def __repr__(self) -> str:
        return f"{self.kit.name}-{self.name}"

    def check(self) -> None:
        from ..review.laws.laws import Laws  # Hypothesis is slow to import

        if not Laws(self.workspace, self.kit, is_seeded=self.is_seeded).check(self.name):
            pytest.skip("no bundle that was drawn puts it to the test: see Column(examples=...)")


def law_cases(workspace: Workspace, is_seeded: bool) -> list[LawCase]:
    kits = (kit for kit in workspace.kits() if kit.packet and kit.rules and kit.declared.tables)
    return [LawCase(workspace, kit, name, is_seeded) for kit in kits for name in LAWS]
