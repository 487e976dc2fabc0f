"""An evaluation's tables once its amendments are applied, and what they say of each course."""

import re
from collections import defaultdict
from collections.abc import Sequence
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
"""Matches a target that is a single course, such as `MAT-21A`. It does not match a category, such
as `CAT-ARTS`, or an elective, such as `WRI-1XX`."""


class Objection(NamedTuple):
    """Why a line does not satisfy a requirement."""

    outcome: str
    """A ground such as UNITS_SHORT, or else the decision INSUFFICIENT_EVIDENCE or LEFT_OVER."""
    finding: str


class Catalog:
    """Looks up what is known about the courses of one evaluation.

    A catalog that is not `cautious` overlooks whatever would send a course to a person.
    """

    def __init__(
        self,
        evaluation: Evaluation,
        amendments: Sequence[Amendment],
        allowance: Decimal | None = None,
        cautious: bool = True,
    ) -> None:
        self.evaluation = evaluation
        self.cautious = cautious
        if allowance is None:
            allowance = evaluation.allowance or Decimal(0)
        self.allowance = allowance

        self.records: defaultdict[str, list[Record]] = defaultdict(list)
        """The records that refer to each line or requirement."""
        self.awarded: set[str] = set()
        """The requirements that prior credit already satisfies."""
        for record in evaluation.records:
            self.records[record.reference].append(record)
            if record.type == AWARD:
                self.awarded.add(record.reference)

        self.equivalencies: defaultdict[str, list[Equivalency]] = defaultdict(list)
        """The equivalencies that each sending course is part of."""
        for equivalency in evaluation.equivalencies:
            for course in equivalency.courses:
                self.equivalencies[course].append(equivalency)
        self.unsettled = {course: row.reason for course, row in evaluation.unsettled.items()}
        """For each course that a person must decide, the reason."""

        self._amended_bases: dict[str, str] = {}
        self._amended_levels: dict[str, str] = {}
        for amendment in sorted(amendments, key=_effective_day):
            self._amend(amendment)

        self.superseded: dict[str, list[Application]] = {}
        """Maps the id of an earlier attempt's line to the lines of the latest attempt."""
        lines_by_course = defaultdict(list)
        for line in evaluation.applications:
            lines_by_course[line.course].append(line)
        for course, lines in lines_by_course.items():
            self._order_attempts(course, lines)

    def _amend(self, amendment: Amendment) -> None:
        match amendment:
            case PriorCredit(requirement=requirement):
                self.awarded.add(requirement)
            case Articulation(course=course, target=target):
                self._articulate(course, target)
            case UnitBasis(course=course, basis=basis):
                self._amended_bases[course] = basis
            case CourseLevel(course=course, level=level):
                self._amended_levels[course] = level

    def _articulate(self, course: str, target: str) -> None:
        """Replaces a course's equivalencies with a new one, which keeps their level."""
        equivalency = Equivalency(courses=(course,), title="", target=target)
        replaced = self.equivalencies[course]
        if replaced:
            equivalency.level = replaced[0].level
        self.equivalencies[course] = [equivalency]
        self.unsettled.pop(course, None)

    # Repeated courses

    def term(self, line: Application) -> str:
        """Gives the term in which a line's course was taken, which is empty if no record says."""
        for record in self.records[line.id]:
            if record.term:
                return record.term
        return ""

    def _order_attempts(self, course: str, lines: list[Application]) -> None:
        """Marks all but the latest attempt at a course as superseded.

        If the attempts have different grades and the latest is unknown, a person must decide.
        """
        attempts = {(self.term(line), line.grade) for line in lines}
        if len(attempts) == 1:
            return  # one attempt, which may be proposed for several requirements

        # A withdrawal or an audit never replaces a grade.
        graded = [line for line in lines if line.grade not in UNGRADED]
        lines_that_count = graded or lines
        latest = self._latest(lines_that_count)
        if latest and _have_one_grade(latest):
            lines_that_count = latest
        elif not _have_one_grade(lines_that_count):
            reason = "it has several grades, and its terms do not say which is the latest"
            self.unsettled[course] = reason
        for line in lines:
            if line not in lines_that_count:
                self.superseded[line.id] = lines_that_count

    def _latest(self, lines: list[Application]) -> list[Application]:
        """Gives the lines of the latest term, or no lines if any term cannot be read."""
        try:
            starts = {line.id: _start_of(self.term(line)) for line in lines}
        except ValueError:
            return []
        last_start = max(starts.values())
        return [line for line in lines if starts[line.id] == last_start]

    # Units

    def units(self, line: Application) -> Decimal:
        """Gives the semester units that a line earned, to two places."""
        units = line.units
        if line.earned is not None:
            units = min(units, line.earned)
        basis = self._amended_bases.get(line.course, line.basis)
        if basis == "quarter":
            factor = self.evaluation.quarter_factor
            units = units * factor.numerator / factor.denominator
        return units.quantize(HUNDREDTH, ROUND_HALF_UP)

    def granted(self, line: Application) -> Decimal:
        """Gives the credit to post for a line.

        A course from a user's table gets none if no equivalency gives it credit. In a packet that
        did not come from tables, every course keeps its units.
        """
        equivalencies = self.equivalencies[line.course]
        with_credit = [row for row in equivalencies if not gives_no_credit(row.target)]
        if not with_credit and self._is_from_a_table(line):
            return Decimal("0.00")
        return self.units(line)

    def _is_from_a_table(self, line: Application) -> bool:
        return any(record.content == FROM_A_ROW for record in self.records[line.id])

    def goal(self, requirement: Requirement) -> Goal:
        """Gives the units and the targets that courses must reach to meet a requirement."""
        if self.evaluation.articulations_stand and not requirement.pools_units:
            # Any course that earned credit at all has at least a hundredth of a unit.
            units = min(requirement.units, HUNDREDTH)
        else:
            units = requirement.units - self.allowance
        return Goal(units, requirement.needed_together)

    # Receiving courses

    def counts_as(self, equivalency: Equivalency) -> frozenset[str]:
        """Gives the receiving courses that an equivalency's courses stand for.

        Categories and electives are left out, since they can be earned more than once.
        """
        targets = set()
        for other in self.equivalencies[equivalency.courses[0]]:
            if other.courses == equivalency.courses and _ONE_COURSE.fullmatch(other.target):
                targets.add(other.target)
        return frozenset(targets)

    def twin(self, line: Application, others: Sequence[Application]) -> Application | None:
        """Finds another line whose course counts as the same receiving course as this line's.

        Only one of the two can earn credit.
        """
        if not self._is_from_a_table(line) or not self.units(line):
            return None
        receiving = self._receiving_courses(line)
        if not receiving:
            return None
        for other in others:
            if other.course == line.course or not self.units(other):
                continue
            if receiving & self._receiving_courses(other):
                return other
        return None

    def _receiving_courses(self, line: Application) -> set[str]:
        """Gives the receiving courses that a line's course counts as, outside any sequence.

        The result is empty if the course also counts as a category or an elective, since those can
        be earned more than once.
        """
        targets = {row.target for row in self.equivalencies[line.course] if not row.is_sequence}
        if all(map(_ONE_COURSE.fullmatch, targets)):
            return targets
        return set()

    # Levels, grades and records

    def points(self, grade: str) -> Decimal | str:
        """Gives a grade's points on the packet's scale, or else `pass` or `n/a`."""
        if grade not in self.evaluation.grades:
            return "n/a"
        return self.evaluation.grades[grade].points

    def why_unfit(
        self, requirement: Requirement, equivalency: Equivalency, lines: Sequence[Application]
    ) -> Objection | None:
        """Says why the lines' level or grades are too low for a requirement, if they are."""
        if requirement.level == "upper":
            for course in equivalency.courses:
                if self._amended_levels.get(course, equivalency.level) == "lower":
                    finding = f"it is granted as lower division, and {requirement.id} is upper"
                    return Objection("LEVEL_TOO_LOW", finding)
        for line in lines:
            for minimum in (requirement.grade, equivalency.grade):
                if not minimum:
                    continue
                objection = self._below_minimum(line, minimum, requirement, equivalency)
                if objection:
                    return objection
        return None

    def _below_minimum(
        self, line: Application, minimum: str, requirement: Requirement, equivalency: Equivalency
    ) -> Objection | None:
        points = self.points(line.grade)
        least_points = self.points(minimum)
        if points == "pass":
            return _pass_refused(minimum, requirement)
        if isinstance(points, str):
            return self._off_the_scale(line.grade, line.course)
        if isinstance(least_points, str):
            return self._off_the_scale(minimum, line.course)
        if points >= least_points:
            return None
        finding = f"grade {line.grade} in {line.course} is below {minimum}"
        if equivalency.grade:
            finding += (
                f" ({requirement.id} asks for {requirement.grade}, "
                f"and its equivalency for {equivalency.grade})"
            )
        return Objection("GRADE_BELOW_MINIMUM", finding)

    def _off_the_scale(self, grade: str, course: str) -> Objection | None:
        if not self.cautious:
            return None
        finding = f"grade {grade or 'blank'} in {course} has no points on the scale"
        return Objection(INSUFFICIENT, finding)

    def doubt(self, lines: Sequence[Application]) -> Objection | None:
        """Says why a person must decide these lines: one is unsettled, or a record differs."""
        if not self.cautious:
            return None
        for line in lines:
            if line.course in self.unsettled:
                return Objection(INSUFFICIENT, self.unsettled[line.course])
            for record in self.records[line.id]:
                difference = _difference(record, line)
                if difference:
                    return Objection(INSUFFICIENT, difference)
        return None


