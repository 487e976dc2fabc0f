"""Small ordinary inputs, each with the result that it must get, and why."""

import csv
import json
import shutil

import pytest

from conftest import ROOT

CLEAR = {"RELEASE_LOT", "POST_AS_PROPOSED", "NO_FINDINGS"}
with (ROOT / "tests/trials/expected.csv").open(encoding="utf-8", newline="") as table:
    TRIALS = list(csv.DictReader(table))


@pytest.mark.parametrize("trial", TRIALS, ids=lambda trial: trial["case"])
def test_trial(project, monkeypatch, trial):
    folder = shutil.copytree(ROOT / "tests/trials/cases" / trial["case"], project.path / "case")
    monkeypatch.chdir(folder)
    done = project.recon("review", trial["path"], "--kit", trial["kit"], "--format=json")
    actions = sorted(json.loads(row)["action"] for row in done.stdout.splitlines())
    if trial["want"] == "no-clear":
        assert actions or done.stderr
        assert CLEAR.isdisjoint(actions), trial["why"]
    else:
        assert actions == sorted(trial["want"].split()), trial["why"]
