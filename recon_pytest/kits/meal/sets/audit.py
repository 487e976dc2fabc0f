"""The key gate's own reading of a meal claim. It must not use the rest of this kit."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from recon_pytest.audit import Answer, Auditor, Case, Json, Note, Plan, first_that_fits, text

VERDICTS = ("EDIT-CHECK", "UNSUPPORTED", "OVER-CLAIMED", "UNDER-CLAIMED")
TALLY_COLUMNS = {
    "BKFST-FREE": "BREAKFAST-FREE",
    "BKFST-RED": "BREAKFAST-REDUCED",
    "BKFST-PAID": "BREAKFAST-PAID",
    "LUNCH-FREE": "LUNCH-FREE",
    "LUNCH-RED": "LUNCH-REDUCED",
    "LUNCH-PAID": "LUNCH-PAID",
}

HEAD = r"=+\nMONTHLY MEAL .* (\S+)\nSponsor: .*\nSite: (.*)\nClaim month: (\S+) +Days .*: (\d+)\n=+"
SHEET = re.compile(r"  SHEET (\d+) +(?:SERVING DAY (\S+) \(\w+\)|\(continued\)) +Site \d+")
ROW = re.compile(r"(BREAKFAST|LUNCH) +Free (\d+) +Reduced (\d+) +Paid (\d+)")
COLUMN = r"(?P<category>\w+) (?P<service>\w+)"
WORDINGS = {
    "count": rf"Recount: {COLUMN} should read (?P<count>\d+), not \d+\.",
    "add": rf"Add (?P<meals>\d+) to {COLUMN} for late arrivals\.",
    "subtract": rf"Take (?P<meals>\d+) off {COLUMN}, rung up twice\.",
    "move": r"Move (?P<meals>\d+) (?P<service>\w+) meals from (?P<route>\w+ to \w+)\.",
}


class AuditedLine(NamedTuple):
    service: str
    category: str
    claimed: int
    days: int
    enrolled: int


class Row(NamedTuple):
    """One meal service on one sheet."""

    sheet: str
    continued: bool
    quote: str
    counts: dict[str, int]


def rows_under(heading: str, section: str) -> list[str]:
    title, *rows = section.splitlines()
    if title != heading:
        raise ValueError(f"expected {heading!r}, found {title!r}")
    return rows


def amend(counts: dict[str, int], fact: Json) -> None:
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


class Claim:
    def __init__(self, source: str) -> None:
        head, claim, tally, sheets, notes, foot = source.split("\n\n")
        text.parts(r"=+\n", foot)
        self.source = source
        self.id, self.site, self.month, self.days = text.parts(HEAD, head)

        self.lines: dict[str, AuditedLine] = {}
        for row in rows_under("CLAIM AS SUBMITTED", claim)[1:]:
            line, service, category, *figures = row.split()
            if line in self.lines or line != f"{service}-{category}".upper():
                raise ValueError(f"{line} is repeated or misnamed")
            self.lines[line] = AuditedLine(service, category, *map(int, figures))

        (_, *columns), *days = map(
            str.split, rows_under("DAILY TALLY AS KEYED BY THE SPONSOR", tally)
        )
        self.calendar = [day for day, *_ in days]
        self.keyed = {
            TALLY_COLUMNS[column]: [int(day[at]) for day in days]
            for at, column in enumerate(columns, 1)
        }

        self.notes: list[Note] = []
        self.rows: dict[tuple[str, str], Row] = {}
        self._read_sheets(rows_under("POINT-OF-SERVICE MEAL COUNT SHEETS", sheets))
        self.notes += text.bullets("\n".join(rows_under("SITE NOTES", notes)))

    def _read_sheets(self, rows: list[str]) -> None:
        sheet = day = dated = ""
        for row in rows:
            content = row.strip(" ")
            if content.startswith("SHEET"):
                sheet, dated = text.parts(SHEET, row)
                day = dated or day
            elif content.startswith("Note: "):
                self.notes.append(Note(content.removeprefix("Note: "), sheet))
            elif not (content.startswith(("---", "Recorded by")) or "(not reimbursable)" in row):
                service, free, reduced, paid = text.parts(ROW, content)
                if not day or (day, service.lower()) in self.rows:
                    raise ValueError(f"sheet {sheet} has no day, or repeats a service")
                counts = {"free": int(free), "reduced": int(reduced), "paid": int(paid)}
                self.rows[day, service.lower()] = Row(sheet, not dated, content, counts)

    def answers(self, facts: Sequence[Json]) -> dict[str, Answer]:
        rows, lines = dict(self.rows), dict(self.lines)
        for fact in facts:
            if fact["kind"] == "correction":
                figure: Json = {fact["field"].replace("enrollment", "enrolled"): int(fact["value"])}
                lines[fact["line"]] = lines[fact["line"]]._replace(**figure)
                continue
            # A note speaks only for a row of its own sheet.
            (at,) = (
                (day, service)
                for (day, service), row in rows.items()
                if (row.sheet, service) == (fact["place"], fact["service"])
            )
            rows[at] = rows[at]._replace(counts=dict(rows[at].counts))
            amend(rows[at].counts, fact)
        return {name: self._answer(name, line, rows) for name, line in lines.items()}

    def _answer(self, name: str, line: AuditedLine, rows: dict[tuple[str, str], Row]) -> Answer:
        counted, continued, cites, missing = 0, False, [], []
        for day, keyed in zip(self.calendar, self.keyed[name], strict=True):
            if row := rows.get((day, line.service)):
                counted += row.counts[line.category]
                continued |= row.continued
                if row.counts[line.category] != keyed:
                    cites.append({"date": day, "quote": row.quote})
            else:
                missing.append(day)
        finding = first_that_fits({
            "EDIT-CHECK": line.claimed > line.enrolled * line.days,
            "UNSUPPORTED": missing,
            "OVER-CLAIMED": line.claimed > counted,
            "UNDER-CLAIMED": line.claimed < counted,
            "offsetting": cites,
            "continuation": continued,
        })  # fmt: skip
        label = {
            "decision": finding if finding in VERDICTS else "MATCHES",
            "counted": counted,
            "difference": line.claimed - counted,
            "cites": cites,
            "missing": missing,
        }
        return Answer(finding, label)

    def read_facts(self, note: str) -> list[Json]:
        for kind, wording in WORDINGS.items():
            if found := re.fullmatch(wording, note):
                fact: Json = {k: int(v) if v.isdigit() else v for k, v in found.groupdict().items()}
                if kind == "move":
                    fact["route"] = fact["route"].split(" to ")
                return [{"kind": kind, **fact}]
        return []

    def states(self, note: str, fact: Json) -> bool:
        figure = fact["count" if fact["kind"] == "count" else "meals"]
        return figure in map(int, re.findall(r"\d+", text.in_digits(note)))

    def lines_under(self, fact: Json) -> set[str]:
        if fact["kind"] == "correction":
            return {fact["line"]}
        categories = fact.get("route") or [fact["category"]]
        return {f"{fact['service']}-{category}".upper() for category in categories}

    def subjects_in(self, note: str) -> list[str]:
        # It takes both words, side by side: "free stickers at lunch" names no line.
        pairs = [(line.service, line.category) for line in self.lines.values()]
        names = [" ".join(words) for pair in pairs for words in (pair, pair[::-1])]
        return text.mentioned([*self.lines, *names], note)

    def moved_over_limit(self, label: Json) -> str | None:
        line = self.lines[label["id"]]
        annotated = {note.place for note in self.notes}
        for (_, service), row in self.rows.items():
            if service == line.service and row.sheet not in annotated:
                cell, count = line.category.title(), row.counts[line.category]
                fewer = row.quote.replace(f"{cell} {count}", f"{cell} {count - 1}")
                before, heading, after = self.source.partition(f"  SHEET {row.sheet} ")
                return before + heading + after.replace(row.quote, fewer, 1)
        return None


def against_register(claim: Claim, entry: Json) -> Iterator[tuple[str, str]]:
    days = len(entry["calendar"])
    comparisons = [
        ("", "site", claim.site, entry["site"]),
        ("", "month", claim.month, entry["month"]),
        ("", "calendar", claim.calendar, entry["calendar"]),
        ("", "days of operation", int(claim.days), days),
        ("", "lines", sorted(claim.lines), sorted(entry["claimed"])),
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
    findings = any(line["decision"] != "MATCHES" or line["cites"] for line in lines)
    return "REVIEW_CLAIM" if findings else "NO_FINDINGS"


CORRECTIONS = ("count", "add", "subtract")
MISCLAIMED = {"OVER-CLAIMED", "UNDER-CLAIMED"}
# Each case, with its packets in a round of core and its lines in a round of field.
CASES = {
    "clean": (Case({"clean"}), 12, None),
    "over-claim": (Case({"OVER-CLAIMED"}), 6, 7),
    "under-claim": (Case({"UNDER-CLAIMED"}), 6, 7),
    "offsetting": (Case({"offsetting"}), 6, 6),
    "edit-check": (Case({"EDIT-CHECK"}), 6, 5),
    "missing-sheet": (Case({"UNSUPPORTED"}), 6, 15),
    "continuation": (Case({"continuation"}), 6, 18),
    "correction": (Case({"clean"}, CORRECTIONS), 7, 21),
    "move": (Case({"clean"}, ("move",)), 7, 14),
    "missed-correction": (Case(MISCLAIMED, CORRECTIONS), 0, 21),
    "corrected": (Case({"EDIT-CHECK", "OVER-CLAIMED"}, ("correction",)), 0, 0),
    "missed-move": (Case(MISCLAIMED, ("move",)), 0, 14),
}

AUDITOR = Auditor(
    read=Claim,
    clear="MATCHES",
    hold="OVER-CLAIMED",
    grounds=VERDICTS,
    action=action,
    cases={name: case for name, (case, _, _) in CASES.items()},
    plans={
        "core": Plan(
            62,
            {name: packets for name, (_, packets, _) in CASES.items()},
            lines_per_packet=6,
            one_case_per_packet=True,
        ),
        "field": Plan(100, {name: lines for name, (_, _, lines) in CASES.items() if lines}),
    },
    against_register=against_register,
)
