"""The key gate's own reading of a residue packet. It must not use the rest of this kit."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from recon_pytest.audit import Answer, Auditor, Case, Json, Plan, first_that_fits, text

SECTIONS = (
    "Residue Release Decision",
    "Tolerance Tables",
    "Certificate Results",
    "Records On File",
    "Lot Correspondence",
    "Commercial Position",
)
PAGE, SPRAY, ASSAY = "Certificate page", "Spray record", "Group assay"
# Each ground's rule, and the record that it needs.
GROUNDS = {
    "PROHIBITED_ANALYTE": ("TR-2.6", PAGE),
    "WITHDRAWN_TOLERANCE": ("TR-2.7", PAGE),
    "SUM_TOLERANCE_EXCEEDED": ("TR-2.4", ASSAY),
    "NO_TOLERANCE_ESTABLISHED": ("TR-4.2", PAGE),
    "MRL_EXCEEDED": ("TR-2.1", PAGE),
    "PHI_NOT_OBSERVED": ("TR-3.1", SPRAY),
}
UNBOUNDED = Decimal("Infinity")

ANALYTE = r"(AN-\w+) +(\S.*?) +"
AMOUNT = r"([\d.]+) mg/kg"
DAY = r"(\d{4}-\d\d-\d\d)"
OLDER = r"\.(?: The printed table is older\.)?"
GRANTED = (
    rf"An import tolerance for (.+) in (.+) was granted with effect from {DAY}, at {AMOUNT}{OLDER}"
)
RAISED = rf"(.+) raised the tolerance for (.+) on this commodity to {AMOUNT}, effective {DAY}\."
SUMMED = (
    rf"With effect from {DAY}, (.+) judges the sum of (.+) and (.+) "
    rf"against a single tolerance of {AMOUNT}{OLDER}"
)
REANALYSED = rf"A re-analysis of (R\d+) \(.+\) gave {AMOUNT}\."
RESPRAYED = (
    r"The spray record for (R\d+) belongs to another block\. "
    rf"This block was last sprayed with .+ on {DAY}\."
)


def amount(printed: str) -> Decimal | None:
    if printed in ("below LOQ", "not detected", "not stated"):
        return None
    return Decimal(printed.removesuffix(" mg/kg"))


class Result(NamedTuple):
    block: text.Block
    analyte: str
    value: Decimal | None
    detected: bool
    loq: Decimal | None
    accredited: bool
    sprayed: date | None
    contradicted: bool

    @property
    def at_most(self) -> Decimal:
        return next(bound for bound in (self.value, self.loq, UNBOUNDED) if bound is not None)


class Group(NamedTuple):
    members: list[str]
    limit: Decimal


def tightest(
    value: Decimal | None, own: Decimal | None, group: Group | None, total: Decimal
) -> tuple[Decimal | None, Decimal | None]:
    """The tolerance that leaves less, and what it leaves. An unquantified result has no margin."""
    if value is None:
        return (group.limit if group and own is None else own), None
    margins = [] if own is None else [(own, own - value)]
    margins += [(group.limit, group.limit - total)] if group else []
    return min(margins, key=lambda pair: pair[1]) if margins else (None, None)


@dataclass
class Position:
    """Everything that a note can change."""

    results: dict[str, Result]
    limits: dict[str, Decimal]
    groups: dict[str, Group]
    withdrawn: set[str]
    ends: dict[str, str]
    harvested: date

    def amend(self, fact: Json) -> None:
        match fact:
            case {"kind": "tolerance", "analyte": analyte, "limit": limit}:
                self.limits[analyte] = limit
                self.withdrawn.discard(analyte)
            case {"kind": "withdrawal", "analyte": analyte}:
                self.withdrawn.add(analyte)
            case {"kind": "sum", "members": members, "limit": limit, "single": single}:
                self.groups |= dict.fromkeys(members, Group(members, limit))
                for member in members if single else ():
                    self.limits.pop(member, None)
            case {"kind": "reanalysis", "result": line, "value": value}:
                self.results[line] = self.results[line]._replace(value=value, detected=True)
            case {"kind": "spray-date", "result": line, "applied": day}:
                self.results[line] = self.results[line]._replace(sprayed=date.fromisoformat(day))
            case {"kind": "spray-disowned", "result": line}:
                self.results[line] = self.results[line]._replace(sprayed=None)
            case {"field": "shipped", "value": day}:
                self.withdrawn |= {code for code, end in self.ends.items() if end <= day}
            case {"field": "harvested", "value": day}:
                self.harvested = date.fromisoformat(day)
            case {"field": "loq", "line": line, "value": value}:
                self.results[line] = self.results[line]._replace(loq=amount(value))
            case {"field": "accredited", "line": line, "value": value}:
                self.results[line] = self.results[line]._replace(accredited=value == "yes")
            case _:
                raise ValueError(f"unknown fact {fact}")


class Lot:
    def __init__(self, source: str) -> None:
        head, tables, results, records, notes, _ = text.sections(source, SECTIONS)
        (cover,) = text.blocks(head)
        self.source, self.id, self.notes = source, cover.id, text.bullets(notes)
        self.market = cover.fields["Destination market"]
        self.harvested = date.fromisoformat(cover.fields["Harvested"])
        self.sampled = date.fromisoformat(cover.fields["Sampled"]).isoformat()
        self.last_day = cover.fields.get("Shipped", self.sampled)
        self.codes: dict[str, str] = {}
        self._read_tables(tables)
        self.records = text.on_file(records)
        self.results = {block.id: self._read_result(block) for block in text.blocks(results)}

    def _read_tables(self, section: str) -> None:
        limits, groups, prohibited, withdrawn, (sensitivity,), _ = text.tables(section)
        rows = self._analyte_rows(rf"{AMOUNT} +(\d+|-) +TR-2\.1", limits)
        self.limits = {code: Decimal(limit) for code, (limit, _) in rows.items()}
        self.intervals = {code: int(days) for code, (_, days) in rows.items() if days != "-"}
        self.prohibited = set(self._analyte_rows(r"not approved .* TR-2\.6", prohibited))
        rows = self._analyte_rows(rf"withdrawn {DAY} +TR-2\.7", withdrawn)
        self.ends = {code: day for code, (day,) in rows.items()}
        self.withdrawn = {code for code, day in self.ends.items() if day <= self.last_day}
        self.groups: dict[str, Group] = {}
        for row in groups:
            members, limit = text.parts(rf"GR-.*?  (AN-.*\w) +{AMOUNT} +TR-2\.4", row)
            group = Group(members.split(" + "), Decimal(limit))
            self.groups |= dict.fromkeys(group.members, group)
        (required,) = text.parts(rf"Required .* {AMOUNT} +TR-3\.3", sensitivity)
        self.reporting_limit = Decimal(required)

    def _analyte_rows(self, rest: str, rows: list[str]) -> dict[str, list[str]]:
        cells = [text.parts(ANALYTE + rest, row) for row in rows]
        self.codes |= {name: code for code, name, *_ in cells}
        return {code: others for code, _, *others in cells}

    def _read_result(self, block: text.Block) -> Result:
        name, code = text.parts(r"(.+) \((AN-\w+)\)", block.fields["Analyte"])
        self.codes[name] = code
        printed = block.fields["Concentration"]
        contradicted = self.records[block.id, PAGE].fields["Reported"] != printed
        sprayed = None
        if spray := self.records.get((block.id, SPRAY)):
            sprayed = date.fromisoformat(spray.fields["Applied"])
            contradicted |= int(spray.fields["Interval days"]) != (self.harvested - sprayed).days
        return Result(
            block,
            code,
            value=amount(printed),
            detected=printed != "not detected",
            loq=amount(block.fields["Limit of quantitation"]),
            accredited={"yes": True, "no": False}[block.fields["Accredited"]],
            sprayed=sprayed,
            contradicted=contradicted,
        )

    def answers(self, facts: Sequence[Json]) -> dict[str, Answer]:
        tables = dict(self.limits), dict(self.groups), set(self.withdrawn)
        now = Position(dict(self.results), *tables, self.ends, self.harvested)
        for fact in sorted(facts, key=lambda fact: fact.get("effective", "")):
            if fact.get("effective", "") <= self.sampled:
                now.amend(fact)
        return {line: self._answer(line, now) for line in now.results}

    def _answer(self, line: str, now: Position) -> Answer:
        result = now.results[line]
        analyte, value = result.analyte, result.value
        barred = analyte in self.prohibited or analyte in now.withdrawn
        own = None if barred else now.limits.get(analyte)
        group = None if barred else now.groups.get(analyte)
        members = [each for each in now.results.values() if group and each.analyte in group.members]
        total = sum((each.value for each in members if each.value), Decimal())
        interval = self.intervals.get(analyte)
        waited = (now.harvested - result.sprayed).days if result.sprayed else None
        assay = self.records.get((line, ASSAY))

        tolerance, margin = tightest(value, own, group, total)
        must_see = self.reporting_limit if tolerance is None else tolerance

        finding = first_that_fits({
            "unaccredited": not result.accredited,
            "PROHIBITED_ANALYTE": result.detected and analyte in self.prohibited,
            "WITHDRAWN_TOLERANCE": result.detected and analyte in now.withdrawn,
            "SUM_TOLERANCE_EXCEEDED": group and total > group.limit,
            "NO_TOLERANCE_ESTABLISHED": result.detected and tolerance is None,
            "MRL_EXCEEDED": value is not None and own is not None and value > own,
            "PHI_NOT_OBSERVED": interval and waited is not None and waited < interval,
            "contradicted": result.contradicted,
            "loq-inadequate": value is None and result.at_most > must_see,
            "no-spray-record": result.detected and interval and waited is None,
            "open-sum": group and (
                len(members) < len(group.members)
                or sum(each.at_most for each in members) > group.limit
            ),
        })  # fmt: skip

        decision = "RELEASE" if finding == "clean" else "INSUFFICIENT_EVIDENCE"
        label: Json = {"decision": decision, "support": []}
        if finding in GROUNDS:
            rule, kind = GROUNDS[finding]
            needed = [(line, kind)]
            if kind == ASSAY and not assay:
                needed = [(each.block.id, PAGE) for each in members]
            support = [self.records[each].id for each in needed]
            label = {"decision": "HOLD", "ground": finding, "rule": rule, "support": support}
        if tolerance is not None:
            label["tolerance"] = tolerance
        if margin is not None:
            label["margin"] = margin
        if assay and group and amount(assay.fields["Combined result"]) != total:
            finding = "an assay that is not its members' sum"  # no case plants this
        return Answer(finding, label)

    def read_facts(self, note: str) -> list[Json]:
        if found := re.fullmatch(REANALYSED, note):
            return [{"kind": "reanalysis", "result": found[1], "value": Decimal(found[2])}]
        if found := re.fullmatch(RESPRAYED, note):
            return [{"kind": "spray-date", "result": found[1], "applied": found[2]}]
        if found := re.fullmatch(SUMMED, note):
            day, market, first, second, limit = found.groups()
            members = [self.codes.get(first), self.codes.get(second)]
            fact: Json = {"kind": "sum", "members": members, "single": True}
        elif found := re.fullmatch(GRANTED, note):
            name, market, day, limit = found.groups()
            fact = {"kind": "tolerance", "analyte": self.codes.get(name)}
        elif found := re.fullmatch(RAISED, note):
            market, name, limit, day = found.groups()
            fact = {"kind": "tolerance", "analyte": self.codes.get(name)}
        else:
            return []
        return [fact | {"limit": Decimal(limit), "effective": day}] if market == self.market else []

    def states(self, note: str, fact: Json) -> bool:
        digits = text.in_digits(note)
        whole = re.findall(r"(?<=\(mg/kg\): )[\d.]*\d|\d[\d.]*(?= (?:mg/kg|ppm|millig))", digits)
        thousandths = re.findall(r"\d[\d.]*(?= (?:µg/kg|ppb))", digits)
        amounts = [*map(Decimal, whole), *(Decimal(each) / 1000 for each in thousandths)]
        figures = [fact[name] for name in ("limit", "value") if name in fact]
        days = [fact[name] for name in ("effective", "applied") if name in fact]
        return set(figures) <= set(amounts) and all(text.states_day(note, day) for day in days)

    def lines_under(self, fact: Json) -> set[str]:
        if fact["kind"] == "correction":
            return {fact["line"]} if "line" in fact else set(self.results)
        subjects = {fact.get("result"), fact.get("analyte"), *fact.get("members", ())}
        return {line for line, result in self.results.items() if {line, result.analyte} & subjects}

    def subjects_in(self, note: str) -> list[str]:
        records = (record.id for record in self.records.values())
        return text.mentioned([*self.codes, *self.codes.values(), *self.results, *records], note)

    def moved_over_limit(self, label: Json) -> str | None:
        result = self.results[label["id"]]
        if result.value is None:
            return None
        over = result.value + Decimal(str(label["margin"])) + Decimal("0.0001")
        places = {"Concentration": result.block, "Reported": self.records[label["id"], PAGE]}
        return text.rewritten(self.source, f"{over:.4f} mg/kg", places)


def action(lines: Sequence[Json]) -> str:
    decisions = {line["decision"] for line in lines}
    if "HOLD" in decisions:
        return "HOLD_LOT"
    return "REQUEST_RETEST" if "INSUFFICIENT_EVIDENCE" in decisions else "RELEASE_LOT"


# Each case, with its lines in a round of core and in a round of field.
CASES = {
    "clean": (Case({"clean"}), 80, None),
    "prohibited": (Case({"PROHIBITED_ANALYTE"}), 16, 5),
    "withdrawn": (Case({"WITHDRAWN_TOLERANCE"}), 16, 5),
    "sum": (Case({"SUM_TOLERANCE_EXCEEDED"}), 20, 8),
    "no-tolerance": (Case({"NO_TOLERANCE_ESTABLISHED"}), 18, 5),
    "over-limit": (Case({"MRL_EXCEEDED"}), 22, 14),
    "interval": (Case({"PHI_NOT_OBSERVED"}), 16, 5),
    "unaccredited": (Case({"unaccredited"}), 7, 3),
    "contradicted": (Case({"contradicted"}), 3, 3),
    "loq-inadequate": (Case({"loq-inadequate"}), 8, 3),
    "no-spray-record": (Case({"no-spray-record"}), 6, 3),
    "open-sum": (Case({"open-sum"}), 4, 3),
    "import-tolerance": (Case({"clean"}, ("tolerance",)), 12, 14),
    "reanalysis": (Case({"clean"}, ("reanalysis",)), 12, 8),
    "other-block": (Case({"clean"}, ("spray-date",)), 10, 8),
    "note-sum": (Case({"SUM_TOLERANCE_EXCEEDED"}, ("sum",)), 20, 28),
    "note-withdrawal": (Case({"WITHDRAWN_TOLERANCE"}, ("withdrawal",)), 0, 14),
    "tolerance-cut": (Case({"MRL_EXCEEDED"}, ("tolerance",)), 0, 14),
    "reanalysis-higher": (Case({"MRL_EXCEEDED"}, ("reanalysis",)), 0, 8),
    "sprayed-later": (Case({"PHI_NOT_OBSERVED"}, ("spray-date",)), 0, 8),
    "corrected": (Case({*GROUNDS, "unaccredited", "loq-inadequate"}, ("correction",)), 0, 0),
    "spray-disowned": (Case({"no-spray-record"}, ("spray-disowned",)), 0, 14),
}

AUDITOR = Auditor(
    read=Lot,
    clear="RELEASE",
    hold="HOLD",
    grounds=tuple(GROUNDS),
    action=action,
    cases={name: case for name, (case, _, _) in CASES.items()},
    plans={
        "core": Plan(
            45,
            {name: lines for name, (_, lines, _) in CASES.items()},
            {"HOLD_LOT": 35},
            lines_per_packet=6,
        ),
        "field": Plan(100, {name: lines for name, (_, _, lines) in CASES.items() if lines}),
    },
    units={"mg/kg": "1", "ppm": "1", "µg/kg": "0.001", "ppb": "0.001"},
    withheld=SECTIONS[-1],
)
