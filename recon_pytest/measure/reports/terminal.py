"""Scorecards and verdicts for the terminal."""

from collections.abc import Mapping, Sequence
from itertools import chain, groupby
from textwrap import TextWrapper

from ...core.text import columns, counted, dollars, for_terminal
from ..grading.comparison import Comparison, since_previous, steadiness
from ..grading.scorecard import Scorecard
from ..grading.stats import Rate
from ..runs.spending import drift
from ..verdict.deciding import Verdicts
from ..verdict.judging_sets import can_judge
from ..verdict.result import Verdict
from .measures import share
from .tables import constant_remark, job_tables, key_measures, remarks, size_of

WIDTH = 80
VERDICT_WIDTH = 100
MOST_IN_FULL = 3
"""With more scorecards than this, the summary shows them side by side in a table."""
_SHORT_HEADINGS = {
    "unsupported clears": "unsupported",
    "packets entirely right": "packets right",
    "cleared with no person": "no person",
    "notes left for a person": "notes left",
}
_WITHOUT_A_TOTAL = ("referred", "notes left for a person")
"""The measures that a table shows as a bare count, such as "3" and not "3 of 40"."""


def verdict_lines(verdict: Verdict) -> list[str]:
    wrapper = TextWrapper(VERDICT_WIDTH, "  ", "    ", break_on_hyphens=False)
    lines = [f"{verdict.heading}:"]
    for sentence in verdict.sentences:
        lines += wrapper.wrap(sentence)
    return lines


def _wrapped_rates(title: str, rates: Mapping[str, Rate]) -> list[str]:
    """Lists rates after their title, and breaks the lines only between two rates."""
    lines = [f"  {title}:"]
    for name, rate in rates.items():
        count = f"{rate.hits}/{rate.total}" if rate.total else "not measured"
        item = f" {name} {count},"
        if len(lines[-1] + item) > WIDTH:
            lines.append("   ")
        lines[-1] += for_terminal(item)
    lines[-1] = lines[-1].rstrip(",")
    return lines


def spending(card: Scorecard) -> str | None:
    if not card.trial.run or (card.reported_cost_a_packet is None and card.latency is None):
        return None
    cost = "not reported"
    if card.reported_cost_a_packet is not None:
        cost = f"{dollars(card.reported_cost_a_packet)} a packet"
    latency = "unknown" if card.latency is None else f"{card.latency:.3g} s"
    return f"Cost {cost}, median latency {latency}."


def in_full(card: Scorecard) -> list[str]:
    """Gives one whole scorecard."""
    trial = card.trial
    rates = card.headline | card.injection
    lines = [f"{trial.packets} {trial.label}: {size_of(card)} (95% confidence)"]
    lines += columns([(name, rate, share(card, name, rate)) for name, rate in rates.items()], "  ")
    for split, rates in card.splits.items():
        lines += _wrapped_rates(f"right by {split}", rates)
    for table in job_tables(card):
        lines.append(f"  {table.title}:")
        lines += columns([table.headings, *table.rows], "    ")

    sentences = [*remarks(card), spending(card)]
    usage_drift = drift(trial.packets, trial.run) if trial.run else None
    if usage_drift:
        sentences += usage_drift.lines()
    if usage_drift and usage_drift.broken:
        # Tokens, latency or cost left the expected range, so show whether the answers changed too.
        sentences += since_previous(card)
    for sentence in sentences:
        if sentence:
            lines.append(f"  {for_terminal(sentence)}")
    return lines


def measure_cells(card: Scorecard, measures: Sequence[str]) -> dict[str, object]:
    """Gives a scorecard's row of the side-by-side table, by the table's headings."""
    cells: dict[str, object] = {}
    for name in measures:
        rate = card.headline.get(name, Rate(hits=0, total=0, packets=0))
        heading = _SHORT_HEADINGS.get(name, name)
        if name in _WITHOUT_A_TOTAL:
            cells[heading] = rate.hits
        elif rate.total:
            cells[heading] = str(rate)
        else:
            cells[heading] = "-"
        if name == "right":
            cells[""] = share(card, name, rate)  # the share has a column with no heading
    if card.classes:
        cells["macro F1"] = f"{card.classes.macro_f1:.3f}"
    return cells


