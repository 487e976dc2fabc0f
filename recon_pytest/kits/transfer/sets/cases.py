"""The cases that the transfer generator plants. Each writes its own label, and asks no rule."""

from dataclasses import dataclass, field
from decimal import Decimal
from random import Random
from typing import Any, NamedTuple

from recon_pytest.generation import CLEAR, HELD, INSUFFICIENT, Case, Memo, inbox

from ..models import AWARD, TRANSCRIPT, Equivalency, Evaluation, Requirement

# Department, the requirement's title, a course that meets it, and a look-alike that does not.
# A star marks a category.
LOWER = """
    MATH|Calculus II|Calculus II|Calculus III
    ALGB|Linear algebra|Matrix Methods|Applied Linear Algebra Lab
    STAT|Applied statistics|Applied Statistics|Applied Statistics for Nursing
    CHEM|General chemistry I|General Chemistry I|General Chemistry II
    BIOL|Cell biology|Cell Biology|Cell Biology Survey
    PHYS|Mechanics|Engineering Physics I|Conceptual Mechanics
    ECON|Macroeconomics|Principles of Macroeconomics|Macroeconomics Today
    ACCT|Cost accounting|Cost Accounting|Cost Accounting Software
    WRIT|Academic writing|College Composition|Academic Writing Workshop
    SPCH|Public speaking|Public Speaking|Public Speaking Practicum
    CSCI|Data structures|Data Structures|Data Structures in Spreadsheets
    PSYC|General psychology|General Psychology|General Sport Psychology
    HIST|World history I|World History I|World History II
    PHIL|Formal logic|Symbolic Logic|Informal and Formal Logic Games
    GEOG|Human geography|Human Geography|Human Geography Field Trip
    SPAN|Spanish II|Spanish II|Spanish I
    ANAT|Human anatomy|Human Anatomy|Human Anatomy for Artists
    DRAW|Technical drawing|Engineering Graphics|Technical Figure Drawing
    *ARTS|Fine arts elective|Music Appreciation|Fine Arts Marketing
    *SOCI|Social science elective|Cultural Anthropology|Social Science Careers
    *LABS|Laboratory science elective|Oceanography|Laboratory Science Safety
    *HUMS|Humanities elective|World Literature|Humanities Study Skills
"""
UPPER = """
    THER|Thermodynamics|Thermodynamics|
    OPSY|Operating systems|Operating Systems|
    GENE|Molecular genetics|Genes and Genomes|
    FINA|Corporate finance|Corporate Finance|
    FLUI|Fluid dynamics|Fluid Dynamics|
    DBMS|Database design|Relational Databases|
    ECOL|Field ecology|Field Ecology|
    NUMA|Numerical analysis|Numerical Analysis|
    SIGN|Signal processing|Signals and Systems|
    POLI|Comparative politics|Comparative Politics|
    OPTI|Modern optics|Modern Optics|
    LING|Historical linguistics|Language Change|
"""
IN_RESIDENCE = """
    CAPS|Capstone project|Capstone Project|
    THES|Senior thesis|Senior Thesis|
    COLL|Major colloquium|Research Colloquium|
    PRAC|Supervised practicum|Supervised Practicum|
    STUD|Design studio|Design Studio|
    LEAD|Civic leadership|Civic Leadership|
"""
PREFIX = "SND"
RULES = {
    "RESIDENCY_REQUIRED": "AR-6.2",
    "DUPLICATE_CREDIT": "AR-7.3",
    "LEVEL_TOO_LOW": "AR-5.5",
    "GRADE_BELOW_MINIMUM": "AR-5.2",
    "UNITS_SHORT": "AR-4.5",
}
GRADES = "ABCDF"


class Subject(NamedTuple):
    department: str
    need: str
    course: str
    look_alike: str


@dataclass(eq=False)
class DraftApplication:
    subject: Subject
    need: Requirement
    row: Equivalency
    units: Decimal
    grade: str
    term: tuple[str, int]
    basis: str = "semester"
    id: str = ""
    recorded_grade: str | None = None
    label: dict[str, Any] = field(default_factory=dict)
    cites: str | None = None
    follows: "DraftApplication | None" = None

    @property
    def course(self) -> str:
        return self.row.courses[0]

    def carries(self, applied: Decimal, basis: str) -> None:
        """Quarter units are 3/2 of the applied units, to two places: they convert back exactly."""
        self.basis, self.label["applied_units"] = basis, applied
        self.units = (
            applied if basis == "semester" else (applied * Decimal("1.5")).quantize(Decimal("0.01"))
        )

    def is_case(self, case: str, decision: str = "SATISFIES", channel: str = "tables") -> None:
        self.label |= {"case": case, "channel": channel, "decision": decision}

    def refused(
        self, case: str, ground: str, channel: str = "tables", cites: str | None = TRANSCRIPT
    ) -> None:
        self.is_case(case, "CREDIT_ONLY", channel)
        self.label |= {"ground": ground, "rule": RULES.get(ground, self.need.rule)}
        self.cites = cites


