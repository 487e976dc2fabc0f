"""A qualified model must also earn trust on the user's own notes."""

import json
from random import Random

import pytest
from claims import reply
from model_server import Answer
from packets import actions

from recon_pytest import Note, Packet
from recon_pytest.review.probation import Check, Plan, Probation


def write(project, *lots):
    rows = (f"{lot},Pears,2026-03-04,Captan,1,3,Truck {lot[2:]} is at gate nine.\n" for lot in lots)
    project.write(
        "bundle/results.csv", "lot,commodity,sampled,analyte,result,limit,note\n" + "".join(rows)
    )


def day(project, *lots):
    write(project, *lots)
    return actions(project.review("bundle", "--live"))


def check(project, ruling):
    project.recon("notes", "bundle", "--arm=note-model")
    project.rule(ruling=ruling, by="QA")


def test_probation_is_served_and_starts_again_at_a_miss(project, server):
    project.with_set("residue", "inbox")
    assert project.recon("qualify", "residue", "--concurrency=16").returncode == 0
    server.behave = lambda call: Answer(json.dumps(reply([{"kind": "housekeeping"}])))
    assert day(project, "L-11", "L-12") == ["READ_NOTES"] * 2
    assert "at most 1.8%" in project.recon("trust", "residue").stdout

    project.append("pyproject.toml", "[tool.recon.probation]\nrun = 2\nshare = 0\n")
    assert project.pytest("--set=inbox", "--collect-only", "-q").ret == 0
    check(project, "confirm")
    assert day(project, "L-13") == ["RELEASE_LOT"]

    project.edit("pyproject.toml", "share = 0", "share = 1")
    assert day(project, "L-14") == ["READ_NOTES"]
    check(project, "hold")
    project.edit("pyproject.toml", "share = 1", "share = 0")
    assert day(project, "L-15") == ["READ_NOTES"]
    shown = project.recon("trust", "residue").stdout
    assert all(each in shown for each in ("is on probation", "Missed L-14", "not checked: L-13"))


@pytest.mark.parametrize("miss_rate", [0.001, 0.01, 0.03, 0.1, 0.5])
def test_wrong_clears_stay_within_the_printed_bound(project, miss_rate):
    project.write(".recon/draws", "seeded")
    rng, plan, checks, wrong, total = Random(7), Plan(), [], 0, 20_000
    probation = Probation(project.path, plan, checks)
    for number in range(total):
        is_missed = rng.random() < miss_rate
        packet = Packet(id=f"L-{number}", notes=[Note(number=1, text=str(number))])
        if probation.doubt(packet):
            checks = [
                *checks[-plan.run :],
                Check(packet.id, "", frozenset([packet.id]), is_missed or None),
            ]
            probation = Probation(project.path, plan, checks)
        else:
            wrong += is_missed
    noise = 3 * (plan.bound() / total) ** 0.5  # the bound is met exactly at the worst rate
    assert wrong / total <= plan.bound() + noise


def test_earlier_rulings_count_if_the_model_reads_them_blind(project, server):
    project.with_set("residue", "inbox").recon("qualify", "residue", "--concurrency=16")
    project.append("pyproject.toml", "[tool.recon.probation]\nrun = 2\nshare = 0\n")
    server.behave = lambda call: Answer(json.dumps(reply([{"kind": "housekeeping"}])))
    write(project, "L-11", "L-12")
    project.recon("notes", "bundle")
    project.rule(ruling="dismiss", by="QA")
    for _ in range(2):
        shown = project.recon("trust", "residue", "bundle", "--live").stdout
        assert "is spot-checked: 2 agreements in a row. 2 checked" in shown
    assert day(project, "L-11", "L-13") == ["RELEASE_LOT"] * 2
