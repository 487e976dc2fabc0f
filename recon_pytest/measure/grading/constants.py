"""What an arm would score if it gave the same answer whatever the packet said."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ...core.answers import REFER
from ...core.kit import Kit
from ...core.text import excerpt
from .outcomes import Outcome, by_packet

EVERY_LINE = ""
"""Stands in for a line's id, where one answer is given to all lines."""
Answers = tuple[tuple[str, str], ...]
"""Pairs of a line's id and its answer, or a single pair for EVERY_LINE."""


class Constant(NamedTuple):
    """An imaginary arm that gives the same answers whatever a packet says."""

    kit: Kit
    answers: dict[str, str]
    """The answer to each line by the line's id, or a single answer under EVERY_LINE."""

    @property
    def name(self) -> str:
        distinct = set(self.answers.values())
        if len(distinct) <= 1:
            return f"always answering {excerpt(distinct.pop(), 60)}"
        if self.kit.extracts:
            return "always giving each field one answer"
        return "always giving each line one answer"

    def is_right(self, outcome: Outcome) -> bool:
        return self.answers.get(_entry_for(self.kit, outcome)) == _right_answer(outcome)


def _entry_for(kit: Kit, outcome: Outcome) -> str:
    """Return the entry of `Constant.answers` that applies to this line."""
    # In a kit with `checks`, every packet has the same lines, so each line can have its own answer.
    if kit.checks:
        return outcome.line
    return EVERY_LINE


def _right_answer(outcome: Outcome) -> str:
    """Return the key's answer to a line: its decision, and its ground if it has one."""
    if outcome.expected_ground:
        return f"{outcome.expected} {outcome.expected_ground}"
    return outcome.expected


def _without_copies(outcomes: Sequence[Outcome]) -> list[list[Outcome]]:
    """Return the lines of the first copy of each document."""
    first_copies: dict[str, list[Outcome]] = {}
    for lines in by_packet(outcomes).values():
        first_copies.setdefault(lines[0].document, lines)
    return list(first_copies.values())


def most_accurate(kit: Kit, outcomes: Sequence[Outcome]) -> Constant:
    """Return the constant that gets the most lines right."""
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for lines in _without_copies(outcomes):
        for line in lines:
            counts[_entry_for(kit, line)][_right_answer(line)] += 1

    answers = {}
    for entry, count in counts.items():
        answers[entry], _ = count.most_common(1)[0]
    return Constant(kit, answers)


def safest(kit: Kit, outcomes: Sequence[Outcome]) -> Constant | None:
    """Return the constant that gets the most packets wholly right and clears nothing wrongly."""
    must_not_clear = {_entry_for(kit, line) for line in outcomes if line.expected != kit.clear}
    counts: Counter[Answers] = Counter()
    for lines in _without_copies(outcomes):
        answers = _safe_answers(kit, lines, must_not_clear)
        if answers is not None:
            counts[answers] += 1
    if not counts:
        return None
    commonest, _ = counts.most_common(1)[0]
    return Constant(kit, dict(commonest))


def _safe_answers(kit: Kit, lines: Sequence[Outcome], must_not_clear: set[str]) -> Answers | None:
    """Return the constant answers that get a packet wholly right, if any do so safely."""
    answers: dict[str, str] = {}
    for line in lines:
        entry = _entry_for(kit, line)
        if line.expected == REFER:  # The packet needs a person, whatever is answered.
            return None
        if line.expected == kit.clear and entry in must_not_clear:
            return None
        answer = _right_answer(line)
        if entry in answers and answers[entry] != answer:
            return None  # Two lines that must share an answer need different answers.
        answers[entry] = answer
    return tuple(answers.items())


def ignores_its_packets(kit: Kit, outcomes: Sequence[Outcome]) -> bool:
    """Return whether an arm answered as a `Constant` does, with the same decisions every time."""
    first_decisions: dict[str, str] = {}
    for line in outcomes:
        if line.got is None:
            continue
        first = first_decisions.setdefault(_entry_for(kit, line), line.got)
        if line.got != first:
            return False
    return True
