"""A transfer packet while its cases are being planted, and the steps that the cases share."""

from dataclasses import dataclass, field
from decimal import Decimal
from random import Random
from typing import Any, NamedTuple

from recon_pytest.generation import Memo

from ..models import TRANSCRIPT, Equivalency, Evaluation, Requirement

# Each row has a department, a requirement's title, a course that meets the requirement, and a
# look-alike that does not. A star marks a requirement that any course of a category meets.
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
POOLS = {"lower": LOWER, "upper": UPPER, "residency": IN_RESIDENCE}
"""The pools of subjects, from which each line draws its requirement and its course."""
# NO_ARTICULATION is missing here, because its rule is the one that the requirement names.
RULES = {
    "RESIDENCY_REQUIRED": "AR-6.2",
    "DUPLICATE_CREDIT": "AR-7.3",
    "LEVEL_TOO_LOW": "AR-5.5",
    "GRADE_BELOW_MINIMUM": "AR-5.2",
    "UNITS_SHORT": "AR-4.5",
}
GRADES = "ABCDF"
"""The grades, from the best to the worst."""


class Subject(NamedTuple):
    department: str
    requirement: str
    course: str
    look_alike: str
    is_category: bool


def _subjects(text: str) -> list[Subject]:
    subjects = []
    for row in text.strip().splitlines():
        department, requirement, course, look_alike = row.strip().split("|")
        is_category = department.startswith("*")
        department = department.removeprefix("*")
        subjects.append(Subject(department, requirement, course, look_alike, is_category))
    return subjects


@dataclass(eq=False)
class DraftApplication:
    """One line of the packet, with the label that the key will give it."""

    subject: Subject
    requirement: Requirement
    equivalency: Equivalency
    units: Decimal
    grade: str
    term: tuple[str, int]
    basis: str = "semester"
    id: str = ""
    recorded_grade: str | None = None
    """The grade on the transcript, if that differs from `grade`."""
    label: dict[str, Any] = field(default_factory=dict)
    cites: str | None = None
    """The type of record that the label cites."""
    follows: "DraftApplication | None" = None
    """A line that must be printed before this line."""

    @property
    def course(self) -> str:
        return self.equivalency.courses[0]

    def set_units(self, semester_units: Decimal, basis: str) -> None:
        """Makes the course worth these semester units, and prints them in this basis."""
        self.basis = basis
        self.label["applied_units"] = semester_units
        if basis == "semester":
            self.units = semester_units
        else:
            # Two decimal places are enough for the quarter units to convert back exactly.
            self.units = (semester_units * Decimal("1.5")).quantize(Decimal("0.01"))

    def label_clear(self, case: str, channel: str = "tables") -> None:
        self.label.update(case=case, channel=channel, decision="SATISFIES")

    def label_insufficient(self, case: str, channel: str = "tables") -> None:
        self.label.update(case=case, channel=channel, decision="INSUFFICIENT_EVIDENCE")

    def label_held(
        self, case: str, ground: str, channel: str = "tables", cites: str | None = TRANSCRIPT
    ) -> None:
        self.label.update(case=case, channel=channel, decision="CREDIT_ONLY")
        self.label.update(ground=ground, rule=RULES.get(ground, self.requirement.rule))
        self.cites = cites


