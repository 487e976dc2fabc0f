"""Notices which of a project's files a user's function loads or reads, however it finds them."""

import os
import sys
import time
from functools import cache
from pathlib import Path
from typing import Any, Self

from ...core.arms.code import texts_in
from ..memos import PACKAGE

_NOT_ITS_OWN = ("cases", "corpora", "golds", "snapshots", "conftest.py", "pyproject.toml")
_READING = ("open", "os.listdir", "os.scandir", "sqlite3.connect")
CLOCK_TICK = 0.02
"""In seconds. A file's time may lag the clock by this much."""
_watching: list["UsedFiles"] = []


@cache
def _listen() -> None:
    """An audit hook cannot be removed, so there is one for the process."""

    def on_event(event: str, arguments: tuple[Any, ...]) -> None:
        if _watching and event in _READING and isinstance(arguments[0], str | os.PathLike):
            for each in _watching:
                each.read.add(Path(arguments[0]).absolute())

    sys.addaudithook(on_event)


class UsedFiles:
    def __init__(self, root: Path) -> None:
        self._root = root.absolute()
        self.read: set[Path] = set()
        self._started = time.time() - CLOCK_TICK

    def __enter__(self) -> Self:
        _listen()
        _watching.append(self)
        return self

    def __exit__(self, *_: object) -> None:
        _watching.remove(self)

    def paths(self, function: object) -> list[Path]:
        """With the loaded modules, and the files that it names and may have read earlier."""
        loaded = [
            getattr(each, "__dict__", {}).get("__file__") for each in list(sys.modules.values())
        ]
        modules = {
            Path(name) for name in loaded if name and not Path(name).name.startswith("test_")
        }
        named = {self._root / text for text in texts_in(function)}
        found = filter(
            self._is_the_projects, modules | self.read | set(filter(os.path.isfile, named))
        )
        # What changed as it ran is its own log or cache.
        return [path for path in found if path.exists() and path.stat().st_mtime < self._started]

    def _is_the_projects(self, path: Path) -> bool:
        if not path.is_relative_to(self._root) or path.is_relative_to(PACKAGE):
            return False
        parts = path.relative_to(self._root).parts
        is_hidden = any(
            part.startswith(".") or part in ("site-packages", "__pycache__") for part in parts
        )
        return bool(parts) and not is_hidden and parts[0] not in _NOT_ITS_OWN
