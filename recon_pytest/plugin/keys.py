"""Provides the fixtures for testing answer keys, and the generators that make them."""

import sys
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from functools import cache
from random import Random
from typing import NamedTuple

import pytest

from ..core.kit import Kit
from ..measure.sets import keygate
from ..measure.sets.packet_set import PacketSet
from .session import SESSION, ReconSession, case_of, fail, parametrize

DEFECTS_OF_EACH_KIND = 3
_violations = cache(keygate.remembered_violations)


class Tally(NamedTuple):
    """What a test of a key checked, for the summary."""

    set: str
    kit: str
    packets: int = 0
    lines: int = 0
    violations: int = 0
    seeded: int = 0
    convicted: int = 0
    """How many of the seeded defects the key gate caught."""


@dataclass(eq=False, repr=False)
class KeyProperty:
    """The parameter of a test that checks one property of one set's key."""

    packets: PacketSet
    name: str
    tally: Tally | None = None
    """What `check` found. It is None until the test has run."""

    def __repr__(self) -> str:
        return f"{self.packets.kit.name}-{self.packets.name}-{self.name}"

    def check(self) -> None:
        """Fails if the key violates this property, or cannot be read."""
        packets = self.packets
        violations = [
            violation for violation in _violations(packets) if violation.property == self.name
        ]
        self.tally = Tally(packets.name, packets.kit.name, violations=len(violations))
        if violations:
            fail(keygate.describe(packets, violations))
        # A key that cannot be read gives only a "coverage" violation that names no packet. No
        # property was checked then, so that violation fails the test of every property.
        unreadable = []
        for violation in _violations(packets):
            if violation.property == "coverage" and not violation.packet:
                unreadable.append(violation)
        if unreadable:
            fail(keygate.describe(packets, unreadable))
        lines = sum(len(key.lines) for key in packets.keys.values())
        self.tally = self.tally._replace(packets=len(packets.keys), lines=lines)


class SeededDefect(KeyProperty):
    """The parameter of a test that plants one kind of defect in copies of a set's key."""

    def check(self) -> None:
        """Fails unless the key gate catches each planted defect.

        A key's pass means little unless the gate is shown to catch defects.
        """
        from ..measure.audit import defects, properties

        packets = self.packets
        if _violations(packets):
            fail(f"no defect was seeded, since the key of {packets} fails its gate as it is")
        assert packets.kit.auditor
        auditor = packets.kit.auditor()
        sound_key = keygate.under_audit(packets)
        random = Random(self.name)
        seeded = 0
        escaped = []
        for _ in range(DEFECTS_OF_EACH_KIND):
            defect = defects.seed_defect(auditor, sound_key, self.name, random)
            if not defect:
                continue
            seeded += 1
            violations = properties.violations(auditor, defect.audited)
            convictions = {
                (violation.packet, violation.line, violation.property) for violation in violations
            }
            if (defect.packet, defect.line, defect.property) not in convictions:
                escaped.append(
                    f"{defect.packet} {defect.line} was not convicted by {defect.property}"
                )
        convicted = seeded - len(escaped)
        self.tally = Tally(packets.name, packets.kit.name, seeded=seeded, convicted=convicted)
        if not seeded:
            fail(f"{packets} has no place for this defect")
        if escaped:
            fail("\n".join(escaped))


def _keyed_sets(recon: ReconSession) -> Iterator[PacketSet]:
    """Gives the sets whose keys are tested.

    They are the set that --set names, and each set that the project uses and that has a key.
    """
    for packets in recon.workspace.sets():
        has_key = packets.key_file.exists() or packets.recipe_file.exists()
        # The project uses all its own sets, and the shipped sets of the kits that it asks for.
        is_used = not packets.is_shipped or packets.kit.name in recon.workspace.kits_asked_for
        is_named = packets.name == recon.selection.set
        if is_named or (is_used and has_key):
            yield packets


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    recon = metafunc.config.stash[SESSION]

    def key_properties() -> Iterator[KeyProperty]:
        for packets in _keyed_sets(recon):
            for name in keygate.properties(packets):
                yield KeyProperty(packets, name)

    def seeded_defects() -> Iterator[SeededDefect]:
        """Gives each kind of defect for the set named "core" of each kit that has an auditor."""
        from ..measure.audit.defects import DEFECTS

        for packets in _keyed_sets(recon):
            if keygate.is_audited(packets) and packets.name == "core":
                for name in DEFECTS:
                    yield SeededDefect(packets, name)

    def generated_kits() -> list[Kit]:
        return [kit for kit in recon.workspace.kits() if kit.generator and kit.auditor]

    parametrize(metafunc, "recon_key_property", key_properties)
    parametrize(metafunc, "recon_seeded_defect", seeded_defects)
    parametrize(
        metafunc, "recon_generated_kit", generated_kits, id_of=lambda kit: kit.name, scope="module"
    )


@pytest.fixture
def key_property(recon_key_property: KeyProperty) -> KeyProperty:
    """One property of one answer key."""
    return recon_key_property


@pytest.fixture
def seeded_defect(recon_seeded_defect: SeededDefect) -> SeededDefect:
    """One kind of defect, to plant in one answer key."""
    return recon_seeded_defect


@pytest.fixture(scope="module")  # Hypothesis refuses a fixture that is made for each test
def generated_kit(recon_generated_kit: Kit) -> Kit:
    """A kit that can generate sets, and derive their keys again."""
    return recon_generated_kit


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    """Makes a generator's tests draw the same examples every time, unless a seed is given."""
    if "hypothesis" not in sys.modules or config.getoption("--hypothesis-seed", None):
        return
    from hypothesis import is_hypothesis_test, seed

    for item in items:
        if not isinstance(item, pytest.Function) or "recon_generated_kit" not in item.fixturenames:
            continue
        if is_hypothesis_test(item.function):
            seed(0)(item.function)  # this decorator changes the function in place


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """Attaches a key test's tally to its report, for summary.py."""
    report = yield
    case = case_of(item, KeyProperty) if call.when == "call" else None
    if case and case.tally:
        vars(report)["recon_key"] = tuple(case.tally)
    return report
