"""A packet as stored text, and back. What is withheld is cut before any kit's parser sees it."""

from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path

from .. import files
from ..errors import InputError
from ..kit import Kit
from ..models import Json
from ..note import Leftover, Note
from ..packets import Packet, Unparsed, WithUnknownLines, declaration_of
from ..slots import slots_of
from . import declared
from .withholding import cut

MAX_LINES = 1000
LEFTOVERS = "Leftovers, which are never sent to a model"
IGNORED, MOST_IGNORED = "Ignored: ", 100


def parse(kit: Kit, text: str, name: str) -> Packet:
    text, _, leftovers = text.partition(f"\n{LEFTOVERS}\n")
    sent, withheld, found, withheld_notes = cut(text, kit.withheld)
    if kit.knows_its_lines:
        parser = kit.parser or partial(declared.parse, kit)
        packet: Packet = parser(f"{sent}\n" if withheld else sent)
        packet.text = sent if packet.text in ("", f"{sent}\n") else packet.text
    else:
        packet = Unparsed(id=name, text=sent, checks=kit.checks)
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


def _rendered(kit: Kit, packet: Packet) -> str:
    return kit.render(packet) if kit.render else declared.render(kit, packet)


def sendable(kit: Kit, packet: Packet) -> Packet:
    """A copy that has its text, and nothing that a model may not be sent."""
    hidden: Json = {"withheld": "", "withheld_headings": [], "leftovers": [], "ignored": []}
    hidden["notes"] = [note for note in packet.notes if not note.withheld]
    declaration = declaration_of(type(packet))
    hidden |= dict.fromkeys(filter(kit.withholds, declaration.details))
    for table in declaration.tables:
        blanks = dict.fromkeys(filter(kit.withholds, slots_of(declaration.row_type(table))))
        rows = () if kit.withholds(table) else getattr(packet, table)
        hidden[table] = [row.model_copy(update=blanks) for row in rows]
    copy = packet.changed(**hidden)
    copy.text = copy.text or _rendered(kit, copy)
    return copy


def own_copy(kit: Kit, packet: Packet) -> Packet:
    """For a user's function, which may change it."""
    copy = sendable(kit, packet).model_copy(deep=True)
    if isinstance(copy, Unparsed) and not copy.checks:
        return WithUnknownLines.model_construct(**dict(copy))
    return copy


def stored_text(kit: Kit, packet: Packet) -> str:
    """All of a packet, as a set keeps it."""
    text = packet.text
    if not text:
        # All that follows a withheld note is cut when the text is read, so such notes go last.
        notes = sorted(packet.notes, key=lambda note: note.withheld)
        text = _rendered(kit, packet.changed(notes=notes))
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
        if ours != theirs or len(packet.notes_and_leftovers) != len(again.notes_and_leftovers):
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
        if not (lines if kit.knows_its_lines else packet.text.strip()):
            raise InputError("the packet has no lines", 1)
        if lines > MAX_LINES:
            raise InputError(f"the packet has more than {MAX_LINES:,} lines to decide")
        if kit.register and (register := path.with_name(kit.register[0])).exists():
            return _register(kit, register, register.stat().st_mtime_ns)(packet)
        return packet
