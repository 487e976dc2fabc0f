"""Keeps the replies that a review buys, and finds any that was bought before."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from itertools import count
from pathlib import Path

from ...core import files
from ...core.calls import FAILED_CALLS, Configuration, Reply
from ...core.errors import InputError, ReconError
from ...core.files import stored
from .run import Run

PRIVATE_FOLDER = ".recon"


def private_folder(root: Path) -> Path:
    """The project's folder for users' own data. Only its owner reads it, and git ignores it."""
    folder = root / PRIVATE_FOLDER
    with files.reading(folder):
        folder.mkdir(mode=0o700, exist_ok=True)
        if not (folder / ".gitignore").exists():
            files.write_text(folder / ".gitignore", "*\n")
    return folder


class KeptReplies:
    """In `folder`, or in the project's private one. With `on_disk` off, in memory alone."""

    def __init__(self, root: Path, folder: Path | None = None, *, on_disk: bool = True) -> None:
        self._root, self._private, self.on_disk = root, folder is None, on_disk
        self.folder = folder or root / PRIVATE_FOLDER / "replies"
        self._unsaved: dict[str, list[Reply]] = {}
        self.added = 0

    def prepare(self) -> None:
        """Makes the folder, so that a failure to write shows before anything is spent."""
        if self._private:
            private_folder(self._root)
        with files.reading(self.folder):
            self.folder.mkdir(parents=True, exist_ok=True)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Held from the plan to the last reply, so that two commands never buy the same one."""
        from filelock import FileLock, Timeout

        if self.on_disk:
            self.prepare()
        try:
            with FileLock(self.folder / ".lock", timeout=0) if self.on_disk else nullcontext():
                yield
        except Timeout:
            raise ReconError("another review is asking the model: try again when it ends") from None

    def _paths(self, packet: str) -> Iterator[Path]:
        return (self.folder / f"{files.file_name(packet)}.{n}.json" for n in count(1))

    def of(self, packet: str) -> list[Reply]:
        """Oldest first, and then this process's failed calls."""
        replies = []
        for path in self._paths(packet) if self.on_disk else ():
            if not path.exists():
                break
            with files.reading(path):
                replies.append(Reply.model_validate_json(files.read_text(path)))
        return replies + self._unsaved.get(packet, [])

    def add(self, reply: Reply) -> None:
        if not self.on_disk or reply.stop in FAILED_CALLS:
            self._unsaved.setdefault(reply.packet, []).append(reply)
        else:
            self.prepare()
            unused = next(path for path in self._paths(reply.packet) if not path.exists())
            files.write_once(unused, stored(reply))
        self.added += 1


class Stock:
    """All that a project has bought with one configuration, for a review or for a set."""

    def __init__(self, root: Path, kit: str, configuration: Configuration) -> None:
        self.configuration = configuration
        of_the_board = sorted((root / PRIVATE_FOLDER).glob("reviews/*/replies"), reverse=True)
        self._kept = [KeptReplies(root, folder) for folder in (None, *of_the_board)]
        self._runs = []
        for path in (root / "snapshots/runs" / kit).glob("*/*/manifest.json"):
            with suppress(InputError):  # a damaged run is reported where it is graded
                if (run := Run(path.parent)).is_like(configuration):
                    self._runs.append(run)
        self._runs.sort(key=lambda run: run.manifest.created, reverse=True)

    def of(self, packet: str) -> Iterator[Reply]:
        """Newest first. Each names where it was bought."""
        for run in (run for run in self._runs if packet in run.manifest.scope):
            if reply := run.reply(packet):
                yield reply.model_copy(update={"reused_from": reply.reused_from or run.id})
        for reply in (reply for kept in self._kept for reply in reversed(kept.of(packet))):
            if reply.configuration == self.configuration:
                yield reply.model_copy(update={"reused_from": reply.reused_from or "a review"})
