"""Workbooks against CSV, loose text by the megabyte, and a certificate against pdfplumber.

python benchmarks/reading.py [CERTIFICATE.pdf ...]
"""

import csv
import sys
import tempfile
import time
from pathlib import Path

import openpyxl
import pdfplumber
from speed import run

from recon_pytest.measure.workspace import Workspace
from recon_pytest.read.sources import Finder

RESULTS = [
    ["lot", "commodity", "sampled", "analyte", "result"],
    ["L-1", "Crop 1", "2026-09-14", "Analyte 1", 1],
]


def write_csv(path, rows):
    path.parent.mkdir(exist_ok=True)
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)


def limits(count):
    yield ["analyte", "commodity", "limit"]
    for n in range(count):
        yield [f"Analyte {n % 500}", f"Crop {n // 500}", 1 + n % 7]


def workbooks(folder, count):
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("limits")
    for row in limits(count):
        sheet.append(row)
    for name in ("csv", "xlsx"):
        write_csv(folder / name / "results.csv", RESULTS)
    book.save(folder / "xlsx/limits.xlsx")
    write_csv(folder / "csv/limits.csv", limits(count))
    for kit in ("", "--kit residue"):
        plain = run(f"recon review csv {kit}", folder)
        ours = run(f"recon review xlsx {kit}", folder)
        print(
            f"{count:,} limits {kit}: CSV {plain.cpu:.1f} s, workbook {ours.cpu / plain.cpu:.1f}x "
            f"its CPU and {ours.megabytes / plain.megabytes:.1f}x its memory"
        )


def loose_text(folder, megabytes):
    header, row = RESULTS
    write_csv(folder / "text/results.csv", [[*header, "limit"], [*row, 3]])
    lines = (
        f"Pallet {n:07} left the cold store at nine today.\n" for n in range(20_000 * megabytes)
    )
    (folder / "text/log.txt").write_text("".join(lines))
    cost = run("recon review text", folder)
    print(f"{megabytes} MB of loose text: {cost.cpu:.1f} s")


def certificates(paths):
    workspace = Workspace.here()
    finder = Finder(workspace, workspace.kit("residue"))
    finder.contents(paths[0])  # a warm-up, so that imports are not timed
    started = time.process_time()
    for path in paths:
        finder.contents(path)
    ours = time.process_time() - started
    for path in paths:
        with pdfplumber.open(path) as document:
            for page in document.pages:
                page.extract_words()
    theirs = time.process_time() - started - ours
    print(f"A certificate: {ours / len(paths):.2f} s, {ours / theirs:.2f}x pdfplumber")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        for rows in (10_000, 250_000):
            workbooks(Path(temporary), rows)
        for size in (1, 8):
            loose_text(Path(temporary), size)
    if sys.argv[1:]:
        certificates([Path(name) for name in sys.argv[1:]])
