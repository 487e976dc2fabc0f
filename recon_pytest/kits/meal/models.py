"""A month's meal claim and its answers. No answer can hold money, an estimate or a name."""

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
    return f"{service}-{category}".upper()


LINES = {
    line_id(service, category): (service, category)
    for service in SERVICES
    for category in CATEGORIES
}


@dataclass(kw_only=True)
class ClaimLine(Printed):
    id: str
    claimed: int
    days: int
    enrollment: int


@dataclass(kw_only=True)
class TallyRow(Printed):
    id: date
    keyed: dict[str, int]
    """Meals by line id, or by an id such as LUNCH-TOTAL."""


@dataclass(kw_only=True)
class MealRow(Printed):
    counts: dict[str, int]
    """Meals by category."""
    text: str = ""


@dataclass(kw_only=True)
class Sheet(Printed):
    id: str
    day: date
    continued: bool = False
    rows: dict[str, MealRow] = field(default_factory=dict)
    others: list[str] = field(default_factory=list)
    """Rows that are never counted."""


class Claim(Packet):
    sponsor: str = ""
    site: str
    month: str
    lines: dict[str, ClaimLine] = Field(default_factory=dict)
    tally: dict[date, TallyRow] = Field(default_factory=dict)
    sheets: list[Sheet] = Field(default_factory=list)
    calendar: list[date] = Field(default_factory=list)
    attendance_factor: Decimal | None = None
    default_factor: Decimal | None = None
    claiming_percentage: Decimal | None = None
    """Under Community Eligibility, the share of all meals that is claimed as free."""
    eligible: dict[str, int] = Field(default_factory=dict)
    """A day's own eligible children, under a key such as `2026-09-14/free`."""
    findings: list[str] = Field(default_factory=list)
    """What its tables show about the claim as a whole."""

    @property
    def factor(self) -> Decimal | None:
        return self.attendance_factor or self.default_factor

    def line_ids(self) -> list[str]:
        return list(self.lines)

    @cached_property
    def collapsed(self) -> str:
        return " ".join(self.text.split())

    def place_name(self, place: str) -> str:
        return f"{self.day_of(place):%A %Y-%m-%d}" if place else ""

    def day_of(self, sheet: str) -> date:
        return next(each.day for each in self.sheets if each.id == sheet)

    def rows_of(self, day: date) -> dict[str, MealRow]:
        return {
            name: row
            for sheet in self.sheets
            if sheet.day == day
            for name, row in sheet.rows.items()
        }

    def words(self) -> dict[str, list[str]]:
        return super().words() | {"site": [self.site]}

    def context(self, notes: Sequence[Note]) -> str:
        days = ", ".join(str(day.day) for day in self.calendar)
        rows = [f"Serving days: {days}. Only a note on a sheet can amend that sheet's counts."]
        for place in dict.fromkeys(note.place for note in notes if note.place):
            day = self.day_of(place)
            counts = "; ".join(
                f"{service} " + ", ".join(f"{name} {meals}" for name, meals in row.counts.items())
                for service, row in self.rows_of(day).items()
            )
            rows.append(f"Sheet {place}, {day:%A} {day}, prints: {counts}")
        return "\n".join(rows)

    def corrected(self, field: str, line: str | None, value: Any) -> Self | None:
        if field == "attendance_factor" and 0 < value <= 1:
            return self.changed(attendance_factor=value)
        if field not in ("claimed", "days", "enrollment"):
            return None
        chosen = [self.lines[line]] if line else self.lines.values()
        return self.changed(lines=self.lines | {n.id: replace(n, **{field: value}) for n in chosen})

    def tabulated(self) -> dict[str, Any]:
        tally: dict[tuple[date, str], dict[str, object]] = {}
        for day, row in self.tally.items():
            for name, meals in row.keyed.items():
                meal, _, column = name.lower().partition("-")
                tally.setdefault((day, meal), {"date": day, "meal": meal})[column] = meals
        return {
            "site": "" if self.site == NOT_STATED else self.site,
            "month": "" if self.month == NOT_STATED else self.month,
            "attendance_factor": self.attendance_factor,
            "claiming_percentage": self.claiming_percentage,
            "claims": [
                vars(line) | {"line": name, "meal": LINES[name][0], "category": LINES[name][1]}
                for name, line in self.lines.items()
            ],
            "counts": [
                {"date": sheet.day, "meal": meal, **row.counts}
                for sheet in self.sheets
                for meal, row in sheet.rows.items()
            ],
            "tally": list(tally.values()),
            "calendar": [{"date": day} for day in self.calendar],
            "dated_notes": [
                {"note": note.text, "date": self.day_of(note.place) if note.place else None}
                for note in self.notes
            ],
        }

    def place_of(self, row: Any) -> str:
        """A note with a date is written on that day's sheet."""
        day = str(row.day()) if getattr(row, "date", None) else ""
        return day if any(sheet.id == day for sheet in self.sheets) else ""

    def could_have(self, place: str) -> bool:
        """A school keeps its id, but a note on one month's sheet says nothing of the next."""
        try:
            day = date.fromisoformat(place)
        except ValueError:
            return True
        return any(sheet.day.replace(day=1) == day.replace(day=1) for sheet in self.sheets)

    def deciding(self, line: str) -> list[Printed]:
        """The line, and the days on which something is amiss or was noted."""
        service, category = LINES[line]
        noted = {note.place for note in self.notes}
        found: list[Printed] = [self.lines[line]]
        for sheet in self.sheets:
            row, tally = self.rows_of(sheet.day).get(service), self.tally.get(sheet.day)
            counted = row.counts.get(category) if row else None
            differs = not row or (tally and tally.keyed.get(line, counted) != counted)
            if differs or sheet.continued or sheet.id in noted:
                found += filter(None, (sheet, row, tally))
        return found

    def sources(self, line: str) -> list[str]:
        """Every row that was counted decides the line, so they are named as a range."""
        rows = [
            row.source
            for sheet in self.sheets
            if (row := sheet.rows.get(LINES[line][0])) and row.source
        ]
        counted = [" to ".join(dict.fromkeys(map(str, (rows[0], rows[-1]))))] if rows else []
        return list(dict.fromkeys([*super().sources(line), *counted]))


class Cite(BaseModel):
    date: str
    quote: str

    def __str__(self) -> str:
        return self.date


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
        return [" ".join(cite.quote.split()) for cite in self.cites]

    def quoted_rows(self) -> list[str]:
        return [f'{cite.date}: "{cite.quote}"' for cite in self.cites]

    def invented(self, packet: Claim) -> list[str]:
        return [quote for quote in self.citations() if quote not in packet.collapsed]
