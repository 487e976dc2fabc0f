"""A PDF's packet clears only after a person has looked at its marked pages."""

import base64
import io
import json
import re
import shutil

import pytest
from browser import board, drop
from certificates import ANALYTES, Layout, draw, write_rows
from model_server import Answer
from packets import actions
from PIL import Image
from playwright.sync_api import expect
from reportlab.pdfgen.canvas import Canvas

WHOLE = "No row is missing or wrong, and nothing else stops it"


@pytest.fixture
def lots(project):
    (project.path / "lots").mkdir()
    return project.path / "lots"


def look(project, *options):
    """Shows the pages, and records a look at them."""
    assert project.recon("look", "lots", *options).returncode == 0
    assert project.recon("look", "lots", "--by=Ann", *options).returncode == 0


def action(project):
    (only,) = actions(project.review("lots"))
    return only


def shown_pages(project):
    newest = max(project.path.glob(".recon/looks/*.html"), key=lambda file: file.stat().st_mtime_ns)
    html = newest.read_text(encoding="utf-8")
    pictures = re.findall(r"base64,([^\"]+)", html)
    return html, [Image.open(io.BytesIO(base64.b64decode(picture))) for picture in pictures]


def test_a_look_is_bound_to_the_content_and_outlasts_other_limits(project, lots):
    draw(lots / "c.pdf")
    (review,) = project.review("lots")
    assert review["action"] == "READ_NOTES"
    assert {line["decision"] for line in review["lines"]} == {"RELEASE"}
    look(project)
    (review,) = project.review("lots")
    assert (review["action"], review["ruled_by"]) == ("RELEASE_LOT", ["Ann"])
    project.write("lots/limits.csv", "analyte,limit\n" + "".join(f"{a},1\n" for a in ANALYTES))
    assert action(project) == "RELEASE_LOT"
    draw(lots / "c.pdf", extra=(0, 40, 200, "Salmonella: Detected"))
    assert action(project) == "READ_NOTES"


def test_a_look_needs_the_pages_to_have_been_shown_as_they_are(project, lots):
    draw(lots / "c.pdf")
    project.recon("look", "lots")
    draw(lots / "c.pdf", extra=(0, 40, 200, "VOID"))
    assert "have not been shown" in project.recon("look", "lots", "--by=Ann").stderr
    assert action(project) == "READ_NOTES"


def test_a_look_lapses_when_other_rows_are_read(project, lots):
    draw(lots / "c.pdf", Layout(metals="ND"))
    look(project)
    project.recon("map", "lots", "--table=Heavy Metals")
    assert action(project) == "READ_NOTES"


def test_an_untitled_table_clears_only_if_it_has_a_name_that_is_known_as_a_pesticide(
    project, lots, monkeypatch
):
    draw(lots / "c.pdf", Layout(title="Results"))
    look(project)
    assert action(project) == "READ_NOTES"
    monkeypatch.setattr("builtins.input", lambda prompt: "Captan")
    assert "[1 of 1]" in project.recon("map", "lots", "--ask", "--by=Ann").stdout
    assert action(project) == "RELEASE_LOT"

    monkeypatch.setattr("certificates.ANALYTES", ["Folpet", "Phosmet", "Captan"])
    draw(lots / "c.pdf", Layout(title="Results"))
    look(project)
    assert action(project) == "RELEASE_LOT"

    monkeypatch.setattr("certificates.ANALYTES", ["Arsenic", "Cadmium", "Lead"])
    for title in ("Results", "Pesticides: Not tested"):
        draw(lots / "c.pdf", Layout(title=title))
        look(project)
        assert action(project) == "READ_NOTES"


def test_a_look_releases_no_lot_that_fails(project, lots):
    draw(lots / "c.pdf", results={"Captan": "2.4"})
    look(project)
    assert action(project) == "HOLD_LOT"


def test_each_pdf_of_a_packet_needs_its_own_look(project, lots):
    draw(lots / "a.pdf")
    draw(lots / "b.pdf", lot="P-7", extra=(0, 40, 200, "Lot P-4101 has failed its retest"))
    look(project, "--pdf=a.pdf")
    assert actions(project.review("lots")) == ["READ_NOTES", "READ_NOTES"]
    look(project, "--pdf=b.pdf")
    assert actions(project.review("lots")) == ["RELEASE_LOT", "RELEASE_LOT"]


