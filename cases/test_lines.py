"""Every line of every packet, answered by each selected arm."""

import pytest


@pytest.mark.lines
def test_line(recon_line):
    """Passes if every grader fixture agrees with the key, and xfails if wrong in a known way."""
    recon_line.check()


def test_accepted_misses(ungated, graders, snapshot):
    """The arm's wrong answers are the ones that were accepted with --snapshot-update."""
    ungated.check_misses(graders, snapshot)


def test_gate(gated, graders):
    """The arm meets the bars that [[tool.recon.gates]] sets for it, over the whole set."""
    gated.check_gates(graders)
