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
LIKELY = 0.7
"""How alike two names must be to suggest a column."""
PLAIN = 0.8
"""How alike two names must be to all but settle a column."""
_COMMENTS = re.compile(r"\b(?:comment|remark|note|observation)s?\b", re.I)
Elsewhere = Callable[[str], set[str]]
"""Gives the values, squashed, that the bundle's tables have in a column."""


class Proposal(NamedTuple):
    answer: str
    is_sure: bool = False

    @property
    def columns(self) -> set[str]:
        """The columns that it gives: `limit market=Korea` gives two."""
        return {word.partition("=")[0] for word in shlex.split(self.answer)}


class Candidate(NamedTuple):
    score: float
    position: int
    column: str

    def rivals(self, other: "Candidate") -> bool:
        """Whether it is for the other's heading or its column, and is nearly as good."""
        competes = (self.position == other.position) != (self.column == other.column)
        return competes and self.score > other.score - 0.1


def _columns_of(proposed: dict[int, Proposal]) -> set[str]:
    columns = set()
    for proposal in proposed.values():
        columns |= proposal.columns
    return columns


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
        self.header = segment.header
        self.table = segment.table
        self.elsewhere = elsewhere
        self.lacking = self.header.lacking
        self.samples: dict[int, list[str]] = {}
        """Some distinct values of each unknown column that has any."""
        for position in segment.unknown:
            cells = (shown(cells[position]) for _, cells in segment.lines[:MOST_SAMPLES])
            if texts := [text for text in dict.fromkeys(cells) if text not in NOT_STATED]:
                self.samples[position] = texts

    def fits(self, position: int, column: str) -> bool:
        """Whether most of a column's values could be the kit's column."""
        slot = self.table.slot_of.get(column)
        samples = self.samples.get(position, [])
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
        given = self.header.given | _columns_of(proposed) | {NOTE}
        open_columns = [name for name in self.table.columns if name not in given]
        candidates = []
        for position in sorted(self.samples.keys() - proposed.keys()):
            for column in open_columns:
                score = self._score(position, column)
                if score and self.fits(position, column):
                    candidates.append(Candidate(score, position, column))
        return candidates

    def _score(self, position: int, column: str) -> float:
        """Weighs a heading and its values as one column. Zero means that it is not proposed."""
        is_typed = _is_typed(self.table.slot_of.get(column))
        likeness = self.likeness_of_heading(position, column)
        score = likeness
        if not is_typed and self._has_known_values(position, column):
            score = max(score, PLAIN)
        # A column of free text takes any words, and would hide those of `Title status`.
        takes_anything = not is_typed and score == likeness
        least = 0.85 if takes_anything and column not in self.lacking else LIKELY
        if score < least:
            return 0
        score += likeness / 100  # Of two columns with known values, the nearer heading wins.
        return score + 0.05 if column in self.lacking else score

    def likeness_of_heading(self, position: int, column: str) -> float:
        heading, _ = self.header.vocabulary.split_unit(self.header.headings[position])
        is_foreign = heading_key(heading) in map(heading_key, self.table.form.foreign.split(","))
        if is_foreign:  # A spray diary's `Product` is no crop, although other tables' is.
            names = [column] if column in self.lacking else []
        else:
            names = [name for name, columns in self.table.usual.items() if column in columns]
        return max((_likeness(heading, name) for name in names), default=0)

    def _has_known_values(self, position: int, column: str) -> bool:
        """Whether other tables have at least half of these values in the column."""
        samples = self.samples[position]
        known = [text for text in samples if squashed(text) in self.elsewhere(column)]
        return 2 * len(known) >= len(samples)

    def _best(self, candidates: list[Candidate]) -> dict[int, Proposal]:
        """A proposal is sure only if nothing comes near it, for its heading or for its column."""
        proposed: dict[int, Proposal] = {}
        taken = set()
        for best in sorted(candidates, key=lambda candidate: -candidate.score):
            if best.position in proposed or best.column in taken:
                continue
            has_rival = any(other.rivals(best) for other in candidates)
            is_sure = best.score >= PLAIN and not has_rival and best.column in self.lacking
            proposed[best.position] = Proposal(best.column, is_sure)
            taken.add(best.column)
        return proposed

    def _add_only_fits(self, proposed: dict[int, Proposal]) -> None:
        """A needed column that only one of the remaining columns could be is likely that one."""
        taken = _columns_of(proposed)
        slots = self.table.slot_of
        # A date or a number fits fewer columns than a name does, so those are settled first.
        for column in sorted(self.lacking, key=lambda name: not _is_typed(slots.get(name))):
            slot = slots.get(column)
            if column in taken:
                continue
            if slot in self.table.details and not _is_typed(slot):
                continue  # A crop is often just left out, and `Status` would pass for one.
            fitting = []
            for position, samples in self.samples.items():
                if slot is None and not is_a_code(samples[0]):
                    continue  # Only codes are taken for the packets' ids.
                if position not in proposed and self.fits(position, column):
                    fitting.append(position)
            if len(fitting) == 1:
                proposed[fitting[0]] = Proposal(column)

    def _by_scope(self) -> dict[int, Proposal]:
        """Recognises a chart of limits, in which some heading is a market or crop of a packet."""
        if not self.table.is_shared:
            return {}
        measured = self.table.having(lambda slot: slot.column.unit)
        scopes = self.table.having(lambda slot: slot.column.scope)
        for column in self.lacking:
            if column not in measured:
                continue
            positions = [position for position in self.samples if self.fits(position, column)]
            headings = {position: self.header.headings[position] for position in positions}
            for scope in scopes:
                if self.elsewhere(scope).intersection(map(squashed, headings.values())):
                    return {
                        position: Proposal(written(column, [(scope, heading)]))
                        for position, heading in headings.items()
                    }
        return {}
