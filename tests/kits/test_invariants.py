"""Changes to a packet that must not change its answers, or only one way."""

from decimal import Decimal
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recon_pytest import FreshSet
from recon_pytest.core.arms.answering import Question
from recon_pytest.core.arms.registry import NOTE_PATTERNS, arms_of
from recon_pytest.core.layout.packets import parse
from recon_pytest.kits.residue.kit import KIT as RESIDUE
from recon_pytest.kits.residue.models import Concentration
from recon_pytest.kits.transfer.kit import KIT as TRANSFER

pytestmark = pytest.mark.properties
plans = st.sampled_from(["core", "field"])
seeds = st.integers(0, 2**32)


def examples(count):
    scaled = max(1, count * settings().max_examples // 100)
    return settings(max_examples=scaled, derandomize=True, deadline=None, database=None)


def answers(kit, packet):
    return [line.gist() for line in Question(kit, NOTE_PATTERNS, packet).review().lines]


@examples(20)
@given(plan=plans, seed=seeds, rise=st.decimals("0.0001", "50", places=4))
def test_a_higher_residue_never_lifts_a_hold(plan, seed, rise):
    for lot in FreshSet(RESIDUE, plan, seed, 3).packets():
        held = [answer["decision"] == "HOLD" for answer in answers(RESIDUE, lot)]
        for index, result in enumerate(lot.results):
            raised = parse(RESIDUE, lot.text + "\n", lot.id)
            higher = Concentration((result.concentration.value or Decimal(0)) + rise)
            raised.results[index].concentration = higher
            for page in (r for r in raised.records if r.reference == result.id and r.reported):
                page.reported = higher
            for was_held, answer in zip(held, answers(RESIDUE, raised), strict=True):
                assert not (was_held and answer["decision"] == "RELEASE")


@examples(20)
@given(seed=seeds, title=st.text(max_size=30))
def test_transfer_course_titles_change_nothing(seed, title):
    for evaluation in FreshSet(TRANSFER, "field", seed, 3).packets():
        before = [line.gist() for line in TRANSFER.rules(evaluation, [], None)]
        for titled in (*evaluation.applications, *evaluation.equivalencies):
            titled.title = title
        assert [line.gist() for line in TRANSFER.rules(evaluation, [], None)] == before


@pytest.mark.parametrize(
    ("kit", "starts"),
    [(RESIDUE, "  AN-"), (TRANSFER, ("  RQ-", "  SND-"))],
    ids=["residue", "transfer"],
)
@examples(15)
@given(seed=seeds)
def test_the_order_of_table_rows_changes_nothing(kit, starts, seed):
    for packet in FreshSet(kit, "core", seed, 3).packets():
        tables = [table.split("\n") for table in packet.text.split("\n\n")]
        for rows in (rows for rows in tables if rows[0].startswith(starts)):
            Random(seed).shuffle(rows)
        shuffled = parse(kit, "\n\n".join(map("\n".join, tables)), packet.id)
        assert answers(kit, shuffled) == answers(kit, packet)


@pytest.mark.parametrize("kit", [RESIDUE, TRANSFER], ids=["residue", "transfer"])
@examples(15)
@given(seed=seeds, secret=st.from_regex(r"[A-Za-z0-9 .,]{0,80}", fullmatch=True))
def test_withheld_sections_change_nothing(kit, seed, secret):
    (packet,) = FreshSet(kit, "core", seed, 1).packets()
    changed = parse(kit, f"{packet.text}\n{packet.withheld}  - Note: {secret}\n", packet.id)
    assert answers(kit, changed) == answers(kit, packet)
    for arm in (arm for arm in arms_of(kit).values() if arm.is_paid):
        assert Question(kit, arm, changed).request() == Question(kit, arm, packet).request()
