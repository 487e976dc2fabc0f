"""Runs: a model's replies, frozen on disk. Nothing here overwrites or deletes a reply."""

from collections import Counter
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Literal

from pydantic import Field

from ...core import files
from ...core.calls import FAILED_CALLS, Configuration, Reply
from ...core.files import stored
from ...core.models import Model
from ..sets.origins import Origins
from ..sets.packet_set import PacketSet


class Asked(Model):
    text: str
    request: str | None
    """None if the packet needs no call."""


class Manifest(Configuration):
    format: Literal[1, 2] = 2
    id: str = ""
    created: str = ""
    """Shared by the runs that one command bought."""
    kit: str
    set: str
    imported_from: list[str] = Field(default_factory=list)
    paired_with: str | None = None
    scope: dict[str, Asked]
    """Hashes, by packet."""


def _read(path: Path) -> Reply:
    with files.reading(path):
        return Reply.model_validate_json(files.read_text(path))


class Run:
    def __init__(self, folder: Path) -> None:
        self.folder, self.id = folder, folder.name
        self.manifest_file, self.asks_folder = folder / "manifest.json", folder / "asks"

    @cached_property
    def manifest(self) -> Manifest:
        with files.reading(self.manifest_file):
            return Manifest.model_validate(files.versioned(files.read_text(self.manifest_file), 2))

    @property
    def origins(self) -> Origins:
        """What a user's function loaded or read as it answered."""
        root = self.folder.parents[4]  # of snapshots/runs/KIT/SET/RUN
        return Origins(root, self.folder / "sources.json")

    def is_like(self, configuration: Configuration) -> bool:
        """Whether its replies are what that configuration would be given today."""
        return not (self.manifest.differences(configuration) or self.origins.changed())

    def _file(self, packet: str, attempt: int = 0) -> Path:
        name = files.file_name(packet)
        return self.folder / (
            f"failures/{name}.{attempt}.json" if attempt else f"replies/{name}.json"
        )

    def _failures(self, packet: str) -> int:
        return next(n for n in count() if not self._file(packet, n + 1).exists())

    def reply(self, packet: str) -> Reply | None:
        """The packet's reply, or else its last failed call."""
        path = self._file(packet)
        path = path if path.exists() else self._file(packet, self._failures(packet))
        return _read(path) if path.exists() else None

    def attempts(self, packet: str) -> list[Reply]:
        """Each failed call that was stored, and then the reply."""
        paths = [self._file(packet, n + 1) for n in range(self._failures(packet))]
        return [_read(path) for path in (*paths, self._file(packet)) if path.exists()]

    def replies(self) -> list[Reply]:
        return [reply for packet in self.manifest.scope if (reply := self.reply(packet))]

    def save(self, reply: Reply) -> None:
        attempt = self._failures(reply.packet) + 1 if reply.stop in FAILED_CALLS else 0
        bare = reply.model_copy(update={"configuration": None})
        files.write_once(self._file(reply.packet, attempt), stored(bare))

    def calls(self) -> list[str]:
        return [packet for packet, scoped in self.manifest.scope.items() if scoped.request]

    def covers(self, packets: PacketSet) -> bool:
        return self.manifest.scope.keys() >= packets.keys.keys()

    def unanswered(self) -> list[str]:
        return [packet for packet in self.calls() if not self._file(packet).exists()]

    def answered(self) -> set[str]:
        return self.manifest.scope.keys() - set(self.unanswered())

    def tried(self) -> set[str]:
        """Its packets, but for those that it has not come to yet."""
        return self.manifest.scope.keys() - {p for p in self.unanswered() if not self._failures(p)}

    def state(self) -> str:
        calls, left = len(self.calls()), self.unanswered()
        failed = sum(bool(self._failures(packet)) for packet in left)
        unfinished = f"unfinished: {calls - len(left)} of {calls} replies" + (
            f", {failed} failed" if failed else ""
        )
        return unfinished if left else "complete"

    def models(self) -> Counter[str | None]:
        """How many replies each model gave, as the server named it."""
        return Counter(reply.model for reply in self.replies() if reply.stop not in FAILED_CALLS)

    def provenance(self) -> str:
        """The model, the server or file that its replies came from, and the day."""
        manifest, models = self.manifest, self.models()
        source = "; ".join(dict.fromkeys(manifest.imported_from))
        parts = [
            f"{manifest.arm} version {manifest.version}"
            if manifest.version and manifest.server
            else manifest.model,
            manifest.server or source or manifest.origin,
            manifest.created[:10],
        ]
        names = [f"{name or 'an unnamed model'} ({replies})" for name, replies in models.items()]
        if len(models) > 1:
            parts.append(f"answered by a MIX of {' and '.join(names)}")
        elif models.keys() - {None, manifest.model}:
            parts.append(f"answered by {next(iter(models))}")
        return ", ".join(parts)

    def is_empty(self) -> bool:
        """Whether it is only a manifest so far, as an exported batch is."""
        return bool(self.calls()) and not any(self.folder.glob("*/*.json"))


def runs_of(packets: PacketSet) -> list[Run]:
    """Oldest first."""
    runs = [Run(folder) for folder in packets.run_folders().values()]
    return sorted(runs, key=lambda run: (run.manifest.created, run.id))
