"""The closed list of facts that a note can state about a lot."""

from collections.abc import Hashable
from datetime import date
from typing import Self

from pydantic import Field

from recon_pytest import Amendment, Quoted, Ref

from .models import Analyte, Lot, Result
from .units import Amount


class MarketRule(Amendment):
    """A change to the market's rules, which binds samples taken from its date of effect."""

    effective: Quoted[date] | None = None

    def since(self) -> date | None:
        return self.effective

    def in_force(self, packet: Lot) -> bool:
        return self.effective is None or self.effective <= packet.last_day


class _OnAnalyte(MarketRule):
    analyte: Ref[Analyte]

    def about(self) -> Hashable:
        """Returns a key that a tolerance and a withdrawal share, so that the two can clash."""
        return "limit", self.analyte


class Tolerance(_OnAnalyte):
    """The destination market granted or changed one analyte's limit."""

    limit: Quoted[Amount]


class Withdrawal(_OnAnalyte):
    """It withdrew one analyte's limit."""


class Sum(MarketRule):
    """It limits the sum of these analytes."""

    members: tuple[Ref[Analyte], ...]
    limit: Quoted[Amount]
    single: bool = Field(default=False, description="true if it replaces their own limits")

    def checked(self, packet: Lot) -> Self:
        """Returns the sum with its members sorted. Too few or repeated members raise ValueError."""
        if len(set(self.members)) != len(self.members) or len(self.members) < 2:
            raise ValueError("a sum needs two or more different analytes")
        return self.model_copy(update={"members": tuple(sorted(self.members))})


class Reanalysis(Amendment):
    """This lot was tested again, and this figure now stands."""

    result: Ref[Result]
    value: Quoted[Amount]


class _OnSpray(Amendment):
    result: Ref[Result]

    def about(self) -> Hashable:
        """Returns a key that a spray's date and its disowning share, so that the two can clash."""
        return "spray", self.result


class SprayDate(_OnSpray):
    """The true date of this lot's last application."""

    applied: Quoted[date]


class SprayDisowned(_OnSpray):
    """The spray record is not this lot's, and no true date is given."""


AMENDMENTS = (Tolerance, Withdrawal, Sum, Reanalysis, SprayDate, SprayDisowned)
