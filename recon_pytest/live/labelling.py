"""Rulings are labels: a packet whose notes are all accounted for gives a row of a key."""

from dataclasses import replace

from ..core.amendments import Concern
from ..core.arm import NOTE_PATTERNS
from ..notes.readings import Ruled
from ..store.key_sheets import SignedLine, key_row
from ..store.sources import Source
from .reviewer import Reviewer


def key_row_from_rulings(reviewer: Reviewer, source: Source) -> str | None:
    """None unless a person has ruled on a note, and every other note matches a template."""
    case = replace(reviewer.case(source), arm=NOTE_PATTERNS)
    packet = case.packet.model_copy(update={"leftovers": []})
    ruled = {n: reading for n, reading in case.ruled.readings.items() if n <= len(packet.notes)}
    concerned = any(isinstance(claim, Concern) for each in ruled.values() for claim in each.claims)
    # A concern stops the packet, and the key's lines are what the rules give without it.
    facts = {
        number: replace(each, claims=[c for c in each.claims if not isinstance(c, Concern)])
        for number, each in ruled.items()
    }
    review = replace(case, packet=packet, ruled=Ruled(facts, case.ruled.waiting)).review()
    is_open = case.ruled.waiting or any(note.status == "unread" for note in review.notes)
    if is_open or not ruled:
        return None
    by = ", ".join(sorted({each.signature.by for each in ruled.values() if each.signature}))
    labels = {line.id: SignedLine(line, by) for line in review.lines}
    return key_row(case.kit, packet, labels, concerned=concerned)
