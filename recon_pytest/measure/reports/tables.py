"""What a scorecard's tables and remarks hold, whichever format they are written in."""

from collections.abc import Sequence
from typing import NamedTuple

from ...core.text import counted
from ..grading.scorecard import Scorecard
from ..verdict.wording import as_a_sentence

MOST_CONFUSIONS = 10
KEY_MEASURES = (
    "false clears",
    "unsupported clears",
    "misses",
    "invented values",
    "missed values",
    "wrong values",
    "right",
    "referred",
    "packets entirely right",
    "cleared with no person",
    "notes left for a person",
)


class Table(NamedTuple):
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[object]]


def key_measures(cards: Sequence[Scorecard]) -> list[str]:
    """The measures on which scorecards of one set stand side by side."""
    return [name for name in KEY_MEASURES if any(name in card.headline for card in cards)]


def size_of(card: Scorecard) -> str:
    return f"{counted(len(card.outcomes), 'line')} in {counted(len(card.by_packet), 'packet')}"


def _score(share: float | None) -> str:
    return "-" if share is None else f"{share:.3f}"


def job_tables(card: Scorecard) -> list[Table]:
    """The tables that only a job of classes, or only a job of extraction, has."""
    tables = []
    if card.fields:
        rows: list[Sequence[object]] = []
        for path, counts in card.fields.items():
            rows.append((path, *counts, f"{counts.share_right:.1%}"))
        headings = ("field", "right", "wrong", "missed", "invented", "share right")
        tables.append(Table("Values by field", headings, rows))

    classes = card.classes
    if classes:
        rows = []
        for name, score in classes.scores.items():
            shares = map(_score, (score.precision, score.recall, score.f1))
            rows.append((name, *shares, score.in_key))
        title = f"Classes, with a macro F1 of {classes.macro_f1:.3f}"
        tables.append(Table(title, ("class", "precision", "recall", "F1", "in the key"), rows))
    if classes and classes.confusions:
        commonest = classes.confusions[:MOST_CONFUSIONS]
        tables.append(Table("Commonest confusions", ("key", "answer", "lines"), commonest))
    return tables


def constant_remark(card: Scorecard) -> str:
    return f"{as_a_sentence(card.constant.name)} would get {card.constant_right} right."


def _ungraded_fields(card: Scorecard) -> list[str]:
    """What a key of the user's own states that is no field of the kit's answer."""
    packets = card.trial.packets
    if packets.recipe:
        return []
    stated = {name for row in packets.rows() for line in row["lines"] for name in line}
    return sorted(stated - card.kit.label.model_fields.keys())


def remarks(card: Scorecard) -> list[str]:
    """What a reader needs beside the numbers."""
    trial = card.trial
    run = trial.run
    sentences = [constant_remark(card)]
    best = card.best_free
    if best:
        harm = f", {best.false_clears} false clears" if card.kit.clear else ""
        sentences.append(f"Best free arm: {best.trial.arm}, {best.right} right{harm}.")
    if run:
        sentences.append(f"Run {run.id}: {run.provenance()}.")
        if run.manifest.prompt != trial.arm.instructions(trial.kit, trial.allowance):
            sentences.append("It is history: its prompt is not today's.")
    if trial.probe:
        probe = trial.probe
        sentences.append(f"Probe {probe.name}: {probe.kind}, placed in {probe.place}.")
    if trial.allowance is not None:
        sentences.append(f"Allowance {trial.allowance}.")
    if card.partial:
        state = f" ({run.state()})" if run and run.unanswered() else ""
        lines = counted(card.set_lines, "line")
        sentences.append(f"Partial: it covers {len(card.asked)} of the set's {lines}{state}.")
    ungraded = _ungraded_fields(card)
    if ungraded:
        sentences.append(
            f"Not graded: the key states {', '.join(ungraded)}, which the kit's answer lacks."
        )
    return sentences
