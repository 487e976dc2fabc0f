"""The laws of reading hold, and generator, gate and rules agree on sets that are not stored.

The same examples are drawn every time. `--hypothesis-seed=N` draws others, and
`--hypothesis-profile=deep` tries 20 times as many.
"""

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from recon_pytest import FreshSet

pytestmark = pytest.mark.properties

plans = st.sampled_from(["core", "field"])
seeds = st.integers(0, 2**32 - 1)


def examples(count):
    """Each generates a whole set, so a test draws this many where Hypothesis would draw 100."""
    return settings(max_examples=max(1, count * settings().max_examples // 100), deadline=None)


def test_law(law):
    """Its bundles are drawn from the kit's declared tables."""
    law.check()


def wrong_lines(fresh):
    return [outcome for outcome in fresh.outcomes(told_the_facts=True) if not outcome.right]


@examples(6)
@given(plan=plans, seed=seeds, size=st.integers(1, 110))
def test_generator_gate_and_engine_agree(generated_kit, plan, seed, size):
    fresh = FreshSet(generated_kit, plan, seed, size)
    assert fresh.violations() == []
    assert wrong_lines(fresh) == []


@examples(3)
@given(size=st.integers(1, 308), defect=st.sampled_from(FreshSet.DEFECTS), seed=seeds)
def test_gate_and_checks_agree_on_inbox(generated_kit, size, defect, seed):
    """Its notes were written once, so its seed is fixed, and its size and defects vary."""
    if "inbox" not in generated_kit.generator().plans:
        pytest.skip("the kit has no inbox plan")
    fresh = FreshSet(generated_kit, "inbox", 2026, size)
    assert fresh.violations() == []
    assert wrong_lines(fresh) == []
    assert not [o for o in fresh.outcomes(told_the_facts=False) if "clear" in (o.harm or "")]
    convicted = fresh.convicts(defect, seed)
    assume(convicted is not None)
    assert convicted


@examples(6)
@given(plan=plans, seed=seeds)
def test_note_patterns_never_clears_wrongly(generated_kit, plan, seed):
    for outcome in FreshSet(generated_kit, plan, seed, 25).outcomes(told_the_facts=False):
        assert outcome.right or plan == "field"
        assert outcome.harm in (None, "false hold")


@pytest.mark.parametrize("defect", FreshSet.DEFECTS)
@examples(3)
@given(plan=plans, seed=seeds)
def test_a_seeded_defect_is_convicted(generated_kit, defect, plan, seed):
    fresh = FreshSet(generated_kit, plan, seed, 12)
    convicted = fresh.convicts(defect, seed)
    assume(convicted is not None)
    assert convicted
    assert fresh.violations() == []
