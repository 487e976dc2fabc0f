"""A new kind of file is asked about once, and the next file of that kind is not asked about."""

import csv
import json
import re
import shutil
import struct
from datetime import datetime, timedelta

import openpyxl
import pytest
import xlwt
from odf import opendocument, style, table, text
from openpyxl.formatting.rule import CellIsRule, ColorScaleRule, FormulaRule
from openpyxl.styles import Font, PatternFill
from packets import CLEAN, HEADER, ROOT, actions

from recon_pytest.cli import asking

CLEAR = {"RELEASE_LOT", "POST_AS_PROPOSED", "NO_FINDINGS"}
SETTLED = "Every column, sheet and file is accounted for"
LIMITS = "analyte,commodity,limit\nCaptan,Pears,3\nCaptan,Plums,0.5\n"
with (ROOT / "tests/ordinary/expected.csv").open(encoding="utf-8", newline="") as listed:
    ORDINARY = list(csv.DictReader(listed))


@pytest.fixture
def answer(project, monkeypatch):
    """Runs `recon map` as a person does who knows some answers, and takes every proposal."""

    def run(known, *options, otherwise=""):
        asked = []
        ask = asking.ask

        def ask_and_reply(question, *position):
            asked.append(question)
            replies = [reply for words, reply in known.items() if words in question.asked]
            replies = iter(replies or ["" if question.proposal else otherwise])
            monkeypatch.setattr("builtins.input", lambda prompt: next(replies))
            return ask(question, *position)

        with monkeypatch.context() as patch:
            patch.setattr(asking, "ask", ask_and_reply)
            done = project.recon("map", "bundle", "--ask", "--by=Ada", *options)
        assert done.returncode == 0, done.stderr
        return asked, done.stdout

    return run


def a_week_later(value):
    """Dates move on, and the digits of ids change."""
    if isinstance(value, datetime):
        return value + timedelta(7)
    if not isinstance(value, str):
        return value
    for pattern, form in ((r"\d{4}-\d\d-\d\d", "%Y-%m-%d"), (r"\d+/\d+/\d{4}", "%m/%d/%Y")):
        for day in set(re.findall(pattern, value)):
            value = value.replace(day, f"{datetime.strptime(day, form) + timedelta(7):{form}}")
    return re.sub(r"\b([A-Z]{1,2}-\d+|8821)\b", r"\g<1>7", value)


def next_weeks_copy(folder):
    for path in sorted(folder.glob("*.csv")):
        lines = map(a_week_later, path.read_text(encoding="utf-8").splitlines(keepends=True))
        path.write_text("".join(lines), encoding="utf-8")
    for path in sorted(folder.glob("*.xlsx")):
        book = openpyxl.load_workbook(path)
        for cell in (cell for sheet in book for row in sheet.iter_rows() for cell in row):
            cell.value = a_week_later(cell.value)
        book.save(path)
    for path in sorted({*folder.glob("*.csv"), *folder.glob("*.xlsx")}):
        stem = re.sub(r"\d+\b", lambda digits: str(int(digits[0]) + 1), path.stem)
        path.rename(path.with_stem(f"Copy of {stem} (2)"))


@pytest.mark.parametrize("case", ORDINARY, ids=lambda case: case["case"])
def test_an_ordinary_input_needs_one_round(project, answer, case):
    folder = shutil.copytree(ROOT / "tests/ordinary/cases" / case["case"], project.path / "bundle")
    if case["want"] == "no-clear":
        answer({})
        assert CLEAR.isdisjoint(actions(project.review_bundle({})))
        return
    announced = re.search(r"has (\d+) lines? for you", project.recon("map", "bundle").stdout)
    (folder / "recon.toml").unlink(missing_ok=True)

    known = {"quantitation": "0.01 mg/kg", "semester or quarter": "semester"}
    asked, said = answer(known, otherwise="ignore")

    assert len(asked) == (int(announced[1]) if announced else 0)
    assert SETTLED in said
    assert actions(project.review("bundle")) == case["want"].split()
    next_weeks_copy(folder)
    assert actions(project.review("bundle")) == case["want"].split()


