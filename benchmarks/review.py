"""Reviews 100,000 residue rows as JSON, against a bare script that compares and prints them."""

import random
import sys
import tempfile
from pathlib import Path
from statistics import median

from speed import ROUNDS, run

LOTS = 10_000
RESULTS_A_LOT = 10
BARE = """
import csv, json
from decimal import Decimal
from itertools import groupby
for lot, rows in groupby(csv.DictReader(open("bundle/results.csv")), lambda row: row["lot"]):
    lines = []
    for row in rows:
        margin = Decimal(row["limit"]) - Decimal(row["result"])
        decision = "HOLD" if margin < 0 else "RELEASE"
        lines.append({**row, "decision": decision, "margin": float(margin)})
    print(json.dumps({"packet": lot, "lines": lines}))
"""


def results(rng):
    yield "lot,commodity,sampled,analyte,result,limit\n"
    for lot in range(LOTS):
        day = f"2026-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}"
        for analyte in rng.sample(range(300), RESULTS_A_LOT):
            limit = (0.01, 0.05, 0.5, 2, 5)[analyte % 5]
            result = round(limit * rng.uniform(0.05, 1.02), 4)
            yield f"L-{lot},Pears,{day},Analyte {analyte},{result},{limit}\n"


def main():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "bundle").mkdir()
        Path(folder, "bundle/results.csv").write_text("".join(results(random.Random(1))))
        Path(folder, "bare.py").write_text(BARE)
        rounds = []
        for _ in range(ROUNDS):
            bare = run(f"{sys.executable} bare.py", folder)
            ours = run("recon review bundle --format=json", folder)
            rounds.append((bare, ours))
    ratios = [ours.cpu / bare.cpu for bare, ours in rounds]
    bare_seconds = median(bare.cpu for bare, _ in rounds)
    our_seconds = median(ours.cpu for _, ours in rounds)
    megabytes = max(ours.megabytes for _, ours in rounds)
    print(
        f"bare {bare_seconds:.2f} s, review {our_seconds:.2f} s: {median(ratios):.1f}x "
        f"({min(ratios):.1f}-{max(ratios):.1f}), {megabytes:.0f} MB"
    )


if __name__ == "__main__":
    main()
