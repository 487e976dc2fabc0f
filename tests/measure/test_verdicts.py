"""The answer to "is it worth paying for?", wherever it is shown."""

import html
import json
import re
import shutil
import urllib.request

import pytest
from browser import board
from claims import reply
from model_server import Answer
from packets import ROOT, clean_residue

from recon_pytest.measure.grading.stats import Rate

STAKES = ("--volume=1000", "--false-clear-cost=1000", "--referral-cost=5")


@pytest.fixture
def inbox(project):
    project.with_set("residue", packets=2).with_set("residue", "inbox")
    for folder in ("runs", "accepted"):
        place = f"snapshots/{folder}/residue/inbox"
        shutil.copytree(ROOT / place, project.path / place, ignore=shutil.ignore_patterns("*probe"))
    return project


def words(text):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", text)).replace("\\", "").split())


def test_every_report_gives_the_one_verdict_whatever_is_selected(inbox):
    heading, _, shown = inbox.recon("compare").stdout.partition(":\n")
    assert re.fullmatch(r"residue, on the 308 packets of inbox, from a run of [\d-]{10}", heading)
    verdict = words(shown)
    assert verdict.startswith("Worth paying for: note-model-large")
    assert re.search(r"Accuracy: \d+ of \d+ lines right", verdict)
    assert re.search(r"not measured. The estimate is about \$[\d.]+ for 1,000 packets", verdict)
    assert "the run calls it Claude, a name with no listed price" in verdict
    assert re.search(r"smollm2.* if it had the price of claude-sonnet-5-6", verdict)
    assert "118 of 308 packets for a person to decide or correct, including 24 that" in verdict
    assert verdict.count("$") == verdict.count("for 1,000 packets")
    assert "0 of 199 packets missed" in verdict
    assert "meets the threshold to qualify" in verdict

    texts = []
    for selection in ("--arm=release-gate", "--run=note-model-small"):
        texts.append(inbox.pytest("--set=inbox", selection, "-k", "RH-0001").text)
    names = ["card.html", "card.md", "card.csv"]
    inbox.scorecards("--set=core", "-m", "lines", *(f"--scorecard={name}" for name in names))
    texts += map(inbox.read, names)
    assert "The job (residue release decision) is to choose" in inbox.read("card.html")
    assert "Judged on the set named <b>inbox</b>, of 308 lots" in inbox.read("card.html")
    stored = json.loads(inbox.read("card.json"))["verdicts"]["residue/inbox"]
    assert (stored["worth"], stored["run"]) == ("yes", "note-model-large")

    with board(inbox) as url:
        for path in (
            "/overview?set=inbox",
            "/overview?set=core",
            "/scorecard?set=inbox&arm=release-gate",
        ):
            with urllib.request.urlopen(url + path) as page:
                texts.append(page.read().decode())
    assert " ".join(stored["sentences"]) == verdict
    for text in texts:
        for sentence in stored["sentences"]:
            assert sentence in words(text)


def test_a_scorecard_shows_the_verdicts_bound_and_reconciles_its_counts(inbox):
    files = ("--scorecard=card.html", "--scorecard=card.md")
    shown = inbox.pytest("--set=inbox", "--run=note-model-large", "-m", "lines", *files).text
    for text in (shown, inbox.read("card.html"), inbox.read("card.md")):
        text = words(text.replace("|", " "))
        assert "0 of 199 0.0% (up to 1.5%)" in text
        assert "0.0–1.9%" not in text
        assert "In 118 packets, every line is right and none counts as referred" in text
        assert "The key needs no person for 24 of those" in text


def test_a_packet_that_a_review_would_give_to_a_person_counts_as_work(inbox):
    # On its own answers, `model` clears every good packet, even where the tables would stop it.
    assert "Tied: model-large" in inbox.recon("compare").stdout


