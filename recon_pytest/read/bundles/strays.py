"""Files and sheets that hold none of a kit's tables."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from ...core.errors import InputError
from ..containers import letters
from ..containers.sheets import Sheet, joined
from .marks import LooseText, shape_of


@dataclass
class Stray:
    """A file or a sheet that holds none of the kit's tables."""

    name: str
    key: str
    """Its key in recon.toml, which ends in a digest of a file's content or a sheet's shape."""
    parts: list[LooseText]
    """Its text, and then each thing in it that cannot be read, such as a picture."""
    sheet: Sheet | None = None
    error: InputError | None = None
    """Why it could not be opened."""


def _digest(path: Path) -> str:
    """Return a digest of a file's content, or of every file in a folder."""
    content = hashlib.sha256()
    entries = sorted(path.rglob("*")) if path.is_dir() else [path]
    for entry in entries:
        if not entry.is_file():  # A subfolder counts as an empty file does.
            content.update(hashlib.sha256().digest())
            continue
        with suppress(OSError), entry.open("rb") as file:
            content.update(hashlib.file_digest(file, "sha256").digest())
    return f"[{content.hexdigest()[:16]}]"


def unopened(path: Path, error: InputError) -> Stray:
    digest = _digest(path)
    whole = LooseText(f"file {path.name}", f"({error.cause}) {digest}", path.name, is_unread=True)
    return Stray(path.name, f"{path.name} {digest}", [whole], error=error)


def stray_file(path: Path) -> Stray:
    if path.is_dir():
        return unopened(path, InputError("a folder in the bundle is not opened"))
    try:
        letter = letters.read_letter(path)
    except InputError as error:
        return unopened(path, error)
    parts = []
    if text := " ".join(letter.text.split()):
        parts.append(LooseText(f"file {path.name}", text, path.name))
    for mark in letter.unread:
        parts.append(LooseText(mark.label, mark.text, path.name, is_unread=True))
    return Stray(path.name, f"{path.name} {_digest(path)}", parts)


def stray_sheet(sheet: Sheet) -> Stray:
    texts = [joined(cells) for _, cells in sheet.lines]
    texts += sheet.printed
    parts = []
    for mark in chain(*sheet.marks.values()):
        if mark.is_unread:
            parts.append(LooseText(mark.label, mark.text, sheet.label, is_unread=True))
        else:
            texts.append(mark.text)
    if text := " / ".join(filter(None, texts)):
        kind = "sheet" if sheet.name else "file"
        parts.insert(0, LooseText(f"{kind} {sheet.label}", text, sheet.label))
    return Stray(sheet.label, shape_of(sheet), parts, sheet)
