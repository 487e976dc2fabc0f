"""Reads and decides a transfer packet for the key gate. It must not use the rest of this kit."""

import re
from collections.abc import Sequence
from decimal import ROUND_DOWN, ROUND_HALF_UP, Decimal
from typing import NamedTuple

from recon_pytest.audit import Answer, Auditor, Case, ExpectedCounts, Json, first_that_fits, text

SECTIONS = (
    "Transfer Credit Evaluation",
    "Catalog Rules",
    "Proposed Applications",
    "Documents On File",
    "Registrar Correspondence",
    "Student Record",
)
TRANSCRIPT = "Official transcript"
AWARD = "Prior award"
RULES = {
    "RESIDENCY_REQUIRED": "AR-6.2",
    "DUPLICATE_CREDIT": "AR-7.3",
    "NO_ARTICULATION": None,  # Each requirement names its own rule for this.
    "LEVEL_TOO_LOW": "AR-5.5",
    "GRADE_BELOW_MINIMUM": "AR-5.2",
    "UNITS_SHORT": "AR-4.5",
}
NO_GRADE = ("IP", "W", "NR", "")
PER_SEMESTER_UNIT = {"semester": Decimal(1), "quarter": Decimal("1.5")}
"""How many units of each basis make one semester unit."""
HUNDREDTH = Decimal("0.01")
CLEAR_FINDINGS = ("clean", "rounding")

# These match a row of the catalog. The first group is its id, and the others are the fields of
# `Requirement` or of `Equivalency`.
REQUIREMENT = (
    r"(RQ-\w+) +(.+?) +(?:named|category) +(\S+) +([\d.]+) +(\S+) +(lower|upper)"
    r" +(transferable|residency) +(AR-\S+)"
)
EQUIVALENCY = r"(SND-\S+) +(.+?) +(\S+) +(lower|upper) +AR-\S+"

COURSE = r"(?P<course>SND-\w+-\d+)"
# How the notes of the core set state each kind of fact.
WORDINGS = {
    "articulation": rf"Under an addendum to the agreement, {COURSE} articulates to (?P<target>\S+)"
    r" for courses taken from (?P<effective>\w+ \d+) on\.",
    "level": rf"The department has certified {COURSE} as (?P<level>\w+) division\.",
    "unit-basis": rf"The registrar at .+ has confirmed that the units shown for {COURSE}"
    r" are really (?P<basis>\w+) units\.",
    "prior-credit": r"The student (?:already holds|was already awarded) credit for"
    r" (?P<requirement>RQ-\w+)(?:, by examination| from an earlier college)\.",
}


class Requirement(NamedTuple):
    title: str
    target: str
    units: str
    grade: str
    level: str
    residency: str
    rule: str


class Equivalency(NamedTuple):
    title: str
    target: str
    level: str


def term_order(term: str) -> tuple[int, int]:
    season, year = term.split()
    return int(year), ("Spring", "Autumn").index(season)


