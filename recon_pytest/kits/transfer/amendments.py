"""The closed list of facts that a note can state about an evaluation."""

import re

from ...core import values
from ...notes.amendments import Amendment, DoubtError
from ...notes.mentions import Marked
from .models import Basis, Evaluation, Level

TERM = re.compile(
    r"\b(winter|spring|summer|autumn|fall)(?: term| semester| quarter)?(?: of)? (?:20|"
    r"['’])(\d\d)\b",
    re.I,
)
# Calendars differ, so a term is only known to start on or after one day and to end before another.
_MONTHS = {"winter": (1, 4), "spring": (1, 7), "summer": (5, 9), "autumn": (8, 13)}
OTHER_STUDENT = r"<otherpacket|\b(?:another|other|different) (?:student|applicant|file)"


def term(text: str) -> str:
    if not (found := TERM.fullmatch(text)):
        raise ValueError(f"{text!r} is not a term such as 'Spring 2026'")
    return f"{found[1].lower().replace('fall', 'autumn').title()} 20{found[2]}"


def _covers(effective: str, taken: str) -> bool:
    season, year = term(taken).lower().split()
    if TERM.fullmatch(effective):
        first_season, first_year = term(effective).lower().split()
        return (first_year, _MONTHS[first_season]) <= (year, _MONTHS[season])
    day = values.day(effective)
    opens, closes = ((int(year), month, 1) for month in _MONTHS[season])
    if opens < (day.year, day.month, day.day) < closes:
        raise ValueError(f"{effective} falls within {taken}")
    return (day.year, day.month, day.day) <= opens


class _OnStudent(Amendment):
    @classmethod
    def check_scope(cls, marked: Marked, packet: Evaluation) -> None:
        if marked.says(
            OTHER_STUDENT + r"|\b(?:another|other|different) (?:programme|program|campus|catalog)"
        ):
            raise DoubtError("it speaks of another student or programme")


class PriorCredit(_OnStudent):
    kind = "prior-credit"
    means = "the student already holds credit for a requirement"
    cue = (
        r"already|prior|previous|earlier|award|exam|\b(?:ap|clep|ib)\b|duplicat|on record|"
        r"holds?\b|posted|covered"
    )

    requirement: str

    def subjects(self, packet: Evaluation) -> set[str]:
        if self.requirement not in packet.requirements:
            raise DoubtError(f"the packet has no requirement {self.requirement}")
        return proposed_for(self.requirement, packet)


def proposed_for(requirement: str, evaluation: Evaluation) -> set[str]:
    return {a.course for a in evaluation.applications if a.requirement == requirement} or {
        requirement
    }


class _OnCourse(_OnStudent):
    course: str

    def subjects(self, packet: Evaluation) -> set[str]:
        if all(application.course != self.course for application in packet.applications):
            raise DoubtError(f"no application is for {self.course}")
        return {self.course}


class Articulation(_OnCourse):
    kind = "articulation"
    means = "a course now articulates to a given receiving course"
    cue = (
        r"articul|equiv|\bmaps?\b|mapp|counts? as|transfers?\b|accepted as|comes? (?:in|across)|"
        r"->|=|addend"
    )

    target: str
    effective: str | None = None

    def check(self, marked: Marked, packet: Evaluation) -> None:
        if marked.values("level", "basis") or len(marked.values("target")) > 1:
            raise DoubtError("it says more than what the course articulates to")
        if marked.values("term", "date")[1:] and marked.after(
            "from|effective|starting", "term"
        ) != [self.effective]:
            raise DoubtError("its date of effect is unclear")
        if marked.says(r"\b(?:before|through|up to|prior to) <(?:term|date)") or (
            not self.effective and marked.says(r"\b(?:will|next|from|effective|20\d\d)\b")
        ):
            raise DoubtError("its date of effect is unclear")

    def order(self) -> tuple[int, ...]:
        """Sorts the articulations of one course so that the latest governs."""
        if self.effective and TERM.fullmatch(self.effective):
            season, year = term(self.effective).lower().split()
            return int(year), *_MONTHS[season]
        return values.day(self.effective).timetuple()[:3] if self.effective else ()

    def in_force(self, packet: Evaluation) -> bool:
        if self.effective is None:
            return True
        lines = {a.id for a in packet.applications if a.course == self.course}
        terms = {r.term for r in packet.records if r.reference in lines and r.term}
        try:
            answers = {_covers(self.effective, taken) for taken in terms}
        except ValueError as error:
            raise DoubtError(f"it may or may not cover the course's term: {error}") from None
        if len(answers) != 1:
            raise DoubtError("the transcript does not settle the course's term")
        return answers.pop()


class _Restated(_OnCourse):
    def printed(self, packet: Evaluation) -> set[str]:
        raise NotImplementedError

    def check(self, marked: Marked, packet: Evaluation) -> None:
        field = [*self.fields()][-1]
        denied = marked.after(
            r"not|printed as|shown as|listed as|instead of|rather than|notwithstanding|from", field
        )
        if getattr(self, field) in denied:
            raise DoubtError(f"it gives {getattr(self, field)} as the old {field}")
        if marked.values(field)[1:] and getattr(self, field) in self.printed(packet):
            raise DoubtError(f"it names both, and was read as leaving the {field} as it is printed")
        if marked.values("target", "level" if field == "basis" else "basis"):
            raise DoubtError(f"it says more than the course's {field}")


class UnitBasis(_Restated):
    kind = "unit-basis"
    means = "a course's units are really semester units, or really quarter units"
    cue = r"<basis"

    basis: Basis

    def printed(self, packet: Evaluation) -> set[str]:
        return {line.basis for line in packet.applications if line.course == self.course}


class CourseLevel(_Restated):
    kind = "level"
    means = "a course is certified as upper division, or as lower division"
    cue = r"<level"

    level: Level

    def printed(self, packet: Evaluation) -> set[str]:
        return {row.level for row in packet.equivalencies if self.course in row.courses}
