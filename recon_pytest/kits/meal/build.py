"""Makes a claim from its tables."""

from collections import Counter
from collections.abc import Iterable
from datetime import date
from decimal import Decimal

from recon_pytest import BundleContext, source_of

from .daily import Daily, eligible_by_day, meals_by_day
from .findings import findings
from .models import LINES, NOT_STATED, Claim, ClaimLine, MealRow, Sheet, TallyRow, line_id
from .parser import in_month
from .tables import ClaimRow, ClaimTables

MULTIPLIER = Decimal("1.6")
"""Turns the identified-student percentage into the claiming percentage: 7 CFR 245.9(f)."""
NATIONAL_FACTOR = Decimal("0.938")
"""The attendance factor for a school that has none of its own: 7 CFR 210.8(a)(3)."""


def build_claim(tables: ClaimTables, bundle: BundleContext) -> Claim:
    """Makes one school's claim for one month. Raises InputError if its tables cannot be used."""
    tables = _without_other_months(tables)
    claiming_percentage = _claiming_percentage(tables)
    # A school that claims by a percentage counts only each meal's total, and no categories.
    by_totals = claiming_percentage is not None
    counts = meals_by_day(tables.counts, by_totals=by_totals)
    tally = meals_by_day(tables.tally, by_totals=by_totals)
    bundle.use(tables.calendar)  # the notes on these shared rows become the claim's notes
    open_days = tables.open_days()
    month = _stated_month(tables)
    if not month:
        counted_days = {*tally, *counts}
        month = _commonest_month(counted_days or open_days)
    # Without a calendar, the serving days are the days of the tally, or else of the counts.
    serving_days = open_days or tally.keys() or counts.keys()

    eligible = eligible_by_day(tables.counts)
    # With daily eligible children and no table of claims, this is a school's daily edit check: it
    # compares each day's counts with that day's eligible children, before anything is claimed.
    is_daily_check = bool(eligible) and not by_totals and not bundle.has("claims")
    if is_daily_check:
        lines = _lines_as_counted(counts, eligible)
    else:
        lines = _lines_as_claimed(tables.claims)
        _add_unclaimed_lines(lines, counts)

    claim = Claim(
        id=tables.id,
        site=tables.site or NOT_STATED,
        month=month,
        lines=lines,
        tally={day: _tally_row(day, rows) for day, rows in tally.items()},
        sheets=[Sheet(id=str(day), day=day, rows=rows) for day, rows in counts.items()],
        calendar=sorted(in_month(month, serving_days)),
        attendance_factor=_share(tables, "attendance_factor"),
        claiming_percentage=claiming_percentage,
        eligible=eligible,
    )
    if not claim.lines:
        first_row = [*tables.counts, *tables.tally][0]
        raise source_of(first_row).error(None, "its packet has no claim, and no meals")
    if not claim.attendance_factor:
        claim.default_factor = NATIONAL_FACTOR

    claim.findings = list(findings(tables, claim, counts))
    if bundle.has("calendar") and not open_days:
        claim.findings.append("The calendar has no day for this school.")

    if is_daily_check:
        claim.caveats.append("No claim was checked: only the daily edit check was run.")
    elif not tables.claims:
        claim.caveats.append("It has counts and no claim.")
    claim.caveats += _caveats(claim, has_calendar=bool(open_days))
    return claim


def _caveats(claim: Claim, *, has_calendar: bool) -> list[str]:
    """Says what could not be checked, for want of counts, a tally, a calendar or a factor."""
    caveats = []
    if not claim.sheets:
        caveats.append("It has no daily counts: nothing but the monthly edit check was checked.")
    elif not claim.tally:
        caveats.append("Days could not be cited: no daily tally.")
        if not has_calendar:
            caveats.append("Missing days are known only by their number: no calendar or tally.")
    if claim.default_factor:
        caveats.append("The national attendance factor of 93.8% was used: none is set.")
    return caveats


def _without_other_months(tables: ClaimTables) -> ClaimTables:
    """If a school claims several months, drops the rows of all but the month under review.

    `ClaimTables.parts` has set `tables.month` to the month under review.
    """
    claimed_months = {row.month for row in tables.claims}
    if len(claimed_months - {None}) < 2:
        return tables
    for row in tables.claims:
        if not row.month:
            raise source_of(row).error("month", "it is empty")
    other_months = claimed_months - set(tables.month)
    return tables.changed(
        claims=[row for row in tables.claims if row.month not in other_months],
        counts=[row for row in tables.counts if f"{row.day():%Y-%m}" not in other_months],
        tally=[row for row in tables.tally if f"{row.day():%Y-%m}" not in other_months],
    )


