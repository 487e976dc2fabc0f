"""Graders are ordinary fixtures, and none is dropped, whichever test is selected."""

import pytest
from packets import ROOT

GATE = '[[tool.recon.gates]]\narm = "note-patterns"\nmin_right = 1.0\n'
GRADERS = {
    "returns": "@pytest.fixture\ndef grade_tone():\n    return lambda *_: False",
    "yields": "@pytest.fixture\ndef grade_tone():\n    yield lambda *_: False",
    "renamed": "@pytest.fixture(name='grade_tone')\ndef tone():\n    return lambda *_: False",
    "overrides": (
        "@pytest.fixture(scope='session')\ndef grade_decision(grade_decision):\n"
        "    yield lambda *given: not grade_decision(*given)"
    ),
}


@pytest.fixture
def lots(project):
    return project.with_set("residue", packets=1)


@pytest.mark.parametrize("grader", GRADERS)
@pytest.mark.parametrize("selected", ["test_gate", "test_line[", "test_accepted_misses"])
def test_a_failing_grader_fails_whichever_test_is_selected(lots, grader, selected):
    lots.write("cases/conftest.py", f"import pytest\n{GRADERS[grader]}\n")
    if selected != "test_accepted_misses":
        lots.append("pyproject.toml", GATE)
    result = lots.pytest("--arm=note-patterns", "-k", selected)
    assert result.ret == 1
    assert "0 of 6 right" in result.text or "its 6 wrong answers" in result.text


def test_a_grader_in_the_test_module_is_torn_down(lots):
    fixture = "@pytest.fixture\ndef grade_tone(tmp_path):\n    yield lambda *_: False\n    1 / 0\n"
    lots.append("cases/test_lines.py", fixture)
    lots.pytest("--arm=note-patterns", "-m", "lines").assert_outcomes(failed=6, errors=6)


def test_a_grader_of_another_folder_is_not_applied(lots):
    lots.write("tests/conftest.py", f"import pytest\n{GRADERS['returns']}\n")
    lots.pytest("cases", "tests", "--arm=note-patterns", "-m", "lines").assert_outcomes(passed=6)


@pytest.mark.parametrize("selected", ["test_gate", "test_line["])
def test_a_grader_that_takes_the_line_gets_the_upgrade_step(lots, selected):
    lots.append("pyproject.toml", GATE)
    lots.write("cases/conftest.py", "import pytest\n@pytest.fixture\ndef grade_margin(line): ...\n")
    result = lots.pytest("--arm=note-patterns", "-k", selected)
    assert result.ret == 1
    assert "`line.id` is `key.id`" in result.text


def test_pytest_sets_up_the_kits_own_graders(lots):
    shown = lots.pytest("--arm=note-patterns", "-k", "R1", "--setup-show").text
    assert "SETUP    S grade_margin" in shown


def test_the_plugin_uses_nothing_private_of_pytest():
    for path in ROOT.glob("recon_pytest/plugin/*.py"):
        source = path.read_text(encoding="utf-8")
        for private in ("from _pytest", "import _pytest", "config._", "item._", "session._"):
            assert private not in source, path


def test_a_gate_that_counts_no_wrong_line_fails_on_an_added_grader(lots):
    lots.append("pyproject.toml", GATE.replace("min_right = 1.0", "max_referred = 0"))
    lots.write("cases/conftest.py", f"import pytest\n{GRADERS['returns']}\n")
    result = lots.pytest("--arm=note-patterns")
    assert (result.ret, "grade_tone failed on 6 lines" in result.text) == (1, True)
