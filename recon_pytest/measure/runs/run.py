"""A run: a manifest that says what was asked, and the store of the replies."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Final, Literal

from pydantic import Field

from ...buy.ledger import Ledger
from ...buy.store import Store
from ...core import files
from ...core.calls import FAILED_CALLS, Configuration, Reply
from ..memos import digest_of_files
from ..sets.packet_set import PacketSet
from . import migrations, project_files

MANIFEST = "manifest.json"
MANIFEST_FORMAT: Final = 3
"""The format in which this release writes a manifest."""
FUNCTION_ORIGIN = "a function"
"""The `origin` of a run that stores the answers of a user's function."""


@dataclass(frozen=True, slots=True)  # lighter than a model, since every packet has one
class Asked:
    """Digests of what a run asked about one packet, which show whether that has changed."""

    text: str
    """A digest of the packet's text."""
    request: str | None
    """A digest of the request, or None if the packet needs no call."""

    @property
    def needs_a_call(self) -> bool:
        return self.request is not None


class Manifest(Configuration):
    format: Literal[1, 2, 3] = MANIFEST_FORMAT
    id: str = ""
    created: str = ""
    """When the run was made. All runs that one command made have the same time."""
    kit: str
    set: str
    imported_from: list[str] = Field(default_factory=list)
    paired_with: str | None = None
    """For a run with a probe, the id of the run without the probe that it is compared with."""
    is_of_the_whole_set: bool = False
    """Whether the run was bought for every packet that the set then had."""
    scope: dict[str, Asked]
    """The packets that the run is meant to answer, by their ids."""


class Run:
    """The stored replies of one arm on one set, which are kept in a folder with their manifest."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.id = folder.name
        self.manifest_file = folder / MANIFEST
        self.files_record = folder / project_files.RECORD
        self.store = Store(folder)
        self.ledger = Ledger(folder)

    @cached_property
    def manifest(self) -> Manifest:
        with files.reading(self.manifest_file):
            stored = files.versioned(files.read_text(self.manifest_file), newest=MANIFEST_FORMAT)
            return Manifest.model_validate(migrations.manifest_fields(stored))

    def write_manifest(self, manifest: Manifest) -> None:
        files.write_text(self.manifest_file, files.stored(manifest))
        self.manifest = manifest

    def digest(self) -> str:
        """Gives a digest of what the run asked and what was answered.

        The ledger is left out, since it changes once more after a purchase has been graded.
        """
        paths = set(self.folder.rglob("*.json*")) - {self.ledger.path}
        return digest_of_files(paths)

    def changed_files(self) -> list[str]:
        """Names the project's files that have changed since a function gave this run's answers.

        The list is empty for any other kind of run.
        """
        if self.manifest.origin != FUNCTION_ORIGIN:
            return []
        root = self.folder.parents[4]  # of snapshots/runs/KIT/SET/RUN
        return project_files.changes_since(root, self.files_record)

    def is_like(self, configuration: Configuration) -> bool:
        """Whether the run has this configuration, and no file that it depends on has changed."""
        return not (self.manifest.differences(configuration) or self.changed_files())

    def attempts(self, packet: str) -> list[Reply]:
        """Gives each failed call that was stored, and then the reply."""
        attempts = self.store.answers(packet)
        failures = [reply for reply in attempts if reply.stop in FAILED_CALLS]
        answers = [reply for reply in attempts if reply.stop not in FAILED_CALLS]
        # A git merge can leave two replies to one packet. Only the first counts.
        return failures + answers[:1]

    def reply(self, packet: str) -> Reply | None:
        """Gives the packet's reply, or else its last failed call."""
        attempts = self.attempts(packet)
        return attempts[-1] if attempts else None

    def replies(self) -> list[Reply]:
        return [reply for packet in self.manifest.scope if (reply := self.reply(packet))]

    def save(self, *replies: Reply) -> None:
        """Stores the replies without their configuration, which the manifest holds once for all."""
        self.store.add(*(reply.model_copy(update={"configuration": None}) for reply in replies))

    def packets_needing_a_call(self) -> list[str]:
        return [packet for packet, asked in self.manifest.scope.items() if asked.request]

    def covers(self, packets: PacketSet) -> bool:
        return self.manifest.scope.keys() >= packets.keys.keys()

    def unanswered(self) -> list[str]:
        """Gives the packets that need a call and have no reply, whether or not a call was tried."""
        has_answer: dict[str, bool] = self.store.tried()
        return [packet for packet in self.packets_needing_a_call() if not has_answer.get(packet)]

    def answered(self) -> set[str]:
        return self.manifest.scope.keys() - set(self.unanswered())

    def tried(self) -> set[str]:
        """Gives the run's packets, except those that need a call which has not been tried yet."""
        untried = set(self.packets_needing_a_call()) - self.store.tried().keys()
        return self.manifest.scope.keys() - untried

    def state(self) -> str:
        unanswered = self.unanswered()
        if not unanswered:
            return "complete"
        calls = len(self.packets_needing_a_call())
        state = f"unfinished: {calls - len(unanswered)} of {calls} replies"
        if failed := len(self.store.tried().keys() & unanswered):
            state += f", {failed} failed"
        return state

    def models(self) -> Counter[str | None]:
        """Counts the replies that each model gave, as the server named it."""
        return self.store.answers_by_model()

    def provenance(self) -> str:
        """Names the model, the server or file that its replies came from, and the day."""
        manifest = self.manifest
        imported_from = "; ".join(dict.fromkeys(manifest.imported_from))
        source = manifest.server or imported_from or manifest.origin
        parts = [manifest.model, source, manifest.created[:10]]
        models = self.models()
        unexpected_models = models.keys() - {None, manifest.model}
        if len(models) > 1:
            commonest_first = sorted(models, key=lambda name: (-models[name], str(name)))
            counts = [f"{name or 'an unnamed model'} ({models[name]})" for name in commonest_first]
            parts.append(f"answered by a MIX of {' and '.join(counts)}")
        elif unexpected_models:
            parts.append(f"answered by {unexpected_models.pop()}")
        return ", ".join(dict.fromkeys(filter(None, parts)))

    def is_empty(self) -> bool:
        """Whether the run needs replies and has stored nothing, like a newly exported batch."""
        if self.store.tried() or self.store.has_calls():
            return False
        return bool(self.packets_needing_a_call())


@lru_cache(maxsize=256)
def _opened(folder: Path, stamp: tuple[int, int]) -> Run:
    """Caches a run. `stamp` is there only so that a changed manifest is not found in the cache."""
    return Run(folder)


def open_run(folder: Path) -> Run:
    """Gives the run in this folder.

    A large manifest is slow to read, so the same object is given until the manifest changes.
    """
    status = (folder / MANIFEST).stat()
    return _opened(folder, (status.st_mtime_ns, status.st_size))


def runs_of(packets: PacketSet) -> list[Run]:
    """Gives the set's runs, oldest first."""
    runs = map(open_run, packets.run_folders().values())
    return sorted(runs, key=lambda run: (run.manifest.created, run.id))
