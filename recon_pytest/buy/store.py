"""The store of calls: one file in a folder, to which a row is added for each reply.

A run, a set's judges and a review each have such a folder. Nothing here changes or deletes a row.

A reply is of one of two kinds. An answer is an arm's whole reply to a packet, and has no `key`. A
call is the reply to one request of a pipeline or a judge, and is found by its `key`.
"""

import json
import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from threading import RLock
from typing import NamedTuple

from pydantic import BaseModel, ValidationError

from ..core import files
from ..core.calls import FAILED_CALLS, Reply
from ..core.errors import InputError, ReconError, explain
from . import migrations

CALLS = "calls.jsonl"
ENVIRONMENT = "environment.json"
_FORMAT = Reply.model_fields["format"].default
Environment = dict[str, str | None]
"""The variables that an SDK needed: each address with its value, and each API key with None."""


class Charge(NamedTuple):
    """What a reply cost, and how many seconds it took."""

    usd: Decimal | None
    latency: float | None


class _Heading(BaseModel):
    """The few fields of a stored reply that the index keeps."""

    format: int
    packet: str = ""
    key: str | None = None
    model: str | None = None
    stop: str
    cost_usd: Decimal | None = None
    latency: float | None = None


class _Row(NamedTuple):
    """One reply in the index. The whole reply is read from the file only when it is needed."""

    stop: str
    model: str | None
    charge: Charge
    place: slice | Reply
    """The reply's bytes in the file, or the reply itself if it is not in the file."""


def as_row(reply: Reply) -> bytes:
    """Gives a reply as one line of JSON, with `format` and each field not at its default."""
    other_fields = reply.model_dump_json(exclude_defaults=True).removeprefix("{")
    return f'{{"format":{reply.format},{other_fields}\n'.encode()


class _Stamp(NamedTuple):
    size: int
    modified_ns: int


_NO_FILE = _Stamp(0, 0)


