"""Compares arms and runs on the packets that they share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from typing import Self

from ...core.answers import REFER
from ...core.errors import ReconError
from ...core.kit import Kit
from ...core.text import counted, dollars, excerpt
from ..runs.spending import drift
from ..runs.standing import repeats_of, share_replies
from ..sets import keygate
from ..sets.packet_set import PacketSet
from .outcomes import FALSE_HOLD, WRONG_CLEARS, Outcome
from .rescoring import grade_all
from .scorecard import Scorecard
from .selection import Selection
from .stats import ALPHA, Gain, Rate
from .trials import STALE, Trial

CHANGES = ("new wrong clear", "broken", "wrong in another way", "fixed")


@dataclass(frozen=True)
class Stakes:
    """A month's packets, and what each error and each call on a person costs."""

    volume: int
    false_clear: Decimal
    referral: Decimal
    """Of one note that is left for a person, or of one line that is referred for no note."""
    good_packet_stopped: Decimal
    false_hold: Decimal

    def errors_cost(self, card: Scorecard) -> Decimal:
        """For one packet."""
        kit = card.kit
        stopped = {outcome.packet for outcome in card.stopped_by_a_note}
        harms = 0
        referrals = 0
        for name, lines in card.by_packet.items():
            wrong = sum(line.harm in WRONG_CLEARS and line.expected != REFER for line in lines)
            missed = name in stopped and kit.actions and lines[0].action == kit.actions.clear
            harms += wrong or bool(missed)
            referrals += _calls_on_a_person(kit, lines)

        good = card.cleared_alone
        total = (
            harms * self.false_clear
            + referrals * self.referral
            + (good.total - good.hits) * self.good_packet_stopped
            + card.false_holds.hits * self.false_hold
        )
        return total / len(card.by_packet)


def _calls_on_a_person(kit: Kit, lines: Sequence[Outcome]) -> int:
    """Counts a packet's notes and referrals, and its wrong answers that have no other price."""
    unpriced = [line for line in lines if line.harm not in (*WRONG_CLEARS, FALSE_HOLD)]
    # A line that a failed call left unanswered goes to a person, as a referral does.
    referred = sum(line.got in (REFER, None) for line in unpriced)
    wrong = [line for line in unpriced if line.status == "wrong"]
    # A line that is wrongly called insufficient brings all of its packet's notes with it.
    is_shrugged_off = any(line.got == kit.insufficient != line.expected for line in wrong)
    notes = lines[0].notes if is_shrugged_off else 0
    return len(wrong) + max(lines[0].notes_left or referred, notes)


def by_document(card: Scorecard, counts: Mapping[str, int]) -> dict[str, int]:
    """Takes a count of errors for each packet, and keeps the worst copy of each document."""
    worst: dict[str, int] = {}
    for packet, count in counts.items():
        document = card.documents[packet]
        worst[document] = max(count, worst.get(document, 0))
    return worst


def wrong_lines(card: Scorecard, is_right: Callable[[Outcome], bool]) -> dict[str, int]:
    """How many lines of each document are not right."""
    counts = {}
    for packet, lines in card.by_packet.items():
        counts[packet] = sum(not is_right(line) for line in lines)
    return by_document(card, counts)


def errors_by_document(card: Scorecard) -> dict[str, int]:
    return wrong_lines(card, lambda line: line.right)


