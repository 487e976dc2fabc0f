"""`recon review` and `recon board`: checking a user's own documents."""

import gc
import shutil
import sys
from dataclasses import dataclass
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
    from ..core.answers import Review
    from ..review.job import ReviewJob
    from ..review.reports.records import Record
    from ..review.reports.reviews import Writer

FEWEST_FOR_A_PROGRESS_BAR = 50

app = typer.Typer()


class Format(StrEnum):
    table = "table"
    json = "json"
    csv = "csv"
    actions = "actions"


ArmName = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="Who reads the notes.  [default: note-patterns, or note-model with --live]",
    ),
]
# In this help, "csv" and "actions" are the names of two formats.
OutputFormat = Annotated[
    Format,
    Option(case_sensitive=False, help="csv has a row for each line, actions for each document."),
]
Everything = Annotated[bool, Option("--all", help="Print every line and every note.")]
RecordFile = Annotated[
    Path | None, Option(help="Also write a record for an auditor, as .html or .json.")
]
Live = Annotated[bool, Option("--live", help="Ask a model, which may cost money.")]
RepliesFolder = Annotated[
    Path | None, Option(help="Where to keep a model's replies.  [default: .recon/replies]")
]
NoKeep = Annotated[bool, Option("--no-keep", help="Store no reply, and use none that is stored.")]


@dataclass(kw_only=True)
class ReviewOptions:
    """The options of `recon review`."""

    paths: common.Paths
    kit: common.KitName = None
    everything: Everything = False
    format: OutputFormat = Format.table
    record: RecordFile = None
    allowance: common.Allowance = None
    settings: common.SettingsFile = None
    rulings: common.RulingsFile = None
    live: Live = False
    plan: common.Plan = False
    arm: ArmName = None
    keep: RepliesFolder = None
    no_keep: NoKeep = False
    model: common.Model = None
    max_usd: common.MaxUsd = None
    max_calls: common.MaxCalls = None
    concurrency: common.Concurrency = None
    rate: common.Rate = None

    def job(self) -> "ReviewJob":
        from ..review.job import ReviewJob

        # `keep` is a folder for the replies, or True for the default folder, or False for none.
        keep: Path | bool = self.keep or True
        if self.no_keep:
            keep = False
        for_the_model = ("model", "max_usd", "max_calls", "concurrency", "rate")
        return ReviewJob(
            self.paths,
            kit=self.kit,
            arm=self.arm,
            allowance=self.allowance,
            settings=self.settings,
            rulings=self.rulings,
            live=self.live or self.plan,
            keep=keep,
            options={name: getattr(self, name) for name in for_the_model},
        )

    def flags_for_other_commands(self) -> list[str]:
        """Return the flags that another command needs in order to read the files the same way."""
        options = []
        if self.kit:
            options.append(f"--kit={self.kit}")
        if self.settings:
            options.append(f"--settings={self.settings}")
        return options


@app.command()
@common.with_options(ReviewOptions)
def review(options: ReviewOptions) -> None:
    """Check documents, and say what to do with each and why.

    No model is asked, and nothing leaves this machine, unless you add --live. The exit code is 2
    if a file could not be checked. The others are still checked.
    """
    if options.record:
        from ..review.reports.records import check_path

        check_path(options.record)
    job = options.job()
    if options.plan:
        say(job.plan())
        return
    with progress_bar(shown=options.live and sys.stderr.isatty()) as progress:
        stop_reason = job.ask(announce=partial(say, aside=True), progress=progress)
    gc.freeze()  # What was loaded is needed until exit, so the collector need not scan it.

    record = _empty_record(job) if options.record else None
    all_usable = _print_reviews(job, options, record)
    if record and options.record:
        record.write(options.record)
    if stop_reason:
        complain(f"the model was not asked about everything: {stop_reason}")
    if stop_reason or not all_usable:
        raise typer.Exit(2)


def _empty_record(job: "ReviewJob") -> "Record":
    from ..review.reports.records import Record

    return Record(job.reviewer)


def _writer(job: "ReviewJob", options: ReviewOptions) -> "Writer":
    from ..review.reports.digests import writer_for

    has_actions = all(kit.actions for kit in job.kits)
    writer = writer_for(
        options.format, len(job.sources), everything=options.everything, has_actions=has_actions
    )
    width = min(shutil.get_terminal_size((100, 24)).columns, 120)
    return writer(job.kits, width, options.flags_for_other_commands())


def _print_reviews(job: "ReviewJob", options: ReviewOptions, record: "Record | None") -> bool:
    """Print each review as it is made, and return whether every row, file and reply was usable."""
    writer = _writer(job, options)
    sys.stdout.write(writer.start())
    origins = [source.origin for source in job.sources]
    faults_in_rulings = job.reviewer.desk.open(origins)
    for fault in faults_in_rulings:
        complain(fault)
    all_usable = not faults_in_rulings
    # A person who reads the text on a screen sees each refusal there, and needs no second copy.
    is_on_screen = options.format is Format.table and sys.stdout.isatty() and sys.stderr.isatty()

    total = len(job.sources)
    with progress_bar(shown=total >= FEWEST_FOR_A_PROGRESS_BAR and sys.stderr.isatty()) as progress:
        for done, reviewed in enumerate(job.reviews(), 1):
            sys.stdout.write(writer.review(reviewed))
            if record:
                record.add(reviewed)
            if reviewed.review.refusal or reviewed.review.failure:
                all_usable = False
                if not is_on_screen:
                    _complain_of(reviewed.review)
            progress(done, total, "Reviewing")
    sys.stdout.write(writer.end())
    return all_usable


def _complain_of(review: "Review") -> None:
    from ..core.words import failure_in_words
    from ..review.reviewer import NOT_ASKED

    if review.refusal:
        complain(review.refusal)
    elif review.failure and review.failure != NOT_ASKED:
        why = failure_in_words(review.failure)
        complain(f"{review.packet}: {review.arm} gave no usable reply: {why}")


@app.command()
def board(
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8765,
    live: Annotated[bool, Option("--live", help="Let its pages ask a model, for money.")] = False,
    model: common.Model = None,
    max_usd: common.MaxUsd = None,
    max_calls: common.MaxCalls = None,
    rate: common.Rate = None,
) -> None:
    """Review documents and see models' results, in a web browser.

    The pages are served from this machine, to this machine only.
    """
    from ..board.server import serve
    from ..buy.settings import load_settings
    from ..measure.workspace import Workspace

    workspace = Workspace.here()
    settings = None
    if live:
        options = {"model": model, "max_usd": max_usd, "max_calls": max_calls, "rate": rate}
        settings = load_settings(workspace.root, options)
    serve(workspace, port, settings, say)
