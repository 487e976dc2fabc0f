"""Proposes what an unknown column is, from its values as well as its heading."""

import re
import shlex
from collections.abc import Callable, Iterable
from difflib import SequenceMatcher
from typing import NamedTuple

from ...core import values
from ...core.cells import NOT_STATED, can_read
from ...core.slots import Slot
from ...core.values import heading_key, squashed
from ..bundles.rows import Segment
from ..bundles.tables import NOTE
from ..containers.sheets import shown

MOST_SAMPLES = 200
LIKELY, PLAIN = 0.7, 0.8
"""How alike two names must be to suggest a column, and to all but settle it."""
_COMMENTS = re.compile(r"\b(?:comment|remark|note|observation)s?\b", re.I)
Elsewhere = Callable[[str], set[str]]
"""Gives the values, squashed, that the bundle's tables have in a column."""


class Proposal(NamedTuple):
    answer: str
    is_sure: bool = False

    @property
    def columns(self) -> set[str]:
        """Those that it gives: `limit market=Korea` gives two."""
        return {word.partition("=")[0] for word in shlex.split(self.answer)}


class Candidate(NamedTuple):
    score: float
    position: int
    column: str


def written(column: str, fixed: Iterable[tuple[str, str]]) -> str:
    """A heading's meaning as recon.toml gives it, such as `claimed meal=lunch`."""
    return " ".join([column, *(f"{name}={shlex.quote(value)}" for name, value in sorted(fixed))])


def _likeness(heading: str, name: str) -> float:
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).lower())
    likeness = SequenceMatcher(None, squashed(heading), name).ratio()
    if name in words:
        return max(likeness, PLAIN)
    if any(len(word) > max(2, len(name) / 3) and name.startswith(word) for word in words):
        return max(likeness, LIKELY)
    return likeness


def _is_a_date(text: str) -> bool:
    try:
        values.likely_day(text)
    except ValueError:
        return False
    return True


def _is_typed(slot: Slot | None) -> bool:
    return bool(slot and (slot.type is not str or slot.choices))


def could_be(slot: Slot | None, text: str) -> bool:
    """With no slot, the column is that of the packets' ids."""
    if slot is None:
        return not _is_a_date(text) and not re.fullmatch(r"[<>]?\d*[.,]\d+", text)
    if _is_typed(slot):
        return can_read(slot, text)
    is_a_name = bool(re.search(r"[^\W\d]", text)) and not _is_a_date(text)
    return can_read(slot, text) and (is_a_name or bool(slot.column.read))


def is_a_code(text: str) -> bool:
    """Whether a text looks like an id, as `GA-88` and `900412` do."""
    is_one_word = re.fullmatch(r"[A-Za-z][\w/-]*\d[\w/-]*|\d[\w/-]{3,}", text)
    return bool(is_one_word) and not _is_a_date(text)


