"""Gives a premise another value, or adds a row, and runs the rules on the packet that results."""

import re
from collections.abc import Sequence
from decimal import Decimal
from functools import partial, reduce

from ..amendments import AddedRow, Amendment, Concern, Correction
from ..answers import Answer
from ..cells import as_cell, read_cell
from ..columns import CellText
from ..errors import InputError
from ..kit import Kit
from ..layout.declared import assembled
from ..models import Json, with_source
from ..packets import BundleContext, Packet
from ..rows import Row, Source, source_of
from ..slots import Slot, slots_of
from ..text import excerpt
from .premises import premise_named

Change = Correction | AddedRow


def checked(kit: Kit, packet: Packet, change: Change) -> Amendment:
    """Raises ValueError unless the change can be made. With no value, it is only a concern."""
    if isinstance(change, Correction):
        name, premise = premise_named(kit, change.field)
        if not change.value:
            return Concern(note=change.note, lines=(change.line,) if change.line else ())
        line = change.line if premise.table else None
        change = change.model_copy(update={"field": name, "line": line})
    corrected(kit, packet, [change])
    return change


def value_of(slot: Slot, text: str) -> object:
    """A bare figure is in the first of its units, whatever the sheet's own may be."""
    if slot.units and re.fullmatch(r"[<>≤≥= ]*[\d.,]+", text):
        text += f" {next(iter(slot.units.sizes))}"
    return read_cell(slot, CellText(text))


def corrected(kit: Kit, packet: Packet, changes: Sequence[Change]) -> Packet:
    edit = partial(_edit, kit, packet, changes)
    try:
        if rebuild := getattr(packet, "_source", None):
            return _with_the_same_notes(packet, rebuild(edit))
        if kit.build:
            return reduce(partial(_corrected_text, kit), changes, packet)
        edit(fields := dict(packet), None)
        return assembled(kit, fields)
    except InputError as error:
        raise ValueError(error.cause) from None


def _with_the_same_notes(packet: Packet, rebuilt: Packet) -> Packet:
    known = {each.text for each in packet.notes_and_leftovers}
    for unread in (each for each in rebuilt.notes_and_leftovers if each.text not in known):
        cause = f"it brings in {excerpt(unread.text, 80)!r}, at {unread.source}"
        raise ValueError(f"{cause}, so make the change in the tables")
    rebuilt.notes, rebuilt.leftovers = packet.notes, packet.leftovers
    return rebuilt


def _corrected_text(kit: Kit, packet: Packet, change: Change) -> Packet:
    if isinstance(change, Correction) and change.value:
        table, slot = premise_named(kit, change.field)[1]
        stated = packet.tabulated()
        if table and not change.line:
            _require_alike(change, [row.get(slot.name) for row in stated[table]])
        if not table and as_cell(stated.get(slot.name)).casefold() == change.value.casefold():
            return packet
        if new := packet.corrected(slot.name, change.line, value_of(slot, change.value)):
            return new
    raise ValueError("a packet's text does not hold all that this change would need")


def _require_alike(correction: Correction, cells: Sequence[object]) -> None:
    if len(set(map(as_cell, cells))) != 1:
        how = "no single row has it" if correction.line else "say which line's it is"
        raise ValueError(f"its {correction.field} cannot be placed: {how}")


def _edit(
    kit: Kit, packet: Packet, changes: Sequence[Change], fields: Json, bundle: BundleContext | None
) -> None:
    for change in changes:
        if isinstance(change, AddedRow):
            table, row = _added(kit, change)
            fields[table] = [*fields[table], row]
            continue
        table_name, slot = premise_named(kit, change.field)[1]
        value = value_of(slot, change.value or "")
        if table_name:
            rows = fields[table_name]
            if change.line:
                deciding = set(map(source_of, packet.deciding(change.line)))
                rows = [row for row in rows if source_of(row) in deciding]
            _require_alike(change, [getattr(row, slot.name) for row in rows])
            _set(fields, table_name, rows, slot.name, value)
        else:
            _require_looked_up(kit, slot, fields[slot.name], value, bundle)
            fields[slot.name] = [value] if slot.many else value
            if slot.name in kit.declared.row_type(kit.declared.lines).model_fields:
                _set(fields, kit.declared.lines, fields[kit.declared.lines], slot.name, value)


