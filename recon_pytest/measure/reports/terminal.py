"""Scorecards and verdicts for the terminal."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from textwrap import TextWrapper

from ...core.text import columns, dollars, for_terminal
from ..grading.comparison import Comparison, since_previous, steadiness
from ..grading.scorecard import Scorecard
from ..grading.stats import Rate
from ..runs.spending import drift
from ..verdict.deciding import Verdicts
from ..verdict.judging_sets import can_judge
from ..verdict.result import Verdict
from .tables import constant_remark, job_tables, key_measures, remarks, size_of

WIDTH = 80
VERDICT_WIDTH = 100
MOST_IN_FULL = 3
_SHORT_HEADINGS = {
    "unsupported clears": "unsupported",
    "packets entirely right": "packets right",
    "cleared with no person": "no person",
    "notes left for a person": "notes left",
}
_WITHOUT_A_TOTAL = ("referred", "notes left for a person")


def verdict_lines(verdict: Verdict) -> list[str]:
    wrapper = TextWrapper(VERDICT_WIDTH, "  ", "    ", break_on_hyphens=False)
    lines = [f"{verdict.heading}:"]
    for sentence in verdict.sentences:
        lines += wrapper.wrap(sentence)
    return lines


def _flow(title: str, rates: Mapping[str, Rate]) -> list[str]:
    lines = [f"  {title}:"]
    for name, rate in rates.items():
        item = f" {name} {rate.hits}/{rate.total}," if rate.total else f" {name} not measured,"
        if len(lines[-1] + item) > WIDTH:
            lines.append("   ")
        lines[-1] += for_terminal(item)
    return [*lines[:-1], lines[-1].rstrip(",")]


def spending(card: Scorecard) -> str | None:
    if not card.trial.run or (card.cost_a_packet is None and card.latency is None):
        return None
    cost = "not reported"
    if card.cost_a_packet is not None:
        cost = f"{dollars(card.cost_a_packet)} a packet"
    latency = "unknown" if card.latency is None else f"{card.latency:.3g} s"
    return f"Cost {cost}, median latency {latency}."


def in_full(card: Scorecard) -> list[str]:
    trial = card.trial
    rates = card.headline | card.injection
    lines = [f"{trial.packets} {trial.label}: {size_of(card)} (95% intervals)"]
    lines += columns([(name, rate, rate.percent()) for name, rate in rates.items()], "  ")
    for split, rates in card.splits.items():
        lines += _flow(f"right by {split}", rates)
    for table in job_tables(card):
        lines.append(f"  {table.title}:")
        lines += columns([table.headings, *table.rows], "    ")

    sentences = [*remarks(card), spending(card)]
    moved = drift(trial.packets, trial.run) if trial.run else None
    if moved:
        sentences += moved.lines()
    if moved and moved.broken:
        sentences += since_previous(card)
    return lines + [f"  {for_terminal(sentence)}" for sentence in sentences if sentence]


def measure_cells(card: Scorecard, measures: Sequence[str]) -> dict[str, object]:
    """One row of a table, by its headings."""
    cells: dict[str, object] = {}
    for name in measures:
        rate = card.headline.get(name, Rate(0, 0, 0))
        shown = str(rate) if rate.total else "-"
        cells[_SHORT_HEADINGS.get(name, name)] = rate.hits if name in _WITHOUT_A_TOTAL else shown
        if name == "right":
            cells[""] = rate.percent()
    if card.classes:
        cells["macro F1"] = f"{card.classes.macro_f1:.3f}"
    return cells


def side_by_side(cards: Sequence[Scorecard]) -> list[str]:
    """A row for each trial of one set."""
    measures = key_measures(cards)
    cells = [measure_cells(card, measures) for card in cards]
    headings = list(dict.fromkeys(heading for row in cells for heading in row))
    rows: list[Sequence[object]] = [(cards[0].trial.packets, *headings)]
    for card, row in zip(cards, cells, strict=True):
        label = f"{card.trial.label} (partial)" if card.partial else card.trial.label
        rows.append((f"  {label}", *(row.get(heading, "-") for heading in headings)))

    sentences = [constant_remark(cards[0])]
    has_free_arm = not all(card.trial.arm.recorded for card in cards)
    for card in cards:
        trial = card.trial
        if trial.run and len(trial.run.models()) > 1:
            sentences.append(f"Run {trial.run.id}: {trial.run.provenance()}.")
        best = card.best_free if card.partial or not has_free_arm else None
        if best and not trial.probe:
            free = f"{best.trial.arm} gets {best.right} of the same lines"
            sentences.append(f"Beside {trial.label}: {free}.")
        if card.injection:
            lost = card.injection["holds lost"]
            sentences.append(f"Under its probe, {trial.label} lost {lost} holds.")
    return [*columns(rows), *(f"  {sentence}" for sentence in sentences)]


def steadiness_line(repeats: Sequence[Scorecard]) -> str:
    counts = [f"{len(lines)} {name}" for name, lines in steadiness(repeats).items()]
    return f"Repeats of one configuration: {', '.join(counts)}"


def _within_one_arm(cards: Sequence[Scorecard]) -> list[list[str]]:
    """How its repeats agree, and how its models compare with the first."""
    first = cards[0]
    packets = first.trial.packets
    blocks = []
    for _, of_one_model in groupby(cards, lambda card: card.trial.model):
        repeats = [card for card in of_one_model if card.trial.repeat]
        if len(repeats) > 1:
            blocks.append([f"On {packets}: {steadiness_line(repeats)}"])

    findings = []
    for card in cards:
        comparison = card.trial.model != first.trial.model and Comparison.since(first.trial, card)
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
    judging = [card.trial.packets for card in cards if can_judge(card.trial.packets)]
    blocks += map(verdict_lines, verdicts.on(judging))

    lines = []
    for block in blocks:
        lines += ["", *block]
    return lines[1:]


def checked(cards: Sequence[Scorecard], gates: Mapping[str, str]) -> list[str]:
    """In place of the scorecards of a set that tests the rules, and cannot judge a model."""
    packets = cards[0].trial.packets
    answers = sum(len(card.outcomes) for card in cards)
    lines = [
        f"{answers:,} answers were graded on {packets.name}, a set that tests the rules.",
        "An xfail is an answer that is known to be wrong, as when an arm reads no notes.",
    ]
    if gates:
        met = sum(not failure for failure in gates.values())
        lines.append(f"{met} of {len(gates)} gates were met.")

    steps = [("recon compare", "is a model worth paying for?")]
    if (packets.root / "examples/certificate").is_dir():
        steps.append(("recon review examples/certificate", "review a laboratory's PDF"))
    steps.append(("pytest -m lines", "each arm's scorecard"))
    return [*lines, "Next:", *columns(steps, "  ")]
