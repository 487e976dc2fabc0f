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
    """An import hook that keeps pytest from rewriting the asserts in `recon_pytest`.

    pytest rewrites every module of a distribution that has a plugin's entry point. Compiling the
    whole package again would take seconds in each new environment.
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
    with _api_keys_for_replay(early_config.rootpath, args):
        yield
    plugin = early_config.pluginmanager.get_plugin("recon_pytest.plugin")
    if plugin and hasattr(plugin, "prepare_options"):
        plugin.prepare_options(early_config, parser, args)


def _api_keys_for_replay(root: Path, args: list[str]) -> AbstractContextManager[None]:
    """Gives a context that sets the missing variables, such as API keys, that stored runs used.

    A conftest.py may make an SDK's client as it is imported. That fails without an API key, even
    though a replay sends nothing, so a placeholder is set.
    """
    has_sdk_calls = any(root.glob("snapshots/runs/*/*/*/environment.json"))
    is_live = "--live" in args or "--recon-live" in args
    if is_live or not has_sdk_calls:
        return nullcontext()
    from recon_pytest.buy import environment

    return environment.filled_in(environment.of_project(root))
