"""The plugin in a repository that has its own tests, settings and options."""

import shlex
import subprocess

import pytest

OWN_FILES = {
    "pyproject.toml": '[tool.pytest.ini_options]\ntestpaths = ["tests"]\npythonpath = ["src"]\n',
    "src/billing.py": "def decide(text):\n    return 'DISPUTE' if 'twice' in text else 'PAY'\n",
    "tests/conftest.py": """
def pytest_addoption(parser):
    parser.addoption("--model", default="theirs")
    parser.addoption("--live", action="store_true")
""",
    "tests/test_lines.py": """
def test_own(request, snapshot):
    assert request.config.getoption("--model") == snapshot
""",
    "tests/__snapshots__/test_lines.ambr": (
        "# serializer version: 1\n# name: test_own\n  'theirs'\n# ---\n"
    ),
    ".gitignore": "*.pyc",
}
JOB = """
[tool.recon.kits.bills]
prompt = "prompt.txt"
decisions = ["PAY", "DISPUTE"]
clear = "PAY"

[[tool.recon.gates]]
arm = "ours"
max_false_clears = 0
"""
ARM = """
from billing import decide
from recon_pytest import Arm, Floor, Answer

def ours(packet, allowance):
    return [Answer(id="verdict", decision=decide(packet.text))]

recon_arms = {"bills": [Arm("ours", Floor(ours))]}
"""


def files_in(project):
    return {path: path.read_bytes() for path in project.path.rglob("*") if path.is_file()}


@pytest.fixture
def repository(project):
    for path in files_in(project):
        path.unlink()
    for name, text in OWN_FILES.items():
        project.write(name, text)
    return project


@pytest.fixture
def with_a_gate(repository):
    repository.recon("init")
    repository.append("pyproject.toml", JOB)
    repository.write("prompt.txt", "Is it billed once?")
    repository.write("bills.csv", "text,label\nBilled once.,PAY\nBilled twice.,DISPUTE\n")
    repository.recon(
        "pack", "bills.csv", "--kit=bills", "--set=ours", "--text=text", "--label=label"
    )
    repository.append("conftest.py", ARM)
    return repository


def test_init_adds_a_few_files_and_its_advice_works(repository, monkeypatch):
    monkeypatch.setenv("PATH", "")
    before = files_in(repository)
    shown = repository.recon("init").stdout
    changed = {
        path for path, content in files_in(repository).items() if before.get(path) != content
    }
    assert len(changed) == 5
    assert all(path.name in shown for path in changed)
    assert repository.read(".gitignore").split()[:3] == ["*.pyc", ".env", "rulings.csv"]

    advice = shlex.split(shown.rpartition("Then run: ")[2])
    done = subprocess.run([*advice, "--live"], capture_output=True, text=True)
    assert (done.returncode, "= 1 passed in" in done.stdout) == (0, True)
    assert "is here already" in repository.recon("init").stdout


@pytest.mark.parametrize(
    ("name", "settings", "place"),
    [
        ("pytest.ini", "[pytest]\ntestpaths = src checks", "src/test_recon_lines.py"),
        ("pytest.ini", "[pytest]\ntestpaths = src tests", "tests/test_recon_lines.py"),
        ("pytest.ini", "[pytest]\npython_files = *_spec.py", "tests/recon_lines_spec.py"),
    ],
)
def test_its_tests_go_where_pytest_collects(repository, name, settings, place):
    repository.write(name, settings)
    repository.write("conftest.py", 'pytest_plugins = "pytester"')
    assert f"Added {place}" in repository.recon("init").stdout
    names = {}
    exec(repository.read("conftest.py"), names)
    assert names["pytest_plugins"] == ["pytester", "recon_pytest.plugin"]


def test_a_gate_on_its_own_set_passes_and_fails_under_plain_pytest(with_a_gate):
    result = with_a_gate.pytest()
    assert (result.ret, "bills/ours" in result.text, "residue" in result.text) == (0, True, False)
    with_a_gate.edit("src/billing.py", "'twice'", "'three times'")
    result = with_a_gate.pytest()
    assert (result.ret, "bills-ours-on-ours fails its gate" in result.text) == (1, True)


@pytest.mark.parametrize(
    ("old", "new", "options"),
    [
        ('["tests"]', '["tests/test_lines.py"]', ("-n", "2")),
        ("pythonpath", 'addopts = "-k test_own"\npythonpath', ()),
    ],
)
def test_plain_pytest_fails_if_it_cannot_judge_a_gate(with_a_gate, old, new, options):
    with_a_gate.edit("pyproject.toml", old, new)
    result = with_a_gate.pytest(*options)
    assert (result.ret, "1 gate of pyproject.toml went unjudged" in result.text) == (1, True)
    assert with_a_gate.pytest("tests/test_lines.py").ret == 0


def test_naming_an_arm_leaves_the_repositorys_own_tests_alone(with_a_gate):
    snapshot = "tests/__snapshots__/test_lines.ambr"
    result = with_a_gate.pytest("--arm=ours", "--snapshot-update", "--model=other")
    result.assert_outcomes(passed=3)
    assert with_a_gate.read(snapshot) == OWN_FILES[snapshot]


def test_a_taken_option_has_a_long_form(with_a_gate):
    result = with_a_gate.pytest("--plan", "--model=theirs", "--recon-model=gpt-6-luna")
    assert "2 calls to gpt-6-luna" in result.text
    assert "--model is your project's own option" in result.text


def test_a_shipped_set_is_graded_only_if_it_is_asked_for(project):
    assert 'put `shipped = ["KIT"]`' in project.pytest("--set=inbox").text
    project.append("pyproject.toml", '[tool.recon]\nshipped = ["meal"]\n')
    _, cards = project.scorecards("--run=note-model-large", "-k", "0001")
    assert [(card["kit"], card["set"]) for card in cards] == [("meal", "core")]
    assert not (project.path / "snapshots").exists()
