"""Tells whether files have changed."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

Stamp = list[tuple[Path, int, int]]


def stamp(paths: Iterable[Path]) -> Stamp:
    found = []
    for path in sorted(paths):
        with suppress(OSError):  # it may be deleted at any moment
            status = path.stat()
            found.append((path, status.st_mtime_ns, status.st_size))
    return found