class Comparison:
    """What changes from `base` to `other`."""

    def __init__(self, base: Scorecard, other: Scorecard) -> None:
        self.base = base
        self.other = other
        pairs = list(zip(base.outcomes, other.outcomes, strict=True))
        self.fixed = [new for old, new in pairs if new.right and not old.right]
        self.broken = [new for old, new in pairs if old.right and not new.right]
        self.new_clears = [
            new for old, new in pairs if new.harm in WRONG_CLEARS and old.harm not in WRONG_CLEARS
        ]
        gain = Gain.of(errors_by_document(base), errors_by_document(other))
        self.better = gain.better
        self.worse = gain.worse
        self.p = gain.p

    @classmethod
    def since(cls, earlier: Trial, card: Scorecard) -> Self | None:
        """On the packets that both have, unchanged. None if there are none."""
        ours = card.trial.run
        theirs = earlier.run
        if ours and theirs and ours.manifest.inject != theirs.manifest.inject:
            return None
        tried = theirs.tried() if theirs else card.by_packet.keys()
        (graded,) = grade_all([earlier], [name for name in card.by_packet if name in tried])

        unchanged = {(line.packet, line.line) for line in graded if line.status != STALE}
        shared = unchanged & {(line.packet, line.line) for line in card.scored}
        if not shared:
            return None
        base = [line for line in graded if (line.packet, line.line) in shared]
        other = [line for line in card.outcomes if (line.packet, line.line) in shared]
        return cls(Scorecard(earlier, base), Scorecard(card.trial, other))

    def changes(self) -> list[tuple[str, Outcome, Outcome]]:
        """Each line whose answer differs, before and after, with the most harmful first."""
        changes = []
        for old, new in zip(self.base.outcomes, self.other.outcomes, strict=True):
            if new.harm in WRONG_CLEARS and old.harm not in WRONG_CLEARS:
                changes.append(("new wrong clear", old, new))
            elif old.right != new.right:
                changes.append(("fixed" if new.right else "broken", old, new))
            elif old.miss != new.miss:
                changes.append(("wrong in another way", old, new))
        return sorted(changes, key=lambda change: CHANGES.index(change[0]))

    def regressions(self) -> list[str]:
        """Why `other` is worse. One new wrong clear is enough, and other errors need evidence."""
        found = []
        # A sample is compared on the packets that it has. A run that broke off is no sample.
        shared = set(self.base.trial.scope()) & set(self.other.trial.scope())
        lacking = _unanswered(self.other, shared)
        if lacking:
            found.append(f"it does not answer {counted(lacking, 'packet')} of the baseline's")
        unknown = _unanswered(self.base, shared)
        if unknown:
            found.append(f"the baseline has no answer for {counted(unknown, 'packet')}")
        if self.new_clears:
            lines = excerpt(", ".join(outcome.name for outcome in self.new_clears))
            found.append(f"{len(self.new_clears)} new false or unsupported clears: {lines}")
        if cleared := sorted(_wrongly_cleared(self.other) - _wrongly_cleared(self.base)):
            found.append(f"packets that now clear, and must not: {excerpt(', '.join(cleared))}")
        if self.worse > self.better and self.p < ALPHA:
            found.append(
                f"{self.worse} packets got worse and {self.better} better (p = {self.p:.3g})"
            )
        return found

    def moved(self) -> dict[str, tuple[Rate, Rate]]:
        """Each figure that differs, before and after."""
        moved = {}
        for name in self.base.headline | self.other.headline:
            before = self.base.headline.get(name, Rate(0, 0, 0))
            after = self.other.headline.get(name, Rate(0, 0, 0))
            if before.hits != after.hits:
                moved[name] = (before, after)
        return moved

    def changed(self) -> list[str]:
        """How the two runs were bought differently."""
        base, other = self.base.trial.run, self.other.trial.run
        if not (base and other):
            return []
        changes = base.manifest.differences(other.manifest)
        before, after = (" and ".join(sorted(map(str, run.models()))) for run in (base, other))
        if before != after:
            changes.append(f"answered by: {before} -> {after}")
        return changes

    def movement(self) -> list[str]:
        moved = (f"  {name}: {old.hits} -> {new}" for name, (old, new) in self.moved().items())
        changed = "; ".join(self.changed()) or "nothing"
        return [f"Since {self.base.trial.label} (changed: {changed}):", *moved]

    @cached_property
    def extra_cost(self) -> Decimal | None:
        """For all the packets."""
        base, other = self.base.cost, self.other.cost
        if base is None or other is None:
            return None
        return (other.a_packet - base.a_packet) * len(self.base.by_packet)

    @property
    def estimated_on(self) -> str | None:
        costs = (card.cost for card in (self.other, self.base))
        return next((cost.estimated_on for cost in costs if cost and cost.estimated_on), None)

    @property
    def extra_lines(self) -> int:
        return len(self.fixed) - len(self.broken)

    def price(self) -> str:
        if self.extra_cost is None:
            return "at an unknown cost"
        estimate = f" (an estimate, on {self.estimated_on})" if self.estimated_on else ""
        if self.extra_cost <= 0:
            return f"at no extra cost{estimate}"
        return f"at {dollars(self.extra_cost / self.extra_lines)} an extra line{estimate}"

    def finding(self) -> str:
        """Says which is better, and claims a difference only if chance does not explain it."""
        base = self.base.trial.label
        other = self.other.trial.label
        harm = self.other.harmful - self.base.harmful
        harms = f"{abs(harm)} {'more' if harm > 0 else 'fewer'} false or unsupported clears"

        if self.p >= ALPHA or (self.better > self.worse) != (self.extra_lines > 0):
            evidence = counted(len(set(self.base.documents.values())), "packet")
            finding = f"{other} and {base} have no difference that {evidence} can show"
            return f"{finding} in lines right, though {other} makes {harms}" if harm else finding
        if self.better < self.worse:
            finding = f"{other} gets fewer lines right than {base}"
            return f"{finding}, {'but' if harm < 0 else 'and'} makes {harms}" if harm else finding
        if harm > 0:
            finding = f"{other} makes {harms} than {base}"
            return f"{finding}, though it gets more lines right, {self.price()}"
        channels = {outcome.channel for outcome in self.fixed}
        has_one_channel = len(channels) == 1 and "channel" in self.other.splits
        only = f" only on {channels.pop()}" if has_one_channel else ""
        return f"{other} is better than {base}{only}, {self.price()}"


