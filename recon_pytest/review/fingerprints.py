"""Identifies a packet: by its id, or by what its rows say, whatever their order."""

import json
from collections.abc import Collection, Mapping
from dataclasses import is_dataclass
from decimal import Decimal

from pydantic import BaseModel

from ..core.calls import digest
from ..core.kit import Kit
from ..core.note import Note
from ..core.packets import AnyLine, Packet
from ..core.rows import Filed
from ..core.values import squashed
from ..read.bundles.ids import spelled_out

COMMON_FIELDS = Packet.model_fields.keys() - {"id"}
"""The fields that every packet has, whatever its kit, such as its text and its notes."""
POSITIONS = {"at", "source"}
"""The fields that say where a row was read from, and not what the row says."""


def packet_key(name: str) -> str:
    """Gives an id in a form that survives a spreadsheet, which turns `00123` into `123`."""
    return name.casefold().lstrip("0")


def identity(kit: Kit | None, name: str) -> str:
    """Gives a form of a packet's id that is the same in every review of the same thing.

    For example, a lot is reviewed once for each of its markets, and those reviews have one
    identity. Holds are matched by identity, so letter case, punctuation and leading zeros are
    ignored too.
    """
    if kit and kit.packet:
        name = kit.packet.whole_id(name)
    return spelled_out(name) or name


def fingerprint(packet: Packet) -> str:
    """Gives a digest of what a packet's rows say.

    Its first letter is its version, and keeps a spreadsheet from taking it for a number.
    """
    return "q" + digest_of_rows(packet)


def digest_of_earlier_notes(packet: Packet, note: Note) -> str:
    """Gives a digest of the notes that come before `note` in its packet.

    A note can retract an earlier note by its number. A ruling which says so is right only while
    the earlier notes stay the same.
    """
    earlier = packet.notes_and_leftovers[: note.number - 1]
    return digest(json.dumps([other.text for other in earlier]))[:8]


def digest_of_rows(packet: Packet, left_out: Collection[str] = ()) -> str:
    """Gives a digest of what a packet's rows say, without the fields named in `left_out`."""
    names = {line.id: line.name for line in packet.subjects(AnyLine)}
    return digest(json.dumps(_content(packet, names, set(left_out))))


def _fields(value: object) -> set[str]:
    """Gives the names of the fields of a packet or a row that count towards a fingerprint."""
    if isinstance(value, Packet):
        return type(value).model_fields.keys() - COMMON_FIELDS
    if isinstance(value, BaseModel):
        return set(type(value).model_fields)
    if isinstance(value, Filed):  # a record on file, whose id only serves to cite it
        return vars(value).keys() - POSITIONS - {"id"}
    return vars(value).keys() - POSITIONS


def _content(value: object, names: Mapping[str, str], left_out: set[str]) -> object:
    """Gives a value in a form that does not depend on the order of rows, or on their ids.

    `names` gives the name that takes the place of each line's id, such as "Boscalid" for R1.
    """
    if isinstance(value, BaseModel) or is_dataclass(value):
        value = {name: getattr(value, name) for name in _fields(value) - left_out}
    if isinstance(value, Mapping):
        value = [(key, item) for key, item in value.items() if item not in (None, "", [], {})]
    if isinstance(value, list | set):
        return sorted(json.dumps(_content(item, names, left_out)) for item in value)
    if isinstance(value, tuple):
        return [_content(item, names, left_out) for item in value]
    if isinstance(value, Decimal):
        return f"{value.normalize():f}"
    text = str(value)
    if text in names:  # an id such as R1 comes from a row's position
        return squashed(names[text])
    return text.casefold()
