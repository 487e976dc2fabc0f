"""Reviews a packet that has no key. Whatever the arm, no sentence and no model can clear it."""

from decimal import Decimal
from typing import TYPE_CHECKING

from ..core.calls import Reply
from ..core.kit import Kit
from ..core.models import REFER, NoteOutcome, Packet, Review
from . import answering

if TYPE_CHECKING:
    from ..store.rulings import Rulings

RECOMMENDATION = "A review is a recommendation for a qualified person, who decides."


def default_arm(kit: Kit, live: bool) -> str:
    if live:
        return "note-model" if kit.notes else "model"
    return kit.free_arms[-1] if kit.free_arms else "model"


def review(
    kit: Kit,
    arm: str,
    packet: Packet,
    *,
    reply: Reply | None = None,
    allowance: Decimal | None = None,
    rulings: "Rulings | None" = None,
) -> Review:
    reads_notes = arm.startswith("note-")
    ruled = rulings.on(kit, packet) if rulings and reads_notes else None
    found = answering.review(kit, arm, packet, reply=reply, allowance=allowance, rulings=ruled)
    if found.failure:
        cause = f": {reply.error}" if reply and reply.error else ""
        found.caveats.append(f"The model gave no usable reply ({found.failure}{cause}).")
    if kit.advice:
        found.caveats.append(kit.advice)
    found = found if reads_notes else _guarded(kit, packet, found, allowance)
    if packet.has_unread_cells:
        found.action = kit.action(found.lines, notes_to_read=True)
    return found


def _guarded(kit: Kit, packet: Packet, found: Review, allowance: Decimal | None) -> Review:
    """Floors and `model` are measured as they answer, but here their action has to be earned."""
    answered = {line.id: line for line in found.lines}
    found.lines = [
        answered.get(line)
        or kit.answer.model_construct(id=line, decision=REFER, finding="The model gave no answer.")
        for line in packet.line_ids() or [*answered, *found.unparseable]
    ]
    to_read = not found.lines or any(line.decision == REFER for line in found.lines)
    if not kit.parser:
        to_read = True
        found.caveats.append(
            "Only the lines that the model listed are shown. This kit has no parser to tell "
            "whether it left any out, so check them against the packet."
        )
    if kit.rules:
        from ..notes.apply import tables_alone

        tables = kit.rules(packet, [], allowance)
        found.tables_alone = tables_alone(tables, found.lines)
        unearned = kit.actions and kit.action(found.lines) == kit.actions.clear != kit.action(
            tables
        )
        to_read = to_read or bool(unearned)
    if kit.notes:
        from ..notes.checks import Checker

        for note in packet.notes:
            doubt = Checker(kit.note_rules, note, packet).doubt
            found.notes.append(
                NoteOutcome(
                    **note.model_dump(exclude={"at"}),
                    status="unread" if doubt else "set-aside",
                    reason=f"{found.arm} applies no notes, and {doubt}"
                    if doubt
                    else "it passes the screen",
                )
            )
            to_read = to_read or bool(doubt)
    found.action = kit.action(found.lines, notes_to_read=to_read)
    return found
