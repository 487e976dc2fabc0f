"""The reviews that were made on the board. Each keeps its files, and any replies it paid for."""

import json
import secrets
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cached_property
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Literal

from ..core import files
from ..core.errors import InputError, ReconError
from ..core.files import stored
from ..core.models import Json, Model
from ..core.text import excerpt
from ..measure.runs.replies import PRIVATE_FOLDER, private_folder
from . import migrations
from .journal import lock_for

SIGNED_QUEUE = "queue.json"
SIGNED_PACKETS = "review.json"
"""The file in a review's `signed` folder that has each packet's review as a line of JSON.

It is not the review.json in the review's own folder, which stores an `About`.
"""
SIGNED_LINE_NAMES = "line-names.json"
"""The file that has a JSON object for each packet, such as {"R2": "Boscalid"}."""

NO_ACTION = "Reviewed"
"""What a queue shows in place of an action, for a packet that was given none."""


class Decider(Model):
    """What a packet's action rests on. "model" is a model's reading that no person has checked."""

    kind: Literal["rules", "model", "people"]
    names: list[str] = []
    """The people who decided, if people did."""


class QueueRow(Model):
    """One packet, as a review's queue lists it."""

    number: int
    packet: str
    action: str
    tone: str
    """How the action is coloured: "good" if it clears, "bad" if held or refused, else "warn"."""
    why: str
    open_notes: list[str]
    """The notes that wait for a ruling."""
    cleared_by: str | None = None
    ruled_by: list[str] = []
    decider: Decider | None = None
    """It is None if nothing is decided yet, or if a signed review did not store who decided."""
    check: str | None = None
    """The step of a model's probation that stops the packet, such as "spot-check"."""
    details: dict[str, str] = {}
    """What tells this packet from the others, such as its crop and its dates."""


class SignedQueue(Model):
    format: Literal[2] = 2
    rows: list[QueueRow]


class About(Model):
    """A review's title and state, as its review.json stores them."""

    format: Literal[1] = 1
    title: str
    created: str
    kit: str | None = None
    """The kit that a person chose."""
    found_kit: str | None = None
    """The kit that its files were last read with."""
    is_a_sample: bool = False
    """Whether its files are invented. Its rulings, holds and checks then stay in its own folder."""
    read_like: str | None = None
    """The title of the earlier review from which this one copied its answers about the files."""
    signed: str | None = None
    """Who signed it, and when."""
    total: int | None = None
    """How many packets it had when it was last shown."""


class AskedLog(Model):
    """What a model was asked about a review. Its answers are among the review's replies."""

    format: Literal[1] = 1
    requests: dict[str, str] = {}
    """The hash of the latest request about each packet."""
    failed: dict[str, str] = {}
    """The cause, for each packet whose latest call failed."""
    stopped: str | None = None
    """Why the latest calls stopped early, if they did."""


