"""Reads a transfer packet's text."""

import re
from fractions import Fraction
from typing import Any

from recon_pytest import InputError, values
from recon_pytest.formats import (
    Document,
    Layout,
    Span,
    TextRow,
    by_id,
    numbered,
    subtables,
    table,
    unreadable,
)

from .models import (
    AWARD,
    SYLLABUS,
    TRANSCRIPT,
    Application,
    Equivalency,
    Evaluation,
    Grade,
    Record,
    Requirement,
    Unsettled,
)

TITLE = "Transfer Credit Evaluation"
CATALOG, APPLICATIONS, RECORDS, NOTES = (
    "Catalog Rules",
    "Proposed Applications",
    "Documents On File",
    "Registrar Correspondence",
)
WITHHELD = "Student Record"
NONE_PROPOSED = "(to be matched)"
ABOUT = ("Receiving programme", "Catalog year", "Sending calendar", "Evaluation opened", "Basis")

_SUBTABLES = {
    "requirements": "Degree requirements",
    "equivalencies": "Articulated course equivalencies",
    "unsettled": "Equivalencies that could not be settled",
    "conversion": "Unit conversion",
    "grades": "Grade scale",
    "index": "Policy index",
}
_RULE = r" AR-[\d.]+"
_REQUIREMENT = re.compile(
    r"(\S+) (.+) (named|category) (\S+) ([\d.,]+) (\S+)( or pass)? (lower|upper) "
    r"(transferable|residency) (AR-[\d.]+)",
    re.I,
)
_EQUIVALENCY = re.compile(
    rf"(\S+(?: \+ \S+)*) (.+) (\S+) (lower|upper)(?: minimum (\S+))?{_RULE}", re.I
)
_UNSETTLED = re.compile(r"(\S+) unsettled: (.+)", re.I)
_GRADE = re.compile(rf"(\S+) ([\d.,]+|n/a|pass) grade points{_RULE}", re.I)
_CONVERSION = re.compile(
    r"(?:Semester units carried across at face value|Posted units carried to two decimal places"
    r"|Quarter units (two thirds|[\d./]+) of a semester unit"
    rf"|Rounding allowance ([\d.,]+) semester units"
    rf"|(Published articulations) stand whatever their units){_RULE}",
    re.I,
)
_POLICY = re.compile(r"AR-[\d.]+ .+", re.I)


def basis(text: str) -> str:
    if text.lower() not in ("semester", "quarter"):
        raise ValueError(f"{text!r} is neither semester nor quarter")
    return text.lower()


def grade(text: str) -> str:
    return text.upper().replace("−", "-").replace("–", "-").replace(" ", "").lstrip("-")


def factor(text: str) -> Fraction:
    found = re.fullmatch(r"0?\.\d{1,6}|1(\.0+)?|\d{1,7}/[1-9]\d{0,6}", text)
    if not found or not 0 < Fraction(text) <= 1:
        raise ValueError(f"{text!r} is not a factor between 0 and 1, such as 2/3 or 0.667")
    return Fraction(text)


def _record(**fields: Any) -> Record:
    record = Record(**fields)
    if record.type not in (types := (TRANSCRIPT, SYLLABUS, AWARD)):
        raise InputError(
            f"document {record.id} has a type that is none of: {', '.join(types)}", record.at[0]
        )
    return record


_HEADER: Layout[dict[str, Any]] = Layout(
    "",
    dict,
    {
        "Packet": ("id", str),
        "Sending institution": ("institution", str),
        "Receiving campus": ("campus", str),
        "Applying to": ("program", str),
        "Not checked": ("caveats", lambda text: text.split(" | ")),
        **{label: (label, str) for label in ABOUT},
    },
    ["Packet", "Sending institution"],
)
_APPLICATION = Layout(
    "Application",
    Application,
    {
        "Sending course": ("course", str.upper),
        "Title": ("title", str),
        "Units": ("units", values.number),
        "Unit basis": ("basis", basis),
        "Grade": ("grade", grade),
        "Transcript level": ("level", str.lower),
        "Units earned": ("earned", values.number),
        "Proposed for": (
            "requirement",
            lambda text: "" if text.lower() == NONE_PROPOSED else text.upper(),
        ),
    },
    ["Sending course", "Units", "Unit basis", "Grade", "Proposed for"],
)
_RECORD = Layout(
    "Document",
    _record,
    {
        "Type": ("type", str.lower),
        "Reference": ("reference", str.upper),
        "Date": ("dated", values.day),
        "Content": ("content", str),
        "Recorded units": ("units", values.number),
        "Recorded grade": ("grade", grade),
        "Recorded term": ("term", str),
        "Reviewed course": ("course", str.upper),
    },
    ["Type", "Reference"],
)


