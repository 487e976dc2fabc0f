"""Scorecards as files."""

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from ..core.errors import ReconError
from ..core.models import Json
from ..core.text import csv_text, for_markdown
from ..formats import files
from ..grading.scorecard import Scorecard
from ..grading.spending import cost_of, drift
from ..grading.stats import Rate


def _rates(rates: Mapping[str, Rate]) -> Json:
    return {
        name: {"count": rate.hits, "of": rate.total, "interval": rate.interval}
        for name, rate in rates.items()
    }


def _card(card: Scorecard) -> Json:
    trial, best = card.trial, card.best_free
    cost, moved = cost_of(trial.run, card.by_packet), trial.run and drift(trial.packets, trial.run)
    return {
        "kit": trial.kit.name,
        "set": trial.packets.name,
        "arm": trial.arm.name,
        "run": trial.run and trial.run.id,
        "model": trial.run and trial.run.manifest.model,
        "inject": trial.probe and trial.probe.name,
        "allowance": None if trial.allowance is None else float(trial.allowance),
        "lines": len(card.outcomes),
        "packets": len(card.by_packet),
        "partial": card.partial,
        "cost_usd": None if cost is None else float(cost),
        "rates": _rates(card.headline),
        **{f"by_{split}": _rates(rates) for split, rates in card.splits.items()},
        "injection": _rates(card.injection),
        "commonest_answer": _rates(dict([card.commonest])),
        "best_free_arm": best and {"arm": best.trial.label, "rates": _rates(best.headline)},
        "drift": moved
        and {
            "from": moved.baseline[-1].id,
            "changes": moved.changes,
            "bands": [b._asdict() for b in moved.bands],
        },
    }


def as_json(cards: Sequence[Scorecard]) -> str:
    return (
        json.dumps(
            {"format": files.FORMAT, "scorecards": [_card(card) for card in cards]}, indent=1
        )
        + "\n"
    )


def _table(heading: str, rates: Mapping[str, Rate]) -> list[str]:
    rows = (f"| {for_markdown(name)} | {rate} | {rate.percent()} |" for name, rate in rates.items())
    return [f"| {heading} | Count | Share (95% interval) |", "|---|--:|--:|", *rows, ""]


def as_markdown(cards: Sequence[Scorecard]) -> str:
    lines = []
    for card in cards:
        lines += [f"### {for_markdown(f'{card.trial.packets}: {card.trial.label}')}", ""]
        lines += [
            *_table("Measure", card.headline | card.injection),
            for_markdown(" ".join(card.remarks())),
            "",
        ]
        lines += ["<details><summary>By channel, case and grader</summary>", ""]
        lines += [
            row
            for split, rates in card.splits.items()
            for row in _table(f"Right by {split}", rates)
        ]
        lines += ["</details>", ""]
    return "\n".join(lines)


def as_csv(cards: Sequence[Scorecard]) -> str:
    fields = ("packet", "line", "case", "channel", "expected", "got", "status", "harm")
    rows = [
        (
            card.trial.kit.name,
            card.trial.packets.name,
            card.trial.label,
            *(getattr(outcome, field) for field in fields),
            " ".join(name for name, passed in outcome.grades.items() if not passed),
        )
        for card in cards
        for outcome in card.outcomes
    ]
    return csv_text([("kit", "set", "arm", *fields, "failed_graders"), *rows])


def as_html(cards: Sequence[Scorecard]) -> str:
    from .pages import standalone_scorecard

    return standalone_scorecard(cards)


WRITERS: dict[str, Callable[[Sequence[Scorecard]], str]] = {
    ".json": as_json,
    ".md": as_markdown,
    ".csv": as_csv,
    ".html": as_html,
}


def check_path(path: Path) -> None:
    if path.suffix.lower() not in WRITERS:
        raise ReconError(f"--scorecard={path} must end in one of: {', '.join(WRITERS)}")


def write(path: Path, cards: Sequence[Scorecard]) -> None:
    with files.reading(path):
        files.write_text(path, WRITERS[path.suffix.lower()](cards))
