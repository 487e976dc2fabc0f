"""The transfer rules. They never look at a course's title."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from decimal import ROUND_HALF_UP, Decimal

from ...core.amendments import Amendment
from .amendments import Articulation, CourseLevel, PriorCredit, UnitBasis
from .grounds import GROUNDS, OWN_RULE
from .models import (
    AWARD,
    TRANSCRIPT,
    Application,
    Equivalency,
    Evaluation,
    Record,
    Requirement,
    TransferAnswer,
)

INSUFFICIENT = "INSUFFICIENT_EVIDENCE"
HUNDREDTH = Decimal("0.01")
Verdict = tuple[str, str]
"""A ground or INSUFFICIENT, with its finding."""


class Evaluator:
    """Decides applications in order, remembering what earlier ones have satisfied."""

    def __init__(
        self,
        evaluation: Evaluation,
        amendments: Sequence[Amendment],
        allowance: Decimal | None,
        cautious: bool,
    ) -> None:
        self.evaluation, self.cautious = evaluation, cautious
        self.allowance = (evaluation.allowance or 0) if allowance is None else allowance
        self.records: defaultdict[str, list[Record]] = defaultdict(list)
        self.rows: defaultdict[str, list[Equivalency]] = defaultdict(list)
        for record in evaluation.records:
            self.records[record.reference].append(record)
        for row in evaluation.equivalencies:
            for course in row.courses:
                self.rows[course].append(row)
        self.proposed = {(a.course, a.requirement): a for a in reversed(evaluation.applications)}
        self.awarded = {record.reference for record in evaluation.records if record.type == AWARD}
        self.bases: dict[str, str] = {}
        self.levels: dict[str, str] = {}
        for amendment in sorted(amendments, key=lambda each: each.since() or date.min):
            self._amend(amendment)
        self.satisfied_by: dict[str, list[str]] = {}
        self.spent_on: dict[str, str] = {}

    def _amend(self, amendment: Amendment) -> None:
        match amendment:
            case PriorCredit(requirement=requirement):
                self.awarded.add(requirement)
            case Articulation(course=course, target=target):
                level = self.rows[course][0].level if self.rows[course] else "lower"
                self.rows[course] = [
                    Equivalency(courses=(course,), title="", target=target, level=level)
                ]
            case UnitBasis(course=course, basis=basis):
                self.bases[course] = basis
            case CourseLevel(course=course, level=level):
                self.levels[course] = level

    def units(self, line: Application) -> Decimal:
        units, factor = line.units, self.evaluation.quarter_factor
        if self.bases.get(line.course, line.basis) == "quarter":
            units = units * factor.numerator / factor.denominator
        return units.quantize(HUNDREDTH, ROUND_HALF_UP)

    def points(self, grade: str) -> Decimal | str:
        row = self.evaluation.grades.get(grade)
        return row.points if row else "n/a"

    def contradiction(self, line: Application) -> str | None:
        for record in self.records[line.id]:
            for field in ("units", "grade", "course"):
                if (recorded := getattr(record, field)) not in (None, getattr(line, field)):
                    return (
                        f"{record.id} gives its {field} as {recorded or 'blank'}, not "
                        f"{getattr(line, field)}"
                    )
        return None

    def _duplicate(self, line: Application) -> str | None:
        if line.requirement in self.awarded:
            return f"prior credit already satisfies {line.requirement}"
        if line.id not in (earlier := self.satisfied_by.get(line.requirement, [line.id])):
            return f"{earlier[0]} already satisfies {line.requirement}"
        if self.spent_on.get(line.course, line.requirement) != line.requirement:
            return f"it already satisfied {self.spent_on[line.course]}"
        return None

    def _shortcoming(
        self, need: Requirement, row: Equivalency, together: list[Application]
    ) -> Verdict | None:
        """Why the courses of one equivalency do not meet the requirement."""
        if need.level == "upper" and any(
            self.levels.get(c, row.level) == "lower" for c in row.courses
        ):
            return "LEVEL_TOO_LOW", f"it is granted as lower division, and {need.id} is upper"
        least = self.points(need.grade)
        for line in together:
            points = self.points(line.grade)
            if points == "pass" and need.takes_pass:
                continue
            if points == "pass":
                return "GRADE_BELOW_MINIMUM", f"{need.id} does not take a pass grade"
            if isinstance(points, str) or isinstance(least, str):
                if self.cautious:
                    unknown = line.grade if isinstance(points, str) else need.grade
                    return INSUFFICIENT, f"grade {unknown or 'blank'} has no points on the scale"
            elif points < least:
                return (
                    "GRADE_BELOW_MINIMUM",
                    f"grade {line.grade} in {line.course} is below {need.grade}",
                )
        units = sum(self.units(line) for line in together)
        if need.units - units > self.allowance:
            return "UNITS_SHORT", f"{units} units are short of {need.units}"
        for line in together if self.cautious else ():
            if contradiction := self.contradiction(line):
                return INSUFFICIENT, contradiction
        return None

    def verdict(self, line: Application) -> Verdict | None:
        """None if the line satisfies its requirement, which is then remembered."""
        if not (need := self.evaluation.requirements.get(line.requirement)):
            return INSUFFICIENT, f"the catalog has no requirement {line.requirement}"
        if need.residency:
            return "RESIDENCY_REQUIRED", f"{need.id} must be taken in residence"
        if duplicate := self._duplicate(line):
            return "DUPLICATE_CREDIT", duplicate
        if not (rows := self.rows[line.course]):
            return INSUFFICIENT, "it is not in the equivalency table"
        targets = " or ".join(dict.fromkeys(row.target for row in rows))
        verdict: Verdict | None = (
            "NO_ARTICULATION",
            f"it articulates to {targets}, not {need.target}",
        )
        complete = False
        for row in (row for row in rows if row.target == need.target):
            others = [course for course in row.courses if course != line.course]
            lacking = [
                course
                for course in others
                if (course, need.id) not in self.proposed
                or self.spent_on.get(course, need.id) != need.id
            ]
            if lacking and not complete:
                verdict = (
                    "NO_ARTICULATION",
                    f"it articulates only together with {' and '.join(lacking)}",
                )
            elif not lacking:
                complete, together = (
                    True,
                    [line, *(self.proposed[course, need.id] for course in others)],
                )
                if not (verdict := self._shortcoming(need, row, together)):
                    self.satisfied_by.setdefault(need.id, [part.id for part in together])
                    self.spent_on.update(dict.fromkeys(row.courses, need.id))
                    break
        return verdict

    def answer(self, line: Application) -> TransferAnswer:
        ground, finding = self.verdict(line) or (
            None,
            f"grade {line.grade} meets {line.requirement}",
        )
        if self.points(line.grade) == 0:
            finding += ". It was failed, so it earned no credit at all"
        stated = {
            "id": line.id,
            "applied_units": self.units(line),
            "finding": f"{line.course}: {finding}.",
        }
        if ground not in GROUNDS:
            return TransferAnswer(
                decision=INSUFFICIENT if ground and self.cautious else "SATISFIES", **stated
            )
        reference, kind = (
            (line.requirement, AWARD) if ground == "DUPLICATE_CREDIT" else (line.id, TRANSCRIPT)
        )
        rule = GROUNDS[ground].rule
        return TransferAnswer(
            decision="CREDIT_ONLY",
            ground=ground,
            rule=self.evaluation.requirements[line.requirement].rule if rule == OWN_RULE else rule,
            support=[record.id for record in self.records[reference] if record.type == kind],
            **stated,
        )


def decide(
    evaluation: Evaluation,
    amendments: Sequence[Amendment],
    allowance: Decimal | None,
    *,
    cautious: bool = True,
) -> list[TransferAnswer]:
    """Without `cautious`, it never says that evidence is insufficient."""
    evaluator = Evaluator(evaluation, amendments, allowance, cautious)
    return [evaluator.answer(line) for line in evaluation.applications]
