"""Reviews Defra's published residue results, and checks each against its printed limit.

    python benchmarks/defra.py PATH/TO/uk_prif_2021q3_2022q2_results.csv

The data is the UK Expert Committee on Pesticide Residues in Food's, and is not in this repository.
"""

import csv
import json
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from decimal import Decimal
from pathlib import Path

FINDING = re.compile(r"(.+) ([\d.]+)\*? \((?:MRL = ([\d.]+\*?)†?|(No MRL))\)[ !‡]*")


def split(row):
    """Turns one of Defra's rows into a row of results.csv."""
    finding = FINDING.fullmatch(row["Pesticide residues found in mg/kg (MRL)"].strip())
    if finding:
        analyte, result, printed_limit, no_limit = finding.groups()
        limit = printed_limit or no_limit
    else:
        analyte = ""
        result = "ND"
        limit = ""
    sample = [row["Sample ID"], row["Description"], row["Date of Sampling"]]
    return [*sample, analyte, result, limit, 0.01]


def kind(result, limit):
    if result == "ND":
        return "nothing detected"
    if limit == "No MRL":
        return "No MRL"
    if Decimal(result) > Decimal(limit.rstrip("*")):
        return "above its limit"
    return "at or below"


def main(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    with tempfile.TemporaryDirectory() as folder:
        with Path(folder, "results.csv").open("w", encoding="utf-8", newline="") as file:
            header = ["lot", "commodity", "sampled", "analyte", "result", "limit", "loq"]
            csv.writer(file).writerows([header, *map(split, rows)])
        started = time.perf_counter()
        command = ["recon", "review", folder, "--kit", "residue", "--format", "json"]
        output = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
        seconds = time.perf_counter() - started
    lines = {}
    for text in output.splitlines():
        review = json.loads(text)
        lines[review["packet"]] = iter(review["lines"])
    decisions = defaultdict(Counter)
    for row in rows:
        decision = next(lines[row["Sample ID"]])["decision"]
        *_, result, limit, _loq = split(row)
        decisions[kind(result, limit)][decision] += 1
        if row["defra_bold_green"] == "1":
            decisions["marked by Defra"][decision] += 1
    print(f"{len(rows)} rows in {len(lines)} lots, reviewed in {seconds:.1f} s")
    for name, counts in sorted(decisions.items()):
        print(f"  {name}: {dict(counts)}")
    right = {"above its limit": "HOLD", "at or below": "RELEASE", "nothing detected": "RELEASE"}
    return any(set(decisions[name]) != {decision} for name, decision in right.items())


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
