"""Gives the columns of a PDF's sheets their meaning, asking only for what a decision needs.

A PDF's other text and its titles do not become leftovers, because a person looks at every page.
"""

from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

from ...core.errors import InputError
from ..bundles.rows import Segment, TableRow
from ..bundles.scanning import Scan
from ..bundles.scopes import Scopes
from ..bundles.tables import Table
from ..containers.sheets import Cell, Sheet, shown

if TYPE_CHECKING:
    from .documents import Document


def spared_details(main: Table, segments: Iterable[Segment]) -> set[str]:
    """Return the headings of the details that a PDF may lack, because no other table uses them.

    For example, a PDF need not name the crop if the table of limits has no column for the crop.
    """
    other_columns: set[str] = set()
    for segment in segments:
        if segment.table is not main:
            for column in segment.header.given:
                other_columns.add(f"{segment.table.name}.{column}")
    spared = set()
    for slot in main.details:
        needed_by = slot.column.needed_by  # A detail that lists no such column is always needed.
        if needed_by and other_columns.isdisjoint(needed_by):
            spared.add(slot.heading)
    return spared


def scan_document(
    document: "Document", scopes: Scopes, joined: Collection[str], spared: set[str]
) -> list[Sheet]:
    """Fill in the document's segments, and return those of its sheets that lack a needed column.

    A sheet need not give the details in `joined`, which other tables give, or those in `spared`, on
    which no decision depends.
    """
    lacking = []
    for sheet in document.sheets:
        sheet.spared = spared
        excused = {*joined, *spared}
        if sheet.is_typed:  # The details of its packet come from the rows that were read.
            excused.update(slot.heading for slot in document.vocabulary.table.details)
        scan = Scan(sheet, [document.vocabulary], scopes, given_elsewhere=excused)
        segments = scan.run().segments
        has_rows = any(segment.lines for segment in segments)
        is_an_unread_typed_row = sheet.is_typed and not has_rows
        if is_an_unread_typed_row or not segments:
            lacking.append(sheet)
            continue
        for segment in segments:
            segment.titles = []  # A person sees them on the page, so they are no leftovers.
            _drop_unreadable_details(segment)
            _follow_references(segment)
            if not sheet.is_typed:
                _set_aside_unreadable_rows(segment, document)
        document.segments += segments
    return lacking


def _can_read(row: TableRow, column: str, cell: Cell) -> bool:
    try:
        row.stated(row.layout.segment.table.slot_of[column], cell)
    except InputError:
        return False
    return True


def _drop_unreadable_details(segment: Segment) -> None:
    """Drop each spared detail that cannot be read, such as the ambiguous date `03/04/2026`.

    No decision needs it and a person looks at the page, so it is not worth a question.
    """
    row = next(segment.rows(), None)
    constants = segment.header.constants
    for column in segment.sheet.spared.intersection(constants):
        if row and not _can_read(row, column, constants[column]):
            del constants[column]
            segment.header.assumed.pop(column, None)


def _set_aside_unreadable_rows(segment: Segment, document: "Document") -> None:
    """Set aside a few rows that cannot be read, so that the others can be decided.

    If half or more cannot be read, they probably share a cause. They are then kept, so that the
    packet is refused for that cause.
    """
    causes: dict[int, str] = {}
    for row in segment.rows():
        try:
            for slot in segment.table.slots:
                if slot.heading in row.layout.positions:
                    row.value(slot)
        except InputError as error:
            causes.setdefault(row.number, error.cause)
    if not causes:
        return
    if 2 * len(causes) >= len(segment.lines):
        # The right values may be in an unknown column, so the user is asked about those columns.
        segment.unknown = segment.header.unknown
        return
    segment.lines[:] = [(number, cells) for number, cells in segment.lines if number not in causes]
    for number, cause in causes.items():
        document.unreadable[segment.sheet, number] = cause


def _follow_references(segment: Segment) -> None:
    """Rewrite a cell such as `< MRL` with the number that its row has in the column `MRL`."""
    header = segment.header
    positions = {}
    units = []
    for position, heading in enumerate(header.headings):
        bare, unit = header.vocabulary.split_unit(heading)
        positions[bare.casefold()] = position
        units.append(unit)

    for row in segment.rows():
        for column, position in row.layout.positions.items():
            cell = row.cells[position]
            text = shown(cell)
            if not text.startswith("<") or column not in segment.table.slot_of:
                continue
            heading_in_cell = text.removeprefix("<").strip().casefold()
            other_position = positions.get(heading_in_cell)
            if other_position is None or units[other_position] != units[position]:
                continue
            other_cell = row.cells[other_position]
            # A cell such as `< LOQ` may have a meaning of its own, which is kept.
            if other_cell != "" and not _can_read(row, column, cell):
                row.cells[position] = f"<{shown(other_cell)}"
