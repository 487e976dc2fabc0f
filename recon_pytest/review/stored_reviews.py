"""The reviews that were made on the board. Each keeps its files, and any replies it paid for."""

import secrets
import shutil
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Literal

from ..core import files
from ..core.errors import InputError, ReconError
from ..core.files import stored
from ..core.models import Model
from ..core.text import excerpt
from ..measure.runs.replies import PRIVATE_FOLDER, private_folder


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
        """If it is damaged, the review's files are still there to open or delete."""
        try:
            return About.model_validate_json(files.read_text(self.about_file))
        except (InputError, ValueError):
            return About(title=self.id, created="an unknown day")

    def change(self, **about: object) -> None:
        if (changed := self.about.model_copy(update=about)) != self.about:
            self.about = changed
            files.write_text(self.about_file, stored(changed))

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
    now, title = datetime.now(UTC), excerpt(title or ", ".join(map(str, contents)), 80)
    name = f"{now:%Y%m%d-%H%M%S%f}-{secrets.token_hex(4)}"
    review = StoredReview(private_folder(root) / "reviews" / name)
    try:
        for path, content in (
            {PurePosixPath(n): c for n, c in defaults.items()} | contents
        ).items():
            with files.reading(path):
                (review.files / path).parent.mkdir(parents=True, exist_ok=True)
                (review.files / path).write_bytes(content)
    except InputError:
        shutil.rmtree(review.folder, ignore_errors=True)
        raise
    about = About(title=title, created=f"{now:%Y-%m-%d %H:%M} UTC", kit=kit)
    files.write_text(review.about_file, stored(about))
    return review
