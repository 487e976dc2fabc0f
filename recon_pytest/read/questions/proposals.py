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
"""How many of a table's first lines are sampled."""
LIKELY = 0.7
"""How alike two names must be to suggest a column."""
VERY_LIKELY = 0.8
"""How alike two names must be for a proposal to be sure."""
NEARLY_EXACT = 0.85
"""How alike two names must be to suggest an optional column of free text."""
RIVAL_WITHIN = 0.1
"""How close another candidate's score must come to put a proposal in doubt."""
LEAST_SHARE_THAT_FITS = 0.8
"""The share of a column's values that must be readable as the kit's column."""
_COMMENTS = re.compile(r"\b(?:comment|remark|note|observation)s?\b", re.I)
_DECIMAL_NUMBER = re.compile(r"[<>]?\d*[.,]\d+")
_CODE = re.compile(
    r"[A-Za-z][\w/-]*\d[\w/-]*"  # a word that starts with a letter and has a digit
    r"|\d[\w/-]{3,}"  # or a word of four or more characters that starts with a digit
)
ValuesInBundle = Callable[[str], set[str]]
"""A function from a column's name to the squashed values that the bundle's tables have in it."""


class Proposal(NamedTuple):
    """A guess at what one of the user's columns means."""

    answer: str
    """The name of the kit's column, followed by any fixed values that the heading implies.

    `limit market=Korea` means that the cells are limits, and that the market of each is Korea.
    """
    is_sure: bool = False
    is_one_of_several: bool = False
    """Whether the values would fit several of the kit's columns, so that a person must choose."""

    @property
    def main_column(self) -> str:
        """The kit's column that the user's cells fill, which is `limit` in `limit market=Korea`."""
        return self.answer.split()[0]

    @property
    def columns(self) -> set[str]:
        """The columns that it gives: `limit market=Korea` gives two."""
        return {word.partition("=")[0] for word in shlex.split(self.answer)}


class Candidate(NamedTuple):
    """A guess that the user's column at `position` is the kit's column named `column`."""

    score: float
    position: int
    column: str

    def rivals(self, other: "Candidate") -> bool:
        """Return whether this candidate competes with another, and scores nearly as well."""
        same_position = self.position == other.position
        same_column = self.column == other.column
        if same_position and same_column:  # A candidate is not its own rival.
            return False
        return (same_position or same_column) and self.score > other.score - RIVAL_WITHIN


def _columns_of(proposed: dict[int, Proposal]) -> set[str]:
    columns = set()
    for proposal in proposed.values():
        columns |= proposal.columns
    return columns


def written(column: str, fixed: Iterable[tuple[str, str]]) -> str:
    """A heading's meaning as recon.toml gives it, such as `claimed meal=lunch`."""
    return " ".join([column, *(f"{name}={shlex.quote(value)}" for name, value in sorted(fixed))])


def _likeness(heading: str, name: str) -> float:
    """Score from 0 to 1 how like a user's heading is to one of the kit's names for a column."""
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).lower())
    likeness = SequenceMatcher(None, squashed(heading), name).ratio()
    if name in words:
        return max(likeness, VERY_LIKELY)
    if any(_abbreviates(word, name) for word in words):
        return max(likeness, LIKELY)
    return likeness


def _abbreviates(word: str, name: str) -> bool:
    """Return whether a word is a short form of a name, as `conc` is of `concentrate`."""
    is_long_enough = len(word) > 2 and len(word) > len(name) / 3
    return is_long_enough and name.startswith(word)


def _is_a_date(text: str) -> bool:
    try:
        values.likely_day(text)
    except ValueError:
        return False
    return True


def _is_typed(slot: Slot | None) -> bool:
    """Return whether a column takes only numbers, dates or set choices, and not any text."""
    return bool(slot and (slot.type is not str or slot.choices))


def could_be(slot: Slot | None, text: str) -> bool:
    """Return whether a text could be a value of a column. A slot of None is the column of ids."""
    if slot is None:
        return not _is_a_date(text) and not _DECIMAL_NUMBER.fullmatch(text)
    if _is_typed(slot):
        return can_read(slot, text)
    if slot.column.read:  # The column's own reader tells which texts it takes.
        return can_read(slot, text)
    # Any text can be read as plain text, so this one must also look like a name.
    is_a_name = bool(re.search(r"[^\W\d]", text)) and not _is_a_date(text)
    return can_read(slot, text) and is_a_name


def is_a_code(text: str) -> bool:
    """Whether a text looks like an id, as `GA-88` and `900412` do."""
    return bool(_CODE.fullmatch(text)) and not _is_a_date(text)


