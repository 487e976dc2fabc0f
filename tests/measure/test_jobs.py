"""Jobs of classes, of fields to extract and of several documents, from a dataset to a verdict."""

import json
import sys
from itertools import permutations

import httpx
import pytest
from browser import board
from certificates import draw
from hypothesis import given, settings
from hypothesis import strategies as st
from model_server import Answer

from recon_pytest.core.pairing import best_pairs

MODEL = """
import datetime
from decimal import Decimal
from pydantic import BaseModel

class Item(BaseModel):
    name: str
    price: Decimal

class Receipt(BaseModel):
    shop: str
    day: datetime.date | None
    total: float
    tip: float | None = None
    items: list[Item] = []
"""
EXTRACTOR = """
[tool.recon.kits.job]
prompt = "prompt.txt"
extracts = "receipts:Receipt"
tolerances = { total = 0.01 }
"""
CLASSIFIER = '[tool.recon.kits.job]\nprompt = "prompt.txt"\ndecisions = ["C", "C++", "Go"]\n'
TILES, GLUE = {"name": "Tiles, m²", "price": 9.5}, {"name": "Glue", "price": 2}
RECEIPT = {"shop": "Ada", "day": "2026-03-01", "total": 11.5, "tip": None, "items": [TILES, GLUE]}


