"""Writes a user's packets, and their key, as a set."""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from ...core import files
from ...core.calls import Attachment
from ...core.errors import InputError, ReconError
from ...core.kit import Kit
from ...core.text import excerpt
from ...read.sources import Found
from .packet_set import PacketSet


def check_room(packets: PacketSet, texts: Mapping[str, str], replace: bool) -> None:
    if packets.recipe_file.exists():
        raise ReconError(f"{packets} is a generated set: choose another --set")
    for name in (name for name in texts if unquote(files.file_name(name)) != name):
        raise ReconError(f"the id {excerpt(name, 60)!r} is too long to name a file of a set")
    changed = [name for name in packets.paths if texts.get(name) != packets.text(name)]
    if changed and not replace:
        raise ReconError(
            f"{packets} exists, and its packet {changed[0]} would be lost: choose another --set, "
            "or give --replace"
        )


def write_set(
    packets: PacketSet,
    texts: Mapping[str, str],
    attachments: Mapping[str, Attachment | None],
    key: str | None,
    registers: Iterable[Path],
) -> None:
    contents: dict[Path, str | bytes] = {
        packets.folder / each.name: each.read_bytes() for each in registers
    }
    for name, text in texts.items():
        attachment = attachments[name]
        suffix, content = (attachment.suffix, attachment.content) if attachment else (".txt", text)
        contents[packets.folder / f"{files.file_name(name)}{suffix}"] = content
    if key or packets.key_file.exists():
        contents[packets.key_file] = key or _bound_key(packets)
    gone = [path for path in packets.paths.values() if path not in contents]
    files.write_all(contents)
    for path in gone:
        path.unlink()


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
