"""Converts packets to and from their stored text.

What a kit withholds is cut off before the kit's parser sees the text.
"""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from .. import files
from ..errors import InputError
from ..kit import Kit
from ..models import Json
from ..note import Leftover, Note
from ..packets import Packet, Unparsed, WithUnknownLines, declaration_of
from ..slots import slots_of
from . import declared
from .withholding import Cut, cut

MAX_LINES = 1000
LEFTOVERS = "Leftovers, which are never sent to a model"
IGNORED = "Ignored: "
MAX_IGNORED = 100
"""A stored text lists at most this many of the columns, sheets and files that were ignored."""


def parse(kit: Kit, text: str, name: str) -> Packet:
    """Read a packet from its stored text. `name` is its id if the kit has no parser."""
    text, _, leftovers = text.partition(f"\n{LEFTOVERS}\n")
    parts = cut(text, kit.withheld)
    if kit.knows_its_lines:
        packet = _parse_sendable(kit, parts)
    else:
        packet = Unparsed(id=name, text=parts.sendable, checks=kit.checks)

    if parts.withheld:
        packet.withheld = parts.withheld
    packet.withheld_headings = parts.headings
    for note in parts.notes:
        packet.notes.append(Note(number=len(packet.notes) + 1, text=note, withheld=True))
    _add_leftovers(packet, leftovers)
    return packet


def _parse_sendable(kit: Kit, parts: Cut) -> Packet:
    text = parts.sendable
    if parts.withheld:
        # Cutting took the last line end away, and without it the text would look cut off.
        text += "\n"
    packet: Packet = kit.parser(text) if kit.parser else declared.parse(kit, text)

    # Fill in the text if the parser set none, and remove the line end that was added above. Any
    # other text that the parser set is kept.
    if packet.text in ("", f"{parts.sendable}\n"):
        packet.text = parts.sendable
    return packet


def _add_leftovers(packet: Packet, section: str) -> None:
    """Add what the last section of a stored text lists: the leftovers, and what was ignored."""
    found_by_the_parser = {leftover.text for leftover in packet.leftovers}
    for line in section.split("\n"):
        if line.startswith(IGNORED):
            packet.ignored.append(line.removeprefix(IGNORED))
        elif line:
            leftover = Leftover.model_validate_json(line)
            if leftover.text not in found_by_the_parser:
                packet.leftovers.append(leftover)
    for number, leftover in enumerate(packet.leftovers, len(packet.notes) + 1):
        leftover.number = number


def _render(kit: Kit, packet: Packet) -> str:
    if kit.render:
        return kit.render(packet)
    return declared.render(kit, packet)


def sendable(kit: Kit, packet: Packet) -> Packet:
    """Return a copy of a packet that has its text, and nothing that a model may not be sent."""
    changes: Json = {"withheld": "", "withheld_headings": [], "leftovers": [], "ignored": []}
    changes["notes"] = [note for note in packet.notes if not note.withheld]

    declaration = declaration_of(type(packet))
    for detail in declaration.details:
        if kit.withholds(detail):
            changes[detail] = None
    for table in declaration.tables:
        if kit.withholds(table):
            changes[table] = []
            continue
        columns = slots_of(declaration.row_type(table))
        blanks = {column: None for column in columns if kit.withholds(column)}
        changes[table] = [row.model_copy(update=blanks) for row in getattr(packet, table)]

    copy = packet.changed(**changes)
    if not copy.text:
        copy.text = _render(kit, copy)
    return copy


def own_copy(kit: Kit, packet: Packet) -> Packet:
    """Return a deep, sendable copy of a packet, which a user's function is free to change."""
    copy = sendable(kit, packet).model_copy(deep=True)
    if isinstance(copy, Unparsed) and not copy.checks:
        return WithUnknownLines.model_construct(**dict(copy))
    return copy


def stored_text(kit: Kit, packet: Packet) -> str:
    """Return the whole of a packet as a set keeps it, with the parts that are never sent."""
    text = packet.text
    if not text:
        # All that follows a withheld note is cut when the text is read, so such notes go last.
        notes = sorted(packet.notes, key=lambda note: note.withheld)
        text = _render(kit, packet.changed(notes=notes))
    if packet.withheld:
        text += f"\n{packet.withheld}"

    lines = [leftover.model_dump_json(exclude_defaults=True) for leftover in packet.leftovers]
    for name in packet.ignored[:MAX_IGNORED]:
        lines.append(IGNORED + " ".join(name.split()))
    if not lines:
        return text
    return "\n".join([text, LEFTOVERS, *lines, ""])


def checked_text(kit: Kit, packet: Packet) -> str:
    """Return a packet's stored text. Refuse it if reading it back would change a decision."""
    text = stored_text(kit, packet)
    was_read_from_text = bool(packet.text)  # Such a packet reads back as itself.
    if was_read_from_text or not kit.rules:
        return text

    with files.reading(packet.id):
        read_back = parse(kit, text, packet.id)
    before = [line.decision for line in kit.rules(packet, [], None)]
    after = [line.decision for line in kit.rules(read_back, [], None)]
    keeps_its_notes = len(packet.notes_and_leftovers) == len(read_back.notes_and_leftovers)
    if before != after or not keeps_its_notes:
        raise InputError("a name in it would be misread in a packet's text", None, packet.id)
    return text


def parse_file(kit: Kit, text: str, path: Path) -> Packet:
    """Read a packet from the text of the file at `path`.

    A kit may have a register, which is a file of further facts that is kept beside its packets. If
    that file exists, its facts are applied to the packet.
    """
    with files.reading(path):
        packet = parse(kit, text, files.packet_name(path))
        _check_size(kit, packet)
        if not kit.register:
            return packet
        register_name, _ = kit.register
        register_path = path.with_name(register_name)
        if not register_path.exists():
            return packet
        apply_register = _read_register(kit, register_path, register_path.stat().st_mtime_ns)
        return apply_register(packet)


def _check_size(kit: Kit, packet: Packet) -> None:
    lines = packet.line_ids()
    # A kit that cannot tell a packet's lines only needs the packet to have some text.
    has_content = bool(lines) if kit.knows_its_lines else bool(packet.text.strip())
    if not has_content:
        raise InputError("the packet has no lines", 1)
    if len(lines) > MAX_LINES:
        raise InputError(f"the packet has more than {MAX_LINES:,} lines to decide")


@lru_cache(maxsize=4)
def _read_register(kit: Kit, path: Path, modified: int) -> Callable[[Packet], Packet]:
    """Read a kit's register. `modified` is in the cache's key, so an edited file is read again."""
    assert kit.register
    _, parse_register = kit.register
    with files.reading(path):
        return parse_register(files.read_text(path))
