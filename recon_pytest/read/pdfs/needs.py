"""Tells which details a PDF may lack, because no decision depends on them."""

from collections.abc import Iterable

from ...core.errors import InputError
from ..bundles.rows import Segment
from ..bundles.tables import Table


def spared_details(main: Table, segments: Iterable[Segment]) -> set[str]:
    """A crop is spared, for instance, unless the user's limits are listed by crop."""
    given: set[str] = set()
    for segment in segments:
        if segment.table is not main:
            given.update(f"{segment.table.name}.{column}" for column in segment.header.given)
    spared = set()
    for slot in main.details:
        if slot.column.needed_by and given.isdisjoint(slot.column.needed_by):
            spared.add(slot.heading)
    return spared


def drop_unreadable_details(segment: Segment) -> None:
    """A spared detail such as `03/04/2026` is left to the look, and is not worth a question."""
    row = next(segment.rows(), None)
    if row is None:
        return
    constants = segment.header.constants
    for column in segment.sheet.spared.intersection(constants):
        try:
            row.stated(segment.table.slot_of[column], constants[column])
        except InputError:
            del constants[column]
