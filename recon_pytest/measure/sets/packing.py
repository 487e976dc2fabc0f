"""Writes a user's packets, and their key, as a set."""

import json
from collections.abc import Container, Iterable, Mapping, Sequence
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
    """Refuse to write these packets if an id is too long, or an existing packet would be lost."""
    if packets.recipe_file.exists():
        raise ReconError(f"{packets} is a generated set: choose another --set")
    for name in texts:
        # `file_name` shortens a long id, which can then no longer be read back from the name.
        is_shortened = unquote(files.file_name(name)) != name
        if is_shortened:
            raise ReconError(f"the id {excerpt(name, 60)!r} is too long to name a file of a set")
    changed = [name for name in packets.paths if texts.get(name) != packets.text(name)]
    if changed and not replace:
        raise ReconError(
            f"{packets} exists, and its packet {changed[0]} would be lost: choose another --set, "
            "or give --replace"
        )


def _file_of(folder: Path, name: str, document: Document) -> dict[Path, str | bytes]:
    """Return the file that stores a document: a PDF or an image as it is, or else its text."""
    stem = files.file_name(name)
    if document.attachment:
        return {folder / f"{stem}{document.attachment.suffix}": document.attachment.content}
    return {folder / f"{stem}.txt": document.text}


def packet_files(packets: PacketSet, packet: Packet, text: str) -> dict[Path, str | bytes]:
    """Return the files that store one packet. A packet of several documents has a folder."""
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
    """Replace a set's packets with these files. If no key is given, the old key stays."""
    for register in registers:
        contents[packets.folder / register.name] = register.read_bytes()
    if key:
        contents[packets.key_file] = key
    elif packets.key_file.exists():
        contents[packets.key_file] = _key_with_digests(packets)

    old_packets = list(packets.paths.values())
    # Waiting for the disk takes most of the time, and is needed only if a power cut could lose
    # something. A first packing replaces nothing, and can simply be done again.
    replaces_files = bool(old_packets) or packets.key_file.exists()
    files.write_all(contents, durable=replaces_files)
    for path in old_packets:
        _remove_unless_written(path, contents)


def _remove_unless_written(packet: Path, written: Container[Path]) -> None:
    if not packet.is_dir():
        if packet not in written:
            packet.unlink()
        return
    for document in list(packet.iterdir()):
        if document not in written:
            document.unlink()
    if not any(packet.iterdir()):
        packet.rmdir()


def _key_with_digests(packets: PacketSet) -> str:
    """Return the key's text, with the digest of its packet added to each row that lacks one.

    This is done before the packets are replaced, so that the key gate can tell which have changed.
    """
    lines = []
    for row in packets.rows():
        if row["packet"] in packets.paths and not row.get("content"):
            try:
                row["content"] = packets.content(row["packet"])
            except InputError:
                # No digest equals this word, so the packet will count as changed.
                row["content"] = "unreadable"
        lines.append(json.dumps(row, ensure_ascii=False) + "\n")
    return "".join(lines)


def registers(kit: Kit, sources: Sequence[Found]) -> set[Path]:
    """Return the kit's register, if one lies beside the packets, so that it can move with them.

    A register is a file of facts about the packets, as `Kit.register` describes.
    """
    if not kit.register:
        return set()
    name, _ = kit.register
    folders = set()
    for source in sources:
        if not source.origin.is_a_bundle:  # A bundle has no register.
            folders.add(source.origin.folder)
    paths = {folder / name for folder in folders if (folder / name).exists()}
    if len(paths) > 1:
        raise ReconError(
            f"the packets have {len(paths)} registers: gather them in one folder, with one"
        )
    return paths


def set_tracking(packets: PacketSet, track: bool) -> None:
    """Keep a set, its key and its runs out of git, or let them in."""
    for folder in (packets.folder, packets.runs_folder, packets.accepted_folder):
        _set_ignored(folder, {"*"}, is_ignored=not track)

    # The key's folder holds the keys of other sets too.
    key_files = (packets.key_file, packets.settled_file, packets.origins.file)
    patterns = {f"/{path.name}" for path in key_files}
    _set_ignored(packets.key_file.parent, patterns, is_ignored=not track)


def _set_ignored(folder: Path, patterns: set[str], *, is_ignored: bool) -> None:
    """Add patterns to a folder's .gitignore, or take them out, and keep its other lines."""
    path = folder / ".gitignore"
    lines = []
    if path.exists():
        lines = [line for line in files.read_text(path).splitlines() if line not in patterns]
    if is_ignored:
        lines += sorted(patterns)

    if lines:
        files.write_text(path, "\n".join(lines) + "\n")
    else:
        path.unlink(missing_ok=True)