def _requirement(at: Span, *cells: str) -> Requirement:
    code, title, kind, target, units, minimum, takes_pass, level, residency, rule = cells
    return Requirement(
        at=at,
        id=code.upper(),
        title=title,
        kind=kind.lower(),
        target=target.upper(),
        units=values.number(units),
        grade=grade(minimum),
        takes_pass=bool(takes_pass),
        level=level.lower(),
        residency=residency.lower() == "residency",
        rule=rule.upper(),
    )


def _equivalency(at: Span, *cells: str) -> Equivalency:
    courses, title, target, level, minimum = cells
    return Equivalency(
        at=at,
        courses=tuple(courses.upper().split(" + ")),
        title=title,
        target=target.upper(),
        level=level.lower(),
        grade=grade(minimum) if minimum else None,
    )


def _unsettled(at: Span, course: str, reason: str) -> Unsettled:
    return Unsettled(at=at, id=course.upper(), reason=reason)


def _grade(at: Span, name: str, points: str) -> Grade:
    return Grade(
        at=at,
        id=grade(name),
        points=values.number(points) if points[0].isdigit() else points.lower(),
    )


def _conversion(rows: list[TextRow]) -> dict[str, Any]:
    def read(
        _: Span, quarter: str | None, allowance: str | None, stand: str | None
    ) -> dict[str, object]:
        if stand:
            return {"articulations_stand": True}
        if quarter:
            return {"quarter_factor": Fraction(2, 3) if quarter[0] in "tT" else factor(quarter)}
        return {"allowance": values.number(allowance)} if allowance else {}

    found: dict[str, Any] = {}
    for row, stated in zip(rows, table(rows, _CONVERSION, read), strict=True):
        if found.keys() & stated.keys():
            raise unreadable(row, "it is given twice")
        found |= stated
    return found


def parse(text: str) -> Evaluation:
    document = Document(text, [TITLE, CATALOG, APPLICATIONS, RECORDS, NOTES])
    document.require(CATALOG, APPLICATIONS, RECORDS, NOTES)
    header = document.fields(document.section(TITLE), _HEADER, "the header", 1)
    tables = subtables(document.section(CATALOG), _SUBTABLES, optional=["unsettled"])
    list(table(tables["index"], _POLICY, tuple))
    evaluation = Evaluation(
        about={label: header.pop(label) for label in ABOUT if label in header},
        **header,
        **_conversion(tables["conversion"]),
        text=document.text,
        unsettled=by_id(table(tables["unsettled"], _UNSETTLED, _unsettled)),
        requirements=by_id(table(tables["requirements"], _REQUIREMENT, _requirement)),
        equivalencies=by_id(table(tables["equivalencies"], _EQUIVALENCY, _equivalency)).values(),
        grades=by_id(table(tables["grades"], _GRADE, _grade)),
        applications=document.blocks(document.section(APPLICATIONS), _APPLICATION),
        records=document.blocks(document.section(RECORDS), _RECORD),
        notes=numbered(document.bullets(document.section(NOTES))),
    )
    lines = set(evaluation.line_ids())
    for record in evaluation.records:
        known, what = (
            (evaluation.requirements, "a requirement")
            if record.type == AWARD
            else (lines, "an application")
        )
        if record.reference not in known:
            raise InputError(
                f"document {record.id} refers to {record.reference}, which is not {what}",
                record.at[0],
            )
    return evaluation
