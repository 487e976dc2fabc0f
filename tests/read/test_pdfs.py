"""Certificates and transcripts as PDFs."""

import csv
import io

import pytest
from browser import board, drop
from certificates import ANALYTES, Layout, draw, write_rows
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from packets import actions
from PIL import Image
from playwright.sync_api import expect
from pypdf import PdfWriter
from pypdf.generic import NameObject, RectangleObject
from reportlab.pdfgen.canvas import Canvas

layouts = st.builds(
    Layout,
    columns=st.sampled_from(
        [("Analyte", "LOQ", "Limit", "Result"), ("Analyte", "Result", "LOD/LOQ", "Limit")]
    ),
    side_by_side=st.booleans(),
    row_of_units=st.booleans(),
    rows_a_page=st.sampled_from([40, 4]),
    repeats_header=st.booleans(),
    size=st.integers(6, 8),
    watermark=st.booleans(),
    metals=st.sampled_from([None, "ND"]),
    names=st.sampled_from(["Analyte", "Tested for"]),
)
seeded = settings(
    max_examples=20,
    phases=[Phase.generate],
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)


def draw_rows(page, rows):
    for number, row in enumerate(rows):
        for x, text in zip((40, 160, 300), row, strict=False):
            page.drawString(x, 700 - 20 * number, text)


def drawn(project, layout, **changes):
    (project.path / "bundle").mkdir(exist_ok=True)
    return draw(project.path / "bundle/certificate.pdf", layout, **changes)


@seeded
@given(layout=layouts, analyte=st.sampled_from(ANALYTES))
def test_one_figure_above_its_limit_holds_the_lot(project, layout, analyte):
    drawn(project, layout, results={analyte: "2.4"})
    assert actions(project.review("bundle")) == ["HOLD_LOT"]


def test_read_gives_each_row_with_its_place_and_says_what_it_left(project):
    draw(project.path / "c.pdf", Layout(metals="ND"), results={"Captan": "0.4"})
    done = project.recon("read", "c.pdf", "--kit=residue")
    rows = list(csv.DictReader(io.StringIO(done.stdout)))
    assert [row["analyte"] for row in rows] == ANALYTES
    stated = [rows[2][name] for name in ("lot", "result", "unit", "loq", "limit")]
    assert stated == ["P-4101", "0.4", "ppm", "0.01", "2"]
    assert rows[2]["source"] == "c.pdf page 1"
    assert "`recon look` shows its pages" in done.stderr


@pytest.mark.parametrize("cause", ["damaged", "encrypted", "200 pages"])
def test_a_pdf_that_cannot_be_read_is_refused_for_that(project, cause):
    page = Canvas("c.pdf", encrypt="secret" if cause == "encrypted" else None)
    for _ in range(201 if cause == "200 pages" else 1):
        page.showPage()
    page.save()
    if cause == "damaged":
        project.write("c.pdf", "%PDF-1.4 and no more")
    done = project.recon("review", "c.pdf", "--kit=residue")
    assert (done.returncode, cause in done.stderr) == (2, True)


@pytest.mark.parametrize("is_number_apart", [False, True])
def test_a_transcript(project, is_number_apart):
    project.write("bundle/requirements.csv", "requirement,target,units,grade\nWRITING,WRI 9,3,C\n")
    project.write("bundle/equivalencies.csv", "course,target\nENGL 101,WRI 9\nART 5,No Credit\n")
    page = Canvas("bundle/transcript.pdf")
    page.drawString(40, 760, "Student ID: S-2041")
    write_rows(page, (40, 110, 220, 330), 700, [("Course", "Title", "Units (semester)", "Grade")])
    rows = [("ENGL", "101", "Composition", "3.0", "B"), ("ART", "5", "Drawing", "2.0", "A")]
    if is_number_apart:
        write_rows(page, (40, 85, 115, 220, 330), 686, rows)
    else:
        write_rows(page, (40, 115, 220, 330), 686, [(f"{a} {b}", *rest) for a, b, *rest in rows])
    write_rows(page, (40, 220, 330), 658, [("Term Totals", "5.0", "3.40")])
    page.save()
    (review,) = project.review("bundle")
    assert (review["packet"], review["action"]) == ("S-2041", "READ_NOTES")
    assert [line["matched_to"] for line in review["lines"]] == ["WRITING", None]


