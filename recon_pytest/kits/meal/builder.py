"""Builds a claim from a bundle's rows."""

from collections import Counter
from datetime import date
from decimal import Decimal
from typing import Annotated

from pydantic import BeforeValidator, Field

from recon_pytest import (
    Builder,
    BundleSettings,
    Packet,
    PacketRows,
    SharedRows,
    TableRow,
    one_value,
    values,
)

from .daily import KINDS, MEALS, Daily, day_of, meals_by_day, month_of
from .models import LINES, Claim, ClaimLine, MealRow, Sheet, TallyRow, line_id
from .parser import in_month

MULTIPLIER = Decimal("1.6")
"""Turns the identified-student percentage into the claiming percentage: 7 CFR 245.9(f)."""
Share = Annotated[
    Decimal, BeforeValidator(lambda value: values.share(str(value))), Field(gt=0, le=1)
]


class Settings(BundleSettings):
    attendance_factor: Share | None = None
    claiming_percentage: Share | None = None
    identified_percentage: Share | None = None


class ClaimBuilder(Builder):
    def __init__(self, shared: SharedRows) -> None:
        super().__init__(shared)
        assert isinstance(shared.settings, Settings)
        self.settings = shared.settings

    def place_of(self, row: TableRow, packet: Packet) -> str:
        """A note with a date is written on that day's sheet."""
        assert isinstance(packet, Claim)
        day = str(day_of(row)) if row.text("date") else ""
        return day if any(sheet.id == day for sheet in packet.sheets) else ""

    def _share(self, rows: PacketRows, name: str) -> Decimal | None:
        own = one_value(rows["claims"], name, lambda row: row.share(name))
        if own is not None and not 0 < own <= 1:
            raise rows["claims"][0].error(name, "it must be above 0 and at most 100%")
        setting: Decimal | None = getattr(self.settings, name)
        return own or setting

    def _claiming_percentage(self, rows: PacketRows) -> Decimal | None:
        """If both percentages are given, the lower share of free meals is the stricter."""
        identified = self._share(rows, "identified_percentage")
        shares = [
            self._share(rows, "claiming_percentage"),
            identified and min(identified * MULTIPLIER, Decimal(1)),
        ]
        return min(filter(None, shares), default=None)

    def build(self, rows: PacketRows) -> Claim:
        free = self._claiming_percentage(rows)
        counts, keyed = (
            meals_by_day(rows[table], by_totals=free is not None) for table in ("counts", "tally")
        )
        listed = {day_of(row) for row in rows["calendar"]}
        month = one_value(
            rows["claims"],
            "month",
            lambda row: row.maybe("month", lambda text: month_of(row, text)),
        )
        months = Counter(f"{day:%Y-%m}" for day in sorted({*listed, *keyed, *counts}))
        month = month or next((name for name, _ in months.most_common(1)), "not stated")
        claim = Claim(
            id=rows.id,
            site=one_value(rows["claims"], "site", lambda row: row.text("site")) or "not stated",
            month=month,
            lines=_lines(rows["claims"], counts),
            tally={day: _tally_row(day, services) for day, services in keyed.items()},
            sheets=[Sheet(id=str(day), day=day, rows=services) for day, services in counts.items()],
            calendar=sorted(in_month(month, listed or {*keyed, *(() if keyed else counts)})),
            attendance_factor=self._share(rows, "attendance_factor"),
            claiming_percentage=free,
        )
        if not claim.lines:
            raise next(iter(rows.own.values()))[0].error(
                None, "its packet has no claim, and no meals"
            )
        lacks = {
            "It has counts and no claim.": not rows["claims"],
            "It has no daily counts: nothing but the monthly edit check was checked.": not counts,
            "Days could not be cited: no daily tally.": counts and not keyed,
            "Missing days are known only by their number: no calendar or tally.": counts
            and not (keyed or listed),
            "The attendance factor was not applied: none is set.": not claim.attendance_factor,
        }
        claim.caveats = [caveat for caveat, lacking in lacks.items() if lacking]
        return claim


def _tally_row(day: date, services: dict[str, MealRow]) -> TallyRow:
    keyed = {
        line_id(s, name): meals for s, row in services.items() for name, meals in row.counts.items()
    }
    return TallyRow(id=day, keyed=keyed, source=next(iter(services.values())).source)


def _lines(rows: list[TableRow], counts: Daily) -> dict[str, ClaimLine]:
    """A line that is counted and not claimed is a claim of 0."""
    lines: dict[str, ClaimLine] = {}
    for row in rows:
        name = line_id(row.choice("meal", MEALS), row.choice("category", KINDS))
        if name in lines:
            raise row.error("category", f"{lines[name].source} also claims {name}")
        claimed, days, enrolled = (
            row.read(c, values.count) for c in ("claimed", "days", "enrollment")
        )
        lines[name] = ClaimLine(
            id=name, claimed=claimed, days=days, enrollment=enrolled, source=row
        )
    days_of = {LINES[name][0]: line.days for name, line in lines.items()}
    enrolled_in = {LINES[name][1]: line.enrollment for name, line in lines.items()}
    counted = {
        service
        for day in counts.values()
        for service, row in day.items()
        if any(row.counts.values())
    }
    for name, (service, category) in LINES.items():
        if name not in lines and (service in days_of or service in counted):
            days, enrolled = days_of.get(service, 0), enrolled_in.get(category, 0)
            lines[name] = ClaimLine(id=name, claimed=0, days=days, enrollment=enrolled)
    return lines
