"""A user's own pipeline, prompt, models and vendor."""

import csv
import json

import pytest
from packets import HEADER, actions

import recon_pytest

PIPELINE = """
from recon_pytest import Arm

{}def pipeline(packet):
    with open("calls.txt", "a") as file:
        file.write(packet.id + packet.withheld + "\\n")
    assert "Contract value" not in packet.model_dump_json()
    if packet.id == "{}":
        raise RuntimeError("no capacity")
    lines = [{{"id": line, "decision": "HOLD"}} for line in packet.line_ids()]
    return {}

recon_arms = {{"residue": [Arm("mine", pipeline, version="3")]}}
"""
MINE = ("--arm=mine", "-m", "lines", "--tb=line")
PRICED = '{"lines": lines, "cost_usd": 0.25}'


def calls(project):
    return len(project.read("calls.txt").splitlines())


def test_a_function_is_called_once_a_packet_and_never_on_replay(project):
    project.with_set("residue").append("conftest.py", PIPELINE.format("", "", "lines"))
    project.append("pyproject.toml", '[[tool.recon.gates]]\narm = "mine"\nmax_false_clears = 0\n')
    project.write(".gitignore", "stdout\nstderr\n")  # pytester's
    _, bought = project.scorecards("--live", *MINE)
    assert project.scorecards(*MINE)[1] == bought
    assert project.pytest("-m", "not labels").ret == 0
    shown = project.recon("compare", "--kit=residue", "release-gate", "mine").stdout
    assert "mine version 3" in shown
    assert "median latency" in shown
    assert calls(project) == 45

    project.edit("conftest.py", 'version="3"', 'version="4"')
    result = project.pytest("-m", "not labels")
    assert (result.ret, "version: 3 -> 4" in result.text, calls(project)) == (1, True, 45)


def test_an_exception_is_a_failed_call_and_a_reported_cost_is_capped(project):
    project.with_set("residue", packets=8)
    project.append("conftest.py", PIPELINE.format("async ", "RH-0002", PRICED))
    assert "would pass the cap" in project.pytest("--live", *MINE, "--max-usd=1").text
    assert calls(project) == 4
    result, (card,) = project.scorecards("--live", "--arm=mine", "-m", "lines")
    assert (card["rates"]["call-failed"]["count"], card["rates"]["right"]["of"]) == (6, 48)
    assert (card["cost_usd"], "RuntimeError: no capacity" in result.text) == (1.75, True)


def test_a_prompt_variant(project, server):
    project.with_set("residue", packets=2).append(
        "conftest.py",
        "from recon_pytest import Arm\n"
        "recon_arms = {'residue': [Arm('wary', like='note-model', prompt='Be wary.')]}\n",
    )
    project.pytest("--live", "--arm=wary", "-m", "lines").assert_outcomes(passed=12)
    assert server.calls[0].body["messages"][0]["content"].startswith("Be wary.")


def test_several_models_are_bought_under_one_cap_and_compared(project, server):
    project.with_set("residue", packets=3)
    both = ("--live", "-m", "lines", "--model=a", "--model=org/b", "--run=try", "--rate=1,1")
    assert project.pytest(*both, "--max-calls=4").ret == pytest.ExitCode.INTERRUPTED
    result = project.pytest(*both, "--max-calls=6", "--scorecard=card.csv")
    result.assert_outcomes(passed=36)
    assert sorted(call.body["model"] for call in server.calls) == ["a"] * 3 + ["org/b"] * 3
    assert "model@org/b and model@a have no difference" in result.text

    rows = list(csv.DictReader(project.read("card.csv").splitlines()))
    assert {row["run"] for row in rows} == {"try-a", "try-org-b"}
    assert sum(int(row["output_tokens"] or 0) for row in rows) == 6 * 300
    assert all(rows[0][name] for name in ("model", "cost_usd", "latency"))
    assert rows[1]["expected_margin"] == rows[1]["got_margin"] == "-0.2058"


def test_a_vendors_answers_become_a_run(project):
    project.with_set("residue", packets=2).with_set("meal", packets=1)
    sheet = project.recon("review", "corpora/residue/core", "--format=csv").stdout
    project.write("Acme answers.csv", "Acme Ltd\n" + sheet)
    assert (
        "Imported 2 packets of residue/core" in project.recon("import", "Acme answers.csv").stdout
    )
    project.pytest("--run=Acme-answers", "-m", "lines").assert_outcomes(passed=12)
    assert "exists" in project.recon("import", "Acme answers.csv").stderr

    project.write("bad.csv", "Packet;Line;Decision\nRH-0001;R1;hold\nRH-0001;R2;perhaps\n")
    assert "cell C3" in project.recon("import", "bad.csv").stderr
    assert len(project.replies()) == 2


def test_the_python_api_gives_what_the_command_gives(project):
    bundle = project.with_example("residue")
    by_command = [(each["packet"], each["action"]) for each in project.review(bundle)]
    *reviews, refused = recon_pytest.review(bundle, "absent.txt")
    assert [(each.packet, each.action) for each in reviews] == by_command
    assert refused.action == "REFUSED"
    with pytest.raises(recon_pytest.ReconError, match="did you mean max_usd"):
        next(recon_pytest.review(bundle, live=True, model="m", maxusd=1))


def test_a_fields_description_reaches_the_model(project, server):
    project.with_set("transfer", packets=1).pytest("--live", "-m", "lines")
    field = server.calls[0].schema["properties"]["lines"]["items"]["properties"]["matched_to"]
    assert json.dumps(field["description"]) in server.calls[0].body["messages"][0]["content"]


def test_a_function_cannot_talk_a_held_packet_out_of_its_hold(project):
    project.append("conftest.py", PIPELINE.format("", "", "lines").replace("HOLD", "RELEASE"))
    project.write("lots/results.csv", HEADER + "A,Pears,2026-03-04,Captan,4,3\n")
    assert actions(project.review("lots", "--live", "--arm=mine")) == ["HOLD_LOT"]
