"""Makes a claim from its tables."""

from collections import Counter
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
"""For a school that has no attendance factor of its own: 7 CFR 210.8(a)(3)."""


def _share(tables: ClaimTables, name: str) -> Decimal | None:
    own: Decimal | None = getattr(tables, name)
    if own is not None and not 0 < own <= 1:
        first = [*tables.claims, *tables.counts, *tables.tally][0]
        raise source_of(first).error(name, "it must be above 0 and at most 100%")
    return own or getattr(tables.settings, name)


def _claiming_percentage(tables: ClaimTables) -> Decimal | None:
    """If both percentages are given, the lower share of free meals is the stricter."""
    identified = _share(tables, "identified_percentage")
    derived = identified and min(identified * MULTIPLIER, Decimal(1))
    return min(filter(None, (_share(tables, "claiming_percentage"), derived)), default=None)


def _of_its_month(tables: ClaimTables) -> ClaimTables:
    """Of a school that claims several months, the rows of the one that is under review."""
    months = {row.month for row in tables.claims}
    if len(months - {None}) < 2:
        return tables
    for row in (row for row in tables.claims if not row.month):
        raise source_of(row).error("month", "it is empty")
    others = months - {*tables.month}
    return tables.changed(
        claims=[row for row in tables.claims if row.month not in others],
        counts=[row for row in tables.counts if f"{row.day():%Y-%m}" not in others],
        tally=[row for row in tables.tally if f"{row.day():%Y-%m}" not in others],
    )


def build_claim(tables: ClaimTables, bundle: BundleContext) -> Claim:
    tables = _of_its_month(tables)
    free = _claiming_percentage(tables)
    counts = meals_by_day(tables.counts, by_totals=free is not None)
    keyed = meals_by_day(tables.tally, by_totals=free is not None)
    bundle.use(tables.calendar)
    listed = {row.day() for row in tables.calendar if row.open}
    months = Counter(f"{day:%Y-%m}" for day in sorted({*keyed, *counts} or listed))
    month = next(iter(tables.month), None) or next(iter(dict(months.most_common(1))), NOT_STATED)
    eligible = eligible_by_day(tables.counts)
    is_a_daily_check = bool(eligible) and free is None and not bundle.has("claims")
    claim = Claim(
        id=tables.id,
        site=tables.site or NOT_STATED,
        month=month,
        lines=_as_counted(counts, eligible) if is_a_daily_check else _lines(tables.claims, counts),
        tally={day: _tally_row(day, services) for day, services in keyed.items()},
        sheets=[Sheet(id=str(day), day=day, rows=services) for day, services in counts.items()],
        calendar=sorted(in_month(month, listed or keyed or counts)),
        attendance_factor=_share(tables, "attendance_factor"),
        claiming_percentage=free,
        eligible=eligible,
    )
    if not claim.lines:
        first = [*tables.counts, *tables.tally][0]
        raise source_of(first).error(None, "its packet has no claim, and no meals")
    claim.default_factor = None if claim.attendance_factor else NATIONAL_FACTOR
    claim.findings = list(findings(tables, claim, counts))
    if bundle.has("calendar") and not listed:
        claim.findings.append("The calendar has no day for this school.")
    lacks = {
        "No claim was checked: only the daily edit check was run.": is_a_daily_check,
        "It has counts and no claim.": not (tables.claims or is_a_daily_check),
        "It has no daily counts: nothing but the monthly edit check was checked.": not counts,
        "Days could not be cited: no daily tally.": counts and not keyed,
        "Missing days are known only by their number: no calendar or tally.": counts
        and not (keyed or listed),
        "The national attendance factor of 93.8% was used: none is set.": claim.default_factor,
    }
    claim.caveats = [caveat for caveat, lacking in lacks.items() if lacking]
    return claim


def _as_counted(counts: Daily, eligible: dict[str, int]) -> dict[str, ClaimLine]:
    """The lines of a daily edit check, which is run before there is a claim."""
    lines = {}
    for name, (service, category) in LINES.items():
        if rows := [day[service].counts for day in counts.values() if service in day]:
            children = [n for key, n in eligible.items() if key.endswith(f"/{category}")]
            lines[name] = ClaimLine(
                id=name,
                claimed=sum(row[category] for row in rows),
                days=sum(any(row.values()) for row in rows),
                enrollment=max(children, default=0),
            )
    return lines


def _tally_row(day: date, services: dict[str, MealRow]) -> TallyRow:
    keyed = {
        line_id(s, name): meals for s, row in services.items() for name, meals in row.counts.items()
    }
    return TallyRow(id=day, keyed=keyed, source=next(iter(services.values())).source)


def _lines(rows: list[ClaimRow], counts: Daily) -> dict[str, ClaimLine]:
    """A line that is counted and not claimed is a claim of 0."""
    lines: dict[str, ClaimLine] = {}
    for row in rows:
        name, source = line_id(row.meal, row.category), source_of(row)
        if name in lines:
            raise source.error("category", f"{lines[name].source} also claims {name}")
        lines[name] = ClaimLine(
            id=name, claimed=row.claimed, days=row.days, enrollment=row.enrollment, source=source
        )
    days_of = {LINES[name][0]: line.days for name, line in lines.items()}
    enrolled_in = {LINES[name][1]: line.enrollment for name, line in lines.items()}
    counted = {
        service
        for day in counts.values()
        for service, row in day.items()
        if any(row.counts.values())
    }
    for name, (service, category) in LINES.items():
        if name not in lines and (service in days_of or service in counted):
            days, enrolled = days_of.get(service, 0), enrolled_in.get(category, 0)
            lines[name] = ClaimLine(id=name, claimed=0, days=days, enrollment=enrolled)
    return lines
