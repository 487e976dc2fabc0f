"""Caches results about a set on disk, until any file or code that they depend on changes."""

import hashlib
import json
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import pydantic
from pydantic_core import from_json

from ..core import files
from ..core.calls import digest
from ..core.notes.templates import TEMPLATES_FILE
from .sets.packet_set import PacketSet

CHUNK_BYTES = 2**16
PACKAGE = Path(__file__).parent.parent


@cache
def _code() -> str:
    """Gives a text that changes with this package's source, or with Python or pydantic."""
    sources = [path for path in _files_under(PACKAGE) if path.endswith((".py", ".toml"))]
    return f"{sys.version} {pydantic.VERSION} {digest_of_files(sources)}"


def _files_under(folder: Path) -> list[str]:
    paths = []
    for parent, folders, names in os.walk(folder):
        # Changing the list in place keeps os.walk out of these folders.
        folders[:] = set(folders) - {"__pycache__", "shipped"}
        paths += [f"{parent}/{name}" for name in names]
    return paths


def digest_of_files(paths: Iterable[Path | str]) -> str:
    """Gives one digest of the files' paths and contents. A missing file is skipped.

    A set may have 100,000 files, so for speed this uses plain strings and not Path objects.
    """
    content = hashlib.sha256()
    for path in sorted(map(str, paths)):
        try:
            with open(path, "rb", buffering=0) as file:  # noqa: PTH123
                content.update(f"{path} {os.fstat(file.fileno()).st_size} ".encode())
                while chunk := file.read(CHUNK_BYTES):
                    content.update(chunk)
        except (FileNotFoundError, IsADirectoryError):
            continue
    return content.hexdigest()


def fingerprint(packets: PacketSet) -> str:
    """Digests the set's files, this package, and all that a project can change in the kit."""
    paths: list[Path | str] = [packets.key_file, packets.recipe_file, packets.settled_file]
    paths += [packets.root / TEMPLATES_FILE, packets.root / "conftest.py"]
    with files.reading(packets.folder):
        content = digest_of_files([*paths, *_files_under(packets.folder)])
    return digest(f"{_code()} {packets.kit_digest} {packets.origins.changed()} {content}")


def remembered_pass(packets: PacketSet) -> str | None:
    """Gives the set's fingerprint if the cache says that its key passed the gate, or else None."""
    current = fingerprint(packets)
    has_passed = memo_of_a_pass(packets, current).read()
    return current if has_passed else None


def memo_of_a_pass(packets: PacketSet, set_fingerprint: str) -> "Memo":
    """Gives the memo that holds True if the set's key passed the key gate at this fingerprint."""
    return Memo(packets, suffix="", rests_on=set_fingerprint)


class Memo:
    """One cached JSON value, in a file that is named KIT.SET followed by `suffix`.

    `rests_on` is a digest of all that the value depends on, and the value is read back only while
    that digest is the same. Nothing is cached if `rests_on` is None, or if the kit has a user's
    code.
    """

    def __init__(self, packets: PacketSet, suffix: str, rests_on: str | None) -> None:
        self._path = packets.root / files.CACHE / f"{packets.kit.name}.{packets.name}{suffix}"
        self._rests_on = rests_on if packets.is_cachable else None

    def read(self) -> Any:
        """Gives the cached value, or None if there is none or it is out of date."""
        if not self._rests_on:
            return None
        with suppress(OSError, ValueError):
            rests_on, _, value = self._path.read_text(encoding="utf-8").partition("\n")
            if rests_on == self._rests_on:
                # Unlike json.loads, this keeps one copy of a word that many outcomes repeat.
                return from_json(value)
        return None

    def write(self, value: object) -> None:
        if self._rests_on:
            files.write_to_cache(self._path, f"{self._rests_on}\n{json.dumps(value)}")
