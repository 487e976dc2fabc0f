"""Opens the runs of earlier releases. Only this module knows how their manifests differ.

buy/migrations.py does the same for the files of their replies.
"""

import re
from contextlib import suppress
from decimal import Decimal

from ...core.amendments import Aside, Instruction
from ...core.arms.note_model import NoteModel
from ...core.arms.protocol import Answerer
from ...core.calls import lowered
from ...core.kit import Kit
from ...core.models import Json
from ...core.note import Note
from ...core.notes import templates
from ...core.notes.checks import Checker, built, kind_named, subject_named
from ...core.notes.readings import Reading
from ...core.packets import Packet
from ...core.slots import Slot, slots_of
from ...core.values import squashed


def manifest_fields(stored: Json) -> Json:
    """In format 2, a pipeline that took `ask` had a version and a digest of its code."""
    if stored.get("format") == 2 and stored.get("provider") != "none":
        return stored | {"version": None, "code": None}
    return {"format": 1} | stored


class LabelReader(NoteModel):
    """Replays a format 1 run of `note-model`, whose replies hold labels in place of claims."""

    why_it_refers = "its reply holds labels, which do not settle what a note claims"

    def _read(self, kit: Kit, packet: Packet, note: Note, reply: Json) -> Reading:
        return _read_label(kit, packet, note, reply)


def arm_for(arm: Answerer, manifest_format: int) -> Answerer:
    """Gives the arm that can read the replies of a run in this format."""
    if manifest_format == 1 and isinstance(arm, NoteModel):
        return LabelReader(arm.name)
    return arm


def _read_label(kit: Kit, packet: Packet, note: Note, reply: Json) -> Reading:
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
