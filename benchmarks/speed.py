"""Whole-process CPU time against bare pytest on as many trivial cases, all in one run.

python benchmarks/speed.py [--peers]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

ROUNDS = 5
BARE = "import pytest\n@pytest.mark.parametrize('n', range({}))\ndef test(n):\n    assert n >= 0\n"
ENVIRONMENT = dict(os.environ)
ENVIRONMENT.pop("PYTHONDONTWRITEBYTECODE", None)
TENFOLD = {"residue": 450, "transfer": 400, "meal": 620}
PEERS = f"{sys.executable} {Path(__file__).resolve().with_name('peers.py')}"


class Cost(NamedTuple):
    cpu: float
    megabytes: float
    first_output: float


def run(command, folder):
    started = time.perf_counter()
    with subprocess.Popen(
        command, shell=True, cwd=folder, env=ENVIRONMENT, stdout=subprocess.PIPE
    ) as process:
        process.stdout.readline()
        first_output = time.perf_counter() - started
        # The output is dropped in pieces: memory kept here would count in a later child's peak.
        while process.stdout.read(2**16):
            pass
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {command}")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, first_output)


def one_round(jobs):
    return {name: run(command, folder) for name, (command, folder) in jobs.items()}


def against_bare(lines, commands, folder):
    """Each round runs every command once, so that a ratio's two sides meet the same noise."""
    bare = folder.with_name(f"bare-{lines}")
    bare.mkdir()
    (bare / "test_bare.py").write_text(BARE.format(lines))
    jobs = {
        "bare pytest": ("pytest -q", bare),
        "bare pytest, installed plugins off": ("pytest -q --disable-plugin-autoload", bare),
    }
    jobs |= {name: (command, folder) for name, command in commands.items()}
    one_round(jobs)  # a warm-up, which is not counted
    rounds = [one_round(jobs) for _ in range(ROUNDS)]
    print(f"{lines} lines: the median of {ROUNDS} rounds, and their range")
    for name in jobs:
        ratios = [costs[name].cpu / costs["bare pytest"].cpu for costs in rounds]
        seconds = median(costs[name].cpu for costs in rounds)
        megabytes = max(costs[name].megabytes for costs in rounds)
        print(
            f"  {name:<36}{seconds:6.2f} s"
            f"{median(ratios):6.2f}x ({min(ratios):.2f}-{max(ratios):.2f})"
            f"{megabytes:5.0f} MB",
            flush=True,
        )


def with_and_without_gate(name, command, packets):
    return {name: command, f"{name}, new key": f"rm .recon_cache/*.{packets} && {command}"}


def grading(lines, packets, folder):
    grade = f"pytest -q --set={packets} --arm=note-patterns -m lines"
    commands = with_and_without_gate("grade", grade, packets)
    if packets == "tenfold":
        compare = "recon compare --kit=residue --set=wide release-gate note-patterns"
        commands |= with_and_without_gate("compare", compare, "wide")
    if "--peers" in sys.argv:
        run(f"{PEERS} inspect-log {lines}", folder)
        commands["pydantic-evals, canned strings"] = f"{PEERS} pydantic-evals {lines}"
        commands["Inspect, rescoring canned strings"] = f"{PEERS} inspect-rescore {lines}"
    against_bare(lines, commands, folder)


def reviewing(folder):
    print("recon review")
    for packets in (1000, 10_000):
        run(f"recon generate residue --set=many --packets={packets}", folder)
        for format in ("table", "json"):
            cost = run(f"recon review corpora/residue/many --format={format}", folder)
            print(
                f"  {packets:>6} packets as {format:<6}{cost.cpu:6.2f} s{cost.megabytes:5.0f} MB, "
                f"the first after {cost.first_output:.2f} s"
            )


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "project")
        run("recon init project", scratch)
        for kit, packets in TENFOLD.items():
            run(f"recon generate {kit} --set=tenfold --packets={packets}", folder)
        run("recon generate residue --set=wide --packets=1470", folder)
        grading(882, "core", folder)
        grading(8820, "tenfold", folder)
        reviewing(folder)


if __name__ == "__main__":
    main()
