"""The meal tables, under the headings that worksheets and point-of-sale exports give them.

The first argument of a `Column` lists the other headings that the column may have.
"""

import datetime
import re
from dataclasses import replace
from decimal import Decimal
from typing import Annotated

from pydantic import BeforeValidator, Field, NonNegativeInt

from recon_pytest import (
    BundleContext,
    BundleSettings,
    Column,
    Form,
    Packet,
    Row,
    Share,
    Shared,
    source_of,
    values,
)

from . import cells
from .cells import Day
from .models import TOTAL, Category, Service

_SCHOOL = "site id, school id, school, site name, school name, site"
_DATE = Column(
    "day, serving day, serving date, service date", read=cells.day, carried=True, about="the day"
)
_CATEGORY = Column("eligibility", spellings=cells.CATEGORIES, about="free, reduced or paid")
_DAYS = "serving days, days of operation, operating days, days served"
# A title above a table may use these words to say what the table is.
_TITLE_WORDS = (
    "daily monthly meal count edit check worksheet school reimbursement claim period point sale "
    "pos national nutrition food service nslp cep child participation eligibility"
)
_DAILY = Form(
    words=_TITLE_WORDS,
    wide=cells.wide_count,
    needs_one_of=["free", TOTAL, "count"],
    opens_packets=True,
    listed=False,
)
_MEAL = Column(
    "service, meal type, session",
    spellings=cells.MEALS,
    carried=True,
    about="breakfast, lunch, snack or supper",
)
_MONTH = Column(
    "claim month, claim period", read=cells.month, scope=True, about="the month that is claimed"
)
_REGISTER = Column(
    "terminal, pos, till, line",
    name="register",
    coded={"Adult": "its meals are not reimbursable, so they are not counted"},
    part_of_name=r"(?i)^(?:adults?|[aà] la carte|all(?: lines| registers| tills)?)$",
    about="the register or serving line",
)
_ATTENDANCE = Column(
    "daily attendance, present, students present",
    premise=False,
    about="the children who were at school that day",
)
_DAY_TYPE = Column("day type, type, status", read=cells.is_open, premise=False)
Month = Annotated[str | None, _MONTH]
Meals = NonNegativeInt | None
Children = NonNegativeInt | None
Percentage = Annotated[
    Decimal, BeforeValidator(lambda value: values.share(str(value))), Field(gt=0, le=1)
]


def _counted(headings: str, about: str = "") -> Column:
    """Declares a column of meals. They are added up, and a word such as "Holiday" means none."""
    return Column(headings, summed=True, void=cells.CLOSED, about=about)


class ClaimRow(Row):
    """One line of a claim."""

    meal: Annotated[Service, _MEAL]
    category: Annotated[Category, _CATEGORY]
    claimed: Annotated[
        NonNegativeInt, Column("meals claimed", summed=True, about="the meals that are claimed")
    ]
    days: Annotated[NonNegativeInt, Column(_DAYS, carried=True, about="the number of serving days")]
    enrollment: Annotated[
        NonNegativeInt,
        Column(cells.ENROLLMENT, about="the children who are eligible in the category"),
    ]
    total: Annotated[
        Meals,
        Column(
            "total claimed, total meals",
            premise=False,
            about="the meals of all categories together",
        ),
    ] = None
    month: Annotated[str | None, replace(_MONTH, premise=False, carried=True)] = None


class DatedRow(Row):
    """A row that may have a date, which its month completes and its weekday confirms."""

    date: Annotated[Day | None, _DATE] = None
    month: Month = None
    weekday: Annotated[
        int | None, Column("day, day of week", read=cells.weekday, premise=False)
    ] = None

    def day(self) -> datetime.date:
        """Gives the row's date. Raises InputError if it has none, or if its weekday is wrong."""
        with source_of(self).blaming("date"):
            if not self.date:
                raise ValueError("it is empty")
            day = self.date.within(self.month)
            if self.weekday is not None and self.weekday != day.weekday():
                raise ValueError(f"{day} is a {day:%A}, and its row says another day")
            return day


