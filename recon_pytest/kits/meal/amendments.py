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
        """Gives the number of meals that each category gains, given the row's counts."""
        raise NotImplementedError

    def row(self, claim: Claim) -> tuple[date, str]:
        """Gives the day and the meal service of the row that is amended."""
        note = claim.notes_and_leftovers[self.note - 1]  # notes are numbered from 1
        sheet_id = note.place
        if not sheet_id:
            raise ValueError("only a note on a sheet can amend a count")
        return claim.day_of(sheet_id), self.service

    def _printed(self, claim: Claim) -> dict[str, int]:
        """Gives the counts that are printed in the row that is amended."""
        day, service = self.row(claim)
        rows = claim.rows_of(day)
        if service not in rows:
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
        """Whether two amendments to one row contradict each other, or may count a change twice."""
        if not isinstance(other, SheetAmendment):
            return False
        if other.row(packet) != self.row(packet):
            return False
        printed = self._printed(packet)
        our_shifts = self.shifts(printed)
        their_shifts = other.shifts(printed)
        shared_categories = our_shifts.keys() & their_shifts.keys()
        shifts_agree = [our_shifts[name] == their_shifts[name] for name in shared_categories]

        if isinstance(self, Count) and isinstance(other, Count):
            return not all(shifts_agree)
        # A new count and a change to the same category may be one correction that is told twice.
        if isinstance(self, Count) or isinstance(other, Count):
            return bool(shared_categories)
        # Two equal changes may also be one correction that is told twice.
        return any(shifts_agree)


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
        origin, destination = self.route
        if origin == destination:
            raise ValueError("a move needs two different categories")
        return super().checked(packet)

    def shifts(self, printed: dict[str, int]) -> dict[str, int]:
        origin, destination = self.route
        return {origin: -self.meals, destination: self.meals}


class Explained(SheetAmendment):
    """A reason why attendance was unusually high on that sheet's day."""

    def shifts(self, printed: dict[str, int]) -> dict[str, int]:
        return {}


AMENDMENTS = (Count, Add, Subtract, Move, Explained)
