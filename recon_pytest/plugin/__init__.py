"""The pytest plugin. Turn it on with `pytest_plugins = ["recon_pytest.plugin"]` in conftest.py."""

import pytest

from ..core.errors import ReconError
from . import fixtures, garbage, seeds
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


@pytest.hookimpl(tryfirst=True)  # ahead of Hypothesis, which loads its profile here
def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("--hypothesis-profile", None) == "deep":
        from hypothesis import settings

        settings.register_profile("deep", max_examples=2000)
    for name, meaning in MARKERS.items():
        config.addinivalue_line("markers", f"{name}: {meaning}")
    try:
        session = config.stash[SESSION] = ReconSession(config)
    except ReconError as error:
        raise pytest.UsageError(str(error)) from None
    grader_fixtures = fixtures.for_graders(session.workspace.kits())
    for plugin in (fixtures, grader_fixtures, garbage, seeds, *session.plugins()):
        config.pluginmanager.register(plugin)
