"""A function with a `version`: its answers are stored, until a file of the project changes."""

import pytest
from packets import CLEAN, actions

ARM = """
from pathlib import Path
from recon_pytest import Arm

def decide(packet):
    decision = Path("data/decision.txt").read_text()
    return [{"id": line, "decision": decision} for line in packet.line_ids()]

recon_arms = {"residue": [Arm("mine", decide, version="1")]}
"""
GATE = '[[tool.recon.gates]]\narm = "mine"\nmax_false_clears = 0\n'


@pytest.fixture
def stored(project):
    project.isolates_its_code = False
    project.with_set("residue", packets=3).append("conftest.py", ARM)
    project.append("pyproject.toml", GATE)
    project.write("data/decision.txt", "HOLD")
    project.write("notes.md", "Notes")
    project.write(".gitignore", "*.log")
    return project


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("data/decision.txt", "data/decision.txt changed"),
        ("data/.hidden.yaml", "data/.hidden.yaml is new"),
        ("notes.md", "notes.md changed"),
    ],
)
def test_any_file_of_the_project_makes_it_stale(stored, name, shown):
    assert stored.pytest("--live", "--arm=mine").ret == 0
    stored.write(name, "RELEASE")
    result = stored.pytest()
    assert (result.ret, shown in result.text) == (1, True)


def test_ignored_files_gates_and_reports_do_not(stored):
    stored.pytest("--live", "--arm=mine", "--scorecard=card.md", "--junitxml=out.xml")
    stored.write("debug.log", "")
    stored.append("pyproject.toml", "max_referred = 0.5\n")
    assert stored.pytest("--arm=mine", "--scorecard=other.html").ret == stored.pytest().ret == 0


def test_depends_narrows_that_to_some_files_and_the_function(stored):
    stored.edit("conftest.py", 'version="1"', 'version="1", depends=["dta/*"]')
    assert "matches no file" in stored.pytest("--live", "--arm=mine").text
    stored.edit("conftest.py", "dta/*", "data/*")
    stored.pytest("--live", "--arm=mine")
    stored.write("notes.md", "Other notes")
    assert stored.pytest().ret == 0
    stored.write("data/new.txt", "")
    assert "data/new.txt is new" in stored.pytest().text
    (stored.path / "data/new.txt").unlink()
    stored.edit("conftest.py", ".read_text()", ".read_text().lower()")
    assert "its code" in stored.pytest().text


@pytest.mark.parametrize("version", ['version="1", depends=["notes.md"]', "version=None"])
def test_a_review_always_runs_the_function(stored, version):
    stored.edit("conftest.py", 'version="1"', version)
    stored.write("lots/results.csv", CLEAN)
    stored.write("data/decision.txt", "RELEASE")
    assert actions(stored.review("lots", "--live", "--arm=mine")) == ["RELEASE_LOT"] * 2
    stored.write("data/decision.txt", "HOLD")
    assert actions(stored.review("lots", "--live", "--arm=mine")) == ["HOLD_LOT"] * 2


def test_a_stale_arm_fails_once_and_the_others_are_still_graded(stored):
    stored.pytest("--live", "--arm=mine")
    stored.write("notes.md", "Other notes")
    result = stored.pytest("--arm=mine", "--arm=note-patterns", "-m", "lines")
    result.assert_outcomes(errors=1, skipped=17, passed=18)
