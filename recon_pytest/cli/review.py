"""`recon review` and `recon board`: working with packets that have no key."""

import shutil
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from ..core.errors import InputError
from ..reports.progress import progress_bar
from . import common
from .common import complain, say

if TYPE_CHECKING:
    from ..live.reviewer import Reviewer
    from ..store.sources import Source

FEWEST_FOR_A_BAR = 50

app = typer.Typer()


class Format(StrEnum):
    table = "table"
    json = "json"
    csv = "csv"


@app.command()
def review(
    paths: common.Paths,
    kit: common.KitName = None,
    arm: Annotated[
        str | None, Option(help="[default: note-patterns, or note-model with --live]")
    ] = None,
    format: Annotated[Format, Option(case_sensitive=False)] = Format.table,
    allowance: common.Allowance = None,
    settings: common.SettingsFile = None,
    rulings: common.RulingsFile = None,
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
    from ..live.reviewer import Reviewer
    from ..store import sources
    from ..store.workspace import Workspace

    if rulings and not rulings.exists():
        raise InputError("no such file", None, rulings)
    workspace = Workspace.here()
    found = sources.find(workspace, paths, kit, settings)
    reviewer = Reviewer(workspace, arm, allowance, rulings)
    stopped = None
    if live or plan:
        from ..live.budget import Budget
        from ..live.settings import load_settings
        from ..store.kept import KeptReplies

        options = {"model": model, "max_usd": max_usd, "max_calls": max_calls, "rate": rate}
        options["concurrency"] = concurrency
        reviewer.budget = Budget(load_settings(workspace.root, options))
        reviewer.replies = KeptReplies(workspace.root, keep, on_disk=not no_keep)
        if plan:
            say(reviewer.orders(found)[1])
            return
        stopped = _ask(reviewer, found)
    troubles = _print_reviews(reviewer, found, format)
    if stopped:
        complain(f"not every packet was asked about: {stopped}")
    raise typer.Exit(2 if troubles or stopped else 0)


def _ask(reviewer: "Reviewer", found: "list[Source]") -> str | None:
    with reviewer.buying():
        orders, plan = reviewer.orders(found)
        say(plan, aside=True)
        with progress_bar(shown=sys.stderr.isatty()) as progress:
            return reviewer.buy(orders, progress)


def _print_reviews(reviewer: "Reviewer", found: "list[Source]", format: str) -> int:
    """Prints each as it is made. Gives how many packets were refused, or had no usable reply."""
    from ..live.reviewer import NOT_ASKED
    from ..reports.reviews import FORMATS

    kits = list(dict.fromkeys(source.kit for source in found if source.kit))
    for kit in kits:
        reviewer.arm_of(kit)  # a wrong arm is an error before any output
    writer = FORMATS[format](kits, min(shutil.get_terminal_size((100, 24)).columns, 120))
    sys.stdout.write(writer.start())
    troubles = 0
    with progress_bar(shown=len(found) >= FEWEST_FOR_A_BAR and sys.stderr.isatty()) as progress:
        for done, source in enumerate(found):
            progress(done, len(found), "Reviewing")
            review = reviewer.review(source).review
            sys.stdout.write(writer.review(source.kit, review))
            if review.refusal:
                complain(review.refusal)
            elif review.failure not in (None, NOT_ASKED):
                complain(f"{review.packet}: {review.arm} gave no usable reply ({review.failure})")
            troubles += bool(review.refusal or review.failure)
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
    from ..live.settings import load_settings
    from ..store.workspace import Workspace

    workspace = Workspace.here()
    options = {"model": model, "max_usd": max_usd, "max_calls": max_calls, "rate": rate}
    serve(workspace, port, load_settings(workspace.root, options) if live else None, say)