class Store:
    """The replies in one folder. With no folder, they are kept in memory alone."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder
        self._file = str(folder / CALLS) if folder else ""
        self._lock = RLock()
        self._indexed_as: _Stamp | None = None
        """The file's stamp when the three indexes below were last up to date."""
        self._times_indexed = 0
        self._answers: defaultdict[str, list[_Row]] = defaultdict(list)
        self._calls_by_key: defaultdict[str, list[_Row]] = defaultdict(list)
        self._calls_by_packet: defaultdict[str, list[_Row]] = defaultdict(list)
        self._environment: Environment | None = None

    def answers(self, packet: str) -> list[Reply]:
        """Gives the packet's answers, and its failed attempts at one, oldest first."""
        with self._lock:
            self._refresh()
            return self._read(self._answers.get(packet, []))

    def calls(self, key: str) -> list[Reply]:
        """Gives the replies to one call of a pipeline or a judge, oldest first."""
        with self._lock:
            self._refresh()
            return self._read(self._calls_by_key.get(key, []))

    def calls_about(self, packet: str) -> list[Reply]:
        with self._lock:
            self._refresh()
            return self._read(self._calls_by_packet.get(packet, []))

    def tried(self) -> dict[str, bool]:
        """Gives each packet that was asked about, with whether it has an answer."""
        with self._lock:
            self._refresh()
            return {packet: bool(_first_answer(rows)) for packet, rows in self._answers.items()}

    def versions(self) -> dict[str, tuple[int, int]]:
        """Gives each packet that was asked about, with a value that changes if its answers do."""
        with self._lock:
            self._refresh()
            # The number of rows grows when this process adds an answer. The file is indexed again
            # when another process has written to it, and then any packet's answers may be new.
            times = self._times_indexed
            return {packet: (times, len(rows)) for packet, rows in self._answers.items()}

    def answers_by_model(self) -> Counter[str | None]:
        """Counts the answered packets, by the model that gave each one's first answer."""
        with self._lock:
            self._refresh()
            models: Counter[str | None] = Counter()
            for rows in self._answers.values():
                if answer := _first_answer(rows):
                    models[answer.model] += 1
            return models

    def charges(self) -> dict[str, Charge]:
        """Gives the charge for each answered packet's first answer."""
        with self._lock:
            self._refresh()
            charges = {}
            for packet, rows in self._answers.items():
                if answer := _first_answer(rows):
                    charges[packet] = answer.charge
            return charges

    def has_calls(self) -> bool:
        with self._lock:
            self._refresh()
            return bool(self._calls_by_key)

    def add(self, *replies: Reply) -> None:
        """Returns once the replies are on the disk."""
        with self._lock:
            if not self.folder:
                for reply in replies:
                    self._index(reply, place=reply)
                return
            self._refresh()
            if self._indexed_as == _NO_FILE:
                self.folder.mkdir(parents=True, exist_ok=True)
            rows = [as_row(reply) for reply in replies]
            offset = self._append(b"".join(rows))
            # Another process may have added rows since the refresh, before or after these.
            nothing_came_before = self._indexed_as and self._indexed_as.size == offset
            for reply, row in zip(replies, rows, strict=True):
                self._index(reply, slice(offset, offset + len(row)))
                offset += len(row)
            stamp = self.stamp()
            nothing_came_after = stamp.size == offset
            if nothing_came_before and nothing_came_after:
                self._indexed_as = stamp
            else:
                self._indexed_as = None  # the next lookup then reads the whole file again

    def _append(self, content: bytes) -> int:
        """Adds the content to the file, and gives the offset at which it starts."""
        with open(self._file, "a+b") as file:  # noqa: PTH123 (this is done for every reply)
            if file.tell():
                file.seek(-1, os.SEEK_END)
                # A killed process may have left half a row. End it, so that it spoils no other.
                if file.read(1) != b"\n":
                    file.write(b"\n")
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
            return file.tell() - len(content)

    def stamp(self) -> _Stamp:
        """Gives the file's size and time, which change whenever a row is added."""
        try:
            status = os.stat(self._file)  # noqa: PTH116 (this is done for every lookup)
        except (FileNotFoundError, NotADirectoryError):
            return _NO_FILE
        return _Stamp(status.st_size, status.st_mtime_ns)

    def _refresh(self) -> None:
        """Reads the file again if another process has changed it."""
        if not self.folder:
            return
        stamp = self.stamp()
        if stamp == self._indexed_as:
            return
        self._indexed_as = None
        self._times_indexed += 1
        for index in (self._answers, self._calls_by_key, self._calls_by_packet):
            index.clear()
        for reply in migrations.replies_in_files(self.folder):
            self._index(reply, place=reply)
        if stamp.size:
            self._index_file()
        self._indexed_as = stamp

    def _index_file(self) -> None:
        start = 0
        with files.reading(self._file), Path(self._file).open("rb") as file:
            for number, line in enumerate(file, 1):
                if heading := self._heading(line, number):
                    self._index(heading, slice(start, start + len(line)))
                start += len(line)

    def _heading(self, line: bytes, number: int) -> _Heading | None:
        """Reads the fields of a row that the index keeps.

        Gives None for half a row, as a killed process leaves. Its call then counts as not bought.
        """
        try:
            heading = _Heading.model_validate_json(line)
        except ValidationError as error:
            if error.errors()[0]["type"] == "json_invalid":
                return None
            raise InputError(explain(error), number, self._file) from None
        if heading.format > _FORMAT:
            cause = "it is newer than this release reads: upgrade recon-pytest"
            raise InputError(cause, number, self._file)
        return heading

    def _index(self, heading: Reply | _Heading, place: slice | Reply) -> None:
        charge = Charge(heading.cost_usd, heading.latency)
        row = _Row(heading.stop, heading.model, charge, place)
        if heading.key:
            self._calls_by_key[heading.key].append(row)
            self._calls_by_packet[heading.packet].append(row)
        else:
            self._answers[heading.packet].append(row)

    def _read(self, rows: list[_Row]) -> list[Reply]:
        return [self._reply_at(row.place) for row in rows]

    def _reply_at(self, place: slice | Reply) -> Reply:
        if isinstance(place, Reply):
            return place
        with files.reading(self._file), open(self._file, "rb", buffering=0) as file:  # noqa: PTH123
            file.seek(place.start)
            return Reply.model_validate_json(file.read(place.stop - place.start))

    def gather_old_files(self) -> int:
        """Moves the replies that an earlier release kept in separate files into calls.jsonl.

        Gives the number of those replies.
        """
        assert self.folder
        old_replies = migrations.replies_in_files(self.folder)
        if not old_replies:
            return 0
        path = Path(self._file)
        content = path.read_bytes() if path.exists() else b""
        present = set(content.splitlines(keepends=True))  # an earlier attempt may have been stopped
        rows = [row for row in map(as_row, old_replies) if row not in present]
        files.write_all({path: b"".join(rows) + content})
        migrations.remove_reply_files(self.folder)
        return len(old_replies)

    def environment(self) -> Environment:
        if self._environment is None:
            self._environment = read_environment(self.folder / ENVIRONMENT) if self.folder else {}
        return self._environment

    def note_environment(self, variables: Mapping[str, str | None]) -> None:
        with self._lock:
            if not self.folder or variables.items() <= self.environment().items():
                return
            self._environment = {**self.environment(), **variables}
            stored = {"format": files.FORMAT, "variables": self._environment}
            files.write_text(self.folder / ENVIRONMENT, json.dumps(stored, indent=1) + "\n")

    @contextmanager
    def locked(self, error_if_locked: str) -> Iterator[None]:
        """Locks the folder, or raises `error_if_locked` if another command has the lock.

        The lock is held from the plan to the last reply, so that two commands never buy the same
        reply.
        """
        if self.folder:
            with locked(self.folder / ".lock", error_if_locked):
                yield
        else:
            yield


def _first_answer(rows: list[_Row]) -> _Row | None:
    for row in rows:
        if row.stop not in FAILED_CALLS:
            return row
    return None


def read_environment(path: Path) -> Environment:
    if not path.exists():
        return {}
    with files.reading(path):
        return dict(files.versioned(files.read_text(path))["variables"])


@contextmanager
def locked(path: Path, error_if_locked: str) -> Iterator[None]:
    from filelock import FileLock, Timeout

    lock = FileLock(path, timeout=0, thread_local=False)
    try:
        lock.acquire()
    except Timeout:
        raise ReconError(error_if_locked) from None
    except OSError as error:
        raise ReconError(f"cannot write to {path.parent}: {error.strerror}") from None
    try:
        yield
    finally:
        lock.release()
