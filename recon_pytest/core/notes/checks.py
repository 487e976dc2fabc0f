"""The checks that stand between any reader of a note and the rules."""

import re
from collections.abc import Iterable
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
from .corrections import Change, Decider, checked_change
from .masking import masked
from .premises import premise_named
from .quotes import NoteText, folded
from .readings import Reader, Reading

MOST_CLAIMS = 50
_LONGEST_VALUE = 200
_MOST_DIGITS = 15
_SIGN_DIGITS_AND_UNIT = re.compile(r"([<>]?) ?(\d+(?:\.\d+)?) ?(\D*)")
"""An amount such as "<0.5 mg/kg", in three groups."""


def subject_named(name: object, subjects: Iterable[Subject]) -> Subject:
    """Finds the subject, such as a line or an analyte, that a name stands for.

    Raises ValueError if the name fits no subject, or fits subjects with different ids.
    """
    matches = _subjects_matching(_comparable(str(name)), list(subjects))
    if not matches:
        raise ValueError(f"the packet has no {str(name)[:60]!r}")
    by_id = {subject.id: subject for subject in matches}
    if len(by_id) > 1:
        raise ValueError(f"{str(name)[:60]!r} could be {' or '.join(by_id)}")
    [subject] = by_id.values()
    return subject


def _subjects_matching(wanted: str, subjects: list[Subject]) -> list[Subject]:
    """Returns the subjects with this id. If there are none, it tries names, and then aliases."""
    if not wanted:
        return []
    with_id = [subject for subject in subjects if _comparable(subject.id) == wanted]
    if with_id:
        return with_id
    with_name = [subject for subject in subjects if _comparable(subject.name) == wanted]
    if with_name:
        return with_name
    return [subject for subject in subjects if wanted in map(_comparable, subject.aliases)]


def _comparable(name: str) -> str:
    return squashed(folded(name))


def kind_named(kit: Kit, name: object) -> type[Amendment]:
    for kind_name, kind in kit.kinds.items():
        if squashed(kind_name) == squashed(name):
            return kind
    raise ValueError(f"unknown amendment {str(name)[:60]!r}; known: {', '.join(kit.kinds)}")


def build_amendment(
    kit: Kit, kind: type[Amendment], fields: Json, note: Note, packet: Packet
) -> Amendment:
    """Builds an amendment from its fields. Raises ValueError unless it can apply to the packet.

    The claims of a template, of a model and of a person all pass through this function.
    """
    amendment = kind.model_validate(fields | {"note": note.number})
    amendment = amendment.checked(packet)
    amendment.in_force(packet)  # This raises if the packet lacks what is needed to tell.
    if isinstance(amendment, Retraction) and not 0 < amendment.retracts < note.number:
        raise ValueError("a note can only retract an earlier one")
    if isinstance(amendment, Change):
        return checked_change(kit, packet, amendment)
    return amendment


