"""The checks that stand between any reader of a note and the rules."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import date
from decimal import Decimal
from functools import cached_property

from ..amendments import AddedRow, Amendment, Concern, Correction, Retraction
from ..calls import lowered
from ..cells import as_cell
from ..errors import explain
from ..kit import Kit
from ..models import Json
from ..note import Note
from ..packets import Packet, Subject
from ..slots import Slot, slots_of
from ..text import excerpt
from ..values import squashed
from .corrections import Change, Decider, checked
from .masking import masked
from .premises import premise_named
from .quotes import NoteText, folded
from .readings import Reader, Reading

MOST_CLAIMS = 50
_FIGURE = re.compile(r"([<>]?) ?(\d+(?:\.\d+)?) ?(\D*)")


def subject_named(name: object, subjects: Iterable[Subject]) -> Subject:
    """Ids come first, then names, and then other spellings."""
    wanted, subjects = squashed(folded(str(name))), list(subjects)
    for names_of in (lambda s: [s.id], lambda s: [s.name], lambda s: s.aliases):
        found = {s.id: s for s in subjects if wanted in map(squashed, map(folded, names_of(s)))}
        if wanted and len(found) == 1:
            return next(iter(found.values()))
        if wanted and found:
            raise ValueError(f"{str(name)[:60]!r} could be {' or '.join(found)}")
    raise ValueError(f"the packet has no {str(name)[:60]!r}")


def kind_named(kit: Kit, name: object) -> type[Amendment]:
    for known, kind in kit.kinds.items():
        if squashed(known) == squashed(name):
            return kind
    raise ValueError(f"unknown amendment {str(name)[:60]!r}; known: {', '.join(kit.kinds)}")


def built(kit: Kit, kind: type[Amendment], fields: Json, note: Note, packet: Packet) -> Amendment:
    """An amendment that can apply to this packet, whoever states it."""
    amendment = kind.model_validate(fields | {"note": note.number}).checked(packet)
    amendment.in_force(packet)  # raises if that cannot be told
    if isinstance(amendment, Retraction) and not 0 < amendment.retracts < note.number:
        raise ValueError("a note can only retract an earlier one")
    return checked(kit, packet, amendment) if isinstance(amendment, Change) else amendment


class Checker:
    """Checks claims about one note. Claims come from outside, and may have any shape."""

    def __init__(self, kit: Kit, packet: Packet, note: Note) -> None:
        self.kit, self.packet, self.note = kit, packet, note
        self._other_days: list[tuple[str, date]] = []

    @cached_property
    def text(self) -> NoteText:
        return NoteText(masked(self.note.text))

    def reading(self, claims: object, reader: Reader) -> Reading:
        """One claim that fails leaves the whole note unread."""
        listed = [claims] if isinstance(claims, dict) else claims
        if not (isinstance(listed, list) and 0 < len(listed) <= MOST_CLAIMS):
            return Reading(unread=f"the {reader} made no usable claim about it")
        try:
            return Reading([self.amendment(claim) for claim in listed], reader)
        except (ValueError, ArithmeticError) as error:
            cause = explain(error) if isinstance(error, ValueError) else "a figure is no number"
            return Reading(unread=f"the {reader}'s reading failed a check: {excerpt(cause)}")

    def amendment(self, claim: object) -> Amendment:
        stated = lowered(claim) if isinstance(claim, dict) else {"kind": claim}
        kind = kind_named(self.kit, stated.pop("kind", None))
        self._other_days = []
        if kind is Correction:
            with suppress(ValueError, ArithmeticError):
                return self._correction(stated)
        if kind in (Concern, Correction, AddedRow):
            return self._concern(stated.get("lines") or stated.get("line"))
        slots = slots_of(kind)
        for name, value in stated.items():
            if name not in slots and isinstance(value, dict) and value.get("quote"):
                raise ValueError(f"{kind.kind} has no {name}")
        fields = {
            name: self._field(slot, stated[name])
            for name, slot in slots.items()
            if not _is_empty(stated.get(name))
        }
        return self._built(kind, fields)

    def _built(self, kind: type[Amendment], fields: Json) -> Amendment:
        amendment = built(self.kit, kind, fields, self.note, self.packet)
        for name, day in self._other_days:
            other = built(self.kit, kind, fields | {name: day.isoformat()}, self.note, self.packet)
            if self._effect([other]) != self._effect([amendment]):
                raise ValueError(f"its date could also be {day}, which gives another answer")
        return amendment

    def _correction(self, stated: Json) -> Amendment:
        """Its value is checked against the note as the premise's own type requires."""
        slots, fields = slots_of(Correction), {"field": str(stated.get("field"))}
        premise = premise_named(self.kit, fields["field"])[1].slot
        if not _is_empty(stated.get("line")):
            fields["line"] = str(self.value(slots["line"], stated["line"]))
        claimed = stated.get("value")
        if not isinstance(claimed, dict) or _is_empty(claimed.get("value")):
            raise ValueError("it has no quoted value")
        text = as_cell(claimed["value"])[:200]
        figure = _FIGURE.fullmatch(text)
        if figure and (premise.units or premise.type in (Decimal, int)):
            sign, digits, unit = figure.groups()
            as_figure = replace(slots["value"], type=Decimal, units=premise.units)
            amount = self._quoted(as_figure, claimed | {"value": digits, "unit": unit})
            text = sign + as_cell(amount) + ("" if premise.units else unit)
        else:
            kind = date if premise.type is date else str
            self._quoted(replace(slots["value"], type=kind), claimed | {"value": text})
        correction = self._built(Correction, fields | {"value": text})
        if self._is_only_a_name(premise) and self._effect([correction]) == self._effect([]):
            raise ValueError("nothing shows that the rules read it")
        return correction

    def _is_only_a_name(self, premise: Slot) -> bool:
        """Whether it is free text that no table is searched by, as a sample's name is."""
        if premise.type is not str or premise.choices or premise.column.read or premise.refers_to:
            return False
        declared = self.kit.declared
        shared = (name for name, table in declared.tables.items() if table.shared)
        searched = (slot for name in shared for slot in declared.columns(name))
        return not any(s.name == premise.name and (s.required or s.column.scope) for s in searched)

    def _concern(self, lines: object) -> Amendment:
        """A concern whose lines are not all known is about the whole packet."""
        with suppress(ValueError):
            known = self._field(slots_of(Concern)["lines"], lines or [])
            return built(self.kit, Concern, {"lines": known}, self.note, self.packet)
        return Concern(note=self.note.number)

    def _effect(self, facts: list[Amendment]) -> list[Json]:
        return [line.gist() for line in Decider(self.kit, self.packet).lines(facts)]

    def _field(self, slot: Slot, stated: object) -> object:
        if not slot.many:
            return self.value(slot, stated)
        listed = stated.split("+") if isinstance(stated, str) else stated
        if not isinstance(listed, list):
            raise ValueError(f"its {slot.name} is not a list")
        return [self.value(slot, each) for each in listed]

    def value(self, slot: Slot, stated: object) -> object:
        if slot.quoted:
            return self._quoted(slot, stated)
        if isinstance(stated, dict):
            stated = stated.get("value")
        if slot.refers_to:
            return subject_named(stated, self.packet.subjects(slot.refers_to)).id
        if slot.type is int and isinstance(stated, bool):
            raise ValueError(f"its {slot.name} is not a number")
        return {squashed(each): each for each in slot.choices}.get(squashed(stated), stated)

    def _quoted(self, slot: Slot, stated: object) -> object:
        if slot.type is str and isinstance(stated, str):
            stated = {"quote": stated, "value": stated}
        if not (isinstance(stated, dict) and isinstance(stated.get("quote"), str)):
            raise ValueError(f"its {slot.name} has no quote")
        quote, value = stated["quote"], str(stated.get("value"))[:200]
        if slot.type in (Decimal, int):
            figure, unit = Decimal(value), stated.get("unit")
            if not (figure.is_finite() and abs(figure.adjusted()) < 15):
                raise ValueError(f"its {slot.name} is not a figure")
            return self.text.figure(quote, figure, str(unit) if unit else None, slot.units)
        try:
            day = date.fromisoformat(value)
        except ValueError:
            self.text.phrase(quote, value)
        else:
            self._other_days += [(slot.name, other) for other in self.text.day(quote, day)]
        return date.fromisoformat(value) if slot.type is date else value


def _is_empty(value: object) -> bool:
    if isinstance(value, dict):
        return not (value.get("quote") or value.get("value") not in (None, ""))
    return value is None or value == ""
