"""Users' own tables."""

import csv
import json
import re
from datetime import date
from zipfile import ZipFile

import openpyxl
import pytest
from packets import HEADER, RESULTS, actions, decisions, gist

LIMITS = """\
Name,entry_force,Product_code,Product_name,MRL,ApplicationDate
Imidacloprid (F),01/01/2020,0140020,Cherries (sweet),0.5,01/01/2020
Imidacloprid (F),16/05/2022,0140020,Cherries (sweet),0.01*,16/05/2022
Ethion,16/05/2022,0140020,Cherries (sweet),0.01*,16/05/2022
"Captan (sum of captan and THPI, as captan) (R)",14/06/2012,0152000,(b) strawberries,1.5,14/06/2012
Kaolin,14/06/2012,0140020,Cherries (sweet),No MRL required,14/06/2012
Folpet,14/06/2012,0140020,Cherries (sweet),,14/06/2012
"""


@pytest.mark.parametrize("kit", ["meal", "residue", "transfer"])
def test_a_core_set_written_as_a_bundle_gets_the_same_decisions(project, kit):
    project.with_set(kit).recon("unpack", kit, "bundle")

    def decided(path):
        return [
            (r["packet"], r["action"], [(x["decision"], x.get("ground")) for x in r["lines"]])
            for r in project.review(path)
        ]

    assert decided("bundle") == decided(f"corpora/{kit}/core")


EXAMPLES = {
    "residue": "RELEASE HOLD READ REQUEST RELEASE HOLD HOLD HOLD RELEASE HOLD",
    "transfer": "POST NOTIFY REFER POST REFER",
    "meal": "NO REVIEW NO REVIEW",
}


@pytest.mark.parametrize("kit", EXAMPLES)
def test_the_examples(project, kit):
    reached = actions(project.review(project.with_example(kit)))
    assert [action.partition("_")[0] for action in reached] == EXAMPLES[kit].split()


def test_files_as_people_save_them(project):
    forms = [
        RESULTS,
        RESULTS.replace(",", ";").replace(".", ",").replace("2,6", "2,600"),
        "\ufeff" + RESULTS.replace(",", "\t").replace("\n", "\r\n"),
        "Lab export, March\n\n" + RESULTS.replace("\nB,", "\n,,,,,\nB,") + "Total,,,,2.688,\n",
        RESULTS.replace(HEADER, " LOT ,Commodity,SAMPLED,Analyte , Result,MRL\n"),
        RESULTS.replace("2026-03-04", "04/03/2026").replace("2026-03-25", "25/03/2026"),
        RESULTS.replace("2026-03-04", "3/4/26").replace("2026-03-25", "3/25/26"),
        RESULTS.replace("2026-03-04", "46085").replace("2026-03-25", "46106"),
        RESULTS.replace("2026-03-04", "4 March 2026").replace("0.078", "78±20 ppb"),
    ]
    paths = [project.write(f"{n}/results.csv", text).parent for n, text in enumerate(forms)]
    book = openpyxl.Workbook()
    book.active.title = "Results"
    book.create_sheet("Empty")
    for row in (["Lab export"], [], HEADER.strip().split(",")):
        book.active.append(row)
    book.active.append(["0287/21", "Pears", date(2026, 3, 4), "Boscalid", 0.078, 0.05])
    book.active.append(["0287/21", "Pears", date(2026, 3, 4), "Captan", 2.6, 3])
    book.active.append(["B", "Plums", date(2026, 3, 25), "Captan", 0.01, "0.01*"])
    book.save(project.path / "book.xlsx")
    reviews = project.review(*paths, "book.xlsx", "--kit=residue")
    assert list(map(decisions, reviews[:2])) == [["HOLD", "RELEASE"], ["RELEASE"]]
    assert list(map(gist, reviews)) == list(map(gist, reviews[:2])) * (len(forms) + 1)
    assert "no spray records" in " ".join(reviews[0]["caveats"])


