"""Any mix of what people do, on the board and around it, keeps three promises."""

import csv
import io
import os
import shutil

import pytest
from desks import (
    HOLD,
    RELEASE,
    SIGNED,
    Board,
    export,
    forms,
    lot,
    reviewed_by_the_model,
    use_a_model_that_calls_every_note_routine,
    use_plan,
)
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from recon_pytest.board.queue import Queue
from recon_pytest.kits.residue.tables import LotTables
from recon_pytest.measure.workspace import Workspace
from recon_pytest.review.probation_log import ProbationLog
from recon_pytest.review.stored_reviews import StoredReview

LOTS = ["007", "L-2"]
LOT = st.sampled_from(LOTS)
CHOICES = ["hold", "dismiss", "dismiss always", "confirm", "restate"]
SEEDED = settings(
    max_examples=4,
    stateful_step_count=20,
    derandomize=True,
    database=None,
    deadline=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)


def whole(packet):
    return packet.partition(" to ")[0]


class Office(RuleBasedStateMachine):
    def __init__(self, project, pages):
        super().__init__()
        self.project, self.pages = project, pages
        os.chdir(project.path)
        shutil.rmtree(".recon", ignore_errors=True)
        for name in ("rulings.csv", "probation.jsonl"):
            (project.path / name).unlink(missing_ok=True)
        project.write(".recon/draws", "seeded")
        project.write("bundle/rulings.csv", "packet,note,ruling,by\n")
        self.holds = dict.fromkeys(LOTS, 0)
        self.drawn, self.answered, self.signed, self.tabs = set(), set(), {}, []
        self.lots = {name: lot(name, f"Truck {name} came.", markets=["EU", "UK"]) for name in LOTS}
        self.upload()
        self.open_a_tab(1)

    def upload(self):
        results = export(*self.lots.values())
        self.project.write("bundle/results.csv", results)
        self.review = self.pages.upload(results)

    @rule(name=LOT, notes=st.integers(0, 2), markets=st.integers(1, 2), result=st.integers(1, 2))
    def load_a_changed_export(self, name, notes, markets, result):
        texts = [f"Truck {name} came.", "It rained."][:notes]
        self.lots[name] = lot(name, *texts, markets=["EU", "UK"][:markets], result=result)
        self.upload()

    @rule(number=st.integers(1, 4))
    def open_a_tab(self, number):
        self.tabs += forms(self.pages.page(self.review, "/packet", n=number), "rule")

    @rule(age=st.integers(1, 4), choice=st.sampled_from(CHOICES), also=st.lists(LOT, max_size=1))
    def rule_in_a_tab(self, age, choice, also):
        """A tab may be stale, and a ruling on a note that has one already is a correction."""
        form = self.tabs[-age:][0] | SIGNED
        also = also if choice == "hold" else []
        if self.pages.post("rule", form, ruling=choice, also=also, fact="concern").is_error:
            return
        if choice == "hold":
            for packet in {form["packet"], *also}:
                self.holds[whole(packet)] += 1
        else:
            for name in LOTS if choice == "dismiss always" else [whole(form["packet"])]:
                self.answered.add((name, form["text"]))

    @rule(name=LOT, market=st.sampled_from(["", " to UK"]))
    def hold_by_command(self, name, market):
        self.project.recon("hold", name + market, "--by=QA", "--reason=Glass")
        self.holds[name] += 1

    @rule(name=LOT)
    def lift_by_command(self, name):
        self.project.recon("lift", name, "--by=QA", "--reason=It was ice")
        self.holds[name] = 0

    def sheet(self):
        if not (self.project.path / "rulings.csv").exists():
            return []
        text = self.project.read("rulings.csv").lstrip("\ufeff")
        return list(csv.DictReader(io.StringIO(text)))

    @rule(age=st.integers(1, 3))
    def withdraw_without_a_reason(self, age):
        for row in self.sheet()[-age:][:1]:
            self.project.recon("withdraw", row["id"], "--by=QA")

    @rule(seed=st.randoms(), lost=st.integers(0, 1))
    def sort_and_save_in_a_spreadsheet(self, seed, lost):
        """It drops leading zeros, and a stale copy lacks the latest row."""
        if rows := self.sheet():
            writer = csv.DictWriter(out := io.StringIO(), rows[0])
            writer.writeheader()
            for row in seed.sample(rows[: len(rows) - lost], len(rows) - lost):
                writer.writerow(row | {"packet": row["packet"].lstrip("0")})
            self.project.write("rulings.csv", out.getvalue())

    @rule(folder=st.sampled_from([".", "bundle"]))
    def change_folder(self, folder):
        os.chdir(self.project.path / folder)

    def shown(self, review):
        return self.pages.actions(review), self.pages.page(review, "/packet", n=1)

    @rule()
    def sign(self):
        actions = self.pages.actions(self.review)
        self.pages.sign(self.review)
        self.signed = {self.review: (actions, self.shown(self.review)[1])}
        self.upload()

    @invariant()
    def no_packet_clears_while_it_is_held_or_its_check_is_open(self):
        _, reviews = reviewed_by_the_model(self.project.path / "bundle")
        actions = [(review.packet, review.action) for _, _, review in reviews]
        for packet, action in [*actions, *self.pages.actions(self.review).items()]:
            unanswered = {name for name, _ in self.drawn - self.answered}
            assert action == HOLD or not self.holds[whole(packet)], "a held packet got through"
            assert action != RELEASE or whole(packet) not in unanswered, "a check was skipped"
        for _, _, review in reviews:
            assert not review.refusal
            if review.check in ("on-probation", "spot-check"):
                read = [note.text for note in review.notes if note.read_by == "model"]
                self.drawn.update((whole(review.packet), text) for text in read)

    @invariant()
    def a_signed_review_never_changes(self):
        for review, shown in self.signed.items():
            assert self.shown(review) == shown, "a signed review changed"


@pytest.fixture
def open_an_office(project, monkeypatch):
    use_a_model_that_calls_every_note_routine(monkeypatch)
    use_plan(project, run=1, share=0.3)
    pages = Board()
    return lambda: Office(project, pages)


def test_holds_checks_and_signatures_survive_any_mix_of_steps(open_an_office):
    run_state_machine_as_test(open_an_office, settings=SEEDED)


def rows_of_today(review):
    """Works a signed queue out again, as if it had never been stored."""
    workspace = Workspace.here()
    return Queue(workspace, review).refreshed(workspace, review).rows


@pytest.mark.parametrize(
    ("owner", "name", "fault", "message"),
    [
        (LotTables, "whole_id", str, "a held packet got through"),
        (ProbationLog, "drawn_notes", lambda *_: [], "a check was skipped"),
        (StoredReview, "signed_rows", rows_of_today, "a signed review changed"),
    ],
    ids=["a-hold-is-on-one-market", "a-draw-is-forgotten", "a-signed-review-is-worked-out-again"],
)
def test_the_invariants_catch_a_fault(open_an_office, monkeypatch, owner, name, fault, message):
    """The steps are given, since a search for them takes some hundreds."""
    office = open_an_office()

    def work():
        office.no_packet_clears_while_it_is_held_or_its_check_is_open()
        office.sign()
        office.hold_by_command("007", " to UK")
        office.load_a_changed_export("L-2", notes=0, markets=1, result=1)
        office.no_packet_clears_while_it_is_held_or_its_check_is_open()
        office.a_signed_review_never_changes()

    monkeypatch.setattr(owner, name, fault)
    with pytest.raises(AssertionError, match=message):
        work()
