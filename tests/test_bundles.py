"""Users' own tables."""

import csv
import io
import json
import subprocess
from datetime import date

import openpyxl
import pytest
from packets import actions, decisions, gist

HEADER = "lot,commodity,sampled,analyte,result,limit\n"
RESULTS = (
    HEADER
    + "0287/21,Pears,2026-03-04,Boscalid,0.078,0.05\n"
    + "0287/21,Pears,2026-03-04,Captan,2.6,3\n"
    + "B,Plums,2026-03-25,Captan,0.01,0.01*\n"
)
LIMITS = """\
Name,entry_force,Product_code,Product_name,MRL,ApplicationDate
Imidacloprid (F),01/01/2020,0140020,Cherries (sweet),0.5,01/01/2020
Imidacloprid (F),16/05/2022,0140020,Cherries (sweet),0.01*,16/05/2022
Ethion,16/05/2022,0140020,Cherries (sweet),0.01*,16/05/2022
"Captan (sum of captan and THPI, as captan) (R)",14/06/2012,0152000,(b) strawberries,1.5,14/06/2012
Kaolin,14/06/2012,0140020,Cherries (sweet),No MRL required,14/06/2012
Folpet,14/06/2012,0140020,Cherries (sweet),,14/06/2012
"""


def review_of(project, files, *options):
    for name, text in files.items():
        project.write(f"bundle/{name}", text)
    return project.review("bundle", *options)


@pytest.mark.parametrize("kit", ["meal", "residue", "transfer"])
def test_a_core_set_written_as_a_bundle_gets_the_same_decisions(project, kit):
    project.with_set(kit).recon("unpack", kit, "bundle")

    def decided(path):
        return [
            (r["packet"], r["action"], [(x["decision"], x.get("ground")) for x in r["lines"]])
            for r in project.review(path)
        ]

    assert decided("bundle") == decided(f"corpora/{kit}/core")


@pytest.mark.parametrize(
    ("kit", "expected"),
    [
        ("residue", ["RELEASE_LOT", "HOLD_LOT", "READ_NOTES", "REQUEST_RETEST"]),
        ("transfer", ["POST_AS_PROPOSED", "NOTIFY_STUDENT_OF_GAP", "REFER_FOR_FACULTY_REVIEW"]),
        ("meal", ["NO_FINDINGS", "REVIEW_CLAIM"]),
    ],
)
def test_the_examples(project, kit, expected):
    assert actions(project.review(project.with_example(kit))) == expected


def test_files_as_people_save_them(project):
    forms = [
        RESULTS,
        RESULTS.replace(",", ";").replace(".", ",").replace("2,6", "2,600"),
        "\ufeff" + RESULTS.replace(",", "\t").replace("\n", "\r\n"),
        "Lab export, March\n\n" + RESULTS.replace("\nB,", "\n,,,,,\nB,") + "Total,,,,2.688,\n",
        RESULTS.replace(HEADER, " LOT ,Commodity,SAMPLED,Analyte , Result,MRL\n"),
        RESULTS.replace("2026-03-04", "04/03/2026").replace("2026-03-25", "25/03/2026"),
        RESULTS.replace("2026-03-04", "3/4/26").replace("2026-03-25", "3/25/26"),
        RESULTS.replace("2026-03-04", "4 March 2026").replace("0.078", "78±20 ppb"),
    ]
    paths = [project.write(f"{n}/results.csv", text).parent for n, text in enumerate(forms)]
    book = openpyxl.Workbook()
    book.active.title = "Results"
    book.create_sheet("Read me").append(["Exported in March"])
    for row in (["Lab export"], [], HEADER.strip().split(",")):
        book.active.append(row)
    book.active.append(["0287/21", "Pears", date(2026, 3, 4), "Boscalid", 0.078, 0.05])
    book.active.append(["0287/21", "Pears", date(2026, 3, 4), "Captan", 2.6, 3])
    book.active.append(["B", "Plums", date(2026, 3, 25), "Captan", 0.01, "0.01*"])
    book.save(project.path / "book.xlsx")
    reviews = project.review(*paths, "book.xlsx", "--kit=residue")
    assert list(map(decisions, reviews[:2])) == [["HOLD", "RELEASE"], ["RELEASE"]]
    assert list(map(gist, reviews)) == list(map(gist, reviews[:2])) * (len(forms) + 1)
    assert "no spray records" in reviews[0]["caveats"][0]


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
    assert (done.returncode, len(done.stdout.splitlines())) == (2, 2)
    assert cause in done.stderr
    if setting:
        assert setting.split()[0] in done.stderr
        assert len(review_of(project, {"recon.toml": setting})) == 3


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"results.csv": RESULTS + ",Pears,2026-04-03,Total DDT,9,3\n"}, "belongs to no packet"),
        ({"notes.csv": "lot,note\nZ,Do not ship.\n"}, "'Z' is not in results"),
        ({"notes (1).csv": "lot,note\nB,Do not ship.\n"}, "looks like the table 'notes'"),
        ({"results.csv": RESULTS + 'C,"Pears,2026-04-03,Captan,9,3\n'}, "a quote is unbalanced"),
        ({"results.csv": RESULTS + "C,Pears,2026-04-03,Captan,0."}, "cut off"),
        ({"recon.toml": "default_limt = 0.01"}, "default_limt"),
    ],
)
def test_what_belongs_to_no_packet_refuses_the_bundle(project, files, cause):
    for name, text in {"results.csv": RESULTS, **files}.items():
        project.write(f"bundle/{name}", text)
    done = project.recon("review", "bundle")
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr


