"""Records which files `recon init` copied, so that it can tell later whether they were edited."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

from ...core import files

RECEIPT = ".recon-init.json"
Part = dict[str, bytes]
"""Files that belong together, such as an example's: their contents, by their paths in a project."""


def read_part(root: Path, *patterns: str) -> Part:
    part = {}
    for pattern in patterns:
        for path in root.glob(pattern):
            place = path.relative_to(root).as_posix()
            is_scratch = "__pycache__" in place or "_cache/" in place or place.endswith("lock")
            if path.is_file() and not is_scratch:
                # A checkout may have turned line ends into CRLF, which is no edit.
                content = path.read_bytes()
                part[place] = content if path.suffix == ".pdf" else content.replace(b"\r\n", b"\n")
    return part


def digest_of(part: Part) -> str:
    content = hashlib.sha256()
    for place in sorted(part):
        content.update(place.encode() + part[place].replace(b"\r\n", b"\n"))
    return content.hexdigest()[:16]


def write_part(root: Path, part: Part) -> None:
    files.write_all({root / place: content for place, content in part.items()}, durable=False)


def read_receipt(path: Path) -> dict[str, str]:
    """Gives the digest of each part, by its name, as it was copied."""
    with files.reading(path):
        return dict(files.versioned(files.read_text(path))["parts"])


def write_receipt(root: Path, digests: Mapping[str, str]) -> None:
    receipt = {"format": files.FORMAT, "parts": digests}
    files.write_text(root / RECEIPT, json.dumps(receipt, indent=1, sort_keys=True) + "\n")
