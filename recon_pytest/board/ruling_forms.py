"""A ruling as a form, which needs no amendment syntax."""

from collections.abc import Iterator
from datetime import date
from inspect import cleandoc
from typing import NamedTuple

from ..core.amendments import Amendment, Aside, Instruction, Retraction
from ..core.errors import ReconError, explain
from ..core.models import NoteOutcome, Signature
from ..core.slots import Slot, slots_of
from ..notes import syntax
from ..store import rulings
from ..store.rulings import CHOICES, CONFIRM, RESTATE, Docket
from .pages import Query


class Box(NamedTuple):
    """One field of a fact."""

    name: str
    label: str
    options: dict[str, str]
    """Values with their captions, if it is a choice."""
    many: bool = False
    type: str = "text"


class Fact(NamedTuple):
    kind: str
    meaning: str
    boxes: list[Box]


class Matter(NamedTuple):
    """A note or a leftover, with all that its form needs."""

    docket: Docket
    outcome: NoteOutcome

    @property
    def read_as(self) -> str:
        """What the person can confirm: a ruling that waits, or else the arm's reading."""
        waiting = self.docket.confirmation("", "")
        if waiting:
            return waiting[1]["amendment"] or rulings.SET_ASIDE
        return "" if self.outcome.status == "unread" else rulings.read_as_of(self.outcome)

    @property
    def reading(self) -> list[str]:
        """The same in words."""
        if self.read_as in ("", rulings.SET_ASIDE):
            return ["It changes nothing."] if self.read_as else []
        docket = self.docket
        claims = syntax.parse(self.read_as, docket.kit, docket.packet, docket.note)
        return [syntax.in_words(claim, docket.packet) for claim in claims]

    @property
    def facts(self) -> Iterator[Fact]:
        for name, kind in self.docket.kit.kinds.items():
            is_first = kind is Retraction and self.docket.note.number == 1
            if not (issubclass(kind, Aside | Instruction) or is_first):
                meaning = cleandoc(kind.__doc__ or "").partition("\n\n")[0]
                boxes = [box for slot in slots_of(kind).values() for box in self._boxes(kind, slot)]
                yield Fact(name, meaning, boxes)

    def _boxes(self, kind: type[Amendment], slot: Slot) -> list[Box]:
        packet, name = self.docket.packet, f"{kind.kind}.{slot.name}"
        unit = next(iter(slot.units.sizes)) if slot.units else None
        hints = filter(None, (unit, slot.description, None if slot.required else "optional"))
        label = ", ".join([slot.name.replace("_", " ").capitalize(), *hints])
        options = {choice: choice for choice in slot.choices}
        if slot.refers_to:
            options = {each.id: each.name for each in packet.subjects(slot.refers_to)}
        elif slot.type is bool:
            options = {"yes": "yes", "no": "no"}
        elif kind is Retraction:
            earlier = packet.matters[: self.docket.note.number - 1]
            options = {str(note.number): f"{note.number}. {note.text[:50]}" for note in earlier}
        if slot.many and slot.choices:  # its order counts, as in "from and to"
            return [Box(name, f"{label} ({place})", options) for place in ("first", "second")]
        return [Box(name, label, options, slot.many, "date" if slot.type is date else "text")]


def _restated(docket: Docket, form: Query) -> str:
    written = [form["read_as"]] if form["keep"] else []
    for name in form.fields.getlist("fact"):
        kind = docket.kit.kinds.get(name)
        if not kind:
            raise ReconError(f"{docket.kit.name} has no such fact")
        stated = {each: form.fields.getlist(f"{name}.{each}") for each in slots_of(kind)}
        typed = {
            each: "+".join(filter(None, texts)) for each, texts in stated.items() if any(texts)
        }
        fact = syntax.from_fields(kind, typed, docket.packet, docket.note)
        syntax.require_named(fact, docket.packet, docket.note)
        written.append(syntax.written(fact, docket.packet))
    if not written:
        raise ReconError("tick what the note says, and fill in its boxes")
    return "; ".join(written)


def row_from(docket: Docket, form: Query) -> rulings.Cells:
    """Raises ReconError, with words for the form, unless the ruling is whole and fits."""
    choice = form["ruling"]
    if form["fingerprint"] != docket.fingerprint:
        raise ReconError("the packet has changed since this page was shown: read it again")
    if choice not in CHOICES:
        raise ReconError("choose whether to confirm, dismiss or restate it")
    if not (form["by"] and form["reason"]):
        raise ReconError("give your name and a reason")
    try:
        amendment = _restated(docket, form) if choice == RESTATE else ""
        amendment = form["read_as"] if choice == CONFIRM else amendment
        if choice in (CONFIRM, RESTATE) and amendment != rulings.SET_ASIDE:
            syntax.parse(amendment, docket.kit, docket.packet, docket.note)
    except ValueError as error:
        raise ReconError(explain(error)) from None
    signature = Signature(by=form["by"], reason=form["reason"])
    return docket.ruling(choice, amendment, signature, form["seen"])
