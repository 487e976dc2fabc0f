"""Tells the files that a user brought from hidden ones, and from the product's own."""

import os
from contextlib import suppress
from pathlib import Path

from ...core import files
from ...core.errors import InputError
from ...core.text import RECOMMENDATION
from ...core.values import squashed

SETTINGS_FILE = "recon.toml"
RECORD_MARK = "recon-pytest record"
_REVIEW_HEADER = squashed("packet,kit,arm,action")
_RULINGS_HEADER = squashed("packet,place,note,read_as")
_ALWAYS_THE_USERS = (".xlsx", ".xlsm", ".xls", ".ods", ".pdf", ".eml", ".png", ".jpg")
"""The suffixes of files that are never taken for this program's output, and so are not opened."""
_NAMES = (SETTINGS_FILE, "rulings.csv", "probation.jsonl", "templates.toml")


def _is_ours(path: Path) -> bool:
    """Return whether this program wrote a file, as it does a review saved beside its input."""
    if path.name.lower() in _NAMES:
        return True
    if path.suffix.lower() in _ALWAYS_THE_USERS:
        return False
    # An empty file may be this command's output, which a shell creates first for `> out.csv`.
    if not path.stat().st_size:
        return True
    with suppress(InputError):
        text = files.read_any_encoding(path, files.MAX_TEXT_BYTES)
        first_line = text[:1000].partition("\n")[0]
        is_a_json_review = first_line.startswith('{"packet": ') and '"kit": ' in first_line
        is_a_record = f'"{RECORD_MARK}"' in text[:300]
        is_a_printed_review = text.endswith(f"{RECOMMENDATION}\n")
        has_our_header = squashed(first_line).startswith((_REVIEW_HEADER, _RULINGS_HEADER))
        return is_a_json_review or is_a_record or is_a_printed_review or has_our_header
    return False


def _is_the_users(path: Path) -> bool:
    name = path.name.lower()
    if name.startswith((".", "~$")) or name in ("thumbs.db", "desktop.ini"):
        return False
    if path.is_file():
        return not _is_ours(path)
    if path.is_dir():
        return any(path.iterdir())
    return True


def users_files(folder: Path) -> list[Path]:
    """Returns what a folder holds that must be accounted for."""
    paths = sorted(folder.iterdir(), key=os.path.normcase)
    return list(filter(_is_the_users, paths))
