"""Servers as they really behave, and the settings that reach them."""

import json
import os
import re
import socket
import sys
import time

import pytest
from model_server import Answer
from packets import clean_residue

from recon_pytest.buy.providers import endpoint
from recon_pytest.buy.settings import Settings

LIVE = ("--live", "-m", "lines", "--tb=no")
STOPPED = pytest.ExitCode.INTERRUPTED
TRACING = """
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider, export
provider = TracerProvider()
exporter = export.ConsoleSpanExporter(out=open("spans.json", "w"))
provider.add_span_processor(export.SimpleSpanProcessor(exporter))
trace.set_tracer_provider(provider)
"""


@pytest.fixture
def lots(project, server):
    return project.with_set("residue", packets=8)


@pytest.mark.parametrize(
    "usage",
    [
        {"prompt_tokens": 3000, "completion_tokens": 50, "total_tokens": 3300},
        {
            "prompt_tokens": 3000,
            "completion_tokens": 50,
            "completion_tokens_details": {"reasoning_tokens": 250},
        },
        {"cost": 0.015, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.285}},
    ],
    ids=["thinking-in-the-total", "reasoning-outside", "own-key"],
)
def test_hidden_costs_count_against_the_cap(lots, server, usage):
    server.behave = lambda call: Answer(usage=usage)
    result = lots.pytest(*LIVE, "--rate=0,1000", "--max-tokens=400", "--max-usd=1")
    assert (result.ret, len(server.calls)) == (STOPPED, 3)  # at $0.30 each


@pytest.mark.parametrize(
    ("status", "error", "calls", "cause"),
    [
        (400, {"message": "API key not valid"}, 3, "rejects every request"),
        (429, {"status": "RESOURCE_EXHAUSTED", "message": "RequestsPerDay"}, 1, "quota"),
    ],
)
def test_what_every_call_would_meet_stops_the_run(lots, server, status, error, calls, cause):
    server.behave = lambda call: Answer(status=status, error=error)
    result = lots.pytest(*LIVE, "--concurrency=1")
    assert (result.ret, len(server.calls), cause in result.text) == (STOPPED, calls, True)


def test_a_rate_limit_with_no_hint_gets_a_long_wait_and_more_tries(project, server):
    times = []

    def limited(call):
        times.append(time.monotonic())
        hint = {"retry-after-ms": "1"} if len(times) > 1 else {}
        return Answer(status=429, headers=hint) if len(times) < 6 else None

    server.behave = limited
    project.with_set("residue", packets=1).pytest(*LIVE).assert_outcomes(passed=6)
    assert times[1] - times[0] >= 2


def test_one_flagged_input_is_refused_and_the_run_goes_on(lots, server):
    flagged = Answer(status=403, error={"message": "Your input was flagged", "code": 403})
    server.behave = lambda call: flagged if call.packet == "RH-0001" else None
    _, (card,) = lots.scorecards(*LIVE)
    assert (card["rates"]["refused"]["count"], card["rates"]["right"]["count"]) == (6, 42)


def test_a_cap_that_cannot_hold_or_is_mistyped_buys_nothing(lots, server, monkeypatch):
    assert "--max-usd cannot hold" in lots.pytest(*LIVE, "--max-usd=1").text
    lots.write(".env", "RECON_MAX_CALL=1\n")
    assert "did you mean RECON_MAX_CALLS?" in lots.pytest(*LIVE).text
    monkeypatch.setenv("RECON_MAXUSD", "1")
    assert "did you mean RECON_MAX_USD?" in lots.pytest(*LIVE).text
    assert server.calls == []


def test_a_torn_ledger_row_hides_no_other(lots, server):
    lots.pytest(*LIVE, "--run=mine", "--max-calls=1")
    lots.append("snapshots/runs/residue/core/mine/attempts.jsonl", '{"calls": 1, "us')
    for _ in range(2):
        lots.pytest(*LIVE, "--run=mine", "--max-calls=2")
    assert len(server.calls) == 2


