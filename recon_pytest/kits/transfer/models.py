"""A transfer evaluation and its answers."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from typing import Any, Literal, NewType, Self

from pydantic import AliasChoices, Field

from recon_pytest import Figure, GroundedAnswer, Note, Packet, Subject
from recon_pytest.formats import Filed, Printed

TRANSCRIPT, SYLLABUS, AWARD = "official transcript", "syllabus on file", "prior award"
FROM_A_ROW = "The row of applications"
UNGRADED = ("W", "WP", "EW", "MW", "AU", "AUD", "AUDIT")
"""Withdrawals and audits."""
UNNAMED_COLLEGE = "the sending institution"
Level = Literal["lower", "upper"]
Basis = Literal["semester", "quarter"]
Course = NewType("Course", str)
"""A sending course's code."""


def course_code(text: str) -> str:
    """`ECS 036A`, `ecs36a` and `ECS 36 A` are one course. `ENGL& 101` is not `ENGL 101`."""
    joined = re.sub(r"(?<=\d) (?=[A-Z]{1,2}$)", "", text.upper().strip("() "))
    parts = re.findall(r"\d[\d.]*[A-Z]{0,2}(?![A-Z])|[^\W\d_]+&?|\d+", joined)
    if not parts:
        raise ValueError(f"{text!r} is not a course code")
    return "-".join(re.sub(r"^0+(?=\d)", "", part) for part in parts)


@dataclass(kw_only=True)
class Requirement(Printed):
    id: str
    title: str
    kind: str = "named"
    target: str
    units: Decimal
    grade: str
    takes_pass: bool = False
    level: str = "lower"
    residency: bool = False
    rule: str = "AR-2.1"

    @property
    def targets(self) -> list[str]:
        """Between them, `|` means "or", and `+` means "and"."""
        return re.split("[|+]", self.target)

    @property
    def together(self) -> frozenset[str]:
        """The targets that are all needed, if any are."""
        return frozenset(self.targets if "+" in self.target else ())

    @property
    def adds_up(self) -> bool:
        """Whether several courses may pool their units for it."""
        return self.kind == "category" or len(self.targets) > 1

    @property
    def wanted(self) -> str:
        return self.target.replace("|", " or ").replace("+", " and ")


@dataclass(kw_only=True)
class Equivalency(Printed):
    courses: tuple[str, ...]
    """More than one if they only count together."""
    title: str
    target: str
    level: str = "lower"
    grade: str | None = None
    """A minimum of its own."""

    @property
    def id(self) -> str:
        return f"{' + '.join(self.courses)} as {self.target}"


@dataclass(kw_only=True)
class Grade(Printed):
    id: str
    points: Decimal | str
    """Or else `pass` or `n/a`."""


@dataclass(kw_only=True)
class Application(Printed):
    id: str
    course: str
    title: str = ""
    units: Decimal
    basis: str
    grade: str
    level: str | None = None
    requirement: str = ""
    """Empty if none is proposed, so that the rules must find it."""
    earned: Decimal | None = None
    """The units that the transcript grants, if they may be fewer than were attempted."""


@dataclass(kw_only=True)
class Unsettled(Printed):
    """A course whose equivalencies cannot be applied."""

    id: str
    reason: str


@dataclass(kw_only=True)
class Record(Filed):
    units: Decimal | None = None
    grade: str | None = None
    term: str | None = None
    course: str | None = None


