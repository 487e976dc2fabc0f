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
    """Return an element's tag without its namespace, which differs between dialects."""
    return element.tag.rpartition("}")[2]


def attribute(element: Element, name: str, default: str = "") -> str:
    """Return the value of an attribute, whatever its namespace is."""
    for key, value in element.items():
        if key.rpartition("}")[2] == name:
            return value
    return default


class Archive:
    """A workbook's zip file. It remembers which parts were read, so the others can be reported."""

    def __init__(self, file: zipfile.ZipFile) -> None:
        if sum(part.file_size for part in file.infolist()) > MAX_UNZIPPED_BYTES:
            raise InputError(f"it unzips to more than the limit of {MAX_UNZIPPED_BYTES / 1e6:g} MB")
        self._file = file
        self._parts = {part.filename.lower(): part for part in file.infolist() if part.file_size}
        self._names_read: set[str] = set()

    def read(self, name: str) -> bytes:
        """Return a part's content, which is empty if there is no such part."""
        name = name.lower()
        self._names_read.add(name)
        if name not in self._parts:
            return b""
        return self._file.read(self._parts[name])

    def tree(self, name: str) -> Element:
        """Parse a part's XML. A missing part gives an element with nothing in it."""
        return ElementTree.fromstring(self.read(name) or "<none/>")

    def unread_parts(self, ignored_names: re.Pattern[str]) -> Iterator[Mark]:
        """Yield a mark for each part that was not read, unless `ignored_names` matches its name."""
        for name in self._parts:
            if name in self._names_read or ignored_names.search(name):
                continue
            if re.search(r"(?:media|pictures)/", name):
                yield unread("picture", self.read(name))
            else:
                yield unread(f"part {name}", self.read(name))
