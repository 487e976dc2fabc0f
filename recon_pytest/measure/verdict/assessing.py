"""Works out what one whole run shows by itself. The run's cost plays no part in that."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ..grading import constants
from ..grading.comparison import by_document, errors_by_document, wrong_lines
from ..grading.gates import Gate
from ..grading.scorecard import Scorecard
from ..grading.stats import LEAST_EVIDENCE, Gain, Rate
from ..runs.spending import Cost
from .result import Worth

SAFE_RATE = 0.02
"""A run is shown to be safe only if the bound on its rate of harm is at most this."""
MOST_UNUSABLE = 0.05
"""The largest share of packets that may have no usable reply."""
MOST_WRONG = 0.5
"""The largest share of lines that may be neither right nor referred."""


class Baseline(NamedTuple):
    """A way to do the job with no model."""

    name: str
    burden: dict[str, int]
    """How much work the baseline leaves to a person in each document."""
    packets: int
    """How many packets the baseline leaves to a person.

    If the kit has `clear`, every copy of a document is counted. Otherwise a document counts once.
    """


class Finding(NamedTuple):
    """The verdict on one run."""

    worth: Worth
    reason: str = ""
    """What keeps the answer from being yes. It follows the run's name in a sentence."""


@dataclass(frozen=True, eq=False)
class Candidate:
    """A run, with all that a verdict knows of it."""

    name: str
    card: Scorecard
    cost: Cost | None
    date: str | None = None
    model: str | None = None
    flaw: str | None = None
    """Why the run is no evidence about the whole set today, if it is not."""
    repeats: frozenset[str] = frozenset()
    """The names of the other runs that have its settings."""

    def __str__(self) -> str:
        return f"{self.name} ({self.model})" if self.model else self.name

    @property
    def is_safe(self) -> bool:
        return is_safe(self.card)

    @property
    def harm(self) -> tuple[float, float]:
        """The shares of wrong clears and of misses, with copies counted once. Runs rank by it."""
        return self.card.wrong_clears.share_once, self.card.misses.share_once

    @property
    def risk(self) -> Rate:
        """The rate whose bound says whether the run is safe."""
        return risk_of(self.card)

    @cached_property
    def errors(self) -> dict[str, int]:
        return errors_by_document(self.card)

    @cached_property
    def burden(self) -> dict[str, int]:
        return burden_of(self.card)

    @cached_property
    def baselines(self) -> list[Baseline]:
        """Every baseline that the run must beat, with the hardest first."""
        card = self.card
        baselines = []
        for free in filter(is_safe, card.free_arms):
            name = f"the free {free.trial.label}"
            baselines.append(Baseline(name, burden_of(free), free.for_a_person.hits))
        baselines.append(_constant(card))
        return sorted(baselines, key=lambda baseline: sum(baseline.burden.values()))

    @property
    def hardest_baseline(self) -> Baseline:
        """The baseline that leaves the least work to a person."""
        return self.baselines[0]

    def beats(self, baseline: Baseline) -> bool:
        return sum(self.burden.values()) < sum(baseline.burden.values())

    def is_shown_to_beat(self, baseline: Baseline) -> bool:
        return self.beats(baseline) and Gain.of(baseline.burden, self.burden).is_significant


def risk_of(card: Scorecard) -> Rate:
    """Return the rate whose bound says whether a scorecard is safe.

    That is the miss rate if the set has packets that a note should stop, and otherwise the rate of
    wrong clears.
    """
    if card.misses.total:
        return card.misses
    return card.wrong_clears


def is_safe(card: Scorecard) -> bool:
    """Return whether a scorecard has no wrong clear and no miss."""
    return not (card.harmful or card.misses.hits)


def burden_of(card: Scorecard) -> dict[str, int]:
    """Return how much a person must put right in each document.

    In a job that clears packets, that is 1 if the packet needs a person, and otherwise 0. In any
    other job, it is the number of lines that are not right.
    """
    if card.kit.clear:
        return by_document(card, card.work)
    return errors_by_document(card)


