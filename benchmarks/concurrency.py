"""Buys 147 packets from a loopback server that takes 1 s a call, with 64 calls in flight."""

import subprocess
import sys
import tempfile
import time
from math import ceil
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from model_server import ModelServer

CONCURRENCY = 64


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder, arrivals = Path(scratch, "project"), []
        subprocess.run(["recon", "init", folder], check=True, stdout=subprocess.DEVNULL)
        with ModelServer(folder) as server:
            server.behave = lambda call: arrivals.append(time.time()) or time.sleep(1)
            options = [f"--model-url={server.url}", "--model=slow", f"--concurrency={CONCURRENCY}"]
            command = ["pytest", "--live", "--run=timed", "-m", "lines", *options]
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
        written = [
            path.stat().st_mtime for path in folder.glob("snapshots/runs/*/core/timed/replies/*")
        ]
    seconds, ideal = max(written) - min(arrivals), ceil(len(written) / CONCURRENCY)
    print(
        f"{len(written)} replies in {seconds:.2f} s, from the first request to the last write: "
        f"{seconds / ideal:.2f}x the ideal"
    )


if __name__ == "__main__":
    main()