class Evaluation(Packet):
    institution: str
    campus: str = ""
    program: str = ""
    about: dict[str, str] = Field(default_factory=dict)
    """Header rows that no rule reads."""
    requirements: dict[str, Requirement] = Field(default_factory=dict)
    equivalencies: list[Equivalency] = Field(default_factory=list)
    quarter_factor: Fraction = Fraction(2, 3)
    allowance: Decimal | None = None
    articulations_stand: bool = False
    """Whether a course that articulates to a named requirement meets it, whatever its units."""
    unsettled: dict[str, Unsettled] = Field(default_factory=dict)
    grades: dict[str, Grade] = Field(default_factory=dict)
    applications: list[Application] = Field(default_factory=list)
    records: list[Record] = Field(default_factory=list)

    def line_ids(self) -> list[str]:
        return [application.id for application in self.applications]

    def record_ids(self) -> set[str]:
        return {record.id for record in self.records}

    def application(self, line: str) -> Application:
        return next(application for application in self.applications if application.id == line)

    def subjects(self, kind: object) -> list[Subject]:
        lines = self.applications
        if kind is Requirement:
            return [
                Subject(need.id, need.id, [need.title, *self._proposed_for(need)])
                for need in self.requirements.values()
            ]
        if kind is Course:
            return [
                Subject(
                    a.course, a.course, [a.id, a.title, a.id + a.course, a.course.partition(":")[2]]
                )
                for a in lines
            ]
        repeats = Counter(line.course for line in lines)
        return [
            Subject(
                line.id,
                line.course if repeats[line.course] == 1 else f"{line.course} {line.requirement}",
                [line.course, line.title, line.requirement],
            )
            for line in lines
        ]

    def _proposed_for(self, need: Requirement) -> list[str]:
        lines = (line for line in self.applications if line.requirement == need.id)
        return [name for line in lines for name in (line.id, line.course)]

    def words(self) -> dict[str, list[str]]:
        return super().words() | {"institution": [self.institution]}

    def context(self, notes: Sequence[Note]) -> str:
        """A note may call a requirement by its title, if that is not the course's own."""
        proposed = {line.requirement for line in self.applications}
        known = {line.title.lower() for line in self.applications}
        needs = (need for need in self.requirements.values() if {need.id, ""} & proposed)
        titles = [
            f"{n.id} {n.title}" for n in needs if n.title.lower() not in (*known, n.id.lower())
        ]
        return f"Requirements: {'; '.join(titles)}" if titles else ""

    def corrected(self, field: str, line: str | None, value: Any) -> Self | None:
        if field not in ("grade", "units"):
            return None
        change, chosen = {field: value}, [line] if line else self.line_ids()
        lines = [replace(a, **change) if a.id in chosen else a for a in self.applications]
        records = [replace(r, **change) if r.reference in chosen else r for r in self.records]
        return self.changed(applications=lines, records=records)

    def tabulated(self) -> dict[str, Any]:
        needs, settled = self.requirements.values(), self.unsettled.keys().isdisjoint
        return {
            "institution": "" if self.institution == UNNAMED_COLLEGE else self.institution,
            "campus": self.campus,
            "program": self.program or self.about.get("Receiving programme"),
            "quarter_factor": self.quarter_factor,
            "allowance": self.allowance,
            "applications": list(map(self._row_of, self.applications)),
            "requirements": [
                vars(n) | {"requirement": n.id, "target": n.wanted, "pass_ok": n.takes_pass}
                for n in needs
            ],
            "equivalencies": [
                vars(row) | {"course": " + ".join(row.courses)}
                for row in self.equivalencies
                if settled(row.courses)
            ],
            "grades": [{"grade": each.id, "points": each.points} for each in self.grades.values()],
            "awards": [{"requirement": r.reference} for r in self.records if r.type == AWARD],
        }

    def _row_of(self, line: Application) -> dict[str, object]:
        row = vars(line) | {"line": line.id}
        for record in self.records:
            if (record.reference, record.type) == (line.id, TRANSCRIPT):
                row["term"] = record.term
                row["transcript_units"] = None if record.units == line.units else record.units
                row["transcript_grade"] = None if record.grade == line.grade else record.grade
        return row

    def deciding(self, line: str) -> list[Printed]:
        application = self.application(line)
        rows = [row for row in self.equivalencies if application.course in row.courses]
        targets = {row.target for row in rows}
        return [
            application,
            *(
                need
                for need in self.requirements.values()
                if need.id == application.requirement
                or not (application.requirement or targets.isdisjoint(need.targets))
            ),
            *rows,
            *(row for row in self.unsettled.values() if row.id == application.course),
            *(r for r in self.records if r.reference in (line, application.requirement)),
        ]


class TransferAnswer(GroundedAnswer):
    id: str = Field(validation_alias=AliasChoices("id", "application"))
    decision: Literal["SATISFIES", "CREDIT_ONLY", "INSUFFICIENT_EVIDENCE", "LEFT_OVER"] = Field(
        validation_alias=AliasChoices("decision", "disposition")
    )
    ground: (
        Literal[
            "RESIDENCY_REQUIRED",
            "DUPLICATE_CREDIT",
            "NO_ARTICULATION",
            "LEVEL_TOO_LOW",
            "GRADE_BELOW_MINIMUM",
            "UNITS_SHORT",
        ]
        | None
    ) = None
    rule: str | None = Field(
        default=None, validation_alias=AliasChoices("rule", "governing_policy")
    )
    applied_units: Figure | None = None
    matched_to: str | None = Field(
        default=None, description="The requirement that was found for it, if none was proposed."
    )
