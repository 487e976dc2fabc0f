"""Adds a table's daily counts up, by day and meal service.

A school may have several registers, or serving lines, each with a row of its own for a meal.
`by_totals` is true for a school that claims by a percentage, and so counts no categories.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

from recon_pytest import Source, source_of, values

from .models import CATEGORIES, TOTAL, MealRow
from .render import meal_row
from .tables import CountRow

MOST_ROWS_A_MEAL = 300
# These two match a register's name once it is in lower case and has no spaces.
_NOT_REIMBURSED = re.compile(r"adult|alacarte")
_EVERY_REGISTER = re.compile(r"all(?:lines|registers|tills)?")

Counts = dict[str, int]
"""Meals by category, or under `TOTAL` alone for a school that claims by a percentage."""
Daily = dict[date, dict[str, MealRow]]
"""For each day, the row of each meal service."""


def meals_by_day(rows: list[CountRow], *, by_totals: bool) -> Daily:
    """Adds up the rows of all registers, except a register that is the sum of the others."""
    _check_totals(rows, by_totals)
    meals = _gather_meals(rows, by_totals)
    sum_register = _find_sum_register(meals)
    days: defaultdict[date, dict[str, MealRow]] = defaultdict(dict)
    for meal in meals:
        counts = meal.counts_without(sum_register)
        text = meal_row(meal.service, counts)
        days[meal.day][meal.service] = MealRow(counts=counts, text=text, source=meal.source)
    return dict(sorted(days.items()))


def eligible_by_day(rows: list[CountRow]) -> dict[str, int]:
    """Gives each day's eligible children, in the form of `Claim.eligible`."""
    eligible: dict[str, int] = {}
    for row in rows:
        for category in CATEGORIES:
            children = getattr(row, f"{category}_eligible")
            if children is None:
                continue
            key = f"{row.day()}/{category}"
            # If a day's rows disagree, the lowest number is the strictest.
            eligible[key] = min(children, eligible.get(key, children))
    return eligible


# Reading one row


def _is_for_one_category(row: CountRow) -> bool:
    """Whether the row's table has a row for each category, rather than a column for each."""
    source = source_of(row)
    return source.has("category") or source.has("count")


def _counts(row: CountRow, by_totals: bool) -> Counts | None:
    """Gives a row's meals, or None if it has no counts, as on a holiday."""
    if _is_for_one_category(row):
        return _counts_of_one_category(row, by_totals)
    counts = {category: getattr(row, category) for category in CATEGORIES}
    if set(counts.values()) == {None}:
        return _total_alone(row, by_totals)
    for category, meals in counts.items():
        if meals is None:
            raise source_of(row).error(category, "it is empty")
    if by_totals:
        return {TOTAL: sum(counts.values())}
    return counts


def _total_alone(row: CountRow, by_totals: bool) -> Counts | None:
    """Gives the meals of a row that has no number in any category."""
    if row.total is None:
        return None
    if by_totals:
        return {TOTAL: row.total}
    source = source_of(row)
    table_has_only_totals = not source.has("free")
    if row.total and table_has_only_totals:
        cause = "totals alone need a claiming_percentage, as a setting or in a column of claims"
        raise source.error(TOTAL, cause)
    return None


def _counts_of_one_category(row: CountRow, by_totals: bool) -> Counts | None:
    source = source_of(row)
    has_category_columns = any(map(source.has, CATEGORIES))
    if has_category_columns or not source.has("count"):
        raise source.error(None, "give columns 'category' and 'count', or one for each category")
    if row.count is None:
        return None
    if not row.category:
        raise source.error("category", "it is empty")
    if by_totals:
        return {TOTAL: row.count}
    counts = dict.fromkeys(CATEGORIES, 0)
    counts[row.category] = row.count
    return counts


# Checking the totals that a table prints


class _Sums(NamedTuple):
    """The two sums that a printed total may rightly be."""

    reimbursable: int
    all_meals: int


def _sums(rows: Sequence[CountRow]) -> _Sums:
    reimbursable = 0
    others = 0
    for row in rows:
        for meals in (row.free, row.reduced, row.paid, row.count):
            reimbursable += meals or 0
        for meals in (row.adult, row.a_la_carte):
            others += meals or 0
    return _Sums(reimbursable, reimbursable + others)


def _has_total_to_check(row: CountRow, by_totals: bool) -> bool:
    """Whether a row has a total that must be the sum of its meals by category."""
    if row.total is None:
        return False
    may_leave_categories_empty = by_totals and not _is_for_one_category(row)
    if may_leave_categories_empty:
        return False
    source = source_of(row)
    return source.has("free") or source.has("count")


def _check_totals(rows: list[CountRow], by_totals: bool) -> None:
    """Raises InputError if a row's total is not what its meals add up to.

    A wide table has several meals or days on one printed line, which is read as several rows. A
    total there may cover either its own meal or the whole printed line.
    """
    rows_by_printed_line = defaultdict(list)
    for row in rows:
        if _has_total_to_check(row, by_totals):
            rows_by_printed_line[str(source_of(row))].append(row)

    for rows_of_line in rows_by_printed_line.values():
        line_sums = _sums(rows_of_line)
        for row in rows_of_line:
            meal_sums = line_sums if _is_for_one_category(row) else _sums([row])
            if row.total not in meal_sums and row.total not in line_sums:
                cause = f"the row's meals add up to {meal_sums.reimbursable}"
                raise source_of(row).error(TOTAL, cause)


# Adding up registers


def _register_of(row: CountRow) -> str:
    """Gives a register's name in one spelling, so that `Line 01` is `line1`.

    The name is empty if the row is for no particular register: its cell is blank, or says "any".
    """
    name = re.sub(r"(?<!\d)0+(?=\d)", "", values.squashed(row.till))
    if name == "any":
        return ""
    return name


