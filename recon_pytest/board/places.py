"""Pictures of what a page asks about: a row of a PDF, a scan, or a logo inside another file."""

import email
import hashlib
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from mimetypes import guess_type
from pathlib import Path

from starlette.responses import Response

from ..core.errors import InputError
from ..read.attachments import is_attachment
from ..review.reports.outlines import PDF_PLACE
from .pages import NotFoundError

ROW_MARGIN = 26
"""How many points of a PDF's page are shown above and below a row."""
WHOLE_PAGE = 10_000
"""A height in points that reaches past the bottom of any ordinary page."""
MOST_EMBEDDED_BYTES = 20_000_000
DIGEST_LENGTH = 16
"""How many hexadecimal digits name a picture, here and in the text of its leftover."""
_SAFE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp", "image/bmp")


def _by_name(files: Iterable[Path]) -> dict[str, Path]:
    return {path.name: path for path in files if is_attachment(path)}


def pictures_of(files: Iterable[Path], source: str) -> list[str]:
    """Names each picture that `picture` can give of the file called `source`.

    A PDF has one for each page, such as "report.pdf page 2". An image has only its own name.
    """
    from ..read.containers.pdfs import opened

    path = _by_name(files).get(source)
    if not path:
        return []
    if path.suffix.lower() != ".pdf":
        return [source]
    with suppress(InputError), opened(path) as document:
        return [f"{source} page {number}" for number in range(1, len(document) + 1)]
    return []


def picture(files: Iterable[Path], source: str) -> Response:
    """Gives the image that `source` names: an image file, a PDF's page, or a strip of a page."""
    from ..read.containers.pdf_pictures import strip_of

    paths = _by_name(files)
    place = PDF_PLACE.fullmatch(source)
    if place and place["file"] in paths:
        top, bottom = 0, WHOLE_PAGE
        if place["top"]:
            top, bottom = int(place["top"]) - ROW_MARGIN, int(place["top"]) + ROW_MARGIN
        strip = strip_of(paths[place["file"]], int(place["page"]), top, bottom)
        return Response(strip, media_type="image/png")
    media_type = guess_type(source)[0]
    if source in paths and media_type in _SAFE_TYPES:
        return Response(paths[source].read_bytes(), media_type=media_type)
    raise NotFoundError("there is no such page")


def embedded_pictures(files: Iterable[Path]) -> dict[str, tuple[bytes, str]]:
    """Gives the content and media type of each picture in workbooks and e-mails, by its digest."""
    pictures: dict[str, tuple[bytes, str]] = {}
    bytes_left = MOST_EMBEDDED_BYTES
    for path in files:
        # A file that cannot be opened is refused by its reader, which says why.
        with suppress(OSError, zipfile.BadZipFile, RuntimeError):
            for content, media_type in _pictures_in(path):
                bytes_left -= len(content)
                if bytes_left < 0:
                    return pictures
                digest = hashlib.sha256(content).hexdigest()[:DIGEST_LENGTH]
                pictures[digest] = (content, media_type)
    return pictures


def _pictures_in(path: Path) -> Iterator[tuple[bytes, str]]:
    if path.suffix.lower() == ".eml":
        for part in email.message_from_bytes(path.read_bytes()).walk():
            content = part.get_payload(decode=True)
            if part.get_content_type() in _SAFE_TYPES and isinstance(content, bytes):
                yield content, part.get_content_type()
    elif zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            for member in archive.infolist():
                media_type = guess_type(member.filename)[0]
                if media_type in _SAFE_TYPES and member.file_size <= MOST_EMBEDDED_BYTES:
                    yield archive.read(member), media_type
