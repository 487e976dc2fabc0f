"""Makes an evaluation from its tables: it finds the catalog's rows for each course."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import date, timedelta
from decimal import Decimal
from typing import TypeVar

from recon_pytest import BundleContext, InputError, Source, source_of, values

from . import cells
from .equivalencies import Entry, by_course
from .models import (
    AWARD,
    FROM_A_ROW,
    TRANSCRIPT,
    UNGRADED,
    UNNAMED_COLLEGE,
    Application,
    Equivalency,
    Evaluation,
    Grade,
    Record,
    Requirement,
    Unsettled,
    course_code,
)
from .tables import ApplicationRow, EquivalencyRow, EvaluationTables, RequirementRow
from .terms import Term, term_or_day

MOST_UNITS = {"semester": 15, "quarter": 22}
"""A full term's load. More than that for one course is a slip, such as 30 for 3.0."""
CatalogRow = TypeVar("CatalogRow", RequirementRow, EquivalencyRow)


def build_evaluation(tables: EvaluationTables, bundle: BundleContext) -> Evaluation:
    for table in ("requirements", "equivalencies"):
        if not bundle.has(table):
            raise InputError(f"it needs a table {table!r}")
    draft = EvaluationDraft(tables, bundle)
    draft.add_grades()
    for application in tables.applications:
        draft.add_application(application)
    draft.add_requirements()
    draft.add_equivalencies()
    draft.unsettle_unjoined()
    is_transcribed = any(row.transcript_grade for row in tables.applications)
    checks = {
        "Prior credit was not checked: no table of awards.": bundle.has("awards"),
        "Transcripts were not checked: no transcript_grade.": is_transcribed,
        "Residency was not checked: the requirements have no such column.": bundle.has(
            "requirements", "residency"
        ),
        "Division was not checked: the requirements have no level.": bundle.has(
            "requirements", "level"
        ),
        "The usual 4.0 scale with plus and minus was used: no table of grades.": tables.grades,
    }
    not_checked = [caveat for caveat, was_run in checks.items() if not was_run]
    draft.evaluation.caveats = [*draft.assumed, *not_checked]
    return draft.evaluation


def _by_requirement(rows: list[RequirementRow]) -> dict[str, list[RequirementRow]]:
    found = defaultdict(list)
    for row in rows:
        found[cells.requirement_id(row.requirement)].append(row)
    return found


def _wanted(rows: list[RequirementRow]) -> set[str]:
    found: set[str] = set()
    for row in rows:
        with suppress(InputError):  # a bad row refuses only the packets that need it
            found.update(re.split("[|+]", row.target))
    return found


def _scopes(needs: list[RequirementRow], rows: list[EquivalencyRow]) -> dict[str, set[str]]:
    """The campuses and programs that the catalog covers."""
    campuses = {*(need.campus for need in needs), *(row.campus for row in rows)}
    named = {"campus": campuses, "program": {need.program for need in needs}}
    return {column: set(map(values.squashed, names)) - {""} for column, names in named.items()}


