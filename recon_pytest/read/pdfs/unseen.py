"""Gives a packet a leftover for each PDF that concerns it, until a person looks at that PDF."""

import json
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from ...core.calls import digest
from ...core.note import Leftover
from ..bundles.ids import Ids
from ..bundles.rows import Segment
from ..containers.sheets import shown

if TYPE_CHECKING:
    from .documents import Document

PAGES = "pages"
UNREADABLE_ROW = "unreadable row"
UNTITLED_TABLE = "untitled table"


class PdfsByPacket:
    """The PDFs of a bundle, by the packets that they concern."""

    def __init__(self, documents: Sequence["Document"], id_column: str, ids: Ids) -> None:
        self._by_packet: defaultdict[str, list[Document]] = defaultdict(list)
        self._about_every_packet: list[Document] = []
        self._text_for = cache(text_for)
        known_names = set(ids.names)
        for document in documents:
            names: set[str] = set()
            for segment in document.segments:
                names.update(segment.values(id_column))
            is_shared = any(segment.table.is_shared for segment in document.segments)
            names_only_known_packets = bool(names) and names <= known_names
            # A PDF that is not plainly about certain packets could be about any packet.
            if is_shared or not names_only_known_packets:
                self._about_every_packet.append(document)
                continue
            for name in names | ids.mentioned_in(document.text):
                self._by_packet[name].append(document)

    def documents(self, name: str) -> list["Document"]:
        return [*self._by_packet.get(name, ()), *self._about_every_packet]

    def leftovers(self, name: str, first_number: int) -> list[Leftover]:
        """Return a leftover for each of a packet's PDFs, and for each doubtful table or row."""
        leftovers = []  # They are given their numbers at the end.
        for document in self.documents(name):
            file = document.path.name
            text = self._text_for(document)
            leftovers.append(
                Leftover(number=0, label=PAGES, text=text, source=file, needs_look=True)
            )
            if doubt := document.doubt_about_its_table:
                text = f"{doubt} [{document.content_digest}]"
                leftovers.append(Leftover(number=0, label=UNTITLED_TABLE, text=text, source=file))
            for (sheet, number), cause in document.unreadable.items():
                text = f"{document.printed[sheet, number].text} ({cause})"
                source = sheet.place(number)
                leftovers.append(Leftover(number=0, label=UNREADABLE_ROW, text=text, source=source))
        for number, leftover in enumerate(leftovers, first_number):
            leftover.number = number
        return leftovers


def text_for(document: "Document") -> str:
    """Return a text that changes with a PDF's content or with what was read from it.

    A person's look is bound to this text, so it lapses when either changes.
    """
    rows = [_as_read(segment) for segment in document.segments]
    return f"{document.path.name} [{digest(json.dumps([document.content_digest, rows]))}]"


def _as_read(segment: Segment) -> list[list[tuple[str, str, str | None]]]:
    rows = []
    for row in segment.rows():
        columns = sorted(row.layout.given)
        rows.append([(column, shown(row.cell(column)), row.unit(column)) for column in columns])
    return rows
