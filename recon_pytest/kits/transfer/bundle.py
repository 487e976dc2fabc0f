"""Transfer tables as registrars keep them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from ...formats.bundles.reader import Bundle, BundleSpec, Rows, notes_in, notes_table
from ...formats.bundles.tables import BundleSettings, Row, TableSpec, one_value
from . import parser
from .models import (
    AWARD,
    TRANSCRIPT,
    Application,
    Basis,
    Equivalency,
    Evaluation,
    Grade,
    Record,
    Requirement,
    course_code,
)
from .render import render

_TOGETHER, _EITHER = re.compile(r" ?[;+] ?| (?:and|&) ", re.I), re.compile(r" or ", re.I)
_LETTERS = {
    "A+": "4",
    "A": "4",
    "A-": "3.7",
    "B+": "3.3",
    "B": "3",
    "B-": "2.7",
    "C+": "2.3",
    "C": "2",
}
_LETTERS |= {"C-": "1.7", "D+": "1.3", "D": "1", "D-": "0.7", "F": "0", "NP": "0", "NC": "0"}
USUAL_SCALE = {name: Grade(id=name, points=Decimal(points)) for name, points in _LETTERS.items()}
USUAL_SCALE |= {name: Grade(id=name, points="pass") for name in ("P", "CR")}


class Settings(BundleSettings):
    basis: Basis | None = None
    quarter_factor: Annotated[
        Fraction, BeforeValidator(lambda value: parser.factor(str(value)))
    ] = Fraction(2, 3)
    allowance: Decimal | None = Field(default=None, ge=0)


def _one_code(text: str) -> str:
    if _TOGETHER.search(text) or _EITHER.search(text) or "," in text:
        raise ValueError(f"{text!r} names more than one course: give each a row")
    return course_code(text)


def _alternatives(text: str) -> list[list[str]]:
    """Each alternative is the courses that are needed together."""
    options = _EITHER.split(text)
    for option in options:
        bracketed = option.startswith("(") and option.endswith(")")
        if (
            "," in option
            or option.count("(") != option.count(")")
            or (options[1:] and _TOGETHER.search(option) and not bracketed)
        ):
            raise ValueError(f"{text!r} can be read two ways: write it as (A + B) or C")
    return [
        [course_code(course) for course in _TOGETHER.split(option) if course] for option in options
    ]


def _requirement_id(text: str) -> str:
    return text.upper().replace(" ", "-")


def _requirement(row: Row) -> Requirement:
    row.check_width()
    return Requirement(
        id=row.read("requirement", _requirement_id),
        title=row.text("title") or row.text("requirement"),
        kind="category" if row.text("target").upper().startswith("CAT-") else "named",
        target=row.read("target", _one_code),
        units=row.number_in("units"),
        grade=row.read("grade", parser.grade),
        takes_pass=bool(row.flag("pass_ok")),
        level=row.choice("level", "lower", "upper", default="lower"),
        residency=bool(row.flag("residency")),
        rule="AR-2.4" if row.text("target").upper().startswith("CAT-") else "AR-2.1",
    )


def _equivalencies(row: Row) -> Iterator[Equivalency]:
    row.check_width()
    level = row.choice("level", "lower", "upper", default="lower")
    for courses in row.read("course", _alternatives):
        for target in (
            target for targets in row.read("target", _alternatives) for target in targets
        ):
            yield Equivalency(
                courses=tuple(courses), title=row.text("title") or "-", target=target, level=level
            )


def _grade(row: Row) -> Grade:
    word = row.text("points").lower()
    return Grade(
        id=row.read("grade", parser.grade),
        points=word if word in ("pass", "n/a") else row.number_in("points"),
    )


def _courses_named(row: Row) -> set[str]:
    parts = re.split(r"[;+,]| (?:and|or|&) ", row.text("course"), flags=re.I)
    return {course_code(part) for part in parts if re.search(r"[^\W_]", part)}


class Builder:
    def __init__(self, bundle: Bundle) -> None:
        assert isinstance(bundle.settings, Settings)
        bundle.require("requirements", "equivalencies")
        self.bundle, self.settings = bundle, bundle.settings
        self.requirements: defaultdict[str, list[Row]] = defaultdict(list)
        self.equivalencies: defaultdict[str, list[Row]] = defaultdict(list)
        for row in bundle.shared["requirements"]:
            self.requirements[_requirement_id(row.text("requirement"))].append(row)
        for row in bundle.shared["equivalencies"]:
            for course in _courses_named(row):
                self.equivalencies[course].append(row)

    def __call__(self, name: str, rows: Rows) -> str:
        lines, scale = rows["applications"], [*self.bundle.shared["grades"], *rows["grades"]]
        institution = one_value(lines, "institution", lambda row: row.text("institution"))
        factor = one_value(
            lines, "quarter_factor", lambda row: row.maybe("quarter_factor", parser.factor)
        )
        allowance = one_value(
            lines, "allowance", lambda row: row.maybe("allowance", row.numbers("allowance"))
        )
        evaluation = Evaluation(
            id=name,
            institution=institution or "the sending institution",
            quarter_factor=factor or self.settings.quarter_factor,
            allowance=allowance or self.settings.allowance,
            grades={grade.id: grade for grade in map(_grade, scale)} or USUAL_SCALE,
            notes=notes_in(rows),
        )
        for row in lines:
            self._add_application(evaluation, row)
        for row in rows["awards"]:
            reference = row.read("requirement", _requirement_id)
            evaluation.records.append(
                Record(id=f"AWARD-{len(evaluation.records) + 1}", type=AWARD, reference=reference)
            )
        self._add_catalog(evaluation, rows, institution)
        lacks = {
            "Prior credit was not checked: no table of awards.": "awards" not in self.bundle.tables,
            "Transcripts were not checked: no transcript_grade.": not any(
                row.text("transcript_grade") for row in lines
            ),
            "Residency was not checked: the requirements have no such column.": "residency"
            not in self.bundle.tables["requirements"].columns,
            "Division was not checked: the requirements have no level.": "level"
            not in self.bundle.tables["requirements"].columns,
            "The usual 4.0 scale with plus and minus was used: no table of grades.": not scale,
        }
        evaluation.caveats = [caveat for caveat, lacking in lacks.items() if lacking]
        return render(evaluation)

    def _add_application(self, evaluation: Evaluation, row: Row) -> None:
        line = Application(
            id=f"A{len(evaluation.applications) + 1}",
            course=row.read("course", _one_code),
            title=row.text("title"),
            units=row.number_in("units"),
            basis=row.choice("basis", "semester", "quarter", default=self.settings.basis),
            grade=parser.grade(row.text("grade")),
            requirement=row.read("requirement", _requirement_id),
        )
        evaluation.applications.append(line)
        evaluation.records.append(
            Record(
                id=f"ROW-{line.id}",
                type=TRANSCRIPT,
                reference=line.id,
                content="The row of applications",
                units=row.maybe("transcript_units", row.numbers("transcript_units")),
                grade=row.maybe("transcript_grade", parser.grade),
                term=row.text("term") or None,
            )
        )

    def _add_catalog(self, evaluation: Evaluation, rows: Rows, institution: str | None) -> None:
        """Only the rows that this packet needs, so that a bad one refuses no other."""
        needed = [
            *(line.requirement for line in evaluation.applications),
            *(r.reference for r in evaluation.records if r.type == AWARD),
        ]
        for row in [
            *(row for name in needed for row in self.requirements.get(name, ())),
            *rows["requirements"],
        ]:
            need = _requirement(row)
            if evaluation.requirements.setdefault(need.id, need) != need:
                raise row.error("requirement", f"{need.id} is defined twice")
        found: dict[str, Equivalency] = {}
        shared = (
            row
            for line in evaluation.applications
            for row in self.equivalencies.get(line.course, ())
        )
        for row in [*shared, *rows["equivalencies"]]:
            if row.text("institution") and not institution:
                raise row.error(
                    "institution", f"packet {evaluation.id} names no institution to match it with"
                )
            if row.text("institution").casefold() in ("", (institution or "").casefold()):
                for equivalency in _equivalencies(row):
                    if found.setdefault(equivalency.id, equivalency).level != equivalency.level:
                        raise row.error("level", f"{equivalency.id} is given at two levels")
        evaluation.equivalencies = list(found.values())


def _cells(row: object, *names: str) -> dict[str, Any]:
    return {name: getattr(row, name) for name in names}


def rows_of(evaluation: Evaluation) -> Iterator[tuple[str, dict[str, Any]]]:
    for line in evaluation.applications:
        transcript = next(
            (r for r in evaluation.records if r.reference == line.id and r.type == TRANSCRIPT), None
        )
        yield (
            "applications",
            {
                "institution": evaluation.institution,
                **_cells(line, "course", "title", "units", "basis", "grade", "requirement"),
                "term": transcript and transcript.term,
                "transcript_units": transcript and transcript.units,
                "transcript_grade": transcript and transcript.grade,
                "quarter_factor": str(evaluation.quarter_factor),
                "allowance": evaluation.allowance,
            },
        )
    for need in evaluation.requirements.values():
        yield (
            "requirements",
            {
                "requirement": need.id,
                **_cells(need, "title", "target", "units", "grade", "level"),
                "residency": "yes" if need.residency else "no",
                "pass_ok": "yes" if need.takes_pass else "no",
            },
        )
    for row in evaluation.equivalencies:
        yield (
            "equivalencies",
            {
                "course": " + ".join(row.courses),
                **_cells(row, "title", "target", "level"),
            },
        )
    yield from (
        ("grades", {"grade": grade.id, "points": grade.points})
        for grade in evaluation.grades.values()
    )
    yield from (
        ("awards", {"requirement": r.reference}) for r in evaluation.records if r.type == AWARD
    )
    yield from (("notes", {"note": note.text}) for note in evaluation.notes)


BUNDLE = BundleSpec(
    key="packet",
    tables=[
        TableSpec(
            "applications",
            ("packet", "course", "units", "grade", "requirement"),
            (
                "basis",
                "title",
                "term",
                "institution",
                "transcript_units",
                "transcript_grade",
                "quarter_factor",
                "allowance",
                "note",
            ),
            {"unit basis": "basis", "notes": "note"},
        ),
        TableSpec(
            "requirements",
            ("requirement", "target", "units", "grade"),
            ("title", "level", "residency", "pass_ok", "packet"),
        ),
        TableSpec(
            "equivalencies",
            ("course", "target"),
            ("title", "level", "institution", "packet"),
            {"courses": "course"},
        ),
        TableSpec("grades", ("grade", "points"), ("packet",)),
        TableSpec("awards", ("packet", "requirement")),
        notes_table("packet"),
    ],
    settings=Settings,
    builder=Builder,
    rows_of=rows_of,
)
