"""Every command, on a small input and a large one. Times are on the clock."""

import tempfile
import time
from pathlib import Path

from speed import run

SIZES = {"small": 10, "large": 450}
COMMANDS = [
    "recon generate residue --set={set} --plan=field --packets={size}",
    "recon compare --kit=residue --set={set} release-gate note-patterns",
    "recon compare --kit=residue --set={set}",
    "recon sweep residue --set={set}",
    "recon unpack residue {set} --set={set}",
    "recon read {set} 2>&1",
    "recon map {set}",
    "recon review {set}",
    "recon review {set} --record={set}.html",
    "recon notes {set} --rulings={set}.csv",
    "recon pack {set} --set={set}-packed",
    "recon batch export {set}.jsonl --kit=residue --set={set} --arm=note-model --model=gpt-6-luna",
    "recon runs",
    "python -c \"import recon_pytest; list(recon_pytest.review('{set}'))\"",
]


def timed(command, project):
    started = time.perf_counter()
    run(command, project)
    return time.perf_counter() - started


def main():
    with tempfile.TemporaryDirectory() as scratch:
        project = Path(scratch, "project")
        run("recon init project", scratch)
        print("".join(f"{size:8}" for size in SIZES.values()), "packets")
        for command in COMMANDS:
            for name, size in SIZES.items():
                seconds = timed(command.format(set=name, size=size), project)
                print(f"{seconds:8.2f}", end="")
            print("", command, flush=True)


if __name__ == "__main__":
    main()