def test_oversized_files_are_refused(project):
    with project.write("bundle/results.csv", RESULTS).open("ab") as file:
        file.truncate(50_000_001)
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "lot", "far"
    book.save(project.path / "sparse.xlsx")
    project.write("fake.xlsx", "not a workbook")
    errors = project.recon("review", "bundle", "sparse.xlsx", "fake.xlsx", "--kit=residue").stderr
    assert all(
        cause in errors for cause in ("limit of 50 MB", "10,000,000 cells", "not a readable .xlsx")
    )


def test_an_imported_table_of_limits(project):
    rows = {
        "Cherries (sweet),2022-06-01,imidacloprid,0.05": "HOLD",
        "Cherries (sweet),2022-04-04,imidacloprid,0.05": "RELEASE",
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
    reviews = review_of(
        project, {"results.csv": results, "limits.csv": LIMITS, "recon.toml": settings}
    )
    assert [decisions(review)[0] for review in reviews] == list(rows.values())
    assert "near: imidacloprid" in reviews[8]["lines"][0]["finding"]


def test_a_column_that_may_matter_keeps_a_lot_from_clearing(project):
    rows = (
        HEADER.replace("\n", ",Comments\n")
        + "A,Pears,2026-03-04,Captan,1,3,Really 4.0\nB,Pears,2026-03-04,Captan,1,3,\n"
    )
    for settings, action in (("", "READ_NOTES"), ('ignore = ["comments"]', "RELEASE_LOT")):
        reviews = review_of(project, {"results.csv": rows, "recon.toml": settings})
        assert actions(reviews) == [action, "RELEASE_LOT"]


CLEAN = HEADER + "A,Pears,2026-03-04,Captan,1,3\nB,Pears,2026-03-04,Captan,1,3\n"
RETESTED = "lot,note\nA,Captan was retested at 4 mg/kg.\n"


@pytest.mark.parametrize(
    ("heading", "worrying", "idle"),
    [
        ("Retest result", "4", "-"),
        ("Hold", "yes", "no"),
        ("Status", "REJECTED", "Final"),
        ("Info", "Smells of diesel", "Class 1"),
        ("Sampled by", "nobody knows who", "Maria de la Cruz"),
        ("", "do not ship", "17"),
    ],
)
def test_an_unread_cell_is_judged_by_what_it_holds(project, heading, worrying, idle):
    cells = (heading, worrying, idle)
    rows = "".join(f"{r},{cell}\n" for r, cell in zip(CLEAN.splitlines(), cells, strict=True))
    reviews = review_of(project, {"results.csv": rows})
    assert actions(reviews) == ["READ_NOTES", "RELEASE_LOT"]
    assert f"unread: {heading or 'column 7'}." in " ".join(reviews[0]["caveats"])


@pytest.mark.parametrize(
    ("name", "path", "other_lot"),
    [
        ("notes.txt", "bundle", "READ_NOTES"),
        ("notes.xlsx", "bundle", "READ_NOTES"),
        ("Sprays.csv.txt", "bundle", "READ_NOTES"),
        ("comments.csv", "bundle", "READ_NOTES"),
        ("extra.csv", "bundle", "RELEASE_LOT"),
        ("notes (1).csv", "bundle/results.csv", "READ_NOTES"),
    ],
)
def test_an_unread_file_that_may_matter_keeps_a_lot_from_clearing(project, name, path, other_lot):
    project.write("bundle/results.csv", CLEAN)
    project.write(f"bundle/{name}", RETESTED)
    reviews = project.review(path)
    assert actions(reviews) == ["READ_NOTES", other_lot]
    assert f"unread: {name}." in " ".join(reviews[0]["caveats"])
    project.write("bundle/recon.toml", f'ignore = ["{name}"]')
    assert actions(project.review(path)) == ["RELEASE_LOT"] * 2


def test_an_id_in_an_unread_table_is_spelled_as_in_any_other(project):
    name = "\nLOT\u00a07,"
    files = {
        "results.csv": CLEAN.replace("\nA,", name),
        "extra.csv": RETESTED.replace("\nA,", name),
    }
    assert actions(review_of(project, files)) == ["READ_NOTES", "RELEASE_LOT"]


def test_an_unread_sheet_keeps_the_lots_that_it_names_from_clearing(project):
    book = openpyxl.Workbook()
    for title, text in {"Results": CLEAN, "QA": RETESTED, "How to": "Fill in Results"}.items():
        sheet = book.create_sheet(title)
        for row in csv.reader(io.StringIO(text)):
            sheet.append(row)
    book.save(project.path / "lots.xlsx")
    assert actions(project.review("lots.xlsx", "--kit=residue")) == ["READ_NOTES", "RELEASE_LOT"]


def test_a_saved_review_and_a_tables_source_change_nothing(project):
    project.write("bundle/results.csv", CLEAN)
    saved = project.recon("review", "bundle", "--format=csv").stdout
    beside = {"sheet.csv": saved, "results.xlsx": "", "README.txt": "From the laboratory."}
    assert actions(review_of(project, beside)) == ["RELEASE_LOT"] * 2


def test_a_group_for_nearly_this_commodity_is_not_skipped(project):
    bundle = project.with_example("residue")
    project.write("bundle/groups.csv", project.read("bundle/groups.csv").replace("Pears", "Pear"))
    assert "it is nearly Pears" in project.recon("review", bundle).stderr


def test_no_mrl_means_no_row(project):
    (review,) = review_of(
        project, {"results.csv": HEADER + "A,Pears,2026-03-04,Captan,0.001,No MRL\n"}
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
    assert grounds == [
        ["GRADE_BELOW_MINIMUM", "GRADE_BELOW_MINIMUM", "UNITS_SHORT"],
        ["NO_ARTICULATION", "GRADE_BELOW_MINIMUM"],
        ["UNITS_SHORT", None],
    ]


def test_meal_attendance_factor_and_a_missing_day_without_a_tally(project):
    bundle = project.with_example("meal")
    project.edit("bundle/counts.csv", "OAK-2026-06,06/03/2026,lunch,1,90,20,38,2\n", "")
    oak, elm = project.review(bundle)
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


def signed_sheet(project, *options, corrections):
    rows = list(
        csv.DictReader(
            io.StringIO(project.recon("review", "bundle", "--format=csv", *options).stdout)
        )
    )
    writer = csv.DictWriter(out := io.StringIO(), rows[0])
    writer.writeheader()
    writer.writerows(
        row | {"signed_by": "QA"} | corrections.get((row["packet"], row["line"]), {})
        for row in rows
    )
    return project.write("signed.csv", out.getvalue())


def test_a_signed_sheet_becomes_a_key_that_git_does_not_see(project):
    project.write("bundle/results.csv", RESULTS)
    subprocess.run(["git", "init", "-q"], cwd=project.path, check=True)
    pack = ("pack", "bundle", "--set=mine", "--gold=signed.csv")
    signed_sheet(project, corrections={("B", "R1"): {"signed_by": ""}})
    assert "nobody has signed" in project.recon(*pack).stderr
    signed_sheet(project, corrections={("0287/21", "R1"): {"decision": "release"}})
    packed = project.recon(*pack).stdout
    assert "kept out of git" in packed
    assert "the key says RELEASE, and the rules HOLD" in packed
    assert "0287/21:R1" in project.pytest("--set=mine", "-m", "lines").text
    assert project.recon("settle", "residue", "mine", "B:R1").returncode == 2
    assert project.recon("settle", "residue", "mine", "0287/21:R1").returncode == 0
    project.pytest("--set=mine", "--arm=note-patterns", "-m", "lines").assert_outcomes(
        passed=2, failed=1
    )
    assert project.pytest("--set=mine", "--snapshot-update").ret == 0
    assert "mine" not in subprocess.check_output(
        ["git", "status", "--porcelain", "-uall"], cwd=project.path, text=True
    )
    project.edit("bundle/results.csv", "2.6", "2.7")
    assert "would be lost" in project.recon(*pack).stderr


@pytest.mark.parametrize("kit", ["meal", "transfer"])
def test_an_uncorrected_sheet_agrees_with_the_arm_that_wrote_it(project, kit):
    project.with_example(kit)
    signed_sheet(project, corrections={})
    assert (
        "passes the gate"
        in project.recon("pack", "bundle", "--set=mine", "--gold=signed.csv").stdout
    )
    assert project.pytest("--set=mine").ret == 0
