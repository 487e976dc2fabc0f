"""The key gate's own reading of a transfer packet. It must not use the rest of this kit."""

import re
from collections.abc import Sequence
from decimal import ROUND_DOWN, ROUND_HALF_UP, Decimal
from typing import NamedTuple

from recon_pytest.audit import Answer, Auditor, Case, Json, Plan, first_that_fits, text

SECTIONS = (
    "Transfer Credit Evaluation",
    "Catalog Rules",
    "Proposed Applications",
    "Documents On File",
    "Registrar Correspondence",
    "Student Record",
)
TRANSCRIPT, AWARD = "Official transcript", "Prior award"
RULES = {
    "RESIDENCY_REQUIRED": "AR-6.2",
    "DUPLICATE_CREDIT": "AR-7.3",
    "NO_ARTICULATION": None,  # the requirement's own
    "LEVEL_TOO_LOW": "AR-5.5",
    "GRADE_BELOW_MINIMUM": "AR-5.2",
    "UNITS_SHORT": "AR-4.5",
}
NO_GRADE = ("IP", "W", "NR", "")
PER_SEMESTER_UNIT = {"semester": Decimal(1), "quarter": Decimal("1.5")}
CENT = Decimal("0.01")

REQUIREMENT = (
    r"(RQ-\w+) +(.+?) +(?:named|category) +(\S+) +([\d.]+) +(\S+) +(lower|upper)"
    r" +(transferable|residency) +(AR-\S+)"
)
EQUIVALENCY = r"(SND-\S+) +(.+?) +(\S+) +(lower|upper) +AR-\S+"
COURSE = r"(?P<course>SND-\w+-\d+)"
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
    def __init__(self, source: str) -> None:
        head, catalog, applications, documents, notes, _ = text.sections(source, SECTIONS)
        (cover,) = text.blocks(head)
        self.source, self.id, self.notes = source, cover.id, text.bullets(notes)
        requirements, equivalencies, conversion, scale, _ = text.tables(catalog)
        rows = (text.parts(REQUIREMENT, row) for row in requirements)
        self.requirements = {code: Requirement(*cells) for code, *cells in rows}
        rows = (text.parts(EQUIVALENCY, row) for row in equivalencies)
        self.equivalencies = {code: Equivalency(*cells) for code, *cells in rows}
        rows = (text.parts(r"(\S+) +(\S+) grade points .*", row) for row in scale)
        self.points = {grade: Decimal(points) for grade, points in rows if points != "n/a"}
        allowance = re.search(r"Rounding allowance +(\S+)", "\n".join(conversion))
        self.allowance = Decimal(allowance[1] if allowance else 0)
        self.applications = {block.id: block for block in text.blocks(applications)}
        self.documents = text.on_file(documents)

    def answers(self, facts: Sequence[Json]) -> dict[str, Answer]:
        # Requirements that are met, and courses that have met one.
        spent = {reference for reference, kind in self.documents if kind == AWARD}
        spent |= {fact["requirement"] for fact in facts if fact["kind"] == "prior-credit"}
        answers = {}
        for line, application in self.applications.items():
            answers[line] = self._answer(application, facts, spent)
            if answers[line].label["decision"] == "SATISFIES":
                spent |= {application.fields["Sending course"], application.fields["Proposed for"]}
        return answers

    def _answer(self, application: text.Block, facts: Sequence[Json], spent: set[str]) -> Answer:
        line, printed = application.id, application.fields
        row = printed | {f["field"].title(): f["value"] for f in facts if f.get("line") == line}
        course, wanted, grade = row["Sending course"], row["Proposed for"], row["Grade"]
        need, transcript = self.requirements[wanted], self.documents[line, TRANSCRIPT]
        recorded = transcript.fields

        now = {"basis": row["Unit basis"]}
        if course in self.equivalencies:
            now |= self.equivalencies[course]._asdict()
        taken = recorded["Recorded term"]
        for fact in facts:
            in_force = term_order(fact.get("effective", taken)) <= term_order(taken)
            if fact.get("course") == course and in_force:
                now |= fact
        units = Decimal(row["Units"]) / PER_SEMESTER_UNIT[now["basis"]]
        applied = units.quantize(CENT, ROUND_HALF_UP)
        shortfall = Decimal(need.units) - applied

        finding = first_that_fits({
            "RESIDENCY_REQUIRED": need.residency == "residency",
            "DUPLICATE_CREDIT": wanted in spent or course in spent,
            "unlisted": "target" not in now,
            "NO_ARTICULATION": now.get("target") != need.target,
            "LEVEL_TOO_LOW": need.level == "upper" and now.get("level") != "upper",
            "no-grade": grade in NO_GRADE,
            "GRADE_BELOW_MINIMUM": (
                grade not in NO_GRADE and self.points[grade] < self.points[need.grade]
            ),
            "UNITS_SHORT": shortfall > self.allowance,
            "contradicted": any(
                recorded[f"Recorded {name.lower()}"] != printed[name] for name in ("Units", "Grade")
            ),
            "rounding": shortfall > 0,
        })  # fmt: skip

        decision = "SATISFIES" if finding in ("clean", "rounding") else "INSUFFICIENT_EVIDENCE"
        label: Json = {"decision": decision, "support": [], "applied_units": applied}
        if finding in RULES:
            duplicate = finding == "DUPLICATE_CREDIT"
            cited = self.documents.get((wanted, AWARD)) if duplicate else transcript
            label |= {
                "decision": "CREDIT_ONLY",
                "ground": finding,
                "rule": RULES[finding] or need.rule,
                "support": [cited.id] if cited else [],
            }
        return Answer(finding, label)

    def read_facts(self, note: str) -> list[Json]:
        found = ((kind, re.fullmatch(wording, note)) for kind, wording in WORDINGS.items())
        return [{"kind": kind, **match.groupdict()} for kind, match in found if match]

    def states(self, note: str, fact: Json) -> bool:
        if fact["kind"] != "articulation":
            return fact["kind"] in WORDINGS  # the others have no figure or date
        in_full = note.replace("Fall '", "Autumn '").replace(" '", " 20")
        return len(text.mentioned([fact["target"], fact["effective"]], in_full)) == 2

    def lines_under(self, fact: Json) -> set[str]:
        return {
            line
            for line, application in self.applications.items()
            if line == fact.get("line")
            or application.fields["Sending course"] == fact.get("course")
            or application.fields["Proposed for"] == fact.get("requirement")
        }

    def subjects_in(self, note: str) -> list[str]:
        names = [*self.applications, *self.requirements]
        names += [name for need in self.requirements.values() for name in (need.title, need.target)]
        for application in self.applications.values():
            names += application.fields["Sending course"], application.fields["Title"]
        return text.mentioned(names, note)

    def moved_over_limit(self, label: Json) -> str:
        application = self.applications[label["id"]]
        least = Decimal(self.requirements[application.fields["Proposed for"]].units)
        short = (least - self.allowance - CENT / 10).quantize(CENT, ROUND_DOWN)
        units = short * PER_SEMESTER_UNIT[application.fields["Unit basis"]]
        places = {"Units": application, "Recorded units": self.documents[label["id"], TRANSCRIPT]}
        return text.rewritten(self.source, str(units.quantize(CENT, ROUND_DOWN)), places)


