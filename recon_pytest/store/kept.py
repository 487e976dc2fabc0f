"""The replies that `recon review --live` has paid for, kept so that none is bought twice."""

from collections.abc import Collection, Iterator
from itertools import count
from pathlib import Path

from pydantic import Field

from ..core.calls import Reply
from ..formats import files
from .runs import FAILED_CALLS, Configuration, stored

PRIVATE_FOLDER = ".recon"


def private_folder(root: Path) -> Path:
    """The project's folder for users' own data. Only its owner reads it, and git ignores it."""
    folder = root / PRIVATE_FOLDER
    with files.reading(folder):
        folder.mkdir(mode=0o700, exist_ok=True)
        if not (folder / ".gitignore").exists():
            files.write_text(folder / ".gitignore", "*\n")
    return folder


class KeptReply(Reply):
    configuration: Configuration | None = None
    whole_request: str = ""
    """The hash of the request with no note left out, which a new ruling does not change."""
    left_out: list[int] = Field(default_factory=list)
    """The notes that were not sent, since a person had ruled on them."""

    def answers(self, whole_request: str, ruled: Collection[int]) -> bool:
        return self.whole_request == whole_request and set(self.left_out) <= set(ruled)


class KeptReplies:
    """In `folder`, or in the project's private one. With `on_disk` off, in memory alone."""

    def __init__(self, root: Path, folder: Path | None = None, *, on_disk: bool = True) -> None:
        self._root, self._private, self.on_disk = root, folder is None, on_disk
        self.folder = folder or root / PRIVATE_FOLDER / "replies"
        self._unsaved: dict[str, list[KeptReply]] = {}
        self.added = 0

    def prepare(self) -> None:
        """Makes the folder, so that a failure to write shows before anything is spent."""
        if self._private:
            private_folder(self._root)
        with files.reading(self.folder):
            self.folder.mkdir(parents=True, exist_ok=True)

    def _paths(self, packet: str) -> Iterator[Path]:
        return (self.folder / f"{files.file_name(packet)}.{n}.json" for n in count(1))

    def of(self, packet: str) -> list[KeptReply]:
        """Oldest first, and then this process's failed calls."""
        replies = []
        for path in self._paths(packet) if self.on_disk else ():
            if not path.exists():
                break
            with files.reading(path):
                replies.append(KeptReply.model_validate_json(files.read_text(path)))
        return replies + self._unsaved.get(packet, [])

    def add(self, reply: KeptReply) -> None:
        if not self.on_disk or reply.stop in FAILED_CALLS:
            self._unsaved.setdefault(reply.packet, []).append(reply)
        else:
            unused = next(path for path in self._paths(reply.packet) if not path.exists())
            files.write_once(unused, stored(reply))
        self.added += 1