@pytest.mark.parametrize(
    ("row", "cause", "setting"),
    [
        (
            "C,Pears,03/04/2026,Captan,1,3",
            "results.csv:5: row 5, column 'sampled'",
            'dates = "day-first"',
        ),
        (
            'C,Pears,2026-04-03,Captan,"1,000",3',
            "results.csv:5: row 5, column 'result'",
            'decimal = "point"',
        ),
        ("C,Pears,2026-04-03,Captan,0,5,3", "more cells than the header", None),
        ("C,Pears,2026-04-03,Captan,high,3", "'high' is not a number", None),
    ],
)
def test_a_bad_row_refuses_its_own_packet_only(project, row, cause, setting):
    project.write("bundle/results.csv", f"{RESULTS}{row}\n")
    done = project.recon("review", "bundle", "--format=json")
    assert (done.returncode, len(done.stdout.splitlines())) == (2, 3)
    assert json.loads(done.stdout.splitlines()[2])["action"] == "REFUSED"
    assert cause in done.stderr
    if setting:
        assert setting.split()[0] in done.stderr
        assert len(project.review_bundle({"recon.toml": setting})) == 3


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"results.csv": RESULTS + 'C,"Pears,2026-04-03,Captan,9,3\n'}, "a quote is unbalanced"),
        ({"results.csv": RESULTS + "C,Pears,2026-04-03,Captan,0."}, "cut off"),
        ({"recon.toml": "default_limt = 0.01"}, "default_limt"),
    ],
)
def test_a_damaged_file_refuses_the_bundle(project, files, cause):
    for name, text in {"results.csv": RESULTS, **files}.items():
        project.write(f"bundle/{name}", text)
    done = project.recon("review", "bundle")
    assert done.returncode == 2
    assert "bundle: Not checked" in done.stdout
    assert cause in done.stderr


def test_a_workbook_whose_rows_are_stored_out_of_order_is_not_taken_for_a_huge_one(project):
    book = openpyxl.Workbook()
    book.active.append(["lot", "crop", "sampled", "analyte", "result", "limit"])
    for number in range(1100):
        book.active.append([f"L-{number}", "Pears", "2026-09-14", "Captan", 1, 3])
    book.active["Z1"] = "note"
    book.save(in_order := project.path / "in order.xlsx")
    with ZipFile(in_order) as source, ZipFile(project.path / "results.xlsx", "w") as copy:
        for name in source.namelist():
            xml = source.read(name)
            rows = re.findall(rb"<row .*?</row>", xml)
            copy.writestr(name, xml.replace(b"".join(rows), b"".join(reversed(rows))))
    assert len(project.recon("read", "results.xlsx").stdout.splitlines()) == 1101


def test_oversized_files_are_refused(project):
    with project.write("bundle/results.csv", RESULTS).open("ab") as file:
        file.truncate(50_000_001)
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "lot", "far"
    book.save(project.path / "sparse.xlsx")
    project.write("fake.xlsx", "not a workbook")
    errors = project.recon("review", "bundle", "sparse.xlsx", "fake.xlsx", "--kit=residue").stderr
    assert all(
        cause in errors for cause in ("limit of 50 MB", "3,000,000 cells", "damaged, or no .xlsx")
    )