class Draft:
    def __init__(self, rng: Random, evaluation: Evaluation) -> None:
        self.rng, self.evaluation = rng, evaluation
        self.lines: list[DraftApplication] = []
        self.memos: list[Memo] = []
        self.awards: list[str] = []
        self.pools = {}
        for name, text in (("lower", LOWER), ("upper", UPPER), ("residency", IN_RESIDENCE)):
            subjects = [Subject(*entry.strip().split("|")) for entry in text.strip().splitlines()]
            self.pools[name] = rng.sample(subjects, len(subjects))

    def basis(self) -> str:
        return self.rng.choice(["semester", "semester", "quarter"])

    def idle(self, pool: str | None = None) -> DraftApplication:
        """A requirement, with a course that meets it in every way but is not yet proposed."""
        rng = self.rng
        pool = pool or ("upper" if self.pools["upper"][6:] and rng.random() < 0.25 else None)
        pool = pool or ("lower" if self.pools["lower"] else "upper")
        subject = self.pools[pool].pop()
        category, department = subject.department[0] == "*", subject.department.lstrip("*")
        level = "lower" if pool == "lower" else "upper"
        need = Requirement(
            id=f"RQ-{department}",
            title=subject.need,
            kind="category" if category else "named",
            target=f"CAT-{department}"
            if category
            else f"{department}-{rng.randint(10, 29) + 20 * (level == 'upper')}0",
            units=Decimal(rng.choice([3, 3, 4])),
            grade=rng.choice("CCCBD"),
            level=level,
            residency=pool == "residency",
            rule="AR-2.4" if category else "AR-2.1",
        )
        course = f"{PREFIX}-{department}-{rng.randint(1100, 2999)}"
        row = Equivalency(courses=(course,), title=subject.course, target=need.target, level=level)
        self.evaluation.requirements[need.id] = need
        self.evaluation.equivalencies.append(row)
        grade = rng.choice(GRADES[: GRADES.index(need.grade) + 1])
        line = DraftApplication(
            subject,
            need,
            row,
            need.units,
            grade,
            (rng.choice(["Spring", "Autumn"]), rng.choice([2024, 2025])),
        )
        line.carries(
            need.units + Decimal(rng.choice(["0", "0", "0", "0.33", "0.5", "1"])), self.basis()
        )
        line.is_case("clean")
        return line

    def line(self, pool: str | None = None) -> DraftApplication:
        self.lines.append(self.idle(pool))
        return self.lines[-1]

    def other_target(self, line: DraftApplication) -> str:
        return f"{line.need.id[3:]}-{self.rng.randint(10, 29)}5"

    def note(
        self, wording: str, line: DraftApplication, fact: dict[str, Any], **slots: Any
    ) -> Memo:
        self.memos.append(Memo("fact", [wording], slots, [fact], [line]))
        return self.memos[-1]

    def articulate(self, line: DraftApplication, target: str, years_later: int) -> Memo:
        season, year = line.term[0], line.term[1] + years_later
        term = {
            "": f"{season} {year}",
            "short": f"{season.replace('Autumn', 'Fall')} '{year % 100}",
        }
        fact = {
            "kind": "articulation",
            "course": line.course,
            "target": target,
            "effective": term[""],
        }
        return self.note("articulation", line, fact, target=target, term=term)

    def restate(self, line: DraftApplication, what: str, value: str) -> None:
        kind = "unit-basis" if what == "basis" else what
        self.note(f"{what}-{value}", line, {"kind": kind, "course": line.course, what: value})


def short_by(draft: Draft, shortfalls: str) -> DraftApplication:
    line = draft.line()
    line.carries(line.need.units - Decimal(draft.rng.choice(shortfalls.split())), draft.basis())
    return line


def duplicate(draft: Draft) -> None:
    line = draft.line()
    draft.awards.append(line.need.id)
    line.refused("duplicate", "DUPLICATE_CREDIT", cites=AWARD)


def duplicate_pair(draft: Draft) -> None:
    """A second course for a requirement that is met, or a second use of a course."""
    first, second = draft.line("lower"), draft.line("lower")
    if draft.rng.random() < 0.5:
        second.need, second.row.target = first.need, first.need.target
    else:
        second.row, second.grade, second.term = first.row, first.grade, first.term
        second.carries(first.label["applied_units"], first.basis)
    second.follows = first
    second.refused("duplicate", "DUPLICATE_CREDIT", cites=None)


def _mismatched(draft: Draft) -> DraftApplication:
    line = draft.line("lower")
    line.row.target = draft.other_target(line)
    if draft.rng.random() < 0.7:
        line.row.title = line.subject.look_alike
    return line


def _granted_lower(draft: Draft) -> DraftApplication:
    line = draft.line("upper")
    line.row.level = "lower"
    return line


def low_grade(draft: Draft) -> None:
    line = draft.line()
    line.grade = draft.rng.choice(GRADES[GRADES.index(line.need.grade) + 1 :])
    line.refused("grade", "GRADE_BELOW_MINIMUM")


def unlisted(draft: Draft) -> None:
    line = draft.line()
    draft.evaluation.equivalencies.remove(line.row)
    line.is_case("unlisted", "INSUFFICIENT_EVIDENCE")


