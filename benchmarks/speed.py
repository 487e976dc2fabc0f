"""Whole-process CPU time against bare pytest on as many trivial cases, all in one run.

python benchmarks/speed.py [--peers]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).parent.parent
ROUNDS = 3
BARE = "import pytest\n@pytest.mark.parametrize('n', range({}))\ndef test(n):\n    assert n >= 0\n"
ENVIRONMENT = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
TENFOLD = {"residue": 450, "transfer": 400, "meal": 620}


def run(command, folder):
    """CPU seconds and peak megabytes."""
    process = subprocess.Popen(
        command, shell=True, cwd=folder, env=ENVIRONMENT, stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"failed: {command}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def against_bare(lines, commands, folder):
    """The least of several rounds, taken in turn so that each meets the same noise."""
    bare = folder.parent / f"bare-{lines}"
    bare.mkdir()
    (bare / "test_bare.py").write_text(BARE.format(lines))
    jobs = {"bare pytest": ("pytest -q", bare)} | {
        name: (line, folder) for name, line in commands.items()
    }
    rounds = [{name: run(*job) for name, job in jobs.items()} for _ in range(1 + ROUNDS)]
    best = {name: min(each[name] for each in rounds[1:]) for name in jobs}
    print(f"{lines} lines")
    for name, (seconds, megabytes) in best.items():
        ratio = seconds / best["bare pytest"][0]
        print(f"  {name:<42}{seconds:6.2f} s {ratio:5.2f}x {megabytes:5.0f} MB")


def review_scaling(folder):
    print("recon review")
    for packets in (1000, 10_000):
        run(f"recon generate residue --set=many --packets={packets}", folder)
        command = ["recon", "review", "corpora/residue/many", "--format=json"]
        started = time.perf_counter()
        with subprocess.Popen(
            command, cwd=folder, env=ENVIRONMENT, stdout=subprocess.PIPE
        ) as process:
            process.stdout.readline()
            first = time.perf_counter() - started
            process.kill()
        seconds, megabytes = run(" ".join(command), folder)
        print(
            f"  {packets:>6} packets {seconds:6.2f} s {megabytes:5.0f} MB, first at {first:.2f} s"
        )


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "project")
        run(f"recon init {folder}", scratch)
        for kit, packets in TENFOLD.items():
            run(f"recon generate {kit} --set=tenfold --packets={packets}", folder)
        run("recon generate residue --set=wide --packets=1470", folder)
        for lines, name in ((882, "core"), (8820, "tenfold")):
            grade = f"pytest -q --set={name} --arm=note-patterns -m lines"
            commands = {
                "grade note-patterns": grade,
                "the same, key gate not remembered": f"rm -r .recon_cache; {grade}",
            }
            if name == "tenfold":
                commands["recon compare, two arms"] = (
                    "recon compare --kit=residue --set=wide release-gate note-patterns"
                )
                commands["grade release-gate, a floor"] = (
                    "pytest -q --set=wide --arm=release-gate -m lines"
                )
            if "--peers" in sys.argv:
                peers = f"{sys.executable} {ROOT / 'benchmarks/peers.py'}"
                run(f"{peers} inspect-log {lines}", folder)
                commands["pydantic-evals, canned strings"] = f"{peers} pydantic-evals {lines}"
                commands["Inspect, rescoring canned strings"] = f"{peers} inspect-rescore {lines}"
            against_bare(lines, commands, folder)
        review_scaling(folder)


if __name__ == "__main__":
    main()
