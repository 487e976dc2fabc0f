"""The site register, a file that has each claim's calendar, enrollment and claimed meals.

Its numbers overrule those that a packet prints, so that a packet cannot pass the edit check by
printing more children or more days.
"""

from collections.abc import Callable
from datetime import date
from typing import Literal

from pydantic import BaseModel, NonNegativeInt

from recon_pytest import InputError

from .models import Claim
from .parser import NO_REGISTER

FILE = "sites.json"


class Filing(BaseModel):
    """What the register has on file for one packet."""

    site: str
    month: str
    calendar: list[date]
    enrollment: dict[str, NonNegativeInt]
    """The eligible children in each category."""
    claimed: dict[str, NonNegativeInt]
    """The meals that are claimed on each line."""


class Register(BaseModel):
    format: Literal[1]
    packets: dict[str, Filing]


def filing_of(claim: Claim) -> Filing:
    """Makes the filing that agrees with a claim."""
    return Filing(
        site=claim.site,
        month=claim.month,
        calendar=claim.calendar,
        enrollment={line.category: line.enrollment for line in claim.lines.values()},
        claimed={line.id: line.claimed for line in claim.lines.values()},
    )


def load(text: str) -> Callable[[Claim], Claim]:
    """Reads a register, and gives a function that applies the register to a claim."""
    register = Register.model_validate_json(text)
    filings = {name.upper(): filing for name, filing in register.packets.items()}

    def apply_register(claim: Claim) -> Claim:
        filing = filings.get(claim.id.upper())
        if filing is not None:
            _overrule(claim, filing)
        return claim

    return apply_register


def _overrule(claim: Claim, filing: Filing) -> None:
    """Puts the filing's numbers in place of the claim's, with a caveat wherever they differ."""
    is_same_claim = (
        filing.site.lower() == claim.site.lower()
        and filing.month == claim.month
        and filing.claimed.keys() == claim.lines.keys()
    )
    if not is_same_claim:
        raise InputError(f"{FILE} files {claim.id} for another site, month or set of lines")
    claim.caveats.remove(NO_REGISTER)
    for line in claim.lines.values():
        if line.category not in filing.enrollment:
            raise InputError(f"{FILE} gives {claim.id} no {line.category} enrollment")
        printed = (line.claimed, line.days, line.enrollment)
        line.claimed = filing.claimed[line.id]
        line.days = len(filing.calendar)
        line.enrollment = filing.enrollment[line.category]
        if printed != (line.claimed, line.days, line.enrollment):
            caveat = f"{line.id} differs from the site register, whose figures were used."
            claim.caveats.append(caveat)
    claim.calendar = sorted(filing.calendar)
