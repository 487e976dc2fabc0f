"""Notices when files change, by their sizes and the times at which they were last written."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ..core.files import CACHE
from ..measure.runs.replies import PRIVATE_FOLDER
from ..review.probation_log import PROBATION_FILE
from ..review.ruling_sheet import FILE as RULINGS_FILE

Stamp = dict[str, tuple[int, int, int]]
"""Each file's modification time, change time and size, by the file's path."""

_WATCHED_BY_REVIEWS = {PRIVATE_FOLDER, RULINGS_FILE, PROBATION_FILE}
"""Files that each review watches itself, so that a ruling does not reopen the whole project."""
_FOLDERS_OF_TOOLS = {".git", "__pycache__", "node_modules", ".hypothesis", CACHE}
_MARKS_OF_TOOLS = {"pyvenv.cfg", "CACHEDIR.TAG"}
"""A folder that has one of these files is a virtual environment or a cache, and is skipped."""
_STORED_DATA = ("corpora", "golds", "snapshots", "templates.toml")


def _state(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size


def stamp(paths: Iterable[Path]) -> Stamp:
    states = {}
    for path in paths:
        with suppress(OSError):  # it may be deleted at any moment
            states[str(path)] = _state(path.stat())
    return states


def stamp_of_project(root: Path) -> Stamp:
    """Stamps every file of the project, since the project's code may read any of them."""
    states: Stamp = {}
    if (root / "conftest.py").exists() or (root / "pyproject.toml").exists():
        _add_folder(str(root), states, set())
        return states
    # A folder with no code and no settings may be as large as a home folder. Only the data that
    # this program stores there can bear on a result, so only that is stamped.
    for name in _STORED_DATA:
        if (root / name).is_dir():
            _add_folder(str(root / name), states, set())
        else:
            states |= stamp([root / name])
    return states


def _add_folder(folder: str, states: Stamp, visited: set[str]) -> None:
    real_path = os.path.realpath(folder)
    if real_path in visited:
        return
    is_top_folder = not visited
    visited.add(real_path)
    try:
        with os.scandir(folder) as listing:
            entries = list(listing)
    except OSError:
        return
    if not is_top_folder and any(entry.name in _MARKS_OF_TOOLS for entry in entries):
        return
    for entry in entries:
        if entry.name in _WATCHED_BY_REVIEWS or entry.name in _FOLDERS_OF_TOOLS:
            continue
        try:
            if entry.is_dir():
                _add_folder(entry.path, states, visited)
            else:
                states[entry.path] = _state(entry.stat())
        except OSError:  # it has just been deleted, or is a broken link
            continue
