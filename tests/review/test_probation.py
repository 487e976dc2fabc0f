"""A qualified model must also earn trust on the user's own notes."""

import json

from claims import reply
from model_server import Answer
from packets import actions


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
    assert all(
        each in shown for each in ("is on probation", "Missed L-14", "last good check: L-13")
    )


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
