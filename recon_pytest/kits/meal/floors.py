"""Free baselines for meal claims. Both get their verdicts where every arm does."""

from decimal import Decimal

from recon_pytest import Floor

from .models import Claim, MealAnswer
from .rules import count, verdict


def dated_sheets(claim: Claim, allowance: Decimal | None) -> list[MealAnswer]:
    """Adds the printed rows of sheets that carry a date."""
    return count(claim, [sheet for sheet in claim.sheets if not sheet.continued])


def believe_the_claim(claim: Claim, allowance: Decimal | None) -> list[MealAnswer]:
    return [verdict(line, line.claimed, [], []) for line in claim.lines.values()]


FLOORS = {
    "modal": Floor(
        believe_the_claim,
        blind_to=("over-claim", "under-claim", "offsetting", "edit-check", "missing-sheet"),
        about="Believes every claim, and counts nothing.",
    ),
    "rules": Floor(
        dated_sheets,
        blind_to=("continuation",),
        about="Adds up the dated count sheets, and reads no notes.",
    ),
}
