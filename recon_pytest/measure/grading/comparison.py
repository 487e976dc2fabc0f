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
from ..runs.run import Run
from ..runs.spending import drift
from ..runs.standing import repeats_of, share_replies
from ..sets import keygate
from ..sets.packet_set import PacketSet
from .outcomes import FALSE_HOLD, WRONG_CLEARS, Outcome, by_packet
from .rescoring import grade_all
from .scorecard import Scorecard
from .selection import Selection
from .stats import ALPHA, NOT_MEASURED, Gain, Rate
from .trials import STALE, Trial

CHANGES = ("new wrong clear", "broken", "wrong in another way", "fixed")


@dataclass(frozen=True)
class Stakes:
    """How many packets come in a month, and what each error and each referral costs."""

    volume: int
    false_clear: Decimal
    """The cost of one false or unsupported clear, or of one miss."""
    referral: Decimal
    """The cost of a person reading one note, or deciding one line that no note explains."""
    good_packet_stopped: Decimal
    """The cost of one packet that should clear and does not."""
    false_hold: Decimal

    def errors_cost(self, card: Scorecard) -> Decimal:
        """Return the mean cost for a packet of a scorecard's errors and its work for people."""
        harmful_clears = 0
        referrals = 0
        missed = _missed_packets(card)
        for name, lines in card.by_packet.items():
            wrong_clears = 0
            for line in lines:
                # REFER is expected where a concern stops the whole packet, which is counted below.
                if line.harm in WRONG_CLEARS and line.expected != REFER:
                    wrong_clears += 1
            if wrong_clears:
                harmful_clears += wrong_clears
            elif name in missed:
                # No single line is to blame for a missed note, so the packet counts once.
                harmful_clears += 1
            referrals += _tasks_for_a_person(card.kit, lines)

        good_packets_stopped = card.cleared_alone.total - card.cleared_alone.hits
        total = (
            harmful_clears * self.false_clear
            + referrals * self.referral
            + good_packets_stopped * self.good_packet_stopped
            + card.false_holds.hits * self.false_hold
        )
        return total / len(card.by_packet)


def _missed_packets(card: Scorecard) -> set[str]:
    """Return the packets that cleared although a note should have stopped them."""
    actions = card.kit.actions
    if not actions:
        return set()
    return {line.packet for line in card.stopped_by_a_note if line.action == actions.clear}


def _tasks_for_a_person(kit: Kit, lines: Sequence[Outcome]) -> int:
    """Count what a person must handle in one packet: notes, referrals and wrong answers.

    Wrong clears and false holds are left out, since each has a price of its own.
    """
    referred = 0
    wrong = 0
    notes_to_reread = 0
    for line in lines:
        if line.harm in WRONG_CLEARS or line.harm == FALSE_HOLD:
            continue
        # A line that a failed call left unanswered goes to a person, as a referral does.
        if line.got in (REFER, None):
            referred += 1
        if line.status == "wrong":
            wrong += 1
            # If a line is wrongly called insufficient, a person reads all of its packet's notes.
            if line.got == kit.insufficient and line.expected != kit.insufficient:
                notes_to_reread = lines[0].notes

    # A line that is referred because of a note is already counted with that note.
    referrals = lines[0].notes_left or referred
    return wrong + max(referrals, notes_to_reread)


def by_document(card: Scorecard, counts: Mapping[str, int]) -> dict[str, int]:
    """Turn a count of errors for each packet into one for each document, by its worst copy."""
    worst: dict[str, int] = {}
    for packet, count in counts.items():
        document = card.documents[packet]
        worst[document] = max(count, worst.get(document, 0))
    return worst


def wrong_lines(card: Scorecard, is_right: Callable[[Outcome], bool]) -> dict[str, int]:
    """Return how many lines of each document are not right."""
    counts = {}
    for packet, lines in card.by_packet.items():
        counts[packet] = sum(not is_right(line) for line in lines)
    return by_document(card, counts)


def errors_by_document(card: Scorecard) -> dict[str, int]:
    return wrong_lines(card, lambda line: line.right)


