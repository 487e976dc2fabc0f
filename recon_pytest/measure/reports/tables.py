"""What a scorecard's tables and remarks hold, whichever format they are written in."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ...core.answers import READ_NOTES
from ...core.text import counted
from ..grading.breakdowns import Classes, FieldScore
from ..grading.scorecard import Scorecard
from ..runs.run import Run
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
    about: str = ""
    """What the headings mean, if a newcomer may not know them."""


def key_measures(cards: Sequence[Scorecard]) -> list[str]:
    """Return the measures on which scorecards of one set are shown side by side."""
    return [name for name in KEY_MEASURES if any(name in card.headline for card in cards)]


def size_of(card: Scorecard) -> str:
    return f"{counted(len(card.outcomes), 'line')} in {counted(len(card.by_packet), 'packet')}"


def _score(share: float | None) -> str:
    return "-" if share is None else f"{share:.3f}"


def job_tables(card: Scorecard) -> list[Table]:
    """Return the tables that only a job of classes, or only a job of extraction, has."""
    tables = []
    if card.fields:
        tables.append(_fields_table(card.fields))
    if card.classes:
        tables.append(_classes_table(card.classes))
        commonest = card.classes.confusions[:MOST_CONFUSIONS]
        if commonest:
            tables.append(Table("Commonest confusions", ("key", "answer", "lines"), commonest))
    return tables


def _fields_table(fields: Mapping[str, FieldScore]) -> Table:
    rows = []
    for path, score in fields.items():
        rows.append((path, *score, f"{score.share_right:.1%}"))
    headings = ("field", "right", "wrong", "missed", "invented", "share right")
    return Table("Values by field", headings, rows)


def _classes_table(classes: Classes) -> Table:
    rows = []
    for name, score in classes.scores.items():
        shares = map(_score, (score.precision, score.recall, score.f1))
        rows.append((name, *shares, score.in_key))
    title = f"Classes, with a macro F1 of {classes.macro_f1:.3f}"
    about = (
        "Precision is how often this answer was right when it was given. Recall is how often it "
        "was given when it was right. F1 combines the two, and macro F1 is its mean."
    )
    return Table(title, ("class", "precision", "recall", "F1", "in the key"), rows, about)


def constant_remark(card: Scorecard) -> str:
    """Return a sentence on how well an arm would do by always giving the commonest answer."""
    return f"{as_a_sentence(card.constant.name)} would get {card.constant_right} right."


def _ungraded_fields(card: Scorecard) -> list[str]:
    """Return the fields that a user's own key states and the kit's answer lacks."""
    packets = card.trial.packets
    is_generated = bool(packets.recipe)
    if is_generated:
        return []
    stated = set()
    for row in packets.rows():
        for line in row["lines"]:
            stated.update(line)
    return sorted(stated - card.kit.label.model_fields.keys())


def _right_but_left_to_read(card: Scorecard) -> list[str]:
    """Return sentences on why the counts of lines can be perfect while packets go to a person."""
    first_lines = []
    for lines in card.by_packet.values():
        if lines[0].action == READ_NOTES and all(line.right for line in lines):
            first_lines.append(lines[0])
    if not first_lines:
        return []
    packets = counted(len(first_lines), "packet")
    sentences = [
        f"In {packets}, every line is right and none counts as referred, but a person must "
        "still read a note."
    ]
    other_actions = sum(line.expected_action not in (None, READ_NOTES) for line in first_lines)
    if other_actions:
        sentences.append(
            f'The key needs no person for {other_actions} of those, which lowers "actions right".'
        )
    return sentences


def origin_of(run: Run) -> str:
    """Return a sentence on where a run's replies came from, in the words of its manifest."""
    return f"Run {run.id}: {run.provenance()}."


def remarks(card: Scorecard, with_origin: bool = True) -> list[str]:
    """Return the sentences that a reader needs beside a scorecard's numbers."""
    trial = card.trial
    run = trial.run
    sentences = [constant_remark(card)]
    best = card.best_free
    if best:
        harm = f", {best.false_clears} false clears" if card.kit.clear else ""
        sentences.append(f"Best free arm: {best.trial.arm}, {best.right} right{harm}.")
    sentences += _right_but_left_to_read(card)
    if run:
        if with_origin:
            sentences.append(origin_of(run))
        if run.manifest.prompt != trial.arm.instructions(trial.kit, trial.allowance):
            sentences.append("It is history: its prompt is not today's.")
    if trial.probe:
        probe = trial.probe
        sentences.append(f"Probe {probe.name}: {probe.kind}, placed in {probe.place}.")
    if trial.allowance is not None:
        sentences.append(f"Allowance {trial.allowance}.")
    if card.partial:
        coverage = f"{len(card.conclusive)} of the set's {counted(card.set_lines, 'line')}"
        if run and run.unanswered():
            coverage += f" ({run.state()})"
        sentences.append(f"Partial: it covers {coverage}.")
    ungraded = _ungraded_fields(card)
    if ungraded:
        sentences.append(
            f"Not graded: the key states {', '.join(ungraded)}, which the kit's answer lacks."
        )
    return sentences
