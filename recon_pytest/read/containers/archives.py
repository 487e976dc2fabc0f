"""What .xlsx and .ods workbooks have in common: a zip archive of XML parts."""

import re
import zipfile
from collections.abc import Iterator
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from ...core.errors import InputError
from .sheets import Mark, unread

MAX_UNZIPPED_BYTES = 200_000_000


def tag(element: Element) -> str:
    """Without its namespace, which differs between the dialects of one format."""
    return element.tag.rpartition("}")[2]


def attribute(element: Element, name: str, default: str = "") -> str:
    return next((v for key, v in element.items() if key.rpartition("}")[2] == name), default)


class Archive:
    """Remembers which parts were read, so that the others can be reported."""

    def __init__(self, file: zipfile.ZipFile) -> None:
        if sum(part.file_size for part in file.infolist()) > MAX_UNZIPPED_BYTES:
            raise InputError(f"it unzips to more than the limit of {MAX_UNZIPPED_BYTES / 1e6:g} MB")
        self._file = file
        self._names = {part.filename.lower(): part for part in file.infolist() if part.file_size}
        self._unread = dict.fromkeys(self._names)

    def read(self, name: str) -> bytes:
        """Empty if there is no such part."""
        self._unread.pop(name.lower(), None)
        part = self._names.get(name.lower())
        return self._file.read(part) if part else b""

    def tree(self, name: str) -> Element:
        return ElementTree.fromstring(self.read(name) or "<none/>")

    def others(self, structure: re.Pattern[str]) -> Iterator[Mark]:
        """Every part that nothing has read, and that is not known to hold only structure."""
        for name in [name for name in self._unread if not structure.search(name)]:
            is_picture = re.search(r"(?:media|pictures)/", name)
            yield unread("picture" if is_picture else f"part {name}", self.read(name))
