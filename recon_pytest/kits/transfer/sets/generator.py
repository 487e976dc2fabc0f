"""Builds transfer sets: the plans, and a packet around each hand of cases."""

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
from .cases import CASES, GRADES, Draft, DraftApplication, decoy, premise

INSTITUTIONS = (
    "Alderfen College",
    "Corvale State University",
    "Dunmarrow Institute",
    "Wexcombe College",
)
PROGRAMMES = ("BS Applied Science", "BA Liberal Studies", "BS General Engineering")

# How many times each case is dealt. A duplicate-pair is one clean line and one duplicate.
CORE = {
    **{
        "residency": 16,
        "duplicate": 14,
        "duplicate-pair": 6,
        "no-articulation": 16,
        "level": 16,
        "grade": 16,
        "units": 16,
    },
    **{"unlisted": 6, "no-grade": 5, "contradicted": 3, "rounding": 14},
    **{"note-duplicate": 20, "addendum": 12, "really-semester": 12, "level-certified": 12},
}
FIELD = {
    **{
        "residency": 5,
        "duplicate": 4,
        "duplicate-pair": 4,
        "no-articulation": 10,
        "level": 6,
        "grade": 8,
        "units": 8,
    },
    **{"unlisted": 8, "no-grade": 6, "contradicted": 4, "rounding": 14},
    **{"note-duplicate": 16, "addendum": 10, "really-semester": 14, "level-certified": 14},
    **{"articulation-changed": 10, "really-quarter": 14, "level-lowered": 14},
}


def _evaluation(rng: Random, number: int) -> Evaluation:
    scale = [Grade(id=grade, points=Decimal(4 - n)) for n, grade in enumerate(GRADES)]
    return Evaluation(
        id=f"TC-{number:04}",
        institution=rng.choice(INSTITUTIONS),
        about={
            "Receiving programme": rng.choice(PROGRAMMES),
            "Catalog year": "2026-2027",
            "Basis": "INVENTED colleges, courses and policies: not any institution's catalog",
        },
        allowance=Decimal("0.025"),
        grades={grade.id: grade for grade in (*scale, Grade(id="IP", points="n/a"))},
        withheld=f"  Student number      S{rng.randint(10_000_000, 99_999_999)}\n"
        f"  Date of birth       {date(2002, 1, 1) + timedelta(rng.randrange(1500))}",
    )


def _add_idle_rows(draft: Draft) -> None:
    """Rows and awards that no application needs, so that their presence gives nothing away."""
    for pool in (None, None, "residency"):
        if draft.pools[pool or "upper"]:
            need = draft.idle(pool).need
            if draft.rng.random() < 0.25 and not need.residency:
                draft.awards.append(need.id)
    evaluation = draft.evaluation
    evaluation.requirements = dict(sorted(evaluation.requirements.items()))
    evaluation.equivalencies.sort(key=lambda row: row.courses)


def _add_idle_notes(draft: Draft, wordings: Wordings) -> None:
    rng = draft.rng
    taken = [line for memo in draft.memos for line in memo.lines]
    taken += [each for line in draft.lines if line.follows for each in (line, line.follows)]
    free = [line for line in draft.lines if line not in taken and line.need.id not in draft.awards]
    for line in rng.sample(free, min(len(free), rng.choice([0, 0, 1, 1, 2]))):
        decoy(draft, line, next(wordings.decoys))
    for _ in range(rng.randint(0 if draft.memos else 1, 2)):
        draft.memos.append(Memo("housekeeping", ["housekeeping"]))


def _shuffle(rng: Random, lines: list[DraftApplication]) -> None:
    rng.shuffle(lines)
    for line in [line for line in lines if line.follows]:
        assert line.follows
        early, late = sorted((lines.index(line), lines.index(line.follows)))
        lines[early], lines[late] = line.follows, line


def _record(draft: Draft, kind: str, reference: str, content: str, **fields: Any) -> None:
    records = draft.evaluation.records
    name = f"DOC-{draft.evaluation.id[3:]}-{len(records) + 1:02}"
    dated = date(2026, 1, 5) + timedelta(draft.rng.randrange(120))
    records.append(
        Record(id=name, type=kind, reference=reference, dated=dated, content=content, **fields)
    )


