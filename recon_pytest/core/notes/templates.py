"""The free reader. A template is a whole note with typed slots, and it has no free text."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date
from decimal import Decimal
from functools import cache

from .. import values
from ..amendments import Correction
from ..kit import Kit
from ..models import Json
from ..note import Note
from ..packets import Packet
from ..slots import Slot, slots_of
from .checks import Checker, built, kind_named
from .premises import premise_named
from .quotes import NUMBER, folded, unit_pattern
from .readings import Reading

NO_TEMPLATE = "no template matches it"
DATE = (
    r"\d{1,4}[-/.](?:\d{1,2}|[a-z]{3})[-/.]\d{1,4}|\d{1,2} [a-z]{3,9} \d{4}"
    r"|[a-z]{3,9} \d{1,2}, \d{4}"
)
_SLOT = re.compile(r"\{([^{}]*)\}")
_NAME = r".{1,120}?"
_PLAIN_SLOTS = {"date": DATE, "number": NUMBER, "time": r"\d{1,2}:\d\d"}
OTHER = "other "


def pattern_of(slot: Slot) -> str:
    if slot.type is date:
        return DATE
    if slot.type in (Decimal, int):
        return NUMBER + (f" ?{unit_pattern(slot.units).pattern}" if slot.units else "")
    if slot.choices:
        return "|".join(re.escape(folded(choice)) for choice in slot.choices)
    return _NAME if slot.refers_to or slot.quoted else r"[\w.-]{1,40}?"


def claimed(slot: Slot, text: str) -> object:
    """The text of a slot, as a model would claim it."""
    if slot.type is date:
        value: Json = {"value": values.day(text).isoformat()}
    elif slot.type in (Decimal, int) and (digits := re.match(NUMBER, text)):
        read = values.count if slot.type is int else values.number
        value = {"value": read(digits[0]), "unit": text[digits.end() :].strip()}
    else:
        value = {"value": text}
    return {"quote": text, **value}


class Template:
    def __init__(self, kit: Kit, heading: str, text: str) -> None:
        """`heading` is a kind of claim, with any fields that are fixed: `sum single=yes`."""
        name, *fixed = heading.split()
        self.kit, self.kind = kit, kind_named(kit, name)
        self.fixed = {field: value for field, _, value in (pair.partition("=") for pair in fixed)}
        # A slot may be a field of any kind, since a request names the same things as a grant.
        self.slots = {
            name: slot
            for kind in (*kit.amendments, self.kind)
            for name, slot in slots_of(kind).items()
        }
        pieces = _SLOT.split(folded(text).removesuffix("."))
        self.names = pieces[1::2]
        pieces[::2] = map(re.escape, pieces[::2])
        pieces[1::2] = (f"({self._pattern(name)})" for name in self.names)
        self.pattern = re.compile("".join(pieces) + r"\.?")
        if self.kind is Correction:
            premise_named(kit, self.fixed.get("field", ""))
        given = {name.partition(".")[0] for name in (*self.names, *self.fixed)}
        for slot in slots_of(self.kind).values():
            if slot.required and slot.name not in given:
                raise ValueError(f"the template {text!r} lacks the slot {{{slot.name}}}")

    def _pattern(self, name: str) -> str:
        slot = self.slots.get(name.partition(".")[0])
        return pattern_of(slot) if slot else _PLAIN_SLOTS.get(name, _NAME)

    def read(self, filled: Sequence[str], checker: Checker) -> Reading:
        """Raises ValueError unless each slot holds what its name says."""
        found: Json = {}
        for name, text in zip(self.names, filled, strict=True):
            if slot := self.slots.get(name.partition(".")[0]):
                value = checker.value(slot, claimed(slot, text))
                if found.setdefault(name, value) != value:
                    raise ValueError(f"it gives {name} two values")
            else:
                self._check_word(name, text, checker.packet)
        fields: Json = dict(self.fixed)
        for name, slot in slots_of(self.kind).items():
            given = [found[each] for each in sorted(found) if each.partition(".")[0] == name]
            if given:
                fields[name] = given if slot.many else given[0]
        return Reading(
            [built(self.kit, self.kind, fields, checker.note, checker.packet)], "template"
        )

    def _check_word(self, name: str, text: str, packet: Packet) -> None:
        own = [folded(word) for word in packet.words().get(name.removeprefix(OTHER), ())]
        if name == "date":
            values.likely_day(text)
        elif name.startswith(OTHER):
            if not _is_another(text, own, self.kit.templates.get(name)):
                raise ValueError(f"{text!r} is not plainly an {name}")
        elif name not in _PLAIN_SLOTS and text not in own:
            raise ValueError(f"{text!r} is not the packet's {name}")


def _is_another(text: str, own: list[str], listed: Sequence[str] | None) -> bool:
    """A name that is merely unknown may be the packet's own, misspelt."""
    if listed is None:
        shapes = {re.sub(r"\d", "0", each) for each in (text, *own)}
        return bool(own) and text not in own and len(shapes) == 1
    return text not in own and bool(own) and {text, *own} <= set(map(folded, listed))


@cache
def templates_of(kit: Kit) -> list[Template]:
    """Raises ValueError for a template that could never be read."""
    return [
        Template(kit, heading, text)
        for heading, texts in kit.templates.items()
        if not heading.startswith(OTHER)
        for text in texts
    ]


def merged(*sources: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for source in sources:
        for heading, texts in source.items():
            found.setdefault(heading, []).extend(texts)
    return found


def read(kit: Kit, packet: Packet, note: Note) -> Reading:
    text, readings = folded(note.text), []
    for template in templates_of(kit):
        if match := template.pattern.fullmatch(text):
            with suppress(ValueError):
                readings.append(template.read(match.groups(), Checker(kit, packet, note)))
    if not readings:
        return Reading(unread=NO_TEMPLATE)
    if not all(readings[0].agrees_with(other) for other in readings):
        return Reading(unread="two templates read it differently")
    return readings[0]
