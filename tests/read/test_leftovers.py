"""Every cell and file is accounted for, or else it keeps its packets from clearing."""

import csv
import io
import shutil

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from openpyxl.comments import Comment
from packets import CLEAN, HEADER, actions, decisions

LIMITS = "analyte,commodity,limit\nCaptan,Pears,3\nFolpet,Pears,3\n"
BARE = "lot,commodity,sampled,analyte,result\n"
TWO_LOTS = BARE + "L-1,Pears,2026-03-04,Captan,1\nL-2,Pears,2026-03-04,Folpet,1\n"


def add_column(book, sheet, text):
    book[sheet].cell(1, 9, "Extra")
    book[sheet].cell(2, 9, text)


def add_comment(book, sheet, text):
    book[sheet]["B2"].comment = Comment(text, "QA")


def add_footer(book, sheet, text):
    book[sheet].append([text])


def add_distant_cell(book, sheet, text):
    book[sheet].cell(9, 7, text)


def add_sheet(book, sheet, text):
    book.create_sheet("Other").append([text])


texts = st.one_of(
    st.sampled_from(["ok", "no", "0", "-", "17", "Final", "n/a", "Total", "Pears", "mg/kg"]),
    st.text(st.characters(categories=["Lu", "Ll", "Nd"], max_codepoint=0xFF), min_size=1),
).filter(lambda text: "µ" not in text)


@settings(
    max_examples=60,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    add=st.sampled_from([add_column, add_comment, add_footer, add_distant_cell, add_sheet, None]),
    sheet=st.sampled_from(["results", "limits"]),
    suffix=st.sampled_from([".txt", ".csv", ".md"]),
    text=texts,
)
def test_whatever_is_added_to_a_clear_bundle_blocks_it_and_is_named(
    project, add, sheet, suffix, text
):
    shutil.rmtree(project.path / "bundle", ignore_errors=True)
    book = openpyxl.Workbook()
    for name, table in {"results": TWO_LOTS, "limits": LIMITS}.items():
        page = book.create_sheet(name)
        for row in csv.reader(io.StringIO(table)):
            page.append(row)
    (project.path / "bundle").mkdir()
    if add:
        add(book, sheet, text)
    else:
        project.write(f"bundle/extra{suffix}", text)
    book.save(project.path / "bundle/lots.xlsx")

    first = project.review_bundle({})[0]
    assert first["action"] == "READ_NOTES"
    (leftover,) = first["leftovers"]
    assert text in leftover["text"]
    assert leftover["source"].startswith("lots.xlsx" if add else "extra")


def test_a_cell_blocks_its_own_packet_until_its_column_is_ignored(project):
    rows = HEADER.replace("\n", ",Lab status\n") + "A,Pears,2026-03-04,Captan,1,3,Final\n"
    files = {"results.csv": rows + "B,Pears,2026-03-04,Captan,1,3,\n"}
    assert actions(project.review_bundle(files)) == ["READ_NOTES", "RELEASE_LOT"]
    table = " ".join(project.recon("review", "bundle").stdout.split())
    assert (
        "Lot A: Needs a person The column Lab status (results.csv cell G2) needs a person" in table
    )

    reviews = project.review_bundle({"recon.toml": 'ignore = ["lab*"]'})
    assert actions(reviews) == ["RELEASE_LOT"] * 2
    assert reviews[0]["ignored"] == ["column Lab status of results.csv"]


@pytest.mark.parametrize("column", ["note", "Remarks"])
@pytest.mark.parametrize("other", ["L-2", "North field"])
def test_a_text_that_names_another_packet_blocks_that_one_too(project, column, other):
    text = f"Unlike L-1, hold {other.upper()}: 2 pallets failed."
    cells = {"L-1": text, other: "", "2": ""}
    rows = (f'{lot},Pears,2026-03-04,Captan,1,3,"{cell}"\n' for lot, cell in cells.items())
    table = HEADER.replace("\n", f",{column}\n") + "".join(rows)

    own, named, _ = reviews = project.review_bundle({"results.csv": table})

    assert actions(reviews) == ["READ_NOTES", "READ_NOTES", "RELEASE_LOT"]
    assert len(own["notes"] + own["leftovers"]) == 1
    (mention,) = named["leftovers"]
    assert (mention["label"], mention["text"]) == ("mention", text)
    assert mention["source"].startswith("results.csv")


def test_a_note_above_a_table_blocks_another_packet_that_it_names(project):
    table = "commodity,sampled,analyte,result,limit\nPears,2026-03-04,Captan,1,3\n"
    files = {
        "results-1.csv": f"Lot: L-1\nNote: Hold L-2 as well.\n{table}",
        "results-2.csv": f"Lot: L-2\n{table}",
        "results-3.csv": f"Lot: L-3\n{table}",
    }
    assert actions(project.review_bundle(files)) == ["READ_NOTES", "READ_NOTES", "RELEASE_LOT"]


def test_a_cell_of_a_shared_row_refers_the_lines_that_use_it(project):
    limits = "analyte,commodity,limit,Status\nCaptan,Pears,3,revoked\nFolpet,Pears,3,\n"
    reviews = project.review_bundle({"results.csv": TWO_LOTS, "limits.csv": limits})
    assert list(map(decisions, reviews)) == [["REFER"], ["RELEASE"]]


