"""Reads notes with templates, at no cost.

A template is the wording of a whole note, with slots such as `{analyte}` for the parts that vary.
Each slot's text is checked, so a note that says anything more does not match.
"""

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
from .checks import Checker, build_amendment, kind_named
from .premises import premise_named
from .quotes import NUMBER, folded, unit_pattern
from .readings import Reading

TEMPLATES_FILE = "templates.toml"
NO_TEMPLATE = "its wording is not one that code can read"
DATE = (
    r"\d{1,4}[-/.](?:\d{1,2}|[a-z]{3})[-/.]\d{1,4}"  # 2026-03-04 or 4-mar-2026
    r"|\d{1,2} [a-z]{3,9} \d{4}"  # 4 march 2026
    r"|[a-z]{3,9} \d{1,2}, \d{4}"  # march 4, 2026
)
_SLOT = re.compile(r"\{([^{}]*)\}")
_ANY_TEXT = r".{1,120}?"
_PLAIN_SLOTS = {"date": DATE, "number": NUMBER, "time": r"\d{1,2}:\d\d"}
OTHER = "other "
"""Starts a slot such as `{other market}`, which must name something that is not the packet's."""


def read(kit: Kit, packet: Packet, note: Note) -> Reading:
    """Reads a note with the kit's templates. Every template that fits must read it alike."""
    text = folded(note.text)
    readings = []
    for template in templates_of(kit):
        match = template.pattern.fullmatch(text)
        if match:
            with suppress(ValueError):
                readings.append(template.read(match.groups(), Checker(kit, packet, note)))
    if not readings:
        return Reading(unread=NO_TEMPLATE)
    first, *others = readings
    if not all(first.agrees_with(other) for other in others):
        return Reading(unread="two templates read it differently")
    return first


@cache
def templates_of(kit: Kit) -> list["Template"]:
    """Compiles the kit's templates. Raises ValueError for a template that could never be read."""
    templates = []
    for heading, texts in kit.templates.items():
        if heading.startswith(OTHER):
            continue  # Such a heading lists names, such as the other markets, and not templates.
        for text in texts:
            templates.append(Template(kit, heading, text))
    return templates


