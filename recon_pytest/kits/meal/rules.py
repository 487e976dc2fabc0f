"""Counts the sheets, and derives each verdict from a count."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from decimal import ROUND_HALF_UP, Decimal

from recon_pytest import Amendment

from .amendments import Explained, SheetAmendment
from .grounds import VERDICTS
from .models import (
    CATEGORIES,
    LINES,
    TOTAL,
    Cite,
    Claim,
    ClaimLine,
    MealAnswer,
    MealRow,
    Sheet,
    line_id,
)

Rows = dict[tuple[date, str], MealRow]
"""By day and meal service."""


def count(
    claim: Claim, sheets: Sequence[Sheet], amendments: Sequence[Amendment] = ()
) -> list[MealAnswer]:
    rows = {(sheet.day, service): row for sheet in sheets for service, row in sheet.rows.items()}
    explained = set()
    for amendment in amendments:
        assert isinstance(amendment, SheetAmendment)
        row = rows[where := amendment.row(claim)]
        shifted = {c: row.counts[c] + shift for c, shift in amendment.shifts(row.counts).items()}
        rows[where] = replace(row, counts=row.counts | shifted)
        if isinstance(amendment, Explained):
            explained.add(where)
    answers = [LineCount(claim, line, rows).answer(explained) for line in claim.lines.values()]
    if of_the_whole := [*_unclaimed(claim, rows), *claim.findings]:
        answers[0].irregular += of_the_whole
        answers[0].finding += f" {' '.join(of_the_whole)}"
    return answers


def _rounded(figure: Decimal) -> int:
    return int(figure.quantize(Decimal(1), ROUND_HALF_UP))


def _unclaimed(claim: Claim, rows: Rows) -> list[str]:
    counted = {service for (_, service), row in rows.items() if any(row.counts.values())}
    keyed = (name for row in claim.tally.values() for name, meals in row.keyed.items() if meals)
    counted.update(name.partition("-")[0].lower() for name in keyed)
    lacking = sorted(counted - {LINES[line][0] for line in claim.lines})
    return [f"Meals were counted for {service}, which is not claimed." for service in lacking]


class LineCount:
    """One line of a claim, held against the sheets."""

    def __init__(self, claim: Claim, line: ClaimLine, rows: Rows) -> None:
        self.claim, self.line = claim, line
        self.service, self.category = LINES[line.id]
        self.by_totals = claim.claiming_percentage is not None
        self.column = TOTAL if self.by_totals else self.category
        every = {
            day: row for (day, service), row in sorted(rows.items()) if service == self.service
        }
        self.rows = {day: every[day] for day in claim.calendar if day in every}
        self.outside = [
            day for day, row in every.items() if day not in self.rows and row.counts[self.column]
        ]
        self.meals = {day: row.counts[self.column] for day, row in self.rows.items()}

    def counted(self) -> int:
        total, share = sum(self.meals.values()), self.claim.claiming_percentage
        if share is None:
            return total
        free = _rounded(total * share)
        return {"free": free, "paid": total - free}.get(self.category, 0)

    def _keyed(self, day: date) -> int | None:
        row = self.claim.tally.get(day)
        return row.keyed.get(line_id(self.service, self.column), 0) if row else None

    def missing(self) -> list[str]:
        """A service need not run on every serving day, as snacks often do not."""
        calendar, days = self.claim.calendar, self.line.days
        lacking = (day for day in calendar if day not in self.rows)
        dated = [str(day) for day in lacking if len(self.rows) < days or self._keyed(day)]
        return dated + [f"undated day {n + 1}" for n in range(min(days, 31) - len(calendar))]

    def _enrolled(self) -> list[int]:
        lines = (line for line in self.claim.lines.values() if LINES[line.id][0] == self.service)
        return [line.enrollment for line in lines if line.enrollment]

    def eligible(self) -> int:
        """Under Community Eligibility, the school's whole enrollment, given whole or in parts."""
        if not self.by_totals:
            return self.line.enrollment
        enrolled = self._enrolled()
        return max(enrolled) if len(set(enrolled)) == 1 else sum(enrolled)

    def _daily(self) -> Iterator[tuple[date, int, int]]:
        """Each day's meals, with the children who could have eaten them."""
        enrolled = self._enrolled()
        is_the_schools = len(enrolled) == len(CATEGORIES) and len(set(enrolled)) == 1
        for day, meals in self.meals.items():
            eligible = self.claim.eligible.get(f"{day}/{self.column}", self.eligible())
            yield day, meals, min(eligible, self.eligible())
            if is_the_schools and not self.by_totals:
                yield day, sum(self.rows[day].counts.values()), enrolled[0]

    def _attendance(self, explained: set[tuple[date, str]]) -> dict[str, list[str]]:
        found, factor = defaultdict(list), self.claim.factor or Decimal(1)
        for day, meals, eligible in self._daily():
            expected = _rounded(eligible * factor)
            if meals > eligible:
                found[f"More meals than the {eligible} eligible children on"].append(str(day))
            elif meals > expected and (day, self.service) not in explained:
                above = f"Above the attendance factor's {expected}, and not ruled `explained`, on"
                found[above].append(str(day))
        return found

    def _irregular(self) -> Iterator[str]:
        line, factor = self.line, self.claim.factor
        if self.outside:
            days = ", ".join(map(str, self.outside))
            yield f"Meals on {days} were not counted: that is no serving day of {self.claim.month}."
        empty = [str(day) for day, row in self.rows.items() if not any(row.counts.values())]
        served = len(self.rows) - len(empty)
        if served > line.days and (line.days or line.claimed):
            yield f"Meals were counted on {served} days, and {line.days} are claimed."
        if empty and served < line.days:
            yield f"{line.days} days are claimed, and no meals were served on {', '.join(empty)}."
        if not self.claim.sheets:
            yield "It has no daily counts, so only the monthly edit check was run."
            most = _rounded(self.eligible() * line.days * (factor or Decimal(1)))
            if factor and line.claimed > most:
                yield f"The attendance factor allows {most} meals in {line.days} days."

    def answer(self, explained: set[tuple[date, str]]) -> MealAnswer:
        cites = [
            Cite(date=str(day), quote=self.rows[day].text)
            for day, meals in self.meals.items()
            if self._keyed(day) not in (None, meals)
        ]
        answer = verdict(self.line, self.counted(), self.missing(), cites)
        attendance = self._attendance(explained)
        answer.over_attendance = sorted({day for days in attendance.values() for day in days})
        answer.irregular = list(self._irregular())
        remarks = [f"{what} {', '.join(days)}." for what, days in attendance.items()]
        answer.finding = " ".join([answer.finding, *remarks, *answer.irregular])
        return answer