def _file(draft: Draft, line: DraftApplication) -> None:
    draft.evaluation.applications.append(
        Application(
            id=line.id,
            course=line.course,
            title=line.row.title,
            units=line.units,
            basis=line.basis,
            grade=line.grade,
            level=draft.rng.choice([line.need.level, line.row.level]),
            requirement=line.need.id,
        )
    )
    grade, term = line.recorded_grade or line.grade, "{} {}".format(*line.term)
    _record(
        draft,
        TRANSCRIPT,
        line.id,
        "The sending college's own entry",
        units=line.units,
        grade=grade,
        term=term,
    )
    if draft.rng.random() < 0.2:
        _record(draft, SYLLABUS, line.id, "An outline of the course", course=line.course)


def build(rng: Random, number: int, hand: list[Case], wordings: Wordings) -> Planted:
    draft = Draft(rng, _evaluation(rng, number))
    for case in hand:
        case.build(draft)
    _add_idle_notes(draft, wordings)
    return _finish(draft, number, wordings)


class _Stage(NamedTuple):
    draft: Draft

    def fact(self, case: str) -> Memo:
        CASES[case].build(self.draft)
        return self.draft.memos.pop()

    def decoy(self, kind: str) -> list[Memo]:
        decoy(self.draft, self.draft.line(), kind)
        return self.draft.memos

    def remark(self, role: str, wording: str, *, on_a_line: bool) -> Memo:
        return Memo(role, [wording], lines=[self.draft.line()] if on_a_line else [])

    def premise(self, name: str, *, stops: bool) -> Memo:
        return premise(self.draft, name, stops)


def build_inbox(rng: Random, number: int, story: inbox.Story, writer: Writer) -> Planted:
    draft = Draft(rng, _evaluation(rng, number))
    memos = inbox.tell(story, _Stage(draft), rng)
    for _ in range(0 if story.is_of_a_premise else max(1, rng.randint(2, 4) - len(draft.lines))):
        draft.line()
    return _finish(draft, number, writer, memos)


def _finish(
    draft: Draft, number: int, writer: Writer, in_order: list[Memo] | None = None
) -> Planted:
    evaluation, rng = draft.evaluation, draft.rng
    _add_idle_rows(draft)
    _shuffle(rng, draft.lines)
    for position, line in enumerate(draft.lines, 1):
        line.id = f"A{position}"
        _file(draft, line)
    for requirement in sorted(draft.awards):
        _record(draft, AWARD, requirement, "Credit granted before this evaluation")

    def slots(memo: Memo) -> dict[str, Any]:
        common: dict[str, Any] = {
            "institution": evaluation.institution,
            "other_packet": f"TC-{number + rng.randint(200, 900):04}",
        }
        for line in memo.lines:
            common |= {
                "course": line.course,
                "title": line.row.title,
                "line": line_slot(line.id, "application"),
                "requirement": line.need.id,
                "requirement_title": line.need.title,
            }
        return common

    def support(line: DraftApplication) -> list[str]:
        return [
            r.id
            for r in evaluation.records
            if r.type == line.cites and r.reference in (line.id, line.need.id)
        ]

    evaluation.notes, notes = write(in_order or shuffled(rng, draft.memos), writer, slots)
    labels = [{"id": line.id, **line.label, "support": support(line)} for line in draft.lines]
    return Planted(evaluation.id, render(evaluation), labels, notes)


DECOYS = "requested negated conditional other-student already-applied not-yet retracted".split()
GENERATOR = Generator(
    {
        "core": Plan(
            40,
            lambda rng: deal(rng, CASES, CORE, [6] * 40, tiers=(32, 4, 4)),
            build,
            partial(Wordings, __package__, "core", ["requested", "other-student", "not-yet"]),
        ),
        "field": Plan(
            100,
            lambda rng: deal(rng, CASES, FIELD, field_sizes(rng, 100), tiers=(50, 10, 40)),
            build,
            partial(Wordings, __package__, "field", DECOYS),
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
