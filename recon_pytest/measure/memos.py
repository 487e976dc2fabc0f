"""Remembers what was worked out about a set, for as long as nothing that it rests on changes."""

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

from ..core import files
from ..core.calls import digest
from .sets.packet_set import PacketSet
from .workspace import TEMPLATES_FILE

CHUNK_BYTES = 2**16
PACKAGE = Path(__file__).parent.parent


@cache
def _code() -> str:
    sources = [path for path in _files_under(PACKAGE) if path.endswith((".py", ".toml"))]
    return f"{sys.version} {pydantic.VERSION} {digest_of_files(sources)}"


def _files_under(folder: Path) -> list[str]:
    paths = []
    for parent, folders, names in os.walk(folder):
        folders[:] = set(folders) - {"__pycache__", "shipped"}
        paths += [f"{parent}/{name}" for name in names]
    return paths


def digest_of_files(paths: Iterable[Path | str]) -> str:
    """A set may have 100,000 files, so no Path is made for each."""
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
    """The set's fingerprint, if its key is known to pass as it is."""
    content = fingerprint(packets)
    return content if Memo(packets, "", content).read() else None


class Memo:
    """One file, replaced when what it `rests_on` changes. A kit with a user's code has none."""

    def __init__(self, packets: PacketSet, name: str, rests_on: str | None) -> None:
        self._path = packets.root / files.CACHE / f"{packets.kit.name}.{packets.name}{name}"
        self._rests_on = rests_on if packets.kit_digest else None

    def read(self) -> Any:
        with suppress(OSError, ValueError):
            rests_on, _, value = self._path.read_text(encoding="utf-8").partition("\n")
            return json.loads(value) if rests_on == self._rests_on else None
        return None

    def write(self, value: object) -> None:
        if self._rests_on:
            files.write_to_cache(self._path, f"{self._rests_on}\n{json.dumps(value)}")
