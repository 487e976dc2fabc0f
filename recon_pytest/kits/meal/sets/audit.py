"""Reads and decides a meal claim for the key gate. It must not use the rest of this kit."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from recon_pytest.audit import (
    Answer,
    Auditor,
    Case,
    ExpectedCounts,
    Json,
    Note,
    first_that_fits,
    text,
)

HOLDING_VERDICTS = ("EDIT-CHECK", "UNSUPPORTED", "OVER-CLAIMED", "UNDER-CLAIMED")
WHOLE_CLAIM = ""
"""Stands in place of a line's id, for a fault that is not about one line."""
TALLY_COLUMNS = {
    "BKFST-FREE": "BREAKFAST-FREE",
    "BKFST-RED": "BREAKFAST-REDUCED",
    "BKFST-PAID": "BREAKFAST-PAID",
    "LUNCH-FREE": "LUNCH-FREE",
    "LUNCH-RED": "LUNCH-REDUCED",
    "LUNCH-PAID": "LUNCH-PAID",
}

HEAD = (
    r"=+\n"
    r"MONTHLY MEAL .* (?P<id>\S+)\n"
    r"Sponsor: .*\n"
    r"Site: (?P<site>.*)\n"
    r"Claim month: (?P<month>\S+) +Days .*: (?P<days>\d+)\n"
    r"=+"
)
SHEET = re.compile(r"  SHEET (\d+) +(?:SERVING DAY (\S+) \(\w+\)|\(continued\)) +Site \d+")
ROW = re.compile(r"(BREAKFAST|LUNCH) +Free (\d+) +Reduced (\d+) +Paid (\d+)")
LINE = r"(?P<category>\w+) (?P<service>\w+)"
"""Matches a line as a note names it, such as "free lunch"."""
# How the notes of the core set state each kind of fact.
WORDINGS = {
    "count": rf"Recount: {LINE} should read (?P<count>\d+), not \d+\.",
    "add": rf"Add (?P<meals>\d+) to {LINE} for late arrivals\.",
    "subtract": rf"Take (?P<meals>\d+) off {LINE}, rung up twice\.",
    "move": r"Move (?P<meals>\d+) (?P<service>\w+) meals from (?P<route>\w+ to \w+)\.",
}


class AuditedLine(NamedTuple):
    service: str
    category: str
    claimed: int
    days: int
    enrolled: int


class Row(NamedTuple):
    """The counts of one meal service on one sheet."""

    sheet: str
    continued: bool
    quote: str
    counts: dict[str, int]


Rows = dict[tuple[str, str], Row]
"""The sheets' rows, by day and service."""


def rows_under(heading: str, section: str) -> list[str]:
    title, *rows = section.splitlines()
    if title != heading:
        raise ValueError(f"expected {heading!r}, found {title!r}")
    return rows


def amend_row(rows: Rows, fact: Json) -> None:
    """Applies a fact to the one row that has its service and is on its note's sheet."""
    meals_on_sheet = []
    for (day, service), row in rows.items():
        if row.sheet == fact["place"] and service == fact["service"]:
            meals_on_sheet.append((day, service))
    (meal,) = meals_on_sheet  # This raises unless there is exactly one.

    counts = dict(rows[meal].counts)
    match fact:
        case {"kind": "count", "category": category, "count": count}:
            counts[category] = count
        case {"kind": "add", "category": category, "meals": meals}:
            counts[category] += meals
        case {"kind": "subtract", "category": category, "meals": meals}:
            counts[category] -= meals
        case {"kind": "move", "route": [origin, destination], "meals": meals}:
            counts[origin] -= meals
            counts[destination] += meals
        case _:
            raise ValueError(f"unknown fact {fact}")
    rows[meal] = rows[meal]._replace(counts=counts)


def correct_line(lines: dict[str, AuditedLine], fact: Json) -> None:
    field = fact["field"].replace("enrollment", "enrolled")
    change: Json = {field: int(fact["value"])}
    lines[fact["line"]] = lines[fact["line"]]._replace(**change)


