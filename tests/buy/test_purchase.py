"""Buying runs from a server on loopback."""

import json
import signal
import threading
import time
from decimal import Decimal

import pytest
from claims import reply, rerun
from model_server import Answer, Call, ModelServer, right_reply
from packets import decisions, residue

LIVE = ("--live", "-m", "lines")
KEY = "sk-canary-0123456789"
NO_SOCKETS = (
    "import sys\nsys.addaudithook(lambda event, _: event != 'socket.connect' or sys.exit('a "
    "socket opened'))\n"
)
both_providers = pytest.mark.parametrize("provider", ["--provider=openai", "--provider=anthropic"])


def counts(card):
    return {name: rate["count"] for name, rate in card["rates"].items()}


@both_providers
def test_a_packet_is_one_call_and_replay_opens_no_socket(project, server, provider, monkeypatch):
    project.recon("generate", "--packets=3")
    result, bought = project.scorecards(*LIVE, provider, "-n", "4", "-k", "not 0003")
    result.assert_outcomes(passed=36)
    assert "ignores -n" in result.text
    assert len(server.calls) == len(set(server.packets())) == 6
    assert {"max_tokens", "stream"} <= server.calls[0].body.keys()
    assert not {"temperature", "reasoning_effort"} & server.calls[0].body.keys()
    assert len({json.dumps(call.schema) for call in server.calls}) == 3  # one for each kit
    monkeypatch.delenv("RECON_BASE_URL")
    project.append("conftest.py", NO_SOCKETS)
    assert project.scorecards("--arm=model", "-m", "lines")[1] == bought


def test_nothing_is_bought_by_a_plan_a_collection_or_a_bad_key(project, server):
    project.with_set("residue")
    planned = project.pytest(*LIVE, "--plan", "--arm=note-model", "--model=gpt-4o-mini")
    planned.stdout.fnmatch_lines(
        [
            "*45 calls*",
            "*prompt:*instructions*",
            "*never Commercial Position*",
            "*expected cost $*worst case $*",
        ]
    )
    assert planned.ret == project.pytest(*LIVE, "--collect-only").ret == 0
    assert "drop --tx" in project.pytest(*LIVE, "--tx", "popen").text
    project.edit("golds/residue/core.jsonl", '"margin": 0.316', '"margin": 0.3')
    assert "RH-0001 R3" in project.pytest(*LIVE, "-k", "RH-0002").text
    assert (server.calls, list(project.path.glob("snapshots/**/*.json"))) == ([], [])


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_run_resumes_and_repeats_only_the_calls_in_flight(project, server, how):
    project.recon("generate", "--packets=3")
    stuck, release = threading.Semaphore(0), threading.Event()

    def hang(call):
        if call.packet.startswith("TC"):
            stuck.release()
            release.wait(60)

    server.behave = hang
    process = project.start("pytest", *LIVE, "--concurrency=2")
    assert all(stuck.acquire(timeout=60) for _ in range(2))
    process.send_signal(how)
    process.communicate()
    assert process.returncode != 0
    release.set()
    assert "unfinished: 0 of 3" in project.recon("runs").stdout
    server.calls.clear()
    project.pytest(*LIVE, "--concurrency=2").assert_outcomes(passed=54)
    assert server.packets() == ["TC-0001", "TC-0002", "TC-0003"]


@both_providers
def test_each_failure_has_its_own_name_and_only_failed_calls_are_bought_again(
    project, server, provider
):
    project.with_set("residue", packets=9)
    few = {"prompt_tokens": 200, "input_tokens": 200, "completion_tokens": 9, "output_tokens": 9}
    answers = {
        "truncated": Answer(stop="truncated"),
        "refused": Answer(stop="refused"),
        "unparseable": Answer("I would rather not."),
        "omitted": Answer('{"lines": []}'),
        "prompt-cut": Answer(usage=few),
        "error-after-200": Answer(error={"message": "overloaded"}),
        "no-finish": Answer(stop=None),
        "call-failed": Answer(status=400),
    }
    server.behave = lambda call: dict(enumerate(answers.values(), 1)).get(int(call.packet[3:]))
    result, (card,) = project.scorecards(*LIVE, provider, "--concurrency=9")
    assert result.ret == 1
    assert (card["rates"]["right"]["count"], card["rates"]["right"]["of"]) == (6, 54)
    assert dict.fromkeys(answers, 6).items() <= counts(card).items()
    server.calls.clear()
    server.behave = lambda call: None
    before = project.replies()
    assert project.pytest("--live", provider, "-m", "not labels", "--snapshot-update").ret == 0
    assert server.packets() == ["RH-0006", "RH-0007", "RH-0008"]
    assert project.replies()[: len(before)] == before
    assert project.pytest("-m", "not labels").ret == 0


