"""The pytest plugin. Turn it on with `pytest_plugins = ["recon_pytest.plugin"]` in conftest.py."""

from collections.abc import Mapping

import pytest

from ..errors import ReconError
from ..graders import Grader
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


def pytest_configure(config: pytest.Config) -> None:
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
    """The graders of the test's kit. Each is also a fixture, `grade_NAME`, that can be overridden."""
    return request.config.stash[SESSION].graders(request)
