"""A comparison for a pull request: as JSON, and as Markdown."""

import json
from collections.abc import Sequence

from ...core import files
from ...core.models import Json
from ...core.text import counted, for_markdown
from ..grading.comparison import Comparison
from .scorecards import as_data


def _comparison_data(comparison: Comparison) -> Json:
    moved = {}
    for name, (old, new) in comparison.moved_measures().items():
        moved[name] = {"before": old.hits, "after": new.hits}
    return {
        "base": comparison.base.trial.label,
        "other": comparison.other.trial.label,
        "worse": bool(comparison.regressions()),
        "regressions": comparison.regressions(),
        "verdict": comparison.finding(),
        "new_false_clears": [outcome.name for outcome in comparison.new_clears],
        "fixed": [outcome.name for outcome in comparison.fixed],
        "broken": [outcome.name for outcome in comparison.broken],
        "p": comparison.p,
        "moved": moved,
        "changed": comparison.setup_changes(),
    }


def as_json(comparisons: Sequence[Comparison]) -> str:
    cards = [comparisons[0].base]
    cards += [comparison.other for comparison in comparisons]
    content = {
        "format": files.FORMAT,
        "worse": any(comparison.regressions() for comparison in comparisons),
        "comparisons": list(map(_comparison_data, comparisons)),
        "scorecards": [as_data(card) for card in cards],
    }
    return json.dumps(content, indent=1)


def _findings(comparison: Comparison) -> list[str]:
    bullets = [f"- **{for_markdown(reason)}**" for reason in comparison.regressions()]
    bullets.append(f"- {for_markdown(comparison.finding())}.")
    if comparison.other.partial:
        packets = counted(len(comparison.other.by_packet), "packet")
        bullets.append(f"- They are compared on the {packets} that both have.")
    for change in comparison.setup_changes():
        bullets.append(f"- Changed: {for_markdown(change)}")
    return bullets


def _rows_of_measures(comparison: Comparison) -> list[str]:
    rates = {name: (rate, rate) for name, rate in comparison.base.headline.items() if rate.total}
    rates.update(comparison.moved_measures())
    rows = []
    for name, (old, new) in rates.items():
        rows.append(f"| {name} | {old} | {new} | {new.hits - old.hits:+} |")
    return rows


def as_markdown(comparisons: Sequence[Comparison]) -> str:
    lines = []
    for comparison in comparisons:
        packets = for_markdown(str(comparison.base.trial.packets))
        base = for_markdown(comparison.base.trial.label)
        other = for_markdown(comparison.other.trial.label)
        state = "worse" if comparison.regressions() else "not worse"
        lines += [f"### {packets}: {other} is {state} than {base}", ""]
        lines += _findings(comparison)
        lines += ["", f"| Measure | {base} | {other} | Change |", "|---|--:|--:|--:|"]
        lines += _rows_of_measures(comparison)
        lines.append("")
    return "\n".join(lines)
