"""The cases that the transfer generator plants. Each writes its own label, and asks no rule."""

from decimal import Decimal

from recon_pytest.generation import CLEAR, HELD, INSUFFICIENT, Case, Memo, inbox

from ..models import AWARD
from .draft import GRADES, Draft, DraftApplication

IN_FORCE_YEARS = [0, -1, -2]
"""An articulation is in force if it starts in the course's own term, or a year or two earlier."""


def _add_short_line(draft: Draft, shortfalls: list[str]) -> DraftApplication:
    """Adds a course whose units fall short of its requirement by one of these amounts."""
    line = draft.add_clean_line()
    shortfall = Decimal(draft.rng.choice(shortfalls))
    line.set_units(line.requirement.units - shortfall, draft.any_basis())
    return line


def _add_mismatched_line(draft: Draft) -> DraftApplication:
    """Adds a course that counts as something else, most often under a misleading title."""
    line = draft.add_clean_line("lower")
    line.equivalency.target = draft.other_target(line)
    if draft.rng.random() < 0.7:
        line.equivalency.title = line.subject.look_alike
    return line


def _add_low_level_line(draft: Draft) -> DraftApplication:
    line = draft.add_clean_line("upper")
    line.equivalency.level = "lower"
    return line


# Cases that the tables decide


def rounding(draft: Draft) -> None:
    line = _add_short_line(draft, ["0.01", "0.02"])
    line.label_clear("rounding")


def residency(draft: Draft) -> None:
    line = draft.add_clean_line("residency")
    line.label_held("residency", "RESIDENCY_REQUIRED")


def duplicate(draft: Draft) -> None:
    line = draft.add_clean_line()
    draft.awards.append(line.requirement.id)
    line.label_held("duplicate", "DUPLICATE_CREDIT", cites=AWARD)


def duplicate_pair(draft: Draft) -> None:
    """Plants a clean line, and then a line that has the same requirement or the same course."""
    first = draft.add_clean_line("lower")
    second = draft.add_clean_line("lower")
    if draft.rng.random() < 0.5:
        second.requirement = first.requirement
        second.equivalency.target = first.requirement.target
    else:
        second.equivalency = first.equivalency
        second.grade = first.grade
        second.term = first.term
        second.set_units(first.label["applied_units"], first.basis)
    second.follows = first
    second.label_held("duplicate", "DUPLICATE_CREDIT", cites=None)


def no_articulation(draft: Draft) -> None:
    line = _add_mismatched_line(draft)
    line.label_held("no-articulation", "NO_ARTICULATION")


def low_level(draft: Draft) -> None:
    line = _add_low_level_line(draft)
    line.label_held("level", "LEVEL_TOO_LOW")


def low_grade(draft: Draft) -> None:
    line = draft.add_clean_line()
    too_low = GRADES[GRADES.index(line.requirement.grade) + 1 :]
    line.grade = draft.rng.choice(too_low)
    line.label_held("grade", "GRADE_BELOW_MINIMUM")


def units_short(draft: Draft) -> None:
    line = _add_short_line(draft, ["0.03", "0.03", "0.04", "0.08", "0.2", "0.33", "0.5", "1"])
    line.label_held("units", "UNITS_SHORT")


def unlisted(draft: Draft) -> None:
    line = draft.add_clean_line()
    draft.evaluation.equivalencies.remove(line.equivalency)
    line.label_insufficient("unlisted")


def no_grade(draft: Draft) -> None:
    line = draft.add_clean_line()
    line.grade = draft.rng.choice(["IP", "W", "NR", ""])
    line.label_insufficient("no-grade")


def contradicted(draft: Draft) -> None:
    line = draft.add_clean_line()
    line.recorded_grade = "F"
    line.label_insufficient("contradicted")


# Cases that the tables hold, and a note clears


def addendum(draft: Draft) -> None:
    line = _add_mismatched_line(draft)
    years_later = draft.rng.choice(IN_FORCE_YEARS)
    draft.note_articulation(line, line.requirement.target, years_later)
    line.label_clear("addendum", "notes")


