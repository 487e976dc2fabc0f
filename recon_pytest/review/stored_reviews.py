"""The reviews that were made on the board. Each keeps its files, and any replies it paid for."""

import json
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cached_property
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
"""A line for each packet, as `recon review --format json` prints them."""


class QueueRow(Model):
    """One packet, as a review's queue lists it."""

    number: int
    packet: str
    action: str
    tone: str
    why: str
    open_notes: list[str]
    """The notes that wait for a ruling."""
    cleared_by: str | None = None
    ruled_by: list[str] = []
    check: str | None = None


class SignedQueue(Model):
    format: Literal[2] = 2
    rows: list[QueueRow]


class About(Model):
    format: Literal[1] = 1
    title: str
    created: str
    kit: str | None = None
    signed: str | None = None
    """Who signed it, and when."""
    open: int | None = None
    """How many packets waited for a ruling when it was last shown."""


class StoredReview:
    def __init__(self, folder: Path) -> None:
        self.folder, self.id = folder, folder.name
        self.files, self.replies = folder / "files", folder / "replies"
        self.about_file, self.frozen = folder / "review.json", folder / "signed"

    @cached_property
    def about(self) -> About:
        return self._read_about()

    def _read_about(self) -> About:
        """If it is damaged, the review's files are still there to open or delete."""
        try:
            return About.model_validate_json(files.read_text(self.about_file))
        except (InputError, ValueError):
            return About(title=self.id, created="an unknown day")

    @contextmanager
    def _unsigned(self) -> Iterator[None]:
        """Keeps other boards out, and checks that none of them has signed the review."""
        with lock_for(self.about_file):
            self.about = self._read_about()
            self.require_open()
            yield

    def _write_about(self, **about: object) -> None:
        self.about = self.about.model_copy(update=about)
        files.write_text(self.about_file, stored(self.about))

    def change(self, **about: object) -> None:
        if self.about.model_copy(update=about) != self.about:
            with self._unsigned():
                self._write_about(**about)

    def sign(self, signed: str, rows: list[QueueRow], documents: Mapping[str, str]) -> None:
        """Stores what was signed. From then on, the review is served from these files alone."""
        documents = {**documents, SIGNED_QUEUE: stored(SignedQueue(rows=rows))}
        with self._unsigned():
            files.write_all({self.frozen / name: text for name, text in documents.items()})
            self._write_about(signed=signed)

    def signed_rows(self) -> list[QueueRow]:
        path = self.frozen / SIGNED_QUEUE
        with files.reading(path):
            return SignedQueue.model_validate(migrations.signed_queue(files.read_text(path))).rows

    def signed_packet(self, number: int) -> Json:
        """Gives one packet's review as it was signed. The number is that of a signed row."""
        path = self.frozen / SIGNED_PACKETS
        with files.reading(path):
            return dict(json.loads(files.read_text(path).split("\n")[number - 1]))

    def require_open(self) -> None:
        if self.about.signed:
            raise ReconError(f"this review was signed by {self.about.signed}, and cannot change")

    def delete(self) -> None:
        shutil.rmtree(self.folder)


def reviews_of(root: Path) -> list[StoredReview]:
    """Newest first."""
    paths = (root / PRIVATE_FOLDER / "reviews").glob("*/review.json")
    return [StoredReview(path.parent) for path in sorted(paths, reverse=True)]


def _inside(name: str) -> PurePosixPath:
    """A browser names a folder's files by their paths, which start with that folder."""
    parts = [part for part in name.replace("\\", "/").split("/") if part not in ("", ".", "..")]
    if not parts or "\0" in name or any(":" in part[:2] for part in parts[1:] or parts):
        raise ReconError(f"a file cannot be named {excerpt(name, 60)!r}")
    return PurePosixPath(*(parts[1:] or parts))


def create(
    root: Path,
    uploads: list[tuple[str, bytes]],
    kit: str | None,
    defaults: Mapping[str, bytes],
    title: str = "",
) -> StoredReview:
    """`defaults` are added unless a file of the same name was uploaded."""
    contents: dict[PurePosixPath, bytes] = {}
    for name, content in uploads:
        if _inside(name) in contents:
            raise ReconError(f"two files are named {_inside(name)}: rename one")
        contents[_inside(name)] = content
    if not contents:
        raise ReconError("choose at least one file")
    title = excerpt(title or ", ".join(map(str, contents)), 80)
    for name, content in defaults.items():
        contents.setdefault(PurePosixPath(name), content)
    now = datetime.now(UTC)
    name = f"{now:%Y%m%d-%H%M%S%f}-{secrets.token_hex(4)}"
    review = StoredReview(private_folder(root) / "reviews" / name)
    try:
        for path, content in contents.items():
            with files.reading(path):
                (review.files / path).parent.mkdir(parents=True, exist_ok=True)
                (review.files / path).write_bytes(content)
    except InputError:
        shutil.rmtree(review.folder, ignore_errors=True)
        raise
    about = About(title=title, created=f"{now:%Y-%m-%d %H:%M} UTC", kit=kit)
    files.write_text(review.about_file, stored(about))
    return review
