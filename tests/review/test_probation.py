"""A qualified model must also earn trust on the user's own notes, and no check can be skipped."""

import json
import re
import shutil
from random import Random

import pytest
from claims import reply, rerun
from desks import (
    HOLD,
    READ,
    RELEASE,
    ROUTINE,
    SIGNED,
    Board,
    export,
    forms,
    lot,
    reviewed_by_the_model,
    use_a_model_that_calls_every_note_routine,
    use_plan,
)
from model_server import Answer
from packets import ROOT

from recon_pytest.core.answers import Signature
from recon_pytest.core.calls import Configuration
from recon_pytest.review.guards import Trust
from recon_pytest.review.probation import SamplingPlan, tag_of
from recon_pytest.review.qualifying import Qualification

BY = ("--by=QA", "--reason=Asked")
EARLIER_RELEASE = ROOT / "tests/review/e96db99"


def as_routine(call):
    notes = re.findall(r"^Note (\d+)", call.prompt, re.M)
    return Answer(json.dumps({"notes": [{"note": int(n), "claims": ROUTINE} for n in notes]}))


@pytest.fixture
def qualified(server, monkeypatch):
    """A model that calls every note routine. The first test qualifies one in earnest."""
    monkeypatch.setattr(Qualification, "trust", lambda *_: Trust(True, "a test"))
    server.behave = as_routine
    return server


def truck(number, *more, **details):
    return lot(f"L-{number}", f"Truck {number} is at gate nine.", *more, **details)


def day(project, *lots):
    project.write("bundle/results.csv", export(*lots))
    return [review["action"] for review in project.review("bundle", "--kit=residue", "--live")]


def check(project, ruling="confirm", only="", folder="bundle"):
    """Answers the readings that are offered, or only those that match a pattern."""
    project.recon("notes", folder, "--arm=note-model")
    rows = project.read("rulings.csv").splitlines()
    for number, row in enumerate(rows):
        if re.search(only, row):
            rows[number] = re.sub(r",,,,(?=20)", f",{ruling},,QA,", row)
    project.write("rulings.csv", "\n".join(rows) + "\n")


def trust(project):
    return project.recon("trust", "residue").stdout


def earn_trust(project, share):
    use_plan(project, run=2, share=share)
    assert day(project, truck(1), truck(2)) == [READ] * 2
    check(project)
    assert "is spot-checked: 2 agreements" in trust(project)


def draw(project, *lots):
    """Has these lots drawn for spot checks, and no later one."""
    use_plan(project, run=2, share=1)
    assert set(day(project, *lots)) == {READ}
    use_plan(project, run=2, share=0)


def test_probation_is_served_and_starts_again_at_a_miss(project, server):
    project.with_set("residue", "inbox")
    assert project.recon("qualify", "residue", "--concurrency=16").returncode == 0
    server.behave = as_routine
    assert "at most 1.8%" in trust(project)
    earn_trust(project, share=0)
    assert project.pytest("--set=inbox", "--collect-only", "-q").ret == 0
    assert day(project, truck(13)) == [RELEASE]
    assert project.review("bundle", "--live")[0]["cleared_by"] == "model"
    draw(project, truck(14))
    check(project, "hold")
    assert day(project, truck(13), truck(14), truck(15)) == [READ, HOLD, READ]
    assert "is on probation: 0 agreements" in trust(project)


def test_readings_that_are_left_for_a_supervisor_stay_stopped(project, qualified):
    lots = [truck(number) for number in range(100, 172)]
    assert day(project, *lots) == [READ] * 72
    check(project, only=r"^L-1[0-5]")
    assert day(project, *lots) == [RELEASE] * 60 + [READ] * 12
    later = [truck(number) for number in range(200, 204)]
    use_plan(project, run=60, share=0)
    assert day(project, *later) == [READ] * 4  # any of the 12 could be a miss
    day(project, *lots)
    check(project)
    assert day(project, *later) == [RELEASE] * 4


def test_a_drawn_lot_stays_drawn_whatever_happens_to_its_export(project, qualified):
    earn_trust(project, share=0)
    draw(project, truck(3))
    assert day(project, truck(3, "The driver was early.")) == [READ]
    assert day(project, truck(3, markets=["UK", "US"], result=2)) == [READ] * 2
    assert day(project, lot("L-3")) == [READ]
    project.write("templates.toml", '[residue]\nhousekeeping = ["Truck {number} is at gate nine."]')
    project.write("bundle/results.csv", export(truck(3)))
    assert project.review("bundle")[0]["action"] == READ