class Comparison:
    """What changes from the `base` scorecard to the `other`, which must have the same lines."""

    def __init__(self, base: Scorecard, other: Scorecard) -> None:
        self.base = base
        self.other = other
        self.fixed: list[Outcome] = []
        self.broken: list[Outcome] = []
        self.new_clears: list[Outcome] = []
        for old, new in zip(base.outcomes, other.outcomes, strict=True):
            if new.right and not old.right:
                self.fixed.append(new)
            elif old.right and not new.right:
                self.broken.append(new)
            if _is_a_new_wrong_clear(old, new):
                self.new_clears.append(new)

        gain = Gain.of(errors_by_document(base), errors_by_document(other))
        self.better = gain.better
        self.worse = gain.worse
        self.p = gain.p

    @classmethod
    def since(cls, earlier: Trial, card: Scorecard) -> Self | None:
        """Compare a scorecard with an earlier trial, on the unchanged packets that both have.

        Return None if there are no such packets.
        """
        run = card.trial.run
        if run and earlier.run and run.manifest.inject != earlier.run.manifest.inject:
            return None
        names = list(card.by_packet)
        if earlier.run:
            tried = earlier.run.tried()
            names = [name for name in names if name in tried]
        (graded,) = grade_all([earlier], names)

        unchanged = {(line.packet, line.line) for line in graded if line.status != STALE}
        scored = {(line.packet, line.line) for line in card.scored}
        shared = unchanged & scored
        if not shared:
            return None
        base = Scorecard(earlier, _only(graded, shared))
        other = Scorecard(card.trial, _only(card.outcomes, shared))
        return cls(base, other)

    def changes(self) -> list[tuple[str, Outcome, Outcome]]:
        """List each line whose answer differs, before and after, with the most harmful first."""
        changes = []
        for old, new in zip(self.base.outcomes, self.other.outcomes, strict=True):
            if _is_a_new_wrong_clear(old, new):
                changes.append(("new wrong clear", old, new))
            elif new.right and not old.right:
                changes.append(("fixed", old, new))
            elif old.right and not new.right:
                changes.append(("broken", old, new))
            elif old.wrong_answer != new.wrong_answer:
                changes.append(("wrong in another way", old, new))
        return sorted(changes, key=lambda change: CHANGES.index(change[0]))

    def regressions(self) -> list[str]:
        """List why `other` is worse than `base`.

        One new wrong clear is enough. Other errors count only if chance does not explain them.
        """
        reasons = []
        # Only packets that both runs were meant to answer count. So a sample is not faulted for
        # being small, but a run that stopped early is.
        shared = set(self.base.trial.scope()) & set(self.other.trial.scope())
        other_lacks = _unanswered(self.other, shared)
        if other_lacks:
            reasons.append(f"it does not answer {counted(other_lacks, 'packet')} of the baseline's")
        base_lacks = _unanswered(self.base, shared)
        if base_lacks:
            reasons.append(f"the baseline has no answer for {counted(base_lacks, 'packet')}")

        if self.new_clears:
            lines = excerpt(", ".join(outcome.name for outcome in self.new_clears))
            reasons.append(f"{len(self.new_clears)} new false or unsupported clears: {lines}")
        newly_cleared = _wrongly_cleared(self.other) - _wrongly_cleared(self.base)
        if newly_cleared:
            packets = excerpt(", ".join(sorted(newly_cleared)))
            reasons.append(f"packets that now clear, and must not: {packets}")
        if self.worse > self.better and self.p < ALPHA:
            reasons.append(
                f"{self.worse} packets got worse and {self.better} better (p = {self.p:.3g})"
            )
        return reasons

    def moved_measures(self) -> dict[str, tuple[Rate, Rate]]:
        """Return each measure that differs, before and after."""
        moved = {}
        for name in self.base.headline | self.other.headline:
            before = self.base.headline.get(name, NOT_MEASURED)
            after = self.other.headline.get(name, NOT_MEASURED)
            if before.hits != after.hits:
                moved[name] = (before, after)
        return moved

    def setup_changes(self) -> list[str]:
        """List what differs in the two runs' settings, and in the models that answered them."""
        base = self.base.trial.run
        other = self.other.trial.run
        if not (base and other):
            return []
        changes = base.manifest.differences(other.manifest)
        before = _answering_models(base)
        after = _answering_models(other)
        if before != after:
            changes.append(f"answered by: {before} -> {after}")
        return changes

    def describe_movement(self) -> list[str]:
        """Return lines that say what was changed, and which measures moved."""
        changed = "; ".join(self.setup_changes()) or "nothing"
        heading = f"Since {self.base.trial.label} (changed: {changed}):"
        moved = self.moved_measures()
        if not moved:
            return [f"{heading} no measure has moved."]
        lines = [heading]
        for name, (before, after) in moved.items():
            lines.append(f"  {name}: {before.hits} -> {after}")
        return lines

    @cached_property
    def extra_cost(self) -> Decimal | None:
        """How much more `other` costs than `base`, for all the packets."""
        if self.base.cost is None or self.other.cost is None:
            return None
        extra_a_packet = self.other.cost.a_packet - self.base.cost.a_packet
        return extra_a_packet * len(self.base.by_packet)

    @property
    def estimated_on(self) -> str | None:
        """The model at whose price either cost is estimated, if one is."""
        for card in (self.other, self.base):
            if card.cost and card.cost.estimated_on:
                return card.cost.estimated_on
        return None

    @property
    def extra_lines(self) -> int:
        """How many more lines `other` gets right than `base`."""
        return len(self.fixed) - len(self.broken)

    def price(self) -> str:
        """Return a phrase that says what each extra right line costs."""
        if self.extra_cost is None:
            return "at an unknown cost"
        if self.extra_cost <= 0:
            price = "at no extra cost"
        else:
            price = f"at {dollars(self.extra_cost / self.extra_lines)} an extra line"
        if self.estimated_on:
            price += f" (an estimate, on {self.estimated_on})"
        return price

    def finding(self) -> str:
        """Say which is better, and claim a difference only if chance does not explain it."""
        base = self.base.trial.label
        other = self.other.trial.label
        extra_harm = self.other.harmful - self.base.harmful
        direction = "more" if extra_harm > 0 else "fewer"
        harms = f"{abs(extra_harm)} {direction} false or unsupported clears"

        # An arm may win on more documents and yet get fewer lines right, which shows nothing.
        counts_agree = (self.better > self.worse) == (self.extra_lines > 0)
        if self.p >= ALPHA or not counts_agree:
            evidence = counted(len(set(self.base.documents.values())), "packet")
            finding = f"{other} and {base} have no difference that {evidence} can show"
            if extra_harm:
                finding += f" in lines right, though {other} makes {harms}"
            return finding

        if self.better < self.worse:
            finding = f"{other} gets fewer lines right than {base}"
            if extra_harm > 0:
                finding += f", and makes {harms}"
            elif extra_harm < 0:
                finding += f", but makes {harms}"
            return finding

        if extra_harm > 0:
            finding = f"{other} makes {harms} than {base}"
            return f"{finding}, though it gets more lines right, {self.price()}"

        finding = f"{other} is better than {base}"
        channels = {outcome.channel for outcome in self.fixed}
        if len(channels) == 1 and "channel" in self.other.splits:
            finding += f" only on {channels.pop()}"
        return f"{finding}, {self.price()}"


