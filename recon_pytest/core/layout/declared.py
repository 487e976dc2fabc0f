"""The text layout of a packet that is just as its kit declares it."""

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


def assembled(kit: Kit, fields: Json) -> Packet:
    """Refuses a key that is given twice, and a reference to nothing. Letter case is mended."""
    assert kit.packet
    keys: dict[object, dict[str, str]] = {}
    for name, table in kit.declared.tables.items():
        known = keys[table.type] = {}
        for row in filter(id_of, fields.get(name) or ()):
            if id_of(row).casefold() in known:
                raise source_of(row).error(key_field(type(row)), f"{id_of(row)} is given twice")
            known[id_of(row).casefold()] = id_of(row)
    for row in (row for name in kit.declared.tables for row in fields.get(name) or ()):
        for slot in slots_of(type(row)).values():
            if slot.refers_to and (key := getattr(row, slot.name)):
                if key.casefold() not in keys[slot.refers_to]:
                    cause = f"{key!r} is not in {kit.declared.table_of(slot.refers_to)}"
                    raise source_of(row).error(slot.name, cause)
                setattr(row, slot.name, keys[slot.refers_to][key.casefold()])
    try:
        return kit.packet.model_validate(fields)
    except ValidationError as error:
        lines = fields.get(kit.declared.lines)
        raise (source_of(lines[0]) if lines else Source()).error(None, explain(error)) from None


def _sendable_tables(kit: Kit) -> list[str]:
    return [name for name in kit.declared.tables if not kit.withholds(name)]


def _as_line(cells: Iterable[object]) -> str:
    out = io.StringIO()
    writer = csv.writer(out, delimiter="|", lineterminator="")
    writer.writerow(f" {as_cell(cell)} " for cell in cells)
    return f"|{out.getvalue()}|"


def _split(line: str) -> list[str]:
    inner = line.removeprefix("|").removesuffix("|")
    return [cell.strip() for cell in next(csv.reader([inner], delimiter="|"))]


def render(kit: Kit, packet: Packet) -> str:
    details = (name for name in kit.declared.details if not kit.withholds(name))
    lines = [str(kit.title), RULE, f"id: {packet.id}"]
    lines += (f"{name}: {as_cell(getattr(packet, name))}".strip() for name in details)
    for name in _sendable_tables(kit):
        columns = [slot.name for slot in kit.declared.columns(name) if not kit.withholds(slot.name)]
        lines += ["", name.capitalize(), RULE, _as_line(columns)]
        lines += (_as_line(getattr(row, each) for each in columns) for row in getattr(packet, name))
    return "\n".join([*lines, "", *print_notes(NOTES, packet.notes), ""])


def _typed(slots: Mapping[str, Slot], texts: Mapping[str, str]) -> Json:
    if unknown := texts.keys() - slots.keys():
        raise ValueError(f"{min(unknown)!r} is none of: {', '.join(slots)}")
    fields = {}
    for name, text in texts.items():
        parts = text.split("; ") if slots[name].many else [text]
        if read := [read_cell(slots[name], CellText(part)) for part in parts if part]:
            fields[name] = read if slots[name].many else read[0]
    return fields


def _row(kind: type[Row], heading: str, line: TextRow) -> Row:
    number, columns, cells = line[0], _split(heading), _split(line[1])
    if len(cells) != len(columns):
        raise InputError("its cells do not fit the heading", number)
    try:
        row = kind.model_validate(_typed(slots_of(kind), dict(zip(columns, cells, strict=True))))
    except ValueError as error:
        raise InputError(explain(error), number) from None
    return with_source(row, TextSource((number, number)))


def parse(kit: Kit, text: str) -> Packet:
    title, tables = str(kit.title), _sendable_tables(kit)
    document = Document(text, [title, *map(str.capitalize, tables), NOTES])
    fields: Json = {"text": text}
    for name in tables:
        (_, heading), *lines = document.section(name.capitalize()) or [(0, "")]
        fields[name] = [_row(kit.declared.row_type(name), heading, line) for line in lines]
    pairs = (line.partition(":") for _, line in document.section(title))
    details = {name.strip().lower(): value.strip() for name, _, value in pairs}
    try:
        fields |= {"id": details.pop("id", None), **_typed(kit.declared.details, details)}
    except ValueError as error:
        raise InputError(explain(error), 1) from None
    return assembled(kit, fields | {"notes": numbered(document.bullets(document.section(NOTES)))})