def test_another_checkout_makes_the_same_draws(project, qualified):
    earn_trust(project, share=0.5)
    shared = project.read("probation.jsonl")
    draws = []
    for _ in range(2):
        shutil.rmtree(project.path / ".recon")
        project.write("probation.jsonl", shared)
        day(project, *map(truck, range(10, 26)))
        draws.append([review["check"] for review in project.review("bundle", "--live")])
    assert draws[0] == draws[1]


def test_a_merge_of_two_logs_keeps_the_other_branchs_miss(project, qualified):
    earn_trust(project, share=0)
    base = project.read("probation.jsonl")
    day(project, truck(3))
    project.recon("hold", "L-3", *BY)
    project.write("probation.jsonl", project.read("probation.jsonl") + base)
    project.write("rulings.csv", "")
    (project.path / ".recon/holds.jsonl").unlink()
    assert day(project, truck(4)) == [READ]


def test_dismissing_a_models_fact_is_a_miss(project, qualified):
    earn_trust(project, share=0)
    qualified.behave = lambda call: Answer(json.dumps(reply([rerun("2 mg/kg", 2)])))
    draw(project, lot("L-3", "The rerun of another lot gave 2 mg/kg."))
    check(project, "dismiss")
    assert "is on probation: 0 agreements in a row. 3 checked, 1 missed" in trust(project)


def test_a_packet_is_checked_only_when_all_its_notes_are_answered(project, qualified):
    earn_trust(project, share=0)
    two_notes = truck(3, "The driver was early.")
    draw(project, two_notes)
    check(project, only="Truck 3")
    assert day(project, two_notes) == [READ]
    assert "2 checked" in trust(project)
    check(project)
    assert day(project, two_notes) == [RELEASE]
    assert "3 checked" in trust(project)


def test_a_hold_on_a_lot_that_was_offered_earlier_is_a_miss_from_then_on(project, qualified):
    use_plan(project, run=2, share=0)
    day(project, *map(truck, range(1, 5)))
    check(project, only="^L-[234]")
    assert day(project, truck(5)) == [RELEASE]
    project.append("rulings.csv", "L-1,,,,hold,,QA\n")
    assert day(project, *map(truck, range(10, 30))) == [READ] * 20


def test_a_check_that_is_never_made_costs_as_much_as_a_miss(project, qualified):
    earn_trust(project, share=0)
    draw(project, truck(3))
    assert day(project, truck(4), truck(5)) == [READ] * 2
    assert "waits until a person has checked L-3" in str(project.review("bundle", "--live"))
    assert "Added 0 notes" in project.recon("notes", "bundle", "--arm=note-model").stdout
    project.recon("notes", "bundle")
    check(project)
    assert day(project, truck(3), truck(6)) == [READ, RELEASE]


def test_a_miss_lists_exactly_the_packets_that_cleared_unchecked(project, qualified):
    earn_trust(project, share=0)
    day(project, truck(3))
    draw(project, truck(4))
    check(project)  # a good check, so L-3 is not in doubt
    assert day(project, *map(truck, range(10, 38)), lot("L-50")) == [RELEASE] * 29
    assert day(project, truck(51, result=9)) == [HOLD]
    draw(project, truck(52))
    assert day(project, truck(53)) == [READ]
    project.recon("hold", "L-52", *BY)
    names = ", ".join(f"L-{number}" for number in range(10, 38))
    listed = f"Cleared unchecked since the last good check: {names}"
    assert f"{listed} It has cleared" in " ".join(trust(project).split())
    pages = Board()
    assert f"{listed}</p>" in pages.page(pages.upload(export(lot("L-60"))), "/standing")


def test_one_key_agrees_on_the_board(project, monkeypatch):
    use_a_model_that_calls_every_note_routine(monkeypatch)
    use_plan(project, run=1, share=0)
    pages = Board()
    pages.client.cookies.set("recon-person", "QA")
    review = pages.upload(export(truck(1)))
    assert "Drawn for a check" in pages.page(review)
    pages.post("rule", forms(pages.page(review, "/packet", n=1), "rule")[0])
    assert pages.actions(pages.upload(export(truck(2)))) == {"L-2": RELEASE}


