"""What a review can be downloaded as, and the signature that freezes all of that."""

import json
from collections.abc import Iterable
from datetime import UTC, datetime

from ..core import files
from ..read.bundles.own_files import SETTINGS_FILE
from ..review import rulings
from ..review.reports.digests import FORMATS, writer_for
from ..review.reports.records import Record
from ..review.reviewer import Reviewed
from ..review.ruling_sheet import MAX_BYTES
from .queue import QUEUE, Queue

DOWNLOADS = {
    "csv": ("review.csv", "text/csv"),
    "actions": ("actions.csv", "text/csv"),
    "json": ("review.json", "application/x-ndjson"),
    "table": ("review.txt", "text/plain"),
    ".html": ("record.html", "text/html"),
    ".json": ("record.json", "application/json"),
    "settings": (SETTINGS_FILE, "text/plain"),
}


def _written(
    queue: Queue, every: Iterable[Reviewed], format: str, signed: str | None = None
) -> str:
    if format in FORMATS:
        kits = dict.fromkeys(source.kit for source in queue.sources if source.kit)
        writer = writer_for(format, len(queue.sources))(list(kits), 100)
        return "".join([writer.start(), *map(writer.review, every), writer.end()])
    record = Record(queue.reviewer, queue.stored.files)
    record.signed = signed
    for reviewed in every:
        record.add(reviewed)
    return record.text(format)


def content_of(queue: Queue, format: str) -> bytes:
    if format == "settings":
        return (queue.stored.files / SETTINGS_FILE).read_bytes()
    if queue.stored.about.signed:
        return (queue.stored.frozen / DOWNLOADS[format][0]).read_bytes()
    return _written(queue, map(queue.reviewed, queue.sources), format).encode()


def freeze(queue: Queue, by: str) -> None:
    signed, folder = f"{by} on {datetime.now(UTC):%Y-%m-%d %H:%M} UTC", queue.stored.frozen
    every, sheet = list(map(queue.reviewed, queue.sources)), queue.reviewer.sheet
    texts = {
        folder / name: _written(queue, every, format, signed)
        for format, (name, _) in DOWNLOADS.items()
        if format != "settings"
    }
    texts[folder / QUEUE] = json.dumps(queue.entries)
    texts[folder / rulings.FILE] = files.read_typed(sheet, MAX_BYTES) if sheet.exists() else ""
    files.write_all(texts)
    queue.stored.change(signed=signed)
