"""Identifies a packet by what its rows say, whatever their order."""

import json
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from decimal import Decimal

from pydantic import BaseModel

from ..core.calls import digest
from ..core.models import AnyLine, Filed, Note, Packet
from ..core.values import squashed

_NOT_CONTENT = {
    "at",
    "source",
    "text",
    "withheld",
    "withheld_headings",
    "notes",
    "caveats",
    "leftovers",
    "ignored",
}


def fingerprint(packet: Packet) -> str:
    """It starts with a letter, so that a spreadsheet does not take it for a number."""
    names = {line.id: line.name for line in packet.subjects(AnyLine)}
    return "p" + digest(json.dumps(_content(packet, names)))


def earlier_notes(packet: Packet, note: Note) -> str:
    """A retraction names a note by its number, and so depends on the order of those before it."""
    return digest(json.dumps([each.text for each in packet.matters[: note.number - 1]]))[:8]


def _content(value: object, names: Mapping[str, str]) -> object:
    """Ids that come from a row's position are replaced by names, or left out."""
    if isinstance(value, BaseModel):
        value = {name: each for name, each in value if name not in _NOT_CONTENT}
    elif is_dataclass(value):
        skipped = _NOT_CONTENT | {"id"} if isinstance(value, Filed) else _NOT_CONTENT
        value = {f.name: getattr(value, f.name) for f in fields(value) if f.name not in skipped}
    if isinstance(value, Mapping):
        value = [pair for pair in value.items() if pair[1] not in (None, "", [], {})]
    if isinstance(value, list | set):
        return sorted(json.dumps(_content(each, names)) for each in value)
    if isinstance(value, tuple):
        return [_content(each, names) for each in value]
    if isinstance(value, Decimal):
        return f"{value.normalize():f}"
    text = str(value)
    return squashed(names[text]) if text in names else text.casefold()
