"""Remembers what was worked out about a set, for as long as nothing that it rests on changes."""

import hashlib
import json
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

FOLDER = ".recon_cache"
PACKAGE = Path(__file__).parent.parent


@cache
def _code() -> str:
    modules = (path for path in PACKAGE.rglob("*") if path.suffix in (".py", ".toml"))
    return f"{sys.version} {pydantic.VERSION} {digest_of_files(modules)}"


def digest_of_files(paths: Iterable[Path]) -> str:
    content = hashlib.sha256()
    for path in sorted(paths, key=str):
        with suppress(FileNotFoundError, IsADirectoryError), path.open("rb") as file:
            content.update(path.name.encode() + hashlib.sha256(file.read()).digest())
    return content.hexdigest()


def fingerprint(packets: PacketSet) -> str:
    """Of its files, of this package, and of all that a project can change in a shipped kit."""
    own = (packets.key_file, packets.recipe_file, packets.settled_file, *packets.folder.glob("*"))
    of_the_project = (packets.root / name for name in (TEMPLATES_FILE, "conftest.py"))
    with files.reading(packets.folder):
        return digest(f"{_code()} {digest_of_files([*own, *of_the_project])}")


def remembered_pass(packets: PacketSet) -> str | None:
    """The set's fingerprint, if its key is known to pass as it is."""
    content = fingerprint(packets)
    return content if Memo(packets, "", content).read() else None


class Memo:
    """One file, which is replaced when what it `rests_on` changes. A user's kit has none."""

    def __init__(self, packets: PacketSet, name: str, rests_on: str | None) -> None:
        self._path = packets.root / FOLDER / f"{packets.kit.name}.{packets.name}{name}"
        self._rests_on = rests_on if packets.has_shipped_kit else None

    def read(self) -> Any:
        with suppress(OSError, ValueError):
            rests_on, _, value = self._path.read_text(encoding="utf-8").partition("\n")
            return json.loads(value) if rests_on == self._rests_on else None
        return None

    def write(self, value: object) -> None:
        if self._rests_on:
            contents = {
                self._path.with_name(".gitignore"): "*\n",
                self._path: f"{self._rests_on}\n{json.dumps(value)}",
            }
            with suppress(OSError):  # a read-only checkout only loses the shortcut
                files.write_all(contents, durable=False)
