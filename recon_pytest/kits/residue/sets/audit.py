"""Reads and decides a residue packet for the key gate. It must not use the rest of this kit."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from recon_pytest.audit import Answer, Auditor, Case, ExpectedCounts, Json, text

SECTIONS = (
    "Residue Release Decision",
    "Tolerance Tables",
    "Certificate Results",
    "Records On File",
    "Lot Correspondence",
    "Commercial Position",
)
PAGE = "Certificate page"
SPRAY = "Spray record"
ASSAY = "Group assay"
# Each ground has a rule, and a type of record that must be cited for it.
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
"""The code and the name with which a row of the tolerance tables starts."""
AMOUNT = r"([\d.]+) mg/kg"
DAY = r"(\d{4}-\d\d-\d\d)"

# The patterns below match the notes of the core set that state a fact.
ENDING = r"\.(?: The printed table is older\.)?"
GRANTED = (
    rf"An import tolerance for (.+) in (.+) was granted with effect from {DAY}, at {AMOUNT}{ENDING}"
)
RAISED = rf"(.+) raised the tolerance for (.+) on this commodity to {AMOUNT}, effective {DAY}\."
SUMMED = (
    rf"With effect from {DAY}, (.+) judges the sum of (.+) and (.+) "
    rf"against a single tolerance of {AMOUNT}{ENDING}"
)
REANALYSED = rf"A re-analysis of (R\d+) \(.+\) gave {AMOUNT}\."
RESPRAYED = (
    r"The spray record for (R\d+) belongs to another block\. "
    rf"This block was last sprayed with .+ on {DAY}\."
)

# These match the number in "0.5 ppm", in "(mg/kg): 0.5" and in "500 ppb".
IN_MILLIGRAMS = r"\d[\d.]*(?= (?:mg/kg|ppm|millig))"
AFTER_ITS_UNIT = r"(?<=\(mg/kg\): )[\d.]*\d"
IN_MICROGRAMS = r"\d[\d.]*(?= (?:µg/kg|ppb))"


def amount(printed: str) -> Decimal | None:
    """Returns a printed concentration in mg/kg, or None if it is words and not a number."""
    if printed in ("below LOQ", "not detected", "not stated"):
        return None
    return Decimal(printed.removesuffix(" mg/kg"))


class Result(NamedTuple):
    block: text.Block
    analyte: str
    value: Decimal | None
    detected: bool
    loq: Decimal | None
    """The limit of quantitation, below which the laboratory gives no number."""
    accredited: bool
    sprayed: date | None
    contradicted: bool
    """Whether its certificate page or its spray record disagrees with the rest of the packet."""

    @property
    def at_most(self) -> Decimal:
        """The highest concentration that the result allows."""
        if self.value is not None:
            return self.value
        if self.loq is not None:
            return self.loq
        return UNBOUNDED


class Group(NamedTuple):
    members: list[str]
    limit: Decimal


class Tolerances(NamedTuple):
    """The tolerances that bind one result: its analyte's limit, and its group's."""

    limit: Decimal | None
    group: Group | None
    group_results: list[Result]
    group_total: Decimal

    def tightest(self, value: Decimal | None) -> tuple[Decimal | None, Decimal | None]:
        """Returns the tolerance that leaves the smaller margin, and that margin.

        Both are None if neither the analyte nor its group has a limit.
        """
        if value is None:
            # An unquantified result has no margin.
            if self.limit is None and self.group:
                return self.group.limit, None
            return self.limit, None

        tolerance = None
        margin = None
        if self.limit is not None:
            tolerance = self.limit
            margin = self.limit - value
        if self.group:
            group_margin = self.group.limit - self.group_total
            if margin is None or group_margin < margin:
                return self.group.limit, group_margin
        return tolerance, margin

    def sum_is_open(self) -> bool:
        """Whether missing or unquantified members could take the group over its limit."""
        if not self.group:
            return False
        if len(self.group_results) < len(self.group.members):
            return True
        return sum(result.at_most for result in self.group_results) > self.group.limit


@dataclass
class Premises:
    """Everything in a packet that a note can change."""

    results: dict[str, Result]
    limits: dict[str, Decimal]
    groups: dict[str, Group]
    withdrawn: set[str]
    withdrawal_days: dict[str, str]
    harvested: date

    def amend(self, fact: Json) -> None:
        match fact:
            case {"kind": "tolerance", "analyte": analyte, "limit": limit}:
                self.limits[analyte] = limit
                self.withdrawn.discard(analyte)
            case {"kind": "withdrawal", "analyte": analyte}:
                self.withdrawn.add(analyte)
            case {"kind": "sum", "members": members, "limit": limit, "single": single}:
                for member in members:
                    self.groups[member] = Group(members, limit)
                    if single:  # The limit on the sum replaces each member's own limit.
                        self.limits.pop(member, None)
            case {"kind": "reanalysis", "result": line, "value": value}:
                self.results[line] = self.results[line]._replace(value=value, detected=True)
            case {"kind": "spray-date", "result": line, "applied": day}:
                self.results[line] = self.results[line]._replace(sprayed=date.fromisoformat(day))
            case {"kind": "spray-disowned", "result": line}:
                self.results[line] = self.results[line]._replace(sprayed=None)
            case {"field": "shipped", "value": day}:
                self.withdrawn |= withdrawn_by(day, self.withdrawal_days)
            case {"field": "harvested", "value": day}:
                self.harvested = date.fromisoformat(day)
            case {"field": "loq", "line": line, "value": value}:
                self.results[line] = self.results[line]._replace(loq=amount(value))
            case {"field": "accredited", "line": line, "value": value}:
                self.results[line] = self.results[line]._replace(accredited=value == "yes")
            case _:
                raise ValueError(f"unknown fact {fact}")


def withdrawn_by(day: str, withdrawal_days: dict[str, str]) -> set[str]:
    """Returns the analytes whose tolerance was withdrawn on this day or earlier."""
    return {analyte for analyte, withdrawn in withdrawal_days.items() if withdrawn <= day}


class Lot:
    """A residue packet, as the auditor reads it."""

    def __init__(self, source: str) -> None:
        head, tables, results, records, notes, _ = text.sections(source, SECTIONS)
        (cover,) = text.blocks(head)
        self.source = source
        self.id = cover.id
        self.notes = text.bullets(notes)
        self.market = cover.fields["Destination market"]
        self.harvested = date.fromisoformat(cover.fields["Harvested"])
        self.sampled = date.fromisoformat(cover.fields["Sampled"]).isoformat()
        self.last_day = cover.fields.get("Shipped", self.sampled)
        """A tolerance that the tables withdraw on this day or earlier does not cover the lot."""

        self.codes: dict[str, str] = {}
        """Each analyte's code, by its name."""
        self.limits: dict[str, Decimal] = {}
        self.intervals: dict[str, int] = {}
        self.withdrawal_days: dict[str, str] = {}
        self.groups: dict[str, Group] = {}
        self._read_tables(tables)
        self.records = text.on_file(records)
        self.results = {block.id: self._read_result(block) for block in text.blocks(results)}

    def _read_tables(self, section: str) -> None:
        limits, groups, prohibited, withdrawn, (sensitivity,), _ = text.tables(section)

        rows = self._analyte_rows(rf"{AMOUNT} +(\d+|-) +TR-2\.1", limits)
        for code, (limit, interval) in rows.items():
            self.limits[code] = Decimal(limit)
            if interval != "-":
                self.intervals[code] = int(interval)

        self.prohibited = set(self._analyte_rows(r"not approved .* TR-2\.6", prohibited))

        rows = self._analyte_rows(rf"withdrawn {DAY} +TR-2\.7", withdrawn)
        for code, (day,) in rows.items():
            self.withdrawal_days[code] = day

        for row in groups:
            members, limit = text.parts(rf"GR-.*?  (AN-.*\w) +{AMOUNT} +TR-2\.4", row)
            group = Group(members.split(" + "), Decimal(limit))
            for code in group.members:
                self.groups[code] = group

        (required,) = text.parts(rf"Required .* {AMOUNT} +TR-3\.3", sensitivity)
        self.reporting_limit = Decimal(required)

    def _analyte_rows(self, rest_of_row: str, rows: list[str]) -> dict[str, list[str]]:
        """Reads rows that start with a code and a name. Returns their other cells, by code."""
        cells_by_code = {}
        for row in rows:
            code, name, *cells = text.parts(ANALYTE + rest_of_row, row)
            self.codes[name] = code
            cells_by_code[code] = cells
        return cells_by_code

    def _read_result(self, block: text.Block) -> Result:
        name, code = text.parts(r"(.+) \((AN-\w+)\)", block.fields["Analyte"])
        self.codes[name] = code
        printed = block.fields["Concentration"]
        contradicted = self.records[block.id, PAGE].fields["Reported"] != printed
        sprayed = None
        spray = self.records.get((block.id, SPRAY))
        if spray:
            sprayed = date.fromisoformat(spray.fields["Applied"])
            if int(spray.fields["Interval days"]) != (self.harvested - sprayed).days:
                contradicted = True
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
        premises = Premises(
            results=dict(self.results),
            limits=dict(self.limits),
            groups=dict(self.groups),
            withdrawn=withdrawn_by(self.last_day, self.withdrawal_days),
            withdrawal_days=self.withdrawal_days,
            harvested=self.harvested,
        )
        for fact in sorted(facts, key=effective_day):
            was_in_force_when_sampled = effective_day(fact) <= self.sampled
            if was_in_force_when_sampled:
                premises.amend(fact)
        return {line: self._answer(line, premises) for line in premises.results}

    def _answer(self, line: str, premises: Premises) -> Answer:
        result = premises.results[line]
        tolerances = self._tolerances(result.analyte, premises)
        tightest, margin = tolerances.tightest(result.value)
        finding = self._finding(result, premises, tolerances, tightest)

        label = self._decision(line, finding, tolerances)
        if tightest is not None:
            label["tolerance"] = tightest
        if margin is not None:
            label["margin"] = margin

        assay = self.records.get((line, ASSAY))
        if assay and tolerances.group:
            combined = amount(assay.fields["Combined result"])
            if combined != tolerances.group_total:
                finding = "an assay that is not its members' sum"  # No case plants this.
        return Answer(finding, label)

    def _tolerances(self, analyte: str, premises: Premises) -> Tolerances:
        if analyte in self.prohibited or analyte in premises.withdrawn:
            return Tolerances(limit=None, group=None, group_results=[], group_total=Decimal(0))
        group = premises.groups.get(analyte)
        group_results = []
        total = Decimal()
        if group:
            for result in premises.results.values():
                if result.analyte in group.members:
                    group_results.append(result)
                    total += result.value or 0
        return Tolerances(premises.limits.get(analyte), group, group_results, total)

    def _finding(
        self, result: Result, premises: Premises, tolerances: Tolerances, tightest: Decimal | None
    ) -> str:
        """Returns the first thing that is wrong with a result, in the order of the rules."""
        analyte = result.analyte
        interval = self.intervals.get(analyte)
        if not result.accredited:
            return "unaccredited"

        # These findings hold the lot.
        if result.detected and analyte in self.prohibited:
            return "PROHIBITED_ANALYTE"
        if result.detected and analyte in premises.withdrawn:
            return "WITHDRAWN_TOLERANCE"
        if tolerances.group and tolerances.group_total > tolerances.group.limit:
            return "SUM_TOLERANCE_EXCEEDED"
        if result.detected and tightest is None:
            return "NO_TOLERANCE_ESTABLISHED"
        limit = tolerances.limit
        if result.value is not None and limit is not None and result.value > limit:
            return "MRL_EXCEEDED"
        if interval and result.sprayed:
            days_before_harvest = (premises.harvested - result.sprayed).days
            if days_before_harvest < interval:
                return "PHI_NOT_OBSERVED"

        # These findings mean that the evidence is insufficient.
        if result.contradicted:
            return "contradicted"
        required_loq = self.reporting_limit if tightest is None else tightest
        if result.value is None and result.at_most > required_loq:
            return "loq-inadequate"
        if result.detected and interval and not result.sprayed:
            return "no-spray-record"
        if tolerances.sum_is_open():
            return "open-sum"
        return "clean"

    def _decision(self, line: str, finding: str, tolerances: Tolerances) -> Json:
        if finding == "clean":
            return {"decision": "RELEASE", "support": []}
        if finding not in GROUNDS:
            return {"decision": "INSUFFICIENT_EVIDENCE", "support": []}

        rule, record_type = GROUNDS[finding]
        if record_type == ASSAY and (line, ASSAY) not in self.records:
            # With no assay of the group, its sum rests on each member's page.
            records = [self.records[result.block.id, PAGE] for result in tolerances.group_results]
        else:
            records = [self.records[line, record_type]]
        support = [record.id for record in records]
        return {"decision": "HOLD", "ground": finding, "rule": rule, "support": support}

    def read_facts(self, note: str) -> list[Json]:
        """Returns the fact of a note that is worded as in the core set. Other notes have none."""
        if match := re.fullmatch(REANALYSED, note):
            line, value = match.groups()
            return [{"kind": "reanalysis", "result": line, "value": Decimal(value)}]
        if match := re.fullmatch(RESPRAYED, note):
            line, day = match.groups()
            return [{"kind": "spray-date", "result": line, "applied": day}]
        return self._read_new_limit(note)

    def _read_new_limit(self, note: str) -> list[Json]:
        """Returns the fact of a note that sets a limit, if the limit is for the lot's market."""
        if match := re.fullmatch(SUMMED, note):
            day, market, first, second, limit = match.groups()
            members = [self.codes.get(first), self.codes.get(second)]
            fact: Json = {"kind": "sum", "members": members, "single": True}
        elif match := re.fullmatch(GRANTED, note):
            name, market, day, limit = match.groups()
            fact = {"kind": "tolerance", "analyte": self.codes.get(name)}
        elif match := re.fullmatch(RAISED, note):
            market, name, limit, day = match.groups()
            fact = {"kind": "tolerance", "analyte": self.codes.get(name)}
        else:
            return []
        if market != self.market:
            return []
        return [fact | {"limit": Decimal(limit), "effective": day}]

    def states(self, note: str, fact: Json) -> bool:
        """Whether the note spells out the fact's numbers and dates."""
        amounts = amounts_in(note)
        for name in ("limit", "value"):
            if name in fact and fact[name] not in amounts:
                return False
        for name in ("effective", "applied"):
            if name in fact and not text.states_day(note, fact[name]):
                return False
        return True

    def lines_under(self, fact: Json) -> set[str]:
        """Returns the ids of the lines that the fact is about."""
        if fact["kind"] == "correction":
            if "line" in fact:
                return {fact["line"]}
            return set(self.results)
        subjects = {fact.get("result"), fact.get("analyte"), *fact.get("members", ())}
        lines = set()
        for line, result in self.results.items():
            if line in subjects or result.analyte in subjects:
                lines.add(line)
        return lines

    def subjects_in(self, note: str) -> list[str]:
        record_ids = [record.id for record in self.records.values()]
        names = [*self.codes, *self.codes.values(), *self.results, *record_ids]
        return text.mentioned(names, note)

    def moved_over_limit(self, label: Json) -> str | None:
        """Returns the packet's text with this line's number, if it has one, just over its limit."""
        result = self.results[label["id"]]
        if result.value is None:
            return None
        over = result.value + Decimal(str(label["margin"])) + Decimal("0.0001")
        page = self.records[label["id"], PAGE]
        block_by_field = {"Concentration": result.block, "Reported": page}
        return text.rewritten(self.source, f"{over:.4f} mg/kg", block_by_field)


