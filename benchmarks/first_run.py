"""What a new project's first commands cost, each on a project that has never been run."""

import shutil
import tempfile
from pathlib import Path
from statistics import median

from speed import ROUNDS, run

COMMANDS = ["pytest", "pytest -k residue --arm=release-gate", "recon compare"]


def main():
    with tempfile.TemporaryDirectory() as scratch:
        run("recon init project", scratch)
        project = Path(scratch, "project")
        for command in COMMANDS:
            seconds = []
            for _ in range(ROUNDS):
                shutil.rmtree(project / ".recon_cache", ignore_errors=True)
                seconds.append(run(command, project).cpu)
            spread = f"{min(seconds):.2f}-{max(seconds):.2f}"
            print(f"{command}: {median(seconds):.2f} s ({spread})", flush=True)


if __name__ == "__main__":
    main()
