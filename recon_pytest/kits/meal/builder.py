"""Builds a claim from a bundle's rows."""

from collections import Counter, defaultdict
from contextlib import suppress
from datetime import date
from decimal import Decimal
from typing import Annotated

from pydantic import BeforeValidator, Field

from recon_pytest import (
    Builder,
    BundleSettings,
    Packet,
    PacketRows,
    SharedRows,
    TableRow,
    one_value,
    values,
)

from .models import CATEGORIES, LINES, TOTAL, Claim, ClaimLine, MealRow, Sheet, TallyRow, line_id
from .parser import in_month
from .render import meal_row

MEALS = {
    "breakfast": "breakfasts, bkfst",
    "lunch": "lunches",
    "snack": "snacks, afterschool snack, afterschool snacks",
    "supper": "suppers, dinner",
}
KINDS = {"free": "", "reduced": "reduced price, red, redc", "paid": "full price"}
UNCOUNTED = {"adult": "Adult meals", "a_la_carte": "A la carte sales"}
MULTIPLIER = Decimal("1.6")
"""Turns the identified-student percentage into the claiming percentage: 7 CFR 245.9(f)."""
Share = Annotated[
    Decimal, BeforeValidator(lambda value: values.share(str(value))), Field(gt=0, le=1)
]
Daily = dict[date, dict[str, MealRow]]


class Settings(BundleSettings):
    attendance_factor: Share | None = None
    claiming_percentage: Share | None = None
    identified_percentage: Share | None = None


def day_of(row: TableRow) -> date:
    """A date, or the number of a day in the month that the row or its block gives."""
    text = row.text("date")
    if text.isdigit() and len(text) < 3:
        month = row.read("month", lambda text: month_of(row, text))
        return row.read("date", lambda text: date.fromisoformat(f"{month}-{int(text):02}"))
    return row.read("date", row.days("date"))


def month_of(row: TableRow, text: str) -> str:
    with suppress(ValueError):
        return values.month(text)
    return f"{row.days('month')(text):%Y-%m}"


