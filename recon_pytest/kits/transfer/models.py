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

TRANSCRIPT = "official transcript"
SYLLABUS = "syllabus on file"
AWARD = "prior award"
FROM_A_ROW = "The row of applications"
"""The content of a transcript record that is no real document, but was made from a table's row."""
CATEGORY_PREFIX = "CAT-"
"""Starts a target that is a category of courses, such as `CAT-ARTS`."""
TO_BE_MATCHED = ""
"""The `requirement` of an application that proposes none, so that the rules must find one."""
UNGRADED = ("W", "WP", "EW", "MW", "AU", "AUD", "AUDIT")
"""The marks for withdrawals and audits."""
UNNAMED_COLLEGE = "the sending institution"
Level = Literal["lower", "upper"]
Basis = Literal["semester", "quarter"]
Course = NewType("Course", str)
"""A sending course's code."""
_CODE_PART = re.compile(
    r"\d[\d.]*[A-Z]{0,2}(?![A-Z])"  # a number with up to two letters after it, such as `36A`
    r"|[^\W\d_]+&?"  # a word, such as `ECS` or `ENGL&`
    r"|\d+"  # a number that a longer word follows
)


def course_code(text: str) -> str:
    """Gives a course's code in one spelling, or raises ValueError.

    `ECS 036A`, `ecs36a` and `ECS 36 A` are all `ECS-36A`. `ENGL& 101` is not `ENGL 101`.
    """
    bare = text.upper().strip("() ")
    with_suffix_joined = re.sub(r"(?<=\d) (?=[A-Z]{1,2}$)", "", bare)  # `36 A` becomes `36A`
    parts = _CODE_PART.findall(with_suffix_joined)
    if not parts:
        raise ValueError(f"{text!r} is not a course code")
    without_leading_zeros = [re.sub(r"^0+(?=\d)", "", part) for part in parts]
    return "-".join(without_leading_zeros)


@dataclass(kw_only=True)
class Requirement(Printed):
    """A degree requirement, which a named course or the courses of a category can meet."""

    id: str
    title: str
    kind: str = "named"
    target: str
    """The receiving courses or categories that meet it, with `|` for "or" and `+` for "and"."""
    units: Decimal
    grade: str
    takes_pass: bool = False
    level: str = "lower"
    residency: bool = False
    rule: str = "AR-2.1"

    @property
    def targets(self) -> list[str]:
        return re.split("[|+]", self.target)

    @property
    def needed_together(self) -> frozenset[str]:
        """The targets, if all of them are needed. It is empty if any one target is enough."""
        if "+" in self.target:
            return frozenset(self.targets)
        return frozenset()

    @property
    def pools_units(self) -> bool:
        """Whether the units of several courses may be added up to meet the requirement."""
        return self.kind == "category" or len(self.targets) > 1

    @property
    def targets_in_words(self) -> str:
        return self.target.replace("|", " or ").replace("+", " and ")


@dataclass(kw_only=True)
class Equivalency(Printed):
    """A sending course, or a sequence of them, with the one target that it counts as."""

    courses: tuple[str, ...]
    """The sending courses. There are several if they only count together."""
    title: str
    target: str
    level: str = "lower"
    grade: str | None = None
    """The equivalency's own minimum grade, which applies as well as the requirement's."""

    @property
    def id(self) -> str:
        return f"{' + '.join(self.courses)} as {self.target}"

    @property
    def is_sequence(self) -> bool:
        return len(self.courses) > 1


@dataclass(kw_only=True)
class Grade(Printed):
    """One grade of the grading scale."""

    id: str
    points: Decimal | str
    """A number of grade points, or else `pass` or `n/a`."""


@dataclass(kw_only=True)
class Application(Printed):
    """A course that the student asks credit for. Each application is a line to decide."""

    id: str
    course: str
    title: str = ""
    units: Decimal
    basis: str
    grade: str
    level: str | None = None
    requirement: str = TO_BE_MATCHED
    """The id of the requirement that the course is proposed for."""
    earned: Decimal | None = None
    """The units that the transcript grants, if they may be fewer than were attempted."""

    @property
    def is_to_be_matched(self) -> bool:
        return self.requirement == TO_BE_MATCHED


@dataclass(kw_only=True)
class Unsettled(Printed):
    """A course whose equivalencies cannot be applied."""

    id: str
    reason: str


@dataclass(kw_only=True)
class Record(Filed):
    """A transcript, a syllabus or a prior award, with what it says of a course."""

    units: Decimal | None = None
    grade: str | None = None
    term: str | None = None
    course: str | None = None