def test_a_person_is_shown_each_thing_with_its_choices(project, monkeypatch):
    headings = "Batch ref,Crop,Sampled,Analyte,Result,MRL,Status\n"
    project.write("bundle/export.csv", headings + "L-1,Pears,03/04/2026,Captan,1,3,Final\n")
    typed = iter(["", "Ada", "", "", "more", "usual", "sideways", "1"])
    monkeypatch.setattr("builtins.input", lambda prompt: next(typed))

    said = " ".join(project.recon("map", "bundle", "--ask").stdout.split())

    assert '[3 of 4] export.csv, read as results What is the column "Status"? | Final' in said
    assert "lod the limit of detection (not used in any check)" in said
    assert "'sideways' is none of: day-first" in said
    assert actions(project.review("bundle")) == ["RELEASE_LOT"]
    project.edit("bundle/export.csv", "Final", "Preliminary")
    assert actions(project.review("bundle")) == ["READ_NOTES"]


def test_the_record_says_who_answered_and_when(project, answer):
    project.write("bundle/results.csv", "Ardmere Ltd\n" + CLEAN)
    answer({"above a table": "ignore"})
    project.write("bundle/recon.toml", 'dates = "day-first"\n' + project.read("bundle/recon.toml"))

    def signed():
        project.recon("review", "bundle", "--record=record.json")
        (bundle,) = json.loads(project.read("record.json"))["bundles"]
        return {row["answer"]: (row["by"], bool(row["on"])) for row in bundle["answers"]}

    assert signed() == {"ignore": ("Ada", True), "day-first": ("", False)}
    project.recon("map", "bundle", "--by=Ben")
    assert signed() == {"ignore": ("Ada", True), "day-first": ("Ben", True)}
    project.recon("review", "bundle", "--record=record.html")
    assert "Ben" in project.read("record.html")


def test_a_crop_that_was_given_for_one_file_is_asked_for_again(project, answer):
    results = "lot,sampled,analyte,result\nL-1,2026-09-14,Captan,1\n"
    project.write("bundle/limits.csv", LIMITS)
    project.write("bundle/results.csv", results)
    answer({"the crop": "Pears"})
    (review,) = project.review("bundle")
    assert review["action"] == "RELEASE_LOT"
    assert "the crop is Pears, as a person answered" in review["caveats"][0]

    assert actions(project.review_bundle({"results.csv": results.replace("L-1", "L-2")})) == [
        "REFUSED"
    ]
    (question,), _ = answer({"the crop": "Plums"})
    assert question.proposal is None
    assert actions(project.review("bundle")) == ["HOLD_LOT"]


@pytest.mark.parametrize(
    "results",
    [
        "lot,sampled,analyte,result\nL-1,2026-09-14,Captan,1\n",
        "lot,crop,sampled,analyte,result\nL-1,,2026-09-14,Captan,1\n",
    ],
    ids=["no column", "blank cell"],
)
def test_a_crop_under_constants_is_only_proposed_for_each_file(project, answer, results):
    settings = '[constants.results]\ncommodity = "Pears"\nunit = "mg/kg"\n'
    files = {"limits.csv": LIMITS, "results.csv": results, "recon.toml": settings}
    assert actions(project.review_bundle(files)) == ["READ_NOTES"]
    project.recon("map", "bundle", "--no-ask")
    assert actions(project.review("bundle")) == ["READ_NOTES"]
    (question,), _ = answer({})
    assert (question.proposal, question.packets) == ("Pears", 1)
    assert actions(project.review("bundle")) == ["RELEASE_LOT"]

    project.write("bundle/results.csv", results.replace("L-1", "L-2"))
    assert actions(project.review("bundle")) == ["READ_NOTES"]
    answer({"the crop": "Plums"})
    assert actions(project.review("bundle")) == ["HOLD_LOT"]

    project.write("bundle/results.csv", results.replace("L-1", "L-3"))
    answer({"the crop": "always Pears"})
    project.write("bundle/results.csv", results.replace("L-1", "L-4"))
    assert actions(project.review("bundle")) == ["RELEASE_LOT"]


