"""Scorecards as files."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from decimal import Decimal
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from ...core import files
from ...core.calls import Reply, total
from ...core.errors import ReconError
from ...core.models import Json
from ...core.shapes import RESULTS
from ...core.slots import slots_of
from ...core.text import csv_text, for_markdown
from ..grading.outcomes import find
from ..grading.scorecard import Scorecard
from ..grading.stats import Rate
from ..runs.spending import drift
from ..verdict.result import Verdict
from .tables import Table, job_tables, remarks

_OF_A_LINE = ("packet", "line", "case", "channel", "expected", "got", "status", "harm")


class Report(NamedTuple):
    cards: Sequence[Scorecard]
    verdicts: Sequence[Verdict]
    failed_gates: Sequence[str] = ()

    def by_set(self) -> list[list[Scorecard]]:
        return [list(cards) for _, cards in groupby(self.cards, lambda card: card.trial.packets)]


def _rates(rates: Mapping[str, Rate]) -> Json:
    return {
        name: {"count": rate.hits, "of": rate.total, "interval": rate.interval}
        for name, rate in rates.items()
    }


def _of_its_job(card: Scorecard) -> Json:
    data: Json = {}
    if card.fields:
        data["fields"] = {path: counts._asdict() for path, counts in card.fields.items()}
    if card.classes:
        data["classes"] = {
            name: {
                "precision": score.precision,
                "recall": score.recall,
                "f1": score.f1,
                "in_key": score.in_key,
            }
            for name, score in card.classes.scores.items()
        }
        data["macro_f1"] = card.classes.macro_f1
        data["confusions"] = [confusion._asdict() for confusion in card.classes.confusions]
    return data


def _verdict_data(verdict: Verdict) -> Json:
    return {
        "worth": verdict.worth.name.lower(),
        "job": verdict.job,
        "run": verdict.run,
        "date": verdict.date,
        "accuracy": verdict.right and verdict.right.share,
        "usd_a_packet": verdict.cost and float(verdict.cost.a_packet),
        "sentences": verdict.sentences,
    }


def as_data(card: Scorecard) -> Json:
    trial = card.trial
    best = card.best_free
    cost = total(reply.cost_usd for reply in card.replies)
    estimate = card.cost
    moved = trial.run and drift(trial.packets, trial.run)
    return {
        "kit": trial.kit.name,
        "set": trial.packets.name,
        "arm": trial.arm.name,
        "run": trial.run and trial.run.id,
        "model": trial.run and trial.run.manifest.model,
        "server": trial.run and trial.run.manifest.server,
        "answered_by": trial.run and {name or "": n for name, n in trial.run.models().items()},
        "inject": trial.probe and trial.probe.name,
        "allowance": None if trial.allowance is None else float(trial.allowance),
        "lines": len(card.outcomes),
        "packets": len(card.by_packet),
        "partial": card.partial,
        "cost_usd": None if cost is None else float(cost),
        "estimate": {"usd_a_packet": float(estimate.a_packet), "priced_on": estimate.estimated_on}
        if estimate and estimate.estimated_on
        else None,
        "median_latency": card.latency,
        "rates": _rates(card.headline),
        **{f"by_{split}": _rates(rates) for split, rates in card.splits.items()},
        "injection": _rates(card.injection),
        "commonest_answer": _rates({card.constant.name: card.constant_right}),
        **_of_its_job(card),
        "best_free_arm": best and {"arm": best.trial.label, "rates": _rates(best.headline)},
        "drift": moved
        and {
            "from": moved.baseline[-1].id,
            "changes": moved.changes,
            "bands": [b._asdict() for b in moved.bands],
        },
    }


def as_json(report: Report) -> str:
    content = {
        "format": files.FORMAT,
        "failed_gates": report.failed_gates,
        "scorecards": list(map(as_data, report.cards)),
        "verdicts": {str(verdict.packets): _verdict_data(verdict) for verdict in report.verdicts},
    }
    return json.dumps(content, indent=1) + "\n"


def _markdown_table(table: Table) -> list[str]:
    def row(cells: Sequence[object]) -> str:
        return f"| {' | '.join(for_markdown(str(cell)) for cell in cells)} |"

    rule = "|---|" + "--:|" * (len(table.headings) - 1)
    title = [f"**{for_markdown(table.title)}**", ""] if table.title else []
    return [*title, row(table.headings), rule, *map(row, table.rows), ""]


def _rates_table(heading: str, rates: Mapping[str, Rate]) -> list[str]:
    rows = [(name, rate, rate.percent()) for name, rate in rates.items()]
    return _markdown_table(Table("", (heading, "Count", "Share (95% interval)"), rows))


def _markdown_card(card: Scorecard) -> list[str]:
    lines = [f"### {for_markdown(f'{card.trial.packets}: {card.trial.label}')}", ""]
    lines += _rates_table("Measure", card.headline | card.injection)
    lines += [for_markdown(" ".join(remarks(card))), ""]
    for table in job_tables(card):
        lines += _markdown_table(table)
    if card.splits:
        lines += [f"<details><summary>By {', '.join(card.splits)}</summary>", ""]
        for split, rates in card.splits.items():
            lines += _rates_table(f"Right by {split}", rates)
        lines += ["</details>", ""]
    return lines


def as_markdown(report: Report) -> str:
    lines = [f"**Failed:** {for_markdown(breach)}\n" for breach in report.failed_gates]
    for verdict in report.verdicts:
        lines += [f"### {for_markdown(verdict.heading)}", "", for_markdown(verdict.job), ""]
        lines += [for_markdown(" ".join(verdict.sentences)), ""]
    for card in report.cards:
        lines += _markdown_card(card)
    return "\n".join(lines)


def _csv_rows(card: Scorecard) -> Iterator[Json]:
    """A call's tokens, cost and latency stand on its packet's first line, so that they add up."""
    trial = card.trial
    run = trial.run
    slots = slots_of(trial.kit.answer).values()
    figures = [slot.name for slot in slots if slot.type in (Decimal, int, float) and not slot.many]
    for name, outcomes in card.by_packet.items():
        reply = trial.reply(name)
        for outcome in outcomes:
            row: Json = {"kit": trial.kit.name, "set": trial.packets.name, "arm": trial.label}
            row |= {field: getattr(outcome, field) for field in _OF_A_LINE}
            row["failed_graders"] = " ".join(outcome.failed_graders)
            row["run"] = run and run.id
            row["model"] = reply.model if reply and reply.model else run and run.manifest.model
            row |= _of_a_call(reply if outcome is outcomes[0] else None)
            if outcome.values is not None:
                for result in RESULTS:
                    counts = [results.get(result, 0) for results in outcome.values.values()]
                    row[f"{result}_values"] = sum(counts)
            if figures:
                label = trial.packets.keys[name].lines[outcome.line]
                answer = find(trial.answer(name)[1], outcome.line) if outcome.got else None
                for figure in figures:
                    row[f"expected_{figure}"] = getattr(label, figure)
                    row[f"got_{figure}"] = getattr(answer, figure, None)
            yield row


def _of_a_call(reply: Reply | None) -> Json:
    return {
        "input_tokens": reply and reply.usage.input,
        "output_tokens": reply and reply.usage.output,
        "cost_usd": reply and reply.cost_usd,
        "latency": reply and reply.latency,
    }


def as_csv(report: Report) -> str:
    rows = [row for card in report.cards for row in _csv_rows(card)]
    for verdict in report.verdicts:
        first = next(row for row in rows if row["kit"] == verdict.packets.kit.name)
        first["verdict"] = f"{verdict.heading}: {' '.join(verdict.sentences)}"
    header = list(dict.fromkeys(name for row in rows for name in row))
    return csv_text([header, *(map(row.get, header) for row in rows)])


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
    with files.reading(path):
        files.write_text(path, WRITERS[path.suffix.lower()](report))
