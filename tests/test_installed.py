"""The built wheel, away from the checkout, and what it ships."""

import subprocess
import sys
import zipfile

import pytest
from packets import ROOT

from recon_pytest.measure.grading.selection import Selection
from recon_pytest.measure.runs.run import Run
from recon_pytest.measure.runs.standing import standing_of
from recon_pytest.measure.workspace import Workspace


def test_a_wheel_makes_a_working_project(pytester, monkeypatch, tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path],
        cwd=ROOT,
        check=True,
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site := tmp_path / "site")
    monkeypatch.setenv("PYTHONPATH", str(site))
    where = subprocess.check_output(
        [sys.executable, "-c", "import recon_pytest as r; print(r.__file__)"], text=True
    )
    assert where.startswith(str(site))
    init = [sys.executable, "-m", "recon_pytest", "init", "demo"]
    assert [subprocess.run(init, check=False).returncode for _ in range(2)] == [0, 2]
    assert sum(path.is_file() for path in (pytester.path / "demo").rglob("*")) < 50
    monkeypatch.chdir("demo")
    assert {"residue", "transfer", "meal", "invoice", "certificate"} == {
        path.name for path in (pytester.path / "demo/examples").iterdir()
    }
    floor = pytester.runpytest_subprocess("-k", "residue", "--arm=release-gate")
    floor.stdout.fnmatch_lines(["*right*216 of 270*"])
    settings = pytester.path / "demo/pyproject.toml"
    settings.write_text(settings.read_text().replace('"transfer", "meal"', ""))  # which is quicker
    first = pytester.runpytest_subprocess()
    assert (first.ret, len(first.outlines) < 30) == (0, True)
    first.stdout.fnmatch_lines(["*what was checked*", "2 of 2 gates were met.", "*recon compare*"])
    assert pytester.runpytest_subprocess("--run=note-model-large", "-k", "RH-001").ret == 0


def test_an_unrelated_project_is_unaffected(pytester):
    pytester.makeconftest(
        "def pytest_addoption(parser):\n    parser.addoption('--live', action='store_true')"
    )
    pytester.makepyfile("import sys\ndef test_it():\n    assert 'recon_pytest' not in sys.modules")
    pytester.runpytest_subprocess("--live").assert_outcomes(passed=1)


@pytest.mark.parametrize(
    "manifest",
    sorted(ROOT.glob("snapshots/runs/*/*/*/manifest.json")),
    ids=lambda path: "-".join(path.parts[-4:-1]),
)
def test_no_shipped_run_is_stale(manifest):
    workspace, run = Workspace(ROOT), Run(manifest.parent)
    packets = workspace.existing_set(workspace.kit(run.manifest.kit), run.manifest.set)
    assert standing_of(Selection(workspace).of_run(packets, run)).changes == []
    assert run.state() == "complete"