def test_a_constant_that_no_row_takes_is_not_asked_about(project):
    files = {"results.csv": CLEAN, "recon.toml": '[constants.results]\ncommodity = "Plums"\n'}
    assert set(actions(project.review_bundle(files))) == {"RELEASE_LOT"}


@pytest.mark.parametrize(
    ("lot", "action"),
    [
        *(
            (lot, "READ_NOTES")
            for lot in ("HOLD 1234", "HOLD-1234", "hold1234", "LCS-1", "L-REJ-1")
        ),
        *((lot, "RELEASE_LOT") for lot in ("Batch 1234", "LOT-1234", "PEAR-1234", "AB 1234")),
    ],
)
def test_a_word_before_the_number_of_an_id_is_asked_about(project, lot, action):
    rows = [f"{name},Pears,2026-09-14,Captan,1,3\n" for name in (lot, "K-77")]
    results = "lot,crop,sampled,analyte,result,limit\n" + "".join(rows)
    assert actions(project.review_bundle({"results.csv": results})) == [action, "RELEASE_LOT"]


def test_the_letters_of_a_lone_id_are_how_it_is_numbered(project):
    reviews = project.review_bundle({"results.csv": lots(("ORC-2291", "Captan"))})
    assert actions(reviews) == ["RELEASE_LOT"]


def test_letters_that_start_only_some_ids_are_asked_about_once(project, answer):
    numbered = [("ORC-1", "Captan"), ("ORC-2", "Captan")]
    assert actions(project.review_bundle({"results.csv": lots(*numbered)})) == ["RELEASE_LOT"] * 2
    project.write("bundle/results.csv", lots(*numbered, ("LCS-1", "Captan")))
    asked, _ = answer({"ORC": "ignore"})
    assert len(asked) == 2
    later = {"results.csv": lots(("ORC-2291", "Captan"), ("LCS-1", "Captan"))}
    assert actions(project.review_bundle(later)) == ["RELEASE_LOT", "READ_NOTES"]


@pytest.mark.parametrize(
    ("title", "action"),
    [
        ("Test data", "READ_NOTES"),
        ("Results - TEST", "READ_NOTES"),
        ("Test report", "RELEASE_LOT"),
        ("Pesticide test results", "RELEASE_LOT"),
    ],
)
def test_a_word_of_two_senses_is_harmless_only_in_its_phrase(project, title, action):
    assert set(actions(project.review_bundle({"results.csv": f"{title}\n{CLEAN}"}))) == {action}


def test_map_is_not_content_while_a_review_refuses(project):
    project.write("bundle/results.csv", CLEAN + "L-3,Pears,2026-03-04,Captan,#N/A,3\n")
    said = project.recon("map", "bundle").stdout
    assert "E4" in said
    assert SETTLED not in said


def test_a_count_sheet_that_is_not_recognised_is_a_question(project, answer):
    files = {
        "claims.csv": "school,meal,category,claimed,days,eligible\nOak,Lunch,Free,60,1,100\n",
        "counts 9.csv": "School,When,Meal,Free,Reduced,Paid\nOak,2026-09-01,L,60,0,0\n",
    }
    assert actions(project.review_bundle(files)) == ["REFUSED"]
    asked, _ = answer({'"L"': "lunch"})
    assert [question.proposal for question in asked] == ["counts", "date", None]
    assert actions(project.review("bundle")) == ["NO_FINDINGS"]


def test_a_chart_of_limits_is_read_by_its_crops_and_never_by_one_column(project, answer):
    project.write(
        "bundle/results.csv", "lot,crop,sampled,analyte,result\nA,Plums,2026-09-14,Captan,1\n"
    )
    project.write("bundle/limits.csv", "Active,Pears,Plums\nCaptan,3,0.5\n")
    answer({})
    assert actions(project.review("bundle")) == ["HOLD_LOT"]


