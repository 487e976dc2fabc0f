"""Reads a meal claim packet's text."""

import re
from collections.abc import Iterable
from datetime import date
from typing import Any

from recon_pytest import InputError, values
from recon_pytest.formats import (
    BULLET,
    Document,
    Span,
    TextRow,
    by_id,
    ends_sentence,
    is_none,
    join_wrapped,
    numbered,
    table,
    unreadable,
)

from .models import (
    CATEGORIES,
    LINES,
    SERVICES,
    TOTAL,
    Claim,
    ClaimLine,
    MealRow,
    Sheet,
    TallyRow,
    line_id,
)

TITLE = "MONTHLY MEAL CLAIM RECONCILIATION PACKET"
CLAIM, TALLY, SHEETS, NOTES = (
    "CLAIM AS SUBMITTED",
    "DAILY TALLY AS KEYED BY THE SPONSOR",
    "POINT-OF-SERVICE MEAL COUNT SHEETS",
    "SITE NOTES",
)
COLUMNS = {
    line_id(service, category).replace("BREAKFAST", "BKFST").replace("REDUCED", "RED"): line_id(
        service, category
    )
    for service in SERVICES
    for category in (*CATEGORIES, TOTAL)
}
NO_REGISTER = (
    "No site register covers this packet, so its own calendar, enrollment and totals were used."
)

_HEADER = re.compile(
    rf"{TITLE} (?P<id>.+)|Sponsor: ?(?P<sponsor>.*)|Site: (?P<site>.+)"
    r"|Claim month: (?P<month>.+?) Days of operation: (?P<days>\d{1,2})(?: Procedure: \S+)?"
    r"|Claiming percentage: (?P<free>[\d.]+)%"
    r"|Attendance factor: (?P<factor>[\d.]+)%|Serving days: (?P<calendar>.+)|Not checked: "
    r"(?P<caveats>.+)|Findings: (?P<findings>.+)"
    r"|Daily eligibles:(?P<eligible>(?: [\d-]+/[a-z]+=\d+)+)",
    re.I,
)
_SERVICE = "|".join(SERVICES)
_LINE = re.compile(rf"(\S+) ({_SERVICE}) (free|reduced|paid) ([\d,]+) (\d+) ([\d,]+)", re.I)
_SHEET_ROW = re.compile(
    rf"(?P<meals>(?P<service>{_SERVICE}):? (?:total:? (?P<total>[\d,]+)"
    r"|free:? (?P<free>[\d,]+) reduced:? (?P<reduced>[\d,]+) paid:? (?P<paid>[\d,]+)))"
    r"|(?P<sheet>sheet (?P<id>\S+) (?:serving day (?P<day>.+?)(?: \(\w+\))?|\(continued\))"
    r"(?: site (?P<site>\S+))?)"
    r"|(?P<note>note ?: ?(?P<text>.+))"
    r"|(?P<other>recorded by .*|[^:]{1,80}\(not reimbursable\) \d+)",
    re.I,
)


