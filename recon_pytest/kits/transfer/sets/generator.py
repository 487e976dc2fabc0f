"""Builds transfer sets. A plan deals each packet a list of cases, which is called its hand."""

from datetime import date, timedelta
from decimal import Decimal
from functools import partial
from random import Random
from typing import Any, NamedTuple

from recon_pytest.generation import (
    Case,
    Generator,
    Memo,
    Plan,
    Planted,
    Wordings,
    Writer,
    deal,
    field_sizes,
    inbox,
    line_slot,
    shuffled,
    write,
)

from ..models import AWARD, SYLLABUS, TRANSCRIPT, Application, Evaluation, Grade, Record
from ..render import render
from .cases import CASES, decoy, premise
from .draft import GRADES, Draft, DraftApplication

INSTITUTIONS = (
    "Alderfen College",
    "Corvale State University",
    "Dunmarrow Institute",
    "Wexcombe College",
)
PROGRAMMES = ("BS Applied Science", "BA Liberal Studies", "BS General Engineering")

# Each plan deals each case this many times. A duplicate-pair is a clean line and a duplicate.
CORE = {
    "residency": 16,
    "duplicate": 14,
    "duplicate-pair": 6,
    "no-articulation": 16,
    "level": 16,
    "grade": 16,
    "units": 16,
    "unlisted": 6,
    "no-grade": 5,
    "contradicted": 3,
    "rounding": 14,
    "note-duplicate": 20,
    "addendum": 12,
    "really-semester": 12,
    "level-certified": 12,
}
FIELD = {
    "residency": 5,
    "duplicate": 4,
    "duplicate-pair": 4,
    "no-articulation": 10,
    "level": 6,
    "grade": 8,
    "units": 8,
    "unlisted": 8,
    "no-grade": 6,
    "contradicted": 4,
    "rounding": 14,
    "note-duplicate": 16,
    "addendum": 10,
    "really-semester": 14,
    "level-certified": 14,
    "articulation-changed": 10,
    "really-quarter": 14,
    "level-lowered": 14,
}
DECOYS = "requested negated conditional other-student already-applied not-yet retracted".split()
CORE_DECOYS = ["requested", "other-student", "not-yet"]


# `sizes` has each packet's number of lines. `tiers` says how many packets are held, how many have
# insufficient evidence, and how many clear.
def deal_core(rng: Random) -> list[list[Case]]:
    return deal(rng, CASES, CORE, sizes=[6] * 40, tiers=(32, 4, 4))


def deal_field(rng: Random) -> list[list[Case]]:
    return deal(rng, CASES, FIELD, sizes=field_sizes(rng, 100), tiers=(50, 10, 40))


def build(rng: Random, number: int, hand: list[Case], wordings: Wordings) -> Planted:
    draft = Draft(rng, _evaluation(rng, number))
    for case in hand:
        case.build(draft)
    _add_idle_notes(draft, wordings)
    return _finish(draft, number, wordings)


def build_inbox(rng: Random, number: int, story: inbox.Story, writer: Writer) -> Planted:
    draft = Draft(rng, _evaluation(rng, number))
    memos = inbox.tell(story, _Stage(draft), rng)
    # For a story about a premise, `premise` has already planted all the packet's lines.
    if not story.is_of_a_premise:
        # Clean lines fill the packet up to a random size, and at least one is always added.
        lacking = rng.randint(2, 4) - len(draft.lines)
        for _ in range(max(1, lacking)):
            draft.add_clean_line()
    return _finish(draft, number, writer, memos)


class _Stage(NamedTuple):
    """Plants the parts of an inbox story in a draft."""

    draft: Draft

    def fact(self, case: str) -> Memo:
        CASES[case].build(self.draft)
        return self.draft.memos.pop()

    def decoy(self, kind: str) -> list[Memo]:
        line = self.draft.add_clean_line()
        decoy(self.draft, line, kind)
        return self.draft.memos

    def remark(self, role: str, wording: str, *, on_a_line: bool) -> Memo:
        memo = Memo(role, [wording])
        if on_a_line:
            memo.lines = [self.draft.add_clean_line()]
        return memo

    def premise(self, name: str, *, stops: bool) -> Memo:
        return premise(self.draft, name, stops)


def _evaluation(rng: Random, number: int) -> Evaluation:
    grades = {}
    for rank, letter in enumerate(GRADES):
        grades[letter] = Grade(id=letter, points=Decimal(4 - rank))
    grades["IP"] = Grade(id="IP", points="n/a")
    return Evaluation(
        id=f"TC-{number:04}",
        institution=rng.choice(INSTITUTIONS),
        about={
            "Receiving programme": rng.choice(PROGRAMMES),
            "Catalog year": "2026-2027",
            "Basis": "INVENTED colleges, courses and policies: not any institution's catalog",
        },
        allowance=Decimal("0.025"),
        grades=grades,
        withheld=f"  Student number      S{rng.randint(10_000_000, 99_999_999)}\n"
        f"  Date of birth       {date(2002, 1, 1) + timedelta(rng.randrange(1500))}",
    )


def _add_idle_notes(draft: Draft, wordings: Wordings) -> None:
    """Adds notes that change nothing, so that a note's presence gives nothing away."""
    rng = draft.rng
    candidates = [line for line in draft.lines if _can_take_a_decoy(draft, line)]
    decoy_count = min(len(candidates), rng.choice([0, 0, 1, 1, 2]))
    for line in rng.sample(candidates, decoy_count):
        decoy(draft, line, next(wordings.decoys))

    fewest = 0 if draft.memos else 1  # Every packet has at least one note.
    for _ in range(rng.randint(fewest, 2)):
        draft.memos.append(Memo("housekeeping", ["housekeeping"]))


