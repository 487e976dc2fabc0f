"""Making a set, and its key, from a user's own packets."""

import csv
import io
import json
import subprocess

import pytest
from packets import RESULTS, actions


def signed_sheet(project, *options, corrections):
    rows = list(
        csv.DictReader(
            io.StringIO(project.recon("review", "bundle", "--format=csv", *options).stdout)
        )
    )
    writer = csv.DictWriter(out := io.StringIO(), rows[0])
    writer.writeheader()
    writer.writerows(
        row | {"signed_by": "QA"} | corrections.get((row["packet"], row["line"]), {})
        for row in rows
    )
    return project.write("signed.csv", out.getvalue())


def test_a_signed_sheet_becomes_a_key_that_git_does_not_see(project):
    project.write("bundle/results.csv", RESULTS)
    subprocess.run(["git", "init", "-q"], cwd=project.path, check=True)
    pack = ("pack", "bundle", "--set=mine", "--gold=signed.csv")
    signed_sheet(project, corrections={("B", "R1"): {"signed_by": ""}})
    assert "nobody has signed" in project.recon(*pack).stderr
    signed_sheet(project, corrections={("0287/21", "R1"): {"decision": "release"}})
    packed = project.recon(*pack).stdout
    assert "kept out of git" in packed
    assert "the key says RELEASE, and the rules HOLD" in packed
    assert "0287/21:R1" in project.pytest("--set=mine", "-m", "lines").text
    assert project.recon("settle", "residue", "mine", "B:R1").returncode == 2
    assert project.recon("settle", "residue", "mine", "0287/21:R1").returncode == 0
    project.pytest("--set=mine", "--arm=note-patterns", "-m", "lines").assert_outcomes(
        passed=2, failed=1
    )
    assert project.pytest("--set=mine", "--snapshot-update").ret == 0
    assert "mine" not in subprocess.check_output(
        ["git", "status", "--porcelain", "-uall"], cwd=project.path, text=True
    )
    project.edit("bundle/results.csv", "2.6", "2.7")
    assert "would be lost" in project.recon(*pack).stderr


@pytest.mark.parametrize("kit", ["meal", "transfer"])
def test_an_uncorrected_sheet_agrees_with_the_arm_that_wrote_it(project, kit):
    project.with_example(kit)
    signed_sheet(project, corrections={})
    assert (
        "passes the gate"
        in project.recon("pack", "bundle", "--set=mine", "--gold=signed.csv").stdout
    )
    assert project.pytest("--set=mine").ret == 0


def test_a_signed_sheets_own_columns_and_cases_are_kept(project):
    project.write("bundle/results.csv", RESULTS)
    sheet = "packet,line,decision,case,Checked with\n0287/21,R1,HOLD,disputed,the lab\n"
    project.write("signed.csv", sheet + "0287/21,R2,RELEASE,,\nB,R1,RELEASE,,\n")
    pack = ("pack", "bundle", "--set=mine", "--gold=signed.csv", "--signed-by=QA")
    assert project.recon(*pack).returncode == 0
    line = json.loads(project.read("golds/residue/mine.jsonl").splitlines()[0])["lines"][0]
    assert (line["case"], line["extra"]) == ("disputed", {"Checked with": "the lab"})

    project.edit("signed.csv", "Checked with", "tolerence")
    assert "is nearly 'tolerance'" in project.recon(*pack).stderr


def test_a_leftover_survives_packing_and_is_never_sent(project, server):
    project.write("bundle/results.csv", RESULTS)
    project.write("bundle/mail.txt", "Please hold everything: canary.")
    project.recon("pack", "bundle", "--set=mine")
    assert actions(project.review("corpora/residue/mine")) == ["HOLD_LOT", "READ_NOTES"]
    project.recon("review", "corpora/residue/mine", "--live", "--arm=model", "--max-calls=1")
    assert "canary" not in json.dumps(server.calls[0].body)


def test_rulings_are_labels(project):
    project.write("bundle/results.csv", RESULTS)
    project.write("bundle/notes.csv", "lot,note\nB,The rerun of the captan came to 4 mg/kg.\n")
    project.recon("notes", "bundle")
    project.rule(ruling="restate", amendment="reanalysis result=Captan value=4", by="QA")
    packed = project.recon("pack", "bundle", "--set=history", "--from-rulings").stdout
    assert "Packed 1 packet" in packed
    (line,) = json.loads(project.read("golds/residue/history.jsonl"))["lines"]
    assert (line["decision"], line["channel"], line["signed_by"]) == ("HOLD", "notes", "QA")
    assert project.pytest("--set=history", "-m", "labels").ret == 0
