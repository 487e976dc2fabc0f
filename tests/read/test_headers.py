"""Files as laboratories, registrars and school districts keep them."""

import io
import json
import re
from datetime import date
from zipfile import ZipFile

import odf.opendocument
import odf.table
import odf.text
import openpyxl
import pytest
import xlwt
from openpyxl.styles import Font
from packets import CLEAN, HEADER, actions, decisions
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

ROWS = [HEADER.strip().split(","), ["A", "Pears", "2026-03-04", "Captan", 4, 3]]
CLAIM = "packet,meal,category,claimed,days,enrollment\nA,lunch,free,100,2,100\n"


@pytest.mark.parametrize(
    "results",
    [
        "Lot:,A\nCommodity:,Pears\nSampled:,2026-03-04\n\nAnalyte,Result,MRL\nCaptan,1,3\nFolpet,4,3\n",
        "Crop,Pears\nSampled,4 March 2026\nLot,A\nAnalyte,Result,MRL\nCaptan,1,3\nFolpet,4,3\n",
        HEADER + "A,Pears,2026-03-04,Captan,1,3\n,,,Folpet,4,3\n",
        HEADER + "A,Pears,2026-03-04,Captan,1,3\n\nlot,crop,sampled,analyte,MRL,result\n"
        "A,Pears,2026-03-04,Folpet,3,4\n",
        "lot,crop,sampled,analyte,result (ppb),MRL (mg/kg)\n"
        "A,Pears,2026-03-04,Captan,1000,3\nA,Pears,2026-03-04,Folpet,4000,3\n",
    ],
    ids=["block", "block-without-colons", "continuation", "second-header", "units-in-headings"],
)
def test_layouts(project, results):
    (review,) = project.review_bundle({"results.csv": results})
    assert (decisions(review), review["leftovers"]) == (["RELEASE", "HOLD"], [])


def test_a_wide_table_with_a_row_of_units_in_two_files(project):
    wide = "lot,crop,sampled,Captan,Folpet\n,,,µg/kg,mg/kg\n{},Pears,2026-03-04,2000,{}\n"
    limits = "analyte,crop,limit\nCaptan,Hops,150\nCaptan,Pears,3\nFolpet,Pears,3\n"
    files = {"results 1.csv": wide.format("A", 1), "results 2.csv": wide.format("B", 4)}
    reviews = project.review_bundle({**files, "limits.csv": limits})
    assert list(map(decisions, reviews)) == [["RELEASE", "RELEASE"], ["RELEASE", "HOLD"]]
    assert reviews[1]["lines"][1]["source"] == ["results 2.csv row 3", "limits.csv row 4"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_encodings(project, encoding):
    text = HEADER + "A,Pêches,2026-03-04,Captan,900 µg/kg,3 mg/kg\n"
    project.write("bundle/results.csv", "").write_bytes(text.encode(encoding))
    assert project.review("bundle")[0]["lines"][0]["margin"] == 2.1


def test_a_lone_symbol_does_not_change_the_encoding(project):
    (review,) = project.review_bundle({"results.csv": HEADER + "A,Pears,2026-03-04,Captan,≤1,3\n"})
    assert review["action"] == "RELEASE_LOT"


def test_result_spellings(project):
    released = ["BLQ", "<RL", "n.n.", "ND (<0.01)", "≤0.01", "0.05 (±50%)"]
    rows = (
        f"L{n},Pears,2026-03-04,Captan,{text},3,0.01\n" for n, text in enumerate([*released, ">2"])
    )
    reviews = project.review_bundle({"results.csv": HEADER[:-1] + ",loq\n" + "".join(rows)})
    assert actions(reviews) == ["RELEASE_LOT"] * len(released) + ["REQUEST_RETEST"]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (
            {"limits.csv": "analyte,commodity,limit\nFolpet,Hops,9\nCaptan,,150\n"},
            'blanks = "above" or "any"',
        ),
        (
            {"limits.csv": "analyte,commodity,limit\nCaptan,Pears,9\nCaptan,Pears,0.1\n"},
            "limits.csv row 2 gives another limit",
        ),
        ({"results.csv": HEADER + "A,Pears,2026-03-04,Captan,900 ppb,3\n"}, "cell F2"),
    ],
)
def test_what_is_ambiguous_is_refused(project, files, cause):
    results = "lot,commodity,sampled,analyte,result\nA,Pears,2026-03-04,Captan,1\n"
    (review,) = project.review_bundle({"results.csv": results, **files})
    assert review["action"] == "REFUSED"
    assert cause in review["refusal"]


