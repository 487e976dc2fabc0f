"""Adds a table's daily counts up, by day and meal service."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from typing import NamedTuple

from recon_pytest import Source, source_of, values

from .models import CATEGORIES, TOTAL, MealRow
from .render import meal_row
from .tables import CountRow

MOST_ROWS_A_MEAL = 300
Daily = dict[date, dict[str, MealRow]]


def _is_by_category(row: CountRow) -> bool:
    return source_of(row).has("category") or source_of(row).has("count")


def _counts(row: CountRow, by_totals: bool) -> dict[str, int] | None:
    """None for a day with no counts, such as a holiday."""
    source, counts = source_of(row), {name: getattr(row, name) for name in CATEGORIES}
    if _is_by_category(row):
        return _one_category(row, by_totals)
    if set(counts.values()) == {None}:
        if row.total and not by_totals and not source.has("free"):
            cause = (
                "totals alone need a claiming_percentage, in recon.toml or in a column of claims"
            )
            raise source.error(TOTAL, cause)
        return {TOTAL: row.total} if by_totals and row.total is not None else None
    for name in (name for name, meals in counts.items() if meals is None):
        raise source.error(name, "it is empty")
    return {TOTAL: sum(counts.values())} if by_totals else counts


def _one_category(row: CountRow, by_totals: bool) -> dict[str, int] | None:
    source = source_of(row)
    if any(map(source.has, CATEGORIES)) or not source.has("count"):
        raise source.error(None, "give columns 'category' and 'count', or one for each category")
    if row.count is None:
        return None
    if not row.category:
        raise source.error("category", "it is empty")
    if by_totals:
        return {TOTAL: row.count}
    return dict.fromkeys(CATEGORIES, 0) | {row.category: row.count}


def _sums(rows: Sequence[CountRow]) -> tuple[int, int]:
    """The reimbursable meals, and all meals."""
    counted = sum(each or 0 for r in rows for each in (r.free, r.reduced, r.paid, r.count))
    return counted, counted + sum(each or 0 for r in rows for each in (r.adult, r.a_la_carte))


def _check_totals(rows: Iterable[CountRow]) -> None:
    """A total covers its own meal or, on a form with several meals or days to a line, the line."""
    by_line = defaultdict(list)
    for row in rows:
        if row.total is not None and any(map(source_of(row).has, ("free", "count"))):
            by_line[str(source_of(row))].append(row)
    for line in by_line.values():
        whole = _sums(line)
        for row in line:
            own = whole if _is_by_category(row) else _sums([row])
            if row.total not in (*own, *whole):
                raise source_of(row).error(TOTAL, f"the row's meals add up to {own[0]}")


class Portion(NamedTuple):
    """The part of one day's meal that a row counts. An empty field stands for all."""

    register: str
    category: str

    @classmethod
    def of(cls, row: CountRow) -> "Portion":
        register = re.sub(r"(?<!\d)0+(?=\d)", "", values.squashed(row.till))
        return cls("" if register in ("all", "any") else register, row.category or "")

    def overlaps(self, other: "Portion") -> bool:
        pairs = zip(self, other, strict=True)
        return all(ours == theirs or not (ours and theirs) for ours, theirs in pairs)


def meals_by_day(rows: list[CountRow], *, by_totals: bool) -> Daily:
    """The rows of several registers are added up."""
    days: defaultdict[date, dict[str, MealRow]] = defaultdict(dict)
    seen: dict[tuple[date, str], dict[Portion, Source]] = defaultdict(dict)
    _check_totals(row for row in rows if not by_totals or _is_by_category(row))
    for row in rows:
        if (counts := _counts(row, by_totals)) is None:
            continue
        source, day, service, portion = source_of(row), row.day(), row.meal, Portion.of(row)
        if not service:
            raise source.error("meal", "it is empty")
        if len(seen[day, service]) >= MOST_ROWS_A_MEAL:
            raise source.error(None, f"more than {MOST_ROWS_A_MEAL} rows give {service} for {day}")
        for twin in (twin for other, twin in seen[day, service].items() if portion.overlaps(other)):
            advice = "delete one, or tell them apart in a column 'register'"
            raise source.error(None, f"{twin} also gives {service} for {day}: {advice}")
        seen[day, service][portion] = source
        nothing = MealRow(counts=dict.fromkeys(counts, 0), source=source)
        total = days[day].setdefault(service, nothing)
        total.counts = {name: total.counts[name] + meals for name, meals in counts.items()}
        total.text = meal_row(service, total.counts)
    return dict(sorted(days.items()))