class Claim:
    """A meal packet, as the auditor reads it."""

    def __init__(self, source: str) -> None:
        head, claim, tally, sheets, notes, foot = source.split("\n\n")
        text.parts(r"=+\n", foot)  # This raises if the packet is cut short.
        self.source = source
        self.id, self.site, self.month, self.days = text.parts(HEAD, head)

        self.lines: dict[str, AuditedLine] = {}
        self.keyed: dict[str, list[int]] = {}
        """Each line's count for each day of the calendar, as the sponsor keyed it."""
        self.rows: Rows = {}
        self.notes: list[Note] = []
        self._read_claim(rows_under("CLAIM AS SUBMITTED", claim))
        self._read_tally(rows_under("DAILY TALLY AS KEYED BY THE SPONSOR", tally))
        self._read_sheets(rows_under("POINT-OF-SERVICE MEAL COUNT SHEETS", sheets))
        self.notes += text.bullets("\n".join(rows_under("SITE NOTES", notes)))

    def _read_claim(self, rows: list[str]) -> None:
        for row in rows[1:]:  # The first row is the header.
            line, service, category, *numbers = row.split()
            if line in self.lines or line != f"{service}-{category}".upper():
                raise ValueError(f"{line} is repeated or misnamed")
            self.lines[line] = AuditedLine(service, category, *map(int, numbers))

    def _read_tally(self, rows: list[str]) -> None:
        header, *days = map(str.split, rows)
        _, *columns = header
        self.calendar = [day for day, *_ in days]
        for position, column in enumerate(columns, 1):
            line = TALLY_COLUMNS[column]
            self.keyed[line] = [int(cells[position]) for cells in days]

    def _read_sheets(self, rows: list[str]) -> None:
        sheet = ""
        day = ""
        continued = False
        for row in rows:
            content = row.strip(" ")
            if content.startswith("SHEET"):
                sheet, printed_day = text.parts(SHEET, row)
                # A sheet that prints no day continues the sheet before it.
                continued = not printed_day
                day = printed_day or day
            elif content.startswith("Note: "):
                self.notes.append(Note(content.removeprefix("Note: "), sheet))
            elif content.startswith(("---", "Recorded by")) or "(not reimbursable)" in row:
                continue
            else:
                service, free, reduced, paid = text.parts(ROW, content)
                service = service.lower()
                if not day or (day, service) in self.rows:
                    raise ValueError(f"sheet {sheet} has no day, or repeats a service")
                counts = {"free": int(free), "reduced": int(reduced), "paid": int(paid)}
                self.rows[day, service] = Row(sheet, continued, content, counts)

    def answers(self, facts: Sequence[Json]) -> dict[str, Answer]:
        rows = dict(self.rows)
        lines = dict(self.lines)
        for fact in facts:
            if fact["kind"] == "correction":
                correct_line(lines, fact)
            else:
                amend_row(rows, fact)
        return {name: self._answer(name, line, rows) for name, line in lines.items()}

    def _answer(self, name: str, line: AuditedLine, rows: Rows) -> Answer:
        counted = 0
        continued = False
        cites = []
        missing = []
        for day, keyed in zip(self.calendar, self.keyed[name], strict=True):
            row = rows.get((day, line.service))
            if not row:
                missing.append(day)
                continue
            counted += row.counts[line.category]
            if row.continued:
                continued = True
            if row.counts[line.category] != keyed:
                cites.append({"date": day, "quote": row.quote})

        finding = first_that_fits({
            "EDIT-CHECK": line.claimed > line.enrolled * line.days,
            "UNSUPPORTED": missing,
            "OVER-CLAIMED": line.claimed > counted,
            "UNDER-CLAIMED": line.claimed < counted,
            "offsetting": cites,
            "continuation": continued,
        })  # fmt: skip
        # The other findings only tell apart the cases of a line that matches.
        decision = finding if finding in HOLDING_VERDICTS else "MATCHES"
        label = {
            "decision": decision,
            "counted": counted,
            "difference": line.claimed - counted,
            "cites": cites,
            "missing": missing,
        }
        return Answer(finding, label)

    def read_facts(self, note: str) -> list[Json]:
        """Returns the fact of a note that has one of the `WORDINGS`. Any other note has none."""
        for kind, wording in WORDINGS.items():
            match = re.fullmatch(wording, note)
            if not match:
                continue
            fact: Json = {"kind": kind}
            for name, value in match.groupdict().items():
                fact[name] = int(value) if value.isdigit() else value
            if kind == "move":
                fact["route"] = fact["route"].split(" to ")
            return [fact]
        return []

    def states(self, note: str, fact: Json) -> bool:
        """Whether the note has the fact's number, in digits or in words."""
        field = "count" if fact["kind"] == "count" else "meals"
        numbers = re.findall(r"\d+", text.in_digits(note))
        return fact[field] in map(int, numbers)

    def lines_under(self, fact: Json) -> set[str]:
        """Returns the ids of the lines that the fact is about."""
        if fact["kind"] == "correction":
            return {fact["line"]}
        categories = fact.get("route") or [fact["category"]]
        return {f"{fact['service']}-{category}".upper() for category in categories}

    def subjects_in(self, note: str) -> list[str]:
        # A line is named by its service and category side by side, so "free stickers at lunch"
        # names none.
        names = list(self.lines)
        for line in self.lines.values():
            names.append(f"{line.service} {line.category}")
            names.append(f"{line.category} {line.service}")
        return text.mentioned(names, note)

    def moved_over_limit(self, label: Json) -> str | None:
        """Takes one meal off a sheet that has no note, so that the line claims one too many."""
        line = self.lines[label["id"]]
        sheets_with_notes = {note.place for note in self.notes}
        for (_, service), row in self.rows.items():
            if service != line.service or row.sheet in sheets_with_notes:
                continue
            category = line.category.title()
            count = row.counts[line.category]
            new_row = row.quote.replace(f"{category} {count}", f"{category} {count - 1}")
            before, heading, after = self.source.partition(f"  SHEET {row.sheet} ")
            return before + heading + after.replace(row.quote, new_row, 1)
        return None


