"""Adds people's rulings and holds to the inquiry about one packet.

That includes rulings that were made on an earlier version of the packet's files.

The board keeps a review until the packet's basis changes. So whatever is looked up here must also
be in that basis, which `basis.py` puts together.
"""

from dataclasses import replace

from ..core.answers import Signature
from ..core.kit import Severity
from ..core.notes.corrections import Decider
from ..core.notes.readings import Ruled
from ..core.packets import Packet
from ..read.sources import Found
from .desk import Desk
from .guards import Inquiry
from .holds import HoldEvent, pdf_with_held_id
from .probation_log import answers_on
from .ruling_sheet import as_cell
from .rulings import Rulings, with_earlier_notes

WAS_DRAWN = "it was drawn to check a model's reading, so only a person can settle it"


def with_rulings(inquiry: Inquiry, source: Found, desk: Desk) -> Inquiry:
    """Adds a packet's rulings and holds, and the notes that were drawn for a check."""
    kit = inquiry.kit
    packet = inquiry.packet
    rulings = desk.rulings(source.origin)
    rulings.require_usable(kit, packet.id)
    holds = [_explained(hold, inquiry, source, desk) for hold in desk.holds.on(source, packet)]

    # A note that was drawn for a check still needs its answer, even if the files no longer have it.
    drawn = desk.probation.drawn_notes(kit, packet.id)
    rows = rulings.of_identity(kit, packet.id)
    unanswered = []
    for note in drawn:
        if not any(map(rulings.stands, answers_on(note, rows, rulings))):
            unanswered.append((note.place, note.text))
    packet = with_earlier_notes(packet, unanswered)
    result = _ruled(inquiry, packet, rulings, holds)

    # A fact that a person has stated also counts after its note has gone from the files, but not
    # if it would make the result milder: the files no longer give any reason for that.
    with_facts = with_earlier_notes(packet, rulings.stated_notes(kit, packet))
    were_notes_put_back = with_facts is not packet
    if were_notes_put_back:
        recalled = _ruled(inquiry, with_facts, rulings, holds)
        if _severity(recalled) >= _severity(result):
            result = recalled

    if not drawn:
        return result
    texts = {note.text for note in drawn}
    notes = result.packet.notes_and_leftovers
    numbers = [note.number for note in notes if as_cell(note.text) in texts]
    return replace(result, drawn=dict.fromkeys(numbers, WAS_DRAWN))


def _explained(hold: HoldEvent, inquiry: Inquiry, source: Found, desk: Desk) -> HoldEvent:
    """Gives a hold whose reason says why it covers this packet, if it was made on another id."""
    is_on_another_id = hold not in desk.holds.ever_on(inquiry.kit, source.name)
    if pdf := pdf_with_held_id(hold, inquiry.kit, inquiry.packet):
        link = f"which {pdf} prints"
    elif is_on_another_id and hold in desk.holds.on_its_files(source):
        link = "the id under which the same file was reviewed before"
    else:
        return hold
    reason = f"{hold.reason} (the hold is on {hold.packet}, {link})"
    return hold.model_copy(update={"reason": reason.strip()})


def _ruled(inquiry: Inquiry, packet: Packet, rulings: Rulings, holds: list[HoldEvent]) -> Inquiry:
    """Gives an inquiry about `packet`, with these rulings and holds matched to its notes."""
    if packet is inquiry.packet and not rulings.entries and not holds:
        return inquiry  # there is nothing to add, as is true of most packets
    readings = {}
    waiting = {}
    hold_by_note: dict[int, Signature] = {}
    holds_by_note = {hold.note: hold for hold in holds}
    for on_note in rulings.on_notes(inquiry.kit, packet):
        number = on_note.note.number
        reading = on_note.reading()
        hold = holds_by_note.get(as_cell(on_note.note.text))
        # A hold that was made because of a note settles that note, unless a ruling found a claim
        # in it. That claim must still be applied.
        has_ruled_claims = bool(reading and reading.claims)
        if hold and not has_ruled_claims:
            hold_by_note[number] = hold
        elif reading:
            readings[number] = reading
        elif why := on_note.why_it_waits():
            waiting[number] = why
    ruled = Ruled(readings, waiting, holds, hold_by_note)
    return replace(inquiry, packet=packet, settled={*readings, *hold_by_note}, ruled=ruled)


def _severity(inquiry: Inquiry) -> Severity:
    """Says how bad the packet's lines are, with the facts that people have ruled on."""
    if not inquiry.kit.rules:
        return Severity.UNSURE
    facts = []
    for reading in inquiry.ruled.readings.values():
        facts += reading.facts
    try:
        lines = Decider(inquiry.kit, inquiry.packet, inquiry.allowance).lines(facts)
    except ValueError:  # the facts are at odds, which a person must settle
        return Severity.UNSURE
    return inquiry.kit.severity(lines)
