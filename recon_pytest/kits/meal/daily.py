"""Reads daily meal counts, with a column for each category or with a row for each."""

import re
from collections import defaultdict
from contextlib import suppress
from datetime import date
from typing import NamedTuple

from recon_pytest import TableRow, values

from .models import CATEGORIES, TOTAL, MealRow
from .render import meal_row

MEALS = {
    "breakfast": "breakfasts, bkfst",
    "lunch": "lunches",
    "snack": "snacks, afterschool snack, afterschool snacks, PM snack",
    "supper": "suppers, dinner",
}
KINDS = {"free": "", "reduced": "reduced price, red, redc", "paid": "full price"}
UNCOUNTED = {"adult": "Adult meals", "a_la_carte": "A la carte sales"}
MOST_ROWS_A_MEAL = 300
Daily = dict[date, dict[str, MealRow]]


def day_of(row: TableRow) -> date:
    """The month that the row or its block gives settles a day's number, or `9/1/2026`."""
    text = row.text("date")
    if text.isdigit() and len(text) < 3:
        month = row.read("month", lambda text: month_of(row, text))
        return row.read("date", lambda text: date.fromisoformat(f"{month}-{int(text):02}"))
    return row.read("date", lambda text: _in_its_month(row, text))


def _in_its_month(row: TableRow, text: str) -> date:
    try:
        return row.days("date")(text)
    except ValueError:
        month = row.maybe("month", lambda text: month_of(row, text))
        for spelling in (text, f"{text}/{month[:4]}", f"{text}-{month[:4]}") if month else ():
            for order in ("day-first", "month-first"):
                with suppress(ValueError):
                    if f"{(day := values.day(spelling, order)):%Y-%m}" == month:
                        return day
        raise


def month_of(row: TableRow, text: str) -> str:
    with suppress(ValueError):
        return values.month(text)
    return f"{row.days('month')(text):%Y-%m}"


def _is_by_category(row: TableRow) -> bool:
    return row.has_any("category", "count")


def _counts(row: TableRow, by_totals: bool) -> dict[str, int] | None:
    """None for a day with no counts, such as a holiday."""
    for column in UNCOUNTED:
        row.maybe(column, values.count)
    if _is_by_category(row):
        return _one_category(row, by_totals)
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


def _one_category(row: TableRow, by_totals: bool) -> dict[str, int] | None:
    if row.has_any(*CATEGORIES) or not row.has("count"):
        raise row.error(None, "give columns 'category' and 'count', or one for each category")
    if (meals := row.maybe("count", values.count)) is None:
        return None
    category = row.choice("category", KINDS)
    return {TOTAL: meals} if by_totals else dict.fromkeys(CATEGORIES, 0) | {category: meals}


def _check_totals(rows: list[TableRow]) -> None:
    """A total covers its own meal or, on a form with several meals or days to a line, the line."""
    by_line = defaultdict(list)
    for row in rows:
        if row.has_any("free", "count") and row.text(TOTAL) not in ("", "-"):
            by_line[row.layout.segment, row.number].append(row)
    for line in by_line.values():
        sums = {row: (_sum(row, *CATEGORIES, "count"), _sum(row, *UNCOUNTED)) for row in line}
        whole = [sum(each) for each in zip(*sums.values(), strict=True)]
        for row in line:
            own = whole if _is_by_category(row) else sums[row]
            if row.read(TOTAL, values.count) not in (own[0], sum(own), whole[0], sum(whole)):
                raise row.error(TOTAL, f"the row's meals add up to {own[0]}")


def _sum(row: TableRow, *columns: str) -> int:
    return sum(row.maybe(column, values.count) or 0 for column in columns)


class Portion(NamedTuple):
    """The part of one day's meal that a row counts. An empty field stands for all."""

    register: str
    category: str

    @classmethod
    def of(cls, row: TableRow) -> "Portion":
        register = re.sub(r"(?<!\d)0+(?=\d)", "", values.squashed(row.scope("register")))
        return cls(register, row.choice("category", KINDS) if _is_by_category(row) else "")

    def overlaps(self, other: "Portion") -> bool:
        pairs = zip(self, other, strict=True)
        return all(ours == theirs or not (ours and theirs) for ours, theirs in pairs)


def meals_by_day(rows: list[TableRow], *, by_totals: bool) -> Daily:
    """Meals by day and service. The rows of several registers are added up."""
    days: defaultdict[date, dict[str, MealRow]] = defaultdict(dict)
    seen: dict[tuple[date, str], dict[Portion, TableRow]] = defaultdict(dict)
    _check_totals([row for row in rows if not by_totals or _is_by_category(row)])
    for row in rows:
        if (counts := _counts(row, by_totals)) is None:
            continue
        day, service, portion = day_of(row), row.choice("meal", MEALS), Portion.of(row)
        if len(seen[day, service]) >= MOST_ROWS_A_MEAL:
            raise row.error(None, f"more than {MOST_ROWS_A_MEAL} rows give {service} for {day}")
        for twin in (twin for other, twin in seen[day, service].items() if portion.overlaps(other)):
            advice = "delete one, or tell them apart in a column 'register'"
            raise row.error(None, f"{twin} also gives {service} for {day}: {advice}")
        seen[day, service][portion] = row
        total = days[day].setdefault(service, MealRow(counts=dict.fromkeys(counts, 0), source=row))
        total.counts = {name: total.counts[name] + meals for name, meals in counts.items()}
        total.text = meal_row(service, total.counts)
    return dict(sorted(days.items()))
