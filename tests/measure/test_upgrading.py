"""Projects that each earlier release really made, with runs that it really bought."""

import csv
import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from model_server import Answer
from packets import ROOT

PIPELINE = """
import pytest
from pydantic import BaseModel, Field
from recon_pytest import Arm

class Opinion(BaseModel):
    "The release that bought these calls sent neither this nor the bound."
    doubt: int = Field(ge=0)

def asks(packet, ask):
    opinion = ask("How doubtful is it?", packet.text, model="small", schema=Opinion)
    decision = "HOLD" if opinion.doubt else "RELEASE"
    return [{"id": line, "decision": decision} for line in packet.line_ids()]

def holds(packet):
    return [{"id": line, "decision": "HOLD"} for line in packet.line_ids()]

@pytest.fixture
def grade_tone(ask):
    return lambda answer, key, packet: ask("Is it polite?", key.id, model="judge") != "no"

recon_arms = {"residue": [Arm("asks", asks), Arm("holds", holds)]}
"""


class Release:
    """An earlier commit of this repository, run in the test's project."""

    def __init__(self, commit, folder):
        done = subprocess.run(["git", "archive", commit], cwd=ROOT, capture_output=True)
        if done.returncode:
            pytest.skip(f"this checkout lacks the commit {commit}")
        with tarfile.open(fileobj=io.BytesIO(done.stdout)) as archive:
            archive.extractall(folder, filter="data")
        self.folder = folder

    def run(self, *command):
        environment = os.environ | {"PYTHONPATH": str(self.folder)}
        command = [sys.executable, "-m", *command]
        return subprocess.run(command, env=environment, capture_output=True, text=True).stdout


@pytest.fixture
def made_by(project, tmp_path):
    def make(commit):
        for path in project.path.iterdir():
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        release = Release(commit, tmp_path / commit)
        release.run("recon_pytest", "init", ".")
        return release

    project.isolates_its_code = False
    return make


def rights(project, *arguments):
    project.pytest(*arguments, "-m", "lines", "--scorecard=card.json")
    (card,) = json.loads(project.read("card.json"))["scorecards"]
    return card["rates"]["right"]["count"], card["rates"]["right"]["of"]


def pack_a_transfer_set(project, release):
    sheet = release.run("recon_pytest", "review", "examples/transfer", "--format=csv")
    rows = list(csv.DictReader(io.StringIO(sheet.lstrip("\ufeff"))))
    with (project.path / "sheet.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    signed = ("--set=mine", "--gold=sheet.csv", "--signed-by=QA")
    assert "Packed" in release.run("recon_pytest", "pack", "examples/transfer", *signed)


@pytest.mark.parametrize("commit", ["580c291", "3ff9eb2", "e96db99"])
def test_a_project_opens_whole_after_an_update(project, server, made_by, commit):
    release = made_by(commit)
    buy = ("--live", "--arm=model", "--run=ours", "-k", "RH-0001 or RH-0002")
    assert "12 passed" in release.run("pytest", "cases/test_lines.py", *buy)
    if commit == "3ff9eb2":
        pack_a_transfer_set(project, release)
    project.append("cases/test_labels.py", "# our own\n")
    assert rights(project, "--run=ours") == (12, 12)  # even before the update

    shown = project.recon("init", "--update").stdout
    assert "Removed the copy of set residue/core" in shown
    assert project.read("cases/test_labels.py").endswith("# our own\n")
    assert project.read("cases/test_lines.py") == (ROOT / "cases/test_lines.py").read_text()
    assert sum(path.is_file() for path in project.path.glob("[cgs]*/**/*")) < 120
    assert rights(project, "--run=ours") == (12, 12)
    verdict = project.recon("compare", "--kit=transfer").stdout
    assert "Worth paying for: note-model-large" in verdict
    if commit == "580c291":  # it no longer ships, so the project has the only one
        assert project.pytest("--run=note-model-1.7b", "-k", "residue").ret == 0
    if commit == "3ff9eb2":
        assert "Set applied_units to 0" in shown
        assert project.pytest("--set=mine").ret == 0
    assert "Removed" not in project.recon("init", "--update").stdout
    assert len(server.calls) == 2


def test_the_calls_of_a_pipeline_and_a_judge_replay_and_survive_an_interruption(
    project, server, made_by, monkeypatch
):
    release = made_by("e96db99")
    project.append("conftest.py", PIPELINE)
    server.behave = lambda call: Answer('{"doubt": 1}')
    for arm in ("asks", "holds"):
        release.run("pytest", "--live", f"--arm={arm}", f"--run=old-{arm}", "-k", "RH-0001")
    calls = len(server.calls)
    assert calls == 1 + 6

    really_unlink = Path.unlink

    def interrupted(path, **options):
        if path.parent.name == "_judges" and len(list(path.parent.glob("*.json"))) == 3:
            raise OSError("it was interrupted")
        really_unlink(path, **options)

    with monkeypatch.context() as patched:
        patched.setattr(Path, "unlink", interrupted)
        assert project.recon("init", "--update").returncode == 2
    assert project.recon("init", "--update").returncode == 0
    assert len(project.read("snapshots/runs/residue/core/_judges/calls.jsonl").splitlines()) == 6

    for arguments in ("--arm=asks", "--run=old-asks", "--arm=holds", "--run=old-holds"):
        _, (card,) = project.scorecards(arguments, "-m", "lines")
        assert (card["by_grader"]["tone"]["count"], card["by_grader"]["decision"]["count"]) == (
            6,
            4,
        )
    assert len(server.calls) == calls


def test_an_update_keeps_a_set_that_was_edited(project, made_by):
    made_by("3ff9eb2")
    project.edit("corpora/residue/core/RH-0002.txt", "Ashcombe", "Ashford")
    assert "Kept set residue/core and its runs" in project.recon("init", "--update").stdout
    assert "Ashford" in project.read("corpora/residue/core/RH-0002.txt")
    assert not (project.path / "corpora/meal").exists()
