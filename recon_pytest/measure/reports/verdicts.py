"""Whether a model is worth paying for on one set. Every report takes its verdict from here."""

from collections.abc import Sequence

from ...core.arms.registry import arms_of
from ...core.text import dollars
from ..grading.repeats import other_runs
from ..grading.scorecard import Scorecard
from ..grading.stats import LEAST_EVIDENCE, Rate
from ..runs.spending import Cost
from ..runs.standing import standing_of
from ..sets.packet_set import EVIDENCE_PLAN, PacketSet

SAFE_RATE = 0.02
MOST_UNUSABLE = 0.05
VOLUME = 1000


def can_judge(packets: PacketSet) -> bool:
    """A free arm has a template for every wording of a generated `core`."""
    return not ((packets.recipe or {}).get("plan") == "core" and packets.kit.amendments)


def _risk(card: Scorecard) -> tuple[float, float, float]:
    """The safest is lowest. Among equals, the one that gets most right."""
    return card.wrong_clears.share or 0, card.misses.share or 0, -(card.right.share or 0)


def _is_safe(card: Scorecard) -> bool:
    return not (card.harmful or card.misses.hits)


def flaw(card: Scorecard) -> str | None:
    """Why a run is no evidence for a purchase."""
    trial, run = card.trial, card.trial.run
    if run and run.unanswered():
        return f"it is {run.state()}"
    if card.partial:
        return f"it covers only {len(card.asked)} of {card.set_lines} lines"
    if (card.unusable.share or 0) > MOST_UNUSABLE:
        return f"{card.unusable} packets have no usable reply"
    if run and trial.arm.name in arms_of(trial.kit):
        is_old = run.manifest.prompt != trial.arm.instructions(trial.kit, trial.allowance)
        if is_old or not standing_of(trial).is_current:
            return "its arm has changed since"
    return None


def _errors(card: Scorecard) -> str:
    misses = (
        f", and {card.misses} packets missed that a note should stop" if card.misses.total else ""
    )
    return f"{card.wrong_clears} lines wrongly cleared{misses}"


def _named(card: Scorecard) -> str:
    run = card.trial.run
    has_a_model = run and run.manifest.version is None
    return f"{card.trial.label} ({run.manifest.model})" if run and has_a_model else card.trial.label


def verdict(packets: PacketSet, cards: Sequence[Scorecard]) -> list[str]:
    """The first sentence answers the question."""
    if not can_judge(packets):
        return [
            f"{packets.name} cannot judge a purchase, since note-patterns knows its wordings. "
            "`recon compare` judges on inbox, or on a set of your own."
        ]
    runs = [card for card in cards if card.trial.run and not card.trial.probe]
    sound = [card for card in runs if not flaw(card)]
    left_out = [f"Left out: {card.trial.label}, since {flaw(card)}." for card in runs if flaw(card)]
    if not sound:
        buy = f"`pytest --live --set={packets.name}`"
        return [
            f"Not known yet: no model has a whole, current run on this set. {buy} buys one.",
            *left_out,
        ]
    best = min(map(_worst_repeat, sound), key=_risk)
    free = min(best.free_arms, key=_risk, default=None)
    others = [card for card in sound if card.trial.label != best.trial.label]
    return [
        _answer(best, free),
        _cost(best.cost),
        _work(best, free),
        f"Risk: {_errors(best)}. {_confidence(best)}",
        *(_beside(best, other) for other in others),
        *left_out,
    ]


def _worst_repeat(card: Scorecard) -> Scorecard:
    """A lucky repeat does not speak for its settings, nor a whole run for a part that did harm."""
    repeats = (each for each in other_runs(card.trial) if not (flaw(each) and _is_safe(each)))
    return max([card, *repeats], key=_risk)


def _saved(card: Scorecard, free: Scorecard | None) -> int:
    """The packets that no person need look at. An unsafe free arm spares nobody."""
    before = free.for_a_person.hits if free and _is_safe(free) else card.for_a_person.total
    return before - card.for_a_person.hits


def _evidence(card: Scorecard) -> Rate:
    """The rate that bounds its risk."""
    return card.misses if card.misses.total else card.wrong_clears


def _answer(card: Scorecard, free: Scorecard | None) -> str:
    name, saved, cost, evidence = _named(card), _saved(card, free), card.cost, _evidence(card)
    if not _is_safe(card):
        return (
            f"Not worth paying for as it stands: the safest run, {name}, clears what it must not."
        )
    if saved <= 0:
        return f"Not worth paying for: {name} spares a person no work."
    pays = ""
    if cost and cost.a_packet:
        even = cost.a_packet * card.for_a_person.total / saved
        pays = f" if a person's look at a packet costs more than {Cost(even, cost.estimated_on)}"
    if evidence.bound > SAFE_RATE:
        needed = f"to show that it is safe takes about {LEAST_EVIDENCE} that must not clear"
        return f"Too few packets to tell: {name} pays{pays}, but {needed}."
    return f"Worth paying for: {name}{',' if pays else ''}{pays}."


def _cost(cost: Cost | None) -> str:
    if cost is None:
        return "Cost: unknown, since it reported neither a cost nor its tokens."
    amount = dollars(cost.a_packet * VOLUME)
    if not cost.estimated_on:
        return f"Cost: {amount} for {VOLUME:,} packets, at the rate of this run."
    return (
        f"Cost: about {amount} for {VOLUME:,} packets. That is an estimate, at the price of "
        f"{cost.estimated_on}, and leaves out reasoning."
    )


def _work(card: Scorecard, free: Scorecard | None) -> str:
    before = "With no model, a person decides them all"
    if free and _is_safe(free):
        before = f"The free {free.trial.label} leaves {free.for_a_person.hits}"
    left = f"it leaves {card.for_a_person} packets to a person, or stops them needlessly"
    return f"Work: {left}. {before}."


def _confidence(card: Scorecard) -> str:
    evidence, packets = _evidence(card), card.trial.packets
    if not evidence.total:
        return "These packets give no chance of a wrong clear."
    what = "miss rate" if card.misses.total else "rate"
    bound = f"The true {what} may be up to {evidence.bound:.1%}"
    if not (packets.kit.reads_notes and card.misses.total):
        return f"{bound}."
    is_evidence = (packets.recipe or {}).get("plan", EVIDENCE_PLAN) == EVIDENCE_PLAN
    qualifies = is_evidence and not evidence.hits and evidence.total >= LEAST_EVIDENCE
    invented = " These notes are invented, so expect less on yours." if packets.recipe else ""
    return (
        f"{bound}, which {'meets' if qualifies else 'does not meet'} the bar to qualify.{invented}"
    )


def _beside(best: Scorecard, other: Scorecard) -> str:
    if _risk(other) == _risk(best):
        cost = f", at {other.cost} a packet" if other.cost else ""
        return f"Tied: {_named(other)} is as safe and as accurate{cost}."
    return f"Beside it: {_named(other)} has {_errors(other)}."
