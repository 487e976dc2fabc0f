"""`recon compare` and `recon sweep`."""

from decimal import Decimal
from typing import Annotated

import typer
from typer import Argument, Option

from ..core.errors import ReconError
from . import common
from .common import figure, say

app = typer.Typer()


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
) -> None:
    """Say whether one arm or run is better than another, and at what price."""
    from ..grading.comparison import Stakes
    from ..grading.selection import Selection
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
    selection = Selection(Workspace.here(), allowance=allowance, kit=kit)
    say(report(selection, name, names, stakes, everything))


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