def effective_day(fact: Json) -> str:
    """Returns a fact's date of effect, or else an empty string, which sorts before every day."""
    day: str = fact.get("effective", "")
    return day


def amounts_in(note: str) -> set[Decimal]:
    """Returns every concentration that a note gives, in mg/kg."""
    note = text.in_digits(note)
    amounts = set()
    for digits in re.findall(f"{AFTER_ITS_UNIT}|{IN_MILLIGRAMS}", note):
        amounts.add(Decimal(digits))
    for digits in re.findall(IN_MICROGRAMS, note):
        amounts.add(Decimal(digits) / 1000)
    return amounts


def action(lines: Sequence[Json]) -> str:
    decisions = {line["decision"] for line in lines}
    if "HOLD" in decisions:
        return "HOLD_LOT"
    if "INSUFFICIENT_EVIDENCE" in decisions:
        return "REQUEST_RETEST"
    return "RELEASE_LOT"


# For each case: the findings that its line may have, and the kinds of fact that may lead to them.
CASES = {
    "clean": Case({"clean"}),
    "prohibited": Case({"PROHIBITED_ANALYTE"}),
    "withdrawn": Case({"WITHDRAWN_TOLERANCE"}),
    "sum": Case({"SUM_TOLERANCE_EXCEEDED"}),
    "no-tolerance": Case({"NO_TOLERANCE_ESTABLISHED"}),
    "over-limit": Case({"MRL_EXCEEDED"}),
    "interval": Case({"PHI_NOT_OBSERVED"}),
    "unaccredited": Case({"unaccredited"}),
    "contradicted": Case({"contradicted"}),
    "loq-inadequate": Case({"loq-inadequate"}),
    "no-spray-record": Case({"no-spray-record"}),
    "open-sum": Case({"open-sum"}),
    "import-tolerance": Case({"clean"}, ("tolerance",)),
    "reanalysis": Case({"clean"}, ("reanalysis",)),
    "other-block": Case({"clean"}, ("spray-date",)),
    "note-sum": Case({"SUM_TOLERANCE_EXCEEDED"}, ("sum",)),
    "note-withdrawal": Case({"WITHDRAWN_TOLERANCE"}, ("withdrawal",)),
    "tolerance-cut": Case({"MRL_EXCEEDED"}, ("tolerance",)),
    "reanalysis-higher": Case({"MRL_EXCEEDED"}, ("reanalysis",)),
    "sprayed-later": Case({"PHI_NOT_OBSERVED"}, ("spray-date",)),
    "corrected": Case({*GROUNDS, "unaccredited", "loq-inadequate"}, ("correction",)),
    "spray-disowned": Case({"no-spray-record"}, ("spray-disowned",)),
}
CORE = ExpectedCounts(
    packets=45,
    cases={
        "clean": 80,
        "prohibited": 16,
        "withdrawn": 16,
        "sum": 20,
        "no-tolerance": 18,
        "over-limit": 22,
        "interval": 16,
        "unaccredited": 7,
        "contradicted": 3,
        "loq-inadequate": 8,
        "no-spray-record": 6,
        "open-sum": 4,
        "import-tolerance": 12,
        "reanalysis": 12,
        "other-block": 10,
        "note-sum": 20,
    },
    actions={"HOLD_LOT": 35},
    lines_per_packet=6,
)
FIELD = ExpectedCounts(
    packets=100,
    cases={
        "prohibited": 5,
        "withdrawn": 5,
        "sum": 8,
        "no-tolerance": 5,
        "over-limit": 14,
        "interval": 5,
        "unaccredited": 3,
        "contradicted": 3,
        "loq-inadequate": 3,
        "no-spray-record": 3,
        "open-sum": 3,
        "import-tolerance": 14,
        "reanalysis": 8,
        "other-block": 8,
        "note-sum": 28,
        "note-withdrawal": 14,
        "tolerance-cut": 14,
        "reanalysis-higher": 8,
        "sprayed-later": 8,
        "spray-disowned": 14,
    },
)

AUDITOR = Auditor(
    read=Lot,
    clear="RELEASE",
    hold="HOLD",
    grounds=tuple(GROUNDS),
    action=action,
    cases=CASES,
    plans={"core": CORE, "field": FIELD},
    units={"mg/kg": "1", "ppm": "1", "µg/kg": "0.001", "ppb": "0.001"},
    withheld=SECTIONS[-1],
)
