"""What a new project's first commands cost, each on a project that has never been run.

    python benchmarks/first_run.py [CHECKOUT]

With the checkout of an earlier release, it also compares plain `pytest` with that release's.
"""

import shutil
import sys
import tempfile
from pathlib import Path
from statistics import median

from speed import ROUNDS, run


def on_a_new_project(command, project):
    shutil.rmtree(project / ".recon_cache", ignore_errors=True)
    return run(command, project).cpu


def compare(name, ours, theirs):
    """Each side is a command and its project."""
    _warm_up, *rounds = [
        (on_a_new_project(*ours), on_a_new_project(*theirs)) for _ in range(1 + ROUNDS)
    ]
    ratios = [one / other for one, other in rounds]
    print(
        f"{name}: {median(one for one, _ in rounds):.2f} s, {median(ratios):.2f}x "
        f"({min(ratios):.2f}-{max(ratios):.2f})",
        flush=True,
    )


def main(checkout=None):
    with tempfile.TemporaryDirectory() as scratch:
        new, old = Path(scratch, "new"), Path(scratch, "old")
        run("recon init new", scratch)
        one_arm = "pytest -k residue --arm=release-gate"
        compare("one arm, against its lines alone", (one_arm, new), (f"{one_arm} -m lines", new))
        if checkout:
            earlier = f"PYTHONPATH={Path(checkout).resolve()}"
            run(f"{earlier} recon init old", scratch)
            compare("pytest, against that release's", ("pytest", new), (f"{earlier} pytest", old))


if __name__ == "__main__":
    main(*sys.argv[1:])
