"""The sentences of a verdict. All money in them is in dollars for 1,000 packets."""

from collections.abc import Sequence
from decimal import Decimal

from ...buy.prices import Price
from ...core.arms.registry import arms_of
from ...core.errors import ReconError
from ...core.shapes import INVENTED, MISSED, WRONG
from ...core.text import counted
from ..grading.gates import Gate
from ..grading.scorecard import Scorecard
from ..grading.stats import LEAST_EVIDENCE, Rate
from ..runs.spending import Cost
from ..sets.packet_set import EVIDENCE_PLAN, PacketSet
from ..workspace import Workspace
from .assessing import Candidate, Finding, threshold_of
from .judging_sets import plan_of
from .result import Worth

VOLUME = 1000
CENT = Decimal("0.01")


def cannot_judge(packets: PacketSet) -> str:
    return (
        f"{packets.name} cannot judge a purchase, since note-patterns knows its wordings. "
        "`recon compare` judges on inbox, or on a set of your own."
    )


def no_run(packets: PacketSet) -> str:
    buy = f"`pytest --live --set={packets.name}`"
    sentence = f"Not known yet: no model has a whole, current run on this set. {buy} buys one."
    functions = [arm.name for arm in arms_of(packets.kit).values() if arm.function]
    if functions:
        sentence += f" Add `--arm={functions[0]}` to store a run of your own function."
    return sentence


def faulty(error: ReconError) -> tuple[str, str]:
    return "Not known, since a file that the verdict needs has a fault.", f"The fault: {error}"


def overrides_caveat(workspace: Workspace) -> str | None:
    names = workspace.overridden_graders
    if not names:
        return None
    return (
        f"Only pytest applies your {', '.join(names)}. These numbers use each kit's own graders, "
        "so pytest's count of right lines may differ."
    )


def _money(cost: Cost) -> str:
    amount = cost.a_packet * VOLUME
    if 0 < amount < CENT:
        shown = "under $0.01"
    elif cost.estimated_on and amount >= CENT:
        shown = f"about ${amount:,.2f}"
    else:
        shown = f"${amount:,.2f}"
    return f"{shown} for {VOLUME:,} packets"


def bound_of(rate: Rate) -> str:
    """Return the most that a true rate may be, as every report writes it."""
    return f"{max(rate.bound, 0.001):.1%}"  # No number of packets can show 0.0%.


def share_right(card: Scorecard) -> str:
    """Return the share of lines that are right, with its uncertainty in brackets.

    A job with no `clear` is judged on the lower bound of this share, so that bound is shown.
    """
    if card.kit.clear or not card.right.total:
        return card.right.percent()
    return f"{card.right.share:.1%} (at least {1 - card.errors.bound:.1%})"


def has_a_stand_in_price(card: Scorecard) -> bool:
    """Return whether a run's cost is estimated at the price of a model that it does not name."""
    run = card.trial.run
    if not (run and card.cost and card.cost.estimated_on):
        return False
    return card.cost.estimated_on != run.manifest.model


def unidentified_model(card: Scorecard) -> str | None:
    """Return a warning if a run does not show which model on sale gave its replies."""
    run = card.trial.run
    if not (run and run.manifest.imported_from and has_a_stand_in_price(card)):
        return None
    if Price(run.manifest.model).known:
        return None
    return (
        f"Model: the run calls it {run.manifest.model}, a name with no listed price. "
        "Test the exact model that you would buy."
    )


def _right(card: Scorecard) -> str:
    noun = "field" if card.kit.extracts else "line"
    return f"{card.right.counting(noun)} right"


def about_the_chosen(run: Candidate, finding: Finding, gates: Sequence[Gate]) -> list[str]:
    """Return the sentences about the run that a verdict rests on, with the answer first."""
    card = run.card
    sentences = [_answer(run, finding, gates), _accuracy(card), _cost(run)]
    warning = unidentified_model(card)
    if warning:
        sentences.append(warning)
    if card.kit.extracts:
        invented = card.values(INVENTED).hits
        missed = card.values(MISSED).hits
        wrong = card.values(WRONG).hits
        sentences.append(f"Values: {invented} invented, {missed} missed and {wrong} wrong.")
    if card.kit.clear:
        sentences += [_work(run), f"Risk: {_harm(card)}. {_confidence(run)}"]
    documents = len(set(card.documents.values()))
    if documents < len(card.by_packet):
        different = counted(documents, "different document")
        sentences.append(
            f"Copies: the {len(card.by_packet)} packets hold {different}, "
            "and a copy adds no evidence."
        )
    if finding.worth is Worth.NO_THRESHOLD:
        sentences.append("For a yes or a no, set `min_right` in a gate for this kit.")
    return sentences


def _answer(run: Candidate, finding: Finding, gates: Sequence[Gate]) -> str:
    if finding.worth is Worth.NO:
        return f"Not worth paying for as it stands: {run} {finding.reason}."
    if finding.worth is Worth.TOO_FEW_PACKETS:
        return f"Too few packets to tell: {run} {finding.reason}."
    if finding.worth is Worth.NO_THRESHOLD:
        return f"Best run: {run}, {_margin(run)}."
    if not run.card.kit.clear:
        return f"Worth paying for: {run} meets your threshold of {threshold_of(gates):.1%} right."
    if not (run.cost and run.cost.a_packet):
        return f"Worth paying for: {run}."

    # The model is paid for every document, but spares a person only some of them. Its whole cost,
    # divided by the number of documents spared, is the price at which a person would be as cheap.
    documents = len(run.burden)
    whole_cost = run.cost.a_packet * documents
    break_even = run.cost._replace(a_packet=whole_cost / _work_spared(run))
    return (
        f"Worth paying for: {run}, at {_money(run.cost)}, "
        f"if a person's checking costs more than {_money(break_even)}."
    )