class Proposer:
    """Weighs each of a table's unknown columns against each unassigned column of the kit."""

    def __init__(self, segment: Segment, values_in_bundle: ValuesInBundle) -> None:
        self.header = segment.header
        self.table = segment.table
        self.values_in_bundle = values_in_bundle
        self.lacking = self.header.lacking
        """The kit's required columns that the header does not give yet."""
        self.samples: dict[int, list[str]] = {}
        """Some distinct values of each unknown column that has any."""
        first_lines = segment.lines[:MOST_SAMPLES]
        for position in segment.unknown:
            distinct = dict.fromkeys(shown(cells[position]) for _, cells in first_lines)
            texts = [text for text in distinct if text not in NOT_STATED]
            if texts:
                self.samples[position] = texts

    def fits(self, position: int, column: str) -> bool:
        """Whether most of a column's values could be the kit's column."""
        slot = self.table.slot_of.get(column)
        samples = self.samples.get(position, [])
        return sum(could_be(slot, text) for text in samples) >= LEAST_SHARE_THAT_FITS * len(samples)

    def proposals(self) -> dict[int, Proposal]:
        """Return the proposal for each unknown column that has one, by the column's position."""
        proposed = self._by_scope()
        proposed |= self._best(self._candidates(proposed))
        for position in self.samples.keys() - proposed.keys():
            if _COMMENTS.search(self.header.headings[position]):
                proposed[position] = Proposal(NOTE)
        self._propose_by_elimination(proposed)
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
        """Score the user's column at `position` as the kit's `column`. Zero rules it out."""
        is_typed = _is_typed(self.table.slot_of.get(column))
        likeness = self.likeness_of_heading(position, column)
        # Values that other tables have in this column make up for a poor heading.
        has_familiar_text = not is_typed and self._has_known_values(position, column)
        rests_on_values = has_familiar_text and likeness < VERY_LIKELY
        score = VERY_LIKELY if rests_on_values else likeness
        # A column of free text accepts any words. If the column `Title status` were read as a
        # course's title, a warning in its cells would go unseen. So an optional column of free
        # text needs a closer heading, unless its values speak for it.
        is_still_required = column in self.lacking
        is_optional_free_text = not is_typed and not is_still_required
        least = LIKELY
        if is_optional_free_text and not rests_on_values:
            least = NEARLY_EXACT
        if score < least:
            return 0
        score += likeness / 100  # Of two columns with known values, the nearer heading wins.
        if is_still_required:  # A required column wins over an optional one.
            score += 0.05
        return score

    def likeness_of_heading(self, position: int, column: str) -> float:
        """Score how like the heading at this position is to the nearest name of a kit's column."""
        heading, _ = self.header.vocabulary.split_unit(self.header.headings[position])
        # Some headings do not have their usual meaning in this table: `Product` usually means the
        # crop, but not in a spray diary. Such a heading is compared only with the column's own
        # name, and only if the table needs that column.
        misleading_headings = map(heading_key, self.table.form.misleading_headings)
        if heading_key(heading) in misleading_headings:
            names = [column] if column in self.lacking else []
        else:
            names = [name for name, columns in self.table.usual.items() if column in columns]
        return max((_likeness(heading, name) for name in names), default=0)

    def _has_known_values(self, position: int, column: str) -> bool:
        """Whether other tables have at least half of these values in the column."""
        samples = self.samples[position]
        known = [text for text in samples if squashed(text) in self.values_in_bundle(column)]
        return 2 * len(known) >= len(samples)

    def _best(self, candidates: list[Candidate]) -> dict[int, Proposal]:
        """Propose the best candidates, using each heading and each column at most once.

        A proposal is sure only if its column is required, its score is high and it has no rival.
        """
        proposed: dict[int, Proposal] = {}
        taken = set()
        for best in sorted(candidates, key=lambda candidate: -candidate.score):
            if best.position in proposed or best.column in taken:
                continue
            has_rival = any(other.rivals(best) for other in candidates)
            is_sure = best.score >= VERY_LIKELY and not has_rival and best.column in self.lacking
            proposed[best.position] = Proposal(best.column, is_sure, self._is_one_of_several(best))
            taken.add(best.column)
        return proposed

    def _is_one_of_several(self, candidate: Candidate) -> bool:
        """Return whether the values would fit another of the kit's columns just as well.

        `Rep. Limit` resembles `limit`, but its numbers could as well be the `loq`. The answer is
        always False for a required column: the table must have it, so it is the likeliest meaning.
        """
        _, position, column = candidate
        if column in self.lacking:
            return False
        is_typed = _is_typed(self.table.slot_of.get(column))
        if not is_typed and self._has_known_values(position, column):
            return False
        others = self.table.slot_of.keys() - self.header.given - {column, NOTE}
        if is_typed:  # Any words fit a column of free text, so that is not as good a fit.
            others = {other for other in others if _is_typed(self.table.slot_of[other])}
        return any(self.fits(position, other) for other in others)

    def _propose_by_elimination(self, proposed: dict[int, Proposal]) -> None:
        """Add a proposal for each required column that the values of only one heading fit."""
        taken = _columns_of(proposed)
        slots = self.table.slot_of
        # A date or a number fits fewer columns than a name does, so those are settled first.
        for column in sorted(self.lacking, key=lambda name: not _is_typed(slots.get(name))):
            slot = slots.get(column)
            if column in taken:
                continue
            # A detail in free text, such as the crop, is often in no column at all. Any column
            # of words would fit it, so being the only one that fits proves nothing.
            if slot in self.table.details and not _is_typed(slot):
                continue
            is_the_id_column = slot is None
            fitting = []
            for position, samples in self.samples.items():
                if is_the_id_column and not is_a_code(samples[0]):
                    continue
                if position not in proposed and self.fits(position, column):
                    fitting.append(position)
            if len(fitting) == 1:
                proposed[fitting[0]] = Proposal(column)

    def _by_scope(self) -> dict[int, Proposal]:
        """Propose meanings for a shared table that has one column for each market, or each crop.

        Such a table is recognised by a heading that is a market or crop elsewhere in the bundle.
        """
        if not self.table.is_shared:
            return {}
        columns_with_units = self.table.having(lambda slot: slot.column.unit)  # such as `limit`
        scope_columns = self.table.having(lambda slot: slot.column.scope)  # such as `market`
        for needed in self.lacking:
            if needed not in columns_with_units:
                continue
            positions = [position for position in self.samples if self.fits(position, needed)]
            headings = {position: self.header.headings[position] for position in positions}
            squashed_headings = set(map(squashed, headings.values()))
            for scope in scope_columns:
                has_a_known_value = squashed_headings & self.values_in_bundle(scope)
                if has_a_known_value:  # If one heading is a market, they are all taken as markets.
                    return {
                        position: Proposal(written(needed, [(scope, heading)]))
                        for position, heading in headings.items()
                    }
        return {}
