"""Makes the files that a review can be downloaded as. Signing the review stores them for good."""

import json
import re
from collections.abc import Collection
from datetime import UTC, datetime
from typing import NamedTuple

from ..core import files
from ..core.errors import ReconError
from ..read.bundles.own_files import SETTINGS_FILE
from ..review import ruling_sheet
from ..review.reports.digests import FORMATS, writer_for
from ..review.reports.outlines import worst_first
from ..review.reports.records import SUFFIXES as RECORD_FORMATS
from ..review.reports.records import Record
from ..review.reports.reviews import Writer
from ..review.stored_reviews import SIGNED_LINE_NAMES, SIGNED_PACKETS, QueueRow, StoredReview
from .queue import Queue, state_of

DOWNLOADS = {
    "csv": ("review.csv", "text/csv"),
    "actions": ("actions.csv", "text/csv"),
    "json": (SIGNED_PACKETS, "application/x-ndjson"),
    "table": ("review.txt", "text/plain"),
    ".html": ("record.html", "text/html"),
    ".json": ("record.json", "application/json"),
    "settings": (SETTINGS_FILE, "text/plain"),
}
"""Each format's file name and media type. The formats with a dot are the auditor's record."""
TEXT_WIDTH = 100


def file_name(stored: StoredReview, name: str) -> str:
    """Names a download after its review and its day, so that two weeks' files do not clash."""
    if name == SETTINGS_FILE:  # the command line finds the settings by this name
        return name
    title = re.sub(r"[^A-Za-z0-9]+", "-", stored.about.title).strip("-")[:40]
    return "-".join(filter(None, [stored.about.created[:10], title, name]))


class Documents:
    """A review in some of its formats, made in one pass that reviews every packet afresh."""

    def __init__(self, queue: Queue, formats: Collection[str]) -> None:
        kits = [kit for kit in queue.kits if kit]
        self._writers: dict[str, Writer] = {}
        for format in formats:
            if format in FORMATS:
                writer_class = writer_for(format, len(queue.sources))
                self._writers[format] = writer_class(kits, TEXT_WIDTH)
        self._parts = {format: [writer.start()] for format, writer in self._writers.items()}
        self.record = Record(queue.reviewer, queue.stored.files)
        """The auditor's record, which has packets only if one of the formats is a record."""
        self.record.title = queue.stored.about.title
        has_a_record = any(format in RECORD_FORMATS for format in formats)

        for reviewed in queue.reviewed_afresh():
            for format, writer in self._writers.items():
                self._parts[format].append(writer.review(reviewed))
            if has_a_record:
                self.record.add(reviewed)

    def text(self, format: str) -> str:
        if format in RECORD_FORMATS:
            return self.record.text(format)
        return "".join([*self._parts[format], self._writers[format].end()])


class Signing(NamedTuple):
    """All that a signature stores."""

    signed: str
    """Who signed, and when."""
    rows: list[QueueRow]
    documents: dict[str, str]
    """The text of each file, by its name."""


def to_be_signed(queue: Queue, by: str, state_shown: str) -> Signing:
    """Reviews every packet afresh, and makes the files that a signature stores.

    Raises ReconError unless the decisions match `state_shown`, the digest of what the person saw.
    """
    formats = [format for format in DOWNLOADS if format != "settings"]
    documents = Documents(queue, formats)
    rows = worst_first([outline.row for outline in documents.record.outlines])
    if state_shown != state_of(rows):
        raise ReconError("the decisions have changed since this page was shown: read them again")
    signed = f"{by} on {datetime.now(UTC):%Y-%m-%d %H:%M} UTC"
    documents.record.signed = signed
    texts = {}
    for format in formats:
        name, _ = DOWNLOADS[format]
        texts[name] = documents.text(format)
    line_names = [json.dumps(outline.names) for outline in documents.record.outlines]
    texts[SIGNED_LINE_NAMES] = "\n".join(line_names) + "\n"
    sheet = queue.reviewer.desk.sheet
    if sheet.exists():
        texts[ruling_sheet.FILE] = files.read_any_encoding(sheet, ruling_sheet.MAX_BYTES)
    return Signing(signed, rows, texts)
