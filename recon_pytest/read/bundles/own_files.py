"""Tells the files that a user brought from hidden ones, and from the product's own."""

from contextlib import suppress
from pathlib import Path

from ...core import files
from ...core.errors import InputError
from ...core.text import RECOMMENDATION
from ...core.values import squashed

SETTINGS_FILE = "recon.toml"
RECORD_MARK = "recon-pytest record"
_HEADERS = ("packetkitarmaction", "packetplacenotereadas")
"""Of a review, and of a sheet of rulings."""
_NAMES = (SETTINGS_FILE, "rulings.csv", "probation.jsonl", "templates.toml")


def _is_ours(path: Path) -> bool:
    """A review that was saved beside its input is no part of it."""
    if path.name.lower() in _NAMES or not path.stat().st_size:  # a shell makes `> out.csv` first
        return True
    if path.suffix.lower() in (".xlsx", ".xlsm", ".xls", ".ods", ".pdf", ".eml", ".png", ".jpg"):
        return False
    with suppress(InputError):
        text = files.read_typed(path, files.MAX_TEXT_BYTES)
        first = text[:1000].partition("\n")[0]
        is_json = first.startswith('{"packet": ') and '"kit": ' in first
        is_record = f'"{RECORD_MARK}"' in text[:300]
        is_table = text.endswith(f"{RECOMMENDATION}\n")
        return is_json or is_record or is_table or squashed(first).startswith(_HEADERS)
    return False


def users_files(folder: Path) -> list[Path]:
    """What a folder holds that must be accounted for."""
    visible = (path for path in sorted(folder.iterdir()) if not path.name.startswith((".", "~$")))
    return [
        path
        for path in visible
        if path.name.lower() not in ("thumbs.db", "desktop.ini")
        and (any(path.iterdir()) if path.is_dir() else not (path.is_file() and _is_ours(path)))
    ]
