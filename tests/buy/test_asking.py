"""`ask`, in a pipeline and in a judge."""

import json

import pytest
from model_server import Answer

KIT = """
[tool.recon.kits.coa]
prompt = "coa.txt"
decisions = ["CONFORMS", "FAILS"]
clear = "CONFORMS"
"""
CASCADE = """
from pydantic import BaseModel
from recon_pytest import Arm, UnusableReplyError

class Verdict(BaseModel):
    decision: str
    sure: bool

def cascade(packet, ask):
    first = ask("Does it conform?", packet.text, model="small", schema=Verdict)
    if not first.sure:
        first = ask("Does it conform?", packet.text, model="large", schema=Verdict)
    return [{"id": "verdict", "decision": first.decision}]

recon_arms = {"coa": [Arm("cascade", cascade)]}
"""
JUDGE = """
import pytest

@pytest.fixture
def grade_reason(ask):
    def grade(got, key, packet):
        print("GRADING", file=open("graded.txt", "a"))
        opinion = ask("Is this a reason?", got.decision + packet.text, model="judge")
        assert opinion == "yes", "the judge says " + opinion
    return grade
"""
NO_SOCKETS = """
import socket
def pytest_configure():
    socket.socket.connect = None
"""
SET = ("--set=public", "cases/test_lines.py")
BUY = ("--live", "--arm=cascade", "--max-tokens=300", *SET)


def models(call):
    """The small one is unsure of a low assay, and wrong about it."""
    model, is_low = call.body["model"], "71" in call.prompt
    if model == "judge":
        return Answer("no" if "98" in call.prompt else "yes")
    decision = "FAILS" if is_low and model == "large" else "CONFORMS"
    return Answer(json.dumps({"decision": decision, "sure": not is_low or model == "large"}))


@pytest.fixture
def coa(project, server, monkeypatch):
    rates = {model: [0, 1000] for model in ("small", "large", "judge")}
    monkeypatch.setenv("RECON_RATES", json.dumps(rates))
    project.append("pyproject.toml", KIT)
    project.write("coa.txt", "Does it conform?")
    project.write("coa.csv", "body,label\nAssay 99,CONFORMS\nAssay 71,FAILS\nAssay 98,CONFORMS\n")
    assert (
        project.recon("pack", "coa.csv", "--kit=coa", "--set=public", "--text=body").returncode == 0
    )
    project.append("conftest.py", CASCADE)
    server.behave = models
    return project


def asked(server):
    return sorted(call.body["model"] for call in server.calls)


def test_a_cascade_is_bought_once_and_an_edit_is_graded_for_nothing(coa, server):
    result, (card,) = coa.scorecards(*BUY)
    assert (result.ret, card["cost_usd"]) == (0, pytest.approx(4 * 0.3))
    assert asked(server) == ["large", "small", "small", "small"]

    coa.edit("conftest.py", "if not first.sure:", "if False:")
    for arguments in (("--arm=cascade", *SET), SET, BUY):
        result, cards = coa.scorecards(*arguments)
        assert (result.ret, "2 verdict: false clear" in result.text) == (1, True)
        assert cards[-1]["cost_usd"] == pytest.approx(3 * 0.3)
    assert len(server.calls) == 4


def test_a_new_request_is_not_bought_whatever_the_pipeline_catches(coa, server):
    coa.pytest(*BUY)
    always = "try: ask('Sure?', packet.text, model='large')\n    except Exception: pass"
    coa.edit("conftest.py", "    if not first.sure:", f"    {always}\n    if not first.sure:")
    result = coa.pytest("--arm=cascade", "--snapshot-update", *SET)
    assert (result.ret, "1 verdict: not-bought" in result.text, len(server.calls)) == (1, True, 4)
    assert (coa.pytest(*BUY).ret, len(server.calls)) == (0, 7)


def test_a_cascade_stops_at_its_cap_and_resumes(coa, server):
    result = coa.pytest(*BUY, "--max-usd=0.7")
    assert (result.ret, len(server.calls)) == (pytest.ExitCode.INTERRUPTED, 2)
    assert (coa.pytest(*BUY).ret, len(server.calls)) == (0, 4)


def test_an_async_pipeline_may_catch_an_unusable_reply(coa, server):
    pipeline = """
async def wary(packet, ask):
    try:
        first = await ask("Well?", packet.text, model="small", schema=Verdict)
    except UnusableReplyError:
        first = await ask("Well?", packet.text, model="large", schema=Verdict)
    return [{"id": "verdict", "decision": first.decision}]
recon_arms = {"coa": [Arm("cascade", wary)]}
"""
    coa.append("conftest.py", pipeline)
    server.behave = lambda call: (
        Answer("Pardon?") if call.body["model"] == "small" else models(call)
    )
    assert (coa.pytest(*BUY).ret, len(server.calls)) == (0, 6)


def test_a_judge_is_paid_once_and_grades_each_answer_once(coa, server):
    coa.append("conftest.py", JUDGE)
    result, (card,) = coa.scorecards(*BUY)
    assert "reason: the judge says no" in result.text
    assert (card["by_grader"]["reason"]["count"], card["by_grader"]["reason"]["of"]) == (2, 3)
    assert (asked(server).count("judge"), coa.read("graded.txt").count("GRADING")) == (3, 3)
    assert "Judges made 3 calls. Cost: $0.9000." in result.text
    outcomes = result.parseoutcomes()

    assert coa.pytest(*BUY).parseoutcomes() == outcomes
    coa.append("conftest.py", NO_SOCKETS)
    for workers in ((), ("-n", "2")):
        result, cards = coa.scorecards(*SET, *workers)
        assert (result.parseoutcomes(), cards[0]["rates"]) == (outcomes, card["rates"])
    assert asked(server).count("judge") == 3
    assert "Only pytest applies your grade_reason" in coa.recon("compare").stdout


def test_a_judge_that_is_not_bought_fails_the_line(coa, server):
    coa.pytest(*BUY)
    coa.append("conftest.py", JUDGE)
    result = coa.pytest(*SET, "--snapshot-update")
    assert (result.ret, "judge is not bought" in result.text, len(server.calls)) == (1, True, 4)


def test_the_board_shows_what_changed_between_two_versions(coa, page):
    from browser import board
    from playwright.sync_api import expect

    coa.pytest(*BUY)
    coa.edit("conftest.py", "if not first.sure:", "if False:")
    coa.edit("conftest.py", "cascade)]", "cascade, version='2')]")
    coa.pytest(*BUY)
    with board(coa) as url:
        page.goto(f"{url}/overview")
        page.get_by_role("link", name="Compare").click()
        expect(page.get_by_role("columnheader", name="cascade version 2")).to_be_visible()
        expect(page.get_by_role("row", name="2 verdict")).to_contain_text("new wrong clear")
        page.get_by_role("link", name="2 verdict").click()
        expect(page.get_by_role("region", name="The packet's text")).to_contain_text("Assay 71")
