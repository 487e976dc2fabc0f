"""A packet as stored text, and back. What is withheld is cut before any kit's parser sees it."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from ..core.errors import InputError
from ..core.kit import Kit
from ..core.models import Leftover, Note, Packet
from . import files
from .withholding import cut

MAX_LINES = 1000
LEFTOVERS = "Leftovers, which are never sent to a model"
IGNORED, MOST_IGNORED = "Ignored: ", 100


def parse(kit: Kit, text: str, name: str) -> Packet:
    text, _, leftovers = text.partition(f"\n{LEFTOVERS}\n")
    sendable, withheld, found, withheld_notes = cut(text, kit.withheld)
    if kit.parser:
        packet = kit.parser(f"{sendable}\n" if withheld else sendable)
        packet.text = sendable if packet.text in ("", f"{sendable}\n") else packet.text
    else:
        packet = Packet(id=name, text=sendable)
    packet.withheld, packet.withheld_headings = withheld or packet.withheld, found
    for note in withheld_notes:
        packet.notes.append(Note(number=len(packet.notes) + 1, text=note, withheld=True))
    for row in filter(None, leftovers.split("\n")):
        if row.startswith(IGNORED):
            packet.ignored.append(row.removeprefix(IGNORED))
        else:
            packet.leftovers.append(Leftover.model_validate_json(row))
    for number, leftover in enumerate(packet.leftovers, len(packet.notes) + 1):
        leftover.number = number
    return packet


def printed(kit: Kit, packet: Packet) -> Packet:
    """The packet with its text. One that was built from tables has none until it is needed."""
    if packet.text or not kit.render:
        return packet
    with files.reading(packet.id):
        return parse(kit, kit.render(packet), packet.id)


def stored_text(kit: Kit, packet: Packet) -> str:
    """All of a packet, as a set keeps it."""
    text = packet.text or (kit.render(packet) if kit.render else "")
    if packet.withheld:
        text += f"\n{packet.withheld}"
    rows = [each.model_dump_json(exclude_defaults=True) for each in packet.leftovers]
    rows += (IGNORED + " ".join(each.split()) for each in packet.ignored[:MOST_IGNORED])
    return "\n".join([text, LEFTOVERS, *rows, ""]) if rows else text


def checked_text(kit: Kit, packet: Packet) -> str:
    """The stored text, if reading it back gives the same decisions."""
    text = stored_text(kit, packet)
    if kit.rules and not packet.text:
        with files.reading(packet.id):
            again = parse(kit, text, packet.id)
        ours, theirs = (
            [line.decision for line in kit.rules(each, [], None)] for each in (packet, again)
        )
        if ours != theirs or len(packet.matters) != len(again.matters):
            raise InputError("a name in it would be misread in a packet's text", None, packet.id)
    return text


@lru_cache(maxsize=4)
def _register(kit: Kit, path: Path, modified: int) -> Callable[[Packet], Packet]:
    assert kit.register
    with files.reading(path):
        return kit.register[1](files.read_text(path))


def parse_file(kit: Kit, text: str, path: Path) -> Packet:
    """A packet's path also locates the kit's register, which is kept beside it."""
    with files.reading(path):
        packet = parse(kit, text, files.packet_name(path))
        lines = len(packet.line_ids())
        if not (lines if kit.parser else packet.text.strip()):
            raise InputError("the packet has no lines", 1)
        if lines > MAX_LINES:
            raise InputError(f"the packet has more than {MAX_LINES:,} lines to decide")
        if kit.register and (register := path.with_name(kit.register[0])).exists():
            return _register(kit, register, register.stat().st_mtime_ns)(packet)
        return packet
