"""What a review can be downloaded as, and the signature that stores all of that for good."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime

from ..core import files
from ..core.errors import ReconError
from ..read.bundles.own_files import SETTINGS_FILE
from ..review import ruling_sheet
from ..review.reports.digests import FORMATS, writer_for
from ..review.reports.outlines import row_of, worst_first
from ..review.reports.records import Record
from ..review.reviewer import Reviewed
from ..review.stored_reviews import SIGNED_PACKETS, StoredReview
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


def file_name(stored: StoredReview, name: str) -> str:
    """Names a download after its review and its day, so that two weeks' files do not clash."""
    if name == SETTINGS_FILE:  # the command line finds the settings by this name
        return name
    title = re.sub(r"[^A-Za-z0-9]+", "-", stored.about.title).strip("-")[:40]
    return "-".join(filter(None, [stored.about.created[:10], title, name]))


def written(
    queue: Queue, reviews: Iterable[Reviewed], format: str, signed: str | None = None
) -> str:
    if format in FORMATS:
        kits = dict.fromkeys(source.kit for source in queue.sources if source.kit)
        writer = writer_for(format, len(queue.sources))(list(kits), 100)
        return "".join([writer.start(), *map(writer.review, reviews), writer.end()])
    record = Record(queue.reviewer, queue.stored.files)
    record.title = queue.stored.about.title
    record.signed = signed
    for reviewed in reviews:
        record.add(reviewed)
    return record.text(format)


def sign(queue: Queue, by: str, shown: str) -> None:
    """Stores the review as it is now, if its decisions are still those that were shown."""
    reviews = [queue.reviewed(source) for source in queue.sources]
    rows = worst_first([row_of(number, reviewed) for number, reviewed in enumerate(reviews, 1)])
    if shown != state_of(rows):
        raise ReconError("the decisions have changed since this page was shown: read them again")
    signed = f"{by} on {datetime.now(UTC):%Y-%m-%d %H:%M} UTC"
    documents = {}
    for format, (name, _) in DOWNLOADS.items():
        if format != "settings":
            documents[name] = written(queue, reviews, format, signed)
    sheet = queue.reviewer.desk.sheet
    if sheet.exists():
        documents[ruling_sheet.FILE] = files.read_typed(sheet, ruling_sheet.MAX_BYTES)
    queue.stored.sign(signed, rows, documents)
