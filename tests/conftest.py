"""Every test drives the product as a user does: in a project of its own, in a subprocess."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from model_server import ModelServer
from packets import ROOT


class Project:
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
        result = self.pytester.runpytest_subprocess(*arguments, timeout=120)
        result.text = f"{result.stdout}\n{result.stderr}"
        return result

    def start(self, *command):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen([sys.executable, "-m", *command], cwd=self.path, text=True, **pipes)

    def recon(self, *arguments):
        command = [sys.executable, "-m", "recon_pytest", *map(str, arguments)]
        return subprocess.run(
            command, cwd=self.path, capture_output=True, encoding="utf-8", timeout=120
        )

    def review(self, *arguments):
        done = self.recon("review", *arguments, "--format=json")
        assert (done.returncode, done.stderr if "--live" not in arguments else "") == (0, "")
        return [json.loads(row) for row in done.stdout.splitlines()]

    def scorecards(self, *arguments):
        result = self.pytest(*arguments, "--scorecard=card.json")
        assert "Wrote card.json" in result.text
        return result, json.loads(self.read("card.json"))["scorecards"]

    def replies(self):
        return sorted(self.path.glob("snapshots/runs/*/*/*/replies/*.json"))


@pytest.fixture(autouse=True)
def no_real_provider(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("RECON_")]:
        monkeypatch.delenv(name)
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # it triples each start-up
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


@pytest.fixture
def project(pytester):
    return Project(pytester)


@pytest.fixture
def server(project, monkeypatch):
    with ModelServer(project.path) as running:
        monkeypatch.setenv("RECON_BASE_URL", running.url)
        monkeypatch.setenv("RECON_MODEL", "test-model")
        yield running
