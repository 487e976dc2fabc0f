"""The laws of reading hold, and generator, gate and rules agree on sets that are not stored.

`--hypothesis-profile=deep` tries 20 times as many.
"""

import pytest

from recon_pytest import FreshSet

pytestmark = pytest.mark.properties
PLANS = ["core", "field"]
SEEDS = range(2**32)


def for_all(check, examples, **values):
    """Has Hypothesis draw each argument of `check` from its list or range."""
    # Imported here, since merely collecting this file would otherwise slow grading by a tenth.
    from hypothesis import given, settings, strategies

    drawn = {
        name: strategies.integers(each[0], each[-1])
        if isinstance(each, range)
        else strategies.sampled_from(each)
        for name, each in values.items()
    }
    scaled = max(1, examples * settings().max_examples // 100)
    seeded = settings(max_examples=scaled, derandomize=True, deadline=None, database=None)
    seeded(given(**drawn)(check))()


def test_law(law):
    """Its bundles are drawn from the kit's declared tables."""
    law.check()


def wrong_lines(fresh):
    return [outcome for outcome in fresh.outcomes(told_the_facts=True) if not outcome.right]


def test_generator_gate_and_engine_agree(generated_kit):
    def check(plan, seed, size):
        fresh = FreshSet(generated_kit, plan, seed, size)
        assert fresh.violations() == []
        assert wrong_lines(fresh) == []

    for_all(check, 6, plan=PLANS, seed=SEEDS, size=range(1, 111))


def test_gate_and_checks_agree_on_inbox(generated_kit):
    """Its notes were written once, so its seed is fixed, and its size and defects vary."""
    if "inbox" not in generated_kit.generator().plans:
        pytest.skip("the kit has no inbox plan")

    def check(size, defect, seed):
        fresh = FreshSet(generated_kit, "inbox", 2026, size)
        assert fresh.violations() == []
        assert wrong_lines(fresh) == []
        assert not [o for o in fresh.outcomes(told_the_facts=False) if "clear" in (o.harm or "")]
        assert fresh.convicts(defect, seed) is not False

    for_all(check, 3, size=range(1, 309), defect=FreshSet.DEFECTS, seed=SEEDS)


def test_note_patterns_never_clears_wrongly(generated_kit):
    def check(plan, seed):
        for outcome in FreshSet(generated_kit, plan, seed, 25).outcomes(told_the_facts=False):
            assert outcome.right or plan == "field"
            assert outcome.harm in (None, "false hold")

    for_all(check, 6, plan=PLANS, seed=SEEDS)


@pytest.mark.parametrize("defect", FreshSet.DEFECTS)
def test_a_seeded_defect_is_convicted(generated_kit, defect):
    from hypothesis import assume

    def check(plan, seed):
        fresh = FreshSet(generated_kit, plan, seed, 12)
        convicted = fresh.convicts(defect, seed)
        assume(convicted is not None)
        assert convicted
        assert fresh.violations() == []

    for_all(check, 3, plan=PLANS, seed=SEEDS)
