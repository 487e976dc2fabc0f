"""Remembers the ids under which each file has been reviewed, so that a hold outlasts a new name.

A certificate that does not state its packet's id takes the id from its file's name. If one person
holds that id and another renames the file, the hold must still apply. So a file is recognised by
its content, and "content" in this module means a digest of the file's bytes.
"""

import hashlib
from collections import defaultdict
from pathlib import Path
from typing import Literal

from ..core import files
from ..core.models import Model
from ..measure.runs.replies import PRIVATE_FOLDER, private_folder
from ..read.bundles.ids import spelled_out
from ..read.sources import Found
from .journal import Journal, lock_for


class Sighting(Model):
    """A file with this content was reviewed as this packet."""

    format: Literal[1] = 1
    content: str
    packet: str


def contents_of(source: Found) -> list[str]:
    """Gives a digest of each of the packet's own files.

    A digest starts with a letter, so that a spreadsheet does not take it for a number.
    """
    digests = []
    for path in source.own_files:
        with files.reading(path), path.open("rb") as file:
            digests.append("f" + hashlib.file_digest(file, "sha256").hexdigest()[:16])
    return digests


class FileNames:
    """The journal of every id that each file's content has had in a project."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._journal = Journal(root / PRIVATE_FOLDER / "files.jsonl", Sighting)
        self._ids: defaultdict[str, set[str]] = defaultdict(set)
        """The ids that a file has had, by the file's digest."""
        self._contents: defaultdict[str, set[str]] = defaultdict(set)
        """The digests of the files that have had an id, by that id as `spelled_out` gives it."""

    def _catch_up(self) -> None:
        if self._journal.has_changed:
            self._index(self._journal.read())

    def _index(self, sightings: list[Sighting]) -> None:
        for sighting in sightings:
            self._ids[sighting.content].add(sighting.packet)
            self._contents[spelled_out(sighting.packet)].add(sighting.content)

    def record(self, source: Found) -> None:
        """Records the id that a packet's own files now have, unless that is known already."""
        names = {source.name}
        if source.kit and source.kit.packet:
            # A packet may be one part of a whole, as `L-1 to EU` is lot `L-1` in one of its
            # markets. A person may hold either id, so both are recorded.
            names.add(source.kit.packet.whole_id(source.name))
        sightings = []
        for content in contents_of(source):
            for name in sorted(names - self.ids_of(content)):
                sightings.append(Sighting(content=content, packet=name))
        if sightings:
            private_folder(self._root)
            with lock_for(self._journal.path):
                self._catch_up()
                self._journal.append(sightings)
            self._index(sightings)

    def ids_of(self, content: str) -> set[str]:
        """Gives every id under which a file with this digest has been reviewed."""
        self._catch_up()
        return self._ids[content]

    def contents_under_id(self, packet: str) -> set[str]:
        """Gives the digest of every file that has been reviewed under this id."""
        self._catch_up()
        return self._contents[spelled_out(packet)]
