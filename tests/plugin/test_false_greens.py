"""Ordinary steps that must not turn a red test green."""

import json

import pytest
from model_server import Answer

from conftest import PLAIN_CONFTEST

PROMPT_ONLY = """
from typing import Literal
import recon_pytest as recon

class Line(recon.Answer):
    decision: Literal["PAY", "DISPUTE"]
    overbilled: recon.Figure | None = None

def answer(packet):
    return [{"id": "L1", "decision": "DISPUTE", "overbilled": 9}]

recon_kits = [recon.Kit(name="bill", answer=Line, clear="PAY", prompt="Check it.")]
recon_arms = {"bill": [recon.Arm("mine", answer)]}
"""
BUY = ("--live", "--arm=mine", "cases/test_lines.py")


@pytest.fixture
def bill(project):
    project.isolates_its_code = False
    project.write("conftest.py", PLAIN_CONFTEST + PROMPT_ONLY)
    project.write("corpora/bill/core/INV-1.txt", "L1 bills 9 too much.")
    line = {"id": "L1", "decision": "DISPUTE", "overbilled": 9}
    project.write("golds/bill/core.jsonl", json.dumps({"packet": "INV-1", "lines": [line]}))
    return project


def test_an_edit_is_graded_and_every_field_of_the_key_is_graded(bill):
    assert bill.pytest(*BUY).ret == 0
    bill.edit("conftest.py", '"overbilled": 9', '"overbilled": 900000')
    result = bill.pytest(*BUY)
    assert (result.ret, "graders   overbilled" in result.text) == (1, True)


def test_a_misspelt_field_of_the_key_is_an_error(bill):
    bill.edit("golds/bill/core.jsonl", "overbilled", "overbiled")
    result = bill.pytest(*BUY)
    assert (result.ret != 0, "is that 'overbilled'" in result.text) == (True, True)


def test_a_functions_error_does_not_keep_a_key(bill, monkeypatch):
    monkeypatch.setenv("VENDOR_API_KEY", "sk-very-secret")
    bill.edit(
        "conftest.py",
        "    return [",
        "    raise OSError(__import__('os').environ['VENDOR_API_KEY'])\n    [",
    )
    result = bill.pytest(*BUY, "--junitxml=out.xml")
    (failure,) = bill.path.glob("snapshots/runs/*/*/*/calls.jsonl")
    assert "[redacted]" in failure.read_text()
    assert "sk-very" not in result.text + bill.read("out.xml") + failure.read_text()


def test_a_cost_is_kept_when_its_answer_cannot_be(bill):
    bill.edit(
        "conftest.py", "    return [", "    return {'cost_usd': 2, 'lines': [object()]}\n    ["
    )
    assert bill.pytest(*BUY).ret == 1
    (ledger,) = bill.path.glob("snapshots/runs/*/*/*/attempts.jsonl")
    assert '"usd": "2"' in ledger.read_text()


def test_a_function_that_hangs_has_a_deadline(bill, monkeypatch):
    monkeypatch.setenv("RECON_DEADLINE", "1")
    bill.isolates_its_code = True
    bill.edit("conftest.py", "    return [", "    __import__('time').sleep(600)\n    [")
    assert "no answer in 1 s" in bill.pytest(*BUY).text


@pytest.mark.parametrize(
    ("body", "code", "shown"),
    [
        ("assert False, 'too blunt'", 1, "overbilled: too blunt"),
        ("pytest.xfail('known')", 0, "1 xfailed"),
    ],
)
def test_a_grader_may_assert_or_xfail(bill, body, code, shown):
    grader = "import pytest\n@pytest.fixture\ndef grade_overbilled():\n"
    grader += f"    def grade(*_):\n        {body}\n"
    bill.append("conftest.py", f"{grader}    return grade\n")
    result = bill.pytest(*BUY)
    assert (result.ret, shown in result.text) == (code, True)


def test_a_gate_judges_every_repeat(project, server):
    project.with_set("residue", packets=3)
    project.append("pyproject.toml", '[[tool.recon.gates]]\narm = "model"\nmin_right = 0.9\n')
    server.behave = lambda call: Answer('{"lines": []}')
    assert project.pytest("--live", "--arm=model", "--run=first").ret == 1
    server.behave = lambda call: None
    project.pytest("--live", "--arm=model", "--run=second")
    result = project.pytest("--arm=model")
    assert (result.ret, "which has the same settings" in result.text) == (1, True)


@pytest.mark.parametrize(
    ("name", "body", "code", "shown"),
    [
        ("overbilled", "assert got.overbilled == 9", 0, "overbilled 1/1"),
        ("overbilled", "pytest.skip()", 0, "overbilled not measured"),
        ("overbilled", "pytest.fail('no good')", 1, "overbilled: no good"),
        ("overbilled", "got.overbilled == 8", 1, "can never fail"),
        ("overbiled", "assert got.overbilled == 8", 1, "graders   overbiled"),
    ],
)
def test_a_grader_is_like_a_test(bill, name, body, code, shown):
    grader = f"import pytest\n@pytest.fixture\ndef grade_{name}():\n"
    bill.append(
        "conftest.py", f"{grader}    def grade(got, *_):\n        {body}\n    return grade\n"
    )
    result = bill.pytest(*BUY)
    assert (result.ret, shown in result.text) == (code, True)


def test_a_vendors_failed_packet_stays_in_the_score(project):
    project.with_set("residue", packets=2)
    project.write("acme.csv", "packet,line,decision,error\nRH-0001,R1,HOLD,\nRH-0002,,,timed out\n")
    assert project.recon("import", "acme.csv").returncode == 0
    _, (card,) = project.scorecards("--run=acme", "-m", "lines")
    assert (card["partial"], card["rates"]["vendor-failed"]["count"]) == (False, 6)


def test_a_run_that_x_stopped_still_counts_against_its_settings(project, server):
    project.with_set("residue", "field", packets=3)
    project.append("pyproject.toml", '[[tool.recon.gates]]\narm = "model"\nmax_false_clears = 0\n')
    buy = ("--live", "--set=field", "--concurrency=1")
    rows = map(json.loads, project.read("golds/residue/field.jsonl").splitlines())
    keys = {row["packet"]: row for row in rows}

    def answer(call, **changes):
        key = keys[call.packet]
        lines = [line | {"finding": "so"} | changes for line in key["lines"]]
        return Answer(json.dumps({"action": key["action"], "lines": lines}))

    server.behave = lambda call: answer(call, decision="RELEASE")
    assert project.pytest(*buy, "-x").ret != 0
    server.behave = answer
    result = project.pytest(*buy, "--run=again")
    assert (result.ret, "which has the same settings" in result.text) == (1, True)
    assert "Not worth paying for as it stands" in result.text


def test_a_grader_that_is_no_fixture_or_checks_nothing_is_named(bill):
    bill.append("conftest.py", "def grade_tone():\n    return lambda *_: None\n")
    assert "it needs @pytest.fixture" in bill.pytest(*BUY).text
    bill.edit("conftest.py", "def grade_tone", "import pytest\n@pytest.fixture\ndef grade_tone")
    assert "grade_tone applied to no line" in bill.pytest(*BUY).text


def test_the_run_of_an_abandoned_function_does_not_fail_todays(bill):
    bill.edit("conftest.py", '"overbilled": 9', '"overbilled": 80')
    assert bill.pytest(*BUY).ret == 1
    bill.edit("conftest.py", '"overbilled": 80', '"overbilled": 9')
    assert bill.pytest(*BUY).ret == bill.pytest().ret == 0