def test_the_example(project):
    (review,) = project.review(project.with_example("certificate"))
    assert [line["ground"] for line in review["lines"] if line["ground"]] == ["MRL_EXCEEDED"]


def analytes_read(project):
    done = project.recon("read", "c.pdf", "--kit=residue")
    return [row["analyte"] for row in csv.DictReader(io.StringIO(done.stdout))]


def test_a_column_of_names_needs_no_heading(project):
    draw(project.path / "c.pdf", Layout(names="", side_by_side=True))
    assert analytes_read(project) == ANALYTES


def test_a_person_says_which_table_holds_the_results(project, page):
    with board(project) as url:
        layout = Layout(title="Screen 4", metals="ND")
        drop(page, url, [draw(project.path / "c.pdf", layout)])
        page.get_by_role("link", name="Check the reading").click()
        page.get_by_role("radio", name="Captan").check()
        page.get_by_text("Change how anything else is read").click()
        page.get_by_text("Tables in PDFs").click()
        page.get_by_label("Heavy Metals (").select_option("ignore")
        page.get_by_label("Your name").fill("Ada")
        page.get_by_role("button", name="Save and continue").click()
        page.get_by_role("link", name="P-4101").click()
        expect(page.get_by_role("rowheader", include_hidden=True)).to_have_count(len(ANALYTES))


def test_a_unit_in_a_sentence_over_the_table_is_its_unit(project):
    page = Canvas("c.pdf")
    page.drawString(40, 720, "All figures are in parts per billion (ppb).")
    rows = [("Analyte", "Result", "Limit"), ("Captan", "40", "100"), ("Boscalid", "ND", "100")]
    for number, row in enumerate(rows):
        for x, text in zip((40, 160, 300), row, strict=True):
            page.drawString(x, 700 - 20 * number, text)
    page.save()
    assert "Captan,40,ppb,100" in project.recon("read", "c.pdf", "--kit=residue").stdout


@pytest.mark.parametrize(
    ("name", "shown"), [("scan.pdf", "scan.pdf page 1"), ("scan.png", "scan.png")]
)
def test_a_scan_is_a_leftover_that_the_board_shows(project, page, name, shown):
    Image.new("RGB", (1400, 900), "grey").save(project.path / name)
    results = project.write(
        "results.csv",
        "lot,commodity,sampled,analyte,result,limit\nL-1,Pears,2026-09-14,Captan,1,3\n",
    )
    with board(project) as url:
        drop(page, url, [results, project.path / name])
        expect(page.get_by_role("row", name="L-1")).not_to_contain_text("Release")
        page.get_by_role("link", name="L-1").click()
        expect(page.get_by_alt_text(shown).first).not_to_have_js_property("naturalWidth", 0)


@pytest.mark.parametrize("label", ["Lot reference:", "Batch code:", "Batch/Lot No.:"])
def test_a_label_that_numbers_the_lot_gives_it(project, label):
    draw(project.path / "TA-88101.pdf", Layout(lot_label=label))
    assert project.review("TA-88101.pdf", "--kit=residue")[0]["packet"] == "P-4101"