class Evaluation(Packet):
    """One student's applications, with the parts of the catalog that they are checked against."""

    institution: str
    """The student's college, or else all the student's colleges with `;` between them."""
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

    @property
    def has_several_colleges(self) -> bool:
        return ";" in self.institution

    def line_ids(self) -> list[str]:
        return [application.id for application in self.applications]

    def record_ids(self) -> set[str]:
        return {record.id for record in self.records}

    def application(self, line: str) -> Application:
        return next(application for application in self.applications if application.id == line)

    def subjects(self, kind: object) -> list[Subject]:
        """Gives the requirements, courses or lines, with the names that a note may call each by."""
        if kind is Requirement:
            return list(map(self._requirement_subject, self.requirements.values()))
        if kind is Course:
            return list(map(_course_subject, self.applications))
        return self._line_subjects()

    def _requirement_subject(self, requirement: Requirement) -> Subject:
        other_names = [requirement.title]
        for line in self.applications:
            if line.requirement == requirement.id:
                other_names += [line.id, line.course]
        return Subject(requirement.id, requirement.id, other_names)

    def _line_subjects(self) -> list[Subject]:
        lines_per_course = Counter(line.course for line in self.applications)
        subjects = []
        for line in self.applications:
            name = line.course
            if lines_per_course[line.course] > 1:
                name = f"{line.course} {line.requirement}"
            subjects.append(Subject(line.id, name, [line.course, line.title, line.requirement]))
        return subjects

    def words(self) -> dict[str, list[str]]:
        return super().words() | {"institution": [self.institution]}

    def context(self, notes: Sequence[Note]) -> str:
        """Tells a reader of notes the requirements' titles, which a note may use as names."""
        proposed = {line.requirement for line in self.applications}
        has_lines_to_match = TO_BE_MATCHED in proposed  # such a line may meet any requirement
        course_titles = {line.title.lower() for line in self.applications}
        titles = []
        for requirement in self.requirements.values():
            is_in_play = has_lines_to_match or requirement.id in proposed
            title = requirement.title.lower()
            adds_a_name = title not in course_titles and title != requirement.id.lower()
            if is_in_play and adds_a_name:
                titles.append(f"{requirement.id} {requirement.title}")
        if not titles:
            return ""
        return f"Requirements: {'; '.join(titles)}"

    def corrected(self, field: str, line: str | None, value: Any) -> Self | None:
        """Gives a copy with a line's grade or units corrected, or None for any other field.

        If no line is named, every line is corrected. A line's records are corrected too, so that
        they do not contradict the line.
        """
        if field not in ("grade", "units"):
            return None
        line_ids = self.line_ids()
        if line:
            line_ids = [line]

        applications = []
        for application in self.applications:
            if application.id in line_ids:
                application = replace(application, **{field: value})
            applications.append(application)
        records = []
        for record in self.records:
            if record.reference in line_ids:
                record = replace(record, **{field: value})
            records.append(record)
        return self.changed(applications=applications, records=records)

    def tabulated(self) -> dict[str, Any]:
        institution = self.institution
        if institution == UNNAMED_COLLEGE:
            institution = ""
        awards = [record for record in self.records if record.type == AWARD]
        return {
            "institution": institution,
            "campus": self.campus,
            "program": self.program or self.about.get("Receiving programme"),
            "quarter_factor": self.quarter_factor,
            "allowance": self.allowance,
            "applications": list(map(self._application_row, self.applications)),
            "requirements": list(map(_requirement_row, self.requirements.values())),
            "equivalencies": self._equivalencies_table(),
            "grades": [{"grade": row.id, "points": row.points} for row in self.grades.values()],
            "awards": [{"requirement": award.reference} for award in awards],
        }

    def _application_row(self, line: Application) -> dict[str, object]:
        """Gives a line's row, with the transcript's units and grade only where they differ."""
        row = {**vars(line), "line": line.id}
        for record in self.records:
            if record.reference == line.id and record.type == TRANSCRIPT:
                row["term"] = record.term
                row["transcript_units"] = _if_different(record.units, line.units)
                row["transcript_grade"] = _if_different(record.grade, line.grade)
        return row

    def _equivalencies_table(self) -> list[dict[str, object]]:
        table = []
        for equivalency in self.equivalencies:
            is_settled = self.unsettled.keys().isdisjoint(equivalency.courses)
            if is_settled:
                table.append({**vars(equivalency), "course": " + ".join(equivalency.courses)})
        return table

    def deciding(self, line: str) -> list[Printed]:
        """Gives the application, and the requirements, equivalencies and records behind it."""
        application = self.application(line)
        equivalencies = [row for row in self.equivalencies if application.course in row.courses]
        targets = {equivalency.target for equivalency in equivalencies}

        printed: list[Printed] = [application]
        for requirement in self.requirements.values():
            if application.is_to_be_matched:
                is_relevant = not targets.isdisjoint(requirement.targets)
            else:
                is_relevant = requirement.id == application.requirement
            if is_relevant:
                printed.append(requirement)
        printed += equivalencies
        if application.course in self.unsettled:
            printed.append(self.unsettled[application.course])
        for record in self.records:
            if record.reference in (line, application.requirement):
                printed.append(record)
        return printed


def _course_subject(line: Application) -> Subject:
    _, _, code_without_college = line.course.partition(":")
    # Names are compared without spaces, so this matches a mention such as "A2 MATH-1A".
    id_and_code = line.id + line.course
    other_names = [line.id, line.title, id_and_code, code_without_college]
    return Subject(line.course, line.course, other_names)


def _requirement_row(requirement: Requirement) -> dict[str, object]:
    return {
        **vars(requirement),
        "requirement": requirement.id,
        "target": requirement.targets_in_words,
        "pass_ok": requirement.takes_pass,
    }


def _if_different(recorded: object, applied: object) -> object:
    if recorded == applied:
        return None
    return recorded


# This class has no docstring, because pydantic would put it in the schema that a model is sent.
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
