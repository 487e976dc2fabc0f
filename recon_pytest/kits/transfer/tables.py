"""The transfer tables, under the headings that registrars give them."""

from collections.abc import Callable
from dataclasses import replace
from datetime import date
from decimal import Decimal
from fractions import Fraction
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from recon_pytest import BundleSettings, Column, Form, Packet, Row, Shared

from . import cells, parser
from .models import Basis, Level
from .terms import Term

_BASIS = "(?:quarter|semester)"
_UNITS = Column(
    "credits, credit hours, credits attempted, units attempted, semester units, quarter units, "
    "semester hours, quarter hours",
    unit=rf"{_BASIS}(?: credit)? (?:unit|hour|credit)s?|(?<=\(){_BASIS}(?=\))",
)
_STUDENT = "student, student id, file, file no, applicant, id, emplid"
_COURSE = "courses, course code, course number, crse, sending course, transfer course"
_SUBJECT = "subject, subject code, subj, dept, department, prefix"
_TARGET = "receiving, receiving course, equivalent, equivalent course"
_COLLEGE = Column(
    "college, sending institution, sending college, school, transfer institution", scope=True
)
_CAMPUS = Column("receiving campus, receiving institution", scope=True)
_PROGRAM = Column("programme, major", scope=True)
_STARTS = "first term, start term, begin term, begin date, start date, effective, effective term"
_ENDS = "last term, end term, end date, expiry, expires"
_APPLICATIONS = Form(names="transcripts, coursework", words="transfer credit course evaluation")
_REQUIREMENTS = Form(words="degree program general education core")
_EQUIVALENCIES = Form(names="articulations", words="transfer course articulation agreement guide")


def _by(
    read: Callable[[str], object], headings: str = "", *examples: str, required: bool = False
) -> Column:
    return Column(headings, read=lambda cell: read(cell.text), required=required, examples=examples)


_LEAST_GRADE = _by(cells.least_grade, "min grade, minimum grade", "C", "A")
_SENT, _RECEIVED = ("ENGL 1", "MATH 2"), ("WRI 10", "MAT 20")
Units = Annotated[Decimal, Field(ge=0)]
Title = Annotated[str, Column("course title, sending title")]
Division = Annotated[Level, Column(spellings=cells.LEVELS)]


class ApplicationRow(Row):
    course: Annotated[str, replace(_by(cells.one_code, _COURSE, *_SENT), prefix=_SUBJECT)]
    units: Annotated[Units, replace(_UNITS, summed=True)]
    grade: Annotated[str, _by(parser.grade, "final grade", "B", "D", required=True)] = ""
    requirement: Annotated[
        str, replace(_by(cells.requirement_id, "", "Amber"), empty="it is to be matched")
    ] = ""
    basis: Annotated[
        Basis | None,
        Column(
            "unit basis, calendar", spellings=cells.BASES, carried=True, examples=[*cells.BASES]
        ),
    ] = None
    title: Title = ""
    term: Annotated[str | None, Column(read=cells.term, dated=True)] = None
    earned: Annotated[
        Units | None, Column("units earned, credits earned", summed=True, empty="all its units")
    ] = None
    transcript_units: Annotated[Units | None, Column(empty="the same")] = None
    transcript_grade: Annotated[str | None, replace(_by(parser.grade), empty="the same")] = None
    institution: str = ""


class RequirementRow(Row):
    requirement: str
    target: Annotated[str, _by(cells.targets, _TARGET, *_RECEIVED)]
    units: Annotated[Units, _UNITS]
    grade: Annotated[str, _LEAST_GRADE]
    title: Title = ""
    kind: Annotated[Literal["named", "category"] | None, Column(spellings={"named": "course"})] = (
        None
    )
    level: Division = "lower"
    residency: bool = False
    pass_ok: bool = False
    campus: Annotated[str, _CAMPUS] = ""
    program: Annotated[str, _PROGRAM] = ""


class EquivalencyRow(Row):
    course: Annotated[str, Column(_COURSE, prefix=_SUBJECT, examples=_SENT)]
    target: Annotated[
        list[str], Column(_TARGET, summed=True, required=True, examples=_RECEIVED)
    ] = []
    title: Title = ""
    level: Division = "lower"
    grade: Annotated[str | None, replace(_LEAST_GRADE, empty="it has no minimum of its own")] = None
    start: Annotated[Term | date | None, Column(_STARTS, name="from", read=cells.bound)] = None
    until: Annotated[Term | date | None, Column(_ENDS, read=cells.bound)] = None
    institution: Annotated[str, _COLLEGE] = ""
    campus: Annotated[str, _CAMPUS] = ""
    and_course: list[str] = []
    or_course: list[str] = []


class GradeRow(Row):
    grade: Annotated[str, _by(parser.grade)]
    points: Annotated[Decimal | str, Column("grade points", read=cells.points)]


class AwardRow(Row):
    requirement: Annotated[str, _by(cells.requirement_id)]


class Settings(BundleSettings):
    basis: Basis | None = None
    quarter_factor: Annotated[
        Fraction, BeforeValidator(lambda value: parser.factor(str(value)))
    ] = Fraction(2, 3)
    allowance: Decimal | None = Field(default=None, ge=0)
    articulations_stand: bool = False
    campus: str = ""
    program: str = ""


class EvaluationTables(Packet):
    """A student's file as its tables state it. build.py makes an `Evaluation` of it."""

    id: Annotated[str, Column(_STUDENT, name="packet")]
    institution: Annotated[list[str], _COLLEGE] = []
    campus: Annotated[str, _CAMPUS] = ""
    program: Annotated[str, _PROGRAM] = ""
    quarter_factor: Annotated[Fraction | None, _by(parser.factor)] = None
    allowance: Units | None = None

    applications: Annotated[list[ApplicationRow], _APPLICATIONS]
    requirements: Annotated[Shared[RequirementRow], _REQUIREMENTS] = []
    equivalencies: Annotated[Shared[EquivalencyRow], _EQUIVALENCIES] = []
    grades: Shared[GradeRow] = []
    awards: list[AwardRow] = []
    settings: Settings = Settings()
