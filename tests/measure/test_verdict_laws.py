"""The four laws of the verdict, on drawn jobs, keys and runs that are graded in memory."""

import json
from dataclasses import dataclass, replace
from decimal import Decimal
from pathlib import Path
from random import Random
from typing import Literal

from hypothesis import example, given, settings
from hypothesis import strategies as st
from pydantic import BaseModel

from recon_pytest import Answer, Kit
from recon_pytest.core.arms.answering import Question
from recon_pytest.core.arms.registry import MODEL
from recon_pytest.core.calls import Reply
from recon_pytest.core.layout.packets import parse
from recon_pytest.measure.grading.gates import Gate
from recon_pytest.measure.grading.outcomes import grade_review
from recon_pytest.measure.grading.scorecard import Scorecard
from recon_pytest.measure.grading.trials import Trial
from recon_pytest.measure.runs.spending import Cost
from recon_pytest.measure.sets.packet_set import PacketSet, key_of
from recon_pytest.measure.verdict.assessing import Candidate
from recon_pytest.measure.verdict.deciding import decide
from recon_pytest.measure.verdict.result import Worth

LAW = settings(max_examples=20, derandomize=True, deadline=None, database=None)
LABELS = ("OK", "LATE", "TORN")
UNUSABLE = "no reply"


class Line(Answer):
    decision: Literal[*LABELS]


class Parcel(BaseModel):
    state: str


KITS = {
    "decisions": Kit(name="a", prompt="", answer=Line, checks=["state"], clear="OK"),
    "classes": Kit(name="b", prompt="", answer=Line, checks=["state"]),
    "fields": Kit(name="c", prompt="", extracts=Parcel),
}


@dataclass(frozen=True)
class Run:
    name: str
    answers: tuple[str, ...]
    """One for each document."""
    cost: int = 1
    group: int | None = None
    """Runs of one group repeat each other."""


@dataclass(frozen=True)
class Job:
    kind: str
    key: tuple[str, ...]
    runs: tuple[Run, ...]
    min_right: float = 0.3
    copies: tuple[int, ...] = ()
    """The documents that stand in the set again, with the same answers."""

    def candidates(self):
        kit = KITS[self.kind]
        documents = dict(enumerate([*range(len(self.key)), *self.copies]))
        packets = PacketSet(Path("nowhere"), kit, "drawn")
        packets.paths = dict.fromkeys(map(str, documents))
        packets.keys = {}
        for name, document in documents.items():
            stated = {"value" if kit.extracts else "decision": self.key[document]}
            row = {"packet": str(name), "lines": [{"id": "state", **stated}]}
            packets.keys[str(name)] = key_of(kit, row)

        candidates = []
        for run in self.runs:
            outcomes = []
            for name, document in documents.items():
                packet = parse(kit, f"Parcel number {document}", str(name))
                reply = reply_of(kit, run.answers[document])
                review = Question(kit, MODEL, packet, reply=reply).review()
                key = packets.keys[packet.id]
                outcomes.append(grade_review(kit, packet, review, key, "state", kit.graders))
            card = Scorecard(Trial(packets, MODEL, run.name), outcomes)
            repeats = {other.name for other in self.runs if run.group and other.group == run.group}
            cost = Cost(Decimal(run.cost) / 1000)
            candidates.append(Candidate(run.name, card, cost, repeats=frozenset(repeats)))
        return packets, candidates

    def verdict(self):
        return decide(*self.candidates(), [Gate(arm="model", min_right=self.min_right)])

    def with_first_run(self, **changes):
        return replace(self, runs=(replace(self.runs[0], **changes), *self.runs[1:]))


def reply_of(kit, answer):
    stated = {"state": answer} if kit.extracts else {"lines": [{"id": "state", "decision": answer}]}
    return Reply(stop="complete", text="Pardon?" if answer == UNUSABLE else json.dumps(stated))


@st.composite
def jobs(draw):
    """Sizes and error rates fall on both sides of each threshold, so every verdict is reached."""
    random = Random(draw(st.integers(0, 1000)))
    weights = draw(st.sampled_from([(1, 3, 3), (1, 30, 1), (2, 2, 2)]))
    key = tuple(random.choices(LABELS, weights, k=draw(st.sampled_from([190, 12, 2]))))
    runs = []
    for name in "xyz"[: draw(st.integers(1, 3))]:
        error_rate = draw(st.sampled_from([0, 0.01, 0.2, 0.9]))
        slips = draw(st.sampled_from([LABELS[1:], LABELS, (UNUSABLE,)]))
        answers = [random.choice(slips) if random.random() < error_rate else a for a in key]
        runs.append(Run(name, tuple(answers), draw(st.integers(1, 300)), draw(st.integers(0, 1))))
    kind = draw(st.sampled_from(list(KITS)))
    return Job(kind, key, tuple(runs), draw(st.sampled_from([0.3, 0.9])))


