"""Free baselines for meal claims. They reach their verdicts by the same code as the rules."""

from decimal import Decimal

from recon_pytest import Floor

from .models import Claim, MealAnswer
from .rules import count, verdict


def dated_sheets(claim: Claim, allowance: Decimal | None) -> list[MealAnswer]:
    """Counts only the sheets that carry a date, and so overlooks continuation sheets."""
    sheets = [sheet for sheet in claim.sheets if not sheet.continued]
    return count(claim, sheets)


def believe_the_claim(claim: Claim, allowance: Decimal | None) -> list[MealAnswer]:
    """Takes the meals that each line claims as the meals that were counted."""
    return [verdict(line, line.claimed, missing=[], cites=[]) for line in claim.lines.values()]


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
