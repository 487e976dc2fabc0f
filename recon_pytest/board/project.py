"""The project that the board serves. It is opened afresh whenever any of its files changes."""

import importlib
import sys
from contextlib import suppress
from pathlib import Path
from threading import Lock

from ..core.errors import ReconError
from ..measure.workspace import Workspace
from .watching import Stamp, stamp, stamp_of_project


class Project:
    """Holds the current Workspace. When that is replaced, the board's results are dropped too."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._lock = Lock()
        self._files: Stamp | None = stamp_of_project(workspace.root)
        """The stamp of the files that were last loaded, or None if the last loading failed."""
        self._outside_files = self._stamp_outside_files()
        self._paths_ever_seen = set(self._files)

    def refresh(self) -> None:
        """Reopens the project if a file has changed. Raises ReconError if it cannot be opened."""
        with self._lock:
            # The stamp is taken first, so an edit that is made during the loading is not missed.
            files = stamp_of_project(self.workspace.root)
            outside_files = stamp(map(Path, self._outside_files))
            if files == self._files and outside_files == self._outside_files:
                return
            self._files = None
            self._paths_ever_seen.update(files)
            self._forget_modules()
            try:
                self.workspace = Workspace.here()
            except ReconError:
                raise
            except Exception as error:  # it is the user's code, and may raise anything
                raise ReconError(f"the project's code cannot be loaded: {error!r}") from None
            self._files = files
            self._outside_files = self._stamp_outside_files()

    def _stamp_outside_files(self) -> Stamp:
        """Stamps the files that may lie outside the project, such as a prompt or a dataset."""
        root = self.workspace.root
        paths = []
        # Any text among a kit's settings may be the name of a file.
        for kit_settings in self.workspace.config.get("kits", {}).values():
            paths += [root / name for name in kit_settings.values() if isinstance(name, str)]
        with suppress(ReconError):  # the page that needs the set names what is wrong
            for packets in self.workspace.sets():
                paths += [path for path in packets.origins.paths() if ".." in path.parts]
        return stamp(paths)

    def _forget_modules(self) -> None:
        """Removes the project's modules from `sys.modules`, so that they are imported again."""
        for name, module in list(sys.modules.items()):
            file = getattr(module, "__dict__", {}).get("__file__")
            # The board's own code may lie inside the project's folder, and must stay loaded.
            is_the_boards = name.partition(".")[0] in ("recon_pytest", "__main__")
            if file in self._paths_ever_seen and not is_the_boards:
                del sys.modules[name]
        importlib.invalidate_caches()