def simulate(project, rng, days, lots_a_day, good_days, miss_rate, delay_of):
    """Gives the share of lots that went out wrong, and the share that went out unchecked.

    The model misses nothing on its first `good_days`, so that it earns trust to lose.
    `delay_of` says after how many days a person answers a stopped lot, or None for never.
    """
    waiting, is_wrong, due = [], {}, {}
    wrong = unchecked = 0
    for today in range(days):
        for number in range(today * lots_a_day, (today + 1) * lots_a_day):
            is_wrong[number] = today >= good_days and rng.random() < miss_rate
            delay = delay_of(is_wrong[number])
            due[number] = days if delay is None else today + delay
            waiting.append(number)
        project.write("bundle/results.csv", export(*map(truck, waiting)))
        reviewer, reviews = reviewed_by_the_model(project.path / "bundle")
        rows, still_waiting = [], []
        for source, inquiry, review in reviews:
            number = int(review.packet[2:])
            if review.action == RELEASE:
                unchecked += 1
                wrong += is_wrong[number]
            elif due[number] == days:
                pass  # no one ever looks at it, and it never ships
            elif due[number] > today or (review.check == "deferred" and due[number] == today):
                still_waiting.append(number)  # a deferred lot gets a day to clear by itself
            else:
                answer = ("restate", "concern") if is_wrong[number] else ("confirm", "set aside")
                (on_note,) = reviewer.note_rulings(source, inquiry)
                rows.append(on_note.ruling(*answer, Signature(**SIGNED)))
        reviewer.desk.add(rows)
        waiting = still_waiting
    return wrong / len(is_wrong), unchecked / len(is_wrong)


def habits(rng):
    return {
        "late": lambda is_wrong: rng.choice([0, 0, 1, 3]),
        "some-never": lambda is_wrong: None if rng.random() < 0.1 else rng.choice([0, 1]),
        "the-hard-ones-never": lambda is_wrong: None if is_wrong else 0,
    }


@pytest.mark.parametrize("habit", habits(None))
def test_whole_reviews_stay_within_the_bound_when_checks_are_late_or_never_made(
    project, monkeypatch, habit
):
    use_a_model_that_calls_every_note_routine(monkeypatch)
    use_plan(project, run=5, share=0.4)
    project.write(".recon/draws", "seeded")
    rng = Random(7)
    wrong, unchecked = simulate(project, rng, 16, 15, 5, 0.5, habits(rng)[habit])
    assert wrong <= SamplingPlan(run=5, share=0.4).bound()
    assert unchecked > 0


def test_earlier_rulings_count_if_the_model_reads_them_blind(project, qualified):
    use_plan(project, run=2, share=0)
    project.write("bundle/results.csv", export(truck(11), truck(12)))
    project.recon("notes", "bundle")
    project.rule(ruling="dismiss", by="QA")
    for _ in range(2):
        shown = project.recon("trust", "residue", "bundle", "--live").stdout
        assert "is spot-checked: 2 agreements in a row. 2 checked" in shown
    assert day(project, truck(11), truck(13)) == [RELEASE] * 2


def test_all_that_was_decided_with_e96db99_is_still_in_force(project, qualified):
    """That release wrote the files, with the tests' own server for a model."""
    use_plan(project, run=3, share=0.4)
    day(project, truck(99))
    todays_tag = re.search(r'"model":"(.*?)"', project.read("probation.jsonl"))[1]
    (project.path / "probation.jsonl").unlink()
    shutil.copytree(EARLIER_RELEASE, project.path, dirs_exist_ok=True)
    shutil.copytree(project.path / "private", project.path / ".recon", dirs_exist_ok=True)
    project.write(".gitignore", "rulings.csv\n")
    # A tag covers the server's address, and the test server has another port today.
    bought = json.loads(project.read("reply.json"))
    tag_then = tag_of("residue", Configuration(**bought["configuration"]), bought["model"])
    assert tag_then in project.read("rulings.csv")
    project.write("rulings.csv", project.read("rulings.csv").replace(tag_then, todays_tag))

    def actions():
        reviews = project.review("ruled", "checked", "later", "--live")
        return {review["packet"]: review["action"] for review in reviews}

    then = json.loads(project.read("actions.json"))
    behind_a_check = dict.fromkeys(["L-25", "L-26", "L-27", "L-28"], READ)
    assert actions() == then | behind_a_check
    assert "probation.jsonl" in project.read(".gitignore")
    check(project, only="^L-24", folder="later")
    assert actions() == then | {"L-24": RELEASE}
    assert day(project, lot("M-1"), lot("R-1")) == [HOLD, READ]

    pages = Board()
    (review,) = (path.name for path in (project.path / "private/reviews").iterdir())
    project.write("templates.toml", '[residue]\nhousekeeping = ["Pallets were restacked."]\n')
    assert pages.actions(review) == {"H-1": HOLD, "S-2": READ, "S-1": RELEASE}
    assert ">Needs a person</span></h1>" in pages.page(review, "/packet", n=2)
    assert ">Hold</span></h1>" in pages.page(review, "/packet", n=3)
    record = project.read(f"private/reviews/{review}/signed/record.json")
    assert pages.page(review, "/download", format=".json") == record
