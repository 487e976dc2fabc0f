"""Asks an arm about a packet, as it is measured. An arm sees the packet, and never the key."""

from collections.abc import Collection, Sequence
from decimal import Decimal

from ..core.arm import Arm, Method
from ..core.calls import Reply, Request
from ..core.errors import ReconError
from ..core.kit import Kit
from ..core.models import Json, Packet, Review
from ..formats.packets import printed
from ..notes import history, prompt, templates
from ..notes.apply import review_with_notes
from ..notes.checks import Checker
from ..notes.readings import Reading
from . import whole_packet
from .replies import json_in


def require_notes(arm: Arm, packets: Sequence[Packet]) -> None:
    if arm.method is Method.BLIND_MODEL and not any(packet.notes for packet in packets):
        raise ReconError(f"{arm} found no notes to remove, so it would only repeat `model`")


def fixed_prompt(kit: Kit, arm: Arm, allowance: Decimal | None) -> str:
    """What every request of a recorded arm starts with."""
    if arm.method is Method.FUNCTION:
        return ""
    if arm.method is Method.NOTE_MODEL:
        return prompt.system_prompt(kit, arm.prompt or prompt.TASK)
    return whole_packet.prompt_and_schema(kit, arm, allowance)[0]


def request_for(
    kit: Kit, arm: Arm, packet: Packet, allowance: Decimal | None, ruled: Collection[int] = ()
) -> Request | None:
    """What a recorded arm is given, or None if it needs no call. Ruled notes are left out."""
    if arm.method is Method.FUNCTION:
        return Request("", {"packet": printed(kit, packet).text}, {})
    if arm.method is Method.NOTE_MODEL:
        notes = [note for note in packet.notes if not (note.withheld or note.number in ruled)]
        return prompt.request(kit, packet, notes, arm.prompt or prompt.TASK)
    return whole_packet.request(kit, arm, printed(kit, packet), allowance)


def opened(reply: Reply | None) -> tuple[Json | None, str | None]:
    """What a reply states, or else why it states nothing."""
    if reply is None:
        return None, None
    if reply.stop != "complete":
        return None, reply.stop
    stated = json_in(reply.text)
    return stated, None if stated else "unparseable"


def model_readings(
    kit: Kit, packet: Packet, reply: Reply | None, *, labelled: bool = False
) -> list[Reading]:
    """`labelled` marks a reply of a format 1 run, which holds labels in place of claims."""
    stated, failure = opened(reply)
    if not stated:
        return [Reading(unread=f"the model gave no usable reply ({failure})")] * len(packet.notes)
    if labelled:
        return [history.read(kit, packet, note, stated) for note in packet.notes]
    claims = prompt.claims_by_note(stated)
    return [
        Checker(kit, packet, note).reading(claims[str(note.number)], "model")
        if str(note.number) in claims and not note.withheld
        else Reading(unread="the reply left it out")
        for note in packet.notes
    ]


def review(
    kit: Kit,
    arm: Arm,
    packet: Packet,
    *,
    reply: Reply | None = None,
    allowance: Decimal | None = None,
    labelled: bool = False,
) -> Review:
    """One arm's own answer, as if it had qualified. A recorded arm needs its reply."""
    if arm.floor:
        lines = list(arm.floor.decide(packet, allowance))
        found = Review(packet=packet.id, kit=kit.name, arm=arm.name, caveats=packet.caveats)
        found.lines, found.action = lines, kit.action(lines)
        return found
    if arm.method is Method.TEMPLATES:
        readings = [templates.read(kit, packet, note) for note in packet.notes]
        return review_with_notes(kit, arm.name, packet, readings, allowance)
    stated, failure = opened(reply)
    if arm.method is Method.NOTE_MODEL:
        readings = model_readings(kit, packet, reply, labelled=labelled)
        found = review_with_notes(kit, arm.name, packet, readings, allowance)
    else:
        found = whole_packet.review(kit, arm, packet, stated)
    found.failure = failure or found.failure
    return found
