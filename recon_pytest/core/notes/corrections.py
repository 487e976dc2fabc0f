"""Gives a premise another value, or adds a row, and runs the rules on the packet that results."""

import re
from collections.abc import Sequence
from decimal import Decimal
from functools import partial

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


class Decider:
    """Runs a kit's rules on one packet, with any choice of facts."""

    def __init__(self, kit: Kit, packet: Packet, allowance: Decimal | None = None) -> None:
        self.kit = kit
        self.original = packet
        """The packet before any correction."""
        self.allowance = allowance
        # A review asks about the same facts several times, so the results are cached. A key is the
        # `id()` of each object that the result depends on. The objects are kept beside the result,
        # since Python could reuse the `id()` of one that was freed.
        self._packets: dict[tuple[int, ...], tuple[list[Change], Packet]] = {(): ([], packet)}
        self._lines: dict[tuple[int, ...], tuple[list[Amendment], Sequence[Answer]]] = {}

    def packet(self, facts: Sequence[Amendment]) -> Packet:
        """Returns the packet with the corrections and added rows that are among these facts."""
        changes = [fact for fact in facts if isinstance(fact, Change)]
        key = tuple(map(id, changes))
        if key not in self._packets:
            self._packets[key] = (changes, corrected(self.kit, self.original, changes))
        _, packet = self._packets[key]
        return packet

    def amendments(self, facts: Sequence[Amendment]) -> list[Amendment]:
        """Returns the facts to give to the rules: those in force on the corrected packet.

        Corrections and added rows are left out, since they are already in that packet.
        """
        packet = self.packet(facts)
        others = [fact for fact in facts if not isinstance(fact, Change)]
        if packet is not self.original:
            for fact in others:
                _require_same_subjects(fact, self.original, packet)
        return [fact for fact in others if fact.in_force(packet)]

    def lines(self, facts: Sequence[Amendment] = ()) -> Sequence[Answer]:
        """Decides every line. Raises ValueError if the facts cannot all hold."""
        assert self.kit.rules, "a kit that reads notes has rules"
        packet = self.packet(facts)
        amendments = self.amendments(facts)
        key = (id(packet), *map(id, amendments))
        if key not in self._lines:
            lines = self.kit.rules(packet, list(amendments), self.allowance)
            self._lines[key] = (amendments, lines)
        _, lines = self._lines[key]
        return lines


def _require_same_subjects(fact: Amendment, old: Packet, new: Packet) -> None:
    """Raises ValueError if an id that the fact refers to names something else in the new packet."""
    for slot in slots_of(type(fact)).values():
        if not slot.refers_to:
            continue
        chosen_ids = getattr(fact, slot.name)
        if not slot.many:
            chosen_ids = [chosen_ids]
        new_names = {}
        for subject in new.subjects(slot.refers_to):
            new_names[subject.id] = (subject.name, *subject.aliases)
        for subject in old.subjects(slot.refers_to):
            is_the_same = subject.name in new_names.get(subject.id, ())
            if subject.id in chosen_ids and not is_the_same:
                raise ValueError(f"a correction changes the row of {subject.name}")


def checked_change(kit: Kit, packet: Packet, change: Change) -> Amendment:
    """Returns the change with its premise's proper name, or raises ValueError if it cannot be made.

    A correction with no value is returned as a concern.
    """
    if isinstance(change, Correction):
        name, premise = premise_named(kit, change.field)
        if not change.value:
            lines = (change.line,) if change.line else ()
            return Concern(note=change.note, lines=lines)
        line = change.line if premise.table else None
        change = change.model_copy(update={"field": name, "line": line})
    corrected(kit, packet, [change])  # This raises if the change cannot be made.
    return change


def value_of(slot: Slot, text: str) -> object:
    """Reads text as a cell's value. A number with no unit is in the slot's first unit."""
    is_a_bare_number = re.fullmatch(r"[<>≤≥= ]*[\d.,]+", text)
    if slot.units and is_a_bare_number:
        first_unit = next(iter(slot.units.sizes))
        text += f" {first_unit}"
    return read_cell(slot, CellText(text))


def corrected(kit: Kit, packet: Packet, changes: Sequence[Change]) -> Packet:
    """Returns a packet with the changes made. Raises ValueError if any cannot be made."""
    # A packet from a bundle has as its source a function that builds the packet again.
    rebuild = getattr(packet, "_source", None)
    try:
        if rebuild:
            # The packet came from a user's tables, so it is built again. Before building,
            # `rebuild` calls `edit` with the packet's details and tables, and with its bundle.
            edit = partial(_edit, kit, packet, changes)
            rebuilt = rebuild(edit)
            return _with_the_same_notes(packet, rebuilt)
        if kit.build:
            # The packet was parsed from text, and the rows that it was built from are gone.
            for change in changes:
                packet = _corrected_without_rows(kit, packet, change)
            return packet
        # The packet's own fields are its details and tables, so they are edited directly.
        fields = dict(packet)
        _edit(kit, packet, changes, fields, None)
        return assembled(kit, fields)
    except InputError as error:
        raise ValueError(error.cause) from None


