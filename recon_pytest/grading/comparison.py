"""Compares arms and runs on the packets that they share."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from ..core.errors import ReconError
from ..core.text import counted
from ..store.runs import runs_of
from ..store.sets import PacketSet
from . import keygate
from .outcomes import Outcome
from .scorecard import Scorecard
from .selection import Selection
from .spending import cost_of, dollars
from .stats import sign_test
from .trials import STALE, Trial

SIGNIFICANT = 0.05


@dataclass(frozen=True)
class Stakes:
    """A month's packets, and what each kind of error costs."""

    volume: int
    false_clear: Decimal
    referral: Decimal
    false_hold: Decimal = Decimal(0)

    def errors_cost(self, card: Scorecard) -> Decimal:
        """For one packet."""
        holds = card.headline["false holds"].hits
        # A line that a failed call left unanswered goes to a person, as a referral does.
        referred = sum(
            o.status == "referred" or (o.got is None and not o.harm) for o in card.outcomes
        )
        total = card.harmful * self.false_clear + referred * self.referral + holds * self.false_hold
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
    ]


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
