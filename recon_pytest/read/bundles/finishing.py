"""What is done to a table's cells once all its rows are known."""

from ...core.values import squashed
from ..containers.sheets import Unclear, shown
from .blocks import Block
from .marks import LooseText
from .rows import Segment
from .tables import NOTE, PREFIX

_MERGED = "it is merged, so it could count once or for each cell: unmerge it, and fill each in"


def finish(segment: Segment, block: Block) -> None:
    """Join split cells, translate codes, and check a table against the labels above it."""
    header = segment.header
    has_prefix = any(column.name.endswith(PREFIX) for column in header.columns.values())
    has_split_values = has_prefix or header.parts
    may_have_codes = segment.settings.values
    if has_split_values or may_have_codes or segment.sheet.merged:
        # The cells are changed in a copy, since the sheet may be read again with other settings.
        segment.lines[:] = [(number, list(cells)) for number, cells in segment.lines]
        _join_parts(segment)
        _translate_codes(segment)
        _doubt_merged(segment)
    _compare_with_block(segment, block)


def _join_parts(segment: Segment) -> None:
    """Join each value that is split over several columns.

    A prefix, such as a course's subject, goes only before a cell that starts with a digit. Any
    other cell has its prefix already.
    """
    header = segment.header
    for later, first in header.parts.items():
        for _, cells in segment.lines:
            cells[first] = f"{shown(cells[first])} {shown(cells[later])}".strip()
    positions = {column.name: position for position, column in header.columns.items()}
    for name, position in positions.items():
        prefix = positions.get(name + PREFIX)
        if prefix is None:
            continue
        for _, cells in segment.lines:
            if shown(cells[position])[:1].isdigit():
                cells[position] = f"{shown(cells[prefix])} {shown(cells[position])}".strip()


def _translate_codes(segment: Segment) -> None:
    for position, column in segment.header.columns.items():
        codes = segment.settings.values.get(column.name)
        if not codes:
            continue
        meanings = {code.casefold(): meaning for code, meaning in codes.items()}
        for _, cells in segment.lines:
            cells[position] = meanings.get(shown(cells[position]).casefold(), cells[position])


def _doubt_merged(segment: Segment) -> None:
    """Mark as unclear each merged cell in a column whose cells are added up."""
    summed = segment.table.having(lambda slot: slot.column.summed)
    for position, column in segment.header.columns.items():
        if column.name not in summed:
            continue
        for number, cells in segment.lines:
            if (number, position) in segment.sheet.merged:
                cells[position] = Unclear(shown(cells[position]), _MERGED)


def _compare_with_block(segment: Segment, block: Block) -> None:
    """Add a remark where a label, such as `Crop: Pears`, disagrees with that column's cells."""
    for position, column in segment.header.columns.items():
        stated = shown(block.constants.get(column.name, ""))
        if not stated or column.name == NOTE:
            continue
        written = {squashed(shown(cells[position])) for _, cells in segment.lines}
        disagreeing = written - {"", squashed(stated)}
        if disagreeing:
            place = segment.sheet.place(segment.number)
            segment.remarks.append(LooseText("text above", f"{column.name}: {stated}", place))
