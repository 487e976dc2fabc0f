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

from .cells import factor, grade
from .models import (
    AWARD,
    SYLLABUS,
    TO_BE_MATCHED,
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
CATALOG = "Catalog Rules"
APPLICATIONS = "Proposed Applications"
RECORDS = "Documents On File"
NOTES = "Registrar Correspondence"
WITHHELD = "Student Record"
NONE_PROPOSED = "(to be matched)"
ABOUT = ("Receiving programme", "Catalog year", "Sending calendar", "Evaluation opened", "Basis")
"""The rows of the header that no rule reads."""

_SUBTABLES = {
    "requirements": "Degree requirements",
    "equivalencies": "Articulated course equivalencies",
    "unsettled": "Equivalencies that could not be settled",
    "conversion": "Unit conversion",
    "grades": "Grade scale",
    "index": "Policy index",
}

# These match the rows of the catalog's tables. Most rows end with the number of a rule.
_RULE = r" AR-[\d.]+"
# RQ-MATH Calculus II named MATH-120 4.00 C or pass lower transferable AR-2.1
_REQUIREMENT = re.compile(
    r"(\S+) (.+) (named|category) (\S+) ([\d.,]+) (\S+)( or pass)? (lower|upper) "
    r"(transferable|residency) (AR-[\d.]+)",
    re.I,
)
# MATH-1A + MATH-1B Calculus MATH-120 lower minimum B AR-3.1
_EQUIVALENCY = re.compile(
    rf"(\S+(?: \+ \S+)*) (.+) (\S+) (lower|upper)(?: minimum (\S+))?{_RULE}", re.I
)
_UNSETTLED = re.compile(r"(\S+) unsettled: (.+)", re.I)
_GRADE = re.compile(rf"(\S+) ([\d.,]+|n/a|pass) grade points{_RULE}", re.I)
# Each alternative is one row of the table. The three groups are the arguments of `_conversion_row`.
_CONVERSION = re.compile(
    r"(?:Semester units carried across at face value|Posted units carried to two decimal places"
    r"|Quarter units (two thirds|[\d./]+) of a semester unit"
    rf"|Rounding allowance ([\d.,]+) semester units"
    rf"|(Published articulations) stand whatever their units){_RULE}",
    re.I,
)
_POLICY = re.compile(r"AR-[\d.]+ .+", re.I)


def _basis(text: str) -> str:
    if text.lower() not in ("semester", "quarter"):
        raise ValueError(f"{text!r} is neither semester nor quarter")
    return text.lower()


def _proposed_requirement(text: str) -> str:
    if text.lower() == NONE_PROPOSED:
        return TO_BE_MATCHED
    return text.upper()


def _record(**fields: Any) -> Record:
    record = Record(**fields)
    types = (TRANSCRIPT, SYLLABUS, AWARD)
    if record.type not in types:
        cause = f"document {record.id} has a type that is none of: {', '.join(types)}"
        raise InputError(cause, record.at[0])
    return record


# `labels` maps each printed label to the field that it fills, and a function that reads its value.
_HEADER: Layout[dict[str, Any]] = Layout(
    opener="",  # the header is not a block, so no word opens it
    build=dict,
    labels={
        "Packet": ("id", str),
        "Sending institution": ("institution", str),
        "Receiving campus": ("campus", str),
        "Applying to": ("program", str),
        "Not checked": ("caveats", lambda text: text.split(" | ")),
        **{label: (label, str) for label in ABOUT},
    },
    required=["Packet", "Sending institution"],
)
_APPLICATION = Layout(
    opener="Application",
    build=Application,
    labels={
        "Sending course": ("course", str.upper),
        "Title": ("title", str),
        "Units": ("units", values.number),
        "Unit basis": ("basis", _basis),
        "Grade": ("grade", grade),
        "Transcript level": ("level", str.lower),
        "Units earned": ("earned", values.number),
        "Proposed for": ("requirement", _proposed_requirement),
    },
    required=["Sending course", "Units", "Unit basis", "Grade", "Proposed for"],
)
_RECORD = Layout(
    opener="Document",
    build=_record,
    labels={
        "Type": ("type", str.lower),
        "Reference": ("reference", str.upper),
        "Date": ("dated", values.day),
        "Content": ("content", str),
        "Recorded units": ("units", values.number),
        "Recorded grade": ("grade", grade),
        "Recorded term": ("term", str),
        "Reviewed course": ("course", str.upper),
    },
    required=["Type", "Reference"],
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
    equivalency = Equivalency(
        at=at,
        courses=tuple(courses.upper().split(" + ")),
        title=title,
        target=target.upper(),
        level=level.lower(),
    )
    if minimum:
        equivalency.grade = grade(minimum)
    return equivalency


def _unsettled(at: Span, course: str, reason: str) -> Unsettled:
    return Unsettled(at=at, id=course.upper(), reason=reason)


def _grade(at: Span, name: str, points: str) -> Grade:
    if points[0].isdigit():
        return Grade(at=at, id=grade(name), points=values.number(points))
    return Grade(at=at, id=grade(name), points=points.lower())


def _conversion_row(
    at: Span, quarter_factor: str | None, allowance: str | None, articulations: str | None
) -> dict[str, object]:
    """Gives the field of `Evaluation` that one row of the unit conversion sets, if it sets any."""
    if articulations:
        return {"articulations_stand": True}
    if allowance:
        return {"allowance": values.number(allowance)}
    if not quarter_factor:
        return {}
    if quarter_factor.lower() == "two thirds":
        return {"quarter_factor": Fraction(2, 3)}
    return {"quarter_factor": factor(quarter_factor)}


def _conversion(rows: list[TextRow]) -> dict[str, Any]:
    """Gives the fields of `Evaluation` that the table of unit conversion sets."""
    fields: dict[str, Any] = {}
    fields_of_rows = table(rows, _CONVERSION, _conversion_row)
    for row, row_fields in zip(rows, fields_of_rows, strict=True):
        if fields.keys() & row_fields.keys():
            raise unreadable(row, "it is given twice")
        fields.update(row_fields)
    return fields


def _check_policy_index(rows: list[TextRow]) -> None:
    """Refuses a stray row in the policy index. No rule uses the index, so the row would be lost."""
    list(table(rows, _POLICY, build=tuple))  # `table` checks each row only as it is consumed


def parse(text: str) -> Evaluation:
    """Reads a packet's text. Raises InputError, with the line's number, if any of it is unclear."""
    document = Document(text, [TITLE, CATALOG, APPLICATIONS, RECORDS, NOTES])
    document.require(CATALOG, APPLICATIONS, RECORDS, NOTES)
    header = document.fields(document.section(TITLE), _HEADER, "the header", 1)
    about = {}
    for label in ABOUT:
        if label in header:
            about[label] = header.pop(label)

    tables = subtables(document.section(CATALOG), _SUBTABLES, optional=["unsettled"])
    _check_policy_index(tables["index"])
    evaluation = Evaluation(
        about=about,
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
    _check_references(evaluation)
    return evaluation


def _check_references(evaluation: Evaluation) -> None:
    """Raises InputError unless awards refer to requirements, and other records to applications."""
    line_ids = set(evaluation.line_ids())
    for record in evaluation.records:
        if record.type == AWARD:
            expected = "a requirement"
            is_known = record.reference in evaluation.requirements
        else:
            expected = "an application"
            is_known = record.reference in line_ids
        if not is_known:
            cause = f"document {record.id} refers to {record.reference}, which is not {expected}"
            raise InputError(cause, record.at[0])
