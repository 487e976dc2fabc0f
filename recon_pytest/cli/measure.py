"""`recon compare` and `recon sweep`."""

from decimal import Decimal
from enum import StrEnum
from functools import partial
from itertools import cycle
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from ..core.errors import ReconError
from ..core.models import Json
from . import common
from .common import figure, say

if TYPE_CHECKING:
    from ..measure.grading.scorecard import Scorecard
    from ..measure.grading.selection import Selection
    from ..measure.sets.packet_set import PacketSet
    from ..measure.workspace import Workspace

app = typer.Typer()


class Format(StrEnum):
    table = "table"
    json = "json"
    markdown = "markdown"
    md = "md"


@app.command()
def compare(
    names: Annotated[
        list[str] | None,
        Argument(metavar="[A B C...]", help="Arms or runs. Each is compared with the first."),
    ] = None,
    kit: common.KitName = None,
    name: Annotated[
        str | None, Option("--set", metavar="NAME", help="[default: the runs' own, or core]")
    ] = None,
    cascade: Annotated[
        bool, Option("--cascade", help="Score B behind A: on what A leaves, or as a check on it.")
    ] = False,
    on: Annotated[
        list[str] | None,
        Option(
            "--on",
            metavar="MODEL",
            help="Price estimates on this model; one, or one for each name.",
        ),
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
    false_hold_cost: Annotated[
        Decimal | None, Option(parser=figure, metavar="USD", help="[default: the referral cost]")
    ] = None,
    everything: Annotated[bool, Option("--all", help="List every line.")] = False,
    format: Annotated[Format, Option(case_sensitive=False)] = Format.table,
    fail_if_worse: Annotated[
        bool, Option("--fail-if-worse", help="Exit 1 on a new false clear, or fewer lines right.")
    ] = False,
) -> None:
    """Say whether a model is worth paying for, or whether one arm or run is better than another."""
    from ..measure.grading.comparison import Comparison, Stakes, scorecards
    from ..measure.grading.selection import Selection
    from ..measure.reports import regressions
    from ..measure.reports.comparisons import cascades, report
    from ..measure.workspace import Workspace

    stakes = None
    if volume and false_clear_cost is not None and referral_cost is not None:
        stopped = referral_cost if packet_cost is None else packet_cost
        held = referral_cost if false_hold_cost is None else false_hold_cost
        stakes = Stakes(volume, false_clear_cost, referral_cost, stopped, held)
    elif volume or false_clear_cost or referral_cost or false_hold_cost or packet_cost:
        raise ReconError("the break-even needs --volume, --false-clear-cost and --referral-cost")
    workspace = Workspace.here()
    selection = Selection(
        workspace, allowance=allowance, kit=kit, environment=partial(_environment, workspace)
    )
    if not (names or stakes or cascade or fail_if_worse or format is not Format.table):
        _say_verdicts(selection, name, on)
        return
    if not names or len(names) < 2 or (cascade and names[2:]):
        raise ReconError(f"name {'' if cascade else 'at least '}two arms or runs")
    cards = scorecards(selection, _home(workspace, kit, name, names), names)
    _price(cards, on)
    if cascade:
        say(cascades(cards[0], cards[1], stakes))
        return
    pairs = [Comparison(cards[0], card) for card in cards[1:]]
    if format is Format.table:
        say(report(selection, cards, stakes, everything, () if name else names))
    else:
        say(regressions.as_json(pairs) if format is Format.json else regressions.as_markdown(pairs))
    for pair in pairs if fail_if_worse else ():
        for reason in pair.regressions():
            say(f"{pair.other.trial.label} is worse: {reason}", aside=format is not Format.table)
    raise typer.Exit(int(fail_if_worse and any(pair.regressions() for pair in pairs)))


def _environment(workspace: "Workspace") -> Json:
    from ..buy.settings import settings_to_replay

    return settings_to_replay(workspace.root, None)


def _home(
    workspace: "Workspace", kit: str | None, name: str | None, names: list[str]
) -> "PacketSet":
    """The set to compare on. Of those that have most of the runs, `core` comes first."""
    from ..core.arms.registry import arms_of
    from ..measure.runs.run import runs_of

    if kit and name:
        return workspace.existing_set(workspace.kit(kit), name)
    fits = {}
    for packets in (each for each in workspace.sets(kit) if name in (None, each.name)):
        runs = runs_of(packets)
        known = {*arms_of(packets.kit), *(run.id for run in runs)}
        bought = {run.manifest.arm for run in runs}
        fits[packets] = (len(known.intersection(names)), len(bought.intersection(names)))
    best = [packets for packets, fit in fits.items() if fit == max(fits.values())]
    if len({packets.kit for packets in best}) != 1:
        raise ReconError("name the kit with --kit" if best else "there is no such set")
    return min(best, key=lambda packets: packets.name != "core")


def _price(cards: "list[Scorecard]", models: list[str] | None) -> None:
    from ..buy.prices import Price

    for model in (model for model in models or () if not Price(model).known):
        raise ReconError(f"no price is known for {model}")
    for card, model in zip(cards, cycle(models or ()), strict=False):
        card.priced_on = model


def _say_verdicts(selection: "Selection", name: str | None, models: list[str] | None) -> None:
    from ..measure.reports.purchases import (
        cards_of_runs,
        judging_set,
        overrides_caveat,
        verdict_lines,
    )

    workspace = selection.workspace
    if name:
        sets = [packets for packets in workspace.sets(selection.kit) if packets.name == name]
    else:
        sets = list(
            filter(None, (judging_set(workspace, kit) for kit in workspace.kits(selection.kit)))
        )
    if not sets:
        raise ReconError("there is no such set with a key: `recon init` or `recon pack` makes one")
    for packets in sorted(
        sets, key=lambda each: not each.has_shipped_kit
    ):  # a user's own come last
        cards = cards_of_runs(selection, packets)
        _price(cards, models and models[:1])
        say([*verdict_lines(packets, cards), ""])
    if caveat := overrides_caveat(workspace):
        say(caveat)


@app.command()
def sweep(kit: str, name: common.SetName = "core") -> None:
    """Show every floor at each allowance: accuracy beside false clears."""
    from ..core.text import columns
    from ..measure.grading.scorecard import swept
    from ..measure.sets import keygate
    from ..measure.workspace import Workspace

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