class StoredReview:
    """The folder of one review, with its files, its replies and what was signed."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.id = folder.name
        self.files = folder / "files"
        self.replies = folder / "replies"
        self.about_file = folder / "review.json"
        self.asked_file = folder / "asked.json"
        self.signed_folder = folder / "signed"

    @cached_property
    def about(self) -> About:
        return self._read_about()

    def _read_about(self) -> About:
        """Reads review.json, or makes a stand-in if it is damaged, so the review still opens."""
        try:
            return About.model_validate_json(files.read_text(self.about_file))
        except (InputError, ValueError):
            return About(title=self.id, created="an unknown day")

    @contextmanager
    def _locked_for_change(self) -> Iterator[None]:
        """Keeps other boards out, and checks that none of them has signed the review."""
        with lock_for(self.about_file):
            self.about = self._read_about()
            self.require_open()
            yield

    def _write_about(self, **about: object) -> None:
        self.about = self.about.model_copy(update=about)
        files.write_text(self.about_file, stored(self.about))

    def _forget_packet_count(self) -> None:
        """Drops the stored number of packets, which may be wrong once the files have changed."""
        self._write_about(total=None)

    def change(self, **about: object) -> None:
        if self.about.model_copy(update=about) != self.about:
            with self._locked_for_change():
                self._write_about(**about)

    def named_files(self) -> dict[str, Path]:
        paths = sorted(path for path in self.files.rglob("*") if path.is_file())
        return {path.relative_to(self.files).as_posix(): path for path in paths}

    def write_files(self, contents: Mapping[PurePosixPath, bytes]) -> None:
        for path, content in contents.items():
            with files.reading(path):
                (self.files / path).parent.mkdir(parents=True, exist_ok=True)
                (self.files / path).write_bytes(content)

    def add_files(self, uploads: Sequence[tuple[str, bytes]]) -> None:
        """Adds uploaded files. Each takes the place of any file that has the same name."""
        with self._locked_for_change():
            self.write_files(_contents(uploads))
            self._forget_packet_count()

    def remove_file(self, name: str) -> None:
        with self._locked_for_change():
            paths = self.named_files()
            if name not in paths:
                raise ReconError(f"this review has no file {excerpt(name, 60)!r}")
            if len(paths) == 1:
                raise ReconError("a review needs a file: add another before you remove this one")
            paths[name].unlink()
            self._forget_packet_count()

    def asked(self) -> AskedLog:
        if not self.asked_file.exists():
            return AskedLog()
        with files.reading(self.asked_file):
            return AskedLog.model_validate_json(files.read_text(self.asked_file))

    def save_asked(self, log: AskedLog) -> None:
        files.write_text(self.asked_file, stored(log))

    def sign(self, signed: str, rows: list[QueueRow], documents: Mapping[str, str]) -> None:
        """Stores what was signed. From then on, the review is served from these files alone."""
        documents = {**documents, SIGNED_QUEUE: stored(SignedQueue(rows=rows))}
        with self._locked_for_change():
            files.write_all({self.signed_folder / name: text for name, text in documents.items()})
            self._write_about(signed=signed)

    def signed_rows(self) -> list[QueueRow]:
        path = self.signed_folder / SIGNED_QUEUE
        with files.reading(path):
            return SignedQueue.model_validate(migrations.signed_queue(files.read_text(path))).rows

    def signed_packet(self, number: int) -> Json:
        """Gives one packet's review as it was signed. The number is that of a signed row."""
        return _json_on_line(self.signed_folder / SIGNED_PACKETS, number)

    def signed_line_names(self, number: int) -> Json:
        """Gives the names of a signed packet's lines by their ids, if the names were stored."""
        path = self.signed_folder / SIGNED_LINE_NAMES
        return _json_on_line(path, number) if path.exists() else {}

    def signed_kits(self) -> set[str]:
        path = self.signed_folder / SIGNED_PACKETS
        with files.reading(path):
            return {json.loads(row)["kit"] for row in files.read_text(path).split("\n") if row}

    def require_open(self) -> None:
        if self.about.signed:
            raise ReconError("this review has been signed, and cannot change")

    def delete(self) -> None:
        shutil.rmtree(self.folder)


def _json_on_line(path: Path, number: int) -> Json:
    """Reads one object from a file that has an object on each line. Lines are numbered from 1."""
    with files.reading(path), path.open("rb") as file:
        from_that_line = islice(file, number - 1, None)
        return dict(json.loads(next(from_that_line, b"")))


def reviews_of(root: Path) -> list[StoredReview]:
    """Gives the project's stored reviews, newest first."""
    paths = (root / PRIVATE_FOLDER / "reviews").glob("*/review.json")
    return [StoredReview(path.parent) for path in sorted(paths, reverse=True)]


def _inside(name: str) -> PurePosixPath:
    """Gives the path within a review's folder at which to store an uploaded file.

    When a folder is uploaded, a browser starts each file's name with that folder, which is dropped.
    """
    parts = [part for part in name.replace("\\", "/").split("/") if part not in ("", ".", "..")]
    inner_parts = parts[1:] or parts
    names_a_drive = any(":" in part[:2] for part in inner_parts)  # such as C: on Windows
    if not parts or "\0" in name or names_a_drive:
        raise ReconError(f"a file cannot be named {excerpt(name, 60)!r}")
    return PurePosixPath(*inner_parts)


def _contents(uploads: Sequence[tuple[str, bytes]]) -> dict[PurePosixPath, bytes]:
    contents: dict[PurePosixPath, bytes] = {}
    for name, content in uploads:
        path = _inside(name)
        if path in contents:
            raise ReconError(f"two files are named {path}: rename one")
        contents[path] = content
    if not contents:
        raise ReconError("choose at least one file")
    return contents


def create(
    root: Path,
    uploads: Sequence[tuple[str, bytes]],
    kit: str | None,
    title: str = "",
    *,
    is_a_sample: bool = False,
) -> StoredReview:
    contents = _contents(uploads)
    now = datetime.now(UTC)
    name = f"{now:%Y%m%d-%H%M%S%f}-{secrets.token_hex(4)}"
    review = StoredReview(private_folder(root) / "reviews" / name)
    try:
        review.write_files(contents)
    except InputError:
        shutil.rmtree(review.folder, ignore_errors=True)
        raise
    title = excerpt(title or ", ".join(map(str, contents)), 80)
    about = About(
        title=title, created=f"{now:%Y-%m-%d %H:%M} UTC", kit=kit, is_a_sample=is_a_sample
    )
    files.write_text(review.about_file, stored(about))
    return review
