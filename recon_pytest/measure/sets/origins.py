"""The project's files that a set or a run was made from, so that an edit to one is noticed."""

import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path

from ...core import files
from ...core.calls import digest


def _digest(path: Path) -> str:
    """Of a folder, its files' names. A checkout may have turned line ends into CRLF."""
    if path.is_dir():
        names = sorted(
            each.name for each in path.iterdir() if not each.name.startswith((".", "__"))
        )
        return digest(repr(names))
    return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()[:16]


class Origins:
    def __init__(self, root: Path, file: Path) -> None:
        self._root, self.file = root, file

    def _recorded(self) -> dict[str, str]:
        with files.reading(self.file):
            stored = files.versioned(files.read_text(self.file)) if self.file.exists() else {}
            return dict(stored.get("files", {}))

    def paths(self) -> list[Path]:
        return [self._root / name for name in self._recorded()]

    def add(self, paths: Iterable[Path], *, anywhere: bool = False) -> None:
        """Takes only the project's own files, unless `anywhere`. Each is named from the project."""
        root = self._root.resolve()
        recorded = self._recorded()
        digests = dict(recorded)
        for path in map(Path.resolve, paths):
            if path.exists() and (anywhere or path.is_relative_to(root)):
                name = os.path.relpath(path, root) if path.drive == root.drive else path
                digests.setdefault(Path(name).as_posix(), _digest(path))
        if digests != recorded:
            stored = {"format": files.FORMAT, "files": digests}
            files.write_text(self.file, json.dumps(stored, indent=1, sort_keys=True) + "\n")

    def changed(self) -> list[str]:
        """One that is not there is no change, since private files are kept out of git."""
        there = (
            (name, then) for name, then in self._recorded().items() if (self._root / name).exists()
        )
        return [name for name, then in there if _digest(self._root / name) != then]
