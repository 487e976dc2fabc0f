"""What users have stored opens whole, is written whole, and stays bound to what was signed."""

import errno
import json
import os
import shutil

import httpx
import pytest
from browser import board
from claims import reply
from model_server import Answer
from packets import CLEAN, HEADER, ROOT, actions, decisions

NOTED = HEADER[:-1] + ",note\nL-1,Pears,2026-03-04,Captan,1,3,Pallets were restacked.\n"
STRICT_KIT = """
from dataclasses import replace
from recon_pytest.kits.residue.kit import KIT
recon_kits = [replace(KIT, rules=lambda lot, facts, allowance: KIT.rules(lot, facts, -5))]
"""
KEY = "golds/residue/mine.jsonl"


@pytest.fixture
def format_2(project):
    """A project as 3ff9eb2 wrote it."""
    shutil.copytree(ROOT / "tests/format2", project.path, dirs_exist_ok=True)
    shutil.copy(ROOT / "examples/invoice/conftest.py", project.path)
    (project.path / "private").rename(project.path / ".recon")
    return project


def test_rulings_of_format_2_are_in_force_until_their_rows_change(format_2):
    paths = ("lots", "students", "schools", "invoices")
    cleared = ["REQUEST_RETEST", "HOLD_LOT", "POST_AS_PROPOSED", "NO_FINDINGS", "PAY"]
    assert actions(format_2.review(*paths)) == cleared
    format_2.edit("lots/results.csv", "0.9", "0.8")
    assert actions(format_2.review("lots"))[0] == "READ_NOTES"


def test_a_set_and_replies_of_format_2_open(format_2):
    assert format_2.pytest("--set=mine", "--arm=release-gate").ret == 0
    format_2.recon("notes", "asked")
    assert "reanalysis result=Captan value=4.1" in format_2.read("rulings.csv").splitlines()[-1]
    (review,) = (format_2.path / ".recon/reviews").iterdir()
    with board(format_2) as url:
        page = httpx.get(f"{url}/review/packet?id={review.name}&n=1").text
    assert ">Hold</span></h1>" in page
    assert "an earlier prompt" in page


def sign(project, results, *options):
    project.write("lots/results.csv", results)
    project.write(
        "sheet.csv",
        project.recon("review", "lots", "--format=csv").stdout.replace("REFER", "RELEASE"),
    )
    return project.recon(
        "pack", "lots", "--set=mine", "--gold=sheet.csv", "--signed-by=QA", *options
    )


@pytest.mark.parametrize("arm", ["note-model", "model"])
@pytest.mark.parametrize("review_first", [True, False])
def test_a_reply_is_bought_once_for_a_review_and_a_set(project, server, arm, review_first):
    stated = reply([{"kind": "housekeeping"}]) | {"lines": [{"id": "R1", "decision": "RELEASE"}]}
    server.behave = lambda call: Answer(json.dumps(stated))
    sign(project, NOTED)
    steps = [
        lambda: project.review("lots", "--live", f"--arm={arm}"),
        lambda: project.pytest("--live", "--set=mine", f"--arm={arm}", "-m", "lines"),
    ]
    for step in steps if review_first else reversed(steps):
        step()
    assert (len(server.calls), len(project.replies())) == (1, 1)


def test_a_full_disk_leaves_the_set_and_its_key(project, monkeypatch):
    sign(project, CLEAN)
    before = project.read(KEY), project.read("corpora/residue/mine/L-1.txt")
    written = []

    def fsync(descriptor):
        written.append(descriptor)
        if os.fstat(descriptor).st_size and len(written) > 5:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    done = sign(project, CLEAN.replace(",1,3", ",2,3"), "--replace")
    assert (done.returncode, "No space" in done.stderr) == (2, True)
    assert (project.read(KEY), project.read("corpora/residue/mine/L-1.txt")) == before


@pytest.mark.parametrize("was_bound", [True, False])
def test_a_key_does_not_pass_to_a_replaced_packet(project, was_bound):
    sign(project, CLEAN)
    if not was_bound:
        rows = map(json.loads, project.read(KEY).splitlines())
        project.write(KEY, "\n".join(json.dumps(row | {"content": None}) for row in rows))
    project.edit("lots/results.csv", "Captan,1,3", "Captan,2,3")
    stale = project.recon(
        "pack", "lots", "--set=mine", "--gold=sheet.csv", "--signed-by=QA", "--replace"
    )
    assert "has changed since this sheet was made" in stale.stderr
    done = project.recon("pack", "lots", "--set=mine", "--replace")
    assert "L-1 changed [coverage] the packet has changed since its key was signed" in done.stdout
    assert project.pytest("--set=mine", "-m", "labels").ret == 1

    project.recon("settle", "residue", "mine", "L-1:changed")
    assert project.pytest("--set=mine", "-m", "labels").ret == 0
    project.edit("lots/results.csv", "Captan,2,3", "Captan,2.5,3")
    assert "L-1 changed" in project.recon("pack", "lots", "--set=mine", "--replace").stdout


def test_a_miss_outlives_its_packet(project, server):
    server.behave = lambda call: Answer(json.dumps(reply([{"kind": "housekeeping"}])))
    project.write("lots/results.csv", NOTED)
    project.recon("notes", "lots")
    project.rule(ruling="restate", amendment="concern", by="QA")
    project.recon("pack", "lots", "--set=mine", "--from-rulings")
    project.pytest("--live", "--set=mine", "--arm=note-model", "-m", "lines")
    sign(project, NOTED.replace("restacked", "wrapped"), "--replace")
    (review,) = project.review("lots", "--live")
    assert "it missed 1 lot" in review["notes"][0]["reason"]


@pytest.mark.parametrize("name", ["梨" * 36, "梨" * 200])
def test_a_long_id_keeps_its_reply(project, server, name):
    project.write("lots/results.csv", NOTED.replace("L-1", name))
    for _ in range(2):
        assert decisions(project.review("lots", "--live")[0]) == ["RELEASE"]
    assert len(server.calls) == 1


def test_the_key_gate_sees_a_change_in_a_replaced_kits_rules(project):
    sign(project, CLEAN)
    assert project.recon("sweep", "residue", "--set=mine").returncode == 0
    project.write("mykit.py", STRICT_KIT)
    project.append("conftest.py", "from mykit import *\n")
    assert "fails its gate" in project.recon("sweep", "residue", "--set=mine").stderr


def test_a_running_board_follows_the_projects_templates_and_arms(project):
    project.with_set("residue", packets=1)
    templates = project.write(
        "templates.toml", '[residue]\nhousekeeping = ["Pallets were restacked."]'
    )
    with board(project) as url:
        upload = httpx.post(f"{url}/review", files={"files": ("results.csv", NOTED)})
        queue = url + upload.headers["location"].replace("/first", "")
        assert ">Release<" in httpx.get(queue).text
        templates.unlink()
        assert ">Release<" not in httpx.get(queue).text
        arms = "recon_arms = {'residue': [Arm('fresh', like='note-patterns')]}"
        project.append("conftest.py", f"from recon_pytest import Arm\n{arms}")
        assert "fresh" in httpx.get(f"{url}/overview").text
