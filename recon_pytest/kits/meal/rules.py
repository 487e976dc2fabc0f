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

Meal = tuple[date, str]
"""A day and a meal service."""
_UNDATED = "undated"
"""How a missing day's name starts, if only the number of such days is known."""


def decide(
    claim: Claim, amendments: Sequence[Amendment], allowance: Decimal | None
) -> list[MealAnswer]:
    """Answers each line of a claim. Meals are counted exactly, so no allowance applies."""
    return count(claim, claim.sheets, amendments)


def count(
    claim: Claim, sheets: Sequence[Sheet], amendments: Sequence[Amendment] = ()
) -> list[MealAnswer]:
    """Answers each line of a claim from these sheets, once the amendments are applied to them."""
    rows: dict[Meal, MealRow] = {}
    for sheet in sheets:
        for service, row in sheet.rows.items():
            rows[sheet.day, service] = row

    explained: set[Meal] = set()
    for amendment in amendments:
        assert isinstance(amendment, SheetAmendment)
        meal = amendment.row(claim)
        rows[meal] = _amended(rows[meal], amendment)
        if isinstance(amendment, Explained):
            explained.add(meal)

    answers = [LineCount(claim, line, rows).answer(explained) for line in claim.lines.values()]
    # A finding about the whole claim has no line of its own, so the first line carries it.
    claim_findings = _unclaimed_services(claim, rows) + claim.findings
    if claim_findings:
        answers[0].irregular += claim_findings
        answers[0].finding += f" {' '.join(claim_findings)}"
    return answers


def _amended(row: MealRow, amendment: SheetAmendment) -> MealRow:
    counts = dict(row.counts)
    for category, shift in amendment.shifts(row.counts).items():
        counts[category] += shift
    return replace(row, counts=counts)


def _unclaimed_services(claim: Claim, rows: dict[Meal, MealRow]) -> list[str]:
    """Reports each service that has meals on a sheet or in the tally, and no line in the claim."""
    served = set()
    for (_, service), row in rows.items():
        if row.has_meals:
            served.add(service)
    for tally in claim.tally.values():
        for name, meals in tally.keyed.items():
            if meals:
                service, _, _ = name.partition("-")
                served.add(service.lower())
    claimed = {line.service for line in claim.lines.values()}
    unclaimed = sorted(served - claimed)
    return [f"Meals were counted for {service}, which is not claimed." for service in unclaimed]


def _rounded(meals: Decimal) -> int:
    return int(meals.quantize(Decimal(1), ROUND_HALF_UP))


