"""Renders pages. Jinja escapes everything that a template prints."""

from collections.abc import Sequence
from functools import cache
from typing import Any
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined

from ..arms.reviewing import RECOMMENDATION
from ..grading.scorecard import Scorecard
from ..grading.spending import cost_of, dollars, drift
from . import charts, reviews


def link(path: str, packets: Any = None, **query: object) -> str:
    where = {"kit": packets.kit.name, "set": packets.name} if packets else {}
    return (
        f"{path}?{urlencode({name: value for name, value in (where | query).items() if value})}"
    ).rstrip("?")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        link=link,
        charts=charts,
        reviews=reviews,
        cost_of=cost_of,
        drift=drift,
        RECOMMENDATION=RECOMMENDATION,
    )
    environment.filters["dollars"] = dollars
    return environment


def render(template: str, **context: object) -> str:
    return (
        _environment()
        .get_template(f"{template}.html")
        .render({"sets": None, "packets": None} | context)
    )


def standalone_scorecard(cards: Sequence[Scorecard]) -> str:
    return render("scorecard", cards=cards)
