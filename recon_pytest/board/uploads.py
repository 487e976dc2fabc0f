"""Reviews of files that a user drops in. They are kept in memory only."""

import os
import secrets
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory

from ..core.errors import ReconError
from ..core.kit import Kit
from ..core.models import Packet, Review
from ..live.reviewer import Reviewer
from ..reports.reviews import FORMATS
from ..store import sources
from ..store.workspace import Workspace

MOST_KEPT = 20


@dataclass
class Reviewed:
    items: list[tuple[Kit, Packet, Review]] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)

    def as_file(self, format: str) -> str:
        writer = FORMATS[format](list(dict.fromkeys(kit for kit, _, _ in self.items)), 100)
        return (
            writer.start()
            + "".join(writer.review(kit, review) for kit, _, review in self.items)
            + writer.end()
        )


class Shelf(dict[str, Reviewed]):
    def keep(self, reviewed: Reviewed) -> str:
        self[token := secrets.token_urlsafe(12)] = reviewed
        if len(self) > MOST_KEPT:
            del self[next(iter(self))]
        return token


def review_files(
    workspace: Workspace, uploaded: list[tuple[str, bytes]], kit: str | None
) -> Reviewed:
    reviewed = Reviewed()
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for name, content in uploaded:
            path = folder / PureWindowsPath(name).name[-200:]  # whichever separator it uses
            if path.exists() or "\0" in name:
                raise ReconError(f"cannot take a file named {name!r}: is it there twice?")
            path.write_bytes(content)
        paths = [
            path
            for path in sorted(folder.iterdir())
            if path.suffix.lower() not in (".csv", ".tsv", ".json", ".toml")
        ]
        tables = [path for path in folder.iterdir() if path.suffix.lower() in (".csv", ".tsv")]
        if tables[1:] and paths:
            raise ReconError("drop packets, or one bundle, but not both at once")
        found = sources.find(workspace, [folder] if tables[1:] else paths + tables, kit)
        errors = []
        for source, packet, review in map(Reviewer(workspace).review, found):
            if source.kit and packet:
                reviewed.items.append((source.kit, packet, review))
            else:
                errors.append(review.refusal)
    reviewed.refusals = [
        str(error).replace(temporary + os.sep, "").replace(temporary, "the bundle")
        for error in errors
    ]
    if not (reviewed.items or reviewed.refusals):
        raise ReconError("choose a packet, a workbook, or the CSV files of a bundle")
    return reviewed
