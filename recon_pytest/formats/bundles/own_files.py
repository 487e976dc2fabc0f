"""Tells the files that a user brought from hidden ones, and from the product's own."""

import re
from pathlib import Path

SETTINGS_FILE = "recon.toml"
RECORD_MARK = "recon-pytest record"
_NAMES = (SETTINGS_FILE, "rulings.csv", "templates.toml")
_OUTPUTS = re.compile(
    r'\{"packet": ".*?", "kit": "'
    r"|\W?packet\Wkit\Warm\Waction\Wline\W"
    r"|\W?packet\Wplace\Wnote\Wread_as\W"
    r"|(?:(?:Title |Ignored: |  ).*\n+)*.*: [A-Z_]+  \([\w.-]*, [\w.-]*\)\n"
    rf'|(?s:.{{0,200}})"{RECORD_MARK}"'
)


def _is_ours(path: Path) -> bool:
    if path.name.lower() in _NAMES:
        return True
    with path.open("rb") as file:
        start = file.read(2000).decode(errors="replace")
    return not start or _OUTPUTS.match(start) is not None  # a shell makes `> review.csv` first


def users_files(folder: Path) -> list[Path]:
    """What a folder holds that must be accounted for."""
    visible = (path for path in sorted(folder.iterdir()) if not path.name.startswith((".", "~$")))
    return [
        path
        for path in visible
        if path.name.lower() not in ("thumbs.db", "desktop.ini")
        and (any(path.iterdir()) if path.is_dir() else not (path.is_file() and _is_ours(path)))
    ]
