"""A hold stands until a named person lifts it, and a signed review never changes."""

import json
import re

import pytest
from browser import board, drop
from desks import HOLD, READ, RELEASE, SIGNED, Board, export, forms, lot
from packets import clean_residue
from playwright.sync_api import expect

GLASS = "Glass was seen."
BY = ("--by=QA", "--reason=Asked")
SHEET = "packet,note,ruling,amendment,by,reason\n"
RERUN = "reanalysis result=Captan value=9"


def decided(project, *lots, options=()):
    reviews = project.review_bundle({"results.csv": export(*lots)}, "--kit=residue", *options)
    return {review["packet"]: review["action"] for review in reviews}


def rule(project, *lots, **cells):
    project.write("bundle/results.csv", export(*lots))
    project.recon("notes", "bundle")
    project.rule(**SIGNED, **cells)


def test_a_hold_covers_every_market_until_a_person_lifts_it_with_a_reason(project):
    rule(project, lot("M-1", GLASS, markets=["EU", "UK"]), ruling="hold")
    assert decided(project, lot("M-1"), lot("M-10")) == {"M-1": HOLD, "M-10": RELEASE}
    assert set(decided(project, lot("m 01", markets=["US", "JP"])).values()) == {HOLD}
    row = re.search(r"r[0-9a-f]{10}", project.read("rulings.csv"))[0]
    for attempt in (
        ("withdraw", row, "--by=QA"),
        ("lift", "M-1", "--by=QA", "--reason= "),
        ("lift", "M-1", "M-2", *BY),
    ):
        assert project.recon(*attempt).returncode == 2
    assert project.recon("withdraw", row, *BY).returncode == 0
    assert decided(project, lot("M-1")) == {"M-1": HOLD}  # the other market's hold is left
    assert "M-1 to UK" in project.recon("lift", "M-1", *BY).stdout
    assert decided(project, lot("M-1"), options=["--record=record.json"]) == {"M-1": RELEASE}
    recorded = json.loads(project.read("record.json"))["rulings"]
    assert [(row["ruling"], row["by"]) for row in recorded] == [("hold", "QA"), ("lift", "QA")] * 2


def test_a_hold_is_in_force_from_any_folder_and_with_any_sheet(project, monkeypatch):
    project.recon("hold", "L-1", *BY)
    project.write("bundle/results.csv", export(lot("L-1"), lot("L-2")))
    project.write("bundle/rulings.csv", SHEET + "L-2,,hold,,QA,Asked\n")
    other = project.write("other/results.csv", export(lot("L-1"), lot("L-2")))
    monkeypatch.chdir(project.path / "bundle")
    assert [review["action"] for review in project.review(".")] == [HOLD, HOLD]
    monkeypatch.chdir(project.path)
    empty = project.write("empty.csv", SHEET)
    listed = project.recon("review", other, f"--rulings={empty}", "--format=actions").stdout
    assert listed.count("HOLD_LOT,QA held it: Asked.,QA") == 2


@pytest.mark.parametrize("edited", ["", SHEET + f"L-1,{GLASS},dismiss,,QA,Asked\n"])
def test_a_hold_outlives_its_row(project, edited):
    project.recon("hold", "L-1", *BY)
    project.write("rulings.csv", edited)  # as a colleague's stale spreadsheet would save it
    assert decided(project, lot("L-1", GLASS)) == {"L-1": HOLD}


def test_holds_and_lifts_travel_with_the_sheet(project):
    project.recon("hold", "L-1", "L-2", *BY)
    project.recon("lift", "L-2", *BY)
    (project.path / ".recon/holds.jsonl").unlink()
    assert decided(project, lot("L-1"), lot("L-2")) == {"L-1": HOLD, "L-2": RELEASE}


@pytest.mark.parametrize("by", ["QA", ""])
def test_a_typed_hold_needs_no_note_and_can_be_typed_again(project, by):
    typed = f"L-1,,Hold,,{by},glass found\n"
    project.write("rulings.csv", SHEET + typed + typed.replace("L-1", "L-2"))
    assert decided(project, lot("L-1")) == {"L-1": HOLD}
    project.recon("lift", "L-1", *BY)
    assert decided(project, lot("L-1"), lot("L-2")) == {"L-1": RELEASE, "L-2": HOLD}
    project.append("rulings.csv", typed)
    assert decided(project, lot("L-1")) == {"L-1": HOLD}


def test_any_packet_can_be_held(project):
    project.write("p.txt", clean_residue())
    project.recon("hold", "p", "L-1", *BY)
    assert project.review("p.txt")[0]["action"] == HOLD
    (refused,) = project.review_bundle({"results.csv": export(lot("L-1", result="high"))})
    assert (refused["action"], refused["held_because"]) == ("REFUSED", ["QA held it: Asked"])


