"""The transfer tables, under the headings that registrars give them.

The first argument of a `Column` lists the other headings that the column may have.
"""

from collections.abc import Callable
from dataclasses import replace
from datetime import date
from decimal import Decimal
from fractions import Fraction
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from recon_pytest import BundleSettings, CellText, Column, Form, Packet, Row, Shared

from . import cells
from .models import Basis, Level
from .terms import Term

_BASIS = "(?:quarter|semester)"
_UNITS = Column(
    "credits, credit hours, credits attempted, units attempted, semester units, quarter units, "
    "semester hours, quarter hours, semester credits, quarter credits, sem hrs, units taken",
    about="the credit units or hours",
    # A heading may give the basis as in "quarter credit hours", or in brackets: "Units (quarter)".
    unit=rf"{_BASIS}(?: credit)? (?:unit|hour|credit)s?|(?<=\(){_BASIS}(?=\))",
)
_STUDENT = "student, student id, student number, applicant id, file, file no, applicant, id, emplid"
_COURSE = (
    "courses, course code, course number, course no, number, catalog number, catalog nbr, crse, "
    "sending course, transfer course, their course"
)
_CODES = r"\b[A-Za-z][A-Za-z&]{1,7}[ -]?\d[\w.]*|\bCAT-\w+|\b(?:and|or|units?|credits?|cr)\b|[*†‡]"
"""What a cell of courses may hold: codes, joining words, and marks that point to a condition."""
_TERM_WORDS = r"(?i)\b(?:winter|spring|summer|autumn|fall|wi|sp|su|au|fa|term|semester|quarter)\b"
_SUBJECT = "subject, subject code, subj, dept, department, prefix"
_TARGET = "receiving, receiving course, equivalent, equivalent course, our course, satisfied by"
_COLLEGE = Column(
    "college, sending institution, sending college, school, transfer institution, transfer school",
    scope=True,
    about="the college where the course was taken",
)
_CAMPUS = Column(
    "receiving campus, receiving institution", scope=True, about="the campus that is applied to"
)
_PROGRAM = Column("programme, major", scope=True, about="the degree program")
_STARTS = "first term, start term, begin term, begin date, start date, effective, effective term"
_ENDS = "last term, end term, end date, expiry, expires"
_APPLICATIONS = Form(names="transcripts, coursework", words="transfer credit course evaluation")
_REQUIREMENTS = Form(words="degree program general education core")
_EQUIVALENCIES = Form(
    names="articulations, crosswalk", words="transfer course articulation agreement guide"
)


def _from_text(read: Callable[[str], object]) -> Callable[[CellText], object]:
    """Makes a column's `read` from a function that needs only the cell's text."""
    return lambda cell: read(cell.text)


_LEAST_GRADE = Column(
    "min grade, minimum grade",
    read=_from_text(cells.least_grade),
    examples=("C", "A"),
    about="the lowest grade that counts",
)
Units = Annotated[Decimal, Field(ge=0)]
Title = Annotated[
    str,
    Column(
        "course title, sending title, transfer title, description",
        about="a title (not used in any check)",
    ),
]
Division = Annotated[Level, Column(spellings=cells.LEVELS, about="lower or upper division")]


_SENT_COURSE = Column(
    _COURSE,
    prefix=_SUBJECT,
    part_of_name=_CODES,
    examples=("ENGL 1", "MATH 2"),
    about="the course's code at the other college",
)
_RECEIVED_COURSE = Column(
    _TARGET, part_of_name=_CODES, examples=("WRI 10", "MAT 20"), about="your own course or category"
)
_GRADE = Column(
    "final grade",
    read=_from_text(cells.grade),
    required=True,
    examples=("B", "D"),
    about="the grade that the student got",
)
_PROPOSED = Column(
    "applies to, meets",
    read=_from_text(cells.requirement_id),
    examples=("Amber",),
    empty="it is to be matched",
    about="the requirement that the course is proposed for",
)
_KIND = Column(spellings={"named": "course"})
_TERM = Column(
    "term taken",
    read=cells.term,
    dated=True,
    part_of_name=_TERM_WORDS,
    about="when the course was taken",
)


