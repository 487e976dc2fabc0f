"""Decides whether a packet that only a model's reading would clear is checked by a person."""

from dataclasses import replace

from ..core.answers import Review
from ..read.sources import Found
from .desk import Desk
from .guards import UNQUALIFIED, Inquiry, Trust
from .probation import Case, History, Probation, ReadNote, tag_of
from .ruling_sheet import SET_ASIDE, as_cell
from .rulings import read_as_of


def case_of(inquiry: Inquiry) -> Case | None:
    """Gives the packet as a case for probation, with what the model read in each note.

    A packet is a case only if it clears when the model is trusted, and does not clear otherwise.
    """
    kit = inquiry.kit
    reply = inquiry.reply
    if not (inquiry.trust.qualified and kit.actions and reply and reply.configuration):
        return None
    believed = replace(inquiry, drawn={}).guarded()
    if believed.action != kit.actions.clear:
        return None
    if replace(inquiry, drawn={}, trust=UNQUALIFIED).guarded().action == kit.actions.clear:
        return None
    readings = {note.number: read_as_of(note) for note in believed.notes if note.read_by == "model"}
    if not believed.notes:  # a kit with no rules does not say what each note claims
        readings = {note.number: SET_ASIDE for note in inquiry.packet.notes}
    notes = []
    for note in inquiry.packet.notes:
        if note.number in readings:
            read_as = as_cell(readings[note.number])
            notes.append(ReadNote(text=as_cell(note.text), place=note.place, read_as=read_as))
    tag = tag_of(kit.name, reply.configuration, reply.model)
    return Case(kit=kit.name, model=tag, packet=inquiry.packet.id, notes=notes)


def rulings_so_far(inquiry: Inquiry, source: Found, desk: Desk) -> list[str]:
    """Names every ruling and hold that a packet has."""
    rows = desk.rulings(source.origin).of_identity(inquiry.kit, inquiry.packet.id)
    holds = desk.holds.ever_on(inquiry.kit, inquiry.packet.id)
    return [row.versioned_id for row in rows if row.is_signed] + [hold.hold for hold in holds]


def sampled(inquiry: Inquiry, source: Found, desk: Desk) -> tuple[Inquiry, Review]:
    """Reviews a packet, and records whether it was drawn, must wait, or cleared unchecked."""
    case = case_of(inquiry)
    if not case:
        return inquiry, inquiry.guarded()
    case.earlier = rulings_so_far(inquiry, source, desk)
    # An earlier review may have drawn one of the notes for a check that nobody has made yet.
    drawn_and_not_ruled_on = inquiry.drawn.keys() - inquiry.settled
    was_drawn = bool(drawn_and_not_ruled_on)
    history = desk.probation.sample(inquiry.kit, inquiry.packet, case, was_drawn=was_drawn)
    if history.step == "cleared":
        return inquiry, inquiry.guarded()
    why = _why_it_stops(history, desk.probation.of_model(case.model))
    # The packet is reviewed again without trust in the model, which stops it. The case's notes are
    # taken out of `drawn`, so that they show `why` and not the general reason for a drawn note.
    texts = {note.text for note in case.notes}
    in_the_case = {note.number for note in inquiry.packet.notes if as_cell(note.text) in texts}
    drawn = {number: text for number, text in inquiry.drawn.items() if number not in in_the_case}
    stopped = replace(inquiry, trust=Trust(False, why), drawn=drawn)
    review = stopped.guarded()
    review.check = history.step
    return stopped, review


def _why_it_stops(history: History, probation: Probation) -> str:
    if history.step == "deferred":
        awaited = probation.awaited_by(history.id)
        assert awaited
        return f"this reading waits until a person has checked {awaited.case.packet}"
    if history.step == "spot-check":
        return "this reading was drawn for a spot check"
    if probation.is_over:
        return "this reading was drawn for a check while the model was on probation"
    progress = f"{probation.agreements} of {probation.plan.run}"
    return f"it is on probation, with {progress} agreements in a row"