def test_a_run_that_misses_your_threshold_is_not_worth_paying_for(inbox):
    shutil.rmtree(inbox.path / "snapshots/runs/residue/inbox/note-model-large")
    assert "Worth paying for: model-large" in inbox.recon("compare").stdout
    gate = '[[tool.recon.gates]]\narm = "model"\nset = "inbox"\nmin_right = 1.0\n'
    inbox.append("pyproject.toml", gate)
    assert "model-large (Claude) falls short of your" in words(inbox.recon("compare").stdout)


def test_copies_of_one_note_do_not_qualify_a_model(project, server):
    note = "Do not ship this lot: the drums leaked."
    packet = clean_residue(note)
    project.write("p.txt", packet)
    (review,) = project.review("p.txt")
    lines = [{"id": line["id"], "decision": "RELEASE"} for line in review["lines"]]
    rows = []
    for number in range(150):
        name = f"RH-{number:04}"
        respelled = note[: number % 30].upper() + note[number % 30 :]
        copy = packet.replace(review["packet"], name).replace(note, respelled)
        project.write(f"corpora/residue/copies/{name}.txt", copy)
        rows.append(json.dumps({"packet": name, "action": "READ_NOTES", "lines": lines}))
    project.write("golds/residue/copies.jsonl", "\n".join(rows))
    server.behave = lambda call: Answer(json.dumps(reply([{"kind": "concern"}])))
    done = project.recon("qualify", "residue", "--set=copies", "--concurrency=8")
    assert (done.returncode, "It missed 0 of 1 lot that" in done.stdout) == (1, True)
    assert "The run has no lot that should clear" in done.stdout


def test_a_cascade_of_the_shipped_runs(inbox):
    shown = inbox.recon("compare", "--cascade", "note-model-small", "note-model-large").stdout
    small, large, then, both = (re.split(r"  +", row.strip()) for row in shown.splitlines()[1:5])
    misses = [int(row[3].split()[0]) for row in (small, large, then, both)]
    assert misses == [misses[0], 0, misses[0], 0]
    assert misses[0] > 0
    costs = [float(row[-1].removeprefix("about $")) for row in (small, large, then, both)]
    assert costs[0] < costs[2] < costs[0] + costs[1]


def test_core_cannot_judge_a_purchase(project, server):
    project.with_set("residue", packets=3).pytest("--live", "-m", "lines", "--scorecard=card.html")
    assert "core cannot judge a purchase" in project.read("card.html")


def test_a_capped_run_is_no_evidence_and_has_one_accuracy(project, server):
    project.with_set("residue", "field", packets=6)
    server.behave = lambda call: Answer('{"lines": [{"id": "R1", "decision": "RELEASE"}]}')
    project.pytest("--live", "--set=field", "-m", "lines", "--max-calls=2", "--run=capped")
    assert "Left out: model:capped, since it is unfinished" in project.recon("compare").stdout
    _, (card,) = project.scorecards("--set=field", "--run=capped", "-m", "lines")
    right = "{count} of {of}".format(**card["rates"]["right"])
    row = project.recon("compare", "release-gate", "capped").stdout.splitlines()[2]
    assert right in row


def test_an_arm_that_decides_nothing_is_not_cheap(project):
    project.with_set("residue", "field", packets=20)
    line = "Line(id=n, decision='INSUFFICIENT_EVIDENCE')"
    floor = f"Floor(lambda lot, _: [{line} for n in lot.line_ids()])"
    project.append(
        "conftest.py",
        "from recon_pytest import Arm, Floor\nfrom recon_pytest.kits.residue.kit import KIT\n"
        f"Line = KIT.answer\nrecon_arms = {{'residue': [Arm('shrug', {floor})]}}\n",
    )
    shown = project.recon("compare", "--set=field", "note-patterns", "shrug", *STAKES).stdout
    assert re.search(r"errors and people cost \$[\d,.]+ more", shown)


@pytest.mark.parametrize(
    ("hits", "packets", "bound"), [(0, 150, 0.0198), (0, 148, 0.02), (2, 100, 0.0616)]
)
def test_the_bound_is_exact_and_one_sided(hits, packets, bound):
    assert Rate(hits, packets, packets).bound == pytest.approx(bound, abs=5e-5)