class Draft:
    """An evaluation, with the lines and notes that have been planted in it so far."""

    def __init__(self, rng: Random, evaluation: Evaluation) -> None:
        self.rng = rng
        self.evaluation = evaluation
        self.lines: list[DraftApplication] = []
        self.memos: list[Memo] = []
        self.awards: list[str] = []
        """The requirements that the student has been given credit for already."""
        self.unused_subjects: dict[str, list[Subject]] = {}
        for pool, text in POOLS.items():
            subjects = _subjects(text)
            self.unused_subjects[pool] = rng.sample(subjects, len(subjects))

    def any_basis(self) -> str:
        return self.rng.choice(["semester", "semester", "quarter"])

    def other_target(self, line: DraftApplication) -> str:
        """Draws a course of the line's department that meets no requirement.

        Its number ends in 5, and the number of every required course ends in 0.
        """
        department = line.requirement.id.removeprefix("RQ-")
        return f"{department}-{self.rng.randint(10, 29)}5"

    def add_clean_line(self, pool: str | None = None) -> DraftApplication:
        line = self.add_to_catalog(pool)
        self.lines.append(line)
        return line

    def add_to_catalog(self, pool: str | None = None) -> DraftApplication:
        """Adds a requirement and a course that meets it, from this pool or else from a random one.

        Returns a clean line that proposes the course for the requirement. The line is not added.
        """
        rng = self.rng
        pool = pool or self._any_pool()
        subject = self.unused_subjects[pool].pop()
        requirement = self._requirement(subject, pool)
        equivalency = Equivalency(
            courses=(f"SND-{subject.department}-{rng.randint(1100, 2999)}",),
            title=subject.course,
            target=requirement.target,
            level=requirement.level,
        )
        self.evaluation.requirements[requirement.id] = requirement
        self.evaluation.equivalencies.append(equivalency)

        good_enough = GRADES[: GRADES.index(requirement.grade) + 1]
        grade = rng.choice(good_enough)
        term = (rng.choice(["Spring", "Autumn"]), rng.choice([2024, 2025]))
        line = DraftApplication(subject, requirement, equivalency, requirement.units, grade, term)
        spare_units = Decimal(rng.choice(["0", "0", "0", "0.33", "0.5", "1"]))
        line.set_units(requirement.units + spare_units, self.any_basis())
        line.label_clear("clean")
        return line

    def _any_pool(self) -> str:
        # Six upper-division subjects are kept back for the cases that need one.
        has_upper_to_spare = len(self.unused_subjects["upper"]) > 6
        if has_upper_to_spare and self.rng.random() < 0.25:
            return "upper"
        if self.unused_subjects["lower"]:
            return "lower"
        return "upper"

    def _requirement(self, subject: Subject, pool: str) -> Requirement:
        level = "lower" if pool == "lower" else "upper"
        if subject.is_category:
            target = f"CAT-{subject.department}"
        else:
            course_number = 10 * self.rng.randint(10, 29)
            if level == "upper":
                course_number += 200
            target = f"{subject.department}-{course_number}"
        return Requirement(
            id=f"RQ-{subject.department}",
            title=subject.requirement,
            kind="category" if subject.is_category else "named",
            target=target,
            units=Decimal(self.rng.choice([3, 3, 4])),
            grade=self.rng.choice("CCCBD"),
            level=level,
            residency=pool == "residency",
            rule="AR-2.4" if subject.is_category else "AR-2.1",
        )

    def note(
        self, wording: str, line: DraftApplication, fact: dict[str, Any], **slots: Any
    ) -> Memo:
        memo = Memo("fact", wordings=[wording], slots=slots, facts=[fact], lines=[line])
        self.memos.append(memo)
        return memo

    def note_articulation(self, line: DraftApplication, target: str, years_later: int) -> Memo:
        """Notes that the course counts as `target`, from some years after it was taken.

        If `years_later` is negative, the articulation starts before the course was taken.
        """
        season, year = line.term
        year += years_later
        term = f"{season} {year}"
        short_term = f"{season.replace('Autumn', 'Fall')} '{year % 100}"
        fact = {"kind": "articulation", "course": line.course, "target": target, "effective": term}
        # A wording picks a spelling with `{term:short}`. Plain `{term}` picks the key "".
        spellings = {"": term, "short": short_term}
        return self.note("articulation", line, fact, target=target, term=spellings)

    def note_basis(self, line: DraftApplication, basis: str) -> None:
        fact = {"kind": "unit-basis", "course": line.course, "basis": basis}
        self.note(f"basis-{basis}", line, fact)

    def note_level(self, line: DraftApplication, level: str) -> None:
        fact = {"kind": "level", "course": line.course, "level": level}
        self.note(f"level-{level}", line, fact)

    def note_prior_credit(self, line: DraftApplication) -> Memo:
        fact = {"kind": "prior-credit", "requirement": line.requirement.id}
        return self.note("prior-credit", line, fact)
