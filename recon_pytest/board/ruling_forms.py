"""Builds the form on which a person rules on a note, and turns the posted form into a row."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from inspect import cleandoc
from itertools import combinations
from typing import NamedTuple

from ..core.amendments import AddedRow, Amendment, Aside, Correction, Instruction, Retraction
from ..core.answers import NoteOutcome, Signature
from ..core.errors import ReconError, explain
from ..core.kit import Kit
from ..core.notes import syntax
from ..core.notes.premises import premises_of
from ..core.slots import Slot, slots_of
from ..review.offers import confirmation
from ..review.reports.causes import can_be_mapped
from ..review.ruling_sheet import CHOICES, CONFIRM, RESTATE, SET_ASIDE, Cells
from ..review.rulings import NoteRulings, read_as_of
from .pages import Query

CHANGED = "the files have changed since this page was shown: read it again"


class Box(NamedTuple):
    """One field of a fact."""

    name: str
    label: str
    options: dict[str, str]
    """The values to choose from, with their captions. It is empty if the value is typed."""
    many: bool = False
    type: str = "text"
    position: int = 0
    """Its place among the boxes that share its name, from 0."""


class Fact(NamedTuple):
    """One kind of fact, as the form offers it."""

    kind: str
    meaning: str
    boxes: list[Box]


def _slots(kit: Kit, kind: type[Amendment]) -> dict[str, Slot]:
    """Gives the fields that the form shows for a kind of fact, by name.

    An added row has the columns of the table of lines. A correction offers a choice of premises.
    """
    premises = premises_of(kit)
    slots = slots_of(kind)
    if kind is AddedRow:
        columns = {}
        for premise in premises.values():
            if premise.table == kit.declared.lines:
                columns[premise.slot.heading] = replace(premise.slot, name=premise.slot.heading)
        return columns
    if kind is Correction:
        return slots | {"field": replace(slots["field"], choices=tuple(premises))}
    return slots


def _label_of(slot: Slot) -> str:
    """Gives the label of a field's box, such as "Limit, mg/kg, optional"."""
    parts = [slot.name.replace("_", " ").capitalize()]
    if slot.units:
        first_unit = next(iter(slot.units.sizes))
        parts.append(first_unit)
    if slot.description:
        parts.append(slot.description)
    if not slot.required:
        parts.append("optional")
    return ", ".join(parts)


class Matter(NamedTuple):
    """A note or a leftover, with all that its form needs."""

    rulings: NoteRulings
    outcome: NoteOutcome

    @property
    def is_open(self) -> bool:
        return self.outcome.needs_ruling and not self.outcome.ruled_by

    @property
    def can_be_mapped(self) -> bool:
        return can_be_mapped(self.outcome)

    @property
    def read_as(self) -> str:
        """The facts that the person can confirm, in the syntax of a ruling sheet.

        They come from a ruling that awaits confirmation, or else from the arm's reading. The value
        is `SET_ASIDE` if the note changes nothing, and "" if there is nothing to confirm.
        """
        # A waiting ruling's facts are in the `amendment` cell of the row that would confirm it.
        # That row is built only to read the cell and is never saved, so it needs no signature.
        confirming_row = confirmation(self.rulings, by="", reason="")
        if confirming_row:
            return confirming_row.cells["amendment"] or SET_ASIDE
        return "" if self.outcome.status == "unread" else read_as_of(self.outcome)

    @property
    def reading(self) -> list[str]:
        """The facts of `read_as`, each as a plain sentence to show to the person."""
        if not self.read_as:
            return []
        if self.read_as == SET_ASIDE:
            return ["It changes nothing."]
        rulings = self.rulings
        # The facts are only being shown, so they are not checked against the note's text.
        claims = syntax.parse(self.read_as, rulings.kit, rulings.packet, rulings.note_without_text)
        # A ruling may refer to a line of the packet by an id, such as R2. The claims are written
        # out again so that the person sees the line's name, such as Boscalid, instead.
        facts_with_names = "; ".join(syntax.written(claim, rulings.packet) for claim in claims)
        return syntax.in_words(facts_with_names, rulings.kit.kinds)

    @property
    def facts(self) -> Iterator[Fact]:
        """The kinds of fact that a person can choose from to restate the note."""
        for name, kind in self.rulings.kit.kinds.items():
            if issubclass(kind, Aside | Instruction):
                continue
            if kind is Retraction and self.rulings.note.number == 1:
                continue  # the first note has no earlier note to retract
            meaning = cleandoc(kind.__doc__ or "").partition("\n\n")[0]
            boxes = []
            for slot in _slots(self.rulings.kit, kind).values():
                boxes += self._boxes(kind, slot)
            yield Fact(name, meaning, boxes)

    def _boxes(self, kind: type[Amendment], slot: Slot) -> list[Box]:
        packet = self.rulings.packet
        name = f"{kind.kind}.{slot.name}"
        label = _label_of(slot)
        options = {choice: choice for choice in slot.choices}
        if slot.refers_to:
            options = {subject.id: subject.name for subject in packet.subjects(slot.refers_to)}
        elif slot.type is bool:
            options = {"yes": "yes", "no": "no"}
        elif kind is Retraction:
            earlier = packet.notes_and_leftovers[: self.rulings.note.number - 1]
            options = {str(note.number): f"{note.number}. {note.text[:50]}" for note in earlier}
        if slot.length and options:
            # The order of these values matters, as in the meal kit's route from one category to
            # another. A single list would lose the order, so each value gets a box.
            return [
                Box(name, f"{label} ({position + 1} of {slot.length})", options, position=position)
                for position in range(slot.length)
            ]
        return [Box(name, label, options, slot.many, "date" if slot.type is date else "text")]


