"""The steps that the plugin needs before pytest has parsed its command line.

A plugin that a conftest.py turns on is loaded too late for them. pytest loads this module in
every project, so it does not import the package, and it changes nothing unless the plugin is on.
"""

import sys
from collections.abc import Generator, Sequence
from importlib.machinery import ModuleSpec, PathFinder

import pytest


class WithoutRewriting:
    """Imports the package as Python would.

    pytest would otherwise compile all of it again, to rewrite its asserts, since it comes with
    this module. That takes seconds in each new environment.
    """

    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        return PathFinder.find_spec(name, path) if name.startswith("recon_pytest.") else None


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(
    early_config: pytest.Config, parser: pytest.Parser, args: list[str]
) -> Generator[None, None, None]:
    sys.meta_path.insert(0, WithoutRewriting)
    early_config.add_cleanup(lambda: sys.meta_path.remove(WithoutRewriting))
    yield
    plugin = early_config.pluginmanager.get_plugin("recon_pytest.plugin")
    if plugin and hasattr(plugin, "prepare_options"):
        plugin.prepare_options(early_config, parser, args)
