"""The pytest plugin. Turn it on with `pytest_plugins = ["recon_pytest.plugin"]` in conftest.py."""

import gc
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import pytest

from ..core.errors import ReconError
from ..core.graders import Grader
from .cases import Line
from .options import add_options, keep_to_one_process
from .session import SESSION, ReconSession

MARKERS = {
    "lines": "one packet line, answered by one arm",
    "labels": "the key gate: a property of an answer key",
    "properties": "Hypothesis properties of the generators, the gate and the rules",
}


def pytest_addoption(parser: pytest.Parser) -> None:
    add_options(parser)


@pytest.hookimpl(tryfirst=True)  # ahead of xdist, which turns -n into workers here
def pytest_cmdline_main(config: pytest.Config) -> None:
    keep_to_one_process(config)


def pytest_ignore_collect(collection_path: Path, config: pytest.Config) -> bool | None:
    """Under `-m lines`, importing Hypothesis only to deselect its tests would cost a third more."""
    marker, module = config.option.markexpr, collection_path.stem.removeprefix("test_")
    if marker in MARKERS and module in MARKERS and collection_path.suffix == ".py":
        source = collection_path.read_bytes()
        if f"mark.{module}".encode() in source and f"mark.{marker}".encode() not in source:
            return True
    return None


@pytest.hookimpl(tryfirst=True)  # ahead of Hypothesis, which loads its profile here
def pytest_configure(config: pytest.Config) -> None:
    config.add_cleanup(gc.unfreeze)  # added first, so it runs after pytest's closing collections
    if config.getoption("--hypothesis-profile", None) == "deep":
        from hypothesis import settings

        settings.register_profile("deep", max_examples=2000)
    for name, meaning in MARKERS.items():
        config.addinivalue_line("markers", f"{name}: {meaning}")
    try:
        session = config.stash[SESSION] = ReconSession(config)
    except ReconError as error:
        raise pytest.UsageError(str(error)) from None
    for plugin in session.plugins():
        config.pluginmanager.register(plugin)


@pytest.fixture
def graders(request: pytest.FixtureRequest) -> Mapping[str, Grader]:
    """The graders of the test's kit. Each is a fixture, `grade_NAME`, that can be overridden."""
    return request.config.stash[SESSION].graders(request)


@pytest.fixture
def line(request: pytest.FixtureRequest) -> Line:
    """One line of one packet, as one arm answered it."""
    # Its graders are looked up when it is checked, so that an override may itself ask for `line`.
    found: Line = request.param
    found.graders = partial(request.config.stash[SESSION].graders, request)
    return found