def _work_spared(run: Candidate) -> int:
    """Return how much less work a run leaves to a person than its hardest baseline does."""
    return sum(run.hardest_baseline.burden.values()) - sum(run.burden.values())


def _margin(run: Candidate) -> str:
    """Say how far a run is ahead of its hardest baseline."""
    baseline = run.hardest_baseline
    if not run.beats(baseline):
        return f"which is no better than {baseline.name}"

    lines_by_document = {}
    for packet, lines in run.card.by_packet.items():
        lines_by_document[run.card.documents[packet]] = len(lines)
    points = 100 * _work_spared(run) / sum(lines_by_document.values())
    margin = f"{points:.1f} points above {baseline.name}"
    if not run.is_shown_to_beat(baseline):
        margin += ", which chance could explain"
    return margin


def _accuracy(card: Scorecard) -> str:
    accuracy = f"{_right(card)}, {share_right(card)}"
    if card.classes:
        accuracy += f", with a macro F1 of {card.classes.macro_f1:.3f}"
    constant = as_a_sentence(card.constant.name)
    return f"Accuracy: {accuracy}. {constant} gets {card.constant_right.hits}."


def as_a_sentence(words: str) -> str:
    return words[0].upper() + words[1:]


def _cost(run: Candidate) -> str:
    cost = run.cost
    if cost is None:
        return "Cost: unknown, since it reported neither a cost nor its tokens."
    if not cost.estimated_on:
        return f"Cost: {_money(cost)}, at the rate of this run."
    price = f"the price of {cost.estimated_on}"
    if has_a_stand_in_price(run.card):
        price = f"the price of a stand-in model, {cost.estimated_on}"
    return (
        f"Cost: not measured. The estimate is {_money(cost)}, at {price}. "
        "A model that charges for thinking would cost more."
    )


def _work(run: Candidate) -> str:
    baseline = run.hardest_baseline
    left = run.card.for_a_person.counting("packet")
    work = f"Work: it leaves {left} for a person to decide or correct"
    good_packets = _good_packets_left(run.card)
    if good_packets:
        work += f", including {good_packets} that could have passed"
    return f"{work}. {as_a_sentence(baseline.name)} leaves {baseline.packets}."


def _good_packets_left(card: Scorecard) -> int:
    """Count the packets that the key clears, and that a run still leaves to a person."""
    actions = card.kit.actions
    if not actions:
        return 0
    left = [name for name, is_work in card.work.items() if is_work]
    return sum(card.by_packet[name][0].expected_action == actions.clear for name in left)


def _harm(card: Scorecard) -> str:
    harm = f"{card.wrong_clears.counting('line')} wrongly cleared"
    if card.misses.total:
        harm += f", and {card.misses.counting('packet')} missed that a note should stop"
    return harm


def _confidence(run: Candidate) -> str:
    card = run.card
    packets = card.trial.packets
    if not run.risk.total:
        return "These packets give no chance of a wrong clear."
    most = bound_of(run.risk)
    if not card.misses.total:
        return f"The true rate may be up to {most}."

    bound = f"The true miss rate may be up to {most}"
    if not card.kit.reads_notes:
        return f"{bound}."
    is_evidence = plan_of(packets) in (None, EVIDENCE_PLAN)
    qualifies = is_evidence and not run.risk.hits and run.risk.packets >= LEAST_EVIDENCE
    meets = "meets" if qualifies else "does not meet"
    sentence = f"{bound}, which {meets} the threshold to qualify."
    if packets.recipe:
        sentence += " These notes are invented, so a model may do worse on your own."
    return sentence


def _at_its_cost(run: Candidate) -> str:
    if run.cost is None:
        return "at an unknown cost"
    if has_a_stand_in_price(run.card):
        return f"at {_money(run.cost)} if it had the price of {run.cost.estimated_on}"
    return f"at {_money(run.cost)}"


def tied(run: Candidate) -> str:
    score = f"{_right(run.card)}, {_at_its_cost(run)}"
    return f"Tied: {run} has {score}. These packets cannot tell the two apart."


def beside(run: Candidate, worst_repeat: Candidate, finding: Finding) -> str:
    """Describe a run that was neither chosen nor tied with the best."""
    score = _right(run.card)
    if run.card.kit.clear:
        score += f" and {_harm(run.card)}"
    sentence = f"Also tested: {run} has {score}, {_at_its_cost(run)}."
    if worst_repeat is not run:
        sentence += f" Its repeat {worst_repeat.name} counts in its place."
    if finding.worth is Worth.NO:
        sentence += f" It is not worth paying for: it {finding.reason}."
    return sentence


def left_out(run: Candidate) -> str:
    return f"Left out: {run.name}, since {run.flaw}."
