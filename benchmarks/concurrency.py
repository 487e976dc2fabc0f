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
    arrivals = []

    def answer_slowly(call):
        arrivals.append(time.time())
        time.sleep(1)

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "project")
        subprocess.run(["recon", "init", folder], check=True, stdout=subprocess.DEVNULL)
        with ModelServer(folder) as server:
            server.behave = answer_slowly
            options = [f"--model-url={server.url}", "--model=slow", f"--concurrency={CONCURRENCY}"]
            command = ["pytest", "--live", "--run=timed", "-m", "lines", *options]
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
        stores = folder.glob("snapshots/runs/*/core/timed/calls.jsonl")
        last_write = max(path.stat().st_mtime for path in stores)
    seconds = last_write - min(arrivals)
    ideal = ceil(len(arrivals) / CONCURRENCY)
    print(
        f"{len(arrivals)} replies in {seconds:.2f} s, from the first request to the last write: "
        f"{seconds / ideal:.2f}x the ideal"
    )


if __name__ == "__main__":
    main()