def _with_the_same_notes(packet: Packet, rebuilt: Packet) -> Packet:
    """Gives the rebuilt packet the notes and leftovers of the original.

    Raises ValueError if the change has brought in a note or a leftover that nobody has read.
    """
    known_texts = {note.text for note in packet.notes_and_leftovers}
    for note in rebuilt.notes_and_leftovers:
        if note.text not in known_texts:
            cause = f"it brings in {excerpt(note.text, 80)!r}, at {note.source}"
            raise ValueError(f"{cause}, so make the change in the tables")
    rebuilt.notes = packet.notes
    rebuilt.leftovers = packet.leftovers
    return rebuilt


def _corrected_without_rows(kit: Kit, packet: Packet, change: Change) -> Packet:
    """Has a packet that was parsed from text correct itself. Raises ValueError if it cannot."""
    cannot_be_made = "a packet's text does not hold all that this change would need"
    if not isinstance(change, Correction) or not change.value:
        raise ValueError(cannot_be_made)

    _, premise = premise_named(kit, change.field)
    slot = premise.slot
    stated = packet.tabulated()
    if not premise.table:
        detail = as_cell(stated.get(slot.name))
        if detail.casefold() == change.value.casefold():
            return packet  # The packet says so already.
    elif not change.line:
        # A correction that names no line is about every row of its table.
        _require_alike(change, [row.get(slot.name) for row in stated[premise.table]])

    new_packet = packet.corrected(slot.name, change.line, value_of(slot, change.value))
    if not new_packet:
        raise ValueError(cannot_be_made)
    return new_packet


def _require_alike(correction: Correction, cells: Sequence[object]) -> None:
    """Raises ValueError unless the cells that a correction could mean all hold one value."""
    if len(set(map(as_cell, cells))) == 1:
        return
    if correction.line:
        raise ValueError(f"its {correction.field} cannot be placed: no single row has it")
    raise ValueError(f"its {correction.field} cannot be placed: say which line's it is")


def _edit(
    kit: Kit, packet: Packet, changes: Sequence[Change], fields: Json, bundle: BundleContext | None
) -> None:
    """Makes the changes in `fields`, which are the details and tables to build a packet from."""
    for change in changes:
        if isinstance(change, AddedRow):
            row = _added_row(kit, change)
            fields[change.table] = [*fields[change.table], row]
            continue
        _, (table, slot) = premise_named(kit, change.field)
        value = value_of(slot, change.value or "")
        if table:
            rows = _rows_meant(change, packet, fields[table])
            _require_alike(change, [getattr(row, slot.name) for row in rows])
            fields[table] = _with_value(fields[table], rows, slot.name, value)
        else:
            _correct_detail(kit, fields, slot, value, bundle)


def _rows_meant(correction: Correction, packet: Packet, rows: Sequence[Row]) -> Sequence[Row]:
    """Returns the rows that decide the correction's line or, if it names no line, all the rows."""
    if not correction.line:
        return rows
    sources = set(map(source_of, packet.deciding(correction.line)))
    return [row for row in rows if source_of(row) in sources]


def _correct_detail(
    kit: Kit, fields: Json, slot: Slot, value: object, bundle: BundleContext | None
) -> None:
    """Changes a detail of the whole packet, and its copy in each line if the lines have one."""
    # A scope, such as the market, says which shared rows apply. If no shared table has a column
    # for the scope, the tables are only for the original value, and say nothing of another.
    tables_state_scope = _a_shared_table_has(kit, slot, bundle)
    is_different = as_cell(fields[slot.name]).lower() != as_cell(value).lower()
    if slot.column.scope and is_different and not tables_state_scope:
        raise ValueError(f"the tables do not say which {slot.heading} they are for")

    fields[slot.name] = [value] if slot.many else value
    table = kit.declared.lines
    if slot.name in kit.declared.row_type(table).model_fields:
        fields[table] = _with_value(fields[table], fields[table], slot.name, value)


def _a_shared_table_has(kit: Kit, slot: Slot, bundle: BundleContext | None) -> bool:
    if bundle:
        for name, table in kit.declared.tables.items():
            if table.shared and bundle.has(name, slot.heading):
                return True
    return False


def _with_value(rows: Sequence[Row], chosen: Sequence[Row], name: str, value: object) -> list[Row]:
    """Returns all the rows, with a new value in one column of the chosen rows."""
    chosen_ids = set(map(id, chosen))
    new_rows = []
    for row in rows:
        if id(row) in chosen_ids:
            changed = row.model_validate(dict(row) | {name: value})
            row = with_source(changed, source_of(row))
        new_rows.append(row)
    return new_rows


def _added_row(kit: Kit, added: AddedRow) -> Row:
    if added.table not in kit.declared.tables:
        raise ValueError(f"{added.table!r} is none of: {', '.join(kit.declared.tables)}")
    slots = {slot.heading: slot for slot in kit.declared.columns(added.table)}
    for heading in added.cells:
        if heading not in slots:
            raise ValueError(f"{heading!r} is none of: {', '.join(slots)}")

    fields = {}
    for heading, text in added.cells.items():
        slot = slots[heading]
        value = value_of(slot, text)
        fields[slot.name] = [value] if slot.many else value
    row = kit.declared.row_type(added.table).model_validate(fields)
    return with_source(row, _RulingSource(added))


class _RulingSource(Source):
    """The source of a row that a person added in a ruling, and that no file holds."""

    def __init__(self, added: AddedRow) -> None:
        self.added = added

    def __str__(self) -> str:
        return f"the ruling on note {self.added.note}"

    def has(self, column: str) -> bool:
        return column in self.added.cells