def test_a_gateway(lots, server, monkeypatch):
    counter = (
        "import os; open('n', 'a').write('.'); print('token-number', os.path.getsize('n'), sep='')"
    )
    monkeypatch.setenv("RECON_KEY_COMMAND", f'"{sys.executable}" -c "{counter}"')
    monkeypatch.setenv("RECON_HEADERS", '{"X-Team": "canary-secret"}')
    monkeypatch.setenv("RECON_EXTRA_BODY", '{"store": false}')
    monkeypatch.setenv("RECON_TOKEN_FIELD", "max_completion_tokens")
    monkeypatch.setenv("RECON_STREAM", "false")
    expired = Answer(status=401, error={"message": "token-number1 of canary-secret has expired"})
    server.behave = lambda call: expired if len(server.calls) == 2 else None
    lots.pytest(*LIVE, "--concurrency=1").assert_outcomes(passed=48)

    last = server.calls[-1]
    assert last.headers["authorization"] == "Bearer token-number2"
    assert last.headers["x-team"] == "canary-secret"
    assert last.body.keys() == {
        "model",
        "messages",
        "response_format",
        "store",
        "max_completion_tokens",
    }
    stored = "".join(path.read_text() for path in lots.path.glob("snapshots/**/*.json*"))
    assert "[redacted] of [redacted] has expired" in stored
    assert "canary" not in stored

    monkeypatch.setenv("RECON_EXTRA_BODY", '{"n": 5}')
    assert "n cannot be set here" in lots.pytest(*LIVE).text


@pytest.mark.parametrize("path", ["", "/", "/openai", "/openai/v1/"])
def test_a_bare_azure_address(path):
    address = endpoint(Settings(base_url=f"https://x.openai.azure.com{path}"))
    assert address == "https://x.openai.azure.com/openai/v1/chat/completions"


def test_a_batch_is_priced_as_one_and_holds_nothing_that_is_refused(project, monkeypatch):
    project.with_set("residue", packets=2)
    monkeypatch.setenv("RECON_RATE", "0,1000")
    shown = project.recon("batch", "export", "a.jsonl", "--model=m", "--max-tokens=1000").stdout
    assert "worst case $1.00 at the batch price" in shown
    bodies = [json.loads(row)["body"] for row in project.read("a.jsonl").splitlines()]
    assert bodies[0]["store"] is False
    assert bodies[0]["response_format"] == bodies[1]["response_format"]
    assert "Items" not in json.dumps(bodies[0]["response_format"])

    monkeypatch.setattr("recon_pytest.measure.runs.batch.MAX_FILE_BYTES", {"openai": 1000})
    assert "may be at most" in project.recon("batch", "export", "b.jsonl", "--model=m").stderr
    monkeypatch.setenv("RECON_TEMPERATURE", "0")
    done = project.recon("batch", "export", "c.json", "--model=m", "--provider=anthropic")
    assert "take no temperature" in done.stderr


