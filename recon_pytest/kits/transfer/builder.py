"""Builds an evaluation from a bundle's rows."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from datetime import date
from decimal import Decimal
from fractions import Fraction
from typing import Annotated

from pydantic import BeforeValidator, Field

from recon_pytest import (
    Builder,
    BundleSettings,
    PacketRows,
    SharedRows,
    TableRow,
    one_value,
    values,
)

from . import cells, parser
from .models import (
    AWARD,
    TRANSCRIPT,
    Application,
    Basis,
    Equivalency,
    Evaluation,
    Record,
    Unsettled,
    course_code,
)
from .terms import Term, term_or_day

SCOPES = ("campus", "program")
WITHDRAWALS = ("W", "WP", "WF", "EW", "MW")


class Settings(BundleSettings):
    basis: Basis | None = None
    quarter_factor: Annotated[
        Fraction, BeforeValidator(lambda value: parser.factor(str(value)))
    ] = Fraction(2, 3)
    allowance: Decimal | None = Field(default=None, ge=0)
    articulations_stand: bool = False
    campus: str = ""
    program: str = ""


class EvaluationBuilder(Builder):
    """What all the evaluations of one bundle have in common."""

    def __init__(self, shared: SharedRows) -> None:
        super().__init__(shared)
        assert isinstance(shared.settings, Settings)
        shared.require("requirements", "equivalencies")
        self.settings = shared.settings
        self.requirements: defaultdict[str, list[TableRow]] = defaultdict(list)
        self.equivalencies: defaultdict[str, list[TableRow]] = defaultdict(list)
        for row in shared["requirements"]:
            self.requirements[cells.requirement_id(row.text("requirement"))].append(row)
        for row in shared["equivalencies"]:
            for course in cells.courses_named(row):
                self.equivalencies[course].append(row)
        catalog = [*shared["requirements"], *shared["equivalencies"]]
        self.scopes = {
            column: {values.squashed(row.scope(column)) for row in catalog} - {""}
            for column in SCOPES
        }

    def build(self, rows: PacketRows) -> Evaluation:
        return EvaluationDraft(self, rows).finish()


class EvaluationDraft:
    """One student's evaluation, while its rows are read."""

    def __init__(self, builder: EvaluationBuilder, rows: PacketRows) -> None:
        self.builder, self.rows, settings = builder, rows, builder.settings
        lines = rows["applications"]
        named = {values.squashed(row.text("institution")): row.text("institution") for row in lines}
        self.colleges = {key: name for key, name in named.items() if key}
        self.scopes = {column: self._scope(column) for column in SCOPES}
        factor = one_value(
            lines, "quarter_factor", lambda row: row.maybe("quarter_factor", parser.factor)
        )
        allowance = one_value(
            lines, "allowance", lambda row: row.maybe("allowance", row.numbers("allowance"))
        )
        self.evaluation = Evaluation(
            id=rows.id,
            institution="; ".join(sorted(self.colleges.values())) or "the sending institution",
            quarter_factor=factor or settings.quarter_factor,
            allowance=settings.allowance if allowance is None else allowance,
            articulations_stand=settings.articulations_stand,
        )
        self.taken: defaultdict[tuple[str, str], list[TableRow]] = defaultdict(list)
        """The rows of each (college, course)."""

    def _scope(self, column: str) -> str:
        """The campus or program that the student is applying to."""
        lines, known = self.rows["applications"], self.builder.scopes[column]
        own = one_value(lines, column, lambda row: row.text(column)) or getattr(
            self.builder.settings, column
        )
        if not own and len(known) > 1:
            cause = "the catalog covers several: give it in a column, or in recon.toml"
            raise lines[0].error(column, cause)
        if own and known and values.squashed(own) not in known:
            raise lines[0].error(column, f"the catalog has no row for {own!r}")
        return values.squashed(own)

    def _in_scope(self, rows: Iterable[TableRow]) -> list[TableRow]:
        scopes = [(column, own) for column, own in self.scopes.items() if own]
        return [
            row
            for row in rows
            if all(values.squashed(row.scope(c)) in ("", own) for c, own in scopes)
        ]

    def finish(self) -> Evaluation:
        evaluation, shared = self.evaluation, self.builder.shared
        scale = [*shared["grades"], *self.rows["grades"]]
        self._add_grades(scale)
        for row in self.rows["applications"]:
            self._add_application(row)
        for row in self.rows["awards"]:
            reference = row.read("requirement", cells.requirement_id)
            number = len(evaluation.records) + 1
            evaluation.records.append(
                Record(id=f"AWARD-{number}", type=AWARD, reference=reference, source=row)
            )
        self._add_requirements()
        self._add_equivalencies()
        transcribed = any(row.text("transcript_grade") for row in self.rows["applications"])
        lacks = {
            "Prior credit was not checked: no table of awards.": not shared.has("awards"),
            "Transcripts were not checked: no transcript_grade.": not transcribed,
            "Residency was not checked: the requirements have no such column.": not shared.has(
                "requirements", "residency"
            ),
            "Division was not checked: the requirements have no level.": not shared.has(
                "requirements", "level"
            ),
            "The usual 4.0 scale with plus and minus was used: no table of grades.": not scale,
        }
        evaluation.caveats = [caveat for caveat, lacking in lacks.items() if lacking]
        return evaluation

    def _add_grades(self, scale: list[TableRow]) -> None:
        self.rows.use(scale)
        grades = self.evaluation.grades = {} if scale else dict(cells.USUAL_SCALE)
        for row in scale:
            grade = cells.grade(row)
            if (first := grades.setdefault(grade.id, grade)) != grade:
                raise row.error("points", f"{first.source} gives {grade.id} other points")

    def _named(self, college: str, course: str) -> str:
        """With several colleges, one code may be two courses, so each is named with its college."""
        return (
            f"{course_code(self.colleges[college])}:{course}" if len(self.colleges) > 1 else course
        )

    def _add_application(self, row: TableRow) -> None:
        evaluation, course = self.evaluation, row.read("course", cells.one_code)
        if len(self.colleges) > 1:
            row.read("institution", str)
        college = values.squashed(row.text("institution")) or next(iter(self.colleges), "")
        self.taken[college, course].append(row)
        line = Application(
            id=f"A{len(evaluation.applications) + 1}",
            course=self._named(college, course),
            title=row.text("title"),
            units=row.figure("units"),
            basis=cells.basis(row, self.builder.settings.basis),
            grade=parser.grade(row.text("grade")),
            requirement=row.maybe("requirement", cells.requirement_id) or "",
            earned=row.maybe("earned", row.numbers("earned")),
            source=row,
        )
        grade = evaluation.grades.get(line.grade)
        if line.grade in WITHDRAWALS or (grade and grade.points == 0):
            line.earned = Decimal(0)
        evaluation.applications.append(line)
        transcript = Record(id=f"ROW-{line.id}", type=TRANSCRIPT, reference=line.id, source=row)
        transcript.content, transcript.term = "The row of applications", _term(row, "term")
        transcript.units = row.maybe("transcript_units", row.numbers("transcript_units"))
        transcript.grade = row.maybe("transcript_grade", parser.grade)
        evaluation.records.append(transcript)

    def _add_requirements(self) -> None:
        """Only the rows that this packet needs, so that a bad one refuses no other."""
        evaluation, shared = self.evaluation, self.builder.requirements
        awards = [record for record in evaluation.records if record.type == AWARD]
        names = [
            *(line.requirement for line in evaluation.applications),
            *(a.reference for a in awards),
        ]
        listed = (
            row
            for name in (shared if "" in names else dict.fromkeys(names))
            for row in shared.get(name, ())
        )
        rows = self._in_scope([*listed, *self.rows["requirements"]])
        self.rows.use(rows)
        for row in rows:
            need = cells.requirement(row)
            first = evaluation.requirements.setdefault(need.id, need)
            if replace(first, target=need.target, title=need.title) != need:
                raise row.error("requirement", f"{first.source} gives {need.id} other terms")
            first.target = "|".join(sorted({*first.targets, *need.targets}))
        for award in (award for award in awards if award.reference not in evaluation.requirements):
            assert isinstance(award.source, TableRow)
            raise award.source.error("requirement", f"{award.reference} is not in requirements")

    def _add_equivalencies(self) -> None:
        found: dict[str, Equivalency] = {}
        own = self.rows["equivalencies"]
        for (college, course), attempts in self.taken.items():
            rows = [
                *self.builder.equivalencies.get(course, ()),
                *(r for r in own if course in cells.courses_named(r)),
            ]
            rows = [row for row in self._in_scope(rows) if self._is_from(row, college)]
            self.rows.use(rows)
            covering = self._covering(rows, self._named(college, course), attempts)
            for row in covering:
                for each in self._equivalencies(row, college, course):
                    first = found.setdefault(each.id, each)
                    if (first.level, first.grade) != (each.level, each.grade):
                        raise row.error(
                            None, f"{first.source} gives {each.id} another level or grade"
                        )
        self.evaluation.equivalencies = list(found.values())
        for each in found.values():
            rivals = (r for r in found.values() if r.courses == each.courses and r is not each)
            if each.target == cells.NO_TARGET and (rival := next(rivals, None)):
                for course in each.courses:
                    reason = f"the table says both {rival.target} and Not Articulated"
                    self._unsettle(course, reason, each.source)

    def _is_from(self, row: TableRow, college: str) -> bool:
        if row.scope("institution") and not college:
            raise row.error(
                "institution", f"packet {self.rows.id} names no institution to match it with"
            )
        return values.squashed(row.scope("institution")) in ("", college)

    def _unsettle(self, course: str, reason: str, source: object) -> None:
        self.evaluation.unsettled.setdefault(
            course, Unsettled(id=course, reason=reason, source=source)
        )

    def _covering(
        self, rows: list[TableRow], course: str, attempts: list[TableRow]
    ) -> list[TableRow]:
        """The rows that were in force when the course was last taken."""
        covering = []
        for row in rows:
            first, last = (_bound(row, column) for column in ("from", "until"))
            try:
                if not (first or last) or _covers(first, last, attempts):
                    covering.append(row)
            except ValueError as error:
                self._unsettle(course, f"its equivalency may not cover its term: {error}", row)
        if rows and not covering:
            self._unsettle(
                course, "no equivalency was in force in the term when it was taken", rows[0]
            )
        return covering

    def _equivalencies(self, row: TableRow, college: str, course: str) -> Iterable[Equivalency]:
        """A sequence is left out if another of its courses was taken outside the row's terms."""
        first, last = (_bound(row, column) for column in ("from", "until"))
        for courses in (courses for courses in cells.sending_courses(row) if course in courses):
            others = [rows for each in courses if (rows := self.taken.get((college, each)))]
            if (first or last) and not all(_surely_covers(first, last, rows) for rows in others):
                continue
            for target in cells.targets(row):
                yield Equivalency(
                    courses=tuple(self._named(college, each) for each in courses),
                    title=row.text("title") or "-",
                    target=target,
                    level=row.choice("level", cells.LEVELS, default="lower"),
                    grade=row.maybe("grade", cells.least_grade),
                    source=row,
                )


def _term(row: TableRow, column: str) -> str | None:
    """A day is written out, since only its own column shows which way round it is."""
    text = row.text(column)
    is_day = text.count("/") == 2 or text.count(".") == 2
    return str(row.day(column)) if is_day else text or None


def _bound(row: TableRow, column: str) -> Term | date | None:
    def read(text: str) -> Term | date:
        try:
            return Term.of(text)
        except ValueError:
            return row.days(column)(text)

    return None if row.text(column).lower() in ("present", "current") else row.maybe(column, read)


def _covers(first: Term | date | None, last: Term | date | None, attempts: list[TableRow]) -> bool:
    texts = [_term(row, "term") for row in attempts]
    if not all(texts):
        raise ValueError("the application gives no term")
    taken = [term_or_day(text) for text in texts if text]
    term = max(each if isinstance(each, Term) else Term.on(each) for each in taken)
    return (first is None or term.is_from(first)) and (last is None or term.is_until(last))


def _surely_covers(
    first: Term | date | None, last: Term | date | None, attempts: list[TableRow]
) -> bool:
    try:
        return _covers(first, last, attempts)
    except ValueError:
        return False
