"""The transfer tables, under the headings that registrars give them."""

from collections.abc import Iterator, Mapping

from recon_pytest import Table, Tables

from .builder import EvaluationBuilder, Settings
from .models import AWARD, TRANSCRIPT, Evaluation

_BASIS = "(?:quarter|semester)"
UNIT = rf"{_BASIS}(?: credit)? (?:unit|hour|credit)s?|(?<=\(){_BASIS}(?=\))"
_USUAL = {
    "packet": "student, student id, file, file no, applicant",
    "institution": "college, sending institution, sending college, school",
    "campus": "receiving campus, receiving institution",
    "program": "programme, major",
    "course": "courses, course code, course number, sending course, transfer course",
    "title": "course title",
    "units": "credits, credit hours, credits attempted",
    "target": "receiving, receiving course, equivalent, equivalent course",
}
APPLICATIONS = Table(
    "applications",
    ["packet", "course", "units", "grade"],
    [
        *("requirement", "basis", "title", "term", "institution", "earned", "campus", "program"),
        *("transcript_units", "transcript_grade", "quarter_factor", "allowance"),
    ],
    aliases=_USUAL
    | {
        "basis": "unit basis, calendar",
        "earned": "units earned, credits earned",
        "grade": "final grade",
    },
    carried=["basis"],
    unmergeable=["units", "earned"],
    describing=["institution", "campus", "program"],
)
REQUIREMENTS = Table(
    "requirements",
    ["requirement", "target", "units", "grade"],
    ["title", "kind", "level", "residency", "pass_ok", "campus", "program", "packet"],
    aliases=_USUAL | {"grade": "min grade, minimum grade"},
    scoping=["campus", "program"],
)
EQUIVALENCIES = Table(
    "equivalencies",
    ["course", "target"],
    [
        "title",
        "level",
        "grade",
        "from",
        "until",
        "institution",
        "campus",
        "and_course",
        "or_course",
        "packet",
    ],
    aliases=_USUAL
    | {
        "grade": "min grade, minimum grade",
        "from": "first term, start term, begin term, begin date, start date, effective",
        "until": "last term, end term, end date, expiry, expires",
    },
    scoping=["institution", "campus"],
    unmergeable=["target"],
    repeatable=["target", "and_course", "or_course"],
)
GRADES = Table("grades", ["grade", "points"], ["packet"], aliases={"points": "grade points"})
AWARDS = Table("awards", ["packet", "requirement"], aliases=_USUAL)
NOTES = Table("notes", ["packet", "note"], aliases={"packet": _USUAL["packet"], "note": "text"})


def _cells(row: object, *names: str) -> dict[str, object]:
    return {name: getattr(row, name) for name in names}


def rows_of(evaluation: Evaluation) -> Iterator[tuple[str, Mapping[str, object]]]:
    transcripts = {r.reference: r for r in evaluation.records if r.type == TRANSCRIPT}
    for line in evaluation.applications:
        transcript = transcripts.get(line.id)
        cells = {
            "institution": evaluation.institution,
            **_cells(line, "course", "title", "units", "basis", "grade", "requirement", "earned"),
            "term": transcript and transcript.term,
            "transcript_units": transcript and transcript.units,
            "transcript_grade": transcript and transcript.grade,
            "quarter_factor": str(evaluation.quarter_factor),
            "allowance": evaluation.allowance,
        }
        yield "applications", cells
    for need in evaluation.requirements.values():
        cells = {
            "requirement": need.id,
            "target": " or ".join(need.targets),
            **_cells(need, "title", "kind", "units", "grade", "level"),
            "residency": "yes" if need.residency else "no",
            "pass_ok": "yes" if need.takes_pass else "no",
        }
        yield "requirements", cells
    for row in evaluation.equivalencies:
        if evaluation.unsettled.keys().isdisjoint(row.courses):
            cells = _cells(row, "title", "target", "level", "grade")
            yield "equivalencies", {"course": " + ".join(row.courses), **cells}
    yield from (("grades", {"grade": g.id, "points": g.points}) for g in evaluation.grades.values())
    yield from (
        ("awards", {"requirement": r.reference}) for r in evaluation.records if r.type == AWARD
    )
    yield from (("notes", {"note": note.text}) for note in evaluation.notes)


TABLES = Tables(
    key="packet",
    tables=[APPLICATIONS, REQUIREMENTS, EQUIVALENCIES, GRADES, AWARDS, NOTES],
    builder=EvaluationBuilder,
    settings=Settings,
    unit=UNIT,
    rows_of=rows_of,
)