class ApplicationRow(Row):
    """One attempt at a course that the student asks credit for."""

    course: Annotated[str, replace(_SENT_COURSE, read=_from_text(cells.one_code))]
    units: Annotated[Units, replace(_UNITS, summed=True)]
    grade: Annotated[str, _GRADE] = ""
    requirement: Annotated[str, _PROPOSED] = ""
    basis: Annotated[
        Basis | None,
        Column(
            "unit basis, calendar",
            spellings=cells.BASES,
            carried=True,
            examples=[*cells.BASES],
            about="whether the units are semester or quarter units",
        ),
    ] = None
    title: Title = ""
    term: Annotated[str | None, _TERM] = None
    earned: Annotated[
        Units | None,
        Column(
            "units earned, credits earned",
            summed=True,
            empty="all its units",
            about="the units that were earned, if fewer",
        ),
    ] = None
    transcript_units: Annotated[
        Units | None,
        Column(empty="the same", about="the units on the transcript, to check against"),
    ] = None
    transcript_grade: Annotated[
        str | None,
        Column(
            read=_from_text(cells.grade),
            empty="the same",
            about="the grade on the transcript, to check against",
        ),
    ] = None
    institution: str = ""


class RequirementRow(Row):
    """A degree requirement, or one of several rows that make up a requirement."""

    requirement: str
    target: Annotated[
        str,
        replace(
            _RECEIVED_COURSE,
            headings=f"{_TARGET}, course, courses, required course",
            read=_from_text(cells.targets),
        ),
    ]
    units: Annotated[Units, _UNITS]
    grade: Annotated[str, _LEAST_GRADE]
    title: Title = ""
    kind: Annotated[Literal["named", "category"] | None, _KIND] = None
    level: Division = "lower"
    residency: Annotated[bool, Column(about="whether it must be taken in residence")] = False
    pass_ok: Annotated[bool, Column(about="whether a grade of pass counts")] = False
    campus: Annotated[str, _CAMPUS] = ""
    program: Annotated[str, _PROGRAM] = ""


class EquivalencyRow(Row):
    """What a course at another college counts as."""

    course: Annotated[str, _SENT_COURSE]
    target: Annotated[list[str], replace(_RECEIVED_COURSE, summed=True, required=True)] = []
    title: Title = ""
    level: Division = "lower"
    grade: Annotated[str | None, replace(_LEAST_GRADE, empty="it has no minimum of its own")] = None
    start: Annotated[
        Term | date | None,
        Column(_STARTS, name="from", read=cells.bound, about="the first term that it covers"),
    ] = None
    until: Annotated[
        Term | date | None, Column(_ENDS, read=cells.bound, about="the last term that it covers")
    ] = None
    institution: Annotated[str, _COLLEGE] = ""
    campus: Annotated[str, _CAMPUS] = ""
    and_course: Annotated[
        list[str], Column(part_of_name=_CODES, about="a course that is needed with it")
    ] = []
    or_course: Annotated[
        list[str], Column(part_of_name=_CODES, about="a course that serves in its place")
    ] = []


class GradeRow(Row):
    """One grade of the grading scale."""

    grade: Annotated[str, Column(read=_from_text(cells.grade))]
    points: Annotated[Decimal | str, Column("grade points", read=cells.points)]


class AwardRow(Row):
    """A requirement that the student already has credit for."""

    requirement: Annotated[str, Column(read=_from_text(cells.requirement_id))]


class Settings(BundleSettings):
    basis: Basis | None = None
    calendars: dict[str, Basis] = {}
    """Maps a college to the basis of its units."""
    several_rows: dict[str, Literal["any", "all"]] = {}
    """Maps a requirement that has several rows to how many of their courses it needs."""
    quarter_factor: Annotated[Fraction, BeforeValidator(lambda value: cells.factor(str(value)))] = (
        Fraction(2, 3)
    )
    allowance: Decimal | None = Field(default=None, ge=0)
    articulations_stand: bool = False
    campus: str = ""
    program: str = ""


class EvaluationTables(Packet):
    """A student's file as its tables state it. build.py makes an `Evaluation` of it."""

    id: Annotated[str, Column(_STUDENT, name="packet", about="the student's id")]
    institution: Annotated[list[str], _COLLEGE] = []
    campus: Annotated[str, _CAMPUS] = ""
    program: Annotated[str, _PROGRAM] = ""
    quarter_factor: Annotated[
        Fraction | None,
        Column(
            read=_from_text(cells.factor),
            lasting=True,
            about="what a quarter unit is worth, such as 2/3",
        ),
    ] = None
    allowance: Units | None = None

    applications: Annotated[list[ApplicationRow], _APPLICATIONS]
    requirements: Annotated[Shared[RequirementRow], _REQUIREMENTS] = []
    equivalencies: Annotated[Shared[EquivalencyRow], _EQUIVALENCIES] = []
    grades: Shared[GradeRow] = []
    awards: list[AwardRow] = []
    settings: Settings = Settings()