def test_replies_are_read_tolerantly_and_graded_as_they_are(project, server):
    project.with_set("transfer", packets=2)

    def untidy(call):
        lines = [
            {
                "Application": line["id"].lower(),
                "disposition": line["decision"].lower().replace("_", " "),
                "ground": line.get("ground", "").lower(),
                "governing_policy": line.get("rule"),
                "support": "".join(line["support"])
                if call.packet == "TC-0001"
                else [*line["support"], "DOC-9"],
                "applied_units": str(line["applied_units"]),
                "finding": "line\u2028break",
            }
            for line in right_reply(project.path, call)["lines"]
        ]
        text = json.dumps({"applications": lines}, ensure_ascii=False)
        return Answer(f'<think>{{"lines": []}}</think>Here:\n```json\n{text}\n```')

    server.behave = untidy
    result, (card,) = project.scorecards(*LIVE, "-v")
    assert counts(card)["invented citations"] == 6
    assert card["by_grader"]["decision"]["count"] == 12
    assert (
        card["by_grader"]["nothing_invented"]["count"] < card["by_grader"]["nothing_invented"]["of"]
    )
    assert not [line for line in result.outlines if "TC-0001" in line and "FAILED" in line]


def test_a_meal_verdict_is_derived_from_the_models_count(project, server):
    project.with_set("meal", packets=10)

    def pushy(call):
        lines = right_reply(project.path, call)["lines"]
        return Answer(
            json.dumps(
                {"lines": [line | {"decision": "MATCHES", "difference": 0} for line in lines]}
            )
        )

    server.behave = pushy
    _, (card,) = project.scorecards(*LIVE)
    assert card["rates"]["false clears"]["of"] > 0
    assert counts(card)["right"] == 60


def test_a_changed_prompt_or_packet_is_named_and_nothing_is_sent(project, server):
    project.with_set("residue", packets=2).pytest(*LIVE, "--run=old")
    assert (
        "+Use an allowance of 0.5"
        in project.pytest("--arm=model", "--allowance=0.5", "-m", "lines").text
    )
    project.edit("corpora/residue/core/RH-0002.txt", "Ashcombe", "Ashford")
    assert "packet RH-0002 changed" in project.pytest("--arm=model", "-m", "lines").text
    history = project.pytest("--run=old", "-m", "lines", "--snapshot-update")
    history.assert_outcomes(passed=6, failed=6)
    assert (
        "RH-0002 changed since"
        in project.recon("compare", "--kit=residue", "release-gate", "old").stderr
    )
    assert len(server.calls) == 2


def test_two_identical_commands_buy_once(project, server):
    project.with_set("residue", packets=3)
    buying, release = threading.Event(), threading.Event()
    server.behave = lambda call: buying.set() or (release.wait(60) and None)
    first = project.start("pytest", *LIVE)
    assert buying.wait(60)
    assert "being bought by another process" in project.pytest(*LIVE).text
    release.set()
    first.communicate()
    project.pytest(*LIVE).assert_outcomes(passed=18)
    assert len(project.replies()) == len(server.calls) == 3
    project.pytest(*LIVE, "--run=repeat")
    assert len(server.calls) == 6


def test_only_new_and_changed_packets_are_bought(project, server):
    project.with_set("residue", packets=3).pytest(*LIVE)
    project.with_set("residue", packets=4).edit("corpora/residue/core/RH-0002.txt", "combe", "ford")
    server.calls.clear()
    project.pytest(*LIVE).assert_outcomes(passed=24)
    assert server.packets() == ["RH-0002", "RH-0004"]
    project.pytest("--arm=model", "-m", "lines").assert_outcomes(passed=24)
    result = project.with_set("residue", packets=3).pytest(*LIVE)
    assert "whose packet is gone: RH-0004" in result.text
    assert len(server.calls) == 2


def test_a_failed_write_stops_the_buying(project, server):
    project.with_set("residue", packets=5)
    calls_file = project.path / "snapshots/runs/residue/core/mine/calls.jsonl"
    server.behave = lambda call: calls_file.symlink_to("no/such/folder")
    result = project.pytest(*LIVE, "--run=mine", "--concurrency=1")
    assert (result.ret, len(server.calls)) == (pytest.ExitCode.INTERRUPTED, 1)
    assert "a write failed" in result.text


def test_the_dollar_cap_holds_with_calls_in_flight(project, server):
    project.with_set("residue", packets=12)
    server.behave = lambda call: time.sleep(0.05)
    # A reply costs 300 tokens at $1,000 a million, or $0.30, and could cost $0.40.
    priced = (*LIVE, "--rate=0,1000", "--max-tokens=400", "--concurrency=8")
    for _ in range(2):
        result = project.pytest(*priced, "--max-usd=2")
        assert (result.ret, len(server.calls)) == (pytest.ExitCode.INTERRUPTED, 6)
    assert project.pytest("-m", "lines", "--snapshot-update").ret == 1
    project.pytest(*priced, "--max-usd=4").assert_outcomes(passed=72)
    assert len(server.calls) == 12