KEY = LABELS * 80
PERFECT = Job("decisions", KEY, (Run("x", KEY),))
TWO_PERFECT = replace(PERFECT, runs=(Run("x", KEY, cost=1), Run("y", KEY, cost=2)))


def test_the_laws_are_not_met_by_always_saying_no():
    for kind in KITS:
        assert replace(PERFECT, kind=kind).verdict().worth is Worth.YES


@LAW
@given(jobs(), st.lists(st.sampled_from([*LABELS, UNUSABLE]), min_size=1, max_size=4))
@example(PERFECT, ["LATE"])
@example(replace(PERFECT, kind="classes", min_right=0.2), ["LATE"])
@example(replace(PERFECT, key=("LATE",) * 220 + ("OK",) * 20), ["LATE"] * 99 + ["TORN"])
def test_an_arm_that_ignores_its_packet_is_never_worth_paying_for(job, repertoire):
    answers = tuple(Random(0).choices(repertoire, k=len(job.key)))
    assert replace(job, runs=(Run("blind", answers),)).verdict().worth is not Worth.YES


@LAW
@given(jobs(), st.integers(1, 3), st.integers(1, 150))
@example(Job("decisions", ("OK", "LATE"), (Run("x", ("OK", "LATE")),)), 1, 150)
def test_copying_documents_tightens_no_bound(job, step, times):
    copied = replace(job, copies=(tuple(range(0, len(job.key), step)) * times)[:300])
    (packets, before), (with_copies, after) = job.candidates(), copied.candidates()
    gates = [Gate(arm="model", min_right=job.min_right)]
    assert decide(with_copies, after, gates).worth <= decide(packets, before, gates).worth
    for old, new in zip(before, after, strict=True):
        for rate in ("wrong_clears", "errors", "for_a_person"):
            assert getattr(new.card, rate).bound >= getattr(old.card, rate).bound
        assert list(gates[0].shortfalls(new.card)) or not list(gates[0].shortfalls(old.card))


@LAW
@given(jobs(), st.integers(1, 20), st.sampled_from([*LABELS, UNUSABLE]))
@example(
    replace(PERFECT, runs=(Run("x", ("OK", "OK", *KEY[2:]), 1, 1), Run("y", KEY, 1, 1))),
    3,
    UNUSABLE,
)
def test_making_an_answer_wrong_never_improves_the_verdict(job, step, slip):
    answers = list(job.runs[0].answers)
    for place in range(0, len(answers), step):
        if answers[place] == job.key[place]:
            answers[place] = slip
    assert job.with_first_run(answers=tuple(answers)).verdict().worth <= job.verdict().worth


@LAW
@given(jobs(), st.integers(2, 300))
@example(TWO_PERFECT, 300)
def test_making_a_run_dearer_never_improves_the_verdict(job, factor):
    dearer = job.with_first_run(cost=job.runs[0].cost * factor)
    before, after = job.verdict(), dearer.verdict()
    assert after.worth == before.worth
    assert after.cost.a_packet >= before.cost.a_packet
    assert after.run != "x" or before.run == "x"
    # Of runs that give the very same answers, only the cheapest is ever recommended.
    chosen = next(run for run in dearer.runs if run.name == after.run)
    twins = [run for run in dearer.runs if run.answers == chosen.answers and not run.group]
    assert all(chosen.cost <= twin.cost for twin in twins)


@LAW
@given(jobs(), st.randoms(use_true_random=False))
@example(replace(PERFECT, runs=(Run("x", KEY), Run("y", KEY))), Random(1))
def test_the_order_of_runs_changes_nothing(job, random):
    """test_verdicts.py shows that selecting arms changes nothing either."""
    packets, candidates = job.candidates()
    gates = [Gate(arm="model", min_right=job.min_right)]
    verdict = decide(packets, candidates, gates)
    for order in (candidates[::-1], random.sample(candidates, len(candidates))):
        assert decide(packets, order, gates) == verdict
