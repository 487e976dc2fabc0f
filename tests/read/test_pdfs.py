"""Certificates and transcripts as PDFs."""

import csv
import io

import pytest
from browser import board, drop
from certificates import ANALYTES, Layout, draw
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from packets import actions
from PIL import Image
from playwright.sync_api import expect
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
    assert rows[2]["source"].startswith("c.pdf page 1 at 1")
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


def test_a_transcript(project):
    project.write("bundle/requirements.csv", "requirement,target,units,grade\nWRITING,WRI 9,3,C\n")
    project.write("bundle/equivalencies.csv", "course,target\nENGL 101,WRI 9\nART 5,No Credit\n")
    page = Canvas("bundle/transcript.pdf")
    page.drawString(40, 760, "Student ID: S-2041")
    rows = [
        ("Course", "Units (semester)", "Grade"),
        ("ENGL 101", "3.0", "B"),
        ("ART 5", "2.0", "A"),
    ]
    draw_rows(page, rows)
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
        page.get_by_role("link", name="Columns and files").click()
        page.get_by_label("Heavy Metals (").select_option("ignore")
        page.get_by_role("button", name="Save and review again").click()
        page.get_by_role("link", name="P-4101").click()
        expect(page.get_by_role("rowheader")).to_have_count(len(ANALYTES))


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
        expect(page.get_by_role("row", name="L-1")).not_to_contain_text("RELEASE_LOT")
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