class Checker:
    """Checks claims about one note. Claims come from outside, and may have any shape."""

    def __init__(self, kit: Kit, packet: Packet, note: Note) -> None:
        self.kit = kit
        self.packet = packet
        self.note = note
        self._other_days: list[tuple[str, date]] = []
        """The other days that the current claim's dates could mean, each with its field's name.

        `amendment` empties the list, `_quoted` adds to it, and `_unambiguous` tries each day.
        """

    @cached_property
    def text(self) -> NoteText:
        return NoteText(masked(self.note.text))

    def reading(self, claims: object, reader: Reader) -> Reading:
        """Checks every claim. One claim that fails leaves the whole note unread."""
        if isinstance(claims, dict):
            claims = [claims]
        if not isinstance(claims, list) or not 0 < len(claims) <= MOST_CLAIMS:
            return Reading(unread=f"the {reader} made no usable claim about it")
        try:
            return Reading([self.amendment(claim) for claim in claims], reader)
        except ValueError as error:
            cause = explain(error)
        except ArithmeticError:
            cause = "a figure is no number"
        return Reading(unread=f"the {reader}'s reading failed a check: {excerpt(cause)}")

    def amendment(self, claim: object) -> Amendment:
        """Turns one claim into an amendment, or raises if the note does not bear it out."""
        stated = lowered(claim) if isinstance(claim, dict) else {"kind": claim}
        kind = kind_named(self.kit, stated.pop("kind", None))
        self._other_days = []
        if kind is Correction:
            try:
                return self._correction(stated)
            except (ValueError, ArithmeticError):
                # A correction that cannot be made is still a reason to read the note.
                return self._concern(stated)
        if kind is Concern or kind is AddedRow:  # Only a person may add a row.
            return self._concern(stated)

        slots = slots_of(kind)
        for name, value in stated.items():
            is_quoted = isinstance(value, dict) and value.get("quote")
            if is_quoted and name not in slots:
                raise ValueError(f"{kind.kind} has no {name}")
        fields = {}
        for name, slot in slots.items():
            if not _is_empty(stated.get(name)):
                fields[name] = self._field(slot, stated[name])
        return self._unambiguous(kind, fields)

    def _unambiguous(self, kind: type[Amendment], fields: Json) -> Amendment:
        """Builds the amendment, unless another reading of its dates would change an answer."""
        amendment = build_amendment(self.kit, kind, fields, self.note, self.packet)
        for name, day in self._other_days:
            with_other_day = fields | {name: day.isoformat()}
            other = build_amendment(self.kit, kind, with_other_day, self.note, self.packet)
            if self._effect([other]) != self._effect([amendment]):
                raise ValueError(f"its date could also be {day}, which gives another answer")
        return amendment

    def _correction(self, stated: Json) -> Amendment:
        """Checks a claim that a premise has another value, or raises if it cannot be applied."""
        fields = {"field": str(stated.get("field"))}
        _, premise = premise_named(self.kit, fields["field"])
        if not _is_empty(stated.get("line")):
            line_slot = slots_of(Correction)["line"]
            fields["line"] = str(self.value(line_slot, stated["line"]))
        fields["value"] = self._corrected_value(premise.slot, stated.get("value"))

        correction = self._unambiguous(Correction, fields)
        # Some premises are free text, such as a sample's name. If correcting such a premise changes
        # no answer, the rules may simply not read it. So the correction is not taken as harmless,
        # and the caller makes it a concern.
        if self._is_free_text(premise.slot) and self._effect([correction]) == self._effect([]):
            raise ValueError("nothing shows that the rules read it")
        return correction

    def _corrected_value(self, premise_slot: Slot, claimed: object) -> str:
        """Checks a correction's value against the note, and returns the value as a cell's text.

        `Correction.value` is declared as text, so the check borrows the type of the premise.
        """
        if not isinstance(claimed, dict) or _is_empty(claimed.get("value")):
            raise ValueError("it has no quoted value")
        value_slot = slots_of(Correction)["value"]
        text = as_cell(claimed["value"])[:_LONGEST_VALUE]

        number = _SIGN_DIGITS_AND_UNIT.fullmatch(text)
        takes_a_number = premise_slot.units or premise_slot.type in (Decimal, int)
        if number and takes_a_number:
            sign, digits, unit = number.groups()
            number_slot = replace(value_slot, type=Decimal, units=premise_slot.units)
            amount = self._quoted(number_slot, claimed | {"value": digits, "unit": unit})
            if premise_slot.units:
                # `_quoted` has converted the amount to the premise's default unit. A number with no
                # unit is read in that unit, so none is written.
                return sign + as_cell(amount)
            return sign + as_cell(amount) + unit  # Nothing was converted, so the unit must stay.

        value_type = date if premise_slot.type is date else str
        self._quoted(replace(value_slot, type=value_type), claimed | {"value": text})
        return text

    def _is_free_text(self, premise_slot: Slot) -> bool:
        """Whether a premise is free text that is not used to look up rows in a shared table.

        A sample's name is such a premise.
        """
        is_constrained = premise_slot.choices or premise_slot.column.read or premise_slot.refers_to
        if premise_slot.type is not str or is_constrained:
            return False
        declared = self.kit.declared
        for name, table in declared.tables.items():
            if not table.shared:
                continue
            for slot in declared.columns(name):
                # A row may be looked up by a column that every row has, or by one that says which
                # packets the row is for.
                is_searched = slot.required or slot.column.scope
                if is_searched and slot.name == premise_slot.name:
                    return False
        return True

    def _concern(self, stated: Json) -> Amendment:
        """Makes a concern about the claim's lines or, if any is unknown, the whole packet."""
        stated_lines = stated.get("lines") or stated.get("line") or []
        try:
            lines = self._field(slots_of(Concern)["lines"], stated_lines)
            return build_amendment(self.kit, Concern, {"lines": lines}, self.note, self.packet)
        except ValueError:
            return Concern(note=self.note.number)

    def _effect(self, facts: list[Amendment]) -> list[Json]:
        """Gives what the rules decide for each line, with these facts."""
        lines = Decider(self.kit, self.packet).lines(facts)
        return [line.gist() for line in lines]

    def _field(self, slot: Slot, stated: object) -> object:
        """Checks a field's value or values. A text such as "R1+R2" may stand for a list."""
        if not slot.many:
            return self.value(slot, stated)
        if isinstance(stated, str):
            stated = stated.split("+")
        if not isinstance(stated, list):
            raise ValueError(f"its {slot.name} is not a list")
        return [self.value(slot, item) for item in stated]

    def value(self, slot: Slot, stated: object) -> object:
        """Checks one stated value, and returns it as the amendment's field takes it."""
        if slot.quoted:
            return self._quoted(slot, stated)
        if isinstance(stated, dict):
            stated = stated.get("value")
        if slot.refers_to:
            return subject_named(stated, self.packet.subjects(slot.refers_to)).id
        if slot.type is int and isinstance(stated, bool):
            raise ValueError(f"its {slot.name} is not a number")
        choices = {squashed(choice): choice for choice in slot.choices}
        return choices.get(squashed(stated), stated)

    def _quoted(self, slot: Slot, stated: object) -> object:
        """Checks a quote and its value against the note, and gives the value."""
        if slot.type is str and isinstance(stated, str):
            stated = {"quote": stated, "value": stated}
        if not isinstance(stated, dict) or not isinstance(stated.get("quote"), str):
            raise ValueError(f"its {slot.name} has no quote")
        quote = stated["quote"]
        value = str(stated.get("value"))[:_LONGEST_VALUE]

        if slot.type in (Decimal, int):
            number = Decimal(value)
            if not number.is_finite() or abs(number.adjusted()) >= _MOST_DIGITS:
                raise ValueError(f"its {slot.name} is not a figure")
            unit = str(stated.get("unit") or "")
            return self.text.figure(quote, number, unit, slot.units)

        # A text field may hold a date too, so the value's form decides how it is checked.
        day = _iso_date(value)
        if day is None:
            self.text.phrase(quote, value)
        else:
            # A quoted date such as 3/4 may also mean another day. Such days are recorded, so that
            # the finished claim can be tried with each, to see whether the choice matters.
            other_days = self.text.check_day(quote, day)
            for other_day in other_days:
                self._other_days.append((slot.name, other_day))
        if slot.type is date:
            return date.fromisoformat(value)  # This raises if a date field was given no date.
        return value


def _iso_date(text: str) -> date | None:
    try:
        return date.fromisoformat(text)
    except ValueError:
        return None


def _is_empty(value: object) -> bool:
    if isinstance(value, dict):
        return not value.get("quote") and value.get("value") in (None, "")
    return value is None or value == ""