def _header(rows: list[TextRow]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for row in rows:
        stated = _HEADER.fullmatch(row[1][:4000])
        fields = (
            {name: value for name, value in stated.groupdict().items() if value is not None}
            if stated
            else {}
        )
        if not fields or fields.keys() & found.keys():
            raise unreadable(row, "it is not a row of the header, or it is given twice")
        try:
            if "calendar" in fields:
                fields["calendar"] = [values.day(day) for day in fields["calendar"].split()]
            for name in fields.keys() & {"factor", "free"}:
                fields[name] = values.number(fields[name]) / 100
        except ValueError as error:
            raise unreadable(row, str(error)) from None
        found |= fields
    for name in ("id", "site", "month"):
        if name not in found:
            raise InputError(f"the header does not give the claim's {name}", 1)
    return found


def _claim_line(at: Span, name: str, service: str, category: str, *figures: str) -> ClaimLine:
    if LINES.get(name.upper()) != (service.lower(), category.lower()):
        raise ValueError(f"{name} is not the line for {category} {service}")
    claimed, days, enrollment = map(values.count, figures)
    return ClaimLine(at=at, id=name.upper(), claimed=claimed, days=days, enrollment=enrollment)


def _claim_lines(rows: list[TextRow]) -> dict[str, ClaimLine]:
    """A site may serve one meal only, but a service that is claimed has all three categories."""
    lines = by_id(table((row for row in rows if row[1][:5].upper() != "LINE "), _LINE, _claim_line))
    services = {LINES[name][0] for name in lines}
    for name, (service, _) in LINES.items():
        if service in services and name not in lines:
            raise InputError(
                f"the claim has no line {name}: give it one, with 0 if need be", rows[0][0]
            )
    return lines


def _tally(rows: list[TextRow]) -> dict[date, TallyRow]:
    if rows and is_none(rows[0][1]) and not rows[1:]:
        return {}
    start = next((n for n, (_, text) in enumerate(rows) if text[:5].upper() == "DATE "), None)
    names = [] if start is None else rows[start][1].upper().split()[1:]
    if start is None or not set(names) <= COLUMNS.keys() or len(set(names)) < len(names):
        raise InputError(
            "the tally needs a row of column names, such as DATE LUNCH-FREE LUNCH-RED LUNCH-PAID, "
            "or '(none)'",
            rows[0][0] if rows else None,
        )
    pattern = re.compile(r"(.+)" + r" ([\d,]+)" * len(names))
    for row in rows[:start]:
        if pattern.fullmatch(row[1][:200]):
            raise unreadable(row, "it is above the tally's column names")
    order = [COLUMNS[name] for name in names]

    def build(at: Span, day: str, *keyed: str) -> TallyRow:
        return TallyRow(
            at=at, id=values.day(day), keyed=dict(zip(order, map(values.count, keyed), strict=True))
        )

    found: dict[Any, TallyRow] = by_id(table(rows[start + 1 :], pattern, build))
    return found


class _Sheets:
    """Reads the count sheets, and the notes that are written on them."""

    def __init__(self, document: Document, site: str) -> None:
        self.document, self.site = document, site.upper().split()
        self.sheets: dict[str, Sheet] = {}
        self.notes: list[tuple[Span, str]] = []
        self.places: list[str] = []
        self._served: set[tuple[date, str]] = set()
        self._sheet: Sheet | None = None
        self._in_note = False
        for row in document.section(SHEETS):
            try:
                self._read(*row)
            except ValueError as error:
                raise unreadable(row, str(error)) from None

    def _read(self, number: int, text: str) -> None:
        found, at, sheet = _SHEET_ROW.fullmatch(text), (number, number), self._sheet
        kind = found.lastgroup if found else None
        if found is None:
            return None if is_none(text) else self._continue_note(number, text)
        self._in_note = kind == "note"
        if kind == "sheet":
            self._open(at, found["id"].upper(), found["day"], found["site"])
        elif sheet is None:
            raise ValueError("it is on no sheet")
        elif kind == "meals":
            service = found["service"].lower()
            if (sheet.day, service) in self._served:
                raise ValueError(f"two sheets give {service} for {sheet.day}")
            self._served.add((sheet.day, service))
            counts = {
                name: values.count(found[name]) for name in (*CATEGORIES, TOTAL) if found[name]
            }
            sheet.rows[service] = MealRow(
                at=at, counts=counts, text=self.document.lines[number - 1].strip()
            )
        elif kind == "note":
            self.notes.append((at, found["text"]))
            self.places.append(sheet.id)
        return None

    def _open(self, at: Span, name: str, day: str | None, site: str | None) -> None:
        if site and site.upper() not in self.site:
            raise ValueError("it is another site's sheet")
        if day:
            served = values.day(day)
        elif self._sheet:
            served, name = self._sheet.day, f"{name}+" if name == self._sheet.id else name
        else:
            raise ValueError("it continues no sheet")
        if name in self.sheets:
            raise ValueError(f"duplicate id {name}")
        self._sheet = self.sheets[name] = Sheet(at=at, id=name, day=served, continued=not day)

    def _continue_note(self, number: int, text: str) -> None:
        if self._in_note:
            (first, _), start = self.notes[-1]
            wrapped = self.document.indent(number) > self.document.indent(
                first
            ) or not ends_sentence(start)
            if wrapped and number - first < 500:
                self.notes[-1] = ((first, number), join_wrapped([start, text]))
                return
        raise ValueError("it is not a row of a count sheet")


def _site_notes(document: Document) -> list[tuple[Span, str]]:
    """Bullets, or else a note a line. The closing rule shows that the file is whole."""
    rows = document.sections.get(NOTES, [])
    closing = document.text.rstrip().rpartition("\n")[2].strip()
    if len(closing) < 3 or closing.strip("="):
        raise InputError(
            "the closing row of '=' is missing: is the file cut off?", document.last_row[0]
        )
    if rows and BULLET.match(rows[0][1]):
        return document.bullets(rows)
    notes: list[tuple[Span, str]] = []
    for number, text in (row for row in rows if not is_none(row[1])):
        (first, last), start = notes[-1] if notes else ((number, 0), ".")
        indent = document.indent(number) - document.indent(first)
        if number - first < 500 and (not ends_sentence(start) or indent > 0) and number == last + 1:
            notes[-1] = ((first, number), join_wrapped([start, text]))
        elif not ends_sentence(text) and len(text.split()) < 6 and not document.indent(number):
            raise InputError(f"unknown section {text[:60]!r}", number)
        else:
            notes.append(((number, number), text.removeprefix("- ")))
    return notes


def in_month(month: str, days: Iterable[date]) -> list[date]:
    """All the days, if the month is not one that can be read."""
    try:
        wanted = values.month(month)
    except ValueError:
        return list(days)
    return [day for day in days if f"{day:%Y-%m}" == wanted]


def parse(text: str) -> Claim:
    document = Document(text, [TITLE, CLAIM, TALLY, SHEETS, NOTES], underlined=False)
    header = _header(document.section(TITLE))
    lines, tally = _claim_lines(document.section(CLAIM)), _tally(document.section(TALLY))
    sheets, site_notes = _Sheets(document, header["site"]), _site_notes(document)
    if tally and len(tally) != int(header["days"]):
        cause = f"the tally has {len(tally)} days, and the header says {header['days']}"
        raise InputError(cause, document.section(TALLY)[0][0])
    served = {sheet.day for sheet in sheets.sheets.values()}
    rows = (row for sheet in sheets.sheets.values() for row in sheet.rows.values())
    for row in (row for row in rows if (TOTAL in row.counts) != ("free" in header)):
        cause = "sheets give totals if, and only if, the header gives a claiming percentage"
        raise InputError(cause, row.at[0])
    return Claim(
        id=header["id"],
        text=document.text,
        sponsor=header.get("sponsor", ""),
        site=header["site"],
        month=header["month"],
        lines=lines,
        tally=tally,
        sheets=sheets.sheets.values(),
        calendar=sorted(header.get("calendar") or in_month(header["month"], tally or served)),
        attendance_factor=header.get("factor"),
        claiming_percentage=header.get("free"),
        eligible=dict(pair.split("=") for pair in header.get("eligible", "").split()),
        findings=filter(None, header.get("findings", "").split(" | ")),
        notes=numbered([*sheets.notes, *site_notes], sheets.places),
        caveats=[NO_REGISTER, *filter(None, header.get("caveats", "").split(" | "))],
    )