class LineCount:
    """Compares one line of a claim with the count sheets."""

    def __init__(self, claim: Claim, line: ClaimLine, rows: dict[Meal, MealRow]) -> None:
        self.claim = claim
        self.line = line
        self.by_totals = claim.claiming_percentage is not None
        """Whether the school claims by a percentage, so that its sheets give only totals."""
        self.column = TOTAL if self.by_totals else line.category
        """The count to read from each row."""
        self.tally_column = line_id(line.service, self.column)

        line_service = line.service
        rows_by_day = {}
        for (day, service), row in rows.items():
            if service == line_service:
                rows_by_day[day] = row
        self.rows = {day: rows_by_day[day] for day in claim.calendar if day in rows_by_day}
        """The service's row on each serving day that has one."""
        self.meals = {day: row.counts[self.column] for day, row in self.rows.items()}

        self.other_days = []
        """The days on which the line has meals, although they are not serving days."""
        for day in sorted(rows_by_day):
            if day not in self.rows and rows_by_day[day].counts[self.column]:
                self.other_days.append(day)

    def answer(self, explained: set[Meal]) -> MealAnswer:
        """Answers the line. `explained` has the meals whose high attendance a note explains."""
        answer = verdict(self.line, self._counted(), self._missing_days(), self._cites())
        sentences = [answer.finding]
        high_days = set()
        for remark, days in self._high_attendance(explained).items():
            sentences.append(f"{remark} {', '.join(days)}.")
            high_days.update(days)
        answer.over_attendance = sorted(high_days)
        answer.irregular = list(self._irregularities())
        answer.finding = " ".join(sentences + answer.irregular)
        return answer

    def _counted(self) -> int:
        total = sum(self.meals.values())
        if self.claim.claiming_percentage is None:
            return total
        # Under Community Eligibility, a fixed share of all meals is free, and the rest are paid.
        free = _rounded(total * self.claim.claiming_percentage)
        if self.line.category == "free":
            return free
        if self.line.category == "paid":
            return total - free
        return 0

    def _keyed(self, day: date) -> int | None:
        """Gives the meals that the tally has for the line, or None if the tally lacks the day."""
        tally = self.claim.tally.get(day)
        if tally is None:
            return None
        return tally.keyed.get(self.tally_column, 0)

    def _cites(self) -> list[Cite]:
        """Cites each day on which the sheet and the tally differ."""
        cites = []
        for day, meals in self.meals.items():
            keyed = self._keyed(day)
            if keyed is not None and keyed != meals:
                cites.append(Cite(date=str(day), quote=self.rows[day].text))
        return cites

    def _missing_days(self) -> list[str]:
        """Names the days that should have a sheet for the service, and have none."""
        # A service need not run on every serving day, as snacks often do not. So a day is missing
        # only if more days are claimed than have sheets, or if the tally has meals for it.
        has_too_few_sheets = len(self.rows) < self.line.days
        missing = []
        for day in self.claim.calendar:
            if day not in self.rows and (has_too_few_sheets or self._keyed(day)):
                missing.append(str(day))

        # Claimed days that the calendar lacks have no known date. No month has more than 31.
        days_beyond_calendar = min(self.line.days, 31) - len(self.claim.calendar)
        for number in range(1, days_beyond_calendar + 1):
            missing.append(f"{_UNDATED} day {number}")
        return missing

    def _enrollments(self) -> list[int]:
        """Gives the enrollments on all the lines of this meal service, leaving out zeros."""
        service = self.line.service
        enrollments = []
        for line in self.claim.lines.values():
            if line.service == service and line.enrollment:
                enrollments.append(line.enrollment)
        return enrollments

    def _eligible(self) -> int:
        """Gives the number of children who could have eaten the meals that are counted."""
        if not self.by_totals:
            return self.line.enrollment
        # Every child of the school is eligible. A claim either repeats the school's enrollment on
        # each line, or splits it among the lines.
        enrollments = self._enrollments()
        if len(set(enrollments)) == 1:
            return enrollments[0]
        return sum(enrollments)

    def _meals_and_children(self) -> Iterator[tuple[date, int, int]]:
        """Gives each day, with its meals and the number of children who could have eaten them.

        If the enrollment is the whole school's, each day comes a second time, with the meals of all
        categories together.
        """
        eligible = self._eligible()
        enrollments = self._enrollments()
        # The same number in every category is the whole school, which limits all meals together.
        is_whole_school = len(enrollments) == len(CATEGORIES) and len(set(enrollments)) == 1
        for day, meals in self.meals.items():
            eligible_that_day = self.claim.eligible.get(f"{day}/{self.column}", eligible)
            yield day, meals, min(eligible_that_day, eligible)
            if is_whole_school and not self.by_totals:
                yield day, self.rows[day].total, enrollments[0]

    def _high_attendance(self, explained: set[Meal]) -> dict[str, list[str]]:
        """Gives the days with too many meals, grouped by the remark that will introduce them."""
        factor = self.claim.factor or Decimal(1)
        days_by_remark = defaultdict(list)
        for day, meals, children in self._meals_and_children():
            expected = _rounded(children * factor)
            if meals > children:
                remark = f"More meals than the {children} eligible children on"
            elif meals > expected and (day, self.line.service) not in explained:
                remark = f"Above the attendance factor's {expected}, with no reason accepted, on"
            else:
                continue
            days_by_remark[remark].append(str(day))
        return days_by_remark

    def _irregularities(self) -> Iterator[str]:
        """Gives the other findings that send the claim to review, whatever the verdict."""
        line = self.line
        if self.other_days:
            days = ", ".join(map(str, self.other_days))
            yield f"Meals on {days} were not counted: that is no serving day of {self.claim.month}."

        empty_days = [str(day) for day, row in self.rows.items() if not row.has_meals]
        days_served = len(self.rows) - len(empty_days)
        is_claimed = line.days or line.claimed
        if is_claimed and days_served > line.days:
            yield f"Meals were counted on {days_served} days, and {line.days} are claimed."
        if empty_days and days_served < line.days:
            days = ", ".join(empty_days)
            yield f"{line.days} days are claimed, and no meals were served on {days}."

        if not self.claim.sheets:
            yield "It has no daily counts, so only the monthly edit check was run."
            yield from self._monthly_attendance()

    def _monthly_attendance(self) -> Iterator[str]:
        if not self.claim.factor:
            return
        days = self.line.days
        allowed = _rounded(self._eligible() * days * self.claim.factor)
        if self.line.claimed > allowed:
            yield f"The attendance factor allows {allowed} meals in {days} days."


