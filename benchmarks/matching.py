"""Matches a transcript of 60 courses against 40 requirements and 6,000 equivalencies."""

import random
import tempfile
import time
from pathlib import Path
from statistics import median

from recon_pytest import review


def tables(rng):
    """A tenth of the table is about the student's courses, and a third of it is sequences."""
    rows = set()
    while len(rows) < 6000:
        pool = range(60) if rng.random() < 0.1 else range(60, 3000)
        courses = sorted(rng.sample(pool, rng.choice((1, 1, 2))))
        sequence = " + ".join(f"C {n}" for n in courses)
        rows.add(f"{sequence},T {rng.randrange(200)}")
    applications = [f"S1,C {n},{rng.choice((3, 4))},semester,B" for n in range(60)]
    requirements = [f"N{n},T {n},3,C" for n in range(40)]
    return {
        "applications": ["packet,course,units,basis,grade", *applications],
        "requirements": ["requirement,target,units,grade", *requirements],
        "equivalencies": ["course,target", *sorted(rows)],
    }


def main():
    seconds = []
    for seed in range(10):
        with tempfile.TemporaryDirectory() as folder:
            for name, rows in tables(random.Random(seed)).items():
                Path(folder, f"{name}.csv").write_text("\n".join(rows) + "\n")
            started = time.perf_counter()
            (reviewed,) = review(folder, kit="transfer")
            seconds.append(time.perf_counter() - started)
        assert any(line.matched_to for line in reviewed.lines)
    print(
        f"read and matched in {median(seconds):.2f} s (median of 10), at most {max(seconds):.2f} s"
    )


if __name__ == "__main__":
    main()