class Proposer:
    """Weighs each unknown column of one table against each column that the table has not."""

    def __init__(self, segment: Segment, elsewhere: Elsewhere) -> None:
        self.header, self.table, self.elsewhere = segment.header, segment.table, elsewhere
        self.lacking = self.header.lacking
        self.samples: dict[int, list[str]] = {}
        for position in segment.unknown:
            cells = (shown(cells[position]) for _, cells in segment.lines[:MOST_SAMPLES])
            if texts := [text for text in dict.fromkeys(cells) if text not in NOT_STATED]:
                self.samples[position] = texts

    def fits(self, position: int, column: str) -> bool:
        """Whether most of a column's values could be the kit's column."""
        slot, samples = self.table.slot_of.get(column), self.samples.get(position, [])
        return sum(could_be(slot, text) for text in samples) >= 0.8 * len(samples)

    def proposals(self) -> dict[int, Proposal]:
        """By the position of each unknown column that has one."""
        proposed = self._by_scope()
        proposed |= self._best(self._candidates(proposed))
        for position in self.samples.keys() - proposed.keys():
            if _COMMENTS.search(self.header.headings[position]):
                proposed[position] = Proposal(NOTE)
        self._add_only_fits(proposed)
        return proposed

    def _candidates(self, proposed: dict[int, Proposal]) -> list[Candidate]:
        given = self.header.given.union(*(proposal.columns for proposal in proposed.values()))
        open_columns = [name for name in self.table.columns if name not in {*given, NOTE}]
        candidates = []
        for position in sorted(self.samples.keys() - proposed.keys()):
            for column in open_columns:
                score = self._score(position, column)
                if score and self.fits(position, column):
                    candidates.append(Candidate(score, position, column))
        return candidates

    def _score(self, position: int, column: str) -> float:
        """Zero if the column is not worth proposing."""
        slot, samples = self.table.slot_of.get(column), self.samples[position]
        heading, _ = self.header.vocabulary.split_unit(self.header.headings[position])
        if heading_key(heading) in map(heading_key, self.table.form.foreign.split(",")):
            names = [column] if column in self.lacking else []
        else:
            names = [name for name, columns in self.table.usual.items() if column in columns]
        likeness = max((_likeness(heading, name) for name in names), default=0)
        score = likeness
        if not _is_typed(slot):
            known = sum(squashed(text) in self.elsewhere(column) for text in samples)
            score = max(score, PLAIN if 2 * known >= len(samples) else 0)
        if column in self.lacking:
            return score + likeness / 100 + 0.05 if score >= LIKELY else 0
        # A column of free text takes any words, and would hide those of `Title status`.
        takes_anything = not _is_typed(slot) and score == likeness
        return score + likeness / 100 if score >= (0.85 if takes_anything else LIKELY) else 0

    def _best(self, candidates: list[Candidate]) -> dict[int, Proposal]:
        """A proposal is sure only if nothing comes near it, for its heading or for its column."""
        proposed: dict[int, Proposal] = {}
        taken = set()
        for best in sorted(candidates, key=lambda candidate: -candidate.score):
            if best.position in proposed or best.column in taken:
                continue
            has_rival = any(
                (other.position == best.position) != (other.column == best.column)
                and other.score > best.score - 0.1
                for other in candidates
            )
            is_sure = best.score >= PLAIN and not has_rival and best.column in self.lacking
            proposed[best.position] = Proposal(best.column, is_sure)
            taken.add(best.column)
        return proposed

    def _add_only_fits(self, proposed: dict[int, Proposal]) -> None:
        """A needed column that only one of the remaining columns could be is likely that one."""
        taken = set().union(*(proposal.columns for proposal in proposed.values()))
        # A date or a number fits fewer columns than a name does, so those are settled first.
        for column in sorted(
            self.lacking, key=lambda name: not _is_typed(self.table.slot_of.get(name))
        ):
            fitting = [n for n in self.samples if n not in proposed and self.fits(n, column)]
            slot = self.table.slot_of.get(column)
            if slot in self.table.details and not _is_typed(slot):
                continue  # a crop is often just left out, and `Status` would pass for one
            if slot is None:
                fitting = [n for n in fitting if is_a_code(self.samples[n][0])]
            if column not in taken and len(fitting) == 1:
                proposed[fitting[0]] = Proposal(column)

    def _by_scope(self) -> dict[int, Proposal]:
        """A chart of limits with a column for each market has some market of the packets."""
        measured = self.table.having(lambda slot: slot.column.unit)
        for column in self.lacking if self.table.is_shared else ():
            if column not in measured:
                continue
            headings = {n: self.header.headings[n] for n in self.samples if self.fits(n, column)}
            for scope in self.table.having(lambda slot: slot.column.scope):
                if not self.elsewhere(scope).isdisjoint(map(squashed, headings.values())):
                    return {
                        position: Proposal(written(column, [(scope, heading)]))
                        for position, heading in headings.items()
                    }
        return {}
