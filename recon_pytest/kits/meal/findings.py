"""What a school's tables show about its claim as a whole."""

from collections.abc import Iterator
from decimal import Decimal
from itertools import groupby

from .daily import Daily, only_paid_registers
from .models import SERVICES, Claim
from .tables import ClaimTables

SATURDAY, LONGEST_RUN = 5, 15
LEAST_CLAIMING_PERCENTAGE = Decimal("0.4")
"""What 25% identified students give, the least for Community Eligibility: 7 CFR 245.9(f)(3)."""


def findings(tables: ClaimTables, claim: Claim, counts: Daily) -> Iterator[str]:
    share = claim.claiming_percentage
    if share is not None and share < LEAST_CLAIMING_PERCENTAGE:
        yield "Community Eligibility needs at least 25% identified students."
    yield from _weekends(tables, counts)
    for service in SERVICES:
        yield from _totals(tables, service)
        yield from _days(service, counts, tables.school_enrollment)
    for register in only_paid_registers(tables.counts):
        yield (
            f"Register {register} has only paid meals, as one for adults does. If it is, call it "
            "Adult under [values.register]."
        )


def _weekends(tables: ClaimTables, counts: Daily) -> Iterator[str]:
    served = (
        day for day, rows in counts.items() if any(any(r.counts.values()) for r in rows.values())
    )
    listed = {row.day() for row in tables.calendar if row.open}
    if days := [str(day) for day in served if day.weekday() >= SATURDAY and day not in listed]:
        yield f"Meals were counted at a weekend that no calendar has: {', '.join(days)}."


def _totals(tables: ClaimTables, service: str) -> Iterator[str]:
    rows = [row for row in tables.claims if row.meal == service]
    claimed, every_meal = (sum(row.claimed for row in each) for each in (rows, tables.claims))
    for total in {row.total for row in rows} - {None, claimed, every_meal}:
        yield f"The claim's total for {service} is {total}, and its lines add up to {claimed}."


def _days(service: str, counts: Daily, enrollment: int | None) -> Iterator[str]:
    daily = {day: rows[service].counts for day, rows in counts.items() if service in rows}
    totals = {day: sum(each.values()) for day, each in daily.items() if any(each.values())}
    if enrollment is not None and (days := [str(d) for d, n in totals.items() if n > enrollment]):
        yield f"More had {service} than the school's {enrollment} children on {', '.join(days)}."
    for total, run in groupby(totals.values()):
        if (length := len(list(run))) >= LONGEST_RUN:
            yield f"The count for {service} is {total} on {length} days running."
