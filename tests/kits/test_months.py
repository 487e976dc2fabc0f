"""A month of each job, from the files as they arrive to what a person must look at."""

import csv
import io

import openpyxl
import pytest
from browser import board, drop
from openpyxl.drawing.image import Image
from PIL import Image as Picture
from playwright.sync_api import expect


def table(header, rows):
    return "\n".join([header, *rows, ""])


def stopped(project, files, clear):
    project.review_bundle(files)
    rows = csv.DictReader(io.StringIO(project.recon("review", "bundle", "--format=actions").stdout))
    return {row["packet"]: row["action"] for row in rows if row["action"] != clear}


def test_residue(project):
    lots = [f"P-{n}" for n in range(100, 300)]
    screen = {"Boscalid": "0.4", "Captan": "1.1", "Malathion": "<0.01"}
    rows = [
        f"{lot},Pears,2026-09-14,{name},{found},GC,{'Report corrected' * (lot == 'P-107')}"
        for lot in lots
        for name, found in screen.items()
    ]
    ships = [f"{lot},EU,2026-{'10-02' if lot == 'P-150' else '09-20'}" for lot in lots]
    files = {
        "results.csv": table(
            "Certificate of Analysis\nLot,Crop,Sampled,Pesticide,Result,Method,Note", rows
        ),
        "dispatch.csv": table("Lot,Destination,Ship date", ships),
        "limits EU.csv": table(
            "analyte,limit,from",
            ["Boscalid,1.5,2020-01-01", "Boscalid,0.1,2026-10-01", "Captan,10,2020-01-01"],
        ),
    }
    assert len(stopped(project, files, "RELEASE_LOT")) == 200
    assert "200 lots: The column Method" in project.recon("review", "bundle").stdout
    project.recon("map", "bundle")
    project.edit("bundle/recon.toml", 'Method = "?"', 'Method = "ignore"')
    assert stopped(project, {}, "RELEASE_LOT") == {"P-107": "READ_NOTES", "P-150": "HOLD_LOT"}
    folded, whole = (project.recon("review", "bundle", *more).stdout for more in ([], ["--all"]))
    assert len(folded.splitlines()) < 50 < 1000 < len(whole.splitlines())


def test_transfer(project):
    students = {f"S-{n}": "Dunmore College" if n < 15 else "Alder College" for n in range(10, 60)}
    courses = [f"{name},HIST,{number},3,B" for name in students for number in (1, 2)]
    files = {
        "applications.csv": table("Student,Subject,Course number,Semester units,Grade", courses),
        "students.csv": table("Student,College", map(",".join, students.items())),
        "requirements.csv": table(
            "requirement,target,units,grade", ["HISTORY,HIS 10 or HIS 11,6,C"]
        ),
        "equivalencies Alder College.csv": table(
            "course,target", ["HIST 1,HIS 10", "HIST 2,HIS 11"]
        ),
    }
    referred = {f"S-{n}": "REFER_FOR_FACULTY_REVIEW" for n in range(10, 15)}
    assert stopped(project, files, "POST_AS_PROPOSED") == referred
    assert "5 students: HIST-1: it is not evaluated" in project.recon("review", "bundle").stdout


def test_meal(project):
    days, schools = [f"2026-09-{n}" for n in (14, 15, 16, 17)], ["Oak", "Elm", "Ash"]
    counts = [f"{name},{day},{40 + n},9,30" for name in schools for n, day in enumerate(days)]
    claims = [
        f"{name},September 2026,4,60,15,50,{166 + (name == 'Elm')},36,120" for name in schools
    ]
    header = "School,Month,Lunch days,Free eligible,Reduced eligible,Paid eligible,"
    header += "Lunch free,Lunch reduced,Lunch paid"
    files = {
        "claims.csv": table(header, claims),
        "Lunch counts.csv": table("School,Date,Free,Reduced,Paid", counts),
        "calendar.csv": table(
            "Date,Day type", [*(f"{day},School day" for day in days), "2026-09-18,Holiday"]
        ),
    }
    assert stopped(project, files, "NO_FINDINGS") == {"Elm": "REVIEW_CLAIM"}


def test_ignoring_a_files_name_keeps_its_table(project):
    files = {
        "results.csv": table(
            "lot,commodity,sampled,analyte,result,limit", ["L-1,Pears,2026-09-14,Captan,2,3"]
        ),
        "Harrow buyers.csv": "buyer,share\nHarrow,50%\n",
    }
    project.review_bundle(files)
    project.recon("map", "bundle")
    project.write(
        "bundle/recon.toml", project.read("bundle/recon.toml").replace('= "?"', '= "ignore"')
    )
    assert stopped(project, {}, "RELEASE_LOT") == {"L-1": "HOLD_LOT"}


def test_a_spray_on_several_blocks_reaches_each(project):
    files = {
        "results.csv": table(
            "lot,block,commodity,harvested,sampled,analyte,result,limit",
            ["L-1,North 4,Pears,2026-09-10,2026-09-14,Captan,1,3"],
        ),
        "sprays.csv": table(
            "block,analyte,applied,interval",
            ["North 4,Captan,2026-07-01,21", "North 3 & 4,Captan,2026-09-04,21"],
        ),
    }
    assert stopped(project, files, "RELEASE_LOT") == {"L-1": "HOLD_LOT"}


