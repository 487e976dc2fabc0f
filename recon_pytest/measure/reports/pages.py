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
from ..verdict import wording
from . import charts, measures, tables


def link(path: str, packets: PacketSet | None = None, **query: object) -> str:
    """Gives the address of a page of the board. Empty values are left out."""
    where = {"kit": packets.kit.name, "set": packets.name} if packets else {}
    given = {name: value for name, value in (where | query).items() if value}
    return f"{path}?{urlencode(given)}" if given else path


def drift_lines(card: Scorecard) -> list[str]:
    """Says how a run's tokens, latency and cost differ from those of its arm's earlier runs."""
    run = card.trial.run
    with suppress(
        ReconError
    ):  # another run may be damaged, and the page reports that under its name
        usage_drift = drift(card.trial.packets, run) if run else None
        if usage_drift and usage_drift.broken:
            # The usage left the expected range, so show whether the answers changed too.
            return [*usage_drift.lines(), *since_previous(card)]
        if usage_drift:
            return usage_drift.lines()
    return []


NAMES = {
    "LEAST_EVIDENCE": LEAST_EVIDENCE,
    "counted": counted,
    "link": link,
    "charts": charts,
    "measures": measures,
    "tables": tables,
    "wording": wording,
    "drift_lines": drift_lines,
}
TEMPLATES = Templates([__package__], NAMES)