@pytest.mark.parametrize(
    ("accepted", "title", "action"),
    [
        ("Acme limits in ppb, week 37", "Acme limits in ppb, week 38", "HOLD_LOT"),
        ("Acme limits 14 Sep", "Acme limits 5 Oct", "RELEASE_LOT"),
        ("Acme limits", "Acme limits DRAFT", "READ_NOTES"),
        ("Acme limits 2026", "Acme limits 2019", "READ_NOTES"),
        ("Acme limits page 1 of 1", "Acme limits page 1 of 2", "READ_NOTES"),
    ],
)
def test_a_title_is_remembered_by_its_words(project, accepted, title, action):
    files = {
        "results.csv": "lot,crop,sampled,analyte,result\nL-1,Pears,2026-09-14,Captan,1\n",
        "limits.csv": f'"{title}"\n{LIMITS}',
        "recon.toml": f'[leftovers]\n"title: {accepted}" = "ignore"',
    }
    assert actions(project.review_bundle(files)) == [action]


def lots(*rows):
    return HEADER + "".join(f'"{lot}",Pears,2026-03-04,"{name}",1,3\n' for lot, name in rows)


@pytest.mark.parametrize(
    ("lot", "analyte", "is_clear"),
    [
        ("L-1-HOLD", "Captan", False),
        ("HOLD L-1", "Captan", False),
        ("L-1 on hold", "Captan", False),
        ("L-1", "Captan, unconfirmed", False),
        ("L-1", "Captan?", False),
        ("L-1", "Captan*", False),
        ("L-1", "Captan (P)", False),
        ("L-1", "Captan - J", False),
        ("L-1", "Captan [1]", False),
        ("L-1 (H)", "Captan", False),
        ("Lot 12", "2,4-D", True),
        ("AP-2291-B", "Pirimiphos-methyl (F)", True),
    ],
)
def test_what_has_the_form_of_a_remark(project, lot, analyte, is_clear):
    (review,) = project.review_bundle({"results.csv": lots((lot, analyte))})
    assert (review["action"] == "RELEASE_LOT") == is_clear


def test_an_answer_covers_one_remark_or_a_whole_column(project, answer):
    rows = [("L-1 (organic)", "Captan"), ("L-2 (HOLD)", "Captan"), ("L-3", "Captan (total)")]
    project.write("bundle/results.csv", lots(*rows, ("L-4", "Folpet (parent)")))
    asked, _ = answer({"organic": "ignore", "HOLD": "note", "in the analyte": "column"})
    assert len(asked) == 3

    rows = [("L-8 (organic)", "Dodine (free)"), ("L-9 (HOLD)", "Captan"), ("L-7 (wet)", "Captan")]
    clear, noted, new = project.review_bundle({"results.csv": lots(*rows)})
    assert clear["action"] == "RELEASE_LOT"
    assert (noted["action"], noted["notes"][0]["text"]) == ("READ_NOTES", "L-9 (HOLD)")
    assert (new["action"], new["leftovers"][0]["text"]) == ("READ_NOTES", "L-7 (wet)")


def test_an_accepted_remark_does_not_part_a_retest_from_its_lot(project):
    files = {
        "results.csv": lots(("L-1", "Captan"), ("L-1 retest", "Captan")),
        "recon.toml": '[leftovers]\n"remark in lot: retest" = "ignore"',
    }
    assert actions(project.review_bundle(files)) == ["READ_NOTES", "RELEASE_LOT"]


@pytest.mark.parametrize("composite", ["L-1/2", "L-1 to L-3", "L-2R"])
def test_a_sample_that_may_be_of_a_lot_stops_that_lot(project, composite):
    reviews = project.review_bundle({"results.csv": lots(("L-2", "Captan"), (composite, "Captan"))})
    assert reviews[0]["action"] == "READ_NOTES"


