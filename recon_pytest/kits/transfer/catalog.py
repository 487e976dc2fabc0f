"""An evaluation's tables once its amendments are applied, and what they say of each course."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from decimal import ROUND_HALF_UP, Decimal
from typing import NamedTuple

from recon_pytest import Amendment

from .amendments import Articulation, CourseLevel, PriorCredit, UnitBasis
from .cells import gives_no_credit
from .matching import Goal
from .models import (
    AWARD,
    FROM_A_ROW,
    UNGRADED,
    Application,
    Equivalency,
    Evaluation,
    Record,
    Requirement,
)
from .terms import Term, term_or_day

INSUFFICIENT = "INSUFFICIENT_EVIDENCE"
HUNDREDTH = Decimal("0.01")
_ONE_COURSE = re.compile(r"(?!CAT-).*-\d[\d.]*(?!X)[A-Z]{0,2}")


class Verdict(NamedTuple):
    outcome: str
    """A ground, or a decision that has none."""
    finding: str


class Catalog:
    def __init__(
        self,
        evaluation: Evaluation,
        amendments: Sequence[Amendment],
        allowance: Decimal | None = None,
        cautious: bool = True,
    ) -> None:
        self.evaluation, self.cautious = evaluation, cautious
        self.allowance = (evaluation.allowance or 0) if allowance is None else allowance
        self.records: defaultdict[str, list[Record]] = defaultdict(list)
        self.rows: defaultdict[str, list[Equivalency]] = defaultdict(list)
        self.attempts: defaultdict[str, list[Application]] = defaultdict(list)
        for record in evaluation.records:
            self.records[record.reference].append(record)
        for row in evaluation.equivalencies:
            for course in row.courses:
                self.rows[course].append(row)
        for line in evaluation.applications:
            self.attempts[line.course].append(line)
        self.unsettled = {course: row.reason for course, row in evaluation.unsettled.items()}
        self.awarded = {record.reference for record in evaluation.records if record.type == AWARD}
        self.bases: dict[str, str] = {}
        self.levels: dict[str, str] = {}
        for amendment in sorted(amendments, key=lambda each: each.since() or date.min):
            self._amend(amendment)
        self.superseded: dict[str, list[Application]] = {}
        """For an earlier attempt's line, the lines of the latest attempt."""
        for course, lines in self.attempts.items():
            self._order_attempts(course, lines)

    def _amend(self, amendment: Amendment) -> None:
        match amendment:
            case PriorCredit(requirement=requirement):
                self.awarded.add(requirement)
            case Articulation(course=course, target=target):
                level = self.rows[course][0].level if self.rows[course] else "lower"
                self.rows[course] = [
                    Equivalency(courses=(course,), title="", target=target, level=level)
                ]
                self.unsettled.pop(course, None)
            case UnitBasis(course=course, basis=basis):
                self.bases[course] = basis
            case CourseLevel(course=course, level=level):
                self.levels[course] = level

    def term(self, line: Application) -> str:
        return next((record.term for record in self.records[line.id] if record.term), "")

    def _order_attempts(self, course: str, lines: list[Application]) -> None:
        if len({(self.term(line), line.grade) for line in lines}) == 1:
            return
        if graded := [line for line in lines if line.grade not in UNGRADED]:
            self.superseded |= {line.id: graded for line in lines if line not in graded}
            lines = graded
        with suppress(ValueError):
            starts = {line.id: _start_of(self.term(line)) for line in lines}
            latest = [line for line in lines if starts[line.id] == max(starts.values())]
            if len({line.grade for line in latest}) == 1:
                others = (line for line in self.attempts[course] if line not in latest)
                self.superseded |= {line.id: latest for line in others}
                return
        if len({line.grade for line in lines}) > 1:
            self.unsettled[course] = (
                "it has several grades, and its terms do not say which is the latest"
            )

    def units(self, line: Application) -> Decimal:
        units = line.units if line.earned is None else min(line.units, line.earned)
        if self.bases.get(line.course, line.basis) == "quarter":
            factor = self.evaluation.quarter_factor
            units = units * factor.numerator / factor.denominator
        return units.quantize(HUNDREDTH, ROUND_HALF_UP)

    def _is_from_a_table(self, line: Application) -> bool:
        return any(record.content == FROM_A_ROW for record in self.records[line.id])

    def twin(self, line: Application, others: Sequence[Application]) -> Application | None:
        """Another course that counts as the same receiving course, so that one earns no credit."""
        if not (self._is_from_a_table(line) and self.units(line)):
            return None
        own = self._receiving(line)
        for other in others if own else ():
            if other.course != line.course and self.units(other) and own & self._receiving(other):
                return other
        return None

    def _receiving(self, line: Application) -> set[str]:
        """The receiving courses that it stands for by itself, unless it may be something else."""
        rows = [row for row in self.rows[line.course] if len(row.courses) == 1]
        targets = {row.target for row in rows}
        return targets if all(map(_ONE_COURSE.fullmatch, targets)) else set()

    def granted(self, line: Application) -> Decimal:
        """The credit to post. A packet that was generated keeps the units of every course."""
        gives_nothing = all(gives_no_credit(row.target) for row in self.rows[line.course])
        if gives_nothing and self._is_from_a_table(line):
            return Decimal(0).quantize(HUNDREDTH)
        return self.units(line)

    def counts_as(self, row: Equivalency) -> frozenset[str]:
        """The receiving courses that it stands for. Electives such as `WRI 1XX` can be repeated."""
        same = (each for each in self.rows[row.courses[0]] if each.courses == row.courses)
        return frozenset(each.target for each in same if _ONE_COURSE.fullmatch(each.target))

    def goal(self, need: Requirement) -> Goal:
        """Any course that earned credit has more than a hundredth."""
        stands = self.evaluation.articulations_stand and not need.adds_up
        units = min(need.units, HUNDREDTH) if stands else need.units - self.allowance
        return Goal(units, need.together)

    def points(self, grade: str) -> Decimal | str:
        row = self.evaluation.grades.get(grade)
        return row.points if row else "n/a"

    def unfit(
        self, need: Requirement, row: Equivalency, lines: Sequence[Application]
    ) -> Verdict | None:
        """Why the level or the grades of one equivalency's courses do not suit a requirement."""
        if need.level == "upper" and any(
            self.levels.get(c, row.level) == "lower" for c in row.courses
        ):
            return Verdict(
                "LEVEL_TOO_LOW", f"it is granted as lower division, and {need.id} is upper"
            )
        for line in lines:
            for minimum in filter(None, (need.grade, row.grade)):
                if verdict := self._below(line, minimum, need, row):
                    return verdict
        return None

    def _below(
        self, line: Application, minimum: str, need: Requirement, row: Equivalency
    ) -> Verdict | None:
        points, least = self.points(line.grade), self.points(minimum)
        if points == "pass":
            if need.takes_pass and minimum == need.grade:
                return None
            asking = (
                need.id if minimum == need.grade else f"its equivalency, which asks for {minimum},"
            )
            return Verdict("GRADE_BELOW_MINIMUM", f"{asking} does not take a pass grade")
        if isinstance(points, str) or isinstance(least, str):
            unknown = line.grade if isinstance(points, str) else minimum
            finding = f"grade {unknown or 'blank'} in {line.course} has no points on the scale"
            return Verdict(INSUFFICIENT, finding) if self.cautious else None
        if points >= least:
            return None
        both = f" ({need.id} asks for {need.grade}, and its equivalency for {row.grade})" * bool(
            row.grade
        )
        return Verdict(
            "GRADE_BELOW_MINIMUM", f"grade {line.grade} in {line.course} is below {minimum}{both}"
        )

    def doubt(self, lines: Sequence[Application]) -> Verdict | None:
        """What the records, or an unsettled table, hold against these courses."""
        for line in lines if self.cautious else ():
            if line.course in self.unsettled:
                return Verdict(INSUFFICIENT, self.unsettled[line.course])
            for record in self.records[line.id]:
                for field in ("units", "grade", "course"):
                    recorded, applied = getattr(record, field), getattr(line, field)
                    if recorded not in (None, applied):
                        finding = (
                            f"{record} gives its {field} as {recorded or 'blank'}, not {applied}"
                        )
                        return Verdict(INSUFFICIENT, finding)
        return None


def _start_of(text: str) -> tuple[int, ...]:
    start = term_or_day(text)
    return (
        (start.year, *start.months)
        if isinstance(start, Term)
        else (start.year, start.month, start.month)
    )
