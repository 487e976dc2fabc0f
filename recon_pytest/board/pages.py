"""What every page of the board shares. Names in a request are looked up, never opened as paths."""

import re
from dataclasses import dataclass, field
from math import ceil
from typing import Generic, TypeVar

from starlette.datastructures import ImmutableMultiDict
from starlette.responses import HTMLResponse, RedirectResponse, Response

from ..core.html import Templates
from ..measure.reports import pages as scorecard_pages
from ..measure.reports.pages import link
from ..measure.sets.packet_set import PacketSet
from ..measure.workspace import Workspace
from ..review.reports import reviews
from .project import Project

T = TypeVar("T")

# What a message tells a user of the command line to do, and where the board has the same.
_CONTROLS = {
    r"with `recon map`|`recon map` shows what it holds|in recon\.toml": 'under "Columns and files"',
    r"with `recon confirm`": "in the form",
    r" \(--max-[a-z-]+\)": "",
}


def for_the_page(message: str) -> str:
    for command, control in _CONTROLS.items():
        message = re.sub(command, control, message)
    return message


_TEMPLATES = Templates(
    [__package__, "recon_pytest.measure.reports", "recon_pytest.review.reports"],
    {**scorecard_pages.NAMES, "reviews": reviews},
)
_TEMPLATES.environment.filters["for_the_page"] = for_the_page
render = _TEMPLATES.render


class NotFoundError(Exception):
    """A request names something that is not there."""


@dataclass
class Query:
    """A request's query, or its form."""

    fields: ImmutableMultiDict[str, str]
    files: list[tuple[str, bytes]] = field(default_factory=list)
    person: str = ""
    """Who last ruled in this browser."""

    def __getitem__(self, name: str) -> str:
        return self.fields.get(name, "").strip()

    def number(self, name: str) -> int:
        return int(self[name]) if self[name].isdecimal() and len(self[name]) < 10 else 0


class Paged(Generic[T]):
    def __init__(self, rows: list[T], query: Query, size: int) -> None:
        self.total, self.pages = len(rows), max(1, ceil(len(rows) / size))
        self.number = min(max(1, query.number("page")), self.pages)
        self.rows = rows[(self.number - 1) * size : self.number * size]


def redirect(path: str, **query: object) -> Response:
    return RedirectResponse(link(path, None, **query), 303)


@dataclass
class Site:
    project: Project
    live: bool

    @property
    def workspace(self) -> Workspace:
        return self.project.workspace()

    def sets(self) -> list[PacketSet]:
        return [packets for packets in self.workspace.sets() if packets.key_file.exists()]

    def page(self, template: str, status: int = 200, **context: object) -> Response:
        return HTMLResponse(render(template, sets=self.sets(), live=self.live, **context), status)