class Evaluation:
    """A transfer packet, as the auditor reads it."""

    def __init__(self, source: str) -> None:
        head, catalog, applications, documents, notes, _ = text.sections(source, SECTIONS)
        (cover,) = text.blocks(head)
        self.source = source
        self.id = cover.id
        self.notes = text.bullets(notes)
        self.requirements: dict[str, Requirement] = {}
        self.equivalencies: dict[str, Equivalency] = {}
        self.points: dict[str, Decimal] = {}
        self.allowance = Decimal(0)
        self._read_catalog(catalog)
        self.applications = {block.id: block for block in text.blocks(applications)}
        self.documents = text.on_file(documents)

    def _read_catalog(self, section: str) -> None:
        requirements, equivalencies, conversion, scale, _ = text.tables(section)
        for row in requirements:
            code, *cells = text.parts(REQUIREMENT, row)
            self.requirements[code] = Requirement(*cells)
        for row in equivalencies:
            code, *cells = text.parts(EQUIVALENCY, row)
            self.equivalencies[code] = Equivalency(*cells)
        for row in scale:
            grade, points = text.parts(r"(\S+) +(\S+) grade points .*", row)
            if points != "n/a":
                self.points[grade] = Decimal(points)
        allowance = re.search(r"Rounding allowance +(\S+)", "\n".join(conversion))
        if allowance:
            self.allowance = Decimal(allowance[1])

    def answers(self, facts: Sequence[Json]) -> dict[str, Answer]:
        # A requirement is spent once it is met, and a course is spent once it has met one.
        spent = set()
        for reference, document_type in self.documents:
            if document_type == AWARD:
                spent.add(reference)
        for fact in facts:
            if fact["kind"] == "prior-credit":
                spent.add(fact["requirement"])

        answers = {}
        for line, application in self.applications.items():
            answers[line] = self._answer(application, facts, spent)
            if answers[line].label["decision"] == "SATISFIES":
                spent.add(application.fields["Sending course"])
                spent.add(application.fields["Proposed for"])
        return answers

    def _answer(self, application: text.Block, facts: Sequence[Json], spent: set[str]) -> Answer:
        fields = corrected_fields(application, facts)
        course_id = fields["Sending course"]
        requirement_id = fields["Proposed for"]
        grade = fields["Grade"]
        requirement = self.requirements[requirement_id]
        transcript = self.documents[application.id, TRANSCRIPT]
        course = self._course(fields, transcript.fields["Recorded term"], facts)

        units = Decimal(fields["Units"]) / PER_SEMESTER_UNIT[course["basis"]]
        applied_units = units.quantize(HUNDREDTH, ROUND_HALF_UP)
        shortfall = Decimal(requirement.units) - applied_units
        has_an_equivalency = "target" in course
        has_grade = grade not in NO_GRADE
        grade_is_too_low = has_grade and self.points[grade] < self.points[requirement.grade]

        finding = first_that_fits({
            "RESIDENCY_REQUIRED": requirement.residency == "residency",
            "DUPLICATE_CREDIT": requirement_id in spent or course_id in spent,
            "unlisted": not has_an_equivalency,
            "NO_ARTICULATION": course.get("target") != requirement.target,
            "LEVEL_TOO_LOW": requirement.level == "upper" and course.get("level") != "upper",
            "no-grade": not has_grade,
            "GRADE_BELOW_MINIMUM": grade_is_too_low,
            "UNITS_SHORT": shortfall > self.allowance,
            "contradicted": contradicts(transcript, application),
            "rounding": shortfall > 0,
        })  # fmt: skip

        label: Json = {"decision": "SATISFIES", "support": [], "applied_units": applied_units}
        if finding in RULES:
            label["decision"] = "CREDIT_ONLY"
            label["ground"] = finding
            label["rule"] = RULES[finding] or requirement.rule
            label["support"] = self._support(finding, transcript, requirement_id)
        elif finding not in CLEAR_FINDINGS:
            label["decision"] = "INSUFFICIENT_EVIDENCE"
        return Answer(finding, label)

    def _support(self, ground: str, transcript: text.Block, requirement_id: str) -> list[str]:
        """Returns the ids of the documents that a refusal on this ground cites."""
        if ground != "DUPLICATE_CREDIT":
            return [transcript.id]
        if (requirement_id, AWARD) in self.documents:
            return [self.documents[requirement_id, AWARD].id]
        return []

    def _course(self, fields: dict[str, str], term: str, facts: Sequence[Json]) -> dict[str, str]:
        """Returns the course's unit basis, target and level, as they stand for its term."""
        course_id = fields["Sending course"]
        course = {"basis": fields["Unit basis"]}
        if course_id in self.equivalencies:
            course.update(self.equivalencies[course_id]._asdict())
        for fact in facts:
            first_term = fact.get("effective", term)  # A fact with no start is always in force.
            in_force = term_order(first_term) <= term_order(term)
            if in_force and fact.get("course") == course_id:
                course.update(fact)  # The fact gives a new "basis", "target" or "level".
        return course

    def read_facts(self, note: str) -> list[Json]:
        """Returns the fact of a note that has one of the `WORDINGS`. Any other note has none."""
        facts = []
        for kind, wording in WORDINGS.items():
            match = re.fullmatch(wording, note)
            if match:
                facts.append({"kind": kind, **match.groupdict()})
        return facts

    def states(self, note: str, fact: Json) -> bool:
        """Whether the note spells out the fact's target and term, if the fact has them."""
        if fact["kind"] != "articulation":
            return fact["kind"] in WORDINGS  # The other kinds have no number or date.
        # A note may write "Autumn 2024" as "Fall '24".
        in_full = note.replace("Fall '", "Autumn '").replace(" '", " 20")
        needed = [fact["target"], fact["effective"]]
        return text.mentioned(needed, in_full) == needed

    def lines_under(self, fact: Json) -> set[str]:
        """Returns the ids of the lines that the fact is about."""
        lines = set()
        for line, application in self.applications.items():
            if (
                line == fact.get("line")
                or application.fields["Sending course"] == fact.get("course")
                or application.fields["Proposed for"] == fact.get("requirement")
            ):
                lines.add(line)
        return lines

    def subjects_in(self, note: str) -> list[str]:
        names = [*self.applications, *self.requirements]
        for requirement in self.requirements.values():
            names += [requirement.title, requirement.target]
        for application in self.applications.values():
            names += [application.fields["Sending course"], application.fields["Title"]]
        return text.mentioned(names, note)

    def moved_over_limit(self, label: Json) -> str:
        """Returns the packet's text with this line's units just too few for its requirement."""
        application = self.applications[label["id"]]
        requirement = self.requirements[application.fields["Proposed for"]]
        least_accepted = Decimal(requirement.units) - self.allowance
        # Taking a thousandth off first keeps the result below `least_accepted`, even if that
        # number has only two decimal places.
        just_short = (least_accepted - Decimal("0.001")).quantize(HUNDREDTH, ROUND_DOWN)
        units = just_short * PER_SEMESTER_UNIT[application.fields["Unit basis"]]
        printed_units = str(units.quantize(HUNDREDTH, ROUND_DOWN))
        transcript = self.documents[label["id"], TRANSCRIPT]
        block_by_field = {"Units": application, "Recorded units": transcript}
        return text.rewritten(self.source, printed_units, block_by_field)


