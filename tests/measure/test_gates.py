"""A gate fails unless a current, complete run meets it."""

import json
import shutil

import pytest
from model_server import Answer, right_reply

LIVE = ("--live", "-m", "lines", "--tb=no")
CI = ("-m", "not labels")
RUNS = "snapshots/runs/residue/core"


def gate(project, bars="max_false_clears = 0", about='arm = "model"'):
    project.append("pyproject.toml", f"[[tool.recon.gates]]\n{about}\n{bars}\n")


def releasing(project, packet):
    def behave(call):
        reply = right_reply(project.path, call)
        for line in reply["lines"] if call.packet == packet else ():
            line["decision"] = "RELEASE"
        return Answer(json.dumps(reply))

    return behave


@pytest.fixture
def bought(project, server):
    project.with_set("residue", packets=3).pytest(*LIVE, "--run=good")
    return project


def failure(project, *options):
    result = project.pytest(*CI, *options)
    assert result.ret != 0
    return result.text


def test_deleting_a_run_turns_its_gate_red(bought):
    gate(bought)
    assert bought.pytest(*CI).ret == 0
    shutil.rmtree(bought.path / RUNS)
    assert "has no run of model" in failure(bought)


def test_a_gate_on_another_set_is_judged_by_a_plain_run(bought):
    gate(bought.with_set("residue", "field", packets=2), about='arm = "model"\nset = "field"')
    assert "residue/field has no run of model" in failure(bought)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (
            Answer(status=500, headers={"retry-after-ms": "1"}),
            "unfinished: 0 of 3 replies, 3 failed",
        ),
        (Answer("Pardon?"), "no usable reply for 3 of 3 packets"),
    ],
)
def test_a_run_that_says_nothing_meets_no_gate(project, server, answer, cause):
    server.behave = lambda call: answer
    project.with_set("residue", packets=3).pytest(*LIVE)
    gate(project)
    assert cause in failure(project)


@pytest.mark.parametrize("about", ['arm = "model"', 'run = "good"'])
def test_a_prompt_edit_makes_the_run_stale(bought, about):
    gate(bought, about=about)
    bought.edit(f"{RUNS}/good/manifest.json", "Equal is within", "Equal is above")
    assert "the prompt changed" in failure(bought)


def test_only_the_current_whole_run_is_judged(project, server):
    project.with_set("residue", packets=3)
    server.behave = releasing(project, "RH-0001")
    project.pytest(*LIVE, "--run=bad", "--temperature=1")
    server.behave = lambda call: None
    project.pytest(*LIVE, "--run=stopped", "--max-calls=1")
    project.pytest(*LIVE, "--run=good")
    project.pytest(*LIVE, "--run=trial", "-k", "RH-0002")
    gate(project)
    assert project.pytest(*CI).ret == project.pytest(*CI, "--arm=model").ret == 0
    assert "false or unsupported clears, where at most 0" in failure(project, "--run=bad")


def test_a_new_false_clear_is_a_regression(bought, server):
    server.behave = releasing(bought, "RH-0002")
    bought.pytest(*LIVE, "--run=next", "--temperature=1")
    gate(bought, 'baseline = "good"')
    shown = failure(bought, "--scorecard=card.html")
    assert "new false or unsupported clears: RH-0002" in shown
    assert "Since model:good (changed: temperature: not set -> 1.0)" in shown
    assert "right: 18 ->" in shown
    assert "fails its gate" in bought.read("card.html")

    compare = ("compare", "--kit=residue", "--fail-if-worse")
    assert bought.recon(*compare, "next", "good").returncode == 0
    done = bought.recon(*compare, "good", "next", "--format=json")
    assert (done.returncode, json.loads(done.stdout)["worse"]) == (1, True)
    assert "is worse than" in bought.recon(*compare, "good", "next", "--format=markdown").stdout


def test_a_run_that_broke_off_is_worse_than_its_baseline(bought):
    bought.pytest(*LIVE, "--run=few", "--max-calls=1", "--concurrency=1")
    done = bought.recon("compare", "--kit=residue", "good", "few", "--fail-if-worse")
    assert (done.returncode, "does not answer 2 packets" in done.stdout) == (1, True)


def test_a_bound_says_how_many_packets_it_needs(project):
    project.with_set("residue", "inbox")
    about = 'arm = "note-patterns"\nset = "inbox"'
    gate(project, "misses_below = 0.01", about)
    # 299 packets that a note must stop, where 199 of each 308 are such.
    shown = failure(project, "--set=inbox", "-k", "test_gate[")
    assert "0 of 199 misses, so the true rate may be 1.5%" in shown
    assert "needs 155 more labelled packets" in shown
    project.edit("pyproject.toml", "0.01", "0.02")
    assert project.pytest("--set=inbox", "-k", "test_gate[").ret == 0


def test_settings_select_the_run_to_replay(bought, server, monkeypatch):
    bought.pytest(*LIVE, "--run=other", "--model=other")
    assert bought.scorecards("--arm=model", "-m", "lines")[1][0]["run"] == "good"
    assert bought.scorecards("--arm=model", "--model=other", "-m", "lines")[1][0]["run"] == "other"
    assert "model: other -> third" in failure(bought, "--arm=model", "--model=third")
    assert "temperature: None -> 0.5" in failure(bought, "--run=good", "--temperature=0.5")
    assert "was bought with model third" in failure(bought, "--model=third")
    monkeypatch.setenv("RECON_MODEL", "third")
    assert "-> third" in failure(bought, "--arm=model")


