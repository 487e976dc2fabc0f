"""The closed list of facts that a note on a count sheet can state. Site notes amend nothing."""

from datetime import date
from typing import Literal, Self

from pydantic import Field, NonNegativeInt

from recon_pytest import Amendment, Quoted

from .models import Category, Claim, Service


class SheetAmendment(Amendment):
    """A change to one row of the sheet that the note is written on."""

    service: Service

    def shifts(self, printed: dict[str, int]) -> dict[str, int]:
        """How many meals each category gains, given the row's counts."""
        raise NotImplementedError

    def row(self, claim: Claim) -> tuple[date, str]:
        place = claim.notes_and_leftovers[self.note - 1].place
        if not place:
            raise ValueError("only a note on a sheet can amend a count")
        return claim.day_of(place), self.service

    def _printed(self, claim: Claim) -> dict[str, int]:
        day, service = self.row(claim)
        if service not in (rows := claim.rows_of(day)):
            raise ValueError(f"its sheet has no {service}")
        return rows[service].counts

    def checked(self, packet: Claim) -> Self:
        printed = self._printed(packet)
        for category, shift in self.shifts(printed).items():
            if category not in printed:
                raise ValueError(f"its sheet has no {category} meals")
            if printed[category] + shift < 0:
                raise ValueError("it would leave fewer than no meals")
        return self

    def clashes(self, other: Amendment, packet: Claim) -> bool:
        """A total and a change may be one correction told twice, and so may two equal changes."""
        if not (isinstance(other, SheetAmendment) and other.row(packet) == self.row(packet)):
            return False
        ours, theirs = (each.shifts(self._printed(packet)) for each in (self, other))
        totals = [isinstance(each, Count) for each in (self, other)]
        shared = ours.keys() & theirs.keys()
        if all(totals):
            return any(ours[category] != theirs[category] for category in shared)
        return any(any(totals) or ours[category] == theirs[category] for category in shared)


class Count(SheetAmendment):
    """The true total for the sheet that the note is on."""

    category: Category | Literal["total"]
    count: Quoted[NonNegativeInt]

    def shifts(self, printed: dict[str, int]) -> dict[str, int]:
        return {self.category: self.count - printed.get(self.category, 0)}


class Add(SheetAmendment):
    """Meals to add to that sheet's printed figure."""

    category: Category | Literal["total"]
    meals: Quoted[NonNegativeInt]

    def shifts(self, printed: dict[str, int]) -> dict[str, int]:
        return {self.category: self.meals}


class Subtract(SheetAmendment):
    """Meals to take off it."""

    category: Category | Literal["total"]
    meals: Quoted[NonNegativeInt]

    def shifts(self, printed: dict[str, int]) -> dict[str, int]:
        return {self.category: -self.meals}


class Move(SheetAmendment):
    """Meals printed under one category that belong under another."""

    route: tuple[Category, Category] = Field(description="from and to")
    meals: Quoted[NonNegativeInt]

    def checked(self, packet: Claim) -> Self:
        if self.route[0] == self.route[1]:
            raise ValueError("a move needs two different categories")
        return super().checked(packet)

    def shifts(self, printed: dict[str, int]) -> dict[str, int]:
        return {self.route[0]: -self.meals, self.route[1]: self.meals}


class Explained(SheetAmendment):
    """A reason why attendance was unusually high on that sheet's day."""

    def shifts(self, printed: dict[str, int]) -> dict[str, int]:
        return {}


AMENDMENTS = (Count, Add, Subtract, Move, Explained)
