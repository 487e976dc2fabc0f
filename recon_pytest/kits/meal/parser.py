"""Reads a meal claim packet's text."""

import re
from collections.abc import Iterable
from datetime import date
from itertools import takewhile
from typing import Any, NamedTuple

from recon_pytest import InputError, values
from recon_pytest.formats import (
    BULLET,
    Document,
    Leftover,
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
CLAIM = "CLAIM AS SUBMITTED"
TALLY = "DAILY TALLY AS KEYED BY THE SPONSOR"
SHEETS = "POINT-OF-SERVICE MEAL COUNT SHEETS"
NOTES = "SITE NOTES"
MOST_LINES_A_NOTE = 500
NO_REGISTER = (
    "No site register covers this packet, so its own calendar, enrollment and totals were used."
)

# Each alternative is one row of the header.
_HEADER = re.compile(
    rf"{TITLE} (?P<id>.+)"
    r"|Sponsor: ?(?P<sponsor>.*)"
    r"|Site: (?P<site>.+)"
    r"|Claim month: (?P<month>.+?) Days of operation: (?P<days>\d{1,2})(?: Procedure: \S+)?"
    r"|Claiming percentage: (?P<claiming_percentage>[\d.]+)%"
    r"|Attendance factor: (?P<attendance_factor>[\d.]+)%"
    r"|Serving days: (?P<calendar>.+)"
    r"|Not checked: (?P<caveats>.+)"
    r"|Findings: (?P<findings>.+)"
    r"|Daily eligibles:(?P<eligible>(?: [\d-]+/[a-z]+=\d+)+)",
    re.I,
)
_SERVICE = "|".join(SERVICES)
_LINE = re.compile(rf"(\S+) ({_SERVICE}) (free|reduced|paid) ([\d,]+) (\d+) ([\d,]+)", re.I)

# A count sheet has four kinds of row. Each pattern has an example above it.
# LUNCH Free 120 Reduced 31 Paid 64, or LUNCH Total 215
_TOTAL_COUNT = r"total:? (?P<total>[\d,]+)"
_CATEGORY_COUNTS = r"free:? (?P<free>[\d,]+) reduced:? (?P<reduced>[\d,]+) paid:? (?P<paid>[\d,]+)"
_MEALS = rf"(?P<service>{_SERVICE}):? (?:{_TOTAL_COUNT}|{_CATEGORY_COUNTS})"
# SHEET 201 SERVING DAY 2026-09-14 (Mon) Site 03, or SHEET 202 (continued)
_SERVING_DAY = r"serving day (?P<day>.+?)(?: \(\w+\))?"
_SHEET_HEADING = rf"sheet (?P<id>\S+) (?:{_SERVING_DAY}|\(continued\))(?: site (?P<site>\S+))?"
# Note: Add 3 to free lunch for late arrivals.
_NOTE = r"note ?: ?(?P<text>.+)"
# Recorded by cashier 2, or Adult meals (not reimbursable) 12
_UNCOUNTED = r"recorded by .*|[^:]{1,80}\(not reimbursable\) \d+"
_SHEET_ROW = re.compile(
    rf"(?P<meals>{_MEALS})|(?P<sheet>{_SHEET_HEADING})|(?P<note>{_NOTE})|{_UNCOUNTED}",
    re.I,
)


class _Note(NamedTuple):
    """A note as it is printed, before it is given a number."""

    at: Span
    text: str


def _tally_columns() -> dict[str, str]:
    columns = {}
    for service in SERVICES:
        for category in (*CATEGORIES, TOTAL):
            name = line_id(service, category)
            heading = name.replace("BREAKFAST", "BKFST").replace("REDUCED", "RED")
            columns[heading] = name
    return columns


COLUMNS = _tally_columns()
"""Maps each heading that a tally may have, such as BKFST-RED, to its line's id."""


def parse(text: str) -> Claim:
    """Reads a packet's text. Raises InputError, with the line's number, if any of it is unclear."""
    document = Document(text, [TITLE, CLAIM, TALLY, SHEETS, NOTES], underlined=False)
    header = _header(document.section(TITLE))
    lines = _claim_lines(document.section(CLAIM))
    tally = _tally(document.section(TALLY))
    sheet_reader = _SheetReader(document, header["site"])
    sheets = sheet_reader.read()
    site_notes = _site_notes(document)

    if tally and len(tally) != int(header["days"]):
        cause = f"the tally has {len(tally)} days, and the header says {header['days']}"
        raise InputError(cause, _first_line(document.section(TALLY)))
    _check_kind_of_counts(sheets, by_totals="claiming_percentage" in header)

    calendar = header.get("calendar")
    if not calendar:
        days_with_sheets = {sheet.day for sheet in sheets}
        calendar = in_month(header["month"], tally or days_with_sheets)
    return Claim(
        id=header["id"],
        text=document.text,
        sponsor=header.get("sponsor", ""),
        site=header["site"],
        month=header["month"],
        lines=lines,
        tally=tally,
        sheets=sheets,
        calendar=sorted(calendar),
        attendance_factor=header.get("attendance_factor"),
        claiming_percentage=header.get("claiming_percentage"),
        eligible=header.get("eligible", {}),
        findings=header.get("findings", []),
        notes=numbered([*sheet_reader.notes, *site_notes], sheet_reader.places),
        leftovers=_tally_remarks(document.section(TALLY)),
        caveats=[NO_REGISTER, *header.get("caveats", [])],
    )


def in_month(month: str, days: Iterable[date]) -> list[date]:
    """Gives the days that fall in a month, or all of them if the month cannot be read."""
    try:
        wanted = values.month(month)
    except ValueError:
        return list(days)
    return [day for day in days if f"{day:%Y-%m}" == wanted]


def _first_line(rows: list[TextRow]) -> int | None:
    """Gives the number of a section's first line, for an error about the whole section."""
    if not rows:
        return None
    number, _ = rows[0]
    return number


def _text_of(row: TextRow) -> str:
    _, text = row
    return text


def _starts_with(row: TextRow, word: str) -> bool:
    return _text_of(row).upper().startswith(f"{word} ")


# The header


def _header(rows: list[TextRow]) -> dict[str, Any]:
    """Gives the header's values, under the names of the groups in `_HEADER`."""
    header: dict[str, Any] = {}
    for row in rows:
        fields = _header_fields(row)
        repeated_fields = fields.keys() & header.keys()
        if not fields or repeated_fields:
            raise unreadable(row, "it is not a row of the header, or it is given twice")
        try:
            for name, text in fields.items():
                header[name] = _header_value(name, text)
        except ValueError as error:
            raise unreadable(row, str(error)) from None
    for name in ("id", "site", "month"):
        if name not in header:
            raise InputError(f"the header does not give the claim's {name}", 1)
    return header


def _header_fields(row: TextRow) -> dict[str, str]:
    match = _HEADER.fullmatch(_text_of(row))
    if not match:
        return {}
    return {name: value for name, value in match.groupdict().items() if value is not None}


def _header_value(name: str, text: str) -> object:
    if name == "calendar":
        return [values.day(day) for day in text.split()]
    if name in ("attendance_factor", "claiming_percentage"):
        return values.number(text) / 100
    if name == "eligible":
        return dict(pair.split("=") for pair in text.split())
    if name in ("findings", "caveats"):
        return [sentence for sentence in text.split(" | ") if sentence]
    return text


# The claim and the tally


def _claim_lines(rows: list[TextRow]) -> dict[str, ClaimLine]:
    without_headings = [row for row in rows if not _starts_with(row, "LINE")]
    lines = by_id(table(without_headings, _LINE, _claim_line))
    # A site may serve only one meal, but a service that is claimed has all three categories.
    claimed_services = {line.service for line in lines.values()}
    for name, (service, _) in LINES.items():
        if service in claimed_services and name not in lines:
            cause = f"the claim has no line {name}: give it one, with 0 if need be"
            raise InputError(cause, _first_line(rows))
    return lines


def _claim_line(at: Span, name: str, service: str, category: str, *numbers: str) -> ClaimLine:
    if LINES.get(name.upper()) != (service.lower(), category.lower()):
        raise ValueError(f"{name} is not the line for {category} {service}")
    claimed, days, enrollment = map(values.count, numbers)
    return ClaimLine(at=at, id=name.upper(), claimed=claimed, days=days, enrollment=enrollment)


def _tally(rows: list[TextRow]) -> dict[date, TallyRow]:
    if len(rows) == 1 and is_none(_text_of(rows[0])):
        return {}
    heading_index, line_ids = _tally_headings(rows)
    # A row of the tally is a day, and then a number for each column.
    pattern = re.compile(r"(.+)" + r" ([\d,]+)" * len(line_ids))
    # Remarks may stand above the headings, but a day's counts there would be lost.
    for row in rows[:heading_index]:
        if pattern.fullmatch(_text_of(row)):
            raise unreadable(row, "it is above the tally's column names")

    def tally_row(at: Span, day: str, *numbers: str) -> TallyRow:
        served = values.day(day)
        keyed = dict(zip(line_ids, map(values.count, numbers), strict=True))
        return TallyRow(at=at, id=served, keyed=keyed)

    tally: dict[Any, TallyRow] = by_id(table(rows[heading_index + 1 :], pattern, tally_row))
    return tally


def _tally_remarks(rows: list[TextRow]) -> list[Leftover]:
    """Gives any words above the tally's headings as a leftover, which a person must read."""
    remark_rows = takewhile(lambda row: not _starts_with(row, "DATE"), rows)
    text = join_wrapped([_text_of(row) for row in remark_rows])
    if not text or is_none(text):
        return []
    # Leftovers are numbered later, once the packet has all its notes.
    return [Leftover(number=0, label="comment", text=text, source="above the tally")]


def _tally_headings(rows: list[TextRow]) -> tuple[int, list[str]]:
    """Gives the index of the tally's row of headings, and the line id of each of its columns."""
    indexes = [index for index, row in enumerate(rows) if _starts_with(row, "DATE")]
    if indexes:
        index = indexes[0]
        _, *headings = _text_of(rows[index]).upper().split()
        are_known = set(headings) <= COLUMNS.keys()
        are_distinct = len(set(headings)) == len(headings)
        if are_known and are_distinct:
            return index, [COLUMNS[heading] for heading in headings]
    raise InputError(
        "the tally needs a row of column names, such as DATE LUNCH-FREE LUNCH-RED LUNCH-PAID, "
        "or '(none)'",
        _first_line(rows),
    )


# The count sheets


class _SheetReader:
    """Reads the count sheets, and the notes that are written on them."""

    def __init__(self, document: Document, site: str) -> None:
        self.notes: list[_Note] = []
        self.places: list[str] = []
        """For each of the notes, the id of the sheet that it is on."""
        self._document = document
        self._site_words = set(site.upper().split())
        self._sheets: dict[str, Sheet] = {}
        self._meals_seen: set[tuple[date, str]] = set()
        self._current_sheet: Sheet | None = None
        self._is_in_note = False

    def read(self) -> list[Sheet]:
        for row in self._document.section(SHEETS):
            try:
                self._read_row(*row)
            except ValueError as error:
                raise unreadable(row, str(error)) from None
        return list(self._sheets.values())

    def _read_row(self, number: int, text: str) -> None:
        match = _SHEET_ROW.fullmatch(text)
        if match is None:
            if not is_none(text):
                self._continue_note(number, text)
            return

        self._is_in_note = bool(match["note"])
        sheet = self._current_sheet
        if match["sheet"]:
            self._start_sheet(number, match)
        elif sheet is None:
            raise ValueError("it is on no sheet")
        elif match["meals"]:
            self._add_meals(sheet, number, match)
        elif match["note"]:
            self.notes.append(_Note(at=(number, number), text=match["text"]))
            self.places.append(sheet.id)
        # Any other row is an uncounted row, such as adults' meals, which no rule needs.

    def _start_sheet(self, number: int, match: re.Match[str]) -> None:
        if match["site"] and match["site"].upper() not in self._site_words:
            raise ValueError("it is another site's sheet")
        sheet_id = match["id"].upper()
        is_continued = not match["day"]
        previous = self._current_sheet
        if not is_continued:
            day = values.day(match["day"])
        elif previous is None:
            raise ValueError("it continues no sheet")
        else:
            day = previous.day
            if sheet_id == previous.id:
                sheet_id += "+"  # a note must be able to tell the two sheets apart

        if sheet_id in self._sheets:
            raise ValueError(f"duplicate id {sheet_id}")
        sheet = Sheet(at=(number, number), id=sheet_id, day=day, continued=is_continued)
        self._sheets[sheet_id] = sheet
        self._current_sheet = sheet

    def _add_meals(self, sheet: Sheet, number: int, match: re.Match[str]) -> None:
        service = match["service"].lower()
        if (sheet.day, service) in self._meals_seen:
            raise ValueError(f"two sheets give {service} for {sheet.day}")
        self._meals_seen.add((sheet.day, service))
        counts = {}
        for category in (*CATEGORIES, TOTAL):
            if match[category]:
                counts[category] = values.count(match[category])
        as_printed = self._document.lines[number - 1].strip()
        sheet.rows[service] = MealRow(at=(number, number), counts=counts, text=as_printed)

    def _continue_note(self, number: int, text: str) -> None:
        continues_a_note = self._is_in_note and _wraps_onto(self._document, self.notes[-1], number)
        if not continues_a_note:
            raise ValueError("it is not a row of a count sheet")
        self.notes[-1] = _extended(self.notes[-1], number, text)


def _check_kind_of_counts(sheets: list[Sheet], *, by_totals: bool) -> None:
    """Raises InputError if a sheet gives a total where categories are needed, or the reverse."""
    for sheet in sheets:
        for row in sheet.rows.values():
            gives_total = TOTAL in row.counts
            if gives_total != by_totals:
                cause = "sheets give totals if, and only if, the header gives a claiming percentage"
                first_line, _ = row.at
                raise InputError(cause, first_line)


# Notes


def _wraps_onto(document: Document, note: _Note, number: int) -> bool:
    """Whether a note goes on in the line with this number.

    It does if the line is indented further than the note, or if the note's sentence is unfinished.
    """
    first_line, _ = note.at
    if number - first_line >= MOST_LINES_A_NOTE:
        return False
    is_indented = document.indent(number) > document.indent(first_line)
    return is_indented or not ends_sentence(note.text)


def _extended(note: _Note, number: int, more: str) -> _Note:
    """Gives a note with one more line of text."""
    first_line, _ = note.at
    return _Note(at=(first_line, number), text=join_wrapped([note.text, more]))


def _site_notes(document: Document) -> list[_Note]:
    """Reads the notes at the end of a packet, which are either bullets or plain lines."""
    _require_closing_row(document)
    rows = document.sections.get(NOTES, [])
    if rows and BULLET.match(_text_of(rows[0])):
        return [_Note(at, text) for at, text in document.bullets(rows)]

    notes: list[_Note] = []
    last_line = None
    for number, text in rows:
        if is_none(text):
            continue
        follows_a_note = last_line == number - 1
        if follows_a_note and _wraps_onto(document, notes[-1], number):
            notes[-1] = _extended(notes[-1], number, text)
        elif _looks_like_a_heading(document, number, text):
            raise InputError(f"unknown section {text[:60]!r}", number)
        else:
            notes.append(_Note(at=(number, number), text=text.removeprefix("- ")))
        last_line = number
    return notes


def _looks_like_a_heading(document: Document, number: int, text: str) -> bool:
    is_short = len(text.split()) < 6
    return is_short and not ends_sentence(text) and not document.indent(number)


def _require_closing_row(document: Document) -> None:
    """Raises InputError unless the text ends with a row of `=`, which shows that it is whole."""
    _, _, last_line = document.text.rstrip().rpartition("\n")
    if not re.fullmatch("={3,}", last_line.strip()):
        cause = "the closing row of '=' is missing: is the file cut off?"
        number, _ = document.last_row
        raise InputError(cause, number)
