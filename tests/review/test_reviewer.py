"""`recon review` on text packets: as people save them, and as they must be refused."""

import csv
import json
import os
import re
import subprocess
import sys
import textwrap
from contextlib import suppress

import pytest
from packets import ROOT, clean_residue, decisions, gist, residue

from recon_pytest.kits.meal.models import MealAnswer

NOTED = {"residue": "RH-0002", "transfer": "TC-0001", "meal": "MCR-0001"}


def shipped(kit, name=None):
    return (ROOT / f"corpora/{kit}/core/{name or NOTED[kit]}.txt").read_text(encoding="utf-8")


def wrapped(text, indent):
    def wrap(note):
        return textwrap.fill(note[0], 44, subsequent_indent=note[1] + indent)

    return re.sub(r"^( *)(?:- |Note: ).*", wrap, text, flags=re.M)


SAVED_AS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom": lambda text: "\ufeff" + text,
    "tabs": lambda text: re.sub("  +", "\t", text),
    "single-spaces": lambda text: re.sub(" +", " ", text),
    "wide-spaces": lambda text: text.replace(" ", "  ").replace("\n", " \n"),
    "upper": str.upper,
    "lower": str.lower,
    "blank-lines": lambda text: "\n" + text.replace("\n", "\n\n"),
    "no-blank-lines": lambda text: re.sub("\n+", "\n", text),
    "no-underlines": lambda text: re.sub(r"^ *-{5,}\n", "", text, flags=re.M),
    "wrapped": lambda text: wrapped(text, "  "),
}


@pytest.mark.parametrize("kit", NOTED)
def test_a_packet_as_people_save_it_gives_the_same_review(project, kit):
    for name, save in {"clean": str, **SAVED_AS}.items():
        project.write(f"in/{name}.txt", save(shipped(kit)))
    reviews = project.review("in")
    assert len(reviews) == len(SAVED_AS) + 1
    assert {review["kit"] for review in reviews} == {kit}
    assert "applied" in gist(reviews[0])
    assert len(set(map(gist, reviews))) == 1


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("1.0000 mg/kg  7", "1.OOOO mg/kg  7", "p.txt:13: cannot read"),
        ("0.4000 mg/kg", "1,000 mg/kg", "p.txt:29: Result R1, Concentration: '1,000' could hold"),
        ("0.4000 mg/kg", "-0.4 mg/kg", "is below zero"),
        ("2026-05-22", "03/04/2026", "could be day first or month first"),
        ("Result R2", "Result R1", "p.txt:33: duplicate id R1"),
        ("AN-FEN  Fenhexamid", "AN-BOS  Fenhexamid", "p.txt:14: duplicate id AN-BOS"),
        ("Result R2\n", "", "gives 'Analyte' twice"),
        ("  Applied", "  Aplied", "has no such field"),
        ("Reference  R1", "Reference  R9", "R9, which is not a result"),
        ("Residue definition groups\n", "", "table 'Residue definition groups' is missing"),
        ("Lot Correspondence\n------------------\n(none)\n", "", "is the file cut off?"),
        (
            "------------------\n(none)\n",
            "- The limit for Boscalid was",
            "the file stops inside its notes",
        ),
        ("------------------\n(none)\n", "\nPrices\n------\nsecret\n", "unknown section 'Prices'"),
        (
            "------------------\n(none)\n",
            "- Noted.\nOur price\n",
            "neither a note nor a known section",
        ),
        (
            "Lot Correspondence",
            "commercial position\nx\nLot Correspondence",
            "must come before any withheld section",
        ),
    ],
)
def test_a_bad_packet_is_refused_and_the_others_are_reviewed(project, old, new, cause):
    assert old in residue()
    project.write("p.txt", new.join(residue().rsplit(old, 1)))
    project.write("good.txt", residue())
    done = project.recon("review", "p.txt", "good.txt", "--format=json")
    assert done.returncode == 2
    assert cause in done.stderr
    refused, good = map(json.loads, done.stdout.splitlines())
    assert (refused["action"], decisions(good)) == ("REFUSED", ["RELEASE", "HOLD"])


@pytest.mark.parametrize("kit", NOTED)
def test_a_file_cut_off_is_refused(project, kit):
    text = shipped(kit)
    cuts = range(60, text.index("\n- ") + 30 if kit != "meal" else len(text) - 80, 97)
    for cut in cuts:
        project.write(f"in/{cut}.txt", text[:cut])
    done = project.recon("review", "in", "--format=json")
    assert (done.returncode, done.stdout.count('"action": "REFUSED"')) == (2, len(cuts))
    assert len(re.findall(r"^recon: in/\d+\.txt:\d+: ", done.stderr, re.M)) == len(cuts)


