"""The meal tables, under the headings that worksheets and point-of-sale exports give them."""

import re
from collections.abc import Iterator, Mapping

from recon_pytest import Table, Tables, values

from .builder import ClaimBuilder, Settings
from .daily import KINDS, MEALS
from .models import CATEGORIES, LINES, TOTAL, Claim

_USUAL = {
    "packet": "site id, school id, school, site name, school name, site",
    "meal": "service, meal type",
    "date": "day, serving day, serving date, service date",
    "month": "claim month",
    "category": "eligibility",
    "count": "meals, meals served",
    "free": "free meals",
    "reduced": "reduced price, reduced meals, reduced price meals",
    "paid": "full price, paid meals",
    "total": "total meals",
    "enrollment": "eligible, enrolled, enrolment, eligible students",
    "days": "serving days, days of operation, operating days, days served",
    "register": "terminal, pos, till",
    "adult": "adults, adult meals",
}


def _take(words: list[str], choices: Mapping[str, str]) -> str | None:
    """Removes the words that spell one of the choices, and gives that choice."""
    for length in (2, 1):
        for start in range(len(words)):
            for choice, others in choices.items():
                if "".join(words[start : start + length]) in map(
                    values.squashed, [choice, *others.split(",")]
                ):
                    del words[start : start + length]
                    return choice
    return None


def _wide_count(heading: str) -> dict[str, str] | None:
    """Reads "Lunch free", "Total breakfast", or a day."""
    if re.fullmatch(r"\d\d?|\d+[-/.]\w+(?:[-/.]\d+)?", heading):
        return {"column": "count", "date": heading}
    words = re.findall(r"[^\W_]+", heading.lower())
    meal, column = _take(words, MEALS), _take(words, KINDS | {TOTAL: "", "adult": "adults"})
    return (
        {"column": column, "meal": meal} if meal and column and words in ([], ["meals"]) else None
    )


def _wide_claim(heading: str) -> dict[str, str] | None:
    """Reads "Lunch free", "Lunch days" and "Free eligible"."""
    words = re.findall(r"[^\W_]+", heading.lower())
    fixed = {"meal": _take(words, MEALS), "category": _take(words, KINDS)}
    columns = {"claimed": "meals, served", "days": "", "enrollment": _USUAL["enrollment"]}
    column = _take(words, columns) or ("claimed" if all(fixed.values()) else None)
    named = {name: value for name, value in fixed.items() if value}
    return {"column": column, **named} if column and named and not words else None


def _daily(name: str) -> Table:
    return Table(
        name,
        ["packet", "date", "meal"],
        [*CATEGORIES, TOTAL, "category", "count", "register", "month", "adult", "a_la_carte"],
        aliases=_USUAL,
        wide=_wide_count,
        opens_packets=True,
        needs_one_of=["free", TOTAL, "count"],
        carried=["date", "meal"],
        unmergeable=[*CATEGORIES, TOTAL, "count"],
    )


CLAIMS = Table(
    "claims",
    ["packet", "meal", "category", "claimed", "days", "enrollment"],
    ["site", "month", "attendance_factor", "claiming_percentage", "identified_percentage"],
    aliases=_USUAL
    | {
        "claimed": "meals claimed",
        "site": "site name, school name, school",
        "identified_percentage": "isp",
    },
    describing=["site", "month"],
    carried=["meal", "days"],
    unmergeable=["claimed"],
    wide=_wide_claim,
)
CALENDAR = Table("calendar", ["packet", "date"], ["month"], aliases=_USUAL)
NOTES = Table("notes", ["packet", "note"], ["date", "month"], aliases=_USUAL | {"note": "text"})


def rows_of(claim: Claim) -> Iterator[tuple[str, Mapping[str, object]]]:
    shares = {
        "attendance_factor": claim.attendance_factor,
        "claiming_percentage": claim.claiming_percentage,
    }
    month = claim.month if claim.month[0].isdigit() else None
    for line in claim.lines.values():
        service, category = LINES[line.id]
        figures = {"claimed": line.claimed, "days": line.days, "enrollment": line.enrollment}
        yield (
            "claims",
            {
                "site": claim.site,
                "month": month,
                "meal": service,
                "category": category,
                **figures,
                **shares,
            },
        )
    for sheet in claim.sheets:
        for service, row in sheet.rows.items():
            yield "counts", {"date": sheet.day, "meal": service, **row.counts}
    for day, tally in claim.tally.items():
        by_service: dict[str, dict[str, object]] = {}
        for name, meals in tally.keyed.items():
            service, _, column = name.lower().partition("-")
            by_service.setdefault(service, {"date": day, "meal": service})[column] = meals
        yield from (("tally", cells) for cells in by_service.values())
    yield from (("calendar", {"date": day}) for day in claim.calendar)
    for note in claim.notes:
        yield "notes", {"note": note.text, "date": claim.day_of(note.place) if note.place else None}


TABLES = Tables(
    key="packet",
    tables=[CLAIMS, _daily("counts"), _daily("tally"), CALENDAR, NOTES],
    builder=ClaimBuilder,
    settings=Settings,
    rows_of=rows_of,
)
