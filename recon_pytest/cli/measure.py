"""`recon compare` and `recon sweep`."""

from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum
from functools import partial
from itertools import cycle
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option
from typer.models import OptionInfo

from ..core.errors import ReconError
from ..core.models import Json
from . import common
from .common import parse_number, say

if TYPE_CHECKING:
    from ..measure.grading.comparison import Comparison, Stakes
    from ..measure.sets.packet_set import PacketSet
    from ..measure.workspace import Workspace

app = typer.Typer()


class Format(StrEnum):
    table = "table"
    json = "json"
    markdown = "markdown"
    md = "md"


Names = Annotated[
    list[str] | None,
    Argument(metavar="[A B C...]", help="Arms or runs. Each is compared with the first."),
]
ComparedSet = Annotated[
    str | None, Option("--set", metavar="NAME", help="The set.  [default: the runs' own, or core]")
]
# With --cascade, arm A answers first, and arm B is scored as a second step, in two ways. "On what A
# leaves", B is asked only about the packets that A does not settle. "As a check on it", B is asked
# to confirm the packets in which A clears anything.
Cascade = Annotated[
    bool, Option("--cascade", help="Score B behind A: on what A leaves, or as a check on it.")
]
PricedOn = Annotated[
    list[str] | None,
    Option(
        "--on",
        metavar="MODEL",
        help="Estimate costs at this model's price. Give one, or one for each name.",
    ),
]
Everything = Annotated[bool, Option("--all", help="List every line.")]
FailIfWorse = Annotated[
    bool, Option("--fail-if-worse", help="Exit 1 on a new false clear, or fewer lines right.")
]


def _stake(help: str) -> OptionInfo:
    """Makes an option that takes the cost of one kind of error, in dollars."""
    option: OptionInfo = Option(parser=parse_number, metavar="USD", help=help)
    return option


Volume = Annotated[int | None, Option(min=1, help="Packets a month, for the break-even.")]
FalseClearCost = Annotated[Decimal | None, _stake("For each wrong clear or miss.")]
ReferralCost = Annotated[Decimal | None, _stake("For each note or wrong line left for a person.")]
PacketCost = Annotated[
    Decimal | None,
    _stake("For each good packet that is not cleared.  [default: the referral cost]"),
]
FalseHoldCost = Annotated[
    Decimal | None, _stake("For each line that is wrongly held.  [default: the referral cost]")
]


@dataclass(kw_only=True)
class CompareOptions:
    """The options of `recon compare`."""

    names: Names = None
    kit: common.KitName = None
    set_name: ComparedSet = None
    cascade: Cascade = False
    priced_on: PricedOn = None
    allowance: common.Allowance = None
    volume: Volume = None
    false_clear_cost: FalseClearCost = None
    referral_cost: ReferralCost = None
    packet_cost: PacketCost = None
    false_hold_cost: FalseHoldCost = None
    everything: Everything = False
    format: Annotated[Format, Option(case_sensitive=False, help="How to print it.")] = Format.table
    fail_if_worse: FailIfWorse = False

    def stakes(self) -> "Stakes | None":
        """Gives the volume and the costs for the break-even, or None if the user gave none."""
        from ..measure.grading.comparison import Stakes

        referral = self.referral_cost
        costs = (self.false_clear_cost, referral, self.packet_cost, self.false_hold_cost)
        gave_any_stake = self.volume or any(costs)
        if not gave_any_stake:
            return None
        if not self.volume or self.false_clear_cost is None or referral is None:
            raise ReconError(
                "the break-even needs --volume, --false-clear-cost and --referral-cost"
            )
        return Stakes(
            volume=self.volume,
            false_clear=self.false_clear_cost,
            referral=referral,
            good_packet_stopped=referral if self.packet_cost is None else self.packet_cost,
            false_hold=referral if self.false_hold_cost is None else self.false_hold_cost,
        )

    @property
    def asks_for_a_comparison(self) -> bool:
        has_a_format = self.format is not Format.table
        return any((self.names, self.stakes(), self.cascade, self.fail_if_worse, has_a_format))


@app.command()
@common.with_options(CompareOptions)
def compare(options: CompareOptions) -> None:
    """Say whether a model is worth paying for, or compare runs.

    With no names, it gives the verdict for each job from the runs that are stored. An arm is a
    way of answering, such as free rules or a model, and a run is an arm's stored answers.
    """
    from ..buy.prices import Price
    from ..measure.workspace import Workspace

    for model in options.priced_on or ():
        if not Price(model).known:
            raise ReconError(f"no price is known for {model}")
    if options.asks_for_a_comparison:
        _compare_runs(Workspace.here(), options)
    else:
        _say_verdicts(Workspace.here(), options)


