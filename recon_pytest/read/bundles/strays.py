"""Files and sheets that hold none of a kit's tables."""

import hashlib
import io
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ...core.errors import InputError
from ..containers import letters
from ..containers.sheets import Sheet, joined
from .marks import Loose, shape_of


@dataclass
class Stray:
    name: str
    key: str
    """How recon.toml names it: by its content, or a sheet by its shape."""
    parts: list[Loose]
    sheet: Sheet | None = None
    error: InputError | None = None
    """Why it could not be opened."""


def _by_content(path: Path) -> str:
    content = hashlib.sha256()
    for each in sorted(path.rglob("*")) if path.is_dir() else [path]:
        with suppress(OSError), each.open("rb") if each.is_file() else io.BytesIO() as file:
            content.update(hashlib.file_digest(file, "sha256").digest())
    return f"{path.name} [{content.hexdigest()[:16]}]"


def unopened(path: Path, error: InputError) -> Stray:
    key = _by_content(path)
    text = f"({error.cause}) {key.removeprefix(path.name).strip()}"
    return Stray(path.name, key, [Loose(f"file {path.name}", text, path.name, True)], error=error)


def stray_file(path: Path) -> Stray:
    try:
        if path.is_dir():
            raise InputError("a folder in the bundle is not opened")
        letter = letters.read_letter(path)
    except InputError as error:
        return unopened(path, error)
    parts = [Loose(mark.label, mark.text, path.name, True) for mark in letter.unread]
    if text := " ".join(letter.text.split()):
        parts.insert(0, Loose(f"file {path.name}", text, path.name))
    return Stray(path.name, _by_content(path), parts)


def stray_sheet(sheet: Sheet) -> Stray:
    marks = [mark for marks in sheet.marks.values() for mark in marks]
    texts = [*(joined(cells) for _, cells in sheet.lines), *sheet.printed]
    texts += (mark.text for mark in marks if not mark.is_unread)
    parts = [Loose(mark.label, mark.text, sheet.label, True) for mark in marks if mark.is_unread]
    if text := " / ".join(filter(None, texts)):
        parts.insert(
            0, Loose(f"{'sheet' if sheet.name else 'file'} {sheet.label}", text, sheet.label)
        )
    return Stray(sheet.label, shape_of(sheet), parts, sheet)
