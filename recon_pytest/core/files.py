"""Reads and writes files safely, and names the file in every error."""

import errno
import json
import os
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from threading import Lock
from urllib.parse import quote, unquote

from .calls import digest
from .errors import InputError, explain
from .models import Json, Model

ENCODINGS = ("utf-8", "utf-16le", "utf-16be", "windows-1252")
CACHE = ".recon_cache"
FORMAT = 1
"""The version of the format of keys and most other stored files. A run's manifest and a reply have
versions of their own."""
MAX_TEXT_BYTES = 50_000_000
MAX_PACKET_BYTES = 1_000_000
ATTACHMENTS = (".pdf", ".png", ".jpg", ".jpeg", ".webp", ".gif")
"""The endings of the files that are sent to a model as they are, and not as text."""
DOCUMENTS = ".documents"
"""The ending of a folder that is one packet, with a file for each of its named documents."""
LONGEST_NAME = 240
"""The most bytes in a file's name. A file system takes 255, and the ending needs some."""
PDFIUM = Lock()
"""This lock is held while a PDF is open, since PDFium is not safe in threads."""


@contextmanager
def reading(file: object, line: int | None = None) -> Iterator[None]:
    """Turn whatever goes wrong in reading a file into an InputError that names the file."""
    try:
        yield
    except InputError as error:
        raise error.within(file) from None
    except UnicodeError:
        raise InputError("it is not UTF-8 text, as a stored file must be", line, file) from None
    except OSError as error:
        raise InputError(error.strerror or str(error), line, file) from None
    except ValueError as error:
        raise InputError(explain(error), line, file) from None


def read_text(path: Path, limit: int | None = None) -> str:
    """Read a file that this package has stored. A checkout may have changed its line ends."""
    with reading(path), open(path, "rb", buffering=0) as file:  # noqa: PTH123 (it is quicker)
        if limit and os.fstat(file.fileno()).st_size > limit:
            raise InputError(f"it is larger than the limit of {limit / 1e6:g} MB")
        text = file.read().decode("utf-8-sig")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_any_encoding(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    """Read a text file that a user typed or saved, in any encoding that their programs use."""
    with reading(path):
        if path.stat().st_size > limit:
            raise InputError(f"it is larger than the limit of {limit / 1e6:g} MB")
        return _decoded(path.read_bytes())


@lru_cache(maxsize=4)  # a file is often read twice: to tell its kind, and then to parse it
def _decoded(content: bytes) -> str:
    from bs4.dammit import UnicodeDammit

    if not content:  # the library would log a warning
        return ""
    # The library obeys a byte-order mark, and otherwise takes the first of these that fits.
    decoded = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"])
    text = decoded.unicode_markup or ""
    is_known = (
        decoded.original_encoding in ENCODINGS and not decoded.contains_replacement_characters
    )
    if not is_known or "\0" in text:
        raise InputError("it is not text in UTF-8, UTF-16 or Windows-1252")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def versioned(text: str, newest: int = FORMAT) -> Json:
    """Parse a stored JSON object, and refuse a format that is newer than `newest`."""
    stored = json.loads(text)
    if not isinstance(stored, dict):
        raise ValueError("expected a JSON object")
    readable_formats = range(1, newest + 1)
    if stored.get("format", FORMAT) not in readable_formats:
        raise ValueError(
            f"format {stored['format']} is newer than this release reads: upgrade recon-pytest"
        )
    return stored


def write_all(contents: Mapping[Path, str | bytes], *, durable: bool = True) -> None:
    """Write several files, so that a full disk changes none of them.

    Every file is written under a temporary name before any takes its place. With `durable`, each
    is also flushed to the disk first, which is slower.
    """
    for folder in {os.path.dirname(path) for path in contents}:  # noqa: PTH120 (it is quicker)
        Path(folder).mkdir(parents=True, exist_ok=True)
    token = secrets.token_hex(8)
    staged: dict[Path, str] = {}
    try:
        for number, (path, content) in enumerate(contents.items()):
            folder = os.path.dirname(path) or "."  # noqa: PTH120
            staged[path] = f"{folder}/.{token}-{number}.tmp"
            _write_new(staged[path], content, durable)
            with suppress(FileNotFoundError):
                shutil.copymode(path, staged[path])
        for path in list(staged):
            os.replace(staged[path], path)  # noqa: PTH105
            del staged[path]
    finally:
        for partial in staged.values():
            Path(partial).unlink(missing_ok=True)


def _write_new(path: str, content: str | bytes, durable: bool) -> None:
    with open(path, "wb") as file:  # noqa: PTH123
        file.write(content.encode() if isinstance(content, str) else content)
        if durable:
            file.flush()
            os.fsync(file.fileno())


def write_text(path: Path, text: str) -> None:
    """Write a file. If this is interrupted, the old file is left whole."""
    write_all({path: text})


def write_to_cache(path: Path, text: str) -> None:
    """Writes a file of the project's CACHE folder, which git ignores and which may be deleted."""
    with suppress(OSError):  # a checkout may be read-only
        write_all({path.with_name(".gitignore"): "*\n", path: text}, durable=False)


def write_once(path: Path, text: str) -> None:
    """Write a file that must not exist yet. The caller must hold the folder's lock."""
    if path.exists():
        raise FileExistsError(errno.EEXIST, "it already exists", str(path))
    write_text(path, text)


def file_name(packet: str) -> str:
    """Return a file name for a packet's id, which may hold any character, as 0287/2021 does."""
    name = quote(packet, safe=" ")
    if len(name) > LONGEST_NAME:
        # Quoting triples the bytes of a character outside ASCII. A file's name can hold such
        # characters as they are, so quote only the ASCII ones.
        name = ""
        for character in packet:
            if character.isascii():
                character = quote(character, safe=" ")
            name += character
    if len(name.encode()) > LONGEST_NAME:
        # The name is still too long, so cut it. The digest keeps it apart from any other id's.
        name = f"{name[:40]}~{digest(packet)}"
    if packet.startswith("."):  # The file would be hidden.
        name = name.replace(".", "%2E", 1)
    return name


def packet_name(path: Path) -> str:
    """Return the packet's id that a file's name stands for."""
    return unquote(path.stem)


def packet_files(folder: Path) -> list[Path]:
    """List the packets in a folder, in the order of their names."""
    if not folder.is_dir():
        return []
    endings = (".txt", DOCUMENTS, *ATTACHMENTS)
    names = sorted(os.listdir(folder))  # noqa: PTH208 (it is quicker)
    return [folder / name for name in names if name.lower().endswith(endings)]


def stored(model: Model) -> str:
    """Return a model as the text of a stored JSON file."""
    return model.model_dump_json(indent=1) + "\n"
