"""The plugin's fixtures.

The session parametrises only names that start with `recon_`. A plain name is a fixture like any
other, so one of the user's own simply overrides it.
"""

from collections.abc import Mapping
from types import ModuleType

import pytest

from ..core.arms.asking import Ask
from ..core.graders import Grader
from ..core.kit import Kit
from .cases import AcceptedMisses, GateCase, LineCase
from .judge import JUDGE
from .labels import KeyProperty, SeededDefect
from .laws import LawCase
from .session import SESSION, kit_of


@pytest.fixture
def recon_line(request: pytest.FixtureRequest) -> LineCase:
    """One line of one packet, as one arm answered it."""
    case: LineCase = request.param
    case.graders = request.config.stash[SESSION].graders(request)
    return case


@pytest.fixture
def line(recon_line: LineCase) -> LineCase:
    """A short name for `recon_line`. It has `answer`, `key`, `packet` and `check()`."""
    return recon_line


@pytest.fixture
def graders(request: pytest.FixtureRequest) -> Mapping[str, Grader]:
    """The graders of the test's kit. Each is a fixture, `grade_NAME`, that can be overridden."""
    return request.config.stash[SESSION].graders(request)


@pytest.fixture(scope="session")
def recon_ask(pytestconfig: pytest.Config) -> Ask:
    """Asks a model, for a grader. It buys only under --live, and is replayed from then on."""
    return pytestconfig.stash[JUDGE].ask


@pytest.fixture(scope="session")
def ask(recon_ask: Ask) -> Ask:
    """A short name for `recon_ask`."""
    return recon_ask


@pytest.fixture
def ungated(recon_ungated: AcceptedMisses) -> AcceptedMisses:
    """An arm or run that no gate judges."""
    return recon_ungated


@pytest.fixture
def gated(recon_gated: GateCase) -> GateCase:
    """An arm or run that a gate judges."""
    return recon_gated


@pytest.fixture
def key_property(recon_key_property: KeyProperty) -> KeyProperty:
    """One property of one answer key."""
    return recon_key_property


@pytest.fixture
def seeded_defect(recon_seeded_defect: SeededDefect) -> SeededDefect:
    """One kind of defect, to plant in one answer key."""
    return recon_seeded_defect


@pytest.fixture
def law(recon_law: LawCase) -> LawCase:
    """One law of reading, for one kit that declares its tables."""
    return recon_law


@pytest.fixture(scope="module")  # Hypothesis refuses a fixture that is made for each test
def generated_kit(recon_generated_kit: Kit) -> Kit:
    """A kit that can generate sets, and re-derive their keys."""
    return recon_generated_kit


def for_graders(kits: list[Kit]) -> ModuleType:
    """A plugin that has the fixture `grade_NAME` for each of the kits' graders."""

    def fixture_for(name: str) -> object:
        def grader(request: pytest.FixtureRequest) -> Grader:
            """(answer, key's line, packet) -> True, False, or None if it does not apply."""
            return kit_of(request.node).graders.get(name, lambda *_: None)

        return pytest.fixture(grader, name=f"grade_{name}")

    module = ModuleType("recon_pytest.grader_fixtures")
    for name in (name for kit in kits for name in kit.graders):
        setattr(module, f"grade_{name}", fixture_for(name))
    return module