def test_limits_that_are_headed_for_one_market_serve_no_other(project):
    rows = [f"{lot},Pears,2026-09-14,Captan,1,3" for lot in ("L-1,EU", "L-2,Korea")]
    files = {
        "results.csv": table("lot,market,commodity,sampled,analyte,result,EU MRL", rows),
        "recon.toml": '[columns]\nlimit = "EU MRL"\n',
    }
    assert stopped(project, files, "RELEASE_LOT") == {"L-2": "REQUEST_RETEST"}


def test_equivalencies_of_another_year_do_not_serve_in_silence(project):
    files = {
        "applications.csv": table(
            "packet,course,units,basis,grade,term", ["S-1,ENGL 1,3,semester,B,Fall 2024"]
        ),
        "requirements.csv": table("requirement,target,units,grade", ["WRITING,WRI 10,3,C"]),
        "equivalencies 2024-25.csv": table("course,target", ["ENGL 1,WRI 9"]),
        "equivalencies 2025-26.csv": table("course,target", ["ENGL 1,WRI 10"]),
    }
    assert stopped(project, files, "POST_AS_PROPOSED") == {"S-1": "READ_NOTES"}


def export(project, name, lot):
    book = openpyxl.Workbook()
    for row in (
        ["Partie", "Ware", "Entnahme", "Wirkstoff", "Befund", "Grenze"],
        [lot, "Pears", "2026-09-14", "Captan", 1, 3],
    ):
        book.active.append(row)
    Picture.new("RGB", (4, 4), "green").save(project.path / "logo.png")
    book.active.add_image(Image(project.path / "logo.png"), "H1")
    book.create_sheet("Info").append(["Kontakt: Labor Nord"])
    book.save(project.path / name)
    return [project.path / name, project.write(f"{lot}.eml", f"Subject: Results\n\nHere is {lot}.")]


def test_an_unfamiliar_export_is_mapped_in_the_browser_once(project, page):
    def question(words):
        return page.get_by_role("group", name=words).first

    def choose(words, value):
        question(words).locator(f"input[value={value}]").check()

    def save():
        page.get_by_label("Your name").fill("Ada")
        page.get_by_role("button", name="Save and continue").click()

    with board(project) as url:
        drop(page, url, export(project, "week 37.xlsx", "L-37"))
        assert "recon map" not in page.content()
        page.get_by_role("link", name="Check the reading").last.click()
        page.get_by_role("button", name="Choose pesticide residue release").click()
        headings = ("Partie", "Ware", "Entnahme", "Wirkstoff", "Befund")
        columns = ("lot", "commodity", "sampled", "analyte", "result")
        for heading, column in zip(headings, columns, strict=True):
            choose(f'"{heading}"', column)
        question("Grenze").get_by_text("Something else").click()
        question("Grenze").get_by_role("textbox").fill("limmit")
        for words in ("Info", "L-37.eml", "picture"):
            choose(words, "ignore")
        save()

        expect(page.get_by_role("alert")).to_contain_text("limmit")
        expect(question("Partie").locator("input[value=lot]")).to_be_checked()
        question("Grenze").get_by_role("textbox").fill("limit")
        save()
        expect(page.get_by_role("row", name="L-37")).to_contain_text("Release")

        page.get_by_role("link", name="Check the reading").click()
        page.get_by_text("Change how anything else is read").click()
        info = page.get_by_label("Info", exact=True)
        page.locator("details > details", has=info).locator("summary").first.click()
        info.select_option("")
        save()
        page.get_by_role("link", name="Check the reading").click()
        choose("Info", "ignore")
        save()
        expect(page.get_by_role("row", name="L-37")).to_contain_text("Release")

        drop(page, url, export(project, "week 38.xlsx", "L-38"))
        expect(page.get_by_text("read with your answers from")).to_be_visible()
        page.get_by_role("link", name="L-38").click()
        expect(page.get_by_text("Needs you", exact=True)).to_have_count(1)
        expect(page.get_by_role("region", name="L-38.eml")).to_be_visible()


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("equivalencies 2026-27.csv", ["ENGL 1,WRI 10,"]),
        ("equivalencies 2018-2019.csv", ["ENGL 1,WRI 10,"]),
        ("equivalencies.csv", ["ENGL 1,WRI 10,Fall 2015", "ENGL 1,WRI 9,Fall 2023"]),
    ],
)
def test_an_equivalency_of_another_time_posts_nothing(project, name, rows):
    files = {
        "applications.csv": table(
            "packet,course,units,basis,grade,term", ["S-1,ENGL 1,3,semester,B,Fall 2024"]
        ),
        "requirements.csv": table("requirement,target,units,grade", ["WRITING,WRI 10,3,C"]),
        name: table("course,target,from", rows),
    }
    assert stopped(project, files, "POST_AS_PROPOSED").keys() == {"S-1"}


@pytest.mark.parametrize(("weekday", "actions"), [("Mon", {}), ("Tue", {"Oak": "REFUSED"})])
def test_a_claim_with_plain_categories_and_counts_with_weekdays(project, weekday, actions):
    files = {
        "claims.csv": table(
            "School,Meal,Days,Enrollment,Free,Reduced,Paid", ["Oak,Lunch,1,200,40,9,30"]
        ),
        "counts.csv": table(
            "School,Day,Date,Meal,Free,Reduced,Paid", [f"Oak,{weekday},2026-09-14,Lunch,40,9,30"]
        ),
    }
    assert stopped(project, files, "NO_FINDINGS") == actions
