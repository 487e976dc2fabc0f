"""The site register. Its figures overrule a packet's, so that no packet can move the edit check."""

from collections.abc import Callable
from datetime import date
from typing import Literal

from pydantic import BaseModel, NonNegativeInt

from recon_pytest import InputError

from .models import LINES, Claim
from .parser import NO_REGISTER

FILE = "sites.json"


class Filing(BaseModel):
    site: str
    month: str
    calendar: list[date]
    enrollment: dict[str, NonNegativeInt]
    """By category."""
    claimed: dict[str, NonNegativeInt]
    """By line id."""


class Register(BaseModel):
    format: Literal[1]
    packets: dict[str, Filing]


def filing_of(claim: Claim) -> Filing:
    return Filing(
        site=claim.site,
        month=claim.month,
        calendar=claim.calendar,
        enrollment={LINES[line.id][1]: line.enrollment for line in claim.lines.values()},
        claimed={line.id: line.claimed for line in claim.lines.values()},
    )


def load(text: str) -> Callable[[Claim], Claim]:
    filings = {
        name.upper(): filing for name, filing in Register.model_validate_json(text).packets.items()
    }
    return lambda claim: _apply(claim, filings.get(claim.id.upper()))


def _apply(claim: Claim, filing: Filing | None) -> Claim:
    if filing is None:
        return claim
    if (filing.site.lower(), filing.month, set(filing.claimed)) != (
        claim.site.lower(),
        claim.month,
        set(claim.lines),
    ):
        raise InputError(f"{FILE} files {claim.id} for another site, month or set of lines")
    claim.caveats.remove(NO_REGISTER)
    for line in claim.lines.values():
        if (category := LINES[line.id][1]) not in filing.enrollment:
            raise InputError(f"{FILE} gives {claim.id} no {category} enrollment")
        filed = filing.claimed[line.id], len(filing.calendar), filing.enrollment[category]
        if filed != (line.claimed, line.days, line.enrollment):
            claim.caveats.append(
                f"{line.id} differs from the site register, whose figures were used."
            )
            line.claimed, line.days, line.enrollment = filed
    claim.calendar = sorted(filing.calendar)
    return claim
