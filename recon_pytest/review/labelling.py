"""Rulings are labels: a packet whose notes are all accounted for gives a row of a key."""

from dataclasses import replace

from ..core.amendments import Concern
from ..core.arms.registry import NOTE_PATTERNS
from ..core.notes.readings import Reading, Ruled
from ..measure.sets.key_sheets import SignedLine, key_row
from ..read.sources import Found
from .reviewer import Reviewer


def key_row_from_rulings(reviewer: Reviewer, source: Found) -> str | None:
    """None unless a person has ruled on a note, and every other note matches a template."""
    inquiry = replace(reviewer.inquiry(source), arm=NOTE_PATTERNS)
    packet = inquiry.packet.model_copy(update={"leftovers": []})
    readings = dict(inquiry.ruled.readings)
    for number, hold in inquiry.ruled.held_over.items():
        readings[number] = Reading([Concern()], "person", signature=hold)
    ruled = {n: reading for n, reading in readings.items() if n <= len(packet.notes)}
    concerned = any(isinstance(claim, Concern) for each in ruled.values() for claim in each.claims)
    # A concern stops the packet, and the key's lines are what the rules give without it.
    facts = {
        number: replace(each, claims=[c for c in each.claims if not isinstance(c, Concern)])
        for number, each in ruled.items()
    }
    review = replace(inquiry, packet=packet, ruled=Ruled(facts, inquiry.ruled.waiting)).guarded()
    is_open = inquiry.ruled.waiting or any(note.status == "unread" for note in review.notes)
    has_other_lines = [line.id for line in review.lines] != packet.line_ids()  # a row was added
    if is_open or has_other_lines or not ruled:
        return None
    by = ", ".join(sorted({each.signature.by for each in ruled.values() if each.signature}))
    labels = {line.id: SignedLine(line, by) for line in review.lines}
    return key_row(inquiry.kit, packet, labels, concerned=concerned)
