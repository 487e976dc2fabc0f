"""A month's meal claim and its answers.

An answer has no field for an amount of money, an estimated count or a person's name.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from decimal import Decimal
from functools import cached_property
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AliasChoices, BaseModel, Field, WithJsonSchema
from pydantic.json_schema import SkipJsonSchema

from recon_pytest import Answer, Listed, Note, Packet
from recon_pytest.formats import Printed

Service = Literal["breakfast", "lunch", "snack", "supper"]
Category = Literal["free", "reduced", "paid"]
SERVICES: tuple[str, ...] = get_args(Service)
CATEGORIES: tuple[str, ...] = get_args(Category)
NOT_STATED = "not stated"
TOTAL = "total"
"""What a Community Eligibility school counts, in place of the three categories."""


def line_id(service: str, category: str) -> str:
    """Gives the id of a claim's line, such as LUNCH-FREE."""
    return f"{service}-{category}".upper()


LINES = {
    line_id(service, category): (service, category)
    for service in SERVICES
    for category in CATEGORIES
}
"""The service and the category of each line that a claim can have, by the line's id."""


@dataclass(kw_only=True)
class ClaimLine(Printed):
    """The meals that a school claims for one meal service and one category of children."""

    id: str
    claimed: int
    days: int
    enrollment: int

    @property
    def service(self) -> str:
        return LINES[self.id][0]

    @property
    def category(self) -> str:
        return LINES[self.id][1]


@dataclass(kw_only=True)
class TallyRow(Printed):
    """One day's meals as the sponsor keyed them in from the count sheets."""

    id: date
    keyed: dict[str, int]
    """Meals by line id, or by an id such as LUNCH-TOTAL."""


@dataclass(kw_only=True)
class MealRow(Printed):
    """A count sheet's row for one meal service."""

    counts: dict[str, int]
    """Meals by category."""
    text: str = ""
    """The row as the sheet prints it, for an answer to quote."""

    @property
    def total(self) -> int:
        return sum(self.counts.values())

    @property
    def has_meals(self) -> bool:
        return any(self.counts.values())


@dataclass(kw_only=True)
class Sheet(Printed):
    """The count sheet of one day. A day may go on over a second sheet, which is `continued`."""

    id: str
    day: date
    continued: bool = False
    rows: dict[str, MealRow] = field(default_factory=dict)
    uncounted_rows: list[str] = field(default_factory=list)
    """The text of rows that are never counted, such as adults' meals."""


