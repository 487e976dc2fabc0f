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
_NOT_REIMBURSED = re.compile(r"adult|alacarte")
_EVERY_REGISTER = re.compile(r"all(?:lines|registers|tills)?")
Counts = dict[str, int]
ByRegister = dict[tuple[date, str], dict[str, Counts]]
"""By day and meal service, the counts of each register."""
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
        return cls("" if register == "any" else register, row.category or "")

    def overlaps(self, other: "Portion") -> bool:
        pairs = zip(self, other, strict=True)
        return all(ours == theirs or not (ours and theirs) for ours, theirs in pairs)


def _by_register(
    rows: list[CountRow], by_totals: bool
) -> tuple[ByRegister, dict[tuple[date, str], Source]]:
    found: ByRegister = defaultdict(dict)
    seen: dict[tuple[date, str], dict[Portion, Source]] = defaultdict(dict)
    for row in rows:
        portion = Portion.of(row)
        if _NOT_REIMBURSED.search(portion.register) or (counts := _counts(row, by_totals)) is None:
            continue
        source, day, service = source_of(row), row.day(), row.meal
        if not service:
            raise source.error("meal", "it is empty")
        if len(seen[day, service]) >= MOST_ROWS_A_MEAL:
            raise source.error(None, f"more than {MOST_ROWS_A_MEAL} rows give {service} for {day}")
        for twin in (twin for other, twin in seen[day, service].items() if portion.overlaps(other)):
            advice = "delete one, or tell them apart in a column 'register'"
            raise source.error(None, f"{twin} also gives {service} for {day}: {advice}")
        seen[day, service][portion] = source
        registers = found[day, service]
        registers[portion.register] = _added([counts, registers.get(portion.register, {})])
    return found, {meal: next(iter(sources.values())) for meal, sources in seen.items()}


def _added(parts: Sequence[Counts]) -> Counts:
    return {name: sum(part.get(name, 0) for part in parts) for name in parts[0]}


def _is_the_sum(register: str, meals: ByRegister) -> bool:
    """Whether, wherever it stands beside other registers, it is what they add up to."""
    beside = [each for each in meals.values() if register in each and len(each) > 1]
    others = [[counts for name, counts in each.items() if name != register] for each in beside]
    is_telling = _EVERY_REGISTER.fullmatch(register) or any(parts[1:] for parts in others)
    pairs = zip(beside, others, strict=True)
    return bool(is_telling) and all(each[register] == _added(parts) for each, parts in pairs)


def meals_by_day(rows: list[CountRow], *, by_totals: bool) -> Daily:
    """The rows of several registers are added up, but for one that is the sum of the others."""
    _check_totals(row for row in rows if not by_totals or _is_by_category(row))
    meals, sources = _by_register(rows, by_totals)
    names = sorted({name for registers in meals.values() for name in registers})
    is_sum = (name for name in names if names[1:] and _is_the_sum(name, meals))
    the_sum = next(is_sum, None)
    days: defaultdict[date, dict[str, MealRow]] = defaultdict(dict)
    for (day, service), registers in meals.items():
        parts = {name: each for name, each in registers.items() if name != the_sum} or registers
        if len(parts) > 1 and any(map(_EVERY_REGISTER.fullmatch, parts)):
            cause = (
                f"the row for all registers also gives {service} for {day}, and is not their sum"
            )
            raise sources[day, service].error(None, cause)
        counts = _added(list(parts.values()))
        text = meal_row(service, counts)
        days[day][service] = MealRow(counts=counts, text=text, source=sources[day, service])
    return dict(sorted(days.items()))


def only_paid_registers(rows: list[CountRow]) -> list[str]:
    """Those that are counted, and that never served a child who eats free or at a reduced price."""
    subsidised: defaultdict[str, int] = defaultdict(int)
    paid: defaultdict[str, int] = defaultdict(int)
    for row in (row for row in rows if not _NOT_REIMBURSED.search(Portion.of(row).register)):
        counts = {name: getattr(row, name) or 0 for name in CATEGORIES}
        counts[row.category or ""] = row.count or 0
        subsidised[row.till] += counts["free"] + counts["reduced"]
        paid[row.till] += counts["paid"]
    is_usual = any(subsidised.values())
    return [name for name in paid if name and is_usual and paid[name] and not subsidised[name]]


def repeated_registers(rows: list[CountRow]) -> list[tuple[str, str]]:
    """The pairs of registers that have the same counts, on two or more days, and no others."""
    counts: defaultdict[str, set[tuple[object, ...]]] = defaultdict(set)
    for row in rows:
        meals = (row.free, row.reduced, row.paid, row.count, row.total)
        if row.till and any(meals) and not _NOT_REIMBURSED.search(Portion.of(row).register):
            counts[row.till].add((row.day(), row.meal, row.category, *meals))
    first_with: dict[frozenset[object], str] = {}
    pairs = []
    for register, counted in counts.items():
        if _EVERY_REGISTER.fullmatch(values.squashed(register)):
            continue
        first = first_with.setdefault(frozenset(counted), register)
        if first != register and len({day for day, *_ in counted}) > 1:
            pairs.append((first, register))
    return pairs


def eligible_by_day(rows: list[CountRow]) -> dict[str, int]:
    """As `Claim.eligible` holds them. The lowest figure for a day is the stricter."""
    found: dict[str, int] = {}
    for row in rows:
        for category in CATEGORIES:
            if (children := getattr(row, f"{category}_eligible")) is not None:
                key = f"{row.day()}/{category}"
                found[key] = min(children, found.get(key, children))
    return found
