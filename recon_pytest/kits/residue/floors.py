"""Free baselines for residue. None of them reads a note."""

from decimal import Decimal

from recon_pytest import Floor

from .grounds import GROUNDS
from .models import Lot, ResidueAnswer
from .rules import decide

INSUFFICIENT_CASES = (
    "unaccredited",
    "loq-inadequate",
    "no-spray-record",
    "open-sum",
    "contradicted",
)


def tolerance_lookup(lot: Lot, allowance: Decimal | None) -> list[ResidueAnswer]:
    """Holds each result that is above its own limit. A result with no number or limit clears."""
    answers = []
    for result in lot.results:
        value = result.concentration.value
        row = lot.limits.get(result.code)
        limit = row.limit if row else None
        if value is None or limit is None:
            is_over_the_limit = False
        else:
            is_over_the_limit = value > limit + (allowance or 0)
        if is_over_the_limit:
            ground = "MRL_EXCEEDED"
            rule = GROUNDS[ground].rule
            answers.append(ResidueAnswer(id=result.id, decision="HOLD", ground=ground, rule=rule))
        else:
            answers.append(ResidueAnswer(id=result.id, decision="RELEASE"))
    return answers


FLOORS = {
    "tolerance-lookup": Floor(
        tolerance_lookup,
        blind_to=(
            *INSUFFICIENT_CASES,
            "prohibited",
            "withdrawn",
            "sum",
            "no-tolerance",
            "over-limit",
            "interval",
        ),
        ungraded=("margin",),
        about="Compares each result with one limit, and checks nothing else.",
    ),
    "analyte-sweep": Floor(
        lambda lot, allowance: decide(lot, [], allowance, cautious=False),
        blind_to=INSUFFICIENT_CASES,
        about="Applies every rule to the tables, but never asks for a retest.",
    ),
    "release-gate": Floor(
        lambda lot, allowance: decide(lot, [], allowance),
        about="Applies every rule to the tables, and reads no notes.",
    ),
}