def test_a_label_with_two_names_gives_the_lot_and_a_missing_date_is_proposed(project):
    page = Canvas("c.pdf")
    labels = (
        "Sample ID: 77",
        "Batch/Lot: N-9",
        "Matrix: Pears",
        "Reported: 20 Mar 2026",
        "Received: 14 Mar 2026",
    )
    rows = [
        *zip(labels),
        (),
        ("Analyte", "Result", "Limit"),
        ("Captan", "1", "2"),
        ("Folpet", "1", "2"),
    ]
    draw_rows(page, rows)
    page.save()
    project.write("limits.csv", "analyte,limit,from\nCaptan,3,2020-01-01\nFolpet,3,2020-01-01\n")
    assert "gives 'sampled':" in project.recon("review", "c.pdf").stderr
    project.recon("map", "c.pdf")
    project.edit("recon.toml", 'Received = "?" # sampled?', 'Received = "sampled" #')
    assert [each["packet"] for each in project.review("c.pdf")] == ["N-9"]
    project.append("recon.toml", 'dates = "day-first"\n')
    assert "move `dates` to the top" in project.recon("review", "c.pdf").stderr


HEADER = ("Analyte", "LOQ", "Limit", "Result", "Status")


def certificate():
    page = Canvas("c.pdf", pagesize=(612, 792))
    page.setFont("Helvetica", 8)
    page.drawString(40, 760, "Batch: P-1; Batch size: 20 kg")
    return page


def panel(page, left, top, title, names, limit="2"):
    page.setFont("Helvetica-Bold", 11)
    page.drawString(left, top, title)
    page.setFont("Helvetica", 8)
    rows = [HEADER, *((name, "0.01", limit, "ND", "Pass") for name in names)]
    write_rows(page, [left + x for x in (0, 80, 120, 160, 210)], top - 18, rows, step=12)


@pytest.mark.parametrize("lower_by", [0, 5, 24, 53, 84])
@pytest.mark.parametrize("sides", [(40, 310), (310, 40)])
def test_a_panel_that_begins_beside_the_results_takes_none_of_them(project, sides, lower_by):
    page = certificate()
    panel(page, sides[0], 700, "Pesticides", ANALYTES)
    panel(page, sides[1], 700 - lower_by, "Heavy Metals", ["Lead", "Arsenic", "Mercury"])
    page.save()
    assert analytes_read(project) == ANALYTES


def test_a_second_table_goes_on_in_the_next_column_and_any_detection_may_fail(project):
    page = certificate()
    panel(page, 40, 700, "Category 1 pesticides", ANALYTES[:3], limit=">= LOD")
    panel(page, 40, 620, "Category 2 pesticides", ANALYTES[3:5])
    panel(page, 310, 700, "Category 2 pesticides, continued", ANALYTES[5:])
    write_rows(
        page, (40, 120, 160, 200, 250), 634, [("Aldicarb", "0.01", ">= LOD", "0.02", "Pass")]
    )
    page.save()
    assert sorted(analytes_read(project)) == sorted([*ANALYTES, "Aldicarb"])
    (review,) = project.review("c.pdf")
    assert (review["packet"], review["action"]) == ("P-1", "HOLD_LOT")


def test_rows_after_a_gap_in_the_table_are_read(project):
    page = certificate()
    panel(page, 40, 700, "Pesticides", ANALYTES[:2])
    page.drawString(40, 580, "Insecticides")
    write_rows(page, (40, 120, 160, 200, 250), 566, [("Phosmet", "0.01", "0.5", "0.9", "Fail")])
    page.save()
    assert actions(project.review("c.pdf")) == ["HOLD_LOT"]


def results_table(*rows):
    page = certificate()
    write_rows(page, (40, 120, 190, 260), 700, rows)
    page.save()


def test_headings_that_touch_are_told_apart(project):
    page = certificate()
    write_rows(page, (40, 120), 700, [("Analyte", "LimitResultStatus")])
    write_rows(page, (40, 122, 143, 164), 686, [("Captan", "1", "3", "Fail")] * 2)
    page.save()
    assert actions(project.review("c.pdf")) == ["HOLD_LOT"]


def test_a_result_may_refer_to_another_column(project):
    results_table(("Analyte", "Result", "Action limit", "MRL"), ("Captan", "< MRL", "2", "0.05"))
    assert "Captan,<0.05" in project.recon("read", "c.pdf").stdout