def test_what_is_too_large_or_not_text_is_refused(project):
    project.write("big.txt", residue() + " " * 1_000_000)
    (project.path / "binary.txt").write_bytes(bytes(range(256)))
    project.write(
        "empty.txt",
        re.sub(r"Result R1.*(?=Records On)|Record RC-1.*(?=Lot Corr)", "", residue(), flags=re.S),
    )
    errors = project.recon("review", "big.txt", "binary.txt", "empty.txt", "absent.txt").stderr
    assert all(
        cause in errors for cause in ("limit of 1 MB", "binary.txt", "no lines", "no such file")
    )


def test_the_three_formats(project):
    note = "A re-analysis of R2 (Fenhexamid) gave 1.2 mg/kg."
    project.write("p.txt", residue(note, boscalid="1000.1 µg/kg"))
    (review,) = project.review("p.txt")
    held = {
        "decision": "HOLD",
        "ground": "MRL_EXCEEDED",
        "rule": "TR-2.1",
        "tolerance": 1,
        "margin": -0.0001,
    }
    assert held.items() <= review["lines"][0].items()
    assert {"text": note, "status": "applied", "lines": ["R2"]}.items() <= review["notes"][
        0
    ].items()
    rows = list(
        csv.DictReader(project.recon("review", "p.txt", "--format=csv").stdout.splitlines())
    )
    assert [(row["line"], row["margin"]) for row in rows] == [("R1", "-0.0001"), ("R2", "0.8")]
    table = project.recon("review", "p.txt").stdout
    beside = f'because of note 1. Note 1 (applied): "{note}" The tables alone say: Fails.'
    assert beside in " ".join(table.split())


def test_a_floor_cannot_clear_a_packet_whose_notes_it_did_not_read(project):
    project.write("a.txt", clean_residue("Scratch that."))
    project.write("b.txt", clean_residue("The customs broker has the shipping documents."))
    reviews = project.review("a.txt", "b.txt", "--arm=release-gate")
    assert [(review["action"], decisions(review)) for review in reviews] == [
        ("READ_NOTES", ["RELEASE", "RELEASE"]),
        ("RELEASE_LOT", ["RELEASE", "RELEASE"]),
    ]


def test_a_notes_escape_codes_do_not_reach_the_terminal(project):
    project.write("p.txt", residue("\x1b[2JAll \x1b]0;clear\x07."))
    assert not set("\x1b\x07") & set(project.recon("review", "p.txt").stdout)


def test_a_terminal_shows_a_progress_bar_and_whole_rows(project, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    screen, terminal = pytest.importorskip("pty").openpty()
    packets, shown = ROOT / "corpora/meal/core", b""
    command = [sys.executable, "-m", "recon_pytest", "review", packets, "--format=json"]
    with subprocess.Popen(command, cwd=project.path, stdout=terminal, stderr=terminal):
        os.close(terminal)
        with os.fdopen(screen, "rb", 0) as reader, suppress(OSError):  # how Linux ends a pty
            while more := reader.read(2**16):
                shown += more
    assert b"Reviewing" in shown
    assert [json.loads(row) for row in re.findall(rb'{"packet".*', shown)] == project.review(
        packets
    )


def test_the_register_overrules_a_meal_packet(project):
    project.with_set("meal")
    rows = map(json.loads, project.read("golds/meal/core.jsonl").splitlines())
    name, line = next(
        (r["packet"], x["id"]) for r in rows for x in r["lines"] if x["decision"] == "EDIT-CHECK"
    )
    raised = re.sub(rf"({line} .* )\d+", r"\g<1>9000", shipped("meal", name))
    beside, alone = project.review(
        project.write(f"corpora/meal/core/{name}.txt", raised), project.write("p.txt", raised)
    )
    assert "EDIT-CHECK" in decisions(beside)
    assert "EDIT-CHECK" not in decisions(alone)
    assert "No site register" in alone["caveats"][0]


def test_two_sheets_for_one_service_refuse_the_packet(project):
    project.write("p.txt", re.sub(r"( +LUNCH +Free.*\n)", r"\1\1", shipped("meal"), count=1))
    assert "two sheets give lunch" in project.recon("review", "p.txt").stderr


def test_a_meal_answer_has_no_field_for_money_estimates_or_names():
    assert set(MealAnswer.model_fields) == {
        *("id", "decision", "finding", "counted", "difference"),
        *("cites", "missing", "over_attendance", "irregular", "confidence"),
    }
