"""A comparison for a pull request: as JSON, and as Markdown."""

import json
from collections.abc import Sequence

from ...core import files
from ...core.models import Json
from ...core.text import counted, for_markdown
from ..grading.comparison import Comparison
from .scorecards import as_data


def _comparison(pair: Comparison) -> Json:
    moved = {}
    for name, (old, new) in pair.moved_measures().items():
        moved[name] = {"before": old.hits, "after": new.hits}
    return {
        "base": pair.base.trial.label,
        "other": pair.other.trial.label,
        "worse": bool(pair.regressions()),
        "regressions": pair.regressions(),
        "verdict": pair.finding(),
        "new_false_clears": [outcome.name for outcome in pair.new_clears],
        "fixed": [outcome.name for outcome in pair.fixed],
        "broken": [outcome.name for outcome in pair.broken],
        "p": pair.p,
        "moved": moved,
        "changed": pair.changed(),
    }


def as_json(pairs: Sequence[Comparison]) -> str:
    cards = [pairs[0].base]
    cards += [pair.other for pair in pairs]
    content = {
        "format": files.FORMAT,
        "worse": any(pair.regressions() for pair in pairs),
        "comparisons": list(map(_comparison, pairs)),
        "scorecards": [as_data(card) for card in cards],
    }
    return json.dumps(content, indent=1)


def _findings(pair: Comparison) -> list[str]:
    bullets = [f"- **{for_markdown(reason)}**" for reason in pair.regressions()]
    bullets.append(f"- {for_markdown(pair.finding())}.")
    if pair.other.partial:
        packets = counted(len(pair.other.by_packet), "packet")
        bullets.append(f"- They are compared on the {packets} that both have.")
    for change in pair.changed():
        bullets.append(f"- Changed: {for_markdown(change)}")
    return bullets


def _rows_of_measures(pair: Comparison) -> list[str]:
    rates = {name: (rate, rate) for name, rate in pair.base.headline.items() if rate.total}
    rates.update(pair.moved_measures())
    rows = []
    for name, (old, new) in rates.items():
        rows.append(f"| {name} | {old} | {new} | {new.hits - old.hits:+} |")
    return rows


def as_markdown(pairs: Sequence[Comparison]) -> str:
    lines = []
    for pair in pairs:
        packets = for_markdown(str(pair.base.trial.packets))
        base = for_markdown(pair.base.trial.label)
        other = for_markdown(pair.other.trial.label)
        state = "worse" if pair.regressions() else "not worse"
        lines += [f"### {packets}: {other} is {state} than {base}", ""]
        lines += _findings(pair)
        lines += ["", f"| Measure | {base} | {other} | Change |", "|---|--:|--:|--:|"]
        lines += _rows_of_measures(pair)
        lines.append("")
    return "\n".join(lines)