def set_format(cell, number_format):
    cell.number_format = number_format


@pytest.mark.parametrize(
    ("change", "action"),
    [
        (lambda sheet: sheet.merge_cells("A2:A3"), "HOLD_LOT"),
        (lambda sheet: setattr(sheet.row_dimensions[2], "hidden", True), "READ_NOTES"),
        (lambda sheet: setattr(sheet["E2"], "font", Font(strike=True)), "READ_NOTES"),
        (lambda sheet: sheet.cell(2, 6, "#N/A"), "REFUSED"),
        (lambda sheet: sheet.cell(2, 5, "=1+1"), "REFUSED"),
        (lambda sheet: set_format(sheet["E2"], "0%"), "REFUSED"),
        (lambda sheet: set_format(sheet["F2"], '0 "ppb"'), "REFUSED"),
        (lambda sheet: set_format(sheet["F2"], "0.00"), "RELEASE_LOT"),
    ],
    ids=["merged", "hidden", "struck", "error", "formula", "percent", "unit", "plain-format"],
)
def test_what_a_workbook_shows_besides_its_values(project, change, action):
    sheet = (book := openpyxl.Workbook()).active
    sheet.append(ROWS[0])
    sheet.append(["A", "Pears", date(2026, 3, 4), "Captan", 1, 3])
    sheet.append(["B", "Pears", date(2026, 3, 4), "Folpet", 4, 3])
    change(sheet)
    book.save(project.write("bundle/lots.xlsx", ""))
    assert project.review_bundle({})[0]["action"] == action


@pytest.mark.parametrize(("mode", "action"), [("auto", "RELEASE_LOT"), ("manual", "REFUSED")])
def test_a_formulas_value_is_not_trusted_if_calculation_is_manual(project, mode, action):
    book = openpyxl.Workbook()
    book.active.append(ROWS[0])
    book.active.append(["A", "Pears", date(2026, 3, 4), "Captan", "=3-2", 3])
    book.calculation.calcMode = mode
    book.calculation.fullCalcOnLoad = False
    book.save(saved := io.BytesIO())
    with ZipFile(saved) as old, ZipFile(project.write("bundle/lots.xlsx", ""), "w") as new:
        for name in old.namelist():  # openpyxl stores no value for a formula, so add one
            new.writestr(name, re.sub(rb"<v ?/>|<v></v>", b"<v>1</v>", old.read(name)))
    assert actions(project.review_bundle({})) == [action]


def save_xls(path):
    sheet = (book := xlwt.Workbook()).add_sheet("Sheet1")
    for number, row in enumerate(ROWS):
        for column, value in enumerate(row):
            sheet.write(number, column, value)
    book.save(path)


def save_ods(path):
    book, table = odf.opendocument.OpenDocumentSpreadsheet(), odf.table.Table(name="Sheet1")
    for row in ROWS:
        table.addElement(line := odf.table.TableRow())
        for value in row:
            line.addElement(cell := odf.table.TableCell(valuetype="string"))
            cell.addElement(odf.text.P(text=str(value)))
    book.spreadsheet.addElement(table)
    book.save(path)


@pytest.mark.parametrize(("name", "save"), [("a.xls", save_xls), ("a.ods", save_ods)])
def test_other_workbooks(project, name, save):
    save(name)
    assert actions(project.review(name)) == ["HOLD_LOT"]


def test_the_text_of_a_pdf_is_shown(project):
    page = (pdf := PdfWriter()).add_blank_page(200, 200)
    font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    font = DictionaryObject({NameObject(key): NameObject(value) for key, value in font.items()})
    fonts = DictionaryObject({NameObject("/F"): font})
    page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): fonts})
    (content := DecodedStreamObject()).set_data(b"BT /F 9 Tf (Please hold L-2.) Tj ET")
    page.replace_contents(content)
    pdf.write(project.write("bundle/letter.pdf", ""))
    first, second = project.review_bundle({"results.csv": CLEAN})
    assert (first["action"], second["leftovers"][0]["text"]) == ("RELEASE_LOT", "Please hold L-2.")