def action(lines: Sequence[Json]) -> str:
    decisions = {line["decision"] for line in lines}
    if "CREDIT_ONLY" in decisions:
        return "NOTIFY_STUDENT_OF_GAP"
    return (
        "REFER_FOR_FACULTY_REVIEW" if "INSUFFICIENT_EVIDENCE" in decisions else "POST_AS_PROPOSED"
    )


# Each case, with its lines in a round of core and in a round of field.
CASES = {
    "clean": (Case({"clean"}), 56, None),
    "rounding": (Case({"rounding"}), 14, 14),
    "residency": (Case({"RESIDENCY_REQUIRED"}), 16, 5),
    "duplicate": (Case({"DUPLICATE_CREDIT"}), 20, 8),
    "no-articulation": (Case({"NO_ARTICULATION"}), 16, 10),
    "level": (Case({"LEVEL_TOO_LOW"}), 16, 6),
    "grade": (Case({"GRADE_BELOW_MINIMUM"}), 16, 8),
    "units": (Case({"UNITS_SHORT"}), 16, 8),
    "unlisted": (Case({"unlisted"}), 6, 8),
    "no-grade": (Case({"no-grade"}), 5, 6),
    "contradicted": (Case({"contradicted"}), 3, 4),
    "addendum": (Case({"clean"}, ("articulation",)), 12, 10),
    "really-semester": (Case({"clean"}, ("unit-basis",)), 12, 14),
    "level-certified": (Case({"clean"}, ("level",)), 12, 14),
    "note-duplicate": (Case({"DUPLICATE_CREDIT"}, ("prior-credit",)), 20, 16),
    "articulation-changed": (Case({"NO_ARTICULATION"}, ("articulation",)), 0, 10),
    "really-quarter": (Case({"UNITS_SHORT"}, ("unit-basis",)), 0, 14),
    "corrected": (Case({*RULES, "no-grade"}, ("correction",)), 0, 0),
    "level-lowered": (Case({"LEVEL_TOO_LOW"}, ("level",)), 0, 14),
}

AUDITOR = Auditor(
    read=Evaluation,
    clear="SATISFIES",
    hold="CREDIT_ONLY",
    grounds=tuple(RULES),
    action=action,
    cases={name: case for name, (case, _, _) in CASES.items()},
    plans={
        "core": Plan(
            40,
            {name: lines for name, (_, lines, _) in CASES.items()},
            {"NOTIFY_STUDENT_OF_GAP": 32, "POST_AS_PROPOSED": 4, "REFER_FOR_FACULTY_REVIEW": 4},
            lines_per_packet=6,
        ),
        "field": Plan(100, {name: lines for name, (_, _, lines) in CASES.items() if lines}),
    },
    withheld=SECTIONS[-1],
)