class Claim(Packet):
    """One school's claim for one month, with the records that it is checked against.

    A note's `place` is the id of the sheet that it is written on. A site note has no place.
    """

    sponsor: str = ""
    site: str
    month: str
    lines: dict[str, ClaimLine] = Field(default_factory=dict)
    tally: dict[date, TallyRow] = Field(default_factory=dict)
    sheets: list[Sheet] = Field(default_factory=list)
    calendar: list[date] = Field(default_factory=list)
    """The month's serving days."""
    attendance_factor: Decimal | None = None
    default_factor: Decimal | None = None
    """The attendance factor to use if the school has none of its own."""
    claiming_percentage: Decimal | None = None
    """Under Community Eligibility, the share of all meals that is claimed as free."""
    eligible: dict[str, int] = Field(default_factory=dict)
    """A day's own eligible children, under a key such as `2026-09-14/free`."""
    findings: list[str] = Field(default_factory=list)
    """What is wrong with the claim as a whole, according to its tables."""

    @property
    def factor(self) -> Decimal | None:
        """The attendance factor that applies, if any does."""
        return self.attendance_factor or self.default_factor

    def line_ids(self) -> list[str]:
        return list(self.lines)

    @cached_property
    def collapsed(self) -> str:
        """The packet's text with single spaces, in which quotes are looked for."""
        return " ".join(self.text.split())

    def place_name(self, place: str) -> str:
        if not place:
            return ""
        return f"{self.day_of(place):%A %Y-%m-%d}"

    def day_of(self, sheet_id: str) -> date:
        return next(sheet.day for sheet in self.sheets if sheet.id == sheet_id)

    def rows_of(self, day: date) -> dict[str, MealRow]:
        """Gives the rows of all of a day's sheets, by meal service."""
        rows = {}
        for sheet in self.sheets:
            if sheet.day == day:
                rows.update(sheet.rows)
        return rows

    def words(self) -> dict[str, list[str]]:
        return super().words() | {"site": [self.site]}

    def context(self, notes: Sequence[Note]) -> str:
        """Tells a reader of notes the serving days, and the counts on each sheet with a note."""
        days = ", ".join(str(day.day) for day in self.calendar)
        rows = [f"Serving days: {days}. Only a note on a sheet can amend that sheet's counts."]
        sheet_ids = [note.place for note in notes if note.place]
        for sheet_id in dict.fromkeys(sheet_ids):
            rows.append(self._describe_sheet(sheet_id))
        return "\n".join(rows)

    def _describe_sheet(self, sheet_id: str) -> str:
        day = self.day_of(sheet_id)
        services = []
        for service, row in self.rows_of(day).items():
            counts = [f"{category} {meals}" for category, meals in row.counts.items()]
            services.append(f"{service} {', '.join(counts)}")
        return f"Sheet {sheet_id}, {day:%A} {day}, prints: {'; '.join(services)}"

    def corrected(self, field: str, line: str | None, value: Any) -> Self | None:
        """Gives a copy with a field corrected, or None if the correction cannot be applied.

        If no line is named, a field of the claim's lines is corrected on every line.
        """
        if field == "attendance_factor" and 0 < value <= 1:
            return self.changed(attendance_factor=value)
        if field not in ("claimed", "days", "enrollment"):
            return None
        names = self.line_ids()
        if line:
            names = [line]
        lines = dict(self.lines)
        for name in names:
            lines[name] = replace(lines[name], **{field: value})
        return self.changed(lines=lines)

    def tabulated(self) -> dict[str, Any]:
        return {
            "site": _blank_if_not_stated(self.site),
            "month": _blank_if_not_stated(self.month),
            "attendance_factor": self.attendance_factor,
            "claiming_percentage": self.claiming_percentage,
            "claims": self._claims_table(),
            "counts": self._counts_table(),
            "tally": self._tally_table(),
            "calendar": [{"date": day} for day in self.calendar],
            "dated_notes": self._notes_table(),
        }

    def _claims_table(self) -> list[dict[str, object]]:
        table = []
        for name, line in self.lines.items():
            service, category = LINES[name]
            table.append({**vars(line), "line": name, "meal": service, "category": category})
        return table

    def _counts_table(self) -> list[dict[str, object]]:
        table: list[dict[str, object]] = []
        for sheet in self.sheets:
            for service, row in sheet.rows.items():
                table.append({"date": sheet.day, "meal": service, **row.counts})
        return table

    def _tally_table(self) -> list[dict[str, object]]:
        table: dict[tuple[date, str], dict[str, object]] = {}
        for day, tally in self.tally.items():
            for name, meals in tally.keyed.items():
                service, _, category = name.lower().partition("-")
                row = table.setdefault((day, service), {"date": day, "meal": service})
                row[category] = meals
        return list(table.values())

    def _notes_table(self) -> list[dict[str, object]]:
        table = []
        for note in self.notes:
            row: dict[str, object] = {"note": note.text, "date": None}
            if note.place:
                row["date"] = self.day_of(note.place)
            table.append(row)
        return table

    def place_of(self, row: Any) -> str:
        """Gives the sheet that a note is on. A note with a date is on that day's sheet."""
        if not getattr(row, "date", None):
            return ""
        day = str(row.day())
        if any(sheet.id == day for sheet in self.sheets):
            return day
        return ""

    def could_have(self, place: str) -> bool:
        """Whether a note that an earlier review saw on this sheet could be about this claim.

        A school has the same id in every month, so the sheet may be from another month's claim.
        """
        try:
            day = date.fromisoformat(place)
        except ValueError:
            return True  # the sheet's id is not a date, so its month is unknown
        months = {(sheet.day.year, sheet.day.month) for sheet in self.sheets}
        return (day.year, day.month) in months

    def deciding(self, line: str) -> list[Printed]:
        """Gives the line, and the rows of each day on which something is amiss or was noted."""
        service, _ = LINES[line]
        sheets_with_notes = {note.place for note in self.notes}
        printed: list[Printed] = [self.lines[line]]
        for sheet in self.sheets:
            row = self.rows_of(sheet.day).get(service)
            tally = self.tally.get(sheet.day)
            is_amiss = row is None or _differs_from_tally(line, row, tally)
            if is_amiss or sheet.continued or sheet.id in sheets_with_notes:
                printed += filter(None, (sheet, row, tally))
        return printed

    def sources(self, line: str) -> list[str]:
        """Names the rows that decide a line. The many counted rows are named as one range."""
        service, _ = LINES[line]
        row_sources = []
        for sheet in self.sheets:
            row = sheet.rows.get(service)
            if row and row.source:
                row_sources.append(row.source)

        names = list(super().sources(line))
        if row_sources:
            first = str(row_sources[0])
            last = str(row_sources[-1])
            if first == last:
                names.append(first)
            else:
                names.append(f"{first} to {last}")
        return list(dict.fromkeys(names))


