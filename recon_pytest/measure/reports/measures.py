"""The few measures that decide a purchase, and what every measure means in plain words."""

from typing import NamedTuple

from ...core.kit import Kit
from ...core.words import failure_in_words
from ..grading.outcomes import FALSE_CLEAR, FALSE_HOLD, UNSUPPORTED_CLEAR, Outcome
from ..grading.scorecard import Scorecard
from ..grading.stats import Rate
from ..runs import imports
from ..runs.spending import Cost
from ..verdict.assessing import SAFE_RATE, risk_of
from ..verdict.wording import CENT, VOLUME, bound_of, has_a_stand_in_price, share_right

MEANINGS = {
    "wrong clears": "lines passed that must not pass",
    "false clears": "lines passed that must be stopped",
    "unsupported clears": "lines passed despite missing evidence or a worrying note",
    "held packets cleared": "whole packets passed that must be held",
    "misses": "packets passed that a note should stop",
    "left for a person": "packets that someone must decide or correct",
    "cleared with no person": "good packets that passed by themselves",
    "notes left for a person": "notes that someone must still read",
    "false holds": "good lines that were stopped",
    "right": "lines that agree with the key",
    "referred": "lines left undecided, although the key decides them",
    "wrong": "lines that were decided, but differ from the key",
    "packets entirely right": "packets with every line right, even if they go to a person",
    "actions right": "packets given the key's action, so not good ones sent to a person",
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
_TITLES = {
    "right": "lines right",
    "referred": "lines referred",
    "wrong": "lines wrong",
    "actions READ_NOTES": "packets left to read",
}
"""What a page calls each measure whose name in files would puzzle a newcomer."""
_GRADED_PARTS = {
    "ground": "reason given",
    "rule": "rule cited",
    "records": "records cited",
    "nothing_invented": "citing only real records",
    "insufficient_named": "saying what evidence is missing",
}
"""The part of an answer that each of the shared graders checks."""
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
_HARMS = (
    "false clears",
    "unsupported clears",
    "held packets cleared",
    "misses",
    "invented values",
    "missed values",
    "wrong values",
)
"""The measures that are shown with the bound that gates and verdicts use, and not an interval."""
_GOOD = ("right", "packets entirely right", "actions right", "cleared with no person")


class Measure(NamedTuple):
    name: str
    rate: Rate
    is_harm: bool = False
    lines_filter: str = ""
    """The filter on the board's Lines page that lists the lines which this measure counts."""
    shows_bound: bool = False
    """Whether its tile says how high the true rate may be."""

    @property
    def title(self) -> str:
        return title_of(self.name).capitalize()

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
            rate = card.headline[name]
            measures.append(
                Measure(name, rate, is_harm=True, lines_filter=f"{result} value", shows_bound=True)
            )
    if card.kit.clear:
        harms = [("wrong clears", card.wrong_clears, "wrong clear")]
        if card.kit.reads_notes or card.misses.total:
            harms.append(("misses", card.misses, "miss"))
        for name, rate, lines_filter in harms:
            # The verdict rests on one bound. A second bound beside it would be mistaken for it.
            is_the_risk = rate is risk_of(card)
            measures.append(
                Measure(
                    name, rate, is_harm=True, lines_filter=lines_filter, shows_bound=is_the_risk
                )
            )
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


def title_of(name: str) -> str:
    """Gives what a page calls a measure."""
    return _TITLES.get(name, name)


def meaning_of(name: str) -> str:
    """Says what a measure counts, or gives nothing if its name says all that there is to say."""
    meaning = MEANINGS.get(name) or failure_in_words(name)
    return "" if meaning == name else meaning


def graded_part(kit: Kit, grader: str) -> str:
    """Says which part of an answer a grader checks, in the kit's own words if it has any."""
    return kit.words.labels.get(grader) or _GRADED_PARTS.get(grader, grader.replace("_", " "))


def share(card: Scorecard, name: str, rate: Rate) -> str:
    """Gives one of a card's measures as a percentage, with its uncertainty in brackets."""
    if name == "right":
        return share_right(card)
    if name in _HARMS and rate.total:
        return f"{rate.share:.1%} (up to {bound_of(rate)})"
    return rate.percent()


def likely_range(card: Scorecard, name: str, rate: Rate) -> tuple[float, float] | None:
    """Gives the range that `share` writes in brackets, for a bar to draw."""
    if name == "right" and not card.kit.clear:
        return 1 - card.errors.bound, 1
    if name in _HARMS:
        return 0, rate.bound
    return rate.interval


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


def basis_of_price(card: Scorecard) -> str:
    """Says in a few words where a card's cost comes from."""
    if not card.trial.run:
        return "no model is asked"
    if not card.cost:
        return "the run reported no cost"
    if has_a_stand_in_price(card):
        return f"not measured. It has no known price, so this uses that of {card.cost.estimated_on}"
    if card.cost.estimated_on:
        return "not measured, but estimated from this model's listed price"
    return "at the rate of this run"


def about(card: Scorecard) -> str:
    """Says in a line how a card's answers were made."""
    run = card.trial.run
    if run and run.manifest.arm == imports.ARM:
        return "Answers that were imported from a file."
    return card.trial.arm.about
