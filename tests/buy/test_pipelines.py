"""Pipelines that call real SDKs: run on every test, with their calls frozen, priced and capped."""

import json
import sys
import threading
from decimal import Decimal

import anthropic  # noqa: F401 (pytester forgets what a run imports, and these are slow to load)
import openai.resources  # noqa: F401
import pydantic_ai.models.openai  # noqa: F401
import pytest
from model_server import Answer
from sdk_server import RATE, SdkServer

KEY = "sk-canary-0123456789"
KIT = """
[tool.recon.kits.coa]
prompt = "coa.txt"
decisions = ["CONFORMS", "FAILS"]
clear = "CONFORMS"
"""
ARM = """
from pipeline import check
from recon_pytest import Arm
recon_arms = {"coa": [Arm("mine", check)]}
"""
COMMON = """
PROMPT = "Does it conform?"
def lines(decision):
    return [{"id": "verdict", "decision": decision}]
def asking(packet):
    user = {"role": "user", "content": PROMPT + packet.text}
    return {"model": "test-model", "max_tokens": 150, "messages": [user]}
"""
PIPELINES = {
    "chat": """
from openai import OpenAI
client = OpenAI()
def decide(packet):
    return client.chat.completions.create(**asking(packet)).choices[0].message.content
def check(packet):
    return lines(decide(packet))
""",
    "streamed": """
from openai import OpenAI
def check(packet):
    chunks = OpenAI().chat.completions.create(**asking(packet), stream=True)
    return lines("".join(chunk.choices[0].delta.content or "" for chunk in chunks))
""",
    "responses": """
from openai import OpenAI
client = OpenAI()
def check(packet):
    response = client.responses.create(
        model="test-model", instructions=PROMPT, input=packet.text, max_output_tokens=150
    )
    return lines(response.output_text)
""",
    "anthropic": """
from anthropic import AsyncAnthropic
client = AsyncAnthropic()
async def check(packet):
    message = await client.messages.create(**asking(packet))
    return lines(message.content[0].text)
""",
    "pydantic-ai": """
from pydantic_ai import Agent
agent = Agent("openai-chat:test-model", instructions=PROMPT, model_settings={"max_tokens": 150})
@agent.tool_plain
def specification(test: str) -> str:
    return "98 or more"
def check(packet):
    return lines(agent.run_sync(packet.text).output)
""",
    "gemini": """
import httpx, os
def check(packet):
    url = os.environ["OPENAI_BASE_URL"] + "/models/test-model:generateContent"
    body = {"contents": [{"parts": [{"text": PROMPT + packet.text}]}]}
    body["generationConfig"] = {"maxOutputTokens": 150}
    response = httpx.post(url, params={"key": os.environ["OPENAI_API_KEY"]}, json=body)
    return lines(response.json()["candidates"][0]["content"]["parts"][0]["text"])
""",
}
JUDGE = """
import pipeline, pytest
@pytest.fixture
def grade_reason():
    def grade(answer, key, packet):
        return pipeline.decide(packet) == answer.decision
    return grade
"""
BUY = ("--live", "--arm=mine", RATE)
VARIABLES = ("OPENAI_API_KEY", "OPENAI_BASE_URL", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL")


@pytest.fixture
def sdk(project, monkeypatch):
    with SdkServer(project.path) as server:
        values = (KEY, server.url, KEY, server.url.removesuffix("/v1"))
        for name, value in zip(VARIABLES, values, strict=True):
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def coa(project, sdk, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)  # edits follow within one second
    monkeypatch.delitem(sys.modules, "pipeline", raising=False)
    project.isolates_its_code = False
    project.append("pyproject.toml", KIT)
    project.write("coa.txt", "Does it conform?")
    project.write("coa.csv", "body,label\nAssay 99,CONFORMS\nAssay 71,FAILS\nAssay 98,CONFORMS\n")
    project.recon("pack", "coa.csv", "--kit=coa", "--set=public", "--text=body")
    project.append("conftest.py", ARM)
    project.write("pipeline.py", COMMON + PIPELINES["chat"])
    return project


def stored_text(project):
    paths = (path for path in project.path.glob("snapshots/**/*") if path.is_file())
    return "".join(path.read_text(encoding="utf-8") for path in paths)


@pytest.mark.parametrize("name", PIPELINES)
def test_a_pipeline_is_bought_once_and_then_runs_with_no_key(coa, sdk, monkeypatch, name):
    coa.write("pipeline.py", COMMON + PIPELINES[name])
    result, (card,) = coa.scorecards(*BUY)
    calls = 6 if name == "pydantic-ai" else 3
    assert (result.ret, len(sdk.calls)) == (0, calls)
    assert card["cost_usd"] == pytest.approx(float(sdk.bill()))
    assert KEY not in stored_text(coa)
    assert "header-canary" not in stored_text(coa)

    for variable in VARIABLES:
        monkeypatch.delenv(variable)
    coa.append("pipeline.py", "# a comment\n")
    assert coa.scorecards()[1][0]["rates"] == card["rates"]

    coa.edit("pipeline.py", '"decision": decision', '"decision": "CONFORMS"')
    result = coa.pytest()
    assert (result.ret, "2 verdict: false clear" in result.text) == (1, True)

    coa.edit("pipeline.py", "Does it conform?", "Is it good?")
    result = coa.pytest("--snapshot-update")
    assert (result.ret, "1 verdict: not-bought" in result.text) == (1, True)
    result.stdout.fnmatch_lines(["  -*Does it conform?*", "  +*Is it good?*"])
    assert len(sdk.calls) == calls


def test_workers_replay_with_no_key_and_no_connection(coa, sdk, monkeypatch):
    coa.pytest(*BUY)
    monkeypatch.delenv("OPENAI_API_KEY")
    coa.append("conftest.py", "import sys\n")
    coa.append("conftest.py", "sys.addaudithook(lambda event, _: event != 'socket.connect' or 1/0)")
    coa.pytest("-n", "2", "-m", "lines").assert_outcomes(passed=3)


def test_only_a_new_request_is_bought_and_an_undone_edit_costs_nothing(coa, sdk):
    coa.pytest(*BUY)
    edit = ("PROMPT + packet.text", "PROMPT + packet.text.replace('99', '99.0')")
    coa.edit("pipeline.py", *edit)
    assert (coa.pytest(*BUY).ret, len(sdk.calls)) == (0, 4)
    coa.edit("pipeline.py", *reversed(edit))
    assert (coa.pytest().ret, len(sdk.calls)) == (0, 4)


def test_a_baseline_keeps_what_the_pipeline_answered_then(coa):
    coa.pytest(*BUY, "--run=first")
    coa.append("pyproject.toml", '[[tool.recon.gates]]\narm = "mine"\nbaseline = "first"\n')
    assert coa.pytest().ret == 0
    coa.edit("pipeline.py", '"decision": decision', '"decision": "CONFORMS"')
    assert "1 new false or unsupported clear" in coa.pytest().text
    assert coa.pytest("--run=first").ret == 1


def test_a_packet_that_is_added_later_is_not_bought(coa):
    coa.pytest(*BUY)
    coa.append("coa.csv", "Assay 97,CONFORMS\n")
    coa.recon("pack", "coa.csv", "--kit=coa", "--set=public", "--text=body", "--replace")
    assert "4 verdict: not-bought" in coa.pytest().text


def test_another_server_in_the_code_is_another_call(coa, sdk):
    coa.pytest(*BUY)
    with SdkServer(coa.path) as other:
        coa.edit("pipeline.py", "OpenAI()", f"OpenAI(base_url={other.url!r})")
        assert "not-bought" in coa.pytest().text
        assert (coa.pytest(*BUY).ret, len(other.calls)) == (0, 3)


def test_the_same_request_twice_is_two_calls_in_any_thread(coa, sdk):
    voting = """
from concurrent.futures import ThreadPoolExecutor
pool = ThreadPoolExecutor(2)
def check(packet):
    return lines(min(pool.map(decide, [packet, packet])))
"""
    coa.append("pipeline.py", voting)
    assert coa.pytest(*BUY, "--concurrency=3").ret == coa.pytest().ret == 0
    assert len(sdk.calls) == 6


def test_a_call_of_an_earlier_thread_is_frozen_too(coa, sdk):
    worker = """
import queue, threading
questions, answers = queue.Queue(), queue.Queue()
threading.Thread(target=lambda: [answers.put(decide(questions.get())) for _ in "123456"],
                 daemon=True).start()
def check(packet):
    questions.put(packet)
    return lines(answers.get(timeout=20))
"""
    coa.append("pipeline.py", worker)
    assert coa.pytest(*BUY).ret == coa.pytest().ret == 0
    assert len(sdk.calls) == 3


def test_a_failed_call_is_never_frozen_whatever_the_pipeline_catches(coa, sdk):
    fallback = """
def check(packet):
    try:
        return lines(decide(packet))
    except BaseException:
        return lines("FAILS")
"""
    coa.append("pipeline.py", fallback)
    overloaded = Answer(status=503, error={"message": f"busy, {KEY}"})
    sdk.behave = lambda call: overloaded if "71" in call.prompt else None
    for arguments in (BUY, ()):
        result = coa.pytest(*arguments)
        assert (result.ret, "2 verdict: call-failed" in result.text) == (1, True)
    assert KEY not in stored_text(coa)
    sdk.behave = lambda call: None
    assert (coa.pytest(*BUY).ret, len(sdk.billed_calls)) == (0, 3)


@pytest.mark.parametrize("name", ["chat", "streamed", "anthropic"])
def test_the_bill_stays_within_the_cap_across_a_resume(coa, sdk, name):
    coa.write("pipeline.py", COMMON + PIPELINES[name])
    for _ in range(2):
        result = coa.pytest(*BUY, "--max-usd=0.25", "--concurrency=3")
        assert (result.ret, sdk.bill()) == (pytest.ExitCode.INTERRUPTED, Decimal("0.2"))
    assert (coa.pytest(*BUY, "--max-usd=0.35").ret, sdk.bill()) == (0, Decimal("0.3"))


def test_a_call_with_no_ceiling_reserves_the_longest_reply(coa, sdk):
    coa.edit("pipeline.py", '"max_tokens": 150, ', "")
    assert "sets no limit on its reply" in coa.pytest(*BUY).text
    assert sdk.calls == []
    assert coa.pytest(*BUY, "--max-tokens=200").ret == coa.pytest().ret == 0
    assert sdk.calls[0].body["max_tokens"] == 200


def test_a_rate_prices_only_its_own_model(coa, sdk, monkeypatch):
    monkeypatch.setenv("RECON_MODEL", "another")
    assert "no price is known for test-model" in coa.pytest(*BUY, "--max-usd=5").text
    monkeypatch.setenv("RECON_RATES", '{"test-model": [0, 2000]}')
    assert coa.scorecards(*BUY, "--max-usd=5")[1][0]["cost_usd"] == pytest.approx(0.6)


def test_a_judges_bill_counts_with_the_runs_across_a_resume(coa, sdk):
    coa.append("conftest.py", JUDGE)
    for _ in range(2):
        result = coa.pytest(*BUY, "--max-usd=0.5")
        assert (result.ret, sdk.bill()) == (1, Decimal("0.4"))
        assert "The judges stopped" in result.text
    assert coa.pytest(*BUY, "--max-usd=0.7").ret == coa.pytest().ret == 0
    assert sdk.bill() == Decimal("0.6")


@pytest.mark.parametrize("is_the_judge", [False, True])
def test_two_commands_at_once_pay_once(coa, sdk, is_the_judge):
    if is_the_judge:
        coa.pytest(*BUY)
        coa.append("conftest.py", JUDGE)
    buying, release = threading.Event(), threading.Event()
    sdk.behave = lambda call: buying.set() or (release.wait(60) and None)
    first = coa.start("pytest", *BUY)
    assert buying.wait(60)
    assert "being bought by another process" in coa.pytest(*BUY).text
    release.set()
    first.communicate()
    assert (first.returncode, len(sdk.calls)) == (0, 6 if is_the_judge else 3)


@pytest.mark.parametrize("fetch", ["httpx.get", "urllib.request.urlopen"])
def test_any_other_connection_needs_stored_answers(coa, sdk, fetch):
    lookup = f"import httpx, urllib.request\ndef check(packet):\n    {fetch}({sdk.url!r})\n"
    coa.append("pipeline.py", lookup + "    return lines(decide(packet))\n")
    for arguments in ((), BUY):
        result = coa.pytest(*arguments, "--snapshot-update")
        assert (result.ret != 0, "Give its Arm a `version`" in result.text) == (True, True)
    assert sdk.other_requests == 0

    coa.edit("conftest.py", "check)", "check, version='1')")
    result, (card,) = coa.scorecards(*BUY)
    assert "--max-usd cannot hold for any other service" in result.text
    assert (result.ret, coa.pytest().ret, sdk.other_requests) == (0, 0, 3)
    assert card["cost_usd"] == pytest.approx(0.3)


def test_the_users_own_calls_outside_a_pipeline_are_untouched(coa, sdk):
    own_test = f"""
import httpx, pipeline, types
def test_own():
    assert "of the user's own" in httpx.get({sdk.url!r}).text
    assert pipeline.decide(types.SimpleNamespace(text="Assay 71")) == "FAILS"
    assert httpx.HTTPTransport.handle_request.__module__.startswith("httpx")
"""
    coa.pytest(*BUY)
    coa.write("cases/test_zz_own.py", own_test)
    assert (coa.pytest().ret, sdk.other_requests, len(sdk.calls)) == (0, 1, 4)


def test_a_failing_test_names_the_way_to_its_transcript(coa):
    coa.write("pipeline.py", COMMON + PIPELINES["pydantic-ai"])
    coa.pytest(*BUY)
    coa.edit("pipeline.py", '"decision": decision', '"decision": "CONFORMS"')
    command = coa.pytest().text.partition("calls     recon ")[2].splitlines()[0]
    shown = " ".join(coa.recon(*command.split()).stdout.split())
    assert "Call 1: test-model, complete, 0 tokens in and 100 out, $0.1000" in shown
    assert 'tool call: specification {"test": "assay"}' in shown
    assert "tool: 98 or more reply: FAILS" in shown


def test_a_run_is_a_few_files_and_a_torn_row_loses_only_itself(coa, sdk):
    coa.pytest(*BUY, "--run=first", "--sample=1")
    assert (coa.pytest(*BUY, "--run=first").ret, len(sdk.calls)) == (0, 3)  # the sample has grown
    folder = coa.path / "snapshots/runs/coa/public/first"
    names = {path.name for path in folder.iterdir()} - {".lock"}
    assert names == {"manifest.json", "calls.jsonl", "attempts.jsonl", "environment.json"}

    *whole, last_call, _ = (folder / "calls.jsonl").read_bytes().splitlines(keepends=True)
    (folder / "calls.jsonl").write_bytes(b"".join(whole) + last_call[:40])
    coa.pytest("-m", "lines").assert_outcomes(passed=2, failed=1)
    assert (coa.pytest(*BUY, "--run=first").ret, len(sdk.calls)) == (0, 4)
    assert json.loads((folder / "calls.jsonl").read_bytes().splitlines()[-1])["stop"] == "complete"


def test_a_pipeline_gets_a_pdf_and_may_not_send_only_its_placeholder(coa, sdk):
    from reportlab.pdfgen.canvas import Canvas

    canvas = Canvas(str(coa.path / "one.pdf"))
    canvas.drawString(100, 700, "Assay 99")
    canvas.save()
    coa.write("coa.csv", "body,label\none.pdf,CONFORMS\n")
    coa.recon("pack", "coa.csv", "--kit=coa", "--set=public", "--text=body", "--replace")
    del sys.modules["pipeline"]  # which that command imported, in this process
    assert "only stands for a PDF" in coa.pytest(*BUY).text
    assert sdk.calls == []

    with_the_file = """
import base64
def asking(packet):
    data = "data:application/pdf;base64," + base64.b64encode(packet.attachment.content).decode()
    content = [{"type": "file", "file": {"file_data": data}}]
    messages = [{"role": "user", "content": content}]
    return {"model": "test-model", "max_tokens": 150, "messages": messages}
"""
    coa.append("pipeline.py", with_the_file)
    assert coa.pytest(*BUY).ret == coa.pytest().ret == 0
    assert "base64" not in stored_text(coa)