def _differs_from_tally(line: str, row: MealRow, tally: TallyRow | None) -> bool:
    """Whether a sheet's row and the same day's tally give different numbers for a line."""
    if tally is None:
        return False
    service, category = LINES[line]
    if line in tally.keyed:
        return tally.keyed[line] != row.counts.get(category)
    total_id = line_id(service, TOTAL)  # for a school that claims by a percentage
    if total_id in tally.keyed:
        return tally.keyed[total_id] != row.counts.get(TOTAL)
    return False


def _blank_if_not_stated(text: str) -> str:
    if text == NOT_STATED:
        return ""
    return text


# The two classes below have no docstrings, because pydantic would put those in the schema that a
# model is sent. A `Cite` is a day on which the count differs from the tally, with the sheet's row.


class Cite(BaseModel):
    date: str
    quote: str

    def __str__(self) -> str:
        return self.date

    @property
    def collapsed(self) -> str:
        """The quote with single spaces, as in `Claim.collapsed`."""
        return " ".join(self.quote.split())


class MealAnswer(Answer):
    decision: Literal["EDIT-CHECK", "UNSUPPORTED", "OVER-CLAIMED", "UNDER-CLAIMED", "MATCHES"] = (
        Field(validation_alias=AliasChoices("decision", "verdict"))
    )
    counted: int | None = None
    difference: int | None = None
    """Meals claimed, less meals counted."""
    cites: Annotated[list[Cite], Listed] = Field(default_factory=list)
    missing: Annotated[list[str], Listed] = Field(default_factory=list)
    """Serving days with no sheet for this line's meal service."""
    over_attendance: SkipJsonSchema[list[str]] = Field(default_factory=list)
    """Days with more meals than the eligible children, or than the attendance factor allows."""
    irregular: SkipJsonSchema[list[str]] = Field(default_factory=list)
    """Other findings that send the claim to review, whatever the verdict."""
    confidence: Annotated[float | str | None, WithJsonSchema({"type": "number"})] = None

    @property
    def flagged(self) -> bool:
        return bool(self.cites or self.over_attendance or self.irregular)

    def citations(self) -> list[str]:
        return [cite.collapsed for cite in self.cites]

    def quoted_rows(self) -> list[str]:
        return [f'{cite.date}: "{cite.quote}"' for cite in self.cites]

    def invented(self, packet: Claim) -> list[str]:
        return [quote for quote in self.citations() if quote not in packet.collapsed]