def _require_looked_up(
    kit: Kit, slot: Slot, old: object, new: object, bundle: BundleContext | None
) -> None:
    """Tables that were brought for one market say nothing of another, unless they name theirs."""
    shared = (name for name, table in kit.declared.tables.items() if table.shared)
    is_named = bundle and any(bundle.has(name, slot.heading) for name in shared)
    if slot.column.scope and not is_named and as_cell(old).lower() != as_cell(new).lower():
        raise ValueError(f"the tables do not say which {slot.heading} they are for")


def _set(fields: Json, table: str, chosen: Sequence[Row], name: str, value: object) -> None:
    def changed(row: Row) -> Row:
        return with_source(row.model_validate(dict(row) | {name: value}), source_of(row))

    identities = set(map(id, chosen))
    fields[table] = [changed(row) if id(row) in identities else row for row in fields[table]]


def _added(kit: Kit, added: AddedRow) -> tuple[str, Row]:
    if added.table not in kit.declared.tables:
        raise ValueError(f"{added.table!r} is none of: {', '.join(kit.declared.tables)}")
    slots = {slot.heading: slot for slot in kit.declared.columns(added.table)}
    for name in added.cells.keys() - slots.keys():
        raise ValueError(f"{name!r} is none of: {', '.join(slots)}")
    fields = {}
    for name, text in added.cells.items():
        value = value_of(slots[name], text)
        fields[slots[name].name] = [value] if slots[name].many else value
    row = kit.declared.row_type(added.table).model_validate(fields)
    return added.table, with_source(row, _Ruling(added))


class _Ruling(Source):
    def __init__(self, added: AddedRow) -> None:
        self.added = added

    def __str__(self) -> str:
        return f"the ruling on note {self.added.note}"

    def has(self, column: str) -> bool:
        return column in self.added.cells


class Decider:
    """Runs a kit's rules on one packet, with any choice of facts."""

    def __init__(self, kit: Kit, packet: Packet, allowance: Decimal | None = None) -> None:
        self.kit, self.allowance = kit, allowance
        self._packets: dict[tuple[int, ...], tuple[list[Change], Packet]] = {(): ([], packet)}

    def packet(self, facts: Sequence[Amendment] = ()) -> Packet:
        """With the corrections among these facts."""
        changes = [fact for fact in facts if isinstance(fact, Change)]
        key = tuple(map(id, changes))
        if key not in self._packets:
            self._packets[key] = changes, corrected(self.kit, self.packet(), changes)
        return self._packets[key][1]

    def amendments(self, facts: Sequence[Amendment]) -> list[Amendment]:
        """The facts that the rules are given. A correction can bring one into force."""
        packet = self.packet(facts)
        others = [fact for fact in facts if not isinstance(fact, Change)]
        for fact in others if packet is not self.packet() else ():
            _require_same_subjects(fact, self.packet(), packet)
        return [fact for fact in others if fact.in_force(packet)]

    def lines(self, facts: Sequence[Amendment] = ()) -> Sequence[Answer]:
        """Raises ValueError if the facts cannot all hold."""
        assert self.kit.rules, "a kit that reads notes has rules"
        return self.kit.rules(self.packet(facts), self.amendments(facts), self.allowance)


def _require_same_subjects(fact: Amendment, old: Packet, new: Packet) -> None:
    for slot in (slot for slot in slots_of(type(fact)).values() if slot.refers_to):
        chosen = getattr(fact, slot.name)
        names = {each.id: {each.name, *each.aliases} for each in new.subjects(slot.refers_to)}
        for subject in old.subjects(slot.refers_to):
            is_chosen = subject.id in (chosen if slot.many else [chosen])
            if is_chosen and not any(
                subject.name.startswith(n) for n in names.get(subject.id, ()) if n
            ):
                raise ValueError(f"a correction changes the row of {subject.name}")
