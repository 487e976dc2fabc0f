"""Proposes what an unknown column is, from its values as well as its heading."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from typing import NamedTuple

from ...core import values
from ...core.cells import NOT_STATED, read_cell
from ...core.columns import CellText
from ...core.slots import Slot
from ...core.values import squashed
from ..containers.sheets import SheetLine, shown
from .headers import Header

MOST_SAMPLES = 200
LIKELY, PLAIN = 0.6, 0.8
"""How alike two names must be to suggest a column, and to all but settle it."""


class Proposal(NamedTuple):
    column: str
    is_sure: bool
    """False if it is only a guess, which is offered and never preselected."""


def _likeness(heading: str, name: str) -> float:
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).lower())
    starts = any(
        len(word) > 2 and name.startswith(word) and len(word) * 3 > len(name) for word in words
    )
    return max(
        SequenceMatcher(None, squashed(heading), name).ratio(),
        0.7 * starts,
        PLAIN * (name in words),
    )


def _reads(slot: Slot, text: str) -> bool:
    cell = CellText(
        text,
        lambda figure: values.number(figure, values.decimal_mark(figure) or "point"),
        values.likely_day,
    )
    with suppress(ValueError):
        read_cell(slot, cell)
        return True
    return False


def _is_a_name(text: str) -> bool:
    with suppress(ValueError):
        values.likely_day(text)
        return False
    return bool(re.search(r"[^\W\d]", text))


class Evidence(NamedTuple):
    """What a column's values say for its being one of the kit's."""

    fit: bool
    is_typed: bool
    are_known: bool
    """Whether most of them stand in that column of another table."""


def _evidence(slot: Slot | None, samples: list[str], known: set[str]) -> Evidence:
    is_typed = bool(slot and (slot.type is not str or slot.choices))
    fitting = [
        text
        for text in samples
        if not slot or (_reads(slot, text) and (is_typed or slot.column.read or _is_a_name(text)))
    ]
    shared = [text for text in samples if squashed(text) in known]
    return Evidence(
        len(fitting) >= 0.8 * len(samples),
        is_typed,
        not is_typed and 2 * len(shared) >= len(samples),
    )


def proposals(
    header: Header, lines: Sequence[SheetLine], elsewhere: Callable[[str], set[str]]
) -> dict[int, Proposal]:
    """`elsewhere` gives the values that the bundle's other tables have in a column."""
    table, scored = header.table, []
    open_columns = [column for column in table.columns if column not in header.given]
    known = {column: set(map(squashed, elsewhere(column))) for column in open_columns}
    for position in header.unknown:
        cells = (
            shown(cells[position]) for _, cells in lines[:MOST_SAMPLES] if position < len(cells)
        )
        samples = [text for text in dict.fromkeys(cells) if text not in NOT_STATED]
        for column in open_columns if samples else ():
            evidence = _evidence(table.slot_of.get(column), samples, known[column])
            names = (name for name, columns in table.usual.items() if column in columns)
            likeness = max(_likeness(header.headings[position], name) for name in names)
            is_needed = column in header.lacking
            score = max(
                likeness, PLAIN * evidence.are_known, LIKELY * (evidence.is_typed and is_needed)
            )
            if evidence.fit and score >= LIKELY + 0.1 * (not is_needed):
                scored.append((score + likeness / 100 + 0.05 * is_needed, position, column))
    return _best(scored, header)


def _best(scored: list[tuple[float, int, str]], header: Header) -> dict[int, Proposal]:
    """A proposal is sure only if nothing else comes near it, for its heading or for its column."""
    found: dict[int, Proposal] = {}
    for score, position, column in sorted(scored, key=lambda each: (-each[0], each[1])):
        if position not in found and all(each.column != column for each in found.values()):
            rivals = [
                s
                for s, n, name in scored
                if (n == position) != (name == column) and s > score - 0.1
            ]
            found[position] = Proposal(
                column, score >= PLAIN and not rivals and column in header.lacking
            )
    return found