class ClaimBuilder(Builder):
    def __init__(self, shared: SharedRows) -> None:
        super().__init__(shared)
        assert isinstance(shared.settings, Settings)
        self.settings = shared.settings

    def place_of(self, row: TableRow, packet: Packet) -> str:
        """A note with a date is written on that day's sheet."""
        assert isinstance(packet, Claim)
        day = str(day_of(row)) if row.text("date") else ""
        return day if any(sheet.id == day for sheet in packet.sheets) else ""

    def _share(self, rows: PacketRows, name: str) -> Decimal | None:
        own = one_value(rows["claims"], name, lambda row: row.share(name))
        if own is not None and not 0 < own <= 1:
            raise rows["claims"][0].error(name, "it must be above 0 and at most 100%")
        setting: Decimal | None = getattr(self.settings, name)
        return own or setting

    def _claiming_percentage(self, rows: PacketRows) -> Decimal | None:
        """If both percentages are given, the lower share of free meals is the stricter."""
        identified = self._share(rows, "identified_percentage")
        shares = [
            self._share(rows, "claiming_percentage"),
            identified and min(identified * MULTIPLIER, Decimal(1)),
        ]
        return min(filter(None, shares), default=None)

    def build(self, rows: PacketRows) -> Claim:
        free = self._claiming_percentage(rows)
        counts, keyed = (
            _daily(rows[table], by_totals=free is not None) for table in ("counts", "tally")
        )
        listed = {day_of(row) for row in rows["calendar"]}
        month = one_value(
            rows["claims"],
            "month",
            lambda row: row.maybe("month", lambda text: month_of(row, text)),
        )
        months = Counter(f"{day:%Y-%m}" for day in sorted({*listed, *keyed, *counts}))
        month = month or next((name for name, _ in months.most_common(1)), "not stated")
        claim = Claim(
            id=rows.id,
            site=one_value(rows["claims"], "site", lambda row: row.text("site")) or "not stated",
            month=month,
            lines=_lines(rows["claims"], counts),
            tally={day: _tally_row(day, services) for day, services in keyed.items()},
            sheets=[Sheet(id=str(day), day=day, rows=services) for day, services in counts.items()],
            calendar=sorted(in_month(month, listed or {*keyed, *(() if keyed else counts)})),
            attendance_factor=self._share(rows, "attendance_factor"),
            claiming_percentage=free,
        )
        if not claim.lines:
            raise next(iter(rows.own.values()))[0].error(
                None, "its packet has no claim, and no meals"
            )
        lacks = {
            "It has counts and no claim.": not rows["claims"],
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


def _counts(row: TableRow, by_totals: bool) -> dict[str, int] | None:
    """None for a day with no counts, such as a holiday."""
    for column in UNCOUNTED:
        row.maybe(column, values.count)
    if not any(row.maybe(column, str) for column in CATEGORIES):
        total = row.maybe(TOTAL, values.count)
        if total and not by_totals and not row.has("free"):
            cause = (
                "totals alone need a claiming_percentage, in recon.toml or in a column of claims"
            )
            raise row.error(TOTAL, cause)
        return {TOTAL: total} if by_totals and total is not None else None
    counts = {column: row.read(column, values.count) for column in CATEGORIES}
    return {TOTAL: sum(counts.values())} if by_totals else counts


def _check_totals(rows: list[TableRow]) -> None:
    """A total covers its own meal or, on a form with several meals to a line, the whole line."""
    by_line = defaultdict(list)
    for row in (row for row in rows if row.has("free") and row.text(TOTAL) not in ("", "-")):
        by_line[row.layout.segment, row.number].append(row)
    for line in by_line.values():
        sums = {
            row: [
                sum(row.maybe(c, values.count) or 0 for c in columns)
                for columns in (CATEGORIES, UNCOUNTED)
            ]
            for row in line
        }
        whole = [sum(each) for each in zip(*sums.values(), strict=True)]
        for row, own in sums.items():
            if row.read(TOTAL, values.count) not in (own[0], sum(own), whole[0], sum(whole)):
                raise row.error(TOTAL, f"the row's meals add up to {own[0]}")


def _daily(rows: list[TableRow], *, by_totals: bool) -> Daily:
    """Meals by day and service. The rows of several registers are added up."""
    days: defaultdict[date, dict[str, MealRow]] = defaultdict(dict)
    seen: dict[tuple[date, str], dict[str, TableRow]] = defaultdict(dict)
    if not by_totals:
        _check_totals(rows)
    for row in rows:
        if (counts := _counts(row, by_totals)) is None:
            continue
        day, service, register = (
            day_of(row),
            row.choice("meal", MEALS),
            row.text("register").casefold(),
        )
        others = seen[day, service]
        if others and (not register or register in others or "" in others):
            twin = others.get(register) or next(iter(others.values()))
            advice = "delete one, or tell them apart in a column 'register'"
            raise row.error(None, f"{twin} also gives {service} for {day}: {advice}")
        others[register] = row
        total = days[day].setdefault(service, MealRow(counts=dict.fromkeys(counts, 0), source=row))
        total.counts = {name: total.counts[name] + meals for name, meals in counts.items()}
        total.text = meal_row(service, total.counts)
    return dict(sorted(days.items()))


def _lines(rows: list[TableRow], counts: Daily) -> dict[str, ClaimLine]:
    """A line that is counted and not claimed is a claim of 0."""
    lines: dict[str, ClaimLine] = {}
    for row in rows:
        name = line_id(row.choice("meal", MEALS), row.choice("category", KINDS))
        if name in lines:
            raise row.error("category", f"{lines[name].source} also claims {name}")
        claimed, days, enrolled = (
            row.read(c, values.count) for c in ("claimed", "days", "enrollment")
        )
        lines[name] = ClaimLine(
            id=name, claimed=claimed, days=days, enrollment=enrolled, source=row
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
