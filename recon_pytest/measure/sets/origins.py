"""The files that a set was packed from, so that an edit to one is noticed."""

import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path

from ...core import files


def _digest(path: Path) -> str:
    # A checkout may have turned line ends into CRLF.
    return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()[:16]


class Origins:
    """The record of a set's source files, with the digest that each had when it was packed."""

    def __init__(self, root: Path, file: Path) -> None:
        self._root = root
        self.file = file
        self._packed_here = root / files.CACHE / f"{file.parent.name}.{file.name}.packed-here"
        """A marker file, which exists only in the checkout in which the set was packed."""

    def _recorded(self) -> dict[str, str]:
        if not self.file.exists():
            return {}
        with files.reading(self.file):
            return dict(files.versioned(files.read_text(self.file)).get("files", {}))

    def paths(self) -> list[Path]:
        return [self._root / name for name in self._recorded()]

    def record(self, paths: Iterable[Path]) -> None:
        """Replaces the record. Each file is named by its path from the project."""
        root = self._root.resolve()
        digests = {}
        for path in map(Path.resolve, paths):
            # On Windows, there is no relative path to a file on another drive.
            name = os.path.relpath(path, root) if path.drive == root.drive else path
            digests[Path(name).as_posix()] = _digest(path)
        if not digests:
            self.file.unlink(missing_ok=True)
            return
        stored = {"format": files.FORMAT, "files": digests}
        files.write_text(self.file, json.dumps(stored, indent=1, sort_keys=True) + "\n")
        files.write_to_cache(self._packed_here, "")

    def changed(self) -> list[str]:
        """Names each file that differs, or that has been moved or deleted.

        In another checkout a missing file is no change, since a dataset is often kept out of git.
        """
        names = []
        for name, when_packed in self._recorded().items():
            path = self._root / name
            if path.is_file():
                if _digest(path) != when_packed:
                    names.append(name)
            elif self._packed_here.exists():
                names.append(name)
        return names