def test_a_register_in_words_is_counted_or_not_as_a_person_says(project, answer):
    counts = "school,date,meal,register,free,reduced,paid\n"
    counts += "Oak,2026-09-01,lunch,Main,60,0,0\nOak,2026-09-01,lunch,Staff,2,0,0\n"
    claims = "school,meal,category,claimed,days,eligible\nOak,Lunch,Free,62,1,100\n"
    files = {"counts.csv": counts, "claims.csv": claims}
    assert actions(project.review_bundle(files)) == ["READ_NOTES"]
    answer({"Main": "ignore", "Staff": "Adult"})
    assert project.review("bundle")[0]["lines"][0]["decision"] == "OVER-CLAIMED"


ROWS = [line.split(",") for line in CLEAN.splitlines()]


def red_xlsx(path):
    book = openpyxl.Workbook()
    for row in ROWS:
        book.active.append(row)
    for number in (1, 2, 3):  # a column that is shaded throughout says nothing
        book.active.cell(number, 1).fill = PatternFill("solid", fgColor="DDDDDD")
    book.active["D3"].font = Font(color="FF0000")
    book.save(path)


def red_xls(path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Sheet1")
    red = xlwt.easyxf("pattern: pattern solid, fore_colour red")
    for number, row in enumerate(ROWS):
        for column, value in enumerate(row):
            sheet.write(number, column, value, red if number == 2 else xlwt.Style.default_style)
    book.save(path)


def save_ods(path, style_of_cells, columns=(), book=None):
    """Saves the rows. The style `red` is red, and `ruled` is red in a cell that is over 2."""
    book = book or opendocument.OpenDocumentSpreadsheet()
    red = style.Style(name="red", family="table-cell")
    red.addElement(style.TableCellProperties(backgroundcolor="#ff0000"))
    ruled = style.Style(name="ruled", family="table-cell")
    ruled.addElement(style.Map(condition="cell-content()>2", applystylename="red"))
    book.styles.addElement(red)
    book.automaticstyles.addElement(ruled)
    sheet = table.Table(name="Sheet1")
    for name in columns:
        sheet.addElement(table.TableColumn(defaultcellstylename=name))
    for row, name in zip(ROWS, style_of_cells, strict=True):
        sheet.addElement(line := table.TableRow())
        for value in row:
            styled = {"stylename": name} if name else {}
            line.addElement(cell := table.TableCell(valuetype="string", **styled))
            cell.addElement(text.P(text=value))
    book.spreadsheet.addElement(sheet)
    book.save(path)


def red_ods(path):
    save_ods(path, [None, None, "red"])


def red_column_ods(path):
    save_ods(path, ["Default", "Default", None], columns=["red"])


@pytest.mark.parametrize("save", [red_xlsx, red_xls, red_ods, red_column_ods])
def test_a_row_of_another_colour_is_a_question(project, answer, save):
    save(str(project.write(f"bundle/results.{save.__name__.split('_')[-1]}", "")))
    plain, red = project.review("bundle")
    assert (plain["action"], red["action"]) == ("RELEASE_LOT", "READ_NOTES")
    assert "red (FF0000)" in red["leftovers"][0]["text"]
    answer({"coloured row": "ignore"})
    assert actions(project.review("bundle")) == ["RELEASE_LOT"] * 2


def test_a_style_is_inherited_through_any_number_of_parents(project):
    book = opendocument.OpenDocumentSpreadsheet()
    # Each style comes before its parent, as a workbook may store them.
    book.styles.addElement(style.Style(name="c", family="table-cell", parentstylename="b"))
    book.styles.addElement(style.Style(name="b", family="table-cell", parentstylename="a"))
    struck = style.Style(name="a", family="table-cell")
    struck.addElement(style.TextProperties(textlinethroughstyle="solid"))
    book.styles.addElement(struck)
    save_ods(str(project.write("bundle/results.ods", "")), [None, None, "c"], book=book)
    plain, struck_out = actions(project.review("bundle"))
    assert (plain, struck_out in CLEAR) == ("RELEASE_LOT", False)


def save_with_rule(project, rule, cells="E2:E3"):
    book = openpyxl.Workbook()
    for row in ROWS:
        book.active.append(row)
    if isinstance(rule, str):
        book.active["E2"] = 1
        book.active["E2"].number_format = rule
    else:
        book.active.conditional_formatting.add(cells, rule)
    book.save(project.write("bundle/results.xlsx", ""))


@pytest.mark.parametrize(
    ("rule", "shown"),
    [
        (
            CellIsRule("greaterThan", ["2"], fill=PatternFill(bgColor="FF0000")),
            "filled red (FF0000) if greater than 2",
        ),
        (
            ColorScaleRule("min", None, "00FF00", end_type="max", end_color="FF0000"),
            "graded with a colour scale",
        ),
        ("[Red][>2]0.0;0.0", "coloured by the number format [Red][>2]0.0;0.0"),
        ("0.0;[Red]-0.0", None),
        (CellIsRule("greaterThan", ["2"], font=Font(bold=True)), None),
    ],
)
def test_a_rule_that_colours_cells_is_a_question(project, answer, rule, shown):
    save_with_rule(project, rule)
    assert set(actions(project.review("bundle"))) == {"READ_NOTES" if shown else "RELEASE_LOT"}
    asked, _ = answer({"colouring rule": "ignore"})
    assert [question.shown_text for question in asked] == ([shown] if shown else [])
    assert set(actions(project.review("bundle"))) == {"RELEASE_LOT"}


def test_an_answer_covers_a_rule_in_other_rows_and_no_other_rule(project, answer):
    red = Font(color="FF0000")
    save_with_rule(project, FormulaRule(["$E2>$F2/2"], font=red))
    answer({"colouring rule": "ignore"})
    save_with_rule(project, FormulaRule(["$E3>$F3/2"], font=red), "E3:E90")
    assert set(actions(project.review("bundle"))) == {"RELEASE_LOT"}
    save_with_rule(project, FormulaRule(["$E2>$F2/4"], font=red))
    assert set(actions(project.review("bundle"))) == {"READ_NOTES"}


def ruled_ods(path):
    save_ods(path, [None, "ruled", "ruled"])


def ruled_xls(path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Sheet1")
    for number, row in enumerate(ROWS):
        for column, value in enumerate(row):
            sheet.write(number, column, value)
    # xlwt writes no conditional format, so its record is put before the sheet's last record.
    records = sheet.get_biff_data()
    rule = struct.pack("<HHBBHHIH", 0x1B1, 12, 1, 5, 0, 0, 0, 0)
    sheet.get_biff_data = lambda: records[:-4] + rule + records[-4:]
    book.save(path)


@pytest.mark.parametrize("save", [ruled_ods, ruled_xls])
def test_a_rule_is_a_question_in_any_kind_of_workbook(project, answer, save):
    save(str(project.write(f"bundle/results.{save.__name__.split('_')[-1]}", "")))
    assert set(actions(project.review("bundle"))) == {"READ_NOTES"}
    answer({"colouring rule": "ignore"})
    assert set(actions(project.review("bundle"))) == {"RELEASE_LOT"}


STUDENT = {
    "requirements.csv": "requirement,target,units,grade\nWRITING,ENG 1,3,C\nWRITING,ENG 2,3,C\n",
    "equivalencies.csv": "course,target\nENGL 10,ENG 1\n",
}
COURSE = "packet,college,course,units,grade,requirement\nS1,{},ENGL 10,3,{},{}\n"


@pytest.mark.parametrize(
    ("reply", "action"), [("any", "POST_AS_PROPOSED"), ("all", "NOTIFY_STUDENT_OF_GAP")]
)
def test_a_requirement_on_two_rows_and_a_colleges_calendar(project, answer, reply, action):
    project.review_bundle(STUDENT | {"applications.csv": COURSE.format("Alder", "B", "WRITING")})
    answer({"semester or quarter": "semester", "How many": reply})
    assert actions(project.review("bundle")) == [action]
    other = {"applications.csv": COURSE.format("Birch", "B", "WRITING")}
    assert actions(project.review_bundle(other)) == ["REFUSED"]


def test_a_transcript_that_earns_nothing_says_that_nothing_is_posted(project):
    settings = 'basis = "semester"\n[several_rows]\nWRITING = "any"'
    files = {"applications.csv": COURSE.format("Alder", "F", ""), "recon.toml": settings}
    assert actions(project.review_bundle(STUDENT | files)) == ["POST_AS_PROPOSED"]
    assert "Nothing is posted" in project.recon("review", "bundle", "--format=actions").stdout


def test_a_pending_result_waits_even_if_the_lot_was_sprayed_with_it(project):
    files = {
        "results.csv": f"{HEADER[:-1]},harvested\nA,Pears,2026-03-04,Captan,Pending,3,2026-03-03\n",
        "sprays.csv": "lot,analyte,applied,interval\nA,Captan,2026-01-05,7\n",
    }
    (review,) = project.review_bundle(files)
    assert review["action"] == "REQUEST_RETEST"
    assert "pending" in review["lines"][0]["finding"]


@pytest.mark.parametrize(("present", "action"), [(60, "NO_FINDINGS"), (59, "REVIEW_CLAIM")])
def test_attendance_bounds_a_days_meals(project, present, action):
    counts = (
        f"school,date,meal,free,reduced,paid,attendance\nOak,2026-09-01,lunch,60,0,0,{present}\n"
    )
    claims = "school,meal,category,claimed,days,eligible\nOak,Lunch,Free,60,1,100\n"
    assert actions(project.review_bundle({"counts.csv": counts, "claims.csv": claims})) == [action]


def test_a_month_may_be_a_spreadsheets_serial_number(project):
    counts = "school,date,meal,free,reduced,paid\nOak,2026-09-01,lunch,60,0,0\n"
    claims = "school,month,meal,category,claimed,days,eligible\nOak,46266,Lunch,Free,60,1,100\n"
    files = {"counts.csv": counts, "claims.csv": claims}
    assert actions(project.review_bundle(files)) == ["NO_FINDINGS"]


def test_usual_says_that_a_person_vouches_for_each_value_in_full(project, answer):
    warning = "Pass within the limits of the method but a retest was requested"
    rows = [
        f"L-{n},Pears,2026-09-14,Captan,1,3,mg/kg,{text}"
        for n, text in enumerate(["Pass", warning])
    ]
    header = "lot,commodity,sampled,analyte,result,limit,unit,Verdict"
    project.write("bundle/results_18Dec2026.csv", "\n".join([header, *rows]))
    (question,), shown = answer({})
    assert question.proposal is None
    assert f'each of these is harmless: "Pass", "{warning}"' in shown


TRANSFER = {
    "applications.csv": "packet,institution,course,units,basis,grade\nS-1,Elm,EN 1,5,Quarter,A\n",
    "requirements.csv": "requirement,target,units,grade\nWRITING,ENG 101,3,C\n",
    "Course equivalencies.csv": "institution,course,target\nElm,EN 1,ENG 101\n",
}


def with_heading(file, usual, unknown):
    return TRANSFER | {file: TRANSFER[file].replace(usual, unknown, 1)}


@pytest.mark.parametrize(
    ("files", "words"),
    [
        (
            with_heading("Course equivalencies.csv", "course,target", "Theirs,Ours"),
            ["The headings of Course equivalencies.csv are not known"],
        ),
        (with_heading("applications.csv", "basis", "Unit Type"), ["may give it: 'Unit Type'"]),
        (
            with_heading("applications.csv", "institution", "Prior College"),
            ["applications.csv:2", "may give it: 'Prior College'"],
        ),
        (with_heading("applications.csv", "packet", "Whose"), ["has the student's id"]),
    ],
)
def test_a_refusal_names_the_heading_that_is_not_understood(project, files, words):
    (review,) = project.review_bundle(files)
    assert all(word in review["refusal"] for word in words), review["refusal"]


def test_what_a_proposed_column_gives_is_not_asked_for_again(project, answer):
    project.review_bundle(with_heading("applications.csv", "basis", "Unit Type"))
    (question,), shown = answer({})
    assert question.proposal == "basis"
    assert SETTLED in shown
    assert "market" not in shown


def test_the_missing_columns_are_offered_before_ignore(project, answer):
    project.review_bundle(with_heading("applications.csv", "institution", "Prior College"))
    (question,), shown = answer({"Prior College": "1"})
    assert question.options[0].value == "institution"
    assert SETTLED in shown


def test_a_heading_that_only_resembles_one_of_several_columns_has_no_default(project, answer):
    project.write("bundle/limits.csv", LIMITS)
    headings = "lot,crop,sampled,analyte,result,Rep. Limit\n"
    project.write("bundle/results.csv", headings + "L-1,Pears,2026-09-14,Captan,4,5\n")

    (question,), said = answer({"Rep. Limit": ""})

    shown_at_once = [option.value for option in question.options if not option.is_rare]
    assert {"limit", "loq"} <= set(shown_at_once[: shown_at_once.index("ignore")])
    assert "Still open: 1 question" in said


def test_nothing_clears_on_a_proposal_until_a_person_signs_it(project):
    results = "lot,crop,sampled,analyte,result\nA,Pears,2026-09-14,Captan,4\n"
    project.write("bundle/results.csv", results + "B,Pears,2026-09-14,Captan,6\n")
    project.write("bundle/limits.csv", "analyte,Proposed MRL\nCaptan,5\n")
    for _ in range(2):
        said = project.recon("map", "bundle").stdout
        assert "--by=NAME" in said
        assert SETTLED not in said
        assert actions(project.review("bundle")) == ["READ_NOTES", "HOLD_LOT"]
    assert SETTLED in project.recon("map", "bundle", "--by=Ada").stdout
    assert actions(project.review("bundle")) == ["RELEASE_LOT", "HOLD_LOT"]


def test_a_proposal_is_nobodys_answer_until_a_person_confirms_it(project, answer):
    project.write("bundle/results.csv", CLEAN.replace("lot,", "Pack Lot No,", 1))
    project.recon("map", "bundle")
    said = project.recon("review", "bundle", "--record=record.html").stdout
    assert "To confirm the proposed answers" in said
    assert "confirmed by nobody" in project.read("record.html")

    asked, _ = answer({})

    assert "Pack Lot No" in [question.name for question in asked]
    project.recon("review", "bundle", "--record=record.html")
    assert "confirmed by nobody" not in project.read("record.html")
    assert "Ada" in project.read("record.html")
    assert answer({})[0] == []


@pytest.mark.parametrize("options", [[], ["--kit=residue"]])
def test_a_review_of_unknown_headings_names_the_cause_and_the_command(project, options):
    project.write("bundle/export.csv", "Pack,Fruit,Taken,Found\nP-1,Pears,2026-09-14,1\n")
    project.write("bundle/ours.csv", "Active,Fruit,Most\nCaptan,Pears,3\n")
    said = project.recon("review", "bundle", *options).stdout
    assert re.search(r"headings .*are not known.*recon map bundle --kit", " ".join(said.split()))


def test_a_review_sends_a_person_to_recon_map_only_if_it_has_a_question(project):
    headings = "lot,crop,sampled,analyte,result,limit,loq\n"
    project.write("bundle/results.csv", headings + "L-1,Pears,2026-09-14,Captan,ND,0.01,0.05\n")
    said = project.recon("review", "bundle").stdout
    assert "Retest" in said
    assert "recon map" not in said
    project.write("bundle/limits.csv", LIMITS)
    project.write("bundle/results.csv", headings + "L-1,Pears,2026-09-14,Captann,1,,0.05\n")
    assert "recon map" in project.recon("review", "bundle").stdout
