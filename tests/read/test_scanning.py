"""Ordinary layouts that must clear, and near relations of theirs that must not."""

import openpyxl
import pytest
from packets import actions

LOT = {
    "results.csv": "lot,commodity,sampled,analyte,result\nL-1,Pears,2026-09-14,Captan,0.9\n",
    "limits.csv": "analyte,commodity,limit\nCaptan,Pears,3\nFolpet,Pears,3\n",
}
STUDENT = {
    "applications.csv": "packet,course,units,basis,grade,requirement\n"
    "S1,ENGL 1,3,semester,B,WRITING\nS1,BIO 10,3,semester,A,LAB\n",
    "requirements.csv": "requirement,target,units,grade\nWRITING,ENG 9,3,C\nLAB,BIOL 7,3,C\n",
    "equivalencies.csv": "course,target\nENGL 1,ENG 9\nBIO 10,BIOL 7\n",
}
SITE = {
    "claims.csv": "packet,meal,category,claimed,days,enrollment\n"
    "Oak,lunch,free,120,2,100\nOak,lunch,reduced,21,2,20\nOak,lunch,paid,61,2,50\n",
    "counts.csv": "packet,date,meal,free,reduced,paid\n"
    "Oak,2026-09-01,lunch,60,10,30\nOak,2026-09-02,lunch,60,11,31\n",
}
CLEAR = {"RELEASE_LOT", "POST_AS_PROPOSED", "NO_FINDINGS"}
BLOCK = "Site: Oak\nMonth: September 2026\n"
DAYS_ACROSS = (
    f"{BLOCK}Meal,Category,1,2,Total\n"
    "Lunch,Free,60,60,120\nLunch,Reduced,10,11,21\nLunch,Paid,30,31,61\n"
)
REGISTERS = (
    "packet,date,meal,free,reduced,paid,register\nOak,2026-09-01,lunch,30,5,15,{}\n"
    "Oak,2026-09-01,lunch,30,5,15,{}\nOak,2026-09-02,lunch,60,11,31,1\n"
)


def edited(bundle, table, old, new):
    assert old in bundle[f"{table}.csv"]
    return bundle | {f"{table}.csv": bundle[f"{table}.csv"].replace(old, new)}


@pytest.mark.parametrize(
    "files",
    [
        edited(LOT, "limits", "Captan", "Captan (sum of captan and THPI)"),
        edited(LOT, "results", "lot,", "Page,2\nlot,"),
        edited(STUDENT, "applications", "S1,BIO 10,3,semester", ",BIO 10,3,"),
        edited(STUDENT, "applications", "A,LAB\n", "A,LAB\n,Total credits,6,,,\n"),
        edited(STUDENT, "requirements", ",C\n", ",C or better\n"),
        edited(SITE, "claims", "packet", "Site"),
        edited(SITE, "claims", "Oak,lunch,paid,61,2", ",,paid,61,"),
        edited(SITE, "counts", "11,31\n", "11,31\nTotal meals,,,120,21,61\n"),
        SITE | {"counts.csv": DAYS_ACROSS},
        SITE | {"counts.csv": REGISTERS.format(1, 2)},
        SITE
        | {
            "counts.csv": BLOCK + "date,meal,free,reduced,paid\n"
            "9/1/2026,lunch,60,10,30\n2-Sep,lunch,60,11,31\n"
        },
    ],
)
def test_it_clears(project, files):
    (review,) = project.review_bundle(files)
    assert review["action"] in CLEAR


@pytest.mark.parametrize(
    "files",
    [
        edited(LOT, "limits", "Captan", "Captan (revoked)"),
        edited(LOT, "limits", "Captan", "Captan (dried fruit only)"),
        edited(LOT, "results", "Captan", "Captan (sum not yet confirmed)"),
        edited(LOT, "limits", ",3", ",1e99"),
        edited(LOT, "results", "lot,", "Folpet,4.1\nlot,"),
        edited(STUDENT, "applications", "packet,", "All credits are quarter hours\npacket,"),
        edited(STUDENT, "applications", "units", "units (quarter)"),
        SITE | {"counts.csv": DAYS_ACROSS.replace("60,60,120", "60,60,130")},
        SITE | {"counts.csv": DAYS_ACROSS.replace("Paid", "Free")},
        edited(SITE, "counts", "11,31\n", "11,31\nTotal,,,120,21,61,9\n"),
        SITE | {"counts.csv": REGISTERS.format("1", "01")},
        SITE | {"counts.csv": REGISTERS.format("POS 1", "pos1")},
        SITE | {"counts.csv": REGISTERS.format("1", "All")},
    ],
)
def test_it_does_not_clear(project, files):
    assert CLEAR.isdisjoint(actions(project.review_bundle(files)))


def workbook(project, files, change):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, text in files.items():
        sheet = book.create_sheet(name.removesuffix(".csv"))
        for line in text.splitlines():
            sheet.append(line.split(","))
    change(book)
    book.save(project.write("bundle/book.xlsx", ""))
    return project.review_bundle({})[0]


@pytest.mark.parametrize(
    ("files", "sheet", "area"),
    [(SITE, "counts", "D2:D3"), (STUDENT, "applications", "C2:C3")],
)
def test_a_merged_figure_that_is_added_up_is_refused(project, files, sheet, area):
    review = workbook(project, files, lambda book: book[sheet].merge_cells(area))
    assert "it is merged" in review["refusal"]


@pytest.mark.parametrize(
    ("header", "areas"),
    [
        ("Lot,Crop,Sampled,Result (ppb),\n,,,Captan,Folpet", ["D1:E1"]),
        ("Lot,Crop,Sampled,Captan,Folpet\n,,,ppb,ppb", []),
    ],
)
def test_two_header_rows_with_merged_headings(project, header, areas):
    def merge(book):
        for area in ["A1:A2", "B1:B2", "C1:C2", *areas]:
            book["results"].merge_cells(area)

    files = LOT | {"results.csv": f"{header}\nL-1,Pears,2026-09-14,900,2000"}
    review = workbook(project, files, merge)
    assert (review["action"], [line["margin"] for line in review["lines"]]) == (
        "RELEASE_LOT",
        [2.1, 1],
    )


def test_a_printed_pages_header_is_a_title(project):
    def mark(book):
        book["results"].oddHeader.center.text = "R&&D DRAFT"

    assert workbook(project, LOT, mark)["leftovers"][0]["text"] == "R&D DRAFT"
