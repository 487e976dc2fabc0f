"""Writes a user's packets, and their key, as a set."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ..core.errors import ReconError
from ..core.kit import Kit
from ..formats import files
from .sets import PacketSet
from .sources import Source


def check_room(packets: PacketSet, texts: Mapping[str, str], replace: bool) -> None:
    if packets.recipe_file.exists():
        raise ReconError(f"{packets} is a generated set: choose another --set")
    changed = [name for name in packets.paths if texts.get(name) != packets.text(name)]
    if changed and not replace:
        raise ReconError(
            f"{packets} exists, and its packet {changed[0]} would be lost: choose another --set, "
            "or give --replace"
        )


def write_set(packets: PacketSet, texts: Mapping[str, str], key: str | None) -> None:
    for name, text in texts.items():
        files.write_text(packets.folder / f"{files.file_name(name)}.txt", text)
    for name in packets.paths.keys() - texts.keys():
        packets.paths[name].unlink()
    if key:
        files.write_text(packets.key_file, key)


def registers(kit: Kit, found: Sequence[Source]) -> set[Path]:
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
    own = {f"/{packets.key_file.name}", f"/{packets.settled_file.name}"}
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
