"""`recon compare` and `recon sweep`."""

from decimal import Decimal
from enum import StrEnum
from functools import partial
from typing import Annotated

import typer
from typer import Argument, Option

from ..core.errors import ReconError
from . import common
from .common import figure, say

app = typer.Typer()


class Format(StrEnum):
    table = "table"
    json = "json"
    markdown = "markdown"
    md = "md"


@app.command()
def compare(
    names: Annotated[
        list[str],
        Argument(metavar="A B [C...]", help="Arms or runs. Each is compared with the first."),
    ],
    kit: Annotated[str, Option(metavar="KIT")],
    name: Annotated[
        str | None, Option("--set", metavar="NAME", help="[default: the runs' own, or core]")
    ] = None,
    allowance: common.Allowance = None,
    volume: Annotated[
        int | None, Option(min=1, help="Packets a month, for the break-even.")
    ] = None,
    false_clear_cost: Annotated[Decimal | None, Option(parser=figure, metavar="USD")] = None,
    referral_cost: Annotated[
        Decimal | None,
        Option(parser=figure, metavar="USD", help="For each note left for a person."),
    ] = None,
    packet_cost: Annotated[
        Decimal | None,
        Option(
            parser=figure,
            metavar="USD",
            help="For each good packet that is not cleared.  [default: the referral cost]",
        ),
    ] = None,
    false_hold_cost: Annotated[Decimal | None, Option(parser=figure, metavar="USD")] = None,
    everything: Annotated[bool, Option("--all", help="List every line.")] = False,
    format: Annotated[Format, Option(case_sensitive=False)] = Format.table,
    fail_if_worse: Annotated[
        bool, Option("--fail-if-worse", help="Exit 1 on a new false clear, or fewer lines right.")
    ] = False,
) -> None:
    """Say whether one arm or run is better than another, and at what price."""
    from ..grading.comparison import Comparison, Stakes, scorecards
    from ..grading.selection import Selection
    from ..live.settings import settings_to_replay
    from ..reports import regressions
    from ..reports.comparisons import report
    from ..store.workspace import Workspace

    if len(names) < 2:
        raise ReconError("name at least two arms or runs")
    stakes = None
    if volume and false_clear_cost is not None and referral_cost is not None:
        stopped = referral_cost if packet_cost is None else packet_cost
        held = false_hold_cost or Decimal(0)
        stakes = Stakes(volume, false_clear_cost, referral_cost, stopped, held)
    elif volume or false_clear_cost or referral_cost or false_hold_cost or packet_cost:
        raise ReconError("the break-even needs --volume, --false-clear-cost and --referral-cost")
    workspace = Workspace.here()
    environment = partial(settings_to_replay, workspace.root, None)
    selection = Selection(workspace, allowance=allowance, kit=kit, environment=environment)
    homes = (packets.name for packets, run in workspace.runs(kit) if run.id in names)
    home = name or min(homes, key=lambda each: each != "core", default="core")
    cards = scorecards(selection, workspace.existing_set(workspace.kit(kit), home), names)
    pairs = [Comparison(cards[0], card) for card in cards[1:]]
    if format is Format.table:
        say(report(selection, cards, stakes, everything, () if name else names))
    else:
        say(regressions.as_json(pairs) if format is Format.json else regressions.as_markdown(pairs))
    for pair in pairs if fail_if_worse else ():
        for reason in pair.regressions():
            say(f"{pair.other.trial.label} is worse: {reason}", aside=format is not Format.table)
    raise typer.Exit(int(fail_if_worse and any(pair.regressions() for pair in pairs)))


@app.command()
def sweep(kit: str, name: common.SetName = "core") -> None:
    """Show every floor at each allowance: accuracy beside false clears."""
    from ..core.text import columns
    from ..grading import keygate
    from ..grading.scorecard import swept
    from ..store.workspace import Workspace

    workspace = Workspace.here()
    packets = workspace.existing_set(workspace.kit(kit), name)
    if not packets.kit.floors:
        raise ReconError(f"{kit} has no floors to sweep")
    keygate.require(packets)
    rows = [
        (
            card.trial.arm,
            "-" if card.trial.allowance is None else card.trial.allowance,
            card.false_clears,
            card.right,
            card.right.percent(),
            card.packets_right,
        )
        for card in swept(packets)
    ]
    say(columns([("floor", "allowance", "false clears", "right", "", "packets right"), *rows]))
    if not packets.kit.allowances:
        say(f"{kit} compares exactly, so it has no allowance to sweep.")
