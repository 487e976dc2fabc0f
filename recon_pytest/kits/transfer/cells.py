"""Courses, requirements and grades as they are written in a table's cells."""

import re
from decimal import Decimal

from recon_pytest import TableRow

from . import parser
from .models import Grade, Requirement, course_code

LEVELS = {"lower": "lower division, LD", "upper": "upper division, UD"}
BASES = {
    "semester": "sem, S, semester hours, semester units, semester credits",
    "quarter": "qtr, Q, quarter hours, quarter units, quarter credits",
}
NO_TARGET = "NOT-ARTICULATED"
_TOGETHER, _EITHER = re.compile(r" ?[;+] ?| (?:and|&) ", re.I), re.compile(r" or ", re.I)
_UNITS = re.compile(r" ?[(\[]\d{1,2}(?:\.\d{1,2})?(?: (?:units?|credits?|cr))?[)\]]", re.I)
_POINTS = """A+ 4, A 4, A- 3.7, B+ 3.3, B 3, B- 2.7, C+ 2.3, C 2, C- 1.7, D+ 1.3, D 1, D- 0.7, F 0,
    NP 0, NC 0"""
USUAL_SCALE = {
    **{
        name: Grade(id=name, points=Decimal(points))
        for name, points in map(str.split, _POINTS.split(","))
    },
    **{name: Grade(id=name, points="pass") for name in ("P", "CR")},
}


def one_code(text: str) -> str:
    text = _UNITS.sub("", text)
    if _TOGETHER.search(text) or _EITHER.search(text) or "," in text:
        raise ValueError(f"{text!r} names more than one course: give each a row")
    return course_code(text)


def alternatives(text: str) -> list[list[str]]:
    """Each alternative is the courses that are needed together."""
    options = _EITHER.split(_UNITS.sub("", text))
    for option in options:
        bracketed = option.startswith("(") and option.endswith(")")
        is_mixed = options[1:] and _TOGETHER.search(option) and not bracketed
        if "," in option or option.count("(") != option.count(")") or is_mixed:
            raise ValueError(f"{text!r} can be read two ways: write it as (A + B) or C")
    return [
        [course_code(course) for course in _TOGETHER.split(option) if course] for option in options
    ]


def sending_courses(row: TableRow) -> list[list[str]]:
    """The alternatives of an equivalency, over all the columns that are mapped to them."""

    def read(text: str) -> list[list[str]]:
        also = [one_code(each) for each in row.texts("and_course")]
        others = [option for each in row.texts("or_course") for option in alternatives(each)]
        return [*([*option, *also] for option in alternatives(text)), *others]

    return row.read("course", read)


def targets(row: TableRow) -> list[str]:
    texts = row.texts("target")
    found = row.read("target", lambda _: [each for text in texts for each in alternatives(text)])
    return [target for option in found for target in option]


def courses_named(row: TableRow) -> set[str]:
    """Every course that a row may be about, however badly it is written."""
    text = ";".join([row.text("course"), *row.texts("and_course"), *row.texts("or_course")])
    parts = re.split(r"[;+,]| (?:and|or|&) ", _UNITS.sub("", text), flags=re.I)
    return {course_code(part) for part in parts if re.search(r"[^\W_]", part)}


def least_grade(text: str) -> str:
    return parser.grade(re.sub(r"(?i) or (?:better|higher|above)$", "", text))


def basis(row: TableRow, default: str | None) -> str:
    """A heading such as "Units (quarter)" gives it too, and must agree with the row."""
    heading = (row.unit("units") or "").lower().partition(" ")[0]
    found = row.choice("basis", BASES, default=heading or default)
    if heading not in ("", found):
        raise row.error("basis", f"it is {found}, and the heading of its units says {heading}")
    return found


def requirement_id(text: str) -> str:
    return text.upper().replace(" ", "-")


def requirement(row: TableRow) -> Requirement:
    codes = row.read("target", lambda text: [one_code(each) for each in _EITHER.split(text)])
    usual = "category" if codes[0].startswith("CAT-") else "named"
    if (row.unit("units") or "").lower().startswith("quarter"):
        raise row.error("units", "a requirement's units must be semester units")
    kind = row.choice("kind", {"named": "course", "category": ""}, default=usual)
    return Requirement(
        id=row.read("requirement", requirement_id),
        title=row.text("title") or row.text("requirement"),
        kind=kind,
        target="|".join(codes),
        units=row.figure("units"),
        grade=row.read("grade", least_grade),
        takes_pass=bool(row.flag("pass_ok")),
        level=row.choice("level", LEVELS, default="lower"),
        residency=bool(row.flag("residency")),
        rule="AR-2.4" if kind == "category" else "AR-2.1",
        source=row,
    )


def grade(row: TableRow) -> Grade:
    word = row.text("points").lower()
    points = word if word in ("pass", "n/a") else row.figure("points")
    return Grade(id=row.read("grade", parser.grade), points=points, source=row)