def test_an_imported_table_of_limits(project):
    rows = {
        "Cherries (sweet),2022-06-01,imidacloprid,0.05": "HOLD",
        "Cherries (sweet),2022-02-04,imidacloprid,0.05": "RELEASE",
        "140020,2022-04-04,Ethion,0.001": "INSUFFICIENT_EVIDENCE",
        "Strawberries,2022-06-01,captan (sum),1.5": "RELEASE",
        "Strawberries,2022-06-01,Ethion,0.01": "RELEASE",  # no row for the pair, so the default
        "Strawberries,2022-06-01,Ethion,0.02": "HOLD",
        "Cherries (sweet),2022-06-01,Kaolin,90": "RELEASE",
        "Cherries (sweet),2022-06-01,Folpet,0.001": "INSUFFICIENT_EVIDENCE",
        "Cherries (sweet),2022-06-01,Imidaclopird,0.001": "INSUFFICIENT_EVIDENCE",
        "Cherries,2022-06-01,Ethion,0.001": "INSUFFICIENT_EVIDENCE",
        "Cherries (sweet),2022-06-01,China clay,90": "RELEASE",
    }
    results = "Sample ID,commodity,sampled,analyte,result\n" + "".join(
        f"L{n},{row}\n" for n, row in enumerate(rows)
    )
    settings = (
        'default_limit = 0.01\n[columns]\nlot = "Sample ID"\n[analytes]\n"China clay" = "Kaolin"\n'
    )
    reviews = project.review_bundle(
        {"results.csv": results, "limits.csv": LIMITS, "recon.toml": settings}
    )
    assert [decisions(review)[0] for review in reviews] == list(rows.values())
    assert "near: imidacloprid" in reviews[8]["lines"][0]["finding"]


def test_a_group_for_nearly_this_commodity_is_not_skipped(project):
    bundle = project.with_example("residue")
    project.write("bundle/groups.csv", project.read("bundle/groups.csv").replace("Pears", "Pear"))
    assert "it is nearly Pears" in project.recon("review", bundle).stderr


def test_no_mrl_means_no_row(project):
    (review,) = project.review_bundle(
        {"results.csv": HEADER + "A,Pears,2026-03-04,Captan,0.001,No MRL\n"}
    )
    assert review["lines"][0]["ground"] == "NO_TOLERANCE_ESTABLISHED"


def test_transfer_sequences_grades_and_factors(project):
    bundle = project.with_example("transfer")
    project.edit("bundle/applications.csv", "Calculus B,5,quarter,C,", "Calculus B,5,quarter,C-,")
    project.edit(
        "bundle/applications.csv", "Composition,4.5,quarter,C-", "Composition,4.5,quarter,P"
    )
    project.write("bundle/recon.toml", "quarter_factor = 0.66")
    grounds = [[line["ground"] for line in review["lines"]] for review in project.review(bundle)]
    assert grounds[:3] == [
        ["GRADE_BELOW_MINIMUM", "GRADE_BELOW_MINIMUM", "UNITS_SHORT"],
        ["NO_ARTICULATION", "GRADE_BELOW_MINIMUM"],
        ["UNITS_SHORT", None],
    ]


def test_meal_attendance_factor_and_a_missing_day_without_a_tally(project):
    bundle = project.with_example("meal")
    project.edit("bundle/counts.csv", "OAK-2026-06,06/03/2026,lunch,1,90,20,38,2\n", "")
    oak, elm, *_ = project.review(bundle)
    assert decisions(oak) == ["UNSUPPORTED"] * 3
    assert elm["lines"][0]["over_attendance"] == ["2026-06-02"]


def test_formulas_stay_text_and_numbers_stay_numbers(project):
    project.write(
        "bundle/results.csv",
        HEADER + "=1+1,Pears,2026-03-04,@SUM(A1),4,3\n-2,Pears,2026-03-04,+x,4,3\n",
    )
    rows = list(
        csv.DictReader(project.recon("review", "bundle", "--format=csv").stdout.splitlines())
    )
    assert [(row["packet"], row["finding"][:2], row["margin"]) for row in rows] == [
        ("'=1+1", "'@", "-1"),
        ("'-2", "'+", "-1"),
    ]


def test_unknown_columns_are_never_sent(project, server):
    rows = (
        "lot,commodity,sampled,analyte,result,limit,canary "
        "price\nA,Pears,2026-03-04,Captan,1,3,canary\n"
    )
    project.write("bundle/results.csv", rows)
    project.recon("review", "bundle", "--live", "--arm=model", "--max-calls=1")
    assert "Captan" in server.calls[0].prompt
    assert "canary" not in json.dumps(server.calls[0].body)