class _Portion(NamedTuple):
    """The part of one day's meal that a row counts.

    An empty `register` means every register, and an empty `category` means every category.
    """

    register: str
    category: str

    def overlaps(self, other: "_Portion") -> bool:
        for ours, theirs in zip(self, other, strict=True):
            if ours and theirs and ours != theirs:
                return False
        return True


@dataclass
class _Meal:
    """One meal service on one day, as the rows of its registers count it."""

    day: date
    service: str
    source: Source
    """Where the first of its rows is."""
    registers: dict[str, Counts] = field(default_factory=dict)
    portions: dict[_Portion, Source] = field(default_factory=dict)

    def __str__(self) -> str:
        return f"{self.service} for {self.day}"

    def add(self, portion: _Portion, counts: Counts, source: Source) -> None:
        """Adds a row's counts. Raises InputError if another row has counted the same meals."""
        if len(self.portions) >= MOST_ROWS_A_MEAL:
            raise source.error(None, f"more than {MOST_ROWS_A_MEAL} rows give {self}")
        for earlier_portion, earlier_source in self.portions.items():
            if portion.overlaps(earlier_portion):
                advice = "delete one, or tell them apart in a column 'register'"
                raise source.error(None, f"{earlier_source} also gives {self}: {advice}")
        self.portions[portion] = source
        so_far = self.registers.get(portion.register, {})
        self.registers[portion.register] = _added([counts, so_far])

    def counts_without(self, sum_register: str | None) -> Counts:
        """Adds up the registers' counts, leaving out the register that only sums up the others.

        If the meal has no other register, the counts of `sum_register` are used after all.
        """
        parts = dict(self.registers)
        if sum_register is not None and len(parts) > 1:
            parts.pop(sum_register, None)
        if len(parts) > 1 and any(map(_EVERY_REGISTER.fullmatch, parts)):
            cause = f"the row for all registers also gives {self}, and is not their sum"
            raise self.source.error(None, cause)
        return _added(list(parts.values()))


def _gather_meals(rows: list[CountRow], by_totals: bool) -> list[_Meal]:
    meals: dict[tuple[date, str], _Meal] = {}
    for row in rows:
        register = _register_of(row)
        if _NOT_REIMBURSED.search(register):
            continue
        counts = _counts(row, by_totals)
        if counts is None:
            continue
        source = source_of(row)
        day = row.day()
        if not row.meal:
            raise source.error("meal", "it is empty")
        if (day, row.meal) not in meals:
            meals[day, row.meal] = _Meal(day, row.meal, source)
        meals[day, row.meal].add(_Portion(register, row.category or ""), counts, source)
    return list(meals.values())


def _added(parts: Sequence[Counts]) -> Counts:
    total = dict(parts[0])
    for part in parts[1:]:
        for category in total:
            total[category] += part.get(category, 0)
    return total


def _find_sum_register(meals: list[_Meal]) -> str | None:
    """Names the register whose rows are only the sums of the other registers, if there is one."""
    registers: set[str] = set()
    for meal in meals:
        registers.update(meal.registers)
    if len(registers) < 2:
        return None
    for register in sorted(registers):
        if _is_sum_of_others(register, meals):
            return register
    return None


def _is_sum_of_others(register: str, meals: list[_Meal]) -> bool:
    """Whether a register is what the others add up to, at every meal where there are others."""
    sums_several = False
    for meal in meals:
        if register not in meal.registers or len(meal.registers) == 1:
            continue
        others = [counts for name, counts in meal.registers.items() if name != register]
        if meal.registers[register] != _added(others):
            return False
        if len(others) > 1:
            sums_several = True
    # To equal one other register proves nothing, unless the register is named as the sum.
    return sums_several or bool(_EVERY_REGISTER.fullmatch(register))


# Registers that look wrong


def _is_reimbursed(row: CountRow) -> bool:
    return not _NOT_REIMBURSED.search(_register_of(row))


def only_paid_registers(rows: list[CountRow]) -> list[str]:
    """Names the registers that served only paid meals, in a school that serves other kinds."""
    subsidised: defaultdict[str, int] = defaultdict(int)
    paid: defaultdict[str, int] = defaultdict(int)
    for row in filter(_is_reimbursed, rows):
        counts = {category: getattr(row, category) or 0 for category in CATEGORIES}
        if row.category:
            counts[row.category] = row.count or 0
        subsidised[row.till] += counts["free"] + counts["reduced"]
        paid[row.till] += counts["paid"]
    if not any(subsidised.values()):
        return []

    registers = []
    for register in paid:
        if register and paid[register] and not subsidised[register]:
            registers.append(register)
    return registers


def repeated_registers(rows: list[CountRow]) -> list[tuple[str, str]]:
    """Names the pairs of registers whose rows are all the same, over two or more days."""
    rows_by_register: defaultdict[str, set[tuple[object, ...]]] = defaultdict(set)
    for row in rows:
        meals = (row.free, row.reduced, row.paid, row.count, row.total)
        if row.till and any(meals) and _is_reimbursed(row):
            rows_by_register[row.till].add((row.day(), row.meal, row.category, *meals))

    first_register_with: dict[frozenset[object], str] = {}
    pairs = []
    for register, register_rows in rows_by_register.items():
        if _EVERY_REGISTER.fullmatch(values.squashed(register)):
            continue
        contents = frozenset(register_rows)
        days = {day for day, *_ in register_rows}
        if contents not in first_register_with:
            first_register_with[contents] = register
        elif len(days) > 1:
            pairs.append((first_register_with[contents], register))
    return pairs
