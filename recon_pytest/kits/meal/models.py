"""A month's meal claim and its answers. No answer can hold money, an estimate or a name."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from functools import cached_property
from typing import Annotated, Literal

from pydantic import AliasChoices, Field, WithJsonSchema
from pydantic.json_schema import SkipJsonSchema

from ...core.models import Answer, Listed, Model, Note, Packet, Printed, Span

Service = Literal["breakfast", "lunch"]
Category = Literal["free", "reduced", "paid"]
SERVICES: tuple[str, ...] = ("breakfast", "lunch")
CATEGORIES: tuple[str, ...] = ("free", "reduced", "paid")
LINES = {
    f"{service}-{category}".upper(): (service, category)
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
    """Meals by line id."""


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

    def line_ids(self) -> list[str]:
        return list(self.lines)

    @cached_property
    def collapsed(self) -> str:
        return " ".join(self.text.split())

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
        rows = [
            f"Meal claim of {self.site} for {self.month}. Lines: {', '.join(self.lines)}. "
            "A note on no sheet can state no fact."
        ]
        for place in dict.fromkeys(note.place for note in notes if note.place):
            day = self.day_of(place)
            counts = "; ".join(
                f"{service} " + ", ".join(f"{name} {meals}" for name, meals in row.counts.items())
                for service, row in self.rows_of(day).items()
            )
            rows.append(f"Sheet {place}, {day:%A} {day}, prints: {counts}")
        return "\n".join(rows)

    def evidence(self, line: str) -> list[Span]:
        service, category = LINES[line]
        noted = {note.place for note in self.notes}
        spans = [self.lines[line].at]
        for sheet in self.sheets:
            row, tally = self.rows_of(sheet.day).get(service), self.tally.get(sheet.day)
            differs = not row or (tally and tally.keyed[line] != row.counts[category])
            if differs or sheet.continued or sheet.id in noted:
                spans += [sheet.at, *(each.at for each in (row, tally) if each)]
        return spans


class Cite(Model):
    date: str
    quote: str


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
    confidence: Annotated[float | str | None, WithJsonSchema({"type": "number"})] = None

    @property
    def flagged(self) -> bool:
        return bool(self.cites or self.over_attendance)

    def citations(self) -> list[str]:
        return [" ".join(cite.quote.split()) for cite in self.cites]

    def invented(self, packet: Claim) -> list[str]:
        return [quote for quote in self.citations() if quote not in packet.collapsed]
