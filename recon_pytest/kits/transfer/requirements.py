"""Adds the degree requirements that a student needs to the student's evaluation."""

from collections import defaultdict
from dataclasses import replace
from decimal import Decimal

from recon_pytest import source_of

from . import cells
from .draft import EvaluationDraft
from .models import CATEGORY_PREFIX, TO_BE_MATCHED, Requirement
from .tables import RequirementRow


def add_requirements(draft: EvaluationDraft) -> dict[str, RequirementRow]:
    """Adds the requirements to the evaluation, and returns the targets that are in doubt.

    If a requirement has several rows, the user is asked whether any or all of them are needed.
    Until the user answers, the requirement's targets are in doubt. The result maps each such target
    to the first row of its requirement.
    """
    rows = _needed_rows(draft)
    draft.bundle.use(rows)
    several_rows = draft.tables.settings.several_rows
    answers = {cells.requirement_id(name): answer for name, answer in several_rows.items()}

    targets_in_doubt = {}
    for name, requirement_rows in _by_requirement(rows).items():
        parts = [_requirement(row) for row in requirement_rows]
        _require_same_conditions(parts, answers.get(name))
        if _are_repeats(parts):
            draft.evaluation.requirements[name] = parts[0]
            continue
        draft.evaluation.requirements[name] = _joined(parts, answers.get(name))
        if name not in answers:
            targets = _all_targets(parts)
            _ask_how_many(draft, requirement_rows[0], targets)
            targets_in_doubt.update(dict.fromkeys(targets, requirement_rows[0]))
    return targets_in_doubt


def unsettle_courses_for(draft: EvaluationDraft, targets: dict[str, RequirementRow]) -> None:
    """Leaves the courses for these targets to a person, since one course may not be enough."""
    for equivalency in draft.evaluation.equivalencies:
        row = targets.get(equivalency.target)
        if row is None:
            continue
        reason = f"{row.requirement} has several rows, which may mean any or all of them: say which"
        for course in equivalency.courses:
            draft.unsettle(course, reason, source_of(row))


def _needed_rows(draft: EvaluationDraft) -> list[RequirementRow]:
    """Gives only the rows that this student needs, so that a bad row refuses no other student."""
    catalog = draft.bundle.once(_by_requirement, draft.tables.requirements)
    names = [line.requirement for line in draft.evaluation.applications]
    names += [award.requirement for award in draft.tables.awards]
    if TO_BE_MATCHED in names:
        names = list(catalog)  # a course that is to be matched may meet any requirement
    rows = []
    for name in dict.fromkeys(names):
        rows += catalog.get(name, [])
    return draft.in_scope(rows)


def _by_requirement(rows: list[RequirementRow]) -> dict[str, list[RequirementRow]]:
    rows_by_id = defaultdict(list)
    for row in rows:
        rows_by_id[cells.requirement_id(row.requirement)].append(row)
    return rows_by_id


def _requirement(row: RequirementRow) -> Requirement:
    if cells.basis_in_heading(row) == "quarter":
        raise source_of(row).error("units", "a requirement's units must be semester units")
    kind = _kind(row)
    rule = "AR-2.1"
    if kind == "category":
        rule = "AR-2.4"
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
        rule=rule,
        source=source_of(row),
    )


def _kind(row: RequirementRow) -> str:
    """Gives the kind that the row states. Otherwise a target that is no course is a category."""
    if row.kind:
        return row.kind
    has_a_number = any(map(str.isdigit, row.target))
    if has_a_number and not row.target.startswith(CATEGORY_PREFIX):
        return "named"
    return "category"


# A requirement with several rows. Each row is a part, and `answer` is what the user has said of
# them: that "any" one part meets the requirement, or that "all" are needed.


def _require_same_conditions(parts: list[Requirement], answer: str | None) -> None:
    """Raises InputError if the parts differ in a condition, such as the minimum grade.

    Their targets and titles may differ. So may their units, unless the parts are alternatives.
    """
    units_may_differ = answer != "any"
    first, *others = parts
    for part in others:
        expected = replace(first, target=part.target, title=part.title)
        if units_may_differ:
            expected.units = part.units
        if part != expected:
            raise part.source.error("requirement", f"{first.source} gives {part.id} other terms")


def _are_repeats(parts: list[Requirement]) -> bool:
    """Whether all the parts have the same target and units, which is true of a single part."""
    return len({(part.target, part.units) for part in parts}) == 1


def _joined(parts: list[Requirement], answer: str | None) -> Requirement:
    """Makes one requirement of the parts. Until the user answers, they count as alternatives."""
    first, second, *_ = parts
    part_by_target = {part.target: part for part in parts}
    # One requirement cannot mix "and" with "or", nor ask for one target in two amounts.
    has_and = any(part.needed_together for part in parts)
    has_or_within_all = answer == "all" and any(len(part.targets) > 1 for part in parts)
    has_one_target_in_two_amounts = len(part_by_target) == 1
    if has_and or has_or_within_all or has_one_target_in_two_amounts:
        cause = f"{first.source} gives {first.id} other targets or units"
        raise second.source.error("target", cause)

    targets = _all_targets(parts)
    if answer == "all":
        units = sum((part.units for part in part_by_target.values()), Decimal(0))
        return replace(first, target="+".join(targets), units=units)
    return replace(first, target="|".join(targets))


def _all_targets(parts: list[Requirement]) -> list[str]:
    targets = set()
    for part in parts:
        targets.update(part.targets)
    return sorted(targets)


def _ask_how_many(draft: EvaluationDraft, row: RequirementRow, targets: list[str]) -> None:
    question = f"{row.requirement} has rows for {', '.join(targets)}. How many are needed?"
    options = {"any": "any one of them meets it", "all": "all are needed, with all their units"}
    draft.bundle.ask(("several_rows", row.requirement), question=question, options=options)
