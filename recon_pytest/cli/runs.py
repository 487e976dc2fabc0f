"""`recon runs`, `recon cost` and `recon batch`."""

from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from ..core.errors import ReconError
from ..core.text import counted
from . import common
from .common import say

if TYPE_CHECKING:
    from ..measure.runs.run import Run

app = typer.Typer()
batch = typer.Typer(help="Buy a run through a provider's batch files.", no_args_is_help=True)
app.add_typer(batch, name="batch")


def _runs(kit: str | None, name: str | None = None) -> "list[Run]":
    from ..measure.workspace import Workspace

    return [run for packets, run in Workspace.here().runs(kit) if name in (None, packets.name)]


@app.command()
def runs(kit: common.KitName = None) -> None:
    """List runs, with their state."""
    from ..measure.reports.costs import listing

    say(
        listing(found)
        if (found := _runs(kit))
        else "There are no runs yet. `pytest --live` buys one."
    )


@app.command()
def cost(
    run: Annotated[str | None, Argument(help="[default: the newest]")] = None,
    kit: common.KitName = None,
    name: Annotated[str | None, Option("--set", metavar="NAME")] = None,
    on: Annotated[
        list[str] | None,
        Option("--on", metavar="MODEL", help="Price the same tokens on this model; repeatable."),
    ] = None,
    volume: Annotated[int, Option(min=1, help="Packets to project the cost for.")] = 1000,
) -> None:
    """Show a run's tokens, latency and cost, and project them."""
    from ..measure.reports.costs import statement

    found = _runs(kit, name)
    run = run or max(found, key=lambda each: each.manifest.created).id if found else run
    if not (named := [each for each in found if each.id == run]):
        raise ReconError(
            f"unknown run {run!r}; `recon runs` lists them" if run else "there are no runs yet"
        )
    say("\n\n".join("\n".join(statement(each, on, volume)) for each in named))


@app.command()
def transcript(
    kit: str,
    name: Annotated[str, Argument(metavar="SET")],
    packet: str,
    arm: Annotated[str, Argument(metavar="ARM-OR-RUN")],
) -> None:
    """Show every call that an arm and its judges made about one packet."""
    from ..measure.grading.selection import Selection
    from ..measure.runs import transcripts
    from ..measure.runs.run import runs_of
    from ..measure.workspace import Workspace

    workspace = Workspace.here()
    packets = workspace.existing_set(workspace.kit(kit), name)
    if packet not in packets.paths:
        raise ReconError(f"{packets} has no packet {packet}")
    selection = Selection(workspace)
    runs = {run.id: run for run in runs_of(packets)}
    trial = selection.of_run(packets, runs[arm]) if arm in runs else selection.named(packets, arm)
    calls = transcripts.transcript(trial, packet) + transcripts.judges_calls(packets, packet)
    for call in calls:
        say(call.heading)
        for turn in call.turns:
            say([f"  {turn.speaker}:", indent(turn.text, "    ")])
    if not calls:
        say(f"{trial.label} made no call about {packet}.")


@app.command("import")
def import_answers(
    file: Annotated[
        Path, Argument(help="Records with `packet` and `answer`, or a CSV row for each line.")
    ],
    kit: common.KitName = None,
    name: common.SetName = "core",
    run: Annotated[str | None, Option(help="[default: the file's name]")] = None,
    origin: Annotated[
        str | None, Option(help="Who made the answers.  [default: the file's name]")
    ] = None,
) -> None:
    """Make a run from a vendor's answers, to grade and compare like any other."""
    from ..measure.runs.imports import import_run
    from ..measure.workspace import Workspace

    sets = [packets for packets in Workspace.here().sets(kit) if packets.name == name]
    made = import_run(file, sets, run, origin or file.name)
    manifest = made.manifest
    say(f"Imported {counted(len(manifest.scope), 'packet')} of {manifest.kit}/{manifest.set}.")
    say(f"Next: pytest --set={manifest.set} --run={made.id} -m lines")


@batch.command()
def export(
    file: Annotated[Path, Argument(help="Where to write the requests.")],
    kit: common.KitName = None,
    name: common.SetName = "core",
    arm: str = "model",
    run: Annotated[str | None, Option(help="The name to buy under.")] = None,
    inject: Annotated[str | None, Option(help="Plant this probe.")] = None,
    packets: Annotated[
        int | None, Option(min=1, metavar="N", help="Only the first N packets of the set.")
    ] = None,
    allowance: common.Allowance = None,
    provider: common.Provider = None,
    model: common.Model = None,
    max_tokens: common.MaxTokens = None,
) -> None:
    """Write a run's requests as a batch file in the provider's format."""
    from ..buy.settings import load_settings
    from ..core import files
    from ..measure.grading.selection import Selection
    from ..measure.runs import batch
    from ..measure.runs.purchase import Purchase
    from ..measure.sets import keygate
    from ..measure.workspace import Workspace

    workspace = Workspace.here()
    settings = load_settings(
        workspace.root, {"provider": provider, "model": model, "max_tokens": max_tokens}
    )
    trials = [
        t
        for t in Selection(
            workspace, name, [arm], [], inject, allowance, buying=True, kit=kit
        ).trials()
        if t.arm.asks_a_model
    ]
    if not trials or file.exists():
        raise ReconError(
            f"{file} exists: name a new file"
            if trials
            else f"{arm} asks no model, so there is nothing to export"
        )
    for trial in trials:
        keygate.require(trial.packets)
    with Purchase(
        {trial: trial.scope()[:packets] for trial in trials},
        settings,
        [run] if run else [],
        batch.ORIGIN,
    ) as purchase:
        say(purchase.plan()[:-1])
        text, opened = batch.export(purchase)
    files.write_text(file, text)
    say(
        f"Wrote {file} for run {', '.join(dict.fromkeys(each.id for each in opened))}. No cap "
        "applies to a batch that you submit."
    )


@batch.command("import")
def import_(
    results: Annotated[list[Path], Argument(help="The provider's result and error files.")],
    origin: Annotated[
        str | None, Option(help="Where the replies were made.  [default: the files' names]")
    ] = None,
    rate: common.Rate = None,
) -> None:
    """Read a batch's results, in any order, into the run that was exported."""
    from ..buy.settings import load_settings
    from ..measure.runs.batch import import_results
    from ..measure.workspace import Workspace

    workspace = Workspace.here()
    settings = load_settings(workspace.root, {"model": "as exported", "rate": rate})
    for run, counts in import_results(workspace, results, origin, settings.rate).items():
        done = ", ".join(f"{n} {what}" for what, n in counts.items() if n)
        say(f"{run.manifest.kit}/{run.manifest.set} {run.id}: {done}; {run.state()}")