def jsonl(records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.fixture
def job(project, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    project.write("prompt.txt", "Do the job.")
    project.write("receipts.py", MODEL)
    yield project
    sys.modules.pop("receipts", None)


def pack(project, kit, labels):
    project.append("pyproject.toml", kit)
    records = [{"text": f"Document {n}", "label": label} for n, label in enumerate(labels, 1)]
    project.write("data.jsonl", jsonl(records))
    return project.recon("pack", "data.jsonl", "--kit=job", "--set=mine", "--text=text")


def bring(project, answers, name="vendor", **call):
    records = [{"packet": n, "answer": answer, **call} for n, answer in enumerate(answers, 1)]
    project.write(f"{name}.jsonl", jsonl(records))
    done = project.recon("import", f"{name}.jsonl", "--set=mine")
    assert done.returncode == 0, done.stderr


def gate(project, **thresholds):
    rows = [f"{name} = {json.dumps(value)}" for name, value in thresholds.items()]
    project.append("pyproject.toml", "\n".join(["[[tool.recon.gates]]", 'kit = "job"', *rows, ""]))


def verdict(project):
    return " ".join(project.recon("compare").stdout.split())


def test_a_classifier_has_its_own_measures_and_no_others(job):
    pack(job, CLASSIFIER, ["C", "C", "C", "C++", "C++", "go"])
    bring(job, ["C", "C", "C++", "C++", "C", "Rust"])
    files = ("--scorecard=card.html", "--scorecard=card.md")
    result, (card,) = job.scorecards("--set=mine", "-m", "lines", *files)
    assert card["classes"] == {
        "C": {"precision": 2 / 3, "recall": 2 / 3, "f1": 2 / 3, "in_key": 3},
        "C++": {"precision": 0.5, "recall": 0.5, "f1": 0.5, "in_key": 2},
        "Go": {"precision": None, "recall": 0, "f1": 0, "in_key": 1},
    }
    assert card["macro_f1"] == pytest.approx(7 / 18)
    assert card["confusions"][0] == {"key": "C", "answer": "C++", "lines": 1}
    assert list(card["rates"]) == ["right", "wrong", "unparseable"]
    for text in (result.text, job.read("card.html").partition("</style>")[2], job.read("card.md")):
        assert "Commonest confusions" in text
        assert "Best run: imported:vendor, which is no better than always answering C" in text
        assert not [word for word in ("false clear", "misses", "channel") if word in text]


def test_a_yes_needs_a_threshold_and_goes_to_the_cheaper_of_equals(job):
    key = ["C", "C++", "Go"] * 10
    pack(job, CLASSIFIER, key)
    bring(job, key, "dear", cost_usd=0.3)
    bring(job, ["Go", *key[1:]], "cheap", cost_usd=0.001)
    shown = verdict(job)
    assert "Best run: imported:cheap, 63.3 points above always answering C." in shown
    assert "Cost: $1.00 for 1,000 packets" in shown
    assert "Tied: imported:dear has 30 of 30 lines right, at $300.00 for 1,000 packets" in shown
    assert job.recon("compare", "imported:dear", "imported:cheap").returncode == 0
    gate(job, run="dear", min_right=0.8)
    assert "Worth paying for: imported:cheap meets your threshold of 80.0%" in verdict(job)
    job.edit("pyproject.toml", "0.8", "0.95")
    assert "Too few packets to tell: imported:cheap" in verdict(job)


def test_each_value_of_each_field_is_counted_and_can_be_gated(job, server):
    pack(job, EXTRACTOR, [RECEIPT] * 4)
    replies = [
        RECEIPT | {"total": 11.509, "items": [GLUE | {"price": "2.00"}, TILES]},
        RECEIPT | {"tip": 1, "day": "last Tuesday"},
        RECEIPT | {"day": None, "total": 11.52, "items": [GLUE, GLUE]},
        RECEIPT | {"items": [TILES | {"name": "Tiles, m2"}, GLUE]},
    ]
    server.behave = lambda call: Answer(json.dumps(replies[int(call.prompt[-1]) - 1]))
    result, (card,) = job.scorecards("--live", "--set=mine", "-m", "lines")
    assert list(server.calls[0].schema["properties"]) == list(RECEIPT)
    result.assert_outcomes(passed=14, failed=6)
    assert "2 tip: invented value" in result.text
    assert {path: tuple(counts.values()) for path, counts in card["fields"].items()} == {
        "shop": (4, 0, 0, 0),  # right, wrong, missed, invented
        "day": (2, 1, 1, 0),
        "total": (3, 1, 0, 0),
        "tip": (3, 0, 0, 1),
        "items.name": (6, 1, 1, 1),
        "items.price": (7, 0, 1, 1),
    }

    gate(job, arm="model", field="shop", min_right=1.0, max_invented_values=0)
    assert job.pytest("--set=mine").ret == 0
    gate(job, arm="model", field="tip", max_invented_values=0)
    gate(job, arm="model", field="items", max_missed_values=1)
    gate(job, arm="model", max_wrong_values=2)
    failed = job.pytest("--set=mine").text
    assert "1 invented value in tip, above the limit of 0" in failed
    assert "2 missed values in items, above the limit of 1" in failed
    assert "3 wrong values, above the limit of 2" in failed
    assert "Not worth paying for as it stands" in failed


@pytest.mark.parametrize(
    ("kit", "label", "cause"),
    [
        (EXTRACTOR, RECEIPT | {"tpi": 1}, "no field 'tpi', so tpi would not be graded"),
        (EXTRACTOR, RECEIPT | {"items": [GLUE | {"vat": 1}]}, "items.vat would not be graded"),
        (EXTRACTOR, RECEIPT | {"total": None}, "total is null, which its type does not allow"),
        (EXTRACTOR, RECEIPT | {"total": True}, "true and false are not numbers"),
        (EXTRACTOR, {"shop": "Ada"}, "it does not state day"),
        (EXTRACTOR.replace("total", "totl"), RECEIPT, "no field 'totl': is that 'total'?"),
        (EXTRACTOR.replace("total", "items.name"), RECEIPT, "items.name is not a number"),
        (EXTRACTOR.replace(":Receipt", ":Recipe"), RECEIPT, "cannot be imported"),
        (CLASSIFIER, "c#", "'c#' is not one of"),
    ],
)
def test_what_could_not_be_graded_is_named(job, kit, label, cause):
    done = pack(job, kit, [label])
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr


def test_a_function_may_return_the_model_and_the_board_shows_its_fields(job):
    pack(job, EXTRACTOR, [RECEIPT, RECEIPT | {"tip": 2}])
    function = f"lambda packet: Receipt(**{RECEIPT!r}) if packet.line_ids()[0] == 'shop' else 0"
    job.append(
        "conftest.py",
        "from receipts import Receipt\nfrom recon_pytest import Arm\n"
        f"recon_arms = {{'job': [Arm('mine', {function})]}}\n",
    )
    result = job.pytest("--live", "--set=mine", "--arm=mine", "--run=mine-1", "-m", "lines")
    result.assert_outcomes(passed=9, failed=1)
    pages = {
        "/overview": "Lines right, by field",
        "/scorecard?arm=mine-1": "items.price",
        "/lines?line=tip&outcome=missed+value": "1 answer.",
        "/compare?base=mine-1&other=mine-1": "Best run: mine-1",
        "/packet?id=2&line=tip": "missed value",
    }
    with board(job) as url, httpx.Client(base_url=url, trust_env=False) as client:
        for path, text in pages.items():
            page = client.get(path).text.partition("</style>")[2]
            assert text in page
            assert "clear" not in page.lower()


def test_a_spreadsheet_of_fields_is_read_as_given(job):
    job.append("pyproject.toml", EXTRACTOR)
    job.write("data.csv", "Receipts\n\nText;Shop;Day;Total\nA receipt;The m² shop;;11.50\n")
    assert job.recon("pack", "data.csv", "--kit=job", "--set=mine", "--text=text").returncode == 0
    job.write("vendor.csv", "packet,shop,day,total,cost_usd\n1,The m² shop,,11.5,0.01\n")
    assert job.recon("import", "vendor.csv", "--set=mine").returncode == 0
    job.pytest("--set=mine", "-m", "lines").assert_outcomes(passed=5)


def test_a_kit_in_python_grades_every_field_and_its_nulls(project):
    project.append(
        "conftest.py",
        """
from recon_pytest import Answer, Figure, Kit, graders
class Line(Answer):
    area: Figure | None = None
    unit: str | None = None
tolerant = {"near": graders.within("area", "0.1")}
recon_kits = [Kit(name="job", prompt="", answer=Line, checks=["a", "b", "c"], graders=tolerant)]
""",
    )
    line = {"decision": "OK", "area": 5, "unit": "m²", "page": 1}
    lines = [line | {"id": "a"}, line | {"id": "b"}, line | {"id": "c", "area": None}]
    project.write("golds/job/mine.jsonl", jsonl([{"packet": "1", "lines": lines}]))
    project.write("corpora/job/mine/1.txt", "A floor plan")
    rows = "packet,line,decision,area,unit\n1,a,OK,5.1,m²\n1,b,OK,5,m2\n1,c,OK,5,m²\n"
    project.write("vendor.csv", rows)
    assert project.recon("import", "vendor.csv", "--set=mine").returncode == 0
    result = project.pytest("--set=mine", "-m", "lines")
    result.stdout.fnmatch_lines(["1 b: wrong", "graders   unit", "1 c: wrong", "graders   near"])
    result.assert_outcomes(passed=1, failed=2)
    assert "Not graded: the key states page" in result.text


def test_a_packet_of_several_documents(job, server):
    job.append("pyproject.toml", CLASSIFIER)
    draw(job.path / "order.pdf")
    records = [
        {"invoice": "Ten gloves", "order": "order.pdf", "label": "C"},
        {"invoice": "Ten gloves", "order": "Nine gloves", "label": "Go"},
    ]
    job.write("data.jsonl", jsonl(records))
    command = ("pack", "data.jsonl", "--kit=job", "--set=mine", "--text=invoice", "--text=order")
    assert job.recon(*command).returncode == 0
    server.behave = lambda call: Answer('{"lines": [{"id": "verdict", "decision": "C"}]}')
    result = job.pytest("--live", "--set=mine", "--concurrency=1", "-m", "lines")
    result.assert_outcomes(passed=1, failed=1)
    with_a_pdf, of_texts = server.calls
    caption, pdf, text = with_a_pdf.body["messages"][-1]["content"]
    assert (caption["text"], pdf["type"]) == ("The document order:", "file")
    assert '<document name="invoice">\nTen gloves\n</document>' in text["text"]
    assert '<document name="order">\nNine gloves\n</document>' in of_texts.prompt

    for path in ("corpora/job/mine", "corpora/job/mine/2.documents"):
        review = job.review(path, "--kit=job", "--live")[-1]
        assert (review["packet"], server.calls[-1].prompt.count("<document ")) == ("2", 2)

    job.write("data.jsonl", jsonl([records[1] | {"order": " "}]))
    assert "record 1: its document 'order' is empty" in job.recon(*command).stderr
    job.write("data.jsonl", jsonl(records[1:]))
    assert job.recon(*command, "--replace").returncode == 0
    stored = sorted(path.name for path in job.path.glob("corpora/job/mine/*/*"))
    assert stored == ["invoice.txt", "order.txt"]
    assert "packet 1 changed" in job.pytest("--set=mine", "--arm=model").text


def test_a_dataset_outside_the_project_is_watched(job, tmp_path):
    job.append("pyproject.toml", CLASSIFIER)
    dataset = tmp_path / "outside.csv"
    dataset.write_text("text,label\nint main,C\n", encoding="utf-8")
    job.recon("pack", dataset, "--kit=job", "--set=mine", "--text=text")
    dataset.write_text("text,label\nint main,C++\n", encoding="utf-8")
    assert "outside.csv has changed or gone since it was packed" in job.pytest("--set=mine").text


def test_copies_meet_no_gate_and_earn_no_verdict(job):
    job.append("pyproject.toml", CLASSIFIER + 'clear = "C"\n')
    records = [{"text": "int main", "label": "C"}, {"text": "func  Main", "label": "Go"}] * 150
    job.write("data.jsonl", jsonl(records))
    job.recon("pack", "data.jsonl", "--kit=job", "--set=mine", "--text=text")
    bring(job, [record["label"] for record in records])
    gate(job, run="vendor", false_clears_below=0.02)
    assert "the true rate may be 95.0%" in job.pytest("--set=mine", "-k", "test_gate").text
    shown = verdict(job)
    assert "Too few packets to tell" in shown
    assert "the 300 packets hold 2 different documents" in shown


def test_a_sample_is_compared_on_the_packets_that_it_has(job):
    pack(job, CLASSIFIER, ["C", "Go", "C", "Go"])
    bring(job, ["Go", "Go", "C", "Go"], "whole")
    bring(job, ["C", "Go"], "sample")
    done = job.recon("compare", "whole", "sample", "--fail-if-worse", "--format=md")
    assert (done.returncode, "sample is not worse" in done.stdout) == (0, True)
    assert "compared on the 2 packets that both have" in done.stdout


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    st.integers(1, 4).flatmap(lambda n: st.lists(st.tuples(*[st.integers(0, 4)] * n), max_size=4))
)
def test_items_are_paired_as_well_as_they_can_be(shared):
    pairs = best_pairs(shared)
    assert len(set(pairs.values())) == len(pairs)
    padded = [[*row, 0, 0, 0] for row in shared]
    most = max(
        sum(row[n] for row, n in zip(padded, order, strict=False))
        for order in permutations(range(4))
    )
    assert sum(shared[row][column] for row, column in pairs.items()) == most