class EvaluationDraft:
    """One student's evaluation, while its rows are read."""

    def __init__(self, tables: EvaluationTables, bundle: BundleContext) -> None:
        self.tables, self.bundle, settings = tables, bundle, tables.settings
        self.colleges = {values.squashed(name): name for name in tables.institution}
        self.evaluation = Evaluation(
            id=tables.id,
            institution="; ".join(sorted(self.colleges.values())) or UNNAMED_COLLEGE,
            campus=self._scope("campus", tables.campus or settings.campus),
            program=self._scope("program", tables.program or settings.program),
            quarter_factor=tables.quarter_factor or settings.quarter_factor,
            allowance=settings.allowance if tables.allowance is None else tables.allowance,
            articulations_stand=settings.articulations_stand,
        )
        self.taken: defaultdict[tuple[str, str], list[ApplicationRow]] = defaultdict(list)
        """The rows of each (college, course)."""
        self.assumed: dict[str, None] = {}
        self.unjoined: dict[str, RequirementRow] = {}
        """The targets of requirements whose rows may mean "and" or "or", each with its row."""

    def _scope(self, column: str, own: str) -> str:
        """The campus or program that the student is applying to."""
        tables, source = self.tables, source_of(self.tables.applications[0])
        known = self.bundle.once(_scopes, tables.requirements, tables.equivalencies)[column]
        if not own and len(known) > 1:
            cause = "the catalog covers several: give it in a column, or in recon.toml"
            raise source.error(column, cause)
        if own and known and values.squashed(own) not in known:
            raise source.error(column, f"the catalog has no row for {own!r}")
        return own

    def _in_scope(self, rows: Iterable[CatalogRow]) -> list[CatalogRow]:
        kept = list(rows)
        for column in ("campus", "program"):
            if own := values.squashed(getattr(self.evaluation, column)):
                kept = [r for r in kept if values.squashed(getattr(r, column, "")) in ("", own)]
        return kept

    def add_grades(self) -> None:
        self.bundle.use(self.tables.grades)
        grades = self.evaluation.grades = {} if self.tables.grades else dict(cells.USUAL_SCALE)
        for row in self.tables.grades:
            grade = Grade(id=row.grade, points=row.points, source=source_of(row))
            if (first := grades.setdefault(grade.id, grade)) != grade:
                raise source_of(row).error(
                    "points", f"{first.source} gives {grade.id} other points"
                )

    def _named(self, college: str, course: str) -> str:
        """With several colleges, one code may be two courses, so each is named with its college."""
        if len(self.colleges) > 1:
            return f"{course_code(self.colleges[college])}:{course}"
        return course

    def add_application(self, row: ApplicationRow) -> None:
        evaluation, source = self.evaluation, source_of(row)
        college = values.squashed(row.institution)
        if college not in self.colleges:
            if len(self.colleges) > 1:
                raise source.error("institution", "it is empty")
            college = next(iter(self.colleges), "")
        self.taken[college, row.course].append(row)
        line = Application(
            id=f"A{len(evaluation.applications) + 1}",
            course=self._named(college, row.course),
            title=row.title,
            units=row.units,
            basis=self._basis(row, college),
            grade=row.grade,
            requirement=row.requirement,
            earned=row.earned,
            source=source,
        )
        grade = evaluation.grades.get(line.grade)
        if line.grade in (*UNGRADED, "WF") or (grade and grade.points == 0):
            line.earned = Decimal(0)
        if doubt := _cannot_be(row, line):
            self._unsettle(line.course, doubt, source)
        evaluation.applications.append(line)
        transcript = Record(id=f"ROW-{line.id}", type=TRANSCRIPT, reference=line.id, source=source)
        transcript.content, transcript.term = FROM_A_ROW, row.term
        transcript.units, transcript.grade = row.transcript_units, row.transcript_grade
        evaluation.records.append(transcript)

    def _basis(self, row: ApplicationRow, college: str) -> str:
        """A heading such as "Units (quarter)" gives it too, and must agree with the row."""
        settings, heading = self.tables.settings, _basis_of_heading(row)
        calendars = {values.squashed(name): basis for name, basis in settings.calendars.items()}
        found = row.basis or heading or calendars.get(college) or settings.basis
        if not found:
            self._ask_for_basis(college)
            cause = "it is empty. Fill it in, or say whether the units are semester or quarter"
            raise source_of(row).error("basis", f"{cause} units with `recon map`")
        if not (row.basis or heading):
            whose = self.colleges.get(college, "the transcript")
            self.assumed[f"Assumed: {whose} has {found} units, as answered."] = None
        if heading not in ("", found):
            cause = f"it is {found}, and the heading of its units says {heading}"
            raise source_of(row).error("basis", cause)
        return found

    def _ask_for_basis(self, college: str) -> None:
        """The answer holds for one college, or else for the one file that names none."""
        options = {"semester": "they count as they stand", "quarter": "they are converted"}
        if college:
            name = self.colleges[college]
            question = f"Does {name} count in semester or quarter units?"
            self.bundle.ask(("calendars", name), question=question, options=options)
        else:
            question = "Are these semester or quarter units?"
            keys = ("constants", "applications", "basis")
            self.bundle.ask(keys, question=question, options=options)

    def add_requirements(self) -> None:
        """Only the rows that this packet needs, so that a bad one refuses no other."""
        evaluation, awards = self.evaluation, self.tables.awards
        catalog = self.bundle.once(_by_requirement, self.tables.requirements)
        names = [line.requirement for line in evaluation.applications]
        names += (row.requirement for row in awards)
        wanted = catalog if "" in names else dict.fromkeys(names)
        rows = self._in_scope(row for name in wanted for row in catalog.get(name, ()))
        self.bundle.use(rows)
        for requirement_rows in _by_requirement(rows).values():
            self._add_requirement(requirement_rows)
        for row in awards:
            source, name = source_of(row), f"AWARD-{len(evaluation.records) + 1}"
            if row.requirement not in evaluation.requirements:
                raise source.error("requirement", f"{row.requirement} is not in requirements")
            award = Record(id=name, type=AWARD, reference=row.requirement, source=source)
            evaluation.records.append(award)

    def _add_requirement(self, rows: list[RequirementRow]) -> None:
        """A person says whether a requirement's rows are alternatives, or are all needed."""
        first, *others = needs = list(map(_requirement, rows))
        self.evaluation.requirements[first.id] = first
        answers = self.tables.settings.several_rows.items()
        answer = {cells.requirement_id(name): word for name, word in answers}.get(first.id)
        for need in others:
            units = need.units if answer != "any" else first.units
            if replace(first, target=need.target, title=need.title, units=units) != need:
                cause = f"{first.source} gives {need.id} other terms"
                raise need.source.error("requirement", cause)
        distinct = {need.target: need for need in needs}
        if len(distinct) == 1 and all(need.units == first.units for need in others):
            return
        mixes = any(need.together or (answer == "all" and need.targets[1:]) for need in needs)
        if mixes or len(distinct) == 1:
            cause = f"{first.source} gives {first.id} other targets or units"
            raise others[0].source.error("target", cause)
        targets = sorted({target for need in needs for target in need.targets})
        if answer == "all":
            first.units = sum((need.units for need in distinct.values()), Decimal(0))
        elif answer is None:
            self._ask_how_many(rows[0], targets)
        first.target = ("+" if answer == "all" else "|").join(targets)

    def _ask_how_many(self, row: RequirementRow, targets: list[str]) -> None:
        self.unjoined |= dict.fromkeys(targets, row)
        question = f"{row.requirement} has rows for {', '.join(targets)}. How many are needed?"
        options = {"any": "any one of them meets it", "all": "all are needed, with all their units"}
        self.bundle.ask(("several_rows", row.requirement), question=question, options=options)

    def unsettle_unjoined(self) -> None:
        """Sends a course to a person until it is known whether it meets its requirement alone."""
        for equivalency in self.evaluation.equivalencies:
            if row := self.unjoined.get(equivalency.target):
                reason = f"{row.requirement} has several rows, which may mean any or all of them"
                for course in equivalency.courses:
                    self._unsettle(course, f"{reason}: say which with `recon map`", source_of(row))

    def add_equivalencies(self) -> None:
        catalog = self.bundle.once(by_course, self.tables.equivalencies)
        found: dict[str, Equivalency] = {}
        for (college, course), attempts in self.taken.items():
            entries = [each for each in catalog.get(course, ()) if self._serves(each, college)]
            self.bundle.use(row for entry in entries for row in entry.rows)
            for entry in self._covering(entries, self._named(college, course), attempts):
                for each in self._equivalencies(entry, college, course):
                    first = found.setdefault(each.id, each)
                    if (first.level, first.grade) != (each.level, each.grade):
                        cause = f"{first.source} gives {each.id} another level or grade"
                        raise source_of(entry.first).error(None, cause)
        self.evaluation.equivalencies = list(found.values())
        for each in (each for each in found.values() if self._is_a_verdict(each.target)):
            rivals = (r for r in found.values() if r.courses == each.courses and r is not each)
            if rival := next(rivals, None):
                for course in each.courses:
                    reason = f"the table says both {rival.target} and {each.target}"
                    self._unsettle(course, reason, each.source)

    def _is_a_verdict(self, target: str) -> bool:
        """Words such as "Not Transferable", which name no course, category or requirement."""
        if target.startswith("CAT-") or any(map(str.isdigit, target)):
            return False
        return target not in self.bundle.once(_wanted, self.tables.requirements)

    def _serves(self, entry: Entry, college: str) -> bool:
        return bool(self._in_scope([entry.first])) and self._is_from(entry.first, college)

    def _is_from(self, row: EquivalencyRow, college: str) -> bool:
        if row.institution and not college:
            cause = f"packet {self.tables.id} names no institution to match it with"
            raise source_of(row).error("institution", cause)
        return values.squashed(row.institution) in ("", college)

    def _unsettle(self, course: str, reason: str, source: Source) -> None:
        unsettled = Unsettled(id=course, reason=reason, source=source)
        self.evaluation.unsettled.setdefault(course, unsettled)

    def _covering(
        self, entries: list[Entry], course: str, attempts: list[ApplicationRow]
    ) -> list[Entry]:
        """Those that were in force when the course was last taken."""
        covering = []
        for entry in entries:
            try:
                is_in_force, doubt = _covers(entry.first, attempts), entry.doubt()
            except ValueError as error:
                is_in_force, doubt = True, f"its equivalency may not cover its term: {error}"
            if len(self.colleges) > 1 and not entry.first.institution:
                doubt = doubt or "its equivalency names no college, and the student has several"
            if is_in_force and doubt:
                self._unsettle(course, doubt, source_of(entry.first))
            elif is_in_force:
                covering.append(entry)
        by_start: defaultdict[object, set[str]] = defaultdict(set)
        for entry in (each for each in covering if each.first.start):
            by_start[entry.first.start] |= {t for t in entry.targets() if not t.startswith("CAT-")}
        if len(set(map(frozenset, filter(None, by_start.values())))) > 1:
            reason = "a later equivalency gives another target, and the earlier one has no end"
            self._unsettle(course, reason, source_of(covering[-1].first))
        if entries and not covering:
            reason = "no equivalency was in force in the term when it was taken"
            self._unsettle(course, reason, source_of(entries[0].first))
        return covering

    def _equivalencies(self, entry: Entry, college: str, course: str) -> Iterable[Equivalency]:
        """A sequence is left out if another of its courses was taken outside the row's terms."""
        row = entry.first
        for courses in (courses for courses in entry.sending_courses() if course in courses):
            others = [rows for each in courses if (rows := self.taken.get((college, each)))]
            if not all(_surely_covers(row, each) for each in others):
                continue
            for target in entry.targets():
                yield Equivalency(
                    courses=tuple(self._named(college, each) for each in courses),
                    title=row.title or "-",
                    target=target,
                    level=row.level,
                    grade=row.grade,
                    source=source_of(row),
                )


