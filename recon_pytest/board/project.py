"""The project that the board serves, opened again whenever its code or templates change."""

import sys
from pathlib import Path
from threading import Lock

from ..core.errors import ReconError
from ..measure.workspace import TEMPLATES_FILE, Workspace
from .stamps import Stamp, stamp


class Project:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._lock = workspace, Lock()
        self._stamp = self._current_stamp()

    def _modules(self) -> dict[str, Path]:
        """Those that the project's conftest.py has imported from the project."""
        root, found = self._workspace.root, {}
        for name, module in list(sys.modules.items()):
            file = getattr(module, "__dict__", {}).get("__file__") or ""
            top = name.partition(".")[0]
            if top != "recon_pytest" and file.startswith(str(root / top)):
                found[name] = Path(file)
        return found

    def _current_stamp(self) -> Stamp:
        names = ("conftest.py", "cases/conftest.py", "pyproject.toml", TEMPLATES_FILE)
        return stamp([*(self._workspace.root / name for name in names), *self._modules().values()])

    def workspace(self) -> Workspace:
        """Raises ReconError for as long as the project cannot be opened."""
        with self._lock:
            if self._current_stamp() != self._stamp:
                for name in self._modules():
                    del sys.modules[name]
                self._stamp = []
                try:
                    self._workspace = Workspace.here()
                except Exception as error:  # it is the user's code, and may raise anything
                    raise ReconError(f"conftest.py cannot be loaded: {error!r}") from None
                self._stamp = self._current_stamp()
            return self._workspace
