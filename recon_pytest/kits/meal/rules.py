"""Counts the sheets, and derives each verdict from a count."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from decimal import Decimal
from typing import Any

from ...core.amendments import Amendment
from .amendments import SheetAmendment
from .grounds import VERDICTS
from .models import LINES, Cite, Claim, ClaimLine, MealAnswer, MealRow, Sheet


def count(
    claim: Claim, sheets: Sequence[Sheet], amendments: Sequence[Amendment] = ()
) -> list[MealAnswer]:
    rows = {(sheet.day, service): row for sheet in sheets for service, row in sheet.rows.items()}
    for amendment in amendments:
        assert isinstance(amendment, SheetAmendment)
        where = amendment.row(claim)
        row = rows[where]
        shifted = {c: row.counts[c] + shift for c, shift in amendment.shifts(row.counts).items()}
        rows[where] = replace(row, counts=row.counts | shifted)
    return [_count_line(claim, line, rows) for line in claim.lines.values()]


def _count_line(claim: Claim, line: ClaimLine, rows: dict[tuple[date, str], MealRow]) -> MealAnswer:
    service, category = LINES[line.id]
    served = {
        day: row.counts[category] for day in claim.calendar if (row := rows.get((day, service)))
    }
    missing = [str(day) for day in claim.calendar if day not in served]
    missing += [f"undated day {n + 1}" for n in range(min(line.days, 31) - len(claim.calendar))]
    cites = [
        Cite(date=str(day), quote=rows[day, service].text)
        for day, meals in served.items()
        if day in claim.tally and claim.tally[day].keyed[line.id] != meals
    ]
    remarks = {
        "Above enrollment on": [
            str(day) for day, meals in served.items() if meals > line.enrollment
        ],
        "Not a serving day, so not counted:": [
            str(d) for d, s in rows if s == service and d not in served
        ],
    }
    ceiling = claim.attendance_factor and claim.attendance_factor * line.enrollment
    over = (
        [str(day) for day, meals in served.items() if meals > ceiling]
        if ceiling is not None
        else []
    )
    remarks["Above the attendance factor, which calls for an explanation, on"] = over
    remark = "".join(f" {what} {', '.join(days)}." for what, days in remarks.items() if days)
    return verdict(line, sum(served.values()), missing, cites, remark, over_attendance=over)


def verdict(
    line: ClaimLine,
    counted: int,
    missing: list[str],
    cites: list[Cite],
    remark: str = "",
    **kept: Any,
) -> MealAnswer:
    decision = next(
        name for name, rule in VERDICTS.items() if rule.fits(line, counted, bool(missing))
    )
    finding = f"Claimed {line.claimed}, counted {counted}: {VERDICTS[decision].when}."
    if missing:
        finding += f" No sheet for {', '.join(missing)}."
    if cites:
        finding += f" The tally differs on {', '.join(cite.date for cite in cites)}."
    return MealAnswer(
        id=line.id,
        decision=decision,
        counted=counted,
        difference=line.claimed - counted,
        missing=missing,
        cites=cites,
        finding=finding + remark,
        **kept,
    )


def recheck(claim: Claim, answers: Sequence[MealAnswer]) -> list[MealAnswer]:
    """Trusts a model's counts, missing days and quotes, and derives the rest as the rules do."""
    stated = [(a, a.counted) for a in answers if a.id in claim.lines and a.counted is not None]
    missing: dict[str, set[str]] = {}
    for answer, _ in stated:
        missing.setdefault(LINES[answer.id][0], set()).update(answer.missing)
    return [
        verdict(
            claim.lines[a.id],
            counted,
            sorted(missing[LINES[a.id][0]]),
            a.cites,
            confidence=a.confidence,
        )
        for a, counted in stated
    ]


def decide(
    claim: Claim, amendments: Sequence[Amendment], allowance: Decimal | None
) -> list[MealAnswer]:
    return count(claim, claim.sheets, amendments)


def days_without_sheet(answers: Sequence[MealAnswer]) -> dict[str, Any]:
    days = sorted({(day, LINES[answer.id][0]) for answer in answers for day in answer.missing})
    return {"days_without_sheet": [{"date": day, "meal": meal} for day, meal in days]}
