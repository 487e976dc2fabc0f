"""`recon review`, `recon notes` and `recon board`: working with packets that have no key."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from ..core.text import counted
from . import common
from .common import say

app = typer.Typer()
RulingsFile = Annotated[
    Path | None, Option("--rulings", help="A person's rulings on notes.  [default: rulings.csv]")
]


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
    rulings: RulingsFile = None,
    live: Annotated[bool, Option("--live", help="Ask a model.")] = False,
    plan: Annotated[
        bool, Option("--plan", help="Show what --live would send and cost, and stop.")
    ] = False,
    keep: Annotated[
        Path | None,
        Option(help="Store prompts and replies in this folder. Otherwise nothing is stored."),
    ] = None,
    model: common.Model = None,
    max_usd: common.MaxUsd = None,
    max_calls: common.MaxCalls = None,
    concurrency: Annotated[int | None, Option(help="Calls in flight.  [default: 4]")] = None,
    rate: common.Rate = None,
) -> None:
    """Review packets. Exits 2 if any was refused; the others are still reviewed."""
    from ..store import sources
    from ..store.workspace import Workspace
    from .desk import Desk

    workspace = Workspace.here()
    desk = Desk(
        sources.find(workspace, paths, kit, settings), arm, allowance, rulings, live=live or plan
    )
    if live or plan:
        from ..live.settings import load_settings

        options = {
            "model": model,
            "max_usd": max_usd,
            "max_calls": max_calls,
            "concurrency": concurrency,
            "rate": rate,
        }
        desk.review_live(format, load_settings(workspace.root, options), keep, plan_only=plan)
    else:
        desk.review(format)
    raise typer.Exit(2 if desk.refused else 0)


@app.command()
def notes(
    paths: common.Paths,
    kit: common.KitName = None,
    settings: common.SettingsFile = None,
    rulings: RulingsFile = None,
) -> None:
    """List the notes that need a person, in a sheet for confirming, dismissing or restating."""
    from ..arms import answering
    from ..store import sources
    from ..store.rulings import DEFAULT_FILE, Rulings
    from ..store.workspace import Workspace
    from .desk import Desk

    sheet = Rulings(rulings or DEFAULT_FILE)
    desk = Desk(
        sources.find(Workspace.here(), paths, kit, settings),
        "note-patterns",
        None,
        None,
        live=False,
    )
    rows = [
        row
        for found, packet in desk.packets()
        for row in sheet.open_rows(found, packet, answering.review(found, "note-patterns", packet))
    ]
    sheet.append(rows)
    say(
        f"Added {counted(len(rows), 'note')} to {sheet.path}. Fill in `ruling` (confirm, dismiss "
        "or restate) and `by`."
    )
    for found in desk.kits:
        say(f"To restate a {found.name} note, write one of these in `amendment`:")
        say(
            f"  {name} {' '.join(f'{field}=…' for field in kind.fields())}"
            for name, kind in found.note_rules.kinds.items()
        )
    raise typer.Exit(2 if desk.refused else 0)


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