def verdict(
    line: ClaimLine,
    counted: int,
    missing: list[str],
    cites: list[Cite],
    confidence: float | str | None = None,
) -> MealAnswer:
    decision = next(
        name for name, rule in VERDICTS.items() if rule.fits(line, counted, bool(missing))
    )
    finding = f"Claimed {line.claimed}, counted {counted}: {VERDICTS[decision].when}."
    if missing:
        dated = [day for day in missing if not day.startswith("undated")]
        undated = [f"{len(missing) - len(dated)} of the days that are claimed"] * (dated != missing)
        finding += f" No sheet for {', '.join([*dated, *undated])}."
    if cites:
        finding += f" The tally differs on {', '.join(cite.date for cite in cites)}."
    return MealAnswer(
        id=line.id,
        decision=decision,
        counted=counted,
        difference=line.claimed - counted,
        missing=missing,
        cites=cites,
        finding=finding,
        confidence=confidence,
    )


def recheck(claim: Claim, answers: Sequence[MealAnswer]) -> list[MealAnswer]:
    """Trusts a model's counts, missing days and quotes, and derives the rest as the rules do."""
    stated = [(a, a.counted) for a in answers if a.id in claim.lines and a.counted is not None]
    missing: dict[str, set[str]] = {}
    for answer, _ in stated:
        missing.setdefault(LINES[answer.id][0], set()).update(answer.missing)
    checked = []
    for answer, counted in stated:
        days = sorted(missing[LINES[answer.id][0]])
        derived = verdict(claim.lines[answer.id], counted, days, answer.cites, answer.confidence)
        checked.append(answer if _rests_on_a_note(claim, answer, derived) else derived)
    return checked


def _rests_on_a_note(claim: Claim, answer: MealAnswer, derived: MealAnswer) -> bool:
    """A note may correct the claim itself, which the printed figures then cannot overrule."""
    if derived.decision != "MATCHES" or all(note.place for note in claim.notes):
        return False
    difference = answer.difference or 0
    bears_out = {
        "EDIT-CHECK": True,
        "OVER-CLAIMED": difference > 0,
        "UNDER-CLAIMED": difference < 0,
    }
    return bears_out.get(answer.decision, False)


def decide(
    claim: Claim, amendments: Sequence[Amendment], allowance: Decimal | None
) -> list[MealAnswer]:
    return count(claim, claim.sheets, amendments)


def days_without_sheet(answers: Sequence[MealAnswer]) -> dict[str, object]:
    days = sorted({(day, LINES[answer.id][0]) for answer in answers for day in answer.missing})
    return {"days_without_sheet": [{"date": day, "meal": meal} for day, meal in days]}
