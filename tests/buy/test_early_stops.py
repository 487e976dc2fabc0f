"""--sample, --repeat, -x, and a run whose replies are of no use."""

import pytest
from model_server import Answer

LIVE = ("--live", "cases/test_lines.py", "--tb=no")
STOPPED = pytest.ExitCode.INTERRUPTED


@pytest.fixture
def lots(project, server):
    return project.with_set("residue", packets=12)


def test_a_sample_is_seeded_and_the_full_run_reuses_it(lots, server):
    assert lots.pytest(*LIVE, "--sample=3").ret == 0
    first = server.packets()
    assert len(first) == 3
    assert first != ["RH-0001", "RH-0002", "RH-0003"]
    lots.pytest(*LIVE, "--sample=5")
    assert len(server.calls) == 5
    lots.pytest(*LIVE)
    assert len(set(server.packets())) == len(server.calls) == 12


def test_repeats_are_bought_apart_and_only_once(lots, server):
    for _ in range(2):
        result = lots.pytest(*LIVE, "--repeat=3", "--sample=2")
        assert (result.ret, len(server.calls)) == (0, 6)
    assert "12 always right, 0 flip" in result.text
    lots.pytest(*LIVE, "--repeat=4", "--sample=2")
    assert len(server.calls) == 8


@pytest.mark.parametrize(
    ("gate", "calls", "cause"),
    [("", 1, "-x stops at that"), ("min_right = 0.8", 3, "its gate is lost")],
)
def test_x_stops_buying(lots, server, gate, calls, cause):
    if gate:
        lots.append("pyproject.toml", f'[[tool.recon.gates]]\narm = "model"\n{gate}\n')
    server.behave = lambda call: Answer('{"lines": []}')
    result = lots.pytest(*LIVE, "-x", "--concurrency=1")
    assert (result.ret, len(server.calls), cause in result.text) == (STOPPED, calls, True)


def test_buying_stops_when_the_first_replies_are_all_cut_off(lots, server):
    server.behave = lambda call: Answer(stop="truncated")
    result = lots.pytest(*LIVE, "--concurrency=1")
    assert (result.ret, len(server.calls), "raise --max-tokens" in result.text) == (
        STOPPED,
        5,
        True,
    )
