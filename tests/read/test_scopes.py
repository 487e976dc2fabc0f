"""A table whose title or name says what it is for serves only that."""

import csv
import io

import openpyxl
import pytest
from packets import actions

CLEARS = "RELEASE_LOT"
RESULTS = "lot,commodity,market,sampled,analyte,result,unit,loq\n"
LIMITS = "analyte,commodity,market,limit\n"
BARE_LIMITS = "analyte,limit\n"


def lot(name, crop, market):
    return f"{name},{crop},{market},2026-03-04,Boscalid,0.4,mg/kg,0.01\n"


TWO_LOTS = RESULTS + lot("L-101", "Pears", "EU") + lot("L-102", "Apples", "Japan")
# With this table, the limits know each lot's crop and market, but not its pesticide.
OTHER_LIMITS = {"tolerances.csv": LIMITS + "Captan,Pears,EU,3\nCaptan,Apples,Japan,3\n"}


def cleared(project, files):
    reviews = project.review_bundle({"results.csv": TWO_LOTS, **files}, "--kit=residue")
    return [review["packet"] for review in reviews if review["action"] == CLEARS]


@pytest.mark.parametrize("scope", ["EU", "Pears"])
@pytest.mark.parametrize("place", ["title", "file", "sheet"])
@pytest.mark.parametrize("filled_row", ["", "Folpet,Pears,EU,3\n"], ids=["wholly", "partly"])
def test_a_blank_scope_takes_the_titles_value(project, scope, place, filled_row):
    table = LIMITS + "Boscalid,,,1.5\n" + filled_row
    files = dict(OTHER_LIMITS)
    if place == "title":
        files["limits.csv"] = f"{scope} limits\n{table}"
    elif place == "file":
        files[f"{scope} limits.csv"] = table
    else:
        book = openpyxl.Workbook()
        book.active.title = f"{scope} limits"
        for row in csv.reader(io.StringIO(table)):
            book.active.append(row)
        (project.path / "bundle").mkdir()
        book.save(project.path / "bundle/book.xlsx")
    assert cleared(project, files) == ["L-101"]


def test_a_blank_scope_with_no_title_serves_every_packet(project):
    assert cleared(project, {"limits.csv": LIMITS + "Boscalid,,,1.5\n"}) == ["L-101", "L-102"]


def test_an_answer_about_a_title_fills_a_blank_scope(project):
    files = {
        "limits.csv": "Brussels limits\n" + LIMITS + "Boscalid,,,1.5\n",
        "recon.toml": '[leftovers]\n"title: Brussels limits" = "market=EU"',
    }
    assert cleared(project, files) == ["L-101"]


@pytest.mark.parametrize(
    ("title", "rows"),
    [
        ("EU and UK limits", "Boscalid,,,1.5\nFolpet,,EU,3\nFolpet,,UK,3\n"),
        ("Pears and Plums limits", "Boscalid,,,1.5\nFolpet,Pears,,3\nFolpet,Plums,,3\n"),
        ("EU limits", "Folpet,,EU,3\nFolpet,,UK,3\nBoscalid,,,1.5\n"),
    ],
)
def test_a_title_that_cannot_say_what_a_blank_means_is_a_leftover(project, title, rows):
    files = {"results.csv": TWO_LOTS, "limits.csv": f"{title}\n{LIMITS}{rows}", **OTHER_LIMITS}
    files["recon.toml"] = 'blanks = "any"'
    for review in project.review_bundle(files):
        assert review["action"] != CLEARS
        assert title in [leftover["text"] for leftover in review["leftovers"]]


@pytest.mark.parametrize("filled_row", ["", "Folpet,Pears,EU,3\n"], ids=["wholly", "partly"])
def test_a_name_that_is_mapped_to_a_table_with_blank_scopes_is_asked_about(project, filled_row):
    files = {
        "Brussels.csv": LIMITS + "Boscalid,Apples,,1.5\n" + filled_row,
        "recon.toml": '[leftovers]\n"Brussels.csv" = "limits"',
    }
    assert cleared(project, files | OTHER_LIMITS) == []


def test_a_blank_market_in_the_results_takes_the_titles_value(project):
    files = {
        "results.csv": "Japan results\n" + RESULTS + lot("L-101", "Pears", ""),
        "limits.csv": LIMITS + "Boscalid,Pears,EU,1.5\nBoscalid,Pears,Japan,0.1\n",
    }
    assert actions(project.review_bundle(files)) == ["HOLD_LOT"]


@pytest.mark.parametrize(
    "table",
    [
        f"EU limits\n{BARE_LIMITS}Folpet,3\n{BARE_LIMITS}Boscalid,1.5\n",
        f"EU limits\n{BARE_LIMITS}Folpet,3\n\nContinued\n{BARE_LIMITS}Boscalid,1.5\n",
        f"EU limits\n{BARE_LIMITS}Folpet,3\n{BARE_LIMITS}Thiram,3\n{BARE_LIMITS}Boscalid,1.5\n",
        f"EU limits\nCrop: Pears\n{BARE_LIMITS}Boscalid,1.5\n\nCrop: Apples\nBoscalid,1.5\n",
    ],
)
def test_a_title_holds_below_a_repeated_header(project, table):
    assert cleared(project, {"limits.csv": table, **OTHER_LIMITS}) == ["L-101"]


def test_a_later_title_replaces_an_earlier_one(project):
    table = f"EU limits\n{BARE_LIMITS}Folpet,3\n\nJapan limits\n{BARE_LIMITS}Boscalid,1.5\n"
    assert cleared(project, {"limits.csv": table}) == ["L-102"]


@pytest.mark.parametrize("start", [f"Limits in ppb\n{BARE_LIMITS}", f"{BARE_LIMITS},ppb\n"])
def test_a_unit_holds_below_a_repeated_header(project, start):
    files = {"results.csv": TWO_LOTS, "limits.csv": f"{start}Folpet,3\n{BARE_LIMITS}Boscalid,50\n"}
    assert actions(project.review_bundle(files)) == ["HOLD_LOT"] * 2


def test_limits_that_are_titled_for_one_lot_do_not_serve_another(project):
    files = {"limits L-101.csv": BARE_LIMITS + "Boscalid,1.5\n"}
    assert cleared(project, files) == []
    only_that_lot = RESULTS + lot("L-101", "Pears", "EU")
    assert cleared(project, {"results.csv": only_that_lot}) == ["L-101"]


@pytest.mark.parametrize("row", ["Boscalid,Apples,-,1.5\n", "Boscalid,-,Japan,1.5\n"])
def test_a_dash_in_a_scope_does_not_mean_any(project, row):
    assert cleared(project, {"limits.csv": LIMITS + row, **OTHER_LIMITS}) == []


def test_the_nearest_label_above_gives_a_value_that_is_not_repeated(project):
    table = (
        f"Market: EU\nCrop: Pears\n{BARE_LIMITS}Folpet,3\n\n"
        f"Market: Japan\nCrop: Apples\n{BARE_LIMITS}Folpet,3\n\n"
        f"Crop: Pears\n{BARE_LIMITS}Boscalid,1.5\n"
    )
    results = RESULTS + lot("L-101", "Pears", "EU") + lot("L-102", "Pears", "Japan")
    assert cleared(project, {"results.csv": results, "limits.csv": table}) == ["L-102"]


def test_a_star_in_a_scope_means_any(project):
    limits = LIMITS + "Boscalid,*,Japan,1.5\n"
    assert cleared(project, {"limits.csv": limits, **OTHER_LIMITS}) == ["L-102"]
