"""Compares arms and runs on the packets that they share."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from ..core.errors import ReconError
from ..core.models import REFER
from ..core.text import counted
from ..store.runs import Run, runs_of
from ..store.sets import PacketSet
from . import keygate
from .outcomes import WRONG_CLEARS, Outcome
from .scorecard import Scorecard
from .selection import Selection
from .spending import cost_of, dollars
from .stats import sign_test
from .trials import STALE, Trial

SIGNIFICANT = 0.05


@dataclass(frozen=True)
class Stakes:
    """A month's packets, and what each error and each call on a person costs."""

    volume: int
    false_clear: Decimal
    referral: Decimal
    """Of one note that is left for a person, or of one line that is referred for no note."""
    good_packet_stopped: Decimal
    false_hold: Decimal = Decimal(0)

    def errors_cost(self, card: Scorecard) -> Decimal:
        """For one packet."""
        harms = referrals = 0
        actions = card.trial.kit.actions
        stopped = {outcome.packet for outcome in card.stopped_by_a_note}
        for name, lines in card.by_packet.items():
            wrong = sum(o.harm in WRONG_CLEARS and o.expected != REFER for o in lines)
            missed = name in stopped and actions and lines[0].action == actions.clear
            harms += wrong or bool(missed)
            # A line that a failed call left unanswered goes to a person, as a referral does.
            referred = sum(o.got == REFER or not (o.got or o.harm) for o in lines)
            referrals += lines[0].notes_left or referred
        good = card.cleared_alone
        total = (
            harms * self.false_clear
            + referrals * self.referral
            + (good.total - good.hits) * self.good_packet_stopped
            + card.headline["false holds"].hits * self.false_hold
        )
        return total / len(card.by_packet)


class Comparison:
    """What changes from `base` to `other`."""

    def __init__(self, base: Scorecard, other: Scorecard) -> None:
        self.base, self.other = base, other
        pairs = list(zip(base.outcomes, other.outcomes, strict=True))
        self.fixed = [new for old, new in pairs if new.right and not old.right]
        self.broken = [new for old, new in pairs if old.right and not new.right]
        gains = Counter(outcome.packet for outcome in self.fixed)
        gains.subtract(outcome.packet for outcome in self.broken)
        self.better, self.worse = (
            sum(n > 0 for n in gains.values()),
            sum(n < 0 for n in gains.values()),
        )
        self.p = sign_test(self.better, self.worse)

    @cached_property
    def extra_cost(self) -> Decimal | None:
        base, other = (cost_of(card.trial.run, card.by_packet) for card in (self.base, self.other))
        return None if base is None or other is None else other - base

    @property
    def extra_lines(self) -> int:
        return len(self.fixed) - len(self.broken)

    def price(self) -> str:
        if self.extra_cost is None:
            return "at an unknown cost"
        return (
            "at no extra cost"
            if self.extra_cost <= 0
            else f"at {dollars(self.extra_cost / self.extra_lines)} an extra line"
        )

    def verdict(self) -> str:
        base, other, packets = (
            self.base.trial.label,
            self.other.trial.label,
            len(self.base.by_packet),
        )
        harm = self.other.harmful - self.base.harmful
        harms = f"{abs(harm)} {'more' if harm > 0 else 'fewer'} false or unsupported clears"
        if self.p >= SIGNIFICANT or (self.better > self.worse) != (self.extra_lines > 0):
            evidence = counted(packets, "packet")
            finding = f"{other} and {base} have no difference that {evidence} can show"
            return finding + (f" in lines right, though {other} makes {harms}" if harm else "")
        if self.better < self.worse:
            return f"{other} gets fewer lines right than {base}" + (
                f", {'but' if harm < 0 else 'and'} makes {harms}" if harm else ""
            )
        if harm > 0:
            return (
                f"{other} makes {harms} than {base}, though it gets more lines right, "
                f"{self.price()}"
            )
        channels = {outcome.channel for outcome in self.fixed}
        only = f" only on {channels.pop()}" if len(channels) == 1 else ""
        return f"{other} is better than {base}{only}, {self.price()}"


def repeats_of(trial: Trial, names: Sequence[str], selection: Selection) -> list[Trial]:
    """Runs of the same configuration that answer all these packets, the trial's own included."""
    if not (own := trial.run):
        return []
    return [
        selection.of_run(trial.packets, run)
        for run in runs_of(trial.packets)
        if not run.manifest.differences(own.manifest)
        and all(run.manifest.scope.get(name) == own.manifest.scope[name] for name in names)
        and not set(names) & set(run.unanswered())
        and (run.id == own.id or not _share_replies(run, own))
    ]


def _share_replies(one: Run, other: Run) -> bool:
    """A reply that was reused is no repeat."""
    ours, theirs = (
        {(r.packet, r.reused_from or run.id) for r in run.replies()} for run in (one, other)
    )
    return not ours.isdisjoint(theirs)


def steadiness(cards: Sequence[Scorecard]) -> dict[str, list[Outcome]]:
    lines: dict[str, list[Outcome]] = {"always right": [], "flip": [], "always wrong": []}
    for repeated in zip(*(card.outcomes for card in cards), strict=True):
        right = [outcome.right for outcome in repeated]
        lines["always right" if all(right) else "flip" if any(right) else "always wrong"].append(
            repeated[0]
        )
    return lines


def scorecards(selection: Selection, packets: PacketSet, names: Sequence[str]) -> list[Scorecard]:
    keygate.require(packets)
    trials = [selection.named(packets, name) for name in names]
    probes = {trial.label: trial.probe.name if trial.probe else "no probe" for trial in trials}
    if len(set(probes.values())) > 1:
        raise ReconError(
            "their packets differ: "
            f"{'; '.join(f'{label} has {probe}' for label, probe in probes.items())}"
        )
    tried = [run.tried() for trial in trials if (run := trial.run)]
    shared = [name for name in packets.keys if all(name in each for each in tried)]
    if not shared:
        raise ReconError(f"{' and '.join(names)} share no packet of {packets}")
    cards = Scorecard.of(trials, shared)
    for card in cards:
        if stale := list(dict.fromkeys(o.packet for o in card.outcomes if o.status == STALE)):
            raise ReconError(
                f"{card.trial.label} was bought on different packets: {', '.join(stale[:10])} "
                "changed since"
            )
    return cards
