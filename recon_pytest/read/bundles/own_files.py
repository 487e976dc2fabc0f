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
_HEADERS = ("packetkitarmaction", "packetplacenotereadas")
"""How the header of a review, and that of a sheet of rulings, start once they are squashed."""
_NAMES = (SETTINGS_FILE, "rulings.csv", "probation.jsonl", "templates.toml")


def _is_ours(path: Path) -> bool:
    """Return whether this program wrote a file, as it does a review saved beside its input."""
    if path.name.lower() in _NAMES:
        return True
    if path.suffix.lower() in (".xlsx", ".xlsm", ".xls", ".ods", ".pdf", ".eml", ".png", ".jpg"):
        return False
    # An empty file may be this command's output, which a shell creates first for `> out.csv`.
    if not path.stat().st_size:
        return True
    with suppress(InputError):
        text = files.read_typed(path, files.MAX_TEXT_BYTES)
        first = text[:1000].partition("\n")[0]
        is_json = first.startswith('{"packet": ') and '"kit": ' in first
        is_record = f'"{RECORD_MARK}"' in text[:300]
        is_table = text.endswith(f"{RECOMMENDATION}\n")
        return is_json or is_record or is_table or squashed(first).startswith(_HEADERS)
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