def verdict(
    line: ClaimLine,
    counted: int,
    missing: list[str],
    cites: list[Cite],
    confidence: float | str | None = None,
) -> MealAnswer:
    """Answers a line, given the meals that were counted and the days that are missing or cited."""
    decision = _decision(line, counted, lacks_a_sheet=bool(missing))
    finding = f"Claimed {line.claimed}, counted {counted}: {VERDICTS[decision].when}."
    if missing:
        finding += f" No sheet for {_in_words(missing)}."
    if cites:
        cited_days = ", ".join(cite.date for cite in cites)
        finding += f" The tally differs on {cited_days}."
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


def _decision(line: ClaimLine, counted: int, *, lacks_a_sheet: bool) -> str:
    """Names the first verdict that fits a line. The last of them fits any line."""
    return next(name for name, rule in VERDICTS.items() if rule.fits(line, counted, lacks_a_sheet))


def _in_words(missing: list[str]) -> str:
    """Lists the missing days that have dates, and then says how many others there are."""
    parts = [day for day in missing if not day.startswith(_UNDATED)]
    undated = len(missing) - len(parts)
    if undated:
        parts.append(f"{undated} of the days that are claimed")
    return ", ".join(parts)


def recheck(claim: Claim, answers: Sequence[MealAnswer]) -> list[MealAnswer]:
    """Trusts a model's counts, missing days and quotes, and derives the rest as the rules do.

    The model's own answer is kept only where it holds a line that a site note may have corrected.
    """
    # One row of a sheet counts all three categories of a meal service. So a day that is missing
    # for one line is missing for every line of the same service.
    missing_by_service: defaultdict[str, set[str]] = defaultdict(set)
    answers_with_counts = []
    for answer in answers:
        if answer.id in claim.lines and answer.counted is not None:
            service = claim.lines[answer.id].service
            missing_by_service[service].update(answer.missing)
            answers_with_counts.append((answer, answer.counted))

    final_answers = []
    for answer, counted in answers_with_counts:
        line = claim.lines[answer.id]
        missing = sorted(missing_by_service[line.service])
        derived = verdict(line, counted, missing, answer.cites, answer.confidence)
        if derived.decision == "MATCHES" and _may_rest_on_a_site_note(claim, answer):
            final_answers.append(answer)
        else:
            final_answers.append(derived)
    return final_answers


def _may_rest_on_a_site_note(claim: Claim, answer: MealAnswer) -> bool:
    """Whether a model may have held a line because a site note corrects the claim itself.

    The printed numbers lack that correction, so they must not clear the line. An over-claim or an
    under-claim counts only if the answer's own `difference` has the matching sign.
    """
    has_site_note = any(not note.place for note in claim.notes)
    if not has_site_note:
        return False
    difference = answer.difference or 0
    if answer.decision == "OVER-CLAIMED":
        return difference > 0
    if answer.decision == "UNDER-CLAIMED":
        return difference < 0
    return answer.decision == "EDIT-CHECK"


def days_without_sheet(answers: Sequence[MealAnswer]) -> dict[str, object]:
    """Sums up a review by listing each day and meal service that has no sheet."""
    meals = set()
    for answer in answers:
        for day in answer.missing:
            service, _ = LINES[answer.id]
            meals.add((day, service))
    rows = [{"date": day, "meal": service} for day, service in sorted(meals)]
    return {"days_without_sheet": rows}