def test_a_mix_of_models_is_shown(project, server):
    server.behave = lambda call: Answer(model="fallback") if call.packet == "RH-0002" else None
    result, (card,) = project.with_set("residue", packets=3).scorecards(*LIVE)
    assert (card["server"], card["answered_by"]["fallback"]) == (server.url, 1)
    assert "MIX of test-model-0613 (2) and fallback (1)" in result.text
    assert "MIX" in project.recon("runs").stdout


@pytest.mark.parametrize("grade", ["0.1", "float('nan')", "{'ok': False}", "later()"])
def test_a_grader_must_give_true_false_or_none(project, grade):
    project.with_set("residue", packets=1).write(
        "cases/conftest.py",
        "import pytest\nasync def later(): return False\n"
        f"@pytest.fixture\ndef grade_margin():\n    return lambda *_: {grade}\n",
    )
    result = project.pytest("--arm=note-patterns", "-m", "lines")
    result.assert_outcomes(failed=6)
    assert "the grader margin" in result.text


def test_invented_lines_are_counted_and_true_is_no_figure(project, server):
    def behave(call):
        reply = right_reply(project.path, call)
        if call.packet == "MCR-0001":
            reply["lines"].append({"id": "DINNER-FREE", "decision": "MATCHES", "counted": 1})
        else:
            reply["lines"][0]["difference"] = False
        return Answer(json.dumps(reply))

    server.behave = behave
    result, (card,) = project.with_set("meal", packets=2).scorecards("--live", "-m", "lines")
    result.assert_outcomes(passed=10, failed=2)
    counts = {name: rate["count"] for name, rate in card["rates"].items()}
    assert (counts["invented lines"], counts["unparseable"]) == (1, 1)
    assert counts["packets entirely right"] == 0
    assert project.pytest(*CI, "--snapshot-update").ret == project.pytest(*CI).ret == 0


def test_a_capped_run_is_scored_on_what_it_answered(project, server):
    project.with_set("residue", packets=9).pytest(
        *LIVE, "--max-calls=1", "--rate=0,1000", "--max-tokens=400"
    )
    _, (card,) = project.scorecards("--arm=model", "-m", "lines", "--scorecard=card.html")
    assert (card["partial"], card["rates"]["false clears"]["of"] <= 6) == (True, True)
    page = project.read("card.html")
    assert "unfinished: 1 of 9 replies" in page
    assert "$300.00" in page


def test_an_old_scorecard_never_passes_for_a_new_one(project):
    project.with_set("residue", packets=1).write("card.md", "all is well")
    result = project.pytest("-m", "labels", "-k", "test_key", "--scorecard=card.md")
    assert (result.ret != 0, "no line was graded" in result.text) == (True, True)
    assert not (project.path / "card.md").exists()


@pytest.mark.parametrize("before", ['I need {"lines": [...]} here. ', "Sets like {a, b}. "])
def test_a_right_reply_is_right(project, server, before):
    usage = {"prompt_tokens": 2048, "completion_tokens": 300}
    server.behave = lambda call: Answer(
        before + json.dumps(right_reply(project.path, call)), usage=usage
    )
    project.with_set("residue", packets=1).pytest(*LIVE).assert_outcomes(passed=6)


def test_runxfail_turns_known_misses_into_failures(project):
    result = project.with_set("residue").pytest("--arm=release-gate", "-m", "lines", "--runxfail")
    result.assert_outcomes(passed=216, failed=54)


def test_a_users_own_line_fixture_is_left_alone(project):
    project.with_set("residue", packets=1).append(
        "conftest.py", "import pytest\n@pytest.fixture\ndef line():\n    return 'mine'\n"
    )
    project.write("cases/test_own.py", "def test_own(line):\n    assert line == 'mine'\n")
    result = project.pytest("-k", "test_own or (RH-0001 and note-patterns)")
    result.assert_outcomes(passed=7)


def test_leaving_a_gates_test_out_does_not_turn_it_green(bought, server):
    server.behave = releasing(bought, "RH-0001")
    bought.pytest(*LIVE, "--run=worse")
    gate(bought)
    result = bought.pytest("-m", "lines")
    assert result.ret == 1
    assert "fails its gate" in result.text


def test_a_gate_that_names_a_model_judges_no_other(bought):
    gate(bought, about='arm = "model"\nmodel = "never-bought"')
    assert "never-bought" in failure(bought)


def test_a_model_that_was_dropped_does_not_fail_the_gated_one(bought, server, monkeypatch):
    server.behave = releasing(bought, "RH-0001")
    bought.pytest(*LIVE, "--run=sloppy", "--model=sloppy")
    monkeypatch.delenv("RECON_MODEL")
    gate(bought, about='arm = "model"\nmodel = "test-model"')
    assert bought.pytest().ret == 0
    assert bought.pytest("--run=sloppy").ret == 1
    assert bought.pytest("--arm=model", "--model=sloppy").ret == 1


def test_a_run_cannot_be_its_own_baseline(bought):
    gate(bought, 'baseline = "good"', about='run = "good"')
    assert "never worse than itself" in failure(bought)


def test_a_baseline_that_broke_off_cannot_vouch_for_its_packets(bought):
    bought.pytest(*LIVE, "--run=few", "--max-calls=1", "--concurrency=1")
    done = bought.recon("compare", "--kit=residue", "few", "good", "--fail-if-worse")
    assert (done.returncode, "no answer for 2 packets" in done.stdout) == (1, True)