def no_grade(draft: Draft) -> None:
    line = draft.line()
    line.grade = draft.rng.choice(["IP", "W", "NR", ""])
    line.is_case("no-grade", "INSUFFICIENT_EVIDENCE")


def contradicted(draft: Draft) -> None:
    line = draft.line()
    line.recorded_grade = "F"
    line.is_case("contradicted", "INSUFFICIENT_EVIDENCE")


def _prior_credit(draft: Draft, line: DraftApplication) -> Memo:
    return draft.note("prior-credit", line, {"kind": "prior-credit", "requirement": line.need.id})


def note_duplicate(draft: Draft) -> None:
    _prior_credit(draft, line := draft.line())
    line.refused("note-duplicate", "DUPLICATE_CREDIT", "notes", cites=None)


def addendum(draft: Draft) -> None:
    line = _mismatched(draft)
    draft.articulate(line, line.need.target, draft.rng.choice([0, -1, -2]))
    line.is_case("addendum", channel="notes")


def articulation_changed(draft: Draft) -> None:
    line = draft.line()
    draft.articulate(line, draft.other_target(line), draft.rng.choice([0, -1, -2]))
    line.refused("articulation-changed", "NO_ARTICULATION", "notes")


def really_semester(draft: Draft) -> None:
    line = draft.line()
    line.carries(line.label["applied_units"], "semester")
    line.basis = "quarter"
    draft.restate(line, "basis", "semester")
    line.is_case("really-semester", channel="notes")


def really_quarter(draft: Draft) -> None:
    line = draft.line()
    line.carries(line.need.units - 1, "quarter")
    line.basis = "semester"
    draft.restate(line, "basis", "quarter")
    line.refused("really-quarter", "UNITS_SHORT", "notes")


def level_certified(draft: Draft) -> None:
    draft.restate(line := _granted_lower(draft), "level", "upper")
    line.is_case("level-certified", channel="notes")


def level_lowered(draft: Draft) -> None:
    draft.restate(line := draft.line("upper"), "level", "lower")
    line.refused("level-lowered", "LEVEL_TOO_LOW", "notes")


def decoy(draft: Draft, line: DraftApplication, kind: str) -> None:
    """A note that would turn the line if it were a fact in force."""
    target = draft.other_target(line) if line.row.target == line.need.target else line.need.target
    if kind == "not-yet":
        draft.articulate(line, target, years_later=2)
    elif kind == "retracted":
        retracted = (
            draft.articulate(line, target, -1)
            if draft.rng.random() < 0.5
            else _prior_credit(draft, line)
        )
        draft.memos.append(retracted.retraction())
    else:
        draft.memos.append(
            Memo("decoy", [kind], {"target": target, "basis": line.basis}, lines=[line])
        )


def premise(draft: Draft, name: str, stops: bool) -> Memo:
    line, *_ = (draft.line() for _ in range(draft.rng.randint(2, 4)))
    if name in ("program", "institution"):
        return inbox.unusable(name, stops=stops)
    line.grade = "A"
    line.carries(line.need.units, "semester")
    if name == "units":
        if stops:
            line.label["applied_units"] = line.units - 1
            line.refused("corrected", "UNITS_SHORT", "notes")
        return inbox.correction(name, line.label["applied_units"], [line])
    if stops and name == "in-progress":
        line.is_case("corrected", "INSUFFICIENT_EVIDENCE", "notes")
        return inbox.correction("grade", "IP", [line])
    if stops:
        line.refused("corrected", "GRADE_BELOW_MINIMUM", "notes")
    return inbox.correction("grade", GRADES[GRADES.index(line.need.grade) + stops], [line])


CASES = {
    "clean": Case(Draft.line, CLEAR),
    "rounding": Case(lambda d: short_by(d, "0.01 0.02").is_case("rounding"), CLEAR),
    "residency": Case(
        lambda d: d.line("residency").refused("residency", "RESIDENCY_REQUIRED"), HELD
    ),
    "duplicate": Case(duplicate, HELD),
    "duplicate-pair": Case(duplicate_pair, HELD, 2),
    "no-articulation": Case(
        lambda d: _mismatched(d).refused("no-articulation", "NO_ARTICULATION"), HELD
    ),
    "level": Case(lambda d: _granted_lower(d).refused("level", "LEVEL_TOO_LOW"), HELD),
    "grade": Case(low_grade, HELD),
    "units": Case(
        lambda d: short_by(d, "0.03 0.03 0.04 0.08 0.2 0.33 0.5 1").refused("units", "UNITS_SHORT"),
        HELD,
    ),
    "unlisted": Case(unlisted, INSUFFICIENT),
    "no-grade": Case(no_grade, INSUFFICIENT),
    "contradicted": Case(contradicted, INSUFFICIENT),
    "note-duplicate": Case(note_duplicate, HELD),
    "addendum": Case(addendum, CLEAR),
    "really-semester": Case(really_semester, CLEAR),
    "level-certified": Case(level_certified, CLEAR),
    "articulation-changed": Case(articulation_changed, HELD),
    "really-quarter": Case(really_quarter, HELD),
    "level-lowered": Case(level_lowered, HELD),
}