@pytest.mark.parametrize("ruling", ["dismiss", "dismiss always"])
def test_no_other_ruling_or_setting_stands_for_a_look(project, lots, ruling):
    draw(lots / "c.pdf")
    look(project)
    project.edit("rulings.csv", ",looked,", f",{ruling},")
    project.write("lots/recon.toml", '[leftovers]\n"c.pdf [*" = "ignore"\n"pages" = "ignore"\n')
    (review,) = project.review("lots")
    assert review["action"] == "READ_NOTES"
    assert "only a look settles" in review["leftovers"][0]["reason"]


def test_accepted_wording_still_opens_and_clears_nothing(project, lots):
    draw(lots / "c.pdf")
    project.write("lots/recon.toml", 'boilerplate = [\n    "Pesticides",\n]\n')
    (review,) = project.review("lots")
    assert review["action"] == "READ_NOTES"
    assert any("is no longer used" in caveat for caveat in review["caveats"])
    assert "is no longer used" in project.recon("map", "lots").stdout


@pytest.mark.parametrize("arm", ["model", "note-model"])
def test_no_text_of_a_pdf_is_sent_with_a_note(project, lots, server, arm):
    page = Canvas(str(lots / "c.pdf"))
    page.drawString(40, 760, "Batch: P-1")
    page.drawString(40, 500, "Price agreed: canary")
    rows = [
        ("Analyte", "Result", "Limit", "Notes", "Code"),
        ("Captan", "1", "2", "canary", "canary"),
    ]
    write_rows(page, (40, 120, 200, 280, 360), 700, rows)
    page.save()
    project.write("lots/notes.csv", "lot,note\nP-1,The pallets were wet.\n")
    project.recon("review", "lots", "--live", f"--arm={arm}", "--max-calls=1")
    assert "pallets" in server.calls[0].prompt
    assert "canary" not in json.dumps(server.calls[0].body)


def test_the_pages_show_what_was_read_and_what_a_form_field_holds(project, lots):
    page = Canvas(str(lots / "c.pdf"), pagesize=(700, 700))
    rows = [("Analyte", "Result", "Limit"), ("Captan", "1", "2"), ("Phosmet", "see below")]
    write_rows(page, (40, 120, 200), 600, rows, step=30)
    page.acroForm.textfield(name="Status", value="VOID VOID", x=300, y=100, borderWidth=0)
    page.save()
    project.recon("look", "lots")
    html, (picture,) = shown_pages(project)
    assert "form field: Status: VOID VOID" in html

    def colours(left, bottom):
        box = (2 * left, 2 * (700 - bottom - 12), 2 * (left + 40), 2 * (700 - bottom))
        return [colour for _, colour in picture.crop(box).getcolors(10_000)]

    assert any(red != blue for red, _, blue in colours(40, 570))
    assert all(red == blue for red, _, blue in colours(40, 540))
    assert min(map(sum, colours(300, 120))) < 200


def test_a_missed_row_is_typed_in_and_decided(project, lots):
    draw(lots / "c.pdf")
    look(project)
    typing = ("look", "lots", "--by=Bo", "--cell=analyte=Phosmet", "--cell=limit=0.5")
    assert "needs its result" in project.recon(*typing).stderr
    assert "not a number" in project.recon(*typing, "--cell=result=high").stderr
    project.recon(*typing, "--cell=result=0.9")
    (review,) = project.review("lots")
    assert (review["action"], len(review["lines"])) == ("HOLD_LOT", len(ANALYTES) + 1)
    assert any(caveat.startswith("In c.pdf, Bo typed in") for caveat in review["caveats"])
    project.recon("look", "lots", "--by=Bo", "--replace=9", "--cell=result=0.09")
    assert action(project) == "READ_NOTES"
    project.recon("look", "lots", "--by=Bo", "--strike=9")
    assert len(project.review("lots")[0]["lines"]) == len(ANALYTES)


def test_a_row_that_cannot_be_read_outlasts_a_look_until_it_is_typed_in(project, lots):
    draw(lots / "c.pdf", results={"Captan": "1.Z"})
    assert "a row is left out" in project.recon("read", "lots").stderr
    assert "Row 3 needs --replace" in project.recon("look", "lots").stdout
    look(project)
    assert action(project) == "READ_NOTES"
    project.recon("look", "lots", "--by=Bo", "--replace=3", "--cell=result=1.2")
    look(project)
    assert action(project) == "RELEASE_LOT"
    draw(lots / "c.pdf", results={"Captan": "1.Z", "Boscalid": "7"})
    (review,) = project.review("lots")
    assert (review["action"], len(review["lines"])) == ("HOLD_LOT", len(ANALYTES) - 1)


