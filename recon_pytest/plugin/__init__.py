"""The pytest plugin. Turn it on with `pytest_plugins = ["recon_pytest.plugin"]` in conftest.py.

Start with lines.py, which shows how a line is collected, graded and xfailed.
"""

import pytest

from ..core.errors import ReconError
from . import graders, judge, keys, laws, lines, whole_runs
from .narrowing import Narrowing
from .options import add_options, is_buying, keep_to_one_process, prepare_options
from .session import SESSION, ReconSession
from .summary import Summary

__all__ = ["prepare_options"]  # _recon_pytest_startup.py calls it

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
        plugins = _plugins(config)
    except ReconError as error:
        raise pytest.UsageError(str(error)) from None
    for plugin in plugins:
        config.pluginmanager.register(plugin)


def _plugins(config: pytest.Config) -> list[object]:
    """Starts the session, and gives the parts of the plugin that this process needs."""
    recon = ReconSession(config)
    config.stash[SESSION] = recon
    config.stash[judge.JUDGE] = judge.Judge(recon)
    plugins: list[object] = [lines, whole_runs, keys, laws, judge, Narrowing(recon)]
    plugins.append(graders.fixtures_for(recon.kits))
    is_an_xdist_worker = hasattr(config, "workerinput")
    if not is_an_xdist_worker:
        summary = Summary(recon)
        # This comes before the options are checked, so that a bad option leaves no old scorecard.
        summary.prepare_report_files()
        plugins.append(summary)
    recon.check_options()
    if is_buying(config):
        from .buying import Buying

        plugins.append(Buying(recon))
    return plugins
