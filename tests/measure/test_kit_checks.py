"""A user's own kit, and the public API that the shipped ones keep to."""

import ast
import json
import re
import shutil
from importlib import import_module
from inspect import isclass, isfunction

import pytest
from claims import reply
from model_server import Answer
from packets import ROOT, actions

PUBLIC = ["recon_pytest", "recon_pytest.formats", "recon_pytest.generation", "recon_pytest.audit"]
KEY = "golds/invoice/core.jsonl"


@pytest.fixture
def invoices(project):
    shutil.copytree(ROOT / "examples/invoice", project.path, dirs_exist_ok=True)
    return project


def test_the_manual_shows_the_whole_example():
    code = (ROOT / "examples/invoice/conftest.py").read_text(encoding="utf-8")
    assert code in (ROOT / "docs/writing-a-kit.md").read_text(encoding="utf-8")
    assert len(code.splitlines()) <= 80


def test_the_invoice_kit_has_every_feature(invoices, server):
    assert invoices.pytest().ret == 0
    assert actions(invoices.review("bundle")) == ["PAY", "HOLD", "HOLD", "READ_NOTES"]

    def read(call):
        item, price = ("Gloves", "2.10") if "INV-3" in call.prompt else ("Strapping", "28.50")
        claim = {"kind": "price-agreed", "item": item, "price": {"quote": price, "value": price}}
        return Answer(json.dumps(reply([claim])))

    server.behave = read
    invoices.pytest("--live", "--arm=note-model", "-m", "lines").assert_outcomes(passed=7)
    assert "agreed a new unit price" in server.calls[0].body["messages"][0]["content"]

    invoices.recon("notes", "bundle")
    invoices.write("rulings.csv", re.sub(r".*INV-3.*\n", "", invoices.read("rulings.csv")))
    invoices.rule(ruling="restate", amendment="price-agreed item=Strapping price=28.50", by="AP")
    assert invoices.review("bundle")[3]["lines"][0]["overbilled"] == 20


def test_its_key_gate_catches_each_flipped_or_deleted_label(invoices):
    rows = [json.loads(row) for row in invoices.read(KEY).splitlines()]
    for row, line in [(each, line) for each in rows for line in each["lines"]]:
        flipped = line | {"decision": "PAY" if line["decision"] == "DISPUTE" else "DISPUTE"}
        others = [each for each in row["lines"] if each is not line]
        for lines in (others, [*others, flipped]):
            edited = (each | {"lines": lines} if each is row else each for each in rows)
            invoices.write(KEY, "\n".join(map(json.dumps, edited)))
            done = invoices.recon("sweep", "invoice")
            assert (done.returncode, row["packet"] in done.stderr) == (2, True)


def test_a_kit_with_only_a_prompt_as_format_1_stored_it(project, server):
    shutil.copytree(ROOT / "tests/format1/invoice", project.path, dirs_exist_ok=True)
    project.write("conftest.py", project.read("conftest.txt"))
    project.edit("corpora/invoice/core/INV-1.txt", "Bank Details", "4. Bank details (private)")
    project.pytest("--live", "-m", "lines").assert_outcomes(passed=7)
    assert not any("Account" in call.prompt for call in server.calls)
    (review,) = project.review("corpora/invoice/core/INV-2.txt", "--kit=invoice", "--live")
    assert [line["decision"] for line in review["lines"]] == ["DISPUTE", "PAY"]
    assert "whether it left any out" in review["caveats"][0]


def test_kits_and_cases_import_only_public_names():
    paths = [*ROOT.glob("recon_pytest/kits/*/*.py"), *ROOT.glob("cases/*.py")]
    for node in (node for path in paths for node in ast.walk(ast.parse(path.read_bytes()))):
        if isinstance(node, ast.Import):
            assert not any("recon_pytest." in each.name for each in node.names)
        if isinstance(node, ast.ImportFrom) and not node.level and "recon_pytest" in node.module:
            assert node.module in PUBLIC
            assert {each.name for each in node.names} <= set(import_module(node.module).__all__)
        assert getattr(node, "level", 0) < 2


def test_each_public_name_has_a_docstring_with_an_example():
    package = import_module("recon_pytest")
    named = {name: getattr(package, name) for name in package.__all__}
    own = {n: each for n, each in named.items() if isclass(each) or isfunction(each)}
    assert [name for name, each in own.items() if "Example:" not in (each.__doc__ or "")] == []


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("return answers", "return answers[1:]", "must answer each line once"),
        ('clear="PAY"', 'clear="PAID"', "'PAID' is none of its answer's decisions"),
        ("Quoted[Figure]", "Figure", "PriceAgreed.price must be Quoted"),
        ("recon.Floor(", "(", "must be wrapped"),
        ("{price} each", "{cost} each", "cost"),
    ],
)
def test_a_slip_in_a_kit_is_named_and_clears_nothing(invoices, old, new, cause):
    invoices.edit("conftest.py", old, new)
    done = invoices.recon("review", "bundle", "--format=json")
    assert (done.returncode, cause in done.stderr) == (2, True)
    assert '"action": "PAY"' not in done.stdout
