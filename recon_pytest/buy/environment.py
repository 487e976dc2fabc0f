"""Lets an SDK be set up for a replay, on a machine that has no API key."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .store import ENVIRONMENT, Environment, read_environment

PLACEHOLDER = "no-key-is-needed-for-a-replay"


@contextmanager
def filled_in(variables: Environment) -> Iterator[None]:
    """Sets each of the variables that is missing, and afterwards removes it again.

    A variable whose value is None held an API key, which is never stored. It gets a placeholder.
    """
    added = {}
    for name, value in variables.items():
        if not os.environ.get(name):
            added[name] = value or PLACEHOLDER
    os.environ.update(added)
    try:
        yield
    finally:
        for name, value in added.items():
            if os.environ.get(name) == value:
                del os.environ[name]


def of_project(root: Path) -> Environment:
    """Gives the variables that the SDKs needed in all of a project's stored runs.

    They are for a client that is made on import, before any one run is chosen.
    """
    variables: Environment = {}
    for path in sorted(root.glob(f"snapshots/runs/*/*/*/{ENVIRONMENT}")):
        variables |= read_environment(path)
    if variables and (root / ".env").is_file():
        from dotenv import dotenv_values

        # Leave out what .env sets, since `load_dotenv` would not replace a placeholder.
        for name in dotenv_values(root / ".env", encoding="utf-8-sig"):
            variables.pop(name, None)
    return variables
