"""A file of events that only ever grows: one JSON object to a line."""

import os
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Generic, TypeVar

from filelock import BaseFileLock, FileLock
from platformdirs import user_state_path

from ..core import files
from ..core.calls import digest
from ..core.models import Model

E = TypeVar("E", bound=Model)


def timestamp() -> str:
    """Gives the time in a form that sorts as text, and that a spreadsheet leaves alone."""
    return f"{datetime.now(UTC):%Y%m%dT%H%M%S%fZ}"


def lock_for(path: Path) -> BaseFileLock:
    """Gives the lock that every writer of this file takes. It is kept out of the user's folders."""
    folder = user_state_path("recon-pytest", ensure_exists=True)
    return FileLock(folder / f"{digest(str(path.resolve()))}.lock")


class Journal(Generic[E]):
    """Reads and appends events of one type, and notices when someone else has written."""

    def __init__(self, path: Path, event_type: type[E]) -> None:
        self.path = path
        self._event_type = event_type
        self._size_seen = 0

    def _size(self) -> int:
        return self.path.stat().st_size if self.path.exists() else 0

    @property
    def has_changed(self) -> bool:
        """Whether the file has events that this object has neither read nor written."""
        return self._size() != self._size_seen

    def read(self) -> list[E]:
        size = self._size()
        events = []
        text = files.read_text(self.path) if size else ""
        for number, line in enumerate(text.split("\n"), 1):
            if line.strip():
                with files.reading(self.path, number):
                    events.append(self._event_type.model_validate(files.versioned(line)))
        self._size_seen = size
        return events

    def append(self, events: Sequence[E]) -> None:
        """Adds events at the end. The caller holds the file's lock, and has read the file."""
        lines = [event.model_dump_json(exclude_none=True) + "\n" for event in events]
        with files.reading(self.path), self.path.open("ab+") as file:
            size = file.tell()  # a file that is opened for appending starts at its end
            if size:
                file.seek(-1, os.SEEK_END)
                if file.read(1) != b"\n":  # an editor has dropped the last line break
                    file.write(b"\n")
            file.write("".join(lines).encode())
            self._size_seen = file.tell()
