"""The commands that list, price, show, import and export runs."""

from dataclasses import dataclass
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
    from ..measure.grading.trials import Trial
    from ..measure.runs.run import Run
    from ..measure.workspace import Workspace

app = typer.Typer()
batch = typer.Typer(help="Buy a run through a provider's batch files.", no_args_is_help=True)
app.add_typer(batch, name="batch")


def _runs(kit: str | None, name: str | None = None) -> "list[Run]":
    from ..measure.workspace import Workspace

    runs = []
    for packets, run in Workspace.here().runs(kit):
        if name is None or packets.name == name:
            runs.append(run)
    return runs


@app.command()
def runs(kit: common.KitName = None) -> None:
    """List the stored runs, and whether each is complete."""
    from ..measure.reports.costs import listing

    stored = _runs(kit)
    if stored:
        say(listing(stored))
    else:
        say("There are no runs yet. `pytest --live` buys one.")


@app.command()
def cost(
    run: Annotated[str | None, Argument(help="The run.  [default: the newest]")] = None,
    kit: common.KitName = None,
    name: Annotated[str | None, Option("--set", metavar="NAME", help="Only this set.")] = None,
    on: Annotated[
        list[str] | None,
        Option(
            "--on",
            metavar="MODEL",
            help="Price the same tokens on this model. Repeat it for several.",
        ),
    ] = None,
    volume: Annotated[
        int, Option(min=1, help="How many documents to estimate the cost of.")
    ] = 1000,
) -> None:
    """Show what a run cost, and what more documents would cost."""
    from ..measure.reports.costs import statement

    stored = _runs(kit, name)
    if not run:
        if not stored:
            raise ReconError("there are no runs yet")
        run = max(stored, key=lambda other: other.manifest.created).id
    statements = []
    for candidate in stored:  # runs on different sets may share a name
        if candidate.id == run:
            statements.append("\n".join(statement(candidate, on, volume)))
    if not statements:
        raise ReconError(f"unknown run {run!r}; `recon runs` lists them")
    say("\n\n".join(statements))


@app.command()
def transcript(
    kit: common.Kit,
    name: Annotated[str, Argument(metavar="SET", help="The set of labelled documents.")],
    packet: Annotated[str, Argument(help="The document's id.")],
    arm_or_run: Annotated[str, Argument(metavar="ARM-OR-RUN", help="Whose calls to show.")],
) -> None:
    """Show every call to a model about one document."""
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
    run = runs.get(arm_or_run)
    trial = selection.of_run(packets, run) if run else selection.named(packets, arm_or_run)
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
    run: Annotated[str | None, Option(help="The run's name.  [default: the file's name]")] = None,
    origin: Annotated[
        str | None, Option(help="Who made the answers.  [default: the file's name]")
    ] = None,
) -> None:
    """Make a run from a vendor's answers, to grade like any other."""
    from ..measure.runs.imports import import_run
    from ..measure.workspace import Workspace

    sets = [packets for packets in Workspace.here().sets(kit) if packets.name == name]
    made = import_run(file, sets, run, origin or file.name)
    manifest = made.manifest
    say(f"Imported {counted(len(manifest.scope), 'packet')} of {manifest.kit}/{manifest.set}.")
    say(f"Next: pytest --set={manifest.set} --run={made.id} -m lines")


FirstPackets = Annotated[
    int | None, Option(min=1, metavar="N", help="Only the first N documents of the set.")
]


@dataclass(kw_only=True)
class ExportOptions:
    """The options of `recon batch export`."""

    file: Annotated[Path, Argument(help="Where to write the requests.")]
    kit: common.KitName = None
    name: common.SetName = "core"
    arm: Annotated[str, Option(help="How the model is asked.")] = "model"
    run: Annotated[str | None, Option(help="The name to buy under.")] = None
    inject: Annotated[str | None, Option(help="Plant this probe, a misleading sentence.")] = None
    packets: FirstPackets = None
    allowance: common.Allowance = None
    provider: common.Provider = None
    model: common.Model = None
    max_tokens: common.MaxTokens = None


@batch.command()
@common.with_options(ExportOptions)
def export(options: ExportOptions) -> None:
    """Write a run's requests as a batch file in the provider's format."""
    from ..buy.settings import load_settings
    from ..core import files
    from ..measure.runs import batch
    from ..measure.runs.purchase import Purchase
    from ..measure.sets import keygate
    from ..measure.workspace import Workspace

    workspace = Workspace.here()
    given = {"provider": options.provider, "model": options.model, "max_tokens": options.max_tokens}
    settings = load_settings(workspace.root, given)
    trials = _trials_to_export(workspace, options)
    if options.file.exists():
        raise ReconError(f"{options.file} exists: name a new file")
    scopes = {}
    for trial in trials:
        keygate.require(trial.packets)
        scopes[trial] = trial.scope()[: options.packets]
    run_names = [options.run] if options.run else []
    with Purchase(scopes, settings, run_names, batch.ORIGIN) as purchase:
        *planned_runs, _caps = purchase.plan()  # No cap applies to a batch, so none is shown.
        say(planned_runs)
        text, exported_runs = batch.export(purchase)
    files.write_text(options.file, text)
    names = ", ".join(dict.fromkeys(run.id for run in exported_runs))
    say(f"Wrote {options.file} for run {names}. No cap applies to a batch that you submit.")


def _trials_to_export(workspace: "Workspace", options: ExportOptions) -> "list[Trial]":
    from ..measure.grading.selection import Selection

    selection = Selection(
        workspace,
        set=options.name,
        arms=[options.arm],
        inject=options.inject,
        allowance=options.allowance,
        buying=True,
        kit=options.kit,
    )
    trials = [trial for trial in selection.trials() if trial.arm.asks_a_model]
    if not trials:
        raise ReconError(f"{options.arm} asks no model, so there is nothing to export")
    return trials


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
    # Only the rate is used. The settings need some model's name, and each run already has its own.
    settings = load_settings(workspace.root, {"model": "as exported", "rate": rate})
    for run, counts in import_results(workspace, results, origin, settings.rate).items():
        done = ", ".join(f"{count} {state}" for state, count in counts.items() if count)
        say(f"{run.manifest.kit}/{run.manifest.set} {run.id}: {done}; {run.state()}")
