import pytest
from model_server import Answer

from recon_pytest.measure.grading.stats import Rate, sign_test


@pytest.mark.parametrize(
    ("better", "worse", "p"), [(10, 0, 0.00195), (1, 0, 1), (0, 0, 1), (2, 8, 0.10938)]
)
def test_the_sign_test_matches_published_values(better, worse, p):
    assert sign_test(better, worse) == pytest.approx(p, abs=1e-5)


def test_intervals_respect_packets():
    assert Rate.of((str(n), True) for n in range(62)).percent() == "100.0% (94.2–100.0%)"
    lines = [(str(n % 7), n % 3 == 0) for n in range(30)]
    assert Rate.of(lines * 5).interval == pytest.approx(Rate.of(lines).interval)
    assert (str(Rate.of([])), Rate.of([]).interval) == ("not measured", None)


def test_two_free_arms(project):
    project.with_set("residue").with_set("residue", "field")
    stakes = ("--volume=450", "--false-clear-cost=1000", "--referral-cost=5")
    shown = project.recon(
        "compare", "--kit", "residue", "release-gate", "note-patterns", *stakes
    ).stdout
    assert "54 fixed and 0 broken" in shown
    assert "better than release-gate only on notes, at no extra cost" in shown
    assert "misses" in shown
    assert "cleared with no person: 0 of 5 -> 0 of 5" in shown
    # In 45 packets: 20 false clears fewer at $1,000, 44 notes more and 34 false holds fewer at $5.
    assert "errors and people cost $199,500.00 less" in shown
    assert shown.splitlines()[-1].startswith("On residue/field")


def test_runs_are_priced_repeated_and_checked_for_drift(project, server):
    project.with_set("residue", packets=20)
    buy = ("--live", "-m", "lines", "--rate=0,1000", "--max-tokens=1000", "--tb=no")
    project.pytest(*buy, "--run=first")
    server.behave = lambda call: Answer("Pardon?") if call.packet == "RH-0002" else None
    project.pytest(*buy, "--run=second")
    shown = project.recon("compare", "--kit=residue", "release-gate", "first").stdout
    fixed = int(shown.split(" fixed and")[0].split()[-1])
    assert f"only on notes, at ${6 / fixed:.4f} an extra line" in shown  # 20 replies at $0.30
    assert "114 always right, 6 flip, 0 always wrong" in shown
    assert (
        "no difference that 20 packets can show"
        in project.recon("compare", "--kit=residue", "first", "second").stdout
    )

    server.behave = lambda call: Answer(usage={"prompt_tokens": 3333, "completion_tokens": 450})
    result = project.pytest(*buy, "--run=third", "--model=wordier", "-k", "RH-000")
    result.stdout.fnmatch_lines(
        [
            "*bands from its repeats; changed: model: test-model -> wordier*",
            "*output tokens 450 a call, OUTSIDE 270–330",
        ]
    )
    assert "54 of 54" in project.recon("compare", "--kit=residue", "first", "third").stdout

    project.with_set("residue", "field", packets=2).pytest(
        *buy, "--set=field", "--run=elsewhere", "-k", "RH-0001"
    )
    assert (
        "whose packets and key differ"
        in project.recon("compare", "--kit=residue", "first", "elsewhere").stderr
    )


def test_sweep(project):
    rows = [
        row.split()
        for row in project.with_set("transfer").recon("sweep", "transfer").stdout.splitlines()
    ]
    right = {row[1]: row[5] for row in rows if row[0] == "catalog-gate"}
    assert (len(rows), right["0"], right["0.025"]) == (1 + 3 * 8, "170", "184")
