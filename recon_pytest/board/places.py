"""Shows the part of a PDF's page that a row was read from."""

import re

from starlette.responses import Response

from .pages import NotFoundError
from .queue import Queue

_ON_A_PAGE = re.compile(r"(.+\.pdf) page (\d{1,3}) at (\d{1,5}) pt", re.I)
AROUND = 26
"""Points above and below the row."""


def picture(queue: Queue, source: str) -> Response:
    from ..formats.containers.pdfs import picture_of

    found, own = _ON_A_PAGE.fullmatch(source), {e.name: e for e in queue.stored.files.iterdir()}
    if not (found and found[1] in own):
        raise NotFoundError("that review has no such page")
    page, middle = int(found[2]), int(found[3])
    drawn = picture_of(own[found[1]], page, middle - AROUND, middle + AROUND)
    return Response(drawn, media_type="image/png")