def really_semester(draft: Draft) -> None:
    line = draft.add_clean_line()
    line.set_units(line.label["applied_units"], "semester")
    line.basis = "quarter"  # The packet prints the wrong basis, which makes the units too few.
    draft.note_basis(line, "semester")
    line.label_clear("really-semester", "notes")


def level_certified(draft: Draft) -> None:
    line = _add_low_level_line(draft)
    draft.note_level(line, "upper")
    line.label_clear("level-certified", "notes")


# Cases that the tables clear, and a note holds


def note_duplicate(draft: Draft) -> None:
    line = draft.add_clean_line()
    draft.note_prior_credit(line)
    line.label_held("note-duplicate", "DUPLICATE_CREDIT", "notes", cites=None)


def articulation_changed(draft: Draft) -> None:
    line = draft.add_clean_line()
    target = draft.other_target(line)
    years_later = draft.rng.choice(IN_FORCE_YEARS)
    draft.note_articulation(line, target, years_later)
    line.label_held("articulation-changed", "NO_ARTICULATION", "notes")


def really_quarter(draft: Draft) -> None:
    line = draft.add_clean_line()
    line.set_units(line.requirement.units - 1, "quarter")
    line.basis = "semester"  # The packet prints the wrong basis, which makes the units enough.
    draft.note_basis(line, "quarter")
    line.label_held("really-quarter", "UNITS_SHORT", "notes")


def level_lowered(draft: Draft) -> None:
    line = draft.add_clean_line("upper")
    draft.note_level(line, "lower")
    line.label_held("level-lowered", "LEVEL_TOO_LOW", "notes")


CASES = {
    "clean": Case(Draft.add_clean_line, CLEAR),
    "rounding": Case(rounding, CLEAR),
    "residency": Case(residency, HELD),
    "duplicate": Case(duplicate, HELD),
    "duplicate-pair": Case(duplicate_pair, HELD, lines=2),
    "no-articulation": Case(no_articulation, HELD),
    "level": Case(low_level, HELD),
    "grade": Case(low_grade, HELD),
    "units": Case(units_short, HELD),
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


def decoy(draft: Draft, line: DraftApplication, kind: str) -> None:
    """Adds a note that would change the line's decision, if it were a fact in force."""
    # The note's target is the required one if the course lacks that, and otherwise a wrong one.
    has_required_target = line.equivalency.target == line.requirement.target
    target = draft.other_target(line) if has_required_target else line.requirement.target

    if kind == "not-yet":
        draft.note_articulation(line, target, years_later=2)
    elif kind == "retracted":
        if draft.rng.random() < 0.5:
            memo = draft.note_articulation(line, target, years_later=-1)
        else:
            memo = draft.note_prior_credit(line)
        draft.memos.append(memo.retraction())
    else:
        slots = {"target": target, "basis": line.basis}
        draft.memos.append(Memo("decoy", wordings=[kind], slots=slots, lines=[line]))


def premise(draft: Draft, name: str, stops: bool) -> Memo:
    """Plants clean lines, and a note on a premise. If `stops`, the note stops the first line."""
    for _ in range(draft.rng.randint(2, 4)):
        draft.add_clean_line()
    if name in ("program", "institution"):
        return inbox.unusable(name, stops=stops)

    line = draft.lines[0]
    line.grade = "A"
    line.set_units(line.requirement.units, "semester")
    if name == "units":
        if stops:
            line.label["applied_units"] = line.units - 1
            line.label_held("corrected", "UNITS_SHORT", "notes")
        return inbox.correction(name, line.label["applied_units"], [line])

    # The other premises, "grade" and "in-progress", both correct the line's grade.
    minimum = line.requirement.grade
    if not stops:
        grade = minimum
    elif name == "in-progress":
        grade = "IP"
        line.label_insufficient("corrected", "notes")
    else:
        grade = GRADES[GRADES.index(minimum) + 1]
        line.label_held("corrected", "GRADE_BELOW_MINIMUM", "notes")
    return inbox.correction("grade", grade, [line])
