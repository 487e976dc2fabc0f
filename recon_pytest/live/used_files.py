"""Notices which of a project's files a user's function loads or reads, however it finds them."""

import os
import sys
from functools import cache
from pathlib import Path
from typing import Any, Self

from ..store.memos import PACKAGE

_NOT_ITS_OWN = ("cases", "corpora", "golds", "snapshots", "conftest.py", "pyproject.toml")
_WRITES = os.O_WRONLY | os.O_RDWR
_watching: list["UsedFiles"] = []


@cache
def _listen() -> None:
    """An audit hook cannot be removed, so there is one for the process."""

    def on_event(event: str, arguments: tuple[Any, ...]) -> None:
        if _watching and event == "open" and isinstance(arguments[0], str | os.PathLike):
            path, _, flags = arguments
            for each in _watching:
                (each.written if flags & _WRITES else each.read).add(Path(path).absolute())

    sys.addaudithook(on_event)


class UsedFiles:
    def __init__(self, root: Path) -> None:
        self._root = root.absolute()
        self.read: set[Path] = set()
        self.written: set[Path] = set()

    def __enter__(self) -> Self:
        _listen()
        _watching.append(self)
        return self

    def __exit__(self, *_: object) -> None:
        _watching.remove(self)

    def paths(self) -> list[Path]:
        """With every module of the project that is loaded. A file that it writes is its own log."""
        named = (
            getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values())
        )
        modules = {Path(name) for name in named if name and not Path(name).name.startswith("test_")}
        return list(filter(self._is_the_projects, (modules | self.read) - self.written))

    def _is_the_projects(self, path: Path) -> bool:
        if not path.is_relative_to(self._root) or path.is_relative_to(PACKAGE):
            return False
        parts = path.relative_to(self._root).parts
        is_hidden = any(
            part.startswith(".") or part in ("site-packages", "__pycache__") for part in parts
        )
        return bool(parts) and not is_hidden and parts[0] not in _NOT_ITS_OWN
