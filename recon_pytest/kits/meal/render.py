"""Writes a claim as a packet's text, for the generator and for bundles."""

import re
from collections.abc import Mapping

from recon_pytest import values

from .models import LINES, Claim, Sheet
from .parser import CLAIM, COLUMNS, NOTES, SHEETS, TALLY, TITLE

_FRAME, _DIVIDER = "=" * 78, "  " + "-" * 74


def meal_row(service: str, counts: Mapping[str, int]) -> str:
    cells = (f"{category.title()} {count}".ljust(15) for category, count in counts.items())
    return f"{service.upper():<12}{' '.join(cells)}".rstrip()


def _sheet(claim: Claim, sheet: Sheet) -> list[str]:
    day = "(continued)" if sheet.continued else f"SERVING DAY {sheet.day} ({sheet.day:%a})"
    site = claim.site.split(" - ")[0] if re.match(r"Site \S+ - ", claim.site) else ""
    rows = [
        *(meal_row(service, row.counts) for service, row in sheet.rows.items()),
        *(f"Note: {note.text}" for note in claim.notes if note.place == sheet.id),
        *sheet.others,
    ]
    return [
        f"  SHEET {sheet.id}      {day}      {site}".rstrip(),
        *(f"    {row}" for row in rows),
        _DIVIDER,
    ]


def _tally(claim: Claim) -> list[str]:
    keyed = {line for row in claim.tally.values() for line in row.keyed}
    columns = {name: line for name, line in COLUMNS.items() if line in keyed}
    rows = [["DATE", *columns]]
    for row in claim.tally.values():
        rows.append([str(row.id), *(str(row.keyed.get(line, 0)) for line in columns.values())])
    return (
        [f"  {row[0]:<10}" + "".join(f" {cell:>10}" for cell in row[1:]) for row in rows]
        if rows[1:]
        else ["  (none)"]
    )


def render(claim: Claim) -> str:
    days = len(claim.tally) or max(line.days for line in claim.lines.values())
    factor, free = claim.factor, claim.claiming_percentage
    eligible = " ".join(f"{key}={children}" for key, children in claim.eligible.items())
    lines = [
        _FRAME,
        f"{TITLE:<59} {claim.id}",
        f"Sponsor: {claim.sponsor}".rstrip(),
        f"Site: {claim.site}",
        f"Claim month: {claim.month}        Days of operation: {days}",
        *([f"Attendance factor: {values.plain(factor * 100)}%"] if factor else []),
        *([] if free is None else [f"Claiming percentage: {values.plain(free * 100)}%"]),
        *(
            [f"Serving days: {' '.join(map(str, claim.calendar))}"]
            if claim.calendar and claim.calendar != list(claim.tally)
            else []
        ),
        *([f"Daily eligibles: {eligible}"] if eligible else []),
        *([f"Findings: {' | '.join(claim.findings)}"] if claim.findings else []),
        *([f"Not checked: {' | '.join(claim.caveats)}"] if claim.caveats else []),
        *(_FRAME, "", CLAIM),
        "  LINE                 MEAL TYPE   CATEGORY   MEALS CLAIMED   DAYS  ELIGIBLE ENROLLMENT",
        *(
            "  {:<20} {:<11} {:<10} {:>13} {:>6} {:>20}".format(
                n, *LINES[n], line.claimed, line.days, line.enrollment
            )
            for n, line in claim.lines.items()
        ),
        *("", TALLY, *_tally(claim)),
        *("", SHEETS, _DIVIDER, *(row for sheet in claim.sheets for row in _sheet(claim, sheet))),
        *(
            "",
            NOTES,
            *([f"  - {note.text}" for note in claim.notes if not note.place] or ["  (none)"]),
        ),
        *("", _FRAME, ""),
    ]
    return "\n".join(lines)
