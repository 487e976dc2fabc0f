"""Makes an evaluation from a student's rows, and from the catalog's rows for each course."""

import re
from datetime import date, timedelta
from decimal import Decimal

from recon_pytest import BundleContext, InputError, source_of, values

from . import cells
from .draft import EvaluationDraft
from .equivalencies import add_equivalencies
from .models import AWARD, FROM_A_ROW, TRANSCRIPT, UNGRADED, Application, Evaluation, Grade, Record
from .requirements import add_requirements, unsettle_courses_for
from .tables import ApplicationRow, EvaluationTables
from .terms import Term, term_or_day

MOST_UNITS = {"semester": 15, "quarter": 22}
"""A full term's load. More than that for one course is a typo, such as 30 for 3.0."""

NO_TRANSCRIPTS = "Transcripts were not checked: no transcript_grade."


def build_evaluation(tables: EvaluationTables, bundle: BundleContext) -> Evaluation:
    """Makes one student's evaluation. Raises InputError if the tables cannot be used."""
    for table in ("requirements", "equivalencies"):
        if not bundle.has(table):
            raise InputError(f"no table of {table} was recognised")
    draft = EvaluationDraft(tables, bundle)
    _add_grades(draft)
    for row in tables.applications:
        _add_application(draft, row)
    targets_in_doubt = add_requirements(draft)
    _add_awards(draft)
    add_equivalencies(draft)
    unsettle_courses_for(draft, targets_in_doubt)
    draft.evaluation.caveats += _not_checked(tables, bundle)
    return draft.evaluation


def _not_checked(tables: EvaluationTables, bundle: BundleContext) -> list[str]:
    """Says which checks could not be run, for want of a table or a column."""
    caveats = []
    if not bundle.has("awards"):
        caveats.append("Prior credit was not checked: no table of awards.")
    if not any(row.transcript_grade for row in tables.applications):
        caveats.append(NO_TRANSCRIPTS)
    if not bundle.has("requirements", "residency"):
        caveats.append("Residency was not checked: the requirements have no such column.")
    if not bundle.has("requirements", "level"):
        caveats.append("Division was not checked: the requirements have no level.")
    if not tables.grades:
        caveats.append("The usual 4.0 scale with plus and minus was used: no table of grades.")
    return caveats


def _add_grades(draft: EvaluationDraft) -> None:
    rows = draft.tables.grades
    draft.bundle.use(rows)
    scale = draft.evaluation.grades
    if not rows:
        scale.update(cells.USUAL_SCALE)
    for row in rows:
        source = source_of(row)
        grade = Grade(id=row.grade, points=row.points, source=source)
        earlier = scale.get(grade.id)
        if earlier is None:
            scale[grade.id] = grade
        elif earlier != grade:
            raise source.error("points", f"{earlier.source} gives {grade.id} other points")


def _add_awards(draft: EvaluationDraft) -> None:
    evaluation = draft.evaluation
    for row in draft.tables.awards:
        source = source_of(row)
        if row.requirement not in evaluation.requirements:
            raise source.error("requirement", f"{row.requirement} is not in requirements")
        name = f"AWARD-{len(evaluation.records) + 1}"
        award = Record(id=name, type=AWARD, reference=row.requirement, source=source)
        evaluation.records.append(award)


def _add_application(draft: EvaluationDraft, row: ApplicationRow) -> None:
    """Adds a course as a line to decide.

    A bundle has no transcripts as documents, so a transcript record is also made from the row. It
    holds the row's term, and any units and grade that the row copies from the real transcript.
    """
    evaluation = draft.evaluation
    source = source_of(row)
    college = _college_of(draft, row)
    draft.attempts[college, row.course].append(row)
    line = Application(
        id=f"A{len(evaluation.applications) + 1}",
        course=draft.course_name(college, row.course),
        title=row.title,
        units=row.units,
        basis=_basis(draft, row, college),
        grade=row.grade,
        requirement=row.requirement,
        earned=row.earned,
        source=source,
    )
    if _earns_nothing(line.grade, evaluation):
        line.earned = Decimal(0)
    contradiction = _contradiction(line, row.term or "")
    if contradiction:
        draft.unsettle(line.course, contradiction, source)
    evaluation.applications.append(line)

    transcript = Record(
        id=f"ROW-{line.id}",
        type=TRANSCRIPT,
        reference=line.id,
        content=FROM_A_ROW,
        term=row.term,
        units=row.transcript_units,
        grade=row.transcript_grade,
        source=source,
    )
    evaluation.records.append(transcript)


