"""`recon qualify`."""

from typing import Annotated

import typer
from typer import Option

from ..core.errors import ReconError
from . import common
from .common import say

app = typer.Typer()


@app.command()
def qualify(
    kit: str,
    name: common.SetName = "inbox",
    arm: str = "note-model",
    run: Annotated[
        str | None, Option(help="Replay this run or, if it is new or unfinished, buy under it.")
    ] = None,
    plan: common.Plan = False,
    model: common.Model = None,
    max_usd: common.MaxUsd = None,
    max_calls: common.MaxCalls = None,
    concurrency: common.Concurrency = None,
    rate: common.Rate = None,
) -> None:
    """Measure whether a model may clear packets that have notes. Exits 1 if it may not.

    It buys the run, unless one with the same settings is stored.
    """
    from ..buy.progress import progress_bar
    from ..buy.settings import load_settings
    from ..core.arms.registry import arm_named
    from ..measure.grading.trials import Trial
    from ..measure.runs.purchase import Purchase
    from ..measure.runs.run import runs_of
    from ..measure.sets import keygate
    from ..measure.workspace import Workspace
    from ..review.qualifying import Assessment, Qualification
    from ..review.reports.qualifications import report

    workspace = Workspace.here(is_buying=True)
    packets = workspace.existing_set(workspace.kit(kit), name)
    trial = Trial(packets, arm_named(packets.kit, arm), arm)
    if not (trial.arm.recorded and packets.kit.actions):
        raise ReconError(f"only a recorded arm of a kit with actions can qualify, and not {arm}")
    keygate.require(packets)
    complete = (each for each in runs_of(packets) if each.id == run and not each.unanswered())
    trial.run = next(complete, None)
    if not trial.run:
        options = {"model": model, "max_usd": max_usd, "max_calls": max_calls, "rate": rate}
        options["concurrency"] = concurrency
        settings = load_settings(workspace.root, options, needs_model=trial.arm.asks_a_model)
        with Purchase({trial: trial.scope()}, settings, [run] if run else []) as purchase:
            say(purchase.plan())
            if plan:
                return
            with progress_bar() as progress:
                if stopped := purchase.buy(progress):
                    raise ReconError(stopped)
            purchase.finish()
    assert trial.run
    assessment = Assessment(packets, trial.run)
    qualification = Qualification(workspace, packets.kit, trial.run.manifest)
    standings = [qualification.trust(each) for each in assessment.models or [None]]
    say(report(assessment, standings))
    raise typer.Exit(0 if all(standing.qualified for standing in standings) else 1)