@pytest.mark.parametrize(
    ("row", "cause", "refused"),
    [
        ("L-1,,held,,QA,Glass", "column 'ruling': 'held' is not one of", ["L-1"]),
        ("L-1,,,,QA,Glass", "column 'ruling': it is empty", ["L-1"]),
        ("L-1,,dismiss,,QA,Fine", "column 'note': it is empty", ["L-1"]),
        ("L-1,,lift,,QA,Fine", "column 'replaces': it is empty", ["L-1"]),
        (",,hold,,QA,Glass", "column 'packet': it is empty", ["L-1", "L-2"]),
        ("*,,hold,,QA,Glass", "only a dismissal can stand for every packet", ["L-1", "L-2"]),
        ("L-9,,hodl,,QA,Glass", "'hodl' is not one of", []),
    ],
)
def test_a_row_that_cannot_be_used_is_an_error_that_names_it(project, row, cause, refused):
    project.write("rulings.csv", f"{SHEET}Week 38\n{row}\n")
    actions = decided(project, lot("L-1"), lot("L-2"))
    assert [name for name, action in actions.items() if action == "REFUSED"] == refused
    done = project.recon("review", "bundle")
    assert done.returncode == 2
    assert re.search(f"rulings.csv:3: row 3, .*{cause}", done.stderr)


def test_a_restated_fact_outlives_its_note_and_its_market(project):
    rule(project, lot("L-1", "The rerun gave 9."), ruling="restate", amendment=RERUN)
    assert decided(project, lot("L-1")) == {"L-1": HOLD}
    assert set(decided(project, lot("L-1", markets=["EU", "UK"])).values()) == {READ}
    assert decided(project, lot("L-1", result=2)) == {"L-1": READ}
    project.recon("confirm", "bundle", "--by=QA")
    assert decided(project, lot("L-1", result=2)) == {"L-1": HOLD}
    pages = Board()
    review = pages.upload(export(lot("L-1", result=2)))
    form = forms(pages.page(review, "/packet", n=1), "rule")[0]
    pages.post("rule", form | SIGNED, ruling="dismiss")
    assert decided(project, lot("L-1", result=2)) == {"L-1": RELEASE}


def test_a_fact_without_its_note_lets_no_packet_through(project):
    passing = "reanalysis result=Captan value=1; reanalysis result=Boscalid value=1"
    rule(project, lot("L-1", "Both reruns gave 1.", result=5), ruling="restate", amendment=passing)
    assert decided(project, lot("L-1", "Both reruns gave 1.", result=5)) == {"L-1": RELEASE}
    assert decided(project, lot("L-1", result=5)) == {"L-1": HOLD}


def test_a_fact_on_one_months_sheet_does_not_stop_the_next_month(project):
    def month(number, note):
        claims = "school,month,meal,category,claimed,days,enrollment\n"
        claims += f"Oak,2026-{number},lunch,free,90,1,200\n"
        counts = "school,date,meal,free,reduced,paid,note\n"
        counts += f"Oak,2026-{number}-14,lunch,90,0,0,{note}\n"
        (review,) = project.review_bundle({"claims.csv": claims, "counts.csv": counts})
        assert not review["refusal"]
        return [note["text"] for note in review["notes"] + review["leftovers"]]

    month("09", "Odd day.")
    project.recon("notes", "bundle")
    project.rule(ruling="restate", amendment="concern", **SIGNED)
    assert (month("09", ""), month("10", "")) == (["Odd day."], [])


def test_a_hold_on_one_lot_leaves_a_standing_dismissal_to_the_others(project):
    pages = Board()
    review = pages.upload(export(lot("L-1", "Repacked."), lot("L-2", "Repacked.")))
    for ruling in ("dismiss always", "hold"):
        form = forms(pages.page(review, "/packet", n=1), "rule")[0]
        pages.post("rule", form | SIGNED, ruling=ruling)
    assert pages.actions(review) == {"L-1": HOLD, "L-2": RELEASE}


@pytest.mark.parametrize("ruling", ["confirm", "dismiss", "dismiss always"])
def test_no_ruling_on_its_note_ends_a_hold(project, ruling):
    pages = Board()
    review = pages.upload(export(lot("L-1", GLASS)))
    pages.post("rule", forms(pages.page(review, "/packet", n=1), "rule")[0] | SIGNED, ruling="hold")
    page = pages.page(review, "/packet", n=1)
    assert "That reading is right" not in page
    form = forms(page, "rule")[0] | SIGNED
    assert pages.post("rule", form, ruling=ruling, read_as="set aside").status_code == 200
    assert pages.actions(review) == {"L-1": HOLD}


def test_a_hold_on_several_lots_reaches_all_and_is_undone_for_all(project):
    pages = Board()
    names = [f"L-{number}" for number in range(1, 6)]
    review = pages.upload(export(*(lot(name, GLASS) for name in names)))
    mine = forms(pages.page(review, "/packet", n=1), "rule")[0]
    theirs = forms(pages.page(review, "/packet", n=3), "rule")[0]
    pages.post("rule", theirs | SIGNED, ruling="dismiss")
    saved = pages.post("rule", mine | SIGNED, ruling="hold", all="\r\n".join(names[1:])).text
    assert pages.actions(review) == dict.fromkeys(names, HOLD)
    (undo,) = forms(saved, "withdraw")
    assert pages.post("withdraw", undo, by="QA").status_code == 400
    pages.post("withdraw", undo | SIGNED)
    assert pages.actions(review) == dict.fromkeys(names, READ) | {"L-3": RELEASE}