def _stated_month(tables: ClaimTables) -> str | None:
    """Gives the month under review, if the tables state it."""
    if not tables.month:
        return None
    return tables.month[0]


def _commonest_month(days: Iterable[date]) -> str:
    """Gives the month that most of the days fall in. A tie goes to the earlier month."""
    days_by_month = Counter(f"{day:%Y-%m}" for day in sorted(days))
    if not days_by_month:
        return NOT_STATED
    month, _ = days_by_month.most_common(1)[0]
    return month


def _share(tables: ClaimTables, name: str) -> Decimal | None:
    """Gives a percentage from the school's own column, or else from recon.toml."""
    from_column: Decimal | None = getattr(tables, name)
    if from_column is None:
        from_settings: Decimal | None = getattr(tables.settings, name)
        return from_settings
    if not 0 < from_column <= 1:
        first_row = [*tables.claims, *tables.counts, *tables.tally][0]
        raise source_of(first_row).error(name, "it must be above 0 and at most 100%")
    return from_column


def _claiming_percentage(tables: ClaimTables) -> Decimal | None:
    """Gives the share of meals that is claimed as free, if the school claims by a percentage."""
    identified = _share(tables, "identified_percentage")
    stated = _share(tables, "claiming_percentage")
    if identified is None:
        return stated
    derived = min(identified * MULTIPLIER, Decimal(1))
    if stated is None:
        return derived
    return min(stated, derived)  # the lower share of free meals is the stricter


def _tally_row(day: date, rows: dict[str, MealRow]) -> TallyRow:
    keyed = {}
    for service, row in rows.items():
        for category, meals in row.counts.items():
            keyed[line_id(service, category)] = meals
    first_row = next(iter(rows.values()))
    return TallyRow(id=day, keyed=keyed, source=first_row.source)


def _lines_as_counted(counts: Daily, eligible: dict[str, int]) -> dict[str, ClaimLine]:
    """Makes lines that claim just what was counted, so that only the edit check can fail."""
    lines = {}
    for name, (service, category) in LINES.items():
        daily_rows = [rows[service] for rows in counts.values() if service in rows]
        if not daily_rows:
            continue
        lines[name] = ClaimLine(
            id=name,
            claimed=sum(row.counts[category] for row in daily_rows),
            days=sum(row.has_meals for row in daily_rows),
            enrollment=_most_eligible(eligible, category),
        )
    return lines


def _most_eligible(eligible: dict[str, int], category: str) -> int:
    """Gives the highest number of children that any day has in a category."""
    most = 0
    for day_and_category, children in eligible.items():  # such as "2026-09-14/free"
        if day_and_category.endswith(f"/{category}"):
            most = max(most, children)
    return most


def _lines_as_claimed(rows: list[ClaimRow]) -> dict[str, ClaimLine]:
    lines: dict[str, ClaimLine] = {}
    for row in rows:
        name = line_id(row.meal, row.category)
        source = source_of(row)
        if name in lines:
            raise source.error("category", f"{lines[name].source} also claims {name}")
        lines[name] = ClaimLine(
            id=name, claimed=row.claimed, days=row.days, enrollment=row.enrollment, source=source
        )
    return lines


def _add_unclaimed_lines(lines: dict[str, ClaimLine], counts: Daily) -> None:
    """Adds a claim of 0 for each category that is missing from a claimed or counted service."""
    days_by_service = {}
    enrollment_by_category = {}
    for line in lines.values():
        service, category = LINES[line.id]
        days_by_service[service] = line.days
        enrollment_by_category[category] = line.enrollment

    services = set(days_by_service)
    for rows in counts.values():
        for service, row in rows.items():
            if row.has_meals:
                services.add(service)

    for name, (service, category) in LINES.items():
        if service in services and name not in lines:
            lines[name] = ClaimLine(
                id=name,
                claimed=0,
                days=days_by_service.get(service, 0),
                enrollment=enrollment_by_category.get(category, 0),
            )
