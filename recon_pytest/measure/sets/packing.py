"""Writes a user's packets, and their key, as a set."""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from ...core import files
from ...core.errors import InputError, ReconError
from ...core.kit import Kit
from ...core.packets import Document, Packet, Unparsed
from ...core.text import excerpt
from ...read.sources import Found
from .packet_set import PacketSet


def check_room(packets: PacketSet, texts: Mapping[str, str], replace: bool) -> None:
    if packets.recipe_file.exists():
        raise ReconError(f"{packets} is a generated set: choose another --set")
    for name in texts:
        if unquote(files.file_name(name)) != name:
            raise ReconError(f"the id {excerpt(name, 60)!r} is too long to name a file of a set")
    changed = [name for name in packets.paths if texts.get(name) != packets.text(name)]
    if changed and not replace:
        raise ReconError(
            f"{packets} exists, and its packet {changed[0]} would be lost: choose another --set, "
            "or give --replace"
        )


def _file_of(folder: Path, name: str, document: Document) -> dict[Path, str | bytes]:
    """A PDF or an image is kept as it is, and any other document as its text."""
    stem = files.file_name(name)
    if document.attachment:
        return {folder / f"{stem}{document.attachment.suffix}": document.attachment.content}
    return {folder / f"{stem}.txt": document.text}


def packet_files(packets: PacketSet, packet: Packet, text: str) -> dict[Path, str | bytes]:
    """What stores one packet: a file, or a folder if it has several documents."""
    if not isinstance(packet, Unparsed):
        return _file_of(packets.folder, packet.id, Document(text))
    if not packet.documents:
        return _file_of(packets.folder, packet.id, Document(text, packet.attachment))
    folder = packets.folder / f"{files.file_name(packet.id)}{files.DOCUMENTS}"
    contents: dict[Path, str | bytes] = {}
    for name, document in packet.documents.items():
        contents |= _file_of(folder, name, document)
    return contents


def write_set(
    packets: PacketSet,
    contents: dict[Path, str | bytes],
    key: str | None,
    registers: Iterable[Path],
) -> None:
    for register in registers:
        contents[packets.folder / register.name] = register.read_bytes()
    if key or packets.key_file.exists():
        contents[packets.key_file] = key or _bound_key(packets)
    before = list(packets.paths.values())
    files.write_all(contents)

    for path in before:
        for file in list(path.iterdir()) if path.is_dir() else [path]:
            if file not in contents:
                file.unlink()
        if path.is_dir() and not any(path.iterdir()):
            path.rmdir()


def _bound_key(packets: PacketSet) -> str:
    """A key that stays is bound to the packets that it was signed for, before they are replaced."""
    rows = packets.rows()
    for row in (row for row in rows if row["packet"] in packets.paths):
        with suppress(InputError):  # what can no longer be read is no longer what was signed
            row["content"] = row.get("content") or packets.content(row["packet"])
        row["content"] = row.get("content") or "unreadable"
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def registers(kit: Kit, found: Sequence[Found]) -> set[Path]:
    """The register beside the packets, which has to move with them."""
    folders = {source.origin.folder for source in found if source.origin.settings is None}
    paths = {
        path for folder in folders if kit.register and (path := folder / kit.register[0]).exists()
    }
    if len(paths) > 1:
        raise ReconError(
            f"the packets have {len(paths)} registers: gather them in one folder, with one"
        )
    return paths


def set_tracking(packets: PacketSet, track: bool) -> None:
    """Keeps the set, its key and its runs out of git, or lets them in."""
    own = {
        f"/{path.name}" for path in (packets.key_file, packets.settled_file, packets.origins.file)
    }
    folders = {
        packets.folder: {"*"},
        packets.runs_folder: {"*"},
        packets.misses_folder: {"*"},
        packets.key_file.parent: own,
    }
    for folder, patterns in folders.items():
        ignore = folder / ".gitignore"
        others = (
            [p for p in files.read_text(ignore).splitlines() if p not in patterns]
            if ignore.exists()
            else []
        )
        if listed := others if track else [*others, *sorted(patterns)]:
            files.write_text(ignore, "".join(f"{pattern}\n" for pattern in listed))
        else:
            ignore.unlink(missing_ok=True)
