"""Pass, xfail and fail, and the scorecard."""

import json
import xml.etree.ElementTree as ET

import pytest

GATE = ("--arm=release-gate", "-m", "lines")
BREAK_THE_RULES = """
from recon_pytest.kits.residue.rules import ResultCheck
real = ResultCheck.hold
ResultCheck.hold = lambda self: None if self.is_prohibited else real(self)
"""
CRASH_ON_ONE_PACKET = """
from recon_pytest.core.arms.answering import Question
real = Question.review
def review(self, *readings):
    crashes = (self.arm.name, self.packet.id) == ("{}", "RH-0002")
    return 1 / 0 if crashes else real(self, *readings)
Question.review = review
"""


def count(card, name):
    return card["rates"][name]["count"], card["rates"][name]["of"]


def test_the_main_job(project):
    result = project.with_set("residue").pytest("-k", "residue", *GATE)
    result.assert_outcomes(passed=216, xfailed=54)
    result.stdout.fnmatch_lines(
        ["*false clears*20 of 128*", "*right*216 of 270*", "*RELEASE would get 114 of 270*"]
    )
    card = result.text.split("= scorecard =")[1].strip().splitlines()
    assert len(card) <= 28


def test_the_floors_follow_from_the_plans_on_another_seed(project):
    project.recon("generate", "--seed=7")
    result, cards = project.scorecards("-m", "lines")
    cards = {(card["kit"], card["arm"]): card for card in cards}
    assert result.ret == 0
    assert count(cards["residue", "tolerance-lookup"], "right") == (90, 270)
    assert count(cards["residue", "tolerance-lookup"], "false clears") == (106, 128)
    assert count(cards["residue", "release-gate"], "false holds") == (34, 114)
    assert count(cards["transfer", "catalog-gate"], "right") == (184, 240)
    assert count(cards["meal", "rules"], "packets entirely right") == (42, 62)
    assert count(cards["meal", "modal"], "packets entirely right") == (32, 62)
    assert (
        sum(
            count(cards[kit, "note-patterns"], "right")[0]
            for kit in ("meal", "residue", "transfer")
        )
        == 882
    )


def test_an_allowance_overrides_the_printed_one(project):
    result = project.with_set("transfer").pytest(
        "--arm=catalog-gate", "--allowance=0", "-m", "lines"
    )
    result.assert_outcomes(passed=170, xfailed=56, failed=14)


def test_a_broken_rule_fails_with_its_rows_and_no_traceback(project):
    project.with_set("residue").append("conftest.py", BREAK_THE_RULES)
    result = project.pytest(*GATE, "--junitxml=out.xml")
    result.assert_outcomes(passed=200, xfailed=54, failed=16)
    result.stdout.fnmatch_lines(
        ["expected *PROHIBITED_ANALYTE*", "got *RELEASE*", "*not approved on this commodity*"]
    )
    assert "recon_pytest/" not in result.text
    suite = ET.parse(project.path / "out.xml").find("testsuite").attrib
    assert (suite["tests"], suite["failures"], suite["skipped"]) == ("270", "16", "54")
    project.pytest(*GATE, "--lf").assert_outcomes(failed=16)
    assert project.pytest(*GATE, "-x").parseoutcomes()["failed"] == 1


def test_workers_give_the_same_scorecard(project):
    project.with_set("residue", packets=12)
    assert project.scorecards("-n", "0")[1] == project.scorecards("-n", "2")[1]


def test_one_packet_can_be_selected(project):
    result, (card,) = project.with_set("residue").scorecards("--arm=note-patterns", "-k", "RH-0007")
    result.assert_outcomes(passed=6)
    assert card["partial"]


def test_a_grader_fixture_can_be_overridden_or_asserted_on_alone(project):
    project.with_set("residue", packets=2)
    project.write(
        "cases/test_own.py",
        "def test_rule(line, grade_rule):\n    assert grade_rule(line.answer, line.key, "
        "line.packet) is not False\n",
    )
    project.append(
        "conftest.py",
        "import pytest\n@pytest.fixture\ndef grade_margin():\n"
        "    return lambda got, key, packet: key.id != 'R2'\n",
    )
    project.pytest("--arm=note-patterns", "-k", "test_rule or RH-000").assert_outcomes(
        passed=22, failed=2
    )


@pytest.mark.parametrize(
    ("crash", "workers", "cause"),
    [("1 / 0", "0", "ZeroDivisionError"), ("os._exit(1)", "1", "crashed")],
)
def test_a_crash_is_a_failure(project, crash, workers, cause):
    project.with_set("residue", packets=1)
    project.append(
        "conftest.py",
        f"import os, pytest\n@pytest.fixture\ndef grade_margin():\n    return lambda *_: {crash}\n",
    )
    result = project.pytest(*GATE, "-n", workers, "--max-worker-restart=0")
    assert result.ret == 1
    assert cause in result.text


def test_a_crash_on_one_packet_fails_only_its_own_lines(project):
    project.with_set("residue", packets=3)
    project.append("conftest.py", CRASH_ON_ONE_PACKET.format("release-gate"))
    result = project.pytest(*GATE)
    failed = [row for row in result.outlines if row.startswith("FAILED")]
    assert result.parseoutcomes()["failed"] == sum("RH-0002" in row for row in failed) == 6