def _say_verdicts(workspace: "Workspace", options: CompareOptions) -> None:
    from ..measure.reports.terminal import verdict_lines
    from ..measure.sets import keygate
    from ..measure.verdict.deciding import verdict_on
    from ..measure.verdict.judging_sets import best_set_of_kit

    if options.set_name:
        sets = workspace.sets(options.kit)
        sets = [packets for packets in sets if packets.name == options.set_name]
    else:
        best = [best_set_of_kit(workspace, kit) for kit in workspace.kits(options.kit)]
        sets = [packets for packets in best if packets]
    if not sets:
        raise ReconError("there is no such set with a key: `recon init` or `recon pack` makes one")

    priced_on = options.priced_on[0] if options.priced_on else None
    of_shipped_kits = [packet_set for packet_set in sets if packet_set.has_shipped_kit]
    of_users_kits = [packet_set for packet_set in sets if not packet_set.has_shipped_kit]
    for packet_set in of_shipped_kits + of_users_kits:
        keygate.require(packet_set)
        say([*verdict_lines(verdict_on(workspace, packet_set, priced_on)), ""])


def _compare_runs(workspace: "Workspace", options: CompareOptions) -> None:
    from ..measure.grading.comparison import Comparison, scorecards
    from ..measure.grading.selection import Selection
    from ..measure.reports import regressions
    from ..measure.reports.comparisons import cascades, report

    names = options.names or []
    if options.cascade and len(names) != 2:
        raise ReconError("name two arms or runs")
    if len(names) < 2:
        raise ReconError("name at least two arms or runs")
    selection = Selection(
        workspace,
        allowance=options.allowance,
        kit=options.kit,
        environment=partial(_environment, workspace),
    )
    packets = _set_to_compare_on(workspace, options.kit, options.set_name, names)
    cards = scorecards(selection, packets, names)
    # `--on` names a model for each card, or one model that is repeated for all of them.
    for card, model in zip(cards, cycle(options.priced_on or ()), strict=False):
        card.priced_on = model
    if options.cascade:
        say(cascades(cards[0], cards[1], options.stakes()))
        return

    pairs = [Comparison(cards[0], card) for card in cards[1:]]
    if options.format is Format.table:
        # After an easy set, a report can also compare the arms on a harder set. A user who named a
        # set with --set wants only that set.
        arms_for_a_harder_set = [] if options.set_name else names
        say(report(selection, cards, options.stakes(), options.everything, arms_for_a_harder_set))
    elif options.format is Format.json:
        say(regressions.as_json(pairs))
    else:
        say(regressions.as_markdown(pairs))
    if options.fail_if_worse:
        # JSON or Markdown may be piped to another program, so the reasons must stay out of it.
        _fail_if_worse(pairs, to_stderr=options.format is not Format.table)


def _fail_if_worse(pairs: "list[Comparison]", to_stderr: bool) -> None:
    reasons = []
    for pair in pairs:
        reasons += [f"{pair.other.trial.label} is worse: {why}" for why in pair.regressions()]
    if reasons:
        say(reasons, aside=to_stderr)
        raise typer.Exit(1)


def _environment(workspace: "Workspace") -> Json:
    from ..buy.settings import replay_settings_in_environment

    return replay_settings_in_environment(workspace.root)


def _set_to_compare_on(
    workspace: "Workspace", kit: str | None, set_name: str | None, names: list[str]
) -> "PacketSet":
    """Chooses the set on which to compare the arms and runs in `names`.

    That is the set which recognises most of the names. A tie goes to the set with stored runs of
    most of the named arms, and then to `core`.
    """
    from ..core.arms.registry import arms_of
    from ..measure.runs.run import runs_of

    if kit and set_name:
        return workspace.existing_set(workspace.kit(kit), set_name)
    fits = {}
    for packets in workspace.sets(kit):
        if set_name and packets.name != set_name:
            continue
        runs = runs_of(packets)
        runs_and_arms = {run.id for run in runs}.union(arms_of(packets.kit))
        arms_with_a_run = {run.manifest.arm for run in runs}
        recognised = len(runs_and_arms.intersection(names))
        with_a_run = len(arms_with_a_run.intersection(names))
        fits[packets] = (recognised, with_a_run)
    if not fits:
        raise ReconError("there is no such set")
    best_fit = max(fits.values())
    best = [packets for packets, fit in fits.items() if fit == best_fit]
    if len({packets.kit for packets in best}) != 1:
        raise ReconError("name the kit with --kit")
    for packets in best:
        if packets.name == "core":
            return packets
    return best[0]


@app.command()
def sweep(kit: common.Kit, name: common.SetName = "core") -> None:
    """Show what the free baselines get right at each allowance.

    An allowance is how far past a limit a number may be. A baseline is also called a floor.
    """
    from ..core.text import columns
    from ..measure.grading.scorecard import baselines_by_allowance
    from ..measure.sets import keygate
    from ..measure.workspace import Workspace

    workspace = Workspace.here()
    packets = workspace.existing_set(workspace.kit(kit), name)
    if not packets.kit.floors:
        raise ReconError(f"{kit} has no floors to sweep")
    keygate.require(packets)
    rows: list[tuple[object, ...]] = [
        ("floor", "allowance", "false clears", "right", "", "packets right")
    ]
    for card in baselines_by_allowance(packets):
        allowance = "-" if card.trial.allowance is None else card.trial.allowance
        rates = (card.false_clears, card.right, card.right.percent(), card.packets_right)
        rows.append((card.trial.arm, allowance, *rates))
    say(columns(rows))
    if not packets.kit.allowances:
        say(f"{kit} compares exactly, so it has no allowance to sweep.")
