"""What every page of the board shares. Names in a request are looked up, never opened as paths."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import ceil
from typing import Generic, TypeVar
from urllib.parse import quote

from starlette.datastructures import ImmutableMultiDict
from starlette.responses import HTMLResponse, RedirectResponse, Response

from ..core.html import Templates
from ..measure.reports import pages as scorecard_pages
from ..measure.reports.pages import link
from ..measure.workspace import Workspace
from ..review.reports import outlines
from .project import Project

T = TypeVar("T")

PERSON_COOKIE = "recon-person"

_TEMPLATES = Templates(
    [__package__, "recon_pytest.measure.reports", "recon_pytest.review.reports"],
    {**scorecard_pages.NAMES, "outlines": outlines},
)
render = _TEMPLATES.render


class NotFoundError(Exception):
    """A request names something that is not there."""


class StillWorkingError(Exception):
    """A page rests on long work that has not ended. The message says what that is."""


@dataclass
class Query:
    """A request's query, or its form."""

    fields: ImmutableMultiDict[str, str]
    files: list[tuple[str, bytes]] = field(default_factory=list)
    person: str = ""
    """The name that was last typed into a form in this browser, which a cookie keeps."""

    def __getitem__(self, name: str) -> str:
        return self.fields.get(name, "").strip()

    def number(self, name: str) -> int:
        """Gives a field as a whole number, or 0 unless the field is one to nine digits."""
        text = self[name]
        return int(text) if text.isdecimal() and len(text) < 10 else 0


class Paged(Generic[T]):
    """The part of a long list that one page shows."""

    def __init__(self, rows: Sequence[T], query: Query, size: int) -> None:
        self.total = len(rows)
        self.pages = max(1, ceil(len(rows) / size))
        self.number = min(max(1, query.number("page")), self.pages)
        start = (self.number - 1) * size
        self.rows = rows[start : start + size]


def redirect(path: str, **query: object) -> Response:
    return RedirectResponse(link(path, None, **query), 303)


def redirect_keeping_name(form: Query, path: str, **query: object) -> Response:
    """Redirects to another page of the same review, and keeps the person's name in a cookie."""
    response = redirect(path, id=form["id"], n=form["n"], action=form["action"], **query)
    response.set_cookie(PERSON_COOKIE, quote(form["by"]), httponly=True, samesite="strict")
    return response


@dataclass
class Site:
    """The project that is served, with what is needed to render a page."""

    project: Project
    live: bool
    """Whether the board was started with permission to ask a model."""

    @property
    def workspace(self) -> Workspace:
        return self.project.workspace

    def page(self, template: str, status: int = 200, **context: object) -> Response:
        return HTMLResponse(render(template, live=self.live, **context), status)