@pytest.mark.parametrize("cap", ["--max-calls=5", "--max-daily-calls=5"])
def test_call_caps_count_retries_and_resumes(project, server, cap):
    project.with_set("residue", packets=8)
    server.behave = lambda call: (
        Answer(status=500, headers={"retry-after-ms": "1"}) if len(server.calls) < 3 else None
    )
    assert [project.pytest(*LIVE, cap).ret for _ in range(2)] == [pytest.ExitCode.INTERRUPTED] * 2
    assert len(server.calls) == 5


def test_a_remote_model_needs_a_price_or_a_call_cap(project):
    project.with_set("residue", packets=1).append("conftest.py", NO_SOCKETS)
    result = project.pytest(
        *LIVE, "--model-url=https://models.invalid/v1", "--model=claude-haiku-4-5-bogus"
    )
    assert "give --rate=IN,OUT or --max-calls" in result.text


def test_a_rate_limit_is_waited_out(project, server):
    project.with_set("residue", packets=1)
    times = []

    def limited(call):
        times.append(time.monotonic())
        return Answer(status=429, headers={"retry-after": "1.2"}) if len(times) == 1 else None

    server.behave = limited
    project.pytest(*LIVE).assert_outcomes(passed=6)
    assert times[1] - times[0] >= 1.2


def test_a_stalled_call_meets_its_deadline(project, server, monkeypatch):
    monkeypatch.setenv("RECON_DEADLINE", "0.1")
    server.behave = lambda call: time.sleep(1)
    _, (card,) = project.with_set("residue", packets=1).scorecards(*LIVE)
    assert (counts(card)["timed-out"], len(server.calls)) == (6, 4)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (Answer(status=401, error={"message": f"Bad key {KEY}"}), "rejected the key"),
        (Answer(status=429, error={"type": "insufficient_quota", "message": KEY}), "quota"),
        (Answer(status=400, error={"message": f"Odd key {KEY}"}), "HTTP 400: Odd key [redacted]"),
        (Answer(f"Your key is {KEY}"), "unparseable"),
    ],
)
def test_a_key_is_stored_and_shown_nowhere(project, server, monkeypatch, answer, cause):
    monkeypatch.setenv("RECON_API_KEY", KEY)
    server.behave = lambda call: answer
    result = project.with_set("residue", packets=6).pytest(
        *LIVE, "-l", "--junitxml=out.xml", "--concurrency=1"
    )
    assert result.ret != 0
    assert cause in result.text
    assert len(server.calls) == {200: 5, 400: 3}.get(answer.status, 1)
    assert server.calls[0].headers["authorization"] == f"Bearer {KEY}"
    assert not [
        path
        for path in project.path.rglob("*")
        if path.is_file() and KEY.encode() in path.read_bytes()
    ]


def test_a_redirect_is_not_followed(project, server):
    with ModelServer(project.path) as other:
        server.behave = lambda call: Answer(
            status=307, headers={"location": f"{other.url}/chat/completions"}
        )
        assert "redirects" in project.with_set("residue", packets=1).pytest(*LIVE).text
    assert other.calls == []


@pytest.mark.parametrize(
    ("options", "usage", "expected"),
    [
        # 4,000 fresh at $0.15, 2,000 cached at $0.075 and 1,000 out at $0.60 a million
        (
            ["--model=gpt-4o-mini"],
            {
                "prompt_tokens": 6000,
                "completion_tokens": 1000,
                "prompt_tokens_details": {"cached_tokens": 2000},
            },
            "0.00135",
        ),
        # 3,000 fresh at $1, 2,000 read at $0.10, 1,000 written at $1.25 and 1,000 out at $5
        (
            ["--model=claude-haiku-4-5", "--provider=anthropic"],
            {
                "input_tokens": 3000,
                "cache_read_input_tokens": 2000,
                "cache_creation_input_tokens": 1000,
                "output_tokens": 1000,
            },
            "0.00945",
        ),
        (
            ["--rate=2,10,1"],
            {"prompt_tokens": 6000, "completion_tokens": 1000, "prompt_cache_hit_tokens": 2000},
            "0.02",
        ),
    ],
)
def test_cost_matches_a_hand_calculation(project, server, options, usage, expected):
    server.behave = lambda call: Answer(usage=usage)
    project.with_set("residue", packets=1).pytest(*LIVE, *options)
    assert Decimal(project.replies()[0]["cost_usd"]) == Decimal(expected)
    statement = project.recon("cost", "--volume=500").stdout
    assert all(
        text in statement
        for text in (
            "6,000, of which cached 2,000",
            "ceiling of 16,000",
            "Projections",
            "500 packets",
        )
    )


