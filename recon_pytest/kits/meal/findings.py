"""Finds what is wrong with a school's claim as a whole, rather than with one of its lines."""

from collections.abc import Iterator
from datetime import date, timedelta
from decimal import Decimal
from itertools import groupby

from .daily import Daily, only_paid_registers, repeated_registers
from .models import CATEGORIES, SERVICES, Claim
from .tables import ClaimTables

SATURDAY = 5
SUSPICIOUS_RUN = 15
"""The same count on this many days running looks copied rather than counted."""
ELIGIBLES_DRIFT = Decimal("1.1")
"""A claim's eligible children may be up to this many times the highest number of any day."""
FAR_AHEAD = timedelta(days=60)
"""Meals that are dated more than this far after today are reported."""
LEAST_CLAIMING_PERCENTAGE = Decimal("0.4")
"""Community Eligibility needs 25% identified students: 7 CFR 245.9(f)(3). The claiming percentage
is 1.6 times the share of identified students, so it is at least 40%."""


def findings(tables: ClaimTables, claim: Claim, counts: Daily) -> Iterator[str]:
    """Gives a sentence for each finding. Any finding sends the claim to review."""
    share = claim.claiming_percentage
    if share is not None and share < LEAST_CLAIMING_PERCENTAGE:
        yield "Community Eligibility needs at least 25% identified students."
    yield from _weekend_meals(tables, counts)
    for service in SERVICES:
        yield from _wrong_totals(tables, service)
        meals_by_day = _daily_totals(counts, service)
        yield from _above_enrollment(service, meals_by_day, tables.school_enrollment)
        yield from _identical_counts(service, meals_by_day)
    yield from _future_meals(counts)
    yield from _above_attendance(tables, counts)
    yield from _too_many_eligibles(tables)
    yield from _odd_registers(tables)


def _odd_registers(tables: ClaimTables) -> Iterator[str]:
    for first, second in repeated_registers(tables.counts):
        yield f"Register {second} repeats {first} on every day, as if it were imported twice."
    for register in only_paid_registers(tables.counts):
        yield (
            f"Register {register} has only paid meals, as one for adults does. If it is, call it "
            "Adult under [values.register]."
        )


def _weekend_meals(tables: ClaimTables, counts: Daily) -> Iterator[str]:
    open_days = tables.open_days()
    days = []
    for day, rows in counts.items():
        is_closed_weekend = day.weekday() >= SATURDAY and day not in open_days
        if is_closed_weekend and any(row.has_meals for row in rows.values()):
            days.append(str(day))
    if days:
        yield f"Meals were counted at a weekend that no calendar has: {', '.join(days)}."


def _wrong_totals(tables: ClaimTables, service: str) -> Iterator[str]:
    """Reports a printed total that is the sum of neither its own service nor all services."""
    rows = [row for row in tables.claims if row.meal == service]
    claimed = sum(row.claimed for row in rows)
    claimed_in_all = sum(row.claimed for row in tables.claims)
    printed_totals = {row.total for row in rows if row.total is not None}
    wrong_totals = printed_totals - {claimed, claimed_in_all}
    for total in wrong_totals:
        yield f"The claim's total for {service} is {total}, and its lines add up to {claimed}."


def _daily_totals(counts: Daily, service: str) -> dict[date, int]:
    """Gives a service's meals in all categories, for each day on which it had any."""
    totals = {}
    for day, rows in counts.items():
        if service in rows and rows[service].has_meals:
            totals[day] = rows[service].total
    return totals


def _above_enrollment(
    service: str, meals_by_day: dict[date, int], enrollment: int | None
) -> Iterator[str]:
    if enrollment is None:
        return
    days = [str(day) for day, meals in meals_by_day.items() if meals > enrollment]
    if days:
        yield f"More had {service} than the school's {enrollment} children on {', '.join(days)}."


def _identical_counts(service: str, meals_by_day: dict[date, int]) -> Iterator[str]:
    for meals, run in groupby(meals_by_day.values()):
        length = len(list(run))
        if length >= SUSPICIOUS_RUN:
            yield f"The count for {service} is {meals} on {length} days running."


def _future_meals(counts: Daily) -> Iterator[str]:
    last_day = max(counts, default=None)
    if last_day and last_day > date.today() + FAR_AHEAD:
        yield f"Meals were counted on {last_day}, which is far in the future."


def _above_attendance(tables: ClaimTables, counts: Daily) -> Iterator[str]:
    """Reports each meal service that counted more meals than there were children at school."""
    present: dict[date, int] = {}
    for row in tables.counts:
        if row.attendance is not None:
            day = row.day()
            # If a day's rows disagree, the lowest number is the strictest.
            present[day] = min(row.attendance, present.get(day, row.attendance))
    for day, children in present.items():
        for service, meal_row in counts.get(day, {}).items():
            meals = meal_row.total
            if meals > children:
                yield f"{meals} had {service} on {day}, and {children} children were present."


def _too_many_eligibles(tables: ClaimTables) -> Iterator[str]:
    """Compares the claim's eligible children with the daily sheets and with the enrollment."""
    eligibles = dict.fromkeys(CATEGORIES, 0)
    for row in tables.claims:
        eligibles[row.category] = max(eligibles[row.category], row.enrollment)

    # The same number in every category is the whole school's enrollment.
    is_whole_school = len({row.enrollment for row in tables.claims}) == 1
    if is_whole_school:
        total = max(eligibles.values())
    else:
        total = sum(eligibles.values())
        for category, children in eligibles.items():
            yield from _above_every_day(tables, category, children)

    enrolled = tables.school_enrollment
    if enrolled is not None and total > enrolled:
        yield f"The claim has {total} eligible children, and {enrolled} are enrolled."


def _above_every_day(tables: ClaimTables, category: str, children: int) -> Iterator[str]:
    """Reports a category in which the claim has many more eligible children than any day has."""
    daily_numbers = {getattr(row, f"{category}_eligible") for row in tables.counts}
    daily_numbers.discard(None)
    if not daily_numbers:
        return
    highest = max(daily_numbers)
    if children > highest * ELIGIBLES_DRIFT:
        yield f"The claim has {children} {category} eligibles, and no day has over {highest}."
