"""A comparison for a pull request: as JSON, and as Markdown."""

import json
from collections.abc import Iterator, Sequence

from ...core import files
from ...core.models import Json
from ...core.text import counted, for_markdown
from ..grading.comparison import Comparison
from .scorecards import as_data


def _comparison(pair: Comparison) -> Json:
    moved = pair.moved().items()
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
        "moved": {name: {"before": old.hits, "after": new.hits} for name, (old, new) in moved},
        "changed": pair.changed(),
    }


def as_json(pairs: Sequence[Comparison]) -> str:
    content = {
        "format": files.FORMAT,
        "worse": any(pair.regressions() for pair in pairs),
        "comparisons": list(map(_comparison, pairs)),
        "scorecards": [as_data(pairs[0].base), *(as_data(pair.other) for pair in pairs)],
    }
    return json.dumps(content, indent=1)


def _markdown(pair: Comparison) -> Iterator[str]:
    base, other = (for_markdown(card.trial.label) for card in (pair.base, pair.other))
    state = "worse" if pair.regressions() else "not worse"
    yield f"### {for_markdown(str(pair.base.trial.packets))}: {other} is {state} than {base}\n"
    yield from (f"- **{for_markdown(reason)}**" for reason in pair.regressions())
    yield f"- {for_markdown(pair.finding())}."
    if pair.other.partial:
        packets = counted(len(pair.other.by_packet), "packet")
        yield f"- They are compared on the {packets} that both have."
    yield from (f"- Changed: {for_markdown(change)}" for change in pair.changed())
    yield f"\n| Measure | {base} | {other} | Change |\n|---|--:|--:|--:|"
    same = {name: (rate, rate) for name, rate in pair.base.headline.items() if rate.total}
    for name, (old, new) in (same | pair.moved()).items():
        yield f"| {name} | {old} | {new} | {new.hits - old.hits:+} |"
    yield ""


def as_markdown(pairs: Sequence[Comparison]) -> str:
    return "\n".join(line for pair in pairs for line in _markdown(pair))