def _cannot_be(row: ApplicationRow, line: Application) -> str | None:
    """Why a course's own cells cannot all be true, if they cannot."""
    if line.units > MOST_UNITS[line.basis]:
        return f"{line.units} {line.basis} units are more than one course has"
    term = row.term or ""
    calendar = re.search(r"(?i)\b(?:quarter|qtr|semester|sem)\b", term)
    if calendar and calendar[0][0].lower() != line.basis[0]:
        return f"its term is {term}, and its units are given as {line.basis} units"
    if line.grade and line.grade not in UNGRADED and _is_to_come(term):
        return f"it has a grade, and its term, {term}, has not begun"
    return None


def _is_to_come(term: str) -> bool:
    today = date.today()
    try:
        taken = term_or_day(term)
    except ValueError:
        return any(int(year) > today.year + 1 for year in re.findall(r"\b2\d{3}\b", term))
    start = date(taken.year, taken.months[0], 1) if isinstance(taken, Term) else taken
    return start > today + timedelta(60)


def _requirement(row: RequirementRow) -> Requirement:
    if _basis_of_heading(row) == "quarter":
        raise source_of(row).error("units", "a requirement's units must be semester units")
    names_no_course = row.target.startswith("CAT-") or not any(map(str.isdigit, row.target))
    kind = row.kind or ("category" if names_no_course else "named")
    return Requirement(
        id=cells.requirement_id(row.requirement),
        title=row.title or row.requirement,
        kind=kind,
        target=row.target,
        units=row.units,
        grade=row.grade,
        takes_pass=row.pass_ok,
        level=row.level,
        residency=row.residency,
        rule="AR-2.4" if kind == "category" else "AR-2.1",
        source=source_of(row),
    )


def _covers(row: EquivalencyRow, attempts: list[ApplicationRow]) -> bool:
    """Raises ValueError if that cannot be told."""
    if not (row.start or row.until):
        return True
    attempts = [each for each in attempts if each.grade not in UNGRADED] or attempts
    if not all(attempt.term for attempt in attempts):
        raise ValueError("the application gives no term")
    taken = [term_or_day(attempt.term) for attempt in attempts if attempt.term]
    term = max(each if isinstance(each, Term) else Term.on(each) for each in taken)
    has_begun = row.start is None or term.is_from(row.start)
    return has_begun and (row.until is None or term.is_until(row.until))


def _surely_covers(row: EquivalencyRow, attempts: list[ApplicationRow]) -> bool:
    with suppress(ValueError):
        return _covers(row, attempts)
    return False


def _basis_of_heading(row: ApplicationRow | RequirementRow) -> str:
    source = source_of(row)
    found = re.search("quarter|semester", (source.unit("units") or source.heading("units")).lower())
    return found[0] if found else ""