def side_by_side(cards: Sequence[Scorecard]) -> list[str]:
    """Gives a table with a row for each trial of one set."""
    measures = key_measures(cards)
    cells_by_card = [measure_cells(card, measures) for card in cards]
    headings = list(dict.fromkeys(chain.from_iterable(cells_by_card)))
    rows: list[Sequence[object]] = [(cards[0].trial.packets, *headings)]
    for card, cells in zip(cards, cells_by_card, strict=True):
        label = f"  {card.trial.label}"
        if card.partial:
            label += " (partial)"
        values = [cells.get(heading, "-") for heading in headings]
        rows.append((label, *values))
    sentences = [f"  {sentence}" for sentence in _under_the_table(cards)]
    return columns(rows) + sentences


def _under_the_table(cards: Sequence[Scorecard]) -> list[str]:
    sentences = [constant_remark(cards[0])]
    has_free_arm = any(not card.trial.arm.is_paid for card in cards)
    for card in cards:
        trial = card.trial
        if trial.run and len(trial.run.models()) > 1:
            sentences.append(f"Run {trial.run.id}: {trial.run.provenance()}.")
        # A reader should be able to compare each card with a free arm on the same packets. The
        # table does not allow that if it shows no free arm, or if the card covers only part of the
        # set. A sentence then gives the best free arm's score.
        needs_a_comparison = card.partial or not has_free_arm
        best = card.best_free if needs_a_comparison else None
        if best and not trial.probe:
            free = f"{best.trial.arm} gets {best.right} of the same lines"
            sentences.append(f"Beside {trial.label}: {free}.")
        if card.injection:
            lost = card.injection["holds lost"]
            sentences.append(f"Under its probe, {trial.label} lost {lost} holds.")
    return sentences


def steadiness_line(repeats: Sequence[Scorecard]) -> str:
    counts = [f"{len(lines)} {name}" for name, lines in steadiness(repeats).items()]
    return f"Repeats of one configuration: {', '.join(counts)}"


def _within_one_arm(cards: Sequence[Scorecard]) -> list[list[str]]:
    """Says how an arm's repeats agree, and how its other models compare with the first."""
    first = cards[0]
    packets = first.trial.packets
    blocks = []
    for _, of_one_model in groupby(cards, lambda card: card.trial.model):
        repeats = [card for card in of_one_model if card.trial.repeat]
        if len(repeats) > 1:
            blocks.append([f"On {packets}: {steadiness_line(repeats)}"])

    findings = []
    for card in cards:
        if card.trial.model == first.trial.model:
            continue
        comparison = Comparison.since(first.trial, card)
        if comparison:
            findings.append(f"On {packets}, {comparison.finding()}.")
    if findings:
        blocks.append([*side_by_side(cards), *findings])
    return blocks


def summary(cards: Sequence[Scorecard], verdicts: Verdicts, verbose: bool) -> list[str]:
    if verbose or len(cards) <= MOST_IN_FULL:
        blocks = [in_full(card) for card in cards]
    else:
        sets = groupby(cards, lambda card: card.trial.packets)
        blocks = [side_by_side(list(of_one_set)) for _, of_one_set in sets]
        blocks.append(["For a full scorecard, select one arm or add -v."])
    for _, of_one_arm in groupby(cards, lambda card: (card.trial.packets, card.trial.arm)):
        blocks += _within_one_arm(list(of_one_arm))
    sets_fit_for_a_verdict = [card.trial.packets for card in cards if can_judge(card.trial.packets)]
    blocks += map(verdict_lines, verdicts.on(sets_fit_for_a_verdict))

    lines = []
    for block in blocks:
        lines += ["", *block]
    return lines[1:]  # No blank line is needed before the first block.


def rules_test_summary(cards: Sequence[Scorecard], gates: Mapping[str, str]) -> list[str]:
    """Gives a short summary in place of scorecards, for a set that only tests the rules.

    Such a set shows that the kit's code works, and is not meant to compare arms. `gates` has the
    message of each gate's failure, which is empty if the gate was met.
    """
    packets = cards[0].trial.packets
    answers = sum(len(card.outcomes) for card in cards)
    lines = [
        f"{answers:,} answers were graded on {packets.name}, a set that tests the rules.",
        "An xfail is an answer that is known to be wrong, as when an arm reads no notes.",
    ]
    if gates:
        met = sum(1 for failure in gates.values() if not failure)
        were = "was" if len(gates) == 1 else "were"
        lines.append(f"{met} of {counted(len(gates), 'gate')} {were} met.")

    steps = [("recon compare", "is a model worth paying for?")]
    if (packets.root / "examples/certificate").is_dir():
        steps.append(("recon review examples/certificate", "review a laboratory's PDF"))
    steps.append(("pytest -m lines", "each arm's scorecard"))
    return [*lines, "Next:", *columns(steps, "  ")]
