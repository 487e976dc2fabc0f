"""Makes a claim from its tables."""

from collections import Counter
from datetime import date
from decimal import Decimal

from recon_pytest import BundleContext, source_of

from .daily import Daily, meals_by_day
from .models import LINES, NOT_STATED, Claim, ClaimLine, MealRow, Sheet, TallyRow, line_id
from .parser import in_month
from .tables import ClaimRow, ClaimTables

MULTIPLIER = Decimal("1.6")
"""Turns the identified-student percentage into the claiming percentage: 7 CFR 245.9(f)."""


def _share(tables: ClaimTables, name: str) -> Decimal | None:
    own: Decimal | None = getattr(tables, name)
    if own is not None and not 0 < own <= 1:
        raise source_of(tables.claims[0]).error(name, "it must be above 0 and at most 100%")
    return own or getattr(tables.settings, name)


def _claiming_percentage(tables: ClaimTables) -> Decimal | None:
    """If both percentages are given, the lower share of free meals is the stricter."""
    identified = _share(tables, "identified_percentage")
    derived = identified and min(identified * MULTIPLIER, Decimal(1))
    return min(filter(None, (_share(tables, "claiming_percentage"), derived)), default=None)


def build_claim(tables: ClaimTables, bundle: BundleContext) -> Claim:
    free = _claiming_percentage(tables)
    counts = meals_by_day(tables.counts, by_totals=free is not None)
    keyed = meals_by_day(tables.tally, by_totals=free is not None)
    bundle.use(tables.calendar)
    listed = {row.day() for row in tables.calendar}
    months = Counter(f"{day:%Y-%m}" for day in sorted({*listed, *keyed, *counts}))
    month = tables.month or next((name for name, _ in months.most_common(1)), NOT_STATED)
    claim = Claim(
        id=tables.id,
        site=tables.site or NOT_STATED,
        month=month,
        lines=_lines(tables.claims, counts),
        tally={day: _tally_row(day, services) for day, services in keyed.items()},
        sheets=[Sheet(id=str(day), day=day, rows=services) for day, services in counts.items()],
        calendar=sorted(in_month(month, listed or keyed or counts)),
        attendance_factor=_share(tables, "attendance_factor"),
        claiming_percentage=free,
    )
    if not claim.lines:
        first = [*tables.counts, *tables.tally][0]
        raise source_of(first).error(None, "its packet has no claim, and no meals")
    lacks = {
        "It has counts and no claim.": not tables.claims,
        "It has no daily counts: nothing but the monthly edit check was checked.": not counts,
        "Days could not be cited: no daily tally.": counts and not keyed,
        "Missing days are known only by their number: no calendar or tally.": counts
        and not (keyed or listed),
        "The attendance factor was not applied: none is set.": not claim.attendance_factor,
    }
    claim.caveats = [caveat for caveat, lacking in lacks.items() if lacking]
    return claim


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