def _effective_day(amendment: Amendment) -> date:
    return amendment.since() or date.min


def _have_one_grade(lines: list[Application]) -> bool:
    return len({line.grade for line in lines}) == 1


def _start_of(text: str) -> tuple[int, int, int]:
    """Gives a term or a day as its year, first month and last month, so that they can be sorted."""
    start = term_or_day(text)
    if isinstance(start, Term):
        return start.year, start.first_month, start.last_month
    return start.year, start.month, start.month


def _pass_refused(minimum: str, requirement: Requirement) -> Objection | None:
    """Says why a grade of pass does not reach a minimum, or gives None if it does."""
    is_set_by_equivalency = minimum != requirement.grade
    if is_set_by_equivalency:
        finding = f"its equivalency, which asks for {minimum}, does not take a pass grade"
    elif not requirement.takes_pass:
        finding = f"{requirement.id} does not take a pass grade"
    else:
        return None
    return Objection("GRADE_BELOW_MINIMUM", finding)


def _difference(record: Record, line: Application) -> str | None:
    """Says how a record contradicts the line that it refers to, if it does."""
    for field in ("units", "grade", "course"):
        recorded = getattr(record, field)
        applied = getattr(line, field)
        if recorded is not None and recorded != applied:
            return f"{record} gives its {field} as {recorded or 'blank'}, not {applied}"
    return None