class ServingDay(DatedRow):
    """A row of a table that must have a column of dates."""

    date: Annotated[Day | None, replace(_DATE, required=True)] = None


class CalendarRow(ServingDay):
    """One day of the school calendar."""

    open: Annotated[bool, _DAY_TYPE] = True


class CountRow(ServingDay):
    """One meal of one day: with a column for each category, or with a row for each."""

    meal: Annotated[Service | None, replace(_MEAL, required=True)] = None
    free: Annotated[Meals, _counted("free meals, free meals served, free served")] = None
    reduced: Annotated[
        Meals, _counted("reduced price, reduced meals, reduced price meals, reduced served")
    ] = None
    paid: Annotated[Meals, _counted("full price, paid meals, paid meals served, paid served")] = (
        None
    )
    total: Annotated[
        Meals,
        _counted(
            "total meals, total reimbursable, student meals",
            about="all the children's meals together",
        ),
    ] = None
    category: Annotated[Category | None, _CATEGORY] = None
    count: Annotated[
        Meals, _counted("meals, meals served, meal count", about="the meals of the row's category")
    ] = None
    till: Annotated[str, _REGISTER] = ""
    adult: Annotated[
        Meals, Column("adults, adult meals", about="adults' meals, which are never counted")
    ] = None
    a_la_carte: Meals = None
    free_eligible: Annotated[Children, Column("free eligibles, eligible free")] = None
    reduced_eligible: Annotated[Children, Column("reduced eligibles, eligible reduced")] = None
    paid_eligible: Annotated[Children, Column("paid eligibles, eligible paid")] = None
    attendance: Annotated[Children, _ATTENDANCE] = None


class Settings(BundleSettings):
    attendance_factor: Percentage | None = None
    claiming_percentage: Percentage | None = None
    identified_percentage: Percentage | None = None


class ClaimTables(Packet):
    """A school's month as its tables state it. build.py makes a `Claim` of it."""

    id: Annotated[str, Column(_SCHOOL, name="packet", about="the school's id or name")]
    site: Annotated[
        str,
        Column(
            "site name, school name, school",
            about="the school's name, if another column has its id",
        ),
    ] = ""
    # This lists every month that the school's rows name. `parts` gives each its own review.
    month: Annotated[list[str], _MONTH] = []
    school_enrollment: Annotated[
        Children,
        Column("total enrollment, enrollment, enrolment", about="the whole school's enrollment"),
    ] = None
    attendance_factor: Annotated[
        Share | None, Column("af", about="the share of children who attend on a usual day")
    ] = None
    claiming_percentage: Annotated[
        Share | None,
        Column(
            "free claiming %, claiming %, free claiming percentage",
            about="the share of meals that is claimed as free",
        ),
    ] = None
    identified_percentage: Annotated[
        Share | None, Column("isp", about="the identified student percentage")
    ] = None

    claims: Annotated[list[ClaimRow], Form(wide=cells.wide_claim, words=_TITLE_WORDS)]
    counts: Annotated[list[CountRow], _DAILY] = []
    tally: Annotated[list[CountRow], _DAILY] = []
    calendar: Annotated[
        Shared[CalendarRow], Form(listed=False, words="school district serving day")
    ] = []
    dated_notes: Annotated[list[DatedRow], Form(name="notes", listed=False)] = []
    settings: Settings = Settings()

    def open_days(self) -> set[datetime.date]:
        """Gives the days on which the calendar says that the school serves meals."""
        return {row.day() for row in self.calendar if row.open}

    def parts(self, bundle: BundleContext) -> dict[str, dict[str, object]]:
        """Splits a school that claims several months into one review for each month."""
        if len(self.month) < 2:
            return {}
        return {f"{self.id} {month}": {"month": [month]} for month in sorted(self.month)}

    @classmethod
    def whole_id(cls, part_id: str) -> str:
        """Gives the school's id, without the month that `parts` adds."""
        return re.sub(r" \d{4}-\d\d$", "", part_id)