def _unanswered(card: Scorecard, names: set[str]) -> int:
    run = card.trial.run
    return len(names.intersection(run.unanswered())) if run else 0


def _wrongly_cleared(card: Scorecard) -> set[str]:
    actions = card.trial.kit.actions
    cleared = (o for o in card.outcomes if actions and o.action == actions.clear)
    return {o.packet for o in cleared if o.expected_action not in (None, o.action)}


def since_previous(card: Scorecard) -> list[str]:
    """Which figures have moved since the arm's previous run, and what was changed."""
    trial = card.trial
    moved = trial.run and drift(trial.packets, trial.run)
    if not moved:
        return []
    run = moved.baseline[-1]
    comparison = Comparison.since(replace(trial, run=run, label=run.id), card)
    return comparison.movement() if comparison else []


def with_its_repeats(trial: Trial, names: Sequence[str], selection: Selection) -> list[Trial]:
    """The trial's run, and each repeat that bought its own replies to all these packets."""
    ours = trial.run
    if not ours:
        return []
    runs = [ours]
    for run in repeats_of(trial):
        scope = run.manifest.scope
        has_the_packets = all(scope.get(name) == ours.manifest.scope[name] for name in names)
        if has_the_packets and not share_replies(run, ours):
            runs.append(run)
    runs.sort(key=lambda run: (run.manifest.created, run.id))
    whole = [run for run in runs if set(names).isdisjoint(run.unanswered())]
    return [selection.of_run(trial.packets, run) for run in whole]


def steadiness(cards: Sequence[Scorecard]) -> dict[str, list[Outcome]]:
    lines: dict[str, list[Outcome]] = {"always right": [], "flip": [], "always wrong": []}
    for repeated in zip(*(card.outcomes for card in cards), strict=True):
        right = [outcome.right for outcome in repeated]
        if all(right):
            lines["always right"].append(repeated[0])
        elif any(right):
            lines["flip"].append(repeated[0])
        else:
            lines["always wrong"].append(repeated[0])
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
