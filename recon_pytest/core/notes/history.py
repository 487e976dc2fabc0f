"""Translates the replies of a format 1 `note-model` run, which hold labels, into claims."""

import re
from contextlib import suppress
from decimal import Decimal

from ..amendments import Aside, Instruction
from ..calls import lowered
from ..kit import Kit
from ..models import Json
from ..note import Note
from ..packets import Packet
from ..slots import Slot, slots_of
from ..values import squashed
from . import templates
from .checks import Checker, built, kind_named, subject_named
from .readings import Reading


def read(kit: Kit, packet: Packet, note: Note, reply: Json) -> Reading:
    """A label left most fields to code. Those that the note does not settle leave it unread."""
    entry = reply.get(str(note.number))
    picked = lowered(entry) if isinstance(entry, dict) else {"says": entry}
    checker = Checker(kit, packet, note)
    with suppress(ValueError, ArithmeticError):
        kind = kind_named(kit, picked.get("says"))
        if issubclass(kind, Aside | Instruction):
            return Reading([kind(note=note.number)], "model")
        known = templates.read(kit, packet, note).claims
        fields = {}
        for name, slot in slots_of(kind).items():
            if known and isinstance(known[0], kind):
                values = [getattr(known[0], name)]
            else:
                values = _written(slot, checker)
            if picked.get(name) is not None:
                values = [each for each in values if _is_label(picked[name], each, slot, packet)]
            (fields[name],) = values
        return Reading([built(kit, kind, fields, note, packet)], "model")
    return Reading(unread="its stored label does not settle what it claims")


def _written(slot: Slot, checker: Checker) -> list[object]:
    """The values for a field that stand in the note."""
    if slot.many or slot.type is bool:
        return []
    if slot.name == "retracts":
        return list(range(1, checker.note.number))
    text = checker.text.text
    if slot.refers_to:
        subjects = checker.packet.subjects(slot.refers_to)
        names = (name.lower() for each in subjects for name in (each.id, each.name))
        pattern = "|".join(map(re.escape, names))
    else:
        pattern = templates.pattern_of(slot) if slot.type is not str or slot.choices else "(?!)"
    found = re.findall(rf"\b(?:{pattern})\b", text)
    return list({checker.value(slot, templates.claimed(slot, each)) for each in found})


def _is_label(label: object, value: object, slot: Slot, packet: Packet) -> bool:
    if slot.many:
        return True  # only a template gives a list
    if slot.refers_to:
        return subject_named(label, packet.subjects(slot.refers_to)).id == value
    if isinstance(value, Decimal):
        return Decimal(str(label).split(" ")[0]) == value
    return squashed(label) == squashed(value)
