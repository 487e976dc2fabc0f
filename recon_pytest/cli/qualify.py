"""`recon qualify` and `recon trust`: whether a model's reading of a note may be relied on."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from textwrap import wrap
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from ..core.errors import ReconError
from . import common
from .common import complain, say, tell

if TYPE_CHECKING:
    from ..measure.grading.trials import Trial
    from ..measure.workspace import Workspace

WIDTH = 100

app = typer.Typer()

RunName = Annotated[
    str | None,
    Option(metavar="NAME", help="Use this stored run, or buy under this name if it is unfinished."),
]


@dataclass(kw_only=True)
class QualifyOptions:
    """The options of `recon qualify`."""

    kit: common.Kit
    name: common.SetName = "inbox"
    arm: Annotated[str, Option(metavar="NAME", help="How the model is asked.")] = "note-model"
    run: RunName = None
    plan: common.Plan = False
    model: common.Model = None
    max_usd: common.MaxUsd = None
    max_calls: common.MaxCalls = None
    concurrency: common.Concurrency = None
    rate: common.Rate = None


@app.command()
@common.with_options(QualifyOptions)
def qualify(options: QualifyOptions) -> None:
    """Test whether a model may clear documents that have notes.

    The model reads notes whose right answers are known. That costs money, unless its answers are
    already stored: --plan shows how much. The exit code is 1 if the model does not qualify.
    """
    from ..core.arms.registry import arm_named
    from ..measure.grading.trials import Trial
    from ..measure.runs.run import runs_of
    from ..measure.sets import keygate
    from ..measure.workspace import Workspace
    from ..review.qualifying import Assessment, Qualification
    from ..review.reports.trust import qualification_lines

    workspace = Workspace.here(is_buying=True)
    kit = workspace.kit(options.kit)
    packets = workspace.existing_set(kit, options.name)
    trial = Trial(packets, arm_named(kit, options.arm), options.arm)
    if not (trial.arm.is_paid and kit.actions):
        raise ReconError(
            f"only a recorded arm of a kit with actions can qualify, and not {options.arm}"
        )
    keygate.require(packets)
    for run in runs_of(packets):
        if run.id == options.run and not run.unanswered():
            trial.run = run  # The run that --run names is finished, so nothing needs buying.
    if not trial.run:
        _buy(workspace, trial, options)
    assert trial.run

    assessment = Assessment(packets, trial.run)
    qualification = Qualification(workspace, kit, trial.run.manifest)
    # A run with no usable reply names no model. It is still reported, as the model None.
    models = assessment.models or [None]
    standings = [qualification.trust(model) for model in models]
    tell(qualification_lines(assessment, standings))
    if not all(standing.qualified for standing in standings):
        raise typer.Exit(1)


def _buy(workspace: "Workspace", trial: "Trial", options: QualifyOptions) -> None:
    """Buys the trial's run. With --plan, it only shows the plan and ends the command."""
    from ..buy.progress import progress_bar
    from ..buy.settings import load_settings
    from ..measure.runs.purchase import Purchase

    for_the_model = ("model", "max_usd", "max_calls", "concurrency", "rate")
    given = {name: getattr(options, name) for name in for_the_model}
    settings = load_settings(workspace.root, given, needs_model=trial.arm.asks_a_model)
    run_names = [options.run] if options.run else []
    with Purchase({trial: trial.scope()}, settings, run_names) as purchase:
        say(purchase.plan())
        if options.plan:
            raise typer.Exit
        with progress_bar() as progress:
            stopped = purchase.buy(progress)
        if stopped:
            raise ReconError(stopped)
        purchase.finish()


@app.command()
def trust(
    kit: common.Kit,
    paths: Annotated[
        list[Path] | None, Argument(help="Files whose notes people have already ruled on.")
    ] = None,
    live: Annotated[
        bool, Option("--live", help="Test the model on those notes, without their rulings.")
    ] = False,
    rulings: common.RulingsFile = None,
    max_usd: common.MaxUsd = None,
    max_calls: common.MaxCalls = None,
) -> None:
    """Show how often people have agreed with a model on your notes.

    A model that has qualified starts on probation, and a person checks each of its readings.
    """
    from ..measure.workspace import Workspace
    from ..review.desk import Desk
    from ..review.reports.trust import trust_lines

    if bool(paths) != live:
        raise ReconError("to count earlier rulings, give both their files and --live")
    workspace = Workspace.here()
    if paths:
        _read_blind(kit, paths, rulings, {"max_usd": max_usd, "max_calls": max_calls})
    for line in trust_lines(Desk(workspace, rulings), workspace.kit(kit).name):
        tell(wrap(line, WIDTH, subsequent_indent="    ", break_on_hyphens=False))


def _read_blind(kit: str, paths: list[Path], sheet: Path | None, caps: dict[str, object]) -> None:
    """Has the model read notes that people have ruled on, and records whether it agrees."""
    from ..review import history
    from ..review.job import ReviewJob
    from ..review.reviewer import Reviewer

    job = ReviewJob(paths, kit, live=True, options=caps)
    job.reviewer.is_blind = True  # It sees no rulings, so it must rely on the model.
    with_rulings = Reviewer(job.reviewer.workspace, rulings_file=sheet, replies=job.replies)
    job.sources = history.ruled_on(with_rulings, job.sources)
    stopped = job.ask(partial(say, aside=True), None)
    if stopped:
        complain(f"the model was not asked about everything: {stopped}")
    history.record_blind_readings(with_rulings, job.reviewer, job.sources)