def test_a_dismissal_of_several_says_which_it_skipped_and_is_undone_for_all(project):
    pages = Board()
    review = pages.upload(export(lot("L-1", GLASS), lot("L-2", GLASS), lot("L-3", "Wet.")))
    form = forms(pages.page(review, "/packet", n=1), "rule")[0] | SIGNED
    saved = pages.post("rule", form, ruling="dismiss", also=["L-2", "L-3"], next=1).text
    assert "were skipped: L-3" in saved
    assert pages.actions(review) == {"L-1": RELEASE, "L-2": RELEASE, "L-3": READ}
    listed = project.recon("rulings").stdout
    assert "covers 2: L-1, L-2" in listed
    project.recon("withdraw", listed.split()[0], "--by=QA")
    assert set(pages.actions(review).values()) == {READ}


def test_a_lot_with_no_note_is_held_on_the_board_and_lifted_from_another_review(project, page):
    with board(project) as url:
        drop(page, url, [project.write("bundle/results.csv", export(lot("L-1")))])
        page.get_by_role("link", name="L-1").click()
        page.get_by_text("Hold this lot").click()
        page.get_by_label("Held by").fill("QA")
        page.get_by_label("Why").fill("Glass found")
        page.get_by_role("button", name="Hold it").click()
        expect(page.get_by_role("heading", level=1)).to_contain_text("Hold")

        drop(page, url, [project.write("other/results.csv", export(lot("L-2")))])
        page.get_by_role("link", name="Holds and decisions that apply to other reviews").click()
        expect(page.get_by_text("in force in every review")).to_be_visible()
        expect(page.get_by_role("button", name="Withdraw")).to_have_count(0)
        assert decided(project, lot("L-1")) == {"L-1": HOLD}
        page.get_by_text("Lift this hold").click()
        page.get_by_label("Why").fill("It was ice")
        page.get_by_role("button", name="Lift it").click()
        expect(page.get_by_text("No lot is held")).to_be_visible()
    assert decided(project, lot("L-1")) == {"L-1": RELEASE}


def test_a_signed_review_is_served_as_it_was_signed(project):
    pages = Board()
    results = export(lot("L-1", "Pallets were restacked."), lot("L-2"))
    review = pages.upload(results)
    stale = forms(pages.page(review, "/packet", n=1), "rule")[0] | SIGNED
    (delete,) = forms(pages.page(review), "delete")
    pages.sign(review)

    def shown():
        return [pages.page(review, "/packet", n=1), pages.page(review, "/packet", n=2)]

    signed = shown()
    project.write("templates.toml", '[residue]\nhousekeeping = ["Pallets were restacked."]\n')
    project.recon("hold", "L-2", *BY)
    assert pages.actions(pages.upload(results)) == {"L-1": RELEASE, "L-2": HOLD}
    assert pages.actions(review) == {"L-1": READ, "L-2": RELEASE}
    assert shown() == signed
    assert ">Needs a person</span></h1>" in signed[0]
    assert signed[0].index("Signed by QA") < signed[0].index("<h1")
    assert "<form" not in signed[0]
    assert "cannot change" in pages.page(review, "/map")
    assert pages.post("rule", stale, ruling="dismiss").status_code == 400
    assert pages.post("delete", delete).status_code == 400
    assert "This review is signed" in pages.page(review)
    assert pages.post("delete", delete, signed="yes").status_code == 200


def test_a_review_says_who_or_what_cleared_each_packet(project):
    project.write("templates.toml", '[residue]\nhousekeeping = ["Logged."]\n')
    lots = [lot("L-1"), lot("L-2", "Logged."), lot("L-3", "Logged.", "Wet."), lot("L-4", result=9)]
    rule(project, *lots, ruling="dismiss")
    cleared = [(review["cleared_by"], review["ruled_by"]) for review in project.review("bundle")]
    assert cleared == [("rules", []), ("template", []), ("person", ["QA"]), (None, [])]


def test_a_lot_that_was_held_is_not_said_to_need_a_person(project):
    project.write("bundle/results.csv", export(lot("L-1", GLASS)))
    assert "Notes or pages of 1 lot still need a person" in project.recon("map", "bundle").stdout

    rule(project, lot("L-1", GLASS), ruling="hold")

    assert "need a person" not in project.recon("map", "bundle").stdout
    for options in ([], ["--all"]):
        said = project.recon("review", "bundle", "--record=record.html", *options).stdout
        assert "Held with the lot" in said
        assert "Needs a person" not in said
    record = project.read("record.html")
    assert "Needs a person" not in record
    assert re.search(r"</b>\s+It led to the hold", record)