def merged(*sources: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
    """Joins several collections of templates, heading by heading."""
    by_heading: dict[str, list[str]] = {}
    for source in sources:
        for heading, texts in source.items():
            by_heading.setdefault(heading, []).extend(texts)
    return by_heading


def pattern_of(slot: Slot) -> str:
    """Returns a pattern for the text that can fill a slot."""
    if slot.type is date:
        return DATE
    if slot.type in (Decimal, int):
        if slot.units:
            return f"{NUMBER} ?{unit_pattern(slot.units).pattern}"
        return NUMBER
    if slot.choices:
        return "|".join(re.escape(folded(choice)) for choice in slot.choices)
    if slot.refers_to or slot.quoted:
        return _ANY_TEXT
    return r"[\w.-]{1,40}?"


def claimed(slot: Slot, text: str) -> object:
    """Turns the text in a slot into the quote and value that a model would claim."""
    if slot.type is date:
        return {"quote": text, "value": values.day(text).isoformat()}
    if slot.type in (Decimal, int):
        digits = re.match(NUMBER, text)
        if digits:
            read_number = values.count if slot.type is int else values.number
            unit = text[digits.end() :].strip()
            return {"quote": text, "value": read_number(digits[0]), "unit": unit}
    return {"quote": text, "value": text}


class Template:
    """One wording of one kind of claim.

    `heading` names the kind, with any fields that are fixed, as in `sum single=yes`.
    """

    def __init__(self, kit: Kit, heading: str, text: str) -> None:
        kind_name, *pairs = heading.split()
        self.kit = kit
        self.kind = kind_named(kit, kind_name)
        self.fixed: dict[str, str] = {}
        for pair in pairs:
            field, _, value = pair.partition("=")
            self.fixed[field] = value

        # A slot may be a field of any of the kit's kinds. For example, a note that only asks for a
        # new limit is not a fact, but it names the same things as a note that grants one.
        self.slots: dict[str, Slot] = {}
        for kind in (*kit.amendments, self.kind):
            self.slots.update(slots_of(kind))

        # The pieces are literal text and the names of slots, by turns.
        pieces = _SLOT.split(folded(text).removesuffix("."))
        self.names = pieces[1::2]
        pattern = re.escape(pieces[0])
        for name, literal in zip(self.names, pieces[2::2], strict=True):
            pattern += f"({self._pattern(name)}){re.escape(literal)}"
        self.pattern = re.compile(pattern + r"\.?")
        self._require_every_field(text)

    def _pattern(self, name: str) -> str:
        slot = self.slots.get(_field_of(name))
        if slot:
            return pattern_of(slot)
        return _PLAIN_SLOTS.get(name, _ANY_TEXT)

    def _require_every_field(self, text: str) -> None:
        if self.kind is Correction:
            premise_named(self.kit, self.fixed.get("field", ""))  # This raises if there is none.
        given = set(map(_field_of, [*self.names, *self.fixed]))
        for slot in slots_of(self.kind).values():
            if slot.required and slot.name not in given:
                raise ValueError(f"the template {text!r} lacks the slot {{{slot.name}}}")

    def read(self, texts: Sequence[str], checker: Checker) -> Reading:
        """Reads the text in each slot. Raises ValueError unless each is what its name says."""
        slot_values = self._slot_values(texts, checker)
        by_field: dict[str, list[object]] = {}
        for name in sorted(slot_values):  # so that `members.1` comes before `members.2`
            by_field.setdefault(_field_of(name), []).append(slot_values[name])

        fields: Json = dict(self.fixed)
        for name, slot in slots_of(self.kind).items():
            given = by_field.get(name)
            if given:
                fields[name] = given if slot.many else given[0]
        amendment = build_amendment(self.kit, self.kind, fields, checker.note, checker.packet)
        return Reading([amendment], "template")

    def _slot_values(self, texts: Sequence[str], checker: Checker) -> Json:
        slot_values: Json = {}
        for name, text in zip(self.names, texts, strict=True):
            slot = self.slots.get(_field_of(name))
            if not slot:
                self._check_slot_without_field(name, text, checker.packet)
                continue
            value = checker.value(slot, claimed(slot, text))
            if name not in slot_values:
                slot_values[name] = value
            elif slot_values[name] != value:
                raise ValueError(f"it gives {name} two values")
        return slot_values

    def _check_slot_without_field(self, name: str, text: str, packet: Packet) -> None:
        """Checks a slot that is no amendment's field, such as `{market}` or `{other market}`."""
        words = packet.words().get(name.removeprefix(OTHER), ())
        packet_words = [folded(word) for word in words]
        if name == "date":
            values.likely_day(text)  # This raises if the text is no date.
        elif name in _PLAIN_SLOTS:
            return  # The pattern has already checked a number or a time.
        elif name.startswith(OTHER):
            if not _is_another(text, packet_words, self.kit.templates.get(name)):
                raise ValueError(f"{text!r} is not plainly an {name}")
        elif text not in packet_words:
            raise ValueError(f"{text!r} is not the packet's {name}")


def _field_of(slot_name: str) -> str:
    """Returns the field that a slot fills: `members` for both `{members.1}` and `{members.2}`."""
    return slot_name.partition(".")[0]


def _is_another(text: str, packet_words: list[str], listed: Sequence[str] | None) -> bool:
    """Whether the text certainly names something other than what the packet names.

    An unknown name could be a misspelling of the packet's own. So both names must be in `listed`,
    if the kit has such a list.
    """
    if not packet_words or text in packet_words:
        return False
    names = {text, *packet_words}
    if listed is not None:
        return names <= set(map(folded, listed))
    # With no list to go by, the names must differ only in their digits, as lot numbers do.
    shapes = {re.sub(r"\d", "0", name) for name in names}
    return len(shapes) == 1
