"""Writes a claim as a packet's text, for the generator and for bundles."""

import re
from collections.abc import Iterable, Mapping

from recon_pytest import values

from .models import Claim, Sheet
from .parser import CLAIM, COLUMNS, NOTES, SHEETS, TALLY, TITLE

_FRAME = "=" * 78
_DIVIDER = "  " + "-" * 74
_NONE = "  (none)"


def render(claim: Claim) -> str:
    """Writes the text that `parser.parse` reads back as the same claim."""
    rows = [_FRAME, *_header(claim), _FRAME]
    rows += ["", CLAIM, *_claim_lines(claim)]
    rows += ["", TALLY, *_tally(claim)]
    rows += ["", SHEETS, _DIVIDER]
    for sheet in claim.sheets:
        rows += _sheet(claim, sheet)
    rows += ["", NOTES, *_site_notes(claim)]
    rows += ["", _FRAME, ""]
    return "\n".join(rows)


def meal_row(service: str, counts: Mapping[str, int]) -> str:
    """Writes a count sheet's row for one meal service."""
    cells = [f"{category.title()} {meals}".ljust(15) for category, meals in counts.items()]
    return f"{service.upper():<12}{' '.join(cells)}".rstrip()


def _days_of_operation(claim: Claim) -> int:
    if claim.tally:
        return len(claim.tally)
    return max(line.days for line in claim.lines.values())


def _header(claim: Claim) -> list[str]:
    rows = [
        f"{TITLE:<59} {claim.id}",
        f"Sponsor: {claim.sponsor}".rstrip(),
        f"Site: {claim.site}",
        f"Claim month: {claim.month}        Days of operation: {_days_of_operation(claim)}",
    ]
    if claim.factor:
        rows.append(f"Attendance factor: {values.plain(claim.factor * 100)}%")
    if claim.claiming_percentage is not None:
        rows.append(f"Claiming percentage: {values.plain(claim.claiming_percentage * 100)}%")
    # Unless the header lists them, the serving days are the dates of the tally.
    if claim.calendar and claim.calendar != list(claim.tally):
        rows.append(f"Serving days: {' '.join(map(str, claim.calendar))}")
    if claim.eligible:
        pairs = [f"{key}={children}" for key, children in claim.eligible.items()]
        rows.append(f"Daily eligibles: {' '.join(pairs)}")
    if claim.findings:
        rows.append(f"Findings: {' | '.join(claim.findings)}")
    if claim.caveats:
        rows.append(f"Not checked: {' | '.join(claim.caveats)}")
    return rows


def _claim_lines(claim: Claim) -> list[str]:
    rows = [
        "  LINE                 MEAL TYPE   CATEGORY   MEALS CLAIMED   DAYS  ELIGIBLE ENROLLMENT"
    ]
    for line in claim.lines.values():
        rows.append(
            f"  {line.id:<20} {line.service:<11} {line.category:<10} "
            f"{line.claimed:>13} {line.days:>6} {line.enrollment:>20}"
        )
    return rows


def _tally(claim: Claim) -> list[str]:
    if not claim.tally:
        return [_NONE]
    # `tally.keyed` has the counts of meals that were keyed in (typed) for one day, by line id.
    tallied_lines: set[str] = set()
    for tally in claim.tally.values():
        tallied_lines.update(tally.keyed)
    columns = {heading: line for heading, line in COLUMNS.items() if line in tallied_lines}

    rows = [_tally_row("DATE", columns)]
    for tally in claim.tally.values():
        meals = [tally.keyed.get(line, 0) for line in columns.values()]
        rows.append(_tally_row(str(tally.id), meals))
    return rows


def _tally_row(day: str, cells: Iterable[str | int]) -> str:
    row = f"  {day:<10}"
    for cell in cells:
        row += f" {cell:>10}"
    return row


def _sheet(claim: Claim, sheet: Sheet) -> list[str]:
    day = f"SERVING DAY {sheet.day} ({sheet.day:%a})"
    if sheet.continued:
        day = "(continued)"
    # A site that is named as "Site 12 - Oakhollow" has its number on every sheet.
    site_number = ""
    if re.match(r"Site \S+ - ", claim.site):
        site_number = claim.site.split(" - ")[0]

    rows = [f"  SHEET {sheet.id}      {day}      {site_number}".rstrip()]
    for service, row in sheet.rows.items():
        rows.append(f"    {meal_row(service, row.counts)}")
    for note in claim.notes:
        if note.place == sheet.id:
            rows.append(f"    Note: {note.text}")
    for text in sheet.uncounted_rows:
        rows.append(f"    {text}")
    rows.append(_DIVIDER)
    return rows


def _site_notes(claim: Claim) -> list[str]:
    rows = [f"  - {note.text}" for note in claim.notes if not note.place]
    return rows or [_NONE]
