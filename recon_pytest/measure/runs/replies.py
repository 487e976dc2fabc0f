"""Keeps the replies that a review buys, and finds replies that were bought before."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ...buy.store import Store
from ...core import files
from ...core.calls import FAILED_CALLS, Configuration, Reply
from ...core.errors import InputError
from .run import MANIFEST, Run, open_run

PRIVATE_FOLDER = ".recon"


def private_folder(root: Path) -> Path:
    """The project's folder for users' own data. Only its owner reads it, and git ignores it."""
    folder = root / PRIVATE_FOLDER
    with files.reading(folder):
        folder.mkdir(mode=0o700, exist_ok=True)
        if not (folder / ".gitignore").exists():
            files.write_text(folder / ".gitignore", "*\n")
    return folder


def _is_from_a_function(reply: Reply) -> bool:
    """Whether a user's function gave the reply. Unlike a model, a function has no prompt."""
    return reply.configuration is not None and not reply.configuration.prompt


class KeptReplies:
    """The replies of a review.

    They are kept in `folder`, which defaults to one in the project's private folder. If `on_disk`
    is false, they are kept only in memory.
    """

    def __init__(self, root: Path, folder: Path | None = None, *, on_disk: bool = True) -> None:
        self._root = root
        self._is_private = folder is None
        self.on_disk = on_disk
        self.folder = folder or root / PRIVATE_FOLDER / "replies"
        self.store = Store(self.folder if on_disk else None)
        self._of_this_review: defaultdict[str, list[Reply]] = defaultdict(list)
        """The replies that no later review uses: failed calls, and answers of a user's function."""

    def prepare(self) -> None:
        """Makes the folder, so that a failure to write shows before anything is spent."""
        if self._is_private:
            private_folder(self._root)
        with files.reading(self.folder):
            self.folder.mkdir(parents=True, exist_ok=True)

    @contextmanager
    def locked(self) -> Iterator[None]:
        if self.on_disk:
            self.prepare()
        with self.store.locked("another review is asking the model: try again when it ends"):
            yield

    def of(self, packet: str) -> list[Reply]:
        """Gives the replies that a review can use, oldest first."""
        # A function is run on every review, since its logic or its data may have changed.
        kept = [reply for reply in self.store.answers(packet) if not _is_from_a_function(reply)]
        return kept + self._of_this_review.get(packet, [])

    def versions(self) -> dict[str, object]:
        """Gives each packet that has replies, with a value that changes whenever they do."""
        versions: dict[str, object] = dict(self.store.versions())
        for packet, replies in list(self._of_this_review.items()):
            versions[packet] = (versions.get(packet), len(replies))
        return versions

    def add(self, reply: Reply) -> None:
        """Keeps a reply. A failed call is kept only in memory, so that a later review tries again.

        The answer of a user's function is stored too, but a later review does not reuse it.
        """
        has_failed = reply.stop in FAILED_CALLS
        if has_failed or _is_from_a_function(reply):
            self._of_this_review[reply.packet].append(reply)
        if not has_failed:
            if self.on_disk:
                self.prepare()
            self.store.add(reply)


class Stock:
    """The replies that a project has already bought for one kit, in a review or on any set."""

    def __init__(self, root: Path, kit: str, configuration: Configuration) -> None:
        self.configuration = configuration
        private = root / PRIVATE_FOLDER
        of_the_board = sorted(private.glob("reviews/*/replies"), reverse=True)
        self._reviews = [Store(folder) for folder in (private / "replies", *of_the_board)]
        self._runs: list[Run] = []
        for path in (root / "snapshots/runs" / kit).glob(f"*/*/{MANIFEST}"):
            with suppress(InputError):  # a damaged run is reported where it is graded
                run = open_run(path.parent)
                if run.manifest.inject == configuration.inject:
                    self._runs.append(run)
        self._runs.sort(key=lambda run: run.manifest.created, reverse=True)
        self._alike = [run for run in self._runs if run.is_like(configuration)]

    def of(self, packet: str) -> Iterator[Reply]:
        """Yields the packet's replies that have this configuration, each marked with its source.

        Those of runs come before those of reviews, and newer replies before older.
        """
        for run in self._alike:
            if reply := run.reply(packet):
                yield reply.model_copy(update={"reused_from": reply.reused_from or run.id})
        for store in self._reviews:
            for reply in reversed(store.answers(packet)):
                if reply.configuration == self.configuration and not _is_from_a_function(reply):
                    yield reply.model_copy(update={"reused_from": reply.reused_from or "a review"})

    def stores_of_calls(self) -> list[Store]:
        """Gives the stores in which a function's call may be found, newest first."""
        # Unlike a model's run, a function's run has no prompt.
        of_functions = [run.store for run in self._runs if not run.manifest.prompt]
        return [*of_functions, *self._reviews]
