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
    # This is the academic term, or the day, from which the articulation applies. `Quoted` makes a
    # model give the note's own words together with the value, and the field keeps only the value.
    # The description is part of the model's prompt.
    effective: Quoted[str] | None = Field(
        default=None, description='valued as a term such as "Fall 2025"'
    )

    def checked(self, packet: Evaluation) -> Self:
        effective = self.effective
        if effective:
            effective = str(term_or_day(effective))
        return self.model_copy(update={"target": self._target(packet), "effective": effective})

    def _target(self, packet: Evaluation) -> str:
        """Gives the receiving course as the catalog spells it, or else as the note does."""
        code = course_code(self.target)
        name = values.squashed(self.target)
        for requirement in packet.requirements.values():
            for target in requirement.targets:
                if course_code(target) == code:
                    return target
            # A note may name the requirement in place of the course that meets it.
            if name in (values.squashed(requirement.id), values.squashed(requirement.title)):
                return requirement.targets[0]

        note = packet.notes_and_leftovers[self.note - 1]
        if name not in values.squashed(note.text):
            raise ValueError(f"neither the note nor the catalog has {self.target[:60]!r}")
        return code

    def since(self) -> date | None:
        """Gives a date by which articulations are sorted, so that the latest is applied last."""
        if not self.effective:
            return None
        start = term_or_day(self.effective)
        if isinstance(start, Term):
            # Winter and spring both start in January, and the term that ends first must sort first.
            # So the number of the term's last month is used as the day: a term from January to May
            # sorts as 5 January. The date is used only for sorting.
            return date(start.year, start.first_month, day=start.last_month)
        return start

    def in_force(self, packet: Evaluation) -> bool:
        """Whether the course was taken once the articulation had taken effect."""
        if not self.effective:
            return True
        start = term_or_day(self.effective)
        line_ids = {line.id for line in packet.applications if line.course == self.course}
        attempts_in_force = []
        for record in packet.records:
            if record.reference in line_ids and record.term:
                attempts_in_force.append(Term.of(record.term).is_from(start))
        # There may be no term at all, or attempts on both sides of the start.
        if len(set(attempts_in_force)) != 1:
            raise ValueError("the transcript does not settle the course's term")
        return all(attempts_in_force)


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