def _restated(rulings: NoteRulings, form: Query) -> str:
    """Writes the facts that were filled in on the form, in the syntax of a ruling sheet."""
    # The box `keep` says that the new facts add to the reading that the page showed.
    written = [form["read_as"]] if form["keep"] else []
    # A typed fact is checked against the note's text, unless the person has said in the box
    # `override` why the fact is right as typed.
    note = rulings.note_without_text if form["override"] else rulings.note
    for name in form.fields.getlist("fact"):
        kind = rulings.kit.kinds.get(name)
        if not kind:
            raise ReconError(f"{rulings.kit.name} has no such fact")
        typed = {}
        for slot in _slots(rulings.kit, kind):
            texts = [text for text in form.fields.getlist(f"{name}.{slot}") if text]
            if texts:
                typed[slot] = "+".join(texts)
        fact = syntax.from_fields(rulings.kit, kind, typed, rulings.packet, note)
        syntax.require_named(fact, rulings.packet, note)
        written.append(syntax.written(fact, rulings.packet))
    if not written:
        raise ReconError("tick what the note says, and fill in its boxes")
    return "; ".join(written)


def row_from(matter: Matter, form: Query) -> Cells:
    """Turns a posted form into a row of the ruling sheet.

    Raises ReconError, with a message for the form, if the ruling is incomplete or does not fit.
    """
    rulings = matter.rulings
    choice = form["ruling"]
    if form["fingerprint"] != rulings.fingerprint:
        raise ReconError(CHANGED)
    if choice not in CHOICES:
        raise ReconError("choose what it means")
    lacks_a_reason = choice != CONFIRM and not form["reason"]
    if lacks_a_reason or not form["by"]:
        raise ReconError("give your name and a reason")
    try:
        amendment = ""
        if choice == RESTATE:
            amendment = _restated(rulings, form)
        elif choice == CONFIRM:
            amendment = form["read_as"]
        if choice in (CONFIRM, RESTATE) and amendment != SET_ASIDE:
            # Only clashes are sought here, so the facts are not checked against the note's text.
            facts = syntax.parse(amendment, rulings.kit, rulings.packet, rulings.note_without_text)
            if any(one.clashes(other, rulings.packet) for one, other in combinations(facts, 2)):
                raise ValueError("it gives one thing two values: untick one of its facts")
    except ValueError as error:
        raise ReconError(explain(error)) from None
    signature = Signature(by=form["by"], reason=form["reason"])
    # The new ruling replaces the earlier rulings that the page showed, which `seen` names.
    row = rulings.ruling(choice, amendment, signature, form["seen"])
    return row | {"override": form["override"]}