def test_a_format_that_cannot_be_read_is_refused_by_its_name(project):
    project.write("lots.numbers", "PK")
    assert "a .numbers file cannot be read" in project.recon("review", "lots.numbers").stderr


def test_coded_results_need_only_settings(project):
    results = """\
sampId,sampMatText,sampY,sampled,paramText,resUnit,resLOQ,resVal,resType,evalLowLimit
S1,Apples,2026,2026-09-14,Captan,G061A,0.01,,LOQ,10
S2,Apples,2026,2026-09-14,Captan,G050A,10,40,VAL,10000
S3,Apples,2026,2026-09-14,Boscalid,G061A,0.01,2.3,VAL,2
"""
    settings = """\
ignore = ["sampY"]
[columns]
lot = "sampId"
commodity = "sampMatText"
analyte = "paramText"
result = "resVal"
loq = "resLOQ"
limit = "evalLowLimit"
unit = "resUnit"
qualifier = "resType"
[values]
unit = { G061A = "mg/kg", G050A = "µg/kg" }
qualifier = { LOQ = "<LOQ", VAL = "" }
"""
    reviews = project.review_bundle({"results.csv": results, "recon.toml": settings})
    assert actions(reviews) == ["RELEASE_LOT", "RELEASE_LOT", "HOLD_LOT"]
    assert reviews[1]["lines"][0]["margin"] == 9.96


def test_coded_limits_need_only_settings(project):
    results = """\
SAMPLE_PK|COMMOD|PESTCODE|CONCEN|LOD|CONUNIT|MEAN
1|PE|052||0.005|M|ND
2|PE|052|0.4|0.005|M|O
3|PE|034|0.4|0.005|M|O
"""
    limits = "PESTCODE,COMMOD,EPATOL,TOLUNIT,NOTE\n052,PE,8,M,\n034,PE,NT,M,\n001,PE,0.03,M,AL\n"
    settings = """\
[columns]
lot = "SAMPLE_PK"
commodity = "COMMOD"
analyte = "PESTCODE"
result = "CONCEN"
loq = "LOD"
limit = "EPATOL"
unit = ["CONUNIT", "TOLUNIT"]
qualifier = "MEAN"
[values]
unit = { M = "ppm" }
qualifier = { O = "" }
limit = { NT = "No MRL" }
[every_file.results]
sampled = 2026-09-14
"""
    files = {"results.csv": results, "limits.csv": limits, "recon.toml": settings}
    assert actions(project.review_bundle(files)) == ["RELEASE_LOT", "RELEASE_LOT", "HOLD_LOT"]


def test_a_claim_with_a_column_for_each_line_needs_only_settings(project):
    claims = (
        "siteid,claimdate,freeeligqty,redceligqty,lunchdays,lunchservedfree,lunchservedredc\n"
        "0001,2026-09-01,100,20,2,120,41\n"
    )
    settings = """\
[headings.claims]
claimdate = "month"
freeeligqty = "enrollment category=free"
redceligqty = "enrollment category=reduced"
lunchdays = "days meal=lunch"
lunchservedfree = "claimed meal=lunch category=free"
lunchservedredc = "claimed meal=lunch category=reduced"
"""
    (review,) = project.review_bundle({"claims.csv": claims, "recon.toml": settings})
    assert (decisions(review)[:2], review["leftovers"]) == (["UNSUPPORTED", "EDIT-CHECK"], [])


def test_a_worksheet_with_two_header_rows_day_numbers_and_totals(project):
    counts = """\
Site: A
Month: September 2026
,Lunch,,
Day,Free,Reduced,Paid
1,60,0,0
2,40,0,0
Total,100,0,0
"""
    assert actions(project.review_bundle({"claims.csv": CLAIM, "counts.csv": counts})) == [
        "NO_FINDINGS"
    ]


def test_an_oversized_lot_is_refused_and_the_others_are_reviewed(project):
    rows = "".join(f"A,Pears,2026-03-04,Analyte {n},1,3\n" for n in range(20_000))
    *others, last = project.review_bundle({"results.csv": CLEAN + rows})
    assert actions(others) == ["RELEASE_LOT"] * 2
    assert "more than 1,000 lines" in json.dumps(last)
