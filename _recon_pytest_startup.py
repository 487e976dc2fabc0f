"""The steps that the plugin needs before pytest has parsed its command line.

A plugin that a conftest.py turns on is loaded too late for them. pytest loads this module in
every project, so it imports the package only in one that uses it, and changes nothing elsewhere.
"""

import sys
from collections.abc import Generator, Sequence
from contextlib import AbstractContextManager, nullcontext
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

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
    with _keys_for_replay(early_config.rootpath, args):
        yield
    plugin = early_config.pluginmanager.get_plugin("recon_pytest.plugin")
    if plugin and hasattr(plugin, "prepare_options"):
        plugin.prepare_options(early_config, parser, args)


def _keys_for_replay(root: Path, args: list[str]) -> AbstractContextManager[None]:
    """A conftest.py may make an SDK's client as it is imported, and that needs some key."""
    has_sdk_calls = any(root.glob("snapshots/runs/*/*/*/environment.json"))
    if not has_sdk_calls or "--live" in args or "--recon-live" in args:
        return nullcontext()
    from recon_pytest.buy import environment

    return environment.filled_in(environment.of_project(root))
