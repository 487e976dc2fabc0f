"""Reads the replies that earlier releases stored. Only this module knows how those differ.

They kept each reply in a file of its own, in format 1:

    replies/PACKET.json        a run's answer
    failures/PACKET.N.json     a run's failed call
    PACKET.N.json              a review's reply
    asks/KEY.json              a pipeline's call, in a run
    asks/SETTINGS/KEY.json     a pipeline's call, in a review
    KEY.json                   a judge's call
"""

import json
import re
from contextlib import suppress
from functools import cache
from pathlib import Path

from pydantic import BaseModel

from ..core import files
from ..core.arms.replies import strict_schema
from ..core.calls import Reply
from ..core.models import Json

_NUMBERED = re.compile(r"(.+)\.(\d+)")
_KEY = re.compile(r"[0-9a-f]{16}")


def _numbered(folder: Path) -> list[Path]:
    """Gives the files named PACKET.N.json, each packet's in the order in which they were made."""
    paths = [path for path in folder.glob("*.json") if _NUMBERED.fullmatch(path.stem)]
    return sorted(paths, key=_number_and_name)


def _number_and_name(path: Path) -> tuple[int, str]:
    _, _, number = path.stem.rpartition(".")
    return int(number), path.name


def _answer_files(folder: Path) -> list[Path]:
    run_failures = _numbered(folder / "failures")
    run_answers = sorted(folder.glob("replies/*.json"))
    review_replies = _numbered(folder)
    return [*run_failures, *run_answers, *review_replies]


def _call_files(folder: Path) -> list[Path]:
    paths = [*folder.glob("*.json"), *folder.glob("asks/**/*.json")]
    return sorted(path for path in paths if _KEY.fullmatch(path.stem))


def replies_in_files(folder: Path) -> list[Reply]:
    answers = [_read(path, key=None) for path in _answer_files(folder)]
    calls = [_read(path, key=path.stem) for path in _call_files(folder)]
    return answers + calls


def _read(path: Path, key: str | None) -> Reply:
    with files.reading(path):
        fields = files.versioned(files.read_text(path))
        return Reply.model_validate_json(json.dumps(fields | {"format": 2, "key": key}))


def remove_reply_files(folder: Path) -> None:
    """Deletes the old files of replies, and each subfolder that this leaves empty."""
    for path in [*_answer_files(folder), *_call_files(folder)]:
        path.unlink()
        subfolders = path.relative_to(folder).parents[:-1]  # the last parent is `folder` itself
        for subfolder in subfolders:
            with suppress(OSError):  # it still holds other files
                (folder / subfolder).rmdir()


@cache
def earlier_schema(schema: object) -> Json | None:
    """Gives the JSON schema that earlier releases' `ask` sent for a pydantic model.

    The schema is a part of the key under which such a call was stored.
    """
    if not (isinstance(schema, type) and issubclass(schema, BaseModel)):
        return None
    try:
        return strict_schema(schema)
    except RecursionError:  # it could not be sent at all
        return None