@pytest.mark.parametrize("workers", ["0", "2"])
def test_a_crash_in_the_key_gate_stops_the_run(project, workers):
    project.with_set("residue", packets=3)
    project.append("conftest.py", CRASH_ON_ONE_PACKET.format("model"))  # it replays the key
    result = project.pytest(*GATE, "-n", workers)
    assert result.ret != 0
    assert "ZeroDivisionError" in result.text
    assert "passed" not in result.parseoutcomes()


@pytest.mark.parametrize("workers", ["0", "2"])
def test_a_packet_with_no_key_stops_the_run(project, workers):
    project.with_set("residue", packets=2)
    project.write(
        "corpora/residue/core/RH-0099.txt", project.read("corpora/residue/core/RH-0001.txt")
    )
    result = project.pytest(*GATE, "-k", "RH-0001", "-n", workers)
    assert result.ret != 0
    assert "RH-0099" in result.text
    assert "passed" not in result.parseoutcomes()


@pytest.mark.parametrize("marker", ["lines", "labels"])
def test_an_empty_set_is_an_error(project, marker):
    project.write("golds/residue/core.jsonl", "")
    result = project.pytest("-m", marker)
    assert result.ret != 0
    assert "residue/core is empty" in result.text


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--arm=nope", "known: tolerance-lookup, analyte-sweep, release-gate"),
        ("--set=nope", "known: core"),
        ("--inject=nope", "known: do-not-hold"),
        ("--run=nope", "unknown run"),
        ("--scorecard=card.pdf", ".json, .md, .csv, .html"),
    ],
)
def test_an_unknown_name_lists_the_known_ones(project, option, message):
    result = project.with_set("residue").pytest(option)
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert message in result.text


def test_a_run_on_another_set_says_which(project, server):
    project.with_set("residue", packets=1).with_set("residue", "field", packets=1)
    project.pytest("--live", "--set=field", "--run=first", "-m", "lines")
    assert "add --set=field" in project.pytest("--run=first").text


def test_accepted_misses(project):
    project.with_set("residue")
    strict = ("--arm=release-gate", "-m", "not labels")
    plain = project.read("conftest.py")
    project.append(
        "conftest.py",
        "from recon_pytest.kits.residue.rules import ResultCheck\n"
        "ResultCheck.missing = lambda self: None\n",
    )
    assert project.pytest(*strict).parseoutcomes()["failed"] == 22
    unstored = project.pytest(*GATE, "--snapshot-update")
    assert unstored.parseoutcomes()["failed"] == 21
    assert "leaves out test_accepted_misses" in unstored.text
    assert "Newly accepted" not in unstored.text
    updated = project.pytest(*strict, "--snapshot-update", "-n", "2")
    assert (updated.ret, updated.text.count("Newly accepted unsupported clear")) == (0, 21)
    stored = "snapshots/accepted/residue/core/release-gate/test_accepted_misses.json"
    assert len(json.loads(project.read(stored))["misses"]) == 21
    project.pytest(*strict).assert_outcomes(passed=196, xfailed=75)

    project.pytest("--snapshot-update", "-k", "RH-0001 or analyte-sweep", "-x")
    assert len(json.loads(project.read(stored))["misses"]) == 21

    project.write("conftest.py", plain)
    result = project.pytest(*strict)
    result.assert_outcomes(passed=216, xfailed=54, failed=1)
    assert "21 wrong answers differ" in result.text
    assert '-     "RH-00' in result.text


@pytest.mark.parametrize(
    ("bar", "failed"),
    [
        ("max_false_clears = 0", 1),
        ("min_right = 0.95", 1),
        ("min_right = 0.8\nmax_referred = 0", 0),
    ],
)
def test_a_gate_judges_the_whole_set(project, bar, failed):
    project.with_set("residue").append(
        "pyproject.toml", f'[[tool.recon.gates]]\narm = "release-gate"\n{bar}\n'
    )
    result = project.pytest("--arm=release-gate", "-m", "not labels", "-v")
    result.assert_outcomes(passed=217 - failed, xfailed=54, failed=failed)
    assert "test_gate[residue-release-gate]" in result.text


@pytest.mark.parametrize(
    "gate", ['arm = "relase-gate"\nmin_right = 1', 'arm = "rules"', 'arm = "rules"\nmin_right = 95']
)
def test_a_gate_that_could_not_fail_is_refused(project, gate):
    project.with_set("residue").append("pyproject.toml", f"[[tool.recon.gates]]\n{gate}\n")
    assert project.pytest().ret == pytest.ExitCode.USAGE_ERROR


def test_scorecard_files(project):
    project.with_set("residue")
    assert (
        project.pytest(
            *GATE, *(f"--scorecard=out/card.{kind}" for kind in ("md", "csv", "html"))
        ).ret
        == 0
    )
    assert "| false clears | 20 of 128 |" in project.read("out/card.md")
    assert project.read("out/card.csv").count("false clear") == 20
    page = project.read("out/card.html")
    assert "216 of 270" in page
    assert not any(text in page for text in ("Contract value", "http://", "https://", "<script"))
