"""The closed list of facts that a note on a count sheet can state. Site notes amend nothing."""

from typing import Annotated

from pydantic import NonNegativeInt

from ...notes.amendments import Amendment, DoubtError, Joined
from ...notes.mentions import Marked
from .models import Category, Claim, Service

OTHER_SITE = r"<othersite|\b(?:another|other|different) (?:site|school|campus|building)"


class SheetAmendment(Amendment):
    amends = "count"

    service: Service

    def shifts(self, printed: dict[str, int]) -> dict[str, int]:
        """How many meals each category gains, given the row's counts."""
        raise NotImplementedError

    def printed(self, claim: Claim) -> dict[str, int]:
        place = claim.notes[self.note - 1].place
        row = claim.rows_of(claim.day_of(place)).get(self.service) if place else None
        if row is None:
            raise DoubtError(f"it is not on a sheet of a day with {self.service}")
        return row.counts

    @classmethod
    def check_scope(cls, marked: Marked, packet: Claim) -> None:
        if not marked.note.place:
            raise DoubtError("only a sheet's own notes can amend it")
        other_day = set(marked.values("date")) - {packet.day_of(marked.note.place)}
        if other_day or marked.says(
            rf"{OTHER_SITE}|yesterday|tomorrow|\b(?:mon|tues|wednes|thurs|fri)day|last week"
        ):
            raise DoubtError("it speaks of another site or day")
        if marked.says(r"all?ready|reflect"):
            raise DoubtError("the printed figure may already allow for it")

    def subjects(self, packet: Claim) -> set[str]:
        printed = self.printed(packet)
        shifts = self.shifts(printed)
        if any(printed[category] + shift < 0 for category, shift in shifts.items()):
            raise DoubtError("it would leave fewer than no meals")
        return {self.service, *shifts}

    def check(self, marked: Marked, packet: Claim) -> None:
        printed = self.printed(packet)
        known = {
            n
            for c, shift in self.shifts(printed).items()
            for n in (printed[c], abs(shift), printed[c] + shift)
        }
        if set(marked.values("number")) - known:
            raise DoubtError("it holds a figure that is not accounted for")


_MORE = (
    r"\badd|\bplus\b|\+|\bmore\b|extra|missed|left o(?:ff|ut)|\bshort\b|\blate\b|uncounted|too "
    r"low|\bup\b|further|another|forgot"
)
_FEWER = (
    r"\boff\b|subtract|minus|deduct|remov|\bless\b|fewer|too (?:many|high)|twice|double|void|"
    r"\bdown\b|\bout\b|-<number"
)


class Count(SheetAmendment):
    kind = "count"
    means = "the note gives the true total for one category"
    cue = rf"^(?!.*(?:{_MORE}|{_FEWER}|\bby <number))|should (?:be|read)|\bto <number|total"

    category: Category
    count: NonNegativeInt

    def shifts(self, printed: dict[str, int]) -> dict[str, int]:
        return {self.category: self.count - printed[self.category]}


class Add(SheetAmendment):
    kind = "add"
    means = "some more meals must be added to the printed figure"
    cue = _MORE

    category: Category
    meals: NonNegativeInt

    def shifts(self, printed: dict[str, int]) -> dict[str, int]:
        return {self.category: self.meals}


class Subtract(SheetAmendment):
    kind = "subtract"
    means = "some meals must come off the printed figure"
    cue = _FEWER

    category: Category
    meals: NonNegativeInt

    def shifts(self, printed: dict[str, int]) -> dict[str, int]:
        return {self.category: -self.meals}


class Move(SheetAmendment):
    kind = "move"
    means = "some meals printed under one category belong under another"
    cue = r"<category.*<category"

    route: Annotated[tuple[Category, Category], Joined]
    """From, and to."""
    meals: NonNegativeInt

    def shifts(self, printed: dict[str, int]) -> dict[str, int]:
        return {self.route[0]: -self.meals, self.route[1]: self.meals}
