"""Meal claims as worksheets and point-of-sale exports give them."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from typing import Any

from pydantic import Field

from ...core import values
from ...core.models import Note
from ...formats.bundles.reader import Bundle, BundleSpec, Rows, notes_table
from ...formats.bundles.tables import BundleSettings, Row, TableSpec, one_value
from .models import CATEGORIES, LINES, SERVICES, Claim, ClaimLine, MealRow, Sheet, TallyRow
from .render import render


class Settings(BundleSettings):
    attendance_factor: Decimal | None = Field(default=None, gt=0, le=1)


def _day(row: Row) -> date:
    if not (day := row.day("date")):
        raise row.error("date", "it is empty")
    return day


def _daily(rows: list[Row]) -> dict[date, dict[str, Counter[str]]]:
    """Meals by day and service. An export gives a row for each register, and they are added up."""
    days: defaultdict[date, defaultdict[str, Counter[str]]] = defaultdict(
        lambda: defaultdict(Counter)
    )
    seen: dict[tuple[object, ...], Row] = {}
    for row in rows:
        if (twin := seen.setdefault(tuple(row.cells), row)) is not row:
            raise row.error(
                None,
                f"it repeats row {twin.number}: delete one, or tell them apart in another column",
            )
        counts = {category: row.read(category, values.count) for category in CATEGORIES}
        days[_day(row)][row.choice("meal", *SERVICES)].update(counts)
    return dict(sorted(days.items()))


def _lines(rows: list[Row]) -> dict[str, ClaimLine]:
    lines: dict[str, ClaimLine] = {}
    for row in rows:
        name = f"{row.choice('meal', *SERVICES)}-{row.choice('category', *CATEGORIES)}".upper()
        if name in lines:
            raise row.error("category", f"{name} is claimed twice")
        claimed, days, enrolled = (
            row.read(c, values.count) for c in ("claimed", "days", "enrollment")
        )
        lines[name] = ClaimLine(id=name, claimed=claimed, days=days, enrollment=enrolled)
    return lines


def _notes(rows: Rows, sheets: list[Sheet]) -> list[Note]:
    """A note with a date is written on that day's sheet."""
    places = {sheet.day: sheet.id for sheet in sheets}
    noted = (
        row for table in ("counts", "claims", "notes") for row in rows[table] if row.text("note")
    )
    found = dict.fromkeys(
        (row.text("note"), places.get(row.day("date") or date.min, "")) for row in noted
    )
    return [Note(number=n, text=text, place=place) for n, (text, place) in enumerate(found, 1)]


class Builder:
    def __init__(self, bundle: Bundle) -> None:
        assert isinstance(bundle.settings, Settings)
        bundle.require("counts")
        self.factor = bundle.settings.attendance_factor

    def __call__(self, name: str, rows: Rows) -> str:
        sheets = [
            Sheet(
                id=str(day),
                day=day,
                rows={service: MealRow(counts=counts) for service, counts in services.items()},
            )
            for day, services in _daily(rows["counts"]).items()
        ]
        tally = {
            day: TallyRow(id=day, keyed={line: keyed[s][c] for line, (s, c) in LINES.items()})
            for day, keyed in _daily(rows["tally"]).items()
        }
        calendar = sorted({_day(row) for row in rows["calendar"]})
        if (
            len(
                months := {
                    f"{day:%Y-%m}" for day in (*calendar, *tally, *(sheet.day for sheet in sheets))
                }
            )
            > 1
        ):
            raise rows["claims"][0].error(
                "packet",
                f"its days fall in {' and '.join(sorted(months))}, and a claim is for one month",
            )
        lacks = {
            "Days could not be cited: no daily tally.": not tally,
            "Missing days are known only by their number: no calendar or tally.": not (
                tally or calendar
            ),
            "The daily attendance check was not run: no attendance_factor is set.": not self.factor,
        }
        claim = Claim(
            id=name,
            site=one_value(rows["claims"], "site", lambda row: row.text("site")) or "not stated",
            month=min(months, default="not stated"),
            lines=_lines(rows["claims"]),
            tally=tally,
            sheets=sheets,
            calendar=calendar,
            attendance_factor=self.factor,
            notes=_notes(rows, sheets),
            caveats=[caveat for caveat, lacking in lacks.items() if lacking],
        )
        return render(claim)


def rows_of(claim: Claim) -> Iterator[tuple[str, dict[str, Any]]]:
    for line in claim.lines.values():
        service, category = LINES[line.id]
        yield (
            "claims",
            {
                "site": claim.site,
                "meal": service,
                "category": category,
                "claimed": line.claimed,
                "days": line.days,
                "enrollment": line.enrollment,
            },
        )
    for sheet in claim.sheets:
        yield from (
            ("counts", {"date": sheet.day, "meal": service, **row.counts})
            for service, row in sheet.rows.items()
        )
    for day, tally in claim.tally.items():
        for service in SERVICES:
            yield (
                "tally",
                {
                    "date": day,
                    "meal": service,
                    **{c: tally.keyed[n] for n, (s, c) in LINES.items() if s == service},
                },
            )
    for note in claim.notes:
        yield "notes", {"note": note.text, "date": claim.day_of(note.place) if note.place else None}


_DAILY, _ALIASES = (
    ("packet", "date", "meal", *CATEGORIES),
    {"service": "meal", "reduced price": "reduced", "notes": "note"},
)
BUNDLE = BundleSpec(
    key="packet",
    tables=[
        TableSpec(
            "claims",
            ("packet", "meal", "category", "claimed", "days", "enrollment"),
            ("site", "note"),
            _ALIASES,
        ),
        TableSpec("counts", _DAILY, ("note",), _ALIASES),
        TableSpec("tally", _DAILY, (), {"service": "meal", "reduced price": "reduced"}),
        TableSpec("calendar", ("packet", "date")),
        notes_table("packet", "date"),
    ],
    settings=Settings,
    builder=Builder,
    rows_of=rows_of,
)