def corrected_fields(application: text.Block, facts: Sequence[Json]) -> dict[str, str]:
    fields = dict(application.fields)
    for fact in facts:
        if fact.get("line") == application.id:
            fields[fact["field"].title()] = fact["value"]
    return fields


def contradicts(transcript: text.Block, application: text.Block) -> bool:
    return (
        transcript.fields["Recorded units"] != application.fields["Units"]
        or transcript.fields["Recorded grade"] != application.fields["Grade"]
    )


def action(lines: Sequence[Json]) -> str:
    decisions = {line["decision"] for line in lines}
    if "CREDIT_ONLY" in decisions:
        return "NOTIFY_STUDENT_OF_GAP"
    if "INSUFFICIENT_EVIDENCE" in decisions:
        return "REFER_FOR_FACULTY_REVIEW"
    return "POST_AS_PROPOSED"


# For each case: the findings that its line may have, and the kinds of fact that may lead to them.
CASES = {
    "clean": Case({"clean"}),
    "rounding": Case({"rounding"}),
    "residency": Case({"RESIDENCY_REQUIRED"}),
    "duplicate": Case({"DUPLICATE_CREDIT"}),
    "no-articulation": Case({"NO_ARTICULATION"}),
    "level": Case({"LEVEL_TOO_LOW"}),
    "grade": Case({"GRADE_BELOW_MINIMUM"}),
    "units": Case({"UNITS_SHORT"}),
    "unlisted": Case({"unlisted"}),
    "no-grade": Case({"no-grade"}),
    "contradicted": Case({"contradicted"}),
    "addendum": Case({"clean"}, ("articulation",)),
    "really-semester": Case({"clean"}, ("unit-basis",)),
    "level-certified": Case({"clean"}, ("level",)),
    "note-duplicate": Case({"DUPLICATE_CREDIT"}, ("prior-credit",)),
    "articulation-changed": Case({"NO_ARTICULATION"}, ("articulation",)),
    "really-quarter": Case({"UNITS_SHORT"}, ("unit-basis",)),
    "corrected": Case({*RULES, "no-grade"}, ("correction",)),
    "level-lowered": Case({"LEVEL_TOO_LOW"}, ("level",)),
}
CORE = ExpectedCounts(
    packets=40,
    cases={
        "clean": 56,
        "rounding": 14,
        "residency": 16,
        "duplicate": 20,
        "no-articulation": 16,
        "level": 16,
        "grade": 16,
        "units": 16,
        "unlisted": 6,
        "no-grade": 5,
        "contradicted": 3,
        "addendum": 12,
        "really-semester": 12,
        "level-certified": 12,
        "note-duplicate": 20,
    },
    actions={"NOTIFY_STUDENT_OF_GAP": 32, "POST_AS_PROPOSED": 4, "REFER_FOR_FACULTY_REVIEW": 4},
    lines_per_packet=6,
)
FIELD = ExpectedCounts(
    packets=100,
    cases={
        "rounding": 14,
        "residency": 5,
        "duplicate": 8,
        "no-articulation": 10,
        "level": 6,
        "grade": 8,
        "units": 8,
        "unlisted": 8,
        "no-grade": 6,
        "contradicted": 4,
        "addendum": 10,
        "really-semester": 14,
        "level-certified": 14,
        "note-duplicate": 16,
        "articulation-changed": 10,
        "really-quarter": 14,
        "level-lowered": 14,
    },
)

AUDITOR = Auditor(
    read=Evaluation,
    clear="SATISFIES",
    hold="CREDIT_ONLY",
    grounds=tuple(RULES),
    action=action,
    cases=CASES,
    plans={"core": CORE, "field": FIELD},
    withheld=SECTIONS[-1],
)
