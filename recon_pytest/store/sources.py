"""Finds the packets in the paths that a user names: text files, folders of them, and bundles."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ..core.errors import InputError
from ..core.kit import Kit
from ..core.models import Packet
from ..formats import files
from .workspace import Workspace

if TYPE_CHECKING:
    from ..formats.bundles.reader import Bundle

TITLE_WITHIN = 4000


class Source(NamedTuple):
    """A packet that has not been read yet, so that many of them take little memory."""

    kit: Kit | None
    name: str
    path: Path
    load: Callable[[], Packet]
    """Raises InputError if the packet is refused."""


def _refused(error: InputError, kit: Kit | None, path: Path) -> Source:
    def load() -> Packet:
        raise error

    return Source(kit, path.name, path, load)


def _of_text(kit: Kit, path: Path) -> Source:
    def load() -> Packet:
        return files.parse_packet(kit, files.read_text(path, files.MAX_PACKET_BYTES), path)

    return Source(kit, files.packet_name(path), path, load)


def _load_row(kit: Kit, bundle: "Bundle", name: str) -> Packet:
    packet = files.parse_packet(kit, bundle.text(name), str(bundle.path))
    packet.caveats += bundle.caveats
    packet.has_unread_cells = bool(bundle.doubtful(name))
    return packet


def _kit_of_text(workspace: Workspace, path: Path) -> Kit | None:
    with files.reading(path), path.open(encoding="utf-8-sig") as file:
        start = " ".join(file.read(TITLE_WITHIN).lower().split())
    if not start:
        raise InputError("it is empty", 1, path)
    titled = [(start.find(kit.title.lower()), kit) for kit in workspace.kits() if kit.title]
    return min(
        ((at, kit) for at, kit in titled if at >= 0), key=lambda pair: pair[0], default=(0, None)
    )[1]


def _from_bundle(
    workspace: Workspace, path: Path, kit: Kit | None, settings: Path | None
) -> list[Source]:
    from ..formats.bundles.reader import Bundle

    if kit is None:
        stems = {each.stem.lower() for each in (path.iterdir() if path.is_dir() else [path])}
        fitting = [
            k for k in workspace.kits() if k.bundle and k.part("bundle").tables[0].name in stems
        ]
        if len(fitting) != 1:
            raise InputError(
                f"say which kit the bundle is for, with --kit: {', '.join(workspace.kit_names)}",
                None,
                path,
            )
        kit = fitting[0]
    if not kit.bundle:
        raise InputError(f"{kit.name} reads no bundles", None, path)
    bundle = Bundle(kit.part("bundle"), path, settings)
    return [
        Source(kit, name, path, partial(_load_row, kit, bundle, name)) for name in bundle.names()
    ]


def _within(
    workspace: Workspace, path: Path, kit: Kit | None, settings: Path | None
) -> Iterator[Source]:
    from ..formats.bundles.reader import is_bundle

    if not path.exists():
        raise InputError("no such file or folder", None, path)
    texts = files.packet_files(path) if path.is_dir() else [path]
    # A folder of packets may also hold a review that was saved as CSV.
    if is_bundle(path) and not (
        path.is_dir() and any(_is_packet(workspace, kit, text) for text in texts)
    ):
        yield from _from_bundle(workspace, path, kit, settings)
        return
    if not texts:
        raise InputError("it holds no .txt packets and no CSV tables", None, path)
    for text in texts:
        try:
            if not (found := kit or _kit_of_text(workspace, text)):
                raise InputError(
                    "its title is no kit's: name one with --kit "
                    f"({', '.join(workspace.kit_names)})",
                    1,
                    text,
                )
            yield _of_text(found, text)
        except InputError as error:
            yield _refused(error, kit, text)


def _is_packet(workspace: Workspace, kit: Kit | None, path: Path) -> bool:
    with suppress(InputError):
        return bool(kit and not kit.bundle) or _kit_of_text(workspace, path) is not None
    return False


def find(
    workspace: Workspace, paths: Sequence[Path], kit: str | None, settings: Path | None = None
) -> list[Source]:
    """What cannot be opened is an error in the list, and stops nothing else."""
    found: list[Source] = []
    named = workspace.kit(kit) if kit else None
    for path in paths:
        try:
            found += _within(workspace, path, named, settings)
        except InputError as error:
            found.append(_refused(error, named, path))
    return found
