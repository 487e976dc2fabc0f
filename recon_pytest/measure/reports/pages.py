"""The HTML scorecard, and the names that its templates use."""

from contextlib import suppress
from urllib.parse import urlencode

from ...core.errors import ReconError
from ...core.html import Templates
from ...core.text import counted
from ..grading.comparison import since_previous
from ..grading.scorecard import Scorecard
from ..grading.stats import LEAST_EVIDENCE
from ..runs.spending import drift
from ..sets.packet_set import PacketSet
from . import charts, measures, tables


def link(path: str, packets: PacketSet | None = None, **query: object) -> str:
    """Gives the address of a page of the board. Empty values are left out."""
    where = {"kit": packets.kit.name, "set": packets.name} if packets else {}
    given = {name: value for name, value in (where | query).items() if value}
    return f"{path}?{urlencode(given)}" if given else path


def drift_lines(card: Scorecard) -> list[str]:
    """Says how a run has moved from the earlier runs of its arm."""
    run = card.trial.run
    with suppress(ReconError):  # another run may be damaged, which its own entry says
        moved = drift(card.trial.packets, run) if run else None
        if moved and moved.broken:
            return [*moved.lines(), *since_previous(card)]
        if moved:
            return moved.lines()
    return []


NAMES = {
    "LEAST_EVIDENCE": LEAST_EVIDENCE,
    "counted": counted,
    "link": link,
    "charts": charts,
    "measures": measures,
    "tables": tables,
    "drift_lines": drift_lines,
}
TEMPLATES = Templates([__package__], NAMES)
