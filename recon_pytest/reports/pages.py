"""Renders pages. Jinja escapes everything that a template prints."""

import re
from contextlib import suppress
from functools import cache
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined

from ..core.errors import ReconError
from ..formats.bundles.own_files import RECOMMENDATION, RECORD_MARK
from ..grading.comparison import since_previous
from ..grading.scorecard import Scorecard
from ..grading.spending import dollars, drift
from ..store.sets import PacketSet
from . import charts, reviews
from .verdicts import verdict

# What a message tells a user of the command line to do, and where the board has the same.
_CONTROLS = {
    r"with `recon map`|`recon map` shows what it holds|in recon\.toml": 'under "Columns and files"',
    r"with `recon confirm`": "in the form",
    r" \(--max-[a-z-]+\)": "",
}


def link(path: str, packets: PacketSet | None = None, **query: object) -> str:
    where = {"kit": packets.kit.name, "set": packets.name} if packets else {}
    given = {name: value for name, value in (where | query).items() if value}
    return f"{path}?{urlencode(given)}" if given else path


def for_the_page(message: str) -> str:
    for command, control in _CONTROLS.items():
        message = re.sub(command, control, message)
    return message


def drift_lines(card: Scorecard) -> list[str]:
    run = card.trial.run
    with suppress(ReconError):  # another run may be damaged, which its own entry says
        if moved := run and drift(card.trial.packets, run):
            return moved.lines() + (since_previous(card) if moved.broken else [])
    return []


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
        verdict=verdict,
        drift_lines=drift_lines,
        RECOMMENDATION=RECOMMENDATION,
        RECORD_MARK=RECORD_MARK,
    )
    environment.filters.update(dollars=dollars, for_the_page=for_the_page)
    return environment


def render(template: str, **context: object) -> str:
    page = _environment().get_template(f"{template}.html")
    return page.render({"sets": None, "packets": None} | context)
