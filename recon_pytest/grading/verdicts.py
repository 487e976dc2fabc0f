"""What a set's scorecards come to, in a few sentences."""

from collections.abc import Sequence

from ..core.text import counted
from .comparison import Comparison
from .scorecard import Scorecard
from .spending import dollars


def _risk(card: Scorecard) -> tuple[float, float, float]:
    """The safest is lowest. Among equals, the one that gets most right."""
    return card.wrong_clears.share or 0, card.misses.share or 0, -(card.right.share or 0)


def safest(cards: Sequence[Scorecard]) -> str:
    """A partial, failed or probed run is no rival to one that covers the set."""
    clean = [card for card in cards if not card.trial.probe and card.asked]
    rivals = [card for card in clean if not (card.partial or card.unusable.hits)] or clean
    if not rivals:
        return "No arm has answered these packets as they are."
    card = min(rivals, key=_risk)
    title = "The safest arm is" if rivals[1:] else "The arm shown is"
    part = f", on {len(card.asked)} of {card.set_lines} lines" if card.partial else ""
    return (
        f"{title} {card.trial.label}{part}: {card.wrong_clears} false or unsupported clears, and "
        f"{card.right} lines right."
    )


def _more(change: int, what: str) -> str:
    return f"{abs(change) or 'no'} {'fewer' if change < 0 else 'more'} {what}"


def what_it_adds(card: Scorecard) -> str | None:
    """A run against the safest free arm, on the same lines."""
    if card.trial.probe or not (card.asked and card.free_arms):
        return None
    if len(card.asked) < len(card.outcomes):
        return what_it_adds(Scorecard(card.trial, card.asked))
    free = min(card.free_arms, key=_risk)
    changes = [
        _more(Comparison(free, card).extra_lines, "lines right"),
        _more(card.harmful - free.harmful, "false or unsupported clears"),
    ]
    if card.cleared_alone.total:
        more = card.cleared_alone.hits - free.cleared_alone.hits
        changes.append(_more(more, "packets cleared with no person"))
    cost = card.cost_a_packet
    price = "an unknown cost" if cost is None else f"{dollars(cost)} a packet"
    lines = counted(len(card.outcomes), "line")
    return (
        f"Against {free.trial.label} on the same {lines}, {card.trial.label} has "
        f"{', '.join(changes)}, at {price}."
    )


def verdict(cards: Sequence[Scorecard]) -> list[str]:
    """For the cards of one set."""
    additions = list(filter(None, map(what_it_adds, cards)))
    has_runs = any(card.trial.run for card in cards)
    return [safest(cards), *(additions if has_runs else ["No model's run is among these."])]
