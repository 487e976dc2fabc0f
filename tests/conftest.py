"""Every test drives the product as a user does, in a project of its own."""

import csv
import gc
import importlib
import io
import json
import os
import pkgutil
import shutil
import signal
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout

import pytest
from model_server import ModelServer
from packets import ROOT

import recon_pytest
from recon_pytest import cli
from recon_pytest.core.calls import FAILED_CALLS

PLAIN_CONFTEST = (ROOT / "conftest.py").read_text(encoding="utf-8")
# pytester forgets each module that a run in this process imports, and some cannot load twice.
for module in pkgutil.walk_packages(recon_pytest.__path__, "recon_pytest."):
    if not module.name.endswith("__main__"):
        importlib.import_module(module.name)
for name in (
    "genai_prices",
    "python_calamine",
    "pypdfium2",
    "PIL.Image",
    "rich.progress",
    "httpcore",
    "httpcore2",
    "httpx2",
    "pathspec",
    "openpyxl",
    "clingo",
    "truststore",
    "opentelemetry.trace",
    "bs4",
):
    importlib.import_module(name)


def pytest_collection_finish():
    """Keeps the collector from walking every module and test, which took a quarter of the time."""
    gc.freeze()
    gc.set_threshold(50_000)


class Project:
    isolates_its_code = True

    def __init__(self, pytester):
        self.pytester, self.path = pytester, pytester.path
        shutil.copy(ROOT / "conftest.py", self.path)
        shutil.copytree(
            ROOT / "cases",
            self.path / "cases",
            ignore=shutil.ignore_patterns("__pycache__", "*properties*"),
        )
        self.write("pyproject.toml", '[tool.pytest.ini_options]\ntestpaths = ["cases"]\n')

    def with_set(self, kit, name="core", packets=None):
        """A shipped set, or its first few packets."""
        if packets:
            assert (
                self.recon("generate", kit, f"--set={name}", f"--packets={packets}").returncode == 0
            )
            return self
        shutil.copytree(ROOT / "corpora" / kit / name, self.path / "corpora" / kit / name)
        for file in (ROOT / "golds" / kit).glob(f"{name}.*"):
            self.write(f"golds/{kit}/{file.name}", file.read_text(encoding="utf-8"))
        return self

    def with_example(self, kit):
        return shutil.copytree(ROOT / "examples" / kit, self.path / "bundle")

    def read(self, name):
        return (self.path / name).read_text(encoding="utf-8")

    def write(self, name, text):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8", newline="")
        return path

    def append(self, name, text):
        self.write(name, self.read(name) + text)

    def edit(self, name, old, new):
        assert old in self.read(name)
        self.write(name, self.read(name).replace(old, new, 1))

    def pytest(self, *arguments):
        """In this process, unless the project's own code needs isolating or it starts workers."""
        has_own_code = self.read("conftest.py") != PLAIN_CONFTEST
        if "-n" in arguments or (has_own_code and self.isolates_its_code):
            result = self.pytester.runpytest_subprocess(*arguments, timeout=120)
        else:
            result = self.pytester.runpytest_inprocess(*arguments, "-p", "no:hypothesispytest")
        result.text = f"{result.stdout}\n{result.stderr}"
        return result

    def recon(self, *arguments):
        arguments = list(map(str, arguments))
        out, errors = io.StringIO(), io.StringIO()
        with redirect_stdout(out), redirect_stderr(errors), pytest.raises(SystemExit) as exited:
            cli.run(arguments)
        code = exited.value.code or 0
        return subprocess.CompletedProcess(arguments, code, out.getvalue(), errors.getvalue())

    def review(self, *arguments):
        done = self.recon("review", *arguments, "--format=json")
        assert (done.returncode, done.stderr if "--live" not in arguments else "") == (0, "")
        return [json.loads(row) for row in done.stdout.splitlines()]

    def review_bundle(self, files, *options):
        """Writes the files into the folder `bundle`, and gives every review, refused or not."""
        for name, text in files.items():
            self.write(f"bundle/{name}", text)
        done = self.recon("review", "bundle", *options, "--format=json")
        assert done.stdout, done.stderr
        return [json.loads(row) for row in done.stdout.splitlines()]

    def scorecards(self, *arguments):
        result = self.pytest(*arguments, "--scorecard=card.json")
        assert "Wrote card.json" in result.text
        return result, json.loads(self.read("card.json"))["scorecards"]

    def rule(self, **cells):
        """Fills in every open row of rulings.csv, and saves it as a European spreadsheet would."""
        text = self.read("rulings.csv").lstrip("\ufeff")
        rows = list(csv.DictReader(io.StringIO(text), delimiter=";" if text[6] == ";" else ","))
        writer = csv.DictWriter(out := io.StringIO(), rows[0], delimiter=";")
        writer.writeheader()
        writer.writerows(row if row["by"] else row | cells for row in rows)
        self.write("rulings.csv", out.getvalue())

    def replies(self):
        """Gives the stored answers of every run, without the calls that failed."""
        rows = []
        for path in sorted(self.path.glob("snapshots/runs/*/*/*/calls.jsonl")):
            rows += map(json.loads, path.read_bytes().splitlines())
        return [row for row in rows if "key" not in row and row["stop"] not in FAILED_CALLS]

    def start(self, *command):
        """A shell that started the tests in the background has had them ignore SIGINT."""
        return subprocess.Popen(
            [sys.executable, "-m", *command],
            cwd=self.path,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )


@pytest.fixture(autouse=True)
def no_real_provider(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("RECON_")]:
        monkeypatch.delenv(name)
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # it triples each start-up
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr("recon_pytest.buy.buyer.FIRST_WAIT", 0.002)


@pytest.fixture
def project(pytester, monkeypatch):
    for case in (ROOT / "cases").glob("*.py"):  # or a project's own copy could not be imported
        monkeypatch.delitem(sys.modules, case.stem, raising=False)
    return Project(pytester)


@pytest.fixture
def server(project, monkeypatch):
    with ModelServer(project.path) as running:
        monkeypatch.setenv("RECON_BASE_URL", running.url)
        monkeypatch.setenv("RECON_MODEL", "test-model")
        yield running


@pytest.fixture(scope="module")
def running_browser():
    from browser import chromium

    with chromium() as browser:
        yield browser


@pytest.fixture
def page(running_browser):
    with running_browser.new_context() as context:
        yield context.new_page()
