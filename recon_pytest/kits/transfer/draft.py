"""One student's evaluation while it is being made from the rows of a bundle."""

from collections import defaultdict
from collections.abc import Iterable
from typing import TypeVar

from recon_pytest import BundleContext, Source, source_of, values

from .models import UNNAMED_COLLEGE, Evaluation, Unsettled, course_code
from .tables import ApplicationRow, EquivalencyRow, EvaluationTables, RequirementRow

CatalogRow = TypeVar("CatalogRow", RequirementRow, EquivalencyRow)


class EvaluationDraft:
    """An evaluation, with what the steps that fill it in need to share.

    A college's key is its name without case, spacing or punctuation. The key is empty if the
    student's rows name no college.
    """

    def __init__(self, tables: EvaluationTables, bundle: BundleContext) -> None:
        self.tables = tables
        self.bundle = bundle
        self.colleges = {values.squashed(name): name for name in tables.institution}
        """The name of each of the student's colleges, as it was written."""
        self.attempts: defaultdict[tuple[str, str], list[ApplicationRow]] = defaultdict(list)
        """The student's rows for each college and course."""

        settings = tables.settings
        allowance = tables.allowance
        if allowance is None:
            allowance = settings.allowance
        self.evaluation = Evaluation(
            id=tables.id,
            institution="; ".join(sorted(self.colleges.values())) or UNNAMED_COLLEGE,
            campus=tables.campus or settings.campus,
            program=tables.program or settings.program,
            quarter_factor=tables.quarter_factor or settings.quarter_factor,
            allowance=allowance,
            articulations_stand=settings.articulations_stand,
        )
        self._check_scope("campus", self.evaluation.campus)
        self._check_scope("program", self.evaluation.program)

    @property
    def has_several_colleges(self) -> bool:
        return len(self.colleges) > 1

    def _check_scope(self, column: str, applied_to: str) -> None:
        """Raises InputError unless it is clear which rows of the catalog are for this student.

        `column` is "campus" or "program", and `applied_to` is the student's own, if it is known.
        """
        tables = self.tables
        source = source_of(tables.applications[0])
        scopes = self.bundle.once(_scopes, tables.requirements, tables.equivalencies)
        in_catalog = scopes[column]
        if not applied_to and len(in_catalog) > 1:
            cause = "the catalog covers several: give it in a column, or in the settings"
            raise source.error(column, cause)
        if applied_to and in_catalog and values.squashed(applied_to) not in in_catalog:
            raise source.error(column, f"the catalog has no row for {applied_to!r}")

    def in_scope(self, rows: Iterable[CatalogRow]) -> list[CatalogRow]:
        """Keeps the rows that are for the student's campus and program, or for any."""
        kept = list(rows)
        for column in ("campus", "program"):
            applied_to = values.squashed(getattr(self.evaluation, column))
            if applied_to:
                kept = [row for row in kept if _scope_of(row, column) in ("", applied_to)]
        return kept

    def course_name(self, college: str, code: str) -> str:
        """Names a course. Two colleges may use one code, so the name then includes the college."""
        if self.has_several_colleges:
            return f"{course_code(self.colleges[college])}:{code}"
        return code

    def unsettle(self, course: str, reason: str, source: Source) -> None:
        """Leaves a course for a person to decide. The first reason that is given is kept."""
        unsettled = Unsettled(id=course, reason=reason, source=source)
        self.evaluation.unsettled.setdefault(course, unsettled)


def _scope_of(row: RequirementRow | EquivalencyRow, column: str) -> str:
    """Gives the campus or program that a row is for, which is empty if the row is for any.

    An equivalency has no column `program`, so it is for any program.
    """
    return values.squashed(getattr(row, column, ""))


def _scopes(
    requirements: list[RequirementRow], equivalencies: list[EquivalencyRow]
) -> dict[str, set[str]]:
    """Gives the campuses and the programs that the catalog names."""
    campuses = {row.campus for row in requirements} | {row.campus for row in equivalencies}
    programs = {row.program for row in requirements}
    return {
        "campus": set(map(values.squashed, campuses)) - {""},
        "program": set(map(values.squashed, programs)) - {""},
    }
