"""Saves in recon.toml the rows that a person types in, or strikes out, for a PDF."""

from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path

import tomlkit

from ...core.errors import InputError, ReconError
from ...core.settings import TypedRow
from ...core.text import tidy
from ...core.values import heading_key
from ..bundles.headers import Header
from ..bundles.rows import Segment
from ..containers.sheets import Cell, Sheet
from ..questions.answers import editing
from .marking import MarkedPdf


def type_in(
    pdf: MarkedPdf,
    settings_file: Path,
    by: str,
    typed: Mapping[str, str],
    replaces: int | None = None,
    like: int | None = None,
) -> TypedRow:
    """Save a row that a person has typed for a PDF. `typed` has the cells, by heading.

    With `replaces`, the row corrects the row of that number, whose other cells stay as they are.
    Otherwise it is a new row, which takes its id and unit from the row numbered `like`.
    """
    rows = list(pdf.document.typed)
    cells = pdf.blank_row(like)
    misread_text = ""  # This stays empty unless the row corrects a printed row.
    if replaces:
        old = pdf.row(replaces)
        cells = dict(old.cells)
        if old.printed:
            misread_text = old.printed.text
        elif old.typed:
            misread_text = old.typed.replaces
            rows.remove(old.typed)
    for name, text in typed.items():
        cells[_heading_for(name, pdf, list(cells))] = tidy(text)
    cells = {heading: text for heading, text in cells.items() if text}
    _require_readable(pdf, cells)
    key = pdf.document.vocabulary.tables.key
    if key in cells and cells[key] == pdf.document.stand_in_id:
        del cells[key]  # A new name for the file or its packet must not leave the row behind.
    row = TypedRow(by=_signed(by), on=str(date.today()), replaces=misread_text, cells=cells)
    _save(pdf, settings_file, [*rows, row])
    return row


def strike_out(pdf: MarkedPdf, settings_file: Path, by: str, numbers: Sequence[int]) -> None:
    """Strike out the rows with these numbers. For a row that was typed in, undo the typing."""
    rows = list(pdf.document.typed)
    for row in map(pdf.row, dict.fromkeys(numbers)):
        if row.printed:
            rows.append(TypedRow(by=_signed(by), on=str(date.today()), replaces=row.printed.text))
        elif row.typed:
            rows.remove(row.typed)
    _save(pdf, settings_file, rows)


def _signed(by: str) -> str:
    if not by.strip():
        raise ReconError("give your name")
    return tidy(by)


def _heading_for(name: str, pdf: MarkedPdf, headings: list[str]) -> str:
    """Return the heading of the cell that a person has named.

    They may give its printed heading or the kit's, such as `result` for `Mass (ppb)`.
    """
    for heading in headings:
        if heading_key(heading) == heading_key(name):
            return heading

    vocabulary = pdf.document.vocabulary
    column = vocabulary.column_for(name)
    if column not in vocabulary.table.columns:
        raise ReconError(f"{name!r} is none of the row's headings: {', '.join(headings)}")
    for heading in headings:
        if vocabulary.column_for(heading) == column:
            return heading
    return name


def _require_readable(pdf: MarkedPdf, cells: Mapping[str, str]) -> None:
    """Raise ReconError if a typed row cannot be read, so that a typing slip is never saved."""
    vocabulary = pdf.document.vocabulary
    headings = list(cells)
    labelled_values: dict[str, Cell] = {}  # A typed row has no labels above it.
    optional_details = {slot.heading for slot in vocabulary.table.details}
    header = Header(vocabulary, headings, labelled_values, optional_details)
    if header.lacking:
        raise ReconError(f"the row needs its {' and its '.join(header.lacking)}")
    sheet = Sheet(pdf.document.path, "", [], places={1: "the typed row"})
    segment = Segment(sheet, header, number=0)
    line: list[Cell] = list(cells.values())
    segment.lines.append((1, line))
    try:
        for row in segment.rows():
            for column in row.layout.positions.keys() & vocabulary.table.slot_of.keys():
                row.value(vocabulary.table.slot_of[column])
    except InputError as error:
        raise ReconError(error.cause) from None


def _save(pdf: MarkedPdf, settings_file: Path, rows: Sequence[TypedRow]) -> None:
    document = pdf.document
    bound_to_content = f"[{document.content_digest}]"
    with editing(settings_file, document.vocabulary.tables) as settings:
        typed = settings.document.setdefault("typed", tomlkit.table(is_super_table=True))
        # The rows may have been saved when the file had another name.
        for key in list(typed):
            if key.endswith(bound_to_content):
                del typed[key]
        if rows:
            stated = [row.model_dump(exclude_defaults=True) for row in rows]
            typed[f"{pdf.name} {bound_to_content}"] = stated
