"""Writes an evaluation as a packet's text, for the generator and for bundles."""

from decimal import Decimal
from fractions import Fraction

from recon_pytest import values
from recon_pytest.formats import RULE, print_block, print_notes, print_table

from .grounds import POLICIES
from .models import Application, Equivalency, Evaluation, Grade, Record, Requirement
from .parser import APPLICATIONS, CATALOG, NONE_PROPOSED, NOTES, RECORDS, TITLE, WITHHELD


def _requirement(row: Requirement) -> str:
    grade = row.grade + (" or pass" if row.takes_pass else "")
    residency = "residency" if row.residency else "transferable"
    units = values.plain(row.units, 2)
    return (
        f"{row.id:<9} {row.title:<38} {row.kind:<9} {row.target:<14} {units:>5}  "
        f"{grade:<2}  {row.level}  {residency:<12}  {row.rule}"
    )


def _equivalency(row: Equivalency) -> str:
    level = row.level + (f"  minimum {row.grade}" if row.grade else "")
    return f"{' + '.join(row.courses):<15} {row.title:<38} {row.target:<14} {level}  AR-3.1"


def _grade(row: Grade) -> str:
    points = values.plain(row.points, 2) if isinstance(row.points, Decimal) else row.points
    return f"{row.id:<6} {points:>6} grade points   AR-5.2"


def _conversion(evaluation: Evaluation) -> list[str]:
    factor = (
        "two thirds" if evaluation.quarter_factor == Fraction(2, 3) else evaluation.quarter_factor
    )
    rows = [
        "Semester units        carried across at face value    AR-4.1",
        f"Quarter units         {factor} of a semester unit    AR-4.2",
        "Posted units          carried to two decimal places    AR-4.3",
    ]
    if evaluation.allowance is not None:
        rows.append(
            f"Rounding allowance    {values.plain(evaluation.allowance)} semester units    AR-4.4"
        )
    if evaluation.articulations_stand:
        rows.append("Published articulations    stand whatever their units    AR-4.6")
    return rows


def _application(application: Application) -> list[str]:
    fields = {
        "Sending course": application.course,
        "Title": application.title,
        "Units": values.plain(application.units, 2),
        "Unit basis": application.basis,
        "Grade": application.grade,
        "Transcript level": application.level,
        "Units earned": None if application.earned is None else values.plain(application.earned, 2),
        "Proposed for": application.requirement or NONE_PROPOSED,
    }
    return print_block(f"Application {application.id}", fields, 18)


def _record(record: Record) -> list[str]:
    fields = {
        "Type": record.type.capitalize(),
        "Reference": record.reference,
        "Date": record.dated,
        "Content": record.content,
        "Recorded units": None if record.units is None else values.plain(record.units, 2),
        "Recorded grade": record.grade,
        "Recorded term": record.term,
        "Reviewed course": record.course,
    }
    return print_block(f"Document {record.id}", fields, 20)


def render(evaluation: Evaluation) -> str:
    header = {
        "Sending institution": evaluation.institution,
        "Receiving campus": evaluation.campus or None,
        "Applying to": evaluation.program or None,
        **evaluation.about,
        "Not checked": " | ".join(evaluation.caveats) or None,
    }
    unsettled = [f"{row.id}    unsettled: {row.reason}" for row in evaluation.unsettled.values()]
    lines = [
        *(TITLE, RULE, *print_block(f"{'Packet':<23}{evaluation.id}", header, 21)),
        *(CATALOG, RULE),
        *print_table("Degree requirements", map(_requirement, evaluation.requirements.values())),
        *print_table(
            "Articulated course equivalencies", map(_equivalency, evaluation.equivalencies)
        ),
        *(print_table("Equivalencies that could not be settled", unsettled) if unsettled else []),
        *print_table("Unit conversion", _conversion(evaluation)),
        *print_table("Grade scale", map(_grade, evaluation.grades.values())),
        *print_table(
            "Policy index", (f"{rule:<9} {subject}" for rule, subject in POLICIES.items())
        ),
        *(
            APPLICATIONS,
            RULE,
            *(row for line in evaluation.applications for row in _application(line)),
        ),
        *(RECORDS, RULE, *(row for record in evaluation.records for row in _record(record))),
        *print_notes(NOTES, evaluation.notes),
        *(["", WITHHELD, RULE, evaluation.withheld] if evaluation.withheld else []),
    ]
    return "\n".join([*lines, ""])
