"""Opens packets and stored formats, and names the file in every refusal."""

import errno
import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from threading import get_ident
from typing import Any
from urllib.parse import quote, unquote

from ..core.errors import InputError, explain
from ..core.kit import Kit
from ..core.models import Packet
from .document import Document

FORMAT = 1
"""The version of keys, and of every other stored file but a run's manifest."""
MAX_PACKET_BYTES = 1_000_000
MAX_LINES = 1000


@contextmanager
def reading(file: object, line: int | None = None) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise error.within(file) from None
    except UnicodeError:
        raise InputError("it is not UTF-8 text: save it as UTF-8", line, file) from None
    except OSError as error:
        raise InputError(error.strerror or str(error), line, file) from None
    except ValueError as error:
        raise InputError(explain(error), line, file) from None


def read_text(path: Path, limit: int | None = None) -> str:
    with reading(path):
        if limit and path.stat().st_size > limit:
            raise InputError(f"it is larger than the limit of {limit / 1e6:g} MB")
        return path.read_text(encoding="utf-8-sig")


def versioned(text: str, newest: int = FORMAT) -> dict[str, Any]:
    stored = json.loads(text)
    if not isinstance(stored, dict):
        raise ValueError("expected a JSON object")
    if stored.get("format", FORMAT) not in range(1, newest + 1):
        raise ValueError(
            f"format {stored['format']} is newer than this release reads: upgrade recon-pytest"
        )
    return stored


def write_text(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="\n")


def replace_text(path: Path, text: str) -> None:
    """Writes a whole file or leaves the old one, whenever it is interrupted."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.{get_ident()}.tmp")
    try:
        with partial.open("w", encoding="utf-8", newline="\n") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_once(path: Path, text: str) -> None:
    """Raises FileExistsError rather than replace a file. The caller holds the folder's lock."""
    if path.exists():
        raise FileExistsError(errno.EEXIST, "it already exists", str(path))
    replace_text(path, text)


def file_name(packet: str) -> str:
    """Ids such as 0287/2021 hold characters that no file name can."""
    return quote(packet, safe=" ").replace(".", "%2E", packet.startswith("."))


def packet_name(path: Path) -> str:
    return unquote(path.stem)


def packet_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*") if path.suffix.lower() == ".txt")


@lru_cache(maxsize=4)
def _register(kit: Kit, path: Path, modified: int) -> Callable[[Any], Packet]:
    assert kit.register
    with reading(path):
        return kit.register[1](read_text(path))


def parse(kit: Kit, text: str, name: str) -> Packet:
    if kit.parser:
        return kit.parser(text)
    document = Document(text, [""], kit.withheld, underlined=False)
    return Packet(id=name, text=document.text, withheld=document.withheld)


def parse_packet(kit: Kit, text: str, path: Path | str) -> Packet:
    """A packet's path also locates the kit's register, which is kept beside it."""
    with reading(path):
        packet = parse(kit, text, packet_name(Path(path)))
        lines = len(packet.line_ids())
        if not (lines if kit.parser else packet.text.strip()):
            raise InputError("the packet has no lines", 1)
        if lines > MAX_LINES:
            raise InputError(f"the packet has more than {MAX_LINES:,} lines to decide")
        if (
            kit.register
            and isinstance(path, Path)
            and (register := path.with_name(kit.register[0])).exists()
        ):
            return _register(kit, register, register.stat().st_mtime_ns)(packet)
        return packet