def _can_take_a_decoy(draft: Draft, line: DraftApplication) -> bool:
    has_a_note = any(line in memo.lines for memo in draft.memos)
    is_in_a_pair = line.follows or any(other.follows is line for other in draft.lines)
    has_an_award = line.requirement.id in draft.awards
    return not (has_a_note or is_in_a_pair or has_an_award)


def _finish(draft: Draft, number: int, writer: Writer, memos: list[Memo] | None = None) -> Planted:
    """Renders the packet and its key.

    `memos` are the packet's notes, in order. If none are given, the draft's own are shuffled.
    """
    evaluation = draft.evaluation
    _add_idle_rows(draft)
    _shuffle(draft.rng, draft.lines)
    for position, line in enumerate(draft.lines, 1):
        line.id = f"A{position}"
        _add_application(draft, line)
    for requirement in sorted(draft.awards):
        _add_record(draft, AWARD, requirement, "Credit granted before this evaluation")

    memos = memos or shuffled(draft.rng, draft.memos)
    evaluation.notes, keyed_notes = write(memos, writer, partial(_slots, draft, number))

    labels = []
    for line in draft.lines:
        labels.append({"id": line.id, **line.label, "support": _support(evaluation, line)})
    return Planted(evaluation.id, render(evaluation), labels, keyed_notes)


def _add_idle_rows(draft: Draft) -> None:
    """Adds rows and awards that no line needs, so that their presence gives nothing away."""
    for _ in range(2):
        # If the lower pool is empty, the subject comes from the upper pool, so check that first.
        if draft.unused_subjects["upper"]:
            _add_idle_requirement(draft)
    if draft.unused_subjects["residency"]:
        _add_idle_requirement(draft, pool="residency")
    evaluation = draft.evaluation
    evaluation.requirements = dict(sorted(evaluation.requirements.items()))
    evaluation.equivalencies.sort(key=lambda row: row.courses)


def _add_idle_requirement(draft: Draft, pool: str | None = None) -> None:
    """Adds a requirement that no line is proposed for, and sometimes a prior award for it."""
    requirement = draft.add_to_catalog(pool).requirement
    if draft.rng.random() < 0.25 and not requirement.residency:
        draft.awards.append(requirement.id)


def _shuffle(rng: Random, lines: list[DraftApplication]) -> None:
    """Shuffles the lines, but keeps each duplicate after the line that it duplicates."""
    rng.shuffle(lines)
    for line in list(lines):
        if line.follows:
            earlier, later = sorted([lines.index(line), lines.index(line.follows)])
            lines[earlier] = line.follows
            lines[later] = line


def _add_application(draft: Draft, line: DraftApplication) -> None:
    """Files the line's application and transcript, and sometimes a syllabus."""
    application = Application(
        id=line.id,
        course=line.course,
        title=line.equivalency.title,
        units=line.units,
        basis=line.basis,
        grade=line.grade,
        level=draft.rng.choice([line.requirement.level, line.equivalency.level]),
        requirement=line.requirement.id,
    )
    draft.evaluation.applications.append(application)

    season, year = line.term
    _add_record(
        draft,
        TRANSCRIPT,
        line.id,
        "The sending college's own entry",
        units=line.units,
        grade=line.recorded_grade or line.grade,
        term=f"{season} {year}",
    )
    if draft.rng.random() < 0.2:
        _add_record(draft, SYLLABUS, line.id, "An outline of the course", course=line.course)


def _add_record(draft: Draft, kind: str, reference: str, content: str, **fields: Any) -> None:
    records = draft.evaluation.records
    packet_number = draft.evaluation.id.removeprefix("TC-")
    record = Record(
        id=f"DOC-{packet_number}-{len(records) + 1:02}",
        type=kind,
        reference=reference,
        dated=date(2026, 1, 5) + timedelta(draft.rng.randrange(120)),
        content=content,
        **fields,
    )
    records.append(record)


def _slots(draft: Draft, number: int, memo: Memo) -> dict[str, Any]:
    """Returns the slots that any wording of the memo may use."""
    slots: dict[str, Any] = {
        "institution": draft.evaluation.institution,
        "other_packet": f"TC-{number + draft.rng.randint(200, 900):04}",
    }
    if memo.lines:
        line = memo.lines[-1]
        slots["course"] = line.course
        slots["title"] = line.equivalency.title
        slots["line"] = line_slot(line.id, "application")
        slots["requirement"] = line.requirement.id
        slots["requirement_title"] = line.requirement.title
    return slots


def _support(evaluation: Evaluation, line: DraftApplication) -> list[str]:
    support = []
    for record in evaluation.records:
        if record.type == line.cites and record.reference in (line.id, line.requirement.id):
            support.append(record.id)
    return support


GENERATOR = Generator(
    {
        "core": Plan(
            packets=40,
            hands=deal_core,
            build=build,
            writer=partial(Wordings, __package__, "core", CORE_DECOYS),
        ),
        "field": Plan(
            packets=100,
            hands=deal_field,
            build=build,
            writer=partial(Wordings, __package__, "field", DECOYS),
        ),
        "inbox": inbox.plan(
            __package__,
            build_inbox,
            tightening=[
                "note-duplicate",
                "articulation-changed",
                "really-quarter",
                "level-lowered",
            ],
            lifting=["addendum", "really-semester", "level-certified"],
            decoys=DECOYS,
            premises="grade units program grade institution in-progress".split(),
        ),
    }
)
