"""What a school's tables show about its claim as a whole."""

from collections.abc import Iterator
from datetime import date, timedelta
from decimal import Decimal
from itertools import groupby

from .daily import Daily, only_paid_registers, repeated_registers
from .models import CATEGORIES, SERVICES, Claim
from .tables import ClaimTables

SATURDAY, LONGEST_RUN = 5, 15
ELIGIBLES_DRIFT = Decimal("1.1")
"""How far a claim's eligible children may be above the highest number of any day."""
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
    yield from _to_come(claim)
    yield from _attendance(tables, counts)
    yield from _eligibles(tables)
    for first, second in repeated_registers(tables.counts):
        yield f"Register {second} repeats {first} on every day, as if it were imported twice."
    for register in only_paid_registers(tables.counts):
        yield (
            f"Register {register} has only paid meals, as one for adults does. If it is, call it "
            "Adult under [values.register]."
        )


def _to_come(claim: Claim) -> Iterator[str]:
    last = max((sheet.day for sheet in claim.sheets if sheet.day), default=None)
    if last and last > date.today() + timedelta(60):
        yield f"Meals were counted on {last}, which is far in the future."


def _attendance(tables: ClaimTables, counts: Daily) -> Iterator[str]:
    present: dict[date, int] = {}
    for row in tables.counts:
        if row.attendance is not None:
            day = row.day()
            present[day] = min(row.attendance, present.get(day, row.attendance))
    for day, children in present.items():
        for service, meals in counts.get(day, {}).items():
            if (total := sum(meals.counts.values())) > children:
                yield f"{total} had {service} on {day}, and {children} children were present."


def _eligibles(tables: ClaimTables) -> Iterator[str]:
    """Holds the claim's eligible children against the daily sheets and the enrollment."""
    claimed = dict.fromkeys(CATEGORIES, 0)
    for row in tables.claims:
        claimed[row.category] = max(claimed[row.category], row.enrollment)
    # One number for every category is the whole school's enrollment.
    is_the_schools = len({row.enrollment for row in tables.claims}) == 1
    for category, children in () if is_the_schools else claimed.items():
        daily = [getattr(row, f"{category}_eligible") for row in tables.counts]
        highest = max((number for number in daily if number is not None), default=None)
        if highest is not None and children > highest * ELIGIBLES_DRIFT:
            yield f"The claim has {children} {category} eligibles, and no day has over {highest}."
    total = max(claimed.values()) if is_the_schools else sum(claimed.values())
    enrolled = tables.school_enrollment
    if enrolled is not None and total > enrolled:
        yield f"The claim has {total} eligible children, and {enrolled} are enrolled."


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
