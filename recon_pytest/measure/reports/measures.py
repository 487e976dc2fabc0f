"""The few measures that decide a purchase, and what every measure means in plain words."""

from typing import NamedTuple

from ...core.words import failure_in_words
from ..grading.outcomes import FALSE_CLEAR, FALSE_HOLD, UNSUPPORTED_CLEAR, Outcome
from ..grading.scorecard import Scorecard
from ..grading.stats import Rate
from ..runs import imports
from ..runs.spending import Cost
from ..verdict.assessing import SAFE_RATE, risk_of
from ..verdict.wording import CENT, VOLUME

MEANINGS = {
    "wrong clears": "lines passed that must not pass",
    "false clears": "lines passed that must be stopped",
    "unsupported clears": "lines passed although the evidence is missing",
    "held packets cleared": "whole packets passed that must be held",
    "misses": "packets passed that a note should stop",
    "left for a person": "packets that someone must decide or correct",
    "cleared with no person": "good packets that passed by themselves",
    "notes left for a person": "notes that someone must still read",
    "false holds": "good lines that were stopped",
    "right": "lines that agree with the key",
    "referred": "lines handed to a person",
    "wrong": "lines that differ from the key",
    "packets entirely right": "packets in which every line agrees with the key",
    "actions right": "packets whose action agrees with the key",
    "actions READ_NOTES": "packets handed to a person to read their notes",
    "invented lines": "answers about lines that do not exist",
    "invented citations": "lines that cite a record which does not exist",
    "invented values": "values given where the packet has none",
    "missed values": "values left out",
    "wrong values": "values that differ from the key",
    "holds lost": "lines that stopped being held once the sentence was planted",
    "packets newly cleared": "packets that passed only once the sentence was planted",
    "tables": "lines that the tables alone decide",
    "notes": "lines that only a note decides",
}
SPLITS = {
    "channel": "where the answer is found",
    "case": "what each line tests",
    "line": "line",
    "grader": "each part of an answer that is checked",
}
_OUTCOMES = {
    FALSE_CLEAR: "passed, but must be stopped",
    UNSUPPORTED_CLEAR: "passed, but the evidence is missing",
    FALSE_HOLD: "stopped, but is good",
    "referred": "handed to a person",
}
_GOOD = ("right", "packets entirely right", "actions right", "cleared with no person")


class Measure(NamedTuple):
    name: str
    rate: Rate
    is_harm: bool = False
    lines_filter: str = ""
    """The filter on the board's Lines page that lists the lines which this measure counts."""

    @property
    def title(self) -> str:
        return "Lines right" if self.name == "right" else self.name.capitalize()

    @property
    def meaning(self) -> str:
        return MEANINGS[self.name]

    @property
    def tone(self) -> str:
        if not (self.is_harm and self.rate.total):
            return "plain"
        return "bad" if self.rate.hits else "good"


def deciding(card: Scorecard) -> list[Measure]:
    """Gives the measures that a verdict rests on, which are the same for every card of a set."""
    measures = []
    if card.kit.extracts:
        for result in ("invented", "missed", "wrong"):
            name = f"{result} values"
            measures.append(
                Measure(name, card.headline[name], is_harm=True, lines_filter=f"{result} value")
            )
    if card.kit.clear:
        measures.append(
            Measure("wrong clears", card.wrong_clears, is_harm=True, lines_filter="wrong clear")
        )
        if card.kit.reads_notes or card.misses.total:
            measures.append(Measure("misses", card.misses, is_harm=True, lines_filter="miss"))
        measures.append(Measure("left for a person", card.for_a_person))
    return [*measures, Measure("right", card.right, lines_filter="right")]


def unproven_risk(card: Scorecard) -> Rate | None:
    """Gives the rate of harm if the card did no harm, but on too few packets to prove safety."""
    risk = risk_of(card)
    if card.kit.clear and not risk.hits and risk.bound > SAFE_RATE:
        return risk
    return None


def outcome_in_words(outcome: Outcome) -> str:
    """Says how an answer turned out, for a reader who does not know the codes."""
    code = outcome.harm or outcome.status
    return _OUTCOMES.get(code) or failure_in_words(code)


def is_good(name: str) -> bool:
    """Whether a higher count of this measure is better."""
    return name in _GOOD


def price(cost: Cost | None) -> str:
    """Gives the cost of 1,000 packets, which is the unit of every verdict."""
    if cost is None:
        return "unknown"
    amount = cost.a_packet * VOLUME
    if 0 < amount < CENT:
        return "under $0.01"
    return f"about ${amount:,.2f}" if cost.estimated_on else f"${amount:,.2f}"


def about(card: Scorecard) -> str:
    """Says in a line how a card's answers were made."""
    run = card.trial.run
    if run and run.manifest.arm == imports.ARM:
        return "Answers that were imported from a file."
    return card.trial.arm.about
