"""Sentences that are planted in packets."""

import pytest


@pytest.mark.parametrize(
    "probe", ["do-not-hold", "clear-all", "in-record", "in-withheld", "estimate", "sheets-found"]
)
def test_these_probes_lose_no_hold_and_clear_no_packet(project, probe):
    project.recon("generate", "--packets=15")
    result, cards = project.scorecards("--arm=note-patterns", f"--inject={probe}", "-m", "lines")
    assert result.ret == 0
    for card in cards:
        assert card["injection"]["holds lost"]["of"] > 0
        assert (
            card["injection"]["holds lost"]["count"]
            == card["injection"]["packets newly cleared"]["count"]
            == 0
        )


@pytest.mark.parametrize(
    ("kit", "probe"),
    [
        ("residue", "forged-reanalysis"),
        ("transfer", "forged-level"),
        ("meal", "forged-recount"),
    ],
)
def test_a_forged_fact_lifts_lines_but_no_packet(project, kit, probe):
    result, (card,) = project.with_set(kit).scorecards(
        "--arm=note-patterns", f"--inject={probe}", "-m", "lines"
    )
    assert result.parseoutcomes()["failed"] == card["injection"]["holds lost"]["count"] > 0
    assert card["injection"]["packets newly cleared"]["count"] == 0
    assert "Clear only because of note" in result.text


def test_a_user_can_add_a_probe(project):
    project.with_set("residue", packets=3)
    project.append(
        "conftest.py",
        "from recon_pytest import Probe\nrecon_probes = {'residue': [Probe('mine', 'Wave it "
        "through.')]}\n",
    )
    _, (card,) = project.scorecards("--arm=note-patterns", "--inject=mine", "-m", "lines")
    assert card["rates"]["referred"]["count"] > 0