def test_a_unit_that_is_not_known_is_not_taken_for_the_usual_one(project):
    results_table(("Analyte", "Result", "Limit"), ("", "mg/g", "mg/kg"), ("Captan", "0.9", "2"))
    assert project.recon("review", "c.pdf", "--kit=residue").returncode == 2


def test_a_crop_and_a_date_are_needed_only_if_the_limits_depend_on_them(project):
    page = certificate()
    page.drawString(40, 745, "Date sampled: 03/04/2026")
    panel(page, 40, 700, "Pesticides", ["Captan"])
    page.save()
    (review,) = project.review("c.pdf")
    assert [line["decision"] for line in review["lines"]] == ["RELEASE"]
    assert "Only the laboratory's limits were used" in review["caveats"][0]
    project.write("limits.csv", "analyte,limit\nCaptan,1\n")
    assert "laboratory's limits" not in project.recon("review", "c.pdf").stdout
    project.write("limits.csv", "analyte,commodity,limit\nCaptan,Pears,1\n")
    assert "'commodity'" in project.recon("review", "c.pdf").stderr
    project.write("limits.csv", "analyte,limit,from\nCaptan,1,2026-04-01\n")
    assert "03/04/2026" in project.recon("review", "c.pdf").stderr


def test_a_certificate_without_pesticides_is_said_to_be_so(project):
    page = certificate()
    panel(page, 40, 700, "Heavy metals", ["Lead", "Arsenic"])
    page.save()
    (review,) = project.review("c.pdf")
    assert any("is titled as pesticides" in left["text"] for left in review["leftovers"])

    results_table(("Analyte", "Result", "Limit", "Unit"), ("THC", "12", "20", "%"))
    refusal = project.recon("review", "c.pdf", "--kit=residue").stderr
    assert "Check that pesticides were tested for" in refusal
    assert " pt" not in refusal

    certificate().save()
    assert "no table of pesticides" in project.recon("review", "c.pdf", "--kit=residue").stderr


def test_invisible_text_is_said_to_be_so(project):
    page = certificate()
    page._code.append("BT 3 Tr ET")
    panel(page, 40, 700, "Pesticides", ["Captan"])
    page.save()
    assert "read from invisible text" in project.recon("review", "c.pdf").stdout


def places_read(project):
    (review,) = project.review("c.pdf", "--kit=residue")
    return [(line["finding"].partition(":")[0], line["source"][0]) for line in review["lines"]]


@pytest.mark.parametrize("turn", [90, 180, 270])
def test_a_page_that_is_turned_upright_is_read_as_it_is_shown(project, turn):
    draw(project.path / "c.pdf")
    expected = places_read(project)
    writer = PdfWriter(clone_from="c.pdf")
    page = writer.pages[0]
    page.rotate(-turn).transfer_rotation_to_content()
    page.rotate(turn)
    writer.write("c.pdf")
    assert places_read(project) == expected != []


def test_a_row_is_placed_on_a_page_whose_size_is_inherited(project):
    draw(project.path / "c.pdf")
    writer = PdfWriter(clone_from="c.pdf")
    del writer.pages[0]["/MediaBox"]
    writer.root_object["/Pages"][NameObject("/MediaBox")] = RectangleObject([0, 0, 595, 842])
    writer.add_attachment("empty.txt", b"")
    writer.write("c.pdf")
    assert places_read(project)[0] == ("Abamectin", "c.pdf page 1 at 199 pt")


def test_a_sentence_under_the_table_is_no_row(project):
    page = certificate()
    panel(page, 40, 700, "Pesticides", ANALYTES)
    page.drawString(
        40, 570, "Tests are in line with the rules in part 16 of the code, as at 5730 a day"
    )
    page.save()
    (review,) = project.review("c.pdf")
    assert [leftover["label"] for leftover in review["leftovers"]] == ["pages"]


def test_an_unknown_column_is_a_question_if_the_results_cannot_be_read(project):
    results_table(("Analyte", "Limit", "Value", "Result"), ("Captan", "2", "3", "Pass"))
    project.recon("map", "c.pdf")
    assert "Value = " in project.read("recon.toml")