def against_register(claim: Claim, entry: Json) -> Iterator[tuple[str, str]]:
    """Yields each difference between the claim and the register, with the id of its line."""
    days = len(entry["calendar"])
    comparisons = [
        (WHOLE_CLAIM, "site", claim.site, entry["site"]),
        (WHOLE_CLAIM, "month", claim.month, entry["month"]),
        (WHOLE_CLAIM, "calendar", claim.calendar, entry["calendar"]),
        (WHOLE_CLAIM, "days of operation", int(claim.days), days),
        (WHOLE_CLAIM, "lines", sorted(claim.lines), sorted(entry["claimed"])),
    ]
    for name, line in claim.lines.items():
        comparisons += [
            (name, "claimed", line.claimed, entry["claimed"].get(name)),
            (name, "days", line.days, days),
            (name, "enrollment", line.enrolled, entry["enrollment"].get(line.category)),
        ]
    for name, what, printed, registered in comparisons:
        if printed != registered:
            yield name, f"{what}: the packet has {printed}, the register {registered}"


def action(lines: Sequence[Json]) -> str:
    for line in lines:
        # A line that matches may still cite days whose errors offset each other.
        if line["decision"] != "MATCHES" or line["cites"]:
            return "REVIEW_CLAIM"
    return "NO_FINDINGS"


CORRECTIONS = ("count", "add", "subtract")
MISCLAIMED = {"OVER-CLAIMED", "UNDER-CLAIMED"}
# For each case: the findings that its line may have, and the kinds of fact that may lead to them.
CASES = {
    "clean": Case({"clean"}),
    "over-claim": Case({"OVER-CLAIMED"}),
    "under-claim": Case({"UNDER-CLAIMED"}),
    "offsetting": Case({"offsetting"}),
    "edit-check": Case({"EDIT-CHECK"}),
    "missing-sheet": Case({"UNSUPPORTED"}),
    "continuation": Case({"continuation"}),
    "correction": Case({"clean"}, CORRECTIONS),
    "move": Case({"clean"}, ("move",)),
    "missed-correction": Case(MISCLAIMED, CORRECTIONS),
    "corrected": Case({"EDIT-CHECK", "OVER-CLAIMED"}, ("correction",)),
    "missed-move": Case(MISCLAIMED, ("move",)),
}
# The core plan is counted in packets, since each of its packets has one case.
CORE = ExpectedCounts(
    packets=62,
    cases={
        "clean": 12,
        "over-claim": 6,
        "under-claim": 6,
        "offsetting": 6,
        "edit-check": 6,
        "missing-sheet": 6,
        "continuation": 6,
        "correction": 7,
        "move": 7,
    },
    lines_per_packet=6,
    one_case_per_packet=True,
)
# The field plan is counted in lines, so one missing sheet counts three times.
FIELD = ExpectedCounts(
    packets=100,
    cases={
        "over-claim": 7,
        "under-claim": 7,
        "offsetting": 6,
        "edit-check": 5,
        "missing-sheet": 15,
        "continuation": 18,
        "correction": 21,
        "move": 14,
        "missed-correction": 21,
        "missed-move": 14,
    },
)

AUDITOR = Auditor(
    read=Claim,
    clear="MATCHES",
    hold="OVER-CLAIMED",
    grounds=HOLDING_VERDICTS,
    action=action,
    cases=CASES,
    plans={"core": CORE, "field": FIELD},
    against_register=against_register,
)