@pytest.mark.parametrize(
    ("files", "other_lot"),
    [
        ({"mail.eml": "Subject: L-1\n\nPlease hold."}, "RELEASE_LOT"),
        ({"mail.txt": "Please hold."}, "READ_NOTES"),
        ({"extra.csv": "ref,remark\nl 1,Retested\n"}, "RELEASE_LOT"),
        ({"scan.png": "\x00"}, "READ_NOTES"),
        ({"inner/notes.csv": "lot,note\nL-1,Hold.\n"}, "READ_NOTES"),
        ({"notes.csv": "lot,note\nZ,Do not ship.\n"}, "READ_NOTES"),
        ({"results.csv": "DRAFT\n" + CLEAN}, "READ_NOTES"),
        ({"results.csv": "Résultats provisoires\n" + CLEAN}, "READ_NOTES"),
        ({"results.csv": CLEAN + "Total,,,,9,\n"}, "READ_NOTES"),
    ],
)
def test_what_is_in_no_row_blocks_the_packets_that_it_names_or_else_all(project, files, other_lot):
    reviews = project.review_bundle({"results.csv": CLEAN, **files})
    assert actions(reviews) == ["READ_NOTES", other_lot]


def test_ids_that_may_be_one_packet_block_both(project):
    reviews = project.review_bundle({"results.csv": CLEAN.replace("L-2", "l 01")})
    assert actions(reviews) == ["READ_NOTES"] * 2


def test_a_title_and_the_products_own_files_change_nothing(project):
    project.write("bundle/results.csv", "Laboratory export for March\n" + CLEAN)
    saved = {
        f"saved.{name}": project.recon("review", "bundle", f"--format={name}").stdout
        for name in ("csv", "json", "table")
    }
    project.recon("review", "bundle", "--record=bundle/record.json")
    assert actions(project.review_bundle({**saved, ".hidden": "x"})) == ["RELEASE_LOT"] * 2
    assert saved["saved.table"].count("Laboratory export for March") == 1


def test_a_letter_that_is_mapped_to_note_is_a_note_of_the_packet_that_it_names(project):
    files = {"results.csv": CLEAN, "mail.eml": "Subject: L-2\n\nPlease hold."}
    first, second = project.review_bundle({**files, "recon.toml": '[leftovers]\n"*.eml" = "note"'})
    assert (first["action"], second["leftovers"]) == ("RELEASE_LOT", [])
    assert second["notes"][0]["text"] == "L-2 Please hold."


def test_a_person_can_dismiss_a_leftover(project):
    project.review_bundle({"results.csv": CLEAN + "\nSigned for the laboratory\n"})
    project.recon("notes", "bundle")
    project.rule(ruling="dismiss", by="QA")
    assert actions(project.review("bundle")) == ["RELEASE_LOT"] * 2


@pytest.mark.parametrize(
    ("name", "action"),
    [
        ("limits.csv", "READ_NOTES"),
        ("Spray diary.csv", "READ_NOTES"),
        ("retest.eml", "READ_NOTES"),
        ("more.xlsx", "READ_NOTES"),
        ("lots.csv", "RELEASE_LOT"),
    ],
)
def test_an_empty_file_is_a_leftover_unless_it_may_be_the_review_itself(project, name, action):
    assert set(actions(project.review_bundle({"results.csv": CLEAN, name: ""}))) == {action}


def test_map_and_one_edit_take_a_new_export_to_a_decision(project):
    headings = "Batch ref,Commodity,Sampling dt,Analyte,Result,MRL,Lab,Method,Analyst,Room,PO,Page"
    project.write("bundle/export.csv", f"{headings}\nL-1,Pears,2026-03-04,Captan,1,3,a,b,c,d,e,f\n")
    assert "recon map" in project.recon("review", "bundle").stdout

    shown = project.recon("map", "bundle").stdout
    assert "2026-03-04" in shown
    assert actions(project.review_bundle({})) == ["READ_NOTES"]  # it ignores nothing by itself
    marked = project.read("bundle/recon.toml").replace('= "?"', '= "ignore"')
    project.write("bundle/recon.toml", marked)
    shown = project.recon("map", "bundle", "--by=Ada").stdout
    assert "Every column, sheet and file is accounted for" in shown
    assert actions(project.review("bundle")) == ["RELEASE_LOT"]


@pytest.mark.parametrize("format", ["table", "json", "csv"])
def test_a_refused_packet_is_in_every_output(project, format):
    project.write("bundle/results.csv", CLEAN + "L-3,Pears,2026-03-04,Captan,#N/A,3\n")
    done = project.recon("review", "bundle", f"--format={format}")
    assert done.returncode == 2
    action = "Not checked" if format == "table" else "REFUSED"
    assert all(text in done.stdout for text in ("L-3", action, "E4"))


def test_a_large_packet_with_many_notes_makes_a_small_sheet(project):
    rows = "".join(f"A,Pears,2026-03-04,Analyte {n},1,3\n" for n in range(600))
    notes = "".join(f"A,{n} {'word ' * 1000}\n" for n in range(200))
    project.write("bundle/results.csv", HEADER + rows)
    project.write("bundle/notes.csv", "lot,note\n" + notes)
    done = project.recon("review", "bundle", "--format=csv")
    assert done.returncode == 0
    assert len(done.stdout) < 2_000_000
