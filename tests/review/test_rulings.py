"""People's rulings, and what binds them to a packet."""

import hashlib
import json
import shutil
from importlib.metadata import version

import pytest
from claims import reply, rerun
from model_server import Answer
from packets import CLEAN, GRANT, ROOT, actions, clean_residue, decisions, residue

HEADER = "lot,commodity,sampled,analyte,result,limit,note\n"
BOSCALID = "7,Pears,2025-09-14,Boscalid,1.2,1.5,Rerun came out at 3.4 so use that.\n"
CAPTAN = "7,Pears,2025-09-14,Captan,0.5,5,\n"


@pytest.mark.parametrize(
    ("packet", "ruling", "amendment", "action"),
    [
        (residue(GRANT), "confirm", "", "RELEASE_LOT"),
        (residue(GRANT), "Dismiss", "", "HOLD_LOT"),
        (clean_residue("=Odd one, that."), "dismiss", "", "RELEASE_LOT"),
        (residue("fenhex redo: 1.1"), "restate", "reanalysis result=R2 value=1.1", "RELEASE_LOT"),
        (
            clean_residue("bos cut"),
            "restate",
            "tolerance analyte=boscalid limit=100ppb",
            "HOLD_LOT",
        ),
        (clean_residue("Smells."), "restate", "concern", "READ_NOTES"),
    ],
    ids=["confirm", "dismiss-a-grant", "dismiss", "restate", "restate-by-name", "concern"],
)
def test_a_ruling_holds_while_the_note_is_unchanged(project, packet, ruling, amendment, action):
    project.write("p.txt", packet)
    assert project.recon("notes", "p.txt").returncode == 0
    project.rule(by="QA", ruling=ruling, amendment=amendment, reason="Seen", date="2026-06-01")
    assert "Added 0 notes" in project.recon("notes", "p.txt").stdout
    (review,) = project.review("p.txt")
    signed = [review["notes"][0][name] for name in ("ruled_by", "ruled_on", "ruled_because")]
    assert (review["action"], signed) == (action, ["QA", "2026-06-01", "Seen"])
    project.write("p.txt", packet.rstrip() + " Or so they say.\n")
    assert project.review("p.txt")[0]["notes"][0]["status"] == "unread"


@pytest.mark.parametrize(
    ("ruling", "amendment", "by", "cause"),
    [
        ("restate", "reanalysis result=R2 value=0.34", "QA", "the note says 3.4"),
        ("restate", "reanalysis result=Captan value=3.4", "QA", "has no 'Captan'"),
        ("restate", "reanalysis result=R1 value=3.4", "QA", "the note names Fenhexamid"),
        ("dismiss", "reanalysis result=R2 value=3.4", "QA", "a dismissal applies no amendment"),
        ("confirm", "reanalysis result=R2 value=3.4", "QA", "confirm applies only read_as"),
        ("restate", "waive", "QA", "unknown amendment 'waive'"),
        ("dismiss", "", "", "column 'by': it is empty"),
        ("confirm", "", "QA", "nothing to confirm"),
        ("fine", "", "QA", "is not one of"),
    ],
)
def test_a_bad_ruling_refuses_its_packet(project, ruling, amendment, by, cause):
    project.write("p.txt", residue("Fenhexamid is really 3.4 ppm."))
    project.recon("notes", "p.txt")
    project.rule(ruling=ruling, amendment=amendment, by=by)
    done = project.recon("review", "p.txt")
    assert (done.returncode, cause in done.stderr) == (2, True)


def test_sorting_a_sheet_leaves_a_ruling_on_the_same_analyte(project):
    project.write("lot/results.csv", HEADER + BOSCALID + CAPTAN)
    project.recon("notes", "lot")
    project.rule(ruling="restate", amendment="reanalysis result=R1 value=3.4", by="QA")
    project.write("lot/results.csv", HEADER + CAPTAN + BOSCALID.replace("1.2", "1.20"))
    (review,) = project.review("lot")
    assert (decisions(review), review["notes"][0]["ruled_by"]) == (["RELEASE", "HOLD"], "QA")


def test_a_ruling_lapses_with_its_packet_and_is_offered_again(project):
    project.write("lot/results.csv", HEADER + BOSCALID + CAPTAN)
    project.recon("notes", "lot")
    project.rule(ruling="dismiss", by="QA", reason="Another lot's")
    project.write("lot/results.csv", (HEADER + BOSCALID + CAPTAN).replace("2025", "2026"))
    for _ in range(2):
        (review,) = project.review("lot")
        assert review["action"] == "READ_NOTES"
        assert "before its files changed" in review["notes"][0]["reason"]
        project.recon("notes", "lot")
    assert project.read("rulings.csv").count(";dismiss;") == 2
    assert "1 ruling to confirm" in project.recon("confirm", "lot").stdout
    assert actions(project.review("lot")) == ["READ_NOTES"]
    project.recon("confirm", "lot", "--by=Lead")
    (review,) = project.review("lot")
    assert (review["action"], review["notes"][0]["ruled_by"]) == ("RELEASE_LOT", "Lead")