def _college_of(draft: EvaluationDraft, row: ApplicationRow) -> str:
    """Gives the college where a course was taken, as a key of `draft.colleges`.

    If the student has only one college, a row need not name it. If no row names any college, the
    result is empty.
    """
    college = values.squashed(row.institution)
    if college in draft.colleges:
        return college
    if draft.has_several_colleges:
        raise source_of(row).error("institution", "it is empty")
    return next(iter(draft.colleges), "")


def _earns_nothing(grade: str, evaluation: Evaluation) -> bool:
    """Whether a grade is a withdrawal, an audit or a fail."""
    if grade in UNGRADED or grade == "WF":
        return True
    return grade in evaluation.grades and evaluation.grades[grade].points == 0


# Semester or quarter units


def _basis(draft: EvaluationDraft, row: ApplicationRow, college: str) -> str:
    """Gives the basis of a course's units, from its row, its heading or the user's answer."""
    in_heading = cells.basis_in_heading(row)
    if row.basis and in_heading and row.basis != in_heading:
        cause = f"it is {row.basis}, and the heading of its units says {in_heading}"
        raise source_of(row).error("basis", cause)
    stated = row.basis or in_heading
    if stated:
        return stated

    settings = draft.tables.settings
    calendars = {values.squashed(name): basis for name, basis in settings.calendars.items()}
    answered = calendars.get(college) or settings.basis
    if not answered:
        _ask_for_basis(draft, college)
        cause = "it is not known whether the units are semester or quarter units"
        raise source_of(row).error("basis", f"{cause}: say which")

    whose = draft.colleges.get(college, "the transcript")
    caveat = f"Assumed: {whose} has {answered} units, as answered."
    if caveat not in draft.evaluation.caveats:
        draft.evaluation.caveats.append(caveat)
    return answered


def _ask_for_basis(draft: EvaluationDraft, college: str) -> None:
    """Asks about one college, or else about the file, if the file names no college."""
    options = {"semester": "they count as they stand", "quarter": "they are converted"}
    if college:
        name = draft.colleges[college]
        question = f"Does {name} count in semester or quarter units?"
        draft.bundle.ask(("calendars", name), question=question, options=options)
    else:
        question = "Are these semester or quarter units?"
        draft.bundle.ask(("constants", "applications", "basis"), question=question, options=options)


# Rows that cannot be true


def _contradiction(line: Application, term: str) -> str | None:
    """Says why a course's own cells cannot all be true, or gives None if they can."""
    if line.units > MOST_UNITS[line.basis]:
        return f"{line.units} {line.basis} units are more than one course has"
    basis_of_term = _basis_in_term(term)
    if basis_of_term and basis_of_term != line.basis:
        return f"its term is {term}, and its units are given as {line.basis} units"
    is_graded = line.grade and line.grade not in UNGRADED
    if is_graded and _is_to_come(term):
        return f"it has a grade, and its term, {term}, has not begun"
    return None


def _basis_in_term(term: str) -> str | None:
    """Gives the basis that a term such as "Fall Quarter 2025" names."""
    match = re.search(r"(?i)\b(?:(?P<quarter>quarter|qtr)|(?P<semester>semester|sem))\b", term)
    if not match:
        return None
    return "quarter" if match["quarter"] else "semester"


def _is_to_come(term: str) -> bool:
    """Whether a term is so far ahead that it has not begun on any college's calendar."""
    today = date.today()
    try:
        start = term_or_day(term)
    except ValueError:
        # The term cannot be read, but it may still name a year that is after next year.
        years = re.findall(r"\b2\d{3}\b", term)
        return any(int(year) > today.year + 1 for year in years)
    if isinstance(start, Term):
        start = start.first_day
    return start > today + timedelta(days=60)
