"""What an arm would score if it gave the same answer whatever the packet said."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ...core.answers import REFER
from ...core.kit import Kit
from ...core.text import excerpt
from .outcomes import Outcome, by_packet

EVERY_LINE = ""
Answers = tuple[tuple[str, str], ...]
"""An answer for each line's id, or one for EVERY_LINE."""


class Constant(NamedTuple):
    """A free arm that ignores its packet. It is right wherever the key has its answer."""

    kit: Kit
    answers: dict[str, str]

    @property
    def name(self) -> str:
        distinct = set(self.answers.values())
        if len(distinct) > 1:
            return f"always giving each {'field' if self.kit.extracts else 'line'} one answer"
        return f"always answering {excerpt(distinct.pop(), 60)}"

    def is_right(self, outcome: Outcome) -> bool:
        return self.answers.get(_place(self.kit, outcome)) == _keyed(outcome)


def _place(kit: Kit, outcome: Outcome) -> str:
    """Only where every packet has the same lines can each line have its own constant."""
    return outcome.line if kit.checks else EVERY_LINE


def _keyed(outcome: Outcome) -> str:
    return " ".join(filter(None, (outcome.expected, outcome.expected_ground)))


def _without_copies(outcomes: Sequence[Outcome]) -> list[list[Outcome]]:
    first_copies: dict[str, list[Outcome]] = {}
    for lines in by_packet(outcomes).values():
        first_copies.setdefault(lines[0].document, lines)
    return list(first_copies.values())


def most_accurate(kit: Kit, outcomes: Sequence[Outcome]) -> Constant:
    """The constant that gets the most lines right."""
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for lines in _without_copies(outcomes):
        for outcome in lines:
            counts[_place(kit, outcome)][_keyed(outcome)] += 1
    answers = {place: answers.most_common(1)[0][0] for place, answers in counts.items()}
    return Constant(kit, answers)


def safest(kit: Kit, outcomes: Sequence[Outcome]) -> Constant | None:
    """Of the constants that clear nothing wrongly, the one that gets most packets wholly right."""
    must_not_clear = {_place(kit, line) for line in outcomes if line.expected != kit.clear}
    counts: Counter[Answers] = Counter()
    for lines in _without_copies(outcomes):
        answers = tuple(dict.fromkeys((_place(kit, line), _keyed(line)) for line in lines))
        is_constant = len(dict(answers)) == len(answers)
        clears = {_place(kit, line) for line in lines if line.expected == kit.clear}
        needs_a_person = any(line.expected == REFER for line in lines)
        if is_constant and clears.isdisjoint(must_not_clear) and not needs_a_person:
            counts[answers] += 1
    return Constant(kit, dict(counts.most_common(1)[0][0])) if counts else None


def ignores_its_packets(kit: Kit, outcomes: Sequence[Outcome]) -> bool:
    """Whether an arm gave one decision, or one for each check, to every packet."""
    given = {(_place(kit, line), line.got) for line in outcomes if line.got is not None}
    return len(dict(given)) == len(given)
