"""A packet whose class declares its tables as `Row`s."""

import csv
import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import date
from decimal import Decimal
from typing import ClassVar

from ...core import values
from ...core.errors import InputError, ReconError
from ...core.models import AnyLine, Note, Packet, Subject
from ...core.rows import Row
from ...core.slots import Slot, slots_of
from ..bundles.rows import TableRow
from ..printing import RULE

READERS: Mapping[object, Callable[[str], object]] = {
    Decimal: values.signed(values.number),
    int: values.signed(values.count),
    date: values.day,
    bool: values.yes_or_no,
}


class Declaration:
    """A packet's class, taken apart."""

    def __init__(self, packet: type[Packet]) -> None:
        own = {n: slot for n, slot in slots_of(packet).items() if n not in Packet.model_fields}
        self.tables: dict[str, type[Row]] = {
            name: slot.type
            for name in packet.model_fields
            if (slot := own.get(name))
            and isinstance(slot.type, type)
            and issubclass(slot.type, Row)
        }
        self.shared = {name for name in self.tables if own[name].shared}
        self.details = {name: slot for name, slot in own.items() if name not in self.tables}
        self.lines = next(iter(self.tables), "")
        if not self.lines or self.lines in self.shared or not self.key_of(self.tables[self.lines]):
            raise ReconError(
                f"the first table of {packet.__name__} holds its lines, so it must be a list of "
                "rows that have a Key field"
            )
        for name, slot in (
            (n, s) for row in self.tables.values() for n, s in slots_of(row).items()
        ):
            target = slot.refers_to
            if target and not (target in self.tables.values() and self.key_of(target)):
                raise ReconError(
                    f"{name} must refer to a table of {packet.__name__} that has a Key"
                )

    @staticmethod
    def key_of(row: object) -> str | None:
        slots = slots_of(row).values() if isinstance(row, type) and issubclass(row, Row) else ()
        return next((slot.name for slot in slots if slot.is_key), None)

    def table_of(self, kind: object) -> str:
        return next((name for name, row in self.tables.items() if row is kind), self.lines)


def id_of(row: Row) -> str:
    return str(getattr(row, Declaration.key_of(type(row)) or ""))


def references(row: Row) -> Iterator[tuple[Slot, str]]:
    for slot in slots_of(type(row)).values():
        if slot.refers_to and getattr(row, slot.name):
            yield slot, getattr(row, slot.name)


def as_cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return (
        values.plain(value) if isinstance(value, Decimal) else "" if value is None else str(value)
    )


def as_line(cells: Sequence[object]) -> str:
    out = io.StringIO()
    csv.writer(out, delimiter="|", lineterminator="").writerow(
        f" {as_cell(cell)} " for cell in cells
    )
    return f"|{out.getvalue()}|"


class Declared(Packet):
    """What a packet that is declared with rows can do. The kit's own class may override it."""

    declaration: ClassVar[Declaration]

    def _table(self, name: str) -> list[Row]:
        rows: list[Row] = getattr(self, name)
        return rows

    def line_ids(self) -> list[str]:
        return [id_of(row) for row in self._table(self.declaration.lines)]

    def subjects(self, kind: object) -> list[Subject]:
        table = self.declaration.lines if kind is AnyLine else self.declaration.table_of(kind)
        return [
            Subject(id_of(row), id_of(row), self._other_names(row)) for row in self._table(table)
        ]

    def _other_names(self, row: Row) -> list[str]:
        """A row is also known by its texts, and by the line that refers to it."""
        texts = [value for value in row.model_dump().values() if isinstance(value, str)]
        lines = self._table(self.declaration.lines)
        wanted = (type(row), id_of(row))
        return texts + [
            id_of(n) for n in lines if wanted in ((s.refers_to, v) for s, v in references(n))
        ]

    def deciding(self, line: str) -> list[Row]:
        """The line, the rows that it refers to, and the rows that refer to any of those."""
        lines = self.declaration.lines
        (own,) = (row for row in self._table(lines) if id_of(row) == line)
        wanted = {(type(own), line), *((slot.refers_to, name) for slot, name in references(own))}
        others = (
            row for name in self.declaration.tables if name != lines for row in self._table(name)
        )
        return [own, *(row for row in others if not wanted.isdisjoint(_identities(row)))]

    def words(self) -> dict[str, list[str]]:
        details = {name: [as_cell(getattr(self, name))] for name in self.declaration.details}
        return super().words() | details

    def context(self, notes: Sequence[Note]) -> str:
        return "\n".join(row for row in body(self, "File") if row not in ("", RULE))


def _identities(row: Row) -> Iterator[tuple[object, str]]:
    if Declaration.key_of(type(row)):
        yield type(row), id_of(row)
    yield from ((slot.refers_to, name) for slot, name in references(row))


def linked(packet: Declared) -> Declared:
    """Refuses a key that is given twice, and a reference to nothing. Letter case is mended."""
    declaration = packet.declaration
    keys: dict[object, dict[str, str]] = {}
    for name, kind in declaration.tables.items():
        known = keys[kind] = {}
        for row in getattr(packet, name) if declaration.key_of(kind) else ():
            if id_of(row).casefold() in known:
                raise _error(row, declaration.key_of(kind), f"{id_of(row)} is given twice")
            known[id_of(row).casefold()] = id_of(row)
    for row in (row for name in declaration.tables for row in getattr(packet, name)):
        for slot, name in references(row):
            if name.casefold() not in keys[slot.refers_to]:
                table = declaration.table_of(slot.refers_to)
                raise _error(row, slot.name, f"{name!r} is not in {table}")
            setattr(row, slot.name, keys[slot.refers_to][name.casefold()])
    return packet


def _error(row: Row, column: str | None, cause: str) -> InputError:
    source = row.source
    return (
        source.error(column, cause)
        if isinstance(source, TableRow)
        else InputError(cause, row.at[0])
    )


def body(packet: Declared, title: str) -> list[str]:
    declaration = packet.declaration
    lines = [title, RULE, f"id: {packet.id}"]
    lines += (f"{name}: {as_cell(getattr(packet, name))}".strip() for name in declaration.details)
    for name, kind in declaration.tables.items():
        columns = [column for column in kind.model_fields if column in slots_of(kind)]
        lines += ["", name.capitalize(), RULE, as_line(columns)]
        lines += (
            as_line([getattr(row, each) for each in columns]) for row in getattr(packet, name)
        )
    return lines
