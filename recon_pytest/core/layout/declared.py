"""Writes and reads the text of a packet whose kit declares its tables and has no parser."""

import csv
import io
from collections.abc import Iterable, Mapping

from pydantic import ValidationError

from ..cells import as_cell, read_cell
from ..columns import CellText
from ..declaration import id_of, key_field
from ..errors import InputError, explain
from ..kit import Kit
from ..models import Json, with_source
from ..packets import Packet
from ..rows import Row, Source, TextSource, source_of
from ..slots import Slot, slots_of
from .document import Document, TextRow, numbered
from .printing import RULE, print_notes

NOTES = "Notes"

_IdsByFoldedCase = dict[str, str]
"""A table's ids as they are written, each under its `casefold()`."""


def assembled(kit: Kit, fields: Json) -> Packet:
    """Make a packet of its details and rows.

    An id that is given twice is refused, and so is a reference to no row.
    """
    assert kit.packet
    ids: dict[object, _IdsByFoldedCase] = {}  # for each class of row, the ids in its table
    for name, table in kit.declared.tables.items():
        ids[table.type] = _ids_by_folded_case(fields.get(name) or ())
    for name in kit.declared.tables:
        for row in fields.get(name) or ():
            _resolve_references(kit, row, ids)

    try:
        return kit.packet.model_validate(fields)
    except ValidationError as error:
        # The error is about the whole packet, so it points at the row of the packet's first line.
        line_rows = fields.get(kit.declared.lines)
        source = source_of(line_rows[0]) if line_rows else Source()
        raise source.error(None, explain(error)) from None


def _ids_by_folded_case(rows: Iterable[Row]) -> _IdsByFoldedCase:
    ids: _IdsByFoldedCase = {}
    for row in rows:
        row_id = id_of(row)
        if not row_id:
            continue
        if row_id.casefold() in ids:
            raise source_of(row).error(key_field(type(row)), f"{row_id} is given twice")
        ids[row_id.casefold()] = row_id
    return ids


def _resolve_references(kit: Kit, row: Row, ids: Mapping[object, _IdsByFoldedCase]) -> None:
    """Give each of a row's references the letter case of the id that it refers to."""
    for slot in slots_of(type(row)).values():
        if not slot.refers_to:
            continue
        reference = getattr(row, slot.name)
        if not reference:
            continue
        target = ids[slot.refers_to].get(reference.casefold())
        if target is None:
            table = kit.declared.table_of(slot.refers_to)
            raise source_of(row).error(slot.name, f"{reference!r} is not in {table}")
        setattr(row, slot.name, target)


def _sendable(kit: Kit, names: Iterable[str]) -> list[str]:
    return [name for name in names if not kit.withholds(name)]


def render(kit: Kit, packet: Packet) -> str:
    """Return a packet's text, without the details, tables and columns that the kit withholds."""
    lines = [str(kit.title), RULE, f"id: {packet.id}"]
    for detail in _sendable(kit, kit.declared.details):
        value = as_cell(getattr(packet, detail))
        lines.append(f"{detail}: {value}".strip())

    for table in _sendable(kit, kit.declared.tables):
        columns = _sendable(kit, [slot.name for slot in kit.declared.columns(table)])
        lines += ["", table.capitalize(), RULE, _join_cells(columns)]
        for row in getattr(packet, table):
            cells = [getattr(row, column) for column in columns]
            lines.append(_join_cells(cells))

    lines.append("")
    lines += print_notes(NOTES, packet.notes)
    return "\n".join(lines) + "\n"


def _join_cells(cells: Iterable[object]) -> str:
    buffer = io.StringIO()
    writer = csv.writer(buffer, delimiter="|", lineterminator="")
    writer.writerow(f" {as_cell(cell)} " for cell in cells)
    return f"|{buffer.getvalue()}|"


def _split_cells(line: str) -> list[str]:
    inner = line.removeprefix("|").removesuffix("|")
    cells = next(csv.reader([inner], delimiter="|"))
    return [cell.strip() for cell in cells]


def parse(kit: Kit, text: str) -> Packet:
    """Read a packet from the text that `render` writes."""
    title = str(kit.title)
    tables = _sendable(kit, kit.declared.tables)
    document = Document(text, [title, *map(str.capitalize, tables), NOTES])

    fields: Json = {"text": text}
    for table in tables:
        section = document.section(table.capitalize())
        fields[table] = _parse_table(kit.declared.row_type(table), section)
    fields.update(_parse_details(kit, document.section(title)))
    fields["notes"] = numbered(document.bullets(document.section(NOTES)))
    return assembled(kit, fields)


def _parse_table(row_type: type[Row], section: list[TextRow]) -> list[Row]:
    has_rows_under_the_header = len(section) > 1
    if not has_rows_under_the_header:
        return []
    _, header = section[0]
    columns = _split_cells(header)
    slots = slots_of(row_type)

    rows = []
    for number, line in section[1:]:
        cells = _split_cells(line)
        if len(cells) != len(columns):
            raise InputError("its cells do not fit the heading", number)
        texts = dict(zip(columns, cells, strict=True))
        try:
            row = row_type.model_validate(_read_values(slots, texts))
        except ValueError as error:
            raise InputError(explain(error), number) from None
        rows.append(with_source(row, TextSource((number, number))))
    return rows


def _parse_details(kit: Kit, section: list[TextRow]) -> Json:
    texts = {}
    for _, line in section:
        name, _, text = line.partition(":")
        texts[name.strip().lower()] = text.strip()
    packet_id = texts.pop("id", None)
    try:
        return {"id": packet_id, **_read_values(kit.declared.details, texts)}
    except ValueError as error:
        raise InputError(explain(error), 1) from None


def _read_values(slots: Mapping[str, Slot], texts: Mapping[str, str]) -> Json:
    """Read each text as its field's type. An empty text is left out, so a default applies."""
    unknown = texts.keys() - slots.keys()
    if unknown:
        raise ValueError(f"{min(unknown)!r} is none of: {', '.join(slots)}")

    values: Json = {}
    for name, text in texts.items():
        slot = slots[name]
        if slot.many:
            items = [read_cell(slot, CellText(part)) for part in text.split("; ") if part]
            if items:
                values[name] = items
        elif text:
            values[name] = read_cell(slot, CellText(text))
    return values