def _is_a_new_wrong_clear(old: Outcome, new: Outcome) -> bool:
    return new.harm in WRONG_CLEARS and old.harm not in WRONG_CLEARS


def _only(outcomes: Sequence[Outcome], wanted: set[tuple[str, str]]) -> list[Outcome]:
    """Keep the outcomes whose packet and line are wanted."""
    return [line for line in outcomes if (line.packet, line.line) in wanted]


def _answering_models(run: Run) -> str:
    return " and ".join(sorted(model or "a model that gave no name" for model in run.models()))


def _unanswered(card: Scorecard, names: set[str]) -> int:
    """Count the named packets for which a scorecard's run has no reply."""
    run = card.trial.run
    if not run:
        return 0
    return len(names.intersection(run.unanswered()))


def _wrongly_cleared(card: Scorecard) -> set[str]:
    """Return the packets that cleared although the key has another action."""
    actions = card.kit.actions
    if not actions:
        return set()
    packets = set()
    for line in card.outcomes:
        if line.action == actions.clear and line.expected_action not in (None, actions.clear):
            packets.add(line.packet)
    return packets


def since_previous(card: Scorecard) -> list[str]:
    """Return lines that say what was changed since the arm's previous run, and what moved."""
    trial = card.trial
    if not trial.run:
        return []
    usage_drift = drift(trial.packets, trial.run)
    if not usage_drift:
        return []
    previous = usage_drift.previous_run
    comparison = Comparison.since(replace(trial, run=previous, label=previous.id), card)
    if not comparison:
        return []
    return comparison.describe_movement()


def with_its_repeats(trial: Trial, names: Sequence[str], selection: Selection) -> list[Trial]:
    """Return trials of this trial's run and its repeats, oldest first.

    A run is left out if it lacks a reply to any named packet. A repeat is also left out if it
    shares a reply with this trial's run.
    """
    if not trial.run:
        return []
    scope = trial.run.manifest.scope
    runs = [trial.run]
    for repeat in repeats_of(trial):
        asked_the_same = all(repeat.manifest.scope.get(name) == scope[name] for name in names)
        if asked_the_same and not share_replies(repeat, trial.run):
            runs.append(repeat)
    runs.sort(key=lambda run: (run.manifest.created, run.id))

    trials = []
    for run in runs:
        if set(names).isdisjoint(run.unanswered()):
            trials.append(selection.of_run(trial.packets, run))
    return trials


def steadiness(cards: Sequence[Scorecard]) -> dict[str, list[Outcome]]:
    """Sort the lines of repeated runs by whether every run, some or none got them right."""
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
    """Grade the named arms or runs on the packets that all of them have tried."""
    keygate.require(packets)
    trials = [selection.named(packets, name) for name in names]
    _refuse_different_probes(trials)

    shared = list(packets.keys)
    for trial in trials:
        if trial.run:
            tried = trial.run.tried()
            shared = [name for name in shared if name in tried]
    if not shared:
        raise ReconError(f"{' and '.join(names)} share no packet of {packets}")

    cards = Scorecard.of(trials, shared)
    for card in cards:
        _refuse_stale_packets(card)
    return cards


def _refuse_different_probes(trials: Sequence[Trial]) -> None:
    probes = {}
    for trial in trials:
        probes[trial.label] = trial.probe.name if trial.probe else "no probe"
    if len(set(probes.values())) > 1:
        listed = "; ".join(f"{label} has {probe}" for label, probe in probes.items())
        raise ReconError(f"their packets differ: {listed}")


def _refuse_stale_packets(card: Scorecard) -> None:
    stale = by_packet(line for line in card.outcomes if line.status == STALE)
    if stale:
        listed = ", ".join(list(stale)[:10])
        raise ReconError(
            f"{card.trial.label} was bought on different packets: {listed} changed since"
        )