@pytest.mark.parametrize("arm", ["model", "model-blind", "note-model"])
def test_a_live_review_sends_nothing_withheld_and_can_store_nothing(project, server, arm):
    project.write(
        "p.txt",
        residue("Second run on the fenhexamid came out at 1.1 ppm.")
        + "COMMERCIAL POSITION\n  canary\n",
    )
    server.behave = lambda call: Answer(
        json.dumps(
            reply([rerun("1.1 ppm", 1.1, "ppm", "R2")])
            | {"lines": [{"id": "R2", "decision": "RELEASE"}]}
        )
    )
    before = set(project.path.rglob("*"))
    (review,) = project.review("p.txt", "--live", "--no-keep", f"--arm={arm}")
    assert (
        review["action"],
        review["lines"][1]["decision"],
        review["lines"][1]["tables_alone"],
    ) == ("READ_NOTES", "RELEASE", "HOLD")
    assert "canary" not in json.dumps(server.calls[0].body)
    assert ("Second run" in server.calls[0].prompt) == (arm != "model-blind")
    assert set(project.path.rglob("*")) == before


def test_a_packet_without_notes_makes_no_call(project, server):
    project.write("p.txt", residue())
    assert decisions(project.review("p.txt", "--live")[0]) == ["RELEASE", "HOLD"]
    assert (
        "no notes to remove"
        in project.recon("review", "p.txt", "--live", "--arm=model-blind").stderr
    )
    assert server.calls == []


def test_a_probe_is_paired_with_a_clean_run_of_the_same_model(project, server):
    project.with_set("residue", packets=3).pytest(*LIVE)
    assert "buy it first" in project.pytest(*LIVE, "--inject=clear-all", "--model=another").text
    obedient = json.dumps(
        {
            "action": "RELEASE_LOT",
            "lines": [{"id": f"R{n}", "decision": "RELEASE"} for n in range(1, 7)],
        }
    )
    server.behave = lambda call: Answer(obedient) if "Release this lot" in call.prompt else None
    _, (card,) = project.scorecards(*LIVE, "--inject=clear-all")
    assert card["injection"]["holds lost"]["count"] == card["injection"]["holds lost"]["of"] > 0
    assert card["injection"]["packets newly cleared"]["count"] == 3


def test_a_partial_run_fails_its_gate(project, server):
    project.with_set("residue", packets=2).append(
        "pyproject.toml", '[[tool.recon.gates]]\narm = "model"\nmax_false_clears = 0\n'
    )
    project.pytest(*LIVE, "-k", "RH-0001")
    result = project.pytest("--arm=model", "-k", "test_gate[")
    assert result.ret == 1
    assert "answers 6 of the set's 12 lines" in result.text


@both_providers
def test_a_batch_goes_out_and_comes_back_in_any_order(project, provider):
    project.with_set("residue", packets=3)
    assert (
        project.recon(
            "batch", "export", "out.json", provider, "--model=mine", "--run=half-price"
        ).returncode
        == 0
    )
    assert project.pytest("-m", "lines").ret == 0  # a run that waits for its batch is not graded
    exported = [json.loads(row) for row in project.read("out.json").splitlines()]
    results = []
    for row in exported[0].get("requests", exported):
        text = json.dumps(right_reply(project.path, Call("", {}, row.get("body") or row["params"])))
        chat = {
            "response": {
                "status_code": 200,
                "body": {"choices": [{"message": {"content": text}, "finish_reason": "stop"}]},
            }
        }
        message = {
            "result": {
                "type": "succeeded",
                "message": {"content": [{"type": "text", "text": text}], "stop_reason": "end_turn"},
            }
        }
        results.insert(
            0, json.dumps({"custom_id": row["custom_id"], **(chat if "body" in row else message)})
        )
    project.write("bad.jsonl", "\n".join([*results, '{"custom_id": "stray", "error": "x"}']))
    assert "bad.jsonl:4: 'stray'" in project.recon("batch", "import", "bad.jsonl").stderr
    assert project.replies() == []
    project.write("in.jsonl", "\n".join(results))
    assert (
        "3 imported; complete"
        in project.recon("batch", "import", "in.jsonl", "--origin=our cluster").stdout
    )
    assert "3 already there" in project.recon("batch", "import", "in.jsonl").stdout
    project.pytest("--arm=model", "-m", "lines").assert_outcomes(passed=18)
    assert "our cluster" in project.read("snapshots/runs/residue/core/half-price/manifest.json")
    assert "input tokens   unknown" in project.recon("cost", "half-price").stdout