def test_the_rows_of_a_scan_can_be_typed_in(project, lots):
    Image.new("RGB", (600, 800), "grey").save(lots / "scan.pdf")
    options = ("--kit=residue", "--pdf=scan.pdf")
    cells = [f"--cell={cell}" for cell in ("lot=L-1", "analyte=Captan", "result=1", "limit=2")]
    project.recon("look", "lots", "--by=Bo", *options, *cells)
    assert action(project) == "READ_NOTES"
    look(project)
    assert action(project) == "RELEASE_LOT"


def correct_the_third_row(page):
    page.get_by_role("link", name="A row is missing or wrong").click()
    page.get_by_role("link", name="Correct row 3").click()
    page.get_by_label("Result (ppm)").fill("2.4")
    page.get_by_label("Typed by").fill("Ann")
    page.get_by_role("button", name="Save the row").click()
    page.get_by_role("link", name="Back to the lot").click()


def test_the_board_takes_a_typed_row_and_then_three_clicks_a_certificate(project, page):
    with board(project) as url:
        drop(page, url, [draw(project.path / "first.pdf")])
        page.get_by_role("link", name="P-4101").click()
        correct_the_third_row(page)
        expect(page.get_by_role("heading", level=1)).to_contain_text("Hold")

        drop(page, url, [draw(project.path / "second.pdf", lot="P-4102")])
        page.get_by_role("link", name="P-4102").click()
        picture = page.get_by_alt_text("second.pdf page 1, marked")
        expect(picture).to_have_js_property("naturalWidth", 1400)
        page.get_by_role("button", name=WHOLE).click()
        expect(page.get_by_role("row", name="P-4102")).to_contain_text("Release")
        download = page.get_by_text("The record", exact=True).get_attribute("href")
        assert "Read only in part:</b> second.pdf" in page.request.get(url + download).text()

        page.get_by_role("link", name="P-4102").click()
        page.get_by_text("Withdraw this check").click()
        page.get_by_role("button", name="Withdraw it").click()
    assert actions(project.review("second.pdf")) == ["READ_NOTES"]


def test_a_typed_row_follows_a_renamed_file(project, lots):
    draw(lots / "old.pdf", Layout(lot_label="Consignment:"))
    project.recon("look", "lots", "--by=Bo", "--replace=3", "--cell=result=2.4")
    (lots / "old.pdf").rename(lots / "new.pdf")
    look(project)
    assert [(review["packet"], review["action"]) for review in project.review("lots")] == [
        ("new", "HOLD_LOT")
    ]


def test_a_lot_that_a_person_names_keeps_its_typed_rows_and_its_holds(project, page):
    def name_it(name):
        page.get_by_text(re.compile("Say what it is called|Rename this lot")).click()
        page.get_by_label('0049, printed as "Source Batch ID"').check()
        page.get_by_label("your own name").fill(name)
        page.get_by_role("button", name="Save the name").click()
        expect(page.locator(".queue tbody tr")).to_have_count(1)
        page.get_by_role("link", name=name or "0049", exact=True).click()
        expect(page.get_by_label("The action")).to_contain_text("2.4 mg/kg is above 2 mg/kg")

    with board(project) as url:
        drop(
            page, url, [draw(project.path / "c.pdf", Layout(lot_label="Source Batch ID:"), "0049")]
        )
        page.get_by_role("link", name="c", exact=True).click()
        correct_the_third_row(page)
        name_it("GV-7")

        page.get_by_text("Hold this lot for another reason").click()
        page.get_by_label("Why").fill("Complaint")
        page.get_by_role("button", name="Hold it").click()
        name_it("")
        page.get_by_text("Lift this hold").click()
        page.get_by_label("A hold on GV-7").get_by_label("Why").fill("Traced elsewhere")
        page.get_by_role("button", name="Lift it").click()
        expect(page.get_by_text("Lifted by Ann")).to_contain_text("Traced elsewhere")

        record = page.request.get(page.url.replace("/packet", "/download") + "&format=.html").text()
        for words in ("Traced elsewhere", "The lot&#39;s id", "the lot&#39;s id is 0049"):
            assert words in record