@pytest.mark.parametrize(
    ("scheme", "cause"), [("socks5", "cannot connect"), ("socks4", "no http, https or socks5")]
)
def test_proxy_settings_give_no_traceback(project, monkeypatch, scheme, cause):
    """The proxy is a port of this test's own, which nothing listens on."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("ALL_PROXY", f"{scheme}://127.0.0.1:{closed.getsockname()[1]}")
        monkeypatch.setenv("NO_PROXY", "fd00::/8,::1")
        monkeypatch.setenv("RECON_BASE_URL", "https://models.invalid/v1")
        project.write("p.txt", clean_residue("A note."))
        done = project.recon("review", "p.txt", "--live", "--model=m", "--max-calls=4")
    assert (done.returncode, cause in done.stderr) == (2, True)


def test_each_call_has_a_span_with_no_packet_text(project, server):
    project.with_set("residue", packets=1).append("conftest.py", TRACING)
    project.pytest(*LIVE).assert_outcomes(passed=6)
    span = json.loads(project.read("spans.json"))
    assert span["name"] == "chat test-model"
    assert span["attributes"]["gen_ai.usage.output_tokens"] == 300
    assert "RH-0001" not in json.dumps(span)


@pytest.mark.parametrize(
    ("heading", "calls"),
    [
        ("4. Commercial Position", 1),
        ("Commercial Position (confidential)", 1),
        ("    COMMERCIAL POSITION (confidential)", 1),
        ("Comercial Position", 0),
    ],
)
def test_a_withheld_heading_is_cut_however_it_is_written(project, server, heading, calls):
    project.write("p.txt", f"{clean_residue('The truck is due')}{heading}\n  canary\n")
    done = project.recon("review", "p.txt", "--live", "--arm=model")
    assert "canary" not in json.dumps([call.body for call in server.calls])
    expected = "(found in 1 of 1 packet)" if calls else "nearly the withheld heading"
    assert (bool(server.calls), expected in done.stderr) == (bool(calls), True)


def test_a_live_review_keeps_its_replies_private_and_buys_each_once(project, server):
    for name in "abc":
        project.write(
            f"in/{name}.txt",
            clean_residue(f"Note {name}.", "More.").replace("9001", f"900{ord(name)}"),
        )
    assert project.recon("review", "in", "--live", "--max-calls=2").returncode == 2
    project.review("in", "--live")
    project.recon("notes", "in/a.txt")
    project.rule(ruling="dismiss", by="QA")
    assert project.review("in", "--live")[0]["action"] == "RELEASE_LOT"
    assert len(server.calls) == 3
    assert project.read(".recon/.gitignore") == "*\n"
    assert (project.path / ".recon").stat().st_mode & 0o077 == 0


def exported(project, monkeypatch, url, model):
    monkeypatch.setenv("RECON_BASE_URL", url)
    shown = project.recon("batch", "export", "out.jsonl", f"--model={model}", "--packets=1").stdout
    body = json.loads(project.read("out.jsonl"))["body"]
    (project.path / "out.jsonl").unlink()
    return body, shown


def test_each_server_is_sent_its_own_fields(lots, monkeypatch):
    body, _ = exported(lots, monkeypatch, "https://api.openai.com/v1", "gpt-5.6-luna")
    assert body["prompt_cache_options"] == {"mode": "explicit"}
    assert body["messages"][0]["content"][0]["prompt_cache_breakpoint"] == {"mode": "explicit"}
    body, _ = exported(lots, monkeypatch, "https://api.openai.com/v1", "gpt-5.1")
    assert "prompt_cache" not in json.dumps(body)
    body, _ = exported(lots, monkeypatch, "https://openrouter.ai/api/v1", "any")
    assert body["plugins"] == [{"id": "context-compression", "enabled": False}]
    body, _ = exported(lots, monkeypatch, "https://ours.openai.azure.us", "any")
    assert "max_completion_tokens" in body
    assert endpoint(Settings(base_url="https://ours.openai.azure.us")).endswith(
        "/openai/v1/chat/completions"
    )


def worst_case(shown):
    return float(re.search(r"worst case \$([\d.]+)", shown)[1])


def test_prices_follow_the_server(lots, monkeypatch):
    def planned(url, model):
        return lots.pytest("--plan", "-k", "RH-0001", f"--model-url={url}", f"--model={model}").text

    usual = worst_case(planned("https://api.openai.com/v1", "gpt-4o"))
    assert worst_case(planned("https://eu.api.openai.com/v1", "gpt-4o")) == pytest.approx(
        1.1 * usual, 0.01
    )
    assert "worst case unknown" in planned(os.environ["RECON_BASE_URL"], "deepseek-r1")
    assert worst_case(planned(os.environ["RECON_BASE_URL"], "gpt-4o")) == usual
    gemini = "https://generativelanguage.googleapis.com/v1beta/openai", "gemini-2.5-pro"
    half = worst_case(exported(lots, monkeypatch, *gemini)[1])
    assert 2 * half == pytest.approx(worst_case(planned(*gemini)), 0.01)


@pytest.mark.parametrize("status", [200, 400])
def test_a_schema_that_is_refused_stops_the_run_with_advice(lots, server, status):
    error = {"type": "invalid_request_error", "message": "The compiled grammar is too large"}
    server.behave = lambda call: Answer(status=status, error=error)
    result = lots.pytest(*LIVE, "--provider=anthropic", "--concurrency=1")
    assert (result.ret, len(server.calls)) == (STOPPED, 3)
    assert "RECON_STRUCTURED=off" in result.text
