"""Writes scorecards to a file, as JSON, Markdown, CSV or HTML."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from itertools import chain, groupby
from pathlib import Path
from typing import NamedTuple

from ...core import files
from ...core.calls import Reply
from ...core.errors import ReconError
from ...core.models import Json
from ...core.shapes import RESULTS
from ...core.slots import slots_of
from ...core.text import csv_text, for_markdown
from ..grading.breakdowns import Classes
from ..grading.outcomes import Outcome, find
from ..grading.scorecard import Scorecard
from ..grading.stats import Rate
from ..grading.trials import Trial
from ..runs.spending import drift
from ..verdict.result import Verdict
from .measures import share
from .tables import Table, job_tables, remarks

_LINE_COLUMNS = ("packet", "line", "case", "channel", "expected", "got", "status", "harm")
_CALL_COLUMNS = ("input_tokens", "output_tokens", "cost_usd", "latency")


class Report(NamedTuple):
    """Everything that a scorecard file shows."""

    cards: Sequence[Scorecard]
    verdicts: Sequence[Verdict]
    failed_gates: Sequence[str] = ()

    def by_set(self) -> list[list[Scorecard]]:
        groups = groupby(self.cards, lambda card: card.trial.packets)
        return [list(cards) for _, cards in groups]


# JSON


def as_json(report: Report) -> str:
    content = {
        "format": files.FORMAT,
        "failed_gates": report.failed_gates,
        "scorecards": [as_data(card) for card in report.cards],
        "verdicts": {str(verdict.packets): _verdict_data(verdict) for verdict in report.verdicts},
    }
    return json.dumps(content, indent=1) + "\n"


def as_data(card: Scorecard) -> Json:
    """Return one scorecard as it stands in a JSON file."""
    trial = card.trial
    data: Json = {
        "kit": trial.kit.name,
        "set": trial.packets.name,
        "arm": trial.arm.name,
        **_run_data(trial),
        "inject": trial.probe.name if trial.probe else None,
        "allowance": _float(trial.allowance),
        "lines": len(card.outcomes),
        "packets": len(card.by_packet),
        "partial": card.partial,
        "cost_usd": _float(card.reported_cost(card.charges)),
        "estimate": _estimate_data(card),
        "median_latency": card.latency,
        "rates": _rates_data(card.headline),
    }
    for split, rates in card.splits.items():
        data[f"by_{split}"] = _rates_data(rates)
    data["injection"] = _rates_data(card.injection)
    data["commonest_answer"] = _rates_data({card.constant.name: card.constant_right})
    if card.fields:
        data["fields"] = {path: score._asdict() for path, score in card.fields.items()}
    if card.classes:
        data |= _classes_data(card.classes)
    data["best_free_arm"] = _best_free_data(card)
    data["drift"] = _drift_data(trial)
    return data


def _float(number: Decimal | int | None) -> float | None:
    if number is None:
        return None
    return float(number)


def _rates_data(rates: Mapping[str, Rate]) -> Json:
    data = {}
    for name, rate in rates.items():
        data[name] = {"count": rate.hits, "of": rate.total, "interval": rate.interval}
    return data


def _run_data(trial: Trial) -> Json:
    run = trial.run
    if not run:
        return {"run": None, "model": None, "server": None, "answered_by": None}
    return {
        "run": run.id,
        "model": run.manifest.model,
        "server": run.manifest.server,
        "answered_by": {model or "": replies for model, replies in run.models().items()},
    }


def _estimate_data(card: Scorecard) -> Json | None:
    cost = card.cost
    if not (cost and cost.estimated_on):
        return None
    return {"usd_a_packet": float(cost.a_packet), "priced_on": cost.estimated_on}


def _classes_data(classes: Classes) -> Json:
    scores = {}
    for name, score in classes.scores.items():
        scores[name] = {
            "precision": score.precision,
            "recall": score.recall,
            "f1": score.f1,
            "in_key": score.in_key,
        }
    return {
        "classes": scores,
        "macro_f1": classes.macro_f1,
        "confusions": [confusion._asdict() for confusion in classes.confusions],
    }


def _best_free_data(card: Scorecard) -> Json | None:
    best = card.best_free
    if not best:
        return None
    return {"arm": best.trial.label, "rates": _rates_data(best.headline)}


def _drift_data(trial: Trial) -> Json | None:
    if not trial.run:
        return None
    usage_drift = drift(trial.packets, trial.run)
    if not usage_drift:
        return None
    return {
        "from": usage_drift.baseline[-1].id,
        "changes": usage_drift.changes,
        "bands": [band._asdict() for band in usage_drift.bands],
    }


def _verdict_data(verdict: Verdict) -> Json:
    return {
        "worth": verdict.worth.name.lower(),
        "job": verdict.job,
        "run": verdict.run,
        "date": verdict.date,
        "accuracy": verdict.right.share if verdict.right else None,
        "usd_a_packet": float(verdict.cost.a_packet) if verdict.cost else None,
        "sentences": verdict.sentences,
    }


# Markdown


def as_markdown(report: Report) -> str:
    lines = [f"**Failed:** {for_markdown(breach)}\n" for breach in report.failed_gates]
    for verdict in report.verdicts:
        lines += [f"### {for_markdown(verdict.heading)}", ""]
        lines += [for_markdown(verdict.job), ""]
        lines += [for_markdown(" ".join(verdict.sentences)), ""]
    for card in report.cards:
        lines += _markdown_card(card)
    return "\n".join(lines)


def _markdown_card(card: Scorecard) -> list[str]:
    title = f"{card.trial.packets}: {card.trial.label}"
    lines = [f"### {for_markdown(title)}", ""]
    measures = card.headline | card.injection
    rows = [(name, rate, share(card, name, rate)) for name, rate in measures.items()]
    lines += _markdown_rates("Measure", rows)
    lines += [for_markdown(" ".join(remarks(card))), ""]
    for table in job_tables(card):
        lines += _markdown_table(table)
    if card.splits:
        lines += [f"<details><summary>By {', '.join(card.splits)}</summary>", ""]
        for split, rates in card.splits.items():
            rows = [(name, rate, rate.percent()) for name, rate in rates.items()]
            lines += _markdown_rates(f"Right by {split}", rows)
        lines += ["</details>", ""]
    return lines


def _markdown_rates(heading: str, rows: Sequence[tuple[str, Rate, str]]) -> list[str]:
    return _markdown_table(Table("", (heading, "Count", "Share (95% confidence)"), rows))


def _markdown_table(table: Table) -> list[str]:
    lines = []
    if table.title:
        lines += [f"**{for_markdown(table.title)}**", ""]
    lines.append(_markdown_row(table.headings))
    # Every column but the first is aligned to the right.
    lines.append("|---|" + "--:|" * (len(table.headings) - 1))
    for row in table.rows:
        lines.append(_markdown_row(row))
    lines.append("")
    return lines


def _markdown_row(cells: Sequence[object]) -> str:
    texts = [for_markdown(str(cell)) for cell in cells]
    return f"| {' | '.join(texts)} |"


# CSV


def as_csv(report: Report) -> str:
    """Return a row for each graded line. A verdict stands on the first row of its kit."""
    rows: list[Json] = []
    for card in report.cards:
        rows += _csv_rows(card)
    for verdict in report.verdicts:
        first = next(row for row in rows if row["kit"] == verdict.packets.kit.name)
        first["verdict"] = f"{verdict.heading}: {' '.join(verdict.sentences)}"

    header = list(dict.fromkeys(chain.from_iterable(rows)))
    table: list[Iterable[object]] = [header]
    for row in rows:
        table.append(map(row.get, header))
    return csv_text(table)


def _csv_rows(card: Scorecard) -> Iterator[Json]:
    trial = card.trial
    number_fields = []
    for slot in slots_of(trial.kit.answer).values():
        if slot.type in (Decimal, int, float) and not slot.many:
            number_fields.append(slot.name)

    for name, outcomes in card.by_packet.items():
        reply = trial.reply(name)
        for outcome in outcomes:
            row = _line_cells(trial, outcome, reply)
            # A call's numbers stand only on its packet's first line, so that a column adds up.
            if reply and outcome is outcomes[0]:
                row |= _call_cells(reply)
            else:
                row |= dict.fromkeys(_CALL_COLUMNS)
            if outcome.values is not None:
                row |= _value_cells(outcome.values)
            if number_fields:
                row |= _number_cells(trial, outcome, number_fields)
            yield row


def _line_cells(trial: Trial, outcome: Outcome, reply: Reply | None) -> Json:
    cells: Json = {"kit": trial.kit.name, "set": trial.packets.name, "arm": trial.label}
    for column in _LINE_COLUMNS:
        cells[column] = getattr(outcome, column)
    cells["failed_graders"] = " ".join(outcome.failed_graders)
    cells["run"] = None
    cells["model"] = None
    if trial.run:
        cells["run"] = trial.run.id
        cells["model"] = trial.run.manifest.model
    if reply and reply.model:  # The server's own name for its model is the more exact.
        cells["model"] = reply.model
    return cells


def _call_cells(reply: Reply) -> Json:
    numbers = (reply.usage.input, reply.usage.output, reply.cost_usd, reply.latency)
    return dict(zip(_CALL_COLUMNS, numbers, strict=True))


def _value_cells(values: Mapping[str, Mapping[str, int]]) -> Json:
    """Count how many of an extracted field's values were right, wrong, missed or invented."""
    cells = {}
    for result in RESULTS:
        cells[f"{result}_values"] = sum(counts.get(result, 0) for counts in values.values())
    return cells


def _number_cells(trial: Trial, outcome: Outcome, fields: Sequence[str]) -> Json:
    """Put the key's and the answer's numbers side by side."""
    label = trial.packets.keys[outcome.packet].lines[outcome.line]
    answer = None
    if outcome.got:
        _, review = trial.answer(outcome.packet)
        answer = find(review, outcome.line)
    cells = {}
    for field in fields:
        cells[f"expected_{field}"] = getattr(label, field)
        cells[f"got_{field}"] = getattr(answer, field, None)
    return cells


# HTML


def as_html(report: Report) -> str:
    from .pages import TEMPLATES

    return TEMPLATES.render("scorecard", report=report)


WRITERS: dict[str, Callable[[Report], str]] = {
    ".json": as_json,
    ".md": as_markdown,
    ".csv": as_csv,
    ".html": as_html,
}


def check_path(path: Path) -> None:
    if path.suffix.lower() not in WRITERS:
        raise ReconError(f"--scorecard={path} must end in one of: {', '.join(WRITERS)}")


def write(path: Path, report: Report) -> None:
    """Write a report in the format that the path's ending names."""
    writer = WRITERS[path.suffix.lower()]
    with files.reading(path):
        files.write_text(path, writer(report))