@pytest.mark.parametrize("withheld", [[], ["Customer"]])
def test_a_model_alone_clears_no_pdf_of_a_kit_with_no_parser(project, server, withheld):
    kit = f"""
from typing import Literal
from recon_pytest import Actions, Answer, Kit

class Line(Answer):
    decision: Literal["CONFORMS", "FAILS"]

actions = Actions(held="HOLD", clear="PASS")
recon_kits = [
    Kit(name="coa", answer=Line, clear="CONFORMS", prompt="?", checks=["assay"], actions=actions,
        withheld={withheld})
]
"""
    project.append("conftest.py", kit)
    project.write("plain.txt", "Assay 99%")
    draw(project.path / "c.pdf")
    reply = {"action": "PASS", "lines": [{"id": "assay", "decision": "CONFORMS", "finding": "."}]}
    server.behave = lambda call: Answer(json.dumps(reply))
    reviews = project.review("plain.txt", "c.pdf", "--kit=coa", "--live")
    assert actions(reviews) == ["PASS", "READ_NOTES"]

    project.recon("hold", "plain", "--by=Pat", "--reason=Forged")
    (project.path / "plain.txt").rename(project.path / "renamed.txt")
    assert actions(project.review("renamed.txt", "--kit=coa", "--live")) == ["HOLD"]


@pytest.mark.parametrize(
    ("label", "held", "expected"),
    [
        ("Your reference", "or-2612-7", "HOLD_LOT"),
        ("Your reference", "417", "HOLD_LOT"),
        ("Your reference", "OR-2612-0", "RELEASE_LOT"),
        ("Batch #:", "Order 88123", "HOLD_LOT"),
        ("Batch #:", "Report 90417", "HOLD_LOT"),
        ("Batch #:", "2", "RELEASE_LOT"),
    ],
)
def test_a_hold_covers_a_pdf_that_prints_its_id(project, lots, label, held, expected):
    extra = (0, 40, 200, "Bin 417 of order 88123")
    draw(lots / "Report 90417.pdf", Layout(lot_label=label), "OR-2612-07", extra=extra)
    look(project)
    project.recon("hold", held, "--by=Pat", "--reason=Mould")
    (review,) = project.review("lots")
    assert review["action"] == expected
    if expected == "HOLD_LOT":
        why = f"Pat held it: Mould (the hold is on {held}, which Report 90417.pdf prints)"
        assert review["held_because"] == [why]
        project.recon("lift", held, "--by=Pat", "--reason=Cleaned")
        assert action(project) == "RELEASE_LOT"


@pytest.mark.parametrize("how", ["command", "typed row", "a colleague's sheet"])
def test_a_hold_follows_a_pdf_that_is_renamed(project, lots, how):
    draw(lots / "scan 12.pdf", Layout(lot_label="Your reference"))
    draw(lots / "other.pdf", Layout(lot_label="Your reference"), "P-2")
    project.review("lots")
    if how == "typed row":
        project.write("rulings.csv", "packet,note,ruling,by,reason\nScan 12,,hold,Pat,Mould\n")
    else:
        project.recon("hold", "Scan 12", "--by=Pat", "--reason=Mould")
    if how == "a colleague's sheet":
        shutil.rmtree(project.path / ".recon")
    (lots / "scan 12.pdf").rename(lots / "pears.pdf")
    look(project)

    other, renamed = project.review("lots")

    assert (other["action"], renamed["action"]) == ("RELEASE_LOT", "HOLD_LOT")
    assert "the hold is on Scan 12, the id under which the same file" in renamed["held_because"][0]
    project.recon("lift", "Scan 12", "--by=Pat", "--reason=Cleaned")
    assert actions(project.review("lots")) == ["RELEASE_LOT"] * 2


def test_a_fact_about_a_lot_stops_a_pdf_that_only_prints_its_id(project, lots):
    header = "lot,commodity,sampled,analyte,result,limit,unit,note"
    project.write("old/results.csv", f"{header}\nOR-7,Pears,2026-09-14,Captan,1,2,mg/kg,Rerun: 4\n")
    project.recon("notes", "old")
    project.rule(ruling="restate", amendment="reanalysis result=Captan value=4", by="QA")
    draw(lots / "Report.pdf", Layout(lot_label="Your reference"), "OR-7")
    look(project)
    (review,) = project.review("lots")
    assert review["action"] != "RELEASE_LOT"
    assert "Rerun: 4" in [leftover["text"] for leftover in review["leftovers"]]


def test_a_row_about_a_lot_stops_a_pdf_that_only_prints_its_id(project, lots):
    draw(lots / "R-904.pdf", Layout(lot_label="Your reference"), "OR-7")
    project.write("lots/details.csv", "lot,market\nR-904,EU\nOR-7,Korea\nOR-8,UK\n")
    (review,) = project.review("lots")
    strays = [left["text"] for left in review["leftovers"] if left["label"] == "row of no packet"]
    assert len(strays) == 1
    assert "OR-7" in strays[0]
