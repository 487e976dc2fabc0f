"""Identifies a packet by what its rows say, whatever their order."""

import json
from collections.abc import Mapping
from dataclasses import is_dataclass
from decimal import Decimal

from pydantic import BaseModel

from ..core.calls import digest
from ..core.kit import Kit
from ..core.note import Note
from ..core.packets import AnyLine, Packet
from ..core.rows import Filed
from ..core.values import squashed

_OF_THE_HARNESS = Packet.model_fields.keys() - {"id"}
_POSITIONS = {"at", "source"}
_NEWER_THAN_P = {
    "residue": {"buyer"},
    "transfer": {"campus", "program"},
    "meal": {"default_factor", "findings"},
}
"""Fingerprints that start with `p` leave out these details, and any field of a harness's name."""


def fingerprint(packet: Packet) -> str:
    """Its letter gives its version, and keeps a spreadsheet from taking it for a number."""
    return "q" + _digest(packet, set())


def matches(stored: str, kit: Kit, packet: Packet) -> bool:
    if stored.startswith("p"):
        older = packet.changed(**dict.fromkeys(_NEWER_THAN_P.get(kit.name, ())))
        return stored[1:] == _digest(older, _OF_THE_HARNESS | _POSITIONS)
    return stored == fingerprint(packet)


def earlier_notes(packet: Packet, note: Note) -> str:
    """A retraction names a note by its number, and so depends on the order of those before it."""
    return digest(
        json.dumps([each.text for each in packet.notes_and_leftovers[: note.number - 1]])
    )[:8]


def _digest(packet: Packet, left_out: set[str]) -> str:
    names = {line.id: line.name for line in packet.subjects(AnyLine)}
    return digest(json.dumps(_content(packet, names, left_out)))


def _fields(value: object) -> set[str]:
    if isinstance(value, BaseModel):
        return type(value).model_fields.keys() - (
            _OF_THE_HARNESS if isinstance(value, Packet) else ()
        )
    return vars(value).keys() - _POSITIONS - ({"id"} if isinstance(value, Filed) else set())


def _content(value: object, names: Mapping[str, str], left_out: set[str]) -> object:
    """Ids that come from a row's position are replaced by names, or left out."""
    if isinstance(value, BaseModel) or is_dataclass(value):
        value = {name: getattr(value, name) for name in _fields(value) - left_out}
    if isinstance(value, Mapping):
        value = [pair for pair in value.items() if pair[1] not in (None, "", [], {})]
    if isinstance(value, list | set):
        return sorted(json.dumps(_content(each, names, left_out)) for each in value)
    if isinstance(value, tuple):
        return [_content(each, names, left_out) for each in value]
    if isinstance(value, Decimal):
        return f"{value.normalize():f}"
    text = str(value)
    return squashed(names[text]) if text in names else text.casefold()