def test_a_standing_dismissal_covers_that_text_in_every_packet(project):
    project.write("a.txt", clean_residue("Sent from the weighbridge."))
    project.recon("notes", "a.txt")
    project.rule(ruling="dismiss always", by="QA")
    for name, note in {"b": "Sent from the weighbridge.", "c": "Sent from the bridge."}.items():
        project.write(f"{name}.txt", clean_residue(note).replace("RH-9001", name))
    assert actions(project.review("b.txt", "c.txt")) == ["RELEASE_LOT", "READ_NOTES"]


def test_a_models_reading_is_offered_and_a_ruled_note_is_not_sent(project, server):
    project.write("p.txt", residue("Fenhex redo: 1.1 ppm", "Driver is Pat."))
    claims = reply([rerun("1.1 ppm", 1.1, "ppm", "R2")], [{"kind": "housekeeping"}])
    server.behave = lambda call: Answer(json.dumps(claims))
    project.review("p.txt", "--live")
    project.recon("notes", "p.txt")
    assert "reanalysis result=Fenhexamid value=1.1" in project.read("rulings.csv")
    project.edit("rulings.csv", "set aside,,,", "set aside,dismiss,,QA")
    project.review("p.txt", "--live")
    assert len(server.calls) == 1  # the kept reply still answers
    project.review("p.txt", "--live", "--no-keep")
    assert ["Pat" in call.prompt for call in server.calls] == [True, False]
    project.rule(ruling="confirm", by="QA")
    assert actions(project.review("p.txt", "--live", "--no-keep")) == ["RELEASE_LOT"]
    assert len(server.calls) == 2


@pytest.fixture
def format_1(project):
    """A project with a run, its accepted misses, a bundle and rulings, as format 1 has them."""
    shutil.copytree(ROOT / "tests/format1", project.path, dirs_exist_ok=True)
    return project.with_set("residue")


def test_a_ruling_of_format_1_is_shown_and_counts_once_confirmed(format_1):
    stored = format_1.read("rulings.csv").splitlines()[1]
    review = format_1.review("bundle")[2]
    assert review["action"] == "READ_NOTES"
    assert "Quality lead (restate reanalysis result=R1 value=3.4)" in review["notes"][0]["reason"]
    done = format_1.recon("confirm", "bundle", "--by=Auditor")
    assert "reanalysis result=Boscalid value=3.4" in done.stdout
    assert format_1.review("bundle")[2]["action"] == "HOLD_LOT"
    assert stored in format_1.read("rulings.csv")


def test_a_run_of_format_1_is_graded_as_history(format_1):
    _, (card,) = format_1.scorecards("--run=note-model-1.7b", "-m", "lines", "--tb=no")
    assert (card["lines"], "unparseable" in card["rates"]) == (270, False)
    assert card["by_channel"]["notes"]["count"] > 40
    assert "the prompt changed" in format_1.pytest("--arm=note-model", "-m", "lines").text
    assert (
        format_1.pytest("--run=note-model-1.7b", "--snapshot-update", "-m", "not labels").ret == 0
    )
    assert "45 complete" in format_1.recon("cost", "note-model-1.7b").stdout


def test_the_record_has_all_that_an_auditor_needs(project):
    results = CLEAN + "L-3,Pears,2026-03-04,Captan,high,3\n"
    project.write("bundle/results.csv", "Export\n" + results)
    project.write("bundle/notes.csv", "lot,note,From\nL-1,Bins smelled of diesel.,Intake\n")
    project.write("bundle/recon.toml", 'ignore = ["From"]')
    project.recon("notes", "bundle")
    project.rule(ruling="dismiss", by="QA", reason="A forklift outside", date="2026-09-18")
    for name in ("record.json", "record.html"):
        assert project.recon("review", "bundle", f"--record={name}").returncode == 2
        digest = hashlib.sha256(f"Export\n{results}".encode()).hexdigest()
        wanted = [digest, "A forklift outside", "Bins smelled"]
        is_html = name.endswith(".html")
        wanted += ["18 September 2026", "Not checked"] if is_html else ["2026-09-18", "REFUSED"]
        wanted += [
            "column From of notes.csv",
            "results.csv row 3",
            "rulings.csv",
            version("recon-pytest"),
        ]
        assert [text for text in wanted if text not in project.read(name)] == []
