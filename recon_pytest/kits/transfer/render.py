"""Writes an evaluation as a packet's text, for the generator and for bundles."""

from decimal import Decimal
from fractions import Fraction

from recon_pytest import values
from recon_pytest.formats import RULE, print_block, print_notes, print_table

from .grounds import POLICIES
from .models import Application, Equivalency, Evaluation, Grade, Record, Requirement
from .parser import APPLICATIONS, CATALOG, NONE_PROPOSED, NOTES, RECORDS, TITLE, WITHHELD


def render(evaluation: Evaluation) -> str:
    """Writes the text that `parser.parse` reads back as the same evaluation."""
    rows = [TITLE, RULE, *_header(evaluation)]
    rows += [CATALOG, RULE, *_catalog(evaluation)]
    rows += [APPLICATIONS, RULE]
    for application in evaluation.applications:
        rows += _application(application)
    rows += [RECORDS, RULE]
    for record in evaluation.records:
        rows += _record(record)
    rows += print_notes(NOTES, evaluation.notes)
    if evaluation.withheld:
        rows += ["", WITHHELD, RULE, evaluation.withheld]
    return "\n".join(rows) + "\n"


def _header(evaluation: Evaluation) -> list[str]:
    # A field that is None is not printed.
    fields = {
        "Sending institution": evaluation.institution,
        "Receiving campus": evaluation.campus or None,
        "Applying to": evaluation.program or None,
        **evaluation.about,
        "Not checked": " | ".join(evaluation.caveats) or None,
    }
    return print_block(f"{'Packet':<23}{evaluation.id}", fields, width=21)


def _catalog(evaluation: Evaluation) -> list[str]:
    requirements = map(_requirement, evaluation.requirements.values())
    equivalencies = map(_equivalency, evaluation.equivalencies)
    unsettled = [f"{row.id}    unsettled: {row.reason}" for row in evaluation.unsettled.values()]
    grades = map(_grade, evaluation.grades.values())
    policies = [f"{rule:<9} {subject}" for rule, subject in POLICIES.items()]

    rows: list[str] = []
    rows += print_table("Degree requirements", requirements)
    rows += print_table("Articulated course equivalencies", equivalencies)
    if unsettled:
        rows += print_table("Equivalencies that could not be settled", unsettled)
    rows += print_table("Unit conversion", _conversion(evaluation))
    rows += print_table("Grade scale", grades)
    rows += print_table("Policy index", policies)
    return rows


def _requirement(row: Requirement) -> str:
    grade = row.grade
    if row.takes_pass:
        grade += " or pass"
    residency = "residency" if row.residency else "transferable"
    units = values.plain(row.units, 2)
    return (
        f"{row.id:<9} {row.title:<38} {row.kind:<9} {row.target:<14} {units:>5}  "
        f"{grade:<2}  {row.level}  {residency:<12}  {row.rule}"
    )


def _equivalency(row: Equivalency) -> str:
    courses = " + ".join(row.courses)
    level_and_grade = row.level
    if row.grade:
        level_and_grade += f"  minimum {row.grade}"
    return f"{courses:<15} {row.title:<38} {row.target:<14} {level_and_grade}  AR-3.1"


def _grade(row: Grade) -> str:
    points = row.points
    if isinstance(points, Decimal):
        points = values.plain(points, 2)
    return f"{row.id:<6} {points:>6} grade points   AR-5.2"


def _conversion(evaluation: Evaluation) -> list[str]:
    factor = str(evaluation.quarter_factor)
    if evaluation.quarter_factor == Fraction(2, 3):
        factor = "two thirds"
    rows = [
        "Semester units        carried across at face value    AR-4.1",
        f"Quarter units         {factor} of a semester unit    AR-4.2",
        "Posted units          carried to two decimal places    AR-4.3",
    ]
    if evaluation.allowance is not None:
        allowance = values.plain(evaluation.allowance)
        rows.append(f"Rounding allowance    {allowance} semester units    AR-4.4")
    if evaluation.articulations_stand:
        rows.append("Published articulations    stand whatever their units    AR-4.6")
    return rows


def _application(application: Application) -> list[str]:
    fields = {
        "Sending course": application.course,
        "Title": application.title,
        "Units": _units(application.units),
        "Unit basis": application.basis,
        "Grade": application.grade,
        "Transcript level": application.level,
        "Units earned": _units(application.earned),
        "Proposed for": application.requirement or NONE_PROPOSED,
    }
    return print_block(f"Application {application.id}", fields, width=18)


def _record(record: Record) -> list[str]:
    fields = {
        "Type": record.type.capitalize(),
        "Reference": record.reference,
        "Date": record.dated,
        "Content": record.content,
        "Recorded units": _units(record.units),
        "Recorded grade": record.grade,
        "Recorded term": record.term,
        "Reviewed course": record.course,
    }
    return print_block(f"Document {record.id}", fields, width=20)


def _units(units: Decimal | None) -> str | None:
    if units is None:
        return None
    return values.plain(units, 2)
