"""Shows the part of a PDF's page that a row was read from, and a scan or a packet as a whole."""

import re
from collections.abc import Iterable
from contextlib import suppress
from mimetypes import guess_type
from pathlib import Path

from starlette.responses import Response

from ..core.errors import InputError
from ..read.attachments import is_attachment
from .pages import NotFoundError

_ON_A_PAGE = re.compile(r"(.+\.pdf) page (\d{1,3})(?: at (\d{1,5}) pt)?", re.I)
AROUND = 26
"""Points above and below the row."""
MOST_PAGES, WHOLE_PAGE = 10, 10_000


def _by_name(files: Iterable[Path]) -> dict[str, Path]:
    return {path.name: path for path in files if is_attachment(path)}


def pictures_of(files: Iterable[Path], source: str) -> list[str]:
    """What shows the file of that name, if that is a PDF or an image."""
    from ..read.containers.pdfs import opened

    path = _by_name(files).get(source)
    if not path or path.suffix.lower() != ".pdf":
        return [source] if path else []
    with suppress(InputError), opened(path) as document:
        return [f"{source} page {n + 1}" for n in range(min(len(document), MOST_PAGES))]
    return []


def picture(files: Iterable[Path], source: str) -> Response:
    from ..read.containers.pdf_pictures import strip_of

    found, own = _ON_A_PAGE.fullmatch(source), _by_name(files)
    if found and found[1] in own:
        middle = int(found[3] or 0)
        top, bottom = (middle - AROUND, middle + AROUND) if found[3] else (0, WHOLE_PAGE)
        return Response(strip_of(own[found[1]], int(found[2]), top, bottom), media_type="image/png")
    if source in own and (kind := guess_type(source)[0] or "").startswith("image/"):
        return Response(own[source].read_bytes(), media_type=kind)
    raise NotFoundError("there is no such page")
