"""Opens the runs of earlier releases. Only this module knows how their manifests differ.

buy/migrations.py does the same for the files of their replies.
"""

import re
from decimal import Decimal

from ...core.amendments import Amendment, Aside, Instruction
from ...core.arms.note_model import NoteModel
from ...core.arms.protocol import Answerer
from ...core.calls import lowered
from ...core.kit import Kit
from ...core.models import Json
from ...core.note import Note
from ...core.notes import templates
from ...core.notes.checks import Checker, build_amendment, kind_named, subject_named
from ...core.notes.readings import Reading
from ...core.packets import Packet
from ...core.slots import Slot, slots_of
from ...core.values import squashed


def manifest_fields(stored: Json) -> Json:
    """Return the fields of a stored manifest of any format, as this release reads them."""
    # In format 2, a pipeline that took `ask` had a version and a digest of its code. Today only a
    # function's stored answers have those, and such a run has no provider.
    has_a_provider = stored.get("provider") != "none"
    if stored.get("format") == 2 and has_a_provider:
        return stored | {"version": None, "code": None}
    # A manifest of format 1 may not name its format.
    return {"format": 1} | stored


class LabelReader(NoteModel):
    """Replays a format 1 run of `note-model`, whose replies hold labels in place of claims."""

    why_it_refers = "its reply holds labels, which do not settle what a note claims"

    def _read(self, kit: Kit, packet: Packet, note: Note, reply: Json) -> Reading:
        return _read_label(kit, packet, note, reply)


def arm_for(arm: Answerer, manifest_format: int) -> Answerer:
    """Return the arm that can read the replies of a run in this format."""
    if manifest_format == 1 and isinstance(arm, NoteModel):
        return LabelReader(arm.name)
    return arm


def _read_label(kit: Kit, packet: Packet, note: Note, reply: Json) -> Reading:
    """Turn a format 1 reply's label for a note into the claim that it stands for."""
    entry = reply.get(str(note.number))
    label = lowered(entry) if isinstance(entry, dict) else {"says": entry}
    checker = Checker(kit, packet, note)
    try:
        kind = kind_named(kit, label.get("says"))
        if issubclass(kind, Aside | Instruction):
            return Reading([kind(note=note.number)], "model")
        fields = _settled_fields(kit, kind, label, checker)
        return Reading([build_amendment(kit, kind, fields, note, packet)], "model")
    except (ValueError, ArithmeticError):
        return Reading(unread="its stored label does not settle what it claims")


def _settled_fields(kit: Kit, kind: type[Amendment], label: Json, checker: Checker) -> Json:
    """Find a claim's fields in its note, since a label left most of them to code.

    Raise ValueError unless the note and the label leave exactly one value for each field.
    """
    packet = checker.packet
    claims = templates.read(kit, packet, checker.note).claims
    fits_a_template = bool(claims) and isinstance(claims[0], kind)

    fields = {}
    for name, slot in slots_of(kind).items():
        values = [getattr(claims[0], name)] if fits_a_template else _values_in_note(slot, checker)
        labelled = label.get(name)
        if labelled is not None:
            values = [value for value in values if _agrees(labelled, value, slot, packet)]
        if len(values) != 1:
            raise ValueError(f"{name} is not settled")
        fields[name] = values[0]
    return fields


def _values_in_note(slot: Slot, checker: Checker) -> list[object]:
    """Return each value that a note's text could give a field."""
    if slot.many or slot.type is bool:
        return []
    if slot.name == "retracts":  # A note may retract any earlier note.
        return list(range(1, checker.note.number))

    if slot.refers_to:
        names = []
        for subject in checker.packet.subjects(slot.refers_to):
            names += [subject.id.lower(), subject.name.lower()]
        pattern = "|".join(map(re.escape, names))
    elif slot.type is str and not slot.choices:
        return []  # Free text cannot be picked out of a note.
    else:
        pattern = templates.pattern_of(slot)

    values = set()
    for written in re.findall(rf"\b(?:{pattern})\b", checker.text.text):
        values.add(checker.value(slot, templates.claimed(slot, written)))
    return list(values)


def _agrees(labelled: object, value: object, slot: Slot, packet: Packet) -> bool:
    """Return whether what a label says of a field is this value."""
    if slot.many:
        # A list can only have come from a template, so the label is not needed to choose it.
        return True
    if slot.refers_to:
        return subject_named(labelled, packet.subjects(slot.refers_to)).id == value
    if isinstance(value, Decimal):
        number, _, _unit = str(labelled).partition(" ")
        return Decimal(number) == value
    return squashed(labelled) == squashed(value)
