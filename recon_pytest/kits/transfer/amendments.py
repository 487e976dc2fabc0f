"""The closed list of facts that a note can state about an evaluation."""

from datetime import date
from typing import Self

from pydantic import Field

from recon_pytest import Amendment, Quoted, Ref, values

from .models import Basis, Course, Evaluation, Level, Requirement, course_code
from .terms import Term, term_or_day


class PriorCredit(Amendment):
    """This student already holds credit for a requirement."""

    requirement: Ref[Requirement]


class Articulation(Amendment):
    """A sending course now articulates to this receiving course."""

    course: Ref[Course]
    target: str = Field(description="its code")
    effective: Quoted[str] | None = Field(
        default=None, description='valued as a term such as "Fall 2025"'
    )

    def checked(self, packet: Evaluation) -> Self:
        effective = self.effective and str(term_or_day(self.effective))
        return self.model_copy(update={"target": self._target(packet), "effective": effective})

    def _target(self, packet: Evaluation) -> str:
        """As the catalog spells it, or else as the note does."""
        code = course_code(self.target)
        for need in packet.requirements.values():
            for target in (target for target in need.targets if course_code(target) == code):
                return target
            if values.squashed(self.target) in (
                values.squashed(need.id),
                values.squashed(need.title),
            ):
                return need.targets[0]
        if values.squashed(self.target) not in values.squashed(
            packet.notes_and_leftovers[self.note - 1].text
        ):
            raise ValueError(f"neither the note nor the catalog has {self.target[:60]!r}")
        return code

    def since(self) -> date | None:
        start = term_or_day(self.effective) if self.effective else None
        return date(start.year, *start.months) if isinstance(start, Term) else start

    def in_force(self, packet: Evaluation) -> bool:
        if not self.effective:
            return True
        start = term_or_day(self.effective)
        lines = {line.id for line in packet.applications if line.course == self.course}
        terms = {each.term for each in packet.records if each.reference in lines and each.term}
        answers = {Term.of(taken).is_from(start) for taken in terms}
        if len(answers) != 1:
            raise ValueError("the transcript does not settle the course's term")
        return answers.pop()


class UnitBasis(Amendment):
    """The true basis of a course's units, where it is not as printed."""

    course: Ref[Course]
    basis: Basis


class CourseLevel(Amendment):
    """The division that a course is certified as."""

    kind = "level"

    course: Ref[Course]
    level: Level


AMENDMENTS = (PriorCredit, Articulation, UnitBasis, CourseLevel)
