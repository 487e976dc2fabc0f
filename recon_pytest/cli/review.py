"""`recon review` and `recon board`: working with packets that have no key."""

import gc
import shutil
import sys
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from ..buy.progress import progress_bar
from . import common
from .common import complain, say

if TYPE_CHECKING:
    from ..review.job import ReviewJob
    from ..review.reports.records import Record

FEWEST_FOR_A_BAR = 50

app = typer.Typer()


class Format(StrEnum):
    table = "table"
    json = "json"
    csv = "csv"
    actions = "actions"


@app.command()
def review(
    paths: common.Paths,
    kit: common.KitName = None,
    arm: Annotated[
        str | None, Option(help="[default: note-patterns, or note-model with --live]")
    ] = None,
    format: Annotated[Format, Option(case_sensitive=False)] = Format.table,
    everything: Annotated[
        bool, Option("--all", help="Print every line, even of more than 20 packets.")
    ] = False,
    allowance: common.Allowance = None,
    settings: common.SettingsFile = None,
    rulings: common.RulingsFile = None,
    record: Annotated[
        Path | None, Option(help="Also write a record for an auditor, as .html or .json.")
    ] = None,
    live: Annotated[bool, Option("--live", help="Ask a model.")] = False,
    plan: common.Plan = False,
    keep: Annotated[
        Path | None, Option(help="Where to keep a model's replies.  [default: .recon/replies]")
    ] = None,
    no_keep: Annotated[
        bool, Option("--no-keep", help="Store no reply, and use none that is stored.")
    ] = False,
    model: common.Model = None,
    max_usd: common.MaxUsd = None,
    max_calls: common.MaxCalls = None,
    concurrency: common.Concurrency = None,
    rate: common.Rate = None,
) -> None:
    """Review packets. Exits 2 if any was refused; the others are still reviewed."""
    from ..review.job import ReviewJob
    from ..review.reports import records

    if record:
        records.check_path(record)
    options = {"model": model, "max_usd": max_usd, "max_calls": max_calls, "rate": rate}
    options["concurrency"] = concurrency
    kept = False if no_keep else keep or True
    job = ReviewJob(paths, kit, arm, allowance, settings, rulings, live or plan, kept, options)
    if plan:
        say(job.plan())
        return
    with progress_bar(shown=live and sys.stderr.isatty()) as progress:
        stopped = job.ask(partial(say, aside=True), progress)
    gc.freeze()  # the rows stay to the end, so the collector need not walk them
    recorder = records.Record(job.reviewer) if record else None
    troubles = _print_reviews(job, format, everything, recorder)
    if record and recorder:
        recorder.write(record)
    if stopped:
        complain(f"not every packet was asked about: {stopped}")
    raise typer.Exit(2 if troubles or stopped else 0)


def _print_reviews(job: "ReviewJob", format: str, everything: bool, record: "Record | None") -> int:
    """Prints each as it is made. Gives how many rows, packets and replies could not be used."""
    from ..review.reports.digests import writer_for
    from ..review.reviewer import NOT_ASKED

    kind = writer_for(format, len(job.sources), everything=everything)
    writer = kind(job.kits, min(shutil.get_terminal_size((100, 24)).columns, 120))
    sys.stdout.write(writer.start())
    total = len(job.sources)
    unusable_rows = job.reviewer.desk.open(source.origin for source in job.sources)
    for fault in unusable_rows:
        complain(fault)
    troubles = len(unusable_rows)
    with progress_bar(shown=total >= FEWEST_FOR_A_BAR and sys.stderr.isatty()) as progress:
        for done, reviewed in enumerate(job.reviews(), 1):
            review = reviewed.review
            sys.stdout.write(writer.review(reviewed))
            if record:
                record.add(reviewed)
            if review.refusal:
                complain(review.refusal)
            elif review.failure not in (None, NOT_ASKED):
                complain(f"{review.packet}: {review.arm} gave no usable reply ({review.failure})")
            troubles += bool(review.refusal or review.failure)
            progress(done, total, "Reviewing")
    sys.stdout.write(writer.end())
    return troubles


@app.command()
def board(
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8765,
    live: Annotated[bool, Option("--live", help="Allow asking the model about a packet.")] = False,
    model: common.Model = None,
    max_usd: common.MaxUsd = None,
    max_calls: common.MaxCalls = None,
    rate: common.Rate = None,
) -> None:
    """Serve the results as a web page on this machine."""
    from ..board.server import serve
    from ..buy.settings import load_settings
    from ..measure.workspace import Workspace

    workspace = Workspace.here()
    options = {"model": model, "max_usd": max_usd, "max_calls": max_calls, "rate": rate}
    serve(workspace, port, load_settings(workspace.root, options) if live else None, say)