def _constant(card: Scorecard) -> Baseline:
    """Return the baseline that gives the same answer to every packet."""
    if not card.kit.clear:
        burden = wrong_lines(card, card.constant.is_right)
        documents_with_errors = sum(errors > 0 for errors in burden.values())
        return Baseline(card.constant.name, burden, documents_with_errors)

    constant = constants.safest(card.kit, card.outcomes)
    if constant is None:  # No constant is safe, so a person decides every packet.
        name = "having no model"
        work = dict.fromkeys(card.by_packet, True)
    else:
        name = constant.name
        work = {}
        for packet, lines in card.by_packet.items():
            work[packet] = not all(map(constant.is_right, lines))
    return Baseline(name, by_document(card, work), sum(work.values()))


def assess(run: Candidate, gates: Sequence[Gate]) -> Finding:
    """Judge one run. `gates` hold the thresholds that the user has set for its set."""
    if run.card.kit.clear:
        return _of_decisions(run, gates)
    return _against_thresholds(run, gates)


def _of_decisions(run: Candidate, gates: Sequence[Gate]) -> Finding:
    """Judge a run of a job in which a wrong clear does harm."""
    card = run.card
    if not run.is_safe:
        return Finding(Worth.NO, "clears what it must not")
    if card.unusable.share_once > MOST_UNUSABLE:
        return Finding(Worth.NO, f"has no usable reply for {card.unusable.counting('packet')}")
    objection = _shortfall(run, gates) or _no_gain(run)
    if objection:
        return objection
    wrong = card.rate(card.scored, lambda line: line.status not in ("right", "referred"))
    if wrong.share_once > MOST_WRONG:
        return Finding(Worth.NO, "is wrong more often than it is right")

    if run.risk.bound > SAFE_RATE:
        needed = f"about {LEAST_EVIDENCE} different packets that must not clear"
        return Finding(Worth.TOO_FEW_PACKETS, f"clears nothing wrongly, but proof takes {needed}")
    return _unproven_gain(run) or Finding(Worth.YES)


def threshold_of(gates: Sequence[Gate]) -> float | None:
    """Return the share of all lines that must be right, if the user has set one."""
    shares = [gate.min_right for gate in gates if gate.min_right and not gate.field]
    return max(shares, default=None)


def _against_thresholds(run: Candidate, gates: Sequence[Gate]) -> Finding:
    """Judge a run of a job that has no `clear`, by the accuracy that the user asks for."""
    shortfall = _shortfall(run, gates)
    if shortfall:
        return shortfall
    threshold = threshold_of(gates)
    if threshold is None:
        return Finding(Worth.NO_THRESHOLD)
    no_gain = _no_gain(run)
    if no_gain:
        return no_gain

    lowest_accuracy = 1 - run.card.errors.bound
    accuracy_to_show = threshold
    if threshold == 1:
        # No number of packets can show that a rate is exactly 100%, so a little less will do.
        accuracy_to_show = 1 - SAFE_RATE
    if lowest_accuracy < accuracy_to_show:
        reason = (
            f"meets your threshold of {threshold:.1%} here, "
            f"but may be as low as {lowest_accuracy:.1%}"
        )
        return Finding(Worth.TOO_FEW_PACKETS, reason)
    return _unproven_gain(run) or Finding(Worth.YES)


def _shortfall(run: Candidate, gates: Sequence[Gate]) -> Finding | None:
    for gate in gates:
        shortfall = next(gate.shortfalls(run.card), None)
        if shortfall:
            return Finding(Worth.NO, f"falls short of your threshold, with {shortfall}")
    return None


def _no_gain(run: Candidate) -> Finding | None:
    """Return a finding against a run that does no better than having no model."""
    if constants.ignores_its_packets(run.card.kit, run.card.outcomes):
        return Finding(Worth.NO, "gives the same answer whatever a packet says")
    for baseline in run.baselines:
        if not run.beats(baseline):
            return Finding(Worth.NO, f"spares a person no more work than {baseline.name}")
    return None


def _unproven_gain(run: Candidate) -> Finding | None:
    """Return a finding for a run whose lead over a baseline could be chance."""
    for baseline in run.baselines:
        if not run.is_shown_to_beat(baseline):
            reason = f"beats {baseline.name} by no more than chance could"
            return Finding(Worth.TOO_FEW_PACKETS, reason)
    return None
